"""Short names for a run's constants and quantities, so that each argument about it is a small lemma.

A tactic says what each name stands for, and from which hypotheses in those names a rule's claim should follow. The
lemma is then proved for all values of the names, and each hypothesis is shown to hold of what they stand for.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sympy import Expr, Symbol, symbols

from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    Statement,
    all_of,
    conjuncts,
    is_evident,
    mapped,
    parts_of,
)
from lyapsym.calculus.scalars import symbols_in
from lyapsym.calculus.substitution import all_parts
from lyapsym.logic.established import Facts
from lyapsym.logic.facts import Conditions, Values
from lyapsym.logic.known import Known, needs_of
from lyapsym.logic.setting import is_name
from lyapsym.logic.theorem import Premises, insist

LOSS, POTENTIAL, DESCENT, MOMENT, NEXT = symbols("$F $Phi $D $moment $next")
"""At the present point: F, Phi, <grad Phi, grad F>, a bound of E|grad f|^2, and Phi after a step."""
INITIAL, STEP, CAP, BEND, BOUND = symbols("$Phi0 $eta $b $rho_bar $bound")
"""Constants: a bound of Phi at the start, the step, a level of Phi, a bound of its Hessian, and the result."""
COUNT, SUM, POWER, LAST = symbols("$count $sum $power $last")
"""The state beside the point: the steps or time so far, a sum over those steps, q^(T - k), and F at the end."""
_STATE = {COUNT, SUM, POWER, LAST}


class Argument(NamedTuple):
    names: Values = ()
    conditions: Conditions = ()
    """On the constants. They become conditions of the theorem."""
    using: Conditions = ()
    """The hypotheses of the lemmas. A lemma about constants alone gets those that are about constants alone."""
    supports: Facts = ()


class Scope:
    def __init__(
        self, premises: Premises, argument: Argument, names: Mapping[Symbol, Expr], conditions: Conditions = ()
    ) -> None:
        """`names` and `conditions` come from the rule, and from the theorem on which it builds."""
        self._premises, self._argument, self._setting = premises, argument, premises.context.setting
        self.names = dict(names)
        for name, value in argument.names:
            insist(is_name(name) and name not in _STATE, "a name of its own")
            insist(self.names.setdefault(name, value) == value, "one meaning for each name")
        for value in self.names.values():
            insist(not any(map(is_name, all_parts(value) - {LAST})), "meanings without names in them")
        self._constants = {name for name, value in self.names.items() if self._setting.is_constant(value)}
        self._constants.discard(POTENTIAL)  # Rules put other values in its place.
        insist(all(self.is_fixed(*parts_of(c)) for c in argument.conditions), "conditions on constants")
        own = [mapped(part, self.meaning) for c in argument.conditions for part in (c, *needs_of(c))]
        self.conditions = tuple(dict.fromkeys(conjuncts(*conditions, *own)))

    def meaning(self, expr: Expr) -> Expr:
        return expr.xreplace(self.names)

    def is_fixed(self, *exprs: Expr, but: Iterable[Symbol] = ()) -> bool:
        """Whether they are made of constants."""
        allowed = {*self._constants, *self._setting.clocks, *but}
        return all(isinstance(expr, Expr) and symbols_in(expr) <= allowed for expr in exprs)

    def of_constants(self, claims: Iterable[Condition], state: Conditions = ()) -> None:
        """The claims hold for any `state`, whatever the point."""
        free = parts_of(*state)
        using = [c for c in self._argument.using if self.is_fixed(*parts_of(c), but=free)]
        self._show(claims, using, state, (), ())

    def at_each_point(
        self, claims: Iterable[Condition], state: Conditions, offered: Conditions, defined: Iterable[Symbol]
    ) -> None:
        """The claims hold for any `state`, at each point of the domain that meets `offered` and defines those names."""
        given = (*self._setting.domain, *offered, *(mapped(condition, self.meaning) for condition in offered))
        self._show(claims, self._argument.using, state, given, map(self.meaning, defined))

    def _show(
        self,
        claims: Iterable[Condition],
        using: Iterable[Condition],
        state: Conditions,
        given: Conditions,
        defined: Iterable[Expr],
    ) -> None:
        hypotheses, claims = list(using), [c for c in dict.fromkeys(claims) if not (c in state or _is_trivial(c))]
        if not claims:
            return
        given = (
            *self.conditions,
            *self._argument.conditions,
            *state,
            *(mapped(c, self.meaning) for c in state),
            *given,
        )
        defined = [*defined, *(self.names[name] for name in self._constants)]
        known = Known(self._premises, given, self._argument.supports, defined, self.names)
        known.require(*(claim for claim in claims if claim in hypotheses))
        if claims := [claim for claim in claims if claim not in hypotheses]:
            present = parts_of(*claims, *hypotheses)
            ranges = [c for c in (*state, *self._setting.ranges) if parts_of(c) & present]
            lemma = Statement(tuple(dict.fromkeys([*hypotheses, *ranges])), all_of(claims))
            insist(self._setting.is_lemma(lemma), "a lemma in names")
            known.require(*hypotheses)
            known.require_defined(*(value for name, value in self.names.items() if name in present))
            self._premises.require(self._premises.context.decider.lemma(lemma, "a lemma about the run"))


def _is_trivial(claim: Condition) -> bool:
    is_reflexive = isinstance(claim, Comparison) and claim.relation == "<=" and claim.left == claim.right
    return is_evident(claim) or (is_reflexive and not needs_of(claim))
