"""The derivations of bounds that follow one run in interval arithmetic."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

from lyapsym.analysis.narration.lemmas import Lemmas
from lyapsym.calculus.scalars import TIME
from lyapsym.logic.printed import Printed
from lyapsym.logic.theorem import Theorem
from lyapsym.report.model import Equation, Section
from lyapsym.tactics.results import Result

_BALLS = (
    "Each iterate is enclosed in a small ball, which also allows for an error of `1e-12` of its size in each step. A "
    "step multiplies the radius by a bound of `norm(I - eta*hess(F))` on the ball, and `F` and its gradient are "
    "bounded there."
)


def digits(value: Any, is_up: bool = True, count: int = 4) -> str:
    """Of a float or a ball, on the safe side."""
    end = value if isinstance(value, float) else value.upper() if is_up else value.lower()
    rounding = Context(prec=count, rounding=ROUND_CEILING if is_up else ROUND_FLOOR)
    return f"{rounding.create_decimal_from_float(float(end)):g}".replace("+", "")


def recorded(theorem: Theorem[Any]) -> str:
    return f"Checked in interval arithmetic (the rule “{theorem.rule}” of the certificate)."


def excess(result: Result, point: str) -> str:
    return f"F({point})" + " - F_loc" * (result.rate.measure == "last_local")


def stretch(result: Result, lemmas: Lemmas) -> Iterator[Section]:
    _, first, last, bound, _ = result.theorem.data
    claim = Equation(f"{excess(result, 'w_t')} <= {Printed(result.theorem.context).formula(bound)}")
    yield Section("the path", (f"For `{first} <= t <= {last}`,", claim), (f"{_BALLS} {recorded(result.theorem)}",))
    yield Section("Proof", ("This is [[the path]]. Nothing is claimed of later steps.",))


def slope(result: Result, lemmas: Lemmas) -> Iterator[Section]:
    _, count, bound = result.theorem.data
    claim = Equation(f"norm(grad(F(w[{count}])))^2 <= {Printed(result.theorem.context).formula(bound)}")
    yield Section("the path", (f"At step {count:,},", claim), (f"{_BALLS} {recorded(result.theorem)}",))
    proof = "The step of [[the path]] is among those of the minimum. Nothing is claimed of where the run ends."
    yield Section("Proof", (proof,))


def path(result: Result, lemmas: Lemmas) -> Iterator[Section]:
    theorem = result.theorem
    ending, first, last, (_, ratio, floor) = theorem.data
    tail, context, steps = ending.statement, theorem.context, theorem.context.setting.steps
    show, (ball, j, c, q) = Printed(context).formula, map(context.problem.result_name, ("B", "j", "C", "q"))
    size, root = ("norm(grad(F(w)))^2", "norm(grad(F(w)))") if tail.by_slope else ("F(w)", "sqrt(F(w))")
    rest = f" + {show(floor)}" * (floor != 0)
    bound = Equation(f"{excess(result, f'w_{j}')} <= {c}*{size}*{q}^{j}{rest}")
    opening = (
        f"There is a ball `{ball}` of radius at least `{digits(tail.radius, False)}` in the domain, such that GD from "
        f"a point `w` whose distance from the edge of `{ball}` exceeds `{digits(tail.reach, True)}*{root}` "
        f"stays inside it. With `{c} = {digits(tail.gain, True)}` and `{q} = {show(ratio)}`, it has after `{j}` steps"
    )
    rounded = f"The machine keeps more digits of these constants. {recorded(ending)}"
    yield Section("the last ball", (opening, bound), (*_why_it_stays(ending), rounded))
    whole = Equation(f"{excess(result, 'w_t')} <= {show(theorem.statement.bound.xreplace({steps: TIME}))}")
    arrival = (
        f"and `w[{last}]` is a point as in [[the last ball]], from which the bound there starts no higher than this "
        "one."
    )
    yield Section("the path", (f"For `{first} <= t <= {last}`,", whole, arrival), (f"{_BALLS} {recorded(theorem)}",))
    proof = (
        f"Up to step {last} this is [[the path]]. From there [[the last ball]] takes over, with the same factor `{q}`."
    )
    yield Section("Proof", (proof,))


def _why_it_stays(ending: Theorem[Any]) -> tuple[str, ...]:
    if not ending.statement.by_slope:
        return (
            "On that ball `F` is at most a multiple of `norm(grad(F))^2`, and the Hessian is bounded. So each step "
            "lowers `F` by a fixed share, and lowers `sqrt(F)` in proportion to its own length, which bounds that of "
            "the path.",
        )
    valley = ending.data[1].statement
    m, bend = map(ending.context.problem.result_name, ("m", "L"))
    across = "" if valley.is_isolated else " across the set of minimisers"
    leak = "" if valley.leak.is_zero() else f" + {digits(valley.leak, True)}*eta"
    return (
        f"On that ball the eigenvalues of the Hessian{across} lie between `{m} = {digits(valley.m, False)}` and "
        f"`{bend} = {digits(valley.L, True)}`. So a step multiplies the length of the gradient by at most "
        f"`max(1 - eta*{m}, eta*{bend} - 1){leak}`, and the lengths of the steps add up as a geometric series. On the "
        f"ball, `F` is at most `norm(grad(F))^2/(2*{m})` above its least value there.",
    )


def tube(result: Result, lemmas: Lemmas) -> Iterator[Section]:
    theorem = result.theorem
    _, rungs, _, bound, chance, is_light, *_ = theorem.data
    show, y = Printed(theorem.context).formula, theorem.context.problem.result_name("y")
    size, last = ("its sub-Gaussian scale", "box") if is_light else ("its root mean square", "ellipsoid")
    statement = (
        f"There are {len(rungs)} stretches of steps, each with a centre path and a box about it in the domain, and a "
        f"last {last} on which `F` is at most `{show(bound)}` above its least value. The chance that the run leaves "
        f"its boxes, plus the chance that it is outside that {last} at a given step of the last stretch, is at most "
        f"`{show(chance)}`."
    )
    proof = (
        f"On a stretch the centre follows a linear model of GD. Let `{y}` be the run's distance from it, and 0 once "
        f"the run has left. A step multiplies `{y}` by `I - eta*H`, for a mean `H` of the Hessian in the box, and "
        f"adds what the model leaves out, and noise of mean 0. Measure each coordinate of `{y}` by {size}. The noise "
        "adds its variance to the square of that, so these sizes obey a recursion, whose numbers are bounded on each "
        f"box. They bound each of the chances. {recorded(theorem)}"
    )
    yield Section("the tube", (statement,), (proof,))
    yield Section("Proof", ("The conditions put the step in the last stretch of [[the tube]], which gives the bound.",))
