"""From only a loss to a theorem: one spec for each kind of potential and basin, and those for which there is none."""

import json

import pytest

import lyapsym
from tests.expectations import unmet_in_text

LINEAR = "exit 0; flow order linear; gd order linear"
NOTHING = "exit 3; not-refuted admissible potential A2; not-proved admissible; no flow; no gd"
CLASS = "var w : vector(d); param v : vector(d); param L, mu; "

SPECS = [
    ("var x; F(x) = (x - 1)^2*(x + 2)^2; start x = -0.49", LINEAR),
    ("var x; F(x) = (x - 1)^2*(x + 2)^2; start x = -0.5", NOTHING),
    ("var x, y; F(x, y) = (x^2 - 1)^2 + y^2*(1 + x^2); start x = 0.01, y = 1", LINEAR),
    ("var x; F(x) = (x^2 - 1)^2; start x = 1", LINEAR),
    ("var x; F(x) = x^4; start x = 1", "exit 0; gd last_F <= 1.01/T^2 at T=100"),
    ("var x, y; F(x, y) = (x + y - 1)^4; start x = 1, y = 2", "exit 0; gd last_F <= 17/T^2 at T=100"),
    ("var x; F(x) = abs(x)^(3/2); start x = 1", "exit 0; gd order 1/sqrt(T)"),
    ("var x; F(x) = (x^2 - 1)^2; start x = 3", LINEAR),
    ("var x; F(x) = (x^2 - 1)^2", LINEAR),
    ("var x; param a; assume a > 0; F(x) = (x^2 - a^2)^2; start x = 2*a", "exit 0; gd last_F <= 1e-6 at T=80, a=3"),
    ("var w : vector(d); F(w) = (norm(w)^2 - 1)^2; start norm(w) == 2", LINEAR),
    ("var x, y; F(x, y) = (x*y - 1)^2; start x = 1.5, y = 0.25", LINEAR),
    ("var x, y; F(x, y) = x^2/2 + 5*y^2; domain x > 0, y > 0; start x = 1, y = 1", "flow order linear"),
    ("var x; random e ~ normal; F(x) = (x^2 - 1)^2; f(x) = F + e*x/10; start x = 1.1", "exit 0; sgd order 1/sqrt(T)"),
    ("var x; F(x) = x^4; g(z) = z; start x = 1", "exit 0; Phi == x^2/8"),
    ("var x; F(x) = x^2; psi(z) = z; start x = 1", "refuted A1; gd order linear"),
    (CLASS + "F is convex, smooth(L); minimizer v", "exit 0; g == z; gd mean_g <= L*Phi0/T at T=9, L=2, Phi0=1"),
    (CLASS + "F is pl(mu), smooth(L)", LINEAR),
    (CLASS + "F is convex, smooth(L)", NOTHING),
    ("var W : matrix(m, n); param M : matrix(m, n); F(W) = norm(W - M)^2", LINEAR),
    ("var x; F(x) = x^2 + 1; minimum 0", NOTHING),
    ("var x; F(x) = (x^2 - 1)^2; start -1 <= x <= 1", NOTHING),
    ("var x; F(x) = x^2 + 1; g(z) = z; psi(z) = z; start x = 1", "refuted A1; not-refuted admissible; no flow"),
    ("var x; F(x) = x^2; domain x > 1; start x = 0", "refuted region; no flow"),
]


def text(spec):
    return spec.replace("; ", "\n")


@pytest.mark.parametrize(("spec", "expected"), SPECS)
def test_verdicts(spec, expected):
    assert not unmet_in_text(spec, expected)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("var x, y; F(x, y) = (x*y - 1)^2; start x = 2, y = -2", "stuck at `x = 0`, `y = 0`, where `F = 1`"),
        ("var x; F(x) = (x^2 - 2)^2 + 3; start 1 <= x <= 2", "write `minimum unknown`"),
        ("var x; F(x) = x^2; domain x > 1; start x = 2", "leaves the domain"),
    ],
)
def test_a_note_says_where_the_flow_goes_wrong(spec, words):
    report = lyapsym.check_text(text(spec))
    assert any(words in note for note in report.notes)
    assert all(found.measure == "best_grad" for found in report.guarantees)


def test_the_whole_space_is_kept_where_it_serves():
    assert not lyapsym.check_text(text("var x; F(x) = x^2 + x^4; start x = 1")).found_domain


def test_the_completed_spec_gives_the_same_guarantees():
    found = lyapsym.check_text(text("var x; F(x) = (x^2 - 2)^2; start x = 3"))
    again = lyapsym.check_text(found.completed_spec)
    assert found.found_domain
    assert {function.origin for function in again.functions.values()} <= {"declared", "derived"}
    # One that follows the run may use the domain as it was first written.
    first, second = ([(g.step, g.bound) for g in report.guarantees if not g.target] for report in (found, again))
    assert first == second


def test_a_certificate_covers_what_was_found(tmp_path):
    spec, certificate = tmp_path / "well.lyp", tmp_path / "well.json"
    spec.write_text(text("var x; F(x) = (x^2 - 1)^2; step 0.2; start x = 1.2"))
    certificate.write_text(json.dumps(lyapsym.check(spec, certify=True).certificate))
    assert lyapsym.verify(spec, certificate).verdict == "proved"


def test_a_certificate_cannot_add_an_empty_domain(tmp_path):
    spec, certificate = tmp_path / "well.lyp", tmp_path / "well.json"
    spec.write_text(text("var x; F(x) = (x^2 - 1)^2"))
    evidence = lyapsym.check(spec, certify=True).certificate
    certificate.write_text(json.dumps(evidence))
    assert lyapsym.verify(spec, certificate).found_domain
    certificate.write_text(json.dumps(evidence | {"found": ["domain F < 0", *evidence["found"][1:]]}))
    forged = lyapsym.verify(spec, certificate)
    assert "No point" in forged.check("admissible").reason and not forged.guarantees
