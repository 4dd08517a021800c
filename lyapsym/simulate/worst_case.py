"""The member of a class that refutes a check, along the line through its witness."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lyapsym.language.problem import Problem, SpecError
from lyapsym.report.model import Report
from lyapsym.simulate.instance import Field, Instance
from lyapsym.simulate.subject import Subject
from lyapsym.simulate.tape import Array


class WorstCase(NamedTuple):
    check: str
    places: Array
    """Signed distances from the minimiser, or else from 0."""
    values: Array
    witness: tuple[float, float]


def worst_cases(problem: Problem, report: Report) -> Iterator[WorstCase]:
    seen = set()
    for check in report.checks:
        if check.witness and (member := check.witness.member) and member not in seen:
            with suppress(SpecError, KeyError):  # A witness may lack a name that the drawing needs.
                yield WorstCase(check.id, *_section(problem, member, check.witness.values))
                seen.add(member)


def _section(problem: Problem, member: str, written: Mapping[str, str]) -> tuple[Array, Array, tuple[float, float]]:
    """The member's values along the line through the witness, at the witness's own sizes, and the witness's place."""
    sizes = "".join(f"\nset {name} = {written[name]}" for name in problem.sizes)
    subject = Subject(problem, Report("", completed_spec=problem.text + sizes))
    names = (item.name for item in (*problem.variables, *problem.params) if item.name in written)
    instance = Instance(subject, {})
    instance = instance.having({name: instance.value(subject.read(written[name])) for name in names})
    point, minimizer = instance.start, subject.problem.minimizer
    centre = instance.packing.join([instance.value(item.expr) for item in minimizer]) if minimizer else 0 * point
    distance = float(np.linalg.norm(point - centre))
    direction = (point - centre) / distance if distance else np.eye(len(point))[0]
    places, function = np.linspace(-1.6, 1.6, 321) * (distance or 1), Field(instance, subject.read(member))
    return places, function(centre + places[:, None] * direction), (distance, float(function(point)))
