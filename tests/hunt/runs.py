"""Real runs of the flow, GD and SGD in floats, held against the bounds. A run is a column."""

from fractions import Fraction

import numpy as np
from scipy.integrate import RK45, solve_ivp

from tests.hunt.instance import symbols_of
from tests.hunt.numeric import Tape, Undefined, mp
from tests.hunt.obligations import Obligation
from tests.hunt.search import ON_OPEN_EDGE, shortfalls
from tests.hunt.terms import BeyondReach, slope

_HORIZONS, _NOISY_RUNS, _FLOW_STEPS = (1, 2, 3, 8, 40), 150, 30
_LONG_HORIZONS = (300, 1000)
_CLOSELY = {"rtol": 1e-13, "atol": 1e-20}


def flow(space, starts):
    """Yields the points, `t` included, after each step of Dormand and Prince's method. Each run has its own step."""
    instance = space.instance
    rows, clock = [space.rows[symbol] for symbol in instance.coordinates], space.rows[instance.time]
    tape = Tape([-part for part in instance.gradient(instance.function("F"))], space.symbols)

    def velocity(position):
        trial = points.copy()
        trial[rows] = position
        return tape(trial)

    points, step = starts.copy(), np.full(starts.shape[1], 1e-3)
    points[clock] = 0
    slopes = np.zeros((7, len(rows), starts.shape[1]))
    slopes[0] = velocity(points[rows])
    for _ in range(_FLOW_STEPS):
        here = points[rows]
        for stage, weights in enumerate([*RK45.A[1:], RK45.B], 1):
            there = here + step * np.einsum("s,src->rc", weights[:stage], slopes[:stage])
            slopes[stage] = velocity(there)
        error = abs(step * np.einsum("s,src->rc", RK45.E, slopes)).max(axis=0)
        error = np.nan_to_num(error / (1e-7 * abs(there - here).max(axis=0) + 1e-13), nan=1e9)
        points = points.copy()
        points[rows], points[clock] = np.where(error <= 1, there, here), points[clock] + step * (error <= 1)
        slopes[0] = np.where(error <= 1, slopes[6], slopes[0])
        step = np.minimum(step * np.clip(0.8 * error**-0.25, 0.05, 8), 1e6)
        yield points


def _discounted(values, first, tolerance):
    """F, less what rounding could have added to it."""
    return np.maximum(values * (1 - tolerance) - 1e-4 * tolerance * (1 + abs(first)), 0)


class FlowWithinRate(Obligation):
    def __init__(self, label, space, rate):
        super().__init__(label, space)
        self.rate, self.value = rate, space.instance.function("F")

    def suspects(self):
        """Starts whose runs break the rate, each with the time at which it does."""
        space, starts = self.space, self.space.points[:, :60]
        value, rate = Tape([self.value], space.symbols), Tape([self.rate], space.symbols)
        clock, first, timed = space.rows[space.instance.time], value(starts)[0], starts.copy()
        for points in flow(space, starts):
            timed[clock] = points[clock]
            broken = _discounted(value(points)[0], first, 1e-4) > rate(timed)[0]
            yield from map(space.point, timed[:, broken].T[:1])
        yield from (point.moved({space.instance.time: 0}) for point in space.sample(3))

    def _fails_at(self, point):
        """Over a moment, F falls by t times the square of its gradient."""
        instance, moment = self.space.instance, mp.mpf(10) ** -40
        try:
            fallen = point(self.value) - moment * point(instance.descent(self.value))
            if fallen - point.moved({instance.time: moment})(self.rate) > moment**1.5 * abs(fallen) > 0:
                return True
            return point(instance.time) > 0 and self._fails_later(point)
        except Undefined:
            return False

    def _fails_later(self, point):
        space, coordinates = self.space, self.space.instance.coordinates
        start = np.array([[float(point(symbol))] for symbol in space.symbols])
        rows = [space.rows[symbol] for symbol in coordinates]
        gradient = Tape(space.instance.gradient(self.value), space.symbols)

        def placed(positions):
            points = np.repeat(start, positions.shape[1], axis=1)
            points[rows] = positions
            return points

        span = (0, float(point(space.instance.time)))
        path = solve_ivp(lambda _, w: -gradient(placed(w[:, None]))[:, 0], span, start[rows, 0], "LSODA", **_CLOSELY).y
        if shortfalls(space.conditions, space.symbols)(placed(path)).any():
            return False
        end = point.moved(dict(zip(coordinates, path[:, -1].tolist(), strict=True)))
        excess = end(self.value) - point(self.rate)
        if end(space.instance.descent(self.value)) < 1e-20 or abs(excess) < 1e-9 * end(self.value):
            raise BeyondReach("a flow that is too near its end or its rate")
        return excess > 0


class Runs:
    """Each method returns what went wrong, or None."""

    def __init__(self, statements):
        self.instance, self.domain, self._starts = statements.instance, statements.domain, statements.starts
        instance, self._random = self.instance, self.domain.random
        self.symbols = [*self.domain.symbols, instance.steps, instance.delta, instance.first_level]
        self._rows = [self.domain.rows[symbol] for symbol in instance.coordinates]
        self._value, self._shortfall = self._tape(statements.value), shortfalls(self.domain.conditions, self.symbols)
        self._paths = {}

    def _tape(self, term):
        tape = Tape([term], self.symbols)
        return lambda points: tape(points)[0]

    def _outside(self, points):
        """Rounding may take a path that nears the edge a little beyond it."""
        return self._shortfall(points) > 1e-6 * (1 + abs(points[self._rows]).max(axis=0))

    def _settings(self, conditions, count, horizons=_HORIZONS):
        """Starts, each with its params, T, delta and Phi0."""
        starts = self._starts.points[:, abs(self._starts.points[:-2]).max(axis=0, initial=0) < 300]
        if not starts.size:
            raise BeyondReach("no start was found")
        random, size = self._random, 400
        points = np.vstack([starts[:, random.integers(starts.shape[1], size=size)], np.ones((3, size))])
        points[-3], points[-2] = random.choice(horizons, size), random.choice([0.1, 0.5, 0.9], size)
        level = self._tape(self.instance.function("Phi"))(points) if "Phi" in self.instance.definitions else 1.0
        points[-1] = np.maximum(level, 1e-6) * random.choice([1, 1, 1, 3], size)
        for row, name in ((-3, "T"), (-2, "delta"), (-1, "Phi0")):
            if name in self.instance.spec.settings and not self.instance.declares(name):
                points[row] = Fraction(self.instance.spec.settings[name])
        points = points[:, ~np.isinf(points[-1]) & ~(level > points[-1])]
        allowed = points[:, shortfalls(self.instance.conditions(conditions), self.symbols)(points) == 0]
        if not allowed.size and horizons is _HORIZONS and any("T" in condition for condition in conditions):
            return self._settings(conditions, 2, _LONG_HORIZONS)
        if not allowed.size:
            raise BeyondReach("no start meets the conditions")
        return allowed[:, :count]

    def _flow(self, conditions):
        if conditions not in self._paths:
            starts = self._settings(conditions, 40)
            self._paths[conditions] = starts, list(flow(self.domain, starts))
        return self._paths[conditions]

    def _where(self, points, broken):
        column = points[:, np.argmax(broken)]
        return ", ".join(f"{symbol.value} = {x:.17g}" for symbol, x in zip(self.symbols, column, strict=True))

    def region(self, conditions):
        starts, path = self._flow(conditions)
        left = np.any([self._outside(points) for points in path], axis=0)
        return f"the flow leaves the domain from {self._where(starts, left)}" if left.any() else None

    def guarantee(self, guarantee):
        level = self.instance.level
        g = Tape([level if guarantee.measure == "last_F" else self.instance.at("g", level)], self.symbols)

        def measure(points, first, tolerance):
            levels = points.copy()
            levels[self.domain.rows[level]] = _discounted(self._value(points), first, tolerance)
            return g(levels)[0]

        bound = self._tape(self.instance.read(guarantee.bound))
        return (self._along_flow if guarantee.algorithm == "flow" else self._along_steps)(guarantee, measure, bound)

    def _along_flow(self, guarantee, measure, bound):
        starts, path = self._flow(guarantee.conditions)
        first, timed, clock = self._value(starts), starts.copy(), self.domain.rows[self.instance.time]
        for points in path:
            timed[clock] = points[clock]
            if (broken := (points[clock] > 0) & ~(measure(points, first, 1e-4) <= bound(timed))).any():
                return f"the bound fails from {self._where(timed, broken)}"
        return self.region(guarantee.conditions)

    def _along_steps(self, guarantee, measure, bound):
        is_noisy = guarantee.algorithm == "sgd"
        settings = self._settings(guarantee.conditions, 6 if is_noisy else 120)
        step_size = self._tape(self.instance.read(guarantee.step))
        settings = settings[:, step_size(settings) != 0]  # Far out, a step may be too small for floats.
        repeats = _NOISY_RUNS if is_noisy else 1
        points = np.repeat(settings, repeats, axis=1)
        step, first, horizon = step_size(points), self._value(points), points[-3]
        if not (step > 0).all():
            return f"the step is not positive at {self._where(points, ~(step > 0))}"
        gradient = (
            self._sample_gradient()
            if is_noisy
            else Tape(self.instance.gradient(self.instance.function("F")), self.symbols)
        )
        mean, left = np.zeros(len(step)), np.zeros(len(step), bool)
        for k in range(int(horizon.max(initial=0))):
            if guarantee.measure == "mean_g":
                mean += np.where(k < horizon, measure(points, first, 1e-8) / horizon, 0)
            direction = gradient(points)
            # The formula of a gradient may be undefined at a minimiser that a step hits exactly.
            direction[:, np.isnan(direction).any(axis=0) & (self._value(points) == 0)] = 0
            points[self._rows] -= np.where(k < horizon, step * direction, 0)
            left |= self._outside(points) | (k == 0) & (self._shortfall(points) == ON_OPEN_EDGE)
        results = np.where(left, np.inf, mean if guarantee.measure == "mean_g" else measure(points, first, 1e-8))
        broken = _exceeds(results.reshape(-1, repeats), bound(settings), guarantee.mode, settings[-2])
        return f"the bound fails from {self._where(settings, broken)}" if broken.any() else None

    def _sample_gradient(self):
        instance, random = self.instance, self._random
        if "f" not in instance.definitions:
            value = instance.function("F")
            tape = Tape([instance.at("chi", value) / len(self._rows), *instance.gradient(value)], self.symbols)

            def worst_allowed(points):
                rows = tape(points)
                return rows[1:] + np.sqrt(abs(rows[0])) * random.choice([-1, 1], rows[1:].shape)

            return worst_allowed
        if instance.batch.op != "number":
            raise BeyondReach("a symbolic batch")
        noises = symbols_of(instance.noises)
        tape = Tape([slope(instance.function("f"), symbol) for symbol in instance.coordinates], self.symbols + noises)
        laws = [
            (law, Tape([x for row in args for x in row], self.symbols), len(group))
            for group, law, args in instance.draws
        ]

        def drawn(points):
            count = points.shape[1]
            for law, arguments, width in laws:
                if law == "choice":
                    rows = arguments(points).reshape(-1, width, count)
                    yield rows[random.integers(len(rows), size=count), :, np.arange(count)].T
                elif law == "uniform":
                    yield random.uniform(*np.sort(arguments(points), axis=0))
                else:
                    yield random.normal(size=count)

        size = int(instance.batch.value)
        return lambda points: sum(tape(np.vstack([points, *drawn(points)])) for _ in range(size)) / size


def _exceeds(results, bound, mode, delta):
    """Beyond what chance explains: five standard errors."""
    count = results.shape[1]
    if mode == "expectation":
        return ~(results.mean(axis=1) - 5 * results.std(axis=1) / count**0.5 <= bound)
    failures = (~(results <= bound[:, None])).mean(axis=1)
    return failures > (delta + 5 * np.sqrt(delta * (1 - delta) / count) if mode == "probability" else 0)
