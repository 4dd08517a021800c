from sympy import symbols

from lyapsym.calculus.conditions import at_most, below
from lyapsym.calculus.scalars import LEVEL
from lyapsym.logic import facts
from tests.logic.bench import twin
from tests.logic.examples import (
    BOWL,
)

x, name = symbols("x $u")


@twin(facts.suggestion, BOWL, true=0, false=1)
def test_a_suggestion_has_no_var(bench, c):
    return ((LEVEL + c * x,),)


@twin(facts.from_goals, BOWL, true=2, false="5/2")
def test_a_fact_about_the_vars(bench, c):
    return (at_most(0, x),), at_most(c * x, x**2 + 1)


@twin(facts.from_goals, BOWL, true=1, false=0)
def test_a_lemma_in_names(bench, c):
    return (at_most(c, name),), at_most(name, name**2)


@twin(facts.instance, BOWL, true=2, false=3)
def test_an_instance_meets_the_hypotheses(bench, c):
    return facts.from_goals(bench.context, (at_most(0, name),), at_most(name, 2 * name)), ((name, x**c),), (), ()


@twin(facts.instance, BOWL, true=1, false=0)
def test_an_instance_is_defined(bench, c):
    return facts.from_goals(bench.context, (), at_most(0, name**2)), ((name, 1 / (x**2 + c)),), (), ()


@twin(facts.by_cases, BOWL, true=2, false=3)
def test_cases_share_their_conclusion(bench, c):
    positive = facts.from_goals(bench.context, (below(0, x),), at_most(0, x**c))
    return x, positive, facts.from_goals(bench.context, (at_most(x, 0),), at_most(0, x**2))


@twin(facts.increasing, BOWL, true=3, false=2)
def test_a_function_that_dips_is_not_increasing(bench, c):
    return (LEVEL**3 - 3 * LEVEL**2 + c * LEVEL,)


@twin(facts.standing, BOWL + "; g(z) = {c}*z", true=4, false="9/2")
def test_admissibility_stands_only_if_proved(bench, c):
    return ("admissible",)


@twin(facts.standing, "var x; F(x) = x^2 - {c}; Phi(x) = x^2", true=0, false="1/10")
def test_the_sign_of_the_objective_stands_only_if_proved(bench, c):
    return ("objective",)


@twin(facts.below_potential, BOWL, true=1, false="11/10")
def test_a_function_of_the_loss_below_the_potential(bench, c):
    return c * LEVEL, ()
