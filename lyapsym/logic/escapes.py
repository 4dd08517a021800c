"""The rules that refute a step: one run of GD that leaves the domain, or whose gradient never comes near 0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import flint
from flint import arb, arb_mat
from sympy import Expr, Symbol

from lyapsym.calculus.conditions import Comparison, Condition, at_most, below, entries_of, mapped, parts_of
from lyapsym.calculus.points import Oracle
from lyapsym.calculus.substitution import Substitution
from lyapsym.calculus.words import Entry
from lyapsym.kernel.goal import Effort
from lyapsym.logic.balls import Jets, Space, Tape, ball_of, balls_of, confirm, widened
from lyapsym.logic.deciding import Decider
from lyapsym.logic.known import needs
from lyapsym.logic.members import CURVATURE, WIDTH, members
from lyapsym.logic.method import GD
from lyapsym.logic.own_step import Escape
from lyapsym.logic.theorem import Premises, Unproved, insist, rule
from lyapsym.logic.witness_text import WitnessText
from lyapsym.logic.witnesses import Counterexample

MOST_STEPS, LONGEST_APPROACH = 2000, 20_000
_BITS, _BLOCK, _POWER = 2048, 120, 2**16
_LONGEST_SHOWN = 60


class Trap(NamedTuple):
    """Where `size >= level > 0`, that holds after a step too, and `level <= slack*|grad F|^2`.

    The level is a constant, or else `size` itself, which then never falls.
    """

    size: Expr
    level: Expr
    slack: Expr


@dataclass(frozen=True)
class _Loss:
    value: Expr
    concrete: Callable[[Entry], Entry]
    """Puts it in the place of an F that has no formula."""
    on_params: Sequence[Condition] = ()
    on_domain: Sequence[Condition] = ()
    """With `on_params`, what makes it a member of the class."""


def _loss(premises: Premises, curvature: Expr | None) -> _Loss:
    context = premises.context
    model, classes = context.model, context.decider.classes
    if model.is_written:
        insist(not classes.assumed and curvature is None, "a formula of which nothing is assumed")
        premises.require(context.objective.smooth)
        return _Loss(context.objective.written.value, lambda entry: entry)
    insist(curvature is not None and "f" not in context.problem.functions, "a member of the class")
    member, fix = next(members(model)), Substitution({CURVATURE: curvature, WIDTH: curvature})
    concrete = member.in_place_of_oracle(model)
    on_params = [mapped(condition, fix) for condition in member.global_conditions(classes)]
    on_domain = [mapped(condition, fix) for condition in member.pointwise_conditions(classes)]
    return _Loss(fix(member.formula), lambda entry: fix(concrete(entry)), on_params, on_domain)


def _starts(premises: Premises) -> list[Condition]:
    """Without a start, a chosen Phi0 says which points are allowed."""
    context = premises.context
    if context.start.is_given or "Phi0" not in context.problem.settings:
        return context.setting.start
    return [at_most(context.potential.value, context.start.assumed_level)]


@rule
def escape(
    premises: Premises,
    chosen: tuple[Condition, ...],
    curvature: Expr | None,
    count: int,
    trap: Trap | None,
    *,
    effort: Effort = Effort.NORMAL,
) -> Escape:
    """Some params and a start meet the spec and `chosen`, and within `count` steps GD leaves the domain or is in the
    trap. From there it leaves the domain or its moves never shrink to 0. A class has the quadratic of `curvature`.
    """
    setting, model = premises.context.setting, premises.context.model
    constants = [x for x in (curvature, trap and trap.slack, trap and trap.level != trap.size and trap.level) if x]
    formulas = [*constants, *(trap or ())[:1]]
    insist(setting.own_step is not None and 0 <= count <= MOST_STEPS and (count or trap), "a step, and a short run")
    insist(all(setting.is_made_of(x, setting.params) for x in (setting.own_step, *constants)), "a constant step")
    names = {*setting.params, *model.variable_keys}
    insist(all(setting.is_made_of(x, names) for x in (*formulas, *entries_of(*chosen))), "formulas in the vars")

    loss = _loss(premises, curvature)
    step, slope = loss.concrete(setting.own_step), model.gradient(loss.value)
    domain, start, given = (
        [mapped(condition, loss.concrete) for condition in conditions]
        for conditions in (setting.domain, _starts(premises), (*setting.decider.assumptions, *setting.step_guards))
    )
    given += [below(0, step), *loss.on_params, *(c for c in chosen if not any(map(model.moves, entries_of(c))))]
    inside = [below(0, trap.level), at_most(trap.level, trap.size)] if trap else []
    wanted = [*given, *domain, *start, *chosen, *inside * (count == 0)]
    parts = parts_of(*wanted, *inside, *loss.on_domain, *(at_most(0, x) for x in (*formulas, loss.value)))
    insist(not any(isinstance(getattr(part, "meaning", None), Oracle) for part in parts), "a formula for F")

    decider = Decider(model, setting.evidence)  # It knows nothing of the class, which may be empty at these params.
    decider.classes.establish, decider.batch = list, setting.batch
    if (found := decider.example(wanted).counterexample) is None:
        raise Unproved("No such start is known.")
    after = model.here + GD.change(slope, step)
    if count:
        _follow(found, after.entries, count, inside, domain)
    claims = [(given, need, "the trap being defined") for x in formulas for need in needs(x)]
    claims += [([*given, *domain], condition, "membership of the class") for condition in loss.on_domain]
    if trap:
        where = [*given, *domain, *inside]
        claims += [(where, at_most(trap.level, model.at(trap.size, after)), "GD staying in the trap")]
        claims += [(where, at_most(trap.level, trap.slack * slope.squared_norm), "the gradient in the trap")]
    for claim in claims:
        premises.require(decider.prove(*claim, effort))
    member = None if model.is_written else _at_params(loss.value, found)
    return Escape(replace(WitnessText(found).witness("", member), failure=_fate(found, count, trap)))


@rule
def cycle(premises: Premises, count: int, period: int, shape: tuple[Expr, ...]) -> Escape:
    """After `count` steps from the spec's one start, GD is in an ellipsoid that `period` steps map into itself.

    That is the image of the unit ball under `shape`, in which lengths are measured. By the mean value theorem, some
    steps move points apart by a product of matrices I - eta H. The gradient is not 0 on any of the boxes on the way
    round, which are compact, so the moves never shrink to 0.
    """
    context, setting = premises.context, premises.context.setting
    insist(0 <= count <= LONGEST_APPROACH and 0 < period <= MOST_STEPS and not setting.step_guards, "a short run")
    loss, found = _loss(premises, None), context.decider.example([*setting.domain, *setting.start]).counterexample
    insist(found and setting.own_step is not None, "a step, and a start in the domain")
    assert found and setting.own_step is not None
    with flint.ctx.workprec(_BITS):
        space, step = Space(context), ball_of(setting.own_step)
        jets, size = Jets([loss.value], space.axes), len(space.axes)
        frame = arb_mat(size, size, balls_of(shape, size**2))
        inverse = frame.solve(space.identity, nonstop=True)
        insist(step > 0, "a positive step")

        def follow(point: arb_mat, width: arb, steps: int, must_move: bool) -> tuple[arb_mat, arb]:
            """A ball that holds the end of each run from this one."""
            spread, cube = frame, arb_mat(size, 1, widened([arb(0)] * size, [width] * size))
            for _ in range(steps):
                box = (point + spread * cube).entries()
                confirm(space.holds(box), "the run staying in the domain")
                confirm(not must_move or any(x != 0 for x in jets.slopes(box)[1][0]), "a gradient that is not 0")
                spread = spread + GD.change(jets.hessians(box)[0], step) * spread
                point = point + GD.change(arb_mat(size, 1, jets.slopes(point.entries())[1][0]), step)
            return point.mid(), (_gain(inverse * spread) * width + _length(inverse * (point - point.mid()))).upper()

        first = arb_mat(size, 1, space.start)
        point, width = first.mid(), _length(inverse * (first - first.mid()))
        for done in range(0, count, _BLOCK):
            point, width = follow(point, width, min(_BLOCK, count - done), False)
        confirm(width <= 1, "where the run ends")
        end, width = follow(point, arb(1), period, True)
        confirm(width + _length(inverse * (end - point)) <= 1, "the run coming back")
    fate = f"From there GD never settles: from step {count} on it goes round a cycle on which the gradient is not 0."
    return Escape(replace(WitnessText(found).witness("", None), failure=fate))


def _length(matrix: arb_mat) -> arb:
    """An upper bound of the Frobenius norm."""
    return sum((x.abs_upper() * x.abs_upper() for x in matrix.entries()), arb(0)).sqrt().upper()


def _gain(matrix: arb_mat) -> arb:
    """An upper bound of the spectral norm, from a high power of a symmetric matrix."""
    middle = matrix.mid()
    size = _length((middle.transpose() * middle) ** _POWER)
    return (size if size.is_zero() else (size.log() / (2 * _POWER)).exp()) + _length(matrix - middle)


def _follow(
    found: Counterexample, after: Sequence[Entry], count: int, inside: Sequence[Condition], domain: list[Condition]
) -> None:
    """Encloses the run, as long as that stays in the domain."""
    model = found.model
    axes = [slot.key for slot in model.slots]
    keys = [*axes, *model.param_keys]
    insist(all(isinstance(key, Symbol) for key in keys) and not model.problem.sizes, "coordinates")
    ends = [c for c in inside or domain if isinstance(c, Comparison) and c.relation in ("<", "<=")]
    with flint.ctx.workprec(128 + 4 * count):
        point, move = Tape(map(found.value, keys), ())(()), Tape(after, keys)
        for _ in range(count):
            point[: len(axes)] = move(point)
        gaps = Tape((c.gap for c in ends), keys)(point)
        pairs = [(gap, c.relation == "<") for c, gap in zip(ends, gaps, strict=True)]
        is_in = all(gap > 0 if is_strict else gap >= 0 for gap, is_strict in pairs)
        is_out = any(gap <= 0 if is_strict else gap < 0 for gap, is_strict in pairs)
        confirm(is_in if inside else is_out, "where the run ends")


def _at_params(value: Expr, found: Counterexample) -> Expr:
    return Substitution({key: found.value(key) for key in found.model.param_keys if isinstance(key, Symbol)})(value)


def _fate(found: Counterexample, count: int, trap: Trap | None) -> str:
    if trap is None:
        return f"From there GD has left the domain by step {count}."
    size, level = map(found.model.show, trap[:2])
    since = f"from step {count} on" if count else "at every step"
    kept = f"`{size}` is positive and does not fall" if trap.level == trap.size else f"`{size} >= {level}`"
    kept = kept if len(size) <= _LONGEST_SHOWN else "it is in a set that no step leaves"
    unless = ", unless it leaves the domain" * bool(found.model.problem.domain)
    return f"From there GD never settles{unless}: {since} {kept}, which keeps the gradient away from 0."
