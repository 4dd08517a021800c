"""A statement about matrices as statements about scalars, with the inequalities that may serve them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    Definite,
    Junction,
    Statement,
    all_of,
    at_most,
    entries_of,
    equal,
    mapped,
    parts_of,
)
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.matrices.diagonalise import DIAGONALISATION, Basis, bases, pointwise
from lyapsym.calculus.matrices.identities import simplified
from lyapsym.calculus.matrices.inequalities import DETERMINANT, RAYLEIGH, Inequality, Library
from lyapsym.calculus.matrices.names import Names
from lyapsym.calculus.matrices.notation import Notation
from lyapsym.calculus.matrices.pivots import pivots_in
from lyapsym.calculus.matrices.quantities import (
    LogDeterminant,
    Total,
    atoms_in,
    atoms_of,
    extreme,
    is_linear,
    is_simple,
    pivot_of,
    pivots_of,
)
from lyapsym.calculus.matrices.restatement import Restated, with_totals
from lyapsym.calculus.matrices.spectra import Spectra
from lyapsym.calculus.scalars import nodes, symbols_in
from lyapsym.calculus.simplify import expand, fraction
from lyapsym.calculus.substitution import visible_parts
from lyapsym.calculus.words import Atom, Block, Determinant, Entry

_FEW_ATOMS = 3


@dataclass(frozen=True)
class ScalarStatement:
    """The conclusion is to follow from the hypotheses and any of the facts. No atom is left in it."""

    hypotheses: tuple[Condition, ...]
    facts: tuple[Inequality, ...]
    conclusion: Condition
    rules: tuple[str, ...] = ()
    atoms: tuple[Atom, ...] = ()
    """What its symbols stand for."""

    def without_norms(self) -> "ScalarStatement":
        """Takes out of the conclusion each norm that is a factor of it, unless a hypothesis might make that 0."""
        given = [fact.condition for fact in self.facts if not fact.rule and isinstance(fact.condition, Comparison)]
        may_vanish = any(condition.relation == "==" or condition.right == 0 for condition in given)
        if may_vanish or not (isinstance(self.conclusion, Comparison) and self.conclusion.relation == "<="):
            return self
        numerator, denominator = fraction(self.conclusion.gap)
        terms = [dict(part.as_base_exp() for part in sympy.Mul.make_args(x)) for x in sympy.Add.make_args(numerator)]
        norms = [x for x in terms[0] if x.is_Symbol and x.is_nonnegative]
        powers = {x: [term.get(x, S.Zero) for term in terms] for x in norms}
        common = sympy.Mul(*(x ** min(found) for x, found in powers.items() if all(k.is_Integer for k in found)))
        return self if common == 1 else replace(self, conclusion=at_most(0, expand(numerator / common) / denominator))


class Relaxation:
    def __init__(self, restated: Restated, notation: Notation, holds: Callable[[Statement], bool]) -> None:
        """`holds` proves statements about scalars."""
        statement, self._holds, self._directions = restated.statement, holds, notation.directions | restated.residuals
        self._names = Names(notation.show)
        self._assumed = [h for h in statement.hypotheses if is_scalar(h)]
        orders = [h for h in statement.hypotheses if isinstance(h, Definite)]
        self.spectra = Spectra(orders, self.follows)
        self.spectra.bound(parts_of(*orders) - restated.residuals)
        blocks = [restated.change(block) for block in restated.blocks]
        totals = [self._with_logarithms(simplified(restated.change(value))) for value in notation.sums]
        self._rules = {
            with_totals(Statement((), fact), blocks, totals).conclusion: rule for rule, fact in restated.facts
        }
        statement = with_totals(statement.map(self._with_logarithms), blocks, totals)
        self.statement = Statement((*statement.hypotheses, *self._rules), statement.conclusion)
        self._given = [h for h in self.statement.hypotheses if not has_blocks(h) and h not in self._assumed]
        self.atoms = atoms_of(self.statement.conclusion, *self._given)
        for atom in self.atoms:
            within = visible_parts(atom.meaning.value) if isinstance(atom.meaning, Total) else set(pivot_of(atom))
            self.spectra.bound(within - self._directions)
        self._about = cache(lambda atom, sums: list(dict.fromkeys(Library(self.spectra, list(sums)).about(atom))))

    def plain(self, expr: Expr) -> Expr:
        return expr.xreplace({atom: self._names.value(atom) for atom in atoms_in(expr)})

    def follows(self, known: Sequence[Condition], conclusion: Condition) -> bool:
        return self._holds(self.with_signs(Statement((*self._assumed, *known), conclusion).map(self.plain)))

    @staticmethod
    def with_signs(statement: Statement) -> Statement:
        """Says that norms are not negative."""
        norms = sorted((symbol for symbol in statement.parts if getattr(symbol, "is_nonnegative", False)), key=str)
        return Statement((*statement.hypotheses, *(at_most(0, norm) for norm in norms)), statement.conclusion)

    def _with_logarithms(self, entry: Entry) -> Entry:
        """The logarithm of a product of determinants of definite matrices, as a sum of atoms."""
        if isinstance(entry, Block):
            return entry
        found = {}
        for node in nodes(entry):
            if isinstance(node, sympy.log):
                powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(node.args[0])]
                logarithms = [self._logarithm(base) for base, _ in powers]
                if atoms_in(node) and None not in logarithms:
                    found[node] = sympy.Add(*(k * value for (_, k), value in zip(powers, logarithms, strict=True)))
        return entry.xreplace(found)

    def _logarithm(self, base: Expr) -> Expr | None:
        if isinstance(meaning := getattr(base, "meaning", None), Determinant):
            return Atom(LogDeterminant(meaning.of)) if self.spectra.is_definite(meaning.of) else None
        return sympy.log(base) if base.is_Rational and base > 0 else None

    def ways(self, atoms: Sequence[Atom], is_product: bool = False) -> list[Basis | None]:
        """The bases to try, likeliest first. None keeps each atom whole, which suits a product of a few."""
        pivots = [pivot for pivot in pivots_of(*atoms) if pivot[0].upright not in self._directions]
        found = bases(atoms, sorted(pivots, key=lambda pivot: pivot[0].upright not in self.spectra.bounded))
        if all(map(is_simple, atoms)):
            return [None, *found]
        is_covered = found and found[0].is_weighted and found[0].reads(atoms) == list(atoms)
        is_direct = not is_covered and len(atoms) <= (_FEW_ATOMS if is_product else 1)
        return [None, *found] if is_direct else [*found, None]

    def attempts(self) -> Iterator[list[ScalarStatement]]:
        """The statement holds if all those of any one list do."""
        conclusion = self.statement.conclusion
        atoms = atoms_of(conclusion)
        if not atoms:
            pivots = pivots_in(word for order in self.spectra.orders for word, _ in order.block.terms)
            yield [self.scalar(conclusion, also=atoms_in(*(extreme(pivot, -1) for pivot in pivots)))]
            return
        ways: list[Basis | None] = [None]
        if isinstance(conclusion, Comparison) and conclusion.relation != "!=":
            ways = self.ways(atoms, is_product=not is_linear(fraction(conclusion.gap)[0]))
        if self._rules:
            yield [self._condensed(self.scalar(conclusion))]
        for basis in ways:
            claims = [conclusion] if basis is None else self._pointwise(conclusion, basis)
            yield [self.scalar(claim, basis) for claim in claims]
        if (opened := mapped(conclusion, self.opened)) != conclusion:
            yield [self.scalar(opened)]

    def _condensed(self, whole: ScalarStatement) -> ScalarStatement:
        """The statement with fewer facts, as those about a factorisation have too many scalars for one goal."""
        from lyapsym.calculus.matrices.condensing import condensed

        choices = [fact.condition for fact in whole.facts if fact.rule and isinstance(fact.condition, Junction)]
        named = set().union(*(symbols_in(self.plain(atom)) for atom in whole.atoms))
        constants = frozenset(parts_of(*(fact.condition for fact in whole.facts)) - named)
        kept = parts_of(whole.conclusion, *choices)
        facts, rules = condensed(whole.facts, kept, constants, cache(partial(self.follows, [])))
        return replace(whole, facts=tuple(facts), rules=(*whole.rules, *rules))

    def _pointwise(self, conclusion: Condition, basis: Basis) -> list[Condition]:
        assert isinstance(conclusion, Comparison)
        mean, *rest = pointwise(conclusion.gap, basis)
        if conclusion.relation == "==":
            return [equal(0, gap) for gap in (mean, *rest)]
        first = Comparison(S.Zero, conclusion.relation, self._at_one_eigenvalue(mean, basis))
        return [first, *(at_most(0, gap) for gap in rest)]

    def opened(self, expr: Expr, kept: Sequence[Atom] = ()) -> Expr:
        """Writes out each `Total` as its traces, unless it is `kept` or a hypothesis mentions it."""
        totals = [
            a for a in atoms_in(expr) if isinstance(a.meaning, Total) and a not in (*kept, *atoms_of(*self._given))
        ]
        return expr.xreplace({total: total.meaning.value for total in totals})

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
        """The conclusion in scalars, with the facts about its atoms, those of the hypotheses, and `also`."""
        facts = [Inequality(self._rules.get(given, ""), given) for given in self._given]
        if basis and basis.size is not None and (entries := basis.diagonal_entries()):
            found = self.spectra.diagonal(basis.left, basis.eigenvalue("i"), entries)
            facts += [Inequality(RAYLEIGH, condition) for condition in found]
        present = list(dict.fromkeys([*atoms_of(conclusion), *atoms_of(*(fact.condition for fact in facts)), *also]))
        sums = tuple(dict.fromkeys([*(a for a in self.atoms if a in present or isinstance(a.meaning, Total)), *also]))
        for atom in present:
            for fact in self._about(atom, sums):
                facts.append(fact)
                present += [] if fact.optional else [new for new in atoms_of(fact.condition) if new not in present]
        named: dict[Condition, Inequality] = {}
        for fact in facts:
            if set(atoms_of(fact.condition)) <= set(present):
                condition = mapped(fact.condition, self.plain)
                if not _is_evident(condition):
                    named.setdefault(condition, Inequality(fact.rule, condition))
        rules = (DETERMINANT,) * any(isinstance(atom.meaning, LogDeterminant) for atom in self.atoms)
        rules += (DIAGONALISATION,) * bool(basis)
        return ScalarStatement(
            tuple(self._assumed), tuple(named.values()), mapped(conclusion, self.plain), rules, tuple(present)
        )


def _is_evident(condition: Condition) -> bool:
    if not (isinstance(condition, Comparison) and condition.relation == "<="):
        return False
    scale, rest = condition.gap.as_coeff_Mul()
    bases = [part.as_base_exp()[0] for part in sympy.Mul.make_args(rest)]
    return scale == 0 or (scale > 0 and all(base.is_Symbol and base.is_nonnegative for base in bases))


def has_blocks(condition: Condition) -> bool:
    return any(isinstance(entry, Block) for entry in entries_of(condition))


def is_scalar(condition: Condition) -> bool:
    return not has_blocks(condition) and not atoms_of(condition)
