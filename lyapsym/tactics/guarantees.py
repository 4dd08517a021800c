"""From the theorems' results to the guarantees of a report: conditions settled, numbers filled in, the best marked."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import mpmath
import sympy
from sympy import Expr

from lyapsym.calculus.conditions import (
    FALSE,
    Comparison,
    Condition,
    Junction,
    all_of,
    at_most,
    below,
    entries_of,
    equal,
    mapped,
    parts_of,
)
from lyapsym.calculus.decay import initial_value
from lyapsym.calculus.scalars import LEVEL, TIME, Unsupported, symbols_in
from lyapsym.calculus.simplify import factor, with_positive
from lyapsym.calculus.substitution import Substitution
from lyapsym.calculus.terms import approximately, condition_term, from_term, to_term
from lyapsym.kernel.evaluate import decimal, truth
from lyapsym.kernel.goal import Goal
from lyapsym.logic.findings import Finding
from lyapsym.logic.potential import Potential
from lyapsym.logic.regularity import interior
from lyapsym.logic.setting import PHI0
from lyapsym.report.model import Formula, Guarantee, Target
from lyapsym.tactics.inference import apply
from lyapsym.tactics.results import Result
from lyapsym.tactics.start import Start

_MOST_STEPS = 10**30


class Guarantees:
    def __init__(self, potential: Potential) -> None:
        self._potential, self._setting = potential, potential.setting
        self._decider, self._show = self._setting.decider, self._setting.model.show

    def settled(self, result: Result) -> Result | None:
        """Without the conditions that always hold. None if the others cannot, or cannot be written down."""
        open_conditions = []
        guards = () if result.step is None else self._setting.step_guards
        for condition in dict.fromkeys((*guards, *result.conditions)):
            ranges = self._setting.result_ranges(*entries_of(condition))
            if not self._decider.holds(ranges, condition):
                open_conditions.append(condition)
        if any(isinstance(condition, Junction) for condition in open_conditions):
            return None
        fixed = [mapped(condition, self._with_chosen) for condition in open_conditions]
        if fixed and self._decider.example([*self._setting.result_ranges(*entries_of(*fixed)), *fixed]).finding:
            return None
        return replace(result, conditions=tuple(open_conditions))

    def is_attainable(self, result: Result, start: Start) -> bool:
        """Whether its conditions restrict only the start, T and delta, and some choice of those meets them."""
        setting, conditions = self._setting, [mapped(c, self._with_chosen) for c in result.conditions]
        if not conditions:
            return True
        params = {*setting.model.param_keys, *map(sympy.Symbol, setting.problem.sizes)}
        for condition in (c for c in conditions if params & parts_of(c)):
            if setting.steps in parts_of(condition):
                is_met = self._holds_for_many_steps(condition)
            else:  # It is easiest for a low start.
                lowest = mapped(condition, Substitution({PHI0: sympy.S.Zero}))
                is_met = self._decider.holds([at_most(2, setting.steps), *setting.result_ranges(setting.delta)], lowest)
            if not is_met:
                return False
        ranges = setting.result_ranges(*entries_of(*conditions))
        starts = [*setting.domain, *setting.start, at_most(self._potential.value, start.level)]
        wanted = [*ranges, *conditions, *starts * (PHI0 in parts_of(*conditions))]
        count = (self._decider.example(wanted).point or {}).get(setting.steps.name)
        if count is not None and not from_term(count).is_Integer:
            wanted.append(equal(setting.steps, math.ceil(approximately(from_term(count)))))
        return self._decider.is_satisfiable(wanted)

    def _holds_for_many_steps(self, condition: Condition) -> bool:
        """Whether, for all params, the ratio of its sides tends to less than 1 as T grows."""
        if not (isinstance(condition, Comparison) and condition.relation in ("<", "<=")):
            return False
        steps = self._setting.steps
        ranges = [at_most(2, steps), *self._setting.result_ranges(PHI0, self._setting.delta)]
        ratio = with_positive(condition.left / condition.right, [steps])
        # Larger in size from some T on, and with a limit that can be found.
        factors = [steps ** sympy.Rational(1, 10) if x == sympy.log(steps) else x for x in sympy.Mul.make_args(ratio)]

        def sure(side_condition: Condition) -> bool:
            return self._decider.holds(ranges, side_condition)

        try:
            limit = initial_value(with_positive(sympy.Mul(*factors).xreplace({steps: 1 / TIME}), [TIME]), sure)
        except Unsupported:
            return False
        return limit is not sympy.S.Infinity and sure(all_of([below(0, condition.right), below(limit, 1)]))

    def _with_chosen(self, expr: Expr) -> Expr:
        return expr.xreplace(self._setting.chosen)

    @cached_property
    def _positive(self) -> list[sympy.Symbol]:
        params = [key for key in self._setting.model.param_keys if isinstance(key, sympy.Symbol)]
        sizes = map(sympy.Symbol, self._setting.problem.sizes)
        known = [PHI0, TIME, self._setting.steps, self._setting.delta, *sizes]
        return known + [param for param in params if self._decider.holds([], below(0, param))]

    @cached_property
    def _has_start(self) -> list[Condition]:
        """What the start needs of the params, as `x = 1/a` does."""
        moves = self._setting.model.moves
        return [c for c in self._setting.start if isinstance(c, Comparison) and not any(map(moves, entries_of(c)))]

    def _formula(self, expr: Expr) -> Formula:
        plain = with_positive(expr, self._positive) if symbols_in(expr) else expr
        plain = plain.xreplace(
            {node: _as_even_power(node) for node in plain.atoms(sympy.Pow) if node.exp == self._setting.steps}
        )
        if self._setting.steps in self._setting.chosen:
            # A high power of a fraction stays a power: written out, it could have millions of digits.
            powers = [node for node in plain.atoms(sympy.Pow) if node.exp.has(self._setting.steps)]
            plain = plain.xreplace({node: node.base ** self._exponent(node.exp) for node in powers})
        return Formula(self._show(self._with_chosen(plain)))

    def _exponent(self, expr: Expr) -> sympy.Symbol:
        value = self._with_chosen(expr)
        return sympy.Symbol(self._show(value) if value.is_Integer and value > 0 else f"({self._show(value)})")

    def published(self, result: Result, checks: Mapping[str, Finding], accuracy: Fraction | None) -> Guarantee:
        used = set(result.finding.steps)
        rests_on = [name for name, check in checks.items() if check and _supports(name, check, used, result)]
        conditions = [mapped(condition, self._with_chosen) for condition in (*self._has_start, *result.conditions)]
        return Guarantee(
            result.algorithm,
            None if result.step is None else self._formula(result.step),
            result.measure,
            result.mode,
            self._formula(result.bound),
            result.speed.order,
            result.theorem,
            tuple(rests_on),
            tuple(Formula(self._show.condition(c)) for c in conditions if not self._decider.holds([], c)),
            None if result.floor is None or result.floor.has(self._setting.steps) else self._formula(result.floor),
            {name: self._formula(value) for name, value in result.constants.items()},
            result.proof,
            target=None if accuracy is None else self._target(result, sympy.Rational(accuracy)),
        )

    def best(self, results: Iterable[Result]) -> Result:
        """By order, then by a bound on F itself, then by size at a late step."""
        ranked = [((r.speed.exponent, r.measure == "last_F"), r) for r in results]
        top = max(rank for rank, _ in ranked)
        leaders = [result for rank, result in ranked if rank == top]
        return min(leaders, key=self._late_value) if len(leaders) > 1 else leaders[0]

    def _late_value(self, result: Result) -> mpmath.mpf:
        """The bound, at params that the spec allows. Where that is no number, results keep their order."""
        strict = [c for c in interior(self._decider.assumptions) if c != FALSE]
        sample = self._decider.example(strict).point or {}
        clock = {self._setting.steps.name: 10**4, TIME.name: 100, self._setting.delta.name: sympy.S.Half}
        point = {s.name: to_term(sympy.S.One * clock.get(s.name, 1)) for s in symbols_in(result.bound)} | sample
        digits = decimal(to_term(result.bound), point)
        return mpmath.mpf(digits or "inf")

    def _target(self, result: Result, accuracy: Expr) -> Target | None:
        """The fewest steps, by bisection, at which the bound and its conditions are verified."""
        steps = self._setting.steps if result.algorithm != "flow" else TIME
        g = self._potential.g.value if result.measure != "last_F" else LEVEL
        base, exponent = g.as_independent(LEVEL)[1].as_base_exp()
        if result.mode == "expectation" and not (base == LEVEL and exponent.is_Rational and exponent >= 1):
            return None  # Only a convex g lets the mean of g(F) bound that of F.
        # Where g might be flat, only a strict inequality bounds F.
        enough: Condition = (at_most if base == LEVEL else below)(result.bound, apply(g, accuracy))
        delta = {self._setting.delta: self._setting.delta_value}
        wanted = mapped(all_of([enough, *result.conditions]), Substitution(delta))
        if not set().union(*map(symbols_in, entries_of(wanted))) <= {steps}:
            return None
        term = condition_term(wanted)

        def suffices(count: int) -> bool:
            return bool(truth(term, {steps.name: to_term(sympy.Integer(count))}))

        low, high = 0, 1
        while not suffices(high):
            low, high = high, 2 * high
            if high > _MOST_STEPS:
                return None
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if suffices(middle) else (middle, high)
        step = None if result.step is None else self._formula(result.step.xreplace({steps: sympy.Integer(high)}))
        batch = self._setting.problem.batch
        size = self._setting.model.formulas.scalar(batch.expr).value if batch else sympy.S.One
        samples = high * int(size) if result.algorithm == "sgd" and size.is_Integer else None
        return Target(Formula(self._show(accuracy)), high, step, samples)


def _as_even_power(node: Expr) -> Expr:
    """`(a^2)^T` as `a^(2*T)`."""
    parts = [part.as_base_exp() for part in sympy.Mul.make_args(factor(node.base))]
    is_square = all(k.is_even for _, k in parts)
    return sympy.Mul(*(base ** (k / 2) for base, k in parts)) ** (2 * node.exp) if is_square else node


def _supports(name: str, check: Finding, used: set[tuple[str, Goal]], result: Result) -> bool:
    if name.startswith(("claim", "step")) or (name == "A3" and result.algorithm != "sgd"):
        return False
    if name in ("objective", "region") or check.verdict == "assumed":
        return True
    if name in ("g", "potential", "admissible"):
        return "Phi0" in result.constants
    return not name.startswith("class") and bool(check.steps) and used.issuperset(check.steps)
