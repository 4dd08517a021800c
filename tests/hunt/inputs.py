"""Families about what comes from outside the formulas: `--set`, laws of noise, and assumptions on F."""

import numpy as np

from tests.hunt import claims, objectives, oddities
from tests.hunt.instance import Instance
from tests.hunt.reading import Spec
from tests.hunt.search import Space

_VALUES = ("1", "2", "0", "1/2", "3/2", "sqrt(2)", "-1")
_RESULT_VALUES = {"T": ("1", "2", "7", "40"), "delta": ("0.1", "1/2", "0.9"), "Phi0": ("3", "7/2", "40")}
AVERAGED = {
    "normal": (
        *("exp(U*e)", "cos(U + e)", "e*sin(U*e + 1)", "e^2*cosh(U - e/2)", "sin(U + e)^2", "exp(e)*cos(U + 2*e)"),
        *("(sin(U*e) - e)^2", "e^3*sinh(U*e)"),
    ),
    "uniform(-1, 2)": (
        *("abs(U - e)", "max(U + 2*e, 0)^2", "if(e < U, e, U^2)", "min(e, U)*abs(e)", "e*exp(U - e)", "cos(U + e)^2"),
        *("e^2*sin(U + 2*e)*exp(e)", "max(e, U)*exp(e)", "if(0 < e < U, 1, 0)"),
    ),
}
# Each has a mean that is least at U = 0, with this value.
_SAMPLE_LOSSES = (
    *(("normal", "U^2*exp(e)", "0"), ("normal", "U^2 + U*sin(e)", "0"), ("normal", "cosh(U + e)", "exp(1/2)")),
    *(("normal", "U^2*(1 + cos(e))", "0"), ("normal", "U^2 - cos(U + e)", "-exp(-1/2)")),
    *(("uniform(-1, 1)", "abs(U - e)", "1/2"), ("uniform(-1, 1)", "U^2 + abs(U - e)", "1/2")),
    *(("uniform(-1, 1)", "U^2*max(e, 0)", "0"), ("uniform(-1, 1)", "U^2*exp(e) + U*e", "0")),
    *(("uniform(-1, 1)", "(U - e)*abs(U - e)*U", "0"), ("uniform(-1, 1)", "U^2 + if(e > 0, U, -U)", "0")),
)
# Each holds of every function in the class beside it.
_ASSUMPTIONS = (
    ("norm(grad(F))^2 >= 2*mu*F", "pl(mu)"),
    ("F >= mu*norm(w - v)^2/2", "quadratic_growth(mu)"),
    ("dot(grad(F), w - v) >= F", "star_convex"),
    ("dot(grad(F), w - v) >= mu*norm(w - v)^2", "one_point_convex(mu)"),
    ("norm(grad(F))^2 <= 2*L*F", "smooth(L)"),
    ("F <= L*norm(w - v)^2/2", "smooth(L)"),
    ("-L*I(d) <= hess(F) <= L*I(d)", "generalized_smooth(L, 0)"),
)


def _is_allowed(text):
    spec = Spec(text)
    instance = Instance(spec, dict.fromkeys(spec.sizes, 2))
    with np.errstate(all="ignore"):
        return Space(instance, instance.conditions(spec.lines["assume"]), np.random.default_rng(0)).points.size > 0


def settings(draft):
    """Another family's spec, with some of its names fixed."""
    others = objectives.noise, objectives.region, objectives.rate, objectives.vector, objectives.by_class
    draft.pick(*others, oddities.steps, oddities.steps, claims.gaussian)(draft)
    draft.false.clear()
    spec = Spec(draft.text)
    for size in spec.sizes:
        draft.add(f"# --set {size}={draft.pick(1, 1, 2, 3)}")
    for name in (name for item in spec.declared("param") if item.kind == "real" for name in item.names):
        line = f"# --set {name}={draft.pick(*_VALUES)}"
        draft.add(line * (name not in spec.lines["step"] and _is_allowed(f"{draft.text}{line}\n")))
    for name, values in () if spec.lines["claim"] else _RESULT_VALUES.items():
        if draft.chance(0.6) and not (name == "Phi0" and (spec.lines["start"] or "F is" in draft.text)):
            draft.add(f"# --set {name}={draft.pick(*values)}")


def mean_claim(draft):
    law = draft.pick(*AVERAGED)
    left = f"E[{draft.pick(*AVERAGED[law]).replace('U', draft.pick('x', 'x', '(x - 1/2)', '(2*x)'))}]"
    draft.add("var x", f"random e ~ {law}", f"domain {draft.pick('-1 <= x <= 1', '0 <= x <= 2', '-2 <= x <= 1/2')}")
    above = draft.chance(0.5)
    draft.add(f"claim {left} {'<=' if above else '>='} {draft.constant(left, '1', 'claim.1', above, 0.5)}")


def mean_loss(draft):
    law, sample, least = draft.pick(*_SAMPLE_LOSSES)
    loss = objectives.Loss(draft, (sample,), 1, params=0)
    weight = loss.formula.partition("*")[0]
    draft.add(f"random e ~ {law}", f"f(x) = {loss.formula}", f"minimum {weight}*({least})" * (least != "0"))
    draft.add(f"Phi(x) = {loss.distance}", f"g(z) = {draft.pick('z', 'z/2', '3*z', '5*z')}")
    loss.start()


def assumed(draft):
    draft.add("var w : vector(d)", "param v : vector(d)", "param mu, L", "assume 0 < mu < L", "minimizer v")
    draft.add(f"F is {draft.pick('convex', 'smooth(L)', 'smooth(L)', 'convex, smooth(L)')}")
    draft.add(*(f"assume {text} # as {example}" for text, example in draft.random.sample(_ASSUMPTIONS, 2)))
    draft.add(
        f"Phi(w) = {draft.pick('F', 'norm(w - v)^2/2')}", f"g(z) = {draft.pick('1', '2*mu', '2.01*mu', 'mu/L')}*z"
    )
    draft.add(draft.pick("", "start norm(w - v) <= 1"), draft.pick("", "", "domain norm(w - v) < 2"))
    draft.add(draft.pick("", "psi(z) = 2*L*z", "psi(z) = 1.99*L*z"), draft.pick("", "", "chi(z) = 1", "step 1/L"))
