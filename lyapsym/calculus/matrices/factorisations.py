"""Restating a statement about a product, such as `B*A - I` or `U*V' - P*Q'`, in its residual and its factors' spectra.

The residual gets a letter of its own, and inequalities that hold for all matrices tie it to the factors.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, reduce

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.conditions import Condition, Junction, Statement, any_of, at_most, below, mapped
from lyapsym.calculus.matrices.pivots import block_function, grams, is_vector, pivots_in, rotations
from lyapsym.calculus.matrices.quantities import Name, OperatorNorm, atoms_in, atoms_of, extreme, word_block
from lyapsym.calculus.matrices.restatement import Restated, at_sums
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.words import Atom, Block, Entry, Letter, Trace, Word

WEYL = "Weyl's inequality: the singular values of two matrices differ by at most the norm of their difference"
PRODUCTS = "two products differ by at most the differences of their factors, times the others' operator norms"
LOW_RANK = "near a product of the same inner size, most of the residual lies in the spans of the factors"

Centres = Mapping[Letter, Block]
"""For some letters, the matrix from which a hypothesis measures their distance."""


def factorisations(
    statement: Statement, blocks: Sequence[Block], moving: frozenset[Letter], show: Name
) -> Iterator[Restated]:
    """A restatement in the residual of a product, which implies the statement. `moving` are the vars."""
    centres = _centres(statement, blocks, moving)
    for block in blocks:
        if not (sides := sides_of(block, moving)) or not any(letter.upright in statement.parts for letter in sides[0]):
            continue
        product, target = sides
        if len(target) == 1 and not centres:
            continue  # The residual can take the place of that letter.
        written = words.minus(word_block(product), _matrix(target, block))
        letter = Letter(f"({show(written)})", block.rows, block.columns, words.transpose(block) == block)
        residual = words.block_of(letter)
        fold = (
            _replacing(target, words.minus(word_block(product), residual))
            if target
            else _replacing(product, words.total([residual, words.identity(block.rows)]))
        )
        facts = [(WEYL, fact) for factor, centre in centres.items() for fact in singular_values(factor, centre)]
        facts += [(PRODUCTS, fact) for fact in distance_of_products(product, _matrix(target, block), centres, residual)]
        facts += [(LOW_RANK, fact) for fact in rank_of_residual(product, target, residual)]
        yield Restated(
            Statement(tuple(_shorter(h, fold) for h in statement.hypotheses), _shorter(statement.conclusion, fold)),
            frozenset([letter]),
            tuple(other for other in blocks if other != block),
            fold,
            tuple(facts),
        )
        return


def _shorter(condition: Condition, fold: Callable[[Entry], Entry]) -> Condition:
    """Each comparison is folded if that leaves it fewer traces."""
    if isinstance(condition, Junction):
        return Junction(condition.op, tuple(_shorter(part, fold) for part in condition.parts))
    return min(condition, mapped(condition, fold), key=lambda form: len(atoms_of(form)))


def _matrix(word: Word, like: Block) -> Entry:
    return word_block(word) if word else words.identity(like.rows)


def sides_of(block: Block, moving: frozenset[Letter]) -> tuple[Word, Word] | None:
    """A product of vars and a product of other matrices, which may be empty, if the block is their difference."""
    if sorted(c for _, c in block.terms if c.is_Integer) != [-1, 1] or len(block.terms) != 2:
        return None
    target, product = sorted((word for word, _ in block.terms), key=lambda word: any(x.upright in moving for x in word))
    is_plain = not any(x.meaning or is_vector(x) for x in product + target) and not all(x.symmetric for x in product)
    is_apart = all(x.upright in moving for x in product) and not any(x.upright in moving for x in target)
    is_diagonal = any(block_function(block, pivot, S.One) is not None for pivot in pivots_in([product]))
    return (product, target) if len(product) > 1 and is_plain and is_apart and not is_diagonal else None


def _centres(statement: Statement, blocks: Sequence[Block], moving: frozenset[Letter]) -> Centres:
    measured, found = set(atoms_of(*statement.hypotheses)), dict[Letter, Block]()
    for block in blocks:
        for word, sign in block.terms if set(atoms_in(words.inner(block, block))) <= measured else ():
            if len(word) == 1 and word[0] in moving and not word[0].symmetric and sign in (1, -1):
                centre = words.minus(word_block(word), words.times(sign, block))
                if len(centre.terms) == 1 and _is_simple(*centre.terms[0]):
                    found.setdefault(word[0], centre)
    return found


def _is_simple(word: Word, scale: Expr) -> bool:
    return (
        bool(scale.is_Rational) and len(word) <= 1 and not any(x.symmetric or x.meaning or is_vector(x) for x in word)
    )


def _replacing(old: Word, new: Block) -> Callable[[Entry], Entry]:
    """Puts `new`, which equals `old` and has no word that holds it, for `old` within each trace."""

    @cache
    def of_word(word: Word, size: words.Size) -> Expr:
        for turn in rotations(word):
            if turn[: len(old)] == old:
                rest = turn[len(old) :]
                return of_entry(words.trace(words.times(new, word_block(rest)) if rest else new))
        return words.trace_of(word, size)

    def of_entry(entry: Entry) -> Entry:
        if isinstance(entry, Block):
            return entry
        traces = {atom: atom.meaning.word for atom in atoms_in(entry) if isinstance(atom.meaning, Trace)}
        changed = entry.xreplace({atom: of_word(word, word[0].rows) for atom, word in traces.items()})
        return entry if changed == entry else at_sums(changed, expand)

    return of_entry


def _norm(block: Entry) -> Expr:
    return sympy.sqrt(words.inner(block, block))


def _operator_norm(simple: Block) -> Expr:
    ((word, scale),) = simple.terms
    return abs(scale) * (Atom(OperatorNorm(word[0].upright)) if word else 1)


def singular_values(letter: Letter, centre: Block) -> Iterator[Condition]:
    ((word, scale),), distance = centre.terms, _norm(words.minus(words.block_of(letter), centre))
    yield at_most(Atom(OperatorNorm(letter)), _operator_norm(centre) + distance)
    for side, pivot in enumerate(grams(letter)):
        least = abs(scale) * (sympy.sqrt(extreme(grams(word[0])[side], -1)) if word else 1)
        yield at_most(least, sympy.sqrt(extreme(pivot, -1)) + distance)


def distance_of_products(product: Word, target: Entry, centres: Centres, residual: Block) -> Iterator[Condition]:
    """Bounds the residual by moving one factor at a time away from its centre."""
    if all(letter.upright in centres for letter in product):
        near = [words.transpose(centres[x.upright]) if x.transposed else centres[x] for x in product]
        distances = [_norm(words.minus(words.block_of(x), c)) for x, c in zip(product, near, strict=True)]
        sizes = list(map(_operator_norm, near))
        spread = sympy.Mul(*(size + r for size, r in zip(sizes, distances, strict=True))) - sympy.Mul(*sizes)
        yield at_most(_norm(residual), expand(spread) + _norm(words.minus(reduce(words.times, near), target)))


def rank_of_residual(product: Word, target: Word, residual: Block) -> Iterator[Condition]:
    """For E = X Y - P Q, where s^2 = a b and these are the least eigenvalues of X'X and Y Y', and |E| <= s/2.

    Split E into blocks along the columns of X and the rows of Y. The first block of P Q has singular values of at
    least s/2, and P Q has no more rank than that block. So its Schur complement is 0, which gives
    |E22| <= 2 |E12| |E21| / s, and |E22|^2 <= (|E12|^2 + |E21|^2)/4. The other blocks show in X'E and E Y'.
    """
    if len(product) == len(target) == 2 and product[0].columns == target[0].columns:
        x, y = product
        if not (x.symmetric or y.symmetric):
            a, b, size = extreme(grams(x)[0], -1), extreme(grams(y)[1], -1), _norm(residual) ** 2
            left = _norm(words.times(words.block_of(x.flipped), residual)) ** 2
            right = _norm(words.times(residual, words.block_of(y.flipped))) ** 2
            yield any_of([below(a * b, 4 * size), at_most(4 * a * b * size, 5 * (b * left + a * right))])
