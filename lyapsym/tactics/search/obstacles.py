"""Says where the flow from the start goes wrong. It is numerical, so it makes a note and never a verdict."""

import numpy as np

from lyapsym.prove.floats import Array
from lyapsym.tactics.search.terrain import Terrain


def _place(terrain: Terrain, point: Array) -> str:
    plain = np.where(np.abs(point) < 1e-5 * max(terrain.extent, np.abs(point).max()), 0, point)
    return ", ".join(f"`{name} = {value:.4g}`" for name, value in zip(terrain.names, plain, strict=True))


def dead_end(terrain: Terrain, has_params: bool) -> str | None:
    """Why no potential can exist, if the flow from some start leaves the domain or comes to rest above F = 0."""
    for path in terrain.paths:
        end = path[:, -1]
        origin = f"from {_place(terrain, path[:, 0])}" if len(terrain.paths) > 1 else "from the start"
        opening = f"Run numerically{' at one choice of the params' * has_params}, the flow {origin}"
        if np.isfinite(end).all() and terrain.has_left(end):
            return f"{opening} leaves the domain near {_place(terrain, end)}. Widen the domain."
        if terrain.is_stuck(path):
            bends = np.linalg.eigvalsh(terrain.hessians(path[:, -1:]))[0]
            advice = (
                "That point is no local minimum, so a start nearby may do better."
                if bends[0] < -1e-6 * np.abs(bends).max()
                else "If that is the least value of `F`, write `minimum unknown`. If not, move the start."
            )
            return f"{opening} gets stuck at {_place(terrain, end)}, where `F = {terrain.height(end):.6g}`. {advice}"
    return None
