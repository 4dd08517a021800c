"""The kinds of number that the search varies. Each is drawn from [0, 1], and is often one of a few plain values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lyapsym.tactics.algorithms.hunt.floats import Floats


@dataclass(frozen=True)
class Kind:
    places: tuple[float, ...]
    levels: tuple[float, ...]
    """Linear between the places, before `warp`."""
    warp: str
    plain: tuple[float, ...]
    """The values that a reader would like best."""

    def decode(self, raw: Floats) -> Floats:
        level = np.interp(raw, self.places, self.levels)
        if self.warp == "power":
            return 10.0**level
        if self.warp == "signed":  # The level 1 is the size 1/100, and 0 is 0.
            return np.sign(level) * 10.0 ** (np.abs(level) - 3) * (np.abs(level) >= 1)
        if self.warp == "ends":
            return level**3 / (level**3 + (1 - level) ** 2 / 2)
        return np.floor(np.exp(level) + 1e-9) if self.warp == "whole" else level

    def simpler(self, value: float) -> Iterator[float]:
        """From the best to the value itself."""
        rounded = [float(f"{value:.{digits}g}") for digits in (1, 2, 3, 5)]
        for other in dict.fromkeys([*self.plain, *rounded]):
            if other == value:
                return
            yield other


SCALE = Kind((0, 0.1, 0.35, 0.65, 0.9, 1), (-3, -1.3, 0, 0, 1.3, 3), "power", (1, 2, 0.5, 10, 0.1))
GAP = Kind((0, 0.3, 0.3001, 0.4, 0.9, 1), (0, 0, 1, 2, 4.3, 6), "signed", (0, 1, 2, 10))
SIGNED = Kind((0, 0.35, 0.3501, 0.6499, 0.65, 1), (-5, -1, 0, 0, 1, 5), "signed", (0, 1, -1))
OFFSET = Kind((0, 0.2, 0.2001, 0.7999, 0.8, 1), (-4.5, -1.5, 0, 0, 1.5, 4.5), "signed", (0, 1, -1))
SHARE = Kind((0, 0.22, 0.78, 1), (0, 0, 1, 1), "ends", (1, 0, 0.5))
INNER = Kind((0, 0.45, 0.55, 1), (0.08, 0.5, 0.5, 0.95), "ends", (0.5, 0.25, 0.75))
FACTOR = Kind((0, 0.15, 0.2, 0.35, 0.5, 0.7, 0.8, 1), (-2, -1, -1, 0, 0, 1, 1, 2), "", (1, 0, -1))
ASIDE = replace(FACTOR, plain=(0, 1, -1))
RARE = Kind((0, 0.99, 0.9901, 1), (0, 0, -1, 1), "", (0, 1, -1))
TURN = Kind((0, 0.25, 0.35, 0.4, 0.5, 1), (-1, -1, 0, 0, 1, 1), "", (1, 0, -1))


def whole(most: int) -> Kind:
    return Kind((0, 1), (0, float(np.log(most + 0.99))), "whole", (1, 2, 3))
