"""Directional derivatives and gradients, with or without coordinates.

At a kink the derivative is that of the branch taken. That is the true one only once the pieces are proved to join.
"""

from collections.abc import Mapping

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.arrays import Array, Eigenvalue
from lyapsym.calculus.points import Oracle, Point, Slot, is_hessian, oracle_gradient
from lyapsym.calculus.scalars import Cases, Kink, symbols_in
from lyapsym.calculus.substitution import Part, all_parts
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Atom, Block, Determinant, Entry, Inverse, Letter, Trace, Word


class Derivative:
    """The rate of change of an entry while the given symbols and letters change at the given rates."""

    def __init__(self, rates: Mapping[Part, Entry]) -> None:
        self._moving = set(rates)
        self._known: dict[Entry | Letter, Entry] = dict(rates)

    def __call__(self, entry: Entry) -> Entry:
        if entry not in self._known:
            self._known[entry] = self._of_block(entry) if isinstance(entry, Block) else self._of_scalar(entry)
        return self._known[entry]

    def _of_scalar(self, expr: Expr) -> Expr:
        if isinstance(expr, Atom):
            return self._of_meaning(expr, expr.meaning) if self._moving & all_parts(expr) else S.Zero
        if isinstance(expr, Kink):
            test, above, otherwise = expr.branches()
            return Cases(test, self(above), self(otherwise))
        if isinstance(expr, sympy.log) and isinstance(expr.args[0], sympy.cosh):
            return sympy.tanh(expr.args[0].args[0]) * self(expr.args[0].args[0])  # Bounded, unlike sinh and cosh.
        moving = [(k, rate) for k, argument in enumerate(expr.args) if (rate := self(argument)) is not S.Zero]
        return sympy.Add(*(_partial(expr, k) * rate for k, rate in moving))

    def _of_block(self, block: Block) -> Entry:
        terms: list[tuple[Word, Expr]] = []
        for word, coefficient in block.terms:
            terms.append((word, self(coefficient)))
            for k, letter in enumerate(word):
                terms += [(word[:k] + u + word[k + 1 :], coefficient * c) for u, c in self._of_letter(letter).terms]
        return words.collect(block.rows, block.columns, terms)

    def _of_letter(self, letter: Letter) -> Block:
        if letter.transposed:
            return words.transpose(self._of_letter(letter.flipped))
        if letter not in self._known:
            whole = words.block_of(letter)
            moves = self._moving & all_parts(whole)
            self._known[letter] = (
                self._of_meaning(whole, letter.meaning) if moves else Block(letter.rows, letter.columns)
            )
        return self._known[letter]

    def _of_meaning(self, entry: Entry, meaning: object) -> Entry:
        match meaning:
            case Trace(word):
                return words.trace(self._of_block(Block(word[0].rows, word[0].rows, ((word, S.One),))))
            case Inverse(of):
                return words.times(S.NegativeOne, words.times(entry, words.times(self(of), entry)))
            case Determinant(of):
                return entry * words.trace(words.times(words.inverse(of), self(of)))
            case Oracle(point, None, None, False):
                return oracle_gradient(point).inner(point.map(self))
            case Oracle(point, int(slot), None):
                return oracle_gradient(point, point.map(self)).entries[slot]
            case Eigenvalue():
                raise Unsupported("An eigenvalue of a matrix larger than 2 by 2 cannot be differentiated.")
        raise Unsupported("A class says nothing about the third derivatives of `F`.")


def _partial(expr: Expr, k: int) -> Expr:
    if expr.is_Add:
        return S.One
    if expr.is_Mul:
        return sympy.Mul(*expr.args[:k], *expr.args[k + 1 :])
    if expr.is_Pow:
        return expr.exp * expr.base ** (expr.exp - 1) if k == 0 else expr * sympy.log(expr.base)
    return expr.fdiff(k + 1)


def differentiate(expr: Expr, symbol: sympy.Symbol) -> Expr:
    return Derivative({symbol: S.One})(expr)


def along(expr: Expr, direction: Point) -> Expr:
    return Derivative({slot.key: rate for slot, rate in zip(direction.slots, direction.entries, strict=True)})(expr)


def gradient(expr: Expr, slots: tuple[Slot, ...]) -> Point:
    terms = [(term, all_parts(term)) for term in sympy.Add.make_args(expr)]
    shares = (sympy.Add(*(term for term, parts in terms if slot.key in parts)) for slot in slots)
    return Point(tuple(map(_partial_gradient, shares, slots)), slots)


def _partial_gradient(expr: Expr, slot: Slot) -> Entry:
    if not isinstance(slot.key, Letter):
        return differentiate(expr, slot.key) / slot.weight
    probe = Letter("#probe", slot.key.rows, slot.key.columns, slot.key.symmetric)
    linear = Derivative({slot.key: words.block_of(probe)})(expr)
    terms = []
    for atom in sorted(symbols_in(linear), key=str):
        if probe in all_parts(atom):
            terms.append((partner(atom, probe), differentiate(linear, atom)))
    result = words.collect(probe.rows, probe.columns, terms)
    return words.symmetric_part(result) if probe.symmetric else result


def partner(atom: Atom, letter: Letter) -> Word:
    """A word X with atom = <letter, X>."""
    if isinstance(atom.meaning, Trace):
        for word in (atom.meaning.word, words.reverse(atom.meaning.word)):
            if letter.flipped in word:
                k = word.index(letter.flipped)
                return word[k + 1 :] + word[:k]
    raise Unsupported("The gradient of a formula that holds `grad(F)` needs more than a class says.")


def jacobian(field: Array, slots: tuple[Slot, ...]) -> Array:
    """The matrix of the derivatives of a vector field."""
    if not field.is_whole and all(slot.weight == 1 for slot in slots):
        return Array.of(gradient(entry, slots).entries for entry in field.entries)
    letter = slots[0].key
    if len(slots) > 1 or not isinstance(letter, Letter) or letter.columns != 1:
        raise Unsupported("`hess` is a matrix only for real and vector vars.")
    probe = Letter("#image", letter.rows, 1)
    column = field.only if field.only.columns == 1 else words.transpose(field.only)  # The var may be one row.
    terms = []
    for word, coefficient in Derivative({letter: words.block_of(probe)})(column).terms:
        if word[-1] == probe:
            terms.append((word[:-1], coefficient))
        elif is_hessian(word[-1]) and probe in all_parts(words.block_of(word[-1])):
            if word[-1].meaning.direction.entries != (words.block_of(probe),):
                raise Unsupported("`hess` is a matrix only where an unknown `F` is taken at the vars, or a shift.")
            ((matrix, _),) = Oracle(word[-1].meaning.point, whole_hessian=True).entry().terms
            terms.append((word[:-1] + matrix, coefficient))
        else:
            terms += [(word + words.reverse(row), c) for row, c in _partial_gradient(coefficient, Slot(probe)).terms]
    return Array.single(words.collect(letter.rows, letter.rows, terms))
