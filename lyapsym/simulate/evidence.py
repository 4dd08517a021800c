"""Decides whether runs contradict a bound.

Random runs are judged by betting. If X >= 0 has a mean of at most 1, then so has the product over the runs of
1 + s (X - 1), for any stake s in [0, 1], and so has any average of such products. By Markov's inequality that average
reaches `ODDS` with a chance of at most 1/`ODDS`, whatever the tails of X and however few the runs.
"""

import numpy as np
from scipy.special import logsumexp

from lyapsym.report.model import Mode
from lyapsym.simulate.tape import Array

ODDS = 1e6
_STAKES = (1.0, 0.5, 0.2, 0.05, 0.01)
_TOLERANCE = 1e-6
"""The share by which rounding and the flow's solver may lift a value above a bound that it attains."""


def observed(values: Array, mode: Mode, delta: float) -> Array:
    """Reduces the axis of runs to what the bound speaks of: the mean, the quantile 1 - delta, or the maximum."""
    if mode == "probability":
        return np.quantile(values, 1 - delta, axis=-1, method="inverted_cdf")
    return values.mean(-1) if mode == "expectation" else values.max(-1)


def contradicts(values: Array, bounds: Array, mode: Mode, delta: float) -> bool:
    allowed = bounds[:, None] * (1 + _TOLERANCE)
    beyond = ~(values <= allowed)
    if mode == "always" or not beyond.any():
        return bool(beyond.any())
    if not (allowed >= 0).all():
        return True
    shares = beyond / delta if mode == "probability" else np.where(values == 0, 0.0, values / allowed)
    shares = np.nan_to_num(shares, nan=0.0)
    winnings = np.array([np.log1p(stake * (shares - 1)).sum(-1) for stake in _STAKES])
    return bool(logsumexp(winnings) >= np.log(ODDS * winnings.size))
