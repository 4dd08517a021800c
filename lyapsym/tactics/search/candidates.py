"""Proposes potentials and domains in rounds. A later round is reached only if the earlier ones fall short."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import islice

import numpy as np
import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Comparison, below, equal
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.regularity import closure
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.search import structure
from lyapsym.tactics.search.polytopes import COARSE, FINE, Polytopes
from lyapsym.tactics.search.proposal import OBJECTIVE, Proposal, short_above
from lyapsym.tactics.search.terrain import Terrain, terrain_of
from lyapsym.tactics.search.typical_params import Gauge, Typical
from lyapsym.tactics.short_path import centre_of_starts

_MOST_MINIMISERS, _MOST_BARRIER_FACES = 2, 2
_TRAP_WEIGHTS = (1, 4, 16, 64, 256)
_SHORT_FOR_GD, _SHORT_FOR_FLOW = 16, 4
_FACTOR_RADII = ("1/4", "1/16")
_AMPLE_RISE = 0.1
_BEHIND = sympy.Rational(4, 5)


class Candidates:
    def __init__(self, tactics: Tactics, typical: Typical) -> None:
        self._tactics, self._typical, self._objective = tactics, typical, tactics.objective
        self._setting, self._model = tactics.setting, tactics.setting.model
        self._show, self._gauge = self._model.show, Gauge(self._tactics.inference, typical)

    @cached_property
    def terrain(self) -> Terrain | None:
        return terrain_of(self._tactics, self._typical)

    @cached_property
    def leeway(self) -> float:
        """The share of the usual room for rounding a level up: less where a saddle is just above the start."""
        if (terrain := self.terrain) is None or terrain.extent == 0:
            return 1.0
        rises = terrain.height(terrain.obstacles) / terrain.level - 1
        return float(min(1.0, rises[rises > 1e-9].min(initial=np.inf) / _AMPLE_RISE))

    @cached_property
    def _zeros(self) -> list[Point]:
        """Exact zeros of F. If the flow from the start is known, only the zero nearest to its end."""
        model, terrain = self._model, self.terrain
        if terrain is None:
            return list(islice(structure.minimisers(self._objective, []), _MOST_MINIMISERS))
        # Where F is flat the flow ends far from the zero, so coarse roundings are tried too.
        nearly = [self._end(terrain, denominator) for denominator in (1000, 10, 2)] if self._axes else []
        zeros = list(structure.minimisers(self._objective, nearly))
        gaps = terrain.values([(model.here - zero).squared_norm for zero in zeros], terrain.track[:, -1:])
        return [zeros[gaps.argmin()]] if zeros else []

    def _end(self, terrain: Terrain, denominator: int) -> Point:
        values = (sympy.Rational(Fraction(x).limit_denominator(denominator)) for x in terrain.track[:, -1])
        return Point(tuple(values), self._model.slots)

    @cached_property
    def _axes(self) -> list[sympy.Symbol]:
        """The coordinates, if they make up all of the vars."""
        axes = structure.coordinates(self._model)
        return axes if len(axes) == len(self._model.slots) else []

    @cached_property
    def distances(self) -> list[Proposal]:
        """Proposals of the squared distance to each zero as the potential. For a class it is halved, as is the
        custom."""
        texts = [structure.squared_distance(self._model, zero) for zero in self._zeros]
        halved = [f"({text})/2" if " + " in text else f"{text}/2" for text in texts]
        return [*map(Proposal, texts if self._model.has_formula else halved)]

    def plain(self) -> Iterator[Proposal]:
        """The first round: F, a root of F and the distance to a zero; then these on a polytope; then barriers, for
        SGD."""
        lower = structure.root_of_power(self._objective.value) if self._model.has_formula else None
        potentials = [Proposal(), *self.distances, *([Proposal(self._show(lower))] if lower is not None else [])]
        yield from potentials
        for cuts in self._polytopes.improvements(not self._setting.has_noise) if self._polytopes else ():
            yield from (potential.within(*cuts) for potential in potentials)
        if self._setting.has_noise:
            yield from self._barriers(2)

    def enclosed(self) -> Iterator[Proposal]:
        """The round of basins that are not level sets of F: barriers, traps, a ball, and faces behind the path."""
        yield from self._barriers(2)
        if self.terrain:
            yield from (Proposal(cuts=(self._cut(*trap),), route="trap") for trap in self._traps(self.terrain))
            yield from self._ball(self.terrain, _SHORT_FOR_GD)
            if behind := self._behind(self.terrain):
                yield from (potential.within(*behind) for potential in (Proposal(), *self.distances))

    def finer(self) -> Iterator[Proposal]:
        """The round for a path that passes close to a saddle, or to the edge of the domain."""
        yield from self._barriers(1)
        if self.terrain and (behind := self._behind(self.terrain)):
            yield from (Proposal(cuts=(*behind, self._cut(*trap)), route="trap") for trap in self._traps(self.terrain))
        for cuts in polytopes.improvements(inner=True) if (polytopes := self._spaced(FINE)) else ():
            yield from (potential.within(*cuts) for potential in (Proposal(), *self.distances))

    def fitted(self) -> Iterator[Proposal]:
        """The round of polynomials fitted to the flow: as potentials about an exact zero, and otherwise as faces."""
        terrain = self.terrain
        if terrain is None or terrain.extent == 0 or len(self._axes) < 2 or self._model.param_keys:
            return
        bends = np.linalg.eigvalsh(terrain.hessians(terrain.track[:, -1:]))[0]
        if bends[0] <= 1e-6 * bends[-1]:
            return
        from lyapsym.tactics.search.templates import REACH, Template  # Few searches get this far, and pay for scipy.

        exact = self._zeros
        centre = exact[0] if exact else self._end(terrain, 100)
        template = Template(terrain, self._axes, centre.entries)
        ball = (
            f"{structure.squared_distance(self._model, centre)} < {short_above((REACH * template.radius) ** 2, 0.001)}"
        )
        for bowl in islice(template.potentials(), 2):
            cuts = (ball,) if self._model.moves(self._bend(bowl)) else ()
            top = terrain.values([bowl], terrain.starts).max()
            yield Proposal(self._show(bowl), cuts) if exact else Proposal(cuts=(*cuts, self._cut(bowl, top)))

    def last(self) -> Iterator[Proposal]:
        """The last round: boxes, which only help the prover, and traps as potentials, which bound only the mean."""
        if self._polytopes:
            axes = structure.coordinates(self._model) + structure.inner_products(self._model)
            for box in self._polytopes.boxes(len(axes)):
                yield from (potential.within(*box) for potential in (Proposal(), *self.distances))
        if self.terrain:
            yield from (Proposal(self._show(trap)) for trap, _ in self._traps(self.terrain))

    def around_factors(self) -> Iterator[Proposal]:
        """Proposes balls of fixed radii about the start of a factorisation, as floats at one size cannot choose one."""
        context, model = self._tactics.context, self._model
        is_open = context.start.is_given and not self._setting.domain and not model.has_coordinates
        if is_open and context.decider.matrices.has_factorisation:
            gaps = (model.here - centre_of_starts(context)).entries
            for radius in _FACTOR_RADII:
                yield Proposal(cuts=tuple(f"norm({self._show(gap)}) < {radius}" for gap in gaps), route="short path")

    def flow_only(self) -> Iterator[Proposal]:
        return self._ball(self.terrain, _SHORT_FOR_FLOW) if self.terrain else iter(())

    def bowls(self) -> Iterator[tuple[Proposal, str]]:
        """For a spec without a start, yields proposals, each with a function whose low level set is to be the
        domain."""
        yield from ((proposal, proposal.potential) for proposal in (Proposal(), *self.distances))
        if self._conserved:
            yield Proposal(route="trap"), self._show(OBJECTIVE + sympy.Add(*(c**2 for c in self._conserved)) / 4)

    @cached_property
    def _polytopes(self) -> Polytopes | None:
        return self._spaced(COARSE)

    def _spaced(self, spacing: float) -> Polytopes | None:
        terrain = self.terrain
        if terrain is None or terrain.extent == 0:
            return None
        level = terrain.level
        if self._setting.has_noise:
            passes = terrain.height(terrain.obstacles)
            level = max(level, 0.7 * passes[passes > level].min(initial=100 * level))
        rings = [h for h in self._model.residuals if h.is_polynomial() and not self._model.moves(self._bend(h))]
        curved = [h for h in rings if self._bend(h) != 0]
        return Polytopes(
            terrain,
            self._model,
            [*structure.directions(self._model, spacing == FINE), *curved],
            level * (1 + 0.001 * self.leeway),
            next(iter(self._zeros), None),
            spacing,
        )

    def _bend(self, expr: Expr) -> Expr:
        return tidy(self._model.curvature(expr))

    def _barriers(self, exponent: int) -> Iterator[Proposal]:
        """Proposes F times a term that blows up at the domain's faces, or else at faces that the flow never crosses."""
        faces = [face for face in self._setting.domain if isinstance(face, Comparison) and self._model.moves(face.gap)]
        gaps = [face.gap for face in faces if face.relation in ("<", "<=")] or self._invariant_gaps()
        gaps = [gap for gap in gaps if self._is_clear(gap)] if len(gaps) <= _MOST_BARRIER_FACES else []
        if not gaps:
            return
        strict = {face.gap for face in faces if face.relation == "<"}
        cuts = tuple(self._show.condition(below(0, gap)) for gap in gaps if gap not in strict)
        yield from (proposal.within(*cuts) for proposal in (Proposal(), *self.distances) if cuts)
        for offset in (S.One, S.Zero):
            yield Proposal(self._show(OBJECTIVE * (offset + sympy.Add(*(h**-exponent for h in gaps)))), cuts)

    def _is_clear(self, gap: Expr) -> bool:
        """Whether F seems to stay away from 0 on the face `gap == 0`. If not, F times a barrier has no limit there."""
        edge = (equal(gap, 0), *closure(self._setting.domain))
        return self._gauge(edge, S.One, self._objective.value) < np.inf

    def _invariant_gaps(self) -> list[Expr]:
        """The functions whose sign the flow keeps and which stay clear of 0 along the paths, signed to be positive."""
        if self.terrain is None or not (faces := structure.invariant_faces(self._objective)):
            return []
        signed = [sign * h for h in faces for sign in (1, -1)]
        values = self.terrain.values(signed, self.terrain.track)
        return [h for h, row in zip(signed, values, strict=True) if row.min() > 1e-4 * row.max() > 0]

    def _behind(self, terrain: Terrain) -> tuple[str, ...]:
        """Faces just behind the paths, where those draw away from an invariant face that is too near for a polytope."""
        gaps = self._invariant_gaps()
        rows = zip(gaps, terrain.values(gaps, terrain.track) if gaps else (), strict=True)
        lows = [(_BEHIND * short_above(row.min(), 0.1), gap) for gap, row in rows if row[-1] > 2 * row.min()]
        return tuple(self._show.condition(below(*low)) for low in lows[:_MOST_BARRIER_FACES])

    @cached_property
    def _conserved(self) -> list[Expr]:
        return structure.conserved_quantities(self._objective)

    def _traps(self, terrain: Terrain) -> Iterator[tuple[Expr, float]]:
        """Yields F plus weighted squares of conserved quantities, each with its greatest value at the start.

        At the first weight the squares bend as much as F. A greater one narrows the trap, and shortens the step.
        """
        if not self._conserved:
            return
        values, point = terrain.values(self._conserved, terrain.starts), self._tactics.start.point
        middles = (sympy.Rational(f"{x:.2g}") for x in (values.max(axis=1) + values.min(axis=1)) / 2)
        centres = map(self._tactics.start.at, self._conserved) if point else middles
        squares = sympy.Add(*((c - centre) ** 2 for c, centre in zip(self._conserved, centres, strict=True)))
        slopes = sympy.Add(*(self._model.gradient(c).squared_norm for c in self._conserved))
        balance = terrain.stiffness(terrain.track).max() / 2 / terrain.values([slopes], terrain.track).max()
        for multiple in _TRAP_WEIGHTS if 0 < balance < np.inf else ():
            weight = multiple * sympy.Integer(2) ** round(np.log2(balance))
            top = terrain.height(terrain.starts) + terrain.values([weight * squares], terrain.starts)[0]
            yield OBJECTIVE + weight * squares, top.max()

    def _cut(self, bowl: Expr, top: float) -> str:
        return self._show.condition(below(bowl, short_above(top, 0.03, self.leeway)))

    def _ball(self, terrain: Terrain, factor: int) -> Iterator[Proposal]:
        """The least ball about the start that the path is too short to leave."""
        if (point := self._tactics.start.point) is None or terrain.extent == 0:
            return
        rays = np.random.default_rng(0).standard_normal((len(terrain.names), 2000))
        rays *= np.minimum(1, np.linspace(0.05, 2, rays.shape[1])) / np.linalg.norm(rays, axis=0)
        for radius in terrain.extent * 1.15 ** np.arange(1, 20):
            square = short_above(radius**2, 0.01)
            points = terrain.starts[:, :1] + rays * np.sqrt(float(square))
            heights = terrain.height(points)
            pull = np.nanmin(np.where(heights <= 1.05 * terrain.level, terrain.steepness(points) / heights, np.inf))
            if terrain.contains(points).all() and 1.1 * factor * terrain.level < pull * square:
                ball = f"{structure.squared_distance(self._model, point)} < {square}"
                yield Proposal(cuts=(ball,), route="short path")
                return
