import numpy as np
import pytest
from flint import fmpq

from lyapsym.kernel.terms import Term, compare, var
from lyapsym.tactics.estimate.sampling import region

x, y = var("x"), var("y")


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def plane(*hypotheses, integers=frozenset()):
    return region(hypotheses, ("x", "y"), (), integers)


@pytest.mark.parametrize(
    ("hypotheses", "holds"),
    [
        ([compare(x**2 + y**2 - 1, "=="), compare(y, ">")], lambda a, b: np.isclose(a**2 + b**2, 1) & (b > 0)),
        ([compare(x + y - 3, "=="), compare(x - y - 1, "==")], lambda a, b: np.isclose(a, 2) & np.isclose(b, 1)),
        ([compare(Term("exp", (x,)) - 2, "==")], lambda a, b: np.isclose(a, np.log(2))),
        ([compare(x - fmpq(1, 3), ">="), compare(fmpq(1, 3) - x, ">=")], lambda a, b: np.isclose(a, 1 / 3)),
        ([Term("or", (compare(x - 5, ">"), compare(-y - 5, ">")))], lambda a, b: (a > 5) | (b < -5)),
        (
            [compare(fmpq(1, 10**12) - (x - 30) ** 4 - (y - x) ** 4, ">=")],
            lambda a, b: (a - 30) ** 4 + (b - a) ** 4 <= 1e-12,
        ),
    ],
)
def test_samples_satisfy_the_hypotheses(hypotheses, holds):
    samples = plane(*hypotheses).samples
    assert samples.shape[1] >= 50
    assert holds(*samples).all()


def test_integers():
    sizes = plane(compare(x - 1, ">="), integers=frozenset("x")).samples[0]
    assert (sizes == np.rint(sizes)).all()
    assert sizes.min() == 1
    assert sizes.max() > 1e6


def test_lows_find_both_wells():
    ends = plane().lows((x**2 - 2) ** 2 + (y - x) ** 2)[0]
    assert set(ends[0].round(4)) == {-1.4142, 1.4142}
