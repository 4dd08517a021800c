"""Bounds that are put together from one term at a time, against the whole formula at random points."""

import time

import numpy as np
import pytest
import sympy

from lyapsym.calculus.scalars import apply
from lyapsym.calculus.terms import to_term
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.reader import parse_problem
from lyapsym.prove.floats import compile_terms
from lyapsym.prove.prover import Prover
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.searched_evidence import SearchedEvidence
from lyapsym.tactics.termwise_bounds import Termwise

DATA = "var x, y; random a, b ~ choice([1, 0], [0, 2], [1, 1]); f(x, y) = "


@pytest.fixture(scope="module")
def tactics_for():
    with Prover() as prover:
        yield lambda text: Tactics(parse_problem(text.replace("; ", "\n")), SearchedEvidence(prover, time.time() + 100))


def greatest_ratio(objective, quantity, bound):
    points = np.random.default_rng(0).standard_normal((2, 3000)) * np.geomspace(0.01, 5, 3000)
    ratio = quantity / apply(bound.statement.function, objective.value)
    return compile_terms([to_term(sympy.S.One * ratio)], ["x", "y"])(points).max()


@pytest.mark.parametrize("loss", ["tanh(a*x + b*y)^2", "(a*x + b*y)^4/3 + 2*x^2"])
def test_the_bounds_hold_and_are_not_far_off(tactics_for, loss):
    tactics = tactics_for(DATA + loss)
    objective, termwise = tactics.objective, Termwise(tactics.context, tactics.inference)
    assert 0.02 < greatest_ratio(objective, objective.steepness, termwise.psi()) <= 1
    assert 0.02 < greatest_ratio(objective, objective.variance, termwise.chi()) <= 1


@pytest.mark.parametrize(
    ("spec", "name"),
    [("var x, y; F(x, y) = x^2 + y^2 - 2*x*y", "psi"), (DATA + "(a*x + b*y - 1)^2; minimum 1/27", "chi")],
)
def test_terms_that_cancel_give_no_bound(tactics_for, spec, name):
    tactics = tactics_for(spec)
    with pytest.raises(Unsupported):
        getattr(Termwise(tactics.context, tactics.inference), name)()


def test_a_symbolic_power_has_a_psi_of_its_own_shape(tactics_for):
    psi = tactics_for("var x; param p; assume p > 2; F(x) = abs(x)^p; Phi(x) = x^2").constants.assumed("psi")
    assert apply(psi.value, 8).xreplace({sympy.Symbol("p"): sympy.Integer(3)}) == 144


def test_the_entries_of_a_hessian_bound_it_but_never_below_its_norm(tactics_for):
    assumptions = tactics_for("var x, y; F(x, y) = x^2 + y^2; Phi(x, y) = 3*x^2/2 + 2*x*y + 3*y^2/2").assumptions
    assert 5 < assumptions.by_entries(assumptions.wanted("rho")).value < 5.3
