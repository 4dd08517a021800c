"""What a reader is told beside a guarantee must be true, complete and short."""

import json
import re

import pytest
import sympy

import lyapsym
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


@pytest.mark.parametrize("name", READ)
def test_a_derivation_cites_only_lemmas_that_it_states_and_states_only_those_it_needs(name):
    for guarantee in report_of(name).guarantees:
        *earlier, proof = guarantee.derivation
        cited = set(re.findall(r"\[\[([\w ]+)\]\]", " ".join(x for x in proof.body if isinstance(x, str))))
        stated = {section.title for section in earlier if section.proof}
        assert cited <= stated <= cited | {"regularity", "the class of F", "the domain"}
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
