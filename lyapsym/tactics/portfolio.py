"""Sets every tactic to work on one problem whose potential or rate is given."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from sympy import Expr, exp

from lyapsym.calculus.conditions import Comparison, entries_of, mapped
from lyapsym.calculus.scalars import LEVEL, Least
from lyapsym.calculus.substitution import Substitution
from lyapsym.job import MAJORANT_CHECKS
from lyapsym.language.problem import Problem
from lyapsym.logic.completion import needs_search
from lyapsym.logic.context import Context
from lyapsym.logic.established import Facts
from lyapsym.logic.facts import suggestion
from lyapsym.logic.findings import attempt
from lyapsym.logic.method import GD, SGD, Method
from lyapsym.logic.one_loss import has_many_rows, is_one_loss
from lyapsym.logic.setting import PHI0
from lyapsym.logic.theorem import Theorem
from lyapsym.logic.weakening import Bounded, Rate, guarantee
from lyapsym.tactics.assumptions import Assumptions
from lyapsym.tactics.chains import tried, until_failure
from lyapsym.tactics.constants import Constants
from lyapsym.tactics.descent import fast_results, slow_results
from lyapsym.tactics.first_level import FirstLevel
from lyapsym.tactics.flow import flow_results, last_point, rate_results
from lyapsym.tactics.inference import Inference, Wanted
from lyapsym.tactics.last_point import last_point_results
from lyapsym.tactics.one_step import one_step_results
from lyapsym.tactics.progress import g_for_potential, g_for_rate
from lyapsym.tactics.region import Region
from lyapsym.tactics.results import FLOOR, Result
from lyapsym.tactics.searched_evidence import SearchedEvidence

if TYPE_CHECKING:
    from lyapsym.tactics.minima import Minima
    from lyapsym.tactics.runs.bottom import Bottom

_FEW_COORDINATES = 12


class Tactics:
    """The tactics for one problem, and their results. Nothing is worked out until it is asked for."""

    def __init__(self, problem: Problem, evidence: SearchedEvidence, mended: Mapping[str, Expr] | None = None) -> None:
        self.problem, self.evidence = problem, evidence
        context = self.context = Context(problem, evidence, self._find, mended)
        self.setting, self.objective, self.potential = context.setting, context.objective, context.potential
        self.start, self.check = context.start, context.check
        self.inference = Inference(context, evidence)
        self.first = FirstLevel(context, self.inference, self._known_at_start)
        self.assumptions = Assumptions(context, self.inference, self.first)
        self.constants = Constants(context, self.inference)
        self.region = Region(context, self.inference, self.constants, self.first)
        self.results: list[Result] = []
        """The results that `derive` has found so far."""
        self.completion = self
        """The tactics for this spec with the lines that the search added to it."""

    def _find(self, name: str) -> Theorem[Any] | None:
        """Finds the hint of this name for the context: a theorem that a check needs and cannot work out itself."""
        value, steepness = lambda: self.objective.value, lambda: self.objective.steepness
        finders: dict[str, Callable[[], Theorem[Any] | None]] = {
            "g": self._g,
            **{function: partial(self.assumptions.find, function) for function in MAJORANT_CHECKS},
            "region": lambda: self.region.flow,
            "region.flow": self._followed_flow,
            "minimum": lambda: self._minima.find() if self.seeks_potential else None,
            "least": lambda: self.bottom.least if self.bottom else None,
            "undercut": lambda: self.bottom.undercut if self.bottom else None,
            "variance": lambda: self._minima.variance(),
            "infimum.point": self._zero,
            "infimum.slope": lambda: self._multiple("`F` coming near 0", value(), steepness(), None, value()),
            "rate.speed": lambda: self._multiple("the speed of the flow", steepness(), value(), value()),
            "rate.bound": self._from_each_point,
            **{f"step.{method.name}": partial(self._covering, method) for method in (GD, SGD)},
            "step.escape": self._escape,
        }
        return finders[name]()

    @cached_property
    def _minima(self) -> "Minima":
        from lyapsym.tactics.minima import Minima

        return Minima(self.context, self.inference)

    @cached_property
    def bottom(self) -> "Bottom | None":
        """The search for where the flow ends, if the spec has one loss and one start. Otherwise None."""
        if not is_one_loss(self.problem):
            return None
        from lyapsym.tactics.runs.bottom import Bottom  # Brings in numpy, which is slow to import.

        return tried(Bottom, self.context)

    @cached_property
    def _ray(self) -> Result | None:
        """The result "GD along a ray", for a bare loss that may fall to 0 at infinity; or None."""
        is_bare = needs_search(self.problem) and is_one_loss(self.problem) and not self.setting.domain
        if not (
            is_bare
            and self.start.point
            and not self.context.is_shifted
            and attempt(lambda: self.objective.sound)
            and self.objective.value.has(exp)
        ):
            return None
        from lyapsym.tactics.rays import ray_result  # Few specs get this far.

        return tried(ray_result, self.context, self.inference)

    @cached_property
    def seeks_potential(self) -> bool:
        """Whether to look for a potential. Not if a ray serves, or if the minimum can only be enclosed along the
        run."""
        if self.problem.functions.keys().isdisjoint(("g", "rho")) and self._ray:
            return False
        if needs_search(self.problem) and self.objective.enclosed is not None:
            return False
        if not (needs_search(self.problem) and self.context.is_shifted and self.bottom):
            return True
        if has_many_rows(self.problem):
            loss = self.bottom.loss
            is_plain = len(loss.axes) <= _FEW_COORDINATES and loss.margins.is_separable
            return is_plain and self.bottom.is_convex
        return self.bottom.least is None or self.bottom.seems_convex

    def _followed_flow(self) -> Theorem[Any] | None:
        if not (needs_search(self.problem) and self.bottom):
            return None
        from lyapsym.tactics.runs.descent_path import flow_to_valley

        return tried(flow_to_valley, self.bottom)

    def _known_at_start(self) -> Facts:
        if not self.context.is_shifted:
            return ()
        enclosed = self.start.point and self.bottom and self.bottom.first_excess()
        return (enclosed,) if enclosed else self._minima.known_at_start()

    @cached_property
    def dead_end(self) -> str:
        """A sentence on why the run from the start reaches no minimum, or "" if no reason is known."""
        from lyapsym.tactics.runs.dead_ends import cause

        return cause(self.bottom) if self.bottom else ""

    def _g(self) -> Theorem[Any] | None:
        potential = self.potential
        found = g_for_rate(potential) if potential.is_integral else g_for_potential(potential, self.inference)
        return None if found is None else suggestion(self.context, (found,))

    def _zero(self) -> Theorem[Any] | None:
        from lyapsym.logic.infimum import Infimum
        from lyapsym.tactics.search.structure import guessed_zeros

        point = next(filter(Infimum(self.potential).is_zero_at, guessed_zeros(self.objective)), None)
        return suggestion(self.context, point.entries) if point else None

    def _multiple(self, label: str, quantity: Expr, weight: Expr, *levels: Expr | None) -> Theorem[Any] | None:
        bounds = (self.inference.bound(Wanted(label, (), (quantity,), weight, level)) for level in levels)
        bound = next(filter(None, bounds), None)
        return suggestion(self.context, (bound.value,)) if bound else None

    def _from_each_point(self) -> Theorem[Bounded] | None:
        has_constants = self.constants.contraction(PHI0) and self.constants.height(PHI0)
        return tried(last_point, self, PHI0) if has_constants else None

    def _covering(self, method: Method) -> Theorem[Rate] | None:
        from lyapsym.logic.own_step import is_attainable

        for _ in self.derive():
            pass
        about_step = (result for result in self.results if result.rate.method == method)
        return next((result.theorem for result in about_step if is_attainable(self.context, result.rate)), None)

    def _escape(self) -> Theorem[Any] | None:
        # From one start, a bound that levels off does not rule out a run that goes round for ever.
        is_one_run = self.start.point and not self.setting.params
        for each in (self.completion, self):
            is_falling = any(x.rate.method == GD and x.speed != FLOOR for x in each.results)
            if each.setting.hint("step.gd", Rate) and (is_falling or not is_one_run):
                return None
        from lyapsym.tactics.divergence import find_escape

        with self.evidence.within(1 / 2):
            return tried(find_escape, self.context)

    def guarantee(self, bounded: Theorem[Bounded]) -> Theorem[Rate]:
        """Turns a bound on GD or SGD into a guarantee from the spec's start."""
        return guarantee(self.context, bounded, self.first.supports, None)

    def allows(self, condition: Comparison) -> bool:
        """Whether a theorem's condition holds, or is one that the choice of start, T or delta can meet."""
        setting = self.setting
        return bool(
            setting.result_ranges(condition.gap) or setting.decider.prove([], condition, "the limit on the step")
        )

    def derive(self) -> Iterator[str]:
        """An iterator that fills `results` as it is consumed, and yields a line of progress before each theorem."""
        return self._derivation

    @cached_property
    def _derivation(self) -> Iterator[str]:
        self.results += filter(None, [self._ray])
        if not self.seeks_potential:
            return
        yield "bounding the flow"
        self._add(flow_results)
        self._add(rate_results)
        if not (attempt(lambda: self.potential.usable) and self.start.inside):
            return
        yield "finding a step for GD"
        self._add(fast_results)
        if self.setting.has_noise:
            from lyapsym.tactics.stochastic import stochastic_results

            yield "finding a step for SGD"
            self._add(stochastic_results)
        yield "improving the step for GD"
        self._add(partial(one_step_results, earlier=tuple(self.results)))
        self._add(last_point_results)
        # Beside a faster theorem, the slow one is of interest only where the gradient is bounded.
        psi = self.constants.assumed("psi")
        is_lipschitz = psi and (isinstance(psi.value, Least) or not psi.value.has(LEVEL))
        if is_lipschitz or not any(result.rate.method == GD for result in self.results):
            self._add(slow_results)

    def _add(self, theorem: Callable[["Tactics"], Iterator[Result]]) -> None:
        self.results += (result for result in until_failure(theorem(self)) if self.can_be_met(result.rate))

    def can_be_met(self, rate: Rate) -> bool:
        fixed = [mapped(condition, Substitution(self.setting.chosen)) for condition in rate.conditions]
        return not (
            fixed and self.setting.decider.example([*self.setting.result_ranges(*entries_of(*fixed)), *fixed]).finding
        )
