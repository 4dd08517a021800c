"""The rules that give psi and chi for a sum of non-negative terms, from one term at a time."""

from dataclasses import dataclass

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import at_most, equal
from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.scalars import LEVEL, apply
from lyapsym.calculus.simplify import factor, tidy
from lyapsym.calculus.substitution import Substitution, all_parts
from lyapsym.logic.context import Context
from lyapsym.logic.established import Facts
from lyapsym.logic.facts import Conditions
from lyapsym.logic.known import Known, is_identity
from lyapsym.logic.majorants import Majorant, Ratio
from lyapsym.logic.ridges import Ridges
from lyapsym.logic.theorem import Premises, Theorem, insist, rule


@dataclass(frozen=True)
class Slack:
    """On the domain, `value` is C^1, and |grad value|^2 <= h(value) value with value >= 0 and h >= 0 increasing."""

    value: Expr
    function: Expr


def posed(context: Context, term: Expr, by_ridge: bool) -> tuple[Conditions, Ratio, Expr] | None:
    """The ratio to bound for a term less its coefficient, where, and the factor by which that bound counts.

    A function of one margin is bounded as such, which all rows of a data set may then share. For a square the
    quotient is worked out, which leaves the prover no 0/0.
    """
    where, value, size = tuple(context.setting.domain), term.as_coeff_Mul()[1], S.One
    if by_ridge:
        ridge = Ridges(context.setting).ridge(value)
        if not (ridge and (size := tidy(context.model.gradient(ridge.margin).squared_norm)).is_Rational):
            return None
        where, value, steepness = (), ridge.profile, ridge.slope**2
    else:
        steepness = context.model.gradient(value).squared_norm
    if value.is_Pow and value.exp.is_even and value.exp > 0:
        return where, Ratio((factor(steepness / value),), S.One, value), size
    return where, Ratio((steepness,), value, value), size


@rule
def slack_of_term(premises: Premises, term: Expr, by_ridge: bool, function: Expr, supports: Facts) -> Slack:
    """The chain rule, and scaling by the term's positive coefficient."""
    setting, scale = premises.context.setting, term.as_coeff_Mul()[0]
    question = posed(premises.context, term, by_ridge)
    insist(question and scale > 0 and setting.is_made_of(function, {*setting.params, LEVEL}), "a positive term")
    insist(setting.is_made_of(term, {*setting.params, *setting.model.variable_keys}), "a function of the vars")
    assert question
    where, ratio, size = question
    premises.prove(setting.domain, at_most(0, term), "the sign of a term")
    premises.require(setting.regularity.differentiable(term, setting.domain, "F"))
    premises.require(setting.regularity.increasing(Formula(function), "bound"))
    Known(premises, where, supports).require(ratio.claim(function))
    return Slack(term, scale * size * apply(function, LEVEL / scale))


@rule
def slack_of_sum(premises: Premises, terms: tuple[Theorem[Slack], ...]) -> Slack:
    """By Cauchy-Schwarz, and as F_i <= F: |grad F|^2 <= (sum of sqrt(h_i F_i))^2 <= (sum of h_i(F)) F."""
    return Slack(sympy.Add(*(x.statement.value for x in terms)), sympy.Add(*(x.statement.function for x in terms)))


@rule
def psi_by_terms(premises: Premises, slack: Theorem[Slack]) -> Majorant:
    """psi(z) = h(z) z."""
    insist(is_identity(equal(slack.statement.value, premises.context.objective.value)), "the terms of F")
    premises.require(premises.context.majorants.premise("psi"))
    return Majorant("psi", tidy(slack.statement.function * LEVEL))


def sample_losses(context: Context) -> list[Expr]:
    """If F is the mean of finitely many."""
    loss, problem = context.objective.sample.value, context.problem
    noises = context.model.noises_in(all_parts(loss))
    is_mean = not ("F" in problem.functions or problem.minimum) and context.model.has_formula
    is_listed = is_mean and len(noises) == 1
    return [Substitution(sample)(loss) for sample in noises[0].samples] if is_listed else []


@rule
def chi_by_rows(premises: Premises, slacks: tuple[Theorem[Slack], ...]) -> Majorant:
    """Each of N sample losses is at most N F, and the variance is at most the mean of their squared gradients."""
    context, losses = premises.context, sample_losses(premises.context)
    insist(losses and len(losses) == len(slacks), "a bound for each sample")
    insist(all(is_identity(equal(x.statement.value, loss)) for x, loss in zip(slacks, losses, strict=True)), "samples")
    premises.require(context.majorants.premise("chi"))
    values = list(dict.fromkeys(apply(slack.statement.function, len(slacks) * LEVEL) for slack in slacks))
    greatest = max(values) if all(value.is_Rational for value in values) else sympy.Add(*values)
    return Majorant("chi", tidy(greatest * LEVEL / context.objective.batch))
