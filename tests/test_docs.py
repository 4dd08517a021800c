"""Runs every example in the README and the docs.

A `lyp` block is a spec, saved under the name after the word `lyp` if it has one. A `console` block is a command and
its output, in which a line of three dots skips any lines. In an `sh` block, each lyapsym command must succeed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lyapsym

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*) *(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "COLUMNS": "110", "PYTHONUTF8": "1"}
    return subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path):
    (tmp_path / "catalog").symlink_to(ROOT / "catalog")
    for kind, name, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name:
            (tmp_path / name).write_text(body, encoding="utf-8")
        elif kind == "lyp":
            assert lyapsym.check_text(body, folder=tmp_path).verdict == "proved", body
        elif kind == "python":
            done = subprocess.run([sys.executable, "-c", body], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        elif kind == "sh":
            for command in (line for line in body.splitlines() if line.startswith("lyapsym ")):
                assert run(command, tmp_path).returncode == 0, command
        elif kind == "console":
            command, _, shown = body.removeprefix("$ ").partition("\n")
            printed = run(command, tmp_path).stdout
            pattern = "".join("(.*\n)*?" if line == "..." else re.escape(line) + " *\n" for line in shown.splitlines())
            assert re.fullmatch(pattern, printed), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
