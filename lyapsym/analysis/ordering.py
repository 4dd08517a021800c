"""From a job to a report: the order of the work, and how the time is shared."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from lyapsym.analysis import summary
from lyapsym.analysis.emitted_spec import emitted_spec
from lyapsym.analysis.gaps import gap_notes, target_note
from lyapsym.calculus.scalars import Unsupported
from lyapsym.job import Job, check_ids
from lyapsym.language.problem import Problem
from lyapsym.logic.findings import Finding, unknown
from lyapsym.prove.prover import Effort, Prover
from lyapsym.report.model import Check, Formula, Function, Guarantee, Repair, Report
from lyapsym.tactics.completion import completed_tactics, needs_search
from lyapsym.tactics.geometry import geometry_notes
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.repair import repairs
from lyapsym.tactics.searched_evidence import SearchedEvidence

Publish = Callable[[Report, str], None]

_ON_THE_WHOLE_DOMAIN = ("objective", "minimizer", "class", "claim")
"""Checks of the spec as written, whatever the search does to its domain."""


def analyse(job: Job, prover: Prover, publish: Publish) -> Report:
    """`publish` gets the report so far, and what is being done next. Raises SpecError for contradictory input."""
    if job.evidence is not None:
        return _verify(job, publish)
    evidence = SearchedEvidence(prover, job.deadline)
    analysis = Analysis(job, evidence, publish)
    if len(check_ids(job.problem)) == 1:
        evidence.effort = Effort.FULL
    analysis.run()
    # Every check has had a fair try. The rest of the time goes to the goals that held out.
    is_open = evidence.undecided and any(found.verdict == "unknown" for found in analysis.checked.values())
    if evidence.effort is not Effort.FULL and (is_open or analysis.was_hurried):
        evidence.effort, evidence.share = Effort.FULL, 1 / min(3, len(evidence.undecided) or 1)
        analysis.run()
    analysis.repair()
    if not job.certify:
        return analysis.report(detailed=True)
    analysis.announce("certifying the proofs")
    evidence.certify([goal for found in analysis.checked.values() for _, goal in found.steps])
    return _with_evidence(job, analysis)


def _with_evidence(job: Job, analysis: "Analysis") -> Report:
    """Only what a verification will ask for, and accept."""
    from lyapsym.logic import certificate

    everything = certificate.write(job.problem, analysis.found, analysis.evidence)
    replay = certificate.Replay(everything, job.deadline, refuses=False)
    Analysis(job, replay, lambda report, activity: None, replay.found).run(derive=False)
    analysis.notes += [f"The certificate leaves out a proof: {reason}." for reason in replay.rejections[:1]]
    return replace(analysis.report(detailed=True), certificate=certificate.write(job.problem, analysis.found, replay))


def _verify(job: Job, publish: Publish) -> Report:
    from lyapsym.logic import certificate  # Most runs need neither it nor hashlib.

    replay = certificate.Replay(job.evidence, job.deadline)
    analysis = Analysis(job, replay, publish, replay.found)
    if replay.evidence.get("spec") != certificate.fingerprint(job.problem):
        analysis.checked = dict.fromkeys(analysis.names, Finding("refuted", "The certificate belongs to another spec."))
        return analysis.report(detailed=True)
    analysis.run(derive=False)
    if replay.rejections:
        wrong = Finding("refuted", f"The kernel rejects evidence in the certificate: {replay.rejections[0]}.")
        failed = [name for name, found in analysis.checked.items() if not found] or analysis.names
        analysis.checked |= dict.fromkeys(failed, wrong)
    return analysis.report(detailed=True)


class Analysis:
    def __init__(self, job: Job, evidence: SearchedEvidence, publish: Publish, found: list[str] | None = None) -> None:
        self.job, self.evidence, self._publish = job, evidence, publish
        self.found: list[str] = found or []
        """Statements that the search adds to the spec."""
        self._may_search = found is None and needs_search(job.problem)
        self.names = check_ids(job.problem)
        self.checked: dict[str, Finding] = {}
        self.was_hurried = False
        """Whether some check or theorem used up its share of the time."""
        self.notes: list[str] = []
        self._gaps: list[str] = []
        self._geometry: list[str] = []
        self._repairs: dict[str, Repair] = {}
        self._summaries: dict[str, tuple[Finding | None, Check]] = {}
        self._tactics: Tactics | None = None
        self._guarantees: tuple[Guarantee, ...] = ()
        self._functions: dict[str, Function] = {}
        evidence.report_activity = self.announce

    def announce(self, activity: str) -> None:
        self._publish(self.report(detailed=False), activity)

    def run(self, derive: bool = True) -> None:
        self.announce("reading the spec")
        try:
            written = Tactics(self.job.problem, self.evidence)
            written.setting.refuse_contradictions()
        except Unsupported as limit:
            self.checked = dict.fromkeys(self.names, unknown(str(limit)))
            return
        self._check(written, [name for name in self.names if name.startswith(_ON_THE_WHOLE_DOMAIN)])
        if not self.job.problem.has_objective:
            return
        if self._may_search:
            from lyapsym.tactics.search.strategy import search  # Brings in numpy, which is slow to import.

            self._may_search = False
            self.found, self.notes = search(written)
        tactics = self._tactics = (
            completed_tactics(self.job.problem, self.found, self.evidence) if self.found else written
        )
        self.names = check_ids(tactics.problem)
        if tactics.problem.domain[len(written.problem.domain) :] and not self._is_inhabited(tactics):
            self.checked = (
                dict.fromkeys(self.names, unknown("No point of the narrowed domain is known.")) | self.checked
            )
            return
        self._check(tactics, [name for name in self.names if not name.startswith((*_ON_THE_WHOLE_DOMAIN, "step"))])
        if derive:
            self._derive(tactics)
        self._check(tactics, [name for name in self.names if name == "step"])

    def _is_inhabited(self, tactics: Tactics) -> bool:
        """On an empty domain everything would hold. With a start, `region` rules that out."""
        return tactics.start.is_given or tactics.setting.decider.is_satisfiable(tactics.setting.domain)

    def _check(self, tactics: Tactics, names: list[str]) -> None:
        for name in names:
            self.announce(f"checking {name}")
            later = len(self.names) - len(self.checked) - 1 + self.job.problem.has_objective
            # Only claims are of equal worth. The other checks build on those before them.
            with self._leaving_time_for(later if name.startswith("claim") else min(later, 2)):
                found = tactics.check(name)
            if self.found and name == "A2" and found.refuted:
                found = unknown("It fails for the potential that was found, and may hold for another.")
            if found.verdict != "unknown" or self.checked.get(name, found).verdict == "unknown":
                self.checked[name] = found
        self._functions = summary.functions(tactics, self.job.problem, self.checked)

    @contextlib.contextmanager
    def _leaving_time_for(self, later: int) -> Iterator[None]:
        """In the first round, work that holds out must not starve the `later` pieces of work."""
        with self.evidence.within(1 if self.evidence.effort is Effort.FULL else 2 / (2 + later)):
            yield
            self.was_hurried |= self.evidence.remaining <= 0

    def _derive(self, tactics: Tactics) -> None:
        published: list[Guarantee] = []

        def update() -> None:
            fresh = tactics.results[len(published) :]
            published.extend(tactics.guarantees.published(result, self.checked, self.job.target) for result in fresh)
            groups = [[r for r in tactics.results if r.algorithm == name] for name in ("flow", "gd", "sgd")]
            best = [tactics.guarantees.best(group) for group in groups if group]
            if len(published) >= len(self._guarantees):
                pairs = zip(tactics.results, published, strict=True)
                self._guarantees = tuple(replace(shown, best=any(r is b for b in best)) for r, shown in pairs)

        while True:
            with self._leaving_time_for(1):
                activity = next(tactics.derive(), None)
                update()
            if activity is None:
                break
            self.announce(activity)
        with contextlib.suppress(Unsupported):
            self._gaps = list(gap_notes(tactics))
        if self.job.target is not None and len(published) == len(self._guarantees):
            self._gaps += target_note(tactics, self._guarantees)
        if "R" in tactics.problem.functions and not self._geometry:
            with contextlib.suppress(Unsupported):
                self._geometry.extend(geometry_notes(tactics.potential))

    def repair(self) -> None:
        if self._tactics and any(found.refuted for found in self.checked.values()):
            self.announce("looking for a repair")
            self.evidence.effort = Effort.NORMAL
            self._repairs = dict(repairs(self._tactics, self.checked))

    def _summary(self, name: str, problem: Problem, detailed: bool) -> Check:
        found = self.checked.get(name)
        if detailed or name not in self._summaries or self._summaries[name][0] is not found:
            self._summaries[name] = found, summary.check_summary(name, problem, found, self.evidence, detailed)
        return replace(self._summaries[name][1], repair=self._repairs.get(name))

    def report(self, detailed: bool) -> Report:
        problem = self.job.problem
        full: Problem = self._tactics.problem if self._tactics else problem
        checks = tuple(self._summary(name, full, detailed) for name in self.names)
        return Report(
            problem.source,
            problem.title,
            summary.statements(problem),
            tuple(Formula(item.text) for item in full.domain[len(problem.domain) :]),
            self._functions,
            checks,
            self._guarantees,
            (*self.notes, *self._gaps, *self._geometry[:1]),
            steps_name=problem.result_name("T"),
            delta_name=problem.result_name("delta"),
            completed_spec=emitted_spec(problem, full, self._functions, checks),
            asides=tuple(self._geometry[1:]),
        )
