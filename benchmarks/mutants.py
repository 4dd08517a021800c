"""Mutates the code of each rule, and sees whether a test fails.

    python -m benchmarks.mutants [kernel] [logic] [logic.faces.trap ...]

The tests run once, which shows the statements that each reaches and warms the caches. Each mutant then gets a fork of
that process, and the tests that reach it until one fails. Outcomes are logged, so a second run tries only the mutants
that are new or that survived.
"""

import argparse
import ast
import gc
import json
import os
import signal
import time
import tomllib
from collections import Counter, defaultdict
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import pytest

from benchmarks.mutations import Function, Mutant, functions, mutants
from lyapsym.prove.prover import Prover

TESTS = {
    "kernel": ["tests/kernel", "tests/prove/test_covering.py"],
    "logic": ["tests/logic", "tests/methods/test_unsound.py"],
}
HARMLESS = Path(__file__).with_name("harmless_mutants.toml")
_SKIPPED = "not (mutated_certificate or chosen_count or stable_range)"
"""These take seconds each."""
_ENDLESS = "runs for ever"

Place = tuple[str, int]


class _Probes(ast.NodeTransformer):
    """Notes the line of each statement that is run, and minus the line of each call that raises."""

    def __init__(self, function: Function) -> None:
        self._name = function.name

    def visit(self, node: ast.AST) -> object:
        self.generic_visit(node)
        if not isinstance(node, ast.stmt):
            return node
        before, failed = (ast.parse(f"_reached({(self._name, x)})").body[0] for x in (node.lineno, -node.lineno))
        is_call = isinstance(node, ast.Expr)
        return [before, ast.Try([node], [ast.ExceptHandler(body=[failed, ast.Raise()])], [], []) if is_call else node]


class Trial:
    """A plugin that takes over pytest's loop."""

    def __init__(self, chosen: list[Mutant], seconds: float, log: Path) -> None:
        self._mutants, self._seconds, self._log = chosen, seconds, log
        self._costs: dict[pytest.Item, float] = {}
        self._reach: dict[pytest.Item, set[Place]] = {}
        self._kills: dict[str, Counter[pytest.Item]] = defaultdict(Counter)
        self._is_reliable: dict[pytest.Item, bool] = {}

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._session = session
        self._measure()
        for mutant in sorted(self._mutants, key=lambda x: x.kind != "guard"):
            start = time.time()
            record = {"mutant": mutant.name, "killer": self._killer(mutant), "seconds": round(time.time() - start, 2)}
            with self._log.open("a") as file:
                print(json.dumps(record), file=file)
        return True

    def _passes(self, item: pytest.Item) -> bool:
        before = self._session.testsfailed
        item.ihook.pytest_runtest_protocol(item=item, nextitem=self._session)  # It keeps the session's fixtures.
        return self._session.testsfailed == before

    def _measure(self) -> None:
        probed, reached = {mutant.function.name: mutant.function for mutant in self._mutants}.values(), set[Place]()
        for function in probed:
            function.module._reached = reached.add
            function.install(_Probes(function).generic_visit(deepcopy(function.tree)))
        for item in self._session.items:
            reached.clear()
            start = time.process_time()
            if not self._passes(item):
                print(f"{item.nodeid} fails without a mutant, and is left out.")
                reached.clear()
            self._costs[item], self._reach[item] = time.process_time() - start, set(reached)
        for function in probed:
            function.install(function.tree)
        for prover in (x for x in gc.get_objects() if type(x) is Prover):
            prover.close()  # Its verdicts stay, and a fork starts solvers of its own.
        gc.freeze()

    def _tests(self, mutant: Mutant) -> list[pytest.Item]:
        """The quick and narrow ones, within the time. Those that killed its neighbours come first."""
        function, chosen, spent = mutant.function, [], 0.0
        # A guard is missed only where it refused something.
        is_guard = mutant.kind == "guard" and isinstance(mutant.statement, ast.Expr)
        place, seconds = (
            (function.name, mutant.statement.lineno * (1 - 2 * is_guard)),
            self._seconds * (1 + 3 * is_guard),
        )
        reaching = [item for item, places in self._reach.items() if place in places]
        names = [f"[{function.rules[0].partition('.')[2]}{end}" for end in "]-:"]
        for item in sorted(reaching, key=lambda x: (not any(name in x.name for name in names), self._costs[x])):
            if spent < seconds:
                chosen.append(item)
                spent += self._costs[item] * (not any(name in item.name for name in names))
        return sorted(chosen, key=lambda x: (self._costs[x] + 0.02) / (1 + 5 * self._kills[function.name][x]))

    def _killer(self, mutant: Mutant) -> str | None:
        tests = self._tests(mutant)
        while (found := self._first_failure(tests, mutant)) is not None:
            item, is_endless = found
            if item not in self._is_reliable:
                self._is_reliable[item] = self._first_failure([item], None) is None
            if self._is_reliable[item]:
                self._kills[mutant.function.name][item] += 1
                return _ENDLESS if is_endless else item.nodeid
            tests = tests[tests.index(item) + 1 :]
        return None

    def _first_failure(self, tests: list[pytest.Item], mutant: Mutant | None) -> tuple[pytest.Item, bool] | None:
        """With whether it was stopped. The fork writes a byte for each test that passes."""
        source, sink = os.pipe()
        if not (child := os.fork()):
            try:
                os.setpgid(0, 0)
                if mutant:
                    mutant.install()
                for item in tests:
                    signal.setitimer(signal.ITIMER_PROF, 5 + 5 * self._costs[item])
                    if not self._passes(item):
                        break
                    os.write(sink, b".")
                os._exit(0)
            finally:
                os._exit(1)
        os.write(sink, b"|")
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        passed = os.read(source, 1 << 16).count(b".")
        os.close(source), os.close(sink)
        if status == 1:
            raise SystemExit(f"{mutant and mutant.name} could not be run.")
        return (tests[passed], status == -signal.SIGPROF) if passed < len(tests) else None


def harmless() -> dict[str, str]:
    """Why each of these survivors is sound."""
    groups = tomllib.loads(HARMLESS.read_text())["group"]
    return {name: group["why"] for group in groups for name in group["mutants"]}


def _outcomes(log: Path) -> dict[str, str | None]:
    records = map(json.loads, log.read_text().splitlines() if log.exists() else ())
    return {record["mutant"]: record["killer"] for record in records}


def _print_tally(chosen: list[Mutant], outcomes: dict[str, str | None]) -> None:
    reasons, counts, columns = harmless(), Counter[tuple[str, str]](), ("killed", "harmless", "open", "not run")
    for mutant in chosen:
        name = mutant.name
        outcome = (
            "killed" if outcomes.get(name) else "harmless" if name in reasons else columns[2 + (name not in outcomes)]
        )
        counts.update((row, outcome) for row in (f"{name.partition('.')[0]}, {mutant.kind}", "all"))
        if outcome == "open":
            print(f"{mutant.statement.lineno:4} {name}")
    print(f"\n{'':20}", *(f"{column:>9}" for column in columns))
    for row in sorted({row for row, _ in counts}, key=lambda row: (row == "all", row)):
        print(f"{row:20}", *(f"{counts[row, column]:9}" for column in columns))
    print(sum(outcomes.get(mutant.name) == _ENDLESS for mutant in chosen), "of those killed ran for ever.")
    own_mutants = _own_mutants(chosen)
    spared = [label for label, own in own_mutants.items() if not any(outcomes.get(x.name) for x in own)]
    print(f"{len(own_mutants) - len(spared)} of {len(own_mutants)} rules have a killed mutant.", *spared)


def _own_mutants(chosen: list[Mutant]) -> dict[str, list[Mutant]]:
    """Those in the body of each rule, or in its helpers if it only calls them."""
    found: dict[str, list[Mutant]] = defaultdict(list)
    for mutant in chosen:
        for label in mutant.function.rules:
            found[label].append(mutant)
    return {
        label: [x for x in used if x.function.path == (label.partition(".")[2],)] or used
        for label, used in found.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prefixes", nargs="*", default=list(TESTS), help="of the names of mutants")
    parser.add_argument("--seconds", type=float, default=0.25, help="of tests for a mutant, beside its rule's own")
    parser.add_argument("--log", type=Path, default=Path("build/mutants.jsonl"))
    parser.add_argument("--tally", action="store_true", help="only read the log")
    options = parser.parse_args()
    options.log.parent.mkdir(exist_ok=True)
    chosen = [x for function in functions() for x in mutants(function) if x.name.startswith(tuple(options.prefixes))]
    outcomes, reasons = _outcomes(options.log), harmless()
    left = [x for x in chosen if not outcomes.get(x.name) and not (x.name in outcomes and x.name in reasons)]
    for layer, paths in () if options.tally else TESTS.items():
        if own := [mutant for mutant in left if mutant.name.startswith(layer)]:
            flags = ["-k", _SKIPPED, "-qq", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", "-p", "no:xdist"]
            pytest.main([*paths, *flags], [Trial(own, options.seconds, options.log)])
    _print_tally(chosen, _outcomes(options.log))


if __name__ == "__main__":
    main()
