"""Deciding statements about every point, for terms that are piecewise polynomial along each coordinate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from flint import arb, fmpq, fmpq_poly

from lyapsym.kernel.evaluate import SIGNS_ALLOWED, sign
from lyapsym.kernel.terms import RELATIONS, ZERO, Term, add, compare, mul, negate, subterms
from lyapsym.kernel.work import arithmetic, spend
from lyapsym.logic.algorithms.examples.exact import Program, Value, computed, evaluated, is_number
from lyapsym.logic.algorithms.examples.scalars import conjuncts, replaced

_MOST_DEGREE = 12


@dataclass(frozen=True)
class Stretch:
    """An open interval, on which a term is one polynomial or one truth value. None is an infinite end, or not known."""

    low: fmpq | None
    high: fmpq | None
    value: Any = None

    def sign(self, poly: fmpq_poly | None) -> int | None:
        """The one sign that it has throughout. Raises `_Cut` at a rational root inside."""
        if poly is None:
            return None
        is_constant = True
        for factor, _ in poly.factor()[1] if poly.degree() > 0 else ():
            if factor.degree() == 1 and self._may_hold(root := -factor[0] / factor[1]):
                raise _Cut(root)
            roots = [root for root, _ in factor.complex_roots()] if factor.degree() > 1 else []
            is_constant &= not any(root.imag.contains(0) and self._may_hold(root.real) for root in roots)
        low = self.low if self.low is not None else (self.high or 0) - 2
        return sign(poly((low + (low + 2 if self.high is None else self.high)) / fmpq(2))) if is_constant else None

    def _may_hold(self, point: fmpq | arb) -> bool:
        return not ((self.low is not None and point <= self.low) or (self.high is not None and point >= self.high))


class _Cut(Exception):
    pass


def stretches(root: Term) -> list[Stretch]:
    """From left to right, for a term in one variable. With their inner ends, they cover the line."""
    constants = Program([root]).constants
    moving = [term for term in subterms(root) if term.names]
    fixed = {
        term: fmpq_poly([x]) if isinstance(x, fmpq) else x if isinstance(x, bool) else None
        for term, x in constants.items()
    }
    waiting, found = [Stretch(None, None)], []
    while waiting:
        stretch, values = waiting.pop(), dict(fixed)
        try:
            for term in moving:
                values[term] = _along(term, [values[argument] for argument in term.args], stretch)
        except _Cut as cut:
            waiting += [Stretch(cut.args[0], stretch.high), Stretch(stretch.low, cut.args[0])]
        else:
            found.append(Stretch(stretch.low, stretch.high, values[root]))
    return found


def _along(term: Term, parts: list[Any], stretch: Stretch) -> Any:
    op, polys = term.op, [part for part in parts if isinstance(part, fmpq_poly)]
    degree, bits = (sum(sizes) for sizes in zip((0, 0), *map(_size, polys), strict=True))
    spend(10 + 10 * arithmetic(bits))
    if op in ("and", "or", "if"):
        return computed(term, parts)
    if op == "var":
        return fmpq_poly([0, 1])
    if any(part is None for part in parts):
        return None
    if op == "guarded":
        return parts[2] if parts[1] else None
    if op == "add":
        return sum(parts[1:], parts[0])
    if op == "pow" and parts[1].degree() <= 0 and parts[1][0].q == 1 and 0 < parts[1][0] <= _MOST_DEGREE:
        return _along(Term("mul"), parts[:1] * int(parts[1][0]), stretch)
    if op == "mul" and degree <= _MOST_DEGREE:
        product = parts[0]
        for part in parts[1:]:
            product = product * part
        return product
    if op not in RELATIONS and op not in ("abs", "min", "max"):
        return None
    found = stretch.sign(parts[0] - parts[1] if parts[1:] else parts[0])
    if found is None:
        return None
    if op in RELATIONS:
        return found in SIGNS_ALLOWED[op]
    return found * parts[0] if op == "abs" else parts[(found > 0) == (op == "min")]


def _size(poly: fmpq_poly) -> tuple[int, int]:
    return max(poly.degree(), 0), poly.numer().height_bits() + poly.denom().bit_length()


def separated(root: Term) -> dict[str, Term] | None:
    """Terms in one variable each, by its name, whose sum it is. A constant stands under the empty name."""
    spend(1)
    if len(root.names) <= 1:
        return {min(root.names, default=""): root}
    moving = [argument for argument in root.args if argument.names]
    if root.op == "mul" and len(moving) == 1:
        factor, inner = mul(argument for argument in root.args if not argument.names), separated(moving[0])
        return inner and {name: factor * part for name, part in inner.items()}
    if root.op != "add":
        return None
    parts: dict[str, list[Term]] = {}
    for argument in root.args:
        if (inner := separated(argument)) is None:
            return None
        for name, part in inner.items():
            parts.setdefault(name, []).append(part)
    return {name: add(each) for name, each in parts.items()}


def holds_everywhere(where: Sequence[Term], condition: Term, centre: Mapping[str, Term]) -> bool:
    """False where that is not shown. A sum over the coordinates is shown to be least at the centre."""
    if len(condition.names) <= 1:
        own = [negate(part) for part in conjuncts(*where) if part.names <= condition.names]
        whole = Term("or", (*own, condition))
        found, program = stretches(whole), Program([whole])
        return all(stretch.value is True for stretch in found) and all(
            program(dict.fromkeys(whole.names, stretch.low))[0] is True for stretch in found[1:]
        )
    parts = separated(condition.args[0]) if condition.op in (">=", ">", "==") else None
    if parts is None or not condition.names <= centre.keys():
        return False
    relation = "==" if condition.op == "==" else ">="
    rises = (compare(part - replaced([part], centre)[0], relation) for name, part in parts.items() if name)
    is_met_at_centre = evaluated(replaced([condition], centre)[0]) is True
    return is_met_at_centre and all(holds_everywhere(where, rise, centre) for rise in rises)


def fails_on_an_axis(where: Sequence[Term], condition: Term, centre: Mapping[str, Term]) -> bool:
    """Whether the condition fails on an axis through the centre. This only saves the prover a hopeless goal."""
    whole = Term("or", (*map(negate, where), condition))
    lines = (replaced([whole], {x: centre[x] for x in centre if x != name})[0] for name in centre)
    return any(stretch.value is False for line in lines if len(line.names) <= 1 for stretch in stretches(line))


class Profile:
    """A continuous function of one variable that is piecewise quadratic."""

    def __init__(self, found: Sequence[Stretch]) -> None:
        slopes = [stretch.value.derivative() for stretch in found]
        self.bends = [slope[1] for slope in slopes]
        ends = [(a(at.low), b(at.low)) for (a, b), at in zip(pairwise(slopes), found[1:], strict=True)]
        self.jumps = [after - before for before, after in ends]
        is_bounded = self.bends[0] == 0 and self.bends[-1] == 0
        heights = [slopes[0][0], *(slope for pair in ends for slope in pair)]
        self.steepest = max(map(abs, heights)) if is_bounded else None

    @classmethod
    def of(cls, term: Term) -> "Profile | None":
        found, program = stretches(term), Program([term])
        if not all(isinstance(stretch.value, fmpq_poly) and stretch.value.degree() <= 2 for stretch in found):
            return None
        for before, after in pairwise(found):
            (height,) = program(dict.fromkeys(term.names, after.low))
            if not (isinstance(height, fmpq) and before.value(after.low) == height == after.value(after.low)):
                return None
        return cls(found)


def is_member(
    function: Term, names: Sequence[str], classes: Mapping[str, Sequence[Value]], is_differentiable: bool
) -> bool:
    """For the classes that speak of the whole space. False where that is not shown."""
    parts = separated(function)
    if parts is None or not function.names <= set(names) or not is_number(evaluated(parts.get("", ZERO))):
        return False
    found = [Profile.of(parts.get(name, ZERO)) for name in names]
    profiles = [profile for profile in found if profile]
    bends, jumps = ([x for profile in profiles for x in getattr(profile, key)] for key in ("bends", "jumps"))
    is_smooth, steepest = not any(jumps), [profile.steepest for profile in profiles]
    tests: dict[str, Callable[..., bool]] = {
        "convex": lambda: all(x >= 0 for x in (*bends, *jumps)),
        "strongly_convex": lambda mu: all(bend >= mu for bend in bends) and all(jump >= 0 for jump in jumps),
        "smooth": lambda most: is_smooth and all(abs(bend) <= most for bend in bends),
        "generalized_smooth": lambda most, _: tests["smooth"](most) and all(len({*p.bends}) == 1 for p in profiles),
        "lipschitz": lambda most: (
            all(x is not None for x in steepest) and sum(x * x for x in steepest if x) <= most * most
        ),
    }
    return (
        len(profiles) == len(found)
        and (is_smooth or not is_differentiable)
        and all(tests[name](*constants) for name, constants in classes.items())
    )
