"""Every fact of the library, on random matrices of sizes 1 to 6."""

import numpy as np
import pytest
import sympy

from lyapsym.calculus import words
from lyapsym.calculus.conditions import Comparison, at_most
from lyapsym.calculus.matrices import inequalities
from lyapsym.calculus.matrices.diagonalise import pointwise
from lyapsym.calculus.matrices.inequalities import Library
from lyapsym.calculus.matrices.quantities import Element, atoms_in, atoms_of
from lyapsym.calculus.matrices.spectra import Spectra
from lyapsym.calculus.words import Letter
from tests.calculus.matrices.samples import SIZES, Point, draw, relaxation_of

FACTORS = ["W", "inv(W)", "inv(W + I(n))", "M", "C", "A", "B", "S", "Z", "transpose(Z)"]
FACTORS += ["transpose(X)*X", "transpose(X)*Y", "outer(x, x)", "outer(x, y)"]
FORMULAS = [
    "trace(W*S*inv(W)*S) + trace(M*Z*A*transpose(Z)) + norm(C*Z)^2",
    "trace(inv(W))*trace(W) + dot(x, inv(W)*x) + dot(x, W*x) + dot(x, A*y)",
    "norm(W - I(n)) + norm(C + I(n)) + norm(transpose(X)*X - I(n)) + trace(C*C*C) + norm(X*Z)^2",
    "det(W) + det(A) + det(-M) + det(C) + lambda_max(C) + lambda_min(B) + lambda_min(transpose(X)*X)",
    "trace(A) + trace(Z) + trace(A*B) + trace(inv(W + I(n))*W) + log(det(M)) + norm(inv(W))^2",
]


def random_formula(seed):
    random = np.random.default_rng(seed)
    return " + ".join(f"trace({'*'.join(random.choice(FACTORS, random.integers(1, 5)))})" for _ in range(2))


def facts_of(formula):
    """With those about the atoms that the facts bring in."""
    relaxation = relaxation_of(formula)
    library = Library(relaxation.spectra, relaxation.atoms)
    atoms = relaxation.scalar(relaxation.statement.conclusion).atoms
    return list(dict.fromkeys(fact for atom in atoms for fact in library.about(atom)))


def points(seed):
    random = np.random.default_rng(seed)
    return [Point(draw(random, n)) for n in SIZES]


@pytest.mark.parametrize("formula", FORMULAS + [random_formula(seed) for seed in range(12)])
def test_every_fact_holds(formula):
    facts = facts_of(formula)
    assert facts
    for point in points(len(formula)):
        assert [fact for fact in facts if not point.always(fact.condition, atoms_of(fact.condition))] == []


def test_every_rule_is_tested_and_is_false_the_other_way_round():
    facts = [fact for formula in FORMULAS for fact in facts_of(formula) if isinstance(fact.condition, Comparison)]
    rules = [text for name, text in vars(inequalities).items() if name.isupper() and isinstance(text, str)]
    point = points(0)[2]
    for rule in rules:
        twins = [at_most(fact.condition.gap, 0) for fact in facts if fact.rule == rule]
        assert any(not point.always(twin, atoms_of(twin)) for twin in twins), rule


def test_a_param_named_x_is_not_taken_for_the_eigenvalue():
    pivot = Letter("A", "n", "n", symmetric=True)
    spectra, a = Spectra([], lambda *_: False), words.block_of(pivot)
    spectra.bound([pivot])
    inverses = [words.inverse(words.total([words.identity("n"), words.times(k, a)])) for k in (a, sympy.Symbol("x"))]
    first, second = (atoms_in(*spectra.form_range(inverse.terms[0][0])) for inverse in inverses)
    assert first and set(first).isdisjoint(second)


def in_eigenvectors(point, basis):
    """The eigenvalues of the two pivots, and each carrier in their bases."""
    carriers = {word: point.word(word) for word in basis.carriers}
    shape = next(iter(carriers.values())).shape if carriers else (point.values[basis.size],) * 2
    (x, left), (y, right) = (
        np.linalg.eigh(point.word(pivot)) if pivot else (np.zeros(size), np.eye(size))
        for pivot, size in zip((basis.left, basis.right), shape, strict=True)
    )
    return x, y, {word: left.T @ value @ right for word, value in carriers.items()}


@pytest.mark.parametrize(
    "formula",
    [
        "norm(W*S + S*W)^2 - 3*trace(W*S*inv(W)*S)*trace(M) + 1",
        "trace(Z*W*Z*W*W) + trace(transpose(Z)*inv(W + I(n))*Z) - trace(W*S*Z)",
        "trace(Y*W*transpose(Y)) + norm(Y*inv(W))^2*norm(Y)^2",
        "norm(X*Z*M)^2 + trace(transpose(Z)*transpose(X)*X*Z)",
        "dot(x, W*y) - dot(y, inv(W)*y) + 2",
        "trace(W) - log(det(W)) + trace(Z*inv(W)) + trace(W*Z*Z) - n",
    ],
)
def test_a_formula_is_the_sum_over_its_entries(formula):
    relaxation = relaxation_of(formula)
    gap = relaxation.statement.conclusion.gap
    bases = [
        b for b in relaxation.ways(atoms_in(gap)) if b and (b.left or b.right) and all(len(w) == 1 for w in b.carriers)
    ]
    assert bases
    for basis, point in ((basis, point) for basis in bases[:2] for point in points(1)[:4]):
        x, y, carriers = in_eigenvectors(point, basis)
        mean, *rest = pointwise(gap, basis)

        def term(expr, i, j, basis=basis, point=point, x=x, y=y, carriers=carriers):
            entries = [atom for atom in atoms_in(expr) if isinstance(atom.meaning, Element)]
            known = {atom: carriers[atom.meaning.word][i, j] for atom in entries}
            return point(expr, known | {basis.eigenvalue("i"): x[i], basis.eigenvalue("j"): y[j]})

        pairs = [(i, j) for i in range(len(x)) for j in range(len(y))]
        if basis.is_weighted:
            (entries,) = carriers.values()
            total = sum(term(mean, i, j) * entries[i, j] ** 2 for i, j in pairs) / np.sum(entries**2)
        else:
            total = np.mean([term(mean, i, i) for i in range(len(x))]) if basis.size else term(mean, 0, 0)
            total += sum(term(expr, i, j) for expr in rest for i, j in pairs if i != j or not basis.size)
        assert total == pytest.approx(point(gap), rel=1e-7)
