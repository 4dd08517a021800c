"""A spec with members in the place of its unknowns, and all that its hypotheses ask of their numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import ONE, ZERO, Term, add, compare, num, var
from lyapsym.language.problem import FunctionClass, Problem, descendants
from lyapsym.language.vocabulary import FUNCTION_CLASSES
from lyapsym.logic.algorithms.examples.choices import make_choices
from lyapsym.logic.algorithms.examples.interpreter import LEAST, Interpreter
from lyapsym.logic.algorithms.examples.laws import SAMPLE, joint, present
from lyapsym.logic.algorithms.examples.members import SIDES, Members, variable
from lyapsym.logic.algorithms.examples.scalars import (
    Array,
    both,
    conjuncts,
    dot,
    is_semidefinite,
    minus,
    polynomial,
    replaced,
)

_MOST_OUTCOMES = 2000


@dataclass(frozen=True)
class Layout:
    """The sizes of an example, the pieces of its functions, and its numbers of samples and of draws in a batch."""

    sizes: dict[str, int] = field(default_factory=dict)
    pieces: int = 0
    samples: int = 1
    batch: int = 1


@dataclass(frozen=True)
class Membership:
    """A function of the vars, and the classes of the whole space in which it must lie, with their constants."""

    function: Term
    classes: dict[str, Array]
    is_differentiable: bool


class Example:
    def __init__(self, problem: Problem, layout: Layout, is_strict: bool = True) -> None:
        assert problem.method
        self.problem, self.method, self.layout = problem, problem.method, layout
        self.interpreter = Interpreter(problem, layout.sizes, layout.samples, layout.batch, is_strict)
        self.members, self.choices = self._stand_ins()
        self.point = self.interpreter.point
        self.here = tuple(map(var, self.point))
        self.centre = dict(zip(self.point, self.members.centre, strict=True))
        self.has_unknown_objective = problem.has_objective and not self.method.has_formula
        is_open = problem.minimum_unknown or self.method.constraint
        self.least_is_bound = bool(self.method.has_formula and is_open and not problem.minimum)
        """The infimum of the formula is not known, and its value at the centre, which is no less, stands for it."""
        self._is_strict = is_strict
        self.has_two_readings = bool(is_strict and self.method.has_formula and not (is_open or problem.minimum))
        """With no stated minimum that is 0, but the loss is also tried with `minimum unknown`. A run must break the
        check either way. It takes off a bound on both numbers where that is harmless, and else shows that they agree.
        """
        self._takes_zero = False
        """Whether some term so far is right only if the formula's infimum is exactly 0."""
        is_unknown_set = self.method.constraint and not self.method.constraint.conditions
        if self.method.has_formula and is_unknown_set and (problem.minimizer or problem.minimum):
            raise Unsupported("No constraint set is at hand on which a formula has a given minimum.")

    def _stand_ins(self) -> tuple[Members, dict[str, Term]]:
        return Members(self.interpreter, self.layout.pieces), make_choices(self.interpreter)

    def finished(self, terms: Sequence[Term], are_broken: bool = False) -> Array:
        """With the choices, the infimum and the members put in. `are_broken` is for conditions that are to fail."""
        terms = self.interpreter.choose(tuple(terms))
        if any(LEAST in term.names for term in terms):
            is_harmless = are_broken and all(map(_is_helped_by_least, conjuncts(*terms)))
            if self.least_is_bound and self._is_strict and not is_harmless:
                raise Unsupported("A run would need the least value of `F`.")
            is_zero = self.has_two_readings and not is_harmless
            self._takes_zero |= is_zero
            terms = replaced(terms, {LEAST: ZERO if is_zero else self.least})
        return self.members.put_in(terms)

    @cached_property
    def least(self) -> Term:
        if self.has_unknown_objective or self.least_is_bound or self.has_two_readings:
            (value,) = replaced(self.interpreter.definition("F"), self.centre)
            return Term("max", (value, ZERO)) if self.has_two_readings else value
        return self.interpreter.term(self.problem.minimum) if self.problem.minimum else ZERO

    @cached_property
    def needs_zero(self) -> bool:
        """For the search: whether the centre should be a low point of a formula with no stated minimum."""
        problem, method = self.problem, self.method
        used = [*method.updates.values(), *method.invariants, *problem.claims, *problem.start, *problem.domain]
        used += [*(aim.quantity for aim in method.aims.values()), *(state.first for state in method.states)]
        used += [condition for choice in method.choices for condition in choice.conditions]
        is_used = any((node.op, node.value) == ("apply", "F") for node in descendants(item.expr for item in used))
        return self.has_two_readings and is_used

    @cached_property
    def domain(self) -> Term:
        return both(map(self.interpreter.term, self.problem.domain))

    @cached_property
    def constraint(self) -> Term:
        given = self.method.constraint
        if given and not given.conditions:
            return self.members.contains(self.here)
        return both(map(self.interpreter.term, given.conditions if given else ()))

    def for_all_draws(self, condition: Term) -> Term:
        """That the condition holds in every listed outcome. Normal and uniform noise stay in it as variables."""
        laws = [law for law in present(self.interpreter.laws, [condition]) if law.outcomes]
        return both(replaced([condition], values)[0] for _, values in joint(laws, _MOST_OUTCOMES))

    @cached_property
    def _assumed(self) -> list[Term]:
        return conjuncts(*(self.for_all_draws(self.interpreter.term(item)) for item in self.problem.assumptions))

    def _is_pointwise(self, condition: Term) -> bool:
        return not condition.names.isdisjoint(self.point) or bool(present(self.interpreter.laws, [condition]))

    @cached_property
    def hypotheses(self) -> list[Term]:
        """Conditions on the params, T and the members' numbers."""
        problem, term = self.problem, self.interpreter.term
        found = [condition for condition in self._assumed if not self._is_pointwise(condition)]
        if "T" in problem.settings:
            found.append(compare(var("T") - term(problem.settings["T"]), "=="))
        if problem.batch:
            found.append(compare(term(problem.batch) - self.layout.batch, "=="))
        for item in (item for _, classes in self.classes() for item in classes):
            relation = ">=" if item.name == "generalized_smooth" else ">"
            found += [compare(term(constant), relation) for constant in item.constants]
        laws = (condition for law in self.interpreter.laws for condition in law.conditions())
        found += [condition for condition in laws if self.method.clock not in condition.names]
        return conjuncts(*self.finished([*found, *self._of_centre(), *self._of_members()]))

    def _of_centre(self) -> Iterator[Term]:
        problem, interpreter, constraint = self.problem, self.interpreter, self.method.constraint
        if problem.minimizer:
            given = interpreter.assigned(problem.variables, [interpreter.array(x.expr) for x in problem.minimizer])
            yield from (compare(self.centre[name] - given[name], "==") for name in self.point)
        if self.has_unknown_objective or self.least_is_bound or (constraint and not constraint.conditions):
            yield from replaced([self.constraint], self.centre)
        if self.least_is_bound or (problem.minimizer and self.has_unknown_objective):
            yield from replaced([self.domain], self.centre)
        if self.has_unknown_objective and (problem.minimum or not problem.is_written):
            yield compare(self.least - (interpreter.term(problem.minimum) if problem.minimum else ZERO), "==")
        if constraint and constraint.diameter:
            yield compare(interpreter.term(constraint.diameter), ">")

    def _of_members(self) -> Iterator[Term]:
        members = self.members
        yield from (compare(chance, ">") for chance in members.chances)
        if (constraint := self.method.constraint) and constraint.diameter:
            sides = [high - low for low, high in members.box]
            yield compare(self.interpreter.term(constraint.diameter) ** 2 - dot(sides, sides), ">=")
        for name in members.functions:
            widths = (x for i in members.coordinates for side in SIDES for x in members.widths(name, i, side))
            yield from (compare(width, ">") for width in widths)
        if self.interpreter.sample_is_added:
            keys = [("value",), *((i, key) for i in members.coordinates for key in ("slope", *members.bends()))]
            for key in keys:
                yield compare(add(p * variable("f", o, *key) for o, p in enumerate(members.chances)), "==")
        for name in members.operators:
            for item, block in ((item, b) for item in self.method.unknowns[name].classes for b in members.blocks):
                yield _operator_condition(item.name, self.constants(item), members.matrix(name, block))

    def classes(self) -> Iterator[tuple[str, tuple[FunctionClass, ...]]]:
        if self.has_unknown_objective:  # Those of a formula are claims.
            yield "F", self.problem.classes
        yield from ((name, unknown.classes) for name, unknown in self.method.unknowns.items())

    def constants(self, item: FunctionClass) -> Array:
        return self.finished([self.interpreter.term(constant) for constant in item.constants])

    @cached_property
    def memberships(self) -> list[Membership]:
        found = []
        for name, classes in self.classes():
            if classes and name not in self.members.operators:
                constants = {item.name: self.constants(item) for item in classes if item.name in FUNCTION_CLASSES}
                for sample in range(self.layout.samples if name == "f" else 1):
                    (function,) = self.finished(replaced(self.interpreter.definition(name), {SAMPLE: num(sample)}))
                    found.append(Membership(function, constants, name == "F"))
        return found

    @cached_property
    def pointwise(self) -> list[tuple[Array, Term]]:
        """The hypotheses about every point, each as the conditions on the point and what must then hold there.

        They depend on the terms that have been finished, so the trial is made first.
        """
        conditions = [condition for condition in self._assumed if self._is_pointwise(condition)]
        supports = [law.support for law in present(self.interpreter.laws, conditions)]
        found = [([self.domain] * (not c.names.isdisjoint(self.point)) + supports, c) for c in conditions]
        if self.has_unknown_objective:
            excess = self.interpreter.definition("F")[0] - var(LEAST)
            found.append(([self.constraint], compare(excess, ">=")))
            local = [item for item in self.problem.classes if item.name not in FUNCTION_CLASSES]
            found += [([self.domain], compare(self._gap(item, excess), ">=")) for item in local]
        done = [(self.finished(where), self.finished([condition])[0]) for where, condition in found]
        if self._takes_zero:
            ends = [compare(-self.least, ">="), compare(self.interpreter.definition("F")[0], ">=")]
            done += [((), condition) for condition in self.finished(ends)]
        return done

    def _gap(self, item: FunctionClass, excess: Term) -> Term:
        if item.name == "quadratic":
            if self.layout.pieces or self.problem.is_written:
                raise Unsupported("Only a member without pieces is known to be in the class `quadratic`.")
            return ZERO
        slope, offset = self.interpreter.definition("F", 1), minus(self.here, self.members.centre)
        first, last = (*self.constants(item), ONE)[0], (ONE, *self.constants(item))[-1]
        return {
            "star_convex": dot(slope, offset) - excess,
            "linearizable": first * dot(slope, offset) - excess,
            "one_point_convex": dot(slope, offset) - first * dot(offset, offset),
            "quadratic_growth": excess - first * dot(offset, offset) / 2,
            "pl": dot(slope, slope) - 2 * first * excess,
            "kl": dot(slope, slope) - first * excess ** (1 + last),
        }[item.name]


def _is_helped_by_least(condition: Term) -> bool:
    """Whether the condition, if it is false with an upper bound for the infimum, is false with the infimum too."""
    if LEAST not in condition.names:
        return True
    parts = polynomial(condition.args[0], {LEAST}, 1) if condition.op in (">=", ">") else None
    return parts is not None and parts[(LEAST,)].op == "num" and parts[(LEAST,)].value >= 0


def _operator_condition(name: str, constants: Array, rows: Sequence[Array]) -> Term:
    columns, constant = list(zip(*rows, strict=True)), (*constants, ZERO)[0]

    def entry(i: int, j: int) -> Term:
        middle, square, unit = (rows[i][j] + rows[j][i]) / 2, dot(columns[i], columns[j]), int(i == j)
        if name == "lipschitz":
            return unit * constant**2 - square
        return middle - constant * (square if name == "cocoercive" else unit)

    return is_semidefinite([tuple(entry(i, j) for j in range(len(rows))) for i in range(len(rows))])
