import pytest

from lyapsym.kernel.evaluate import is_witness
from lyapsym.kernel.goal import Proved, Rejected
from lyapsym.prove.breakdown import new_search
from lyapsym.prove.search import Effort
from lyapsym.prove.smt import decide_with_z3
from lyapsym.prove.solvers import with_z3
from lyapsym.prove.stages import Proving
from tests.kernel.goals import goal

WITH_Z3 = Proving(Effort.NORMAL, 2, 0.3, (with_z3,))
CURVE = "x^3 + y^3 + x*y == 1, x >= 0, y >= 0 |- x + y <= {}"


def test_a_verdict_that_rests_on_z3_has_no_proof():
    assert WITH_Z3.run(goal(CURVE.format(1.32))) == Proved("z3", None)
    assert not isinstance(WITH_Z3.run(goal(CURVE.format(1.31))), Proved)


@pytest.mark.parametrize("text", ["x == 0 |- 1/x == 1/x", "x < 0 |- sqrt(x) == 0"])
def test_z3_never_sees_a_division_or_a_root(text):
    with pytest.raises(Rejected):
        decide_with_z3(goal(text), new_search(Effort.QUICK))
    assert not isinstance(WITH_Z3.run(goal(text)), Proved)


def test_an_algebraic_model_becomes_a_closed_term():
    false_goal = goal("(x^2 - 2)^2 + (y^3 - 5)^2 > 0")
    assert is_witness(false_goal, WITH_Z3.run(false_goal).witness)
