"""Linear rates on a formula itself: a potential, a region that a step keeps, and the factor there."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from math import isfinite, log2, prod

from flint import fmpq

from lyapsym.calculus.conditions import Comparison, Statement, parts_of
from lyapsym.calculus.terms import approximately
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Effort
from lyapsym.language.method_assembly import STATE
from lyapsym.language.method_resolver import names_in
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Expr, descendants
from lyapsym.language.procedure import Aim
from lyapsym.language.tree import FACTOR, quotient, unparse
from lyapsym.language.typed_text import compared, number, substituted, times, under
from lyapsym.logic.algorithms import rules
from lyapsym.logic.algorithms.obligations import Known, Place
from lyapsym.logic.algorithms.rules import Bounded, Runs, quantity_of
from lyapsym.logic.context import Context
from lyapsym.logic.deciding import Question
from lyapsym.logic.theorem import Theorem
from lyapsym.prove.simple_numbers import simplest_fraction
from lyapsym.tactics.algorithms.best_bounds import decimal
from lyapsym.tactics.algorithms.concrete.guesses import level_sets, potentials, rounded_up
from lyapsym.tactics.algorithms.proving import MethodTactics
from lyapsym.tactics.algorithms.templates import Candidate
from lyapsym.tactics.inference import Inference, Wanted
from lyapsym.tactics.searched_evidence import SearchedEvidence

_HALVINGS, _LEAST_GAIN = 5, Fraction(1, 2**24)
_ROOMS = (Fraction(49, 50), Fraction(3, 4), Fraction(1, 4))


class FormulaTactics(MethodTactics):
    def bound(self, check: str, is_quick: bool) -> Theorem[Bounded] | None:
        """The quick search tries the hint, the measure and F. The other tries quadratic potentials too."""
        aim = self.method.aims[check]
        found = potentials(self.context, quantity_of(aim)[0], is_quick)
        for done, potential in enumerate(found):
            with self.evidence.within(1 / min(2, len(found) - done)):
                for runs, first in self._regions(potential):
                    with suppress(Unsupported, ValueError):
                        for candidate in self._candidates(check, runs.statement.known, potential, first):
                            try:
                                return rules.potential_bound(self._apply, runs, check, *candidate.data)
                            except Unsupported as limit:
                                self.reasons.setdefault(check, str(limit))
        return None

    def why_not(self, check: str) -> str:
        tried = "`Phi`, " * bool(self.method.hint) + "`F`, the measure and quadratic forms"
        none = f"Of {tried}, none was shown to shrink by a factor in each step, on the invariants or on a level set."
        return f"{none} {self.reasons.get(check, '')}".strip()

    def _regions(self, potential: str) -> Iterator[tuple[Theorem[Runs], str]]:
        """What the spec keeps, and then that within a level set. Each with a bound on the potential at the start."""
        with suppress(Unsupported):
            if (first := self._first(potential)) is None:
                return
            with suppress(Unsupported):
                if self.runs.statement.known.conditions:
                    yield self.runs, first
            parts, growth = self.kept.data
            for added in level_sets(self.context, potential, first):
                with suppress(Unsupported):
                    rates = (*growth, *["0"] * len(added)) if self.method.is_flow else ()
                    yield rules.runs(self._apply, rules.keeps(self._apply, (*parts, *added), rates)), first
            if not self.kept.statement.known.conditions:
                yield self.runs, first

    def _first(self, potential: str) -> str | None:
        return self._least_multiple("start", Known(), self.context.formula(potential, STATE), number(1))

    def _least_multiple(self, place: Place, known: Known, quantity: Expr, weight: Expr) -> str | None:
        if quantity is weight:
            return "1"
        context, formulas = self.context.claims.posed(place, known, [quantity, weight])
        return least_multiple(context, self.evidence, *formulas)

    def _candidates(self, check: str, known: Known, potential: str, first: str) -> Iterator[Candidate]:
        aim, energy = self.method.aims[check], self.context.formula(potential, STATE)
        measure, is_square = quantity_of(aim)
        later = under("rate" if self.method.is_flow else "next", energy)
        later = under("expect", later) if aim.mean and self.method.draws else later
        if aim.over != "last":
            yield from self._summed(known, potential, first, later, measure, is_square)
            return
        if self.method.clock in names_in(energy):
            yield from self._weighted(known, potential, first, aim)
            return
        searched = self._gains(known, energy, later, bool(aim.mean and self.method.draws))
        for gain, noise in chain(self._stated_gains(aim), searched):
            if (scale := self._least_multiple("end", known, measure, energy)) in (None, "0"):
                return
            weight, start = "1" if scale == "1" else f"1/({scale})", _product(scale, first)
            if self.method.is_flow:
                growth, bound = f"exp({_wrapped(gain)}*t)", _product(start, f"exp(-{_wrapped(gain)}*T)")
                found = Candidate(f"{growth}*({potential})", first, _product(weight, growth))
            else:
                factor = _shrinking(gain)
                bound = _product(start, f"{_wrapped(factor)}^T")
                found = Candidate(potential, first, weight, "0", factor, _product(first, f"{_wrapped(factor)}^k"))
                if noise != "0":
                    floor = _product(noise, f"1/({gain})" if aim.bound else str(1 / Fraction(gain)))
                    found = replace(found, potential=f"{potential} - {floor}", offset=floor)
                    bound += f" + {_product(scale, floor)}"
            yield replace(found, bound=f"sqrt({bound})" if is_square else bound)

    def _weighted(self, known: Known, potential: str, first: str, aim: Aim) -> Iterator[Candidate]:
        """A potential that never rises, and in which the measure has a weight that grows."""
        (measure, is_square), energy = quantity_of(aim), self.context.formula(potential, STATE)
        if aim.bound:
            yield Candidate(potential, first, f"({first})/({aim.bound.text})" + "^2" * is_square)
        for growth in ("T^2", "T"):
            if scale := self._least_multiple("end", known, times(self.context.formula(growth, STATE), measure), energy):
                bound = f"{_product(scale, first)}/{growth}"
                yield Candidate(potential, first, f"{growth}/({scale})", bound=f"sqrt({bound})" if is_square else bound)

    def _summed(
        self, known: Known, potential: str, first: str, later: Expr, measure: Expr, is_square: bool
    ) -> Iterator[Candidate]:
        """Each step lowers the potential by a multiple of the measure."""
        fall = Expr("neg", (later,))
        fall = fall if self.method.is_flow else Expr("add", (self.context.formula(potential, STATE), fall))
        if scale := self._least_multiple("step", known, measure, fall):
            level = _product(scale, first)
            bound = f"sqrt({level}/T)" if is_square else f"{level}/T"
            yield Candidate(_product(scale, potential), level, self.method.clock, bound=bound)

    def _stated_gains(self, aim: Aim) -> Iterator[tuple[str, str]]:
        """As `_gains`, from a bound like `c*q^T + floor`."""
        write, bounds = self.context.poser.write, [aim.bound.expr] if aim.bound else []
        terms = [term for bound in bounds for term in (bound.args if bound.op == "add" else [bound])]
        floor = " + ".join(write(term) for term in terms if "T" not in names_in(term))
        for node in descendants(bounds):
            if node.op in ("pow", "exp") and "T" in names_in(node.args[-1]):
                factor, power = substituted(node, {"T": number(1)}), "^2" * quantity_of(aim)[1]
                gain = f"1 - ({write(factor)}){power}"
                if self.method.is_flow:
                    slope = write(factor.args[-1]) + f"*log({write(node.args[0])})" * (node.op == "pow")
                    gain = f"-{2 if power else 1}*({slope})"
                yield gain, f"({floor})*({gain})" if floor else "0"

    def _gains(self, known: Known, energy: Expr, later: Expr, is_noisy: bool) -> Iterator[tuple[str, str]]:
        """A share that each step takes off the potential, or its rate in a flow, and what noise adds."""

        def fall(gain: Fraction) -> Expr:
            return Expr("add", (later, times(number(gain - (not self.method.is_flow)), energy)))

        def fails(gain: Fraction) -> bool:
            context, (claim,) = self.context.claims.posed("step", known, [compared(fall(gain), "<=", number(0))])
            condition = context.model.formulas(claim).value
            where = [*context.setting.domain, *context.model.support(parts_of(condition))]
            asked = Question(Statement(tuple(where), condition), "a step", Effort.QUICK, prove=False, is_shown=False)
            return self.evidence.remaining <= 0 or context.decider.ask(asked).finding.refuted

        if not fails(_LEAST_GAIN):
            low, high = _LEAST_GAIN, Fraction(2**16 if self.method.is_flow else 1)
            while high > 2 * low:
                middle = Fraction(2) ** round(log2(low * high) / 2)
                low, high = (low, middle) if fails(middle) else (middle, high)
            for _ in range(_HALVINGS):
                low, high = (low, middle) if fails(middle := (low + high) / 2) else (middle, high)
            simplest = simplest_fraction(low, high * Fraction(1001, 1000))
            if simplest.q <= 20 and not fails(exact := Fraction(int(simplest.p), int(simplest.q))):
                yield str(exact), "0"
            yield from ((f"{Fraction(f'{float(low * room):.3g}')}", "0") for room in _ROOMS)
        elif is_noisy and not self.context.problem.params:
            yield from self._with_floor(known, fall)
        if self.context.problem.params:
            loss = Expr("neg", (fall(Fraction(0)),))
            if steps := self._least_multiple("step", known, energy, loss):
                yield f"1/({steps})", "0"

    def _with_floor(self, known: Known, fall: Callable[[Fraction], Expr]) -> Iterator[tuple[str, str]]:
        """The largest gain whose floor is not much above that of a smaller one."""
        best = None
        for gain in (Fraction(1, 2**k) for k in range(1, 13) if self.evidence.remaining > 0):
            if noise := self._least_multiple("step", known, fall(gain), number(1)):
                if best and Fraction(noise) / gain > Fraction(best[1]) / best[0] * Fraction(4, 5):
                    break
                best = gain, noise
        yield from [(str(best[0]), best[1])] if best else []


def least_multiple(context: Context, evidence: SearchedEvidence, quantity: Expr, weight: Expr) -> str | None:
    """A small c in the params, with `quantity <= c*weight` on the domain."""
    top, bottom = (context.setting.plain(context.model.formulas.scalar(each).value) for each in (quantity, weight))
    pins = {c.left: c.right for c in context.setting.domain if isinstance(c, Comparison) and c.relation == "=="}
    if (ratio := top.xreplace(pins) / bottom.xreplace(pins)).is_number and isfinite(approximately(ratio)):
        is_short = ratio.is_Rational and ratio.q < 1000
        return str(ratio) if is_short else rounded_up(approximately(ratio))
    wanted = Wanted("a constant", tuple(context.setting.domain), (top,), bottom)
    found = Inference(context, evidence).bound(wanted)
    return context.model.show(found.value) if found else None


def _shrinking(gain: str) -> str:
    with suppress(ValueError):
        factor = 1 - Fraction(gain)
        return decimal(fmpq(factor.numerator, factor.denominator))
    return f"1 - ({gain})"


def _wrapped(text: str) -> str:
    return unparse(parse_formula(text), FACTOR + 1)


def _product(*factors: str) -> str:
    with suppress(ValueError):
        whole = prod(map(Fraction, factors))
        return decimal(fmpq(whole.numerator, whole.denominator))
    nodes = [parse_formula(each) for each in factors if each != "1"]
    return unparse(quotient(nodes, []))
