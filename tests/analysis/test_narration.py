"""What a reader is told beside a guarantee must be true, complete and short."""

import json
import re

import pytest
import sympy

import lyapsym
from lyapsym.language.tree import unparse
from lyapsym.report import decimals
from lyapsym.report.model import Equation, Formula
from tests.catalog import report_of

SKEW = "var x\nF(x) = 12345*x^2/6789\nrandom e ~ normal\nf(x) = F + 1234567*e*x/7654321\nstart x = 98765/4321"
READ = [
    "phase-retrieval",
    "strongly-convex",
    "convex-lipschitz",
    "ridge-logistic",
    "double-well",
    "kurdyka-lojasiewicz",
]


def equations(guarantee):
    return [x for section in guarantee.derivation for x in (*section.body, *section.proof) if isinstance(x, Equation)]


def lemmas_of(guarantee):
    """Their titles, which must be those that it cites."""
    parts = [x for section in guarantee.derivation for x in (*section.body, *section.proof) if isinstance(x, str)]
    cited = set(re.findall(r"\[\[([\w ]+)\]\]", " ".join(parts)))
    stated = {section.title for section in guarantee.derivation if section.proof}
    assert cited <= stated <= cited | {"regularity", "the class of F", "the domain"}
    return stated


@pytest.mark.parametrize("name", READ)
def test_a_derivation_cites_only_lemmas_that_it_states_and_states_only_those_it_needs(name):
    for guarantee in report_of(name).guarantees:
        lemmas_of(guarantee)
    for form in ("text", "markdown"):
        assert not re.search(
            r"\[\[[a-z]|\$[a-z_]{4,} |#[a-z]|__\d|η = η|lyapsym’s Theorem", report_of(name).render(form)
        )


@pytest.mark.parametrize("name", READ)
def test_a_pointer_leads_into_the_certificate(name):
    report = report_of(name)
    pointers = re.findall(r"\(proof (\w+) of", report.render("markdown", verbose=True))
    assert all(any(key.startswith(pointer) for key in report.certificate["proofs"]) for pointer in pointers)


def test_the_slack_of_admissibility_is_an_identity_in_plain_terms():
    (lemma,) = (x for x in report_of("phase-retrieval").best("gd").derivation if x.title == "admissibility")
    rest, total = (x.formula.split(" = ")[1] for x in lemma.proof if isinstance(x, Equation))
    assert rest == "-m^2 + norm(w)^2 >= 0" and "w[" not in total
    m, y = sympy.symbols("m y")  # With v = (1, 0) and w = (m, y).
    loss = (3 * (m**2 + y**2) ** 2 + 3 - 2 * (m**2 + y**2) - 4 * m**2) / 2
    descent = sum((loss * (1 + 1 / m**2) / 4).diff(x) * loss.diff(x) for x in (m, y))
    shown = Formula(total.replace("norm(w)", "sqrt(m^2 + y^2)").replace("s1", "y^2")).sympy.subs("F", loss)
    assert sympy.cancel(shown - descent + loss) == 0


def test_a_step_in_a_class_is_a_weighted_sum_of_named_inequalities_in_vectors():
    shown = [x for found in report_of("convex-smooth").guarantees for x in equations(found)]
    assert any(x.label == "co-coercivity" and "dot(w - v, grad(F))" in x.formula for x in shown)
    assert "Phi - a*g(F) - Phi(w_next) = s1/(2*L^2)" in [x.formula for x in shown]


def test_the_exact_bound_of_gd_shows_the_weights_of_its_step():
    shown = equations(report_of("convex-smooth").best("gd"))
    assert "s1 + (1 + k)^2*s2 + (1 + k)*(2 + k)*s3" in [x.formula for x in shown]


@pytest.mark.parametrize(
    ("name", "algorithm", "expected"),
    [
        ("strongly-convex", "gd", "O((L/mu)*log((L*r^2)/epsilon))"),
        ("phase-retrieval", "sgd", "d*(Phi0^2 + 1)*log(2/delta)^4"),
    ],
)
def test_the_corollary_has_the_condition_number_the_size_and_delta(name, algorithm, expected):
    assert expected in report_of(name).best(algorithm).corollary


def test_a_short_form_is_safe_certified_and_short(tmp_path):
    (tmp_path / "skew.lyp").write_text(SKEW)
    report = lyapsym.check(tmp_path / "skew.lyp", certify=True)
    changed = [x for x in report.guarantees if x.short and x.short.bound != x.bound]
    assert changed
    for found in changed:
        exact, short = (x.at(T=1000, t=1) for x in (found.bound, found.short.bound))
        assert exact <= short <= 2 * exact and found.short.step == found.step
    for form in ("text", "markdown"):
        assert max(len(x.replace(".", "")) for x in re.findall(r"[\d.]+", report.render(form))) <= 8

    def verified():
        (tmp_path / "skew.json").write_text(json.dumps(report.certificate))
        return lyapsym.verify(tmp_path / "skew.lyp", tmp_path / "skew.json")

    assert {x.short.bound for x in changed} <= {x.short.bound for x in verified().guarantees if x.short}
    next(x for x in report.certificate["guarantees"] if "rounded" in x)["rounded"]["bound"] = "0"
    assert verified().verdict == "refuted"


def test_long_constants_get_names_and_sizes():
    report = report_of("matrix-square-root-noisy")
    found = report.best("sgd")
    values = {"n": 3, "sigma": 2, "Phi0": 0.5, "delta": 0.1, "T": 10**9}
    named = {name: value.at(**values) for name, value in found.short.constants.items()}
    assert found.short.bound.at(**values, **named) == pytest.approx(found.bound.at(**values))
    assert found.short.step.at(**values, **named) == pytest.approx(found.step.at(**values))
    assert "characters" not in report.render().partition("Setting")[0]


def test_a_start_brings_a_count_that_the_bound_meets():
    found = report_of("least-squares").best("gd")
    assert found.target is None
    assert found.bound.at(T=found.usual.steps) <= float(found.usual.accuracy) < found.bound.at(T=found.usual.steps - 1)


def test_a_method_is_derived_from_named_inequalities_between_named_points():
    spec = """var w : vector(d); param v : vector(d), L, r; assume L > 0, r > 0; F is convex, smooth(L); minimizer v
    start norm(w - v) <= r; state z = w; let y = w + 2/(k + 2)*(z - w); next w = y - grad(F(y))/L
    next z = z - (k + 1)/(2*L)*grad(F(y)); Phi = k*(k + 1)/(4*L)*F + norm(z - v)^2/2; show F <= 2*L*r^2/(T*(T + 1))"""
    report = lyapsym.check_text(re.sub(r"; |\n +", "\n", spec))
    titles = [section.title for section in report.guarantees[0].derivation]
    assert len(set(titles)) == len(titles)
    text = " ".join(report.render(verbose=True).split())
    assert "⟨∇F(y), v − y⟩" in text and "Φ⁺ ≤ Φ" in text and "`" not in text


@pytest.mark.parametrize(
    ("spec", "lemma"),
    [
        ("F(x) = x^2/2; R(x, t) = F*exp(-t)", "the rate keeps up"),
        ("F(x) = x^2/2; R(x, t) = x^2/(4*t); Phi(x) = F; g(z) = 2*z", "admissibility"),
        ("F(x) = x^2/2; R(x, t) = x^2/(4*t); Phi(x) = F; g(z) = 3*z", "the tail of the rate"),
        ("F(x) = x^2/2; R(x, t) = x^2*exp(-t)*(3 + 2*sin(9*t)); Phi(x) = F; g(z) = z", "contraction"),
    ],
)
def test_the_rate_of_the_spec_is_derived_by_the_argument_that_proved_it(spec, lemma):
    report = lyapsym.check_text(f"var x; start x = 1; {spec}".replace("; ", "\n"))
    (found,) = (x for x in report.guarantees if x.theorem == "The rate R")
    assert lemma in lemmas_of(found)


def test_the_numbers_in_the_derivation_of_sgd_on_data_add_up_to_its_bound():
    rows = [[1 + k % 3, k % 5] for k in range(12)]
    spec = 'var w\nrandom x, y ~ rows("t")\nf(w) = (x*w - y)^2/2\nminimum unknown\nstart w = 5'
    (found,) = (x for x in lyapsym.check_text(spec, data={"t": rows}).guarantees if x.theorem == "SGD legs")
    assert lemmas_of(found) == {"on a leg", "one step", "straying", "the last point"}
    risk, last = (x.body[-1].formula.split(" <= ") for x in found.derivation if x.title in ("straying", "Proof"))
    assert float(Formula(risk[0])) <= float(risk[1]) < 1 / 20
    assert 0.98 * float(found.bound) < float(Formula(last[1])) <= float(found.bound)


def test_the_noise_lemma_says_what_stands_for_the_mean_square():
    (lemma,) = (x for x in report_of("multiplicative-noise").best("sgd").derivation if x.title == "noise")
    assert lemma.proof[1].formula == "E[norm(grad(f))^2] <= norm(grad(F))^2 + chi(F)"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("accelerated-gradient", "O(L*r^2/T^2)"),
        ("accelerated-strongly-convex", "O((sqrt(L/mu))*log((L*r^2)/epsilon))"),
        (
            "sgd-abc",
            "O((1/(eta*mu))*log((D)/epsilon))` steps bring the bound within `epsilon` of its floor, which is `O(",
        ),
    ],
)
def test_a_method_has_a_corollary(name, expected):
    assert expected in report_of(name).guarantees[0].corollary


@pytest.mark.parametrize("method", ["method gd", "next w = w - grad(F)/L\nshow F <= L*r^2/2*(1 - 0.123456789*mu/L)^T"])
def test_the_short_form_of_a_method_is_safe_and_verified(tmp_path, method):
    spec, path = tmp_path / "method.lyp", tmp_path / "method.json"
    lines = "var w : vector(d); param v : vector(d), mu, L, r; assume 0 < mu < L, r > 0; minimizer v; "
    lines += "F is strongly_convex(mu), smooth(L); start norm(w - v) <= r; set L = 12345/677, mu = 0.1234567; "
    spec.write_text(lines.replace("; ", "\n") + method)
    report = lyapsym.check(spec, certify=True)
    (found,) = report.guarantees
    exact, short = (x.at(T=100, r=2) for x in (found.bound, found.short.bound))
    assert exact < short < 1.05 * exact and not re.search(r"\d{8}", found.short.bound)

    def verified(rounded):
        report.certificate["guarantees"][0]["rounded"] = rounded
        path.write_text(json.dumps(report.certificate))
        return lyapsym.verify(spec, path)

    assert verified(found.short.bound).guarantees[0].short.bound == found.short.bound
    assert verified(f"0.9*{found.short.bound}").verdict == "refuted"


@pytest.mark.parametrize(
    ("ends", "shown"),
    [
        (("0.0979067031", "0.0979067032"), ["0.0979067", "0.0979068"]),
        (("0.000979", "0.00097900001"), ["9.790000e-4", "9.790001e-4"]),
        (("-1/3", "0"), ["-0.3333334", "0"]),
        (("12345678901", "12345678902"), ["1.234567e10", "1.234568e10"]),
    ],
)
def test_the_ends_of_an_interval_are_rounded_outwards_and_alike(ends, shown):
    assert [*map(unparse, decimals.widened(*ends))] == shown


def test_a_point_that_loses_digits_gets_a_greater_distance():
    assert decimals.coarser(["[0.1234567, -12.3456789]"], "1e-7") == (["[0.123456, -12.345678]"], "2e-6")


def test_the_step_of_a_method_on_a_formula_is_a_lemma_that_points_into_the_certificate():
    spec = "var x; F(x) = x^4/4 + x^2/2; start x = 1; next x = x - x/2; invariant x <= 1; Phi = F; show F <= (1/4)^T"
    report = lyapsym.check_text(spec.replace("; ", "\n"), certify=True)
    (lemma,) = (x for x in report.guarantees[0].derivation if x.title == "one step")
    (pointer,) = re.findall(r"\(proof (\w+) of", lemma.proof[0])
    assert any(key.startswith(pointer) for key in report.certificate["proofs"])
    assert "next(1)" not in [x.formula.split()[-1] for x in equations(report.guarantees[0])]
