"""Imports go one way, as docs/architecture.md says, and `verify` loads few of them."""

import ast
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "lyapsym"
SHARED = {"lyapsym", "resources", "processes", "job"}
NUMERICS = {"numpy", "scipy", "flint"}
ALLOWED = {
    "language": {"lark"},
    "kernel": {"flint"},
    "prove": {"kernel", "language", "z3", *NUMERICS},
    "calculus": {"language", "kernel", "sympy", "flint"},
    "logic": {"language", "kernel", "calculus", "report.model", "sympy", "flint", "numpy"},
    "tactics": {
        "clarabel",
        "language",
        "kernel",
        "prove",
        "calculus",
        "logic",
        "report.model",
        "sympy",
        "mpmath",
        *NUMERICS,
    },
    "analysis": {"language", "kernel", "prove", "calculus", "logic", "tactics", "report.model", "sympy", "flint"},
    "report": {"language", "logic.method", "rich", "sympy", "mpmath"},
    "simulate": {
        "logic",
        "language",
        "kernel",
        "prove",
        "tactics",
        "calculus",
        "report",
        "sympy",
        "matplotlib",
        "rich",
        *NUMERICS,
    },
    "running": {"simulate", "language", "report.model", "kernel", "logic", "analysis", "prove", "tactics", "scipy"},
}
MOST_LINES_TO_VERIFY = 16_000
NEVER_CALLED = {"eval", "exec", "sympify", "parse_expr", "lambdify", "solveset", "limit", "reduce_inequalities"}


def nodes(layer):
    return [node for path in (PACKAGE / layer).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]


def imported(layer):
    found = [alias.name for node in nodes(layer) if isinstance(node, ast.Import) for alias in node.names]
    return found + [node.module for node in nodes(layer) if isinstance(node, ast.ImportFrom)]


@pytest.mark.parametrize("layer", ALLOWED)
def test_a_layer_imports_only_what_lies_below_it(layer):
    allowed = ALLOWED[layer] | {layer} | sys.stdlib_module_names | (set() if layer == "kernel" else SHARED)
    names = {name.removeprefix("lyapsym.") for name in imported(layer)}
    assert {name for name in names if allowed.isdisjoint((name, name.partition(".")[0]))} == set()


def test_nothing_runs_text_or_trusts_sympys_limits_and_inequalities():
    calls = [node.func for node in nodes(".") if isinstance(node, ast.Call)]
    bare = {call.id for call in calls if isinstance(call, ast.Name)}
    of_sympy = {call.attr for call in calls if isinstance(call, ast.Attribute) and ast.unparse(call.value) == "sympy"}
    assert not (bare - {"limit"}) & NEVER_CALLED
    assert not of_sympy & (NEVER_CALLED | {"integrate", "simplify"})


def loaded_by_verify(spec, folder):
    """The lines of each of our modules that the command or its worker loads. Both say so on standard error."""
    command, certificate = [sys.executable, "-m", "lyapsym"], folder / "certificate.json"
    subprocess.run([*command, "check", spec, "--certificate", certificate], check=True, capture_output=True)
    telling = os.environ | {"PYTHONVERBOSE": "1", "LYAPSYM_DEBUG": "1"}
    ran = subprocess.run([*command, "verify", spec, certificate], check=True, capture_output=True, env=telling)
    names = {"lyapsym.__main__", *re.findall(r"import '(lyapsym[\w.]*)'", ran.stderr.decode())}
    return {name: len(Path(find_spec(name).origin).read_bytes().splitlines()) for name in names}


def assert_small_and_free_of_search(lines):
    assert {"lyapsym.language.reader", "lyapsym.kernel.checker", "lyapsym.report.verification"} <= lines.keys()
    assert [name for name in lines if name.startswith(("lyapsym.prove", "lyapsym.tactics"))] == []
    assert sum(lines.values()) <= MOST_LINES_TO_VERIFY


@pytest.mark.parametrize("entry", ["double-well", "kurdyka-lojasiewicz", "phase-retrieval", "ridge-logistic"])
def test_verify_loads_few_lines_and_nothing_that_searches(entry, tmp_path):
    assert_small_and_free_of_search(loaded_by_verify(PACKAGE.parent / "catalog" / f"{entry}.lyp", tmp_path))


def test_verify_loads_no_calculus_for_a_method_on_a_class(tmp_path):
    lines = loaded_by_verify(PACKAGE.parent / "catalog" / "accelerated-gradient.lyp", tmp_path)
    assert "lyapsym.logic.context" not in lines
    assert_small_and_free_of_search(lines)


def test_verify_loads_few_lines_for_a_bare_loss_on_a_data_file(tmp_path):
    (tmp_path / "rows.csv").write_text("a1,a2,y\n1,0,1\n0,1,2\n1,1,2\n2,1,5\n")
    spec = 'var w : vector(2)\nrandom a : vector(2), y ~ rows("rows.csv")\nf(w) = (dot(a, w) - y)^2/2\n'
    (tmp_path / "fit.lyp").write_text(spec)
    lines = loaded_by_verify(tmp_path / "fit.lyp", tmp_path)
    assert "lyapsym.logic.unknown_minimum" in lines
    assert_small_and_free_of_search(lines)
