"""Restating a statement so that a residual such as `W*W - M` takes the place of `M`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.arrays import Eigenvalue
from lyapsym.calculus.conditions import Condition, Definite, Statement, mapped, parts_of
from lyapsym.calculus.guards import inverted_in
from lyapsym.calculus.matrices.identities import simplified
from lyapsym.calculus.matrices.pivots import grams, is_vector
from lyapsym.calculus.matrices.quantities import (
    Name,
    Total,
    atoms_in,
    atoms_of,
    extreme,
    frobenius_norm,
    is_linear,
    pivot_of,
    word_block,
)
from lyapsym.calculus.scalars import nodes
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.substitution import Substitution, visible_parts
from lyapsym.calculus.words import Atom, Block, Constant, Entry, Inverse, Letter, Word

_SPECTRUM_PRECISION = sympy.Rational(1, 256)


@dataclass(frozen=True)
class Restated:
    statement: Statement
    residuals: frozenset[Letter] = frozenset()
    blocks: tuple[Block, ...] = ()
    """The spec's sums of matrices that have no letter of their own."""
    change: Callable[[Entry], Entry] = lambda entry: entry
    facts: tuple[tuple[str, Condition], ...] = ()
    """Inequalities that hold of the new letters, each after its name."""


def restatements(
    statement: Statement, blocks: Sequence[Block], show: Name, is_definite: Callable[[Block], bool]
) -> list[Restated]:
    """Each implies the statement. The one with the fewest traces comes first, and one with far more is left out."""
    bounds = [bound for part in sorted(statement.parts, key=repr) for bound in _known_spectrum(part)]
    plain = best = Restated(Statement((*statement.hypotheses, *bounds), statement.conclusion), blocks=tuple(blocks))
    worse = []
    for block in blocks:
        trials = sorted(_eliminations(best, block, show, is_definite), key=_cost)
        if trials and _cost(trials[0])[0] <= _cost(best)[0]:
            best = trials[0]
        else:
            worse += trials[:1]
    others = worse[:1] if best is plain else [plain]
    return [best, *(other for other in others if _cost(other)[0] <= _cost(best)[0] + 1)]


def _cost(restated: Restated) -> tuple[int, int]:
    conditions = (restated.statement.conclusion, *restated.statement.hypotheses)
    return len(atoms_of(*conditions)), sum(isinstance(condition, Definite) for condition in conditions)


def _eliminations(
    before: Restated, written: Block, show: Name, is_definite: Callable[[Block], bool]
) -> Iterator[Restated]:
    block, statement = before.change(written), before.statement
    compared = parts_of(statement.conclusion, *(h for h in statement.hypotheses if not isinstance(h, Definite)))
    if any(isinstance(part, Letter) and part.meaning is None for part in visible_parts(block) - compared):
        return
    if not all(map(is_definite, inverted_in(visible_parts(block) - statement.parts))):
        return
    residual = Letter(f"({show(written)})", block.rows, block.columns, words.transpose(block) == block)
    for letter, value in _solutions(block, words.block_of(residual), is_definite):
        if letter not in before.residuals and residual not in statement.parts:
            change = _change(letter, value, block, residual)
            kept = [h for h in statement.hypotheses if isinstance(h, Definite)]
            given = (*statement.hypotheses, *_own_spectrum(letter, statement))
            hypotheses = tuple(dict.fromkeys([*(mapped(h, change) for h in given), *kept]))
            yield Restated(
                Statement(hypotheses, mapped(statement.conclusion, change)),
                before.residuals | {residual},
                tuple(other for other in before.blocks if other != written),
                partial(_in_turn, before.change, change),
            )


def _solutions(block: Block, residual: Block, is_definite: Callable[[Block], bool]) -> Iterator[tuple[Letter, Block]]:
    """Solves `block == residual` for each letter that it holds once: by itself, or else between definite letters."""
    has_lone = any(len(word) == 1 and not isinstance(word[0].meaning, Inverse) for word, _ in block.terms)
    for word, coefficient in block.terms:
        if not word or not coefficient.is_Rational or (has_lone and len(word) > 1):
            continue
        rest = words.minus(block, words.times(coefficient, word_block(word)))
        for k, letter in enumerate(word):
            others = [words.block_of(other) for other in word[:k] + word[k + 1 :]]
            is_alone = not any(letter.upright in visible_parts(entry) for entry in (rest, *others))
            is_shift = not others and not any(other for other, _ in rest.terms)
            if not is_alone or is_shift or isinstance(letter.meaning, Inverse):
                continue
            if all(words.transpose(other) == other and is_definite(other) for other in others):
                inverses = list(map(words.inverse, others))
                difference = words.times(1 / coefficient, words.minus(residual, rest))
                value = reduce(words.times, [*reversed(inverses[:k]), difference, *reversed(inverses[k:])])
                yield letter.upright, words.transpose(value) if letter.transposed else value


def _in_turn(first: Callable[[Entry], Entry], second: Callable[[Entry], Entry], entry: Entry) -> Entry:
    return second(first(entry))


@lru_cache(maxsize=64)
def _change(letter: Letter, value: Block, block: Block, residual: Letter) -> Callable[[Entry], Entry]:
    """The function that puts `value` for `letter`, except in that letter's norm and extreme eigenvalues."""
    norm, stand_in = frobenius_norm(letter), sympy.Dummy()
    kept = [extreme((letter,), sign) for sign in (1, -1)] if letter.symmetric else []
    substitution = Substitution({letter: value, stand_in: norm} | {atom: atom for atom in kept})
    square, short = words.inner(block, block), frobenius_norm(residual) ** 2

    @lru_cache(maxsize=1024)
    def change(entry: Entry) -> Entry:
        if isinstance(entry, Block):
            return simplified(substitution(entry))
        # The square comes first: the trace of a literal is a number, in which no letter can be replaced.
        entry = abbreviated(entry, square, short)
        changed = substitution(entry.xreplace({norm: stand_in}) if norm.is_Pow and not norm.is_number else entry)
        return entry if changed == entry else at_sums(simplified(changed), expand)

    return change


def at_sums(expr: Expr, rewrite: Callable[[Expr], Expr]) -> Expr:
    done: dict[Expr, Expr] = {}
    for node in nodes(expr):
        arguments = tuple(done[argument] for argument in node.args)
        rebuilt = node if arguments == node.args else node.func(*arguments)
        done[node] = rewrite(rebuilt) if rebuilt.is_Add else rebuilt
    return done[expr]


@lru_cache(maxsize=4096)
def abbreviated(expr: Expr, value: Expr, name: Expr) -> Expr:
    """With `name` for `value`, a linear combination of atoms, in each sum that this shortens."""
    parts = sympy.Add.make_args(value)
    leaders = [(atom, part / atom) for part in parts for atom in atoms_in(part) if not atoms_in(part / atom)]

    def shortened(total: Expr) -> Expr:
        forms = [total]
        for atom, coefficient in leaders:
            terms = [term for term in total.args if atom in sympy.Mul.make_args(term) and _divides(coefficient, term)]
            multiples = [term / (atom * coefficient) for term in terms]
            forms.append(sympy.Add(total, *(m * name for m in multiples), *(-m * p for m in multiples for p in parts)))
        return min(forms, key=lambda form: len(sympy.Add.make_args(form)))

    return at_sums(expr, shortened) if set(atoms_in(value)) <= set(atoms_in(expr)) else expr


def _divides(coefficient: Expr, term: Expr) -> bool:
    """Whether the quotient has no new denominator, which a hypothesis would then keep from being 0."""
    return coefficient.is_number or sympy.denom(sympy.denom(term) / sympy.denom(term / coefficient)).is_number


def with_totals(statement: Statement, blocks: Sequence[Block], sums: Sequence[Expr]) -> Statement:
    """The squared norms of the blocks, and the sums that are linear in their atoms, each as one scalar."""
    totals = [Total(words.inner(block, block), block) for block in blocks] + [Total(value) for value in sums]
    for total in totals:
        if len(atoms_in(total.value)) > 1 and is_linear(total.value):
            statement = statement.map(partial(_with_total, total))
    return statement


def _with_total(total: Total, entry: Entry) -> Entry:
    return entry if isinstance(entry, Block) else abbreviated(entry, total.value, Atom(total))


def _order(block: Block, bound: Expr, sign: int) -> Definite:
    """`block <= bound*I` for sign 1, and `block >= bound*I` for sign -1."""
    return Definite(
        words.times(S.One * sign, words.minus(words.times(bound, words.identity(block.rows)), block)), False
    )


def _own_spectrum(letter: Letter, statement: Statement) -> Iterator[Condition]:
    """A letter that goes is bounded by its extreme eigenvalues, where they are spoken of or nothing else bounds it."""
    for sign in (1, -1) if letter.symmetric else ():
        terms = [term for h in statement.hypotheses if isinstance(h, Definite) for term in h.block.terms]
        bounded = any(word == (letter,) and c.is_Rational and c * sign < 0 for word, c in terms)
        if not bounded or extreme((letter,), sign) in statement.parts:
            yield _order(words.block_of(letter), extreme((letter,), sign), sign)


def _known_spectrum(part: sympy.Symbol | Letter) -> list[Condition]:
    meaning = getattr(part, "meaning", None)
    if isinstance(part, Atom) and isinstance(meaning, Eigenvalue) and meaning.of.is_whole and not pivot_of(part):
        return [_order(meaning.of.only, part, meaning.sign)] if len(meaning.of.entries) == 1 else []
    if isinstance(meaning, Constant) and not is_vector(part):
        return [bound for pivot in ([(part,)] if part.symmetric else grams(part)) for bound in _enclosure(pivot)]
    return []


@lru_cache(maxsize=64)
def _enclosure(pivot: Word) -> list[Condition]:
    """Rational bounds on the eigenvalues of a literal, which are exact for rational eigenvalues."""
    polynomial = sympy.prod([words.constant_value(letter) for letter in pivot]).charpoly()
    factors = [factor for factor, _ in polynomial.factor_list()[1]]
    ends = [end for factor in factors for end in _root_bounds(factor)]
    return [_order(word_block(pivot), min(ends), -1), _order(word_block(pivot), max(ends), 1)]


def _root_bounds(factor: sympy.Poly) -> list[Expr]:
    if factor.degree() == 1:
        return [-factor.TC() / factor.LC()]
    return [end for interval, _ in factor.intervals(eps=_SPECTRUM_PRECISION) for end in interval]
