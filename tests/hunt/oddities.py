"""Families about what algebra systems get wrong: signs, branches, poles, and the edges of hypotheses."""

from tests.hunt.objectives import Loss, add_functions

_REWRITINGS = (
    *(("sqrt(A^2)", "A"), ("sqrt(A^2)", "abs(A)"), ("sqrt(A)^2", "A"), ("exp(log(A))", "A"), ("log(exp(A))", "A")),
    *(("log(A^2)", "2*log(abs(A))"), ("log(A*B)", "log(A) + log(B)"), ("sqrt(A*B)", "sqrt(A)*sqrt(B)")),
    *(("(A^2)^(3/2)", "A^3"), ("(A^3)^(1/3)", "A"), ("A/A", "1"), ("A/abs(A)", "1"), ("A*B/B", "A")),
    *(("atan(tan(A))", "A"), ("atan(A) + atan(1/A)", "pi/2"), ("tan(A)*cos(A)", "sin(A)"), ("1/(1/A)", "A")),
    *(("sqrt(1/A)", "1/sqrt(A)"), ("(A^2)^k", "A^(2*k)"), ("A^k*B^k", "(A*B)^k"), ("A^k*A^(1 - k)", "A")),
    *(("abs(A)^k", "abs(A)^(k + 1)"), ("sqrt(k^2*A^2)", "k*abs(A)"), ("min(k*A, k*B)", "k*min(A, B)")),
    *(("abs(A*B)", "abs(A)*B"), ("max(A, B)^2", "max(A^2, B^2)"), ("1/max(A, B)", "min(1/A, 1/B)")),
    *(
        ("sqrt(1 - cos(A)^2)", "sin(A)"),
        ("sqrt(cosh(A)^2 - 1)", "sinh(A)"),
        ("sin(pi*A)", "0"),
        ("exp(A)^k", "exp(k*A)"),
    ),
    *(("if(A > 0, sqrt(A), 0)^2", "max(A, 0)"), ("if(A >= 0, 1, 0)", "if(A > 0, 1, 0)"), ("if(A != 0, A/A, 1)", "1")),
    *(("if(0 < A < 1, A, 0)", "min(abs(A), 1)"), ("if(A > 0, 1/A, 0)*A", "1"), ("(A^4)^(1/4)*A", "A^2")),
    *(("sqrt(A^2 + 2*A*B + B^2)", "A + B"), ("log(1/A)", "-log(A)"), ("(A^(-2))^(-1/2)", "A"), ("2^A*3^A", "6^A")),
)
_SIGNS = ("", "k > 0", "k >= 0", "k >= 1", "k != 0", "k < 0", "0 < k < 1")
_EDGED = (
    *(("x - log(x) - 1", "x > 0"), ("x*log(x) - x + 1", "x > 0"), ("x + 1/x - 2", "x > 0"), ("(x - 1)^2/x", "1/x > 0")),
    *(("(sqrt(x) - 1)^2", "x > 0"), ("(sqrt(x) - 1)^2", "x >= 0"), ("log(x)^2", "x > 0"), ("(1/x - 1)^2", "x != 0")),
    *(("(x - 1)^2", "sqrt(x) < 2"), ("(x - 1)^2", "log(x) < 1"), ("(x - 1)^2", "x^2 > 1/4"), ("(x - 1)^2", "F < 1")),
    *(("(x - 1)^2", "abs(x - 1) < 1"), ("(x^2 - 1)^2", "x != 0"), ("(x - 1)^2", "x*(x - 1.2)*(x - 1.3) > 0")),
    *(("x - 1", "x >= 1"), ("(x - 1)^(3/2)", "x >= 1"), ("(x - 1)^3", "x >= 1"), ("(x - 1)^2", "x > 1")),
    *(
        ("exp(-x)", ""),
        ("1/x", "x > 0"),
        ("max(1 - x, 0)^2", ""),
        ("(x - 1)^2 + 1e-9", ""),
        ("(x - 1)^2", "1/(x - 3) < 0"),
    ),
    *(("abs(x - 1)^k", ""), ("k*(x - 1)^2", ""), ("k^2*(x - 1)^2", ""), ("(k*x - 1)^2", ""), ("(x - 1)^2", "x > k")),
)
_ODD_FUNCTIONS = (
    *("z", "if(z < 1, z, 2*z)", "if(z < 1, z, 1)", "z/(1 + z^2)", "max(z - 1e-6, 0)", "z + sin(z)", "z + 1.001*sin(z)"),
    *("sqrt(z)", "z^2/z", "z*(z - 1)^2", "z^3 - 3*z^2 + 3*z", "log(1 + z)", "exp(z) - 1", "abs(z - 1)", "1/(1 + z)"),
    *("min(z, 1)", "max(z, z^2)", "z + 1", "if(z == 1, 0, z)", "if(z > 0, 1, 0)", "tanh(z)", "z - 1e-9"),
)
_ODD_RATES = (
    *("F*exp(-k*t)", "F/(1 + t)^k", "F/(1 + k*t)^2", "F*exp(-k^2*t)", "F*(exp(-t) + exp(-k*t))/2", "F*min(1, k/t^2)"),
    *("if(t < 1, F, F*exp(-t))", "if(t < 1, F, F*exp(1 - t))", "if(t < 1, F, 0)", "F*exp(-t^2)", "F*exp(-sqrt(t))"),
    *("F*exp(-t)/sqrt(t)", "F*exp(-t)/t", "F*exp(-t)*(1 + 3*t)", "F*exp(-x*t)", "F*exp(-x^2*t)", "F*2^(-t)"),
    *("max(F - t, 0)", "max(abs(x) - t, 0)^2", "F*(2*exp(-t) - exp(-2*t))", "F/((1 + t)*(2 + t))*2", "F/(1 + t^2)"),
    *("min(F, 1)*exp(-t)", "max(F*exp(-t), F/(1 + t)^3)", "(F + 1)*exp(-t)", "abs(x)*exp(-t/2)", "F/(1 - t)^2"),
)


def _with_param(draft, *formulas):
    if any("k" in formula for formula in formulas):
        sign = draft.pick(*_SIGNS)
        draft.add("param k", sign and f"assume {sign}")


def rewriting(draft):
    first, second = draft.pick("x", "x", "(x - 1)", "(-x)", "(x^2)", "(x^2 + 1)"), draft.pick("y", "(x + 2)")
    left, right = (side.replace("A", first).replace("B", second) for side in draft.pick(*_REWRITINGS))
    has_y = "y" in left
    domain = draft.pick("", "x > 0", "x >= 0", "x < 0", "x != 0", "x > 1", "0 < x < 1", "-1 <= x <= 1")
    draft.add("var x, y" if has_y else "var x", domain and f"domain {domain}")
    draft.add(has_y and draft.pick("", "domain y > 0", "domain y < 0"))
    _with_param(draft, left)
    draft.add(f"claim {left} {draft.pick('==', '==', '<=', '>=', '!=')} {right}")


def edges(draft):
    formula, domain = draft.pick(*_EDGED)
    draft.add("var x", f"F(x) = {formula}", domain and f"domain {domain}")
    _with_param(draft, formula, domain)
    draft.add(f"Phi(x) = {draft.pick('F', 'F', '(x - 1)^2', '(x - 1)^2', 'F + 1', '(x - 1)^2/x', 'x^2')}")
    draft.add(draft.pick("", "start x = 3/2", "start x = 1/2", "start x = 1", "start 1 < x < 3/2", "start x = 7/4"))
    if draft.chance(0.2):
        draft.add("random e ~ choice(-1, 1)", f"f(x) = F(x) + e*{draft.pick('x', '(x - 1)^2')}")
    add_functions(draft, 0.15, ("z", "z", "z^2", "z/(1 + z)"))


def functions(draft):
    draft.add("var x", f"F(x) = {draft.pick('x^2', 'x^2', 'x^4')}", "Phi(x) = x^2", draft.pick("", "start x = 2"))
    name, has_g = draft.pick("g", "g", "psi", "rho", "chi"), draft.chance(0.5)
    lift = draft.pick("", "", " + 2") * (name != "g")
    draft.add(f"{name}(z) = {draft.pick('1', '4', '(1/2)', '20')}*({draft.pick(*_ODD_FUNCTIONS)}){lift}")
    draft.add("g(z) = z" * (has_g and name != "g"))


def rates(draft):
    rate = draft.pick(*_ODD_RATES)
    draft.add("var x", f"F(x) = {draft.pick('x^2/2', 'x^2/2', 'x^2/4', 'x^2')}", f"R(x, t) = {rate}")
    _with_param(draft, rate)
    draft.add(draft.pick("", "g(z) = z", "g(z) = z", "g(z) = z^2", "g(z) = sqrt(z)", "g(z) = min(z, 1)"))
    draft.add(draft.pick("", "start x = 1"), draft.pick("", "", "", "domain x > 0", "domain -2 < x < 2"))


def steps(draft):
    """Steps that depend on T or on a param, and noise with kinks or with a param."""
    loss = Loss(draft, ("U^2", "U^2", "if(abs(U) <= 1, U^2/2, abs(U) - 1/2)"), 1, params=0.4)
    offset, has_param = loss.offsets[0], "k" in loss.formula
    law = draft.pick("choice(-1, 1)", "choice(-2, 1, 1)", *["uniform(-k - 1, k + 1)"] * has_param)
    kinked = (f"max(e*{offset}, 0)^2", f"abs({offset} - e)*e", f"e*abs({offset})") if "choice" in law else ()
    if draft.chance(0.7):
        term = draft.pick(f"e*{offset}", f"e*{offset}^2", *kinked)
        draft.add(f"random e ~ {law}", f"f(x) = {loss.formula} + {term}")
    else:
        loss.define()
        draft.add(f"chi(z) = {draft.pick('1', 'z', '1 + z^2', '0')}")
    loss.domain(0.2)
    loss.start()
    draft.add(f"Phi(x) = {draft.pick('F', loss.distance, loss.distance + ' + 1')}")
    size = draft.pick("1/sqrt(T)", "1/(10*sqrt(T))", "1/T", "3/T", "1/20", *["1/(2*k + 1)", "k"] * has_param)
    draft.add(draft.pick("", f"step {size}", f"step {size}"))
