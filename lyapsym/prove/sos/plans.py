"""Sequences of layouts of growing size, for one system."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from lyapsym.prove.sos.blocks import Block
from lyapsym.prove.sos.exponents import Region
from lyapsym.prove.sos.layouts import Layouts

Plan = Iterator[list[Block]]

_MAX_CLOSURES = 4
_MAX_EXTRA_DEGREE = 12


def hulls(layouts: Layouts) -> Plan:
    """Yields layouts on the Newton polytope of the pivot, widened by the facts that can cancel its terms."""
    geometry = layouts.geometry
    for support in islice(geometry.closures(np.zeros((1, geometry.size), dtype=np.int64)), _MAX_CLOSURES):
        yield from _within(layouts, geometry.hull(support))


def degrees(layouts: Layouts) -> Plan:
    """Yields layouts of growing total degree, which is the hierarchy of Lasserre and Parrilo."""
    geometry = layouts.geometry
    for extra in range(0, _MAX_EXTRA_DEGREE + 1, 2):
        for boxed in (True, False):
            yield from _within(layouts, geometry.simplex(geometry.target, extra, boxed))


def denominators(layouts: Layouts) -> Plan:
    """Yields layouts on the Newton polytope of the pivot times ever larger multipliers."""
    geometry = layouts.geometry
    for multiplier in geometry.denominators():
        for support in islice(geometry.closures(multiplier), 2):
            yield layouts.blocks(geometry.hull(support), rich=True)


def _within(layouts: Layouts, region: Region) -> Plan:
    geometry, system = layouts.geometry, layouts.system
    if geometry.used.sum() > 3 and geometry.cliques.sum(axis=1).max() < geometry.used.sum() - 1:
        yield layouts.blocks(region, rich=False, local=True)
    if len(system.constraints) > 2 or system.matrices:
        yield layouts.blocks(region, rich=False)
    yield layouts.blocks(region, rich=True)


PLANS = ((hulls, 1), (degrees, 2), (denominators, 3))
"""The plans, each with the factor by which its work counts when the next step is chosen."""
