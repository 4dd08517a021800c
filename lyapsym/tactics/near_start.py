"""Bounds SGD's last point with constants from a level near the start, which does not grow with 1/delta."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy
from sympy import Expr, S, symbols

from lyapsym.calculus.conditions import Condition, all_of, at_most, below
from lyapsym.calculus.scalars import apply
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.method import SGD
from lyapsym.logic.near_start import REST, SLOPE, TOP, VARIANCE, near_start, risk_factor
from lyapsym.logic.runs import CHANCE, FIRST_POWER, RATIO
from lyapsym.logic.scope import BEND, CAP, DESCENT, INITIAL, MOMENT, POTENTIAL, STEP
from lyapsym.logic.steps import taylor
from lyapsym.tactics import unrolling
from lyapsym.tactics.drafts import positive
from lyapsym.tactics.guards import Enclosure
from lyapsym.tactics.results import FLOOR, LOGARITHMIC, Result, Speed, speed_through
from lyapsym.tactics.stochastic import Steps, contraction_everywhere, power_below_reciprocal, take_logarithmic
from lyapsym.tactics.unrolling import HEIGHT, MU

if TYPE_CHECKING:
    from lyapsym.tactics.portfolio import Tactics

_LIMIT, _SHARE = symbols("$limit $share")
_PROOF = (
    "Until the run leaves `S(b)`, the sum of the squares of its steps has a mean of at most "
    "`10*(eta*A*Phi0 + eta^2*B*T)/9`. By Kolmogorov's and Markov's inequalities, it leaves with a chance of at most "
    "`delta/2`.",
    "As `D >= mu*Phi`, the mean of `Phi` over the other runs contracts by `q`, up to the noise. Markov's inequality "
    "takes the other half of `delta`.",
    HEIGHT,
)


def near_start_results(tactics: "Tactics", enclosure: Enclosure) -> Iterator[Result]:
    context, constants = tactics.context, tactics.constants
    rise, level, reasons = enclosure.rise, enclosure.level, enclosure.reasons
    contraction = contraction_everywhere(tactics, level)
    height = contraction and constants.height(level)
    if not (contraction and height) or (speed := speed_through(height.value, S.Zero)) == FLOOR:
        return
    rho = constants.curvature(level)
    if not (rho and (noises := constants.noise_bounds(level))):
        return
    sgd = Steps(tactics, rho, noises[0])
    draft, steps, own = sgd.draft, sgd.steps, tactics.setting.own_step
    draft.names[CHANCE] = tactics.setting.delta_value
    cap, falls = draft.define(CAP, (1 + rise) * INITIAL, level), unrolling.contracts(draft, contraction)
    signs = draft.assume(*positive(INITIAL, CHANCE, BEND, MU), at_most(0, SLOPE), at_most(0, VARIANCE))
    is_logarithmic = own is None and sgd.b != 0
    limits = _take_step(sgd, rise, own, signs)
    step = taylor(context, SGD, draft.argument(*positive(STEP, BEND)), reasons)
    # The mean of Phi falls by 9/10 of eta D, but the step in log(T)/T is set for a half.
    share = draft.define(_SHARE, S.Half if is_logarithmic else sympy.Rational(9, 10))
    ratio = [
        draft.define(RATIO, 1 - _SHARE * STEP * MU),
        draft.define(REST, STEP * BEND * VARIANCE / (2 * _SHARE * MU)),
    ]
    given = [*signs, *limits, share, *ratio, *draft.assume(at_most(0, RATIO))]
    draft.names[FIRST_POWER] = draft.names[_LIMIT] = draft.names[RATIO] ** steps
    if is_logarithmic:
        draft.names[_LIMIT] = 1 / steps
        draft.supports.append(power_below_reciprocal(sgd))
    scale = tidy(draft.meaning(2 * INITIAL / CHANCE))
    value = scale * draft.names[_LIMIT] + tidy(draft.meaning(2 * REST / CHANCE))
    top = [draft.define(TOP, 2 * (_LIMIT * INITIAL + REST) / CHANCE, value), at_most(FIRST_POWER, _LIMIT)]
    shown = [at_most(0, REST), at_most(RATIO, 1), below(0, TOP)]
    shown.append(at_most(2 * (FIRST_POWER * INITIAL + REST), CHANCE * TOP))
    draft.show(all_of(shown[:2]), given)
    top += [*draft.assume(below(0, _LIMIT)), at_most(0, REST), *positive(INITIAL, CHANCE)]
    draft.show(all_of(shown[2:]), top)
    noise = [at_most(0, DESCENT), at_most(MOMENT, SLOPE * DESCENT + VARIANCE)]
    contracts = at_most(step.statement.upper, RATIO * POTENTIAL + (1 - RATIO) * REST)
    draft.show(contracts, [*positive(BEND, MU), *limits[:2], share, *ratio, *noise, falls])
    using = [*signs, *limits, cap, at_most(0, RATIO), *shown, *noise, contracts]
    run = near_start(context, step, rise, draft.argument(*using))
    theorem = tactics.guarantee(unrolling.at_last_point(draft, run, height))
    floor = None
    if is_logarithmic:
        power = speed_through(height.value, S.One).exponent
        speed = LOGARITHMIC if power == 1 else Speed("power", power * LOGARITHMIC.exponent)
    elif sgd.b != 0 or draft.names[STEP].has(steps):
        speed, floor = FLOOR, tidy(apply(height.value, draft.meaning(2 * REST / CHANCE))) or None
    names = (INITIAL, BEND, SLOPE, VARIANCE, CAP, MU, RATIO)
    yield Result(theorem, "SGD near the start", speed, _PROOF, names, height.value, floor)


def _take_step(sgd: Steps, rise: Expr, own: Expr | None, signs: list[Condition]) -> list[Condition]:
    """Defines STEP, and returns the conditions that say that it is positive, stable and short enough."""
    draft, factor = sgd.draft, max(5, sympy.ceiling(2 * risk_factor(rise)))
    squares = STEP * SLOPE * INITIAL + STEP**2 * VARIANCE * sgd.steps
    chosen = [below(0, STEP), at_most(factor * BEND * squares, CHANCE * INITIAL)]
    signs = [*signs, *draft.assume(at_most(CHANCE, 1))]
    if own is not None:
        draft.names[STEP] = own
    elif sgd.b != 0:
        sgd.a, sgd.is_stable = S.Zero, []  # The limit here is the stricter one.
        take_logarithmic(sgd)
    else:
        given = [draft.define(STEP, CHANCE / (factor * BEND * SLOPE)), *signs]
        draft.show(all_of(chosen), [*given, *draft.assume(below(0, SLOPE), at_most(VARIANCE, 0))])
    if own is not None or sgd.b != 0:
        draft.assume(*chosen)
    limits = [at_most(5 * STEP * BEND * SLOPE, 1), at_most(2 * risk_factor(rise) * BEND * squares, CHANCE * INITIAL)]
    draft.show(all_of(limits), [*chosen, *signs])
    return [chosen[0], *limits]
