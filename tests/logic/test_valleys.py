import pytest
from sympy import Rational, S

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.valleys import convex_valley, enclosed_start, infimum, undercut, valley
from tests.logic.bench import Bench, twin

UNKNOWN = "; minimum unknown; start x = 1"
PRODUCT = "var x, y; F(x, y) = (x*y - 1)^2 + {c}*(x - 1)^3; minimum unknown; start x = 1, y = 2"
SCALING = (((0, 0, S.One), (1, 1, -S.One)),)
SMALL = Rational(1, 10**6)


def claims(value, distance=SMALL):
    return value - SMALL, value + SMALL, distance


@twin(valley, "var x; F(x) = {c}*x^2 + x^4 + 2" + UNKNOWN, true=1, false=-1)
def test_the_point_is_no_maximum(bench, c):
    return (S.Zero,), Rational(1, 5), (), claims(2)


@twin(valley, "var x; F(x) = (x - {c})^2 + 2" + UNKNOWN, true="1/10000", false="1/10")
def test_the_value_is_enclosed(bench, c):
    return (S.Zero,), S.One, (), (2 - SMALL + c * c, S(3), S.One)


@twin(valley, "var x; F(x) = x^2; domain x > {c}" + UNKNOWN, true=-2, false="-1/10")
def test_the_ball_lies_in_the_domain(bench, c):
    return (S.Zero,), S.One, (), claims(0)


@twin(valley, PRODUCT, true=0, false="1/10")
def test_a_flat_direction_is_a_symmetry(bench, c):
    return (S.One, S.One), Rational(1, 50), SCALING, claims(0)


@twin(convex_valley, "var x; F(x) = x^2 + {c}*x^3 + x^4" + UNKNOWN, true=1, false=3)
def test_the_loss_is_convex(bench, c):
    return (valley(bench.context, (S.Zero,), Rational(1, 100), (), claims(0)),)


@twin(
    convex_valley,
    "var x; random a ~ choice([1], [{c}]); f(x) = x^2 + a*x^4 - x^4/2" + UNKNOWN,
    true=2,
    false=-1,
)
def test_each_row_is_convex(bench, c):
    return (valley(bench.context, (S.Zero,), Rational(1, 100), (), claims(0)),)


@twin(infimum, "var x; F(x) = exp(-x^2) + {c}" + UNKNOWN, true=0, false="-1/10")
def test_the_loss_is_bounded_below(bench, c):
    return S.Zero, (S(5),), SMALL


@twin(undercut, "var x; F(x) = x^2 + {c}; minimum 1; start x = 1", true="99/100", false="101/100")
def test_the_stated_minimum_is_too_high(bench, c):
    return ((S.Zero,),)


@twin(enclosed_start, "var x; F(x) = x^2 + 2" + UNKNOWN, true="101/100", false="99/100")
def test_the_first_excess_is_enclosed(bench, c):
    return valley(bench.context, (S.Zero,), S.One, (), claims(2)), c


@pytest.mark.parametrize(
    ("loss", "fields"),
    [
        ("(x*y - 1)^2", ()),
        ("(x*y - 1)^2", SCALING * 2),
        ("(x*y - 1)^2", ((),)),
        ("(x*y - 1)^2", (((0, -3, S.One), (1, 1, -S.One)),)),
        ("-(x*y - 1)^2", SCALING),
        ("(x - 1)^2 - (y - 1)^2", ()),
        ("(x - 1)^2 + abs(y - 1)", ()),
    ],
)
def test_no_valley_is_found_at(prover, loss, fields):
    context = Bench(f"var x, y; F(x, y) = {loss}; minimum unknown; start x = 1, y = 2", prover).context
    with pytest.raises(Unsupported):
        valley(context, (S.One, S.One), Rational(1, 50), fields, claims(0))


@pytest.mark.parametrize(
    ("term", "is_convex"),
    [
        ("log(exp(a*x) + 2*exp(y) + 1)", True),
        ("-log(exp(a*x) + exp(y))", False),
        ("log(exp(-x^2) + 1)", False),
        ("log(1 + (a*x - y)^2)", False),
        ("log(cosh(a*x + y - 1))", True),
        ("a*exp(x + y)", False),
        ("max(0, 1 - a*(x + y))^2", True),
        ("if(x + y < 0, 1/2 - x - y, if(x + y < 1, (1 - x - y)^2/2, 0))", True),
        ("if(x + y < 0, 1, (x + y)^2)", False),
        ("x^2 + x*y + y^2 + a*x", True),
    ],
)
def test_convexity_comes_from_the_terms(prover, term, is_convex):
    spec = f"var x, y; random a ~ choice([2], [-1]); f(x, y) = {term}; minimum unknown; start x = 0, y = 0"
    assert bool(Bench(spec, prover).context.loss.terms.convex) == is_convex


def test_the_infimum_is_not_that_of_a_narrower_domain(prover):
    """A certificate may add a domain, and the loss is lower at -sqrt(2)."""
    spec = "var x; F(x) = (x^2 - 1)^2 - x^2*max(-x, 0)^2/2; domain x > 0" + UNKNOWN
    with pytest.raises(Unsupported):
        infimum(Bench(spec, prover).context, S.Zero, (S.One,), SMALL)
    only_there = Bench("var x; F(x) = x - log(x); domain 1/2 < x < 2" + UNKNOWN, prover)
    assert infimum(only_there.context, S.One, (S.One,), 1 + SMALL).statement.is_global
