"""The symbols that stand for atoms in a goal, named so that the goal can be read."""

import sympy
from sympy import Expr

from lyapsym.calculus import words
from lyapsym.calculus.matrices.quantities import (
    AnyEigenvalue,
    Element,
    LogDeterminant,
    Name,
    OperatorNorm,
    Total,
    atoms_in,
    is_letter_norm,
    word_block,
)
from lyapsym.calculus.words import Atom, Block, Trace


class Names:
    def __init__(self, show: Name) -> None:
        self._show = show
        self._values: dict[Atom, Expr] = {}
        self._taken: set[str] = set()

    def value(self, atom: Atom) -> Expr:
        """A symbol of the atom's own, or its square. A norm is known to sympy as non-negative."""
        if atom not in self._values:
            name, norm_power = self._name(atom)
            while name in self._taken:
                name += "'"
            self._taken.add(name)
            self._values[atom] = (
                sympy.Symbol(name, nonnegative=True) ** norm_power if norm_power else sympy.Symbol(name)
            )
        return self._values[atom]

    def _name(self, atom: Atom) -> tuple[str, int]:
        """The name, and k if the atom is the kth power of a norm of that name. Otherwise k is 0."""
        show = self._show
        match atom.meaning:
            case Trace(word) if is_letter_norm(atom):
                name = show(words.block_of(word[0].upright))
                return f"norm{name}" if name.startswith("(") else f"norm({name})", 2
            case Total(_, Block() as root):
                return f"norm({show(root)})", 2
            case Total(value):
                return f"({show(value.xreplace({part: self.value(part) for part in atoms_in(value)}))})", 0
            case OperatorNorm(of):
                return f"operator_norm({show(words.block_of(of))})", 1
            case AnyEigenvalue(pivot, index):
                return f"lambda_{index}({show(word_block(pivot))})", 0
            case LogDeterminant(of):
                return f"log(det({show(of)}))", 0
            case Element(word, index):
                return f"({show(word_block(word))})[{index}]", 0
        name = show(atom)
        return f"({name})" if name.endswith("^2") else name, 0
