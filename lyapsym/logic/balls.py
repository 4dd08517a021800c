"""Formulas of a spec with no params, evaluated on balls of real numbers by Arb.

An undefined value compares as false with everything, so each test here asks for the inequality that it needs.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

import flint
import sympy
from flint import arb, arb_mat
from sympy import Expr

from lyapsym.calculus.conditions import Comparison
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.terms import to_term
from lyapsym.kernel.terms import Term, subterms
from lyapsym.logic.context import Context
from lyapsym.logic.theorem import Premises, Unproved, insist

MOST_COORDINATES = 12
_BITS = 128
_FAR = arb(2) ** 1000
"""Arb has no overflow: on a run that diverges, its exponents would grow to millions of digits."""
Vector = Sequence[arb]


@contextmanager
def precision() -> Iterator[None]:
    before, flint.ctx.prec = flint.ctx.prec, _BITS
    try:
        yield
    finally:
        flint.ctx.prec = before


def confirm(holds: object, claim: str) -> None:
    if not holds:
        raise Unproved(f"Interval arithmetic does not show {claim}.")


def ball_of(number: Expr) -> arb:
    insist(isinstance(number, sympy.Rational), "a rational number")
    return arb(flint.fmpq(int(number.p), int(number.q)))


def balls_of(numbers: Sequence[Expr], count: int) -> list[arb]:
    insist(len(numbers) == count, "a number for each coordinate")
    return list(map(ball_of, numbers))


def widened(centre: Vector, radii: Iterable[arb]) -> list[arb]:
    return [x + arb(0, radius.abs_upper()) for x, radius in zip(centre, radii, strict=True)]


def _power(base: arb, exponent: int) -> arb:
    """A whole power by repeated squaring, as Arb's own power has no value on a ball about 0."""
    if exponent < 2:
        return base if exponent == 1 else 1 / _power(base, -exponent) if exponent else arb(1)
    half = _power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def _choose(test: arb, above: arb, otherwise: arb) -> arb:
    return above if test > 0 else otherwise if test <= 0 else above.union(otherwise) + 0 * test


class Tape:
    """Several formulas in the same symbols, with their common parts worked out once."""

    def __init__(self, exprs: Iterable[Expr], symbols: Sequence[sympy.Symbol]) -> None:
        roots = list(map(to_term, exprs))
        self._places = {to_term(symbol): k for k, symbol in enumerate(symbols)}
        terms = [term for term in subterms(*roots) if term not in self._places]
        self._numbers = [arb.pi() if term.op == "pi" else arb(term.value) for term in terms if term.op in ("num", "pi")]
        leaves = [term for term in terms if term.op in ("num", "pi")]
        self._places |= {term: len(symbols) + k for k, term in enumerate(leaves)}
        self._size = len(self._places)
        self._steps: list[tuple[Callable[..., arb], int, int]] = []
        for term in (term for term in terms if term.op not in ("num", "pi")):
            insist(term.args, "formulas in the vars alone")
            self._places[term] = self._place(term, [self._places[argument] for argument in term.args])
        self._results = [self._places[root] for root in roots]

    def _step(self, operation: Callable[..., arb], first: int, second: int) -> int:
        self._steps.append((operation, first, second))
        return self._size + len(self._steps) - 1

    def _place(self, term: Term, parts: list[int]) -> int:
        joined = {"add": operator.add, "mul": operator.mul, "min": arb.min, "max": arb.max}
        if term.op in joined:
            return reduce(lambda a, b: self._step(joined[term.op], a, b), parts)
        if term.op == "pow" and term.args[1].op == "num" and term.args[1].value.q == 1:
            exponent = int(term.args[1].value)
            return self._step(lambda x, _: _power(x, exponent), *parts)
        if term.op == "pow":
            return self._step(lambda x, p: (p * x.log()).exp(), *parts)
        if term.op == "if":
            branches = self._step(lambda a, b: (a, b), parts[1], parts[2])
            return self._step(lambda test, pair: _choose(test, *pair), parts[0], branches)
        function = getattr(arb, {">": "__pos__", "abs": "__abs__"}.get(term.op, term.op))
        return self._step(lambda x, _: function(x), parts[0], parts[0])

    def __call__(self, point: Vector) -> list[arb]:
        values = [*point, *self._numbers]
        for operation, first, second in self._steps:
            values.append(operation(values[first], values[second]))
        return [values[place] for place in self._results]


class Jets:
    """C^1 functions of the vars. The mean of a Hessian along a segment of a box lies in its enclosure on that box.

    At a kink the enclosure holds both branches, and the gradient is a continuous choice between theirs.
    """

    def __init__(self, functions: Sequence[Expr], axes: Sequence[sympy.Symbol]) -> None:
        slopes = [differentiate(function, axis) for function in functions for axis in axes]
        self._size = len(axes)
        self._slopes = Tape([*functions[:1], *slopes], axes)
        self._bends = Tape((differentiate(slope, axis) for slope in slopes for axis in axes), axes)

    def slopes(self, box: Vector) -> tuple[arb, list[list[arb]]]:
        """The value of the first function, and the gradient of each."""
        value, *entries = self._slopes(box)
        return value, [entries[k : k + self._size] for k in range(0, len(entries), self._size)]

    def hessians(self, box: Vector) -> list[arb_mat]:
        entries, size = self._bends(box), self._size
        return [arb_mat(size, size, entries[k : k + size**2]) for k in range(0, len(entries), size**2)]


def axes_of(context: Context) -> list[sympy.Symbol] | None:
    """The coordinates, if the spec is one loss with one start, and few enough of them."""
    model = context.model
    is_plain = all(isinstance(slot.key, sympy.Symbol) and slot.weight == 1 for slot in model.slots)
    is_single = model.has_formula and not context.setting.params and context.start.point
    is_open = all(isinstance(face, Comparison) and face.relation != "==" for face in context.setting.domain)
    return (
        [slot.key for slot in model.slots]
        if is_plain and is_single and is_open and len(model.slots) <= MOST_COORDINATES
        else None
    )


class Space:
    """The start and the domain, in balls, of a spec for which `axes_of` gives coordinates."""

    def __init__(self, context: Context) -> None:
        axes, point = axes_of(context), context.start.point
        insist(axes, "one loss in a few coordinates, with one start")
        assert axes and point
        faces = [face for face in context.setting.domain if isinstance(face, Comparison)]
        self.axes, self.start = axes, Tape(point.entries, ())(())
        self.gaps = Tape((face.gap**2 if face.relation == "!=" else face.gap for face in faces), axes)
        self.identity = arb_mat(len(axes), len(axes), [int(a == b) for a in axes for b in axes])

    def holds(self, box: Vector) -> bool:
        """Whether the box lies inside the domain."""
        return all(abs(x) < _FAR for x in box) and all(gap > 0 for gap in self.gaps(box))


def require_step(premises: Premises, step: Expr) -> arb:
    """F is C^1 and not negative on the domain, the start is in it, and the step is positive and the spec's, if any."""
    context, own = premises.context, premises.context.setting.own_step
    premises.require(context.objective.sound, context.start.inside)
    insist(own is None or (own == step and not context.setting.step_guards), "the spec's own step")
    insist(ball_of(step) > 0, "a positive step")
    return ball_of(step)
