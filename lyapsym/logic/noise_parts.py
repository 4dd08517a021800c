"""The noise of a sample gradient, as the gradients of a few functions of the vars."""

from collections.abc import Iterator
from functools import cache
from itertools import islice, product
from typing import Literal, NamedTuple

import sympy
from sympy import Expr, S

from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.expectation import Noise
from lyapsym.calculus.scalars import kinks_in
from lyapsym.calculus.substitution import Part, Substitution, all_parts
from lyapsym.logic.context import Context
from lyapsym.logic.theorem import insist

_MOST_PARTS, _HIGHEST_DEGREE, _MOST_MONOMIALS = 40, 8, 500


class Parts(NamedTuple):
    """For xi = grad f - grad F and any vector v, E<v, xi>^2 is the sum of weight*<v, grad h>^2 over these functions h.

    With tails `normal`, <v, xi> is sub-Gaussian with that variance. With `bounded`, it is one of the <v, grad h>, and
    so by Hoeffding's lemma sub-Gaussian with the greatest of their squares.
    """

    functions: list[Expr]
    weights: list[Expr]
    tails: Literal["normal", "bounded", "heavy"]


def noise_parts(context: Context) -> Parts:
    sample = context.objective.sample.value
    noises = context.model.noises_in(all_parts(sample))
    keys = [key for noise in noises for key in noise.keys]
    insist(all(isinstance(key, sympy.Symbol) for key in keys), "noise in coordinates")
    monomials = _coefficients(context, sample, keys)
    if monomials is not None and all(m.is_Symbol for m in monomials) and all(map(_has_normal_tails, noises)):
        return _uncorrelated(context, monomials)._replace(tails="normal")
    draws = list(islice(product(*map(_draws, noises)), _MOST_PARTS + 1)) if all(x.is_listed for x in noises) else []
    if 0 < len(draws) <= _MOST_PARTS:
        losses = (Substitution({key: x for part in draw for key, x in part.items()})(sample) for draw in draws)
        return Parts([loss - context.objective.value for loss in losses], [S.One / len(draws)] * len(draws), "bounded")
    insist(monomials is not None, "noise with few outcomes, or a loss that is a short polynomial in it")
    return _uncorrelated(context, monomials or {})


def _has_normal_tails(noise: Noise) -> bool:
    """Its entries are independent, and each, less its mean, has E exp(s x) <= exp(s^2 var/2)."""
    return noise.is_continuous or (noise.distribution == "choice" and not noise.rows and len(noise.arguments) <= 2)


def _draws(noise: Noise) -> Iterator[dict[Part, Expr]]:
    """The equally likely outcomes of the noise, cut off after one more than the limit."""
    if noise.rows:
        return iter(noise.samples if len(noise.rows) <= _MOST_PARTS else [{}] * (_MOST_PARTS + 1))
    choices = islice(product(noise.arguments, repeat=len(noise.keys)), _MOST_PARTS + 1)
    return (dict(zip(noise.keys, values, strict=True)) for values in choices)


def _coefficients(context: Context, sample: Expr, keys: list[Part]) -> dict[Expr, Expr] | None:
    """For a sample that is a polynomial in the noise, each monomial's coefficient, if that depends on the vars."""
    if not sample.is_polynomial(*keys) or any(all_parts(kink).intersection(keys) for kink in kinks_in(sample)):
        return None  # A jump has no slope, and its test may hide the noise in an eigenvalue.
    slopes: dict[tuple[Part, ...], Expr] = {(): sample}
    found: dict[Expr, Expr] = {}
    origin = dict.fromkeys(keys, S.Zero)
    for _ in range(_HIGHEST_DEGREE + 1):
        words = ((*word, key) for word in slopes for key in keys[keys.index(word[-1]) if word else 0 :])
        terms = ((w, x / w.count(w[-1])) for w in words if (x := differentiate(slopes[w[:-1]], w[-1])) != 0)
        slopes = dict(islice(terms, _MOST_MONOMIALS + 1))
        found |= {sympy.Mul(*w): c for w, x in slopes.items() if context.model.moves(c := x.xreplace(origin))}
        if not 0 < len(slopes) <= _MOST_MONOMIALS or len(found) > _MOST_PARTS:
            break
    return None if slopes else found


def _uncorrelated(context: Context, coefficients: dict[Expr, Expr]) -> Parts:
    """Mixes the coefficients into uncorrelated parts, by the factorisation L D L^T of the monomials' covariance."""
    mean, names = cache(context.model.mean), list(coefficients)
    matrix = [[mean(a * b) - mean(a) * mean(b) for b in names] for a in names]
    insist(all(entry.is_Rational for row in matrix for entry in row), "noise with rational moments")
    parts = Parts([], [], "heavy")
    for k in range(len(names)):
        if pivot := matrix[k][k]:
            column = [entry / pivot for entry in matrix[k]]
            parts.functions.append(sympy.Add(*(c * h for c, h in zip(column, coefficients.values(), strict=True))))
            parts.weights.append(pivot)
            matrix = [
                [x - pivot * a * b for x, b in zip(row, column, strict=True)]
                for row, a in zip(matrix, column, strict=True)
            ]
    return parts
