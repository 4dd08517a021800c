"""The theorems for GD that rest on Taylor's bound for one step.

Fast. If hess(Phi) <= rho and |grad F|^2 <= kappa D on S(Phi0), a step eta < 2/(rho kappa) lowers Phi by at least
a D, where a = eta (1 - eta rho kappa/2). So mean g <= Phi0/(a T), which is least at eta = 1/(rho kappa).

Last iterate. If also D >= mu Phi^(1 + p), then Phi(w_T) <= Phi0 (1 - a mu)^T for p = 0, and
Phi(w_T) <= (Phi0^-p + p a mu T)^(-1/p) for p > 0, unless F(w_T) = 0.

Slow. If hess(Phi) <= rho and |grad F|^2 <= M on S(2 Phi0), and T eta^2 rho M <= 2 Phi0, then
mean g <= Phi0/(eta T) + eta rho M/2, which is least at eta = sqrt(2 Phi0/(rho M T)).
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sympy import Expr, Rational, sqrt, symbols

from lyapsym.calculus.conditions import Condition, all_of, at_most, below, equal
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.facts import standing
from lyapsym.logic.method import GD
from lyapsym.logic.scope import BEND, BOUND, CAP, DESCENT, INITIAL, MOMENT, STEP
from lyapsym.logic.steps import taylor
from lyapsym.tactics import unrolling
from lyapsym.tactics.constants import EVERYWHERE
from lyapsym.tactics.drafts import Draft, positive
from lyapsym.tactics.results import FLOOR, RECIPROCAL, SQUARE_ROOT, Result, speed_of, speed_through
from lyapsym.tactics.unrolling import EXCESS, GAIN, HEIGHT, MU, NOISE, Descent

if TYPE_CHECKING:
    from lyapsym.tactics.portfolio import Tactics

KAPPA, ROOT_STEP, SPREAD = symbols("$kappa $root_step $spread")
_STEEPNESS, _STEP_SQUARE, _BOUND_SQUARE = symbols("$M $step_square $bound_square")
_TAYLOR = "By Taylor's theorem a step changes `Phi` by at most `-eta*D + eta^2*rho_bar*norm(grad(F))^2/2`."
_LOWERS = "With `norm(grad(F))^2 <= kappa*D` it lowers `Phi` by at least `a*D`, so the path stays in `S(Phi0)`."
_FAST = (INITIAL, BEND, KAPPA, GAIN)


def fast_results(tactics: "Tactics") -> Iterator[Result]:
    if (descent := _fast_step(tactics)) is None:
        return
    setting, level, mean = tactics.setting, tactics.first.value, descent.copy()
    step, steps = descent.draft.names[STEP], setting.steps
    mean.draft.names[BOUND] = tidy(level / descent.draft.names[GAIN]) / steps
    mean.draft.assume(at_most(unrolling.mean_limit(mean), BOUND))
    speed = speed_of(setting, level / (step * steps), steps) if step.has(steps) else RECIPROCAL
    proof = (_TAYLOR, _LOWERS, "Summing over the steps, with `D >= g(F)`, gives the bound.")
    yield Result(tactics.guarantee(unrolling.summed(mean)), "GD descent", speed, proof, _FAST)
    yield from _last_iterate(tactics, descent)


def longest_step(tactics: "Tactics") -> Expr | None:
    """Every shorter step meets the premises of the theorem "GD descent"."""
    if not (tactics.potential.usable and tactics.start.inside):
        return None
    rho = tactics.constants.curvature(tactics.first.value)
    kappa = rho and tactics.constants.kappa(tactics.first.value)
    staying = rho and kappa and tactics.region.descent(2 / tidy(rho.value * kappa.value), may_shrink=True)
    return tidy(staying.step) if staying else None


def _fast_step(tactics: "Tactics") -> Descent | None:
    context, level, own = tactics.context, tactics.first.value, tactics.setting.own_step
    rho = tactics.constants.curvature(level)
    kappa = rho and tactics.constants.kappa(level)
    if not (rho and kappa):
        return None
    stiffness = tidy(rho.value * kappa.value)
    if own is not None and not tactics.allows(below(own * stiffness, 2)):
        return None
    if not (staying := tactics.region.descent(1 / stiffness if own is None else own, may_shrink=own is None)):
        return None
    names = {INITIAL: level, CAP: level, BEND: rho.value, KAPPA: kappa.value, STEP: tidy(staying.step)}
    draft = Draft(context, names, supports=[rho.fact, kappa.fact, standing(context, "admissible")])
    signs = draft.assume(*positive(BEND, STEP))
    short, _ = draft.assume(below(STEP * BEND * KAPPA, 2), at_most(INITIAL, CAP))
    descent = Descent(draft, taylor(context, GD, draft.argument(*signs), staying.reasons))
    gain = draft.define(GAIN, STEP * (1 - STEP * BEND * KAPPA / 2))
    draft.show(below(0, GAIN), [gain, short, *signs])
    draft.show(descent.claim, [gain, *signs, at_most(MOMENT, KAPPA * DESCENT)])
    return descent


def _last_iterate(tactics: "Tactics", descent: Descent) -> Iterator[Result]:
    setting, level, draft = tactics.setting, tactics.first.value, descent.draft
    contraction = tactics.constants.contraction(level)
    height = contraction and tactics.constants.height(level)
    if not (contraction and height) or (speed := speed_through(height.value, contraction.p)) == FLOOR:
        return
    if contraction.p == 0:
        falls = unrolling.contracts(draft, contraction)
        run = unrolling.geometric(descent, falls, below(0, MU), *unrolling.ratio_above(draft, 1 - GAIN * MU))
    else:
        run = unrolling.along_curve(descent, contraction)
    if draft.names[GAIN].has(setting.steps):  # The flow's time is then eta*T.
        exponent = Rational(1 if contraction.p == 0 else speed.exponent).limit_denominator()
        speed = speed_of(setting, (draft.names[STEP] * setting.steps) ** -exponent, setting.steps)
    why = "As `D >= mu*Phi^(1 + p)`, unrolling the steps bounds `Phi` at the last point."
    theorem, proof = tactics.guarantee(unrolling.at_last_point(draft, run, height)), (_TAYLOR, _LOWERS, why, HEIGHT)
    yield Result(theorem, "GD contraction", speed, proof, (*_FAST, MU, EXCESS), height.value)


def balance(draft: Draft, drift: Expr, signs: list[Condition]) -> list[Condition]:
    """Names ROOT_STEP = sqrt(2 Phi0/(drift T)) and SPREAD = sqrt(2 Phi0 drift/T), and shows how they are tied."""
    steps = draft.context.setting.steps
    squares = [draft.define(_STEP_SQUARE, 2 * INITIAL / drift), draft.define(_BOUND_SQUARE, 2 * INITIAL * drift)]
    roots = {ROOT_STEP: sqrt(_STEP_SQUARE / steps), SPREAD: sqrt(_BOUND_SQUARE / steps)}
    given = [
        *signs,
        *squares,
        at_most(1, steps),
        *(draft.define(x, root, draft.meaning(root)) for x, root in roots.items()),
    ]
    ties: list[Condition] = [
        below(0, ROOT_STEP),
        equal(ROOT_STEP * drift, SPREAD),
        equal(ROOT_STEP * SPREAD * steps, 2 * INITIAL),
    ]
    draft.show(all_of(ties), given)
    return ties


def slow_results(tactics: "Tactics") -> Iterator[Result]:
    context, setting, level = tactics.context, tactics.setting, tactics.first.value
    steps, own = setting.steps, setting.own_step
    # A fixed step may drift for ever, so it needs constants that hold everywhere.
    reach = EVERYWHERE if own is not None and not own.has(steps) else 2 * level
    if reach is EVERYWHERE and setting.domain:
        return
    rho = tactics.constants.curvature(reach)
    steepness = rho and tactics.constants.steepness(reach)
    if not (rho and steepness) or (reasons := tactics.region.barriers(2 * level)) is None:
        return
    names = {INITIAL: level, BEND: rho.value, _STEEPNESS: steepness.value}
    draft = Draft(context, names, supports=[rho.fact, steepness.fact, standing(context, "admissible")])
    signs, drift = draft.assume(*positive(BEND, _STEEPNESS, INITIAL)), BEND * _STEEPNESS
    limit, short = INITIAL / (STEP * steps) + STEP * drift / 2, at_most(steps * STEP**2 * drift, 2 * INITIAL)
    if own is None:
        given, speed = [*balance(draft, drift, signs), *signs], SQUARE_ROOT
        given += [draft.define(name, root, draft.names[root]) for name, root in ((STEP, ROOT_STEP), (BOUND, SPREAD))]
        draft.show(all_of([below(0, STEP), short, at_most(limit, BOUND)]), given)
    else:
        draft.names |= {STEP: own, BOUND: level / (own * steps) + own * tidy(draft.meaning(drift)) / 2}
        draft.assume(below(0, STEP), at_most(limit, BOUND), *[short] * (reach is not EVERYWHERE))
        speed = speed_of(setting, draft.names[BOUND], steps)
    room = []
    if reach is not EVERYWHERE:
        room = [draft.define(CAP, 2 * INITIAL, reach), at_most(steps * NOISE, INITIAL)]
        draft.show(at_most(INITIAL, CAP), [room[0], below(0, INITIAL)])
    descent = Descent(draft, taylor(context, GD, draft.argument(*positive(STEP, BEND)), reasons), noise=NOISE)
    given = [
        draft.define(GAIN, STEP, draft.names[STEP]),
        draft.define(NOISE, STEP**2 * drift / 2),
        *signs,
        below(0, STEP),
    ]
    draft.show(descent.claim, [*given, at_most(MOMENT, _STEEPNESS)])
    draft.show(at_most(unrolling.mean_limit(descent), BOUND), [*given, at_most(limit, BOUND)])
    draft.show(all_of(descent.signs), given)
    if room:
        draft.show(room[1], [*given, short])
    rises = "With `norm(grad(F))^2 <= M` that is at most `-eta*g(F) + eta^2*rho_bar*M/2`."
    proof = (_TAYLOR, rises, "So the path stays where the constants hold, and summing over the steps gives the bound.")
    theorem, floor = tactics.guarantee(unrolling.summed(descent, *room)), tidy(draft.meaning(STEP * drift / 2))
    yield Result(
        theorem,
        "GD bounded gradient",
        speed,
        proof,
        (INITIAL, BEND, _STEEPNESS),
        floor=floor if speed == FLOOR else None,
    )
