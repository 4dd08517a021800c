"""A product of two positive definite letters has the eigenvalues of one symmetric matrix."""

from collections.abc import Callable, Iterator
from functools import reduce

from lyapsym.calculus import words
from lyapsym.calculus.conditions import Definite, Statement, parts_of
from lyapsym.calculus.matrices.identities import simplified
from lyapsym.calculus.matrices.quantities import Name, atoms_of, words_of
from lyapsym.calculus.matrices.restatement import Restated
from lyapsym.calculus.substitution import Substitution
from lyapsym.calculus.words import Block, Letter


def congruences(statement: Statement, show: Name, is_definite: Callable[[Block], bool]) -> Iterator[Restated]:
    """With R the root of the first letter, the second is `R*X*R` or `inv(R)*X*inv(R)`, and X is definite too."""
    parts = parts_of(statement.conclusion)
    letters = sorted((part for part in parts if isinstance(part, Letter) and part.meaning is None), key=repr)
    if len(letters) != 2 or not all(letter.symmetric and letter.rows == letters[0].rows for letter in letters):
        return
    first, second = map(words.block_of, letters)
    root = words.block_of(Letter(f"sqrt({show(first)})", first.rows, first.rows, symmetric=True))
    for side, undone in ((root, words.inverse(root)), (words.inverse(root), root)):
        middle = Letter(f"({show(reduce(words.times, (undone, second, undone)))})", first.rows, first.rows, True)
        value = reduce(words.times, (side, words.block_of(middle), side))
        substitution = Substitution({letters[0]: words.times(root, root), letters[1]: value})
        changed = statement.map(substitution).map(simplified)
        left = {letter.name for atom in atoms_of(changed.conclusion) for word in words_of(atom) for letter in word}
        is_spectral = left <= {middle.name, words.inverse(words.block_of(middle)).terms[0][0][0].name}
        if left and is_spectral and is_definite(first) and is_definite(second):
            orders = (Definite(root, strict=True), Definite(words.block_of(middle), strict=True))
            yield Restated(Statement((*changed.hypotheses, *orders), changed.conclusion), change=substitution)
            return
