"""A statement about matrices as statements about scalars, with the inequalities that may serve them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    Definite,
    Statement,
    all_of,
    at_most,
    entries_of,
    mapped,
    parts_of,
)
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.matrices.diagonalise import DIAGONALISATION, Basis, bases, pointwise
from lyapsym.calculus.matrices.inequalities import DETERMINANT, RAYLEIGH, Inequality, Library
from lyapsym.calculus.matrices.letters import Restated, with_totals
from lyapsym.calculus.matrices.notation import Notation
from lyapsym.calculus.matrices.pivots import pivots_in
from lyapsym.calculus.matrices.quantities import (
    LogDeterminant,
    Total,
    atoms_in,
    atoms_of,
    extreme,
    is_simple,
    pivot_of,
    pivots_of,
    plain_value,
)
from lyapsym.calculus.matrices.spectra import Spectra
from lyapsym.calculus.scalars import nodes, symbols_in
from lyapsym.calculus.substitution import visible_parts
from lyapsym.calculus.words import Atom, Block, Determinant, Entry, Letter


@dataclass(frozen=True)
class ScalarStatement:
    """The conclusion is to follow from the hypotheses and any of the facts. No atom is left in it."""

    hypotheses: tuple[Condition, ...]
    facts: tuple[Inequality, ...]
    conclusion: Condition
    rules: tuple[str, ...] = ()


class Relaxation:
    def __init__(self, restated: Restated, notation: Notation, holds: Callable[[Statement], bool]) -> None:
        """`holds` proves statements about scalars."""
        statement, self._holds, self._directions = restated.statement, holds, notation.directions | restated.residuals
        self._plain_value = cache(lambda atom: plain_value(atom, notation.show))
        self._assumed = [h for h in statement.hypotheses if not any(map(_has_matrices, entries_of(h)))]
        orders = [h for h in statement.hypotheses if isinstance(h, Definite)]
        bounded = {part for part in parts_of(*orders) if isinstance(part, Letter)} - restated.residuals
        self.spectra = Spectra(orders, bounded, self.follows)
        blocks = [restated.change(block) for block in restated.blocks]
        totals = [self._with_logarithms(restated.change(value)) for value in notation.sums]
        self.statement = with_totals(statement.map(self._with_logarithms), blocks, totals)
        scalar = [h for h in self.statement.hypotheses if not any(isinstance(e, Block) for e in entries_of(h))]
        self._given = [h for h in scalar if h not in self._assumed]
        self.atoms = atoms_of(self.statement.conclusion, *self._given)
        for atom in self.atoms:
            if isinstance(atom.meaning, Total):
                bounded |= {part for part in visible_parts(atom.meaning.value) if isinstance(part, Letter)}
            bounded |= {letter.upright for letter in pivot_of(atom)}
        self._about = cache(lambda atom, sums: list(dict.fromkeys(Library(self.spectra, list(sums)).about(atom))))

    def plain(self, expr: Expr) -> Expr:
        return expr.xreplace({atom: self._plain_value(atom) for atom in atoms_in(expr)})

    def follows(self, known: Sequence[Condition], conclusion: Condition) -> bool:
        return self._holds(self.with_signs(Statement((*self._assumed, *known), conclusion).map(self.plain)))

    @staticmethod
    def with_signs(statement: Statement) -> Statement:
        """Says that norms are not negative."""
        norms = sorted((symbol for symbol in statement.parts if symbol.is_nonnegative), key=str)
        return Statement((*statement.hypotheses, *(at_most(0, norm) for norm in norms)), statement.conclusion)

    def _with_logarithms(self, entry: Entry) -> Entry:
        """The logarithm of a product of determinants of definite matrices, as a sum of atoms."""
        if isinstance(entry, Block):
            return entry
        found = {}
        for node in nodes(entry):
            if isinstance(node, sympy.log):
                powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(node.args[0])]
                meanings = [(getattr(base, "meaning", None), exponent) for base, exponent in powers]
                if all(isinstance(m, Determinant) and self.spectra.is_definite(m.of) for m, _ in meanings):
                    found[node] = sympy.Add(*(k * Atom(LogDeterminant(m.of)) for m, k in meanings))
        return entry.xreplace(found)

    def bases(self, atoms: Sequence[Atom]) -> list[Basis]:
        """Nothing is known of the eigenvalues of a residual or a direction."""
        pivots = [pivot for pivot in pivots_of(*atoms) if pivot[0].upright not in self._directions]
        return bases(atoms, sorted(pivots, key=lambda pivot: pivot[0].upright not in self.spectra.bounded))

    def attempts(self) -> Iterator[list[ScalarStatement]]:
        """The statement holds if all those of any one list do."""
        conclusion = self.statement.conclusion
        atoms = atoms_of(conclusion)
        if not atoms:
            pivots = pivots_in(word for order in self.spectra.orders for word, _ in order.block.terms)
            yield [self.scalar(conclusion, also=atoms_in(*(extreme(pivot, -1) for pivot in pivots)))]
            return
        plain = [self.scalar(conclusion)]
        if all(map(is_simple, atoms)):
            yield plain
        for basis in self.bases(atoms) if isinstance(conclusion, Comparison) and conclusion.relation != "!=" else ():
            mean, *rest = pointwise(conclusion.gap, basis)
            mean = self._at_one_eigenvalue(mean, basis) if conclusion.relation != "==" else mean
            weak = "==" if conclusion.relation == "==" else "<="
            claims = [Comparison(S.Zero, conclusion.relation, mean), *(Comparison(S.Zero, weak, gap) for gap in rest)]
            yield [replace(self.scalar(claim, basis), rules=(DIAGONALISATION,)) for claim in claims]
        if not all(map(is_simple, atoms)):
            yield plain

    def _at_one_eigenvalue(self, gap: Expr, basis: Basis) -> Expr:
        """What rises, or falls, with each of two eigenvalues of one pivot is least where they are the same."""
        x, y = basis.eigenvalue("i"), basis.eigenvalue("j")
        if basis.left != basis.right or not {x, y} <= symbols_in(gap):
            return gap
        signs = [sign for eigenvalue in (x, y) for sign in self.spectra.signs(basis.left, eigenvalue)]
        slopes = [differentiate(gap, eigenvalue) for eigenvalue in (x, y)]
        if signs and any(self.follows(signs, all_of(at_most(0, k * slope) for slope in slopes)) for k in (1, -1)):
            return gap.xreplace({y: x})
        return gap

    def scalar(self, conclusion: Condition, basis: Basis | None = None, also: Sequence[Atom] = ()) -> ScalarStatement:
        """With the facts about its atoms, about those of the hypotheses, and about `also`."""
        facts = [Inequality("", given) for given in self._given]
        if basis and basis.size is not None and (entries := basis.diagonal_entries()):
            found = self.spectra.diagonal(basis.left, basis.eigenvalue("i"), entries)
            facts += [Inequality(RAYLEIGH, condition) for condition in found]
        present = list(dict.fromkeys([*atoms_of(conclusion), *atoms_of(*(fact.condition for fact in facts)), *also]))
        sums = tuple(dict.fromkeys([*(a for a in self.atoms if a in present or isinstance(a.meaning, Total)), *also]))
        for atom in present:
            for fact in self._about(atom, sums):
                facts.append(fact)
                present += [] if fact.optional else [new for new in atoms_of(fact.condition) if new not in present]
        stated = {fact.condition: fact.rule for fact in reversed(facts) if set(atoms_of(fact.condition)) <= {*present}}
        named = [
            Inequality(stated[c], mapped(c, self.plain))
            for c in dict.fromkeys(f.condition for f in facts)
            if c in stated
        ]
        named[len(self._given) :] = [fact for fact in named[len(self._given) :] if not _is_evident(fact.condition)]
        rules = (DETERMINANT,) * any(isinstance(atom.meaning, LogDeterminant) for atom in self.atoms)
        return ScalarStatement(tuple(self._assumed), tuple(named), mapped(conclusion, self.plain), rules)


def _is_evident(condition: Condition) -> bool:
    if not (isinstance(condition, Comparison) and condition.relation == "<="):
        return False
    scale, rest = condition.gap.as_coeff_Mul()
    bases = [part.as_base_exp()[0] for part in sympy.Mul.make_args(rest)]
    return scale == 0 or (scale > 0 and all(base.is_Symbol and base.is_nonnegative for base in bases))


def _has_matrices(entry: Entry) -> bool:
    return isinstance(entry, Block) or any(isinstance(symbol, Atom) for symbol in symbols_in(entry))
