"""An evolutionary search for the points at which a bound is furthest exceeded.

The best point of every niche survives, a niche being a range of level, weight and params. So the search traces the
whole profile that a bounding function must cover, and follows several peaks at once.
"""

from collections.abc import Callable

import numpy as np

from lyapsym.prove.floats import Array
from lyapsym.tactics.estimate.landscape import Cloud, Landscape
from lyapsym.tactics.estimate.newton import descend, natural_scales
from lyapsym.tactics.estimate.sampling import powers_of_ten

Score = Callable[[Cloud], Array]
_BROOD = 64
"""The number of new points for each kind of move."""
_ELITES = 240


class Search:
    def __init__(self, landscape: Landscape, focus: float) -> None:
        self._landscape = landscape
        self._generator = np.random.default_rng(1)
        self._centre = np.log(focus)
        self.seen = landscape.seeds(self._generator)
        """The seeds, and the elites of every later stage."""
        usual = np.sort(self.seen.points[:, :101], axis=1)
        self._middle = usual[:, usual.shape[1] // 2] if usual.size else ()

    def add(self, points: Array) -> None:
        """Measures `points` and many random points around them, and adds them to those seen."""
        near = np.repeat(points, 200, axis=1)
        spread = natural_scales(near) * powers_of_ten(self._generator, -9, 0, near.shape[1])
        near += self._generator.standard_normal(near.shape) * spread * (self._generator.random(near.shape) < 0.7)
        self.seen = self.seen.join(self._landscape.measure(np.hstack([points, near])))

    def _niches(self, cloud: Cloud) -> Array:
        if self._landscape.level is None:
            height = np.arcsinh(np.log(cloud.weights) / 3) * 2
        else:
            height = np.arcsinh((cloud.logs[-1] - self._centre) / 3) * (2 if self._landscape.params else 4)
        niches = np.rint(height) * 2 + cloud.tame
        for logs in cloud.logs[:-1]:
            niches = niches * 17 + np.rint(np.arcsinh(logs / 2))
        if not self._landscape.params:
            # Orthants about a typical point keep apart peaks that have the same height and level.
            for row, middle in zip(
                cloud.points[: 4 if self._landscape.level is None else 2], self._middle, strict=False
            ):
                niches = niches * 2 + (row > middle)
        return niches

    def elites(self, cloud: Cloud, score: Score) -> Cloud:
        """The best point of each niche, best first."""
        order = np.argsort(-score(cloud))
        firsts = np.unique(self._niches(cloud)[order], return_index=True)[1]
        firsts.sort()
        chosen = order[firsts]
        tame = cloud.tame[chosen]
        return cloud.take(chosen[np.where(tame, np.cumsum(tame), np.cumsum(~tame)) <= _ELITES])

    def climb(self, score: Score, rounds: int) -> Cloud:
        elites = self.elites(self.seen, score)
        for _ in range(rounds if elites.points.size else 0):
            parents = self._parents(elites)
            children, counts = self._landscape.survey(self._mutate(parents))
            children = children._replace(steps=children.points - parents.points)
            elites = self.elites(elites.join(children.take(counts)), score)
        self.seen = self.seen.join(elites)
        return elites

    def _parents(self, elites: Cloud) -> Cloud:
        """Picks parents, mostly from the best points. Half are tame, since boundedness is judged against those."""
        ranks = self._generator.random(6 * _BROOD) ** 3
        chosen = (ranks * len(elites.ratios)).astype(int)
        tame = np.flatnonzero(elites.tame)
        if len(tame):
            chosen[::2] = tame[(ranks[::2] * len(tame)).astype(int)]
        return elites.take(chosen)

    def _nearest_anchors(self, points: Array) -> Array:
        anchors, free = self._landscape.anchors, self._landscape.region.free
        distances = np.abs(points[free][:, :, None] - anchors[free][:, None, :]).sum(axis=0)
        nearest = points.copy()
        nearest[free] = anchors[free][:, distances.argmin(axis=1)]
        return nearest

    def _mutate(self, parents: Cloud) -> Array:
        generator, size = self._generator, len(parents.points)
        points, steps = (field.reshape(size, 6, _BROOD).transpose(1, 0, 2) for field in parents[:2])
        noise = generator.standard_normal((6, size, _BROOD))
        some = generator.random((3, size, _BROOD)) < max(1.3 / size, 0.15)
        chance = generator.random((8, _BROOD))
        signed = 2 * chance - 1
        anchors = self._nearest_anchors(points[4])
        offsets = points[4] - anchors
        turned = offsets + (offsets != 0) * noise[4] * np.abs(offsets).max(axis=0) * np.exp(-7 * chance[4])
        leaps = np.exp(np.where(chance[5] < 0.5, noise[3], noise[3, 0]) * np.exp(3.5 * chance[3] - 1))
        leaps = np.where(chance[6] < 0.1, 0, np.where(chance[6] > 0.9, -1, leaps))
        reach = self._landscape.reach / 2
        tamed = np.copysign(np.clip(np.abs(points[5]), 1 / reach, reach), points[5])
        mates = points[5][:, generator.permutation(_BROOD)]
        children = np.hstack(
            [
                points[0] + steps[0] * np.exp(2 * signed[0]) * (np.sign(noise[0, 0] + 0.7) + 0.1 * noise[0]),
                points[1] + noise[1] * (np.abs(steps[1]) + 1e-9 * np.abs(points[1])) * np.exp(2 * signed[1] - 1),
                points[2] + some[0] * noise[2] * natural_scales(points[2]) * np.exp(-12 * chance[2] ** 2),
                points[3] * np.where(some[1], leaps, 1),
                anchors + turned * np.exp(10 * signed[7] ** 3),
                np.where(
                    chance[0] < 0.2,
                    tamed,
                    points[5] + (mates - points[5]) * np.where(chance[1] < 0.4, some[2], noise[5, 0] ** 3 / 3),
                ),
            ]
        )
        children[:, ::5] = self._landscape.to_valleys(children[:, ::5], generator, (1e-3,))
        return children

    def polish(self, score: Score, leaders: Cloud) -> Cloud:
        """Refines `leaders` by Newton's method, to get the last digits of the maximum."""
        landscape = self._landscape
        edge = landscape.region.edge_near(leaders.points[:, 0])

        def on_edge(points: Array) -> Array:
            points = points.copy()
            if edge:
                edge.apply(points)
            return points

        def objective(points: Array) -> tuple[Array, Array]:
            cloud, counts = landscape.survey(on_edge(points))
            scores = score(cloud)
            # A sharp peak of a ratio is a smooth trough of its reciprocal.
            return 1 / scores, counts & (scores > 0)

        def scales_at(points: Array) -> Array:
            distances = np.abs(points - self._nearest_anchors(points)).max(axis=0)
            return np.minimum(natural_scales(points), np.where(distances > 0, 3 * distances, np.inf))

        rows = np.arange(len(landscape.names))
        ends = descend(objective, self._pressed(leaders.points), rows, 8, gain=1e-7, scales_at=scales_at)[0]
        found = landscape.measure(on_edge(ends))
        self.seen = self.seen.join(found)
        return found

    def _pressed(self, points: Array) -> Array:
        """Pushes coordinates that `repair` holds on a boundary far beyond it, so that small steps slide along it."""
        size, count = points.shape
        pushes = np.hstack([np.eye(size), -np.eye(size)])[:, None, :] * natural_scales(points)[:, :, None] / 2
        probes = self._landscape.region.repair((points[:, :, None] + pushes).reshape(size, -1))
        moved = np.abs(probes.reshape(size, count, -1) - points[:, :, None])
        return points + (pushes * (moved < 1e-6 * np.abs(pushes))).sum(axis=2)
