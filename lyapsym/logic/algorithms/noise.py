"""The randoms of one step, and means over them."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr, Random
from lyapsym.language.typed_text import number
from lyapsym.logic.algorithms.evaluation import Frame
from lyapsym.logic.algorithms.forms import ONE, Real, Vector
from lyapsym.logic.algorithms.ratios import Scalar
from lyapsym.logic.algorithms.scene import Fact

if TYPE_CHECKING:
    from lyapsym.logic.algorithms.stage import Stage

_MOST_OUTCOMES = 32


def is_finite(random: Random) -> bool:
    return random.distribution in ("choice", "rows", "bernoulli") and not any(d.shape for d in random.names)


def outcomes(stage: "Stage", frame: Frame) -> list[tuple[Scalar, Frame]]:
    """A frame for each outcome of the randoms with a finite law, with its probability."""
    if frame.outcomes is None:
        with stage.scene.within((), False):
            laws = [_law(stage, random, frame) for random in stage.problem.randoms if is_finite(random)]
        if prod(map(len, laws)) > _MOST_OUTCOMES:
            raise Unsupported(f"A step has more than {_MOST_OUTCOMES} outcomes.")
        frame.outcomes = [] if laws else [(ONE, frame)]
        for joint in product(*laws) if laws else ():
            coins = {name: value for _, row in joint for name, value in row.items()}
            frame.outcomes.append(
                (prod(p for p, _ in joint), Frame(frame.clock, frame.state, frame.label, True, coins))
            )
    return frame.outcomes


def _law(stage: "Stage", random: Random, frame: Frame) -> list[tuple[Scalar, dict[str, Scalar]]]:
    names, given = [declared.name for declared in random.names], [stage.scalar(x, frame) for x in random.arguments]
    if random.distribution == "bernoulli":
        # A choice exists only in the outcomes that can happen.
        stage.need(given[0] * (1 - given[0]), ">" if stage.method.choices else ">=")
        return [(given[0], {names[0]: ONE}), (1 - given[0], {names[0]: fmpq(0)})]
    rows = [[stage.scalar(x if isinstance(x, Expr) else number(x), frame) for x in row] for row in random.rows]
    rows = rows or [[value] for value in given]
    return [(fmpq(1, len(rows)), dict(zip(names, row, strict=True))) for row in rows]


def drawn(stage: "Stage", name: str, random: Random, frame: Frame) -> Any:
    scene, shape = stage.scene, next(d.shape for d in random.names if d.name == name)
    if random.rows or shape not in ((), stage.space) or names_in(*random.arguments) & {stage.method.clock}:
        raise Unsupported(f"The law of `{name}` cannot be used beside an unknown function.")
    with scene.within((), False):
        given = [stage.constant(argument) for argument in random.arguments]
        if random.distribution in ("uniform", "bernoulli"):
            stage.need(given[1] - given[0], ">") if given[1:] else stage.need(given[0] * (1 - given[0]), ">=")
    moment = _moments(random.distribution, given)
    if not shape:
        scene.random.add(name)
        scene.moments[name], value = moment, stage.field.variable(name)
        for bound in (value - given[0], given[1] - value) if given else ():
            scene.add(Fact(f"the range of `{name}`", partial(Real.of, bound)))
        return Real.of(value)
    if moment(1):
        raise Unsupported(f"The random vector `{name}` must have the mean 0.")
    (label,) = vector = scene.vector(name, True)
    entries = prod(stage.field.variable(size) if isinstance(size, str) else fmpq(size) for size in shape)
    scene.noise[label], scene.variances[label] = name, entries * moment(2)
    return vector


def expectation(stage: "Stage", inner: Expr, frame: Frame) -> Any:
    scene = stage.scene
    if not frame.may_draw or frame.coins:
        raise Unsupported("A mean stands inside `next`, or beside a random outside it.")
    parts = [(chance, stage.value(inner, each)) for chance, each in outcomes(stage, frame)]
    if inner.shape:
        whole = Vector.sum(parts)
        fixed = Vector((x, scene.scalar_mean(c)) for x, c in whole.items() if x not in scene.noise or scene.varies(c))
        if None in fixed.values() or scene.is_random(fixed):
            raise Unsupported(f"`E[{stage.write(inner)}]` has no closed form.")
        return Vector.sum([(ONE, fixed)])
    mean = scene.mean(stage.opened(Real.sum(parts))[0])
    if not scene.is_random(mean):
        return mean
    (label,) = value = scene.value(f"E[{stage.write(inner)}]")
    scene.means[label] = mean
    return value


def _moments(law: str, arguments: list[Scalar]) -> Callable[[int], Scalar]:
    """The function from n to the mean of the nth power of one entry of a random."""

    def moment(n: int) -> Scalar:
        def power(x: Scalar, times: int) -> Scalar:
            return reduce(lambda a, b: a * b, [x] * times, ONE)

        if law == "normal":
            return fmpq(0) if n % 2 else reduce(lambda a, b: a * b, range(1, n, 2), ONE)
        if law == "uniform":
            return sum(power(arguments[0], i) * power(arguments[1], n - i) for i in range(n + 1)) / (n + 1)
        if law == "bernoulli":
            return arguments[0] if n else ONE
        return sum(power(x, n) for x in arguments) / len(arguments)

    return moment
