"""The theorems' constants, settings, targets and repairs."""

from fractions import Fraction

import pytest
import sympy

import lyapsym

CLASS = (
    "var w : vector(d); param L, mu, s; assume 0 < mu < L, s > 0; F is pl(mu), smooth(L); Phi(w) = F; g(z) = 2*mu*z; "
)
SKEW = "var x, y; F(x, y) = x^2/2 + 2*y^2; Phi(x, y) = F; g(z) = 2*z; start x = 1, y = 1"
WELL = "var x; F(x) = (x^2 - 1)^2; Phi(x) = F; g(z) = z; domain x > 1/2"
POINT = {"L": 5, "mu": 2, "s": 3, "Phi0": 7, "T": 11, "t": 2, "delta": Fraction(1, 13), "c": 17}


def check(spec, **options):
    return lyapsym.check_text(spec.replace("; ", "\n"), **options)


def value(formula):
    return float(lyapsym.Formula(formula).sympy.subs(POINT))


@pytest.mark.parametrize(
    ("more", "theorem", "measure", "step", "bound"),
    [
        ("", "flow descent", "last_g", None, "Phi0/t"),
        ("", "flow contraction", "last_F", None, "Phi0*exp(-2*mu*t)"),
        ("", "GD descent", "mean_g", "1/L", "2*L*Phi0/T"),
        ("", "GD contraction", "last_F", "1/L", "Phi0*(1 - mu/L)^T"),
        ("step 3/(2*L)", "GD descent", "mean_g", "3/(2*L)", "8*L*Phi0/(3*T)"),
        (
            "chi(z) = s",
            "SGD global descent",
            "mean_g",
            "min(1/L, sqrt(2*Phi0/(L*s*T)))",
            "2*L*Phi0/T + 2*sqrt(2*L*s*Phi0/T)",
        ),
        ("chi(z) = s", "SGD global contraction", "last_F", "log(T)/(mu*T)", "Phi0/T + L*s*log(T)/(2*mu^2*T)"),
        ("chi(z) = s; step 1/L", "SGD global contraction", "last_F", "1/L", "Phi0*(1 - mu/L)^T + s/(2*mu)"),
        ("chi(z) = 2*mu*z; param c; domain F < c", "SGD local descent", "mean_g", "1/(2*L)", "4*L*Phi0/(delta*T)"),
        (
            "chi(z) = 2*mu*z; param c; domain F < c",
            "SGD local contraction",
            "last_F",
            "1/(2*L)",
            "Phi0/delta*(1 - mu/(2*L))^T",
        ),
        (
            "chi(z) = s; param c; domain F < c",
            "SGD local descent",
            "mean_g",
            "min(1/L, sqrt(2*Phi0/(L*s*T)))",
            "(4*L*Phi0/T + 2*sqrt(2*L*s*Phi0/T))/delta",
        ),
    ],
)
def test_each_theorem_has_its_stated_constants(more, theorem, measure, step, bound):
    report = check(CLASS + more.replace("param c", "param c; assume c > 0"))
    found = next(g for g in report.guarantees if (g.theorem, g.measure) == (theorem, measure))
    assert value(found.bound) == pytest.approx(value(bound), rel=1e-12)
    assert step is None or value(found.step) == pytest.approx(value(step), rel=1e-12)


def test_the_local_theorem_needs_its_barrier_at_b():
    report = check(CLASS + "chi(z) = s; domain F < 16")
    (condition,) = next(g for g in report.guarantees if g.theorem == "SGD local descent").conditions
    assert condition.sympy.subs({"Phi0": 3.99, "delta": 0.5})
    assert not condition.sympy.subs({"Phi0": 4, "delta": 0.5})


def test_the_target_is_the_first_step_count_that_suffices():
    best = check(SKEW, target="1e-6").best("gd")
    bounds = [best.bound.sympy.subs("T", best.target.steps + k) for k in (-1, 0)]
    assert bounds[0] > sympy.Rational(1, 10**6) >= bounds[1]


def test_a_target_says_which_symbols_it_needs():
    report = check(CLASS, target="1e-6")
    assert report.best("gd").target is None
    assert any("`Phi0`" in note and "--set" in note for note in report.notes)


def test_a_huge_number_of_steps_is_not_multiplied_out():
    assert check(SKEW, settings={"T": 10**12}).best("gd").bound.endswith(("^1000000000000", "^2000000000000", "/2"))


def test_a_setting_that_breaks_a_condition_drops_the_guarantee():
    noisy = WELL + "; random e ~ normal; f(x) = F(x) + e*x; start x = 1.01"
    theorems = [{g.theorem for g in check(noisy, settings={"delta": x}).guarantees} for x in ("1/2", "1/1000")]
    assert ["SGD local descent" in found for found in theorems] == [True, False]


@pytest.mark.parametrize(
    ("spec", "settings"),
    [(SKEW, {"Phi0": 2}), (CLASS, {"mu": 3, "L": 2}), ("var x; F(x) = x^2; Phi(x) = F; domain x > 1", {"Phi0": "1/2"})],
)
def test_a_setting_that_contradicts_the_spec_is_bad_input(spec, settings):
    with pytest.raises(lyapsym.SpecError):
        check(spec, settings=settings)


@pytest.mark.parametrize(
    ("spec", "wrong", "name", "line"),
    [
        (CLASS, "psi(z) = L*z", "A1", "psi(z) = 2*L*z"),
        (CLASS, "rho(z) = mu", "A2", "rho(z) = L"),
        ("var x; F(x) = x^2; Phi(x) = x^2; ", "g(z) = 5*z", "admissible", "g(z) = 4*z"),
        ("var x; F(x) = x^2; g(z) = z; ", "R(x, t) = F(x)*exp(-5*t)", "rate.b", "R(x, t) = F(x)*exp(-4*t)"),
        ("var x; F(x) = x^4; R(x, t) = F(x)/(1 + 8*x^2*t); ", "g(z) = z", "potential", "g(z) = z^2"),
        ("var x; random e ~ normal; f(x) = (1 + e)*x^2; Phi(x) = F; ", "chi(z) = 1", "A3", "chi(z) = 4*z"),
    ],
)
def test_a_repair_can_be_pasted(spec, wrong, name, line):
    refuted = check(spec + wrong).check(name)
    assert (refuted.verdict, refuted.repair.line) == ("refuted", line)
    assert refuted.repair.gives
    assert check(spec + line).verdict == "proved"


@pytest.mark.parametrize(
    ("rate", "words"),
    [("F(w)*exp(-2*mu*t)", "PŁ"), ("F(w)/(1 + mu*F(w)*t)", "KŁ"), ("(F(w) - F(flow(t)))/(2*mu*t)", "linearizable")],
)
def test_a_rate_is_read_as_geometry(rate, words):
    assert any(words in note for note in check(f"{CLASS}R(w, t) = {rate}").notes)


def test_a_product_rate_is_recovered():
    (aside,) = check(f"{CLASS}R(w, t) = F(w)*exp(-2*mu*t)").asides
    assert "`s = log(h0/z)/(2*mu)`" in aside


def test_ridge_logistic_regression_on_a_data_file(tmp_path):
    rows = [[(i * i * (j + 3) + 7 * j) % 19 / 10 - 0.9 for j in range(10)] + [(-1) ** (i // 3)] for i in range(200)]
    (tmp_path / "data.csv").write_text("\n".join(",".join(f"{cell:.1f}" for cell in row) for row in rows))
    spec = (
        'var w : vector(10); random a : vector(10), y ~ rows("data.csv"); minimum unknown; '
        "f(w) = log(1 + exp(-y*dot(a, w))) + norm(w)^2/20; start w = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0]"
    )
    report = check(spec, folder=tmp_path, target="1e-3")
    assert report.verdict == "proved"
    assert report.best("gd").order == "linear"
    assert report.best("sgd").target.samples > report.best("gd").target.steps
