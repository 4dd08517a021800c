"""Where a formula is least, if the spec does not say."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lyapsym.kernel.terms import Term
from lyapsym.logic.algorithms.examples.example import Example
from lyapsym.logic.algorithms.examples.scalars import conjuncts, gradient
from lyapsym.tactics.algorithms.hunt.floats import Floats, Values
from lyapsym.tactics.algorithms.hunt.wide import program_for


def lowest_point(example: Example, params: Values, starts: Sequence[Floats]) -> Floats:
    """By local searches within the constraint set."""
    from scipy.optimize import minimize

    def at(terms: list[Term]) -> Any:
        program = program_for(terms, example.point).given(params)
        return lambda point: np.array(program(dict(zip(example.point, point, strict=True))), float)

    (loss,) = example.finished(example.interpreter.definition("F"))
    height, slopes = at([loss]), at([*gradient(loss, example.point)])
    sides = conjuncts(*example.finished([example.constraint]))
    limits = [{"type": "eq" if side.op == "==" else "ineq", "fun": at([*side.args])} for side in sides]
    options = {"ftol": 1e-15, "maxiter": 500}
    best, least = starts[0], np.inf
    for start in starts:
        found = minimize(lambda x: height(x)[0], start, jac=slopes, method="SLSQP", constraints=limits, options=options)
        if found.fun < least - 1e-12:
            best, least = found.x, found.fun
        if example.needs_zero and least < 1e-12:
            break
    return best
