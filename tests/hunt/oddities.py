"""Families about poles, the edges of domains, and odd steps and noise."""

from tests.hunt.objectives import Loss, add_functions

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


def _with_param(draft, *formulas):
    if any("k" in formula for formula in formulas):
        sign = draft.pick(*_SIGNS)
        draft.add("param k", sign and f"assume {sign}")


def edges(draft):
    formula, domain = draft.pick(*_EDGED)
    draft.add("var x", f"F(x) = {formula}", domain and f"domain {domain}")
    _with_param(draft, formula, domain)
    draft.add(f"Phi(x) = {draft.pick('F', 'F', '(x - 1)^2', '(x - 1)^2', 'F + 1', '(x - 1)^2/x', 'x^2')}")
    draft.add(draft.pick("", "start x = 3/2", "start x = 1/2", "start x = 1", "start 1 < x < 3/2", "start x = 7/4"))
    if draft.chance(0.2):
        draft.add("random e ~ choice(-1, 1)", f"f(x) = F(x) + e*{draft.pick('x', '(x - 1)^2')}")
    add_functions(draft, 0.15, ("z", "z", "z^2", "z/(1 + z)"))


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
