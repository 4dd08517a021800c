"""Class facts, class claims and every dimension at once, each beside a false twin."""

import pytest

from tests.expectations import unmet_in_text

CLASS = (
    "var w : vector(d); param v : vector(d); param mu, L; assume 0 < mu <= L; minimizer v; "
    "Phi(w) = norm(w - v)^2/2; F is "
)
PLAIN = "var w : vector(d); param mu, L; assume 0 < mu <= L; Phi(w) = F; "
GIVEN = "var x; Phi(x) = x^2; minimizer 0; F(x) = "
THREE = "var a : vector(d); var b : vector(d); var c : vector(d); "
HYPERPLANE = "var w : vector(d); param a : vector(d); param b; F(w) = (dot(a, w) - b)^2; Phi(w) = F; g(z) = z; "
MEMBER = "var w : vector(d); param v : vector(d); param L; assume L > 0; minimizer v; "

SPECS = [
    (CLASS + "convex, generalized_smooth(mu, L); g(z) = z", "exit 0; gd order 1/T"),
    (
        CLASS + "convex; assume norm(grad(F))^2 <= F + F^2; g(z) = z; psi(z) = z + z^2",
        "gd mean_g <= 2*exp(1)/T at Phi0=1, T=9",
    ),
    (CLASS + "convex; assume norm(grad(F))^2 <= F + F^3; g(z) = z; psi(z) = z + z^3", "proved A1; no gd"),
    (
        CLASS + "smooth(L); claim F <= L*norm(w - v)^2/2; claim F <= L*norm(w - v)^2/2.01",
        "proved claim.1; refuted claim.2",
    ),
    (CLASS + "convex, smooth(L); claim norm(grad(F))^2 <= L*dot(grad(F), w - v)", "proved claim.1"),
    (CLASS + "smooth(L); claim norm(grad(F))^2 <= L*dot(grad(F), w - v)", "not-proved claim.1"),
    (
        CLASS + "lipschitz(L); claim F <= L*norm(w - v); claim F <= 0.99*L*norm(w - v)",
        "proved claim.1; refuted claim.2",
    ),
    (
        CLASS + "strongly_convex(mu); claim F >= mu*norm(w - v)^2/2; claim F >= mu*norm(w - v)^2",
        "proved claim.1; refuted claim.2",
    ),
    (CLASS + "one_point_convex(mu); claim F >= mu*norm(w - v)^2/2", "proved claim.1"),
    (CLASS + "one_point_convex(mu); domain norm(w - v) > 1; claim F >= mu*norm(w - v)^2/2", "not-proved claim.1"),
    (CLASS + "pl(mu); claim F >= mu*norm(w - v)^2/2", "not-proved claim.1"),
    (CLASS + "pl(mu); domain F < 1; claim norm(grad(F(2*w)))^2 >= 2*mu*F(2*w)", "not-proved claim.1"),
    (CLASS + "convex; claim F((w + v)/2) <= F/2; claim F((w + v)/2) <= F/5", "refuted claim.2; not-refuted claim.1"),
    (CLASS + "linearizable(2), smooth(L); g(z) = z/2", "exit 0; gd order 1/T"),
    (CLASS + "linearizable(2), smooth(L); g(z) = z", "not-proved admissible"),
    (CLASS + "convex, lipschitz(L); g(z) = z; psi(z) = 0.99*L^2", "refuted A1"),
    (CLASS + "convex, lipschitz(L); g(z) = 1.01*z", "refuted admissible"),
    (CLASS + "convex, smooth(L); g(z) = z; step 1/(2*L)", "exit 0; gd mean_g <= 2*L*Phi0/T at L=2, Phi0=3, T=9"),
    (CLASS + "convex, smooth(L); g(z) = z; step 2.1/L", "not-proved step; no gd"),
    (CLASS + "strongly_convex(2), smooth(1)", "exit 2"),
    (CLASS + "strongly_convex(mu), lipschitz(L)", "exit 2"),
    (PLAIN + "F is pl(mu); g(z) = 2*mu*z; rho(z) = L", "proved admissible; not-proved A2; no gd"),
    (PLAIN + "F is pl(mu), smooth(L); rho(z) = 0.99*L", "refuted A2"),
    (PLAIN + "F is smooth(L); assume norm(grad(F))^2 >= mu*F; g(z) = mu*z", "exit 0; gd order linear"),
    (PLAIN + "F is smooth(L); assume norm(grad(F))^2 >= mu*F; g(z) = 1.1*mu*z", "refuted admissible"),
    (PLAIN + "F is pl(mu); assume -L*I(d) <= hess(F) <= L*I(d); rho(z) = L", "proved A2; gd order linear"),
    (PLAIN + "F is pl(mu); assume hess(F) <= L*I(d); rho(z) = L", "not-proved A2"),
    (PLAIN + "F is pl(mu), smooth(L); param w0 : vector(d); start w = w0", "exit 0; gd order linear"),
    (PLAIN + "F is pl(mu), smooth(L); start F <= 3", "gd last_F <= 3*(1 - mu/L)^T at mu=1, L=2, T=5"),
    (
        "var x, y; param L; F is convex, smooth(L); minimizer 1, 2; Phi(x, y) = ((x - 1)^2 + (y - 2)^2)/2; "
        "start x = 0, y = 0",
        "exit 0; gd order 1/T",
    ),
    (
        GIVEN + "x^4; F is convex, linearizable(1/4), kl(1, 1/2)",
        "proved class.convex class.linearizable class.kl minimizer",
    ),
    (GIVEN + "x^4; F is smooth(99), pl(1/99), linearizable(1/5)", "refuted class.smooth class.pl class.linearizable"),
    (
        GIVEN + "x^4; F is generalized_smooth(12, 3), lipschitz(99)",
        "proved class.generalized_smooth; refuted class.lipschitz",
    ),
    (
        GIVEN + "max(x, 0)^2; F is smooth(2), generalized_smooth(2, 1)",
        "proved class.smooth; not-proved class.generalized_smooth",
    ),
    (GIVEN + "x^2 + abs(x); F is smooth(2)", "refuted class.smooth"),
    (GIVEN + "x^2 + 3*sin(x)^2; F is convex, smooth(8)", "refuted class.convex; proved class.smooth"),
    (GIVEN + "(x - 1)^2; F is quadratic_growth(1)", "refuted minimizer class.quadratic_growth"),
    (GIVEN + "x^2 - x^4/9; domain abs(x) < 1; F is convex, pl(1/2)", "refuted class.convex"),
    (
        THREE + "claim dot(a, b)^2 <= norm(a)^2*norm(b)^2; claim dot(a, b)^2 == norm(a)^2*norm(b)^2",
        "proved claim.1; refuted claim.2",
    ),
    (THREE + "claim (d - 1)*(d - 2) >= 0; claim d*norm(a)^2 >= 2*norm(a)^2", "not-refuted claim.1; refuted claim.2"),
    (THREE + "assume d <= 1; claim dot(a, b)^2 == norm(a)^2*norm(b)^2", "proved claim.1"),
    (
        THREE + "domain dot(a, b) == 0, dot(b, c) == 0, dot(a, c) == 0; claim norm(a)*norm(b)*norm(c) == 0",
        "refuted claim.1",
    ),
    (
        "var w : vector(d); F(w) = norm(w)^4; Phi(w) = F; claim hess(F) <= 12*norm(w)^2*I(d); "
        "claim hess(F) <= 11*norm(w)^2*I(d)",
        "proved claim.1; refuted claim.2",
    ),
    ("var x; F(x) = x^2 + 1; F is convex", "unknown class.convex"),
    ("var x; F(x) = x^2 + 1; F is convex; minimum 1", "proved class.convex"),
    ("var x; param c; assume c >= 0; F(x) = x^2 + c; F is smooth(2)", "unknown class.smooth"),
    ("var x; param c; F(x) = (c*x - 1)^2; F is convex", "unknown class.convex"),
    ("var x; param c; assume c > 0; F(x) = (c*x - 1)^2; F is convex", "proved class.convex"),
    ("var x; F(x) = exp(-x); F is convex", "proved class.convex"),
    ("var x; F(x) = 1 + exp(-x); F is convex", "unknown class.convex"),
    ("var x; F(x) = x; minimum unknown; F is convex", "unknown class.convex"),
    (HYPERPLANE + "assume norm(a) == 1; F is convex", "proved class.convex"),
    (HYPERPLANE + "assume norm(a) <= 1; F is convex", "unknown class.convex"),
    (MEMBER + "F is linearizable(2), smooth(L); Phi(w) = norm(w - v)^2/2; g(z) = z", "refuted admissible"),
    (MEMBER + "F is convex, smooth(L); Phi(w) = norm(w - v)^2/2; g(z) = z", "proved admissible"),
    (MEMBER + "F is generalized_smooth(L, 1); Phi(w) = F; g(z) = z; psi(z) = 2*L*z", "refuted A1"),
    (MEMBER + "F is generalized_smooth(L, 0); Phi(w) = F; g(z) = z; psi(z) = 2*L*z", "proved A1"),
    (MEMBER + "F is kl(1, 1/2), smooth(L); param c; domain F < c; Phi(w) = F; g(z) = z", "refuted admissible"),
]


@pytest.mark.parametrize(("spec", "expected"), SPECS)
def test_verdicts(spec, expected):
    assert not unmet_in_text(spec, expected)
