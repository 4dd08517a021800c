"""Whole numbers for what a spec leaves open."""

from contextlib import suppress
from fractions import Fraction
from itertools import islice, product

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.problem import Problem, descendants
from lyapsym.logic.algorithms.examples.exact import evaluated
from lyapsym.logic.algorithms.examples.example import Layout
from lyapsym.logic.algorithms.examples.interpreter import Interpreter

_PLAIN = ("number", "add", "neg", "mul", "div", "pow", "sqrt", "log", "compare", "and")
_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 16, 32, 64)


def layout_for(problem: Problem, pieces: int, samples: int, size: int) -> Layout:
    """As far as the spec has a use for these numbers. An operator needs a plane in which to turn."""
    assert problem.method
    kinds = {unknown.kind for unknown in problem.method.unknowns.values()}
    has_function = bool(kinds - {"operator"}) or (problem.has_objective and not problem.method.has_formula)
    batch = problem.batch.expr.value if problem.batch else None
    return Layout(
        _allowed_sizes(problem, max(size, 1 + ("operator" in kinds))),
        pieces * has_function * all(item.name != "quadratic" for item in problem.classes),
        samples if "sample" in kinds else 1,
        int(batch) if isinstance(batch, Fraction) else 1,
    )


def _allowed_sizes(problem: Problem, wanted: int) -> dict[str, int]:
    """This number for each size, or others if `assume` needs them."""
    sizes = set(problem.sizes)
    limits = [
        item
        for item in problem.assumptions
        if all(node.op in _PLAIN or (node.op == "name" and node.value in sizes) for node in descendants([item.expr]))
    ]
    for option in islice(product((wanted, *_SIZES), repeat=len(sizes)), 200):
        found = dict(zip(problem.sizes, option, strict=True))
        with suppress(Unsupported):
            if all(evaluated(Interpreter(problem, found).term(item)) is not False for item in limits):
                return found
    return dict.fromkeys(problem.sizes, wanted)
