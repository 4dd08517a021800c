"""A bound on a run, and the search for a real run that breaks it."""

from contextlib import suppress
from typing import NamedTuple

from flint import arb

from tests.hunt.grammar import runs
from tests.hunt.grammar.evaluator import Evaluator
from tests.hunt.grammar.outcomes import Undefined, Unsure
from tests.hunt.grammar.points import truth
from tests.hunt.grammar.syntax import parsed, subtrees

_HORIZONS, _LONGEST, _EFFORT = (1, 2, 3, 8), 150, 5000
_FAILURES_IN_A_ROW = 8
_MEASURES = {
    "last_F": ("last", "F"),
    "last_local": ("last", "F"),
    "last_g": ("last", "g(F)"),
    "mean_g": ("mean", "g(F)"),
    "best_grad": ("best", "dot(grad(F), grad(F))"),
}


class Promise(NamedTuple):
    algorithm: str
    kind: str
    quantity: object
    mode: str
    bound: object
    step: object = None
    conditions: tuple = ()
    settings: dict = {}
    floor: object = None
    """The value from which F is measured, where the report encloses it."""


def of_guarantee(guarantee):
    kind, quantity = _MEASURES.get(guarantee["measure"]) or (guarantee["measure"], guarantee["quantity"])
    return Promise(
        *(guarantee["algorithm"], kind, parsed(quantity), guarantee["mode"], parsed(guarantee["bound"])),
        step=guarantee["step"] and parsed(guarantee["step"]),
        conditions=tuple(map(parsed, guarantee["conditions"])),
        settings={name: parsed(value) for name, value in guarantee.get("tuned", {}).items()},
        floor=guarantee.get("minimum") and parsed(guarantee["minimum"]["high"]),
    )


def of_show(measure, bound):
    """The mean of a measure is taken over the run. One that wraps `f` too is the mean over a fresh sample."""
    mode, measure = ("expectation", measure[1]) if _head(measure) == "E" else ("always", measure)
    kind, measure = measure if _head(measure) in ("mean", "best") else ("last", measure)
    return Promise("method", kind, measure, mode, bound)


def _head(node):
    return node[0] if isinstance(node, tuple) else None


class Trial:
    """Runs from one start, which the promises about it share."""

    def __init__(self, start, domain, random):
        self._spec, self.start, self._domain, self._random = start.spec, start, domain, random
        self._paths, self._flow = {}, None

    def flow(self):
        if self._flow is None:
            self.start.effort = _EFFORT
            self._flow = runs.flow(self.start)
        return self._flow

    def _evaluator(self, promise, order=4, **values):
        spec, point = self._spec, self.start.point | {"delta": 1 / arb(self._random.choice((20, 20, 2)))} | values
        evaluator = Evaluator(spec, point, order)
        evaluator.effort = _EFFORT * (order // 4) ** 3
        point.update({name: evaluator(value) for name, value in promise.settings.items() if name in spec.params})
        if any("Phi0" in subtrees(part) for part in (promise.bound, promise.step, *promise.conditions)):
            as_written = point | {"is raw": spec.lines["minimum"] == ["unknown"]}
            level = evaluator("F", as_written) if promise.kind == "best" else evaluator("Phi")
            point["Phi0"] = level.upper().max(1e-9).upper()
        return evaluator

    def allows(self, promise, **values):
        """The evaluator with Phi0, delta and these values, if they meet the promise's conditions."""
        evaluator = self._evaluator(promise, **values)
        on_horizon = [line for line in self._spec.lines["horizon"] if "T" in values]
        return evaluator if truth(evaluator, ("and", *promise.conditions, *on_horizon)) is True else None

    def failure(self, promise):
        """What goes wrong, or "" if some run was seen and none broke it, or else None."""
        is_flow, outcome = promise.algorithm == "flow" or self._spec.is_timed, None
        with suppress(Undefined, Unsure):
            for fault in self._along_flow(promise) if is_flow else self._along_steps(promise):
                if outcome := fault:
                    break
        return outcome

    def breach(self, condition, must_be_defined):
        """As `failure`, for a condition on each of the first steps of a method."""
        evaluator = self.allows(of_show(None, None), T=arb(3))
        try:
            if not evaluator:
                return None
            if self._spec.is_timed:
                scopes = self.flow()
            else:
                wanted = self._spec.mentions(("next", "k"))
                scopes = runs.one_path(evaluator, runs.own_step(evaluator), wanted, 1, 3, self._random).scopes
        except Undefined:
            return "a step is undefined" if must_be_defined else None
        except Unsure:
            return None
        blur = 1e-5 if self._spec.is_timed else 1e-14
        return "a run breaks it" * any(runs.breaks(evaluator, condition, scope, blur) for scope in scopes)

    def _value(self, evaluator, promise, path):
        if promise.floor is None or promise.kind != "last":
            return runs.measured(evaluator, promise.kind, promise.quantity, path)
        return float(evaluator("F", path.scopes[-1] | {"is raw": True}) - evaluator(promise.floor))

    def _along_flow(self, promise):
        for scope in self.flow() if promise.kind == "last" else ():
            if evaluator := self.allows(promise, t=scope["t"], T=scope["t"]):
                if runs.breaks(evaluator, self._domain, scope, 1e-5):
                    yield "the flow leaves the domain" * (promise.mode != "while inside")
                    return
                value, bound = self._value(evaluator, promise, runs.Path(1, (scope,))), float(evaluator(promise.bound))
                is_rough = evaluator.has_continuous_noise(self._spec.mentions("F"))
                slack = (1e-3 + 0.05 * is_rough) * abs(bound) + 1e-4 * (1 + abs(value))
                yield f"it is {value:.6g} > {bound:.6g} at time {float(scope['t']):.3g}" * (value > bound + slack)

    def _horizons(self, promise):
        named = (float(x) for part in promise.conditions for x in subtrees(part) if type(x) is arb)
        return sorted({*_HORIZONS, *sorted(round(x) for x in named if 1 <= x <= _LONGEST)[-2:]})

    def _along_steps(self, promise):
        for steps in self._horizons(promise):
            if evaluator := self.allows(promise, T=arb(steps)):
                fault = self._after(evaluator, promise, steps)
                if fault and evaluator.has_continuous_noise(self._spec.noises):
                    finer = Evaluator(self._spec, evaluator.point, 16)
                    finer.effort = 60 * _EFFORT
                    fault = self._after(finer, promise, steps, slack=0.02)
                yield fault and f"{fault} after {steps} steps"

    def _after(self, evaluator, promise, steps, slack=1e-8):
        spec, batch, step = self._spec, 1, None
        if promise.algorithm == "method":
            move, wanted = runs.own_step(evaluator), spec.mentions(("next", "k"))
        else:
            loss, step = "f" if promise.algorithm == "sgd" else "F", evaluator(promise.step)
            if not step > 0:
                return "the step is not positive" * bool(step <= 0)
            move, wanted = runs.descent(evaluator, step, loss), spec.mentions("f") if loss == "f" else set()
            batch = round(float(evaluator(spec.lines["batch"][0]))) if spec.lines["batch"] and wanted else 1
        bound = float(evaluator(promise.bound))
        bound += slack * abs(bound) + 1e-13

        def result(path):
            leaves = any(runs.breaks(evaluator, self._domain, scope, 1e-14) for scope in path.scopes[1:][:9])
            return float("inf") if leaves else self._value(evaluator, promise, path)

        key = step and float(step), promise.algorithm, steps, evaluator.order, str(promise.settings)
        if key not in self._paths:
            self._paths[key] = runs.every_path(evaluator, move, wanted, batch, steps)
        if self._paths[key] is None:
            # By Markov's inequality, a run is ten times above a mean's bound in one case of ten at most.
            level = bound * (10 if promise.mode == "expectation" else 1)
            for _ in range(1 if promise.mode == "always" else 3 * _FAILURES_IN_A_ROW):
                if not result(runs.one_path(evaluator, move, wanted, batch, steps, self._random)) > level:
                    return ""
                evaluator.effort = 4 * _EFFORT
            return f"run after run ends above {level:.6g}"
        results = [(path.weight, result(path)) for path in self._paths[key]]
        if promise.mode == "expectation":
            mean = sum(weight * value for weight, value in results)
            return f"its mean is {mean:.9g} > {bound:.9g}" * (mean > bound)
        chance = sum(weight for weight, value in results if value > bound)
        allowed = float(evaluator.point["delta"]) + slack if promise.mode == "probability" else 0
        return f"with chance {chance:.3g} it is up to {max(x for _, x in results):.9g} > {bound:.9g}" * (
            chance > allowed
        )
