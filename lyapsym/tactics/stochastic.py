"""The global and local theorems for SGD, with hess(Phi) <= rho, E|grad f|^2 <= A D + B and eta <= 1/(rho A).

A step lowers the mean of Phi by at least a D - eta^2 rho B/2, where a = eta/2, or a = eta if A = 0.

Global, in expectation: if that is so on the whole space, E mean g <= Phi0/(a T) + eta^2 rho B/(2a). If D >= mu Phi and
eta mu <= 2, then E Phi(w_T) <= (1 - eta mu/2)^T Phi0 + eta rho B/mu.

Local, with probability 1 - delta: let b = Phi0/delta, or twice that if B > 0. If the constants hold on S(b), which is a
barrier, and T eta^2 rho B <= 2 Phi0, then mean g <= b/(a T). If B = 0, D >= mu Phi on S(b) and eta mu < 2, then
Phi(w_T) <= b (1 - eta mu/2)^T.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import sympy
from sympy import Expr, S, symbols

from lyapsym.calculus.conditions import Condition, all_of, at_most, below, equal
from lyapsym.calculus.scalars import Least
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.established import Fact
from lyapsym.logic.facts import by_cases, from_goals, instance, standing
from lyapsym.logic.method import SGD
from lyapsym.logic.runs import CHANCE, FIRST_POWER, RATIO, induction
from lyapsym.logic.scope import BEND, BOUND, CAP, DESCENT, INITIAL, MOMENT, POTENTIAL, POWER, STEP
from lyapsym.logic.steps import taylor
from lyapsym.logic.weakening import weakening
from lyapsym.tactics import unrolling
from lyapsym.tactics.chains import applied, chained, lemma, tried, until_failure
from lyapsym.tactics.constants import EVERYWHERE, Contraction, NoiseBound
from lyapsym.tactics.descent import ROOT_STEP, SPREAD, balance
from lyapsym.tactics.drafts import Draft, positive
from lyapsym.tactics.inference import Bound
from lyapsym.tactics.region import Reason
from lyapsym.tactics.results import FLOOR, LINEAR, LOGARITHMIC, RECIPROCAL, SQUARE_ROOT, Result, speed_of, speed_through
from lyapsym.tactics.unrolling import BETA, FLOOR_LEVEL, GAIN, HEIGHT, MU, NOISE, Descent

if TYPE_CHECKING:
    from lyapsym.tactics.portfolio import Tactics

SLOPE, VARIANCE, _STABLE_STEP, _LOG, _LIMIT = symbols("$A $B $stable_step $log $limit")
_SHOWN = (INITIAL, BEND, SLOPE, VARIANCE)
_EXPECTED_STEP = (
    "By Taylor's theorem and `E[norm(grad(f))^2] <= A*D + B`, a step changes the mean of `Phi` by at most "
    "`-eta*D + eta^2*rho_bar*(A*D + B)/2`."
)
_STOPPED = (
    "Stop the run when a step leaves `S(b)`. Taylor's bound for that step is then above `b`, so it needs "
    "`hess(Phi) <= rho_bar` on `S(b)` alone."
)


def stochastic_results(tactics: "Tactics") -> Iterator[Result]:
    context = tactics.context
    if not (context.setting.has_noise and not context.check("A3").refuted and context.second_moment(SGD)[1]):
        return
    found = [] if context.setting.domain else list(_global_results(tactics))
    yield from found
    if not found or (found[0].rate.names[VARIANCE] == 0 and not any(result.speed == LINEAR for result in found)):
        yield from until_failure(_local_results(tactics))
        yield from _near_results(tactics)
    elif tactics.setting.delta in tactics.setting.chosen:
        yield from _near_results(tactics)


def _near_results(tactics: "Tactics") -> Iterator[Result]:
    """Yields the results whose constants come from a level that does not grow with 1/delta."""
    from lyapsym.logic.high_moments import noise_degree
    from lyapsym.tactics.guards import guarded_enclosure, plain_enclosure
    from lyapsym.tactics.high_moments import high_moment_results
    from lyapsym.tactics.near_start import near_start_results

    degree, enclosure = noise_degree(tactics.context), plain_enclosure(tactics)
    if enclosure and degree != (1, 1):  # Otherwise two moments never do better.
        yield from until_failure(near_start_results(tactics, enclosure))
    if degree and (enclosure := enclosure or guarded_enclosure(tactics)):
        yield from high_moment_results(tactics, enclosure)


class Steps:
    """Adds to a draft about SGD: it names the constants, chooses the step, and proves what one step does."""

    def __init__(self, tactics: "Tactics", rho: Bound, noise: NoiseBound) -> None:
        context, self.steps = tactics.context, tactics.setting.steps
        names = {INITIAL: tactics.first.value, BEND: rho.value, SLOPE: noise.a, VARIANCE: noise.b}
        self.draft = Draft(context, names, supports=[rho.fact, noise.fact, standing(context, "admissible")])
        self.a, self.b = (S.Zero if names[name] == 0 else name for name in (SLOPE, VARIANCE))
        self.signs = self.draft.assume(*positive(BEND, *filter(None, (self.a, self.b)), *[INITIAL] * (self.b != 0)))
        self.is_stable = [at_most(STEP * BEND * SLOPE, 1)] * (self.a != 0)
        self.is_short = [at_most(self.steps * STEP**2 * BEND * VARIANCE, 2 * INITIAL)] * (self.b != 0)
        self.share = S.Half if self.a != 0 else S.One

    def take_best(self) -> tuple[Expr, Expr]:
        """Defines STEP as the longest that is stable and short. Returns bounds on Phi0/(eta T) and on eta rho B."""
        draft, given, limits = self.draft, list(self.signs), []
        if self.a != 0:
            given.append(draft.define(_STABLE_STEP, 1 / (BEND * SLOPE)))
            limits.append(_STABLE_STEP)
        if self.b != 0:
            given += balance(draft, BEND * VARIANCE, [c for c in self.signs if c != below(0, SLOPE)])
            limits.append(ROOT_STEP)
        step = Least(*limits) if len(limits) > 1 else limits[0]
        chosen = draft.define(STEP, step, draft.meaning(step))
        order = [below(0, STEP), *(at_most(STEP, x) for x in limits), at_most(1 / STEP, sum(1 / x for x in limits))]
        draft.show(all_of(positive(*limits)), given)
        draft.show(all_of(order), [chosen, *positive(*limits)])
        spread = SPREAD if self.b != 0 else S.Zero
        start = BEND * self.a * INITIAL / self.steps + spread / 2
        given += order
        for claim in (*self.is_stable, *self.is_short, *[at_most(STEP * BEND * VARIANCE, spread)] * (self.b != 0)):
            draft.show(claim, given[:-1])
        if self.b == 0:
            draft.show(at_most(INITIAL / (STEP * self.steps), start), [*given[: -len(order)], chosen])
        else:
            draft.show(at_most(INITIAL / (STEP * self.steps), start), [*given, *draft.assume(below(0, INITIAL))])
        return start, spread

    def take(self, own: Expr, *limits: Condition) -> None:
        self.draft.names[STEP] = own
        self.draft.assume(below(0, STEP), *self.is_stable, *limits)

    def descent(self, reasons: tuple[Reason, ...], share: Expr) -> Descent:
        """Proves that a step lowers the mean of Phi by GAIN*D, up to the noise, with GAIN = share*STEP."""
        draft, noise = self.draft, NOISE if self.b != 0 else S.Zero
        step = taylor(draft.context, SGD, draft.argument(*positive(STEP, BEND)), reasons)
        descent, meaning = Descent(draft, step, noise=noise), draft.meaning
        self.defined = [draft.define(GAIN, share * STEP, meaning(share * STEP)), below(0, STEP)]
        if self.b != 0:
            self.defined.append(
                draft.define(NOISE, STEP**2 * BEND * VARIANCE / 2, meaning(STEP**2 * BEND * VARIANCE / 2))
            )
        bounded = [at_most(MOMENT, self.a * DESCENT + self.b), at_most(0, DESCENT)]
        draft.show(all_of(descent.signs), [*self.defined, *self.signs])
        draft.show(descent.claim, [*self.defined, below(0, BEND), *self.is_stable, *bounded])
        return descent

    def bounded_by(self, limit: Expr, bound: Expr, value: Expr, given: Sequence[Condition]) -> None:
        """Defines BOUND as `bound`, to be printed as `value`, and proves that `limit` is at most BOUND."""
        given = [*given, *self.defined, self.draft.define(BOUND, bound, value)]
        self.draft.show(at_most(limit, BOUND), given)


def contraction_everywhere(tactics: "Tactics", level: Expr) -> Contraction | None:
    """A contraction D >= mu Phi that also holds where F = 0, since SGD does not stop there; or None."""
    context, contraction = tactics.context, tactics.constants.contraction(level)
    if contraction is None or contraction.p != 0:
        return None
    value, potential = context.objective.value, context.potential.value
    solved = (*context.setting.domain, equal(value, 0))
    if not (rests := tried(from_goals, context, solved, at_most(potential, 0), label="`Phi == 0` where `F == 0`")):
        return None
    x, h, d = symbols("$x $h $d")
    trivial = lemma(context, [at_most(x, 0), at_most(0, h), at_most(0, d)], at_most(x, h * d))
    values = {x: potential, h: contraction.slack, d: context.potential.descent}
    where = [*context.setting.domain, at_most(value, 0), at_most(0, value), context.is_moving_or_still]
    at_zero = instance(context, trivial, tuple(values.items()), tuple(where), (rests, standing(context, "admissible")))
    return Contraction(contraction.slack, S.Zero, by_cases(context, value, contraction.fact, at_zero))


def _global_results(tactics: "Tactics") -> Iterator[Result]:
    rho, own = tactics.constants.curvature(EVERYWHERE), tactics.setting.own_step
    for noise in tactics.constants.noise_bounds(EVERYWHERE) if rho else ():
        assert rho
        if own is None or tactics.allows(at_most(own * rho.value * noise.a, 1)):
            mean = _global_mean(tactics, Steps(tactics, rho, noise))
            yield mean
            yield from _global_last_iterate(tactics, Steps(tactics, rho, noise), mean)


def _global_mean(tactics: "Tactics", sgd: Steps) -> Result:
    own, draft, steps = tactics.setting.own_step, sgd.draft, sgd.steps
    start, spread = INITIAL / (STEP * steps), STEP * BEND * sgd.b
    if own is None:
        bounds = sgd.take_best()
        given = [at_most(*pair) for pair in zip((start, spread), bounds, strict=True) if pair[0] != 0]
        bound = (bounds[0] + bounds[1] / 2) / sgd.share
        value = tidy(draft.meaning(2 * BEND * sgd.a * INITIAL)) / steps + draft.meaning(bounds[1]) / sgd.share
        speed = RECIPROCAL if sgd.b == 0 else SQUARE_ROOT
    else:
        sgd.take(own)
        given, bound = [], (start + spread / 2) / sgd.share
        value = draft.meaning(bound)
        speed = speed_of(tactics.setting, value, steps)
    descent = sgd.descent((), sgd.share)
    sgd.bounded_by(unrolling.mean_limit(descent), bound, value, given)
    floor = tidy(draft.meaning(spread / (2 * sgd.share))) if speed == FLOOR else None
    proof = (_EXPECTED_STEP, "Summing over the steps, with `D >= g(F)`, gives the bound.")
    return Result(tactics.guarantee(unrolling.summed(descent)), "SGD global descent", speed, proof, _SHOWN, floor=floor)


def _global_last_iterate(tactics: "Tactics", sgd: Steps, mean: Result) -> Iterator[Result]:
    context, own, draft, steps = tactics.context, tactics.setting.own_step, sgd.draft, sgd.steps
    contraction = contraction_everywhere(tactics, EVERYWHERE)
    height = contraction and tactics.constants.height(EVERYWHERE)
    if not (contraction and height) or (linear := unrolling.multiple_of_potential(draft, height)) is None:
        return
    falls, factor = [unrolling.contracts(draft, contraction), below(0, MU)], 1 - STEP * MU / 2
    is_logarithmic = own is None and sgd.b != 0
    if is_logarithmic:
        take_logarithmic(sgd)
    elif own is None:
        sgd.take_best()
    else:
        sgd.take(own, *[at_most(STEP * MU, 2)] * (sgd.b != 0))
    descent, floor, meaning = sgd.descent((), S.Half), FLOOR_LEVEL if sgd.b != 0 else S.Zero, draft.meaning
    if sgd.b == 0:
        ratio = unrolling.ratio_above(draft, 1 - GAIN * MU)
    else:
        given = [
            draft.define(RATIO, factor),
            draft.define(floor, STEP * BEND * VARIANCE / MU),
            *sgd.defined,
            *sgd.signs,
        ]
        ratio = [equal(RATIO, 1 - GAIN * MU), at_most(0, RATIO), equal(NOISE, GAIN * MU * floor), at_most(0, floor)]
        draft.show(all_of(ratio), [*given, at_most(STEP * MU, 2), below(0, MU)])
    using = [descent.claim, below(0, GAIN), at_most(0, POTENTIAL), *falls, *ratio]
    run = induction(context, descent.step, POWER * (POTENTIAL - floor), False, draft.argument(*using))
    power, tail = draft.names[RATIO] ** steps, tidy(meaning(BETA * floor))
    draft.names[FIRST_POWER], using = power, [*linear, at_most(0, FIRST_POWER), *[at_most(0, floor)] * (floor != 0)]
    speed = mean.speed if meaning(STEP).has(steps) else LINEAR if floor == 0 else FLOOR
    if is_logarithmic:
        draft.supports.append(power_below_reciprocal(sgd))
        tail = tidy(meaning(2 * BETA * BEND * VARIANCE / MU**2)) * sympy.log(steps) / steps
        power, speed = 1 / steps, LOGARITHMIC
    elif meaning(STEP).has(steps) and floor != 0:
        parts = (speed_of(tactics.setting, x, steps) for x in (sympy.exp(-tidy(meaning(STEP * MU * steps / 2))), tail))
        speed = min(parts, key=lambda part: part.exponent)
    draft.names[_LIMIT] = power
    bound = draft.define(BOUND, BETA * (INITIAL * _LIMIT + floor), tidy(meaning(BETA * INITIAL)) * power + tail)
    bounded = weakening(context, run, "last_F", BETA, draft.argument(*using, at_most(FIRST_POWER, _LIMIT), bound))
    proof = (
        _EXPECTED_STEP,
        "As `D >= mu*Phi`, the mean of `Phi` contracts by `1 - eta*mu/2`, up to the noise.",
        HEIGHT,
    )
    level = tail if speed == FLOOR else None
    yield Result(tactics.guarantee(bounded), "SGD global contraction", speed, proof, (*_SHOWN, MU), height.value, level)


def take_logarithmic(sgd: Steps) -> None:
    """Defines STEP as 2 log(T)/(mu T), and proves that it is stable."""
    draft, steps, (stiffness,) = sgd.draft, sgd.steps, symbols("$stiffness,")
    draft.names[_LOG] = sympy.log(steps)
    given = [draft.define(STEP, 2 * _LOG / (MU * steps), tidy(draft.meaning(2 / MU)) * sympy.log(steps) / steps)]
    given += [below(0, MU), *draft.assume(at_most(2, steps), below(0, _LOG), at_most(_LOG, steps))]
    if sgd.a != 0:
        given += [draft.define(stiffness, 2 * BEND * SLOPE / MU), *draft.assume(at_most(stiffness * _LOG, steps))]
    draft.show(all_of([below(0, STEP), at_most(STEP * MU, 2), *sgd.is_stable]), given)


def power_below_reciprocal(sgd: Steps) -> Fact:
    """The fact (1 - log(T)/T)^T <= 1/T, proved from log(q) <= q - 1."""
    context, steps, (q, x, y) = sgd.draft.context, sgd.steps, symbols("$q $x $y")
    ratio, start = sgd.draft.names[RATIO], [at_most(1, steps)]
    tangent = lemma(context, [below(0, q)], at_most(sympy.log(q), q - 1))
    power = lemma(context, [below(0, q), *start], equal(q**steps, sympy.exp(steps * sympy.log(q))))
    # In two steps, the rise of exp needs no calculus in the kernel.
    small = lemma(context, [at_most(q, 0)], at_most(sympy.exp(q), 1))
    quotient = lemma(context, [at_most(sympy.exp(x - y), 1)], at_most(sympy.exp(x), sympy.exp(y)))
    monotone = applied(context, quotient, {}, [applied(context, small, {q: x - y}, [], [at_most(x, y)])])
    logs = lemma(context, [at_most(x, q - 1), *start], at_most(steps * x, steps * (q - 1)))
    sign = from_goals(context, tuple(start), below(0, ratio))
    logs = applied(context, logs, {x: sympy.log(ratio), q: ratio}, [applied(context, tangent, {q: ratio}, [sign])])
    values = {x: steps * sympy.log(ratio), y: -sympy.log(steps)}
    facts = (applied(context, power, {q: ratio}, [sign]), applied(context, monotone, values, [logs]))
    return chained(context, ratio**steps, sympy.exp(values[x]), 1 / steps, *facts)


def _local_results(tactics: "Tactics") -> Iterator[Result]:
    setting, constants = tactics.setting, tactics.constants
    steps, own, delta, multiple = setting.steps, setting.own_step, setting.delta_value, 1
    noises = constants.noise_bounds(tactics.first.value / delta)
    if noises and noises[0].b != 0:
        noises, multiple = [x for x in constants.noise_bounds(2 * tactics.first.value / delta) if x.b != 0], 2
    level = multiple * tactics.first.value / delta
    rho = constants.curvature(level) if noises else None
    if not rho or (reasons := tactics.region.barriers(level)) is None:
        return
    if own is not None and multiple == 2 and not own.has(steps):
        return
    sgd = Steps(tactics, rho, noises[0])
    draft, limit = sgd.draft, CAP / (GAIN * steps)
    draft.names[CHANCE] = delta
    cap = [
        draft.define(CAP, multiple * INITIAL / CHANCE, level),
        *draft.assume(*positive(INITIAL, CHANCE), at_most(CHANCE, 1)),
    ]
    if own is None:
        start, spread = sgd.take_best()
        given, bound = [at_most(INITIAL / (STEP * steps), start)], multiple * start / (sgd.share * CHANCE)
        terms = tidy(draft.meaning(multiple * BEND * sgd.a * INITIAL / sgd.share)) / steps
        value = (terms + multiple * draft.meaning(spread) / (2 * sgd.share)) / delta
        speed = RECIPROCAL if sgd.b == 0 else SQUARE_ROOT
    else:
        sgd.take(own, *sgd.is_short)
        given, bound = [], CAP / (sgd.share * STEP * steps)
        value = draft.meaning(bound)
        speed = speed_of(setting, value, steps)
    descent = sgd.descent(reasons, sgd.share)
    room = [at_most(INITIAL + descent.noise * steps, CHANCE * CAP), at_most(INITIAL, CAP), below(0, CAP)]
    draft.show(all_of(room), [*cap, *sgd.defined, *sgd.is_short])
    last = descent.copy()
    sgd.bounded_by(limit, bound, value, [*given, *cap])
    proof = (
        _EXPECTED_STEP,
        _STOPPED,
        "By Ville's inequality, it is not stopped, and the sum of `D` stays below `b/a`.",
    )
    theorem = tactics.guarantee(unrolling.summed_by_chance(descent, *room))
    yield Result(theorem, "SGD local descent", speed, proof, (*_SHOWN, CAP, GAIN))
    if sgd.b == 0 and not draft.names[STEP].has(steps):
        yield from _local_last_iterate(tactics, last, room)


def _local_last_iterate(tactics: "Tactics", descent: Descent, room: Sequence[Condition]) -> Iterator[Result]:
    draft, level = descent.draft, descent.draft.names[CAP]
    contraction = contraction_everywhere(tactics, level)
    height = contraction and tactics.constants.height(level)
    if not (contraction and height) or (speed := speed_through(height.value, S.Zero)) == FLOOR:
        return
    falls = [unrolling.contracts(draft, contraction), below(0, MU)]
    # Ville's inequality divides by the ratio, so where that may be 0 a larger one serves.
    best = tidy(draft.meaning(1 - GAIN * MU))
    is_positive = tactics.context.decider.quickly(tactics.setting.result_ranges(best), below(0, best))
    ratio = [draft.define(RATIO, 1 - GAIN * MU / (1 if is_positive else 2)), *draft.assume(below(0, RATIO))]
    run = unrolling.geometric_by_chance(descent, *falls, *ratio, *room)
    why = "As `D >= mu*Phi`, Ville's inequality gives `Phi(w_T) <= b*q^T`."
    theorem, proof = (
        tactics.guarantee(unrolling.at_last_point(draft, run, height)),
        (_EXPECTED_STEP, _STOPPED, why, HEIGHT),
    )
    yield Result(theorem, "SGD local contraction", speed, proof, (*_SHOWN, CAP, MU, RATIO), height.value)
