"""A loss as a sum of ridge functions and quadratics, with its constraint set and its start."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, product

from flint import fmpq, fmpq_mat

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.derivative import derivative
from lyapsym.kernel.terms import Term, add, num, subterms, var
from lyapsym.language.problem import Problem, Written
from lyapsym.language.summands import Cut, is_cut, summands
from lyapsym.language.typed_text import compared, conjuncts, squared
from lyapsym.logic.algorithms.concrete.ridges import Quadratic, Reader, Sum, column, exact
from lyapsym.logic.algorithms.examples.scalars import has_open_power

_MOST_SIGNS = 10
_PLAIN = {"num", "var", "add", "mul", "pow", "abs", ">=", ">", "=="}


def is_semidefinite(matrix: fmpq_mat) -> bool:
    """The roots of its characteristic polynomial are real, so none is negative just if the signs alternate."""
    return all(coefficient >= 0 for coefficient in (-matrix).charpoly().coeffs())


class Shape:
    """A spec's loss, constraint set and start, read into exact numbers."""

    def __init__(self, problem: Problem) -> None:
        assert problem.method
        self.problem, self.reader = problem, Reader(problem)
        self._sums = [(term, self.reader.sum(term)) for term in summands(problem)]  # A term may stand twice.
        self.whole, self.size = self.part("F", "none"), len(self.reader.point)
        self.profiles = list(dict.fromkeys(ridge.profile for ridge in self.whole.ridges))
        self.identity = fmpq_mat([[int(i == j) for i in range(self.size)] for j in range(self.size)])
        self.start = self._terms(problem.start)
        self._radii: list[fmpq] = []
        """The radii of balls that hold the constraint set, and are not among its faces."""
        self.faces = list(self._faces())
        """The constraint set is where these concave quadratics are not negative."""

    def part(self, name: str, cut: Cut) -> Sum:
        """F, or its part S or h."""
        sums = [x for term, x in self._sums if name == "F" or is_cut(self.problem, term, cut) == (name == "h")]
        ridges, quadratics = [x for each in sums for x in each.ridges], [x for each in sums for x in each.quadratics]
        return Sum(ridges, quadratics, [x for each in sums for x in each.lengths])

    def _terms(self, lines: Sequence[Written]) -> list[Term]:
        """The conditions in these lines that use only the vars, arithmetic and `abs`. The others are left out."""
        found = [self.reader.terms.term(part) for item in lines for part in conjuncts(item.expr)]
        flat = chain.from_iterable(term.args if term.op == "and" else (term,) for term in found)
        own = (term for term in flat if term.names <= {*self.reader.point} and not has_open_power(term))
        return [term for term in own if all(x.op in _PLAIN for x in subterms(term))]

    def _faces(self) -> Iterator[Quadratic]:
        constraint = self.problem.method and self.problem.method.constraint
        if constraint and not constraint.conditions:
            raise Unsupported("On a formula, the constraint set must be written out.")
        for part in (part for item in (constraint.conditions if constraint else ()) for part in conjuncts(item.expr)):
            left, right = part.args
            if left.op == "norm" and exact(self.reader.terms.term(right)) >= 0:
                part = compared(squared(left), str(part.value), squared(right))
            if left.op in ("abs", "norm1") and part.value == "<=":
                inner, limit = self.reader.terms.array(left.args[0]), self.reader.terms.term(right)
                if len(inner) > _MOST_SIGNS:
                    raise Unsupported(f"A bound on `norm1` is covered for at most {_MOST_SIGNS} entries.")
                gaps = [limit - add(each) for each in product(*((x, -x) for x in inner))]
                self._radii += [exact(limit)] if inner == tuple(map(var, self.reader.point)) else []
            elif (term := self.reader.terms.term(part)).op in (">=", "=="):
                gaps = [term.args[0], *[-term.args[0]] * (term.op == "==")]
            else:
                raise Unsupported("The constraint set is not plainly closed and convex.")
            for face in map(self.reader.quadratic, gaps):
                if any(face.hessian.entries()) and not is_semidefinite(-face.hessian):
                    raise Unsupported("The constraint set is not plainly closed and convex.")
                yield face

    @cached_property
    def first(self) -> fmpq_mat | None:
        """The start, where the spec fixes each entry."""
        pins = {}
        for term in (term for term in self.start if term.op == "==" and len(term.names) == 1 and term.is_polynomial):
            (name,) = term.names
            if not (slope := derivative(term.args[0], var(name))).names and exact(slope):
                pins[name] = -exact(term.args[0], {name: num(0)}) / exact(slope)
        return column([pins[name] for name in self.reader.point]) if len(pins) == self.size else None

    @cached_property
    def box(self) -> fmpq | None:
        """The square of the diameter of a box or a ball around the set."""
        lows, highs, found = dict[int, fmpq](), dict[int, fmpq](), [4 * radius**2 for radius in self._radii]
        for face in self.faces:
            used, bend = [k for k, x in enumerate(face.slope.entries()) if x], -face.hessian[0, 0]
            if bend and face.hessian == -self.identity * bend:
                found.append(8 * max(face.value(face.slope / bend), fmpq(0)) / bend)
            elif len(used) == 1 and not any(face.hessian.entries()):
                (lows if face.slope[used[0], 0] > 0 else highs)[used[0]] = -face.constant / face.slope[used[0], 0]
        if len(lows) == len(highs) == self.size:
            found.append(sum((highs[k] - lows[k]) ** 2 for k in lows))
        for face in self.faces if len(lows) == self.size else ():  # A simplex: a corner, cut off by one face.
            if not any(face.hessian.entries()) and all(x < 0 for x in face.slope.entries()):
                reach = face.value(column([lows[k] for k in range(self.size)])) / max(face.slope.entries())
                found.append(2 * reach**2)
        return min(found, default=None)
