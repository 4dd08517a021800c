"""Checks specs that give only a loss, and measures how far each proved rate is from what gradient descent does.

    python benchmarks/inference.py [FILE_OR_FOLDER ...]

The gap is the number of steps that the bound needs to cut F by 1e-6, over the number that GD needs at its best
constant step. That step is the best of a grid 2% apart, and may owe its luck to the start.
"""

import argparse
import re
import statistics
import time
from bisect import bisect_left
from pathlib import Path

import numpy as np
import sympy

import lyapsym
from lyapsym.language.reader import read_problem
from lyapsym.report.model import Guarantee, Report
from lyapsym.simulate.experiment import run_experiment
from lyapsym.simulate.instance import Instance
from lyapsym.simulate.plan import Plan

ROOT = Path(__file__).parents[1]
FOLDERS = [ROOT / "tests" / "cases" / "infer", ROOT / "benchmarks" / "losses"]
ACCURACY = 1e-6
MOST_STEPS = 10**12
MOST_STEPS_RUN = 10**5
STEP_SIZES = 1.02 ** np.arange(-600, 300)


def proved_steps(guarantee: Guarantee, values: dict[str, float], target: float) -> int:
    bound = guarantee.bound.sympy

    def suffices(steps: int) -> bool:
        known = values | {"T": steps}
        return bool(bound.subs({name: sympy.Float(known[name.name], 30) for name in bound.free_symbols}) <= target)

    # A bound along the run holds only from some step on, and has counted the steps to this accuracy itself.
    return guarantee.target.steps if guarantee.target else 1 + bisect_left(range(1, MOST_STEPS), True, key=suffices)


def real_steps(instance: Instance, target: float) -> int | None:
    points = np.tile(instance.start, (len(STEP_SIZES), 1))
    with np.errstate(all="ignore"):
        for steps in range(1, MOST_STEPS_RUN):
            points = points - STEP_SIZES[:, None] * instance.objective.gradient(points)
            if (instance.objective(points) <= target).any():
                return steps
    return None


def step_counts(path: Path, report: Report, guarantee: Guarantee) -> tuple[int, int | None]:
    """Also runs the algorithms beside every bound, and stops if one is broken."""
    simulation = run_experiment(read_problem(path), report, Plan(steps=300, runs=20))
    if simulation.broken:
        raise SystemExit(f"{path}: a run breaks a proved bound")
    instance = simulation.instance
    values = {name: value.item() for name, value in simulation.values.items() if value.size == 1}
    target = ACCURACY * float(instance.objective(instance.start))
    return proved_steps(guarantee, values, target), real_steps(instance, target)


def measure(path: Path) -> tuple[float, float | None]:
    """Prints a row of the table. Returns the seconds, and the gap if the rate is linear or follows the run."""
    began = time.perf_counter()
    report = lyapsym.check(path)
    seconds, best, gap = time.perf_counter() - began, report.best("gd"), None
    best = next((found for found in report.guarantees if found.algorithm == "gd" and found.target), best)
    cells = ["none", "", "", "", ""]
    if best and best.step:
        potentials = re.findall(r"^Phi.*? = (.*)", report.completed_spec, re.MULTILINE)
        cells = [
            f"`{potentials[-1]}`" if potentials else "none",
            ", ".join(f"`{cut}`" for cut in report.found_domain),
            best.order,
            "",
            "",
        ]
        if best.order == "linear" or best.target:
            proved, real = step_counts(path, report, best)
            gap = proved / real if real else None
            cells[3:] = f"{proved:,} / {real or 0:,}", f"{gap:,.1f}" if gap else ""
    print("|", " | ".join([path.stem, report.verdict, *cells, f"{seconds:.1f}"]), "|", flush=True)
    return seconds, gap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, default=FOLDERS)
    for path in parser.parse_args().paths:
        print("| spec | verdict | Φ | found domain | GD order | steps, proved / run | gap | seconds |")
        print("| --- " * 8 + "|")
        rows = [measure(file) for file in (sorted(path.glob("*.lyp")) if path.is_dir() else [path])]
        seconds, gaps = [row[0] for row in rows], [row[1] for row in rows if row[1]]
        print(f"\nSeconds: median {statistics.median(seconds):.1f}, worst {max(seconds):.1f}.", end=" ")
        print(f"Gap: median {statistics.median(gaps):.1f} over {len(gaps)} specs.\n" if gaps else "\n")


if __name__ == "__main__":
    main()
