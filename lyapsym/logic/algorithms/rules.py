"""The theorems about a method. Their formulas are spec text, which is read in the scope of the spec."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, cast

from lyapsym.language.method_assembly import STATE
from lyapsym.language.method_resolver import free_parts, names_in
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Expr, descendants
from lyapsym.language.procedure import Aim
from lyapsym.language.tree import unparse
from lyapsym.language.typed_text import (
    compared,
    conjuncts,
    minus,
    name,
    number,
    plus,
    squared,
    substituted,
    times,
    under,
)
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.obligations import Known, Obligation, Place
from lyapsym.logic.theorem import Premises, Theorem, insist, rule

_ZERO, _ONE = number(0), number(1)
_SCHEDULE, _NOTHING = ("clock", "T"), Known()


@dataclass(frozen=True)
class Kept:
    """The conditions in `known` hold at every step of every run; only up to step T if a step uses T."""

    known: Known
    checks: tuple[str, ...]
    """The ids of the spec's invariants that are among those conditions."""
    asked: tuple[Obligation, ...] = ()
    """The obligations that were proved, for a report."""


@dataclass(frozen=True)
class Runs(Kept):
    """As `Kept`, and also every step is defined and keeps to the domain."""


@dataclass(frozen=True)
class Bounded:
    """The measure of this check is at most `bound`, for every T that the spec allows."""

    check: str
    bound: Expr
    text: str
    asked: tuple[Obligation, ...]


class _Asking:
    def __init__(self, premises: Premises) -> None:
        self._premises, self.context = premises, cast(MethodContext, premises.context)
        self.asked: list[Obligation] = []

    def __call__(self, place: Place, condition: Expr, known: Known = _NOTHING, label: str = "") -> None:
        self.obligation(Obligation(place, condition, label or f"`{self.context.poser.write(condition)}`", known))

    def obligation(self, asked: Obligation) -> None:
        self._premises.require(self.context.establish(asked))
        self.asked.append(asked)


def kept_obligations(
    context: MethodContext, parts: tuple[str, ...], growth: tuple[str, ...] = ()
) -> tuple[Known, dict[str, list[Obligation]]]:
    """A part is `domain`, the id of an invariant, a condition, or a name that is to stay in the constraint set."""
    method, problem = context.method, context.problem
    written = {f"invariant.{k}": [item] for k, item in enumerate(method.invariants, 1)} | {"domain": [*problem.domain]}
    moving = {d.name: d for d in (*problem.variables, *(state.declared for state in method.states))}
    written |= {part: [context.condition(part)] for part in parts if "<" in part}
    members = frozenset(part for part in parts if part not in written)
    insist(members <= moving.keys() and not (members and (method.is_flow or not method.constraint)), "known parts")
    whole = Known(tuple(item.expr for part in parts for item in written.get(part, ())), members, "domain" in parts)
    asked: dict[str, list[Obligation]] = {part: [] for part in parts}
    earlier, rates = Known(), dict(zip(parts, growth, strict=False))
    for part in parts:
        points = [replace(name(part), shape=moving[part].shape)] if part in members else []
        conditions = [(Expr("member", (x,)), f"that `{part}` is in the constraint set") for x in points]
        for condition, label in conditions + [(item.expr, f"`{item.text}`") for item in written.get(part, ())]:
            _require_state_function(context, condition)
            asked[part].append(Obligation("start", condition, f"{label} at the start"))
            if not method.is_flow:
                later = Expr("member", (under("next", condition.args[0]),)) if points else under("next", condition)
                asked[part].append(Obligation("claim", later, f"{label} after a step", whole))
                continue
            factor = context.formula(rates.get(part, "0"), ())
            for comparison in conjuncts(condition):
                gap = _gap(context, comparison)
                change = compared(
                    _ZERO, "==" if comparison.value == "==" else "<=", plus(under("rate", gap), times(factor, gap))
                )
                asked[part].append(Obligation("claim", change, f"that the flow keeps {label}", earlier))
        added = tuple(item.expr for item in written.get(part, ()))
        earlier = Known((*earlier.conditions, *added), in_domain=earlier.in_domain or part == "domain")
    return whole, asked


def _gap(context: MethodContext, comparison: Expr) -> Expr:
    """A smooth formula with the sign of its right side less its left."""
    left, right = comparison.args
    insist(comparison.value != "!=" and not left.shape, "an invariant of a flow that orders reals")
    if left.op == "norm" and names_in(right) <= {declared.name for declared in context.problem.params}:
        return minus(squared(right), squared(left))  # The start shows that the right side is not negative.
    return minus(right, left)


def _require_state_function(context: MethodContext, formula: Expr) -> None:
    """It has one value at each state. In a flow it is continuous wherever it is defined."""
    barred = {"subgrad", "vertex", "expect"} | ({"if"} if context.method.is_flow else set())
    insist(
        not any(node.op in barred for node in descendants([formula])), f"a formula without {', '.join(sorted(barred))}"
    )


@rule
def keeps(premises: Premises, parts: tuple[str, ...], growth: tuple[str, ...]) -> Kept:
    """Conditions that hold at the start, and that a step keeps wherever all of them hold, hold at every step.

    In a flow, h >= 0 is kept if h' + c h >= 0 wherever the earlier conditions hold, as exp(c t) h then never falls.
    `growth` has the c of each part.
    """
    ask = _Asking(premises)
    known, asked = kept_obligations(ask.context, parts, growth)
    for obligation in chain(*asked.values()):
        ask.obligation(obligation)
    return Kept(known, tuple(part for part in parts if part.startswith("invariant.")), tuple(ask.asked))


@rule
def runs(premises: Premises, kept: Theorem[Kept]) -> Runs:
    """Every step is defined if it is at each known state, and the tuned values are ones that the spec allows."""
    ask = _Asking(premises)
    context, known = ask.context, kept.statement.known
    method = context.method
    insist(known.in_domain or not context.problem.domain, "a domain that is kept")
    for item in context.problem.assumptions:
        if names_in(item.expr) & context.tuned.keys():
            ask("start", item.expr, label=f"`{item.text}` for the tuned values")
    ask("start", Expr("defined", (_ZERO,)), label="that the first values are defined")
    for each, update in method.updates.items():
        value = update.expr if method.is_flow else under("next", replace(name(each), shape=update.expr.shape))
        ask("claim", Expr("defined", (value,)), known, f"that the step of `{each}` is defined")
    return Runs(known, kept.statement.checks)


def quantity_of(aim: Aim) -> tuple[Expr, bool]:
    """What a potential has to bound, and whether that is the square of the measure.

    The mean of a norm, over noise or over steps, is at most the root of the mean of its square.
    """
    measured = aim.quantity.expr
    return (squared(measured), True) if measured.op == "norm" else (measured, False)


def _aim(ask: _Asking, check: str, bound: str) -> tuple[Aim, Expr, Expr, Expr]:
    """With its quantity, the bound that is stated, and the bound on the quantity that gives it."""
    context = ask.context
    aim = context.method.aims[check]
    stated = aim.bound.expr if aim.bound else context.formula(bound, ("T",))
    quantity, is_square = quantity_of(aim)
    if is_square:
        ask("end", compared(_ZERO, "<=", stated))
    return aim, quantity, stated, squared(stated) if is_square else stated


@rule
def potential_bound(
    premises: Premises,
    defined: Theorem[Runs],
    check: str,
    bound: str,
    potential: str,
    factor: str,
    first: str,
    envelope: str,
    weight: str,
    offset: str,
    base: str,
) -> Bounded:
    """Let U be the potential, q the factor, b the envelope, c the weight, o the offset and m the measure.

    If U <= `first` at the start and E[next(U)] <= q U with q >= 0, then E[U] <= b(k) at each step k >= 1, provided that
    q(0) `first` <= b(1) and q(k) b(k) <= b(k + 1). With c m <= U + o at step T and c > 0, E[m] <= (b(T) + o)/c.

    For `mean` and `best`, q = 1, and a step lowers U by (c(k + 1) - c(k)) m, where c rises from c(0) = 0. With
    0 <= U + o at step T, these add up to at most b + o. For `mean`, c(k) = k. A flow has q = 1 and derivatives.

    With the base 1, `first` bounds what the first step leads to, and the induction starts from there.

    Means of means need U to be bounded below. It is at step T, if m >= 0, and so by the step at all earlier ones.
    """
    ask = _Asking(premises)
    context, known = ask.context, defined.statement.known
    method, clock, horizon = context.method, name(context.method.clock), name("T")
    aim, measure, stated, limit = _aim(ask, check, bound)
    energy, level = context.formula(potential, STATE), context.formula(first, ("T",))
    shrink, ceiling, scale, shift = (context.formula(text, _SCHEDULE) for text in (factor, envelope, weight, offset))
    _require_state_function(context, energy)
    insist(not any(node.op == "expect" for node in descendants([measure])), "a measure with no mean in it")
    is_last, is_mean = aim.over == "last", bool(aim.mean) and method.draws

    def at(formula: Expr, time: Expr) -> Expr:
        return substituted(formula, {method.clock: time})

    insist(base == "0" or (base == "1" and not method.is_flow), "the base 0 or 1")
    steps: Place = "later" if base == "1" else "step"
    if shrink.value == 1:
        insist(ceiling is level, "an envelope that is the first level")
    else:
        insist(is_last and not method.is_flow, "the factor 1")
        ask(steps, compared(_ZERO, "<=", shrink), known)
        ask("start", compared(level if base == "1" else times(at(shrink, _ZERO), level), "<=", at(ceiling, _ONE)))
        ask("later", compared(times(shrink, ceiling), "<=", at(ceiling, plus(clock, _ONE))))
    spent: Any = _ZERO
    if not is_last:
        insist(aim.over == "best" or weight == method.clock, "equal weights for a mean")
        _require_state_function(context, scale)
        gain = under("rate", scale) if method.is_flow else minus(at(scale, plus(clock, _ONE)), scale)
        ask("start", compared(at(scale, _ZERO), "==", _ZERO))
        ask("step", compared(_ZERO, "<=", gain))
        spent = measure if weight == method.clock else times(gain, measure)
    later = under("rate" if method.is_flow else "next", energy)
    later = under("expect", later) if is_mean else later
    kept = _ZERO if method.is_flow else times(shrink, energy)
    later = later if is_last else plus(later, spent)
    ask("start", compared(later if base == "1" else energy, "<=", level))
    ask(steps, compared(later, "<=", kept), known)
    if is_mean:
        ask("end" if is_last else "step", compared(_ZERO, "<=", measure), known)
    total = energy if shift.value == 0 else plus(energy, shift)
    ask("end", compared(times(scale, measure) if is_last else _ZERO, "<=", total), known)
    ask("end", compared(_ZERO, "<", at(scale, horizon)))
    ask("end", compared(plus(ceiling, shift), "<=", times(scale, limit)))
    return Bounded(check, stated, aim.bound.text if aim.bound else unparse(parse_formula(bound)), tuple(ask.asked))


@rule
def unrolled_bound(premises: Premises, defined: Theorem[Runs], check: str, bound: str) -> Bounded:
    """For one T and no noise, a bound that holds at the end of the unrolled run."""
    ask = _Asking(premises)
    aim, measure, stated, limit = _aim(ask, check, bound)
    insist(not any(node.op == "expect" for node in free_parts(measure)), "a measure with no mean in it")
    whole = measure if aim.over == "last" else Expr(aim.over, (measure,))
    ask("run", compared(whole, "<=", limit), label="the bound for the unrolled run")
    return Bounded(check, stated, aim.bound.text if aim.bound else unparse(parse_formula(bound)), tuple(ask.asked))
