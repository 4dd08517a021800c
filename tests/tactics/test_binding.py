"""Each mean has its own noise, each formula its demands, and a claimed class is no hypothesis."""

import pytest

from tests.expectations import unmet_in_text

SIGN = "var x; random e ~ choice(-1, 1); "
COIN = "var x; random e ~ choice(0, 1); "
MIXED = "var x; random s ~ choice(-1, 1); random b, c ~ normal; random u ~ uniform(-1, 1); "
OWN = "Phi(x) = F; g(z) = z; "
DISGUISED = "var x; F(x) = if(x == 0, 0, x^2); "
HUBER = "var x; F(x) = if(abs(x) < 1, x^2/2, abs(x) - 1/2); " + OWN
RATE = "var x; F(x) = x^2; g(z) = z; "
BOTH = "proved claim.1; refuted claim.2"

NOISE = [
    (SIGN + "let h(v) = E[(v - e)^2]; claim E[h(e)] == 2; claim E[h(e)] == 0", BOTH),
    (SIGN + "let h(v) = E[v*e]; let k(v) = E[h(v*e)*e + v^2]; claim E[k(e)] == 1; claim E[k(e)] == 2", BOTH),
    (SIGN + "F(x) = x^2; g(z) = E[(z - e)^2] - 1; claim E[g(e)] == 1; claim E[g(e)] == -1", BOTH),
    (
        "var W : symmetric(n); random a : vector(n) ~ normal; let h(M) = E[dot(a, (M + W)*a)]; "
        "claim E[h(outer(a, a))] == n + trace(W); claim E[h(outer(a, a))] == n*(n + 2) + trace(W)",
        BOTH,
    ),
    (SIGN + "let m = e*x; claim E[e*m] == x; claim E[e*E[m]] == x", BOTH),
    (SIGN + "f(x) = (x - e)^2; claim E[F(e)] == 2; claim E[F(e)] == E[f(e)]", BOTH),
    (SIGN + "f(x) = (x - e)^2; let h(v) = E[v*f]; claim E[h(f)] == F^2; claim E[h(f)] == E[f^2]", BOTH),
    (SIGN + "f(x) = (x - e)^4; claim E[e*grad(F(e))] == 16; claim E[hess(F(e))] == 0", BOTH),
    (SIGN + "F(x) = E[(x - e)^2]/2; f(x) = F(x + e); minimum 1/2; chi(z) = 1; " + OWN, "proved objective A3"),
    (
        "var w : vector(d); random a : vector(d) ~ normal; f(w) = norm(w - a)^2; "
        "claim E[F(a)] == 2*d; claim E[F(a)] == 0",
        BOTH,
    ),
    (
        "var x; random a, y ~ choice([1, 0], [2, 3]); f(x) = (a*x - y)^2; claim E[F(y)] == 27/4; claim E[F(y)] == 9/2",
        BOTH,
    ),
    # The noise of a demand is bound too.
    (COIN + "claim E[if(e > 0, e/e, 1)] == 1; claim E[if(e > 0, E[e/e], 1)] == 1", BOTH),
    (COIN + "f(x) = (x - e)/(x - e)*x^2; claim E[grad(F(e + 2))] == 5; claim E[grad(F(e + 1))] == 3", BOTH),
    (COIN + "domain E[(x - e)/(x - e)] == 1; claim x*(x - 1) != 0; claim x != 2", BOTH),
    ("random b ~ normal; random u ~ uniform(0, E[b^2]); claim E[u] == 1/2; claim E[u] == 1", BOTH),
    ("random u ~ uniform(0, E[u]); claim E[u] == 0", "exit 2"),
]

MEANS = [
    (MIXED + "claim E[s*exp(b)*c^2] == 0; claim E[s*exp(u*b)] == 0; claim E[s*sin(exp(b))] == 0", "exit 0"),
    (MIXED + "claim E[s/(1 + b^2)] == 0; claim E[s/(2 + u)] == 0; claim E[s*exp(-b^2)] == 0", "exit 0"),
    (MIXED + "claim E[s*log(1 + exp(b))] == 0", "exit 0"),
    (MIXED + "claim E[sinh(s*b^2)] == 0; claim E[s*exp(b*c)] == 0", "unknown claim.1 claim.2"),
    (MIXED + "claim E[s*if(u > 0, 1/u, 0)] == 0; claim E[s*if(b > 0, 1/b, 0)] == 0", "unknown claim.1 claim.2"),
    (MIXED + "claim E[s*exp(x*b^2)] == 0", "unknown claim.1"),
    (MIXED + "domain x <= 0; claim E[s*exp(x*b^2)] == 0", "exit 0"),
    (MIXED + "F is convex; claim E[s*F(b)] == 0; " + OWN, "unknown claim.1"),
    (MIXED + "F(x) = x^2; f(x) = F + s*x/(1 + b^2); " + OWN, "proved objective"),
    (MIXED + "F(x) = x^2; f(x) = F + s*x*exp(b^2); " + OWN, "unknown objective; no sgd"),
    (MIXED + "f(x) = x^2 + s*exp(b^2); " + OWN, "unknown objective; no gd"),
    (MIXED + "domain E[s*exp(b^2)] < x; claim x > 0", "unknown claim.1"),
]

DEMANDS = [
    ("var x; F(x) = x^2; rho(z) = hess(F(0)); step 1/hess(F(0)); " + OWN, "exit 0"),
    (HUBER + "rho(z) = hess(F(0))", "proved A2"),
    (HUBER + "rho(z) = hess(F(2))", "refuted A2"),
    (HUBER + "rho(z) = 1 + hess(F(1))", "not-proved A2"),
    ("var x; F(x) = x - 1 - log(x); domain x > 0; claim hess(F(1)) == 1; claim hess(F(-1)) == 1; " + OWN, BOTH),
    (DISGUISED + OWN + "claim hess(F(0)) == 2; claim hess(F(0)) == 0", "not-refuted claim.1; not-proved claim.2"),
    (DISGUISED + OWN + "psi(z) = 2*hess(F(0))*z", "not-refuted A1"),
    (DISGUISED + "Phi(x) = F; g(z) = hess(F(0))*z", "not-refuted g"),
    (DISGUISED + "Phi(x) = F; g(z) = (4 + hess(F(0)))*z", "not-proved admissible"),
    (DISGUISED + "Phi(x) = hess(F(0))*x^2; g(z) = z", "not-refuted potential admissible"),
    (DISGUISED + "R(x, t) = F*exp(-(4 + hess(F(0)))*t); g(z) = z", "not-proved rate.bound"),
    (DISGUISED + OWN + "step 1/4 + hess(F(0))", "not-proved step; no gd"),
    (DISGUISED + OWN + "F is strongly_convex(2 + hess(F(0)))", "not-proved class.strongly_convex"),
    (DISGUISED + OWN + "minimizer hess(F(0))", "not-proved minimizer"),
    (DISGUISED + OWN + "start x = 1 + hess(F(0))", "no gd"),
    (DISGUISED + OWN + "random e ~ choice(0, hess(F(0))); claim E[e] == 0", "not-proved claim.1"),
    (
        "var x; F(x) = abs(x) + 1; Phi(x) = grad(F)^2; g(z) = z; domain x > 1; "
        "claim grad(Phi(x + 1)) == 0; claim grad(Phi(0*x)) == 0",
        "proved claim.1; not-proved claim.2",
    ),
    ("var x, y; F(x, y) = (x^2 + y^2)^(3/2); Phi(x, y) = F; g(z) = z; claim hess(F) >= 0", "not-refuted claim.1"),
    ("var x; F is convex; Phi(x) = if(x == 0, 0, x^2); g(z) = z; claim hess(Phi(0)) == 0", "not-proved claim.1"),
    ("var x; param a; F(x) = x^2; F is smooth(2*a/a); " + OWN, "refuted class.smooth"),
    ("var x; param a; F is smooth(2*a/a); claim a != 0; claim a > 0; " + OWN, BOTH),
    ("var x; param a; F is convex; minimum 1/a; claim a != 0; claim a > 0; " + OWN, BOTH),
    ("var x; param a; F(x) = x^2; F is star_convex; minimizer 0/a; " + OWN, "refuted class.star_convex"),
    (SIGN + "param a; f(x) = x^2 + e*x; batch a - a - 1", "exit 2"),
    # A derived potential has the demands of R and g, and is known on the domain.
    (RATE + "R(x, t) = F*exp(-4*t); claim Phi == x^2/4; claim Phi == x^2", BOTH),
    (RATE + "R(x, t) = F*exp(-4*t)*x/x; claim Phi == x^2/4", "not-proved claim.1"),
    ("var x; F(x) = x^2; g(z) = sqrt(z)^2; R(x, t) = x*exp(-t); claim Phi == x", "not-proved claim.1"),
    (RATE + "R(x, t) = F*exp(-4*t); domain x^2 < 9; start Phi <= 1", "proved region"),
    (RATE + "R(x, t) = F*exp(-4*t); let level = Phi; domain level <= 1", "exit 2"),
    (
        RATE + "R(x, t) = exp(-t*max(x, 1/2)); domain x > 1; claim grad(Phi) == -1/x^2; claim grad(Phi(1/4)) == -16",
        "proved claim.1; not-proved claim.2",
    ),
    # F > 0 and F == 0 need not cover the domain.
    ("var x; F(x) = x; domain x >= 0; R(x, t) = atan(abs(x)*exp(-max(x, 0)*t))", "proved rate.a"),
    ("var x; F(x) = x^3; R(x, t) = x^4*exp(-max(x, 0)*t); g(z) = z", "not-proved potential"),
]

CLASSES = [
    ("var x; param a; assume a > 0; F(x) = a*x^2; F is smooth(2*a); " + OWN, "proved objective class.smooth"),
    ("var x; param a; assume a >= 0; F(x) = a*x^2; F is smooth(2*a); " + OWN, "unknown class.smooth"),
    ("var x; param m; assume m <= 2; F(x) = x^2; F is pl(m); claim m > 0; " + OWN, "unknown class.pl; refuted claim.1"),
    ("var x; param a; F(x) = a*x^2 + x; minimum unknown; F is strongly_convex(2*a)", "not-proved objective; no gd"),
    ("var x; param L; F is smooth(L); claim L > 0; claim L > 1; " + OWN, BOTH),
]


@pytest.mark.parametrize(("spec", "expected"), NOISE + MEANS + DEMANDS + CLASSES)
def test_verdicts(spec, expected):
    assert not unmet_in_text(spec.removesuffix("; "), expected)
