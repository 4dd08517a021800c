"""Real runs of the flow, GD, SGD and methods, with every step worked out by the evaluator."""

from typing import NamedTuple

import numpy as np
from flint import arb
from scipy.integrate import RK45

from tests.hunt.grammar import laws
from tests.hunt.grammar.evaluator import blurred, size_of
from tests.hunt.grammar.outcomes import Undefined, Unsure
from tests.hunt.grammar.points import truth

_MOST_PATHS, _FLOW_STEPS = 40, 9


class Path(NamedTuple):
    weight: float
    scopes: tuple


def first_scope(evaluator):
    spec, scope = evaluator.spec, evaluator.point | {"k": arb(0)}
    for name, value in spec.states.items():
        scope[name] = evaluator(value, scope) + 0 * scope[next(iter(spec.variables))] * (name == "m")
    return scope


def descent(evaluator, step, loss):
    """A step of GD, or of SGD with a sample for each of the draws."""
    names = list(evaluator.spec.variables)

    def move(scope, draws):
        slope = sum(evaluator(("grad", loss), scope | draw) for draw in draws) / len(draws)
        slopes = slope if len(names) > 1 else [slope]
        return {name: scope[name] - part * step for name, part in zip(names, slopes, strict=True)}

    return move


def own_step(evaluator):
    return lambda scope, draws: evaluator.stepped(scope | draws[0], evaluator.spec.updates)


def _advanced(scope, move, draws):
    moved = move(scope, draws)
    if not all(size_of(value) < 1e30 and max(x.rad() for x in np.ravel(value)) < 1e-10 for value in moved.values()):
        raise Unsure
    return scope | {name: blurred(value, 0) for name, value in moved.items()} | {"k": scope["k"] + 1}


def every_path(evaluator, move, wanted, batch, steps):
    """Over all the outcomes of the noise, so that means and probabilities are exact for a finite law."""
    draws = [(draw, float(weight)) for draw, weight in evaluator.draws(wanted) if weight > 0]
    if len(draws) ** (batch * steps) > _MOST_PATHS * (evaluator.order / 4) ** (
        2 * evaluator.has_continuous_noise(wanted)
    ):
        return None
    batches = [([], 1.0)]
    for _ in range(batch):
        batches = [([*some, draw], w * weight) for some, w in batches for draw, weight in draws]
    paths = [Path(1.0, (first_scope(evaluator),))]
    for _ in range(steps):
        paths = [
            Path(weight * chance, (*scopes, _advanced(scopes[-1], move, some)))
            for weight, scopes in paths
            for some, chance in batches
        ]
    return paths


def one_path(evaluator, move, wanted, batch, steps, random):
    parts = list(laws.factors(evaluator.spec.randoms, wanted, evaluator, evaluator.shape_of, 8))

    def draw():
        picks = (random.choices(part, [float(weight) for _, weight in part])[0][0] for part in parts)
        return {name: value for pick in picks for name, value in pick.items()}

    scopes = [first_scope(evaluator)]
    for _ in range(steps):
        scopes.append(_advanced(scopes[-1], move, [draw() for _ in range(batch)]))
    return Path(1.0, tuple(scopes))


def flow(evaluator):
    """The scopes after each step of Dormand and Prince's method, for the gradient flow or the spec's own."""
    spec, first = evaluator.spec, first_scope(evaluator)
    names = list(spec.updates or spec.variables)
    gradient_step, ends = descent(evaluator, 1, "F"), np.cumsum([np.size(first[name]) for name in names])

    def scope_of(time, entries):
        parts = zip(names, np.split(np.array([arb(x) for x in entries]), ends[:-1]), strict=True)
        return first | {name: part.reshape(np.shape(first[name]))[()] for name, part in parts} | {"t": arb(time)}

    def flat(values):
        return np.hstack([np.ravel(values[name]) for name in names]).astype(float)

    def velocity(time, entries):
        scope = scope_of(time, entries)
        slope = flat(evaluator.stepped(scope, names)) if spec.updates else flat(gradient_step(scope, [{}])) - entries
        if not np.isfinite(slope).all():
            raise Unsure
        return slope

    scopes = []
    try:
        solver = RK45(velocity, 0, flat(first), 50, rtol=1e-6, atol=1e-9, first_step=0.02)
        while len(scopes) < _FLOW_STEPS and solver.status == "running" and not solver.step():
            scopes.append(scope_of(solver.t, solver.y))
    except (Undefined, Unsure):
        pass
    return scopes


def breaks(evaluator, condition, scope, blur):
    """By more than the run's own error."""
    moving = {
        name: blurred(scope[name], blur * (1 + size_of(scope[name])))
        for name in (*evaluator.spec.variables, *evaluator.spec.states)
    }
    evaluator.is_lenient = True
    try:
        return truth(evaluator, condition, scope | moving) is False
    finally:
        evaluator.is_lenient = False


def measured(evaluator, kind, quantity, path):
    """The last value, or the mean or the least over the steps before the last."""
    values = [float(evaluator(quantity, scope)) for scope in (path.scopes[-1:] if kind == "last" else path.scopes[:-1])]
    return min(values) if kind == "best" else sum(values) / len(values)
