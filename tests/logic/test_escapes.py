"""Refuting a step: the rule, and what a user sees of it."""

import numpy as np
import pytest
from flint import arb, arb_mat
from sympy import S, symbols

import lyapsym
from lyapsym.analysis.derivation_writer import DerivationWriter
from lyapsym.analysis.verification import verify
from lyapsym.calculus.conditions import equal
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.reader import parse_problem
from lyapsym.logic.escapes import Trap, _gain, cycle, escape
from lyapsym.tactics.portfolio import Tactics
from tests.logic.bench import Bench, twin

x, a = symbols("x a")
SQUARE, GROWING = "var x; F(x) = x^2; start x = 1; ", Trap(x**2, x**2, S.One)
WELL = "var x; F(x) = (x^2 - 1)^2; start x = 2; "
TILTED = "var x, y; F(x, y) = x^2 + x*y + 3*y^2; start x = 1, y = 0; "
BARRIER = "var x; F(x) = x - 1 - log(x); domain x > 0; start x = 3; "
CLASS = "var w : vector(d); param mu, L; assume 0 < mu <= L; F is strongly_convex(mu), smooth(L); "


@twin(escape, SQUARE + "step {c}", true=1, false="99/100")
def test_a_size_that_never_falls(bench, c):
    return (), None, 0, GROWING


@twin(escape, "var x; F(x) = x^4; start x = {c}; step 1/2", true="11/10", false="9/10", can_be_stated=False)
def test_the_run_has_to_reach_the_trap(bench, c):
    return (), None, 2, Trap(x**2, S(2), S.One)


@twin(escape, SQUARE + "domain x > -1/2; step {c}", true="3/4", false="7/10", can_be_stated=False)
def test_a_run_that_leaves_the_domain(bench, c):
    return (), None, 1, None


@twin(cycle, "var x; F(x) = (x^2 - 1)^2/4; start x = 6/5; step {c}", true="11/10", false="9/10")
def test_a_run_that_goes_round_an_unstable_minimiser(bench, c):
    return 100, 2, (S("1/1000"),)


@pytest.mark.parametrize(
    "data", [(0, 2, "1/1000"), (100, 1, "1/1000"), (100, 0, "1/1000"), (100, 2, "1/4"), (100, 2, "0")], ids=str
)
def test_a_ball_that_is_not_mapped_into_itself_is_refused(prover, data):
    bench = Bench("var x; F(x) = (x^2 - 1)^2/4; start x = 6/5; step 11/10", prover)
    with pytest.raises(Unsupported):
        cycle(bench.context, *data[:2], (S(data[2]),))


@pytest.mark.parametrize(
    ("spec", "data"),
    [
        (SQUARE + "step 1/4", ((), None, 0, Trap(S.One, S.One, S(10**6)))),  # The gradient vanishes in it.
        (SQUARE + "step 1/4", ((), None, 0, Trap(x**2, S.Zero, S.One))),
        (SQUARE + "step 1/4", ((), None, 0, Trap(x**2, x**2 / 4, S.One))),  # The level moves.
        (SQUARE + "step 1/4", ((), S(100), 0, GROWING)),
        (SQUARE + "step 1/4", ((equal(x, 2),), None, 0, Trap(x**2, S.One, S.One))),
        (SQUARE + "step 1/T", ((), None, 0, GROWING)),
        ("var x; F(x) = x^2; start x = 0; step 3", ((), None, 0, GROWING)),
        (SQUARE + "param a; assume 0 < a < 1; step a", ((equal(a, 2),), None, 0, GROWING)),
        ("var x; F is smooth(1); step 1", ((), S(3), 0, GROWING)),
        ("var x; F is convex, lipschitz(1); step 1", ((), S(3), 0, GROWING)),
        ("var x; F is convex; assume hess(F) <= 1; step 1", ((), S(3), 0, GROWING)),
        ("var x; F is convex; assume F(1) <= 1; step 1", ((), S(3), 0, GROWING)),
        ("var x; F is pl(4); step 1", ((), S(3), 0, GROWING)),
    ],
    ids=str,
)
def test_what_shows_nothing_is_refused(prover, spec, data):
    with pytest.raises(Unsupported):
        escape(Bench(spec, prover).context, *data)


def lines(spec):
    return spec.replace("; ", "\n")


@pytest.mark.parametrize("potential", ["Phi(x) = F; ", ""])
def test_a_start_above_the_chosen_level_refutes_nothing(prover, potential):
    """GD converges from |x| < 7 and diverges from |x| >= 10."""
    spec, data = f"var x; F(x) = x^4; {potential}step 1/100", ((), None, 0, Trap(x**2, S(100), S.One))
    bench = Bench(spec, prover)
    assert escape(bench.context, *data).statement.witness
    low = Tactics(parse_problem(lines(spec), settings={"Phi0": "1"}), bench.evidence)
    with pytest.raises(Unsupported):
        escape(low.context, *data)


def test_the_witness_starts_below_the_chosen_level():
    report = lyapsym.check_text(lines("var x; F(x) = x^2; Phi(x) = F; step 3/2"), settings={"Phi0": "1/100"})
    assert 0 < S(report.check("step").witness.values["x"]) ** 2 <= S("1/100")


def verified(spec, certificate):
    return verify(parse_problem(lines(spec)), certificate, lambda *_: None).check("step")


@pytest.mark.parametrize(
    ("spec", "too_long", "stable"),
    [
        (SQUARE, "1", "0.99"),
        (TILTED, "0.321", "0.32"),
        (WELL, "1/4", "1/10"),
        (BARRIER, "5", "1"),
        ("var x; F(x) = log(cosh(x)); Phi(x) = x^2; start x = 1; ", "3", "1.9"),
        ("var x, y; F(x, y) = (1 - x)^2 + 4*(y - x^2)^2; Phi(x, y) = F; start x = 1, y = 0; ", "1/18", "1/25"),
        (CLASS, "2.01/L", "1.99/L"),
        ("var x; F(x) = x^4; start x = 2; ", "0.126", "0.124"),
        ("var w : vector(d); F(w) = norm(w)^2; ", "1.01", "0.99"),
        ("var x; param a; assume 0 < a <= 2; F(x) = a*x^2; start x = 1; ", "1/2", "0.49"),
    ],
)
def test_a_step_is_refuted_only_past_the_stable_range(spec, too_long, stable):
    spec, twin_spec = (f"{spec}step {step}" for step in (too_long, stable))
    report = lyapsym.check_text(lines(spec), certify=True)
    for check in (report.check("step"), verified(spec, report.certificate)):
        assert (check.verdict, check.statement) == ("refuted", "GD at this step stays in the domain and converges")
        assert "From there GD" in check.witness.failure
    assert lyapsym.check_text(lines(twin_spec)).check("step").verdict != "refuted"


@pytest.mark.parametrize(
    ("loss", "starts", "verdict"),
    [
        ("assume a > 0; F(x) = a*x^4; Phi(x) = x^2", "x >= 0", "proved"),
        ("assume a > 0; F(x) = a*x^4; Phi(x) = x^2", "x >= 1", "refuted"),
        ("F(x) = (x - a)^4; Phi(x) = (x - a)^2", "x >= a", "proved"),
        ("F(x) = (x - a)^4; Phi(x) = (x - a)^2", "x >= 0", "refuted"),
    ],
)
def test_a_low_enough_start_must_exist_for_all_params(loss, starts, verdict):
    """The guarantee limits Phi0. Where the step is refuted, some values of a leave no start that low."""
    report = lyapsym.check_text(lines(f"var x; param a; {loss}; start {starts}; step 1/100"))
    assert report.check("step").verdict == verdict


def test_a_refutation_needs_its_proofs():
    spec = WELL + "step 1/4"
    certificate = lyapsym.check_text(lines(spec), certify=True).certificate
    assert verified(spec, certificate | {"proofs": {}}).verdict == "unknown"


def test_leaving_a_narrowed_domain_refutes_nothing(prover):
    spec, found, write = SQUARE + "step 3/4", ["domain x > 0", "Phi(x) = F", "g(z) = z"], DerivationWriter()
    narrowed = Bench("; ".join([spec, *found]), prover)
    hints = dict.fromkeys(("step.escape", "written.step.escape"), write(escape(narrowed.context, (), None, 1, None)))
    forged = lyapsym.check_text(lines(spec + "; domain x > 0"), certify=True).certificate
    forged |= {"spec": lyapsym.check_text(lines(spec), certify=True).certificate["spec"], "found": found}
    forged |= {"hints": hints, "derivation": write.steps, "formulas": write.formulas.entries, "guarantees": []}
    assert verified(spec, forged).witness is None


def test_a_step_that_is_not_covered_is_told_which_are():
    check = lyapsym.check_text(lines("var x; F(x) = x^2; Phi(x) = F; start x = 1; step T")).check("step")
    assert check.verdict == "unknown"
    assert "steps below `1`" in check.reason


def test_a_step_that_only_gd_survives_is_told_which_serve_sgd():
    spec = "var x; random e ~ normal; f(x) = (1 + 3*e)*x^2/2; Phi(x) = F; start 1 <= x, x <= 2; step 1"
    check = lyapsym.check_text(lines(spec)).check("step")
    assert (check.verdict, "SGD at steps up to `1/10`" in check.reason) == ("unknown", True)


def test_the_gain_bounds_the_norm_of_each_matrix_in_the_ball():
    for middle in np.random.default_rng(0).standard_normal((20, 2, 2)) * np.geomspace(0.1, 10, 20)[:, None, None]:
        gain = _gain(arb_mat(2, 2, [arb(x, 0.01) for x in middle.ravel()]))
        norm = np.linalg.norm(middle + 0.01 * np.sign(middle), 2)
        assert norm <= float(gain) <= 1.001 * norm + 0.04
