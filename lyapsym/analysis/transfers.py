"""Analyses a spec whose method is from the library, or runs on a formula.

It first tries the library's theorem, or a search on the loss's class. What that leaves open is tried on the spec
itself.
"""

from dataclasses import asdict, replace
from math import ceil
from typing import Any

from lyapsym.analysis.method_verification import stated
from lyapsym.analysis.methods import MethodAnalysis, Publish
from lyapsym.analysis.narration.method_forms import summarised
from lyapsym.analysis.transfer_verification import TransferVerification, joined, transferred
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.job import ABOUT_LOSS, Job, check_ids
from lyapsym.language import library
from lyapsym.language.problem import SpecError
from lyapsym.logic.algorithms.concrete.convex_sums import has_kinks
from lyapsym.logic.algorithms.concrete.shapes import Shape
from lyapsym.logic.algorithms.concrete.transfer import Transfer
from lyapsym.logic.findings import Finding
from lyapsym.report.model import Check, Guarantee, Report, Section
from lyapsym.tactics.algorithms import narration
from lyapsym.tactics.algorithms.concrete.costs import cost_of_step
from lyapsym.tactics.algorithms.concrete.hypotheses import in_words
from lyapsym.tactics.algorithms.concrete.planning import Planner
from lyapsym.tactics.algorithms.emptiness import refuse_empty_hypotheses
from lyapsym.tactics.searched_evidence import SearchedEvidence

_ADDED = {
    "minimum": "The spec states no minimum, so `F` stands for the formula less its least value.",
    "start": "The spec has no `start`, so the run starts at `{}`.",
}
_FACTS = {
    "distance": "the start is within `{}` of a minimizer",
    "excess": "`F <= {}` at the start",
    "noise": "the root mean square of `grad(f)` at the minimizer is at most `{}`",
    "variance": "the variance of `grad(f)` is at most `({})^2`",
    "diameter": "the constraint set has a diameter of at most `{}`",
}


def by_transfer(job: Job, evidence: SearchedEvidence, publish: Publish) -> Report | None:
    """The report on such a spec. None if it has no method, unless its loss has a kink and a default one applies."""
    if not job.problem.method:
        try:
            if not has_kinks(Shape(library.with_default(job.problem))):
                return None
        except (SpecError, Unsupported):
            return None
    return TransferAnalysis(job, evidence, publish).analyse()


class TransferAnalysis:
    def __init__(self, job: Job, evidence: SearchedEvidence, publish: Publish) -> None:
        self._job, self._evidence, self._publish = job, evidence, publish
        self._problem = library.with_default(job.problem)
        assert self._problem.method
        self._method, self._shown = self._problem.method, self._problem
        self._checks: dict[str, Check] = {}
        self._guarantees: dict[str, Guarantee] = {}
        self._parts: dict[str, Report] = {}
        self._notes: list[str] = []

    def analyse(self) -> Report | None:
        self._announce("finding the class of the loss")
        refuse_empty_hypotheses(self._problem, self._evidence)
        planner = Planner(self._problem, self._evidence)
        with self._evidence.within(1 if self._method.named else 1 / 2):
            transfer = self._through_inner(planner)
        if transfer is None and self._method.named:
            return self._inapplicable(planner.reasons) if self._job.problem.method else None
        transfer = transfer or planner.about_loss
        self._shown = transfer.outer
        self._checks, self._guarantees = transferred(transfer, self._parts.get("inner"), self._is_certified)
        self._guarantees = {name: self._described(transfer, found) for name, found in self._guarantees.items()}
        self._notes = [
            _ADDED[line.split()[0]].format(line.partition(" ")[2]) for line in transfer.plan.added
        ] + self._told(transfer)
        self._on_outer(transfer)
        self._announce("writing the report")
        self._guarantees = {name: summarised(transfer.context, found) for name, found in self._guarantees.items()}
        return replace(self._report(), certificate=self._certify(transfer) if self._job.certify else None)

    def _announce(self, activity: str) -> None:
        self._publish(self._report(), activity)

    def _is_certified(self, found: Finding) -> bool:
        if self._job.certify:
            self._evidence.certify([goal for _, goal in found.steps])
        return all(self._evidence.proved[goal].proof for _, goal in found.steps)

    def _through_inner(self, planner: Planner) -> Transfer | None:
        """The first transfer whose inner spec proves an aim, or else the first that the planner offers."""
        first = None
        for transfer in planner.transfers():
            inner = None
            if transfer.plan.bounds:
                with self._evidence.within(2 / 3):
                    job = replace(self._job, problem=transfer.inner)
                    inner = MethodAnalysis(job, self._evidence, lambda _, x: self._announce(x), refutes=False).analyse()
            is_done = not inner or transferred(transfer, inner, bool)[1]
            if first is None or is_done:
                first, self._parts = transfer, {"inner": inner} if inner else {}
            if is_done:
                break
        return first

    def _on_outer(self, transfer: Transfer) -> None:
        left = [name for name in check_ids(transfer.outer) if name not in self._checks]
        if not left:
            return
        if not all(name.startswith(ABOUT_LOSS) for name in left):
            left.append("method")

        def publish(partial: Report, activity: str) -> None:
            self._take(partial)
            self._announce(activity)

        job = replace(self._job, problem=transfer.outer)
        self._parts["outer"] = MethodAnalysis(job, self._evidence, publish, left).analyse()
        self._take(self._parts["outer"])
        for name in (name for name in transfer.plan.bounds if self._checks[name].verdict == "unknown"):
            self._checks[name] = replace(self._checks[name], reason=self._why_not(transfer, name))

    def _take(self, outer: Report) -> None:
        self._checks |= {
            x.id: x for x in outer.checks if self._checks.get(x.id, x).verdict != "proved" or x.verdict == "proved"
        }
        self._guarantees |= {found.check: found for found in outer.guarantees}

    def _why_not(self, transfer: Transfer, name: str) -> str:
        inner = self._parts["inner"].check(transfer.inner_ids[name])
        if not (transfer.form and transfer.application):
            return f"On the class of the loss: {inner.reason} On its formula: {self._checks[name].reason}"
        measures = " and ".join(f"`{transfer.application.translated(node)}`" for node, _ in transfer.form.measures)
        found = [f"`{transfer.plain(x.bound)}`" for x in self._parts["inner"].guarantees if x.check == inner.id]
        return f"The library bounds {measures} for this method{''.join(f', by {x}' for x in found)}. " + (
            "That is not shown to be as small." if found else inner.reason
        )

    def _inapplicable(self, reasons: list[str]) -> Report:
        # The last form of a method asks the least.
        first, *others = dict.fromkeys(reasons if self._method.named == library.DEFAULT else reasons[::-1])
        name = (
            "No default method applies"
            if self._method.named == library.DEFAULT
            else f"`{self._method.named}` does not apply"
        )
        reason = f"{name}. {first}" + "".join(f" For another form of it: {x[0].lower()}{x[1:]}" for x in others)
        advice = "`lyapsym compare` shows the methods that do apply."
        whole = joined(self._problem, {}, {})
        checks = [
            replace(x, reason=reason, advice=advice)
            if x.id == "method"
            else replace(x, reason="It needs a method that applies.")
            for x in whole.checks
            if not x.id.startswith(ABOUT_LOSS)
        ]
        return replace(whole, checks=tuple(checks), completed_spec=self._problem.text)

    def _told(self, transfer: Transfer) -> list[str]:
        """Notes on which form of the method was taken, and on what is proved of the formula."""
        plan, facts = transfer.plan, []
        for key, text in plan.facts.items() if "inner" in self._parts else ():
            constant = text and transfer.plain(text)
            said = in_words(key).replace(" to be ", " is ")
            facts.append(
                _FACTS[key].format(constant) if key in _FACTS else said[:-1] + f"({constant})" * bool(text) + "`"
            )
        form = [f"The method is the library's {transfer.form.name}: {transfer.form.title}."] if transfer.form else []
        return form + [f"It is proved that {'; '.join(facts)}."] * bool(facts)

    def _described(self, transfer: Transfer, found: Guarantee) -> Guarantee:
        context = transfer.context
        if found.theorem != "the unrolled run":
            found = narration.counted(context, found, context.formula(found.bound, ("T",)), self._job.target)
        for field in ("target", "usual"):
            if (goal := getattr(found, field)) and (cost := cost_of_step(transfer)):
                per_step, rows = cost
                samples = ceil(goal.steps * per_step)
                found = replace(
                    found, **{field: replace(goal, samples=samples, epochs=samples / rows if rows else None)}
                )
        values = ", ".join(f"`{name} = {text}`" for name, text in transfer.plan.values.items())
        opening = [
            *self._told(transfer)[-1:],
            *[f"The proof holds for all such constants, and so for {values}."] * bool(values),
        ]
        if not transfer.plan.facts:
            return found
        sections = (Section("The class of the loss", tuple(opening)), *found.derivation) if found.derivation else ()
        return replace(found, proof=(*opening, *found.proof), derivation=sections)

    def _report(self) -> Report:
        whole, outer = joined(self._shown, self._checks, self._guarantees), self._parts.get("outer")
        options = [f"{x} = {value.text}" for x, value in self._shown.settings.items() if value.position.is_option]
        text = self._shown.text.rstrip() + f"\nset {', '.join(options)}" * bool(options) + "\n"
        whole = replace(whole, functions=outer.functions, notes=outer.notes) if outer else whole
        return replace(
            whole, notes=(*self._notes, *whole.notes), completed_spec=outer.completed_spec if outer else text
        )

    def _certify(self, transfer: Transfer) -> dict[str, Any]:
        from lyapsym.analysis.certifying import Storing
        from lyapsym.language.statements import fingerprint
        from lyapsym.logic.certificate_form import FORMAT, VERSION

        self._announce("certifying the proofs")
        data: dict[str, Any] = {"format": FORMAT, "version": VERSION, "spec": fingerprint(self._job.problem)}
        data |= {"guarantees": [*map(stated, self._report().guarantees)], "transfer": asdict(transfer.plan)}
        data |= {"found": [], "hints": {}, "derivation": [], "formulas": [], "z3": [], "inner": None, "outer": None}
        for name, part in self._parts.items():
            own = {key: (part.certificate or {})[key] for key in ("spec", "method", "guarantees")}
            data[name] = own | {"checks": [check.id for check in part.checks]}
        storing = Storing(self._evidence)
        list(TransferVerification(self._job.problem, data, storing).run())
        return data | storing.accepted()
