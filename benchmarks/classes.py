"""Sets each GD bound for a function class beside PEPit's worst case at the same step, and times the two tools.

A bound below the worst case would be false, and gives exit status 1. Memory is read from /proc, so it needs Linux.

  python benchmarks/classes.py --python VENV_WITH_PEPIT/bin/python
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import lyapsym
from lyapsym.resources import CATALOG

EXACT = ("convex-lipschitz", "convex-smooth", "strongly-convex")
RELAXED = ("linearizable", "one-point-convex", "polyak-lojasiewicz")
"""For these PEPit's number is an upper bound of the worst case, from inequalities that include those of the proof."""
VALUES = {"G": 1.1, "L": 1.2, "mu": 0.3, "r": 0.9, "Phi0": 0.8}
"""Near 1, where the solver is accurate, but distinct, so that a missing factor shows."""
SOLVER_ERROR = 1e-6
PEER = str(Path(__file__).with_name("pepit_worst_case.py"))


def number(formula: lyapsym.Formula, **more: float) -> float:
    expr = formula.sympy
    return float(expr.subs({symbol: (VALUES | more)[symbol.name] for symbol in expr.free_symbols}))


def bounds(counts: list[int]) -> Iterator[tuple[dict[str, Any], str, float]]:
    """A question for PEPit, the theorem, and its bound on F."""
    for name in (*EXACT, *RELAXED):
        report = lyapsym.check(CATALOG / f"{name}.lyp")
        if not report.best("gd"):
            sys.exit(f"{name} has no guarantee for GD")
        slope_of_g = number(report.functions["g"].formula, z=1)  # Each of these has a linear g.
        for guarantee in report.guarantees:
            for steps in counts if guarantee.algorithm == "gd" and guarantee.step else ():
                step = number(guarantee.step, T=steps)
                bound = number(guarantee.bound, T=steps) / (1 if guarantee.measure == "last_F" else slope_of_g)
                yield question(name, guarantee.measure, steps, step, VALUES, "CLARABEL"), guarantee.theorem, bound


def question(*arguments: Any) -> dict[str, Any]:
    return dict(zip(("name", "measure", "steps", "step", "values", "solver"), arguments, strict=True))


def compare(python: str, counts: list[int]) -> bool:
    """Whether every bound is at least the worst case."""
    rows = list(bounds(counts))
    output = subprocess.check_output([python, PEER, json.dumps([asked for asked, _, _ in rows])], text=True)
    print("| class | theorem | measure | T | step | lyapsym | PEPit | ratio |\n" + "| --- " * 8 + "|")
    false = 0
    for (asked, theorem, bound), worst in zip(rows, json.loads(output.splitlines()[-1]), strict=True):
        is_false = bound < worst - SOLVER_ERROR * (1 + worst)
        false += is_false
        cells = [asked["name"], theorem, asked["measure"], asked["steps"], f"{asked['step']:.4g}", f"{bound:.5g}"]
        cells += [
            f"{worst:.5g}" + " (relaxed)" * (asked["name"] in RELAXED),
            f"{bound / worst:.3f}" + " FALSE" * is_false,
        ]
        print(f"| {' | '.join(map(str, cells))} |")
    print(f"\n{len(rows)} bounds, {false} below the worst case.\n")
    return not false


def peaks(process: int) -> dict[int, int]:
    """The most memory so far, in kB, of a process and of each of its descendants."""
    found = {}
    with suppress(OSError, IndexError):  # It may end at any moment.
        found[process] = int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0])
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            for child in children.read_text().split():
                found |= peaks(int(child))
    return found


def measure(command: list[str]) -> tuple[float, float]:
    """Wall seconds, and the sum in MB of the peaks of all its processes."""
    began, most = time.perf_counter(), {}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            most |= peaks(process.pid)
            time.sleep(0.01)
    if process.returncode:
        sys.exit(f"{command[:3]} ended with status {process.returncode}")
    return time.perf_counter() - began, sum(most.values()) / 1000


def race(python: str, steps: int, repeats: int) -> None:
    asked = question("convex-smooth", "last_F", steps, 1.0, dict.fromkeys(VALUES, 1.0), None)
    commands = {
        "lyapsym, every T": [sys.executable, "-m", "lyapsym", "check", str(CATALOG / "convex-smooth.lyp")],
        f"PEPit with its default solver, T = {steps}": [python, PEER, json.dumps([asked])],
    }
    print(f"| GD on smooth convex functions | seconds, median of {repeats} | peak MB |\n" + "| --- " * 3 + "|")
    for label, command in commands.items():
        seconds, megabytes = zip(*(measure(command) for _ in range(repeats)), strict=True)
        print(f"| {label} | {statistics.median(seconds):.2f} | {max(megabytes):.0f} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", default=sys.executable, help="a Python that has PEPit (default: this one)")
    parser.add_argument("--steps", type=int, nargs="+", default=[1, 2, 5, 10], help="the T at which to compare")
    parser.add_argument("--timed-steps", type=int, default=50, help="the T at which PEPit is timed")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if subprocess.run([arguments.python, "-c", "import PEPit"], capture_output=True).returncode:
        parser.error(f"{arguments.python} cannot import PEPit; give one that can with --python")
    is_sound = compare(arguments.python, arguments.steps)
    race(arguments.python, arguments.timed_steps, arguments.repeats)
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
