"""Draws F over one or two coordinates, with the domain, the level set of the start, the paths and any witness."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from lyapsym.language.errors import harmless
from lyapsym.logic.method import METHODS
from lyapsym.simulate.captions import heading
from lyapsym.simulate.feasible import least
from lyapsym.simulate.instance import Field
from lyapsym.simulate.observations import Observations
from lyapsym.simulate.tape import Array

COLOURS = dict(zip(METHODS.values(), cycle(("#009E73", "#0072B2", "#D55E00"))))
"""A colour for each algorithm. They can be told apart with any colour vision."""
_LEVEL_COLOUR, _OUTSIDE_COLOUR, _WITNESS_COLOUR = "#F0E442", "0.55", "#CC0033"
_LEVEL_LABEL = r"$\Phi \leq \Phi_0$"
_STEP_STYLES = {(False, 1): "o", (False, 2): "o-", (True, 1): ".", (True, 2): "-"}
"""The line style of a path, by whether its steps are random and by the number of coordinates."""
_GRID = {1: 801, 2: 241}
_FARTHEST, _AT_THE_BOTTOM = 1e6, 1e-8


def draw_landscape(axes: Axes, simulation: Observations) -> None:
    landscape = _Landscape(simulation)
    instance, start = simulation.instance, simulation.instance.start
    sides = [np.linspace(low, high, _GRID[len(start)]) for low, high in zip(*landscape.window(), strict=True)]
    points = np.stack(np.meshgrid(*sides), -1)
    losses = _in_parts(instance.objective, points)
    inside, below = landscape.regions(points)
    is_basin = any(x.conditions == () and "admissible" in x.rests_on for x in simulation.report.guarantees)
    label = "proved basin, " * is_basin + _LEVEL_LABEL
    regions = [(~inside, _OUTSIDE_COLOUR, "outside the domain"), (below, _LEVEL_COLOUR, label)]
    regions = [region for region in regions if region[0].any()]
    (_draw_line if len(start) == 1 else _draw_plane)(axes, sides, losses, regions)

    def place(at: Array) -> Array:
        return at.T if len(start) == 2 else (at[:, 0], instance.objective(at))

    for method, path in landscape.paths.items():
        line = "-" if method.is_continuous else _STEP_STYLES[method.is_random, len(start)]
        width = 2.5 if method.is_continuous else 0.9
        axes.plot(*place(path), line, color=COLOURS[method], linewidth=width, markersize=3, label=heading(method))
    axes.plot(*place(start[None]), "o", color="black", markerfacecolor="white", label="start")
    if (bottom := landscape.minimiser()) is not None:
        axes.plot(*place(bottom[None]), "*", color="black", markersize=8, label="minimiser")
    for (check, point), marker in zip(landscape.witnesses.items(), "XP*Dv^<>", strict=False):
        axes.plot(*place(point[None]), marker, color=_WITNESS_COLOUR, markersize=7, label=f"witness against {check}")
    if len(start) == 1:
        marked = instance.objective(np.array([start, *landscape.witnesses.values()]))
        top = 2.2 * np.nanmax([*marked[np.isfinite(marked)], 0]) or 1.0
        bottom = np.nanmin([0, *losses[np.isfinite(losses) & inside]])
        axes.set_ylim(bottom - (top - bottom) / 20, top)
    labels = [*landscape.coordinates(), "F"]
    axes.set_xlabel(labels[0], parse_math=False)
    axes.set_ylabel(labels[1], parse_math=False)
    axes.set_title("Landscape")
    patches = [Patch(color=colour, alpha=0.4, linewidth=0, label=label) for _, colour, label in regions]
    axes.legend(
        handles=[*axes.get_legend_handles_labels()[0], *patches],
        loc="upper center",
        bbox_to_anchor=(0.5, -0.17),
        ncols=3,
        frameon=False,
        columnspacing=1,
        handlelength=1.4,
        handletextpad=0.5,
    )


def _in_parts(field: Field, points: Array) -> Array:
    """Evaluates a field on a few points at a time, since a mean over many rows at all points would fill the memory."""
    return np.concatenate([field(part) for part in np.array_split(points, 80)])


def _draw_line(axes: Axes, sides: list[Array], losses: Array, regions: list[tuple[Array, str, str]]) -> None:
    for where, colour, _ in regions:
        axes.fill_between(
            sides[0], 0, 1, where, color=colour, alpha=0.4, linewidth=0, transform=axes.get_xaxis_transform()
        )
    axes.plot(sides[0], losses, color="0.2", linewidth=1)
    axes.set_xlim(sides[0][[0, -1]])


def _draw_plane(axes: Axes, sides: list[Array], losses: Array, regions: list[tuple[Array, str, str]]) -> None:
    for where, colour, _ in regions:
        axes.contourf(*sides, where * 1.0, [0.5, 1.5], colors=[colour], alpha=0.4)
    finite = losses[np.isfinite(losses)]
    levels = np.unique(np.quantile(finite, np.linspace(0.06, 0.98, 14) ** 2)) if len(finite) else []
    if len(levels) > 1:
        axes.contour(*sides, np.ma.masked_invalid(losses), levels, colors="0.45", linewidths=0.45, linestyles="solid")
    axes.set(xlim=sides[0][[0, -1]], ylim=sides[1][[0, -1]])


class _Landscape:
    def __init__(self, simulation: Observations) -> None:
        self._instance, self._subject = simulation.instance, simulation.instance.subject
        self.paths = {curve.method: curve.path for curve in simulation.curves if curve.is_featured}
        self.witnesses = dict(self._witnesses())

    def _witnesses(self) -> Iterator[tuple[str, Array]]:
        """Yields each distinct point of a witness whose params are those of the run, with the id of its check."""
        instance, names, seen = self._instance, self._instance.packing.names, set()
        for check, written in self._subject.witnesses.items():
            values = {name: instance.value(expr).ravel() for name, expr in written.items()}
            params = [
                item.name for item in self._subject.problem.params if item.name in values.keys() & instance.values
            ]
            if values.keys() >= {*names} and all(np.array_equal(values[p], instance.values[p].ravel()) for p in params):
                point = np.concatenate([values[name] for name in names])
                if len(point) == instance.packing.size and np.isfinite(point).all() and tuple(point) not in seen:
                    seen.add(tuple(point))
                    yield check, point

    def minimiser(self) -> Array | None:
        """The zero of F that the paths approach, or None if they approach none."""
        instance = self._instance
        ends = [path[-1] for path in self.paths.values() if np.isfinite(instance.objective(path[-1]))]
        if not ends:
            return None
        loss = instance.tape(self._subject.objective, instance.packing.names)
        with np.errstate(all="ignore"):
            point, value = least(loss, instance.packing, min(ends, key=instance.objective))
        return point if abs(value) <= _AT_THE_BOTTOM * instance.objective(instance.start) else None

    def coordinates(self) -> list[str]:
        declared = self._subject.problem.variables
        names = [harmless(item.name) for item in declared]
        return names if len(names) == self._instance.packing.size else [f"{names[0]}[{k}]" for k in (1, 2)]

    def regions(self, points: Array) -> tuple[Array, Array]:
        """Which points lie in the domain, and which in the level set of the start."""
        instance, subject = self._instance, self._subject
        inside = np.ones(points.shape[:-1], bool)
        for written in subject.problem.domain:
            inside &= _in_parts(Field(instance, written.expr), points)
        if subject.level is None or "Phi" not in subject.functions:
            return inside, np.zeros_like(inside)
        potential, level = Field(instance, subject.functions["Phi"]), instance.number(subject.level)
        return inside, inside & (_in_parts(potential, points) <= level)

    def window(self) -> tuple[Array, Array]:
        """The corners of a box that shows the paths, the witnesses, and nearby parts of the level set and the edge."""
        start = self._instance.start
        visited = np.vstack([start, *self.paths.values()])
        scale = np.abs(start).max() + 1
        is_tame = (np.abs(visited) < _FARTHEST * scale).all()
        near = visited if is_tame else visited[(np.abs(visited - start) < 3 * scale).all(-1)]
        marked = np.vstack([near, *self.witnesses.values()])
        span = np.ptp(marked, axis=0).max() or 1.0
        sides = np.linspace(marked.min(0) - 4 * span, marked.max(0) + 4 * span, 81).T
        points = np.stack(np.meshgrid(*sides), -1).reshape(-1, len(start))
        inside, below = self.regions(points)
        outside = points[~inside]
        nearest = outside[np.argsort(np.linalg.norm(outside - near[-1], axis=-1))[:1]]
        marked = np.vstack([marked, points[below], nearest])
        low, high = marked.min(0), marked.max(0)
        room = (high - low).max() or 1.0
        pad = room * (0.9 if len(start) == 1 and len(outside) else 0.25)
        return low - pad, high + pad
