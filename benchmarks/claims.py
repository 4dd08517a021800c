"""Runs lyapsym and other provers on a set of claims, one whole process at a time, and compares them.

    python benchmarks/claims.py tuning
    python benchmarks/claims.py held-out --peers OTHER_ENVIRONMENT/bin/python

The peers are whichever of z3-solver, cvc5, sympy and triples that Python has. They are handed each claim already
parsed and are not asked whether it is defined, so the comparison favours them.
"""

import argparse
import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from lyapsym.language.problem import Expr
from lyapsym.language.reader import read_problem

CLAIMS = Path(__file__).with_suffix("")
LYAPSYM = [sys.executable, "-m", "lyapsym"]
KINDS = {"poly": "polynomial", "alg": "algebraic", "trans": "transcendental"}
EXPECTATION = re.compile(r"# expect: (proved|refuted) .*")
CERTIFYING_SECONDS = 60


@dataclass(frozen=True)
class Result:
    expected: str
    verdict: str
    seconds: float

    @property
    def is_right(self) -> bool:
        return self.verdict == self.expected

    @property
    def is_wrong(self) -> bool:
        return self.verdict not in (self.expected, "unknown", "error")


def run(command: list[str], limit: float) -> tuple[int | None, str, float]:
    """The exit status, or None after `limit` seconds; the output; and the wall time."""
    start = time.perf_counter()
    options: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            output = process.communicate(timeout=limit)[0]
            return process.returncode, output, time.perf_counter() - start
        except subprocess.TimeoutExpired:
            return None, "", limit
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def ask_lyapsym(spec: Path, limit: float) -> tuple[str, float]:
    status, output, seconds = run([*LYAPSYM, "check", str(spec), "--json", "--timeout", str(limit)], limit)
    if status is None:
        return "unknown", seconds
    return (json.loads(output)["verdict"] if output.strip() else "error"), seconds


def ask_peer(command: list[str], limit: float) -> tuple[str, float]:
    status, output, seconds = run(command, limit)
    return ("unknown" if status is None else "error" if status else output.split()[-1]), seconds


def is_certified(spec: Path) -> bool:
    certificate = str(spec.with_suffix(".certificate.json"))
    check = ["check", str(spec), "--certificate", certificate, "--timeout", str(CERTIFYING_SECONDS)]
    steps = check, ["verify", str(spec), certificate]
    return all(run([*LYAPSYM, *step], 2 * CERTIFYING_SECONDS)[0] == 0 for step in steps)


def as_data(spec: Path) -> dict[str, Any]:
    def tree(expr: Expr) -> list[Any]:
        return [expr.op, str(expr.value), *map(tree, expr.args)]

    problem = read_problem(str(spec))
    return {
        "names": [declared.name for declared in (*problem.variables, *problem.params)],
        "hypotheses": [tree(written.expr) for written in (*problem.assumptions, *problem.domain)],
        "claim": tree(problem.claims[0].expr),
    }


def summary(results: dict[str, dict[Path, Result]], limit: float) -> Table:
    ours = results["lyapsym"]
    kinds = {name: [path for path in ours if path.name.startswith(f"{prefix}-")] for prefix, name in KINDS.items()}
    groups = {name: paths for name, paths in kinds.items() if paths} | {"all": list(ours)}
    counts = [f"{name} ({len(paths)})" for name, paths in groups.items()]
    table = Table("prover", *counts, "wrong", "errors", "PAR-2", "its time / lyapsym's", box=box.MARKDOWN)
    for prover, found in results.items():
        ratios = [
            found[path].seconds / ours[path].seconds for path in ours if ours[path].is_right and found[path].is_right
        ]
        table.add_row(
            prover,
            *(str(sum(found[path].is_right for path in paths)) for paths in groups.values()),
            str(sum(result.is_wrong for result in found.values())),
            str(sum(result.verdict == "error" for result in found.values())),
            f"{sum(result.seconds if result.is_right else 2 * limit for result in found.values()):.0f}",
            f"{statistics.geometric_mean(ratios):.2f} on {len(ratios)} files" if ratios else "",
        )
    table.caption = f"PAR-2 counts {2 * limit:g} s for a claim left undecided. Ratios are geometric means."
    return table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("claims", nargs="+", help="tuning, held-out, or files of claims")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the Python that has the peers")
    parser.add_argument("--no-peers", action="store_true", help="run lyapsym alone")
    parser.add_argument("--timeout", type=float, default=10, metavar="SECONDS", help="for each prover on each claim")
    options = parser.parse_args()
    paths = [path for name in options.claims for path in sorted((CLAIMS / name).glob("*.lyp")) or [Path(name)]]
    if missing := [str(path) for path in paths if not path.is_file()]:
        parser.error(f"no such set or file: {', '.join(missing)}")
    peer = [options.peers, str(CLAIMS / "peers.py")]
    peers = [] if options.no_peers else subprocess.check_output(peer, text=True).split()
    results: dict[str, dict[Path, Result]] = {prover: {} for prover in ("lyapsym", *peers)}
    certified = []
    with tempfile.TemporaryDirectory() as folder:
        spec, data = Path(folder, "claim.lyp"), Path(folder, "claim.json")
        for path in paths:
            text = path.read_text(encoding="utf-8")
            (expected,) = EXPECTATION.findall(text)
            spec.write_text(EXPECTATION.sub("", text), encoding="utf-8")
            data.write_text(json.dumps(as_data(spec)), encoding="utf-8")
            results["lyapsym"][path] = Result(expected, *ask_lyapsym(spec, options.timeout))
            for name in peers:
                results[name][path] = Result(expected, *ask_peer([*peer, name, str(data)], options.timeout))
            answers = [
                f"{prover} {'WRONG' if found[path].is_wrong else found[path].verdict} {found[path].seconds:.2f} s"
                for prover, found in results.items()
            ]
            if expected == "proved":
                certified.append(is_certified(spec))
                answers.append("certified" if certified[-1] else "not certified")
            print(f"{path.stem}: {', '.join(answers)}", flush=True)
    if len(peers) > 1:
        results["the best peer on each file"] = {
            path: min((results[name][path] for name in peers), key=lambda result: (not result.is_right, result.seconds))
            for path in paths
        }
    Console(width=160).print(summary(results, options.timeout))
    if certified:
        print(f"lyapsym certified {sum(certified)} of {len(certified)} true claims ({statistics.mean(certified):.0%}).")
    return int(any(result.is_wrong for result in results["lyapsym"].values()))


if __name__ == "__main__":
    sys.exit(main())
