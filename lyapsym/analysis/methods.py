"""Analyses a method spec into a report: sets the order of the work, and shares out the time."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any

from lyapsym.analysis.finding_summary import finding_summary
from lyapsym.analysis.method_verification import MethodVerification, stated, written_functions
from lyapsym.analysis.narration.method_forms import summarised
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.job import ABOUT_LOSS, CLAIM_SHARE, Job, check_ids
from lyapsym.kernel.serialise import to_data
from lyapsym.language.statements import statements
from lyapsym.logic.algorithms import printed
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.rules import Bounded
from lyapsym.logic.findings import Finding, attempt, unknown
from lyapsym.logic.theorem import Theorem
from lyapsym.report.model import OUT_OF_TIME, Check, Formula, Function, Guarantee, Repair, Report, sentence
from lyapsym.tactics.algorithms import narration
from lyapsym.tactics.algorithms.arguments import SearchedArguments
from lyapsym.tactics.algorithms.emptiness import refuse_empty_hypotheses
from lyapsym.tactics.algorithms.proving import MethodTactics
from lyapsym.tactics.searched_evidence import SearchedEvidence

Publish = Callable[[Report, str], None]
_MEANINGS = {
    "show": "The rate is false as it is stated: this is a real run, on functions that meet every hypothesis.",
    "invariant": "A real run breaks it, so nothing may rest on it.",
    "claim": "It fails at a state that the domain and the invariants allow, though no run need come there.",
    "method": "A real run takes a step that is undefined or leaves the domain, so no rate is proved.",
}
_SEARCH_FOR_EXAMPLE, _SEARCH_FOR_REPAIR, _FIRST_SEARCH = 8, 5, 6
"""The seconds for a counterexample, for a repair, and for the first search for each `show`."""


def tactics_for(context: MethodContext, evidence: SearchedEvidence) -> MethodTactics:
    if not context.method.has_formula:
        return MethodTactics(context, evidence)
    from lyapsym.tactics.algorithms.concrete.contraction import FormulaTactics

    return FormulaTactics(context, evidence)


class MethodAnalysis:
    def __init__(
        self, job: Job, evidence: SearchedEvidence, publish: Publish, only: Collection[str] = (), refutes: bool = True
    ) -> None:
        """`only` lists the checks to make, and is empty for all. Without `refutes`, no counterexample is sought."""
        assert job.problem.method
        self.job, self.problem, self.method = job, job.problem, job.problem.method
        self.evidence, self._publish = evidence, publish
        self._arguments = SearchedArguments(evidence)
        self._names = [name for name in check_ids(job.problem) if name in only or not only]
        self._aims = [name for name in self.method.aims if name in self._names]
        self._refutes = refutes and not self.method.tuned
        self._is_whole = refutes and not only
        """False where its report becomes a part of another."""
        self._found: dict[str, Finding] = {}
        self._theorems: dict[str, Theorem[Bounded]] = {}
        self._guarantees: dict[str, Guarantee] = {}
        self._examples: dict[str, Any] = {}
        self._repairs: dict[str, Repair] = {}
        self._hunted: set[tuple[str, bool]] = set()
        self._notes: list[str] = []

    def analyse(self) -> Report:
        self._announce("reading the spec")
        try:
            self._prove()
        except Unsupported as limit:
            self._found = {name: self._found.get(name, unknown(str(limit))) for name in self._names}
        for name in (name for name in self._names if self._found[name].verdict == "unknown"):
            self._refute(name, thorough=True)
            self._look_for_divergence(name)
        for name in (name for name in self._aims if self._found[name].refuted):
            self._repair(name)
        self._seek_worst_runs()
        if self._guarantees and self._is_whole:
            self._announce("writing the report")
            self._guarantees = {name: summarised(self._tactics.context, x) for name, x in self._guarantees.items()}
        certificate = self._certify() if self.job.certify else None
        return replace(self.report(detailed=True), certificate=certificate)

    def _announce(self, activity: str) -> None:
        self._publish(self.report(detailed=False), activity)

    @cached_property
    def _tactics(self) -> MethodTactics:
        tuned = {}
        if self.method.tuned:
            from lyapsym.tactics.algorithms.tuning import tuned_values

            self._announce("tuning the method")
            with self.evidence.within(2 / 3):
                tuned = tuned_values(self.problem, self.evidence, self._arguments)
        return tactics_for(MethodContext(self.problem, self.evidence, self._arguments, tuned), self.evidence)

    def _prove(self) -> None:
        refuse_empty_hypotheses(self.problem, self.evidence)
        if about_loss := [name for name in self._names if name.startswith(ABOUT_LOSS)]:
            context = MethodContext(self.problem, self.evidence, self._arguments)
            for name in about_loss:
                with self.evidence.within(1 / 4):
                    self._found[name] = attempt(context.about_loss, name)
        if "method" not in self._names:
            return
        tactics = self._tactics
        self._announce("checking method")
        with self.evidence.within(1 / 2):
            kept = tactics.kept
            self._found["method"] = attempt(lambda: tactics.runs.finding)
        for name in self._names:
            kind, _, number = name.partition(".")
            if kind == "invariant":
                self._found[name] = tactics.failures.get(name, kept.finding)
            elif kind == "claim":
                self._announce(f"checking {name}")
                with self.evidence.within(CLAIM_SHARE if name != self._names[-1] else 1 / 2):
                    self._found[name] = tactics.context.claim(int(number))
        self._found |= dict.fromkeys(self._aims, unknown(OUT_OF_TIME))
        for name in self._names:  # Before the search for potentials can take all the time.
            if self._found.get(name, unknown("")).verdict == "unknown":
                self._refute(name, thorough=False)
        # A false bound would take all the time, so the search pauses for a longer look at runs.
        if self._search(True, _FIRST_SEARCH) or self._search(False, _FIRST_SEARCH):
            for name in self._open_aims:
                self._refute(name, thorough=True)
            for is_quick in (True, False):
                self._search(is_quick)

    @property
    def _open_aims(self) -> list[str]:
        return [name for name in self._aims if self._found[name].verdict == "unknown"]

    def _search(self, is_quick: bool, seconds: float = inf) -> bool:
        """Tries to bound each open aim, and returns whether the time ran out for one of them."""
        waiting, was_cut = self._open_aims, False
        for done, name in enumerate(waiting):
            self._announce(f"checking {name}" if is_quick else f"searching for a potential for {name}")
            # Work before a pause is lost, and a hint is mostly right.
            pause = seconds * (3 if is_quick and self.method.hint else 1) if name.startswith("show") else inf
            with self.evidence.within(min(1 / (len(waiting) - done + 0.3), self._share(pause))):
                self._found[name] = attempt(self._bound, name, is_quick)
                was_cut |= self.evidence.remaining <= 0
        return was_cut

    def _share(self, seconds: float) -> float:
        return seconds / max(self.evidence.remaining, 1e-3)

    def _bound(self, name: str, is_quick: bool) -> Finding:
        tactics = self._tactics
        if not self._found["method"]:
            return unknown("It needs the check `method`.")
        if (theorem := tactics.bound(name, is_quick)) is None:
            return unknown(OUT_OF_TIME if self.evidence.remaining <= 0 else tactics.why_not(name))
        self._theorems[name] = theorem
        shown = printed.guarantee(tactics.context, theorem)
        self._guarantees[name] = narration.described(tactics.context, theorem, shown, self.job.target, self.job.explain)
        return theorem.finding.because(narration.reason(theorem))

    def _refute(self, name: str, thorough: bool) -> None:
        if name.startswith(("measure", *ABOUT_LOSS)) or not self._refutes or self.evidence.remaining <= 0:
            return
        from lyapsym.logic.algorithms.counterexample import refutation
        from lyapsym.tactics.algorithms.counterexamples import find_counterexample

        if (name, thorough) in self._hunted:
            return
        self._hunted.add((name, thorough))
        self._announce(f"looking for a run that breaks {name}")
        with self.evidence.within(min(1 / 2, self._share(_SEARCH_FOR_EXAMPLE))):
            example = find_counterexample(self.problem, name, self.evidence.deadline, thorough, self.evidence)
        if example is not None and (found := refutation(self.problem, name, example, self.evidence)).refuted:
            self._found[name], self._examples[name] = found, example

    def _look_for_divergence(self, name: str) -> None:
        if not (name.startswith("measure") and self._refutes and self._found["method"] and self.evidence.remaining > 0):
            return
        from lyapsym.tactics.algorithms.tightness import escaping_run

        self._announce(f"looking for a run on which {name} grows")
        with self.evidence.within(min(1 / 2, self._share(_SEARCH_FOR_REPAIR))):
            run = escaping_run(self.problem, name, self.evidence.deadline)
        told = "No run was found that diverges."
        if run:
            place = [f"`F = {run.member}`"] * bool(run.member) + [f"`{x} = {y}`" for x, y in run.values.items()]
            told = f"The method seems to diverge. Take {', '.join(place)}. {sentence(run.failure)}"
        self._found[name] = unknown(f"{sentence(self._found[name].reason)} {told}")

    def _seek_worst_runs(self) -> None:
        """For each bound that was found for one T, looks for a run that comes near to attaining it."""
        sides = (side for item in self.problem.assumptions if item.expr.value == "==" for side in item.expr.args)
        is_fixed = "T" in self.problem.settings or any(side.value == "T" for side in sides)
        for name in self._guarantees:
            if is_fixed and name.startswith("measure"):
                from lyapsym.tactics.algorithms.tightness import nearest_run

                self._announce(f"looking for a run that attains {name}")
                with self.evidence.within(1 / 2):
                    run = nearest_run(self.problem, self._guarantees[name], self.evidence.deadline)
                self._guarantees[name] = replace(self._guarantees[name], attained=run)

    def _repair(self, name: str) -> None:
        """Suggests a `show` line with the best bound that is proved of the same measure."""
        from lyapsym.language.reader import reparse

        self._announce(f"looking for a bound in place of {name}")
        measure = self.method.aims[name].text
        asked = reparse(self.problem, f"{self.problem.text}\nmeasure {measure}\n")
        share = min(1 / 2, self._share(_SEARCH_FOR_REPAIR))
        with suppress(Unsupported), self.evidence.within(share):
            tactics = tactics_for(MethodContext(asked, self.evidence, self._arguments), self.evidence)
            if theorem := tactics.bound([*tactics.method.aims][-1], True):
                self._repairs[name] = Repair(f"show {measure} <= {printed.guarantee(tactics.context, theorem).bound}")

    def _certify(self) -> dict[str, Any]:
        from lyapsym.analysis.certifying import Storing
        from lyapsym.language.statements import fingerprint
        from lyapsym.logic.certificate_form import FORMAT, VERSION

        self._announce("certifying the proofs")
        self.evidence.certify([goal for found in self._found.values() for _, goal in found.steps])
        method: dict[str, Any] = {"tuned": {}, "kept": [[], []], "arguments": {}, "counterexamples": self._examples}
        if tactics := self.__dict__.get("_tactics"):
            method["tuned"] = tactics.context.tuned
            method["arguments"] = {key: to_data(argument) for key, argument in tactics.context.accepted.items()}
            with suppress(Unsupported):
                method["kept"] = [list(part) for part in tactics.kept.data]
            for name, theorem in self._theorems.items():
                is_certified = tactics.context.is_certified(theorem.finding)
                self._guarantees[name] = replace(self._guarantees[name], certified=is_certified)
        guarantees = [
            stated(self._guarantees[name])
            | {"derivation": [theorem.rule, *theorem.data[1:]], "kept": [*map(list, theorem.data[0].data[0].data)]}
            for name, theorem in self._theorems.items()
        ]
        data = {"format": FORMAT, "version": VERSION, "spec": fingerprint(self.problem), "guarantees": guarantees}
        data |= {"method": method, "found": [], "hints": {}, "derivation": [], "formulas": [], "z3": []}
        storing = Storing(self.evidence)
        list(MethodVerification(self.problem, data, storing, self._names).run())
        return data | storing.accepted()

    def _check(self, name: str, detailed: bool) -> Check:
        tactics = self.__dict__.get("_tactics")
        found, says = self._found.get(name), printed.statement(self.problem, name, tactics and tactics.context)
        is_certified = bool(found) and all(self.evidence.proved[goal].proof for _, goal in found.steps)  # type: ignore[union-attr]
        if found and not found.reason and found.facts:
            found = found.because("As a weighted sum of known inequalities and squares.")
        check = finding_summary(name, says, found, self.evidence, is_certified, False)
        meaning = _MEANINGS.get(name.partition(".")[0], "") if check.verdict == "refuted" else ""
        return replace(check, repair=self._repairs.get(name), meaning=meaning)

    def report(self, detailed: bool) -> Report:
        problem, functions = self.problem, written_functions(self.problem)
        potentials = [x.data[3] for x in self._theorems.values() if x.rule == "potential_bound"]
        options = [f"{name} = {value.text}" for name, value in problem.settings.items() if value.position.is_option]
        lines = [problem.text.rstrip(), *[f"set {', '.join(options)}"] * bool(options)]
        if potentials and not self.method.hint:
            functions["Phi"] = Function("Phi", Formula(potentials[0]), "found")
            lines.append(f"Phi = {potentials[0]}")
        return Report(
            problem.source,
            problem.title,
            statements(problem),
            (),
            functions,
            tuple(self._check(name, detailed) for name in self._names),
            tuple(self._guarantees.values()),
            tuple(self._notes),
            completed_spec="\n".join(lines) + "\n",
        )
