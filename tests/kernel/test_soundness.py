"""On random goals, each rule that keeps the variables passes every counterexample on to a subgoal."""

import random
from contextlib import suppress

import pytest

from lyapsym.kernel.algebra import clear, compute, signs, violation
from lyapsym.kernel.definedness import defined, surely_defined, totalised
from lyapsym.kernel.evaluate import value
from lyapsym.kernel.functions import PIECEWISE, pieces, ranges
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.logic import domain
from lyapsym.kernel.splitting import normalise
from lyapsym.kernel.terms import Term
from tests.kernel.goals import goal, term

SHAPES = [
    *("({} + {})", "({} - {})", "({}*{})", "({}*{})", "({}/{})", "({})^({})", "({})^({})", "min({}, {})"),
    *("({})^2", "({})^(-1)", "({})^(3/2)", "({})^(-1/2)", "sqrt({})", "abs({})", "exp({})", "log({})"),
    *("sin({})", "cos({})", "tanh({})", "atan({})", "cosh({})", "if({} > 0, {}, {})"),
]
BOUNDS = ["x > 0", "x >= 0", "x < 0", "y > 0", "y >= 0", "y <= 0", "x >= 1", "x >= y", "x > 0 or y > 0"]
VALUES = [term(text) for text in ("0", "1", "-1", "2", "1/3", "-3/2")]
POINTS = [{"x": x, "y": y} for x in VALUES for y in VALUES]


def formula(generator, depth):
    if not depth:
        return generator.choice(["x", "x", "y", "y", "2", "0", "(1/2)"])
    return generator.choice(SHAPES).format(*(formula(generator, generator.randrange(depth)) for _ in range(3)))


def random_goals(seed):
    generator = random.Random(seed)
    for _ in range(40):
        relation = generator.choice([">=", ">", "==", "!="])
        hypotheses = ", ".join(generator.sample(BOUNDS, generator.randrange(3)))
        yield goal(f"{hypotheses} |- {formula(generator, 3)} {relation} {formula(generator, 2)}")


@pytest.mark.parametrize("seed", range(4))
def test_no_rule_loses_a_counterexample(seed):
    checked = 0
    for case in random_goals(seed):
        points = [point for point in POINTS if value(violation(case), point) is True]
        steps = [(signs,), (compute,), (domain,), (normalise,), (ranges, True), (clear, ())]
        steps += [(pieces, part) for part in surely_defined(case) if part.op in PIECEWISE]
        for rule, *data in steps:
            with suppress(Rejected):
                remaining = Term("or", tuple(map(violation, rule(case, *data))))
                total = defined(remaining)
                assert all(value(total, point) is not False for point in points), (rule.__name__, case)
                checked += len(points)
    assert checked > 500


def test_a_totalised_goal_fails_wherever_the_conclusion_is_not_true():
    for case in random_goals("totalised"):
        total = totalised(case)
        for point in POINTS:
            if value(Term("and", case.hypotheses), point) is True and value(total.conclusion, point) is not False:
                assert value(case.conclusion, point) is value(total.conclusion, point)
