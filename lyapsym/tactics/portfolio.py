"""Everything that can be decided about one problem whose potential or rate is given."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial

from sympy import Expr

from lyapsym.calculus.scalars import LEVEL, Least, Unsupported
from lyapsym.language.problem import Problem
from lyapsym.logic.classes import POINTWISE
from lyapsym.logic.findings import Finding, attempt, every, unknown
from lyapsym.logic.objective import ASSUMED, Objective
from lyapsym.logic.potential import Potential
from lyapsym.logic.rates import Rate
from lyapsym.logic.setting import Setting
from lyapsym.tactics.assumptions import Assumptions
from lyapsym.tactics.constants import Constants
from lyapsym.tactics.descent import fast_results, slow_results
from lyapsym.tactics.flow import flow_results, rate_results
from lyapsym.tactics.guarantees import Guarantees
from lyapsym.tactics.one_step import one_step_results
from lyapsym.tactics.region import Region
from lyapsym.tactics.results import Result
from lyapsym.tactics.searched_evidence import SearchedEvidence
from lyapsym.tactics.start import Start
from lyapsym.tactics.stochastic import stochastic_results
from lyapsym.tactics.unknown_minimum import UnknownMinimum

_ABOUT_THE_EXCESS = ("claim", "rate", "potential", "admissible", "A", "region")
"""The checks in which F stands for F less its minimum."""


class Tactics:
    """Nothing is worked out until it is asked for."""

    def __init__(self, problem: Problem, evidence: SearchedEvidence, mended: Mapping[str, Expr] | None = None) -> None:
        self.problem = problem
        self.setting = Setting(problem, evidence, lambda: self.potential.as_named(), mended or {})
        is_shifted = problem.minimum_unknown and self.setting.model.is_written
        self.objective = (UnknownMinimum if is_shifted else Objective)(self.setting)
        self.potential = Potential(self.objective)
        self.start = Start(self.potential)
        self.assumptions = Assumptions(self.start)
        self.constants = Constants(self.assumptions)
        self.rate = Rate(self.constants)
        self.region = Region(self.constants)
        self.guarantees = Guarantees(self.potential)
        self.results: list[Result] = []
        """Those found so far by `derive`."""
        self._checked: dict[str, Finding] = {}

    def check(self, name: str) -> Finding:
        if name not in self._checked:
            found = attempt(self._decider(name))
            if isinstance(self.objective, UnknownMinimum) and name.startswith(_ABOUT_THE_EXCESS):
                found = self.objective.resting_on_minimum(found)
            self._checked[name] = found
        return self._checked[name]

    def _decider(self, name: str) -> Callable[[], Finding]:
        kind, _, part = name.partition(".")
        if kind == "claim":
            return partial(self.objective.claim, self.problem.claims[int(part) - 1])
        if kind == "class":
            return partial(self._class, part)
        deciders: dict[str, Callable[[], Finding]] = {
            "objective": lambda: self.objective.check,
            "minimizer": lambda: self.objective.minimizer,
            "g": lambda: self.potential.valid_g,
            "rate.a": lambda: self.rate.property_a,
            "rate.b": lambda: self.rate.property_b,
            "rate.bound": lambda: self.rate.is_true,
            "potential": lambda: self.potential.check,
            "admissible": lambda: self.potential.admissible,
            "A1": lambda: self.assumptions.psi.finding,
            "A2": lambda: self.assumptions.rho.finding,
            "A3": lambda: self.assumptions.chi.finding,
            "region": lambda: self.region.check,
            "step": self._step,
        }
        return deciders[name]

    def _class(self, name: str) -> Finding:
        if not self.setting.model.is_written:
            return ASSUMED
        indices = [k for k, item in enumerate(self.problem.classes) if item.name == name]
        found = every(map(self.objective.class_claim, indices))
        speaks_of_domain = name in POINTWISE and self.setting.domain
        return every([found, self._infimum_is_zero]) if found and not speaks_of_domain else found

    @cached_property
    def _infimum_is_zero(self) -> Finding:
        if isinstance(self.objective, UnknownMinimum):
            return self.objective.sound.only_sufficient()
        from lyapsym.tactics.infimum import Infimum  # Few specs claim a class of a formula.

        return Infimum(self.potential).is_zero

    def _step(self) -> Finding:
        for _ in self.derive():
            pass
        for result in self.results:
            if result.step is not None and self.guarantees.is_attainable(result, self.start):
                return result.finding.because(f"{result.theorem} covers it.")
        return unknown("No theorem covers this step.")

    def derive(self) -> Iterator[str]:
        """Adds to `results`, and says before each theorem what it is doing."""
        return self._derivation

    @cached_property
    def _derivation(self) -> Iterator[str]:
        constants, region = self.constants, self.region
        yield "bounding the flow"
        self._add(lambda: flow_results(constants, region))
        self._add(lambda: rate_results(constants, self.rate, region))
        if not (attempt(lambda: self.potential.usable) and self.start.inside):
            return
        yield "finding a step for GD"
        self._add(lambda: fast_results(constants, region))
        yield "finding a step for SGD"
        self._add(lambda: stochastic_results(constants, region))
        yield "improving the step for GD"
        self._add(lambda: one_step_results(constants, region, tuple(self.results)))
        # Beside a faster theorem, the slow one is of interest only where the gradient is bounded.
        psi = self.assumptions.psi
        is_lipschitz = psi.finding and (isinstance(psi.function, Least) or not psi.function.has(LEVEL))
        if is_lipschitz or not any(result.algorithm == "gd" for result in self.results):
            self._add(lambda: slow_results(constants, region))

    def _add(self, theorem: Callable[[], Iterator[Result]]) -> None:
        try:
            for result in theorem():
                if result.finding and (settled := self.guarantees.settled(result)):
                    self.results.append(settled)
        except Unsupported:
            return
