"""What the conditions of a spec say in a scene."""

from functools import partial
from typing import TYPE_CHECKING

from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr, descendants
from lyapsym.language.typed_text import conjuncts
from lyapsym.logic.algorithms.evaluation import Frame
from lyapsym.logic.algorithms.forms import Real, Vector
from lyapsym.logic.algorithms.noise import is_finite
from lyapsym.logic.algorithms.scene import Fact

if TYPE_CHECKING:
    from lyapsym.logic.algorithms.stage import Stage


def assume(stage: "Stage", condition: Expr, frame: Frame, kind: str, where: str = "") -> None:
    """Adds the condition to what the scene knows. Each mean in it is taken to be finite."""
    scene, name = stage.scene, f"{kind} `{stage.write(condition)}`{where}"
    is_drawn = any(map(stage.is_drawn, stage.parts(condition, "expect")))
    has_mean = any(node.op == "expect" for node in descendants([condition]))
    if is_drawn and kind == "the assumption" and (has_mean or stage.problem.batch or stage.problem.randoms):
        return
    with scene.within((), True):
        for part in conjuncts(condition):
            if (vanishing := _vanishing(stage, part, frame)) is not None:
                if not (kind == "the assumption" and stage.problem.batch) or _is_averaged(stage, vanishing):
                    scene.equate(vanishing, name)
                continue
            for gap, relation in stage.comparisons(part, frame):
                if gap.is_plain and not scene.is_instance and not scene.varies(gap.constant):
                    scene.suppose(gap.constant, relation)
                elif gap and relation != "!=":
                    _know(stage, gap, relation, name, kind == "the assumption")


def _know(stage: "Stage", gap: Real, relation: str, name: str, is_of_one_sample: bool) -> None:
    opened, in_mean = stage.opened(gap)
    if in_mean and stage.scene.is_random(gap):
        return
    if in_mean and is_of_one_sample and stage.problem.batch:
        if (batched := _batched(stage, opened)) is None:
            return
        opened = batched
    stage.scene.add(Fact(name, partial(Real, opened), relation == "==", in_mean, is_strict=relation == ">"))


def _batched(stage: "Stage", mean: Real) -> Real | None:
    """What a mean for one sample says of the average of a batch, whose noise has a smaller square."""
    assert stage.problem.batch
    size, scene = stage.constant(stage.problem.batch.expr), stage.scene
    noisy = Real((key, x) for key, x in mean.items() if scene.is_random(Real({key: x})))
    if any(scene.varies(x) or [scene.noise.get(part) for part in key] != ["f", "f"] for key, x in noisy.items()):
        return None
    return mean + noisy.times(size - 1)


def _is_averaged(stage: "Stage", vector: Vector) -> bool:
    """Whether its value for a batch is the average of its values for the samples."""
    scene = stage.scene
    return not scene.is_random(Vector((x, c) for x, c in vector.items() if x not in scene.noise or scene.varies(c)))


def _vanishing(stage: "Stage", comparison: Expr, frame: Frame) -> Vector | None:
    """The vector that a hypothesis says is 0, if need be only almost surely."""
    left, right = comparison.args
    if comparison.value == "==" and left.shape:
        return stage.value(left, frame) - stage.value(right, frame)
    if left.op == "expect" and not any(map(is_finite, stage.problem.randoms)):
        left = left.args[0]
    left = left.args[0] if left.op == "pow" and left.args[1].value == 2 else left
    is_zero = comparison.value in ("==", "<=") and left.op == "norm" and left.args[0].shape and right.value == 0
    return stage.value(left.args[0], frame) if is_zero else None


def finish(stage: "Stage", in_domain: Vector | None) -> None:
    """Adds what holds at the points that have been met."""
    scene, functions, constraint = stage.scene, stage.functions, stage.method.constraint
    sample, minimizer = functions.oracles.get("f"), functions.minimizer
    if sample and sample.calls and minimizer and "f" in stage.method.unknowns:
        sample.at(minimizer.point, minimizer.label)
    points = {c.point.frozen: c for oracle in functions.oracles.values() for c in oracle.calls.values()}
    scene.is_instance = True
    for condition in (c for c in stage.assumed if stage.var in names_in(c)):
        is_sampled = any(node.value == "f" and node.op != "name" for node in descendants([condition]))
        for call in points.values():
            is_met = not is_sampled or not sample or sample.calls_at(call.point)
            is_allowed = not stage.problem.domain or call.point == in_domain
            if is_met and is_allowed and not (scene.is_random(call.point) and _has_noise(stage, condition)):
                frame = stage.at_point(call.point, call.label, stage.timeless)
                assume(stage, condition, frame, "the assumption", f" at `{call.label}`")
    for call in list(functions.set.calls) if functions.set and constraint else ():
        for written in constraint.conditions:  # type: ignore[union-attr]
            assume(
                stage,
                written.expr,
                stage.at_point(call.point, call.label, None),
                "the constraint",
                f" at `{call.label}`",
            )
    for oracle in functions.oracles.values():
        oracle.tie_slopes()
    for known in (*functions.facts(in_domain), *scene.centred()):
        scene.add(known)
    for known in [*scene.namings()]:
        scene.add(known)
    is_fixed = sample and not any(scene.is_random(call.point) for call in sample.calls.values())
    for known in sample.facts() if sample and is_fixed and stage.problem.batch else ():
        if (batched := _batched(stage, scene.mean(known.gap))) is not None:
            name = f"{known.name}, for each sample"
            scene.add(Fact(name, partial(Real, batched), in_mean=True, rank=known.rank))


def _has_noise(stage: "Stage", condition: Expr) -> bool:
    return any(node.op == "expect" or stage.is_drawn(node) for node in stage.parts(condition))
