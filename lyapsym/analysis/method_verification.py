"""`verify` for a method spec. The certificate has the data of each rule, and an argument for each task."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.job import ABOUT_LOSS, check_ids
from lyapsym.kernel.goal import Proof, Rejected
from lyapsym.kernel.serialise import from_data
from lyapsym.kernel.work import PastLimit
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Problem, SpecError
from lyapsym.language.statements import fingerprint, statements
from lyapsym.language.tree import unparse
from lyapsym.logic.algorithms import printed, rules
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.obligations import Task
from lyapsym.logic.algorithms.vacuity import doubts
from lyapsym.logic.findings import Finding, unknown
from lyapsym.logic.stored_evidence import StoredEvidence
from lyapsym.logic.theorem import Invalid, Theorem, Unproved, insist
from lyapsym.report.model import OUT_OF_TIME, Check, Formula, Guarantee, Report, Short, sentence

BOUND_RULES: dict[str, Any] = {"potential_bound": rules.potential_bound, "unrolled_bound": rules.unrolled_bound}
_NOTHING = "The certificate has no evidence for it."


def stated(guarantee: Guarantee) -> dict[str, Any]:
    """The fields of a guarantee that a certificate states, and that its derivation must give again."""
    fields = ("algorithm", "check", "step", "measure", "quantity", "mode", "bound", "tuned")
    rest = {"conditions": list(guarantee.conditions), "rounded": guarantee.short and str(guarantee.short.bound)}
    return {name: getattr(guarantee, name) for name in fields} | rest


def with_short_form(context: MethodContext, guarantee: Guarantee, entry: Mapping[str, Any]) -> Guarantee:
    """The guarantee with the entry's rounded bound, which must be proved to be no smaller."""
    if entry.get("rounded") is None:
        return guarantee
    from lyapsym.logic.algorithms.concrete.bounds import Bounds

    (text,) = _texts([entry["rounded"]])
    is_above = context.is_certified(Bounds(context).is_below(guarantee.bound, text))
    insist(is_above, "a rounded bound that is proved to be no smaller")
    return replace(guarantee, short=Short(None, Formula(unparse(parse_formula(text))), guarantee.conditions))


class MethodVerification:
    def __init__(
        self, problem: Problem, data: Mapping[str, Any], evidence: StoredEvidence, only: Collection[str] = ()
    ) -> None:
        self._checks = [name for name in check_ids(problem) if name in only or not only]
        self._problem, self._data, self._evidence = problem, data, evidence
        self.findings: dict[str, Finding] = {}
        self._guarantees: dict[str, Guarantee] = {}
        self._notes: tuple[str, ...] = ()

    @property
    def _names(self) -> list[str]:
        return [*self._checks, *(f"guarantee.{k + 1}" for k in range(len(self._data["guarantees"])))]

    def run(self) -> Iterator[str]:
        """Fills in `findings`, and yields before each check what it is about to do."""
        # A `method NAME` has no steps until a transfer writes them out, and would be read as one that stands still.
        is_named = self._problem.method and self._problem.method.named
        if is_named or self._data.get("spec") != fingerprint(self._problem):
            self.findings = dict.fromkeys(self._names, Finding("refuted", "The certificate belongs to another spec."))
            return
        self._notes = doubts(self._problem, self._evidence)
        guarantees = [name for name in self._names if name.startswith("guarantee")]
        aims = [name for name in self._names if name.startswith(("show", "measure"))]
        for name in dict.fromkeys([*(x for x in self._names if x not in aims), *aims]):
            yield f"checking {name}"
            try:
                found = self._guarantee(name) if name in guarantees else self._check(name)
            except PastLimit as error:
                raise SpecError(f"this certificate passes a limit: {error}") from error
            except (Invalid, Rejected, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
                found = Finding("refuted", str(error) if isinstance(error, Invalid) else "Its evidence is malformed.")
            except Unsupported as limit:  # What a guarantee states has to follow from what it gives.
                is_wrong = name in guarantees and isinstance(limit, Unproved) and not self._data["z3"]
                found = Finding("refuted" if is_wrong else "unknown", str(limit))
            self.findings[name] = found

    @cached_property
    def _context(self) -> Any:
        def arguments(context: MethodContext, task: Task) -> Iterator[Proof]:
            if (written := self._data["method"]["arguments"].get(context.key(task))) is not None:
                yield from_data(written)

        tuned = self._data["method"]["tuned"]
        return MethodContext(
            self._problem, self._evidence, arguments, dict(zip(tuned, _texts([*tuned.values()]), strict=True))
        )

    @cached_property
    def _kept(self) -> Theorem[rules.Kept]:
        parts, growth = self._data["method"]["kept"]
        kept = rules.keeps(self._context, _texts(parts), _texts(growth))
        self._context.members = kept.statement.known.members
        return kept

    def _check(self, name: str) -> Finding:
        if (example := self._data["method"]["counterexamples"].get(name)) is not None:
            from lyapsym.logic.algorithms.counterexample import refutation

            found = refutation(self._problem, name, example, self._evidence)
            if found.refuted:
                return replace(found, reason="It is false: the kernel accepts the counterexample.")
            return Finding("refuted", f"Its counterexample is wrong. {found.reason}")
        kind, _, number = name.partition(".")
        if name.startswith(ABOUT_LOSS):
            return self._context.about_loss(name)
        if kind == "method":
            return rules.runs(self._context, self._kept).finding
        if kind == "invariant":
            return self._kept.finding if name in self._kept.statement.checks else unknown(_NOTHING)
        if kind == "claim":
            return self._kept.finding and self._context.claim(int(number))
        proofs = (self.findings[key] for key, found in self._guarantees.items() if found.check == name)
        return next(proofs, unknown(_NOTHING))

    def _guarantee(self, name: str) -> Finding:
        entry = self._data["guarantees"][int(name.partition(".")[2]) - 1]
        rule, *data = _texts(entry["derivation"])
        kept = self._kept and rules.keeps(self._context, *map(_texts, entry["kept"]))
        theorem = BOUND_RULES[rule](self._context, rules.runs(self._context, kept), *data)
        guarantee = with_short_form(self._context, printed.guarantee(self._context, theorem), entry)
        for field, value in stated(guarantee).items():
            if entry.get(field) != value:
                return Finding("refuted", f"Its {field} is not the one that its derivation proves, which is `{value}`.")
        self._guarantees[name] = guarantee
        return theorem.finding

    def report(self) -> Report:
        problem, checks, context = self._problem, [], self.__dict__.get("_context")
        for name in self._names:
            found = self.findings.get(name, unknown(OUT_OF_TIME))
            is_guarantee = name.startswith("guarantee")
            says = "the bound below" if is_guarantee else printed.statement(problem, name, context)
            checks.append(
                Check(name, found.verdict, says, sentence(found.reason), found.verdict == "proved", found.witness)
            )
        is_rejected = any(found.refuted for name, found in self.findings.items() if name.startswith("guarantee"))
        guarantees = () if is_rejected else tuple(self._guarantees.values())
        return Report(
            problem.source,
            problem.title,
            statements(problem),
            (),
            written_functions(problem),
            tuple(checks),
            guarantees,
            self._notes,
        )


def written_functions(problem: Problem) -> dict[str, Any]:
    from lyapsym.language.statements import function_head
    from lyapsym.report.model import Function

    return {
        name: Function(function_head(name, problem), Formula(item.text), "declared")
        for name, item in problem.functions.items()
    }


def _texts(items: Any) -> tuple[str, ...]:
    insist(type(items) is list and all(type(item) is str for item in items), "a list of texts")
    return tuple(items)
