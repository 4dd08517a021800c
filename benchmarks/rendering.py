"""The CPU time that the words of a report cost, for each spec of the catalog or each file that is named."""

import gc
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from lyapsym.analysis import methods, transfers
from lyapsym.analysis.narration.narrator import Narrator
from lyapsym.job import Job
from lyapsym.language.reader import read_problem
from lyapsym.report.formats import FORMATS, render
from lyapsym.resources import CATALOG
from lyapsym.running import worker
from lyapsym.tactics.algorithms import narration

SPENT: dict[str, list[float]] = defaultdict(list)


def timed(function: Callable[..., Any], part: str) -> Callable[..., Any]:
    """Adds its time to that of this part, for the spec in hand."""

    @wraps(function)
    def run(*arguments: Any) -> Any:
        start, result = time.process_time(), function(*arguments)
        SPENT[part][-1] += time.process_time() - start
        return result

    return run


def main() -> None:
    paths = [*map(Path, sys.argv[1:])] or sorted(CATALOG.glob("*.lyp"))
    places = {"summarised": (Narrator, methods, transfers), "derivation": (Narrator, narration)}
    for name, owners in places.items():
        for owner in owners:
            setattr(owner, name, timed(getattr(owner, name), name))
    for path in paths:
        for part in (*places, *FORMATS):
            SPENT[part].append(0.0)
        report = worker._answer(Job(read_problem(path), time.time() + 60, explain=True), lambda *_: None)
        gc.freeze()  # The command renders in a process that has none of the analysis on its heap.
        for name in FORMATS:
            timed(render, name)([report], name, False)
    for part, times in SPENT.items():
        worst = paths[times.index(max(times))].stem
        print(f"{part:12} median {statistics.median(times):.3f} s, worst {max(times):.3f} s ({worst})")


if __name__ == "__main__":
    main()
