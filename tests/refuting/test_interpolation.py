"""Runs whose unknowns are given only at their points."""

import math
from fractions import Fraction

import pytest

from lyapsym.language.reader import parse_problem
from lyapsym.logic.algorithms.counterexample import refutation
from lyapsym.tactics.algorithms.hunt.worst_case import worst_runs
from tests.refuting.specs import POINT, SMOOTH

BALL = "minimizer v\nstart norm(w - v) <= 1\n"
WORST_CASES = {
    "gd": (SMOOTH + "assume T == 4\nnext w = w - grad(F)/L\nshow F <= {}*L*r^2", Fraction(1, 18)),
    "contraction": (
        f"{POINT}\nF is strongly_convex(1), smooth(3)\n{BALL}assume T == 3\nnext w = w - grad(F)/2\n"
        "show norm(w - v) <= {}",
        Fraction(1, 8),
    ),
    "subgradient": (
        f"{POINT}\nF is convex, lipschitz(1)\n{BALL}assume T == 4\nnext w = w - subgrad(F(w))/2\nshow best(F) <= {{}}",
        Fraction(1, 2),
    ),
    "nonconvex": (
        "var w : vector(d)\nF is smooth(1)\nstart F <= 1\nassume T == 3\nnext w = w - grad(F)\n"
        "show best(norm(grad(F))^2) <= {}",
        Fraction(1, 2),
    ),
    "prox": (
        f"{POINT}\nfunction G is convex, smooth(1)\nfunction h is convex\nF(w) = G(w) + h(w)\n{BALL}"
        "assume T == 3\nnext w = prox(h, 1, w - grad(G(w)))\nshow F <= {}",
        Fraction(1, 12),
    ),
    "frank-wolfe": (
        f"{POINT}\nF is convex, smooth(1)\nminimizer v\nconstraint convex, diameter(1)\nassume T == 5\n"
        "next w = w + 2/(k + 2)*(vertex(grad(F)) - w)\nshow F <= {}",
        Fraction(1463, 10000),
    ),
    "halpern": (
        f"{POINT}\noperator A is lipschitz(1)\nassume A(v) == v, T == 3\nstart norm(w - v) <= 1\nstate a = w\n"
        "next w = (a + (k + 1)*A(w))/(k + 2)\nshow norm(w - A(w))^2 <= {}",
        Fraction(1, 4),
    ),
    "resolvent": (
        f"{POINT}\noperator A is monotone\nassume A(v) == 0, T == 3\nstart norm(w - v) <= 1\nstate u = w\n"
        "next w = resolvent(A, 1, w)\nnext u = w\nshow norm(w - u)^2 <= {}",
        Fraction(4, 27),
    ),
}


def found(text, check="show.1"):
    return next(worst_runs(parse_problem(text), check, math.inf), None)


def judged(text, data, check="show.1"):
    return refutation(parse_problem(text), check, data, None)


def lowered(name):
    text, worst = WORST_CASES[name]
    return text.format(f"({worst * Fraction(99, 100)})")


@pytest.mark.parametrize("name", WORST_CASES)
def test_a_run_comes_within_one_percent_of_the_published_worst_case_and_none_passes_it(name):
    text, worst = WORST_CASES[name]
    data = found(lowered(name))
    assert judged(lowered(name), data).refuted
    assert not judged(text.format(f"({worst})"), data).refuted
    assert not judged(text.format(f"({worst})"), found(text.format(f"({worst})"))).refuted


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("gd", "smooth(L)", "smooth(0.9*L)"),
        ("gd", "convex", "strongly_convex(L/10)"),
        ("gd", "convex", "convex, pl(L/10^9)"),
        ("gd", "minimizer v", "minimizer v\nassume norm(grad(F)) <= 10*L"),
        ("subgradient", "lipschitz(1)", "lipschitz(0.9)"),
        ("prox", "h is convex", "h is convex, smooth(1)"),
        ("prox", "+ h(w)", "+ h(w) + 0*h(2*w)"),
        ("frank-wolfe", "diameter(1)", "diameter(0.9)"),
        ("halpern", "lipschitz(1)", "lipschitz(0.9)"),
        ("resolvent", "monotone", "monotone, lipschitz(10^9)"),
        ("resolvent", "monotone", "cocoercive(1)"),
    ],
)
def test_the_answers_are_refused_for_a_narrower_class_or_one_without_a_theorem(name, old, new):
    assert old in lowered(name)
    assert not judged(lowered(name).replace(old, new), found(lowered(name))).refuted


def test_a_kink_is_no_answer_for_a_function_that_must_be_differentiable():
    text = f"{POINT}\nF is convex\n{BALL}next w = w - grad(F)/2\nshow F <= 1/4"
    values = {"T": "1", "v.0": "0", "#start:w.0": "1", "#answer:F:0.0": "0", "#height:F:0": "0"}
    values |= {"#answer:F:1.0": "1", "#answer:F:2.0": "1"}
    for height, is_refuted in ((Fraction(1), False), (Fraction(9, 10), True)):
        heights = {"#height:F:1": str(height), "#height:F:2": str(height - Fraction(1, 2))}
        data = {"sizes": {"d": 1}, "pieces": 0, "samples": 1, "batch": 1, "interpolated": True}
        assert judged(text, data | {"values": values | heights}).refuted == is_refuted


def test_a_claim_gets_its_worst_state():
    text = SMOOTH + "next w = w - grad(F)/L\nclaim norm(next(w) - v)^2 <= norm(w - v)^2 - {}*next(F)/L"
    assert judged(text.format("4.1"), found(text.format("4.1"), "claim.1"), "claim.1").refuted
    assert not judged(text.format("2"), found(text.format("4.1"), "claim.1"), "claim.1").refuted
