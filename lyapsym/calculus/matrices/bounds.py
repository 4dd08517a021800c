"""A function h with `quantity <= h(level) * weight`, for matrices of every size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Comparison, Condition, Statement, all_of, at_most, below, conjuncts, equal
from lyapsym.calculus.matrices.diagonalise import DIAGONALISATION, Basis, pointwise
from lyapsym.calculus.matrices.majorants import TERMWISE, Constants, Majorants
from lyapsym.calculus.matrices.quantities import atoms_in, extreme, frobenius_norm, is_letter_norm, is_simple
from lyapsym.calculus.matrices.relaxation import Relaxation, ScalarStatement
from lyapsym.calculus.scalars import LEVEL, symbols_in
from lyapsym.calculus.simplify import expand, factor, fraction, with_positive
from lyapsym.calculus.words import Atom, Letter, Trace

_WEIGHT = sympy.Symbol("#weight", nonnegative=True)


@dataclass(frozen=True)
class Ratio:
    """The question in scalars: a bound of each quantity by the weight is one for the matrices too."""

    quantities: tuple[Expr, ...]
    weight: Expr
    level: Expr | None
    scale: Expr
    """What h has to be multiplied by: `LEVEL`, where the weight holds the level as a factor."""
    sign: ScalarStatement
    """That the weight is not negative, with all the facts."""
    traces: frozenset[Expr]
    """The scalars that stand for traces other than norms."""


def posed(hypotheses: Sequence[Condition], quantities: Sequence[Expr], weight: Expr, level: Expr | None) -> Statement:
    """The formulas as a statement, to be restated together."""
    exprs = [S.Zero if level is None else level, weight, *quantities]
    return Statement(tuple(hypotheses), all_of(at_most(0, expr) for expr in exprs))


def ratios(relaxation: Relaxation, reserves: Sequence[Expr]) -> Iterator[Ratio]:
    """For a relaxation of what `posed` made. A bound that vanishes with the level comes first."""
    parts = conjuncts(relaxation.statement.conclusion)
    level, weight, *quantities = (part.right for part in parts if isinstance(part, Comparison))
    atoms = atoms_in(weight, *quantities)
    candidates: list[Basis | None] = [*relaxation.bases(atoms)]
    candidates.insert(0 if all(map(is_simple, atoms)) else len(candidates), None)
    for scale, full_weight in [(LEVEL, level * weight)] * (level != 0 and weight == 1) + [(S.One, weight)]:
        for basis in candidates:
            terms = [pointwise(expr, basis) if basis else [expr] for expr in (full_weight, *quantities)]
            if any(len(each) > 1 for each in terms):
                continue
            exprs = [each[0] for each in terms]
            if any(_is_compound(a) and a not in atoms_in(level) for a in atoms_in(exprs[0])) and any(
                atoms_in(expand(expr / exprs[0])) for expr in exprs[1:]
            ):
                continue
            present = atoms_in(*exprs, level)
            sign = relaxation.scalar(at_most(0, exprs[0]), basis, [*present, *atoms_in(*reserves)])
            yield Ratio(
                tuple(map(relaxation.plain, exprs[1:])),
                relaxation.plain(exprs[0]),
                None if level == 0 else relaxation.plain(level),
                scale,
                replace(sign, rules=(DIAGONALISATION,) * bool(basis)),
                frozenset(relaxation.plain(atom) for atom in atoms_in(*exprs[1:]) if _is_compound(atom)),
            )


def _is_compound(atom: Atom) -> bool:
    return isinstance(atom.meaning, Trace) and not is_letter_norm(atom)


def param_constants(letters: Sequence[Letter]) -> list[Expr]:
    """What a bound may say of a param that nothing else bounds."""
    spectra = [extreme((letter,), sign) for letter in letters if letter.symmetric for sign in (1, -1)]
    return [*spectra, *map(frobenius_norm, letters)]


def majorant(
    ratio: Ratio, symbols: frozenset[Expr], reserves: frozenset[Expr], holds: Callable[[Condition], bool]
) -> tuple[Expr, ScalarStatement] | None:
    """h, in `symbols` and if need be in `reserves`, and a sign that is still to be proved."""
    facts = [fact.condition for fact in ratio.sign.facts]
    signs = [fact for fact in facts if isinstance(fact, Comparison) and fact.left == 0 and fact.right.is_Symbol]
    positive = frozenset(sign.right for sign in signs if sign.relation == "<")
    non_negative = frozenset(sign.right for sign in signs if sign.relation in ("<", "<="))
    square, directions = _as_square(ratio.weight, symbols)
    facts += [at_most(term, square) for term in directions]
    facts += [] if ratio.level is None else [equal(ratio.level, LEVEL)]
    whole = Majorants(facts, Constants(symbols, holds, non_negative, positive, reserves))
    hidden = ratio.traces.union(*map(symbols_in, directions))
    weight, bounds = -whole.without_logarithms(-square), []
    for quantity in map(whole.without_logarithms, ratio.quantities):
        if symbols_in(quantity) & hidden and symbols_in(expand(quantity / weight)) & hidden:
            quantity = whole.hiding(hidden).upper(_spread(quantity))
        if quantity is None or weight == 0 or (bound := whole.upper(_spread(quantity / weight))) is None:
            return None
        bounds.append(bound)
    used = (fact.rule for fact in ratio.sign.facts if fact.rule and fact.condition in whole.used)
    sign = replace(ratio.sign, conclusion=at_most(0, weight), rules=(*ratio.sign.rules, *used, TERMWISE))
    h = _cover(bounds) * ratio.scale
    return with_positive(h, [x for x in sorted(symbols_in(h) & symbols, key=str) if holds(below(0, x))]), sign


def _spread(quotient: Expr) -> Expr:
    """In lowest terms, with a denominator's plain factors in each term, where they may cancel."""
    numerator, denominator = fraction(quotient)
    factors = sympy.Mul.make_args(factor(denominator))
    sums = sympy.Mul(*(part for part in factors if part.as_base_exp()[0].is_Add))
    scale = sums / sympy.Mul(*factors)
    return sympy.Add(*(term * scale for term in sympy.Add.make_args(numerator))) / sums


def _as_square(weight: Expr, constants: frozenset[Expr]) -> tuple[Expr, tuple[Expr, ...]]:
    """A sum of squared norms, as of a direction in several vars, becomes one square that bounds each."""
    terms = [term.as_coeff_Mul() for term in sympy.Add.make_args(weight)]
    squares = all(c > 0 and x.is_Pow and x.exp == 2 and x.base.is_Symbol and x.base not in constants for c, x in terms)
    return (_WEIGHT**2, weight.args) if weight.is_Add and squares else (weight, ())


def _cover(bounds: list[Expr]) -> Expr:
    """At least each of these sums of non-negative terms."""
    greatest: dict[Expr, Expr] = {}
    for bound in bounds:
        for term, coefficient in bound.as_coefficients_dict().items():
            greatest[term] = max(coefficient, greatest.get(term, S.Zero))
    return sympy.Add(*(coefficient * term for term, coefficient in greatest.items()))
