"""When a mean exists. Means are taken one noise at a time, so `s*exp(b^2)` would seem to have one, if s is a sign."""

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import FALSE, Condition, all_of, any_of, at_most, below, nonzero
from lyapsym.calculus.scalars import Cases, Kink, nodes
from lyapsym.calculus.substitution import Part, all_parts
from lyapsym.calculus.words import Atom, Trace, block_of

_BOUNDED, _LINEAR, _EXPONENTIAL = range(3)
"""At most C, C (1 + r) and C exp(C r), where r is the norm of the normal noise. Each has a mean."""


def integrable_if(expr: Expr, normal: set[Part], uniform: set[Part]) -> list[Condition]:
    """If these hold at every draw, |expr| has a mean. Any other noise takes finitely many values."""
    continuous, growth, needs = normal | uniform, dict[Expr, int](), list[Condition]()

    def constant_part(value: Expr) -> Expr:
        return sympy.Add(*(term for term in sympy.Add.make_args(value) if term not in growth))

    def away_from_zero(value: Expr) -> Condition:
        if normal.isdisjoint(all_parts(value)) and not value.has(Cases):  # Continuous on a compact set.
            return nonzero(value)
        floor = constant_part(value)
        return any_of([at_most(1, value), all_of([below(0, floor), at_most(floor, value)])])

    for node in nodes(expr):
        if not (continuous & all_parts(node) if node.is_Symbol else growth.keys() & node.args):
            continue
        sizes = [growth.get(argument, _BOUNDED) for argument in node.args]
        if isinstance(node, Atom) and isinstance(node.meaning, Trace):
            letters = [x.upright for x in node.meaning.word if continuous & all_parts(block_of(x))]
            needs += [FALSE] * (not continuous.issuperset(letters))
            size = sum(x in normal for x in letters)
        elif node.is_Symbol:
            needs += [FALSE] * (node not in continuous)
            size = int(node in normal)
        elif node.is_Add or node.is_Mul or isinstance(node, Kink):
            size = sum(sizes) if node.is_Mul else max(sizes)
        elif node.is_Pow and node.exp not in growth:
            needs += [] if node.exp.is_Rational and node.exp > 0 else [away_from_zero(node.base)]
            size = sizes[0] * (2 if not node.exp.is_Rational or node.exp > 1 else int(bool(node.exp > 0)))
        elif isinstance(node, sympy.exp | sympy.sinh | sympy.cosh) and sizes[0] <= _LINEAR:
            size = 2 * sizes[0]
        elif isinstance(node, sympy.exp):
            needs.append(at_most(node.args[0], constant_part(node.args[0])))
            size = _BOUNDED
        elif isinstance(node, sympy.log):
            needs.append(away_from_zero(node.args[0]))
            size = min(sizes[0], _LINEAR)
        else:
            needs += [FALSE] * (not isinstance(node, sympy.sin | sympy.cos | sympy.atan | sympy.tanh | sympy.erf))
            size = _BOUNDED
        growth[node] = min(size, _EXPONENTIAL)
    return list(dict.fromkeys(needs))
