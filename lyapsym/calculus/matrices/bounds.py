"""A function h with `quantity <= h(level) * weight`, for matrices of every size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    Statement,
    all_of,
    at_most,
    below,
    conjuncts,
    equal,
    nonzero,
)
from lyapsym.calculus.matrices.diagonalise import pointwise
from lyapsym.calculus.matrices.majorants import TERMWISE, Constants, Majorants
from lyapsym.calculus.matrices.quantities import atoms_in, extreme, frobenius_norm, is_letter_norm
from lyapsym.calculus.matrices.relaxation import Relaxation, ScalarStatement
from lyapsym.calculus.scalars import LEVEL, nodes, symbols_in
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

    def is_small(self, constants: frozenset[Expr]) -> bool:
        """Whether each quantity over the weight is a function of one and the same scalar, such as an eigenvalue."""
        moving = set().union(*(symbols_in(expand(quantity / self.weight)) for quantity in self.quantities))
        return len(moving) == 1 and moving.isdisjoint(constants | self.traces)


def posed(hypotheses: Sequence[Condition], quantities: Sequence[Expr], weight: Expr, level: Expr | None) -> Statement:
    """The formulas as a statement, to be restated together."""
    exprs = [S.Zero if level is None else level, weight, *quantities]
    return Statement(tuple(hypotheses), all_of(at_most(0, expr) for expr in exprs))


def ratios(relaxation: Relaxation, reserves: Sequence[Expr]) -> Iterator[Ratio]:
    """For a relaxation of what `posed` made. A bound that vanishes with the level comes first."""
    parts = conjuncts(relaxation.statement.conclusion)
    level, weight, *quantities = (part.right for part in parts if isinstance(part, Comparison))
    quantities = [relaxation.opened(quantity, kept=atoms_in(level, weight)) for quantity in quantities]
    atoms = atoms_in(weight, *quantities)
    candidates = relaxation.ways(atoms)
    for scale, full_weight in [(LEVEL, level * weight)] * (level != 0 and weight == 1) + [(S.One, weight)]:
        for basis in candidates:
            terms = [pointwise(expr, basis) if basis else [expr] for expr in (full_weight, *quantities)]
            if any(len(each) > 1 for each in terms):
                continue
            exprs = [each[0] for each in terms]
            present, kept = atoms_in(*exprs, level), atoms_in(exprs[0], level)
            is_opaque = any(_is_compound(atom) and atom not in atoms_in(level) for atom in kept)
            if is_opaque and any(atoms_in(expand(expr / exprs[0])) for expr in exprs[1:]):
                continue  # No inequality here bounds such a weight from below.
            sign = relaxation.scalar(at_most(0, exprs[0]), basis, [*present, *atoms_in(*reserves)])
            yield Ratio(
                tuple(map(relaxation.plain, exprs[1:])),
                relaxation.plain(exprs[0]),
                None if level == 0 else relaxation.plain(level),
                scale,
                sign,
                frozenset(relaxation.plain(atom) for atom in sign.atoms if _is_compound(atom) and atom not in kept),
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
    """h, in `symbols` and if need be in `reserves`, and the signs that are still to be proved."""
    facts = [fact.condition for fact in ratio.sign.facts]
    signs = [fact for fact in facts if isinstance(fact, Comparison) and fact.left == 0 and fact.right.is_Symbol]
    positive = frozenset(sign.right for sign in signs if sign.relation == "<")
    non_negative = frozenset(sign.right for sign in signs if sign.relation in ("<", "<="))
    square, directions = _as_square(ratio.weight, symbols)
    facts += [at_most(term, square) for term in directions]
    facts += [] if ratio.level is None else [equal(ratio.level, LEVEL)]
    whole = Majorants(facts, Constants(symbols, holds, non_negative, positive, reserves))
    hidden = ratio.traces.union(*map(symbols_in, directions))
    weight, h = -whole.without_logarithms(-square), S.Zero
    if expand(weight) == 0:
        return None
    premises = [at_most(0, weight)]
    for quantity in map(whole.without_logarithms, ratio.quantities):
        if symbols_in(expand(quantity / weight)) & hidden:
            open_part, rest = _split(quantity, hidden)
            if (size := whole.hiding(hidden).upper(open_part)) is None:
                return None
            quantity = size + rest
        if (bound := whole.upper(_spread(quantity / weight))) is None:
            return None
        h = whole.greater(h, bound)
        premises.append(nonzero(fraction(quantity / weight)[1]))
    used = (fact.rule for fact in ratio.sign.facts if fact.rule and fact.condition in whole.used)
    sign = replace(ratio.sign, conclusion=all_of(dict.fromkeys(premises)), rules=(*ratio.sign.rules, *used, TERMWISE))
    h *= ratio.scale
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


def _split(quantity: Expr, hidden: frozenset[Expr]) -> tuple[Expr, Expr]:
    """The terms that hold one of these symbols, and the others."""
    terms = sympy.Add.make_args(_spread(quantity))
    holding = sympy.Add(*(term for term in terms if symbols_in(term) & hidden))
    return holding, sympy.Add(*terms) - holding


def without_nested_roots(bound: Expr) -> Expr:
    """At least a bound that `majorant` gave, by `sqrt(s) <= (1 + s)/2` for each sum s with the level in it."""
    roots = [node for node in nodes(bound) if node.is_Pow and node.base.is_Add and node.base.has(LEVEL)]
    halves = [root for root in roots if root.exp.is_Rational and root.exp.q == 2 and root.exp > 0]
    return bound.xreplace({root: root.base ** (root.exp - S.Half) * (1 + root.base) / 2 for root in halves})
