"""What exact algebra finds in an objective: its zeros, and what its flow conserves or keeps invariant."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.conditions import equal
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.model import Model
from lyapsym.calculus.points import Point
from lyapsym.calculus.scalars import root
from lyapsym.calculus.simplify import expand, factor, fraction, length, tidy
from lyapsym.calculus.words import Block, Letter
from lyapsym.logic.objective import Objective

_LARGEST_TEMPLATE = 10
"""The most coordinates in which invariant faces and conserved quantities are sought."""
_LONGEST_OBJECTIVE = 600


def coordinates(model: Model) -> list[sympy.Symbol]:
    return [slot.key for slot in model.slots if isinstance(slot.key, sympy.Symbol)]


def squared_distance(model: Model, point: Point) -> str:
    squares = []
    for slot, gap in zip(model.slots, (model.here - point).entries, strict=True):
        # As people write it: `w - v`, where the printer may give `(w - v)` or `-v + w`.
        text = re.sub(r"^-(\S+) \+ (\S+)$", r"\2 - \1", re.sub(r"^\(([^()]*)\)$", r"\1", model.show(gap)))
        size = f"norm({text})" if isinstance(gap, Block) else text if gap.is_Symbol else f"({text})"
        squares.append(f"{size}^2" if slot.weight == 1 else f"{slot.weight}*{size}^2")
    return " + ".join(squares)


def minimisers(objective: Objective, nearly: Sequence[Point]) -> Iterator[Point]:
    """Points at which F is proved to be 0: the declared one, or else those of `nearly` and of a few plain guesses."""
    model, decider = objective.setting.model, objective.setting.decider
    if model.formulas.minimizer:
        yield model.formulas.minimizer
    elif model.has_formula:
        for point in dict.fromkeys([*nearly, *guessed_zeros(objective)]):
            # A root or pi in the potential would cost the prover more than the potential could gain.
            if any(isinstance(x, Expr) and x.is_number and not x.is_Rational for x in point.entries):
                continue
            value = tidy(model.at(objective.value, point))
            if value == 0 or (not value.is_number and decider.quickly([], equal(value, 0))):
                yield point


def guessed_zeros(objective: Objective) -> Iterator[Point]:
    yield from _plain_points(objective.setting.model)
    yield from _solved_points(objective)


def _plain_points(model: Model) -> Iterator[Point]:
    """Yields guesses at a zero: the origin and, for a single var, each param of its shape with either sign."""
    layout, problem = model.layout, model.problem
    yield layout.point([layout.zero(item.shape) for item in problem.variables])
    for param in problem.params:
        if [(param.shape, param.symmetric)] == [(item.shape, item.symmetric) for item in problem.variables]:
            point = layout.point([layout.values[param.name]])
            yield from (point, point.scaled(S.NegativeOne))


def _solved_points(objective: Objective) -> Iterator[Point]:
    model = objective.setting.model
    unknowns = coordinates(model)
    if len(unknowns) == len(model.slots) and length(objective.value) < _LONGEST_OBJECTIVE:
        for equations in (model.residuals, objective.gradient.entries):
            for solution in _eliminate(list(equations), unknowns):
                yield Point(tuple(solution[unknown] for unknown in unknowns), model.slots)


def _eliminate(equations: list[Expr], unknowns: list[sympy.Symbol]) -> Iterator[dict[Expr, Expr]]:
    """Yields solutions by elimination, for as long as some equation is linear in an unknown or fixes its square."""
    if not unknowns:
        yield {}
    for equation in equations:
        for unknown in unknowns:
            if values := _roots(equation, unknown, unknowns):
                others = [other for other in unknowns if other != unknown]
                for value in values[: 2 if len(others) < 2 else 1]:
                    remaining = [expand(other.xreplace({unknown: value})) for other in equations if other != equation]
                    for solution in _eliminate(remaining, others):
                        yield solution | {unknown: tidy(value.xreplace(solution))}
                return


def _roots(equation: Expr, unknown: sympy.Symbol, unknowns: list[sympy.Symbol]) -> list[Expr]:
    slope = expand(differentiate(equation, unknown))
    if slope == 0 or not equation.is_polynomial(unknown):
        return []
    rest, bend = equation.xreplace({unknown: S.Zero}), expand(slope / unknown)
    if not slope.has(*unknowns):
        return [-rest / slope]
    if not (bend.has(*unknowns) or rest.has(*unknowns)):
        size = root(tidy(-2 * rest / bend))
        return [size, -size] if size.is_real is not False else []
    return []


def inner_products(model: Model) -> list[Expr]:
    """Inner products of vars with vars and params of the same shape. They serve as coordinates in every dimension."""
    moving = [entry for entry in model.here.entries if isinstance(entry, Block)]
    fixed = [words.block_of(key) for key in model.param_keys if isinstance(key, Letter)]
    pairs = [*((a, b) for a in moving for b in fixed), *combinations_with_replacement(moving, 2)]
    return [words.inner(a, b) for a, b in pairs if (a.rows, a.columns) == (b.rows, b.columns)]


def directions(model: Model, steep: bool = False) -> list[Expr]:
    """Functions whose level sets may bound a basin, the plainest first."""
    axes = coordinates(model)
    slopes = {2: ((1, 1), (1, 2), (2, 1), *[(1, 4), (4, 1)] * steep), 3: ((1, 1),), 4: ((1, 1),)}.get(len(axes), ())
    slanted = [a * x + sign * b * y for a, b in slopes for x, y in combinations(axes, 2) for sign in (1, -1)]
    return [*axes, *inner_products(model), *slanted]


def _is_small(objective: Objective) -> bool:
    model = objective.setting.model
    return model.has_formula and len(model.slots) <= _LARGEST_TEMPLATE and length(objective.value) < _LONGEST_OBJECTIVE


def invariant_faces(objective: Objective) -> list[Expr]:
    """The functions h among `directions` that divide their own rate of change, so that the flow keeps their sign."""
    model = objective.setting.model
    return [
        h
        for h in (directions(model) if _is_small(objective) else ())
        if (rate := objective.descent(h)) != 0 and fraction(rate / h)[1] == fraction(rate)[1]
    ]


def conserved_quantities(objective: Objective) -> list[Expr]:
    """A basis of the linear functions that are constant along the flow, or if there are none of the quadratic ones."""
    if not _is_small(objective):
        return []
    model = objective.setting.model
    axes = coordinates(model)
    linear = _constant_combinations(objective, axes)
    products = [x * y for x, y in combinations_with_replacement(axes, 2)]
    quadratic = _constant_combinations(objective, [*axes, *products, *inner_products(model)])
    return linear or quadratic


def _constant_combinations(objective: Objective, template: Sequence[Expr]) -> list[Expr]:
    weights = [sympy.Symbol(f"#weight{k}") for k in range(len(template))]
    rate, _ = fraction(sympy.Add(*(w * objective.descent(h) for w, h in zip(weights, template, strict=True))))
    rows: dict[Expr, list[Expr]] = {}
    for term in sympy.Add.make_args(rate) if rate != 0 else ():
        rest, weight = term.as_independent(*weights, as_Add=False)
        number, monomial = rest.as_coeff_Mul()
        rows.setdefault(monomial, [S.Zero] * len(weights))[weights.index(weight)] += number
    if not rows:
        return []
    kernel = sympy.polys.matrices.DomainMatrix.from_Matrix(sympy.Matrix(list(rows.values()))).nullspace()
    return [sympy.Matrix([row]).dot(list(template)).primitive()[1] for row in kernel.to_Matrix().tolist()]


def root_of_power(value: Expr) -> Expr | None:
    """A G >= 0 such that the objective is a multiple of a higher power of G, or None. Its curvature varies less."""
    _, rest = factor(value).as_coeff_Mul()
    powers = [part.as_base_exp() for part in sympy.Mul.make_args(rest)]
    if not all(exponent.is_Integer for _, exponent in powers):
        return None
    common = sympy.gcd_list([exponent for _, exponent in powers])
    return sympy.Mul(*(base ** (2 * k / common) for base, k in powers)) if common > 2 else None
