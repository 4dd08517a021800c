"""Specs and pieces of derivations that the tests of several rules share."""

from sympy import Rational, S, Symbol

from lyapsym.calculus.conditions import at_most
from lyapsym.logic import minimum
from lyapsym.logic.runs import RATIO
from lyapsym.logic.scope import BEND, INITIAL, NEXT, POTENTIAL, POWER, STEP, Argument
from lyapsym.logic.steps import whole_step
from lyapsym.tactics.drafts import positive

x = Symbol("x")
FROM_ONE = (INITIAL, S.One)
MOVED = "var x; F(x) = (x - {c})^2; Phi(x) = F; start x = 1"
UNKNOWN = "; minimum unknown; Phi(x) = F; start x = 1"
RAISED = "var x; F(x) = x^2 + 1" + UNKNOWN
LOGISTIC = "var x; random a ~ choice(1, -1); f(x) = log(1 + exp(a*x))"
BOWL = "var x; F(x) = x^2; Phi(x) = x^2; start x = 1"
NOISY = "var x; random e ~ choice(-1, 1); f(x) = x^2 + e*x; Phi(x) = x^2; start x = 1"
QUARTER = Rational(1, 4)


def sized(step, bend, *names):
    return Argument(((STEP, step), (BEND, bend), *names), using=tuple(positive(STEP, BEND)))


def contraction(bench, ratio):
    """Each step multiplies Phi by 1/4."""
    argument = Argument((FROM_ONE, (RATIO, ratio)), using=(at_most(NEXT, RATIO * POTENTIAL), at_most(0, RATIO)))
    return whole_step(bench.context, QUARTER, Argument(), ()), POWER * POTENTIAL, False, argument


def forms_of(bench, loss=x**2 + 1):
    return minimum.exact_forms(bench.context, loss)


def loosened(argument, index):
    """One hypothesis of its lemmas is a little weaker."""
    using = list(argument.using)
    using[index] = at_most(using[index].left, using[index].right + Rational(1, 10))
    return argument._replace(using=tuple(using))
