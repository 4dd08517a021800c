"""Proving a statement about matrices for every size, by relaxing it to scalar goals."""

from collections.abc import Iterator
from functools import cached_property


from lyapsym.calculus import words
from lyapsym.calculus.arrays import Array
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
    parts_of,
)
from lyapsym.calculus.frames import Frame, needs_matrices
from lyapsym.calculus.guards import invertible
from lyapsym.calculus.matrices.inequalities import Inequality
from lyapsym.calculus.matrices.letters import restatements
from lyapsym.calculus.matrices.notation import Notation, notation_of
from lyapsym.calculus.matrices.quantities import atoms_of
from lyapsym.calculus.matrices.relaxation import Relaxation, ScalarStatement
from lyapsym.calculus.model import Model, with_probe
from lyapsym.calculus.terms import condition_term
from lyapsym.calculus.words import Determinant, Inverse
from lyapsym.kernel.evaluate import truth
from lyapsym.kernel.goal import Goal, Proved, Refuted, Verdict
from lyapsym.kernel.terms import Term, variables
from lyapsym.prove.prover import Effort
from lyapsym.theory.findings import HOLDS, Finding, every, unknown
from lyapsym.theory.ledger import Ledger

_NO_PROOF = unknown("")


class MatrixProofs:
    def __init__(self, model: Model, ledger: Ledger) -> None:
        self._model, self._ledger = model, ledger
        self._verdicts: dict[tuple[Statement, Effort | None], tuple[Goal, Verdict]] = {}

    @cached_property
    def _notation(self) -> Notation:
        return notation_of(self._model)

    def relaxations(self, statement: Statement, lemmas: list[Finding]) -> Iterator[Relaxation]:
        """`lemmas` gathers the proofs of the signs that they use."""

        def holds(lemma: Statement) -> bool:
            goal, verdict = self._decide(lemma, Effort.QUICK)
            if isinstance(verdict, Proved):
                lemmas.append(Finding("proved", steps=(("a sign that the matrix inequalities need", goal),)))
            return isinstance(verdict, Proved)

        for restated in restatements(statement, self._notation.blocks, self._model.show):
            yield Relaxation(restated, self._notation, holds)

    def prove(self, statement: Statement, label: str, effort: Effort | None) -> Finding:
        """Proved or unknown."""
        found = [self.inverses_exist(statement, label)]
        for conclusion in conjuncts(statement.conclusion):
            if found[-1]:
                found.append(self._prove_one(statement.hypotheses, conclusion, label, effort))
        return every(found)

    def inverses_exist(self, statement: Statement, label: str) -> Finding:
        """A hypothesis that holds is defined, so only the conclusion's own inverses are in doubt."""
        plain = [h for h in conjuncts(*statement.hypotheses) if not isinstance(h, Junction)]
        parts = sorted(parts_of(statement.conclusion) - parts_of(*plain), key=repr)
        inverted = [part.meaning.of for part in parts if isinstance(getattr(part, "meaning", None), Inverse)]
        guards = [invertible(Array.single(block)).condition for block in inverted]
        return self.prove(Statement(statement.hypotheses, all_of(guards)), label, Effort.QUICK) if guards else HOLDS

    def _prove_one(
        self, hypotheses: tuple[Condition, ...], conclusion: Condition, label: str, effort: Effort | None
    ) -> Finding:
        if conclusion in hypotheses:
            return HOLDS
        if isinstance(conclusion, Junction) and conclusion.parts and isinstance(conclusion.parts[0], Comparison):
            first, *others = conclusion.parts
            if not any(isinstance(part, Junction) for part in others):
                rest = others[0] if len(others) == 1 else Junction("or", tuple(others))
                return self._prove_one((*hypotheses, negation(first)), rest, label, effort)
        if not atoms_of(conclusion):
            scalar = tuple(h for h in hypotheses if not needs_matrices(parts_of(h), [h]))
            goal, verdict = self._decide(Statement(scalar, conclusion), effort)
            if isinstance(verdict, Proved):
                return Finding("proved", steps=((label, goal),))
            if not isinstance(verdict, Refuted) and conclusion != FALSE:
                return _NO_PROOF
        orders, lemmas = self._definite_sums(hypotheses, conclusion, label)
        for relaxation in self.relaxations(Statement((*hypotheses, *orders), conclusion), lemmas):
            for attempt in relaxation.attempts():
                found = [HOLDS]
                for scalar_statement in attempt:
                    found += [self.settle(scalar_statement, label, effort)] if found[-1] else []
                if found[-1]:
                    return every([*lemmas, *found])
        return _NO_PROOF

    def _definite_sums(
        self, hypotheses: tuple[Condition, ...], conclusion: Condition, label: str
    ) -> tuple[list[Condition], list[Finding]]:
        """That what is under a determinant is positive definite, where it is more than a letter."""
        blocks = [atom.meaning.of for atom in atoms_of(conclusion) if isinstance(atom.meaning, Determinant)]
        compound = [b for b in blocks if sum(len(word) for word, _ in b.terms) > 1 and words.transpose(b) == b]
        orders = [Definite(block, strict=True) for block in compound]
        proofs = {o: self.prove(with_probe(Statement(hypotheses, o)), label, Effort.QUICK) for o in orders}
        return [order for order in orders if proofs[order]], [proof for proof in proofs.values() if proof]

    def settle(self, statement: ScalarStatement, label: str, effort: Effort | None) -> Finding:
        """Few facts make an easy goal: add those that rule out the last counterexample, until there is none."""
        chosen: list[Inequality] = []
        while True:
            hypotheses = (*statement.hypotheses, *(fact.condition for fact in chosen))
            goal, verdict = self._decide(Statement(hypotheses, statement.conclusion), effort)
            if isinstance(verdict, Proved):
                rules = dict.fromkeys([*statement.rules, *(fact.rule for fact in chosen if fact.rule)])
                return Finding("proved", steps=((label, goal),), facts=tuple(rules))
            others = [fact for fact in statement.facts if fact not in chosen]
            added = _objections(others, verdict.witness) if isinstance(verdict, Refuted) else others
            if not added:
                return _NO_PROOF
            chosen += added

    def _decide(self, statement: Statement, effort: Effort | None) -> tuple[Goal, Verdict]:
        if (statement, effort) not in self._verdicts:
            signed = Relaxation.with_signs(statement)
            goal = Frame({}, {}, {}, self._model.show).goal(signed, self._model.problem.sizes)
            self._verdicts[statement, effort] = goal, self._ledger.decide(goal, effort, refute=False)
        return self._verdicts[statement, effort]


def _objections(facts: list[Inequality], witness: dict[str, Term]) -> list[Inequality]:
    """The facts that the witness breaks. Failing that, those with the fewest scalars to which it gives no value."""
    terms = {fact: condition_term(fact.condition) for fact in facts}
    unset = {fact: len(set(variables(term)) - set(witness)) for fact, term in terms.items()}
    broken = [fact for fact in facts if not unset[fact] and not truth(terms[fact], witness)]
    fewest = min((count for count in unset.values() if count), default=None)
    return broken or [fact for fact in facts if unset[fact] == fewest]
