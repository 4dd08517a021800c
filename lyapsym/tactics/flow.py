"""Theorem 1. Under (4), while the flow stays in the domain, g(F(w(t))) <= Phi0/t.

If also D >= mu Phi^(1 + p) on S(Phi0), then Phi(w(t)) lies below the solution of x' = -mu x^(1 + p) until F is 0.
"""

from collections.abc import Iterator
from dataclasses import replace

from lyapsym.calculus.scalars import TIME
from lyapsym.logic.findings import every
from lyapsym.logic.rates import Rate
from lyapsym.tactics.constants import Constants, Contraction
from lyapsym.tactics.inference import Bound
from lyapsym.tactics.region import Region
from lyapsym.tactics.results import FLOOR, RECIPROCAL, Result, positive, speed_of, through_height

HEIGHT = "On the level set `F <= Z(Phi)`, which turns this into the bound on `F`."


def at_last_point(summed: Result, contraction: Contraction, height: Bound, why: str) -> Result:
    """What a bound on F at the last point rests on. `why` takes the place of the sum that ends the other's proof."""
    level = summed.constants["Phi0"]
    powers = {} if summed.algorithm == "sgd" else {"p": contraction.p}
    return replace(
        summed,
        measure="last_F",
        finding=every([summed.finding, contraction.finding, height.finding]),
        proof=(*summed.proof[:-1], why, HEIGHT),
        constants=summed.constants | {"mu": contraction.mu, **powers, "Z(z)": height.value},
        conditions=(*summed.conditions, *positive(contraction.mu, *([] if contraction.p == 0 else [level]))),
    )


def flow_results(constants: Constants, region: Region) -> Iterator[Result]:
    if not (constants.potential.usable and region.flow):
        return
    level = constants.start.level
    base, conditions = every([constants.potential.usable, region.flow.finding]), region.flow.conditions
    falls = "Along the flow `F` falls, and `Phi` falls at the rate `D >= g(F)`."
    proof = (falls, "Integrating up to time `t` gives `t*g(F) <= Phi0`.")
    summed = Result(
        "flow", "Theorem 1", None, "last_g", level / TIME, RECIPROCAL, base, proof, {"Phi0": level}, conditions
    )
    yield summed
    contraction = constants.contraction(level)
    if contraction and (height := constants.height(level)):
        bound, speed = through_height(height.value, contraction.flow(level), contraction.p)
        if speed != FLOOR:
            why = "As `D >= mu*Phi^(1 + p)`, `Phi` lies below the solution of that differential equation."
            last = at_last_point(summed, contraction, height, why)
            yield replace(last, theorem="Theorem 1 (last point)", bound=bound, speed=speed)


def rate_results(constants: Constants, rate: Rate, region: Region) -> Iterator[Result]:
    """The user's own rate, from the start."""
    start, setting = constants.start, constants.potential.setting
    has_rate = "R" in setting.problem.functions and setting.problem.flow_potential is None
    if has_rate and start.point and rate.is_true and constants.potential.objective.sound and region.flow:
        bound = setting.plain(setting.model.at(rate.value, start.point))
        proof = ("The rate is true from every point of the domain, and the flow stays there.",)
        finding = every([constants.potential.objective.sound, rate.is_true, region.flow.finding])
        yield Result("flow", "The rate R", None, "last_F", bound, speed_of(setting, bound, TIME), finding, proof)
