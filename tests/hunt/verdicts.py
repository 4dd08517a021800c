"""What each check states, as obligations."""

from fractions import Fraction
from functools import cached_property

import numpy as np

from tests.hunt.members import classes_of
from tests.hunt.obligations import Converges, Inequality, IntegralOfSurplus, Regular, Vanishes, non_negative
from tests.hunt.reading import Comparison, dot, least_eigenvalue
from tests.hunt.runs import FlowWithinRate
from tests.hunt.search import Space
from tests.hunt.terms import ZERO, number, slope, substitute

_GAP = "dot(grad(F), w - v)"
_POINTWISE = {
    "star_convex": f"F <= {_GAP}",
    "linearizable": f"F <= {{0}}*{_GAP}",
    "one_point_convex": f"{{0}}*norm(w - v)^2 <= {_GAP}",
    "quadratic_growth": "{0}*norm(w - v)^2/2 <= F",
    "pl": "2*{0}*F <= norm(grad(F))^2",
    "kl": "{0}*F^(1 + {1}) <= norm(grad(F))^2",
}
_GLOBAL = {
    "convex": "0 <= lambda_min(hess(F))",
    "strongly_convex": "{0} <= lambda_min(hess(F))",
    "lipschitz": "norm(grad(F)) <= {0}",
    "smooth": "-{0} <= lambda_min(hess(F)), lambda_max(hess(F)) <= {0}",
    "generalized_smooth": "max(lambda_max(hess(F)), -lambda_min(hess(F))) <= {0} + {1}*norm(grad(F))",
}


class Statements:
    def __init__(self, instance, assumed, found_domain, random):
        self.instance, self.lines = instance, instance.spec.lines
        self.everywhere = Space(instance, instance.conditions(self.lines["assume"]) + assumed, random)
        self.written_domain = self.everywhere.within(instance.conditions(self.lines["domain"]))
        self.domain = self.written_domain.within(instance.conditions(found_domain))

    @cached_property
    def value(self):
        return self.instance.function("F")

    @cached_property
    def unsolved(self):
        return self.domain.within([Comparison(ZERO, "<", self.value)])

    @cached_property
    def starts(self):
        given = self.instance.conditions(self.lines["start"])
        return self.everywhere.within(given) if given else self.domain

    def of(self, check):
        kind, _, name = check.partition(".")
        if kind in ("claim", "class"):
            return list(getattr(self, f"_{kind}")(name))
        return list(getattr(self, f"_{check.replace('.', '_').lower()}")())

    def _all(self, label, space, conditions):
        return [Inequality(label, space, *condition) for condition in conditions]

    def _claim(self, index):
        for condition in self.instance.read(self.lines["claim"][int(index) - 1]):
            yield Inequality("the claim", self.written_domain, *condition)
            yield Regular("the claim is defined", self.written_domain, condition.left - condition.right, -1)

    @cached_property
    def _minimum_point(self):
        return self.instance.read(f"[{self.lines['minimizer'][0]}]").ravel()

    def _class(self, name):
        constants, instance = dict(classes_of(self.instance.spec))[name], self.instance
        space = self.written_domain if name in _POINTWISE else self.everywhere
        text = (_POINTWISE | _GLOBAL)[name].replace("w - v", "offset").format(*constants)
        here = np.concatenate([np.ravel(block.value) for block in instance.variables])
        offset = here - self._minimum_point if "offset" in text else None
        yield from self._all(name, space, instance.read(text, offset=offset))
        yield Regular("F is C^1", space, self.value, 1)
        yield non_negative("F >= 0", space, self.value)

    def _minimizer(self):
        variables = self.instance.variables
        args = list(self._minimum_point) if len(variables) > 1 else [self._minimum_point]
        yield Inequality("F(v) == 0", self.everywhere, self.instance.call("F", args, {}), "==", ZERO)

    def _objective(self):
        instance, space = self.instance, self.written_domain
        yield Regular("F is C^1", space, self.value, 1)
        yield non_negative("F >= 0", space, self.value)
        if "f" in instance.definitions:
            for group, law, rows in instance.draws:
                # Only one draw is fixed at a time, so the others must be absent.
                for row in rows if law == "choice" and len(instance.draws) == 1 else ():
                    sample = substitute(instance.function("f"), dict(zip(group, row, strict=True)))
                    yield Regular("f is C^1", space, sample, 1)
            pairs = zip(instance.gradient(instance.function("f")), instance.gradient(self.value), strict=True)
            for sample, true in list(pairs)[:3]:
                yield Inequality("grad(f) is unbiased", space, instance.mean(sample), "==", true)

    def _increasing(self, name):
        level = self.instance.level
        value, space = self.instance.at(name, level), self._levels
        yield Regular(f"{name} is continuous", space, value, 0)
        yield non_negative(f"{name}(0) >= 0", self.everywhere, self.instance.at(name, ZERO))
        yield non_negative(f"{name} increases", space, slope(value, level))

    @cached_property
    def _levels(self):
        return self.everywhere.within([Comparison(ZERO, "<=", self.instance.level)])

    def _g(self):
        instance = self.instance
        yield from self._increasing("g")
        yield Inequality("g(0) == 0", self.everywhere, instance.at("g", ZERO), "==", ZERO)
        positive = self._levels.within([Comparison(number(Fraction(1, 10**9)), "<", instance.level)])
        yield Inequality("g > 0", positive, ZERO, "<", instance.at("g", instance.level))

    def _later(self, space):
        return space.within([Comparison(ZERO, "<", self.instance.time)])

    def _rate_a(self):
        rate, later = self.instance.function("R"), self._later(self.domain)
        yield Regular("R is defined", later, rate, -1)
        yield non_negative("R >= 0", later, rate)
        yield non_negative("R falls", later, -slope(rate, self.instance.time))
        yield Vanishes("R tends to 0", self.domain, rate)

    def _rate_b(self):
        rate, later = self.instance.function("R"), self._later(self.unsolved)
        yield Regular("R is defined", self._later(self.domain), rate, -1)
        yield IntegralOfSurplus("(b)", later, -slope(rate, self.instance.time), self.instance.descent(rate))

    def _rate_bound(self):
        body = self.instance.definitions["R"][1]
        if "flow(" in body:
            potential = self.instance.read(body.partition("-")[0].strip(" ("))
            yield Inequality("the telescoping rate", self.domain, self.value, "<=", self.instance.descent(potential))
            return
        rate = self.instance.function("R")
        yield Regular("R is defined", self._later(self.domain), rate, -1)
        yield FlowWithinRate("the flow has the rate", self.domain, rate)

    @property
    def integrand(self):
        """Of Phi, where it comes from R."""
        definitions = self.instance.spec.definitions
        if "Phi" in definitions or not {"R", "g"} <= self.instance.definitions.keys() or "flow(" in definitions["R"][1]:
            return None
        return self.instance.at("g", self.instance.function("R"))

    def _potential(self):
        if self.integrand is not None:
            yield Regular("R is defined", self._later(self.domain), self.instance.function("R"), -1)
            yield Converges("the integral of g(R) is finite", self.domain, self.integrand)
        if "Phi" in self.instance.definitions:
            potential = self.instance.function("Phi")
            yield Regular("Phi is continuous", self.domain, potential, 0)
            yield Regular("Phi is C^1", self.unsolved, potential, 1)
            yield non_negative("Phi >= 0", self.domain, potential)

    def _admissible(self):
        instance = self.instance
        yield from self._potential()
        if {"Phi", "g"} <= instance.definitions.keys():
            least, descent = instance.at("g", self.value), instance.descent(instance.function("Phi"))
            yield Inequality("D >= g(F)", self.unsolved, least, "<=", descent)
            yield Regular("g(F) is defined", self.unsolved, least, -1)

    def _below(self, name, term, level):
        yield from self._increasing(name)
        bound = self.instance.at(name, level)
        yield Inequality(f"the bound by {name}", self.domain, term, "<=", bound)
        yield Regular(f"the bound by {name} is defined", self.domain, level, -1)

    def _a1(self):
        yield from self._below("psi", self.instance.descent(self.value), self.value)

    def _a2(self):
        if "Phi" not in self.instance.definitions:
            yield from self._potential()
            return
        potential = self.instance.function("Phi")
        yield Regular("Phi is C^1 everywhere", self.domain, potential, 1)
        if "rho" in self.instance.definitions:
            hessian = self.instance.hessian(potential)
            largest = self.instance.read("max(-a, -b)", a=least_eigenvalue(hessian), b=least_eigenvalue(-hessian))
            yield from self._below("rho", largest, potential)

    def _a3(self):
        instance = self.instance
        if "f" not in instance.definitions:
            yield from self._increasing("chi")
            return
        error = np.array(instance.gradient(instance.function("f"))) - instance.gradient(self.value)
        yield from self._below("chi", instance.mean(dot(error, error)) / instance.batch, self.value)

    def _region(self):
        inside = self.domain.conditions[len(self.everywhere.conditions) :]
        for condition in inside if self.lines["start"] else ():
            yield Inequality("the start is in the domain", self.starts, *condition)
            yield Regular("the domain is defined at the start", self.starts, condition.left - condition.right, -1)
