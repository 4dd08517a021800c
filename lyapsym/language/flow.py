"""Recognises a rate of the form c·(V(w) − V(flow(t)))/t, and recovers its potential c·V(w)."""

from fractions import Fraction

from lyapsym.language.problem import Expr, Position
from lyapsym.language.resolver import Resolver
from lyapsym.language.unknown import misused_flow


def flow_potential(rate: Expr, resolver: Resolver, at: Position) -> Expr:
    """The potential of a rate that mentions the flow. Raises a SpecError if the rate has another form."""
    return _Recogniser(resolver, at).without_time(rate, divided=False)


class _Recogniser:
    def __init__(self, resolver: Resolver, at: Position) -> None:
        self.resolver, self.operations, self.at = resolver, resolver.operations, at
        self._at_start: dict[Expr, Expr] = {}

    def without_time(self, expr: Expr, divided: bool) -> Expr:
        """Walks down the factors to the difference. `divided` says that the one division by t has been passed."""
        if expr.op == "add" and divided:
            return self._potential(expr)
        if expr.op == "neg":
            return self.operations.negate(self.without_time(expr.args[0], divided), self.at)
        if expr.op not in ("mul", "div"):
            raise misused_flow(self.at)
        moving, other = expr.args if expr.op == "div" or "flow" in self._roles(expr.args[0]) else expr.args[::-1]
        constant, exponent = self._split_time(other)
        exponent *= -1 if expr.op == "div" else 1
        if exponent not in (0, -1) or (exponent and divided):
            raise misused_flow(self.at)
        potential = self.without_time(moving, divided or bool(exponent))
        if constant.value == 1:
            return potential
        if expr.op == "div":
            return self.operations.divide(potential, constant, self.at)
        return self.operations.multiply(constant, potential, self.at)

    def _roles(self, expr: Expr) -> frozenset[str]:
        return self.resolver.store.facts[expr].roles & {"var", "time", "flow"}

    def _split_time(self, factor: Expr) -> tuple[Expr, int]:
        """The c and the k of a factor c·t^k."""
        if not self._roles(factor):
            return factor, 0
        if factor.op == "name" and self._roles(factor) == {"time"}:
            return self.resolver.store.number(Fraction(1), self.at), 1
        if factor.op not in ("mul", "div") or all(self._roles(part) for part in factor.args):
            raise misused_flow(self.at)
        (first, power), (second, other_power) = (self._split_time(part) for part in factor.args)
        if factor.op == "mul":
            return self.operations.multiply(first, second, self.at), power + other_power
        return self.operations.divide(first, second, self.at), power - other_power

    def _potential(self, difference: Expr) -> Expr:
        still = [term for term in difference.args if "flow" not in self._roles(term)]
        moving = [term for term in difference.args if "flow" in self._roles(term)]
        if not still or "time" in self._roles(difference) or any("var" in self._roles(term) for term in moving):
            raise misused_flow(self.at)
        taken = [term.args[0] if term.op == "neg" else self.operations.negate(term, self.at) for term in moving]
        potential = self.operations.add(still, self.at)
        if potential is not self._started(self.operations.add(taken, self.at)):
            raise misused_flow(self.at)
        return potential

    def _started(self, expr: Expr) -> Expr:
        """The formula with the vars in place of the flow's point, which is its value at t = 0."""
        if "flow" not in self._roles(expr):
            return expr
        if expr.op == "flow":
            return self.resolver.names[str(expr.value)]
        if expr not in self._at_start:
            args = tuple([self._started(argument) for argument in expr.args])
            assert not isinstance(expr.value, Fraction)
            self._at_start[expr] = self.resolver.store.make(expr.op, args, expr.shape, self.at, expr.value)
        return self._at_start[expr]
