"""The faces of the domain: one for each of its conditions on the vars."""

from functools import cached_property

from sympy import Expr, S

from lyapsym.calculus.conditions import Comparison, Condition, Definite, below, entries_of
from lyapsym.calculus.model import quadratic_form
from lyapsym.calculus.scalars import nodes
from lyapsym.calculus.simplify import fraction
from lyapsym.calculus.words import Atom, Block, Trace
from lyapsym.logic.findings import Finding, every
from lyapsym.logic.regularity import closure
from lyapsym.logic.setting import Setting


class Boundary:
    def __init__(self, setting: Setting) -> None:
        self._model, self._decider, self._regularity = setting.model, setting.decider, setting.regularity
        self._domain = setting.domain

    @cached_property
    def faces(self) -> list[Condition]:
        """Conditions on params alone are no faces. `n/d > 0` becomes `n*d > 0`: its guard is a face of its own."""
        faces = []
        for face in self._domain:
            if isinstance(face, Comparison) and face.relation != "==":
                numerator, denominator = fraction(face.gap)
                gap = numerator * denominator if self._model.moves(denominator) else face.gap
                face = below(0, gap**2) if face.relation == "!=" else Comparison(S.Zero, face.relation, gap)
            if any(map(self._model.moves, entries_of(face))):
                faces.append(face)
        return faces

    @cached_property
    def _enclosure(self) -> tuple[list[Condition], list[Condition], Finding]:
        closed: list[Condition] = [c for c in self._domain if not any(map(self._model.moves, entries_of(c)))]
        wild, proofs = [], []
        for face in self.faces:
            if continuous := self.continuous(face, closed):
                closed += closure([face])
                proofs.append(continuous)
            else:
                wild.append(face)
        return closed, wild, every(proofs)

    @property
    def closed(self) -> list[Condition]:
        """A closed set that holds the domain."""
        return self._enclosure[0]

    @property
    def wild(self) -> list[Condition]:
        """Faces that are continuous only where the earlier ones hold. With any of them, every face needs a barrier."""
        return self._enclosure[1]

    @property
    def finding(self) -> Finding:
        """That the other faces are continuous."""
        return self._enclosure[2]

    def continuous(self, face: Condition, where: list[Condition]) -> Finding:
        scalars = [quadratic_form(entry)[0] if isinstance(entry, Block) else entry for entry in entries_of(face)]
        return every(self._regularity.continuous(scalar, where, "domain") for scalar in scalars)

    def has_side(self, face: Condition) -> bool:
        """Whether a path may be kept off it by the way in which its formula changes."""
        return isinstance(face, Comparison) and face.relation != "==" and not self.wild

    def cleared(self, potential: Expr) -> tuple[Expr, Expr, Finding] | None:
        """N and Q, continuous up to the edge, such that potential <= c is N <= c*Q in the domain."""
        closed = self.closed
        if continuous := self._regularity.continuous(potential, closed, "Phi"):
            return potential, S.One, continuous
        numerator, denominator = fraction(potential)
        for sign in (1, -1):
            if positive := self._decider.prove(self._domain, below(0, sign * denominator), "the sign of a denominator"):
                parts = [self._regularity.continuous(part, closed, "Phi") for part in (numerator, denominator)]
                return (sign * numerator, sign * denominator, every([positive, *parts])) if all(parts) else None
        return None


def depth(face: Condition) -> tuple[Expr, Expr] | None:
    """How far inside the face a point is, as a quotient: for a matrix, its form over the square of a free vector."""
    if isinstance(face, Definite):
        return quadratic_form(face.block)
    return (face.gap, S.One) if isinstance(face, Comparison) and face.relation != "==" else None


def is_polynomial(expr: Expr) -> bool:
    def is_plain(node: Expr) -> bool:
        if isinstance(node, Atom):
            return isinstance(node.meaning, Trace) and all(letter.meaning is None for letter in node.meaning.word)
        return node.is_Atom or node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer and node.exp.p > 0)

    return all(map(is_plain, nodes(expr)))
