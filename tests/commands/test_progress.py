import io
import sys

import pytest

from lyapsym.commands import progress


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_for_terminals_and_is_wiped(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    line = progress.StatusLine()
    line.show("a\x1b[31m.lyp: checking `A2`")
    line.close()
    *drawn, wipe, rest = ["", *stream.getvalue().split("\r")]
    assert any("checking A2" in text for text in drawn) == is_terminal
    assert (wipe.strip(), rest) == ("", "")
    assert len(wipe) >= max(map(len, drawn), default=0)
    assert "\x1b" not in stream.getvalue()
