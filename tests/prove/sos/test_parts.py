"""The steps of the search for squares, each on a case whose answer is known."""

import numpy as np
import pytest
from flint import fmpq

from lyapsym.kernel.semidefinite import determinant
from lyapsym.prove.sos.charts import centred, simplified, with_residuals, with_slacks
from lyapsym.prove.sos.exact_grams import exact_grams
from lyapsym.prove.sos.exponents import Geometry
from lyapsym.prove.sos.facial_reduction import smaller_face
from lyapsym.prove.sos.facts import ray
from lyapsym.prove.sos.interior import most_interior
from lyapsym.prove.sos.layouts import Layouts
from lyapsym.prove.sos.matrices import with_matrices
from lyapsym.prove.sos.program import assemble
from lyapsym.prove.sos.reading import lifted_systems, read_systems
from lyapsym.prove.sos.scaling import scale
from lyapsym.prove.sos.units import magnitudes
from tests.kernel.goals import goal


def system_of(text, **lets):
    return read_systems(goal(text, **lets))[0]


def newton_blocks(system):
    geometry = Geometry(system)
    return Layouts(geometry).blocks(geometry.hull(geometry.target), rich=False)


def solved(system, blocks):
    scaled = scale(assemble(system, blocks), magnitudes(system))
    return scaled, most_interior(scaled.matrix, scaled.program.sizes, lambda: False)


def bases(blocks):
    return sorted(sorted(str(entry) for (entry,) in block.basis) for block in blocks if not block.pivotal)


def test_the_margin_is_positive_zero_or_absent_with_the_interior():
    def margin(ratio):
        # The entries a, c, b of a matrix of size 2, with a = b and c = ratio * a.
        solution = most_interior(np.array([[1.0, 0, -1], [ratio, -1, 0]]), [2], lambda: False)
        return solution and solution.margin

    assert 0.25 <= margin(0.5) <= 0.5 + 1e-12
    assert abs(margin(1)) < 1e-12
    assert margin(1 + 1e-9) is None


def test_the_basis_is_half_the_newton_polytope_split_by_signs():
    assert bases(newton_blocks(system_of("x^4*y^2 + x^2*y^4 + x^2*y^2 + 1 >= 0"))) == [
        ["1"], ["y0*y1"], ["y0*y1^2"], ["y0^2*y1"],
    ]  # fmt: skip


def test_a_negative_vertex_leaves_no_blocks():
    assert newton_blocks(system_of("x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1 >= 0")) == []


def test_a_chain_splits_into_its_links():
    cliques = Geometry(system_of("a*b + b*c + c*d >= 0")).cliques
    assert sorted(np.flatnonzero(clique).tolist() for clique in cliques) == [[0, 1], [1, 2], [2, 3]]


def test_the_face_at_an_irrational_zero_is_rational():
    system = system_of("(x^2 - 2)^2*(x^2 + x + 1) >= 0")
    (block,) = [block for block in smaller_face(*solved(system, newton_blocks(system))) if not block.pivotal]
    (x,) = system.context.gens()
    assert len(block.basis) == 2
    assert not any(entry % (x**2 - 2) for (entry,) in block.basis)


def test_rounded_matrices_satisfy_the_equations_exactly():
    system = system_of("x^4/7 + y^4 + 13/11 >= x^3*y/3 + y/97")
    scaled, solution = solved(system, newton_blocks(system))
    total = 0
    for block, gram in zip(scaled.program.blocks, exact_grams(scaled, solution), strict=True):
        assert np.linalg.eigvalsh(gram.astype(float))[0] > 0
        total += block.fact.polynomial * sum(
            gram[i, j] * a * b for i, (a,) in enumerate(block.basis) for j, (b,) in enumerate(block.basis)
        )
    assert total == 0


@pytest.mark.parametrize(
    ("change", "text", "terms"),
    [
        (with_slacks, "0 < mu, mu <= L |- (L - mu)^3 >= 0", 1),
        (with_residuals, "(y - x^2)^2 + (1 - x)^4 >= 0", 2),
        (centred, "9*x^2 - 6*x + 49*y^2 - 28*y + 5 >= 0", 2),
        (simplified, "(x - 5)^4*(y + 1/3)^2 >= 0", 1),
    ],
)
def test_a_chart_shortens_the_pivot_and_maps_back(change, text, terms):
    system = system_of(text)
    chart = change(system)
    assert len(chart.pivot.polynomial) == terms
    assert chart.to_goal(chart.pivot.polynomial) == system.to_goal(system.pivot.polynomial)


def test_awkward_units_are_undone():
    pivot = simplified(system_of("x^4 + y^4 + 1 >= x*y^2", x="1000*s/7", y="3*t/410")).pivot.polynomial
    assert {abs(coefficient) for coefficient in pivot.coeffs()} == {fmpq(1)}


def test_residuals_become_variables_up_to_a_factor():
    claim = goal("((2*x*y - 2)*y)^2 <= 4*y^2*(x*y - 1)^2 + (x*y - 1)^4")
    free, tied = lifted_systems(claim)
    plain = read_systems(claim)[0]
    assert (len(free.pivot.polynomial), len(free.equalities), len(tied.equalities)) == (1, 0, 1)
    assert free.to_goal(free.pivot.polynomial) == plain.to_goal(plain.pivot.polynomial)


THIRD_MINOR = "a*b*c + {}*x*y*z - a*z^2 - b*y^2 - c*x^2"


@pytest.mark.parametrize(
    "lets", [{}, {"a": "2*p - 1", "b": "2*q - 1", "c": "3 - r", "x": "2*u", "y": "-5*v", "z": "w/3"}]
)
def test_a_matrix_is_recovered_from_its_leading_minors(lets):
    system = system_of(f"a > 0, a*b > x^2, {THIRD_MINOR.format(2)} > 0 |- a + b + c > 0", **lets)
    (matrix,) = with_matrices(system).matrices
    minors = [ray(determinant(matrix.rows, tuple(range(size)))) for size in (1, 2, 3)]
    assert minors == [ray(fact.polynomial) for fact in system.inequalities]


@pytest.mark.parametrize(
    ("hypotheses", "sizes"),
    [
        (f"a > 0, a*b > x^2, {THIRD_MINOR.format(3)} > 0", [2]),
        ("a >= 0, a*b >= x^2", []),
        ("a >= 0, b >= 0, a*b >= x^2", [2]),
        ("a > 0, a*b + x^2 > 0", []),
    ],
)
def test_only_a_semidefinite_matrix_is_recovered(hypotheses, sizes):
    assert [len(matrix.rows) for matrix in with_matrices(system_of(f"{hypotheses} |- b >= 0")).matrices] == sizes
