"""Exact means over one continuous noise, of formulas with kinks, exponentials and waves that are linear in it.

A power of the noise comes down by differentiating in the growth rate, as from a moment generating function.
"""

import math
from functools import reduce
from typing import NamedTuple

from tests.hunt.reading import BUILT_IN, PI
from tests.hunt.terms import ONE, ZERO, BeyondReach, Term, is_whole, make, ordered, slope, substitute, symbol, total

_MOST_WAVES = 400
_RATE = symbol("rate")


class Wave(NamedTuple):
    """scale * noise^power * exp(growth) * cos(phase)."""

    scale: Term
    power: int = 0
    growth: Term = ZERO
    phase: Term = ZERO


def _product(left, right):
    if len(left) * len(right) > _MOST_WAVES:
        raise BeyondReach("a mean with too many terms")
    found = []
    for a, b in ((a, b) for a in left for b in right):
        phases = [a.phase + b.phase] if ZERO in (a.phase, b.phase) else [a.phase + b.phase, a.phase - b.phase]
        found += [Wave(a.scale * b.scale / len(phases), a.power + b.power, a.growth + b.growth, x) for x in phases]
    return found


def _waves(term, noise):
    if noise not in term.symbols:
        return [Wave(term)]
    match term.op, term.args:
        case "symbol", _:
            return [Wave(ONE, 1)]
        case "add", (a, b):
            return _waves(a, noise) + _waves(b, noise)
        case "mul", (a, b):
            return _product(_waves(a, noise), _waves(b, noise))
        case "pow", (a, p) if is_whole(p) and p.value >= 0:
            return reduce(_product, [_waves(a, noise)] * int(p.value), [Wave(ONE)])
        case "exp", (a,):
            return [Wave(ONE, growth=a)]
        case (("cosh" | "sinh"), (a,)):
            return [Wave(ONE / 2, growth=a), Wave(ONE / (2 if term.op == "cosh" else -2), growth=-a)]
        case (("cos" | "sin"), (a,)):
            return [Wave(ONE, phase=a if term.op == "cos" else a - PI / 2)]
    raise BeyondReach("a mean with no closed form")


def _line(term, noise):
    """The value at 0, and the slope."""
    if noise in slope(term, noise).symbols:
        raise BeyondReach("a mean with no closed form")
    return substitute(term, {noise: ZERO}), slope(term, noise)


def _moment(wave, noise, generating):
    """`generating` gives the mean of exp(_RATE * noise) * cos(shift + frequency * noise)."""
    level, rate = _line(wave.growth, noise)
    moment = reduce(slope, [_RATE] * wave.power, generating(*_line(wave.phase, noise)))
    return wave.scale * make("exp", level) * substitute(moment, {_RATE: rate})


def normal_mean(term, noise):
    def generating(shift, frequency):
        return make("exp", (_RATE**2 - frequency**2) / 2) * make("cos", shift + _RATE * frequency)

    return total(_moment(wave, noise, generating) for wave in _waves(term, noise))


def _primitive(wave, noise):
    if slope(wave.growth, noise).value == slope(wave.phase, noise).value == 0:
        constant = wave.scale * make("exp", wave.growth) * make("cos", wave.phase)
        return constant * math.prod([noise] * (wave.power + 1)) / (wave.power + 1)

    def generating(_, frequency):
        turned = _RATE * make("cos", wave.phase) + frequency * make("sin", wave.phase)
        return make("exp", _RATE * noise) * turned / (_RATE**2 + frequency**2)

    return _moment(wave, noise, generating)


def _integral(term, noise, low, high):
    kink = next((part for part in ordered([term]) if part.op == "if" and noise in part.args[0].symbols), None)
    if kink is None:
        primitive = total(_primitive(wave, noise) for wave in _waves(term, noise))
        return substitute(primitive, {noise: high}) - substitute(primitive, {noise: low})
    level, rise = _line(kink.args[0], noise)
    if not rise.value or rise.op != "number":
        raise BeyondReach("a mean with no closed form")
    cut = BUILT_IN["min"](BUILT_IN["max"](-level / rise, low), high)
    first, second = (substitute(term, {kink: kink.args[k]}) for k in ((2, 1) if rise.value > 0 else (1, 2)))
    return _integral(first, noise, low, cut) + _integral(second, noise, cut, high)


def uniform_mean(term, noise, low, high):
    return _integral(term, noise, low, high) / (high - low)
