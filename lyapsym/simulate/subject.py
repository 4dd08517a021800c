"""A checked spec and the formulas of its report, as typed expressions."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Expr, Problem, SpecError, descendants
from lyapsym.language.reader import reassemble
from lyapsym.language.resolver import Scope
from lyapsym.report.model import Guarantee, Report

LEVEL = "#level"
"""The name under which a tape takes the argument of g and chi."""


@dataclass(frozen=True)
class Promise:
    """A guarantee whose formulas are in the params, the start and `clock`."""

    guarantee: Guarantee
    clock: str
    step: Expr | None
    bound: Expr
    conditions: tuple[Expr, ...]


class Subject:
    def __init__(self, written: Problem, report: Report) -> None:
        self.report = report
        text = report.completed_spec or written.text
        self.problem, self._resolver = reassemble(written, text)
        if report.found_domain and len(self.problem.domain) == len(written.domain):  # The text has it as a comment.
            self.problem, self._resolver = reassemble(written, f"{text}\ndomain {', '.join(report.found_domain)}")
        problem, store = self.problem, self._resolver.store
        self._names = {
            name: store.leaf("name", name, (), "result", None) for name in (report.steps_name, report.delta_name, "t")
        }
        self._names[problem.result_name("z")] = store.make("level", (), (), None)
        self.functions = {name: function.expr for name, function in problem.functions.items()}
        for name in ("Phi", "g"):
            if name not in self.functions and name in report.functions:
                self.functions[name] = self.read(report.functions[name].formula)
        if "Phi" in self.functions:
            # The least level that the theorems allow gives the tightest bounds. It must be positive.
            self._names["Phi0"] = store.make("max", (self.functions["Phi"], self.read("1e-30")), (), None)
        if "Phi0" in problem.settings:
            self._names["Phi0"] = problem.settings["Phi0"].expr
        self.level = self._names.get("Phi0")
        try:
            self.promises = [
                self._promise(guarantee) for guarantee in report.guarantees if guarantee.measure != "best_grad"
            ]
        except SpecError as error:  # The user's input is not to blame.
            raise RuntimeError(f"a guarantee cannot be read back: {error.message}") from error
        if "F" not in self.functions and problem.is_written:
            self.functions["F"] = Expr("expect", (self.functions["f"],))
        variables = tuple(self._resolver.names[declared.name] for declared in problem.variables)
        self.objective = Expr("apply", variables, "F")
        self._closed_forms: dict[Expr, Expr] = {}

    def read(self, text: str) -> Expr:
        scope = Scope("a result", variables=True, randoms=True).binding(self._names)
        return self._resolver.resolve(parse_formula(text), scope)

    @cached_property
    def witnesses(self) -> dict[str, dict[str, Expr]]:
        """The witness of each check, if it is about the spec's own F and can be read in its language."""
        found = {}
        for check in self.report.checks:
            if check.witness and check.witness.member is None:
                with suppress(SpecError):
                    found[check.id] = {name: self.read(text) for name, text in check.witness.values.items()}
        return found

    def closed_form(self, mean: Expr) -> Expr:
        """An expectation with the randoms integrated out."""
        from lyapsym.calculus.model import Model  # Late, as only this needs sympy.
        from lyapsym.calculus.unsupported import Unsupported

        if mean not in self._closed_forms:
            try:
                model = Model(self.problem)
                text = model.show_value(model.formulas(mean, (0,)).value, len(mean.shape))
            except Unsupported as limit:
                raise SpecError(f"cannot simulate this expectation: {limit}", mean.position) from None
            self._closed_forms[mean] = self.read(text)
        return self._closed_forms[mean]

    def _promise(self, guarantee: Guarantee) -> Promise:
        return Promise(
            guarantee,
            "t" if guarantee.method.is_continuous else self.report.steps_name,
            None if guarantee.step is None else self.read(guarantee.step),
            self.read(guarantee.bound),
            tuple(comparisons(self.read(condition) for condition in guarantee.conditions)),
        )


def names_in(*roots: Expr) -> set[str]:
    return {str(node.value) for node in descendants(roots) if node.op == "name"}


def comparisons(conditions: Iterable[Expr]) -> Iterator[Expr]:
    for condition in conditions:
        yield from comparisons(condition.args) if condition.op == "and" else [condition]
