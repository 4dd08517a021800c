"""What a rule asks about the runs of a method, and that as inequalities in a scene."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.goal import Proof
from lyapsym.kernel.terms import Term, var
from lyapsym.language.method_resolver import reached
from lyapsym.language.problem import Expr, Problem, descendants
from lyapsym.language.typed_text import Writer
from lyapsym.logic.algorithms import hypotheses
from lyapsym.logic.algorithms.evaluation import Frame
from lyapsym.logic.algorithms.forms import ONE, Real
from lyapsym.logic.algorithms.ratios import Field, Scalar
from lyapsym.logic.algorithms.scene import Fact, Scene
from lyapsym.logic.algorithms.stage import Stage
from lyapsym.logic.stored_evidence import bounded_formula
from lyapsym.logic.theorem import insist

MOST_UNROLLED_STEPS = 50
_MIXED = "It has noise both under a mean and outside it."
Place = Literal["start", "step", "later", "claim", "end", "run"]


@dataclass(frozen=True)
class Known:
    """What is taken to hold of the state."""

    conditions: tuple[Expr, ...] = ()
    members: frozenset[str] = frozenset()
    """The vars and states that lie in the constraint set."""
    in_domain: bool = False


@dataclass(frozen=True)
class Obligation:
    """The condition is defined and true, for all params and all outcomes of the step's noise.

    | place | at |
    | --- | --- |
    | start | every start, with the clock at 0 |
    | step | every known state with 0 <= k <= T - 1; in a flow, 0 < t <= T |
    | later | the same, from k = 1 on |
    | claim | as for `step`, but with no upper end unless a step uses T |
    | end | every known state with the clock at T |
    | run | the end of every run, where T is a number and nothing is drawn |

    Beside comparisons, the condition may be `defined(x)` or `member(x)`, of the constraint set. In a run, it may use
    `mean(x)` and `best(x)`. Means that are added up are read as the mean of the sum.
    """

    place: Place
    condition: Expr
    label: str
    """Its name in a report."""
    known: Known = Known()


@dataclass(frozen=True)
class Case:
    """A part of the range of the params, the clock and the scalar states."""

    pins: tuple[tuple[str, Term], ...] = ()
    signs: tuple[tuple[Term, str], ...] = ()


@dataclass(frozen=True)
class Task:
    """An obligation with one comparison, in one outcome of the randoms with a finite law."""

    obligation: Obligation
    outcome: int | None = None
    case: Case = Case()
    lemmas: tuple[Expr, ...] = ()
    """Claims that are proved."""


@dataclass
class Posed:
    stage: Stage
    frame: Frame
    goals: list[tuple[Real, str]] = field(default_factory=list)
    """Reals with their relations to 0."""
    in_mean: bool = False
    """The relations need only hold of the means over this step's noise."""

    @property
    def scene(self) -> Scene:
        return self.stage.scene

    def usable(self, fact: Fact) -> Real | None:
        """What a proof may subtract of it, with a weight that is fixed before the noise is drawn."""
        if fact.in_mean and not self.in_mean:
            return None
        gap = self.scene.reduced(fact.gap)
        return self.scene.mean(gap) if self.in_mean and not fact.is_centred else gap

    def aim(self, real: Real) -> Real:
        """What is to be shown pointwise of a goal."""
        real = self.scene.reduced(real)
        return self.scene.mean(real) if self.in_mean else real

    def finish(self, in_domain: bool) -> None:
        hypotheses.finish(self.stage, self.frame.state(self.stage.var) if in_domain else None)


class Poser:
    def __init__(self, problem: Problem, tuned: Mapping[str, Expr]) -> None:
        assert problem.method
        self.problem, self.method, self.tuned = problem, problem.method, tuned

    @cached_property
    def write(self) -> Writer:
        return Writer(self.problem)

    @cached_property
    def has_one_horizon(self) -> bool:
        stage = Stage(self.problem, Scene(Field()), self.write, self.tuned)
        return isinstance(stage.field.variable("T"), fmpq)

    def draws(self, condition: Expr) -> bool:
        """Whether it may depend on the step's noise outside every mean."""
        drawn = {d.name for random in self.problem.randoms for d in random.names}
        drawn |= {d.name for choice in self.method.choices for d in choice.names} if self.method.draws else set()
        return any(
            node.value in drawn if node.op == "name" else node.value == "f" or (node.op == "next" and self.method.draws)
            for node in reached([condition], self.method.formulas, "expect")
        )

    def tasks(self, obligation: Obligation) -> list[Task]:
        whole, found = obligation.condition, list[Task]()
        for part in whole.args if whole.op == "and" else (whole,):
            task = Task(replace(obligation, condition=part))
            if self.problem.randoms and self.draws(part):
                posed = self.opening(task, Field())
                found += [replace(task, outcome=k) for k in range(len(posed.stage.outcomes(posed.frame)))]
            else:
                found.append(task)
        return found

    def cases(self, task: Task, argument: Proof) -> tuple[Case, Case]:
        """The two that a `pin` or a `sign` makes. They cover the task wherever its term is defined."""
        *names, term = argument.data
        problem, method, case = self.problem, self.method, task.case
        free = {d.name for d in problem.params if not d.shape} | {"T", *problem.sizes}
        if not method.is_flow:  # A case cannot hold still what is differentiated.
            free |= {"k", *(state.declared.name for state in method.states if not state.declared.shape)}
        free -= {name for name, _ in case.pins}
        insist(bounded_formula(term).names <= free - set(names) and set(names) <= free, "a case in free scalars")
        if argument.rule == "sign":
            insist(not method.is_flow, "no case that a flow could leave")
            return replace(case, signs=(*case.signs, (term, ">"))), replace(case, signs=(*case.signs, (-term, ">=")))
        (name,) = names
        is_least = (
            task.obligation.place != "start"
            and not method.is_flow
            and term is {"k": terms.ZERO, "T": terms.ONE}.get(name)
        )
        apart = (var(name) - term - 1, ">=") if is_least else (var(name) - term, "!=")
        return replace(case, pins=(*case.pins, (name, term))), replace(case, signs=(*case.signs, apart))

    def opening(self, task: Task, scalars: Field) -> Posed:
        """The scene with its hypotheses, before the condition is read."""
        place, known, is_flow = task.obligation.place, task.obligation.known, self.method.is_flow
        scalars.pins |= dict(task.case.pins)
        scene = Scene(scalars)
        for term, relation in task.case.signs:
            scene.suppose(scalars.of(term), relation)
        stage = Stage(self.problem, scene, self.write, self.tuned)
        horizon, given = scalars.variable("T"), known.conditions
        if place in ("start", "run"):
            frame = stage.first_state()
            given = tuple(item.expr for item in self.problem.start or self.problem.domain)
        else:
            clock: Scalar = horizon if place == "end" else scalars.variable(self.method.clock)
            frame = stage.any_state(clock, known.members)
            scene.suppose(clock - (place == "later"), ">" if is_flow else ">=")
            if place in ("step", "later") or (place == "claim" and self.method.uses_horizon):
                scene.suppose(horizon - clock - (not is_flow), ">=")
        for condition in given:
            hypotheses.assume(stage, condition, frame, "the start" if place in ("start", "run") else "the invariant")
        return Posed(stage, frame if task.outcome is None else stage.outcomes(frame)[task.outcome][1])

    def pose(self, task: Task, scalars: Field) -> Posed:
        posed, condition = self.opening(task, scalars), task.obligation.condition
        stage, frame, scene = posed.stage, posed.frame, posed.scene
        if self.draws(condition) and any(node.op == "expect" for node in descendants([condition])):
            raise Unsupported(_MIXED)
        if task.obligation.place == "run":
            goals = [
                (self.unrolled(posed, condition.args[0]).times(-ONE) + stage.value(condition.args[1], frame), ">=")
            ]
        elif condition.op == "compare":
            goals = stage.comparisons(condition, frame)
        else:
            point, goals = stage.value(condition.args[0], frame), []
            if condition.op == "member":
                weights = stage.functions.set.weights(point) if stage.functions.set else None
                if weights is None:
                    raise Unsupported("It is not a mean of points of the constraint set.")
                goals = [(Real.of(weight), ">=") for weight in weights]
        for real, relation in goals:
            opened, in_mean = stage.opened(real)
            posed.in_mean |= in_mean
            if in_mean and scene.is_random(real):
                raise Unsupported(_MIXED)
            if in_mean and (relation in ("!=", ">") or len(goals) > 1):
                raise Unsupported("Only `<=` and `==` can compare means that have no closed form.")
            posed.goals += [(opened, ">="), (opened.times(-ONE), ">=")] if relation == "==" else [(opened, relation)]
        for lemma in task.lemmas:
            hypotheses.assume(stage, lemma, frame, "the claim")
        is_inside = task.obligation.known.in_domain or (task.obligation.place == "start" and not self.problem.start)
        posed.finish(is_inside)
        scene.branch = ()
        return posed

    def unrolled(self, posed: Posed, measure: Expr) -> Real:
        stage, frames = posed.stage, [posed.frame]
        count = stage.field.variable("T")
        if not isinstance(count, fmpq) or count.q > 1 or self.method.is_flow or self.method.draws:
            raise Unsupported("A run is unrolled only for one T, and without noise.")
        if count > MOST_UNROLLED_STEPS:
            raise Unsupported(f"A run is unrolled for at most {MOST_UNROLLED_STEPS} steps.")
        for k in range(1, int(count) + 1):
            frames.append(stage.after(frames[-1], f"{{}} at step {k}".format))
            for name in self.method.updates:  # In order, which keeps the recursion shallow.
                frames[-1].state(name)
        if measure.op not in ("mean", "best"):
            return stage.value(measure, frames[-1])
        values = [stage.value(measure.args[0], frame) for frame in frames[:-1]]
        if measure.op == "mean":
            return Real.sum((1 / count, value) for value in values)
        least = posed.scene.value("best")
        for k, value in enumerate(values):
            posed.scene.add(Fact(f"the best is no worse than step {k}", lambda value=value: value - least))  # type: ignore[misc]
        return least
