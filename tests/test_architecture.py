"""Imports go one way, as docs/architecture.md says."""

import ast
import sys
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
    "logic": {"language", "kernel", "calculus", "report", "sympy", "flint"},
    "tactics": {"language", "kernel", "prove", "calculus", "logic", "report", "sympy", "mpmath", *NUMERICS},
    "analysis": {"language", "kernel", "prove", "calculus", "logic", "tactics", "report", "sympy"},
    "report": {"language", "logic", "rich", "sympy", "mpmath"},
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
    "running": {"simulate", "language", "report", "kernel", "logic", "analysis", "prove", "tactics"},
}
NEVER_CALLED = {"eval", "exec", "sympify", "parse_expr", "lambdify", "solveset", "limit", "reduce_inequalities"}


def nodes(layer):
    return [node for path in (PACKAGE / layer).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]


def imported(layer):
    found = [alias.name for node in nodes(layer) if isinstance(node, ast.Import) for alias in node.names]
    return found + [node.module for node in nodes(layer) if isinstance(node, ast.ImportFrom)]


@pytest.mark.parametrize("layer", ALLOWED)
def test_a_layer_imports_only_what_lies_below_it(layer):
    tops = {name.removeprefix("lyapsym.").partition(".")[0] for name in imported(layer)} - sys.stdlib_module_names
    assert tops - {layer} <= ALLOWED[layer] | (set() if layer == "kernel" else SHARED)


def test_the_logic_needs_only_the_data_types_of_the_report():
    assert {name for name in imported("logic") if name.startswith("lyapsym.report")} == {"lyapsym.report.model"}


@pytest.mark.parametrize("layer", ["report", "simulate"])
def test_what_shows_a_result_needs_only_the_methods_of_the_logic(layer):
    assert {name for name in imported(layer) if name.startswith("lyapsym.logic")} == {"lyapsym.logic.method"}


def test_nothing_runs_text_or_trusts_sympys_limits_and_inequalities():
    calls = [node.func for node in nodes(".") if isinstance(node, ast.Call)]
    bare = {call.id for call in calls if isinstance(call, ast.Name)}
    of_sympy = {call.attr for call in calls if isinstance(call, ast.Attribute) and ast.unparse(call.value) == "sympy"}
    assert not (bare - {"limit"}) & NEVER_CALLED
    assert not of_sympy & (NEVER_CALLED | {"integrate", "simplify"})
