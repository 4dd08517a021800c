"""Solves a program in closed form.

It adds one linear equation at a time, and keeps those with which the program can still be solved at every sample. The
equations are the ones that a proof on paper has: a weight is 0, a cross term cancels, a square is completed in the
best way, a coefficient is a simple number. What is left free in the end is rounded.
"""

import time
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain, combinations, combinations_with_replacement, islice
from math import floor, log10

import numpy as np
from flint import fmpq

from lyapsym.logic.algorithms.forms import ONE
from lyapsym.logic.algorithms.ratios import RING, Ratio, Scalar
from lyapsym.prove.simple_numbers import simplest_fraction
from lyapsym.tactics.algorithms.conic import FEASIBLE, Numeric, Point
from lyapsym.tactics.algorithms.programs import Affine, Draft, Program, constant
from lyapsym.tactics.algorithms.samples import Region, Samples
from lyapsym.tactics.algorithms.units import Units

_SMALL, _ROUNDS, _MOST_TRIES, _MOST_FACTORS = 2e-5, 4, 160, 14
_SPREAD, _WIDE_SPREAD, _COST_OF_RETREAT, _MOST_NOISE = 8, 60, 25, 3e-6
_HOPELESS = 1e-4


class Solver:
    def __init__(
        self, draft: Draft, whole: Collection[str], deadline: float, edges: bool = True, kept: Collection[str] = ()
    ) -> None:
        """`whole` are the names that are integers. Without `edges`, a solution may have poles on those.

        Scaling sets no name to 1 that is `kept`.
        """
        self.draft, self.deadline, self.field = draft, deadline, draft.scalars
        self.region = Region(draft.scalars, draft.hypotheses, draft.names, whole)
        self.wide = self.region.draw(_WIDE_SPREAD, edges=edges)
        positive = [name for name, x in self.wide.points.items() if (x > 0).all() and name not in (*whole, *kept)]
        positive.sort(key=lambda name: (name not in ("L", "r", "D", "G"), name.startswith(("eta", "{"))))
        self.units = Units(draft, [value for value, _ in self.region.limits], positive)
        self.varying = sorted(draft.names - set(self.units.bases))
        near = self.region.draw(_SPREAD, self.units.bases, edges)
        self.samples = self.region.spread_out(near, min(3 + 2 * len(self.varying), 10) if self.varying else 1)
        self._tries, self.tolerance = 0, FEASIBLE

    def start(self, banned: Collection[Hashable] = ()) -> "State | None":
        program = self.draft.program(self.samples, self.wide, banned) if self.samples.count else None
        # How far the solver misses a program that can be solved shows what counts as solved from here on.
        wanted, self.tolerance = self.tolerance, max(self.tolerance, _MOST_NOISE)
        state = self.state(program, {})
        self.tolerance = max(wanted, min(4 * state.violation, _MOST_NOISE)) if state else wanted
        if state:
            state.numeric.tolerance = self.tolerance
        return state

    def state(self, program: Program | None, ceilings: Mapping[Hashable, np.ndarray]) -> "State | None":
        """None unless the program can be solved at every sample."""
        if program is None or time.time() > self.deadline:
            return None
        found = State(self, program, ceilings)
        return found if not found.numeric.has_poles and found.is_feasible() else None

    def solve(
        self,
        wanted: Sequence[Hashable],
        lowest: Sequence[Hashable] = (),
        banned: Collection[Hashable] = (),
        slack: float = 0,
        is_plain: bool = False,
    ) -> Program | None:
        """With all that is `wanted` fixed, and the rows of `lowest` as low as they go, in turn, up to the slack.

        With `is_plain`, few terms and simple numbers come before rounding.
        """
        for _ in range(_ROUNDS):
            self.tolerance = FEASIBLE * (150 if is_plain else 1)  # A potential is only a guess until it is proved.
            state, self._tries = self.start(banned), 0
            for name in lowest:
                state = state and state.lowered(name, slack)
            program = self._complete(state, wanted, is_plain) if state else None
            if program is None or program.unknowns or (miss := self._miss(program)) is None:
                return program
            self.samples += miss
        return None

    def _miss(self, program: Program) -> Samples | None:
        """A point far from the samples at which the solution fails."""
        numeric = Numeric(program, self.wide)
        if numeric.has_poles:
            parts = [np.isnan(part).reshape(self.wide.count, -1).any(1) for part in (numeric.signs, *numeric.blocks)]
            return self.wide[[int(np.argmax(np.any(parts, 0)))]]
        lowest = [np.linalg.eigvalsh(block[..., 0])[:, 0] for block in numeric.blocks if block.shape[1]]
        margins = np.min([numeric.signs[..., 0].min(1, initial=0), *lowest], 0)
        tame = np.sum([abs(np.log(abs(x) + 0.01)) for x in self.wide.points.values()], 0)
        failing = margins < min(-1e-7, margins.min() / 10)
        return self.wide[[int(np.argmin(np.where(failing, tame, np.inf)))]] if failing.any() else None

    def _complete(self, state: "State", wanted: Sequence[Hashable], is_plain: bool) -> Program | None:
        if is_plain and ((plain := self._plain(state, wanted)) or not self.varying):
            return plain
        failed: set[frozenset] = set()
        path = [(state, state.candidates(wanted, is_plain))]
        while path and self._tries < _MOST_TRIES and time.time() < self.deadline:
            state, candidates = path[-1]
            if all(map(state.program.is_fixed, wanted)):
                return state.program
            if not self.varying and (rounded := state.rounded()):
                return rounded
            for equations in candidates:
                if (key := frozenset(equation.frozen for equation in equations)) not in failed:
                    self._tries += 1
                    if later := state.where(equations):
                        path.append((later, later.candidates(wanted, is_plain)))
                        break
                    failed.add(key)
            else:  # An equation that only just failed may have been let through.
                path.pop()
                self._tries += _COST_OF_RETREAT
        return None

    def _plain(self, state: "State", wanted: Sequence[Hashable]) -> Program | None:
        """Each in turn takes its simplest value, and the weights stay free. So few samples leave nothing to exploit."""
        rows = [state.program.rows[name] for name in wanted if not state.program.is_fixed(name)]
        idle = [row for row, size in zip(rows, state.sizes(rows).max(0), strict=True) if size < _SMALL] if rows else []
        state = (idle and state.where(idle)) or state
        for name in sorted(wanted, key=lambda name: -state.program.costs[name]):
            if not state.program.is_fixed(name):
                guesses = chain([[state.program.rows[name]]], state.simplest(name))
                if (later := next(filter(None, map(state.where, guesses)), None)) is None:
                    return None
                state = later
        return state.program

    @cached_property
    def monomials(self) -> tuple[list[tuple[Scalar, ...]], np.ndarray]:
        """Short products of the factors that the problem has, and their values at the samples as first drawn."""
        values = {x for row in self.draft.rows.values() for x in row.values() if isinstance(x, Ratio)}
        values |= {x for x, _ in self.region.limits if isinstance(x, Ratio)}
        found = {
            self.field.ratio(p, RING.constant(1))
            for x in values
            for whole in (x.top, x.bottom)
            for p, _ in whole.factor()[1]
        }
        factors = [x for x in found if isinstance(x, Ratio) and self.field.names(x) - set(self.units.bases)]
        factors = sorted(factors, key=lambda x: (len(x.top), x.top.total_degree(), str(x.top)))[:_MOST_FACTORS]
        both = [*factors, *(1 / x for x in factors)]
        products = [chosen for count in range(4) for chosen in combinations_with_replacement(range(len(both)), count)]
        return [tuple(both[k] for k in chosen) for chosen in products], np.array(
            [[*x, *[-1] * (3 - len(x))] for x in products]
        )


class State:
    def __init__(self, solver: Solver, program: Program, ceilings: Mapping[Hashable, np.ndarray]) -> None:
        self.solver, self.program, self._ceilings = solver, program, ceilings
        self.numeric = Numeric(program, solver.samples, ceilings)
        self.numeric.tolerance = solver.tolerance
        self._count = solver.samples.count
        self._points: dict[int, Point | None] = {}

    def point(self, sample: int) -> Point | None:
        if sample not in self._points:
            self._points[sample] = self.numeric.sparse_point(sample)
        return self._points[sample]

    def is_feasible(self) -> bool:
        if not self.program.unknowns:
            return all(self.numeric.margin(k, np.ones(1), False) > -1e-9 for k in range(self._count))
        if not self.solver.varying and self.deepest and not -_HOPELESS <= self.deepest.margin <= -FEASIBLE / 4:
            return self.deepest.margin > -_HOPELESS
        return all(self.point(k) for k in reversed(range(self._count)))

    @property
    def violation(self) -> float:
        return max((-point.margin for point in self._points.values() if point), default=0)

    @cached_property
    def deepest(self) -> Point | None:
        return self.numeric.deepest(0)

    @cached_property
    def _solutions(self) -> np.ndarray:
        points = [self.point(k) or self.deepest for k in range(self._count)]
        return np.array([point.scaled for point in points if point])

    def sizes(self, rows: Sequence[Affine]) -> np.ndarray:
        """Of each row at each sample's solution, against its largest coefficient."""
        numbers = self.numeric.rows(rows)
        return abs(np.einsum("srn,sn->sr", numbers, self._solutions)) / np.maximum(abs(numbers).max(2), 1e-300)

    def where(self, equations: Sequence[Affine]) -> "State | None":
        if not np.isfinite(numbers := self.numeric.rows(equations)).all():
            return None
        # A quick refusal at some sample saves the exact elimination. With no params, that is cheaper than the test.
        misses = self.sizes(equations).max(1) if self.solver.varying else np.zeros(0)
        for k in np.argsort(-misses)[:3]:
            if misses[k] > _SMALL and not self.numeric.sparse_point(k, numbers[k]):
                return None
        return self.solver.state(self.program.where(equations, self.solver.samples), self._ceilings)

    def optimum(self, row: Affine) -> np.ndarray | None:
        points = [self.numeric.lowest(k, row) for k in range(self._count)]
        values = [self.numeric.value(row, k, point) for k, point in enumerate(points) if point]
        return np.array(values) if len(values) == self._count else None

    def lowered(self, name: Hashable, slack: float) -> "State | None":
        row = self.program.rows[name]
        if self.program.is_fixed(name):
            return self
        if (least := self.optimum(row)) is None:
            return None
        floor_ = 3e-6 * abs(self.numeric.rows([row])[:, 0]).max(1) / self.numeric.scales[:, -1]
        room = max(slack, 1e-6) * abs(least) + floor_ + (0.3 * abs(least) + 0.2) * (name in self.solver.draft.minor)
        low, high = least - 1e-5 * abs(least) - floor_, least + room
        is_factor = name in self.solver.draft.simple and (high > 0).all()  # Often the square of 1 less a product.
        shares = self._guesses(name, 1 - np.sqrt(high), 1 - np.sqrt(np.maximum(low, 0))) if is_factor else ()
        for value in chain(self._guesses(name, low, high), ((1 - share) * (1 - share) for share in shares)):
            if later := self.where([row - constant(value)]):
                return later
        if name in self.solver.draft.simple:
            return None
        return self.solver.state(self.program, {**self._ceilings, name: least + room})

    def _guesses(self, name: Hashable, low: np.ndarray, high: np.ndarray) -> Iterator[Scalar]:
        """Closed forms between the bounds, the simplest first."""
        products, places = self.solver.monomials
        singles = [self.solver.samples(chosen[0]) for chosen in products if len(chosen) == 1]
        with np.errstate(all="ignore"):
            values = np.array([*singles, np.ones(self._count)])[places].prod(1)
            ends = np.sort([low / values, high / values], 0)
            is_zero = (values == 0) & (low <= 0) & (high >= 0)
            least, most = np.where(is_zero, -np.inf, ends[0]).max(1), np.where(is_zero, np.inf, ends[1]).min(1)
        found = []
        for k in islice(np.flatnonzero((least <= most) & np.isfinite(least) & np.isfinite(most)), 40):
            number = simplest_fraction(Fraction(least[k]), Fraction(most[k]))
            found.append((abs(number.p) * number.q * 3 ** len(products[k]), k, number))
        for size, k, number in sorted(found)[:2]:
            value = self.solver.units.like(name, np.prod([number, *products[k]])) if number else number
            if value is not None and (size < 20_000 or not self.solver.varying):
                yield value

    def rounded(self) -> Program | None:
        """Where no param is left and the program has room, a point of it with few digits."""
        if not self.deepest or self.deepest.margin < 1e-10:
            return None
        numeric, program, scaled = self.numeric, self.program, self.deepest.scaled
        scales = numeric.scales[0, :-1] / numeric.scales[0, -1]
        for digits in range(1, 15):
            grids = [fmpq(10) ** (floor(log10(scale)) - digits) for scale in scales]
            counts = [round(x * scale / float(grid)) for x, scale, grid in zip(scaled, scales, grids, strict=False)]
            trial = np.append(
                [n * float(grid) / scale for n, grid, scale in zip(counts, grids, scales, strict=True)], 1
            )
            if numeric.margin(0, trial, True) > self.deepest.margin / 20:
                values = {x: self.solver.units.like(x, ONE) for x in program.unknowns}
                if any(value is None for value in values.values()):
                    return None
                values = {x: unit * n * grid for (x, unit), n, grid in zip(values.items(), counts, grids, strict=True)}
                values[""] = ONE
                rows = {
                    x: constant(sum((c * values[y] for y, c in row.items()), fmpq(0)))
                    for x, row in program.rows.items()
                }
                return Program(rows, program.signs, program.blocks, program.costs)
        return None

    def candidates(self, wanted: Sequence[Hashable], is_plain: bool) -> Iterator[list[Affine]]:
        program = self.program
        plain = [name for name in program.costs if not program.is_fixed(name)]
        rows = [program.rows[name] for name in (*plain[::-1], *program.signs) if not program.is_fixed(name)]
        entries = [
            (a == b, row)
            for k, block in enumerate(program.blocks)
            for a, b in combinations_with_replacement(block, 2)
            if (row := program.entry(k, a, b)).keys() - {""}
        ]
        squares, crosses = ([row for on, row in entries if on == side] for side in (True, False))
        if not (self.solver.varying or is_plain) and self.deepest:
            yield from self._flat_faces()
        sizes = self.sizes(rows)
        if idle := [row for row, size in zip(rows, sizes.max(0), strict=True) if size < _SMALL]:
            yield idle
        for name in (name for name in plain if name in wanted):
            yield from self._simple_values(name, 3e-4)
        for pool in (squares, crosses):
            yield from ([row] for row, size in zip(pool, self.sizes(pool).max(0), strict=True) if size < 20 * _SMALL)
        for k in np.lexsort((sizes.max(0), (sizes > _SMALL).sum(0))):
            if (sizes[:, k] < _SMALL).any() or len(rows) < 8 or k < len(plain):
                yield [rows[k]]
        vertices = list(self._vertices())
        pool = [*vertices, *crosses, *squares]
        yield from ([pool[k]] for k in np.argsort(np.nan_to_num(self.sizes(pool).max(0), nan=np.inf))[:30])
        for name in [*(name for name in plain if name in wanted), *program.unknowns[:6]]:
            yield from self._simple_values(name, 3e-4)
            yield from self.simplest(name)

    def _flat_faces(self) -> Iterator[list[Affine]]:
        """What is 0 even at the deepest point is 0 throughout."""
        assert self.deepest
        names, kernels = self.numeric.flat(0, self.deepest)
        flat, images = [self.program.rows[name] for name in names], list[Affine]()
        for k, kernel in kernels.items():
            block = self.program.blocks[k]
            for i in range(len(kernel)):
                kernel[i] /= kernel[i, (lead := abs(kernel[i]).argmax())]
                kernel -= np.outer(kernel[:, lead] * (np.arange(len(kernel)) != i), kernel[i])
            for vector in kernel:
                lead = block[int(abs(vector).argmax())]
                exact = [simplest_fraction(Fraction(x - 3e-4), Fraction(x + 3e-4)) for x in vector]
                parts = [(x * self.solver.units.between(k, lead, b), b) for x, b in zip(exact, block, strict=True) if x]
                images += filter(None, (Affine.sum((x, self.program.entry(k, a, b)) for x, b in parts) for a in block))
        yield from filter(None, ([*flat, *images], flat))

    def simplest(self, name: Hashable) -> Iterator[list[Affine]]:
        """The simplest values that an unknown may take."""
        row = self.program.rows[name]
        if (low := self.optimum(row)) is not None and (high := self.optimum(row.times(-ONE))) is not None:
            room = 1e-4 * np.minimum(abs(low), abs(high)) + 3e-6
            yield from ([row - constant(value)] for value in self._guesses(name, low - room, room - high))

    def _simple_values(self, name: Hashable, width: float) -> Iterator[list[Affine]]:
        row = self.program.rows[name]
        numbers = self.numeric.rows([row])[:, 0] / self.numeric.scales[:, -1:]
        values = (numbers * self._solutions).sum(1)
        room = width * abs(values) + _SMALL * abs(numbers).max(1)
        yield from ([row - constant(value)] for value in self._guesses(name, values - room, values + room))

    def _vertices(self) -> Iterator[Affine]:
        """Where a minor of two rows is largest in one unknown, also after squares with fixed weights are taken out."""
        program = self.program
        for k, block in enumerate(program.blocks):
            matrix = {(a, b): program.entry(k, a, b) for a in block for b in block}
            names = list(block)
            while True:
                for a, b in combinations(names, 2):
                    first, second, cross = matrix[a, a], matrix[b, b], matrix[a, b]
                    for x in (x for x in cross if x != ""):
                        zero = fmpq(0)
                        parts = [(first.get(x, zero), second), (second.get(x, zero), first), (-2 * cross[x], cross)]
                        if (slope := Affine.sum(parts)).keys() - {""}:
                            yield slope
                if (pivot := next((a for a in names if _is_single_square(matrix, names, a)), None)) is None:
                    break
                names.remove(pivot)
                lead = next(iter(matrix[pivot, pivot]))
                ratios = {a: matrix[pivot, a].get(lead, fmpq(0)) / matrix[pivot, pivot][lead] for a in names}
                matrix = {(a, b): matrix[a, b] - matrix[pivot, b].times(ratios[a]) for a in names for b in names}
                yield from (row for (a, b), row in matrix.items() if a <= b and row.keys() - {""})


def _is_single_square(matrix: Mapping[tuple[str, str], Affine], names: list[str], pivot: str) -> bool:
    """Whether its row is a fixed vector times its diagonal entry, so that taking it out keeps the rest linear."""
    diagonal = matrix[pivot, pivot]
    if not diagonal:
        return False
    lead = next(iter(diagonal))
    return all(matrix[pivot, a] == diagonal.times(matrix[pivot, a].get(lead, fmpq(0)) / diagonal[lead]) for a in names)
