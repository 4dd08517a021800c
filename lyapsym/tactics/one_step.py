"""The one-step form: an inequality proved for a whole step w+ = w - eta grad F(w) from S(Phi0) into the domain.

If Phi(w+) <= Phi(w) - a g(F(w)), then mean g <= Phi0/(a T). If Phi(w+) <= q Phi(w), then Phi(w_T) <= q^T Phi0.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from sympy import Expr, S, symbols

from lyapsym.calculus.conditions import at_most, below
from lyapsym.calculus.model import Model
from lyapsym.calculus.scalars import LEVEL, apply
from lyapsym.calculus.simplify import tidy
from lyapsym.calculus.terms import approximately, from_term
from lyapsym.calculus.words import Atom, Trace
from lyapsym.kernel.goal import Effort
from lyapsym.kernel.terms import variables
from lyapsym.logic.context import Context
from lyapsym.logic.established import Fact
from lyapsym.logic.facts import by_cases, from_goals, standing
from lyapsym.logic.method import GD
from lyapsym.logic.runs import RATIO, TERM
from lyapsym.logic.scope import BEND, BOUND, CAP, INITIAL, NEXT, POTENTIAL
from lyapsym.logic.steps import caps, whole_step
from lyapsym.prove.atoms import is_transcendental
from lyapsym.tactics import unrolling
from lyapsym.tactics.chains import applied, lemma, rising, tried
from lyapsym.tactics.constants import EVERYWHERE, Raised
from lyapsym.tactics.descent import KAPPA
from lyapsym.tactics.drafts import Draft
from lyapsym.tactics.estimate.child_tasks import LineSearch
from lyapsym.tactics.estimate.envelope import STEP
from lyapsym.tactics.inference import Bound, Wanted
from lyapsym.tactics.results import FLOOR, LINEAR, RECIPROCAL, Result, speed_through
from lyapsym.tactics.unrolling import GAIN, HEIGHT, MU, Descent

if TYPE_CHECKING:
    from lyapsym.tactics.portfolio import Tactics

_LEAST_GAIN, _GAIN_WORTH_EFFORT = 1.25, 2.0
"""How many times faster than by Taylor's bound a measured step must be, to be tried at all and with more effort."""
_HIGHEST_DEGREES = {1: 64, 2: 12, 3: 6, 4: 6}
"""The highest degree of the potential after a step that is worth a proof, for each number of coordinates."""
_MULTIPLE = symbols("$multiple")


def after_step(context: Context, step: Expr) -> Expr:
    return context.after_step(GD, step)(context.potential.value)


class OneStep:
    def __init__(self, tactics: "Tactics", step: Expr) -> None:
        self._tactics, self._context, self._constants, self._step = tactics, tactics.context, tactics.constants, step
        self._level, self._potential = tactics.first.value, tactics.potential.value
        self._after = after_step(self._context, step)

    def _descent(self, speed: Expr, label: str, likely: Sequence[Expr], effort: Effort, infers: bool) -> Descent | None:
        """Proves that one step lowers Phi by a multiple of `speed`, which is TERM (for g(F)) or POTENTIAL; or None."""
        context, level, fall = self._context, self._level, self._potential - self._after
        quantity = self._constants.progress if speed == TERM else self._potential
        where = self._constants.level_set(level if context.setting.domain or level.is_number else EVERYWHERE)
        bound = self._tactics.inference.first_proved(Wanted(label, where, (quantity,), fall), likely, effort)
        if infers and not bound:
            bound = self._constants.on_level(Wanted(label, (), (quantity,), fall), level, effort)
        if bound is None or bound.value == 0:
            return None
        value = context.objective.value
        sign = (
            rising(context, context.potential.g.value, value, value)
            if speed == TERM
            else standing(context, "potential")
        )
        draft = Draft(context, {INITIAL: level, CAP: level, _MULTIPLE: bound.value})
        draft.supports += [bound.fact, sign, self._never_rises(bound, quantity, sign)]
        given = [*draft.assume(below(0, _MULTIPLE), at_most(INITIAL, CAP))[:1], draft.define(GAIN, 1 / _MULTIPLE)]
        low = []
        for face in (face for face in context.setting.domain if not caps(context.setting, face, self._potential)):
            capped = self._constants.level_set(level)[len(context.setting.domain) :]
            within = tried(
                from_goals, context, capped, face, label="the level set lying in the domain", effort=Effort.QUICK
            )
            if not (fact := within or self._tactics.region.lands(face, self._step, effort, [])):
                return None
            low += [face] if within else []
            draft.supports.append(fact)
        descent = Descent(draft, whole_step(context, self._step, draft.argument(), tuple(low)), speed)
        draft.show(below(0, GAIN), given)
        draft.show(descent.claim, [*given, at_most(speed, _MULTIPLE * (POTENTIAL - NEXT))])
        return descent

    def _never_rises(self, bound: Bound, quantity: Expr, sign: Fact) -> Fact:
        """The fact that a step never raises Phi. A multiple that depends on Phi needs a separate case where Phi is
        0."""
        context, potential, (q, h, x, y) = self._context, self._potential, symbols("$q $h $x $y")
        falls = lemma(context, [at_most(q, h * (x - y)), at_most(0, q), below(0, h)], at_most(y, x))
        values = {q: quantity, h: bound.value, x: potential, y: self._after}
        if not isinstance(bound, Raised):
            return applied(context, falls, values, [bound.fact, sign], [below(0, bound.value)])
        function, unsolved = bound.general.value, [below(0, potential)]
        grows = applied(
            context, from_goals(context, (below(0, LEVEL),), below(0, function)), {LEVEL: potential}, (), unsolved
        )
        above = applied(context, falls, values | {h: apply(function, potential)}, [bound.general.fact, sign, grows])
        where = (*self._constants.level_set(self._level), at_most(potential, 0))
        at_zero = from_goals(context, where, at_most(self._after, potential), label="a step not raising `Phi` from 0")
        return by_cases(context, potential, above, at_zero)

    def mean(self, likely_gains: Sequence[Expr], effort: Effort) -> Iterator[Result]:
        label = "`Phi(w_next) <= Phi - a*g(F)`"
        if descent := tried(self._descent, TERM, label, [1 / gain for gain in likely_gains], effort, True):
            draft = descent.draft
            draft.names[BOUND] = tidy(draft.meaning(INITIAL * _MULTIPLE)) / self._context.setting.steps
            draft.assume(at_most(unrolling.mean_limit(descent), BOUND))
            proof = (f"A step from `S(Phi0)` satisfies {label}.", "Summing over the steps gives the bound.")
            yield Result(
                self._tactics.guarantee(unrolling.summed(descent)),
                "GD one-step descent",
                RECIPROCAL,
                proof,
                (INITIAL, GAIN),
            )

    def last(self, likely_factors: Sequence[Expr], effort: Effort, infers: bool = True) -> Iterator[Result]:
        label = "`Phi(w_next) <= q*Phi`"
        descent = tried(self._descent, POTENTIAL, label, [tidy(1 / (1 - q)) for q in likely_factors], effort, infers)
        height = descent and self._constants.height(self._level)
        if descent and height and (speed := speed_through(height.value, S.Zero)) != FLOOR:
            run = unrolling.geometric(descent, *unrolling.ratio_above(descent.draft, 1 - GAIN))
            proof = (f"A step from `S(Phi0)` satisfies {label}, so `Phi(w_T) <= q^T*Phi0`.", HEIGHT)
            theorem = self._tactics.guarantee(unrolling.at_last_point(descent.draft, run, height))
            yield Result(theorem, "GD one-step contraction", speed, proof, (INITIAL, RATIO), height.value)


def one_step_results(tactics: "Tactics", earlier: Sequence[Result]) -> Iterator[Result]:
    """Yields the results of the one-step form that may improve on `earlier`, which are those of `descent.py`."""
    setting = tactics.setting
    classes, own = setting.decider.classes, setting.own_step
    smoothness, mu = classes.constant("smooth"), classes.constant("strongly_convex")
    descents = [result for result in earlier if result.rate.method == GD]
    linear = next((result for result in descents if result.speed == LINEAR), None)
    # A potential that is made of F gains little from a class's one-step inequality, and its goals are far larger.
    is_explicit = tactics.objective.value not in tactics.potential.value.free_symbols
    if own is not None and not own.has(setting.steps) and setting.decider.quickly([], below(0, own)):
        form, effort = OneStep(tactics, own), Effort.QUICK if descents else Effort.NORMAL
        known = [(1 - own * c) ** 2 for c in (mu, smoothness) if mu is not None and smoothness is not None]
        if linear and setting.model.has_formula and not setting.model.has_coordinates and _is_quadratic(tactics):
            known = [tidy((1 - own * c) ** 2) for c in _extreme_curvatures(linear)]
        is_by_class = not setting.model.has_formula and is_explicit
        is_small = is_by_class or (setting.model.has_formula and (_is_quadratic(tactics) or effort_for_step(tactics)))
        last = list(form.last(known, effort)) if not descents or (linear and is_small) else []
        yield from last
        if is_by_class or not (last or descents):
            yield from form.mean([own], effort)
    elif own is None and classes.is_convex and smoothness is not None and is_explicit:
        yield from OneStep(tactics, 1 / smoothness).mean([1 / smoothness], Effort.QUICK)
        if mu is not None:
            yield from _balanced(tactics, mu, smoothness, Effort.NORMAL)
    elif own is None and linear and setting.model.has_formula:
        yield from _improved(tactics, linear)


def _is_quadratic(tactics: "Tactics") -> bool:
    model = tactics.setting.model
    return degree(tactics.potential.value, model) == degree(tactics.objective.value, model) == 2


def _extreme_curvatures(linear: Result) -> tuple[Expr, Expr]:
    """The least and the greatest curvature of a quadratic, read from the constants of a linear result."""
    known = linear.rate.names
    return tidy(known[MU] / 2), tidy(known[BEND] * known[KAPPA])


def _balanced(tactics: "Tactics", least: Expr, greatest: Expr, effort: Effort) -> Iterator[Result]:
    """Yields the result for the step 2/(least + greatest), which shrinks the flattest and steepest directions alike."""
    factor = tidy(((greatest - least) / (greatest + least)) ** 2)
    return OneStep(tactics, tidy(2 / (greatest + least))).last([factor], effort, infers=False)


def _improved(tactics: "Tactics", linear: Result) -> Iterator[Result]:
    """Yields a result with a longer step than `linear` has, if it gains enough and the goal is small enough."""
    level, known, step = tactics.first.value, linear.rate.names, linear.rate.step
    least, greatest = _extreme_curvatures(linear)
    if least == greatest:
        return
    if _is_quadratic(tactics):
        yield from _balanced(tactics, least, greatest, Effort.QUICK)
        return
    if step is None or not (step * least).is_number or (most := effort_for_step(tactics)) is None:
        return
    where = tactics.constants.level_set(level if level.is_number else EVERYWHERE)
    wanted = Wanted("", where, (after_step(tactics.context, from_term(STEP)),), tactics.potential.value)
    posed = tactics.inference.envelope(wanted)
    best = posed and tactics.evidence.measure(posed[0], LineSearch(approximately(step)))
    if isinstance(best, tuple):
        longer, factor = map(from_term, best)
        known_factor = max(approximately(1 - known[GAIN] * known[MU]), 0.0)
        if factor < known_factor**_LEAST_GAIN:
            effort = most if factor < known_factor**_GAIN_WORTH_EFFORT else Effort.QUICK
            yield from OneStep(tactics, longer).last([factor], effort, infers=False)


def effort_for_step(tactics: "Tactics") -> Effort | None:
    """The effort to spend on the inequality for a whole step. None if it has params or is too large."""
    model, objective, potential = tactics.setting.model, tactics.objective.value, tactics.potential.value
    posed = model.has_coordinates and tactics.inference.envelope(Wanted("", (), (potential, objective)))
    if not posed or posed[0].params:
        return None
    before, after = posed[0].quantities[0], degree(potential, model) * (degree(objective, model) - 1)
    if after > _HIGHEST_DEGREES.get(len(variables(*posed[0].quantities)), 0):
        return None
    return Effort.QUICK if is_transcendental(before) else Effort.NORMAL


def degree(expr: Expr, model: Model) -> int:
    """The degree of an expression in the vars. A part that is not a polynomial counts as 4."""
    if not model.moves(expr):
        return 0
    if isinstance(expr, Atom) and isinstance(expr.meaning, Trace):
        return sum(letter.upright in model.variable_keys for letter in expr.meaning.word) or 4
    if expr.is_Add or expr.is_Mul:
        return (max if expr.is_Add else sum)(degree(part, model) for part in expr.args)
    if expr.is_Pow and expr.exp.is_Integer:
        return abs(expr.exp.p) * degree(expr.base, model)
    return 1 if expr.is_Symbol else 4
