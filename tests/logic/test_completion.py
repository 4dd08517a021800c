"""What a certificate may add to a spec, and which checks it may leave out."""

import pytest
from sympy import Rational

from lyapsym.analysis.certifying import certificate
from lyapsym.analysis.verification import verify
from lyapsym.logic.completion import completed
from lyapsym.logic.paths import enclosed_stretch
from lyapsym.tactics.portfolio import Tactics
from tests.logic.bench import Bench

SQUARE = "var x; F(x) = x^2; start x = 1"


def verified(prover, spec, found):
    """With one true guarantee about the spec as written, and no evidence for anything that is refuted."""
    bench = Bench(spec, prover)
    written = bench.context
    context = Tactics(completed(written.problem, found), bench.evidence).context if found else written
    theorem = enclosed_stretch(written, Rational(1, 4), 2, 2, Rational(1, 10), None)
    data, _ = certificate(written.problem, found, (written, context), [theorem], bench.evidence)
    report = verify(written.problem, data | {"witnesses": {}}, lambda *_: None)
    assert report.check("guarantee.1").verdict == "proved"
    return report


def test_a_guarantee_may_need_no_potential(prover):
    assert verified(prover, SQUARE + "; psi(z) = 4*z", []).verdict == "proved"


@pytest.mark.parametrize("domain", ["domain x^2 < 0", "domain x == 0"])
def test_a_false_function_cannot_hide_in_a_domain_without_the_start(prover, domain):
    assert verified(prover, SQUARE + "; psi(z) = z", [domain]).verdict == "unknown"


def test_steps_over_a_hole_do_not_hide_that_the_flow_leaves_the_domain(prover):
    report = verified(prover, SQUARE + "; domain x != 3/4", [])
    assert (report.verdict, report.check("region").verdict) == ("unknown", "unknown")
