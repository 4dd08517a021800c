"""Specs that invite one particular wrong verdict. Lines are parted by semicolons."""

import pytest

import lyapsym

BOWL = "var x; F(x) = x^2; Phi(x) = x^2; "
CONVEX = "var x; F is strongly_convex(1), smooth(2); minimizer 0; g(z) = z; "
SPECTRUM = "param A : symmetric(d); assume A >= I(d); "
ROUND = SPECTRUM + "var w : vector(d); F(w) = norm(w)^2/2; g(z) = z^2; "
STEPPED = BOWL + "g(z) = z; start x = 1; param a; assume a > 0; step "
KINKED = "var x; F(x) = x^2 + x + max(x, 0)^2; minimum unknown; Phi(x) = F; g(z) = z; "
NOISY = "var x; f(x) = abs(x - e); Phi(x) = x^2; g(z) = z; claim E[norm(grad(f))^2] <= 1; "
CURVED = "var w : vector(d); F is convex; assume hess(F) <= I(d); g(z) = z; "

FALSE = {
    "F at a point that a branch avoids": (CONVEX + "Phi(x) = F; claim if(x != 0, F(1/x), -1) >= 0", "claim.1"),
    "a kink of an eigenvalue": ("var W : symmetric(3); F(W) = lambda_max(W)^2; Phi(W) = F; g(z) = z", "objective"),
    "a kink under det": (SPECTRUM + "var x; F(x) = det(I(d) + abs(x)*A)^2; Phi(x) = x^2; g(z) = z", "objective"),
    "a jump in the argument of F": (CONVEX + "Phi(x) = F(if(x > 1, 1, 0))", "potential"),
    "a gradient that need not be smooth": (CONVEX + "Phi(x) = grad(F)^2", "potential"),
    "the chain rule in a Hessian": (CURVED + "Phi(w) = F(2*w); claim hess(Phi) <= 2*I(d)", "claim.1"),
    "a Hessian that jumps": (KINKED + "F is generalized_smooth(4, 1)", "class.generalized_smooth"),
    "a mean that does not exist": ("var x; random a, b ~ normal; claim E[a*exp(b^2)] == 0", "claim.1"),
    "a step that stays long": (STEPPED + "a + 1/T", "step"),
    "a step that grows": (STEPPED + "a*T", "step"),
    "a step that is short between whole T": (STEPPED + "3/4 + (2*T - 3)^2/3", "step"),
}
TRUE = {
    "t under inv": (ROUND + "R(w, t) = dot(w, inv(I(d) + t*A)*w)", "rate.a", "rate.bound", "potential"),
    "t in the argument of F": (CONVEX + "R(x, t) = F(x*exp(-t))", "rate.a"),
    "z under an eigenvalue": (ROUND + "Phi(w) = F; psi(z) = 2*lambda_max(z*A)", "A1"),
    "a branch that is never taken": ("var x; F(x) = x^2; Phi(x) = if(abs(x) >= 0, x^2, 1); g(z) = z", "potential"),
}
PROVABLE = {
    "a kink that no sample meets": (NOISY + "random e ~ choice(5, 6); domain -1 < x < 1", "claim.1"),
    "a kink that samples almost never meet": (NOISY + "random e ~ uniform(-1, 1)", "claim.1"),
    "a mean that exists": ("var x; random a, b ~ normal; claim E[a*exp(b)] == 0", "claim.1"),
    "a step that shrinks": (STEPPED + "a/sqrt(T)", "step"),
    "a step with a logarithm": (STEPPED + "a*log(T)/T", "step"),
    "a step with a sum": (STEPPED + "1/(a + sqrt(T))", "step"),
    "a smooth argument of F": ("var x; F is smooth(1); Phi(x) = F(2*x); g(z) = z", "potential"),
    "a shifted Hessian": (CURVED + "param v : vector(d); Phi(w) = F(w + v); claim hess(Phi) <= I(d)", "claim.1"),
    "a minimizer that needs a param": (
        "var x; param a; F is convex; minimizer 1/a; Phi(x) = F; g(z) = z; claim a^2 > 0",
        "claim.1",
    ),
}


def checked(lines):
    report = lyapsym.check_text(lines.replace("; ", "\n"), timeout=30)
    assert not report.fault
    return report


def verdicts(lines, *names):
    report = checked(lines)
    return {report.check(name).verdict for name in names}


@pytest.mark.parametrize("trap", FALSE)
def test_what_is_false_is_not_proved(trap):
    assert "proved" not in verdicts(*FALSE[trap])


@pytest.mark.parametrize("trap", TRUE)
def test_what_is_true_is_not_refuted(trap):
    assert "refuted" not in verdicts(*TRUE[trap])


@pytest.mark.parametrize("neighbour", PROVABLE)
def test_a_true_neighbour_of_a_trap_is_proved(neighbour):
    assert verdicts(*PROVABLE[neighbour]) == {"proved"}


@pytest.mark.parametrize("assumption", ["abs(x) <= 1", "F/x^2 >= 1", "grad(F)^2/F >= 1", "F >= 1"])
def test_an_assumption_that_fails_somewhere_is_bad_input(assumption):
    with pytest.raises(lyapsym.SpecError, match="assumption"):
        checked(f"{CONVEX}Phi(x) = F; assume {assumption}")


def test_a_spec_owes_nothing_to_the_one_before():
    for name in ("p", "q"):
        lines = f"var {name}; F is convex; minimizer 0; Phi({name}) = F; g(z) = z; claim F(3) <= 2*F(1) + 1"
        assert verdicts(lines, "claim.1") == {"refuted"}
