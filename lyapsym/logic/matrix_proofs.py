"""Proving a statement about matrices for every size, by relaxing it to scalar goals."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain, islice

from lyapsym.calculus import words
from lyapsym.calculus.conditions import (
    FALSE,
    Comparison,
    Condition,
    Definite,
    Junction,
    Statement,
    all_of,
    conjuncts,
    negation,
)
from lyapsym.calculus.frames import Frame
from lyapsym.calculus.matrices.congruence import congruences
from lyapsym.calculus.matrices.consequences import consequences
from lyapsym.calculus.matrices.existence import defined_notation, needs, without_doubtful_hypotheses
from lyapsym.calculus.matrices.factorisations import factorisations, sides_of
from lyapsym.calculus.matrices.identities import simplified
from lyapsym.calculus.matrices.inequalities import Inequality
from lyapsym.calculus.matrices.notation import Notation, notation_of
from lyapsym.calculus.matrices.quantities import atoms_of, words_of
from lyapsym.calculus.matrices.relaxation import Relaxation, ScalarStatement, has_blocks, is_scalar
from lyapsym.calculus.matrices.restatement import restatements
from lyapsym.calculus.model import Model, with_probe
from lyapsym.calculus.terms import condition_term
from lyapsym.calculus.words import Block, Determinant, Trace
from lyapsym.kernel.evaluate import truth
from lyapsym.kernel.goal import Effort, Goal, Proved, Refuted, Verdict
from lyapsym.kernel.terms import Term, variables
from lyapsym.logic.deciding import Evidence
from lyapsym.logic.findings import HOLDS, Finding, every, unknown

_NO_PROOF = unknown("")
_MOST_QUICK_TRIES = _MOST_LONG_TRIES = 2
_MOST_SCALARS = 9
"""A goal in more than these is proved at once or not at all."""


class MatrixProofs:
    def __init__(self, model: Model, evidence: Evidence) -> None:
        self._model, self._evidence = model, evidence
        self._verdicts: dict[tuple[Statement, Effort | None], tuple[Goal, Verdict]] = {}
        self._definites: dict[tuple[tuple[Condition, ...], Definite], Finding] = {}

    @cached_property
    def _notation(self) -> Notation:
        return notation_of(self._model)

    @cached_property
    def has_factorisation(self) -> bool:
        return any(sides_of(block, self._notation.variables) for block in self._notation.blocks)

    def relaxations(self, statement: Statement, lemmas: list[Finding]) -> Iterator[Relaxation]:
        """`lemmas` gathers the proofs of the signs that they use."""

        def holds(lemma: Statement) -> bool:
            goal, verdict = self._decide(lemma, Effort.QUICK)
            if isinstance(verdict, Proved):
                lemmas.append(Finding("proved", steps=(("a sign that the matrix inequalities need", goal),)))
            return isinstance(verdict, Proved)

        @cache
        def is_definite(block: Block) -> bool:
            proof = self._definite(statement.hypotheses, block)
            lemmas.extend([proof] if proof else [])
            return bool(proof)

        plain, show = without_doubtful_hypotheses(statement).map(simplified), self._model.show
        scalars = tuple(filter(is_scalar, statement.hypotheses))
        notation = defined_notation(self._notation, lambda condition: holds(Statement(scalars, condition)))
        for restated in chain(
            factorisations(plain, notation.blocks, notation.variables, show),
            congruences(plain, show, is_definite),
            restatements(plain, notation.blocks, show, is_definite),
        ):
            yield Relaxation(restated, notation, holds)

    def _definite(self, hypotheses: tuple[Condition, ...], block: Block, strict: bool = True) -> Finding:
        """Only from the semidefinite hypotheses and those on scalars, so that it cannot lead back to itself."""
        order = Definite(block, strict)
        if order in hypotheses:
            return HOLDS
        given = tuple(h for h in hypotheses if isinstance(h, Definite) or is_scalar(h))
        if (given, order) not in self._definites:
            self._definites[given, order] = _NO_PROOF
            label = f"`{self._model.show.condition(order)}`"
            self._definites[given, order] = self.prove(with_probe(Statement(given, order)), label, Effort.QUICK)
        return self._definites[given, order]

    def prove(self, statement: Statement, label: str, effort: Effort | None) -> Finding:
        """Proved or unknown."""
        found = [self.inverses_exist(statement, label)]
        for conclusion in conjuncts(statement.conclusion):
            if found[-1]:
                part = Statement(statement.hypotheses, conclusion)
                found.append(
                    self._prove_one(part.hypotheses, conclusion, label, effort)
                    or self._with_consequences(part, label, effort)
                )
        return every(found)

    def _with_consequences(self, statement: Statement, label: str, effort: Effort | None) -> Finding:
        if effort is Effort.TRIVIAL or has_blocks(statement.conclusion):
            return _NO_PROOF
        hypotheses, lemmas = dict.fromkeys(statement.hypotheses), []
        for each in consequences(statement):
            if proof := every(self._definite(statement.hypotheses, p.block, p.strict) for p in each.premises):
                hypotheses |= dict.fromkeys(each.conditions)
                lemmas += [proof, Finding("proved", facts=(each.rule,))]
        if hypotheses.keys() <= set(statement.hypotheses):
            return _NO_PROOF
        return every([self._prove_one(tuple(hypotheses), statement.conclusion, label, effort), *lemmas])

    def inverses_exist(self, statement: Statement, label: str) -> Finding:
        guards = needs(statement)
        return self.prove(Statement(statement.hypotheses, all_of(guards)), label, Effort.QUICK) if guards else HOLDS

    def _prove_one(
        self, hypotheses: tuple[Condition, ...], conclusion: Condition, label: str, effort: Effort | None
    ) -> Finding:
        if conclusion in hypotheses:
            return HOLDS
        if isinstance(conclusion, Junction) and len(conclusion.parts) == 2:
            first, second = conclusion.parts
            if isinstance(first, Comparison) and isinstance(second, Comparison) and first.gap.is_polynomial():
                return self._prove_one((*hypotheses, negation(first)), second, label, effort)
        if has_blocks(conclusion):
            return _NO_PROOF
        if conclusion == FALSE:
            effort = Effort.TRIVIAL
        elif is_scalar(conclusion):
            goal, verdict = self._decide(Statement(tuple(filter(is_scalar, hypotheses)), conclusion), effort)
            if not isinstance(verdict, Refuted):
                return Finding("proved", steps=((label, goal),)) if isinstance(verdict, Proved) else _NO_PROOF
        orders, lemmas = self._definite_sums(hypotheses, conclusion)
        relaxations = self.relaxations(Statement((*hypotheses, *orders), conclusion), lemmas)
        attempts: Iterable[list[ScalarStatement]] = (a for relaxation in relaxations for a in relaxation.attempts())
        attempts = islice(attempts, _MOST_QUICK_TRIES if effort in (Effort.TRIVIAL, Effort.QUICK) else None)
        # Every way gets a quick try before any gets a long one.
        for level in dict.fromkeys([Effort.TRIVIAL if effort is Effort.TRIVIAL else Effort.QUICK, effort]):
            undecided = []
            for attempt in attempts:
                found = every(self.settle(scalar_statement, label, level) for scalar_statement in attempt)
                if found:
                    return every([*lemmas, found])
                undecided += [] if found.refuted else [attempt]
            attempts = undecided[:_MOST_LONG_TRIES]
        return _NO_PROOF

    def _definite_sums(
        self, hypotheses: tuple[Condition, ...], conclusion: Condition
    ) -> tuple[list[Condition], list[Finding]]:
        """That what is under a determinant is positive definite, where it is more than a letter."""
        blocks = [atom.meaning.of for atom in atoms_of(conclusion) if isinstance(atom.meaning, Determinant)]
        compound = [b for b in blocks if sum(len(word) for word, _ in b.terms) > 1 and words.transpose(b) == b]
        proofs = {block: proof for block in compound if (proof := self._definite(hypotheses, block))}
        return [Definite(block, strict=True) for block in proofs], list(proofs.values())

    def settle(self, statement: ScalarStatement, label: str, effort: Effort | None) -> Finding:
        """Few facts make an easy goal: add those that rule out the last counterexample, until there is none.

        That it is refuted says nothing of the matrices.
        """
        statement = statement.without_norms()
        chosen: list[Inequality] = []
        while True:
            hypotheses = (*statement.hypotheses, *(fact.condition for fact in chosen))
            scalars = Statement(hypotheses, statement.conclusion)
            goal, verdict = self._decide(scalars, effort if len(scalars.parts) <= _MOST_SCALARS else Effort.TRIVIAL)
            if isinstance(verdict, Proved):
                rules = dict.fromkeys([*statement.rules, *(fact.rule for fact in chosen if fact.rule)])
                return Finding("proved", steps=((label, goal),), facts=tuple(rules))
            others = [fact for fact in statement.facts if fact not in chosen]
            added = _objections(others, verdict.witness) if isinstance(verdict, Refuted) else others
            if not added:
                return Finding("refuted") if isinstance(verdict, Refuted) else _NO_PROOF
            chosen += added

    def _decide(self, statement: Statement, effort: Effort | None) -> tuple[Goal, Verdict]:
        if (statement, effort) not in self._verdicts:
            assert all(map(is_scalar, (statement.conclusion, *statement.hypotheses)))
            signed = Relaxation.with_signs(statement)
            goal = Frame({}, {}, {}, self._model.show).goal(signed, self._model.problem.sizes)
            self._verdicts[statement, effort] = goal, self._evidence.decide(goal, effort, refute=False)
        return self._verdicts[statement, effort]


def _objections(facts: list[Inequality], witness: dict[str, Term]) -> list[Inequality]:
    """The facts that the witness breaks. Failing that, those with the fewest scalars to which it gives no value."""
    terms = {fact: condition_term(fact.condition) for fact in facts}
    unset = {fact: len(set(variables(term)) - set(witness)) for fact, term in terms.items()}
    broken = [fact for fact in facts if not unset[fact] and not truth(terms[fact], witness)]
    fewest = min((count for count in unset.values() if count), default=None)
    return broken or [fact for fact in facts if unset[fact] == fewest]


def obstacle(model: Model, statement: Statement) -> str:
    """Prose: what in the conclusion is furthest from the inequalities."""
    atoms = atoms_of(statement.conclusion)
    atoms.sort(key=lambda atom: (isinstance(atom.meaning, Trace), -sum(map(len, words_of(atom)))))
    names = [f"`{model.show(atom).replace('#', '')}`" for atom in atoms[:2]]
    return f", which holds {' and '.join(names)}" if names else ""
