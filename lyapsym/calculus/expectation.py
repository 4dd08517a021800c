"""Expectations over a problem's noise, in closed form."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache, cached_property, partial

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import Condition, all_of, any_of, at_most, equal, mapped
from lyapsym.calculus.derivatives import Derivative, differentiate, gradient, partner
from lyapsym.calculus.layout import key_of
from lyapsym.calculus.points import Slot
from lyapsym.calculus.scalars import Cases, Greatest, Least, kinks_in, nodes, symbols_in
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.substitution import Part, Substitution, all_parts
from lyapsym.calculus.terms import from_term, to_term
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Atom, Block, Entry, Letter, Trace
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.polynomials import Ring
from lyapsym.kernel.terms import Term, add, mul, num
from lyapsym.language import problem as spec

Monomial = tuple[tuple[sympy.Symbol, int], ...]
Moment = Callable[[Monomial], Expr]

_FEW_ROWS = 8
"""Up to here a mean keeps the user's squares, from which the prover gains more than from a shorter formula."""


class Noise:
    """One draw of a `random` statement, into these `unknowns`. `value` gives the scalar for a formula of the spec."""

    def __init__(self, random: spec.Random, unknowns: Mapping[str, Array], value: Callable[[spec.Expr], Expr]) -> None:
        self.distribution, self.rows = random.distribution, random.rows
        self._arguments, self._value = random.arguments, value
        self.columns = [entry for declared in random.names for entry in unknowns[declared.name].entries]
        self.keys = list(dict.fromkeys(map(key_of, self.columns)))

    @cached_property
    def arguments(self) -> list[Expr]:
        return list(map(self._value, self._arguments))

    @cached_property
    def samples(self) -> list[dict[Part, Expr]]:
        """The equally likely draws of a data set, or of one real from a `choice`. Other noise has none."""
        if self.distribution == "choice" and self.is_listed and len(self.keys) == 1 and not self.rows:
            return [{self.keys[0]: value} for value in self.arguments]
        rows = ([sympy.Rational(c) if isinstance(c, Fraction) else self._value(c) for c in row] for row in self.rows)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    @cached_property
    def _integer_columns(self) -> dict[Part, tuple[list[int], int]]:
        """Each numeric column as integers over one denominator, in which sums over many rows are quick."""
        found = {}
        for key, column in zip(self.columns, zip(*self.rows, strict=True), strict=False):
            if all(isinstance(cell, Fraction) for cell in column):
                unit = math.lcm(*{cell.denominator for cell in column})
                found[key] = [cell.numerator * (unit // cell.denominator) for cell in column], unit
        return found

    def ranges(self, parts: set[Part]) -> list[Condition]:
        """Like `support` for the keys among `parts`, but only the extremes of a data set's columns."""
        if not self.rows:
            return self.support if parts.intersection(self.keys) else []
        columns = [(key, cells, unit) for key, (cells, unit) in self._integer_columns.items() if key in parts]
        return [
            condition
            for key, cells, unit in columns
            for condition in (
                at_most(sympy.Rational(min(cells), unit), key),
                at_most(key, sympy.Rational(max(cells), unit)),
            )
        ]

    @property
    def is_continuous(self) -> bool:
        return self.distribution in ("normal", "uniform")

    @property
    def is_listed(self) -> bool:
        """Whether each value in `support` is drawn with a positive probability."""
        return not self.is_continuous and not any(isinstance(key, Letter) for key in self.keys)

    @property
    def support(self) -> list[Condition]:
        """The conditions that each sample meets. There are none for a vector that is kept whole."""
        scalars = [key for key in self.keys if not isinstance(key, Letter)]
        if self.distribution == "uniform":
            return [at_most((key - self.arguments[0]) * (key - self.arguments[1]), 0) for key in scalars]
        if self.distribution == "choice":
            return [any_of(equal(key, value) for value in self.arguments) for key in scalars]
        rows = [all_of(equal(key, value) for key, value in sample.items()) for sample in self.samples]
        return [any_of(rows)] if rows else []

    def at_every_draw(self, condition: Condition) -> Condition:
        """The condition at each value that the noise can take. The noise must be `is_listed`."""
        choices = [[{key: value} for value in self.arguments] for key in self.keys]
        for samples in [self.samples] if self.rows else choices:
            condition = all_of(dict.fromkeys(mapped(condition, Substitution(sample)) for sample in samples))
        return condition

    def mean(self, expr: Expr) -> Expr:
        if self.rows:
            return self._mean_of_rows(expr)
        for key in self.keys:
            if key in all_parts(expr):
                expr = self._mean_over(expr, key)
        return expr

    def _mean_of_rows(self, expr: Expr) -> Expr:
        columns = self._integer_columns

        def moment(monomial: Monomial) -> Expr:
            factors = [columns[key] for key, k in monomial for _ in range(k)]
            total = sum(map(math.prod, zip(*(cells for cells, _ in factors), strict=True)))
            return sympy.Rational(total, len(self.rows) * math.prod(unit for _, unit in factors))

        if all_parts(expr).isdisjoint(self.keys):
            return expr
        by_moments = len(self.rows) > _FEW_ROWS and len(columns) == len(self.keys)
        if by_moments and (mean := _by_moments(expr, set(columns), moment)) is not None:
            return mean
        return _average(expr, self.samples)

    def _moment(self, k: int) -> Expr:
        if self.distribution == "normal":
            return S.Zero if k % 2 else sympy.factorial2(k - 1)
        if self.distribution == "uniform":
            return _uniform_moment(self.arguments[0], self.arguments[1], k)
        return sympy.Add(*(value**k for value in self.arguments)) / len(self.arguments)

    def _mean_over(self, expr: Expr, key: Part) -> Expr:
        is_whole = isinstance(key, Letter)
        if self.distribution == "choice" and not is_whole:
            return _average(expr, [{key: value} for value in self.arguments])
        moment = partial(self._whole_moment, key) if is_whole else lambda monomial: self._moment(monomial[0][1])
        polynomial_mean = partial(_by_moments, keys={key}, moment=moment)
        if (mean := polynomial_mean(expr)) is not None:
            return mean
        if self.distribution == "normal" and not (is_whole and key.symmetric):
            from lyapsym.calculus.exponential_means import ExponentialMeans  # Few specs need it.

            return ExponentialMeans(key, polynomial_mean).normal_mean(expr)
        if is_whole:
            raise Unsupported(
                f"The expectation over `{key.name}` has no closed form: the formula is no polynomial in it."
            )
        low, high = Least(*self.arguments), Greatest(*self.arguments)
        # Equal ends leave one value. No formula goes under `Cases`, as the next noise could not be taken through it.
        density, is_single = Cases(high - low, 1 / (high - low), 0), Cases(high - low, 0, 1)
        return density * _integral(expr, key, low, high) + is_single * Substitution({key: low})(expr)

    def _whole_moment(self, letter: Letter, monomial: Monomial) -> Expr:
        if self.distribution == "normal" and not letter.symmetric:
            return _gaussian_moment(letter, monomial)
        degree = sum(k * sum(x.upright == letter for x in atom.meaning.word) for atom, k in monomial)
        if self._moment(1) == 0:
            if degree == 1 or (degree == 3 and self._moment(3) == 0):
                return S.Zero
            if degree == 2 and not letter.symmetric:  # Up to second order, centred noise has a normal's moments.
                return self._moment(2) * _gaussian_moment(letter, monomial)
            if degree == 2 and monomial[0][0].meaning.word == (letter, letter):
                return self._moment(2) * words.size_value(letter.rows) ** 2
            square = words.inner(words.block_of(letter), words.block_of(letter))
            if degree == 4 and not letter.symmetric and square in dict(monomial):
                # Against a sum of squares, only the diagonal of a quadratic form has a mean.
                form = sympy.Mul(*(atom**k for atom, k in monomial)) / square
                count = words.size_value(letter.rows) * words.size_value(letter.columns)
                diagonal = _by_moments(form, {letter}, partial(_gaussian_moment, letter))
                return ((count - 1) * self._moment(2) ** 2 + self._moment(4)) * diagonal
        raise Unsupported(
            f"This moment of `{letter.name}` depends on coordinates, so it needs a fixed size, "
            f"such as --set {letter.rows}=3."
        )


def _average(expr: Expr, samples: list[dict[Part, Expr]]) -> Expr:
    return sympy.Add(*(Substitution(sample)(expr) for sample in samples)) / len(samples)


def expectation(value: Array, noises: list[Noise]) -> tuple[Array, list[Condition]]:
    """The mean over the noises, and the conditions that must hold at every draw for it to exist."""
    normal, uniform = ({k for x in noises if x.distribution == kind for k in x.keys} for kind in ("normal", "uniform"))
    needs: list[Condition] = []

    def scalar(expr: Expr) -> Expr:
        if (normal | uniform) & all_parts(expr):
            from lyapsym.calculus.integrability import integrable_if  # A finite mean always exists.

            needs.extend(integrable_if(expr, normal, uniform))
        for noise in noises:
            expr = noise.mean(expr)
        return expr

    def entry(part: Entry) -> Entry:
        if not isinstance(part, Block):
            return scalar(part)
        if part.rows == 1:
            return words.transpose(entry(words.transpose(part)))
        probe = Letter("#pairing", part.rows, part.columns)
        return gradient(scalar(words.inner(words.block_of(probe), part)), (Slot(probe),)).entries[0]

    return value.map(entry), needs


def _by_moments(expr: Expr, keys: set[Part], moment: Moment) -> Expr | None:
    """The mean of a polynomial in the keys, or in traces of them. None for any other formula."""
    noisy = {symbol for symbol in symbols_in(expr) if keys & all_parts(symbol)}
    if any(isinstance(symbol, Atom) and not _is_plain_trace(symbol, keys) for symbol in noisy):
        return None
    depends = set(noisy)
    for node in nodes(expr):
        if depends.intersection(node.args):
            depends.add(node)
            if not (node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer and node.exp.p > 0)):
                return None
    return _polynomial_mean(expr, depends, cache(moment))


def _is_plain_trace(atom: Atom, keys: set[Part]) -> bool:
    return isinstance(atom.meaning, Trace) and all(
        x.upright in keys or not keys & all_parts(words.block_of(x)) for x in atom.meaning.word
    )


def _polynomial_mean(expr: Expr, depends: set[Expr], moment: Moment) -> Expr:
    """The mean, term by term. Parts outside `depends` hold no noise, and stay as they were written."""
    if expr not in depends:
        return expr
    noisy = [part for part in expr.args if part in depends]
    if expr.is_Add:
        return sympy.Add(*(_polynomial_mean(part, depends, moment) for part in expr.args))
    if expr.is_Mul and len(noisy) == 1:
        return sympy.Mul(*(_polynomial_mean(part, depends, moment) for part in expr.args))
    ring = Ring(to_term(expr))
    try:
        numerator, denominator = ring.ratio(to_term(expr))
    except Rejected as error:
        raise Unsupported("The expectation is too large to expand.") from error
    symbols = {to_term(symbol): symbol for symbol in symbols_in(expr) & depends}
    groups: dict[Monomial, list[Term]] = {}
    for powers, coefficient in numerator.terms():
        factors = [(atom, int(k)) for atom, k in zip(ring.atoms, powers, strict=False) if k]
        monomial = tuple((symbols[atom], k) for atom, k in factors if atom in symbols)
        groups.setdefault(monomial, []).append(mul([num(coefficient), *(a**k for a, k in factors if a not in symbols)]))
    moments = {monomial: moment(monomial) if monomial else S.One for monomial in groups}
    mean = add(to_term(moments[m]) * add(groups[m]) for m in groups if moments[m] != 0) / ring.term(denominator)
    return expand(from_term(mean, sympy.Tuple(expr, *moments.values())))


@cache
def _gaussian_moment(letter: Letter, monomial: Monomial) -> Expr:
    """By Stein's lemma: E[<Z, X> G] = E[G div X + the derivative of G along X]."""
    (atom, count), *others = monomial
    rest = atom ** (count - 1) * sympy.Mul(*(other**k for other, k in others))
    word = partner(atom, letter)
    divergence = S.Zero
    for k, x in enumerate(word):
        if x == letter:
            before = words.collect(letter.rows, letter.rows, [(word[:k], S.One)])
            after = words.collect(letter.columns, letter.columns, [(word[k + 1 :], S.One)])
            divergence += words.trace(before) * words.trace(after)
        elif x == letter.flipped:
            before, after = (
                words.collect(letter.rows, letter.columns, [(w, S.One)]) for w in (word[:k], word[k + 1 :])
            )
            divergence += words.inner(before, after)
    field = words.collect(letter.rows, letter.columns, [(word, S.One)])
    lower = rest * divergence + Derivative({letter: field})(rest)
    return _by_moments(lower, {letter}, partial(_gaussian_moment, letter))


def _uniform_moment(low: Expr, high: Expr, k: int) -> Expr:
    return sympy.Add(*(low**j * high ** (k - j) for j in range(k + 1))) / (k + 1)


def _integral(expr: Expr, key: sympy.Symbol, low: Expr, high: Expr) -> Expr:
    """The integral over `key` from `low` to `high` >= `low`, of a formula whose kinks are linear in `key`."""
    kink = next((kink for kink in kinks_in(expr) if key in all_parts(kink.branches()[0])), None)
    if kink is None:
        mean = partial(_by_moments, keys={key}, moment=lambda monomial: _uniform_moment(low, high, monomial[0][1]))
        if (plain := mean(expr)) is not None:
            return (high - low) * plain
        from lyapsym.calculus.exponential_means import ExponentialMeans

        return ExponentialMeans(key, mean).integral(expr, low, high, lambda part: _integral(part, key, low, high))
    if (slope := differentiate(kink.branches()[0], key)).is_Rational and slope != 0:
        test, above, otherwise = kink.branches()
        cut = Least(Greatest(expand(key - test / slope), low), high)
        first, second = (otherwise, above) if slope > 0 else (above, otherwise)
        return _integral(expr.xreplace({kink: first}), key, low, cut) + _integral(
            expr.xreplace({kink: second}), key, cut, high
        )
    raise Unsupported(f"The expectation over `{key}` has no closed form.")
