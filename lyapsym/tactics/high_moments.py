"""Bounds SGD by high moments, with constants from a level near the start and a step polynomial in 1/log(1/delta)."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy
from sympy import Expr, Rational, S, symbols

from lyapsym.calculus.conditions import Condition, all_of, at_most, below
from lyapsym.calculus.scalars import apply
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.high_moments import DRIFT, LIFT, high_moments, inflation
from lyapsym.logic.method import SGD
from lyapsym.logic.near_start import REST, TOP
from lyapsym.logic.runs import FIRST_POWER, RATIO, TERM, Run
from lyapsym.logic.scope import BEND, BOUND, CAP, COUNT, DESCENT, INITIAL, MOMENT, POTENTIAL, POWER, STEP, SUM
from lyapsym.logic.theorem import Theorem
from lyapsym.logic.weakening import weakening
from lyapsym.tactics import unrolling
from lyapsym.tactics.chains import applied, lemma
from lyapsym.tactics.constants import Contraction, NoiseBound
from lyapsym.tactics.drafts import positive
from lyapsym.tactics.guards import Enclosure
from lyapsym.tactics.inference import Bound
from lyapsym.tactics.results import FLOOR, LOGARITHMIC, RECIPROCAL, SQUARE_ROOT, Result, Speed, speed_of, speed_through
from lyapsym.tactics.stochastic import (
    SLOPE,
    VARIANCE,
    Steps,
    contraction_everywhere,
    power_below_reciprocal,
    take_logarithmic,
)
from lyapsym.tactics.unrolling import GAIN, HEIGHT, MU

if TYPE_CHECKING:
    from lyapsym.tactics.portfolio import Tactics

_LIMIT, _ROOM = symbols("$limit $room")
_UPPER = POTENTIAL - STEP * DESCENT + STEP**2 * BEND * MOMENT / 2
_SHOWN = (INITIAL, BEND, SLOPE, VARIANCE, CAP)
_MOMENTS = (
    "The sample gradient is a polynomial in its noise. So by hypercontractivity, for `p` of the order of "
    "`log(2/delta)`, the `p`-norm of `Phi` after a step is at most `Phi - eta*D + eta^2*rho_bar*(A*D + B)/2`, where "
    "`A` and `B` allow for the higher moments."
)
_STAYS = "By Ville's inequality for that power, the run stays in `S(b)` but for a chance of `delta/2`."
_GUARDED = "The same holds for `Phi` plus a function that the flow never raises, which keeps the run off the edge."


def high_moment_results(tactics: "Tactics", enclosure: Enclosure) -> Iterator[Result]:
    """Yields a bound on the last point if the potential contracts, and otherwise one on the mean of g."""
    constants, level = tactics.constants, enclosure.level
    if not ((rho := constants.curvature(level)) and (noises := constants.noise_bounds(level))):
        return
    contraction = contraction_everywhere(tactics, level)
    height = contraction and constants.height(level)
    proof = _Proof(tactics, enclosure, rho, noises[0])
    if contraction and height and speed_through(height.value, S.Zero) != FLOOR:
        yield proof.last_point(contraction, height)
    else:
        yield proof.mean()


def _inflated(tactics: "Tactics", noise: NoiseBound, order: Expr) -> NoiseBound:
    context, (m, a, b, d, h, c) = tactics.context, symbols("$m $a $b $d $h $c")
    (factor, shift), moment = inflation(context, order), context.second_moment(SGD)[0]
    scaled = lemma(context, [at_most(m, a * d + b), at_most(0, h)], at_most(h * m + c, h * a * d + h * b + c))
    values = {m: moment, a: noise.a, b: noise.b, d: tactics.potential.descent, h: factor, c: shift}
    fact = applied(context, scaled, values, [noise.fact], tactics.setting.result_ranges(factor))
    return NoiseBound(factor * noise.a, tidy(factor * noise.b + shift) if shift else factor * noise.b, fact)


class _Proof:
    def __init__(self, tactics: "Tactics", enclosure: Enclosure, rho: Bound, noise: NoiseBound) -> None:
        self._tactics, self._enclosure, self._own = tactics, enclosure, tactics.setting.own_step
        # Noise that does not vanish needs a part of the rise for its drift.
        self._lift = 1 + enclosure.rise * (S.One if noise.b == 0 else Rational(2, 3))
        least = 2 / math.log(self._lift)
        self._order = Rational(math.ceil(2 * least), 2) if least < 4 else sympy.Integer(math.ceil(least))
        self._sgd = Steps(tactics, rho, _inflated(tactics, noise, self._order))
        self._draft = self._sgd.draft
        self._draft.names[BEND] = sum((bend for _, bend in enclosure.guards), rho.value)
        self._draft.supports += enclosure.supports
        self._draft.names |= {LIFT: self._lift, _ROOM: (1 + enclosure.rise) / self._lift - 1}
        self._cap = self._draft.define(CAP, LIFT * (1 + _ROOM) * INITIAL, enclosure.level)
        self._proof = (_MOMENTS, _STAYS, *[_GUARDED] * bool(enclosure.guards))

    def _after_step(self) -> list[Condition]:
        """Proves what a step does to Phi, and that the drift stays below the level. STEP must be defined first."""
        sgd, draft = self._sgd, self._draft
        self._of_step = draft.argument(*positive(STEP, BEND))
        drift = STEP**2 * BEND * sgd.b / 2
        named = [draft.define(GAIN, STEP / 2), draft.define(DRIFT, drift, draft.meaning(drift)), below(0, STEP)]
        signs = [below(0, GAIN), at_most(0, DRIFT)]
        draft.show(all_of(signs), [*named, *sgd.signs])
        noise = [at_most(MOMENT, sgd.a * DESCENT + sgd.b), at_most(0, DESCENT)]
        falls = at_most(_UPPER, POTENTIAL - GAIN * DESCENT + DRIFT)
        draft.show(falls, [*named, below(0, BEND), *sgd.is_stable, *noise])
        given = [self._cap, *draft.assume(*positive(INITIAL, LIFT), at_most(DRIFT * sgd.steps, _ROOM * INITIAL))]
        room = [below(0, CAP), at_most(LIFT * (INITIAL + DRIFT * sgd.steps), CAP)]
        draft.show(all_of(room), [*given, at_most(0, DRIFT)])
        self._named = named
        return [falls, *signs, at_most(0, DESCENT), below(0, LIFT), *room]

    def _run(self, function: Expr, using: list[Condition]) -> Theorem[Run]:
        enclosure, scales = self._enclosure, (self._lift, self._order)
        data = (function, scales, enclosure.guards, enclosure.reasons, self._of_step, self._draft.argument(*using))
        return high_moments(self._tactics.context, *data)

    def _stable_step(self) -> Expr:
        return 1 / (self._draft.names[BEND] * self._draft.names[SLOPE])

    def last_point(self, contraction: Contraction, height: Bound) -> Result:
        sgd, draft, steps = self._sgd, self._draft, self._sgd.steps
        contracts, is_logarithmic = unrolling.contracts(draft, contraction), self._own is None and sgd.b != 0
        if is_logarithmic:
            take_logarithmic(sgd)
        else:
            sgd.take(self._stable_step() if self._own is None else self._own)
        using = self._after_step()
        rest = STEP * BEND * sgd.b / MU
        given = [
            draft.define(RATIO, 1 - STEP * MU / 2, 1 - tidy(draft.meaning(STEP * MU / 2))),
            draft.define(REST, rest),
        ]
        given += [*self._named, *sgd.signs, below(0, MU)]
        ratio = [at_most(RATIO, 1), at_most(0, REST)]
        draft.show(all_of(ratio), given)
        step = at_most(_UPPER, RATIO * POTENTIAL + (1 - RATIO) * REST)
        draft.show(step, [*given, using[0], contracts])
        draft.names[FIRST_POWER] = draft.names[_LIMIT] = draft.names[RATIO] ** steps
        if is_logarithmic:
            draft.names[_LIMIT] = 1 / steps
            draft.supports.append(power_below_reciprocal(sgd))
        floor = tidy(draft.meaning(LIFT * REST))
        value = tidy(draft.meaning(LIFT * INITIAL)) * draft.names[_LIMIT] + floor
        top = [draft.define(TOP, LIFT * (_LIMIT * INITIAL + REST), value), at_most(FIRST_POWER, _LIMIT)]
        using += [*ratio, *draft.assume(at_most(0, RATIO)), step, *top]
        run = self._run(POWER * POTENTIAL + (1 - POWER) * REST, using)
        speed, level = speed_through(height.value, S.Zero), None
        if is_logarithmic:
            power = speed_through(height.value, S.One).exponent
            speed = LOGARITHMIC if power == 1 else Speed("power", power * LOGARITHMIC.exponent)
        elif sgd.b != 0 or draft.names[STEP].has(steps):
            speed, level = FLOOR, tidy(apply(height.value, floor)) or None
        why = "As `D >= mu*Phi`, that norm contracts by `q`, up to the noise, and Markov's inequality takes the rest."
        theorem = self._tactics.guarantee(unrolling.at_last_point(draft, run, height))
        return Result(
            theorem,
            "SGD high-moment contraction",
            speed,
            (*self._proof, why, HEIGHT),
            (*_SHOWN, MU, RATIO),
            height.value,
            level,
        )

    def mean(self) -> Result:
        sgd, draft, steps, context = self._sgd, self._draft, self._sgd.steps, self._tactics.context
        if self._own is not None:
            step = self._own
        elif sgd.b == 0:
            step = self._stable_step()
        else:
            step = sympy.sqrt(draft.meaning(2 * _ROOM * INITIAL / (BEND * VARIANCE * steps)))
        sgd.take(step)
        using = self._after_step()
        draft.names[TERM] = apply(context.potential.g.value, context.objective.value)
        using += [at_most(0, TERM), at_most(TERM, DESCENT), draft.define(TOP, CAP, self._enclosure.level)]
        run = self._run(POTENTIAL + GAIN * SUM + DRIFT * (steps - COUNT), using)
        bound = draft.define(BOUND, TOP / (GAIN * steps), draft.meaning(TOP / (GAIN * steps)))
        argument = draft.argument(below(0, GAIN), at_most(0, POTENTIAL), bound)
        theorem = self._tactics.guarantee(weakening(context, run, "mean_g", 1 / (GAIN * steps), argument))
        speed = RECIPROCAL if sgd.b == 0 else SQUARE_ROOT
        speed = speed if self._own is None else speed_of(context.setting, draft.names[BOUND], steps)
        why = "Markov's inequality takes the rest, and keeps the sum of `D` below `2*b/eta`."
        return Result(theorem, "SGD high-moment descent", speed, (*self._proof, why), _SHOWN)
