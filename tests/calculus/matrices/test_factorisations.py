"""What is said of a factorisation holds for random matrices that do not commute, near its target and far from it."""

import numpy as np
import pytest

from lyapsym.calculus.conditions import Statement, at_most, conjuncts
from lyapsym.calculus.matrices.factorisations import LOW_RANK, PRODUCTS, WEYL, factorisations
from lyapsym.calculus.matrices.notation import notation_of
from lyapsym.calculus.matrices.quantities import atoms_of
from lyapsym.calculus.model import Model
from lyapsym.language.reader import parse_problem
from tests.calculus.matrices.samples import Point

SQUARE = "var A, B, C : matrix(n, n); param M : matrix(n, n); domain norm(A - I(n)) + norm(B - I(n)) + norm(C - M) < 9"
THIN = "var U : matrix(m, r), V : matrix(n, r); param P : matrix(m, r), Q : matrix(n, r)"
NEAR = "domain norm(U - P) < 9, norm(Q - V) < 9"
SPECS = {
    f"{SQUARE}; F(A, B, C) = norm(B*A - I(n))^2": (lambda v: v["B"] @ v["A"] - np.eye(v["n"]), {WEYL, PRODUCTS}),
    f"{SQUARE}; F(A, B, C) = norm(M - C*B.T*A)^2": (lambda v: v["C"] @ v["B"].T @ v["A"] - v["M"], {WEYL, PRODUCTS}),
    f"{THIN}; {NEAR}; F(U, V) = norm(U*V.T - P*Q.T)^2": (
        lambda v: v["U"] @ v["V"].T - v["P"] @ v["Q"].T,
        {WEYL, PRODUCTS, LOW_RANK},
    ),
    f"{THIN}; F(U, V) = norm(U*U.T - P*P.T)^2": (lambda v: v["U"] @ v["U"].T - v["P"] @ v["P"].T, {LOW_RANK}),
    f"{THIN}; param S : matrix(m, k); F(U, V) = norm(U*U.T - S*S.T)^2": (
        lambda v: v["U"] @ v["U"].T - v["S"] @ v["S"].T,
        set(),
    ),
}


def draw(random):
    n, m, r, k = map(int, random.integers(1, 6, 4))
    scale = random.choice([0.01, 0.1, 0.3, 2])
    fixed = {"M": np.eye(n) + random.normal(size=(n, n)) / 3, "S": random.normal(size=(m, k))}
    fixed |= {"P": random.normal(size=(m, r)), "Q": random.normal(size=(n, r))}
    centres = {"A": np.eye(n), "B": np.eye(n), "C": fixed["M"], "U": fixed["P"], "V": fixed["Q"]}
    moved = {name: centre + scale * random.normal(size=centre.shape) for name, centre in centres.items()}
    return fixed | moved | {"n": n, "m": m, "r": r, "k": k}


@pytest.mark.parametrize("spec", SPECS)
def test_the_restatement_keeps_its_value_and_its_facts_are_true(spec):
    (residual_at, rules), random = SPECS[spec], np.random.default_rng(0)
    model = Model(parse_problem(spec.replace("; ", "\n")))
    notation, steepness = notation_of(model), model.gradient(model.formulas.function("F").value).squared_norm
    domain = conjuncts(*(model.formulas(written.expr).value for written in model.problem.domain))
    statement = Statement(tuple(domain), at_most(0, steepness))
    (restated,) = factorisations(statement, notation.blocks, notation.variables, model.show)
    (residual,) = restated.residuals
    assert {rule for rule, _ in restated.facts} == rules
    assert len(atoms_of(restated.statement.conclusion)) <= 3
    for _ in range(150):
        values = draw(random)
        point = Point(values | {residual.name: residual_at(values)})
        assert point(restated.statement.conclusion.right) == pytest.approx(point(steepness), rel=1e-6, abs=1e-6)
        assert all(point.always(fact, atoms_of(fact)) for _, fact in restated.facts)
