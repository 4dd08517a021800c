"""Real runs of a small method spec on a line, read from its text by Python. It shares no code with the rules."""

import re
from itertools import product

import numpy as np

from tests.logic.world import at_most

STEPS, FLOW_STEP = 6, 1 / 64
_WIDTHS = [*(1 / n for n in (1.5, 2, 3, 4, 5, 7, 9, 13)), np.inf]
_STARTS = [0, 0.3, 0.5, 1, -1, 1.1, 2, 5]


class _Mean:
    def __getitem__(self, values):
        return np.mean(values, -1, keepdims=True)


def _python(text):
    return text.replace("^", "**").replace("grad(F)", "slope").replace("grad(f)", "sample")


class MethodWorld:
    """F is a Huber function plus a square, with its minimiser v at 0. The axes are F with the start, and the noise."""

    def __init__(self, spec):
        self._lines = spec.split("; ")
        (classes,) = self.lines("F is ")
        self._low, high = (self._constant(classes, name) for name in ("strongly_convex", "smooth"))
        members = product([0, high - self._low] if high >= self._low >= 0 else [], _WIDTHS, _STARTS)
        self._bend, self._width, start = np.array(list(members)).reshape(-1, 3).T[..., None]
        self._kept = np.ones(len(start), bool)
        for condition in self.lines("start "):
            self._kept &= self.value(condition, self._state({"w": start}, 0))[:, 0]
        self._bend, self._width, self._start = (x[self._kept] for x in (self._bend, self._width, start))
        self.is_flow = bool(self.lines("d/dt "))

    def lines(self, head):
        return [line[len(head) :] for line in self._lines if line.startswith(head)]

    def _constant(self, classes, name):
        found = re.search(rf"{name}\((.*?)\)(,|$)", classes)
        return float(eval(found[1])) if found else 0.0

    def _state(self, moving, clock, noise=0):
        w = moving["w"]
        inner = np.clip(w, -self._width, self._width)
        slope, value = self._low * w + self._bend * inner, self._low * w**2 / 2 + self._bend * inner * (w - inner / 2)
        time = np.float64(clock)
        return moving | {"v": 0, "F": value, "slope": slope, "sample": slope + noise, "k": time, "t": time, "T": time}

    def value(self, text, names):
        functions = {"norm": abs, "abs": abs, "dot": np.multiply, "sqrt": np.sqrt, "exp": np.exp, "E": _Mean()}
        return eval(_python(text), functions | names)

    def holds(self, condition, names):
        left, relation, right = re.split("(<=|<)", condition)
        left, right = self.value(left, names), self.value(right, names)
        return np.ravel(at_most(left, right, 1e-4 if self.is_flow else 1e-9) if relation == "<=" else left < right)

    def run(self):
        """The states, for every sequence of signs of the noise. A flow takes midpoint steps."""
        limits = [line.rpartition("<=")[2] for line in self.lines("assume E[")]
        size = np.sqrt(float(eval(limits[0]))) if limits else 3 * any("grad(f)" in line for line in self._lines)
        signs = np.array(list(product([-1, 1], repeat=STEPS))).T if size else np.zeros((STEPS, 1))
        moving = {"w": self._start + 0 * signs[0]}
        for name, first in (line.split(" = ") for line in self.lines("state ")):
            moving[name] = self.value(first, self._state(moving, 0)) + 0 * moving["w"]
        updates = dict(line.split(" = ") for line in self.lines("d/dt " if self.is_flow else "next "))

        def moved(state):
            return {name: self.value(text, state) + 0 * state["w"] for name, text in updates.items()}

        states = [self._state(moving, 0)]
        for k in range(4 * 64 if self.is_flow else STEPS):
            if self.is_flow:
                half = moving | {name: moving[name] + FLOW_STEP / 2 * x for name, x in moved(states[-1]).items()}
                rates = moved(self._state(half, (k + 1 / 2) * FLOW_STEP))
                moving = moving | {name: moving[name] + FLOW_STEP * x for name, x in rates.items()}
            else:
                moving = moving | moved(self._state(moving, k, size * signs[k]))
            states.append(self._state(moving, (k + 1) * (FLOW_STEP if self.is_flow else 1)))
        return states

    def always(self, conditions):
        return [self.holds(condition, state) for state in self.run() for condition in conditions]

    def is_defined(self):
        return [np.isfinite(state["w"]).ravel() for state in self.run()]

    def shown(self, statement):
        """At each T that the spec allows."""
        states, trials = self.run(), []
        over = re.search(r"(mean|best)\((.*)\)", statement.partition("<=")[0])
        for count, state in list(enumerate(states))[:: 8 if self.is_flow else 1][1:]:
            if all(self.value(line, state) for line in self.lines("assume ") if line.startswith("T")):
                values = over and [
                    self.value(over[2], x) + 0 * x["w"] for x in states[self.is_flow : count + self.is_flow]
                ]
                whole = over and (np.mean if over[1] == "mean" else np.min)(values, 0)
                trials.append(
                    self.holds(statement.replace(over[0], "whole") if over else statement, state | {"whole": whole})
                )
        return trials
