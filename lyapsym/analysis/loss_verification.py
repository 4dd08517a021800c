"""`verify` for a spec about the flow, GD and SGD. The certificate has a derivation of each guarantee."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from lyapsym.analysis import wording
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.job import MAJORANT_CHECKS
from lyapsym.language.problem import Problem
from lyapsym.language.statements import fingerprint, function_head, statements
from lyapsym.logic.certificate import DerivationReader
from lyapsym.logic.completion import (
    ON_THE_WHOLE_DOMAIN,
    UNKNOWN_MINIMUM,
    checks_of,
    completed,
    is_inhabited,
    judged_step,
    unasked_checks,
)
from lyapsym.logic.context import Context
from lyapsym.logic.findings import HOLDS, Finding, attempt, unknown
from lyapsym.logic.printed import Printed
from lyapsym.logic.stored_evidence import StoredEvidence
from lyapsym.logic.theorem import Invalid, Theorem
from lyapsym.logic.weakening import Rate
from lyapsym.report.model import OUT_OF_TIME, Check, Formula, Function, Guarantee, Report, Short, sentence

AS_WRITTEN = "written."
"""Marks a hint for the spec without the potential and domain that were found."""


def stated(guarantee: Guarantee, g: str | None) -> dict[str, Any]:
    """The fields of a guarantee that a certificate states, and that its derivation must give."""
    fields = {name: getattr(guarantee, name) for name in ("algorithm", "step", "measure", "mode", "bound")}
    fields |= {"minimum": asdict(guarantee.minimum)} if guarantee.minimum else {}
    return fields | {"conditions": list(guarantee.conditions), "g": g}


class Verification:
    def __init__(self, problem: Problem, data: Mapping[str, Any], evidence: StoredEvidence) -> None:
        self._problem, self._data, self._evidence, self._full = problem, data, evidence, problem
        self.findings: dict[str, Finding] = {}
        self._guarantees: list[Guarantee] = []
        self._functions: dict[str, Function] = {}
        self._faults: list[str] = []
        self._readers: dict[Context, DerivationReader] = {}

    @property
    def _names(self) -> list[str]:
        measures = [entry.get("measure") if isinstance(entry, dict) else None for entry in self._data["guarantees"]]
        return [*checks_of(self._full, measures, self.findings), *(f"guarantee.{k + 1}" for k in range(len(measures)))]

    def run(self) -> Iterator[str]:
        """Verifies each check and guarantee, and yields before each a phrase that says what it is doing."""
        if self._data.get("spec") != fingerprint(self._problem):
            self.findings = dict.fromkeys(self._names, Finding("refuted", "The certificate belongs to another spec."))
            return
        yield "reading the spec"
        found = self._data["found"]
        self._full, shift = completed(self._problem, found), [line for line in found if line == UNKNOWN_MINIMUM]
        try:
            written = self._context(completed(self._problem, shift), AS_WRITTEN * (found != shift))
            written.setting.refuse_contradictions()
            context = written if found == shift else self._context(self._full, "")
            if context is not written:
                context.setting.refuse_doubtful_conditions()
        except Unsupported as limit:
            self.findings = dict.fromkeys(self._names, unknown(str(limit)))
            return
        has_point = is_inhabited(self._problem, context)
        for name in self._names:
            yield f"checking {name}"
            if name.startswith(ON_THE_WHOLE_DOMAIN):
                self.findings[name] = written.check(name)
            elif not has_point:
                self.findings[name] = unknown("No point of the narrowed domain is known.")
            elif name in unasked_checks(self._full) and self._data["hints"].keys().isdisjoint(MAJORANT_CHECKS):
                self.findings[name] = unknown("No potential was found.")
            elif name.startswith("guarantee"):
                self.findings[name] = attempt(self._guarantee, written, context, name)
            else:
                self.findings[name] = judged_step(written, context) if name == "step" else context.check(name)
        self._functions = _functions(self._problem, context, bool(self._guarantees))
        for fault in (*self._faults, *self._evidence.rejections)[:1]:
            failed = [name for name, found in self.findings.items() if found.verdict == "unknown"]
            wrong = Finding("refuted", f"Evidence in the certificate is wrong: {fault.rstrip('.')}.")
            if not any(found.refuted for found in self.findings.values()) or failed:
                self.findings |= dict.fromkeys(failed or self._names, wrong)

    def _context(self, problem: Problem, prefix: str) -> Context:
        def find(name: str) -> Theorem[Any] | None:
            if prefix and name == "g":  # It would give a second potential, and only the one that was found is printed.
                return None
            try:
                position = self._data["hints"].get(prefix + name)
                return None if position is None else self._theorem(context, position)
            except Unsupported:
                return None

        context = Context(problem, self._evidence, find)
        return context

    def _theorem(self, context: Context, position: Any) -> Theorem[Any]:
        if context not in self._readers:
            self._readers[context] = DerivationReader(self._data, context)
        try:
            return self._readers[context].theorem(position)
        except Invalid as fault:
            if not self._evidence.undecided:  # Without some evidence, a right step may not apply.
                self._faults.append(str(fault))
            raise

    def _guarantee(self, written: Context, context: Context, name: str) -> Finding:
        entry = self._data["guarantees"][int(name.partition(".")[2]) - 1]
        context = written if isinstance(entry, dict) and entry.get("as_written") is True else context
        found: list[Guarantee] = []
        for part in (entry, entry["rounded"]) if isinstance(entry, dict) and "rounded" in entry else (entry,):
            theorem = self._theorem(context, part.get("theorem")) if isinstance(part, dict) else None
            if theorem is None or not isinstance(theorem.statement, Rate):
                return Finding("refuted", "It has no derivation.")
            if found and (theorem.rule, theorem.data[:1]) != ("rounded", (self._theorem(context, entry["theorem"]),)):
                return Finding("refuted", "Its short form belongs to another guarantee.")
            found.append(Printed(context).guarantee(theorem))
            g = context.model.show(context.potential.g.value) if found[-1].measure.endswith("_g") else None
            for field, value in ({"minimum": None} | stated(found[-1], g)).items():
                if part.get(field) != value:
                    return Finding(
                        "refuted", f"Its {field} is not the one that its derivation proves, which is `{value}`."
                    )
        short = Short(found[1].step, found[1].bound, found[1].conditions) if found[1:] else None
        self._guarantees.append(replace(found[0], short=short))
        return HOLDS

    def report(self) -> Report:
        problem, full, checks = self._problem, self._full, []
        for name in self._names:
            found = self.findings.get(name, unknown(OUT_OF_TIME))
            statement, is_proved = wording.statement(name, full, bool(found.witness)), found.verdict == "proved"
            checks.append(Check(name, found.verdict, statement, sentence(found.reason), is_proved, found.witness))
        is_rejected = any(found.refuted for name, found in self.findings.items() if name[:2] == "gu")
        return Report(
            problem.source,
            problem.title,
            statements(replace(full, domain=problem.domain)),
            tuple(Formula(item.text) for item in full.domain[len(problem.domain) :]),
            self._functions,
            tuple(checks),
            () if is_rejected else tuple(self._guarantees),
            steps_name=problem.result_name("T"),
            delta_name=problem.result_name("delta"),
        )


def _functions(written: Problem, context: Context, has_guarantees: bool) -> dict[str, Function]:
    """The functions to print: those that the spec or the search wrote, and others that a statement names."""
    problem, show = context.problem, context.model.show
    texts = {name: item.text for name, item in problem.functions.items()}
    if has_guarantees and context.potential.usable:
        texts = {"Phi": show(context.potential.value)} | texts | {"g": show(context.potential.g.value)}
    for name in ("psi", "rho", "chi"):
        if name not in texts and context.hints.get(name) and (found := context.majorants.function(name)) is not None:
            texts[name] = show(found)
    return {
        name: Function(
            function_head(name, problem), Formula(texts[name]), "declared" if name in written.functions else "found"
        )
        for name in ("F", "f", "R", "Phi", "g", "psi", "rho", "chi")
        if name in texts
    }
