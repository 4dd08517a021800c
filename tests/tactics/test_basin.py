"""Unknown minima of losses that are strongly convex only near them, against gradient descent itself."""

import numpy as np
import pytest

import lyapsym
from tests.expectations import number, unmet_in_text

ROWS = np.array([[1, 1, 1], [2, -1, 1], [-1, 2, -1], [1, 0, -1], [0, 1, -1], [0, -1, -1]])
HEAD = "var x, y; minimum unknown; start x = -1, y = 1; random a, b, s ~ choice({}); f(x, y) = "
LOGISTIC = HEAD + "log(1 + exp(-s*(a*x + b*y)))"


def spec(template, rows):
    return template.format(", ".join(map(str, rows.tolist())))


def test_logistic_regression_has_the_rate_that_is_proved():
    report = lyapsym.check_text(spec(LOGISTIC, ROWS).replace("; ", "\n"))
    linear, _ = (g for g in report.guarantees if g.algorithm == "gd" and g.order == "linear")
    signed, point, step, losses = ROWS[:, :2] * ROWS[:, 2:], np.array([-1.0, 1.0]), float(number(linear.step, {})), []
    for _ in range(300):
        losses.append(np.logaddexp(0, -signed @ point).mean())
        point = point + step * (signed / (1 + np.exp(signed @ point))[:, None]).mean(axis=0)
    excess = np.array(losses) - losses[-1]
    assert all(excess[k] <= number(linear.bound, {"T": k}) for k in range(0, 300, 5))
    assert number(linear.bound, {"T": 0}) < 1.2 * excess[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (spec(LOGISTIC, ROWS[:3]), "proved objective; gd order floor"),
        (spec(LOGISTIC, np.array([[1, 1, 1], [1, 1, -1]])), "exit 0; gd order linear"),
        (spec(LOGISTIC + " - x^2/1000", ROWS), "no gd; gd last_local <= 1e-6 at T=100"),
        (spec(HEAD + "log(1 + (a*x + b*y - s)^2)", ROWS), "no gd; gd last_local <= 1e-6 at T=100"),
        (spec(LOGISTIC + "; F is pl(1/1000)", ROWS), "proved objective; not-proved class.pl"),
        (spec(HEAD + "max(0, 1 - s*(a*x + b*y))^2 + (x^2 + y^2)/10", ROWS), "exit 0; sgd order 1/sqrt(T)"),
    ],
)
def test_verdicts(text, expected):
    assert not unmet_in_text(text, expected)
