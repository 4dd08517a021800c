"""One method spec as the rules see it."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.work import PastLimit
from lyapsym.language.method_assembly import STATE, MethodAssembly
from lyapsym.language.method_resolver import names_in, reached
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Expr, Problem, SpecError, Written, descendants
from lyapsym.language.reader import reassembly
from lyapsym.language.tree import unparse
from lyapsym.logic.algorithms.obligations import Known, Obligation, Poser, Task
from lyapsym.logic.algorithms.weighing import Identity, Weighing
from lyapsym.logic.findings import Evidence, Finding, every, unknown
from lyapsym.logic.theorem import Invalid, Theorem, insist

if TYPE_CHECKING:
    from lyapsym.logic.algorithms.concrete.claims import Claims


class Arguments(Protocol):
    """Where arguments come from: a search, or a certificate."""

    def __call__(self, context: "MethodContext", task: Task) -> Iterator[Proof]: ...


class MethodContext:
    def __init__(
        self, problem: Problem, evidence: Evidence, arguments: Arguments, tuned: Mapping[str, str] = {}
    ) -> None:
        """`tuned` has a formula in the other params for names of `tune`. Any other stands for every value."""
        self.problem, assembly = reassembly(problem, problem.text)
        assert self.problem.method and isinstance(assembly, MethodAssembly)
        self.method, self._assembly, self.evidence = self.problem.method, assembly, evidence
        insist(tuned.keys() <= set(self.method.tuned), "values for names of `tune`")
        self.poser = Poser(self.problem, {name: self.formula(text, ("T",), tuned) for name, text in tuned.items()})
        self._arguments, self.tuned = arguments, {name: unparse(parse_formula(text)) for name, text in tuned.items()}
        self.theorems: dict[tuple[str, tuple[Any, ...]], Theorem[Any]] = {}
        self.accepted: dict[str, Proof] = {}
        """The argument for each task that is proved, by the task's key."""
        self.identities: dict[Obligation, list[Identity]] = {}
        self.members: frozenset[str] = frozenset()
        """Those of which claims speak. A rule has shown that they stay in the constraint set."""
        self._claims: dict[int, Finding] = {}
        self._tasks: dict[str, tuple[Finding, list[Identity]]] = {}

    def formula(self, text: str, allowed: tuple[str, ...], barred: Any = ()) -> Expr:
        """A real of a derivation, which may depend on what is `allowed` and on the params."""
        expr = self._read(text, "a formula", allowed).expr
        insist(not expr.shape and names_in(expr).isdisjoint(barred), "a real")
        return expr

    def _read(self, text: str, kind: str, allowed: tuple[str, ...]) -> Written:
        """It keeps to the rules of a spec, and its value depends on nothing but the names in it."""
        try:
            written = self._assembly.formula(parse_formula(text), kind, allowed, kind == "a condition")
            self._assembly.check_uses(self.problem, [written.expr])
        except SpecError as error:
            raise Invalid(f"{kind.capitalize()} of the derivation is wrong: {error.message}.") from error
        formulas = {name: item.expr for name, item in self.problem.functions.items()} | self.method.formulas
        parts = [*reached([written.expr], formulas)]
        # A mean over one sample is not that over a batch.
        is_batched = self.problem.batch and not self.method.has_formula
        is_open = is_batched and any(node.op == "expect" for node in descendants([written.expr]))
        is_open = is_open or any(node.op in ("subgrad", "vertex") for node in parts)
        insist(not is_open and self._clocked.isdisjoint(names_in(*parts)), f"{kind} that has one value")
        return written

    @cached_property
    def _clocked(self) -> set[str]:
        """The randoms whose law changes with the clock."""
        found = set[str]()
        for random in self.problem.randoms:
            if self.method.clock in names_in(
                *(x for x in chain(random.arguments, *random.rows) if isinstance(x, Expr))
            ):
                found |= {declared.name for declared in random.names}
        return found

    @property
    def allowed(self) -> Known:
        """The states of which a claim speaks."""
        given = (*self.problem.domain, *self.method.invariants)
        return Known(tuple(item.expr for item in given), self.members, True)

    def claim(self, number: int) -> Finding:
        if reason := self.problem.set_aside.get(f"claim.{number}"):
            return unknown(reason)
        if number not in self._claims:
            self._claims[number] = unknown("It rests on itself.")
            written = self.problem.claims[number - 1]
            self._claims[number] = self.establish(Obligation("claim", written.expr, f"`{written.text}`", self.allowed))
        return self._claims[number]

    def lemmas(self, task: Task) -> list[int]:
        """The claims that have been proved, and that speak of this task's states."""
        place, known = task.obligation.place, task.obligation.known
        is_wider = set(self.allowed.conditions) <= set(known.conditions) and self.members <= known.members
        applies = is_wider and (place == "step" or (place == "claim" and not self.method.choices))
        claims = enumerate(self.problem.claims, 1) if applies else ()
        return [
            k for k, claim in claims if self._claims.get(k) and not (self.method.draws and self.poser.draws(claim.expr))
        ]

    def _lemma(self, task: Task, number: int) -> tuple[Expr, Finding]:
        insist(number in self.lemmas(task), "a claim that is proved")
        return self.problem.claims[number - 1].expr, self._claims[number]

    def establish(self, obligation: Obligation) -> Finding:
        """Whether the obligation is proved. It is never refuted here."""
        try:
            if self.method.has_formula:
                return self.claims(obligation)
            found = []
            for task in self.poser.tasks(obligation):
                finding, identities = self._tasks.get(key := self.key(task)) or self._argue(task, key)
                if not finding:
                    return finding
                self._tasks[key] = finding, identities
                found.append((finding, identities))
        except Unsupported as limit:
            return unknown(str(limit))
        self.identities[obligation] = [identity for _, identities in found for identity in identities]
        return every(finding for finding, _ in found)

    @cached_property
    def claims(self) -> "Claims":
        """What proves obligations where the loss has a formula."""
        from lyapsym.logic.algorithms.concrete.claims import Claims

        return Claims(self.problem, self.evidence, self.poser.tuned)

    def about_loss(self, check: str) -> Finding:
        """For `objective`, `minimizer` and the classes that are claimed of a formula."""
        if check.startswith("class."):
            return self.claims.in_class(check)
        return self.claims.objective if check == "objective" else self.claims.minimizer

    def condition(self, text: str) -> Written:
        """Reads a condition of a derivation, which may use the vars, the states, the clock and T."""
        return self._read(text, "a condition", STATE)

    def key(self, task: Task) -> str:
        asked, write = task.obligation, self.poser.write
        known = [*map(write, asked.known.conditions), sorted(asked.known.members), asked.known.in_domain]
        return hashlib.sha256(repr((asked.place, write(asked.condition), known, task.outcome)).encode()).hexdigest()[
            :24
        ]

    def _argue(self, task: Task, key: str) -> tuple[Finding, list[Identity]]:
        reason = f"No proof was found of {task.obligation.label}."
        for argument in self._arguments(self, task):
            weighing = Weighing(self.poser, self.evidence, self._lemma)
            try:
                weighing.check(task, argument)
            except (
                Unsupported,
                Rejected,
                PastLimit,
                ArithmeticError,
                AttributeError,
                LookupError,
                TypeError,
                ValueError,
            ) as error:
                reason = str(error) if isinstance(error, Unsupported) else "Its argument is malformed."
                continue
            self.accepted[key] = argument
            names = (name for each in weighing.identities for name in (*(fact[1] for fact in each.facts), *each.given))
            steps: tuple[tuple[str, Goal], ...] = tuple(weighing.steps)
            return Finding("proved", "", steps, tuple(dict.fromkeys(names))), weighing.identities
        return unknown(reason), []

    def is_certified(self, found: Finding) -> bool:
        return bool(found) and all(self.evidence.proved[goal].proof for _, goal in found.steps)
