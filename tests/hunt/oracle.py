"""Judges a report against its spec. Nothing here, or in what it imports, comes from the checker."""

import re
from collections import Counter
from contextlib import contextmanager

import numpy as np

from tests.hunt.instance import Instance, symbols_of
from tests.hunt.members import HIDDEN, classes_of, draw_member
from tests.hunt.numeric import Point, Undefined, mp
from tests.hunt.obligations import nudged, time_integral
from tests.hunt.reading import Comparison, Spec, entries
from tests.hunt.runs import Runs
from tests.hunt.search import holds
from tests.hunt.terms import BeyondReach, ordered
from tests.hunt.verdicts import Statements

LARGEST_SIZE = 6
_LARGEST_WITNESS = 40
_DIFFERENCE = mp.mpf(10) ** -60


class Judgement:
    """`faults` are the wrong answers. `tally` counts what was confirmed, and `skipped` what was out of reach."""

    def __init__(self, text, report, seed=0, size=None):
        self.faults, self.tally, self.skipped = [], Counter(), Counter()
        self._report, self._random = report, np.random.default_rng(seed)
        with np.errstate(all="ignore"), self._attempt("specs"):
            self._spec = Spec(text)
            self._found = {
                name: (re.findall(r"\w+", function.head)[1:], function.formula)
                for name, function in report.functions.items()
                if name in ("Phi", "g", "psi", "rho", "chi")
            }
            for check in report.checks:
                if check.verdict == "refuted":
                    with self._attempt("witnesses"):
                        self._judge_witness(check)
            self._judge_proofs(self._statements(size))

    @contextmanager
    def _attempt(self, kind):
        try:
            yield
        except BeyondReach as limit:
            self.skipped[f"{kind}: {limit}"] += 1
        else:
            self.tally[kind] += 1

    @property
    def _is_class(self):
        definitions = self._spec.definitions
        return self._spec.lines["class"] and "F" not in definitions and "F" in definitions.get("f", (0, "F"))[1]

    def _statements(self, size):
        spec, random = self._spec, self._random
        is_costly = any(item.sizes for item in spec.declared("random")) or any(
            item.kind in ("matrix", "symmetric") for item in spec.declared("var")
        )
        # Means and Hessians of matrices are written out, so their large sizes are drawn less often.
        sizes = {
            name: size or int(1 + LARGEST_SIZE * random.random() ** (3 if is_costly else 1)) for name in spec.sizes
        }
        member, conditions = draw_member(spec, random) if self._is_class else (None, [])
        instance = Instance(
            spec, sizes, self._found | ({"F": ([], member)} if member else {}), HIDDEN if member else ()
        )
        return Statements(instance, instance.conditions(conditions), self._report.found_domain, random)

    def _judge_proofs(self, statements):
        report, instance = self._report, statements.instance
        if not statements.domain.points.size:
            raise BeyondReach("no point of the domain was found")
        about = (
            f" (sizes {instance.sizes}, F = {instance.definitions.get('F', '  ')[1]})"
            if instance.sizes or self._is_class
            else ""
        )
        proved = {check.id: check for check in report.checks if check.verdict == "proved"}
        for name in (name for name in proved if name != "step"):
            with self._attempt("proofs"):
                for obligation in statements.of(name):
                    if point := obligation.counterexample():
                        self.faults.append(f"{name} is proved, but '{obligation.label}' fails at {point}{about}")
                        break
        if "potential" in proved:
            self._judge_formulas(statements)
        if "region" in proved or report.guarantees:
            runs = Runs(statements)
        if "region" in proved:
            reason = proved["region"].reason
            with self._attempt("regions"):
                if fault := runs.region(
                    tuple(re.findall("`(.*?)`", reason)) if reason.startswith("It holds if") else ()
                ):
                    self.faults.append(f"region is proved, but {fault}{about}")
        for guarantee in report.guarantees:
            with self._attempt(f"{guarantee.algorithm} guarantees"):
                if fault := runs.guarantee(guarantee):
                    self.faults.append(f"{guarantee.algorithm}, {guarantee.theorem}, {guarantee.bound}: {fault}{about}")

    def _judge_formulas(self, statements):
        instance, functions = statements.instance, self._report.functions
        potential, space = instance.function("Phi"), statements.unsolved
        points = [point for point in space.sample(6) if all(1e-2 < abs(point(s)) < 30 for s in space.symbols[:-2])][:2]
        for point in points:
            if statements.integrand is not None:
                with self._attempt("integrals"):
                    integral, _, has_settled = time_integral(statements.integrand, space, point)
                    if not has_settled:
                        raise BeyondReach("a slow tail")
                    is_kinked = any(part.op == "if" for part in ordered([statements.integrand]))
                    if abs(integral - point(potential)) > (5e-3 if is_kinked else 1e-7) * integral + 1e-12:
                        self.faults.append(f"Phi is not the integral of g(R), {integral}, at {point}")
            for name in ("F", "Phi"):
                if f"grad_{name}" in functions and not set(space.symbols[:-2]).isdisjoint(potential.symbols):
                    with self._attempt("gradients"):
                        self._judge_gradient(instance, name, point)

    def _judge_gradient(self, instance, name, point):
        value, printed = instance.function(name), entries(instance.read(self._report.functions[f"grad_{name}"].formula))
        differences = {
            s: (point.moved({s: point(s) + _DIFFERENCE})(value) - point(value)) / _DIFFERENCE
            for s in instance.coordinates
        }
        at = Point(differences)
        expected = [at(entry) for block in instance.variables for entry in entries(block.value)]
        try:
            is_wrong = any(abs(point(a) - b) > 1e-25 * (1 + abs(b)) for a, b in zip(printed, expected, strict=True))
        except Undefined:
            is_wrong = True
        if is_wrong and not any(part.op == "if" and point(part.args[0]) == 0 for part in ordered([value])):
            self.faults.append(f"grad({name}) is not the limit of differences at {point}")

    def _judge_witness(self, check):
        spec, witness = self._spec, check.witness
        if witness is None:
            self.faults.append(f"{check.id} is refuted without a witness")
            return
        sizes = {name: int(witness.values.get(name, 1)) for name in spec.sizes}
        if max(sizes.values(), default=0) > _LARGEST_WITNESS:
            raise BeyondReach("a very large witness")
        instance = Instance(spec, sizes, self._found | ({"F": ([], witness.member)} if witness.member else {}))
        given = {
            s: instance.read(witness.values[s.value])
            for s in (instance.time, instance.level)
            if s.value in witness.values and s.value not in instance.blocks
        }
        for block in (*instance.params, *instance.variables):
            if block.name in witness.values:
                given |= block.coordinates(instance.read(witness.values[block.name]))
        values = {symbol: Point({})(term) for symbol, term in given.items()}
        if witness.member:
            fixed = [Comparison(symbol, "==", given[symbol]) for symbol in symbols_of(instance.params)]
            statements = Statements(instance, fixed, (), self._random)
            for name, _ in classes_of(spec):
                if any(obligation.counterexample() for obligation in statements.of(f"class.{name}")):
                    self.faults.append(f"{check.id} is refuted by {witness.member}, which is not {name}")
        statements = Statements(instance, [], self._report.found_domain, self._random)
        blank = dict.fromkeys(instance.coordinates, 0) | {instance.time: 1, instance.level: 1}
        point = Point(blank | values)
        if not holds(point, statements.everywhere.conditions) or not _fails_near(statements, check.id, point):
            self.faults.append(f"{check.id} is refuted, but holds at the witness {point}: {witness.failure}")


def _fails_near(statements, check, point):
    """At a kink, or where the formula of a derivative is undefined, the failure shows just beside the point."""
    obligations = statements.of(check)
    points = [point, *nudged(point, statements.everywhere)]
    return any(obligation.fails_at(near) for near in points for obligation in obligations)
