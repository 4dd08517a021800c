"""Upper bounds that follow term by term from a list of facts, in constants and an increasing argument alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Comparison, Condition, Junction, at_most, below, conjuncts, parts_of
from lyapsym.calculus.scalars import LEVEL, Absolute, symbols_in
from lyapsym.calculus.simplify import length
from lyapsym.calculus.substitution import visible_parts

TERMWISE = "each term is at most the product of the bounds of its factors"


@dataclass(frozen=True)
class Constants:
    """What a bound may be made of, besides `LEVEL`, which is not negative."""

    symbols: frozenset[Expr]
    holds: Callable[[Condition], bool]
    """Proves a comparison of constants."""
    non_negative: frozenset[Expr] = frozenset()
    positive: frozenset[Expr] = frozenset()
    reserves: frozenset[Expr] = frozenset()
    """Constants to use only where nothing else bounds them."""


class Majorants:
    """Every bound that it returns is non-negative and increases with `LEVEL`."""

    def __init__(self, facts: Sequence[Condition], constants: Constants) -> None:
        self._facts, self._constants, self._may_split = list(conjuncts(*facts)), constants, True
        self.used: set[Condition] = set()
        self._known: dict[Expr, Expr] = {LEVEL: LEVEL}
        self._open: list[Expr] = []
        self._failed: set[Expr] = set()
        self._signs: dict[Expr, bool] = {}

    def upper(self, expr: Expr) -> Expr | None:
        if self._is_constant(expr):
            size = Absolute(-expr if expr.could_extract_minus_sign() else expr)
            return expr if self._is_non_negative(expr) else S.Zero if self._is_non_negative(-expr) else size
        if self._is_non_negative(-expr):
            return S.Zero
        if expr.is_Add:
            fixed = sympy.Add(*filter(self._is_constant, expr.args))
            return _combined(sympy.Add, map(self.upper, [fixed, *(x for x in expr.args if not self._is_constant(x))]))
        if expr.is_Symbol or (-expr).is_Symbol:
            return self._bound(expr)
        if expr.is_Mul and (cancelled := self._by_leading_terms(expr)) is not None:
            return cancelled
        if expr.is_Mul:
            unsigned = [factor for factor in expr.args if not self._is_non_negative(factor)]
            signed = [factor for factor in expr.args if factor not in unsigned]
            if len(unsigned) == 2 and unsigned[0].is_Rational and unsigned[1].is_Symbol | unsigned[1].is_Add:
                signed, unsigned = [*signed, -unsigned[0]], [-unsigned[1]]
            bound = self.upper if len(unsigned) == 1 else self._size
            return _combined(sympy.Mul, [*map(self.upper, signed), *map(bound, unsigned)])
        if isinstance(expr, Absolute):
            return self._size(expr.args[0])
        return self._size(expr) if expr.is_Pow and expr.exp.is_Rational else None

    def _by_leading_terms(self, product: Expr) -> Expr | None:
        """`x^3/(x + 1)^2` is at most `x`, which grows less than `x^3` does."""
        powers = dict(factor.as_base_exp() for factor in product.args)
        for base, exponent in powers.items():
            if base.is_Add and exponent.is_Integer and exponent < 0 and all(map(self._is_non_negative, base.args)):
                for x in [term for term in base.args if term.is_Symbol and _is_natural(powers.get(term, 0) + exponent)]:
                    if self._is_non_negative(product):
                        return self.upper(product * (x / base) ** exponent)
        return None

    def without_logarithms(self, expr: Expr) -> Expr:
        """At least `expr`, by `1 - 1/x <= log(x) <= (x + 1)/2 - 2/(x + 1)`. Both are tight at 1."""
        terms = []
        for term in sympy.Add.make_args(sympy.expand_mul(expr)) if expr.has(sympy.log) else [expr]:
            for logarithm in [part for part in sympy.Mul.make_args(term) if isinstance(part, sympy.log)][:1]:
                scale, (x,) = term / logarithm, logarithm.args
                if self._is_non_negative(scale):
                    term = scale * ((x + 1) / 2 - 2 / (x + 1))
                elif self._is_non_negative(-scale):
                    term = scale * (1 - 1 / x)
            terms.append(term)
        return sympy.Add(*terms)

    def _size(self, expr: Expr) -> Expr | None:
        """A bound of the absolute value."""
        if expr.is_Pow and expr.exp.is_Rational and not self._is_constant(expr):
            base = self._size(expr.base) if expr.exp > 0 else self.reciprocal(expr.base)
            base = self.reciprocal(-expr.base) if base is None and expr.exp < 0 and expr.base.is_Add else base
            return None if base is None else base ** abs(expr.exp)
        if isinstance(expr, Absolute):
            return self.upper(expr)
        above = self.upper(expr)
        under = None if above is None else self.upper(-expr)
        return None if under is None else self.greater(above, under)

    def reciprocal(self, expr: Expr) -> Expr | None:
        """A bound of `1/expr`. If there is one, `expr` is positive."""
        if self._is_constant(expr):
            is_positive = expr > 0 if expr.is_Rational else self._constants.holds(below(0, expr))
            return 1 / expr if is_positive else None
        if expr.is_Symbol:
            return None if expr == LEVEL else self._bound(1 / expr)
        if expr.is_Mul:
            return _combined(sympy.Mul, map(self.reciprocal, expr.args))
        if expr.is_Pow and expr.exp.is_Rational:
            base = self.reciprocal(expr.base)
            base = self.upper(expr.base) if base is not None and expr.exp < 0 else base
            return None if base is None else base ** abs(expr.exp)
        return self._reciprocal_of_sum(expr.args) if expr.is_Add else None

    def _reciprocal_of_sum(self, terms: Sequence[Expr]) -> Expr | None:
        fixed = sympy.Add(*filter(self._is_constant, terms))
        moving = [term for term in terms if not self._is_constant(term)]
        loss = self.upper(-sympy.Add(*(term for term in moving if not self._is_non_negative(term))))
        if loss is None or loss.has(LEVEL):
            return None
        bounds = [bound for term in moving if self._is_non_negative(term) and (bound := self.reciprocal(term))]
        floor = fixed - loss + sympy.Add(*(1 / bound for bound in bounds if not bound.has(LEVEL)))
        if self._is_constant(floor) and (plain := self.reciprocal(floor)) is not None:
            return plain
        if not bounds or not self._is_non_negative(fixed - loss):
            return None
        shortest = min(bounds, key=length)
        return 1 / sympy.Add(*(1 / bound for bound in bounds if (bound / shortest).is_Rational))

    def _is_constant(self, expr: Expr) -> bool:
        return visible_parts(expr) <= self._constants.symbols

    def _is_non_negative(self, expr: Expr) -> bool:
        if expr not in self._signs:
            self._signs[expr] = self._has_sign(expr)
        return self._signs[expr]

    def _has_sign(self, expr: Expr) -> bool:
        if expr.is_Rational:
            return expr.p >= 0
        if expr.is_Symbol and (expr.is_nonnegative or expr == LEVEL or expr in self._constants.non_negative):
            return True
        if expr.is_Pow and (expr.exp.is_even or self._is_non_negative(expr.base)):
            return True
        if (expr.is_Add or expr.is_Mul) and all(map(self._is_non_negative, expr.args)):
            return True
        if expr.is_Mul and expr.args[0].is_Rational and expr.args[0] < 0 and self._is_non_negative(-expr):
            return False
        is_plain = isinstance(expr, Absolute | sympy.exp)
        return is_plain or (self._is_constant(expr) and self._constants.holds(at_most(0, expr)))

    def _bound(self, target: Expr) -> Expr | None:
        """An upper bound of x, -x or 1/x, for a symbol x. A bound of 1/x also shows that x is positive."""
        if not self._open:
            self._failed.clear()
        if target in self._known or target in self._failed or target in self._open:
            return self._known.get(target)
        self._open.append(target)
        (symbol,) = symbols_in(target)
        solved = {bound: fact for gap, fact in self._gaps.get(symbol, ()) for bound in self._solve(gap, symbol, target)}
        self._open.pop()
        found = list(solved or (self._by_cases(target) if self._may_split and not self._open else ()))
        found += self._reserve(symbol, target)
        if not found:
            self._failed.add(target)
            return None
        self._failed.clear()
        best = self._known[target] = self._best(found)
        self.used.update([solved[best]] if best in solved else [])
        return best

    def _reserve(self, symbol: Expr, target: Expr) -> list[Expr]:
        constants = self._constants
        usable = symbol in constants.positive if target.is_Pow else target.is_Symbol and self._is_non_negative(symbol)
        return [target] if symbol in constants.reserves and usable else []

    def _best(self, bounds: list[Expr]) -> Expr:
        def rank(bound: Expr) -> tuple[bool, bool, int]:
            return bound.has(LEVEL), not symbols_in(bound).isdisjoint(self._constants.reserves), length(bound)

        best, *others = sorted(dict.fromkeys(bounds), key=rank)
        for other in others:
            best = other if best.is_number and other.is_number and self._constants.holds(below(other, best)) else best
        return best

    def greater(self, a: Expr, b: Expr) -> Expr:
        """A bound that is at least `a` and at least `b`."""
        for one, other in ((a, b), (b, a)):
            if one in (0, other) or (a.is_number and b.is_number and self._constants.holds(at_most(one, other))):
                return other
        first, second = a.as_coefficients_dict(), b.as_coefficients_dict()
        terms = list(dict.fromkeys([*first, *second]))
        if not all(map(self._is_non_negative, terms)):
            return a + b
        return sympy.Add(*(max(first[term], second[term]) * term for term in terms))

    @cached_property
    def _gaps(self) -> dict[Expr, list[tuple[Expr, Condition]]]:
        """For each symbol, the sums of products that hold it and are not negative, each with its fact."""
        found: dict[Expr, list[tuple[Expr, Condition]]] = {}
        for fact in self._facts:
            if isinstance(fact, Comparison) and fact.relation != "!=":
                gaps = [fact.gap, -fact.gap] if fact.relation == "==" else [fact.gap]
                for gap in map(_multiplied_out, dict.fromkeys([*gaps, *map(self.without_logarithms, gaps)])):
                    for symbol in sorted(symbols_in(gap) - self._constants.symbols, key=str):
                        found.setdefault(symbol, []).append((gap, fact))
        return found

    def _solve(self, gap: Expr, symbol: Expr, target: Expr) -> Iterator[Expr]:
        """Isolates each term that has a power of the symbol, with a sign that bounds the target."""
        for term in sympy.Add.make_args(gap):
            if symbol not in visible_parts(term):
                continue
            scale, logarithm = term.as_coeff_Mul()
            if logarithm == sympy.log(symbol) and scale > 0 and target.is_Pow:
                yield from [] if (bound := self.upper((gap - term) / scale)) is None else [sympy.exp(bound)]
            powers = dict(factor.as_base_exp() for factor in sympy.Mul.make_args(term))
            exponent = powers.get(symbol)
            if (
                exponent is None
                or not exponent.is_Rational
                or symbol in visible_parts(scale := term / symbol**exponent)
            ):
                continue
            bound, rest = None, gap - term
            if not self._is_non_negative(symbol):
                side = -scale if target == symbol else scale if exponent == 1 else -scale
                if not target.is_Pow and (exponent == 1 or (exponent.is_even and exponent > 0)):
                    bound = self._quotient(rest, side)
            elif (exponent > 0) != target.is_Pow:
                bound = self._quotient(rest, -scale)
            elif self._is_non_negative(scale):
                bound = self._quotient(scale, -rest)
            if bound is not None and (not target.is_Pow or exponent > 0 or symbol in self._constants.positive):
                yield bound ** (1 / abs(exponent))

    def _quotient(self, numerator: Expr, denominator: Expr) -> Expr | None:
        if denominator.could_extract_minus_sign() and not denominator.is_Add:
            return None
        reciprocal = self.reciprocal(denominator)
        return None if reciprocal is None else _combined(sympy.Mul, [reciprocal, self.upper(numerator)])

    def _by_cases(self, target: Expr) -> Iterator[Expr]:
        for cases in self._cases:
            bounds = [case._bound(target) for case in cases]
            if None not in bounds:
                yield self.greater(*bounds)

    @cached_property
    def _cases(self) -> list[list["Majorants"]]:
        """The facts that are choices. Where a norm can undo a lower bound, whether it undoes half of it.

        And where a scalar is bounded only by way of its reciprocal, whether it is below 1.
        """
        choices = [fact.parts for fact in self._facts if isinstance(fact, Junction) and len(fact.parts) == 2]
        for gap in dict.fromkeys(gap for gaps in self._gaps.values() for gap, _ in gaps):
            floor = -sympy.Add(*filter(self._is_constant, sympy.Add.make_args(gap)))
            moving = sympy.Add.make_args(gap + floor)
            if len(moving) == 2 and floor != 0 and self._constants.holds(below(0, floor)):
                norms = [term for term in moving if term.as_coeff_Mul()[1].is_Symbol and term.is_nonnegative]
                choices += [(at_most(norm, floor / 2), at_most(floor / 2, norm)) for norm in norms]
        for symbol, gaps in self._gaps.items():
            if any(gap.has(1 / symbol) and symbol in gap.args for gap, _ in gaps):
                choices.append((at_most(symbol, 1), at_most(1, symbol)))
        return [
            [self._with([*self._facts, case], self._constants) for case in choice] for choice in dict.fromkeys(choices)
        ]

    def hiding(self, hidden: frozenset[Expr]) -> "Majorants":
        """A copy that bounds only the `hidden` symbols, and takes all others for constants."""
        constants = self._constants
        kept = parts_of(*self._facts) - hidden - constants.symbols

        def holds(condition: Condition) -> bool:
            return kept.isdisjoint(parts_of(condition)) and constants.holds(condition)

        facts = [fact for fact in self._facts if isinstance(fact, Comparison) and LEVEL not in parts_of(fact)]
        return self._with(facts, replace(constants, symbols=constants.symbols | kept, holds=holds))

    def _with(self, facts: Sequence[Condition], constants: Constants) -> "Majorants":
        other = Majorants(facts, constants)
        other.used, other._may_split = self.used, False
        return other


def _is_natural(number: Expr) -> bool:
    return number.is_Integer and number.p >= 0


@lru_cache(maxsize=1024)
def _multiplied_out(expr: Expr) -> Expr:
    return sympy.expand_mul(expr)


def _combined(combine: Callable[..., Expr], parts: Iterable[Expr | None]) -> Expr | None:
    found = []
    for part in parts:
        if part is None:
            return None
        found.append(part)
    return combine(*found)
