"""How many of the peers' examples get a certified bound, and whether any bound lies below PEPit's worst case."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import lyapsym

HERE = Path(__file__).parent
SOLVER_ERROR = 1e-4
"""Relative. PEPit's figure is a float from an interior-point solver."""
USUAL_STEPS = 4


@dataclass(frozen=True)
class Outcome:
    path: Path
    examples: int
    """Some of PEPit's examples pose the same problem, and share a spec."""
    every: lyapsym.Formula | None
    one: lyapsym.Formula | None
    steps: int
    worst: dict[int, float]
    seconds: tuple[float, float]

    @property
    def ratio(self) -> float | None:
        return self.one.at(T=self.steps) / self.worst[self.steps] if self.one and self.worst else None

    @property
    def is_false(self) -> bool:
        pairs = [(self.every, steps) for steps in self.worst] + [(self.one, self.steps)] * bool(self.worst)
        return any(bound.at(T=steps) < self.worst[steps] * (1 - SOLVER_ERROR) for bound, steps in pairs if bound)


def certified(text: str, timeout: float, **settings: int) -> tuple[lyapsym.Formula | None, float]:
    began = time.perf_counter()
    report = lyapsym.check_text(text, timeout=timeout, settings=settings)
    bounds = [guarantee.bound for guarantee in report.guarantees if guarantee.certified]
    return next(iter(bounds), None), time.perf_counter() - began


def outcome(path: Path, timeout: float) -> Outcome:
    text = path.read_text()
    figures = re.findall(r"^# worst case at T=(\d+): (\S+)$", text, re.MULTILINE)
    # Where PEPit has several relaxations of one class, each is an upper bound, and the least is the nearest.
    worst = {int(steps): min(float(x) for same, x in figures if same == steps) for steps, _ in figures}
    steps = next(iter(worst), USUAL_STEPS)
    every, first = (None, 0.0) if "assume T ==" in text else certified(text, timeout)
    asking = re.sub(r"^show (.*) <= .*$", r"measure \1", text, flags=re.MULTILINE)
    one, second = certified(asking, timeout, T=steps)
    return Outcome(path, text.count("# example:") or 1, every, one, steps, worst, (first, second))


def row(found: Outcome) -> str:
    one = f"{found.one.at(T=found.steps):.4g}" if found.one else "none"
    peer = f"{found.worst[found.steps]:.4g}" if found.worst else ""
    name = f"{found.path.parent.name}/{found.path.stem}" + " FALSE" * found.is_false
    cells = [name, found.every or "none", found.steps, one, peer, "{:.1f}, {:.1f}".format(*found.seconds)]
    return f"| {' | '.join(map(str, cells))} |"


def summary(peer: str, outcomes: Sequence[Outcome]) -> str:
    counts = [
        [(x, True) for x in outcomes],
        [(x, x.every) for x in outcomes],
        [(x, x.one) for x in outcomes],
        [(x, x.ratio and x.ratio <= 1.01) for x in outcomes],
        [(x, x.is_false) for x in outcomes],
    ]
    cells = [f"{sum(x.examples for x, holds in each if holds)} ({sum(bool(h) for _, h in each)})" for each in counts]
    return f"| {peer} | {' | '.join(cells)} |"


def specs(names: Sequence[str]) -> list[Path]:
    paths = sorted(HERE.glob("*/*.lyp"))
    return [path for path in paths if not names or any(x in path.relative_to(HERE).as_posix() for x in names)]


def report(paths: Sequence[Path], timeout: float) -> bool:
    """Whether no bound is false."""
    print("| spec | for all T | T | for that T | PEPit | seconds |\n" + "| --- " * 6 + "|")
    outcomes = []
    for path in paths:
        outcomes.append(outcome(path, timeout))
        print(row(outcomes[-1]), flush=True)
    print("\n| examples (specs) | stated | for all T | for one T | within 1% of PEPit | below PEPit |")
    print("| --- " * 6 + "|")
    for peer in sorted({path.parent.name for path in paths}):
        print(summary(peer, [x for x in outcomes if x.path.parent.name == peer]))
    return not any(x.is_false for x in outcomes)
