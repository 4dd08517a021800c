"""How a bound grows, up to a constant factor: in T, delta, the sizes and the params. It needs no sympy."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from itertools import permutations

from flint import fmpq

from lyapsym.analysis.narration.cones import weights
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import ONE, ZERO, Term, add, mul, num, subterms, var
from lyapsym.logic.algorithms.ratios import HALF, Field

_MOST_TERMS, _MOST_PARAMS, _LONGEST_SIZE = 60, 8, 160
Powers = dict[Term, fmpq]
"""A product of powers."""


class Growth:
    """A size is a sum of products of powers, none of which is at most a multiple of the sum of the others."""

    def __init__(
        self,
        holds: Callable[[Term, Term], bool],
        show: Callable[[Term], str],
        steps: str,
        delta: str,
        sizes: Collection[str],
    ) -> None:
        """`holds` says whether its first term is at most its second."""
        self._holds, self._show, self._steps, self._sizes = cache(holds), show, var(steps), sizes
        self._clocks, logarithm = {steps, delta, *sizes}, Term("log", (self._steps,))
        self._always = [{logarithm: fmpq(1)}, {self._steps: fmpq(1), logarithm: fmpq(-1)}, {var(delta): fmpq(-1)}]
        self._always += [{var(size): fmpq(1)} for size in sizes]

    def size(self, term: Term) -> str:
        """Empty if that is long, or a name in it may be negative."""
        self._signed = {name for name in term.names if not self._holds(ZERO, var(name))}
        self._params = [var(name) for name in sorted(term.names - self._clocks - self._signed)]
        try:
            text = self._show(_sum(self._terms(term)))
        except Unsupported:
            return ""
        return text if len(text) <= _LONGEST_SIZE else ""

    def corollary(self, bound: Term, order: str | None, epsilon: str, is_timed: bool = False) -> str:
        """In prose, where the bound depends on more than the number of steps."""
        if not bound.names - self._steps.names:
            return ""
        if order not in ("linear", "floor"):
            size = any(x.names and x.op in ("add", "min", "max") for x in subterms(bound)) and self.size(bound)
            return f"The bound is `O({size})`." if size and size != self._show(bound) else ""
        parts = bound.args if bound.op == "add" else (bound,)
        moving, floor = (add(x for x in parts if self._moves(x) == wanted) for wanted in (True, False))
        powers = [x for x in _factors(moving) if self._moves(x)]
        if len(powers) != 1 or not (scale := self._time_scale(powers[0])):
            return ""
        length, height = self.size(scale), self.size(mul(x for x in _factors(moving) if not self._moves(x)))
        if not (length and height):
            return ""
        work = "`O(" + f"({length})*" * (length != "1") + f"log(({height})/{epsilon}))`"
        level = self.size(floor) if floor.names else ""
        goal = f"within `{epsilon}` of its floor" + f", which is `O({level})`" * bool(level)
        opening = f"A time of {work} brings" if is_timed else f"{work} steps bring"
        return f"{opening} the bound {f'below `{epsilon}`' if floor is ZERO else goal}."

    def _moves(self, term: Term) -> bool:
        return self._steps.names <= term.names

    def _time_scale(self, power: Term) -> Term | None:
        """For q^T or exp(-c T): about how long it takes to fall by a fixed factor."""
        outer = ONE
        while power.op == "pow" and not self._moves(power.args[1]):
            power, outer = power.args[0], outer * power.args[1]
        if power.op not in ("pow", "exp") or (power.op == "pow" and self._moves(power.args[0])):
            return None
        with suppress(Unsupported):
            field, base = Field(), power.args[0]
            exponent = field.of(outer * power.args[-1])
            slope = field.derivative(exponent, lambda name: fmpq(name == self._steps.value), lambda _: None)
            if self._steps.value in field.names(slope) or slope == 0:
                return None
            if power.op == "exp":
                return field.term(-1 / slope)
            base = base.args[0] if base.op == "max" and base.args[1] is ZERO else base
            if _is_negative(field.term(slope)):
                base, slope = 1 / base, -slope
            if base.op == "add" and base.args[0] is ONE and len(base.args) == 2:  # Multiplied out, it may be long.
                return field.term(1 / slope) / -base.args[1]
            return field.term(1 / (slope * fall)) if (fall := field.of(1 - base)) else None
        return None

    def _terms(self, term: Term) -> list[Powers]:
        if not term.names:
            return [{}]
        if term.op == "add" and [x for x in term.args if x.names] == [self._steps]:
            return [{self._steps: fmpq(1)}]
        if term.op == "max" or (term.op == "add" and not any(map(_is_negative, term.args))):
            return self._leading([x for part in term.args if part is not ZERO for x in self._terms(part)])
        if term.op == "mul":
            terms = [{num(-1): fmpq(1)} if _is_negative(term) else {}]
            for part in term.args:
                terms = self._leading([_times(x, y) for x in terms for y in self._terms(part)])
            return terms
        if term.op == "pow" and term.args[1].op == "num":
            base, k = term.args[0], term.args[1].value
            if k.q == 1 and base.op == "mul":
                return self._terms(mul(part**k for part in base.args))
            if k.q == 1 and base.op == "pow" and base.args[1].op == "num":
                return self._terms(base.args[0] ** (k * base.args[1].value))
            if base.op == "var" and base.value in self._signed and (k / 2).q == 1:
                return [{base**2: k / 2}]
            terms = self._terms(base)
            if k < 0 and len(terms) > 1:
                return [{_sum(terms): k}]
            return [{x: n * k for x, n in each.items()} for each in terms]
        if term.op == "min":
            return [{Term("min", tuple(_sum(self._terms(part)) for part in term.args)): fmpq(1)}]
        if any(x.op == "var" and x.value in self._signed for x in subterms(term)):
            raise Unsupported("A name in it may be negative.")
        return [{term: fmpq(1)}]

    def _leading(self, terms: list[Powers]) -> list[Powers]:
        """By the inequality of the means, a term is small if its exponents lie below a mean of the others'."""
        kept = [term for k, term in enumerate(terms) if term not in terms[:k]]
        if not 1 < len(kept) <= _MOST_TERMS:
            return kept
        large = [*self._always, *self._ratios()]
        bases = sorted({base for term in (*kept, *large) for base in term}, key=repr)

        def column(term: Powers, sign: int = 1) -> list[fmpq]:
            return [fmpq(sign > 0), *(sign * term.get(base, fmpq()) for base in bases)]

        for term in kept[:]:
            others = [column(other) for other in kept if other != term]
            if others and weights([*others, *(column(x, -1) for x in large)], column(term)) is not None:
                kept.remove(term)
        return kept

    def _ratios(self) -> list[Powers]:
        """Those of the params that are at least 1."""
        pairs = permutations([ONE, *self._params], 2) if len(self._params) <= _MOST_PARAMS else ()
        ordered = ({high: fmpq(1), low: fmpq(-1)} for low, high in pairs if self._holds(low, high))
        return [{base: k for base, k in ratio.items() if base.names} for ratio in ordered]


def _factors(term: Term) -> tuple[Term, ...]:
    return term.args if term.op == "mul" else (term,)


def _is_negative(term: Term) -> bool:
    return any(x.op == "num" and x.value < 0 for x in _factors(term))


def _times(first: Powers, second: Powers) -> Powers:
    total = {base: first.get(base, fmpq()) + second.get(base, fmpq()) for base in first | second}
    return {base: k for base, k in total.items() if k}


def _sum(terms: list[Powers]) -> Term:
    return add(map(_product, terms))


def _product(powers: Powers) -> Term:
    """Roots above and below the line go under one sign, as in that of a condition number."""
    roots = {base: k for base, k in powers.items() if abs(k) == HALF}
    if len({k > 0 for k in roots.values()}) < 2:
        return mul(base**k for base, k in powers.items())
    root = mul(base ** (2 * k) for base, k in roots.items()) ** HALF
    return mul([*(base**k for base, k in powers.items() if base not in roots), root])
