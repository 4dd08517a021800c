"""Theorem 5, for SGD with E|grad f|^2 <= A D + B.

Global, in expectation: on the whole space, with hess(Phi) <= rho and eta <= 1/(rho A),
E mean g <= 2 Phi0/(eta T) + eta rho B, and half of that if A = 0. If D >= mu Phi and eta mu <= 2, then
E Phi(w_T) <= (1 - eta mu/2)^T Phi0 + eta rho B/mu.

Local, with probability 1 - delta: let b = 4 Phi0/(3 delta), or twice that if B > 0. With A and B on S(b), rho and a
barrier on S(2b), eta <= 1/(2 rho A) and T eta^2 rho B <= 2 Phi0, mean g <= 3b/(eta T). If B = 0, D >= mu Phi on S(b)
and eta mu < 4, then Phi(w_t) <= b (1 - eta mu/4)^t for all t at once.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import at_most, below, equal
from lyapsym.calculus.scalars import LEVEL, Least, root
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.findings import every
from lyapsym.tactics.constants import EVERYWHERE, Constants, Contraction, NoiseBound
from lyapsym.tactics.flow import at_last_point
from lyapsym.tactics.inference import Bound
from lyapsym.tactics.region import Region
from lyapsym.tactics.results import (
    FLOOR,
    LINEAR,
    LOGARITHMIC,
    RECIPROCAL,
    SQUARE_ROOT,
    Result,
    contraction_factor,
    positive,
    speed_of,
    through_height,
)

_EXPECTED_STEP = (
    "By Taylor's theorem and `E[norm(grad(f))^2] <= A*D + B`, a step changes the mean of `Phi` by at most "
    "`-eta*D + eta^2*rho_bar*(A*D + B)/2`."
)
_FLATTENED = (
    "Flatten the potential: let `V = Phi - Phi^2/(4*b)` on `S(2*b)`, and `V = b` elsewhere. Then `hess(V) <= rho_bar` "
    "everywhere, so on `S(b)` a step changes the mean of `V` by at most `-eta*D/4 + eta^2*rho_bar*B/2`."
)


def stochastic_results(constants: Constants, region: Region) -> Iterator[Result]:
    setting = constants.potential.setting
    if not setting.has_noise or constants.assumptions.chi.finding.refuted or not constants.potential.objective.unbiased:
        return
    if "f" not in setting.problem.functions and not constants.assumptions.chi.finding:
        return
    found = [] if setting.domain else list(_global_results(constants))
    yield from found
    if not found or (found[0].constants["B"] == 0 and not any(result.speed == LINEAR for result in found)):
        yield from _local_results(constants, region)


def _contraction_everywhere(constants: Constants, level: Expr) -> Contraction | None:
    """D >= mu Phi where F = 0 too: SGD does not stop there."""
    contraction = constants.contraction(level)
    if contraction is None or contraction.p != 0:
        return None
    potential = constants.potential
    solved = [*potential.setting.domain, equal(potential.objective.value, 0)]
    rests = potential.setting.decider.prove(solved, at_most(potential.value, 0), "`Phi == 0` where `F == 0`")
    return replace(contraction, finding=every([contraction.finding, rests])) if rests else None


def _step_limits(rho: Expr, noise: NoiseBound, level: Expr, steps: Expr, share: int) -> list[Expr]:
    limits = [tidy(1 / (share * rho * noise.a))] if noise.a != 0 else []
    return limits + ([root(tidy(2 * level / (rho * noise.b)) / steps)] if noise.b != 0 else [])


def _signs(rho: Expr, noise: NoiseBound, level: Expr) -> list[Expr]:
    return [rho, *(value for value in (noise.a, noise.b) if value != 0), *([level] if noise.b != 0 else [])]


def _global_results(constants: Constants) -> Iterator[Result]:
    setting, level = constants.potential.setting, constants.start.level
    steps, own, rho = setting.steps, setting.own_step, constants.curvature(EVERYWHERE)
    for noise in constants.noise_bounds(EVERYWHERE) if rho else ():
        assert rho
        a, b = noise.a, noise.b
        conditions = positive(*_signs(rho.value, noise, level))
        if own is None:
            step = reduce(Least, _step_limits(rho.value, noise, level, steps, 1))
            spread = root(tidy(2 * rho.value * b * level) / steps)
            bound = tidy(2 * rho.value * a * level) / steps + (2 if a != 0 else 1) * spread
            speed = RECIPROCAL if b == 0 else SQUARE_ROOT
        elif setting.allows(at_most(own * rho.value * a, 1)):
            step, conditions = own, (*conditions, below(0, own), at_most(own * rho.value * a, 1))
            bound = (level / (own * steps) + own * rho.value * b / 2) * (2 if a != 0 else 1)
            speed = speed_of(setting, bound, steps)
        else:
            continue
        mean = Result(
            "sgd",
            "Theorem 5 (global)",
            step,
            "mean_g",
            bound,
            speed,
            every([constants.potential.usable, constants.potential.objective.unbiased, rho.finding, noise.finding]),
            (_EXPECTED_STEP, "Summing over the steps, with `D >= g(F)`, gives the bound."),
            {"Phi0": level, "rho_bar": rho.value, "A": a, "B": b},
            conditions,
            "expectation",
            tidy(step * rho.value * b * (1 if a != 0 else S.Half)) if speed == FLOOR else None,
        )
        yield mean
        yield from _global_last_iterate(constants, mean, rho, noise)


def _global_last_iterate(constants: Constants, mean: Result, rho: Bound, noise: NoiseBound) -> Iterator[Result]:
    setting, level = constants.potential.setting, constants.start.level
    contraction = _contraction_everywhere(constants, EVERYWHERE)
    height = contraction and constants.height(EVERYWHERE)
    if not (contraction and height) or (beta := tidy(height.value / LEVEL)).has(LEVEL):
        return
    steps, mu, own = setting.steps, contraction.mu, setting.own_step
    conditions, floor = (*mean.conditions, below(0, mu)), None
    if own is None and noise.b != 0:
        step, speed = tidy(2 / mu) * sympy.log(steps) / steps, LOGARITHMIC
        bound = tidy(beta * level) / steps + tidy(2 * beta * rho.value * noise.b / mu**2) * sympy.log(steps) / steps
        # With log(T)/T <= 1 the step is always at most 2/mu.
        conditions += (at_most(2, steps), at_most(tidy(2 * rho.value * noise.a / mu) * sympy.log(steps), steps))
    else:
        step = mean.step
        floor = tidy(beta * step * rho.value * noise.b / mu)
        bound = tidy(beta * level) * contraction_factor(setting, 1 - step * mu / 2) ** steps + floor
        speed = mean.speed if step.has(steps) else LINEAR if floor == 0 else FLOOR
        if step.has(steps) and floor != 0:
            parts = (speed_of(setting, part, steps) for part in (sympy.exp(-tidy(step * mu * steps / 2)), floor))
            speed = min(parts, key=lambda part: part.exponent)
        conditions += (at_most(step * mu, 2),) if floor != 0 else ()
    why = "As `D >= mu*Phi`, the mean of `Phi` contracts by `1 - eta*mu/2`, up to the noise."
    last, floor = at_last_point(mean, contraction, height, why), floor if speed == FLOOR else None
    yield replace(last, step=step, bound=bound, speed=speed, conditions=conditions, floor=floor)


def _local_results(constants: Constants, region: Region) -> Iterator[Result]:
    setting, level = constants.potential.setting, constants.start.level
    steps, own, delta = setting.steps, setting.own_step, setting.delta_value
    b = 4 * level / (3 * delta)
    noises = constants.noise_bounds(b)
    if noises and noises[0].b != 0:
        b *= 2
        noises = [noise for noise in constants.noise_bounds(b) if noise.b != 0]
    rho = constants.curvature(2 * b) if noises else None
    if not (rho and (staying := region.barrier(2 * b))):
        return
    noise = noises[0]
    limits = _step_limits(rho.value, noise, level, steps, 2)
    conditions = (*staying.conditions, *positive(level, *_signs(rho.value, noise, level)))
    if own is None:
        step = reduce(Least, limits)
        spread = 4 * root(tidy(2 * rho.value * noise.b * level) / steps)
        bound = (tidy((8 if noise.b == 0 else 16) * rho.value * noise.a * level) / steps + spread) / delta
        speed = RECIPROCAL if noise.b == 0 else SQUARE_ROOT
    elif noise.b == 0 or own.has(steps):
        step, bound = own, 3 * b / (own * steps)
        speed, conditions = (
            speed_of(setting, bound, steps),
            (*conditions, below(0, own), *(at_most(own, x) for x in limits)),
        )
    else:
        return
    mean = Result(
        "sgd",
        "Theorem 5 (local)",
        step,
        "mean_g",
        bound,
        speed,
        every(
            [
                constants.potential.usable,
                constants.potential.objective.unbiased,
                rho.finding,
                noise.finding,
                staying.finding,
            ]
        ),
        (
            _FLATTENED,
            "By Markov's inequality, the path stays in `S(b)` and the sum of `D` stays below `3*b/eta`.",
        ),
        {"Phi0": level, "b": b, "rho_bar": rho.value, "A": noise.a, "B": noise.b},
        conditions,
        "probability",
    )
    yield mean
    contraction = _contraction_everywhere(constants, b) if noise.b == 0 and not step.has(steps) else None
    if contraction and (height := constants.height(b)):
        factor = tidy(1 - step * contraction.mu / 4)
        bound, speed = through_height(height.value, b * factor**steps, S.Zero)
        if speed != FLOOR:
            why = "As `D >= mu*Phi`, Ville's inequality gives `Phi(w_t) <= b*(1 - eta*mu/4)^t` for all `t`."
            last = at_last_point(mean, contraction, height, why)
            yield replace(last, bound=bound, speed=speed, conditions=(*last.conditions, *positive(factor)))
