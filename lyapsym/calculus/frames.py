"""Giving letters coordinates, which turns a statement into a scalar goal.

Inner products are unchanged by rotation, so the first vector may be written in one coordinate, the second in two,
and so on: what holds in that frame holds in every dimension. Matrices get coordinates only at a fixed size.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce

import sympy
from sympy import Expr, S

from lyapsym.calculus import conditions, words
from lyapsym.calculus.arrays import Array, Eigenvalue
from lyapsym.calculus.conditions import Comparison, Condition, Definite, Junction, Statement, at_most, equal
from lyapsym.calculus.points import Oracle
from lyapsym.calculus.scalars import symbols_in
from lyapsym.calculus.substitution import Part
from lyapsym.calculus.terms import condition_term, to_term
from lyapsym.calculus.words import Atom, Block, Constant, Determinant, Entry, Inverse, Letter, Trace, Word
from lyapsym.kernel.definedness import defined
from lyapsym.kernel.goal import Goal
from lyapsym.kernel.terms import TRUE, Term, add, negate, substitute
from lyapsym.language.problem import Size

Name = Callable[[Entry], str]


class Frame:
    """`lengths` says how many coordinates each size has. `values` replaces scalars, such as sizes."""

    def __init__(
        self, letters: dict[Letter, Array], lengths: Mapping[Size, int], values: dict[Expr, Expr], name: Name
    ) -> None:
        self.letters, self.lengths, self.values, self._name = letters, {1: 1, **lengths}, values, name
        self.facts: list[Condition] = []
        """What holds of the coordinates, by their construction."""
        self._eigenvalues: dict[Atom, tuple[Array, list[Condition]]] = {}

    def scalar(self, expr: Expr) -> Expr:
        for atom in sorted((symbol for symbol in symbols_in(expr) if isinstance(symbol, Atom)), key=str):
            if atom not in self.values:
                self.values[atom] = self._atom(atom)
        return expr.xreplace(self.values)

    def dense(self, entry: Entry) -> Array:
        if not isinstance(entry, Block):
            return Array.single(self.scalar(entry))
        terms = [self._word(word, entry.rows).scaled(self.scalar(c)) for word, c in entry.terms]
        return Array.sum([self._zero(entry.rows, entry.columns), *terms])

    def array(self, array: Array) -> Array:
        grids = [[self.dense(entry).grid for entry in row] for row in array.grid]
        return Array.of(sum(lines, ()) for row in grids for lines in zip(*row, strict=True))

    def condition(self, condition: Condition) -> Condition:
        if isinstance(condition, Definite):
            return conditions.semidefinite(self.dense(condition.block), condition.strict)
        if isinstance(condition, Junction):
            return Junction(condition.op, tuple(map(self.condition, condition.parts)))
        return conditions.mapped(condition, self.scalar)

    def hypotheses(self, given: Iterable[Condition]) -> list[Condition]:
        """Call this last: the other formulas may add facts."""
        converted = [*map(self.condition, given), *self.facts]
        return [c for c in dict.fromkeys(conditions.conjuncts(*converted)) if not _is_trivial(c)]

    def goal(self, statement: Statement, sizes: Iterable[str], residuals: Iterable[Expr] = ()) -> Goal:
        conclusion = self.condition(statement.conclusion)
        hypotheses = self.hypotheses(statement.hypotheses)
        present = {part.name for part in conditions.parts_of(conclusion, *hypotheses)}
        integers = sorted(present.intersection(sizes))
        hypotheses += [at_most(1, sympy.Symbol(size)) for size in integers]
        *given, claim = self._terms([*hypotheses, conclusion], statement)
        return Goal(
            tuple(given),
            claim,
            frozenset(integers),
            tuple(to_term(self.scalar(residual)) for residual in residuals),
        )

    def _terms(self, converted: list[Condition], statement: Statement) -> Iterator[Term]:
        """An eigenvalue in a branch is undefined where its matrix is, and its facts must not rule such points out."""
        sure = conditions.sure_parts([statement.conclusion, *statement.hypotheses]) if self._eigenvalues else set()
        partial: dict[Term, Term] = {}
        excuses: dict[Condition, Term] = {}
        for atom, (matrix, facts) in self._eigenvalues.items():
            entries = substitute(add(map(to_term, matrix.entries)), partial)
            if atom not in sure and (exists := defined(entries)) is not TRUE:
                symbol = to_term(self.values[atom])
                partial[symbol] = symbol + 0 * entries
                excuses |= dict.fromkeys(conditions.conjuncts(*facts), negate(exists))
        for condition in converted:
            term = substitute(condition_term(condition), partial) if partial else condition_term(condition)
            yield Term("or", (excuses[condition], term)) if condition in excuses else term

    def _zero(self, rows: Size, columns: Size) -> Array:
        return Array.of([S.Zero] * self.lengths.get(columns, 1) for _ in range(self.lengths.get(rows, 1)))

    def _word(self, word: Word, size: Size) -> Array:
        return reduce(Array.__matmul__, map(self._letter, word)) if word else Array.identity(self.lengths[size])

    def _letter(self, letter: Letter) -> Array:
        if letter.transposed:
            return self._letter(letter.flipped).transpose()
        if letter not in self.letters:
            match letter.meaning:
                case Inverse(of):
                    self.letters[letter] = self.dense(of).inverse()
                case Constant(entries):
                    self.letters[letter] = Array.of(entries.tolist())
                case _:
                    return self._zero(letter.rows, letter.columns)
        return self.letters[letter]

    def _atom(self, atom: Atom) -> Expr:
        match atom.meaning:
            case Trace(word):
                half = len(word) // 2
                if word[0].rows != 1 and half:
                    return self._word(words.reverse(word[:half]), 1).inner(self._word(word[half:], 1))
                return self._word(word, 1).trace()
            case Determinant(of):
                return self.dense(of).determinant()
            case Eigenvalue(of, sign):
                return self._eigenvalue(self.array(of), sign, atom)
        return sympy.Symbol(self._name(atom))

    def _eigenvalue(self, matrix: Array, sign: int, atom: Atom) -> Expr:
        if len(matrix.grid) <= 2:
            return matrix.extreme_eigenvalue(sign)
        value = sympy.Symbol(self._name(atom))
        gap = (Array.identity(len(matrix.grid)).scaled(value) - matrix).scaled(S.One * sign)
        facts = [conditions.semidefinite(gap, strict=False), equal(gap.determinant(), 0)]
        self.facts += facts
        self._eigenvalues[atom] = matrix, facts
        return value


def _is_trivial(condition: Condition) -> bool:
    return (
        isinstance(condition, Comparison) and condition.relation in ("<=", "==") and condition.left == condition.right
    )


def needs_matrices(parts: set[Part], stated: Iterable[Condition]) -> bool:
    """Whether the statement has a whole matrix, so that no rotation reduces it to a few coordinates."""
    meanings = [getattr(part, "meaning", None) for part in parts]
    return (
        any(isinstance(part, Letter) and part.columns != 1 for part in parts)
        or any(isinstance(meaning, Constant | Determinant) for meaning in meanings)
        or any(isinstance(meaning, Eigenvalue) and meaning.of.is_whole for meaning in meanings)
        or any(isinstance(entry, Block) for entry in conditions.entries_of(*stated))
    )


def rotated_frame(
    vectors: list[Letter], parts: set[Part], hypotheses: Iterable[Condition], name: Name, sizes: Mapping[str, int]
) -> Frame:
    """The frame in which each of `vectors` has one coordinate more than the one before, up to its size."""
    values = _loose_products(vectors, parts, name)
    loose = {letter.upright for atom in values for letter in atom.meaning.word if _is_curvature(letter)}
    vectors = [letter for letter in vectors if letter not in loose]
    counts = Counter(letter.rows for letter in vectors)
    lengths = {size: min(sizes.get(size, k) if isinstance(size, str) else size, k) for size, k in counts.items()}
    values |= {sympy.Symbol(size): sympy.Integer(n) for size, n in sizes.items()}
    frame, rank = Frame({}, lengths, values, name), Counter[Size]()
    for letter in vectors:
        rank[letter.rows] += 1
        label, length = name(words.block_of(letter)), lengths[letter.rows]
        entries = [sympy.Symbol(f"{label}[{k + 1}]") if k < rank[letter.rows] else S.Zero for k in range(length)]
        if rank[letter.rows] == 1:
            entries[0] = _length(letter, sympy.Symbol(entries[0].name, nonnegative=True), hypotheses)
            frame.facts += [at_most(0, entries[0])] if entries[0].is_Symbol else []
        frame.letters[letter] = Array.of([entry] for entry in entries)
    return frame


def _length(letter: Letter, symbol: Expr, hypotheses: Iterable[Condition]) -> Expr:
    """The rational norm that a hypothesis fixes, or else the symbol."""
    norm = sympy.sqrt(
        words.inner(words.block_of(letter), words.block_of(letter)).xreplace(conditions.pinned_values(hypotheses))
    )
    return norm if norm.is_Rational else symbol


def _is_curvature(letter: Letter) -> bool:
    return isinstance(letter.meaning, Oracle) and letter.meaning.direction is not None


def _loose_products(vectors: list[Letter], parts: set[Part], name: Name) -> dict[Expr, Expr]:
    """An unknown Hessian's image that is in one product only needs no coordinates: the product is a free scalar."""
    traces = [part for part in parts if isinstance(part, Atom) and isinstance(part.meaning, Trace)]
    values = {}
    for letter in filter(_is_curvature, vectors):
        uses = [atom for atom in traces for x in atom.meaning.word if x.upright == letter]
        if len(uses) == 1 and sum(map(_is_curvature, uses[0].meaning.word)) == 1:
            values[uses[0]] = sympy.Symbol(name(uses[0]))
    return values


def fixed_frame(letters: list[Letter], sizes: Mapping[Size, int], name: Name) -> Frame:
    """Every entry of every letter, at these sizes."""
    values = {sympy.Symbol(size): sympy.Integer(n) for size, n in sizes.items() if isinstance(size, str)}
    frame = Frame({}, sizes, values, name)
    for letter in letters:
        label, rows, columns = name(words.block_of(letter)), frame.lengths[letter.rows], frame.lengths[letter.columns]
        frame.letters[letter] = Array.of(
            (_entry(label, i, j, letter) for j in range(1, columns + 1)) for i in range(1, rows + 1)
        )
    return frame


def _entry(label: str, i: int, j: int, letter: Letter) -> Expr:
    i, j = sorted((i, j)) if letter.symmetric else (i, j)
    return sympy.Symbol(f"{label}[{i}]" if letter.columns == 1 else f"{label}[{i}, {j}]")
