"""Checks the argument for a task: a goal is a weighted sum of facts, plus squares, plus a scalar that is not negative.

An argument is a `Proof` of one of three kinds.

| rule | data | premises |
| --- | --- | --- |
| weights | the claims that it uses, and a part for each goal | |
| pin | a scalar name and a term | where they are equal, and where they are not |
| sign | a term | where it is positive, and where it is not |

A part has weights by fact, the vectors in which squares are completed, and facts that go to the scalar prover.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from flint import arb, ctx, fmpq

from lyapsym.kernel import evaluate, terms
from lyapsym.kernel.goal import Effort, Goal, Proof, Proved
from lyapsym.kernel.terms import Term, compare, substitute, var
from lyapsym.language.problem import Expr
from lyapsym.logic.algorithms.forms import ONE, Real, Vector, key_of, name_of, unit
from lyapsym.logic.algorithms.obligations import Posed, Poser, Task
from lyapsym.logic.algorithms.ratios import Field, Ratio, Scalar
from lyapsym.logic.algorithms.scene import Scene
from lyapsym.logic.findings import Evidence, Finding
from lyapsym.logic.theorem import Unproved, insist

_MOST_CASES_DEEP = 6


@dataclass(frozen=True)
class Identity:
    """What was checked, for a report: `goal` is the sum of the other parts."""

    task: Task
    scene: Scene
    goal: Real
    facts: list[tuple[Scalar, str, Real]]
    squares: list[tuple[Scalar, Vector]]
    rest: Real
    given: tuple[str, ...]


class Weighing:
    def __init__(self, poser: Poser, evidence: Evidence, lemma: Callable[[Task, int], tuple[Expr, Finding]]) -> None:
        self._poser, self._evidence, self._lemma = poser, evidence, lemma
        self.steps: dict[tuple[str, Goal], None] = {}
        self.identities: list[Identity] = []
        self._label = ""

    def check(self, task: Task, argument: Proof, depth: int = 0) -> None:
        """Returns only if the task is proved."""
        self._label = task.obligation.label
        if argument.rule == "weights":
            numbers, parts = argument.data
            lemmas = [self._lemma(task, number) for number in numbers]
            self.steps |= dict.fromkeys(step for _, found in lemmas for step in found.steps)
            posed = self._poser.pose(replace(task, lemmas=tuple(claim for claim, _ in lemmas)), Field())
            for guard in dict.fromkeys(posed.scene.guards):
                self._prove(posed.scene, guard, failure="A formula in it may be undefined")
            for (goal, relation), part in zip(posed.goals, parts, strict=True):
                self._weigh(task, posed, posed.aim(goal), relation, *part)
            return
        insist(depth < _MOST_CASES_DEEP and len(argument.premises) == 2, "two cases")
        cases = self._poser.cases(task, argument)
        scene, is_defined = self._poser.opening(task, Field()).scene, _defined(argument.data[-1])
        if scene.bases:  # They are proved only within the cases, so these must cover the task without them.
            scene.bases.add(is_defined)
        self._prove(scene, is_defined)
        for case, premise in zip(cases, argument.premises, strict=True):
            self.check(replace(task, case=case), premise, depth + 1)

    def _weigh(
        self, task: Task, posed: Posed, goal: Real, relation: str, weights: Any, pivots: Any, given: tuple[str, ...]
    ) -> None:
        scene, used = posed.scene, list[Any]()
        for name, written in weights:
            fact, weight = scene.facts[name], scene.field.of(written)
            gap = posed.usable(fact)
            insist(not any("#" in name for name in written.names), "a weight without the coordinates of a goal")
            insist(not isinstance(weight, Term), "a weight that is no condition")
            insist(gap is not None and not (posed.in_mean and scene.varies(weight)), "a fixed weight on a usable fact")
            for condition in (*fact.needs, self._sign(scene, weight, fact.is_equation)):
                self._prove(scene, condition)
            used.append((weight, name, gap))
        insist(relation != "!=" or not (used or pivots), "no weights for `!=`")
        rest = Real.sum([(ONE, goal), *((-weight, gap) for weight, _, gap in used)])
        rest, squares = self._without_squares(scene, rest, pivots)
        hypotheses = []
        for fact in (scene.facts[name] for name in given):
            insist(not fact.in_mean, "a fact that holds in every outcome")
            for condition in fact.needs:
                self._prove(scene, condition)
            kind = "==" if fact.is_equation else ">" if fact.is_strict else ">="
            hypotheses.append(compare(scene.term(scene.reduced(fact.gap)), kind))
        self._prove(scene, compare(scene.term(rest), relation), hypotheses, None if given else Effort.NORMAL)
        self.identities.append(Identity(task, scene, goal, used, squares, rest, given))

    def _sign(self, scene: Scene, weight: Scalar, is_free: bool) -> Term:
        return _defined(scene.field.term(weight)) if is_free else scene.condition(weight, ">=")

    def _without_squares(
        self, scene: Scene, real: Real, pivots: Sequence[str]
    ) -> tuple[Real, list[tuple[Scalar, Vector]]]:
        products = {key: value for key, value in real.items() if isinstance(key, tuple)}
        if _are_irrational_numbers(scene, products.values()) and _is_definite(scene, products, pivots):
            return Real((key, value) for key, value in real.items() if key not in products), []
        squares = []
        for name in pivots:
            if weight := real.get((name, name)):
                row = ((b if a == name else a, x) for (a, b), x in _products(real) if name in (a, b))
                root = Vector((other, ONE if other == name else x / (2 * weight)) for other, x in row)
                self._prove(scene, scene.condition(weight, ">="))
                for coefficient in (x for x in root.values() if isinstance(x, Ratio)):
                    self._prove(scene, _defined(scene.field.term(coefficient)))
                real = Real.sum([(ONE, real), (-weight, root.square)])
                squares.append((weight, root))
        return real, squares

    def _prove(
        self,
        scene: Scene,
        conclusion: Term,
        given: Sequence[Term] = (),
        effort: Effort | None = Effort.NORMAL,
        failure: str = "",
    ) -> None:
        if not conclusion.names and evaluate.truth(conclusion):
            return
        goal = scalar_goal(scene, conclusion, given)
        if not isinstance(self._evidence.decide(goal, effort, refute=False), Proved):
            raise Unproved(f"{failure or f'{self._label} could not be proved'}.")
        self.steps[self._label, goal] = None


def scalar_goal(scene: Scene, conclusion: Term, given: Sequence[Term] = ()) -> Goal:
    """With the hypotheses that bear on it. Inner products get coordinates, of which n vectors need only n."""
    signs = [compare(var(name_of(value)), ">=") for value in sorted(scene.signed)]
    waiting, kept = list(dict.fromkeys([*scene.hypotheses, *signs])), list(given)
    if conclusion in scene.bases:
        waiting = [h for h in waiting if not any(x.op == "pow" and x.args[1].op != "num" for x in terms.subterms(h))]
    names = set(terms.variables(conclusion, *given))
    while near := [h for h in waiting if h.names & names or not (h.names or evaluate.truth(h))]:
        waiting = [h for h in waiting if h not in near]
        kept += near
        names.update(terms.variables(*near))
    products = {name: key for name in sorted(names) if isinstance(key := key_of(name), tuple)}
    values = {name: scene.solved(unit(a)).dot(scene.solved(unit(b))) for name, (a, b) in products.items()}
    order = [x for x in scene.vectors if any(x in key for value in values.values() for key in value)]

    def inner(a: str, b: str) -> Term:
        shared = range(1 + min(order.index(a), order.index(b)))
        return terms.add(var(f"u{order.index(a)}#{k}") * var(f"u{order.index(b)}#{k}") for k in shared)

    images = {
        var(name): terms.add(scene.field.term(x) * inner(*key) for key, x in value.items())
        for name, value in values.items()
    }
    return Goal(tuple(substitute(h, images) for h in kept), substitute(conclusion, images))


def _defined(term: Term) -> Term:
    return terms.TRUE if term.is_polynomial else compare(term**2, ">=")


def _products(real: Real) -> Iterable[tuple[Any, Scalar]]:
    return [(key, value) for key, value in real.items() if isinstance(key, tuple)]


def _are_irrational_numbers(scene: Scene, values: Iterable[Scalar]) -> bool:
    ratios = [value for value in values if isinstance(value, Ratio)]
    return bool(ratios) and not any(map(scene.field.names, ratios))


def _is_definite(scene: Scene, products: dict[Any, Scalar], pivots: Sequence[str]) -> bool:
    """Whether the form is shown to be positive definite. It uses balls, as exact roots would grow too long."""
    if not {name for key in products for name in key} <= set(pivots) or len(set(pivots)) < len(pivots):
        return False
    with ctx.workprec(256):
        found = {key: evaluate.value(scene.field.term(x), precision=256) for key, x in products.items()}
        if None in found.values():
            return False
        rows = [[arb(found.get((min(a, b), max(a, b)), fmpq(0))) / (1 + (a != b)) for b in pivots] for a in pivots]
        while rows:
            (lead, *first), *others = rows
            if not lead > 0:
                return False
            rows = [[x - row[0] * y / lead for x, y in zip(row[1:], first, strict=True)] for row in others]
    return True
