"""The member of a class that refutes a check, along the line through its witness."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lyapsym.language.problem import SpecError
from lyapsym.simulate.instance import Field, Instance
from lyapsym.simulate.subject import Subject
from lyapsym.simulate.tape import Array


class WorstCase(NamedTuple):
    check: str
    places: Array
    """Signed distances from the minimiser, or else from 0."""
    values: Array
    witness: tuple[float, float]


def worst_cases(simulated: Instance) -> Iterator[WorstCase]:
    subject, seen = simulated.subject, set()
    for check in subject.report.checks:
        if check.witness and (member := check.witness.member) and member not in seen:
            # A witness may lack a name that the formula needs, or have another size than the simulation.
            with suppress(SpecError, KeyError, ValueError):
                yield WorstCase(check.id, *_section(subject, simulated, member, check.witness.values))
                seen.add(member)


def _section(
    subject: Subject, simulated: Instance, member: str, written: Mapping[str, str]
) -> tuple[Array, Array, tuple[float, float]]:
    sizes = {name: int(written.get(name, size)) for name, size in simulated.sizes.items()}
    instance = Instance(subject, sizes)
    instance = instance.having({**simulated.values, **{k: instance.value(subject.read(x)) for k, x in written.items()}})
    point, minimizer = instance.start, subject.problem.minimizer
    centre = instance.packing.join([instance.value(item.expr) for item in minimizer]) if minimizer else 0 * point
    distance = float(np.linalg.norm(point - centre))
    direction = (point - centre) / distance if distance else np.eye(len(point))[0]
    places, function = np.linspace(-1.6, 1.6, 321) * (distance or 1), Field(instance, subject.read(member))
    return places, function(centre + places[:, None] * direction), (distance, float(function(point)))
