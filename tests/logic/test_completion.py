"""What a certificate may add to a spec, and which checks it may leave out."""

import pytest
from sympy import Rational, S

from lyapsym.analysis.certifying import certificate
from lyapsym.analysis.verification import verify
from lyapsym.logic.completion import completed
from lyapsym.logic.paths import contracting_tail, enclosed_path, enclosed_stretch
from lyapsym.logic.setting import PHI0
from lyapsym.logic.stationary import stationary
from lyapsym.logic.valleys import convex_valley, valley
from lyapsym.report.verification import render_verification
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


def test_a_guarantee_speaks_of_the_g_that_is_printed(prover):
    """With the rate's own g(z) = z, the mean of g is at most 1/T. With the g that was found it is 400/T."""
    bench, found = Bench(SQUARE + "; R(x, t) = F*exp(-4*t)", prover), ["Phi(x) = 100*x^2", "g(z) = 400*z"]
    problem, written = bench.context.problem, bench.context
    list(bench.tactics.derive())
    theorem = next(result.theorem for result in bench.tactics.results if result.rate.measure == "mean_g")
    context = Tactics(completed(problem, found), bench.evidence).context
    forged, _ = certificate(problem, found, (written, context), [theorem], bench.evidence)
    forged["guarantees"][0]["g"] = written.model.show(written.potential.g.value)
    report = verify(problem, forged, lambda *_: None)
    assert report.check("admissible").verdict == "proved"
    assert not report.guarantees


def test_a_bound_on_the_gradient_says_that_a_stated_minimum_shifts_the_loss(prover):
    """For the loss as it is written, F <= Phi0 would allow a steep start with Phi0 near 0."""
    bench = Bench("var x; F(x) = cos(x); minimum -1", prover)
    context, problem = bench.context, bench.context.problem
    theorem = stationary(context, S.One, S.One, S.Zero, PHI0, ())
    data, _ = certificate(problem, [], (context, context), [theorem], bench.evidence)
    text = render_verification(verify(problem, data, lambda *_: None))
    assert "F <= Phi0 there" in text and "F stands for F less its minimum" in text


def test_a_local_bound_beside_a_global_one_says_that_it_is_not_shifted(prover):
    """With F less its infimum, F - F_loc would tend to 5."""
    bench = Bench("var x; F(x) = x^4 + x^2 - 5; minimum unknown; start x = 1/100", prover)
    context, problem, tiny = bench.context, bench.context.problem, Rational(1, 1000)
    local = valley(context, (S.Zero,), S.One / 10, (), (-5 - tiny, -5 + tiny, tiny))
    tails = (contracting_tail(context, S.One / 4, least, None) for least in (local, convex_valley(context, local)))
    theorems = [enclosed_path(context, tail, 0, 0, (S.One, S.Half, S.Zero)) for tail in tails]
    data, _ = certificate(problem, [], (context, context), theorems, bench.evidence)
    text = " ".join(render_verification(verify(problem, data, lambda *_: None)).split())
    assert "F stands for F less its minimum" in text
    assert "F(w_T) - F_loc <= (1/2)^T, for the loss as it is written" in text
