import math
from dataclasses import replace

import pytest

from lyapsym.analysis import methods
from lyapsym.analysis.horizons import with_general_bounds
from lyapsym.analysis.transfer_verification import joined
from lyapsym.job import Job
from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem
from lyapsym.report.model import Guarantee
from lyapsym.running.worker import _prover
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.methods.specs import answer, at, proved

CONVEX = "var w : vector(d)\nparam v : vector(d)\nF is convex, smooth(1)\nminimizer v\n"
NEAR = CONVEX + "start norm(w - v) <= 1\n"
STRONG = NEAR.replace("convex", "strongly_convex(1/2)")


def test_a_bound_for_all_T_stands_beside_the_exact_worst_case():
    found = proved(NEAR + "method nesterov\nset T = 3")
    assert (found.usual, found.general.bound, found.general.value) == (None, "2/(T*(T + 2))", "2/15")
    assert found.attained and at(found.bound, 3) < 0.1


@pytest.mark.parametrize(("over", "is_shown"), [("last", True), ("best", False)])
def test_a_bound_for_all_T_is_on_the_same_measure(over, is_shown):
    """Another form of a library method may bring another measure."""
    job = Job(parse_problem(NEAR + "method gd\nset T = 3"), math.inf)
    general = Guarantee("method", None, "last", "always", "1/T", certified=True, check="measure.1")
    own, other = (
        joined(job.problem, {}, {"measure.1": x})
        for x in (replace(general, conditions=("T == 3",)), replace(general, measure=over))
    )
    report = with_general_bounds(job, own, SearchedEvidence(_prover(), math.inf), lambda _: other, lambda *_: None)
    assert bool(report.guarantees[0].general) == is_shown


def test_a_value_of_T_in_a_step_is_no_assumption():
    found = proved(STRONG + "assume T == 2\nnext w = w - if(T == 2, 1, 3)*grad(F)\nmeasure F")
    assert found.general is None


def test_a_run_too_long_to_unroll_gets_the_value_of_its_rate():
    found = proved(STRONG + "assume T == 60\nnext w = w - grad(F)\nmeasure norm(w - v)^2")
    assert 4**-60 <= float(found.bound) < 1.01 * at(found.general.bound, 60)


@pytest.mark.parametrize(("step", "diverges"), [("2.2", True), ("2", False)])
def test_a_measure_with_no_bound_says_whether_it_grows(step, diverges):
    check = answer(NEAR + f"next w = w - {step}*grad(F)\nmeasure F", certify=False).check("measure.1")
    assert (check.verdict, "seems to diverge" in check.reason) == ("unknown", diverges)


def test_steps_towards_a_vertex_get_their_rate():
    steps = "constraint convex, diameter(1)\nnext w = w + 2/(k + 2)*(vertex(grad(F)) - w)\nmeasure F"
    assert proved(CONVEX + steps).bound == "2/(2 + T)"


@pytest.mark.parametrize("classes", ["strongly_convex(2), smooth(1)", "strongly_convex(1), lipschitz(1)"])
def test_verify_refuses_a_class_with_no_member(classes, monkeypatch):
    text = NEAR.replace("convex, smooth(1)", classes) + "next w = w\nclaim F >= 0"
    with monkeypatch.context() as patch:
        patch.setattr(methods, "refuse_empty_hypotheses", lambda *_: None)
        patch.setattr("lyapsym.analysis.method_verification.doubts", lambda *_: ())
        certificate = answer(text).certificate
    with pytest.raises(SpecError, match="no (params|function)"):
        answer(text, certificate)


def test_verify_says_when_no_params_are_shown_to_be_allowed():
    text = NEAR + "param a\nassume 2 < a < 3\nnext w = w\nclaim F >= 0"
    certificate = answer(text).certificate
    assert answer(text, certificate).notes == ()
    assert "says nothing" in answer(text, certificate | {"witnesses": {}}).notes[0]
