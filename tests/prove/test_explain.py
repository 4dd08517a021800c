import pytest
from flint import fmpq

from lyapsym.kernel.goal import Proof
from lyapsym.kernel.polynomials import Ring
from lyapsym.kernel.terms import ONE
from lyapsym.prove.explain import explain
from lyapsym.prove.stages import IN_PROCESS
from lyapsym.prove.term_text import spell
from tests.kernel.goals import goal, term


def explained(text):
    return explain(goal(text), IN_PROCESS.run(goal(text)).proof)


def test_an_identity_shows_the_hypotheses_as_factors():
    assert explained("0 < mu <= L, z >= 0 |- 2*L*z >= mu*z") == "`2*L*z - mu*z = 2*(L - mu)*z + mu*z`"


def test_atoms_are_shown_by_their_formulas():
    assert explained("t >= 0, F >= 0 |- F*exp(t) >= F") == "`F*exp(t) - F = (exp(t) - 1)*F`"


def test_a_sum_of_squares_is_shown():
    summands = ((fmpq(1), (0,), ONE), (fmpq(1), (), term("x - y")))
    proof = Proof("positivstellensatz", (summands, (), (0,)))
    assert explain(goal("x^2 + y^2 >= 2*x*y"), proof) == "`x^2 + y^2 - 2*x*y = (x - y)^2`"


def test_cases_are_named_and_empty_identities_left_out():
    assert explained("y >= 1 |- max(x, 0)*y >= max(x, 0)") == "where `x > 0`: `x*y - x = x*(y - 1)`"
    assert explained("abs(x) + abs(y) >= abs(x + y)") == ""


def test_a_decomposition_is_not_shown():
    assert explained("x^4 + y^4 + 1 >= x*y") == ""


@pytest.mark.parametrize("text", ["-x^2/2 - (y - 1)", "(-2)^3*x/(3*y^2)", "1/(x/y) - -x*(1/2)^2", "x - (-y + 1)*(-x)"])
def test_spelling_keeps_the_value(text):
    ring = Ring(term(text))
    assert ring.ratio(term(spell(term(text)))) == ring.ratio(term(text))
