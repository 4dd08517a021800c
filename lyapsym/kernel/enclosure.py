"""Intervals that hold the values of terms, wherever these are defined.

Arb is poor on wide balls, so an interval is a pair of exact endpoints and Arb only sees points. The lower endpoint
may be -infinity and the upper one +infinity. Neither is ever NaN.
"""

from collections.abc import Callable, Mapping
from functools import partial, reduce

from flint import arb

from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.polynomials import is_integer
from lyapsym.kernel.terms import ONE, RELATIONS, Term
from lyapsym.kernel.work import spend

Interval = tuple[arb, arb]
Box = Mapping[Term, Interval]
"""Bounds on some terms, most often variables."""

_ZERO, _ONE, INFINITY = arb(0), arb(1), arb.pos_inf()
LINE: Interval = (-INFINITY, INFINITY)


class Empty(Exception):
    """No point satisfies the bounds."""


def around(ball: arb) -> Interval:
    return _down(ball), _up(ball)


def _down(ball: arb) -> arb:
    return ball.lower() if ball.is_finite() else LINE[0]


def _up(ball: arb) -> arb:
    return ball.upper() if ball.is_finite() else INFINITY


def meet(a: Interval, b: Interval) -> Interval:
    low, high = max(a[0], b[0]), min(a[1], b[1])
    if low > high:
        raise Empty
    return low, high


def plus(a: Interval, b: Interval) -> Interval:
    return _down(a[0] + b[0]), _up(a[1] + b[1])


def minus(a: Interval) -> Interval:
    return -a[1], -a[0]


def times(a: Interval, b: Interval) -> Interval:
    (p, q), (r, s) = a, b
    if q <= _ZERO:
        return a if p >= _ZERO else minus(times(minus(a), b))
    if s <= _ZERO:
        return b if r >= _ZERO else minus(times(a, minus(b)))
    if p >= _ZERO:
        return _down(p * r if r >= _ZERO else q * r), _up(q * s)
    if r >= _ZERO:
        return _down(p * s), _up(q * s)
    return min(_down(p * s), _down(q * r)), max(_up(p * r), _up(q * s))


def _inverse(a: Interval) -> Interval:
    if a[0] >= _ZERO or a[1] <= _ZERO:
        return _down(1 / a[1]), _up(1 / a[0])
    return LINE


def _absolute(a: Interval) -> Interval:
    return max(a[0], -a[1], _ZERO), max(-a[0], a[1])


def _rising(function: Callable[[arb], arb], a: Interval, values: Interval = LINE) -> Interval:
    return max(_down(function(a[0])), values[0]), min(_up(function(a[1])), values[1])


def integer_power(a: Interval, exponent: int) -> Interval:
    if exponent < 0:
        return _inverse(integer_power(a, -exponent))
    if exponent % 2:
        return _rising(lambda x: x**exponent, a)
    return _rising(lambda x: x**exponent, _absolute(a), (_ZERO, INFINITY))


def _exp(a: Interval) -> Interval:
    return _rising(arb.exp, a, (_ZERO, INFINITY))


def _wave(function: Callable[[arb], arb], crest: float, a: Interval) -> Interval:
    """The range of sin or cos on `a`. The function is (-1)^k at (crest + k)*pi, and monotone in between."""
    first, last = _down(a[0] / arb.pi() - crest), _up(a[1] / arb.pi() - crest)
    if not (last - first < 2 and abs(first) < 2**40):
        return -_ONE, _ONE
    turns = range(int(first.ceil().unique_fmpz()), int(last.floor().unique_fmpz()) + 1)
    values = [*around(function(a[0])), *around(function(a[1])), *(-_ONE if k % 2 else _ONE for k in turns)]
    return max(min(values), -_ONE), min(max(values), _ONE)


_OPERATIONS: dict[str, Callable[..., Interval]] = {
    **{
        name: partial(_rising, getattr(arb, name), values=(-_ONE, _ONE) if function.height is ONE else LINE)
        for name, function in FUNCTIONS.items()
        if function.is_rising
    },
    "pi": lambda: around(arb.pi()),
    "add": lambda *parts: reduce(plus, parts),
    "mul": lambda *parts: reduce(times, parts),
    "min": lambda *parts: (min(a[0] for a in parts), min(a[1] for a in parts)),
    "max": lambda *parts: (max(a[0] for a in parts), max(a[1] for a in parts)),
    "pow": lambda a, p: _exp(times(p, _rising(arb.log, a))) if a[1] > _ZERO else (_ZERO, _ZERO),
    "exp": _exp,
    "sin": lambda a: _wave(arb.sin, 0.5, a),
    "cos": lambda a: _wave(arb.cos, 0, a),
    "tan": lambda a: times(_wave(arb.sin, 0.5, a), _inverse(_wave(arb.cos, 0, a))),
    "cosh": lambda a: _rising(arb.cosh, _absolute(a), (_ONE, INFINITY)),
    "abs": _absolute,
}


class Enclosure:
    """Encloses terms over the points where each term of `box` is defined and in its bounds. May raise `Empty`."""

    def __init__(self, box: Box) -> None:
        self.box = box
        self._known: dict[Term, Interval] = {}

    def __call__(self, term: Term) -> Interval:
        interval = self._known.get(term)
        if interval is None:
            spend(term.cost + 3 * len(term.args))
            interval = self._compute(term)
            if term in self.box:
                interval = meet(interval, self.box[term])
            self._known[term] = interval
        return interval

    def _compute(self, term: Term) -> Interval:
        if term.op == "num":
            return around(arb(term.value))
        if term.op in ("var", "if"):
            return LINE
        if term.op == "pow" and is_integer(term.args[1]):
            return integer_power(self(term.args[0]), int(term.args[1].value))
        return _OPERATIONS[term.op](*map(self, term.args))

    def rules_out(self, condition: Term) -> bool:
        """Whether intervals show that the condition is true at none of the points."""
        spend(1)
        if condition.op not in RELATIONS:
            return (any if condition.op == "and" else all)(map(self.rules_out, condition.args))
        return violates(self(condition.args[0]), condition.op)


def violates(values: Interval, relation: str) -> bool:
    """Whether `value relation 0` is false for all the values."""
    low, high = values
    if relation == "!=":
        return low >= _ZERO >= high
    return high < _ZERO or (relation == ">" and high <= _ZERO) or (relation == "==" and low > _ZERO)


def bounds(conditions: list[Term]) -> dict[Term, Interval]:
    """The bounds that can be read off true conditions: `1 - 2*x >= 0` bounds `1 - 2*x`, `-2*x` and `x`."""
    box: dict[Term, Interval] = {}
    anywhere = Enclosure({})
    for condition in conditions:
        if condition.op not in (">=", ">", "=="):
            continue
        term, interval = condition.args[0], (_ZERO, _ZERO if condition.op == "==" else INFINITY)
        while True:
            box[term] = interval = meet(interval, box.get(term, LINE))
            moving = [index for index, part in enumerate(term.args) if part.names]
            if term.op not in ("add", "mul") or len(moving) != 1:
                break
            rest = anywhere(Term(term.op, term.args[: moving[0]] + term.args[moving[0] + 1 :]))
            if term.op == "mul" and rest[0] <= _ZERO <= rest[1]:
                break
            interval = plus(interval, minus(rest)) if term.op == "add" else times(interval, _inverse(rest))
            term = term.args[moving[0]]
    return box
