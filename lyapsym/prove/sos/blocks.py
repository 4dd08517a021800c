"""The unknowns of an identity: one Gram matrix for each block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import comb

from lyapsym.kernel.polynomials import Polynomial
from lyapsym.prove.sos.facts import Fact, Semidefinite, Vector


@dataclass(frozen=True, eq=False)
class Block:
    """A fact times a sum of squares of combinations of the basis.

    With a matrix M, the basis holds vectors and the square of v is v'Mv. Without one, the vectors have length 1.
    """

    fact: Fact
    pivotal: bool
    basis: tuple[Vector, ...]
    matrix: Semidefinite | None = None

    def products(self) -> Iterator[Polynomial]:
        """The coefficient of each entry of the Gram matrix, by rows of its lower triangle."""
        weight = self.fact.polynomial
        for i, vector in enumerate(self.basis):
            if self.matrix is None:
                left = weight * vector[0]
                yield from (left * other for (other,) in self.basis[: i + 1])
            else:
                image = [weight * dot(row, vector) for row in self.matrix.rows]
                yield from (dot(image, other) for other in self.basis[: i + 1])

    def combination(self, coefficients: Sequence[object]) -> Vector:
        used = [
            (coefficient, vector) for coefficient, vector in zip(coefficients, self.basis, strict=True) if coefficient
        ]
        return tuple(sum(c * vector[k] for c, vector in used) for k in range(len(self.basis[0])))

    def restricted(self, combinations: Sequence[Sequence[object]]) -> "Block":
        return replace(self, basis=tuple(map(self.combination, combinations)))


def dot(left: Sequence[Polynomial], right: Sequence[Polynomial]) -> Polynomial:
    return sum((a * b for a, b in zip(left, right, strict=True) if b), left[0] * 0)


def entry_count(blocks: Sequence[Block]) -> int:
    return sum(comb(len(block.basis) + 1, 2) for block in blocks)
