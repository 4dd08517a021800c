"""The first point, and Phi0: a positive upper bound of the potential there."""

from functools import cached_property

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import Condition, all_of, at_most, mapped
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import tidy
from lyapsym.calculus.words import Entry
from lyapsym.language.problem import Expr as Node
from lyapsym.language.problem import SpecError
from lyapsym.logic.findings import HOLDS, Finding, every, finding
from lyapsym.logic.potential import Potential
from lyapsym.logic.setting import PHI0
from lyapsym.tactics.inference import Bound, Wanted


class Start:
    def __init__(self, potential: Potential) -> None:
        self.potential, self._setting = potential, potential.setting
        self._model, self._decider = self._setting.model, self._setting.decider
        self.is_given = bool(self._setting.problem.start)

    @cached_property
    def point(self) -> Point | None:
        """The start, where equations fix all of it."""
        formulas, layout = self._model.formulas, self._model.layout
        known: dict[Entry, Entry] = {}
        for left, right in self._equations():
            if left.op == "name" or (left.op == "index" and left.args[0].op == "name"):
                for unknown, value in zip(formulas(left).value.entries, formulas(right).value.entries, strict=True):
                    if not self._model.moves(value):
                        known.setdefault(unknown, value)
        values = [layout.values[declared.name] for declared in self._setting.problem.variables]
        if all(entry in known for value in values for entry in value.entries):
            return layout.point([value.map(known.__getitem__) for value in values])
        return None

    def _equations(self) -> list[tuple[Node, Node]]:
        lines = [written.expr for written in self._setting.problem.start]
        parts = [part for line in lines for part in (line.args if line.op == "and" else [line])]
        pairs = [(part.args[0], part.args[1]) for part in parts if part.value == "=="]
        return pairs + [(right, left) for left, right in pairs]

    def at(self, expr: Expr) -> Expr:
        assert self.point
        return tidy(self._setting.plain(self._model.at(expr, self.point)))

    def satisfies(self, conditions: list[Condition], label: str) -> Finding:
        """That every start does."""
        if self.point and (
            holds := self._decider.prove(
                [], mapped(all_of(conditions), self._model.formulas.moving_to(self.point)), label
            )
        ):
            return holds
        return self._decider.decide(self._setting.start, all_of(conditions), label)

    @finding
    def inside(self) -> Finding:
        domain = self._setting.domain
        return self.satisfies(domain, "the start lying in the domain") if self.is_given and domain else HOLDS

    def upper_bound(self, expr: Expr, name: str) -> Bound | None:
        value = self.at(expr) if self.point else expr
        known, premise = self.potential.objective.known_at_start(self.point, self._setting.start)
        if self.point and not known:
            return Bound(value, HOLDS)
        where = () if self.point else (*self._setting.start, *self._setting.domain)
        bound = self._setting.inference.bound(Wanted(f"the bound on `{name}` at the start", (*where, *known), (value,)))
        return bound and Bound(bound.value, every([bound.finding, premise]))

    def _is_below(self, level: Expr) -> Finding:
        label = "`Phi <= Phi0`"
        found = self.satisfies([at_most(self.potential.value, level)], label)
        bound = self.upper_bound(self.potential.value, "Phi") if found.verdict == "unknown" else None
        return self._decider.prove([], at_most(bound.value, level), label) if bound else found

    @cached_property
    def level(self) -> Expr:
        """Phi0. Where it stays a symbol, results hold for any positive number above the potential at the start."""
        potential, chosen = self.potential.value, self._setting.problem.settings.get("Phi0")
        if chosen:
            level = self._model.formulas.scalar(chosen.expr).value
            if self.is_given and self.inside and not (above := self._is_below(level)):
                how = "is not" if above.refuted else "could not be proved"
                raise SpecError(f"--set Phi0={chosen.text} {how} an upper bound of Phi at the start")
            if self._decider.example([*self._setting.domain, at_most(potential, level)]).finding:
                raise SpecError(f"--set Phi0={chosen.text} is below Phi at every point of the domain")
            return level
        bound = self.upper_bound(potential, "Phi") if self.is_given and self.inside else None
        if bound is None or bound.value.has(sympy.zoo, sympy.nan) or self._decider.holds([], at_most(bound.value, 0)):
            return PHI0
        return bound.value
