"""A problem's hypotheses, and the means of deciding statements under them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import sympy

from lyapsym.calculus.conditions import (
    FALSE,
    Condition,
    Statement,
    all_of,
    any_of,
    at_most,
    below,
    conjuncts,
    entries_of,
    mapped,
    parts_of,
    pinned_values,
)
from lyapsym.calculus.derivatives import along
from lyapsym.calculus.formulas import Demand, Differentiated, Formula
from lyapsym.calculus.guards import Guard
from lyapsym.calculus.model import Model
from lyapsym.calculus.points import Oracle, Point
from lyapsym.calculus.scalars import LEVEL, TIME
from lyapsym.calculus.substitution import Part, Substitution, all_parts, hidden_scalars
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Entry
from lyapsym.kernel.goal import Effort
from lyapsym.language.problem import Expr, Position, Problem, SpecError, Written
from lyapsym.language.vocabulary import LEVEL_FUNCTIONS, POINT_FUNCTIONS
from lyapsym.logic.classes import ClassFact
from lyapsym.logic.deciding import Decider, Evidence, Question
from lyapsym.logic.regularity import Regularity

PHI0 = sympy.Symbol("Phi0")


def is_name(part: Part) -> bool:
    """Whether a derivation may let it stand for any real. No spec can spell such a symbol."""
    return type(part) is sympy.Symbol and part.name.startswith("$")


class Setting:
    def __init__(
        self,
        problem: Problem,
        evidence: Evidence,
        potential: Callable[[], Formula],
        hint: Callable[[str, type], Any],
        mended: Mapping[str, sympy.Expr],
    ) -> None:
        self._mended, self.hint = mended, hint
        """The theorem of this name and kind that a tactic or a certificate gives, or None."""
        self.problem, self.evidence = problem, evidence
        self.model = Model(problem, potential)
        self.decider = Decider(self.model, evidence)
        self.regularity = Regularity(self.decider)
        self.steps = sympy.Symbol(problem.result_name("T"))
        self.delta = sympy.Symbol(problem.result_name("delta"))
        self.params = {*self.model.param_keys, *map(sympy.Symbol, problem.sizes)}
        self.clocks = {self.steps, self.delta, PHI0, TIME}
        """The symbols of results, which are fixed before a run as the params are."""
        self.ranges = self.result_ranges(*self.clocks)
        self._assumed: list[tuple[list[Condition], Position]] = []
        for written in problem.assumptions:
            conditions = self.conditions(written)
            if any(map(self.model.moves, entries_of(*conditions))):
                self.decider.classes.assumed += [ClassFact("the assumption", condition) for condition in conditions]
            else:
                self._assumed.append((conditions, written.position))
        if signs := self.decider.classes.constant_signs:
            self._assumed.append((signs, problem.classes[-1].position))
        self.batch = self.model.formulas.scalar(problem.batch.expr).value if problem.batch else sympy.S.One
        if problem.batch and not (self.batch.is_Integer and self.batch >= 1):
            self._assumed.append(([at_most(1, self.batch)], problem.batch.position))
            self.decider.batch = self.batch
        self.decider.assumptions = [condition for conditions, _ in self._assumed for condition in conditions]
        for written in self._hypothetical:
            if guards := self._open_guards(written):
                self._assumed.append((guards, written.position))
                self.decider.assumptions += guards
        self._bounded = [(self.conditions(written), written.position) for written in problem.domain]
        self.domain = self.decider.domain = list(
            dict.fromkeys(c for conditions, _ in self._bounded for c in conditions)
        )

    @property
    def _hypothetical(self) -> list[Written]:
        """The constants of which the spec assumes that they have a value."""
        problem = self.problem
        constants = [Written(x, item.text, item.position) for item in problem.classes for x in item.constants]
        of_class = () if self.model.is_written else (*problem.minimizer, *constants, problem.minimum)
        return list(filter(None, (problem.batch, *of_class)))

    def demands(self, nodes: Iterable[Expr]) -> tuple[Demand, ...]:
        return tuple(demand for node in nodes for demand in self.model.formulas(node).demands)

    def function(self, name: str) -> Formula:
        """One of the spec's functions, or what a repair puts in its place. Unsupported if its value is in doubt."""
        if name in self._mended:
            return Formula(self._mended[name])
        if name in POINT_FUNCTIONS:
            return self.regularity.exact(self.model.formulas.function(name), self.domain, name)
        formula = self.model.formulas.scalar(self.problem.functions[name].expr)
        if any(scalar.has(TIME, LEVEL) for scalar in hidden_scalars(formula.value)):
            argument = "t" if name == "R" else "z"
            raise Unsupported(f"`{name}` has `{argument}` inside `inv`, `det`, an eigenvalue or an unknown `F`.")
        where = [at_most(0, LEVEL)] if name in LEVEL_FUNCTIONS else [*self.domain, below(0, TIME)]
        return self.regularity.exact(formula, where, name)

    def conditions(self, written: Written) -> list[Condition]:
        """A condition holds only where it is defined, so its guards come first."""
        return list(conjuncts(*self._open_guards(written), self.model.formulas(written.expr).value))

    def _open_guards(self, written: Written) -> list[Condition]:
        found: list[Condition] = []
        guards = self.model.formulas(written.expr).guards
        for need in (guard.condition for guard in guards if not guard.is_only_sufficient):
            if not self.decider.holds(self.model.support(parts_of(need)), need):
                for noise in self.model.noises_in(parts_of(need)):
                    if not noise.is_listed:
                        raise Unsupported(f"`{written.text}` could not be shown to be defined at every draw.")
                    need = noise.at_every_draw(need)
                found += conjuncts(need)
        return found

    @cached_property
    def start(self) -> list[Condition]:
        return [condition for written in self.problem.start for condition in self.conditions(written)]

    def plain(self, expr: sympy.Expr) -> sympy.Expr:
        """With the numbers that assumptions such as `norm(v) == 1` fix."""
        return expr.xreplace(pinned_values(self.decider.assumptions))

    @cached_property
    def own_step(self) -> sympy.Expr | None:
        return self.problem.step and self.model.formulas.scalar(self.problem.step.expr).value

    @cached_property
    def step_guards(self) -> tuple[Condition, ...]:
        return tuple(self._open_guards(self.problem.step)) if self.problem.step else ()

    @cached_property
    def chosen(self) -> dict[sympy.Symbol, sympy.Expr]:
        """The values that --set gives T and delta."""
        settings = self.problem.settings
        symbols = [symbol for symbol in (self.steps, self.delta) if symbol.name in settings]
        return {symbol: self.model.formulas.scalar(settings[symbol.name].expr).value for symbol in symbols}

    @property
    def delta_value(self) -> sympy.Expr:
        return self.chosen.get(self.delta, self.delta)

    @property
    def has_noise(self) -> bool:
        return "f" in self.problem.functions or "chi" in self.problem.functions

    def is_made_of(self, entry: Entry, allowed: set[Part]) -> bool:
        """`LEVEL` must stand in the open, where applying a function replaces it."""
        if LEVEL in all_parts(entry) and any(scalar.has(LEVEL) for scalar in hidden_scalars(entry)):
            return False
        return all(part in allowed or getattr(part, "meaning", None) is not None for part in all_parts(entry))

    def is_constant(self, entry: Entry, *also: Part) -> bool:
        """Whether it stays the same throughout a run."""
        return self.is_made_of(entry, {*self.params, *self.clocks, *also})

    def is_lemma(self, statement: Statement) -> bool:
        """Whether it says nothing of the spec."""
        return all(part in self.clocks or is_name(part) for part in statement.parts)

    def result_ranges(self, *entries: Entry) -> list[Condition]:
        """What is known of Phi0, T, delta and t, as far as they occur."""
        ranges = [
            (PHI0, below(0, PHI0)),
            (self.steps, at_most(1, self.steps)),
            (self.delta, below(0, self.delta)),
            (self.delta, below(self.delta, 1)),
            (TIME, below(0, TIME)),
        ]
        return [condition for symbol, condition in ranges if any(symbol in all_parts(entry) for entry in entries)]

    def refuse_contradictions(self) -> None:
        """Under hypotheses that nothing satisfies, everything would be proved."""
        self.refuse_doubtful_conditions()
        for written in filter(None, (*self._hypothetical, self.problem.step, *self.problem.settings.values())):
            self._require_exact(self.regularity, written, [])
        with_settings = " with the values given by --set" * bool(self.problem.settings)
        _refuse_empty(
            Decider(self.model, self.evidence), self._assumed, f"no values satisfy these assumptions{with_settings}"
        )
        _refuse_empty(self.decider, self._bounded, f"no point satisfies the domain{with_settings}")
        starts = [(self.conditions(written), written.position) for written in self.problem.start]
        _refuse_empty(self.decider, starts, f"no point satisfies the start{with_settings}")
        if not self.model.is_written and self.problem.has_objective:
            self._refuse_empty_class()

    def refuse_doubtful_conditions(self) -> None:
        for lines in (self.problem.assumptions, self.problem.domain, self.problem.start):
            self._require_plain(lines)

    def _require_plain(self, lines: Sequence[Written]) -> None:
        """A goal skips the points where a hypothesis has no value, so a line must not hold at such a point.

        It may: a negative base is allowed where its exponent happens to be an integer, and the formula for a
        derivative can be wrong at a kink, and has `inv` in it for `det`.
        """
        decider = Decider(self.model, self.evidence)
        for line in filter(self._is_doubtful, lines):
            formula, others = self.model.formulas(line.expr), (*self.problem.assumptions, *lines)
            plain = [c for other in others if not self._is_doubtful(other) for c in self.conditions(other)]
            plain += self.decider.classes.constant_signs
            powers = [g for g in formula.guards if g.genuine and not g.is_only_sufficient]
            if not all(decider.holds(plain, any_of([g.condition, *g.genuine])) for g in powers):
                raise Unsupported(f"In `{line.text}` a power needs its base to be stated positive.")
            self._require_exact(Regularity(decider), line, plain)

    def _require_exact(self, regularity: Regularity, line: Written, where: list[Condition]) -> None:
        for doubt in self._doubts(line):
            taken = doubt if isinstance(doubt, Differentiated) else None
            there = [*where, *taken.defined_where] if taken and taken.at_vars else where
            exists = regularity.defined(Formula(None, (doubt,)), there, line.text)
            if exists and taken and taken.order == 1:
                slope = along(taken.expr, self.model.direction)
                exists = regularity.continuous(slope, there if taken.at_vars else taken.defined_where, "F")
            if not exists:
                raise Unsupported(f"In `{line.text}` a derivative could not be shown to exist at every point.")

    def _doubts(self, line: Written) -> list[Demand]:
        """What is said of a derivative of an F that has no formula is said of the points where that exists."""
        doubts, bare = self.model.formulas(line.expr).doubts, Oracle(self.model.here).entry()
        return [doubt for doubt in doubts if isinstance(doubt, Guard) or doubt.expr != bare]

    def _is_doubtful(self, line: Written) -> bool:
        return any(guard.genuine for guard in self.model.formulas(line.expr).guards) or bool(self._doubts(line))

    def _refuse_empty_class(self) -> None:
        classes = self.decider.classes
        if classes.growing and classes.constant("lipschitz") is not None:
            message = f"no function is both `{classes.growing[0]}` and `lipschitz`"
            raise SpecError(message, self.problem.classes[-1].position)
        if not (assumed := [fact.condition for fact in classes.assumed]):
            return
        unassuming, last = Decider(self.model, self.evidence), self.problem.assumptions[-1].position
        unassuming.assumptions, unassuming.domain = self.decider.assumptions, self.domain
        for written in self.problem.assumptions:
            for condition in filter(self._is_on_vars_alone, self.conditions(written)):
                fails = Statement(tuple(self.domain), condition)  # No member of the class is needed to show that.
                if unassuming.ask(Question(fails, "", Effort.NORMAL, prove=False, is_shown=False)).finding.refuted:
                    shown = self.model.show.condition(condition)
                    message = f"an assumption must hold on the whole domain, and `{shown}` does not"
                    raise SpecError(message, written.position, "use `domain` to restrict the vars")
        if self.decider.example([*self.domain, *assumed]).finding:
            raise SpecError("no function satisfies these assumptions", last)
        point = self.model.formulas.minimizer
        if not (point and unassuming.holds([], self.at_minimum(all_of(self.domain), point))):
            return
        if unassuming.example([self.at_minimum(all_of(assumed), point)]).finding:
            raise SpecError("these assumptions fail at the minimizer", last)

    def _is_on_vars_alone(self, condition: Condition) -> bool:
        speaks_of_f = any(isinstance(getattr(part, "meaning", None), Oracle) for part in parts_of(condition))
        return not speaks_of_f and any(map(self.model.moves, entries_of(condition)))

    def at_minimum(self, condition: Condition, point: Point) -> Condition:
        """The condition at that point, if an F with no formula and its gradient are 0 there."""
        zeros = {Oracle(point): sympy.S.Zero} | {Oracle(point, k): x for k, x in enumerate(point.scaled(0).entries)}
        flat = Substitution({}, lambda oracle: zeros.get(oracle, oracle.entry()))
        return mapped(mapped(condition, self.model.formulas.moving_to(point)), flat)


def _refuse_empty(decider: Decider, lines: Sequence[tuple[list[Condition], Position]], message: str) -> None:
    """Blames the first line by which the conditions contradict each other."""

    def is_empty(count: int) -> bool:
        together = [condition for conditions, _ in lines[:count] for condition in conditions]
        example = decider.example(together)
        return bool(example.finding or (example.point is None and decider.prove(together, FALSE, "emptiness")))

    if lines and is_empty(len(lines)):
        culprit = next(count for count in range(1, len(lines) + 1) if is_empty(count))
        raise SpecError(message, lines[culprit - 1][1], "every claim would hold vacuously")
