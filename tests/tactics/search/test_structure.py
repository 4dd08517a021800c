import math

import numpy as np
import pytest
import sympy

from lyapsym.language.reader import parse_problem
from lyapsym.prove.prover import Prover
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.search import structure
from lyapsym.tactics.search.templates import Template
from lyapsym.tactics.search.terrain import terrain_of
from lyapsym.tactics.searched_evidence import SearchedEvidence

x, y = sympy.symbols("x y")


@pytest.fixture(scope="module")
def tactics():
    with Prover() as prover:
        yield lambda spec: Tactics(parse_problem(spec.replace("; ", "\n")), SearchedEvidence(prover, math.inf))


@pytest.mark.parametrize(
    ("spec", "count"),
    [
        ("var x, y; F(x, y) = (x*y - 1)^2", 1),
        ("var x, y, u; F(x, y, u) = (x*y*u - 1)^2", 2),
        ("var x, y; F(x, y) = (x + 2*y)^4", 1),
        ("var u, w : vector(d); F(u, w) = (dot(u, w) - 1)^2", 1),
        ("var x, y; F(x, y) = (x*y - 1)^2 + x^2", 0),
    ],
)
def test_conserved_quantities(tactics, spec, count):
    objective = tactics(spec).objective
    found = structure.conserved_quantities(objective)
    assert len(found) == count
    assert all(quantity != 0 and sympy.expand(objective.descent(quantity)) == 0 for quantity in found)


def test_invariant_faces(tactics):
    assert set(structure.invariant_faces(tactics("var x, y; F(x, y) = (x*y - 1)^2").objective)) == {x + y, x - y}


@pytest.mark.parametrize(
    ("spec", "zeros"),
    [
        ("var x, y; param a; F(x, y) = (a - x)^2 + (y - x^2)^2", {"(a, a**2)"}),
        ("var x; F(x) = (x^2 - 4)^2", {"(2,)", "(-2,)"}),
        ("var x; F(x) = (x - 1)^2 + 1", set()),
    ],
)
def test_minimisers_are_exact_zeros(tactics, spec, zeros):
    assert {str(point.entries) for point in structure.minimisers(tactics(spec).objective, [])} == zeros


def test_root_of_power():
    assert structure.root_of_power(3 * (x + y) ** 4) == (x + y) ** 2
    assert structure.root_of_power(x**4 + y**2) is None


def test_a_template_falls_on_the_level_set_of_the_start(tactics):
    himmelblau = tactics("var x, y; F(x, y) = (x^2 + y - 11)^2 + (x + y^2 - 7)^2; start x = 1, y = 1")
    with np.errstate(all="ignore"):
        terrain = terrain_of(himmelblau, {})
        potential = next(Template(terrain, [x, y], [3, 2]).potentials())
    grid = np.mgrid[-1:7:0.07, -2:6:0.07].reshape(2, -1)
    values, falls = terrain.values([potential, himmelblau.objective.descent(potential)], grid)
    inside = values <= float(potential.subs({x: 1, y: 1}))
    assert inside.sum() > 100
    assert (falls[inside] > 0).all()
