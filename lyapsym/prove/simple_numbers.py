"""Finds simple numbers near given ones, so that witnesses are short."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction

from flint import arb, fmpq

from lyapsym.kernel.evaluate import Point, value
from lyapsym.kernel.terms import ONE, ZERO, Term, num, substitute, subterms

_DIGITS = (1, 2, 3, 4, 6, 8, 11, 14, 17, 30)


def simplest_fraction(low: Fraction, high: Fraction) -> fmpq:
    """The fraction in the interval that has the least denominator."""
    whole = math.floor(low)
    if whole == low or whole + 1 <= high:
        return fmpq(min(max(0, math.ceil(low)), math.floor(high)))
    return whole + 1 / simplest_fraction(1 / (high - whole), 1 / (low - whole))


def folded(closed: Term) -> Term:
    """An equal term in which the rational parts of the closed term are worked out."""
    if closed.op == "num":
        return closed
    values = {term: value(term) for term in subterms(closed)}
    exact = {term: num(found) for term, found in values.items() if isinstance(found, fmpq)}
    exponents = {term.args[1] for term in values if term.op == "pow"}
    if closed.op == "if" and isinstance(values[closed.args[0]], bool):
        return folded(closed.args[1 if values[closed.args[0]] else 2])
    return substitute(closed, {term: number for term, number in exact.items() if term not in exponents})


def approximation(closed: Term) -> fmpq | None:
    found = value(closed)
    if isinstance(found, arb):
        mantissa, exponent = found.mid().man_exp()
        return mantissa * fmpq(2) ** int(exponent) if abs(exponent) < 10_000 else None
    return found if isinstance(found, fmpq) else None


def rounded(number: fmpq, digits: int) -> fmpq:
    """The decimal with that many significant digits nearest to `number`."""
    if number == 0:
        return number
    unit = fmpq(10) ** (len(str(abs(number.p))) - len(str(number.q)) - digits + 1)
    unit /= 10 if abs(number) < unit * 10 ** (digits - 1) else 1
    return (number / unit).round() * unit


def simpler_numbers(number: fmpq) -> Iterator[fmpq]:
    """Yields 0, 1 and other small integers, and then approximations of `number`, simplest first."""
    direction = 1 if number >= 0 else -1
    yield from map(fmpq, (0, 1, direction, 2 * direction))
    near = [rounded(number, digits) for digits in _DIGITS]
    near += [fmpq((number * q).round(), q) for q in (1, 2, 3, 4, 6, 7, 8, 9)]
    near += [direction * fmpq(10) ** k for k in (-1, 1, -2, 2, -3, 3) if (abs(number) < 1) == (k < 0)]
    yield from sorted(dict.fromkeys(near), key=_complexity)


def _complexity(number: fmpq) -> tuple[int, fmpq, bool]:
    length = len(str(abs(number.p)).rstrip("0")) + len(str(number.q).rstrip("0")) - (number.q == 1)
    return length, abs(number.p) + number.q, number < 0


def simplest(point: Point, holds: Callable[[Point], bool]) -> dict[str, Term]:
    """A point as simple as greedy rounding can make it, at which `holds` is still true."""
    near = {name: approximation(term) or fmpq(0) for name, term in point.items()}
    trials = [
        dict.fromkeys(point, ZERO),
        dict.fromkeys(point, ONE),
        *({name: num(rounded(x, digits)) for name, x in near.items()} for digits in _DIGITS),
    ]
    best = dict(point)
    for trial in trials:
        if trial == best or holds(trial):
            best = trial
            break
    for _ in range(2):
        before = dict(best)
        for name in sorted(best):
            current = best[name]
            for candidate in dict.fromkeys(simpler_numbers(approximation(current) or fmpq(0))):
                if current.op == "num" and _complexity(candidate) >= _complexity(current.value):
                    continue
                if holds(best | {name: num(candidate)}):
                    best[name] = num(candidate)
                    break
        if best == before:
            break
    return best
