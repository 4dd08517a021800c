"""Reading a loss as a ridge function phi(<a, w> + c), which has gradient phi' a and Hessian phi'' a a^T.

So bounds on phi' and phi'' turn into moments of the rows, and the goals are as small for 10,000 rows as for 3.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import Condition
from lyapsym.calculus.derivatives import along, differentiate
from lyapsym.calculus.scalars import nodes
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.substitution import all_parts
from lyapsym.logic.setting import Setting

MARGIN = sympy.Symbol("#margin")


@dataclass(frozen=True)
class Ridge:
    profile: Expr
    """A function of `MARGIN`, and perhaps of the noise."""
    margin: Expr

    @property
    def slope(self) -> Expr:
        return differentiate(self.profile, MARGIN)

    @property
    def bend(self) -> Expr:
        return differentiate(self.slope, MARGIN)


class Ridges:
    def __init__(self, setting: Setting) -> None:
        self._setting, self._model = setting, setting.model
        self._noise_keys = {key for noise in self._model.formulas.noises for key in noise.keys}

    def _is_noisy(self, expr: Expr) -> bool:
        return bool(self._noise_keys & all_parts(expr))

    def _is_affine(self, expr: Expr) -> bool:
        return not any(map(self._model.moves, self._model.gradient(expr).entries)) and not expr.has(sympy.Function)

    def _margins(self, expr: Expr) -> Iterator[tuple[Expr, Expr]]:
        """Each largest part that is affine in the vars, with the node that holds it."""
        if not self._model.moves(expr):
            return
        if self._is_affine(expr):
            yield expr, expr
            return
        flat = [part for part in expr.args if expr.is_Add and self._model.moves(part) and self._is_affine(part)]
        for part in expr.args:
            if part not in flat:
                yield from self._margins(part)
        if flat:
            yield sympy.Add(*flat), expr

    def ridge(self, expr: Expr) -> Ridge | None:
        found = list(self._margins(expr))
        if not found or expr.has(MARGIN):
            return None
        margin = found[0][0]
        slope = along(margin, self._model.direction)
        rewritten: dict[Expr, Expr] = {}
        for part, holder in found:
            scale = expand(along(part, self._model.direction) / slope)
            offset = expand(part - scale * margin)
            denominators = [node for node in nodes(scale) if node.is_Pow and node.exp.is_negative]
            if denominators or self._model.moves(offset):
                return None
            rewritten[holder] = scale * MARGIN + offset + (holder - part).xreplace(rewritten)
        profile = expr.xreplace(rewritten)
        return None if self._model.moves(profile) else Ridge(profile, margin)

    def ranges(self, expr: Expr) -> tuple[Condition, ...]:
        return tuple(c for noise in self._model.formulas.noises for c in noise.ranges(all_parts(expr)))

    def parts(self, loss: Expr) -> tuple[Expr, Expr]:
        """The terms with noise, and those without."""
        terms = distributed(loss)
        return sympy.Add(*filter(self._is_noisy, terms)), sympy.Add(*(t for t in terms if not self._is_noisy(t)))


def distributed(value: Expr) -> list[Expr]:
    """Its terms, with numbers multiplied into sums."""
    scaled = (term.as_coeff_Mul() for term in sympy.Add.make_args(value))
    return [scale * part for scale, rest in scaled for part in sympy.Add.make_args(rest)]
