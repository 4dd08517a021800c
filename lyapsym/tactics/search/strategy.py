"""The search: forecast each round of candidates, and try to prove them, the best first."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from sympy import Expr, S

from lyapsym.calculus.simplify import tidy
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Effort
from lyapsym.language.problem import SpecError
from lyapsym.logic.classes import SATURATING
from lyapsym.logic.setting import PHI0
from lyapsym.tactics.one_step import degree
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.progress import EXCESS_POWERS
from lyapsym.tactics.search.candidates import Candidates
from lyapsym.tactics.search.forecast import FEW_COORDINATES, Forecast, Forecaster
from lyapsym.tactics.search.obstacles import dead_end
from lyapsym.tactics.search.proposal import Proposal, short_above
from lyapsym.tactics.search.trial import Outcome, Trials
from lyapsym.tactics.search.typical_params import typical_params

_SHARE_OF_TIME = 0.75
"""The share of the time that the search may take. The rest is for the theorems."""
_MOST_TRIALS = 6
_TOLERATED_DELAY, _TRADING_PENALTY = 1.3, 10
"""A proposal whose flow is slower than with Phi = F by the first factor has its cost multiplied by the second."""
_TOLERATED_SLACK = 100
"""By what factor the rate may fall at a higher level, for the sake of a wider domain."""

Entry = tuple[Forecast, Forecaster, Proposal]


class Found(NamedTuple):
    lines: list[str]
    """Statements that complete the spec."""
    notes: list[str]
    tactics: Tactics | None = None
    """The tactics of the completed spec, if its trial left nothing open and was not cut short."""


def search(tactics: Tactics) -> Found:
    try:
        with tactics.evidence.within(_SHARE_OF_TIME), np.errstate(all="ignore"):
            return Search(tactics).run()
    except (Unsupported, SpecError):
        return Found([], [])


class Search:
    def __init__(self, tactics: Tactics) -> None:
        self._tactics, self._setting, self._evidence = (
            tactics,
            tactics.setting,
            tactics.evidence,
        )
        self._typical = typical_params(tactics.setting)
        self._candidates, self._trials = (
            Candidates(tactics, self._typical),
            Trials(tactics.problem, self._evidence),
        )
        self._best: Outcome | None = None
        self._seen: set[Proposal] = set()
        self._objections: list[str] = []
        self._tried: dict[Proposal, Forecast] = {}
        """The proposals that were tried, each on its narrowest domain, the most promising first."""

    def run(self) -> Found:
        tactics = self._tactics
        if tactics.objective.sound.refuted or tactics.start.inside.refuted:
            return Found([], [])
        self._evidence.report_activity("searching for a potential")
        if self._is_quadratic:
            self._attempt(Proposal(), [S.Zero])
            if self._best:
                return self._result()
        if (terrain := self._candidates.terrain) and (note := dead_end(terrain, bool(self._typical))):
            return Found([], [note])
        if not (self._setting.model.has_formula and any(map(self._round, self._rounds()))):
            # Floats may have misjudged, and they know little of a class.
            any(self._attempt(proposal, EXCESS_POWERS) for proposal in self._unranked())
        for proposal, forecast in islice(self._tried.items(), 0 if self._best else 1):
            self._attempt(proposal, [forecast.excess], effort=Effort.FULL)
        self._suit_own_step()
        return self._result()

    def _suit_own_step(self) -> None:
        """Switches to a distance as the potential, if that covers the spec's own step of SGD and the best so far does
        not."""
        best = self._best
        if not best or self._setting.own_step is None or not self._setting.has_noise or best.covers_sgd:
            return
        for proposal in (each for each in self._candidates.distances if each.potential != best.proposal.potential):
            with suppress(Unsupported, SpecError):
                other = self._trials.run(proposal, [S.Zero], Effort.QUICK, insists=False)
                if other and other <= best and other.covers_sgd:
                    self._best = other
                    return

    def _rounds(self) -> Iterator[list[Entry]]:
        """Yields the ranked candidates of each round. Those that promise only 1/T or worse wait until near the end."""
        given, slow = self._candidates, []
        narrower = [given.enclosed, given.finer, given.fitted, given.last] if self._has_path else []
        for proposals in (given.plain, *narrower):
            ranked = self._ranked(proposals())
            slow += [entry for entry in ranked if entry[0].slowness >= -1 and narrower]
            yield [entry for entry in ranked if entry not in slow]
        yield sorted(slow, key=lambda entry: entry[0])
        yield self._ranked(given.flow_only() if narrower else self._bowls())

    @cached_property
    def _has_path(self) -> bool:
        """Whether the spec has a start from which the flow moves, so that its path shows something of the basin."""
        start = self._tactics.start
        return start.is_given and not (start.point and start.at(self._tactics.objective.value) == 0)

    def _result(self) -> Found:
        if self._best:
            is_whole = not self._best.open_checks and self._evidence.remaining > 0
            return Found(self._best.proposal.lines(self._tactics.problem), [], self._best.tactics if is_whole else None)
        if "Phi0" in self._tactics.problem.settings:
            cause = "No potential was found that serves up to the `Phi0` that is set."
            return Found([], [f"{next(iter(self._objections), cause)} Try it without `Phi0`."])
        if self._evidence.remaining <= 0:
            return Found([], ["The time ran out in the search for a potential. Try a longer --timeout."])
        if promising := next(iter(self._tried), None):
            return Found([], [f"Numerically {promising} seems to serve, but that could not be proved."])
        if not (self._setting.model.has_formula or self._tactics.problem.minimizer):
            return Found(
                [], ["Only `F` was tried as a potential. Declare a `minimizer`, and the distance to it is tried too."]
            )
        if self._setting.model.has_formula and not self._tactics.start.is_given:
            return Found([], ["Give a `start`, and a basin around it is searched for."])
        return Found([], [])

    @cached_property
    def _is_quadratic(self) -> bool:
        """Whether F is a quadratic with no domain, and with no noise that favours another potential. Then F is the
        best."""
        model, objective = self._setting.model, self._tactics.objective
        if not model.has_formula or self._setting.domain or degree(objective.value, model) != 2:
            return False
        is_sampled = "f" in self._tactics.problem.functions and len(model.slots) <= FEW_COORDINATES
        return not (is_sampled and model.moves(tidy(objective.variance)))

    def _unranked(self) -> list[Proposal]:
        classes = self._setting.decider.classes
        distances = self._candidates.distances
        if self._setting.model.has_formula:
            return [] if self._best else [*self._candidates.around_factors(), Proposal(), *distances]
        is_gradient_dominated = any(classes.constant(name) is not None for name in ("pl", "kl", SATURATING))
        return [Proposal(), *distances] if is_gradient_dominated else [*distances, Proposal()]

    def _forecaster(self, proposal: Proposal) -> Forecaster:
        return Forecaster(self._trials.tactics(proposal), proposal, self._typical, self._candidates.leeway)

    def _ranked(self, proposals: Iterable[Proposal]) -> list[Entry]:
        ranked, usual = [], None
        for proposal in proposals:
            if self._evidence.remaining <= 0:
                break
            if proposal in self._seen:
                continue
            self._seen.add(proposal)
            try:
                forecaster = self._forecaster(proposal)
                forecast = forecaster.forecast
            except (Unsupported, SpecError):
                continue
            if forecast:
                usual = forecast if proposal == Proposal() else usual
                trades = usual is not None and forecast.time > _TOLERATED_DELAY * usual.time
                cost = forecast.cost * proposal.handicap * (_TRADING_PENALTY if trades else 1)
                ranked.append((replace(forecast, cost=cost), forecaster, proposal))
        return sorted(ranked, key=lambda entry: entry[0])

    def _round(self, ranked: list[Entry]) -> bool:
        """Tries to prove the candidates of one round in order, and returns whether the search is over."""
        for forecast, forecaster, proposal in ranked:
            if len(self._tried) >= _MOST_TRIALS or self._evidence.remaining <= 0:
                return True
            if self._best and (self._best.slowness, self._best.open_checks) <= (forecast.slowness, 0):
                break
            if forecaster.stays and self._prove(proposal, forecast, forecaster):
                return True
        return False

    def _prove(self, proposal: Proposal, forecast: Forecast, forecaster: Forecaster) -> bool:
        """Tries a proposal on the domain as written, and then on a level set in it. Returns whether one succeeded."""
        narrowed, aim = self._narrowed(proposal, forecast, forecaster), forecast.slowness
        self._tried[narrowed or proposal] = forecast
        if narrowed is None:
            return self._attempt(proposal, [forecast.excess], aim)
        has_noise = self._setting.has_noise
        # SGD gains by a wide domain, and a written one is likely to be bounded. Otherwise it is not worth a long proof.
        effort = Effort.NORMAL if has_noise or self._setting.domain else Effort.QUICK
        if (has_noise or not proposal.cuts) and self._attempt(proposal, [forecast.excess], aim, effort, insists=True):
            return True
        return self._attempt(narrowed, [forecast.excess], aim)

    def _attempt(
        self,
        proposal: Proposal,
        excesses: Sequence[Expr],
        aim: float = -math.inf,
        effort: Effort = Effort.NORMAL,
        insists: bool = False,
    ) -> bool:
        """Runs a trial and keeps the best outcome. Returns whether every check is proved, with the order `aim`."""
        self._evidence.report_activity(f"trying {proposal}".replace("`", ""))
        try:
            outcome = self._trials.run(proposal, excesses, effort, insists)
        except SpecError as error:
            self._objections += [f"A potential was passed over: {error.message}."] * ("Phi0" in error.message)
            return False
        except Unsupported:
            return False
        if outcome is None:
            return False
        self._best = min(self._best or outcome, outcome)
        return not outcome.open_checks and outcome.slowness <= aim + 1e-9

    def _narrowed(self, proposal: Proposal, forecast: Forecast, forecaster: Forecaster) -> Proposal | None:
        if not self._has_path or proposal.route != "faces":
            return None
        multiple = 1.0
        if self._setting.has_noise:
            limit = _TOLERATED_SLACK * forecaster.slack(forecast.excess)
            multiple = next(
                (m for m in (256, 64, 16, 8, 4, 2) if forecaster.slack(forecast.excess, m * 1.1) < limit), 1
            )
        level: Expr = short_above(forecaster.level * multiple, 0.02, self._candidates.leeway)
        if self._setting.model.param_keys:
            exact = self._trials.tactics(proposal).first.value
            level = level if exact.is_number else tidy(short_above(multiple, 0.1) * exact)
        return None if level.has(PHI0) else proposal.within(f"{proposal.potential} < {self._setting.model.show(level)}")

    def _bowls(self) -> Iterator[Proposal]:
        """Yields each proposal on its highest level set, among powers of 2, whose rate is not far worse than a low
        one's."""
        for proposal, bowl in self._candidates.bowls():
            levels = [proposal.within(f"{bowl} < {S(2) ** k}") for k in range(-8, 5)]
            lowest = self._forecaster(levels[0])
            if forecast := lowest.forecast:
                limit = _TOLERATED_SLACK * lowest.slack(forecast.excess)
                failing = bisect_left(
                    levels, True, key=lambda p: not self._forecaster(p).slack(forecast.excess) < limit
                )
                yield levels[max(failing - 1, 0)]
