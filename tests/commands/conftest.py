import subprocess
import sys
import threading
from pathlib import Path

import pytest

from lyapsym import cli
from lyapsym.running import launch as launching
from tests.running import scripted

ROOT = str(Path(__file__).parents[2])
SCRIPTED_MAIN = f"""
import sys
sys.path.insert(0, {ROOT!r})
from lyapsym import cli
from lyapsym.running import launch as launching
launching.WORKER = {scripted.WORKER!r}
cli.main()
"""


@pytest.fixture
def specs(tmp_path, monkeypatch):
    """Writes, in a fresh working folder, a spec for each script, and returns their names."""
    monkeypatch.chdir(tmp_path)

    def write(*scripts):
        names = [f"{index}.lyp" for index in range(len(scripts))]
        for name, script in zip(names, scripts, strict=True):
            Path(name).write_text("var x\nF(x) = (" if script == "bad" else scripted.spec(script), encoding="utf-8")
        return names

    return write


@pytest.fixture
def scripted_command(monkeypatch, capsys):
    """Runs the command here, on the scripted analysis. Returns its status, output and errors."""
    monkeypatch.setattr(launching, "WORKER", scripted.WORKER)
    return lambda *argv: (cli.run(list(argv)), *capsys.readouterr())


@pytest.fixture
def launch():
    """Starts the command as a process of its own, on the scripted analysis."""
    started, timers = [], []

    def start(*argv, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen([sys.executable, "-c", SCRIPTED_MAIN, *argv], **options))
        timers.append(threading.Timer(60, started[-1].kill))  # A test that waits for output then fails, not hangs.
        timers[-1].start()
        return started[-1]

    yield start
    for timer in timers:
        timer.cancel()
    for process in started:
        with process:
            process.kill()
