"""Theorem 4, for gradient descent.

Fast. If hess(Phi) <= rho and |grad F|^2 <= kappa D on S(Phi0), a step eta < 2/(rho kappa) lowers Phi by at least
a D, where a = eta (1 - eta rho kappa/2). So mean g <= Phi0/(a T), which is least at eta = 1/(rho kappa).

Last iterate. If also D >= mu Phi^(1 + p), then Phi(w_T) <= Phi0 (1 - a mu)^T for p = 0, and
Phi(w_T) <= (Phi0^-p + p a mu T)^(-1/p) for p > 0, unless F(w_T) = 0.

Slow. If hess(Phi) <= rho and |grad F|^2 <= M on S(2 Phi0), and T eta^2 rho M <= 2 Phi0, then
mean g <= Phi0/(eta T) + eta rho M/2, which is least at eta = sqrt(2 Phi0/(rho M T)).
"""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Expr, Rational

from lyapsym.calculus.conditions import at_most, below
from lyapsym.calculus.scalars import root
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.findings import every
from lyapsym.tactics.constants import EVERYWHERE, Constants
from lyapsym.tactics.flow import at_last_point
from lyapsym.tactics.region import Region
from lyapsym.tactics.results import (
    FLOOR,
    RECIPROCAL,
    SQUARE_ROOT,
    Result,
    contraction_factor,
    positive,
    speed_of,
    through_height,
)

TAYLOR = "By Taylor's theorem a step changes `Phi` by at most `-eta*D + eta^2*rho_bar*norm(grad(F))^2/2`."


def fast_results(constants: Constants, region: Region) -> Iterator[Result]:
    setting, level = constants.potential.setting, constants.start.level
    rho = constants.curvature(level)
    kappa = rho and constants.kappa(level)
    if not (rho and kappa):
        return
    stiffness = tidy(rho.value * (kappa.value or 1))
    own = setting.own_step
    if own is not None and not setting.allows(below(own * stiffness, 2)):
        return
    staying = region.descent(1 / stiffness if own is None else own, may_shrink=own is None)
    if not staying:
        return
    step = tidy(staying.step)
    gain = tidy(step * (1 - step * stiffness / 2))
    steps = setting.steps
    lowers = "With `norm(grad(F))^2 <= kappa*D` it lowers `Phi` by at least `a*D`, so the path stays in `S(Phi0)`."
    mean = Result(
        "gd",
        "Theorem 4 (fast)",
        step,
        "mean_g",
        tidy(level / gain) / steps,
        RECIPROCAL if not step.has(steps) else speed_of(setting, level / (step * steps), steps),
        every([constants.potential.usable, rho.finding, kappa.finding, staying.finding]),
        (TAYLOR, lowers, "Summing over the steps, with `D >= g(F)`, gives the bound."),
        {"Phi0": level, "rho_bar": rho.value, "kappa": kappa.value, "a": gain},
        (*staying.conditions, *positive(stiffness, step), below(step * stiffness, 2)),
    )
    yield mean
    yield from _last_iterate(constants, mean, gain)


def _last_iterate(constants: Constants, mean: Result, gain: Expr) -> Iterator[Result]:
    setting, level = constants.potential.setting, constants.start.level
    contraction = constants.contraction(level)
    height = contraction and constants.height(level)
    if not (contraction and height):
        return
    if contraction.p == 0:
        potential = level * contraction_factor(setting, 1 - gain * contraction.mu) ** setting.steps
    else:
        potential = contraction.flow(level, gain * setting.steps)
    bound, speed = through_height(height.value, potential, contraction.p)
    if speed != FLOOR:
        if gain.has(setting.steps):  # The flow's time is then eta*T.
            exponent = Rational(1 if contraction.p == 0 else speed.exponent).limit_denominator()
            speed = speed_of(setting, (mean.step * setting.steps) ** -exponent, setting.steps)
        why = "As `D >= mu*Phi^(1 + p)`, unrolling the steps bounds `Phi` at the last point."
        last = at_last_point(mean, contraction, height, why)
        yield replace(last, theorem="Theorem 4 (last iterate)", bound=bound, speed=speed)


def slow_results(constants: Constants, region: Region) -> Iterator[Result]:
    setting, level = constants.potential.setting, constants.start.level
    steps, own = setting.steps, setting.own_step
    # A fixed step may drift for ever, so it needs constants that hold everywhere.
    reach = EVERYWHERE if own is not None and not own.has(steps) else 2 * level
    if reach is EVERYWHERE and setting.domain:
        return
    rho = constants.curvature(reach)
    steepness = rho and constants.steepness(reach)
    if not (rho and steepness and (staying := region.barrier(2 * level))):
        return
    drift = tidy(rho.value * steepness.value)
    conditions = (*staying.conditions, *positive(drift, level))
    if own is None:
        step, bound, speed = root(tidy(2 * level / drift) / steps), root(tidy(2 * level * drift) / steps), SQUARE_ROOT
    else:
        step, bound = own, level / (own * steps) + own * drift / 2
        speed = speed_of(setting, bound, steps)
        conditions += (*positive(own), *([] if reach is EVERYWHERE else [at_most(steps * own**2 * drift, 2 * level)]))
    rises = "With `norm(grad(F))^2 <= M` that is at most `-eta*g(F) + eta^2*rho_bar*M/2`."
    yield Result(
        "gd",
        "Theorem 4 (slow)",
        step,
        "mean_g",
        bound,
        speed,
        every([constants.potential.usable, rho.finding, steepness.finding, staying.finding]),
        (TAYLOR, rises, "So the path stays where the constants hold, and summing over the steps gives the bound."),
        {"Phi0": level, "rho_bar": rho.value, "M": steepness.value},
        conditions,
        floor=tidy(step * drift / 2) if speed == FLOOR else None,
    )
