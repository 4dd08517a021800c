"""`verify` for a method from the library or on a formula, and how the reports of its two specs become one."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from lyapsym.analysis.method_verification import MethodVerification, stated, with_short_form, written_functions
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.job import ABOUT_LOSS, check_ids
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.work import PastLimit
from lyapsym.language.library import Inapplicable, with_default
from lyapsym.language.problem import Problem, SpecError
from lyapsym.language.statements import fingerprint, statements
from lyapsym.logic.algorithms import printed
from lyapsym.logic.algorithms.concrete.transfer import Plan, Transfer
from lyapsym.logic.findings import Finding, attempt, unknown
from lyapsym.logic.stored_evidence import StoredEvidence
from lyapsym.logic.theorem import Invalid
from lyapsym.report.model import OUT_OF_TIME, Check, Guarantee, Report, sentence

_MALFORMED = (Rejected, Inapplicable, SpecError, ArithmeticError, AssertionError, AttributeError, LookupError)


def transferred(
    transfer: Transfer, inner: Report | None, is_certified: Callable[[Finding], bool]
) -> tuple[dict[str, Check], dict[str, Guarantee]]:
    """The checks and guarantees that follow for the outer spec, from the plan and the report on the inner one."""
    checks, guarantees = {}, {}
    for name in check_ids(transfer.outer):
        says = printed.statement(transfer.outer, name)
        if name.startswith(ABOUT_LOSS):
            if found := attempt(transfer.about_loss, name):
                checks[name] = Check(name, "proved", says, sentence(found.reason), is_certified(found))
            continue
        own = inner and transfer.inner_ids.get(name)
        if not (inner and own and inner.check(own).verdict == "proved" and (found := transfer.link)):
            continue
        if name.startswith(("show", "measure")):
            proved = next((each for each in inner.guarantees if each.check == own), None)
            guarantee, found = transfer.carried(name, proved) if proved else (None, unknown(""))
            if not (guarantee and found):
                continue
            guarantees[name] = replace(guarantee, certified=guarantee.certified and is_certified(found))
        check = inner.check(own)
        tuned = check.statement.removeprefix(printed.statement(transfer.inner, own))
        says += re.sub(r"(?<= = )[^`]+", lambda value: transfer.plain(value[0]), tuned)  # In the spec's own params.
        checks[name] = replace(check, id=name, statement=says, certified=check.certified and is_certified(found))
    return checks, guarantees


def joined(problem: Problem, checks: Mapping[str, Check], guarantees: Mapping[str, Guarantee]) -> Report:
    names = check_ids(problem)
    every = (checks.get(x) or Check(x, "unknown", printed.statement(problem, x), OUT_OF_TIME) for x in names)
    shown = tuple(guarantees[name] for name in names if name in guarantees)
    return Report(
        problem.source, problem.title, statements(problem), (), written_functions(problem), tuple(every), shown
    )


class TransferVerification:
    def __init__(self, problem: Problem, data: Mapping[str, Any], evidence: StoredEvidence) -> None:
        self._own, self._data, self._evidence = fingerprint(problem), data, evidence
        self._problem = with_default(problem)
        self._stated = [f"guarantee.{k + 1}" for k in range(len(data["guarantees"]))]
        self.findings: dict[str, Finding] = {}
        self._checks: dict[str, Check] = {}
        self._guarantees: dict[str, Guarantee] = {}
        self._notes: tuple[str, ...] = ()

    def run(self) -> Iterator[str]:
        try:
            if self._data.get("spec") != self._own:
                raise Invalid("The certificate belongs to another spec.")
            yield from self._run()
        except PastLimit as error:
            raise SpecError(f"this certificate passes a limit: {error}") from error
        except (Unsupported, *_MALFORMED, RecursionError, TypeError, ValueError) as error:
            found = Finding("refuted", str(error) if isinstance(error, Unsupported) else "Its evidence is malformed.")
            self.findings, self._checks = dict.fromkeys([*check_ids(self._problem), *self._stated], found), {}

    def _run(self) -> Iterator[str]:
        data, reports = self._data, dict[str, Report]()
        transfer = Transfer(self._problem, Plan(**data["transfer"]), self._evidence)
        self._problem = transfer.outer
        for part in (part for part in ("inner", "outer") if data[part]):
            own = {"z3": data["z3"]} | data[part]
            verification = MethodVerification(getattr(transfer, part), own, self._evidence, own["checks"])
            yield from verification.run()
            reports[part] = verification.report()
            self._notes = self._notes or reports[part].notes
        yield "checking the class of the loss"
        proved = self._evidence.proved
        self._checks, self._guarantees = transferred(
            transfer, reports.get("inner"), lambda found: all(proved[goal].proof for _, goal in found.steps)
        )
        if outer := reports.get("outer"):
            self._checks = {check.id: check for check in outer.checks} | self._checks
            self._guarantees = {found.check: found for found in outer.guarantees} | self._guarantees
        for name in check_ids(self._problem):
            check = self._checks.get(name)
            self.findings[name] = (
                Finding(check.verdict, check.reason) if check else unknown("The certificate has no evidence for it.")
            )
        for name, entry in zip(self._stated, data["guarantees"], strict=True):
            if derived := self._guarantees.get(entry["check"]):
                derived = self._guarantees[entry["check"]] = with_short_form(transfer.context, derived, entry)
            if derived is None:
                self.findings[name] = Finding(
                    "unknown" if data["z3"] else "refuted", "Its derivation does not prove it."
                )
            elif wrong := [field for field, value in stated(derived).items() if entry.get(field) != value]:
                self.findings[name] = Finding("refuted", f"Its {wrong[0]} is not the one that its derivation proves.")
            else:
                self.findings[name] = Finding("proved")

    def report(self) -> Report:
        whole = joined(self._problem, self._checks, self._guarantees)
        checks = []
        for check in (*whole.checks, *(Check(name, "unknown", "the bound below") for name in self._stated)):
            found = self.findings.get(check.id, unknown(OUT_OF_TIME))
            checks.append(replace(check, verdict=found.verdict, reason=found.reason, certified=bool(found)))
        is_rejected = any(self.findings[name].refuted for name in self._stated if name in self.findings)
        return replace(
            whole, checks=tuple(checks), guarantees=() if is_rejected else whole.guarantees, notes=self._notes
        )
