"""Deciding a statement about vars of any shape, by way of scalar goals."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import TYPE_CHECKING

import sympy

from lyapsym.calculus.conditions import (
    FALSE,
    Condition,
    Statement,
    all_of,
    conjuncts,
    equal,
    is_evident,
    mapped,
    parts_of,
)
from lyapsym.calculus.frames import Frame, needs_matrices
from lyapsym.calculus.matrices.flat import flattening
from lyapsym.calculus.model import Model, with_probe
from lyapsym.calculus.points import Oracle
from lyapsym.calculus.substitution import Part, Substitution, entries_inside
from lyapsym.calculus.terms import approximately, condition_term
from lyapsym.kernel.evaluate import truth
from lyapsym.kernel.goal import Effort, Goal, Proved, Refuted, Unknown, Verdict
from lyapsym.kernel.terms import ZERO, Term, variables
from lyapsym.logic.classes import Classes, ClassFact
from lyapsym.logic.findings import HOLDS, Evidence, Finding, every, unknown
from lyapsym.logic.known import needs
from lyapsym.logic.witnesses import Counterexample

if TYPE_CHECKING:
    from lyapsym.logic.matrix_proofs import MatrixProofs
    from lyapsym.logic.members import Member


@dataclass(frozen=True)
class Question:
    statement: Statement
    label: str
    """Prose: what the statement says."""
    effort: Effort | None = None
    """None for the statement of a check, which gets as much as there is time for."""
    refute: bool = True
    prove: bool = True
    cite: bool = False
    """Use as few class facts as will do, for the report."""
    is_shown: bool = True
    """Whether a refutation needs its witness in words."""


@dataclass(frozen=True)
class Answer:
    finding: Finding
    counterexample: Counterexample | None = None
    point: dict[str, Term] | None = None
    """A point that breaks the first goal tried, even if it refutes nothing."""


class Decider:
    def __init__(self, model: Model, evidence: Evidence) -> None:
        self.model, self.evidence = model, evidence
        self.classes = Classes(model)
        self.assumptions: list[Condition] = []
        """Hypotheses of every statement."""
        self.domain: list[Condition] = [FALSE] * bool(model.problem.domain)
        """Until its conditions are set, no hypotheses put the vars in it."""
        self.batch: sympy.Expr = sympy.S.One
        """A proof may take it for any real from 1 on, but in a witness it is whole."""
        self.side_goals: dict[Goal, None] = {}
        """The goals behind each answer of `holds`. Any finding may rest on them."""
        self.claims: Sequence[Callable[[], tuple[Condition, Finding] | None]] = ()
        """Each gives a claim of the user's that may serve as a lemma now, if that is proved on the whole domain."""
        self._answers: dict[Question, Answer] = {}

    @cached_property
    def matrices(self) -> "MatrixProofs":
        from lyapsym.logic.matrix_proofs import MatrixProofs  # Most specs need none of its many modules.

        return MatrixProofs(self.model, self.evidence)

    def decide(
        self,
        hypotheses: Iterable[Condition],
        conclusion: Condition,
        label: str,
        genuine: Sequence[Condition] = (),
        cite: bool = False,
    ) -> Finding:
        """A failure refutes only at a point where the `genuine` conditions hold too."""
        hypotheses = tuple(hypotheses)
        finding = self.ask(Question(Statement(hypotheses, conclusion), label, cite=cite)).finding
        if finding.refuted and genuine:
            again = self.refute((*hypotheses, *genuine), conclusion, label)
            return again if again.refuted else unknown(f"{label} fails only on an edge, where that settles nothing.")
        return finding

    def prove(
        self, hypotheses: Iterable[Condition], conclusion: Condition, label: str, effort: Effort | None = Effort.NORMAL
    ) -> Finding:
        """Looks only for a proof, so the verdict is never `refuted`."""
        question = Question(Statement(tuple(hypotheses), conclusion), label, effort, refute=False)
        return self.ask(question).finding.only_sufficient()

    def refute(self, hypotheses: Iterable[Condition], conclusion: Condition, label: str) -> Finding:
        """Looks only for a counterexample, so the verdict is never `proved`."""
        question = Question(Statement(tuple(hypotheses), conclusion), label, Effort.NORMAL, prove=False)
        finding = self.ask(question).finding
        return finding if finding.refuted else unknown(f"No point was found where {label} fails.")

    def lemma(self, statement: Statement, label: str, effort: Effort | None = Effort.NORMAL) -> Finding:
        """For a statement in plain symbols that are not the spec's, so that its proof serves every spec."""
        goal = _plain_goal(statement)
        if isinstance(self.evidence.decide(goal, effort, refute=False), Proved):
            return Finding("proved", steps=((label, goal),))
        return unknown(f"{label} could not be proved.")

    def quickly(self, hypotheses: Iterable[Condition], conclusion: Condition) -> Finding:
        return HOLDS if is_evident(conclusion) else self.prove(hypotheses, conclusion, "a side condition", Effort.QUICK)

    def holds(self, hypotheses: Iterable[Condition], conclusion: Condition) -> bool:
        """Whether it is quickly proved. This chooses between formulas, such as the branches of an integral."""
        found = self.quickly(hypotheses, conclusion)
        self.side_goals |= dict.fromkeys(goal for _, goal in found.steps)
        return bool(found)

    def goals_beneath(self, found: Finding) -> list[Goal]:
        return [*(goal for _, goal in found.steps), *self.side_goals]

    def is_certified(self, found: Finding) -> bool:
        """Whether nothing beneath it trusts z3."""
        return bool(found) and all(self.evidence.proved[goal].proof for goal in self.goals_beneath(found))

    def example(self, conditions: Iterable[Condition]) -> Answer:
        """Decides that nothing satisfies the conditions. A refutation of that is a point that does."""
        return self.ask(Question(Statement(tuple(conditions), FALSE), "emptiness", Effort.QUICK, is_shown=False))

    def solution(self, conditions: Sequence[Condition]) -> dict[str, Term] | None:
        """A point that meets them at some size. For a class, values that obey its facts are enough."""
        answer = self.example(conditions)
        if answer.finding.verdict == "unknown" and not self.model.has_formula:
            given = self.completed(Statement(tuple(conditions), FALSE))
            facts = (fact.condition for fact in self.facts_for(given.hypotheses, given.parts))
            informed = Statement(tuple(conjuncts(*given.hypotheses, *facts)), FALSE)
            answer = self._by_shape(Question(informed, "emptiness", Effort.QUICK, prove=False, is_shown=False))
        return answer.counterexample.point if answer.counterexample else None

    def is_satisfiable(self, conditions: Sequence[Condition]) -> bool:
        return self.solution(conditions) is not None

    def ask(self, question: Question) -> Answer:
        if question not in self._answers:
            statement = with_probe(self.completed(question.statement))
            self._answers[question] = self._with_claims(replace(question, statement=statement))
        return self._answers[question]

    def _with_claims(self, question: Question) -> Answer:
        """The statement of a check may rest on proved claims, unless it is soon decided without them."""
        statement = question.statement
        is_in_domain = set(conjuncts(*self.domain)) <= set(statement.hypotheses)
        if not (self.claims and question.effort is None and question.prove and is_in_domain):
            return self._with_classes(question)
        first = self._with_classes(replace(question, effort=Effort.QUICK))
        if first.finding.verdict != "unknown":
            return first
        proved = filter(None, (claim() for claim in self.claims))
        if claims := [claim for claim in proved if parts_of(claim[0]) & statement.parts]:
            conditions, findings = zip(*claims, strict=True)
            informed = Statement(tuple(conjuncts(*statement.hypotheses, *conditions)), statement.conclusion)
            if found := self._with_classes(replace(question, statement=informed, refute=False)).finding:
                return Answer(every([*findings, found]))
        return self._with_classes(question)

    def completed(self, statement: Statement) -> Statement:
        return Statement(
            tuple(dict.fromkeys(conjuncts(*self.assumptions, *statement.hypotheses))), statement.conclusion
        )

    def facts_for(
        self, hypotheses: Sequence[Condition], parts: set[Part], classes: Classes | None = None
    ) -> list[ClassFact]:
        if self.model.has_formula:
            return []
        from lyapsym.logic.class_facts import ClassFacts

        return ClassFacts(classes or self.classes).about(parts, in_domain=set(self.domain) <= set(hypotheses))

    def _with_classes(self, question: Question) -> Answer:
        statement = question.statement
        facts = self.facts_for(statement.hypotheses, statement.parts)
        if facts:
            if lacking := self._at_doubtful_points(statement):
                facts = self.facts_for(statement.hypotheses, statement.parts - lacking)
            answer = self._from_facts(question, facts) if question.prove else Answer(unknown(""))
        else:
            answer = self._by_shape(question)
            if not (answer.finding.refuted and question.is_shown and self.classes.may_be_empty):
                return answer
            reason = f"{question.label} fails at some params, but no member of the class is known for them."
            answer = Answer(unknown(reason), point=answer.point)
        if answer.finding or not question.refute or self.model.is_written:
            return answer
        from lyapsym.logic.members import members

        for member in members(self.model):
            if refutation := self._refute_by(member, question):
                return refutation
        return answer

    def _at_doubtful_points(self, statement: Statement) -> set[Part]:
        """The parts that take F at a point that may not exist. Facts about them would rule out such cases."""
        wanted = {
            part: tuple(need for entry in entries_inside({part}) for need in needs(entry))
            for part in sorted(statement.parts, key=repr)
            if isinstance(getattr(part, "meaning", None), Oracle)
        }
        partial = {part for part in wanted if wanted[part]}
        where = [h for h in statement.hypotheses if partial.isdisjoint(parts_of(h))] if partial else []
        return {
            part
            for part, each in wanted.items()
            if not all(self.holds([], need) or self.holds(where, need) for need in each)
        }

    def _from_facts(self, question: Question, facts: list[ClassFact]) -> Answer:
        statement = question.statement
        hypotheses = (*statement.hypotheses, *(fact.condition for fact in facts))
        whole = replace(question, statement=Statement(hypotheses, statement.conclusion), refute=False)
        parts = whole.statement.parts
        if flat := flattening(parts, whole.statement.conditions):
            flat_facts = [replace(fact, condition=mapped(fact.condition, flat)) for fact in facts]
            return self._from_facts(replace(question, statement=statement.map(flat)), flat_facts)
        if needs_matrices(parts, whole.statement.conditions):
            answer = self._by_shape(whole)
            names = tuple(fact.name for fact in facts if fact.name)
            return Answer(every([answer.finding.only_sufficient(), replace(HOLDS, facts=names)]))
        frame = self.model.rotated_frame(parts, hypotheses)

        def decide(chosen: list[ClassFact], effort: Effort | None) -> tuple[Goal, Verdict]:
            given = (*statement.hypotheses, *(fact.condition for fact in chosen))
            goal = frame.goal(Statement(given, statement.conclusion), self.model.problem.sizes)
            return goal, self.evidence.decide(goal, effort)

        # Few facts make an easy goal: add one at a time, each ruling out the last counterexample.
        chosen = [fact for fact in facts if not fact.name]
        goal, verdict = decide(chosen, Effort.QUICK)
        while isinstance(verdict, Refuted) and (
            broken := _first_broken(facts, chosen, verdict, frame, statement.conclusion)
        ):
            chosen = [*chosen, broken]
            goal, verdict = decide(chosen, Effort.QUICK)
        if isinstance(verdict, Unknown):
            chosen = facts
            goal, verdict = decide(chosen, question.effort)
        if isinstance(verdict, Refuted):
            return Answer(
                unknown(f"{question.label} does not follow from what is known of `F`."), point=verdict.witness
            )
        if isinstance(verdict, Unknown):
            return Answer(_undecided(question, verdict))
        for fact in [fact for fact in reversed(chosen) if fact.name and question.cite]:
            fewer = [other for other in chosen if other != fact]
            if isinstance((outcome := decide(fewer, Effort.QUICK))[1], Proved):
                chosen, goal = fewer, outcome[0]
        names = tuple(dict.fromkeys(self._cited(fact) for fact in chosen if fact.name and question.cite))
        return Answer(Finding("proved", steps=((question.label, goal),), facts=names))

    def _cited(self, fact: ClassFact) -> str:
        shown = " and ".join(f"`{self.model.show.condition(part)}`" for part in conjuncts(fact.condition))
        return fact.name if len(self.model.slots) > 2 else f"{fact.name}: {shown}"

    def _refute_by(self, member: "Member", question: Question) -> Answer | None:
        from lyapsym.logic.members import CURVATURE, WIDTH

        conditions = member.global_conditions(self.classes)
        if FALSE in conditions:
            return None
        concrete, pointwise = member.in_place_of_oracle(self.model), member.pointwise_conditions(self.classes)
        statement = question.statement.map(concrete)
        conditions += member.with_hessian(question.statement.parts, self.model)
        # Conditions that hold at one point may fail at others, and most often at the edge of the domain.
        for also in dict.fromkeys([(), member.at_edge(pointwise, self.domain, self.model)]):
            posed = Statement((*statement.hypotheses, *conditions, *pointwise, *also), statement.conclusion)
            found = self._by_shape(replace(question, statement=posed, effort=Effort.QUICK, prove=False)).counterexample
            if found is None:
                return None
            constants = (*self.model.param_keys, CURVATURE, WIDTH)
            fix = Substitution({key: found.value(key) for key in constants if isinstance(key, sympy.Symbol)})
            where = [mapped(mapped(condition, concrete), fix) for condition in (*self.assumptions, *self.domain)]
            membership = with_probe(Statement(tuple(where), mapped(all_of(pointwise), fix)))
            if self._by_shape(Question(membership, "membership", Effort.QUICK, refute=False)).finding:
                return Answer(_refutation(question, found, fix(member.formula)), found)
        return None

    def _by_shape(self, question: Question) -> Answer:
        statement = question.statement
        parts = statement.parts
        if needs_matrices(parts, statement.conditions):
            return self._with_matrices(question)
        frame = self.model.rotated_frame(parts, statement.hypotheses)
        real = self.model.real_frames(frame, parts, statement.hypotheses)
        general = self._in_frame(question, frame, refutes=not real)
        if general.finding or not real or not (question.refute or general.point):
            return general
        answers = []
        for each in real:
            answers.append(self._in_frame(question, each))
            if answers[-1].finding.refuted or not (answers[-1].finding or question.refute):
                return replace(answers[-1], point=general.point)
        return Answer(every(answer.finding for answer in answers), point=general.point)

    def _in_frame(self, question: Question, frame: Frame, refutes: bool = True, is_whole: bool = False) -> Answer:
        statement = question.statement
        goal = frame.goal(statement, self.model.problem.sizes, self.model.residuals_for(statement.parts))
        verdict = self.evidence.decide(goal, question.effort, question.refute, question.prove)
        if isinstance(verdict, Proved):
            return Answer(Finding("proved", steps=((question.label, goal),)))
        if isinstance(verdict, Unknown):
            return Answer(_undecided(question, verdict))
        if not (refutes and question.refute):
            return Answer(unknown(f"{question.label} does not hold."), point=verdict.witness)
        found = Counterexample(self.model, statement, frame, verdict.witness)
        if not (is_whole or (batch := found.value(self.batch)).is_Integer):
            for whole in (math.floor(approximately(batch)) + k for k in (0, 1)):
                pinned = replace(statement, hypotheses=(*statement.hypotheses, equal(self.batch, whole)))
                answer = self._in_frame(replace(question, statement=pinned, prove=False), frame, is_whole=True)
                if answer.finding.refuted:
                    return answer
            return Answer(
                unknown(f"{question.label} was seen to fail only for a fractional batch."), point=verdict.witness
            )
        return Answer(_refutation(question, found), found, verdict.witness)

    def _with_matrices(self, question: Question) -> Answer:
        statement = question.statement
        if question.prove and (flat := flattening(statement.parts, statement.conditions)):
            vectors = statement.map(flat)
            frame = self.model.rotated_frame(vectors.parts, vectors.hypotheses)
            answer = self._in_frame(replace(question, statement=vectors, refute=False), frame)
            if answer.finding or not question.refute:
                return answer
        # Most false statements fail at size 1, where that takes no time to see.
        for frame, _ in islice(self.model.fixed_frames(statement.parts), bool(self.model.problem.sizes)):
            answer = self._in_frame(replace(question, effort=Effort.TRIVIAL, prove=False), frame)
            if answer.point is not None:
                return answer
        if question.prove and (finding := self.matrices.prove(statement, question.label, question.effort)):
            return Answer(finding)
        for frame, is_only_size in self.model.fixed_frames(statement.parts):
            if is_only_size:
                return self._in_frame(question, frame)
            if question.refute:
                answer = self._in_frame(replace(question, effort=Effort.QUICK, prove=False), frame)
                if answer.finding.refuted:
                    return answer
        from lyapsym.logic.matrix_proofs import obstacle

        size = next(iter(self.model.problem.sizes), None)
        advice = f" Try a fixed size, such as --set {size}=3." if size else ""
        return Answer(
            unknown(f"No matrix inequality known here gives {question.label}{obstacle(self.model, statement)}.{advice}")
        )


@lru_cache(maxsize=1024)
def _plain_goal(statement: Statement) -> Goal:
    return Frame({}, {}, {}, str).goal(statement, ())


def _refutation(question: Question, found: Counterexample, member: sympy.Expr | None = None) -> Finding:
    if not question.is_shown:
        return Finding("refuted")
    from lyapsym.logic.witness_text import WitnessText

    return Finding("refuted", witness=WitnessText(found).witness(question.label, member))


def _undecided(question: Question, verdict: Unknown) -> Finding:
    return unknown(f"{question.label} could not be decided: {verdict.reason.rstrip('.')}.")


def _first_broken(
    facts: list[ClassFact], chosen: list[ClassFact], verdict: Refuted, frame: Frame, aim: Condition
) -> ClassFact | None:
    """Of the facts that the witness breaks, the one whose terms are most like those of the conclusion."""

    def is_broken(fact: ClassFact) -> bool:
        condition = condition_term(frame.condition(fact.condition))
        return not truth(condition, dict.fromkeys(variables(condition), ZERO) | verdict.witness)

    likest = sorted(facts, key=lambda fact: len(parts_of(fact.condition) ^ parts_of(aim)))
    return next((fact for fact in likest if fact not in chosen and is_broken(fact)), None)
