"""Conditions on scalars and matrices, and the statements that are made of them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import sympy
from sympy import Expr, S

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.scalars import Cases
from lyapsym.calculus.substitution import Part, entries_inside, visible_parts
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Block, Entry


@dataclass(frozen=True)
class Comparison:
    left: Expr
    relation: str
    """One of <, <=, == and !=."""
    right: Expr

    @property
    def gap(self) -> Expr:
        return self.right - self.left


@dataclass(frozen=True)
class Definite:
    """A symmetric matrix that is kept whole is positive semidefinite, or positive definite if `strict`."""

    block: Block
    strict: bool


@dataclass(frozen=True)
class Junction:
    op: str
    parts: tuple["Condition", ...]


Condition = Comparison | Definite | Junction
FALSE = Junction("or", ())


@dataclass(frozen=True)
class Statement:
    """The conclusion is defined and true wherever the hypotheses are, for every size."""

    hypotheses: tuple[Condition, ...]
    conclusion: Condition

    def map(self, function: Callable[[Entry], Entry]) -> "Statement":
        return Statement(tuple(mapped(h, function) for h in self.hypotheses), mapped(self.conclusion, function))

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.conclusion, *self.hypotheses

    @property
    def parts(self) -> set[Part]:
        return parts_of(*self.conditions)


def at_most(left: Expr | int, right: Expr | int) -> Comparison:
    return Comparison(S.One * left, "<=", S.One * right)


def below(left: Expr | int, right: Expr | int) -> Comparison:
    return Comparison(S.One * left, "<", S.One * right)


def equal(left: Expr | int, right: Expr | int) -> Comparison:
    return Comparison(S.One * left, "==", S.One * right)


def nonzero(value: Expr) -> Comparison:
    return Comparison(value, "!=", S.Zero)


def all_of(parts: Iterable[Condition]) -> Condition:
    return _junction("and", tuple(parts))


def any_of(parts: Iterable[Condition]) -> Condition:
    return _junction("or", tuple(parts))


def _junction(op: str, parts: tuple[Condition, ...]) -> Condition:
    return parts[0] if len(parts) == 1 else Junction(op, parts)


def conjuncts(*conditions: Condition) -> Iterator[Condition]:
    for condition in conditions:
        if isinstance(condition, Junction) and condition.op == "and":
            yield from conjuncts(*condition.parts)
        else:
            yield condition


def is_evident(condition: Condition) -> bool:
    """Whether it is a true comparison of two different rational numbers."""
    if not (isinstance(condition, Comparison) and condition.left.is_Rational and condition.right.is_Rational):
        return False
    return condition.gap != 0 if condition.relation == "!=" else condition.relation != "==" and condition.gap.p > 0


def pinned_values(conditions: Iterable[Condition]) -> dict[Expr, Expr]:
    """The symbols that an equation sets to a rational number, itself or through a root."""
    values = {}
    for condition in conjuncts(*conditions):
        if isinstance(condition, Comparison) and condition.relation == "==":
            for side, other in ((condition.left, condition.right), (condition.right, condition.left)):
                base, exponent = side.as_base_exp()
                if other.is_Rational and base.is_Symbol and (exponent == 1 or (exponent == S.Half and other >= 0)):
                    values[base] = other ** (1 / exponent)
    return values


def negation(condition: Condition) -> Condition:
    match condition:
        case Junction(op, parts):
            return Junction("or" if op == "and" else "and", tuple(map(negation, parts)))
        case Comparison(left, "==" | "!=" as relation, right):
            return Comparison(left, "!=" if relation == "==" else "==", right)
        case Comparison(left, relation, right):
            return Comparison(right, "<" if relation == "<=" else "<=", left)
    raise Unsupported("The opposite of a semidefinite comparison needs a fixed size.")


def choose(condition: Condition, then: Expr, otherwise: Expr) -> Expr:
    """`if(condition, then, otherwise)`."""
    if isinstance(condition, Junction) and condition.op == "and":
        for part in reversed(condition.parts):
            then = choose(part, then, otherwise)
        return then
    if isinstance(condition, Comparison) and condition.relation in ("<", "!="):
        return Cases(condition.gap if condition.relation == "<" else condition.gap**2, then, otherwise)
    return choose(negation(condition), otherwise, then)


def semidefinite(matrix: Array, strict: bool) -> Condition:
    if matrix.is_whole:
        return Definite(matrix.only, strict)
    span = range(len(matrix.grid))
    if strict:
        return all_of(below(0, matrix.minor(span[: k + 1], span[: k + 1])) for k in span)
    if len(span) <= 3:
        return all_of(at_most(0, matrix.minor(rows, rows)) for k in span for rows in combinations(span, k + 1))
    # The elementary symmetric functions of the eigenvalues, by Faddeev and LeVerrier: n of them, against 2^n minors.
    signs, adjugate = [], Array.identity(len(span))
    for k in span:
        image = (matrix @ adjugate).map(sympy.expand)
        signs.append(image.trace() / (k + 1))
        adjugate = Array.identity(len(span)).scaled(signs[-1]) - image
    return all_of(at_most(0, sign) for sign in signs)


def mapped(condition: Condition, function: Callable[[Entry], Entry]) -> Condition:
    match condition:
        case Comparison(left, relation, right):
            return Comparison(function(left), relation, function(right))
        case Definite(block, strict):
            return Definite(function(block), strict)
    return Junction(condition.op, tuple(mapped(part, function) for part in condition.parts))


def entries_of(*conditions: Condition) -> Iterator[Entry]:
    for condition in conditions:
        match condition:
            case Comparison(left, _, right):
                yield from (left, right)
            case Definite(block):
                yield block
            case Junction(_, parts):
                yield from entries_of(*parts)


def parts_of(*conditions: Condition) -> set[Part]:
    return set().union(*map(visible_parts, entries_of(*conditions)))


def sure_parts(conditions: Iterable[Condition]) -> set[Part]:
    """The parts that are defined wherever the conditions are: those outside disjunctions and branches of `if`."""
    pending = list(entries_of(*(part for part in conjuncts(*conditions) if not isinstance(part, Junction))))
    seen: set[Entry] = set()
    found: set[Part] = set()
    while pending:
        if (entry := pending.pop()) in seen:
            continue
        seen.add(entry)
        if isinstance(entry, Block):
            parts = {letter.upright for word, _ in entry.terms for letter in word}
            pending += [coefficient for _, coefficient in entry.terms]
        else:
            parts = {entry} if entry.is_Symbol else set()
            pending += entry.args[:1] if isinstance(entry, Cases) else entry.args
        found |= parts
        pending += entries_inside(parts)
    return found
