"""Short rationals at or just above measured numbers."""

from collections.abc import Sequence
from math import ceil, floor, log10

from flint import fmpq


def rounded_up(value: float, margin: float) -> fmpq:
    """The shortest decimal that exceeds the positive `value` by a fraction between `margin` and twice that or so."""
    low = value * (1 + margin)
    place = floor(log10(low))
    while True:
        for step in (fmpq(10) ** place, fmpq(10) ** place / 2):
            candidate = ceil(low / float(step)) * step
            if float(candidate) <= low * (1.015 + margin / 2):
                return candidate
        place -= 1


def recognised(value: float, below: float = 1e-9, above: float = 3e-4) -> fmpq | None:
    """A rational too short to lie this close to the positive `value` by chance.

    It differs from `value` by at most the fractions `below` and `above`.
    """
    best, least_chance = None, 0.06
    for shift in {0, floor(log10(value)), floor(log10(value)) + 1}:
        rest, (top, last_top), (bottom, last_bottom) = value / 10.0**shift, (1, 0), (0, 1)
        while top * bottom < 2e4 and rest < 1e9:
            whole = floor(rest)
            top, last_top, bottom, last_bottom = whole * top + last_top, top, whole * bottom + last_bottom, bottom
            gap = top / bottom * 10.0**shift / value - 1
            chance = max(abs(gap), 1e-9) * (top * bottom) ** 1.4 * (3 if shift else 1)
            if -below <= gap < above and chance < least_chance and top * bottom < 2e4:
                best, least_chance = fmpq(top, bottom) * fmpq(10) ** shift, chance
            rest = 1 / max(rest - whole, 1e-12)
    return best


def all_recognised(values: Sequence[float]) -> list[fmpq] | None:
    """Recognises every coefficient of a fit, or returns None. Several get more tolerance, as they trade off."""
    found = [recognised(value) if len(values) == 1 else recognised(value, 2e-3, 5e-3) for value in values]
    short = [value for value in found if value is not None]
    return short if len(short) == len(found) else None
