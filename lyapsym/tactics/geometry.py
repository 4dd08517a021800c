"""Writes notes on what a rate says about the shape of F. No result rests on them."""

from collections.abc import Callable, Iterator

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, at_most, below, equal
from lyapsym.calculus.decay import Decay, Sure, initial_value, terms_of, time_kink
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.formulas import Formulas
from lyapsym.calculus.scalars import LEVEL, TIME
from lyapsym.calculus.simplify import factor, merge_powers, tidy
from lyapsym.logic.potential import Potential

_OBJECTIVE = sympy.Symbol("F")


def rate_in_objective(potential: Potential) -> Expr:
    """The spec's rate R, with the symbol `LEVEL` in place of F."""
    setting = potential.setting
    rate = Formulas(setting.model.layout, objective=LEVEL).scalar(setting.problem.functions["R"].expr).value
    if not rate.has(LEVEL) and not setting.model.moves(share := factor(rate / potential.objective.value)):
        return LEVEL * share
    return rate


def geometry_notes(potential: Potential) -> Iterator[str]:
    """Yields a note on the condition that the rate amounts to and, for a product, on how "flow descent" recovers it."""
    setting = potential.setting
    show = setting.model.show
    if setting.problem.flow_potential is not None:
        yield (
            "This rate holds from every start exactly when `dot(grad(V), grad(F)) >= F`, "
            f"for `V = {show(tidy(potential.rate.value))}`: `F` is linearizable."
        )
        return
    rate = rate_in_objective(potential)

    def sure(condition: Condition) -> bool:
        return bool(setting.decider.quickly([*setting.domain, below(0, LEVEL), at_most(0, TIME)], condition))

    def with_objective(expr: Expr) -> str:
        return show(expr.xreplace({LEVEL: _OBJECTIVE}))

    yield _condition_note(rate, sure, with_objective, setting.model.moves(rate))
    terms = [] if time_kink(rate) else terms_of(rate, sure)
    if len(terms) == 1 and not setting.model.moves(_clock(terms[0])) and not _clock(terms[0]).has(LEVEL):
        yield _product_note(terms[0], with_objective)


def _condition_note(rate: Expr, sure: Sure, show: Callable[[Expr], str], uses_point: bool) -> str:
    start = initial_value(rate, sure)
    if start is S.Infinity or time_kink(rate) or tidy(start - LEVEL) != 0:
        return (
            "Geometrically, the rate amounts to `dot(grad(Phi), grad(F)) >= g(F)`: "
            "a PŁ-type inequality with the potential in place of `F` on the left."
        )
    speed = merge_powers(tidy(-initial_value(differentiate(rate, TIME), sure)))
    if speed.has(-S.Infinity) or sure(at_most(speed, 0)):
        return "Geometrically, the start of the rate says nothing of the gradient: it does not fall at first."
    inequality = f"`norm(grad(F))^2 >= {show(speed)}`"
    scale, exponent = speed.as_coeff_exponent(LEVEL)
    kind = "the gradient inequality"
    if not uses_point and not scale.has(LEVEL):
        kind = "the PŁ condition" if exponent == 1 else "the KŁ condition"
    # The solution of z' = -speed(z) is the one rate that a shift in time does not change.
    drift = speed * differentiate(rate, LEVEL) + differentiate(rate, TIME)
    solves_it = not uses_point and (tidy(drift) == 0 or sure(equal(drift, 0)))
    return f"Geometrically, the rate {'amounts to' if solves_it else 'needs'} {kind} {inequality}."


def _clock(term: Decay) -> Expr:
    return sympy.exp(-term.rate * TIME) * sympy.Mul(*((a + b * TIME) ** p for (a, b), p in term.factors))


def _product_note(term: Decay, show: Callable[[Expr], str]) -> str:
    height, inverse = sympy.Symbol("h0"), None
    if not term.factors and term.rate != 0:
        inverse = sympy.log(height / sympy.Symbol("z")) / term.rate
    elif term.rate == 0 and len(term.factors) == 1:
        (((a, b), p),) = term.factors
        inverse = ((sympy.Symbol("z") / height) ** (1 / p) - a) / b
    time = f"`s = {show(inverse)}`" if inverse is not None else "`s` solving `h0*r(s) == z`"
    later = _clock(term).xreplace({TIME: sympy.Symbol("s")})
    return (
        f"The rate is a product `h*r(t)` with `h = {show(term.scale)}`. Let `h0` be `h` at the start, and take "
        f"`g(z) = 1/((exp(1) + s)*log(exp(1) + s)^2)` with {time}. Then the flow descent theorem recovers "
        f"`F <= {show(height * later)}` at time `t = (exp(1) + s)*log(exp(1) + s)^2`."
    )
