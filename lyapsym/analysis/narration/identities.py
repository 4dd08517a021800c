"""An inequality's slack as a weighted sum of things that are plainly not negative, for a reader to check by hand.

For a class those are its named inequalities, and squares of vectors. For a formula they are products of squares, of
faces of the domain, and of what the Cauchy-Schwarz inequality leaves over. The kernel has its own proof already.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations
from operator import sub
from typing import Any, NamedTuple, TypeGuard

import sympy
from flint import fmpq
from sympy import QQ, Expr, S, Symbol
from sympy.polys.matrices import DomainMatrix
from sympy.polys.polyerrors import BasePolynomialError

from lyapsym.analysis.narration.cones import weights
from lyapsym.calculus import words
from lyapsym.calculus.conditions import FALSE, Comparison, at_most, conjuncts
from lyapsym.calculus.scalars import symbols_in
from lyapsym.calculus.simplify import factor, length
from lyapsym.calculus.substitution import visible_parts
from lyapsym.calculus.terms import from_term
from lyapsym.logic.context import Context
from lyapsym.logic.regularity import interior

_LONGEST_SLACK, _MOST_MONOMIALS, _MOST_PRODUCTS, _MOST_TERMS = 500, 30, 100, 10
_LARGEST_TABLE = 6000


class Plain(NamedTuple):
    """Something that is not negative."""

    value: Expr
    shown: Expr
    reason: str = ""
    """If a reader needs one. `shown` is then a name, to be defined."""


class Identity(NamedTuple):
    total: Expr
    named: list[Plain]
    """Those that need a reason."""


class Identities:
    def __init__(self, context: Context) -> None:
        self._context, self._setting, self._model = context, context.setting, context.model
        self._sum = cache(self._find_sum)

    def of(self, slack: Expr) -> Identity | None:
        """It holds on the whole domain."""
        if length(slack) > _LONGEST_SLACK:
            return None
        parts = [part.as_base_exp() for part in sympy.Mul.make_args(factor(self._setting.plain(slack)))]
        scale = sympy.Mul(*(base**k for base, k in parts if self._setting.is_constant(base**k)))
        moving = [(base, k) for base, k in parts if not self._setting.is_constant(base**k)]
        odd = sorted(
            ((base, k) for base, k in moving if not k.is_even), key=lambda pair: (pair[1] == 1, length(pair[0]))
        )
        total, named = sympy.Mul(*(base**k for base, k in moving if k.is_even)), list[Plain]()
        if not odd or odd[-1][1] != 1 or (self._model.has_formula and not scale.is_Rational):
            sign = next((sign for sign in (1, -1)[: 1 + bool(odd)] if self._is_positive(sign * scale)), 0)
            if not sign:
                return None
            total, scale = total * scale * sign, S(sign)
        for place, (base, k) in enumerate(odd, 1):
            found = self._sum(base * (scale if place == len(odd) else 1)) if k.is_Integer else None
            if found is None:
                return None
            total, named = total * found.total**k, named + found.named
        return Identity(total, list(dict.fromkeys(named)))

    def _is_positive(self, value: Expr) -> bool:
        return bool(self._context.decider.quickly(self._setting.result_ranges(value), at_most(0, value)))

    def _find_sum(self, target: Expr) -> Identity | None:
        is_concrete = self._model.has_formula
        given = list(self._of_formula(target) if is_concrete else self._of_class(target))
        names = sorted(symbols_in(target).union(*(symbols_in(x.value) for x in given)), key=str)
        params = [name for name in names if self._setting.is_constant(name)]
        field = QQ.frac_field(*params) if params else QQ
        ring = sympy.ring([name for name in names if name not in params], field)[0]
        if (wanted := _read(ring, target)) is None or len(wanted) > _MOST_MONOMIALS:
            return None
        pieces = [(p, x) for x in given if (p := _read(ring, x.value))]
        columns = _products(wanted, pieces) if is_concrete else [(p, (x,)) for p, x in pieces]
        chosen = self._solve(wanted, [p for p, _ in columns], params)
        if chosen is None or len(chosen) > _MOST_TERMS or not all(map(self._is_positive, chosen.values())):
            return None
        terms = [sympy.Mul(weight, *(x.shown for x in columns[j][1])) for j, weight in chosen.items()]
        return Identity(sympy.Add(*terms), [x for j in sorted(chosen) for x in columns[j][1] if x.reason])

    def _solve(self, wanted: Any, columns: Sequence[Any], params: list[Symbol]) -> dict[int, Expr] | None:
        """One choice of the params shows which columns to take. Their weights then follow for all of them."""
        field, monomials = wanted.ring.domain, sorted({m for p in (wanted, *columns) for m in p})
        if len(monomials) * len(columns) > _LARGEST_TABLE:
            return None
        point = [QQ.convert(self._sample.get(x.name, S.Half) * (97 + k) / 101) for k, x in enumerate(params)]

        def numbers(p: Any) -> list[fmpq]:
            values = {m: c.numer(*point) / c.denom(*point) if params else c for m, c in p.items()}
            return [fmpq(int(c.numerator), int(c.denominator)) if (c := values.get(m)) else fmpq() for m in monomials]

        try:
            support = sorted(weights(list(map(numbers, columns)), numbers(wanted)) or ())
        except ZeroDivisionError:
            return None
        rows = [[p.get(m, field.zero) for p in (*(columns[j] for j in support), wanted)] for m in monomials]
        solved, pivots = DomainMatrix(rows, (len(rows), len(support) + 1), field).rref()
        if len(support) in pivots:
            return None
        return {support[j]: factor(field.to_sympy(solved[i, len(support)].element)) for i, j in enumerate(pivots)}

    @cached_property
    def _sample(self) -> dict[str, Expr]:
        decider = self._context.decider
        point = decider.example([c for c in interior(decider.assumptions) if c != FALSE]).point or {}
        return {name: value for name, term in point.items() if (value := from_term(term)).is_Rational}

    def _of_class(self, target: Expr) -> Iterator[Plain]:
        model, decider = self._model, self._context.decider
        facts = decider.facts_for(self._setting.domain, visible_parts(target))
        gaps = [(c.gap, fact.name) for fact in facts for c in conjuncts(fact.condition) if _is_inequality(c)]
        for gap, reason in gaps:
            yield Plain(gap, sympy.Dummy() if reason else gap, reason.replace("`", ""))
        slope, direction = self._context.objective.gradient, model.direction
        offsets = [model.here - model.formulas.minimizer] if model.formulas.minimizer else []
        constants = dict.fromkeys(c for _, given, _ in decider.classes.known for c in given[:1])
        for vector in (slope, direction, *offsets, *(slope - x.scaled(c) for x in offsets for c in constants)):
            entry: Any = vector.entries[0]
            is_whole = isinstance(entry, words.Block)
            yield Plain(vector.squared_norm, Symbol(f"norm({model.show(entry)})") ** 2 if is_whole else entry**2)

    @cached_property
    def _slopes(self) -> list[Expr]:
        """The coefficients of the gradient of F."""
        entries = self._context.objective.gradient.entries
        return [self._setting.plain(c) for x in entries if isinstance(x, words.Block) for _, c in x.terms]

    def _of_formula(self, target: Expr) -> Iterator[Plain]:
        plain, names = self._setting.plain, sorted(symbols_in(target), key=str)
        names = [name for name in names if not self._setting.is_constant(name)]
        yield from (Plain(c.gap, c.gap) for c in self._setting.domain if _is_inequality(c))
        for name in names:
            word = getattr(getattr(name, "meaning", None), "word", ())
            if word and words.reverse(word[: len(word) // 2]) == word[len(word) // 2 :]:
                yield Plain(name, name)
            elif len(word) == 2:
                first, second = (words.block_of(letter.upright) for letter in word)
                rest = plain(words.inner(first, first) * words.inner(second, second)) - name**2
                yield Plain(rest, sympy.Dummy(), "Cauchy-Schwarz")
        roots = [*names, *(x - 1 for x in names), *(x**2 - 1 for x in names), *map(plain, self._model.residuals)]
        roots += (factor(x).as_coeff_Mul()[1] for x in self._slopes if x.is_Add)
        roots += [a + sign * b for a, b in combinations(names, 2) for sign in (1, -1) if len(names) <= 2]
        yield from (Plain(root**2, root**2) for root in dict.fromkeys(roots))
        yield Plain(plain(self._context.objective.value), Symbol("F"))


def _is_inequality(condition: Any) -> TypeGuard[Comparison]:
    return isinstance(condition, Comparison) and condition.relation in ("<", "<=")


def _read(ring: Any, expr: Expr) -> Any:
    """None unless it is a polynomial in what moves."""
    try:
        return ring.from_expr(expr) if expr.is_polynomial(*ring.symbols) else None
    except (ValueError, BasePolynomialError):
        return None


def _products(wanted: Any, pieces: list[tuple[Any, Plain]]) -> list[tuple[Any, tuple[Plain, ...]]]:
    """Those of the fewest factors, as far as their degrees are within the target's."""
    limits, top = wanted.degrees(), max(map(sum, wanted))
    even = [k for k in range(len(limits)) if all(monomial[k] % 2 == 0 for monomial in wanted)]
    pieces = [(p, plain) for p, plain in pieces if all(monomial[k] % 2 == 0 for monomial in p for k in even)]
    found: dict[Any, tuple[Plain, ...]] = {wanted.ring.one: ()}
    sized = [(piece, plain, (*piece.degrees(), max(map(sum, piece)))) for piece, plain in pieces if not piece.is_ground]
    layer = [(wanted.ring.one, 0, (*limits, top + 1))]
    while layer:
        before, layer = layer, []
        for product, first, room in before:
            for k, (piece, plain, degrees) in enumerate(sized[first:], first):
                left = tuple(map(sub, room, degrees))
                if min(left) >= 0 and len(found) < _MOST_PRODUCTS and (larger := product * piece) not in found:
                    found[larger] = (*found[product], plain)
                    layer.append((larger, k, left))
    return list(found.items())
