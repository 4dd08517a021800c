"""Whole numbers for what a spec leaves open."""

from contextlib import suppress
from fractions import Fraction
from itertools import islice, product

from lyapsym.calculus.scalars import Unsupported
from lyapsym.language.problem import Problem, descendants
from lyapsym.logic.algorithms.examples.exact import evaluated
from lyapsym.logic.algorithms.examples.interpreter import Interpreter

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 16, 32, 64)


def allowed_sizes(problem: Problem, wanted: int) -> dict[str, int]:
    """This number for each size, or others if `assume` needs them."""
    sizes = set(problem.sizes)
    limits = [
        item
        for item in problem.assumptions
        if all(not node.shape and (node.op != "name" or node.value in sizes) for node in descendants([item.expr]))
    ]
    for option in islice(product((wanted, *_SIZES), repeat=len(sizes)), 200):
        found = dict(zip(problem.sizes, option, strict=True))
        with suppress(Unsupported):
            if all(evaluated(Interpreter(problem, found).term(item)) is not False for item in limits):
                return found
    return dict.fromkeys(problem.sizes, wanted)


def least_batch(problem: Problem) -> int:
    return int(problem.batch.expr.value) if problem.batch and isinstance(problem.batch.expr.value, Fraction) else 1
