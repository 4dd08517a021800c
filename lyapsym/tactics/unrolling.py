"""Turns what one step does to the potential into a bound after T steps, by choosing the function U of an induction.

| one step | U |
| --- | --- |
| Phi+ <= Phi - a g(F) + n | Phi + a SUM - n k, or with Ville's inequality Phi + a SUM + n (T - k) |
| Phi+ <= q Phi + n | q^(T - k) (Phi - n/(1 - q)) |
| Phi+ <= Phi - c Phi^(1 + p) | none: Phi lies below the solution of x' = -c x^(1 + p) |
"""

from dataclasses import dataclass

import sympy
from sympy import Expr, S, symbols

from lyapsym.calculus.conditions import Condition, at_most, below, equal
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.scalars import LEVEL, Greatest, apply
from lyapsym.calculus.simplify import length, tidy
from lyapsym.logic.facts import standing
from lyapsym.logic.runs import FIRST_POWER, RATIO, TERM, Affine, Run, comparison, induction, ville
from lyapsym.logic.scope import BOUND, CAP, COUNT, DESCENT, INITIAL, LOSS, POTENTIAL, POWER, SUM
from lyapsym.logic.steps import Step
from lyapsym.logic.theorem import Theorem
from lyapsym.logic.weakening import Bounded, weakening
from lyapsym.tactics.chains import applied, lemma, rising
from lyapsym.tactics.constants import Contraction
from lyapsym.tactics.drafts import Draft, positive
from lyapsym.tactics.inference import Bound

GAIN, NOISE, MU, EXCESS, FLOOR_LEVEL, BETA = symbols("$a $noise $mu $p $floor $beta")
_SLACK, _FACTOR, _TOP, _HEIGHT, _OFFSET, _PACE = symbols("$slack $factor $top $height $offset $pace")
_LONGEST_FACTOR = 120
"""The longest formula whose sign is worth a search."""
HEIGHT = "On the level set `F <= Z(Phi)`, which turns this into the bound on `F`."


@dataclass(frozen=True)
class Descent:
    """A step whose draft proves `upper <= Phi - GAIN*speed + noise`, with GAIN > 0 and noise >= 0."""

    draft: Draft
    step: Theorem[Step]
    speed: Expr = DESCENT
    noise: Expr = S.Zero

    @property
    def claim(self) -> Condition:
        return at_most(self.step.statement.upper, POTENTIAL - GAIN * self.speed + self.noise)

    @property
    def signs(self) -> list[Condition]:
        return [below(0, GAIN), *[at_most(0, self.noise)] * (self.noise != 0)]

    @property
    def capped(self) -> list[Condition]:
        return [at_most(INITIAL, CAP), at_most(POTENTIAL, CAP)] * self.step.statement.is_capped

    def copy(self) -> "Descent":
        return Descent(self.draft.copy(), self.step, self.speed, self.noise)


def _with_term(descent: Descent) -> list[Condition]:
    context = descent.draft.context
    descent.draft.names[TERM] = apply(context.potential.g.value, context.objective.value)
    return [descent.claim, *descent.signs, at_most(0, TERM), *[at_most(TERM, descent.speed)] * (descent.speed != TERM)]


def mean_limit(descent: Descent) -> Expr:
    return INITIAL / (GAIN * descent.draft.context.setting.steps) + descent.noise / GAIN


def summed(descent: Descent, *room: Condition) -> Theorem[Bounded]:
    """Bounds the mean of g by summing the steps.

    The draft must prove `mean_limit <= BOUND`. The conditions `room` keep a run that may rise below its level.
    """
    draft, function = descent.draft, POTENTIAL + GAIN * SUM - descent.noise * COUNT
    using, steps = [*_with_term(descent), *descent.capped, *room], draft.context.setting.steps
    if room:
        using.append(at_most(Affine(function, steps).now, INITIAL))
    run = induction(draft.context, descent.step, function, False, draft.argument(*using))
    return _mean_of_g(descent, run, mean_limit(descent))


def summed_by_chance(descent: Descent, *room: Condition) -> Theorem[Bounded]:
    """Bounds the mean of g with probability 1 - delta, by Ville's inequality.

    The draft must prove `CAP/(GAIN*T) <= BOUND`, and `room` must give `INITIAL + noise*T <= delta*CAP`.
    """
    draft, steps = descent.draft, descent.draft.context.setting.steps
    function = POTENTIAL + GAIN * SUM + descent.noise * (steps - COUNT)
    run = ville(draft.context, descent.step, function, CAP, draft.argument(*_with_term(descent), *room))
    return _mean_of_g(descent, run, CAP / (GAIN * steps))


def _mean_of_g(descent: Descent, run: Theorem[Run], limit: Expr) -> Theorem[Bounded]:
    draft = descent.draft
    argument = draft.argument(below(0, GAIN), at_most(0, POTENTIAL), at_most(limit, BOUND))
    return weakening(draft.context, run, "mean_g", 1 / (GAIN * draft.context.setting.steps), argument)


def contracts(draft: Draft, contraction: Contraction) -> Condition:
    """Defines MU and EXCESS in the draft, and proves and returns `MU*Phi^(1 + p) <= D`."""
    draft.names |= {_SLACK: contraction.slack, EXCESS: contraction.p}
    draft.supports += [contraction.fact, standing(draft.context, "admissible")]
    given = [draft.define(MU, 1 / _SLACK, contraction.mu), *draft.assume(below(0, MU))]
    quantity, name = POTENTIAL ** (1 + _excess(draft)), symbols("$x")
    general = lemma(draft.context, [*given, at_most(name, _SLACK * DESCENT)], at_most(MU * name, DESCENT))
    where = [*given, at_most(quantity, _SLACK * DESCENT)]
    draft.supports.append(applied(draft.context, general, {name: quantity}, (), where))
    return at_most(MU * quantity, DESCENT)


def _excess(draft: Draft) -> Expr:
    return draft.names[EXCESS] if draft.names[EXCESS].is_Rational else EXCESS


def ratio_above(draft: Draft, factor: Expr) -> list[Condition]:
    """Defines RATIO as the factor, or 0 where that is negative. Returns that it is at least both."""
    setting, value = draft.context.setting, tidy(draft.meaning(factor))
    if length(value) <= _LONGEST_FACTOR and setting.decider.quickly(setting.result_ranges(value), at_most(0, value)):
        draft.names[RATIO] = value
        return draft.assume(at_most(factor, RATIO), at_most(0, RATIO))
    given = [
        draft.define(_FACTOR, factor, value),
        draft.define(RATIO, Greatest(_FACTOR, S.Zero), Greatest(value, S.Zero)),
    ]
    return [draft.show(at_most(factor, RATIO), given), draft.show(at_most(0, RATIO), given[1:])]


def geometric(descent: Descent, *contraction: Condition) -> Theorem[Run]:
    """Proves that Phi falls like RATIO^T without noise. `contraction` gives `upper <= RATIO*Phi` and `upper <= Phi`."""
    step, draft = descent.step, descent.draft
    using = [descent.claim, *descent.signs, at_most(0, POTENTIAL), *descent.capped, *contraction]
    return induction(draft.context, step, POWER * POTENTIAL, step.statement.rests, draft.argument(*using))


def geometric_by_chance(descent: Descent, *using: Condition) -> Theorem[Run]:
    draft, general = descent.draft, [descent.claim, *descent.signs, at_most(0, POTENTIAL)]
    return ville(draft.context, descent.step, POWER * POTENTIAL, CAP * FIRST_POWER, draft.argument(*general, *using))


def along_curve(descent: Descent, contraction: Contraction) -> Theorem[Run]:
    """Bounds Phi by the solution of x' = -c x^(1 + p). It serves for the flow, and for GD with p > 0."""
    draft, step, context = descent.draft, descent.step, descent.draft.context
    falls, p, is_flow = contracts(draft, contraction), _excess(draft), step.statement.method.is_continuous
    rate, given = (MU, [falls]) if is_flow else (GAIN * MU, [falls, descent.claim, below(0, GAIN)])
    if p == 0:
        curve = INITIAL * sympy.exp(-MU * COUNT)
        return comparison(
            context, step, curve, draft.argument(falls, below(0, MU), at_most(curve, POTENTIAL), at_most(INITIAL, CAP))
        )
    signs = [*draft.assume(*positive(INITIAL, *[EXCESS] * (p == EXCESS))), *positive(*sympy.Mul.make_args(rate))]
    if draft.names[INITIAL].is_Rational and draft.meaning(INITIAL**p).is_Rational:
        names, curve = [draft.define(_PACE, rate * p * INITIAL**p)], INITIAL * (1 + _PACE * COUNT) ** (-1 / p)
    else:
        names = [draft.define(_OFFSET, INITIAL**-p), draft.define(_PACE, rate * p)]
        curve = (_OFFSET + _PACE * COUNT) ** (-1 / p)
    constants = [*signs, *names]
    claim = _below_curve(draft, step.statement.upper - POTENTIAL, curve, rate, given, constants)
    falling = (
        [] if is_flow else [draft.show(at_most(step.statement.upper, POTENTIAL), [*given[1:], at_most(0, DESCENT)])]
    )
    capped = descent.capped[:1]
    return comparison(context, step, curve, draft.argument(*constants, *capped, claim, *falling))


def _below_curve(
    draft: Draft, change: Expr, curve: Expr, rate: Expr, given: list[Condition], constants: list[Condition]
) -> Condition:
    """Proves that wherever Phi is above the curve, it falls at least as fast as the curve does."""
    context, p, time = draft.context, _excess(draft), [*constants, at_most(0, COUNT)]
    low, high, slope, first, second = symbols("$low $high $slope $first $second")
    rises = [below(0, low), at_most(low, high), *positive(*[EXCESS] * (p == EXCESS))]
    monotone = lemma(context, rises, at_most(low ** (1 + p), high ** (1 + p)))
    where = [at_most(curve, POTENTIAL), *time]
    above = applied(context, monotone, {low: curve, high: POTENTIAL}, [lemma(context, time, below(0, curve))], where)
    values = {first: curve ** (1 + p), second: POTENTIAL ** (1 + p), slope: differentiate(curve, COUNT)}
    solves = lemma(context, time, at_most(-rate * values[first], values[slope]))
    hypotheses = [
        at_most(MU * second, DESCENT),
        *given[1:],
        below(0, MU),
        at_most(first, second),
        at_most(-rate * first, slope),
    ]
    fact = applied(
        context, lemma(context, hypotheses, at_most(change, slope)), values, [above, solves], [*given, below(0, MU)]
    )
    draft.supports.append(fact)
    return fact.statement.conclusion


def multiple_of_potential(draft: Draft, height: Bound) -> list[Condition] | None:
    """If the height is linear, defines BETA and returns `F <= BETA*Phi` and `BETA >= 0`. Otherwise None."""
    if (beta := height.value / LEVEL).has(LEVEL):
        return None
    draft.names[BETA] = beta
    draft.supports.append(height.fact)
    return [at_most(LOSS, BETA * POTENTIAL), *draft.assume(at_most(0, BETA))]


def at_last_point(draft: Draft, run: Theorem[Run], height: Bound) -> Theorem[Bounded]:
    """Turns a bound on Phi at the last point, which holds always or with a probability, into a bound on F."""
    context, potential = draft.context, draft.context.potential.value
    top = draft.names[_TOP] = run.statement.top.xreplace(run.statement.names)
    may_be_solved = run.statement.if_solved is not None
    draft.names[BOUND] = apply(height.value, top)
    if linear := multiple_of_potential(draft, height):
        using = [*linear, at_most(POTENTIAL, _TOP), *draft.assume(equal(BOUND, BETA * _TOP))]
        using += [at_most(0, _TOP)] * may_be_solved
    else:
        draft.names[_HEIGHT] = apply(height.value, potential)
        draft.supports += [
            height.fact,
            rising(context, height.value, potential, top),
            rising(context, height.value, top, top),
        ]
        using = [at_most(LOSS, _HEIGHT), at_most(_HEIGHT, BOUND), *[at_most(0, BOUND)] * may_be_solved]
    return weakening(context, run, "last_F", S.Zero, draft.argument(*using))
