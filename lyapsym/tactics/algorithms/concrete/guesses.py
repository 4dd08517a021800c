"""Potentials and regions for a method on a formula, from a run in floating point."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from math import ceil, floor, log10

import numpy as np
from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import Term, subterms
from lyapsym.language.problem import Expr
from lyapsym.language.typed_text import conjuncts
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.examples.interpreter import LEAST, Interpreter
from lyapsym.prove.floats import compile_terms
from lyapsym.tactics.algorithms.best_bounds import decimal

_STEPS, _MOST_ENTRIES, _NUDGE = 5000, 4, 1e-6
_WEIGHTS = ("1", "1/4", "4")


def rounded_up(value: float, digits: int = 3) -> str:
    if value <= 0:
        return "0"
    grid = fmpq(10) ** (floor(log10(value)) - digits + 1)
    return decimal(ceil(value * (1 + 1e-9) / float(grid)) * grid)


def potentials(context: MethodContext, measure: Expr, is_quick: bool) -> list[str]:
    method = context.method
    if is_quick:
        hint = ["Phi"] if method.hint else []
        return list(
            dict.fromkeys(
                [*hint, *["F"] * (not method.states), context.poser.write(measure)][: 3 - bool(method.states)]
            )
        )
    with suppress(Unsupported, np.linalg.LinAlgError):
        return _Run(context).potentials()
    return []


def level_sets(context: MethodContext, potential: str, first: str) -> Iterator[tuple[str, ...]]:
    """The start's level set, and then the part of it on the run's side of the origin, where wells often part."""
    level = f"{potential} <= {first}"
    if not context.method.is_flow:
        with suppress(Unsupported):
            if sides := _Run(context).sides():
                yield level, *sides
    yield (level,)


class _Run:
    """From the one start of a spec with no params and no noise."""

    def __init__(self, context: MethodContext) -> None:
        problem, self._method = context.problem, context.method
        if (
            problem.sizes
            or self._method.draws
            or self._method.choices
            or any(len(d.shape) > 1 for d in problem.variables)
        ):
            raise Unsupported("No run is at hand.")
        reader = Interpreter(problem, {}, is_strict=False)
        self._names = reader.names(*reader.states)
        self._texts = [
            d.name + f"[{k + 1}]" * bool(d.shape) for d in reader.states for k in range(len(reader.entries(d)))
        ]
        self._is_var = [each in reader.point for each in self._names]
        self._fixed = {name: self._constant(reader.term(x)) for name, x in context.poser.tuned.items()}
        self._fixed = {f"{name}.0": x for name, x in self._fixed.items()} | {"k": 1e6, "t": 1e6, LEAST: 0.0}
        start = {}
        for part in (part for item in problem.start for part in conjuncts(item.expr) if part.value == "=="):
            for left, right in zip(*map(reader.array, part.args), strict=True):
                start[left.value] = self._constant(right)
        if not start.keys() >= set(reader.point) or len(self._names) > _MOST_ENTRIES:
            raise Unsupported("No run is at hand.")
        first = np.array([start.get(each, 0.0) for each in self._names])
        first[len(reader.point) :] = self._compiled([*reader.firsts.values()])(first)
        updates = reader.updates()
        still = [Term("num", value=fmpq(0)) if self._method.is_flow else Term("var", value=x) for x in self._names]
        self._map = self._compiled([updates.get(x, rest) for x, rest in zip(self._names, still, strict=True)])
        self.path = [first]
        for _ in range(_STEPS):
            now = self.path[-1]
            self.path.append(now + self._map(now) / 100 if self._method.is_flow else self._map(now))
            if not np.abs(self.path[-1] - now).max() > 1e-13:
                break
        if not np.isfinite(self.path[-1]).all():
            raise Unsupported("The run diverges.")

    def _constant(self, term: Term) -> float:
        if term.names:
            raise Unsupported("No run is at hand.")
        return float(compile_terms([term], ["x"])(np.zeros((1, 1)))[0, 0])

    def _compiled(self, terms: list[Term]) -> Callable[[np.ndarray], np.ndarray]:
        names = [*self._names, *self._fixed]
        if any(not term.names <= set(names) or term.op == "guarded" for term in subterms(*terms)):
            raise Unsupported("No run is at hand.")
        compiled = compile_terms(terms, names)
        return lambda state: compiled(np.array([*state, *self._fixed.values()])[:, None])[:, 0]

    def sides(self) -> list[str]:
        """Of each var that the run keeps well away from 0."""
        found = []
        for text, is_var, values in zip(self._texts, self._is_var, np.array(self.path).T, strict=True):
            if is_var and (values.min() > 1e-3 or values.max() < -1e-3):
                found.append(f"0 <= {text}" if values[0] > 0 else f"{text} <= 0")
        return found

    def potentials(self) -> list[str]:
        """F with the squares of the states, and the forms that the linear part of a step shrinks near the limit."""
        from scipy.linalg import solve_continuous_lyapunov, solve_discrete_lyapunov

        end, size = self.path[-1], len(self._names)
        limit = [Fraction(x).limit_denominator(1000) for x in end]
        if np.abs(np.array(limit, dtype=float) - end).max() > 1e-7:
            raise Unsupported("The run has no simple limit.")
        offsets = [f"({x} - {at})".replace("- -", "+ ") if at else x for x, at in zip(self._texts, limit, strict=True)]
        slope = np.array([self._map(end + step) - self._map(end - step) for step in _NUDGE * np.eye(size)]).T / (
            2 * _NUDGE
        )
        roots, found = np.linalg.eigvals(slope), []
        for share in (0.3, 0.8):
            if self._method.is_flow and (rate := -roots.real.max()) > 0:
                form = solve_continuous_lyapunov(slope.T + (1 - share) * rate * np.eye(size), -np.eye(size))
            elif not self._method.is_flow and (radius := np.abs(roots).max()) < 1:
                form = solve_discrete_lyapunov(slope.T / (radius + share * (1 - radius)), np.eye(size))
            else:
                break
            found.append(_written(form / form[0, 0], offsets))
        for speed in self._speeds(offsets, limit):
            found += [f"F + {weight}*({speed})" for weight in _WEIGHTS]
        return found

    def _speeds(self, offsets: list[str], limit: list[Fraction]) -> Iterator[str]:
        """A state may be a velocity, or the last point."""
        count = sum(self._is_var)
        if len(offsets) == 2 * count:
            is_point = np.array_equal(self.path[0][:count], self.path[0][count:])
            pairs = zip(self._texts[:count], self._texts[count:], offsets[count:], strict=True)
            yield " + ".join(f"({x} - {state})^2" if is_point else f"{offset}^2" for x, state, offset in pairs)


def _written(form: np.ndarray, offsets: list[str]) -> str:
    parts = []
    for i, j in zip(*np.triu_indices(len(form)), strict=True):
        if weight := Fraction(f"{form[i, j] * (1 + (i != j)):.4g}"):
            size = decimal(fmpq(abs(weight.numerator), weight.denominator))
            product = f"{offsets[i]}^2" if i == j else f"{offsets[i]}*{offsets[j]}"
            parts.append(f" {'-' if weight < 0 else '+'} {f'{size}*' * (size != '1')}{product}")
    return "".join(parts).removeprefix(" + ")
