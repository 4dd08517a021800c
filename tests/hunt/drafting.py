"""A spec as it is being generated, with constants placed on either side of the tightest that the oracle can find."""

import decimal
import random
from contextlib import suppress
from fractions import Fraction

import numpy as np

from tests.hunt.instance import Instance
from tests.hunt.numeric import Undefined, mp
from tests.hunt.reading import Spec
from tests.hunt.search import Space, holds
from tests.hunt.terms import BeyondReach


class Draft:
    def __init__(self, seed):
        self.random, self.lines = random.Random(seed), []
        self.false = set()
        """Checks that are known to fail, most of them by a hair."""

    @property
    def text(self):
        return "\n".join(self.lines) + "\n"

    def add(self, *lines):
        self.lines += [line for line in lines if line]

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def positive(self):
        return self.pick("1", "1", "2", "3", "4", "(1/2)", "(1/3)", "(3/2)", "0.1", "5")

    def signed(self):
        return self.pick("1", "2", "3", "(-1)", "(-2)", "(1/2)", "(-1/3)", "0.7")

    def hair(self):
        return f"1e-{self.random.randint(3, 9)}"

    def constant(self, top, bottom, check, above=True, false=0.3):
        """A bound on top/bottom over the domain: tight, loose, or just past a value that the ratio takes."""
        sign = 1 if above else -1
        value = self._largest(f"{sign}*({top})", bottom)
        if value is None or not abs(value) < 1e5:
            return self.positive()
        simple = Fraction(float(value)).limit_denominator(40)
        if self.chance(false) and abs(value) > 1e-6:
            self.false.add(check)
            return f"({mp.nstr(sign * (value - abs(value) * mp.mpf(self.hair())), 13)})"
        if abs(simple - float(value)) < 1e-5 and self.chance(0.6):
            return f"({sign * simple})"
        loose = float(value) + abs(float(value)) * self.pick(0.01, 0.1, 0.5)
        return f"({sign * decimal.Context(2, decimal.ROUND_CEILING).create_decimal(loose)})"

    def _largest(self, top, bottom):
        spec, values = Spec(self.text), []
        with np.errstate(all="ignore"), suppress(BeyondReach, Undefined):
            instance = Instance(spec, dict.fromkeys(spec.sizes, 2))
            conditions = instance.conditions([*spec.lines["assume"], *spec.lines["domain"], f"{bottom} > 1e-7"])
            space = Space(instance, conditions, np.random.default_rng(self.random.getrandbits(32)))
            ratio = instance.read(f"({top})/({bottom})")
            points = map(space.point, space.maximise(ratio, 30)[0].T[:3])
            values = [point(ratio) for point in points if holds(point, conditions)]
        return max(values, default=None)
