"""Judges a report against its spec. Nothing here, or in what it imports, comes from the checker."""

import re
from collections import Counter
from functools import cached_property

import numpy as np

from tests.hunt.formulas import against_quadrature, gradient_against_differences, hessian_against_differences
from tests.hunt.instance import Instance
from tests.hunt.members import HIDDEN, draw_member
from tests.hunt.reading import Spec
from tests.hunt.runs import Runs
from tests.hunt.terms import BeyondReach
from tests.hunt.verdicts import Statements
from tests.hunt.witnesses import witness_faults

LARGEST_SIZE = 6
_INFERRED = ("Phi", "g", "psi", "rho", "chi")


class Judgement:
    """`faults` are the wrong answers. `tally` counts what was judged, and `skipped` what was out of reach.

    Symbolic sizes are all `size`, or else drawn at random, as is the member of a class.
    """

    def __init__(self, text, report, seed=0, size=None):
        self.faults, self.tally, self.skipped = [], Counter(), Counter()
        self._report, self._random, self._size = report, np.random.default_rng(seed), size
        self._found = {
            name: (re.findall(r"\w+", function.head)[1:], function.formula)
            for name, function in report.functions.items()
            if name in _INFERRED
        }
        with np.errstate(all="ignore"):
            self._judge("specs", self._whole, text)

    def _judge(self, kind, find_faults, *arguments):
        try:
            self.faults += find_faults(*arguments)
        except BeyondReach as limit:
            self.skipped[f"{kind}: {limit}"] += 1
        else:
            self.tally[kind] += 1

    def _whole(self, text):
        report, self._spec = self._report, Spec(text)
        if "R" in self._spec.definitions and "Phi" in self._found and report.functions["Phi"].origin == "found":
            self._spec.definitions["Phi"] = self._found["Phi"]  # It was searched for, and is no integral of g(R).
        for check in report.checks:
            if check.id == "step":  # A step is judged by its guarantees.
                continue
            if check.verdict == "refuted":
                arguments = (self._spec, self._found, report.found_domain, check, self._random)
                self._judge("witnesses", witness_faults, *arguments)
            elif check.verdict == "proved":
                self._judge("proofs", self._proof, check)
        for guarantee in report.guarantees:
            self._judge(f"{guarantee.algorithm} guarantees", self._guarantee, guarantee)
        return []

    @cached_property
    def _statements(self):
        spec, random = self._spec, self._random
        options = [*range(1, LARGEST_SIZE + 1), *[2, 2, 2, 3] * (3 if spec.is_costly else 1)]
        sizes = {name: self._size or int(random.choice(options)) for name in spec.sizes}
        if spec.is_of_a_class:
            member, conditions = draw_member(spec, random)
            instance = Instance(spec, sizes, self._found | {"F": ([], member)}, HIDDEN)
        else:
            instance, conditions = Instance(spec, sizes, self._found), []
        statements = Statements(instance, instance.conditions(conditions), self._report.found_domain, random)
        if not statements.domain.points.size:
            raise BeyondReach("no point of the domain was found")
        return statements

    @cached_property
    def _runs(self):
        return Runs(self._statements)

    def _fault(self, subject, fault):
        member = f", for F = {self._statements.instance.definitions['F'][1]}" if self._spec.is_of_a_class else ""
        return [f"{subject}, but {fault}{member}"] if fault else []

    def _proof(self, check):
        subject = f"{check.id} is proved"
        for obligation in self._statements.of(check.id):
            if point := obligation.counterexample():
                return self._fault(subject, f"'{obligation.label}' fails at {point}")
        if check.id == "potential":
            self._judge_formulas()
        if check.id == "region":
            conditions = re.findall("`(.*?)`", check.reason) if check.reason.startswith("It holds if") else ()
            return self._fault(subject, self._runs.region(tuple(conditions)))
        return []

    def _guarantee(self, guarantee):
        subject = f"{guarantee.theorem} gives {guarantee.algorithm} the bound {guarantee.bound}"
        return self._fault(subject, self._runs.guarantee(guarantee))

    def _judge_formulas(self):
        statements, functions = self._statements, self._report.functions
        instance, space = statements.instance, statements.unsolved
        gradients = {name: functions[f"grad_{name}"].formula for name in ("F", "Phi") if f"grad_{name}" in functions}
        tame = [point for point in space.sample(6) if all(1e-2 < abs(point(s)) < 30 for s in space.symbols[:-2])]
        for point in tame[:2]:
            if statements.integrand is not None:
                self._judge("integrals", against_quadrature, statements, point)
            for name, printed in gradients.items():
                self._judge("gradients", gradient_against_differences, instance, name, printed, point)
            if "Phi" in gradients:
                self._judge("Hessians", hessian_against_differences, instance, gradients["Phi"], point)
