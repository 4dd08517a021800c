"""Holds the verdicts on a generated spec to the evaluator: at many points if proved, and at the witness if refuted."""

from collections import Counter
from contextlib import suppress
from fractions import Fraction

import numpy as np

from tests.hunt.grammar.evaluator import Evaluator, Undefined, Unsure, mp

_POINTS = 25
_ZERO, _TWO = Fraction(0), Fraction(2)
_BY_WITNESS = ("claim", "A1", "A3")
"""The other checks may be refuted for what no single point shows, such as a kink."""


def _statements(spec):
    """For each check, a condition that it implies at each point of the domain."""
    claims = {f"claim.{k}": claim for k, claim in enumerate(spec.of("claim"), 1)}
    is_real = list(spec.variables) == ["x"]

    def square(node):
        return "^", node if is_real else ("norm", node), _TWO

    def bend(name, end):
        return ("hess", name) if is_real else (end, ("hess", name))

    descent = "*" if is_real else "dot", ("grad", "Phi"), ("grad", "F")
    checks = {
        "objective": ("and", (">=", "F", _ZERO), (">=", square(("grad", "F")), _ZERO)),
        "potential": (">=", "Phi", _ZERO),
        "admissible": (">=", ("if", (">", "F", _ZERO), ("-", descent, ("g", "F")), _ZERO), _ZERO),
        "A1": ("<=", square(("grad", "F")), ("psi", "F")),
        "A2": ("<=", bend("Phi", "lambda_max"), ("rho", "Phi")),
        "A3": ("<=", ("E", square(("-", ("grad", "f"), ("grad", "F")))), ("chi", "F")),
    }
    for name, constant in spec.of("F is"):
        sides = (bend("F", "lambda_max"), constant) if name == "smooth" else (constant, bend("F", "lambda_min"))
        checks[f"class.{name}"] = "and", (">", constant, _ZERO), ("<=", *sides)
    return claims | checks


def _truth(spec, point, *conditions):
    """True, False, "undefined", or None where that is in doubt."""
    evaluator = Evaluator(spec, point)
    try:
        holds = bool(evaluator(("and", *conditions)))
    except Undefined:
        return "undefined"
    except Unsure:
        return None
    return None if holds and evaluator.met_kink else holds


def _witness_point(generator, witness):
    point = dict(generator.point)
    for name, formula in witness.values.items():
        if name in point:
            value = formula.sympy
            entries = [mp.mpf(str(entry.evalf(mp.dps))) for entry in (value if np.ndim(point[name]) else [value])]
            shape = (round(len(entries) ** (1 / max(1, np.ndim(point[name])))),) * np.ndim(point[name])
            point[name] = np.array(entries).reshape(shape)[()]
    sizes = {size for value in point.values() for size in np.shape(value)} | {point.get("d", 2)}
    return point if len(sizes) == 1 else None


class Judgement:
    """`faults` are the wrong answers. `tally` counts what was judged, and `skipped` what was out of reach."""

    def __init__(self, generator, report):
        self.faults, self.tally, self.skipped = [], Counter(), Counter()
        self._generator, spec = generator, generator.spec
        self._spec, self._given = spec, [*spec.of("assume"), *spec.of("domain")]
        statements, points = _statements(spec), self._points()
        for check in (check for check in report.checks if check.id in statements):
            if check.verdict == "proved":
                self._proof(check.id, statements[check.id], points)
            elif check.verdict == "refuted" and check.id.startswith(_BY_WITNESS):
                self._witness(check, statements[check.id])

    def _points(self):
        """The generator's own, and others that share some of its values, as those may be pinned."""
        generator, found = self._generator, [self._generator.point]
        for _ in range(_POINTS):
            other = generator.any_point()
            if other.get("d") == found[0].get("d"):
                other |= {name: value for name, value in found[0].items() if generator.chance(0.5)}
            found.append(other)
        distinct = {str(point): point for point in found}.values()
        return [point for point in distinct if _truth(self._spec, point, *self._given) is True]

    def _proof(self, name, statement, points):
        # A bound on the Hessian speaks only of the points where there is one.
        wrong = (False,) if name.startswith(("A2", "A3", "class")) else (False, "undefined")
        for point in points:
            if (truth := _truth(self._spec, point, statement)) in wrong:
                self.faults.append(f"{name} is proved, but is {truth} at {_shown(point)}")
                return
        (self.tally if points else self.skipped)["proofs"] += 1

    def _witness(self, check, statement):
        point = None
        with suppress(TypeError, ValueError):
            point = _witness_point(self._generator, check.witness)
        truths = [_truth(self._spec, point, *part) for part in (self._given, [statement])] if point else [None]
        if None in truths:
            self.skipped["witnesses"] += 1
        elif truths[0] is True and truths[1] is not True:
            self.tally["witnesses"] += 1
        else:
            self.faults.append(f"{check.id} is refuted, but {_shown(point)} is no witness: {check.witness.failure}")


def _shown(point):
    return ", ".join(f"{name} = {np.array(value, dtype=float).tolist()}" for name, value in point.items())
