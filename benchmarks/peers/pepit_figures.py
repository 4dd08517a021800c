"""Writes PEPit's worst case under each `# example:` line of the given specs. Run it with a Python that has PEPit."""

import ast
import importlib
import re
import sys
from pathlib import Path

from cvxpy import SolverError

FIGURE = re.compile(r"^(# example: (\S+)(.*)\n# worst case at T=\d+:).*$", re.MULTILINE)


def worst_case(example: str, settings: str) -> float:
    module = importlib.import_module(f"PEPit.examples.{example}")
    (function,) = (value for name, value in vars(module).items() if name.startswith("wc_"))
    values = {name: ast.literal_eval(value) for name, value in (pair.split("=") for pair in settings.split())}
    try:
        return function(**values, solver="CLARABEL", verbose=-1)[0]
    except SolverError:
        return function(**values, solver="SCS", verbose=-1)[0]


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        path.write_text(FIGURE.sub(lambda found: f"{found[1]} {worst_case(found[2], found[3]):.7g}", path.read_text()))
