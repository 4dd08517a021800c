"""Analyses a spec about the flow, GD and SGD into a report: sets the order of the work, and shares out the time."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from lyapsym.analysis import summary
from lyapsym.analysis.emitted_spec import emitted_spec
from lyapsym.analysis.gaps import floor_notes, gap_notes, step_reach, target_note
from lyapsym.analysis.narration.narrator import Narrator
from lyapsym.analysis.reading import seems_bounded_below, shifted_reading, with_cause
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.job import CLAIM_SHARE, Job, asks_for_rate, check_ids
from lyapsym.kernel.goal import Effort
from lyapsym.language.problem import Problem
from lyapsym.language.statements import statements
from lyapsym.logic.completion import (
    ON_THE_WHOLE_DOMAIN,
    UNKNOWN_MINIMUM,
    checks_of,
    completed,
    is_inhabited,
    judged_step,
    may_replace_potential,
    may_shift,
    needs_search,
    unasked_checks,
)
from lyapsym.logic.findings import Finding, unknown
from lyapsym.logic.method import METHODS
from lyapsym.prove.prover import Prover
from lyapsym.report.model import Check, Formula, Function, Guarantee, Repair, Report
from lyapsym.tactics.chains import tried
from lyapsym.tactics.guarantees import Guarantees
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.results import Result
from lyapsym.tactics.runs.choice import followed_results
from lyapsym.tactics.searched_evidence import SearchedEvidence

Publish = Callable[[Report, str], None]

_ONLY_CLAIMS = "Only the claims are checked. For a step size and a rate too, add a `start` or a potential."
_SHORT_SEARCH = 8
"""The seconds for a search that has something else to fall back on."""
_NO_PATH = "No step was found at which the run of GD could be followed to the minimum."
_SHIFTED = (
    "The spec states no minimum, so it is read with `minimum unknown`: `F` in the results stands for `F` less its "
    "least value."
)
_BESIDE_THE_RATE = "No admissible potential could be derived from `R`, so one was searched for."


def _has_barren_rate(written: Tactics) -> bool:
    """Whether R is not refuted but gives no admissible potential, so that another should be searched for."""
    if not (may_replace_potential(written.problem) and written.objective.sound):
        return False
    return not (written.check("admissible") or any(written.check(name).refuted for name in ("rate.a", "rate.bound")))


def _claim_share(later_checks: int) -> float:
    return min(CLAIM_SHARE, 2 / (2 + later_checks)) if later_checks > 0 else 1


def analyse(job: Job, prover: Prover, publish: Publish) -> Report:
    """The report on a job. `publish` gets each partial one. Raises SpecError for contradictory input."""
    analysis = Analysis(job, SearchedEvidence(prover, job.deadline), publish)
    analysis.run()
    analysis.repair()
    analysis.narrate()
    certificate = analysis.certify() if job.certify else None
    return replace(analysis.report(detailed=True), certificate=certificate)


@dataclass
class _Round:
    """One pass over the checks and theorems. A report shows a single round, as each may find its own functions."""

    problem: Problem
    written: Tactics | None = None
    tactics: Tactics | None = None
    checked: dict[str, Finding] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    guarantees: tuple[Guarantee, ...] = ()
    notes: list[str] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)

    @property
    def results(self) -> list[Result]:
        return [x for each in dict.fromkeys((self.tactics, self.written)) if each for x in each.results]

    @property
    def names(self) -> list[str]:
        return checks_of(self.problem, [guarantee.measure for guarantee in self.guarantees], self.checked)

    @property
    def worth(self) -> tuple[int, int]:
        return sum(found.verdict != "unknown" for found in self.checked.values()), len(self.guarantees)


class Analysis:
    def __init__(self, job: Job, evidence: SearchedEvidence, publish: Publish, found: list[str] | None = None) -> None:
        self.job, self.evidence, self._publish = job, evidence, publish
        self._found: list[str] = found or []
        """Statements that the search adds to the spec."""
        self._may_search = found is None and needs_search(job.problem)
        self._tried: Tactics | None = None
        """The work of the search on the completed spec, until a round takes it up."""
        self._was_hurried = False
        """Whether some check or theorem used up its share of the time."""
        self._notes: list[str] = []
        self._repairs: dict[str, Repair] = {}
        self._summaries: dict[str, tuple[Finding | None, Check]] = {}
        self._rounds = [_Round(job.problem)]
        evidence.report_activity = self._announce

    @property
    def _shown(self) -> _Round:
        return max(reversed(self._rounds), key=lambda each: each.worth)

    def _announce(self, activity: str) -> None:
        self._publish(self.report(detailed=False), activity)

    def run(self, derive: bool = True) -> None:
        evidence, first = self.evidence, self._rounds[0]
        if len(check_ids(self.job.problem)) == 1:
            evidence.effort = Effort.FULL
        self._run_round(first, derive)
        # Every check has had a fair try. The rest of the time goes to the goals that held out.
        is_open = evidence.undecided and any(
            first.checked[name].verdict == "unknown" for name in first.names if name in first.checked
        )
        if evidence.effort is not Effort.FULL and (is_open or self._was_hurried):
            evidence.effort, evidence.share = Effort.FULL, 1 / min(3, len(evidence.undecided) or 1)
            # A bare list of claims has no functions to find, so the next round may build on this one.
            self._rounds.append(_Round(first.problem, checked={} if first.tactics else dict(first.checked)))
            self._run_round(self._rounds[-1], derive)

    def _run_round(self, work: _Round, derive: bool) -> None:
        self._announce("reading the spec")
        if self._may_search and (shifted := shifted_reading(self.job.problem, self.evidence)):
            self._found, work.written = [UNKNOWN_MINIMUM], shifted
        if not (written := self._as_written(work)) or not asks_for_rate(work.problem):
            work.notes += [_ONLY_CLAIMS] * bool(written and work.problem.has_objective)
            return
        if self._may_search and written.seeks_potential and (not written.context.is_shifted or written.objective.sound):
            written = self._search_for_target(work, written)
        elif not self._found and _has_barren_rate(written):
            self._search(work, written)
            self._notes = [_BESIDE_THE_RATE] * bool(self._found)
        self._may_search = False
        problem = self.job.problem
        tactics = (
            written
            if self._found in ([], [UNKNOWN_MINIMUM])
            else self._tried or Tactics(completed(problem, self._found), self.evidence)
        )
        self._tried = None
        work.problem, work.tactics, written.completion = tactics.problem, tactics, tactics
        names = [name for name in check_ids(tactics.problem) if not name.startswith(ON_THE_WHOLE_DOMAIN)]
        if not is_inhabited(problem, tactics.context):
            work.checked |= dict.fromkeys(names, unknown("No point of the narrowed domain is known."))
            return
        if not tactics.seeks_potential:
            work.checked |= dict.fromkeys(
                unasked := unasked_checks(work.problem), unknown(tactics.dead_end or _NO_PATH)
            )
            names = [name for name in names if name not in unasked]
        self._check(work, tactics, [name for name in names if name != "step"])
        if derive:
            self._derive(work, written, tactics)
        self._check(work, tactics, [name for name in names if name == "step"])

    def _as_written(self, work: _Round) -> Tactics | None:
        work.problem = completed(self.job.problem, [line for line in self._found if line == UNKNOWN_MINIMUM])
        names = check_ids(work.problem)
        try:
            if work.written is None:
                work.written = Tactics(work.problem, self.evidence)
                work.written.setting.refuse_contradictions()
            work.problem = work.written.problem
        except Unsupported as limit:
            work.checked = dict.fromkeys(names, unknown(str(limit)))
            return None
        self._check(work, work.written, [name for name in names if name.startswith(ON_THE_WHOLE_DOMAIN)])
        return work.written

    def _search_for_target(self, work: _Round, written: Tactics) -> Tactics:
        """Runs `_search`, but gives up a long search if following the run reaches the target without it."""
        evidence, target = self.evidence, self.job.target
        seconds = _SHORT_SEARCH if target else max(_SHORT_SEARCH, evidence.remaining / _SHORT_SEARCH)
        is_one_run = written.start.point and not written.setting.params
        if is_one_run and (target or written.setting.has_noise) and evidence.remaining > 2 * seconds:
            with evidence.within(seconds / evidence.remaining):
                read, is_over = self._search(work, written), evidence.remaining > seconds / 3
            if self._found not in ([], [UNKNOWN_MINIMUM]) or is_over:
                return read
            with contextlib.suppress(Unsupported):
                if len(results := list(followed_results(read, read, target))) > read.setting.has_noise:
                    read.seeks_potential = False
                    read.results += results
                    return read
        return self._search(work, written)

    def _search(self, work: _Round, written: Tactics) -> Tactics:
        """Searches for a potential with a minimum of 0, and then with an unknown one. Returns the tactics that it
        used."""
        from lyapsym.tactics.search.strategy import search  # Brings in numpy, which is slow to import.

        found, self._notes, self._tried = search(written)
        self._found = [*self._found[: self._found.count(UNKNOWN_MINIMUM)], *found]
        if found or not may_shift(written.problem):
            return written
        self._announce("looking for a minimum other than 0")
        try:
            shifted = Tactics(completed(written.problem, [UNKNOWN_MINIMUM]), self.evidence)
            with self.evidence.within(1 / 2):
                has_minimum = shifted.check("objective")
        except Unsupported:
            return written
        if not (has_minimum or (work.checked["objective"].refuted and seems_bounded_below(written, shifted))):
            return written
        found, notes, self._tried = search(shifted) if has_minimum and shifted.seeks_potential else ([], [], None)
        if not found and work.checked["objective"]:
            return written
        self._found, self._notes = [UNKNOWN_MINIMUM, *found], notes
        work.problem, work.written, work.checked = shifted.problem, shifted, {}
        self._check(
            work, shifted, [name for name in check_ids(shifted.problem) if name.startswith(ON_THE_WHOLE_DOMAIN)]
        )
        return shifted

    def _check(self, work: _Round, tactics: Tactics, names: list[str]) -> None:
        for name in (name for name in names if name not in work.checked or work.checked[name].verdict == "unknown"):
            self._announce(f"checking {name}")
            later = len(check_ids(work.problem)) - len(work.checked) - 1 + work.problem.has_objective
            # Only claims are of equal worth. The other checks build on those before them.
            with self._taking(_claim_share(later) if name.startswith("claim") else 2 / (2 + min(later, 2))):
                written = work.written or tactics
                found = judged_step(written.context, tactics.context) if name == "step" else tactics.check(name)
                if name == "step" and not found:
                    found = replace(found, reason=f"{found.reason} {step_reach(tactics)}".strip())
            if name == "A2" and found.refuted and "Phi" not in self.job.problem.functions and self._found:
                found = unknown("It fails for the potential that was found, and may hold for another.")
            work.checked[name] = summary.explained(name, with_cause(name, found, tactics), tactics.context)
        work.functions = summary.functions(tactics.context, self.job.problem, work.checked)

    @contextlib.contextmanager
    def _taking(self, share: float) -> Iterator[None]:
        """Limits a block to this share of the time left, except in the round of full effort, so that others get a
        turn."""
        with self.evidence.within(1 if self.evidence.effort is Effort.FULL else share):
            yield
            self._was_hurried |= self.evidence.remaining <= 0

    def _derive(self, work: _Round, written: Tactics, tactics: Tactics) -> None:
        while True:
            with self._taking(2 / 3):
                activity = next(tactics.derive(), None)
                self._show_results(work)
            if activity is None:
                break
            self._announce(activity)
        with contextlib.suppress(Unsupported):
            is_mistaken = any(found.refuted for found in work.checked.values())
            for result in () if is_mistaken else followed_results(written, tactics, self.job.target):
                written.results.append(result)
                self._show_results(work)
            if needs_search(tactics.problem) and not (is_mistaken or work.results):
                from lyapsym.tactics.stationary import gradient_results

                self._announce("bounding the gradient")
                with self.evidence.within(min(1 / 2, _SHORT_SEARCH / max(self.evidence.remaining, 1))):
                    written.results += gradient_results(written)
                self._show_results(work)
        with contextlib.suppress(Unsupported):
            work.notes += (*gap_notes(tactics, work.results), *floor_notes(tactics, work.results))
        if self.job.target is not None:
            work.notes += target_note(tactics, work.results, work.guarantees)
        if "R" in tactics.problem.functions:
            from lyapsym.tactics.geometry import geometry_notes

            with contextlib.suppress(Unsupported):
                work.asides.extend(geometry_notes(tactics.potential))

    def _show_results(self, work: _Round) -> None:
        results, published = work.results, list(work.guarantees)
        for result in results[len(published) :]:
            published.append(Guarantees(result.theorem.context).published(result, work.checked, self.job.target))
        groups = [[x for x in results if x.rate.method == method] for method in METHODS.values()]
        best = [Guarantees(group[0].theorem.context).best(group) for group in groups if group]
        pairs = zip(results, published, strict=True)
        work.guarantees = tuple(replace(shown, best=any(x is b for b in best)) for x, shown in pairs)

    def repair(self) -> None:
        work = self._shown
        if work.tactics and any(found.refuted for found in work.checked.values()):
            from lyapsym.tactics.repair import repairs

            self._announce("looking for a repair")
            self.evidence.effort = Effort.NORMAL
            self._repairs = dict(repairs(work.tactics, work.checked))
        failed = [
            name for name in ("objective", "admissible") if name in work.names and not work.checked.get(name, True)
        ]
        if (
            work.written
            and work.problem.minimum
            and failed
            and (failed[0] == "objective" or needs_search(work.problem))
        ):
            from lyapsym.tactics.minimum_repair import minimum_repair

            self._announce("looking for the minimum")
            if repair := tried(minimum_repair, work.written):
                self._repairs[failed[0]] = repair

    def narrate(self) -> None:
        work, told = self._shown, []
        narrator_of = cache(lambda context: Narrator(context, work.functions))
        if work.guarantees:
            self._announce("writing the report")
        for result, guarantee in zip(work.results, work.guarantees, strict=False):
            narrator = narrator_of(result.theorem.context)
            with contextlib.suppress(Unsupported):
                if guarantee.best or guarantee.target:
                    guarantee = narrator.summarised(guarantee, result)
                if self.job.explain:
                    guarantee = replace(guarantee, derivation=narrator.derivation(result))
            told.append(guarantee)
        work.guarantees = tuple(told) or work.guarantees

    def certify(self, with_guarantees: bool = True) -> dict[str, Any]:
        """Replaces the proofs that trust z3 as far as time allows, and writes the certificate."""
        from lyapsym.analysis.certifying import certificate  # Most runs need neither it nor hashlib.

        self._announce("certifying the proofs")
        work = self._shown
        written, tactics = work.written, work.tactics or work.written
        results = work.results[: len(work.guarantees)] if with_guarantees else []
        findings = [*work.checked.values(), *(result.theorem.finding for result in results)]
        side_goals = [goal for each in filter(None, (written, tactics)) for goal in each.context.decider.side_goals]
        self.evidence.certify([*(goal for found in findings for _, goal in found.steps), *side_goals])
        contexts = (written.context, tactics.context) if written and tactics else None
        data, left_out = certificate(
            self.job.problem, self._found, contexts, [x.theorem for x in results], self.evidence
        )
        self._notes += [f"The certificate leaves out a proof: {reason.rstrip('.')}." for reason in left_out[:1]]
        if tactics and results:
            marks = (tactics.context.decider.is_certified(x.theorem.finding) and not left_out for x in results)
            work.guarantees = tuple(replace(g, certified=mark) for g, mark in zip(work.guarantees, marks, strict=True))
        return data

    def _summary(self, name: str, work: _Round, detailed: bool) -> Check:
        found = work.checked.get(name)
        if detailed or name not in self._summaries or self._summaries[name][0] is not found:
            tactics = work.written if name.startswith(ON_THE_WHOLE_DOMAIN) else work.tactics
            is_certified = bool(found and tactics and tactics.context.decider.is_certified(found))
            summed = summary.check_summary(name, work.problem, found, self.evidence, is_certified, detailed)
            self._summaries[name] = found, summed
        return replace(self._summaries[name][1], repair=self._repairs.get(name))

    def report(self, detailed: bool) -> Report:
        problem, work = self.job.problem, self._shown
        checks = tuple(self._summary(name, work, detailed) for name in work.names)
        is_shifted = UNKNOWN_MINIMUM in self._found and any(
            x.measure not in ("last_local", "best_grad") for x in work.guarantees
        )
        return Report(
            problem.source,
            problem.title,
            statements(replace(work.problem, domain=problem.domain)),
            tuple(Formula(item.text) for item in work.problem.domain[len(problem.domain) :]),
            work.functions,
            checks,
            work.guarantees,
            (*[_SHIFTED] * is_shifted, *self._notes, *work.notes, *work.asides[:1]),
            steps_name=problem.result_name("T"),
            delta_name=problem.result_name("delta"),
            completed_spec=emitted_spec(problem, work.problem, work.functions, checks),
            asides=tuple(work.asides[1:]),
        )
