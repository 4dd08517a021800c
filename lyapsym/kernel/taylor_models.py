"""A term on a box as a polynomial and a bound on the error, and the rule that covers a box with such models.

The models are those of Berz and Makino. Their polynomials are bounded by their Bernstein coefficients, which are
exact at the corners. Unlike intervals, neither loses anything where large terms cancel.
"""

from collections.abc import Mapping
from functools import reduce
from math import prod

from flint import arb, ctx, fmpq, fmpq_mpoly_ctx

from lyapsym.kernel.algebra import violation
from lyapsym.kernel.definedness import conjunction
from lyapsym.kernel.derivative import derivative, smooth
from lyapsym.kernel.enclosure import Enclosure, Interval, around
from lyapsym.kernel.goal import Goal, Rejected, TooLarge
from lyapsym.kernel.logic import Goals, showing
from lyapsym.kernel.polynomials import MAX_MONOMIALS, Polynomial, Ring, coefficients, divide, is_integer, plus, product
from lyapsym.kernel.terms import RELATIONS, Term, compare, negate, var
from lyapsym.kernel.work import forgive_step, remembered, spend

Sides = Mapping[str, tuple[fmpq, fmpq]]
Model = tuple[Polynomial, arb]
"""Wherever the term is defined in the box, it differs from the polynomial by at most some number in the ball."""

PRECISION = 96
HIGHEST_ORDER = 24
MOST_SIDES = 12
_LARGEST_EXPONENT = 2000
_ARGUMENT = var("x")


def taylor_boxes(
    goal: Goal, sides: tuple[tuple[str, fmpq, fmpq], ...], order: int, splits: tuple[str | int, ...]
) -> Goals:
    """Proves that the variables lie within `sides`, and checks by Taylor models that no counterexample does.

    `splits` lists a tree of boxes, each before its lower and its upper half: the variable to halve, or 0.
    """
    if not 1 <= order <= HIGHEST_ORDER or len(sides) > MOST_SIDES or any(low > high for _, low, high in sides):
        raise Rejected("the order or the sides are not valid")
    pending: list[Sides] = [{name: (low, high) for name, low, high in sides}]
    with ctx.workprec(PRECISION):
        for split in splits:
            box = pending.pop()
            if isinstance(split, str):
                pending += reversed(halved(box, split))
            elif Models(box, order).rule_out(violation(goal)):
                forgive_step()
            else:
                raise Rejected("Taylor models do not settle a box")
    if pending:
        raise Rejected("the boxes do not cover the domain")
    return (showing(goal, within(sides)),)


def within(sides: tuple[tuple[str, fmpq, fmpq], ...]) -> Term:
    return conjunction(compare(gap, ">=") for name, low, high in sides for gap in (var(name) - low, high - var(name)))


def halved(box: Sides, name: str) -> tuple[Sides, Sides]:
    low, high = box[name]
    spend(10 + len(box) + (low.height_bits() + high.height_bits()) / 20)
    return {**box, name: (low, (low + high) / 2)}, {**box, name: ((low + high) / 2, high)}


class Models:
    """Taylor models on one box. Generator i spans side i from -1 to 1, and a last one, equal to 1, counts degree."""

    def __init__(self, box: Sides, order: int) -> None:
        self._order = order
        *units, grade = fmpq_mpoly_ctx.get(("u", len(box) + 1), "lex").gens()
        self._one, self._first_dropped = grade**0, grade ** (order + 1)
        self._known: dict[Term, Model] = {
            var(name): ((low + high) / 2 + (high - low) / 2 * unit * grade, arb(0))
            for (name, (low, high)), unit in zip(box.items(), units, strict=True)
        }
        self.intervals = Enclosure({var(x): (arb(low).lower(), arb(high).upper()) for x, (low, high) in box.items()})

    def rule_out(self, condition: Term) -> bool:
        """Whether intervals or models show that the condition is true nowhere in the box."""
        if self.intervals.rules_out(condition):
            return True
        if condition.op not in RELATIONS:
            return (any if condition.op == "and" else all)(map(self.rule_out, reversed(condition.args)))
        if condition.op == "!=" or self.intervals.rules_out(negate(condition)):
            return False
        try:
            p, error = self(condition.args[0])
            margin = _rational(error.upper(), up=True)
        except Rejected:
            return False
        sides = (-p, p) if condition.op == "==" else (-p,)
        return any(_is_positive(side - margin, strictly=condition.op != ">") for side in sides)

    def __call__(self, term: Term) -> Model:
        if term not in self._known:
            spend(5 + len(term.args))
            self._known[term] = self._model(term)
        return self._known[term]

    def _model(self, term: Term) -> Model:
        if term.op == "num":
            return self._one * term.value, arb(0)
        if not term.names or term.op in ("var", "if"):
            return self._constant(self.intervals(term))
        if term.op in ("add", "mul"):
            return reduce(_sum if term.op == "add" else self._product, map(self, term.args))
        first, *others = term.args
        if term.op in ("min", "max"):
            rest = Term(term.op, tuple(others)) if others[1:] else others[0] if others else first
            return self((first + rest + (1 if term.op == "max" else -1) * Term("abs", (first - rest,))) / 2)
        if term.op == "pow" and others[0].op != "num":
            if not self.intervals(first)[0] > 0:
                return self._constant(self.intervals(term))
            return self(Term("exp", (others[0] * Term("log", (first,)),)))
        if term.op == "pow" and is_integer(others[0]) and 0 < others[0].value <= HIGHEST_ORDER:
            return reduce(self._product, [self(first)] * int(others[0].value))
        return self._composed(Term(term.op, (_ARGUMENT, *others)), first)

    def _constant(self, values: Interval) -> Model:
        middle = _rational((values[0] + values[1]) / 2)
        return self._one * middle, _distance(values, middle)

    def _product(self, first: Model, second: Model) -> Model:
        (p, a), (q, b) = first, second
        dropped, kept = divide(product(p, q), self._first_dropped)
        return kept, _size(dropped) + (0 if a.is_zero() else a * (_size(q) + b)) + (0 if b.is_zero() else b * _size(p))

    def _composed(self, function: Term, argument: Term) -> Model:
        """The model of a function of `argument`, by Taylor's theorem at the centre, or a constant if tighter."""
        p, error = self(argument)
        centre, shift = _split(p)
        reach = (_size(shift) + error).upper()
        low, high = (centre - reach).lower(), (centre + reach).upper()
        known = self.intervals(argument)
        low, high = max(low, known[0]), min(high, known[1])
        if not low <= high:
            raise Rejected("the argument has no value in the box")
        if function.op == "abs" and (low >= 0 or high <= 0):
            return (p if low >= 0 else -p), error
        flat = self._constant(Enclosure({_ARGUMENT: (low, high)})(function))
        at_centre = Enclosure({_ARGUMENT: around(arb(centre))})
        between = Enclosure({_ARGUMENT: (min(low, arb(centre).lower()), max(high, arb(centre).upper()))})
        if function.op == "abs":
            return flat
        *series, last = _series(function, self._order + 1)
        if not all(between.rules_out(rough) for _, rough in (*series, last)):
            return flat
        model = self._one * 0, _distance(between(last[0]), fmpq(0))
        for coefficient, _ in reversed(series):
            model = _sum(self._product(model, (shift, error)), self._constant(at_centre(coefficient)))
        return _shortened(model) if model[1] < flat[1] else flat


@remembered(256)
def _series(function: Term, order: int) -> list[tuple[Term, Term]]:
    """The Taylor coefficients up to this order, each with a condition that is true wherever it is not smooth."""
    terms = [function]
    for k in range(1, order + 1):
        slope = derivative(terms[-1], _ARGUMENT) / k
        ring = Ring(slope)
        top, bottom = ring.ratio(slope)
        terms.append(ring.term(top) / ring.term(bottom))
    return [(term, negate(smooth(term, frozenset([_ARGUMENT])))) for term in terms]


def _sum(first: Model, second: Model) -> Model:
    return plus(first[0], second[0]), first[1] + second[1]


def _split(p: Polynomial) -> tuple[fmpq, Polynomial]:
    """The constant term, and the rest."""
    centre = p[(0,) * p.context().nvars()]
    return centre, p - centre


def _size(p: Polynomial) -> arb:
    """A bound on the polynomial's absolute value while its generators lie between -1 and 1."""
    spend(len(p))
    return arb(sum(map(abs, p.coeffs()), fmpq(0)))


def _distance(values: Interval, point: fmpq) -> arb:
    """A bound on how far the values are from the point."""
    gaps = [abs(end - point) for end in values]
    return max(gap.upper() for gap in gaps) if all(gap.is_finite() for gap in gaps) else arb.pos_inf()


def _rational(ball: arb, up: bool = False) -> fmpq:
    """The ball's midpoint as a rational, which is at least that large if `up`. A tiny midpoint is rounded."""
    if not (ball.is_finite() and abs(ball) < arb(2) ** _LARGEST_EXPONENT):
        raise Rejected("a model is unbounded")
    mantissa, exponent = ball.mid().man_exp()
    if exponent < -_LARGEST_EXPONENT:
        return fmpq(int(up), 2 ** (_LARGEST_EXPONENT // 2))
    return mantissa * fmpq(2) ** int(exponent)


def _shortened(model: Model) -> Model:
    """The model with its coefficients rounded, since they would otherwise grow with each function."""
    p, error = model
    spend(10 * len(p))
    short = p.context().from_dict({powers: _rational(arb(c)) for powers, c in p.terms()})
    return short, error + _size(p - short)


def _is_positive(p: Polynomial, strictly: bool) -> bool:
    """Whether Bernstein's coefficients show p >= 0, or p > 0, on the box. u = (t - 1)/(t + 1) gives their signs."""
    centre, rest = _split(p)
    if centre <= 0 and (strictly or centre < 0):
        return False
    if centre > _size(rest):
        return True
    *units, _ = p.context().gens()
    p = p.subs({len(units): 1})
    count = prod(max(0, int(degree)) + 1 for degree in p.degrees())
    if count > MAX_MONOMIALS:
        raise TooLarge(f"a polynomial may have at most {MAX_MONOMIALS:,} Bernstein coefficients")
    for index, t in enumerate(units):
        total, scale = p * 0, t**0
        for part in reversed(coefficients(p, index)):
            total, scale = plus(product(total, t - 1), product(part, scale)), product(scale, t + 1)
        p = total
    spend(count)
    return all(c > 0 for c in p.coeffs()) and (len(p) == count or not strictly)
