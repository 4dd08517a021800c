"""Exact rewritings of determinants and extreme eigenvalues, towards those of single letters."""

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.arrays import Eigenvalue
from lyapsym.calculus.matrices.pivots import pivots_in
from lyapsym.calculus.matrices.quantities import atoms_in, extreme
from lyapsym.calculus.words import Atom, Block, Constant, Determinant, Entry, Inverse, Letter


def simplified(entry: Entry) -> Entry:
    if isinstance(entry, Block):
        return Block(entry.rows, entry.columns, tuple((word, simplified(c)) for word, c in entry.terms))
    return entry.xreplace({atom: _atom(atom) for atom in atoms_in(entry)})


def _atom(atom: Atom) -> Expr:
    match atom.meaning:
        case Determinant(of):
            return _determinant(of)
        case Eigenvalue(of, sign) if len(of.entries) == 1 and of.is_whole:
            terms = dict(of.only.terms)
            shift, *others = terms.pop((), S.Zero), *terms.items()
            if not others:
                return shift
            word, scale = others[0]
            if len(others) == 1 and scale.is_Rational and word in pivots_in([word]):
                return shift + scale * extreme(word, sign if scale > 0 else -sign)
    return atom


def _determinant(block: Block) -> Expr:
    if len(block.terms) == 1:
        ((word, scale),) = block.terms
        if (scale.is_Rational and scale > 0) and all(letter.rows == letter.columns for letter in word):
            return scale ** words.size_value(block.rows) * sympy.Mul(*(_of_letter(letter.upright) for letter in word))
    return Atom(Determinant(block))


def _of_letter(letter: Letter) -> Expr:
    if isinstance(letter.meaning, Inverse):
        return 1 / _determinant(letter.meaning.of)
    return (
        letter.meaning.entries.det()
        if isinstance(letter.meaning, Constant)
        else Atom(Determinant(words.block_of(letter)))
    )
