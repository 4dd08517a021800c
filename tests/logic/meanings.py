"""What each kind of statement says, tried in a `World`. Each function yields arrays of trials, which must all pass."""

import numpy as np
import scipy.optimize
import sympy

from tests.logic.world import FLOW_STEPS, HORIZON, Beyond, all_true, at_most, hessian_times, truth, value

RUNS, DEVIATIONS = 600, 4.5
_LOOSE = 1e-4
"""The slack for what comes from a finite difference, a numerical minimum or a numerical flow."""
_CLOCKS = [
    {"T": steps, "t": time, "delta": delta, "Phi0": level}
    for steps, time, delta, level in [(1, 0.05, 0.2, 1), (2, 0.25, 0.9, 0.1), (5, 1, 0.5, 4), (30, 2, 0.1, 0.5)]
]


def trials(statement, context, world):
    """Whether each trial passed. The context gives only the names of a direction, and g."""
    found = [np.ravel(passed) for passed in MEANINGS[type(statement).__name__](statement, context, world)]
    return np.concatenate([np.ones(0, bool), *found])


def _sides(*conditions):
    for c in conditions:
        yield from _sides(*c.parts) if hasattr(c, "parts") else (c.left, c.right)


def _fact(fact, context, world, count=1500):
    symbols = set().union(*(side.free_symbols for side in _sides(fact.conclusion, *fact.hypotheses)))
    names = sorted(map(str, {*symbols, *context.model.direction.entries}))
    point = {name: world.numbers(count) for name in names}
    point |= {name: np.where(np.arange(count) % 2, abs(x), x) for name, x in point.items() if name[0] == "$"}
    point |= {name: world.generator.choice([float(c[name]) for c in _CLOCKS], count) for name in _CLOCKS[0]}
    point |= world.named(world.numbers(len(world.names), count))
    for hypothesis in fact.hypotheses:  # Chance would never meet a definition.
        if getattr(hypothesis, "relation", "") == "==" and str(hypothesis.left) in names:
            point[str(hypothesis.left)] = value(hypothesis.right, point)
    applies = all_true(fact.hypotheses, point) & np.full(count, True)
    yield (truth(fact.conclusion, point, _LOOSE if context.is_shifted else 1e-7) & applies)[applies]


def _clocks(statement, world):
    """The values of T, t, delta and Phi0 that meet its conditions."""
    points = ({name: np.float64(x) for name, x in (clock | world.params).items()} for clock in _CLOCKS)
    return [point for point in points if all_true(statement.conditions, point, 1e-12)]


def _with_names(statement, world, points, clock):
    point = world.named(points) | clock
    return point | {name.name: value(meaning, point) for name, meaning in statement.names.items()}


def _constant(statement, name, clock):
    return value(statement.names[sympy.Symbol(name)], clock)


def _path(method, world, step, clock, runs=RUNS):
    """The axes are the var, the time, the start and the run."""
    if method.is_continuous:
        return world.flow[:, : round(clock["t"] / HORIZON * FLOW_STEPS) + 1, :, None]
    path = world.descent(step(), int(clock["T"]), runs if method.is_random else None)
    return path if method.is_random else path[..., None]


def _step(step, context, world):
    for clock in _clocks(step, world):
        cap = _constant(step, "$b", clock) if step.is_capped else np.inf
        path = _path(step.method, world, lambda clock=clock: _constant(step, "$eta", clock), clock, runs=5)
        here = path[:, np.logical_and.accumulate(world.inside(path) & (world.potential(path) <= cap))]
        here = here[:, (world.loss(here) > 1e-6) & (abs(here).max(0, initial=0) < 1e3)]
        point = _with_names(step, world, here, clock)
        yield all_true(step.offered, point, _LOOSE) & np.full(here.shape[1], True)
        upper = value(step.upper, point)
        if step.method.is_continuous:
            speed = (world.potential_slope(here) * world.slope(here)).sum(0)
            yield np.isclose(upper, world.potential(here) - speed, rtol=_LOOSE)
            continue
        slopes = world.sample_slopes(here) if step.method.is_random else [world.slope(here)]
        ends = [here - point["$eta"] * slope for slope in slopes]
        least = [np.where(world.inside(end), np.minimum(world.potential(end), cap), cap) for end in ends]
        yield (np.mean(least, 0) < np.inf) & at_most(np.mean(least, 0), upper, _LOOSE)


def _judged(mode, stays, quantity, bound, clock):
    """For each start, over its runs."""
    if mode == "expectation":
        error = DEVIATIONS * quantity.std(-1) / np.sqrt(RUNS)
        return stays.all(-1) & at_most(quantity.mean(-1) - error, np.mean(bound), _LOOSE)
    failures = 1 - (stays & at_most(quantity, bound, _LOOSE)).mean(-1)
    delta = clock["delta"] * (mode == "probability")
    return failures <= delta + DEVIATIONS * np.sqrt(delta * (1 - delta) / RUNS)


def _runs(statement, method, world):
    """From the starts that are low enough. A flow counts only if it stays in the domain."""
    for clock in _clocks(statement, world):
        path = _path(method, world, lambda clock=clock: _constant(statement, "$eta", clock), clock)
        counts = world.potential(world.starts) <= _constant(statement, "$Phi0", clock)
        if method.is_continuous:
            counts &= world.inside(path).all((0, 2))
        yield clock, path[:, :, counts]


def _run(run, context, world):
    for clock, path in _runs(run, run.step.method, world):
        point = _with_names(run, world, path[:, -1], clock)
        if "$term" in point:
            point["$sum"] = (_with_names(run, world, path[:, :-1], clock)["$term"] + 0 * path[0, :-1]).sum(0)
        cap = _constant(run, "$b", clock) if run.step.is_capped else np.inf
        stays = (world.inside(path) & at_most(world.potential(path), cap, _LOOSE)).all(0)
        is_solved = (world.loss(path[:, -1]) == 0).all(-1) & (run.if_solved is not None)
        quantity = value(run.value, point) + 0 * path[0, -1]
        yield is_solved | _judged(run.mode, stays, quantity, value(run.top, point), clock)


def _least_value(least, world):
    """That which a numerical search finds near its point."""
    if not least.point:
        return float(least.high)
    return scipy.optimize.minimize(world.written, np.array(least.point, float), tol=1e-12).fun


def _excess(statement, world, points):
    least = getattr(statement, "least", None)
    return world.written(points) - _least_value(least, world) if least else world.loss(points)


def _least(least, context, world):
    yield at_most(float(least.low), _least_value(least, world)) & at_most(_least_value(least, world), float(least.high))
    if least.is_global:
        yield at_most(float(least.low), world.written(world.points()))
    if least.is_global and not least.point:
        yield at_most(world.written(world.points(20_000)).min(), float(least.high), 1e-2)


def _undercut(undercut, context, world):
    point = np.array([float(undercut.witness.values[name]) for name in world.names])
    yield world.inside(point) & (world.written(point) < float(sympy.sympify(context.problem.minimum.text)))


def _valley(valley, context, world):
    if context.is_shifted:
        yield from _least(valley, context, world)
    points = world.points()
    points = np.array(valley.centre)[:, None] + abs(float(valley.radius)) * _unit(
        world, points
    ) * world.generator.random(points.shape[1])
    excess = world.written(points) - _least_value(valley, world)
    yield (
        world.inside(points)
        & at_most(0, excess)
        & at_most(excess, (world.slope(points) ** 2).sum(0) / float(2 * valley.m))
    )


def _measured(statement, context, world, path, bound, clock):
    if statement.measure == "best_grad":
        return _judged(
            "always", world.inside(path).all(0), (world.slope(path[:, :-1]) ** 2).sum(0).min(0), bound, clock
        )
    losses = np.maximum(_excess(statement, world, path), 0)
    if statement.measure.endswith("_g"):
        losses = value(context.potential.g.value, world.params | {"#level": losses})
    quantity = losses[:-1].mean(0) if statement.measure == "mean_g" else losses[-1]
    return _judged(statement.mode, world.inside(path).all(0), quantity, bound, clock)


def _bounded(bounded, context, world):
    for clock, path in _runs(bounded, bounded.method, world):
        yield _measured(bounded, context, world, path, _constant(bounded, "$bound", clock), clock)


def _low_starts(world, clock, *formulas):
    has_level = any(symbol.name == "Phi0" for formula in formulas for symbol in formula.free_symbols)
    return world.potential(world.starts) <= (clock["Phi0"] if has_level else np.inf)


def _rate(rate, context, world):
    for clock in _clocks(rate, world):
        path = _path(rate.method, world, lambda clock=clock: value(world.own_step or rate.step, clock), clock)
        low = _low_starts(world, clock, rate.bound, *rate.names.values(), *_sides(*rate.conditions))
        yield _measured(rate, context, world, path[:, :, low], value(rate.bound, clock), clock)


def _polygon(corners, pieces=40):
    shares = np.linspace(0, 1, pieces, endpoint=False)[:, None, None]
    sides = corners[:, :-1] + shares[..., None] * np.diff(corners, axis=1)
    return sides.transpose(1, 2, 0, 3).reshape(len(corners), -1, corners.shape[-1])


def _keeps(keeps, context, world):
    for clock in _clocks(keeps, world):
        if keeps.method is None:
            moves = np.stack([0 * world.starts, *(world.numbers(*world.starts.shape) for _ in range(12))], 1)
            paths = [_polygon(world.starts[:, None] + moves[:, [0, k]], 200) for k in range(1, 13)]
        elif keeps.method.is_continuous:
            paths = [world.flow]
        else:
            steps = [share * value(keeps.step, clock) for share in (1, 0.7, 0.1)]
            paths = [_polygon(world.descent(step, 10)) for step in steps if step > 0]
        for path in paths:
            point, inside = world.named(path) | clock, world.inside(path)
            holds = np.full(inside.shape, True)
            for function, level in keeps.levels:
                holds &= value(function, point) <= value(level, clock)
            reached = np.logical_and.accumulate(holds)[1:] & np.logical_and.accumulate(inside)[:-1]
            yield (inside if keeps.face is None else truth(keeps.face, point, 0))[1:][reached]


def _stays(stays, context, world):
    for clock in _clocks(stays, world):
        yield world.inside(world.flow)[:, _low_starts(world, clock, *_sides(*stays.conditions))]


def _level_function(function, world, levels):
    return value(function, world.params | {"#level": np.maximum(levels, 0)}) + 0 * levels


def _is_increasing(function, world):
    values = _level_function(function, world, np.linspace(0, 5, 100) ** 2)
    return at_most(np.append(0, values[:-1]), values)


def _unit(world, points):
    direction = world.generator.standard_normal(points.shape)
    return direction / np.linalg.norm(direction, axis=0)


def _majorant(majorant, context, world):
    points = world.points()
    if majorant.name == "rho":
        bend = hessian_times(world.potential_slope, points, _unit(world, points))
        quantity, level = np.linalg.norm(bend, axis=0), world.potential(points)
    else:
        quantity = (world.slope(points) ** 2).sum(0) if majorant.name == "psi" else world.variance(points)
        level = world.loss(points)
    yield at_most(quantity, _level_function(majorant.function, world, level), _LOOSE)
    yield _is_increasing(majorant.function, world)


def _slack(slack, context, world):
    points, (term, slope) = world.points(), world.with_gradient(slack.value)
    yield at_most((slope(points) ** 2).sum(0), _level_function(slack.function, world, term(points)) * term(points))
    yield at_most(0, term(points))
    yield _is_increasing(slack.function, world)


def _curvature(slope, context, world, points):
    """Along random directions, with a point that names them."""
    direction = _unit(world, points)
    point = world.named(points) | {str(x): u for x, u in zip(context.model.direction.entries, direction, strict=True)}
    return (hessian_times(slope, points, direction) * direction).sum(0), point


def _forms(forms, context, world):
    mean = sum(forms.loss.subs(row) for row in world.rows) / len(world.rows)
    form, point = _curvature(world.with_gradient(mean)[1], context, world, world.points())
    yield at_most(value(forms.lower, point), form, _LOOSE) & at_most(form, value(forms.upper, point), _LOOSE)


def _ball(ball, context, world):
    if not all(x.is_number for x in (*ball.centre.entries, ball.radius)):
        raise Beyond("The ball is not given by numbers.")
    centre, points = np.array(ball.centre.entries, float)[:, None], world.points()
    points = centre + float(ball.radius) * _unit(world, points) * world.generator.random(points.shape[1])
    form, point = _curvature(world.slope, context, world, points)
    yield at_most(value(ball.lower, point), form, _LOOSE)


def _tail(tail, context, world):
    centre = np.array(list(map(float, tail.centre)))[:, None]
    radius, reach, gain, ratio, floor = map(float, (tail.radius, tail.reach, tail.gain, tail.ratio, tail.floor))
    points = world.points()
    points = centre + radius * _unit(world, points) * world.generator.random(points.shape[1]) ** 3
    sizes = np.linalg.norm(world.slope(points), axis=0) if tail.by_slope else np.sqrt(world.loss(points))
    taken = np.linalg.norm(points - centre, axis=0) + reach * sizes < radius
    points, first = points[:, taken], gain * sizes[taken] ** 2
    for count in range(30):
        yield world.inside(points) & at_most(_excess(tail, world, points), floor + first * ratio**count)
        points = points - float(tail.step) * world.slope(points)


def _classes(convex, context, world):
    points = world.points()
    form, _ = _curvature(world.slope, context, world, points)
    excess, size = world.loss(points), np.linalg.norm(world.slope(points), axis=0)
    sides = {
        "convex": lambda: (0, form),
        "strongly_convex": lambda mu: (mu, form),
        "smooth": lambda top: (abs(form), top),
        "generalized_smooth": lambda top, growth: (abs(form), top + growth * size),
        "#saturating": lambda first, second: (excess, size**2 * (first + second * excess)),
    }
    for name, constants, _ in convex.classes:
        yield at_most(*sides[name](*(value(constant, world.params) for constant in constants)), _LOOSE)
    if convex.near:
        yield at_most(world.loss(np.array(convex.near[0].entries, float)), float(convex.near[1]), _LOOSE)


def _variance(variance, context, world):
    points = world.points()
    points = points[:, np.isfinite(world.variance(points))]
    yield at_most(world.variance(points), value(variance.bound, world.named(points)), _LOOSE)


def _suggestion(suggestion, context, world):
    yield [symbol.name in (*world.params, "#level") for entry in suggestion.entries for symbol in entry.free_symbols]


def _escape(escape, context, world):
    world.starts = np.array([[float(sympy.sympify(escape.witness.values[name]))] for name in world.names])
    path = world.descent(float(world.own_step), 3000)
    yield ~(world.inside(path).all(0) & (abs(world.slope(path[:, -1])).max(0) < 1e-9))


MEANINGS = {
    "Escape": _escape,
    "Statement": _fact,
    "Suggestion": _suggestion,
    "Step": _step,
    "Run": _run,
    "Bounded": _bounded,
    "Rate": _rate,
    "Keeps": _keeps,
    "Stays": _stays,
    "Majorant": _majorant,
    "Slack": _slack,
    "Forms": _forms,
    "Ball": _ball,
    "Tail": _tail,
    "Least": _least,
    "Valley": _valley,
    "Undercut": _undercut,
    "Convex": _classes,
    "Minimum": _classes,
    "Variance": _variance,
}
