"""The first point of a run."""

from functools import cached_property

from sympy import Expr

from lyapsym.calculus.conditions import Comparison, Condition, all_of, at_most, entries_of, mapped
from lyapsym.calculus.model import Model
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import tidy
from lyapsym.calculus.words import Entry
from lyapsym.logic.established import Facts
from lyapsym.logic.findings import HOLDS, Finding, finding
from lyapsym.logic.known import Known
from lyapsym.logic.setting import PHI0, Setting
from lyapsym.logic.theorem import Premises, insist


def start_point(model: Model) -> Point | None:
    """The start, where equations fix all of it."""
    formulas, layout = model.formulas, model.layout
    lines = [written.expr for written in model.problem.start]
    parts = [part for line in lines for part in (line.args if line.op == "and" else [line])]
    pairs = [(part.args[0], part.args[1]) for part in parts if part.value == "=="]
    known: dict[Entry, Entry] = {}
    for left, right in pairs + [(right, left) for left, right in pairs]:
        if left.op == "name" or (left.op == "index" and left.args[0].op == "name"):
            for unknown, value in zip(formulas(left).value.entries, formulas(right).value.entries, strict=True):
                if not model.moves(value):
                    known.setdefault(unknown, value)
    values = [layout.values[declared.name] for declared in model.problem.variables]
    if all(entry in known for value in values for entry in value.entries):
        return layout.point([value.map(known.__getitem__) for value in values])
    return None


class Start:
    def __init__(self, setting: Setting) -> None:
        self._setting, self._model, self._decider = setting, setting.model, setting.decider
        self.is_given = bool(setting.problem.start)

    @cached_property
    def point(self) -> Point | None:
        return start_point(self._model)

    def at(self, expr: Expr) -> Expr:
        assert self.point
        return tidy(self._setting.plain(self._model.at(expr, self.point)))

    def satisfies(self, conditions: list[Condition], label: str) -> Finding:
        """Decides whether every start meets the conditions."""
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

    @cached_property
    def on_params(self) -> list[Condition]:
        """What the start needs of the params, as `x = 1/a` does."""
        moves = self._model.moves
        return [c for c in self._setting.start if isinstance(c, Comparison) and not any(map(moves, entries_of(c)))]

    @cached_property
    def assumed_level(self) -> Expr:
        """`Phi0`, or what --set makes it. That it bounds Phi at the start is assumed, unless both are given."""
        chosen = self._setting.problem.settings.get("Phi0")
        return self._model.formulas.scalar(chosen.expr).value if chosen else PHI0

    def require_below(self, premises: Premises, function: Expr, level: Expr, supports: Facts) -> None:
        """Each start lies in the domain, and has `function <= level`."""
        premises.require(self.inside)
        insist(self._setting.is_constant(level), "a constant level")
        if level == self.assumed_level and function == premises.context.potential.value:
            if level == PHI0 or not self.is_given:
                return
            if found := self.satisfies([at_most(function, level)], "`Phi <= Phi0`"):
                premises.require(found)
                return
        value = self.at(function) if self.point else function
        if not (self.point and value == level):
            known = Known(
                premises, self.on_params if self.point else [*self._setting.start, *self._setting.domain], supports
            )
            if level == self.assumed_level:  # A chosen level may lie above the bound that the supports give.
                known.require(*(fact.statement.conclusion for fact in supports))
            known.require(at_most(value, level))
