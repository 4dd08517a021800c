"""Turns theorems into the guarantees of a report: explains each, counts its steps to a target, and marks the best."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction

import mpmath
import sympy
from sympy import Expr

from lyapsym.calculus.conditions import (
    FALSE,
    Condition,
    all_of,
    at_most,
    below,
    entries_of,
    mapped,
)
from lyapsym.calculus.scalars import LEVEL, TIME, apply, symbols_in
from lyapsym.calculus.substitution import Substitution
from lyapsym.calculus.terms import approximately, condition_term, to_term
from lyapsym.kernel.evaluate import decimal, truth
from lyapsym.kernel.goal import Goal
from lyapsym.logic.context import Context
from lyapsym.logic.findings import Finding
from lyapsym.logic.printed import Printed
from lyapsym.logic.regularity import interior
from lyapsym.logic.scope import INITIAL
from lyapsym.report.model import Formula, Guarantee, Target
from lyapsym.tactics.results import Result

_MOST_STEPS = 10**30


class Guarantees:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._potential, self._setting, self._printed = context.potential, context.setting, Printed(context)
        self._decider, self._show, self._formula = context.decider, context.model.show, self._printed.formula

    def published(self, result: Result, checks: Mapping[str, Finding], accuracy: Fraction | None) -> Guarantee:
        used, names = set(result.theorem.finding.steps), result.rate.names
        constants = {name.name.lstrip("$"): names[name] for name in result.shown}
        constants |= {} if result.height is None else {"Z(z)": result.height}
        aim = result.aim if accuracy is None else sympy.Rational(accuracy)
        return replace(
            self._printed.guarantee(result.theorem),
            order=result.speed.order,
            theorem=result.title,
            rests_on=tuple(name for name, check in checks.items() if check and _supports(name, check, used, result)),
            floor=None
            if result.floor is None or result.floor.has(self._setting.steps)
            else self._formula(result.floor),
            constants={name: self._formula(value) for name, value in constants.items()},
            proof=result.proof,
            target=None if aim is None else self._target(result, aim, result.chance),
        )

    def best(self, results: Iterable[Result]) -> Result:
        """The best result: by its order, then by whether it bounds F itself, then by its value at a late step."""
        ranked = [((r.speed.exponent, r.rate.measure == "last_F"), r) for r in results]
        top = max(rank for rank, _ in ranked)
        leaders = [result for rank, result in ranked if rank == top]
        return min(leaders, key=self._late_value) if len(leaders) > 1 else leaders[0]

    def _late_value(self, result: Result) -> mpmath.mpf:
        """The value of the bound at a late step, for some params that the spec allows. Infinite if it has none."""
        strict = [c for c in interior(self._decider.assumptions) if c != FALSE]
        sample = self._decider.example(strict).point or {}
        rate, setting = result.rate, self._setting
        # Markov's inequality sets a mean beside a chosen delta. A free delta is taken small, as T is taken large.
        bound = rate.bound / setting.chosen.get(setting.delta, 1) if rate.mode == "expectation" else rate.bound
        late = 10**15 if rate.method.is_random else 10**4
        clock = {setting.steps.name: late, TIME.name: 100, setting.delta.name: sympy.Rational(1, 10**6)}
        point = {s.name: to_term(sympy.S.One * clock.get(s.name, 1)) for s in symbols_in(bound)} | sample
        digits = decimal(to_term(bound), point)
        return mpmath.mpf(digits or "inf")

    def usual_target(self, result: Result) -> Target | None:
        """The default target, a power of ten: about a millionth of F at the start for GD, and a thousandth for SGD."""
        start, method = self._context.start, result.rate.method
        if method.is_continuous or not start.is_given or self._setting.steps in self._setting.chosen:
            return None
        levels = [start.at(self._context.objective.value)] if start.point else []
        sizes = (approximately(x) for x in (*levels, result.rate.names.get(INITIAL)) if x is not None and x.is_number)
        first = next((size for size in sizes if 0 < size < math.inf), 1)
        accuracy = sympy.Rational(10) ** (round(math.log10(first)) - (3 if method.is_random else 6))
        return self._target(result, accuracy, self._setting.chosen.get(self._setting.delta, sympy.Rational(1, 20)))

    def steps_to(self, result: Result, accuracy: Expr, chance: Expr) -> float:
        """The steps after which F is below `accuracy` with probability 1 - `chance`, or infinity if that is not
        shown."""
        level = accuracy * chance if result.rate.mode == "expectation" else accuracy
        target = None if result.rate.measure in ("mean_g", "best_grad") else self._target(result, level, chance)
        return target.steps if target else math.inf

    def _target(self, found: Result, accuracy: Expr, chance: Expr | None) -> Target | None:
        """The fewest steps at which the bound meets the accuracy and its conditions hold, found by bisection; or
        None."""
        result = found.rate
        steps = TIME if result.method.is_continuous else self._setting.steps
        g = self._potential.g.value if result.measure.endswith("_g") else LEVEL
        base, exponent = g.as_independent(LEVEL)[1].as_base_exp()
        if result.mode == "expectation" and not (base == LEVEL and exponent.is_Rational and exponent >= 1):
            return None  # Only a convex g lets the mean of g(F) bound that of F.
        # Where g might be flat, only a strict inequality bounds F.
        enough: Condition = (at_most if base == LEVEL else below)(result.bound, apply(g, accuracy))
        delta = {self._setting.delta: self._setting.delta_value if chance is None else chance}
        wanted = mapped(all_of([enough, *result.conditions]), Substitution(delta))
        if not set().union(*map(symbols_in, entries_of(wanted))) <= {steps}:
            return None
        term = condition_term(wanted)

        def suffices(count: int) -> bool:
            return bool(truth(term, {steps.name: to_term(sympy.Integer(count))}))

        low, high = max(found.first - 1, 0), max(found.first, 1)
        while not suffices(high):
            low, high = high, 2 * high
            if high > _MOST_STEPS:
                return None
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if suffices(middle) else (middle, high)
        step = None if result.step is None else self._formula(result.step.xreplace({steps: sympy.Integer(high)}))
        size = self._setting.batch
        samples = high * int(size) if result.method.is_random and size.is_Integer else None
        rows = max((file.rows for file in self._setting.problem.data_files), default=0)
        epochs = samples / rows if samples and rows else None
        is_picked = result.mode == "probability" and chance is not None and self._setting.delta_value != chance
        risk = Formula(self._show(chance)) if is_picked else None
        return Target(Formula(self._show(accuracy)), high, step, samples, chance=risk, epochs=epochs)


def _supports(name: str, check: Finding, used: set[tuple[str, Goal]], result: Result) -> bool:
    if name.startswith(("claim", "step")) or (name == "A3" and not result.rate.method.is_random):
        return False
    if result.aim is not None:
        return name == "objective"
    if name in ("objective", "region") or check.verdict == "assumed":
        return True
    if name in ("g", "potential", "admissible"):
        return INITIAL in result.shown
    return not name.startswith("class") and bool(check.steps) and used.issuperset(check.steps)
