"""How a bound grows, up to a constant factor: in T, delta, the sizes and the params."""

from itertools import permutations

import sympy
from flint import fmpq
from sympy import Expr, S

from lyapsym.analysis.narration.cones import weights
from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.scalars import Greatest, Least, symbols_in
from lyapsym.calculus.simplify import factor
from lyapsym.logic.context import Context

_MOST_TERMS, _MOST_PARAMS = 60, 8


class Growth:
    """A size is a sum of products of powers, none of which is at most a multiple of the sum of the others."""

    def __init__(self, context: Context) -> None:
        setting, self._decider = context.setting, context.decider
        self._setting, self._sizes = setting, list(map(sympy.Symbol, setting.problem.sizes))
        self._known: dict[frozenset[sympy.Symbol], list[Expr]] = {}

    def of(self, expr: Expr) -> Expr | None:
        """None where a name in it may be negative."""
        if not all(self._holds(S.Zero, name) for name in symbols_in(expr) if not _is_squared(name, expr)):
            return None
        self._large = self._at_least_one(symbols_in(expr))
        total = sympy.Add(*self._terms(expr))
        return min(total, sympy.factor_terms(total), key=lambda form: len(str(form)))

    def _holds(self, low: Expr, high: Expr) -> bool:
        return bool(self._decider.quickly(self._setting.result_ranges(low, high), at_most(low, high)))

    def _at_least_one(self, names: frozenset[sympy.Symbol]) -> list[Expr]:
        if names not in self._known:
            steps, params = self._setting.steps, sorted(names - self._setting.clocks - {*self._sizes}, key=str)
            pairs = permutations([S.One, *params], 2) if len(params) <= _MOST_PARAMS else ()
            ratios = [high / low for low, high in pairs if self._holds(low, high)]
            clocks = [sympy.log(steps), steps / sympy.log(steps), 1 / self._setting.delta]
            self._known[names] = [*clocks, *self._sizes, *ratios]
        return self._known[names]

    def _terms(self, expr: Expr) -> list[Expr]:
        if not symbols_in(expr):
            return [S.One]
        if (expr.is_Add and not any(map(_is_negative, expr.args))) or isinstance(expr, Greatest):
            return self._leading([x for part in expr.args if part != 0 for x in self._terms(part)])
        if expr.is_Mul:
            terms = [S.NegativeOne if _is_negative(expr) else S.One]
            for part in expr.args:
                terms = self._leading([x * y for x in terms for y in self._terms(part)])
            return terms
        if expr.is_Pow and expr.exp.is_Rational:
            terms = self._terms(expr.base)
            if expr.exp > 0 or len(terms) == 1:
                return [_power(term, expr.exp) for term in terms]
            return [sympy.Add(*terms) ** expr.exp]
        if isinstance(expr, Least):
            return [Least(*(sympy.Add(*self._terms(part)) for part in expr.args))]
        return [expr]

    def _leading(self, terms: list[Expr]) -> list[Expr]:
        """By the inequality of the means, a term is small if its exponents lie below a mean of the others'."""
        kept = list(dict.fromkeys(terms))
        powers = {term: _exponents(term) for term in (*kept, *self._large)}
        bases = sorted({base for exponents in powers.values() for base in exponents}, key=str)

        def column(term: Expr, sign: int = 1) -> list[fmpq]:
            return [fmpq(sign > 0), *(sign * powers[term].get(base, fmpq()) for base in bases)]

        for term in kept[:] if 1 < len(kept) <= _MOST_TERMS else ():
            others = [column(other) for other in kept if other != term]
            if others and weights([*others, *(column(x, -1) for x in self._large)], column(term)) is not None:
                kept.remove(term)
        return kept


def _is_negative(term: Expr) -> bool:
    return bool(term.as_coeff_Mul()[0] < 0)


def _is_squared(name: sympy.Symbol, expr: Expr) -> bool:
    squares = (node for node in expr.atoms(sympy.Pow) if node.base == name and node.exp.is_even)
    return not expr.xreplace(dict.fromkeys(squares, sympy.Dummy())).has(name)


def _power(term: Expr, k: Expr) -> Expr:
    """Only a name that may be negative is under an even power, which then stays whole."""
    return sympy.Mul(*(b ** (e * k) for b, e in (part.as_base_exp() for part in sympy.Mul.make_args(term))))


def _exponents(term: Expr) -> dict[Expr, fmpq]:
    pairs = ((x.base, x.exp) if x.is_Pow and x.exp.is_Rational else (x, S.One) for x in sympy.Mul.make_args(term))
    return {base: fmpq(int(k.p), int(k.q)) for base, k in pairs if base != 1}


def time_scale(power: Expr, clock: sympy.Symbol) -> Expr | None:
    """For q^T or exp(-c t): about how long it takes to fall by a fixed factor."""
    base, exponent = power.as_base_exp()
    slope = sympy.diff(exponent, clock)
    base = base.args[0] if isinstance(base, Greatest) and base.args[1] == 0 else base
    if slope == 0 or slope.has(clock) or base.has(clock):
        return None
    return factor(-1 / slope) if base is S.Exp1 else factor(1 / (slope * (1 - base)))
