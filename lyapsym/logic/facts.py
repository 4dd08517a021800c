"""The rules that make facts: statements about single points."""

from dataclasses import dataclass

from sympy import Expr, S, Symbol

from lyapsym.calculus.conditions import Condition, Statement, all_of, at_most, below, mapped
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.scalars import LEVEL, apply
from lyapsym.calculus.substitution import Substitution
from lyapsym.calculus.words import Entry
from lyapsym.kernel.goal import Effort
from lyapsym.logic.established import Fact, Facts
from lyapsym.logic.known import Known, needs, prove_defined, values_in
from lyapsym.logic.setting import is_name
from lyapsym.logic.theorem import Premises, insist, rule

LOWER, UPPER = Symbol("$lower"), Symbol("$upper")

Conditions = tuple[Condition, ...]
Values = tuple[tuple[Symbol, Expr], ...]


@dataclass(frozen=True)
class Suggestion:
    """Formulas in the params and `z`. It claims nothing."""

    entries: tuple[Entry, ...]

    @property
    def formula(self) -> Expr:
        insist(len(self.entries) == 1 and isinstance(self.entries[0], Expr), "one scalar formula")
        return self.entries[0]


@rule
def suggestion(premises: Premises, entries: tuple[Entry, ...]) -> Suggestion:
    """The formulas mention no var, no noise and none of T, t, delta and Phi0."""
    setting = premises.context.setting
    insist(all(setting.is_made_of(entry, {*setting.params, LEVEL}) for entry in entries), "formulas in the params")
    return Suggestion(entries)


@rule
def from_goals(
    premises: Premises,
    where: Conditions,
    claim: Condition,
    *,
    label: str = "a lemma",
    effort: Effort | None = Effort.NORMAL,
) -> Statement:
    """The statement reduces to scalar goals, and each of them is proved."""
    statement, context = Statement(where, claim), premises.context
    if context.setting.is_lemma(statement) and any(map(is_name, statement.parts)):
        premises.require(context.decider.lemma(statement, label, effort))
    else:
        prove_defined(premises, where, claim, label, effort)
    return statement


@rule
def instance(premises: Premises, fact: Fact, values: Values, where: Conditions, supports: Facts) -> Statement:
    """A fact holds at any values of its own names, wherever those are defined and its hypotheses hold of them."""
    chosen, conclusion = dict(values), fact.statement.conclusion
    insist(all(is_name(name) or name == LEVEL for name in chosen), "values only for names that the spec does not own")
    known = Known(premises, where, supports)
    for hypothesis in fact.statement.hypotheses:
        known.require_instance(hypothesis, chosen)
    known.require_defined(*values_in(conclusion, chosen))
    return Statement(where, mapped(conclusion, Substitution(chosen)))


@rule
def by_cases(premises: Premises, test: Expr, positive: Fact, otherwise: Fact) -> Statement:
    """What holds where a formula is positive, and where it is not, holds wherever it is defined."""
    first, second = positive.statement, otherwise.statement
    insist(first.conclusion == second.conclusion, "one conclusion in both cases")
    where = [
        *(h for h in first.hypotheses if h != below(0, test)),
        *(h for h in second.hypotheses if h != at_most(test, 0)),
        *needs(test),
    ]
    return Statement(tuple(dict.fromkeys(where)), first.conclusion)


@rule
def increasing(premises: Premises, function: Expr) -> Statement:
    """A continuous h with h(0) >= 0, and h' >= 0 off its kinks, has 0 <= h(a) <= h(b) for 0 <= a <= b."""
    setting = premises.context.setting
    insist(setting.is_constant(function, LEVEL), "a function of one argument")
    premises.require(setting.regularity.increasing(Formula(function), "bound", setting.result_ranges(function)))
    if not function.has(LEVEL):  # Else its continuity shows that.
        Known(premises, []).require_defined(function)
    low, high = apply(function, LOWER), apply(function, UPPER)
    return Statement((at_most(0, LOWER), at_most(LOWER, UPPER)), all_of([at_most(0, low), at_most(low, high)]))


@rule
def standing(premises: Premises, check: str) -> Statement:
    """What a check says, once it is proved.

    `admissible` speaks only of points where F > 0. As g(0) = 0, it extends to those where F and D are both 0.
    """
    context, domain = premises.context, tuple(premises.context.setting.domain)
    objective, potential = context.objective, context.potential
    if check == "objective":
        premises.require(objective.sound)
        return Statement(domain, at_most(0, objective.value))
    if check == "potential":
        premises.require(potential.usable)
        return Statement(domain, at_most(0, potential.value))
    insist(check == "admissible", "the name of a check")
    premises.require(potential.usable)
    progress, descent = apply(potential.g.value, objective.value), potential.descent
    claims = [at_most(0, progress), at_most(progress, descent), at_most(0, descent)]
    return Statement((*domain, context.is_moving_or_still), all_of(claims))


@rule
def below_potential(premises: Premises, function: Expr, supports: Facts) -> Statement:
    """On the whole space, if G is C^1 with G(0) = 0 and G'(F) |grad F|^2 <= D where F > 0, then G(F) <= Phi.

    For Phi - G(F) never rises along the flow, which takes F to 0 as Phi is admissible, and Phi is not negative.
    """
    context = premises.context
    setting, objective, axis = context.setting, context.objective, [at_most(0, LEVEL)]
    insist(not setting.domain and setting.is_constant(function, LEVEL), "the whole space, and one argument")
    premises.require(context.potential.usable, setting.regularity.differentiable(function, axis, "bound"))
    Known(premises, []).require(at_most(apply(function, S.Zero), 0))
    fall = apply(differentiate(function, LEVEL), objective.value) * objective.steepness
    Known(premises, objective.unsolved, supports).require(at_most(fall, context.potential.descent))
    return Statement((), at_most(apply(function, objective.value), context.potential.value))
