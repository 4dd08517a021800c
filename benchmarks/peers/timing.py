"""Times whole processes of lyapsym and of a peer on the same question."""

import compileall
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import lyapsym

HERE = Path(__file__).parent
HEAVY_BALL = """var w : vector(d)
param v : vector(d)
F is strongly_convex(1), smooth(10)
minimizer v
start norm(w - v) <= 1
state u = w
next w = w - {}*grad(F) + {}*(w - u)
next u = w
measure norm(w - v)^2
"""
SETTING = (0.1, 0.4)
SWEEP = [(step / 100, momentum / 20) for step in range(1, 11) for momentum in range(10)]


def rate(step: float, momentum: float) -> float:
    """1 where none is certified."""
    for guarantee in lyapsym.check_text(HEAVY_BALL.format(step, momentum)).guarantees:
        if guarantee.certified:
            return guarantee.bound.at(T=101) / guarantee.bound.at(T=100)
    return 1.0


def timed(command: Sequence[str]) -> tuple[float, float, str]:
    """Wall seconds, CPU seconds of it and its workers, and the last line that it printed."""
    began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output(command, text=True, cwd=HERE.parent.parent)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output.splitlines()[-1]


def race(label: str, ours: Sequence[str], theirs: Sequence[str], repeats: int) -> list[str]:
    """The two take turns, so that other load falls on both."""
    runs = [[timed(command) for command in (ours, theirs)] for _ in range(repeats)]
    cells = []
    for figure in (0, 1):
        own, peer = (statistics.median(run[side][figure] for run in runs) for side in (0, 1))
        cells += [f"{own:.2f}", f"{peer:.2f}", f"{own / peer:.2f}"]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)
    return [last for _, _, last in runs[-1]]


def report(python: str, repeats: int) -> None:
    compileall.compile_dir(Path(lyapsym.__file__).parent, quiet=1)  # As pip has done for the peers.
    check, peer = [sys.executable, "-m", "lyapsym", "check"], [python, str(HERE / "peer_runs.py")]
    print("| question | lyapsym, s | peer, s | ratio | lyapsym, CPU s | peer, CPU s | ratio |\n" + "| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        (spec := Path(folder, "heavy-ball.lyp")).write_text(HEAVY_BALL.format(*SETTING))
        race("heavy ball's rate", [*check, str(spec)], [*peer, "rates", "{},{}".format(*SETTING)], repeats)
    gd = [*check, str(HERE / "pepit" / "gd.lyp"), "--set", "T=20"]
    race("GD's worst case at T = 20", gd, [*peer, "steps", "20"], repeats)
    sweep = [*peer, "rates", *(f"{step},{momentum}" for step, momentum in SWEEP)]
    lines = race(f"{len(SWEEP)} settings of heavy ball", [sys.executable, "-m", __name__], sweep, 1)
    ours, theirs = ([float(x) for x in line.split()] for line in lines)
    gaps = [own - other for own, other in zip(ours, theirs, strict=True)]
    print(f"\nIn the sweep lyapsym has {sum(x < 1 for x in ours)} rates, and AutoLyap {sum(x < 1 for x in theirs)}.")
    print(f"lyapsym's rate less AutoLyap's lies between {min(gaps):.4f} and {max(gaps):.4f}.")


if __name__ == "__main__":
    print(*(rate(*setting) for setting in SWEEP))
