"""A written theorem has every hypothesis that its proof used, and concludes no more than was proved."""

import lyapsym
from lyapsym.report import formats

BOWL = "var x; F(x) = x^2/2; Phi(x) = x^2/2; g(z) = z; "


def written(spec, form, **options):
    report = lyapsym.check_text(spec.replace("; ", "\n"), **options)
    return " ".join(formats.render([report], form, verbose=True).split())


def test_a_class_has_infimum_zero_unless_a_minimum_is_given():
    spec = "var x; F is strongly_convex(1), smooth(2); Phi(x) = F; g(z) = z"
    assert "any function with infimum 0" in written(spec, "latex")
    assert "infimum 0" not in written(spec + "; minimum unknown", "latex")


def test_the_checks_state_the_condition_of_the_region():
    text = written("var x, y; F(x, y) = x^2 + 4*y^2; Phi(x, y) = F; g(z) = z; domain x - y < 1", "markdown")
    assert "stays in the domain. It holds if" in text


def test_the_noise_of_a_batch_is_that_of_its_average():
    assert "∇f is that average" in written(BOWL + "random e ~ normal; f(x) = F + e*x; batch 4", "text")


def test_a_set_level_is_a_condition_on_the_start():
    assert "any start with Φ(w₀) ≤ Φ₀" in written(BOWL + "step 1", "text", settings={"Phi0": 5})
    assert "any start" not in written(BOWL + "start x = 1", "text", settings={"Phi0": 5})


def test_a_target_names_what_reaches_it():
    text = written(BOWL + "random e ~ normal; f(x) = F + e*x; start x = 1", "text", target="1/100")
    for reached in ("F", "min(F(w_t))", "E[F]", "E[min(F(w_t))]"):
        assert f"count {reached} ≤ 0.01" in text
