"""Exact algebra alone proves each goal with a kernel proof, and refutes its false twin."""

import copy

import pytest
from flint import fmpq

from lyapsym.kernel.checker import check
from lyapsym.kernel.evaluate import is_witness
from lyapsym.kernel.goal import Proved, Refuted, Rejected, Unknown
from lyapsym.kernel.serialise import from_data, to_data
from lyapsym.prove.search import Effort
from lyapsym.prove.stages import Proving, Refuting
from tests.kernel.goals import goal

EXACT, GLANCE = Proving(Effort.NORMAL, 2), Refuting(Effort.QUICK, 1, 18, 40)

TWINS = {
    "identity": ("(x + y)^2 == x^2 + {}*x*y + y^2", 2, 3),
    "bounds": ("0 < mu <= L, z >= 0 |- L*z >= {}*mu*z", 1, 1.01),
    "box": ("0 <= x <= 1, 0 <= y <= 1, 0 <= z <= 1 |- x*y*z <= {}", 1, 0.99),
    "lone logarithm": ("0 < d < 1, n >= 1 |- (6 + n)*log(2/d)^4 >= {}", 0.4, 1.7),
    "empty": ("x > 1, x*y > 1, y < {} |- false", 0, 0.01),
    "contradiction elsewhere": ("u^2 + u + {} < 0 |- x > 0", 1, 0),
    "sign of a denominator": ("x < 0 |- x + 1/x <= {}", -2, -2.01),
    "denominator of either sign": ("x != 0 |- (x^3 + x)/x >= {}", 1, 1.01),
    "unit vector": ("v^2 == 1, v >= {} |- v*x == x", 0, -1),
    "circle": ("x^2 + y^2 == 1 |- x + y <= {}", 1.42, 1.41),
    "circle under a root": ("sqrt((x - 1)^2 + y^2) == 1/2 |- x^2 + y^2 + y <= {}", 2.37, 2.36),
    "edge of a level set": ("y^2 + (x^2 - 1)^2 <= 1/2 |- y^2 + (x^2 - 1)^2 < {}", 0.51, 0.5),
    "power of a sum": ("(a^4 + b^4 + c^4 + e^4)^(3/2) >= {}*(a^6 + b^6 + c^6 + e^6)", 1, 1.01),
    "sum in a ball": ("a^2 + b^2 + c^2 + e^2 <= 1 |- a^2 + b^2 + c^2 + e^2 >= {}*(a^3 + b^5 + c^3 + e^7)", 1, 1.01),
    "cube root": ("sqrt(y) >= y^2, y > 0 |- y*2^(1/3) < {}", 1.26, 1.25),
    "flat piece": ("z > {} |- max(z - 1e-9, 0) > 0", 1e-9, 0),
    "linear in a size": ("d >= 1 |- d*(x^4 + y^4) + 1 >= {}*x*y", 2.8, 2.9),
    "separable sum": ("(x^2 - 1)^2 + abs(y - 1) + (z^2 - 1)^2 + max(u, 0) + 1 >= {}", 1, 1.01),
    "power of a root": ("z >= 0 |- {}*z^(3/2) <= z + z^2", 2, 2.01),
    "two roots": ("sqrt(1 + x^2) + sqrt(1 + y^2) >= sqrt({} + (x + y)^2)", 4, 4.01),
    "root with a parameter": ("c > 0 |- x^2/(1 + x^2/c^2) <= {}*c^2*(sqrt(1 + x^2/c^2) - 1)", 2, 1.9),
    "triangle": ("abs(x) + abs(y) >= {}*abs(x + y)", 1, 1.01),
    "huber": ("c > 0 |- if(abs(x) <= c, x^2/2, c*abs(x) - c^2/2) >= {}*min(x^2, c^2)", 0.5, 0.51),
    "disjunctions": ("x > 1 or x < -1 |- x^2 > {} or x == 0", 1, 1.01),
    "strict": ("x^4 - x*y + y^4 + {} > 0", 0.2, 0.125),
    "not equal": ("x^2 - x*y + y^2 + {} != 0", 1, -1),
    "tiny window": ("x >= 1 |- (x - 3)^2 >= {}", 0, 1e-12),
    "motzkin": ("x^4*y^2 + x^2*y^4 + 1 >= {}*x^2*y^2", 3, 3.001),
    "disc": ("x^2 + y^2 <= 1 |- x*y <= {}", 0.5, 0.499),
    "quadratic form": ("(1 + x^2)*u^2 + {}*x*u*v + v^2 + w^2 >= 0", 2, 2.01),
    "rotation": ("(a*u + b*v + c*w)^2 <= {}*(a^2 + b^2 + c^2)*(u^2 + v^2 + w^2)", 1, 0.99),
    "class facts": ("mu > 0, F <= g*x + h*y - mu*(x^2 + y^2)/2 |- g^2 + h^2 >= {}*mu*F", 2, 2.1),
    "idle parameter": ("0 < mu <= L, mu*z >= 1 |- L*z >= {}", 1, 1.1),
    "exponentials": ("exp(x + y) == exp(x/2)^{}*exp(y)", 2, 3),
    "decay": ("mu > 0, t >= {}, F >= 0 |- F*exp(-2*mu*t) <= F", 0, -1),
    "symbolic power": ("p > 0, F >= 0, t >= 0 |- (1 + F^p*t)^(-1/p - 1)*(1 + t*F^p) == (F^p*t + {})^(-1/p)", 1, 2),
    "pythagoras": ("sin(x)^2 + cos(x)^2 == {}", 1, 2),
    "range": ("sin(x)*cos(y) <= {}", 1, 0.9),
    "constant": ("x^2 + pi > {}", 3.14, 3.15),
}


def twins(name):
    template, true, false = TWINS[name]
    return goal(template.format(true)), goal(template.format(false))


@pytest.mark.parametrize("name", TWINS)
def test_the_true_goal_is_certified_and_its_twin_refuted(name):
    true, false = twins(name)
    check(true, EXACT.run(true).proof)
    verdict = EXACT.run(false)
    verdict = GLANCE.run(false) if isinstance(verdict, Unknown) else verdict
    assert isinstance(verdict, Refuted)
    assert is_witness(false, verdict.witness)


def mutants(data, false):
    """Each number changed in turn: by a little, to zero, in sign, and to the numbers of the false goal."""
    for position, entry in enumerate(data):
        if entry[0] in ("num", "rational"):
            number = fmpq(entry[1])
            changes = [str(other) for other in (number + 1, 0 * number, -number, number * false, false, -false)]
        else:
            changes = [entry[1] + 1, entry[1] - 1] if entry[0] == "literal" and type(entry[1]) is int else []
        for change in changes:
            mutant = copy.copy(data)
            mutant[position] = [entry[0], change]
            yield mutant


@pytest.mark.parametrize("name", TWINS)
def test_no_change_of_a_number_makes_a_proof_fit_the_false_twin(name):
    true, false = twins(name)
    data = to_data(EXACT.run(true).proof)
    for mutant in (data, *mutants(data, fmpq(round(TWINS[name][2] * 1000), 1000))):
        with pytest.raises(Rejected):
            check(false, from_data(mutant))


@pytest.mark.parametrize("text", ["x/x == 1", "sqrt(x)^2 == x", "exp(log(x)) == x", "x >= 0 |- 0*log(x) == 0"])
def test_a_conclusion_that_is_undefined_somewhere_is_not_proved(text):
    verdict = EXACT.run(goal(text))
    assert isinstance(verdict, Unknown)
    assert verdict.reason.startswith("the formula is undefined at x = ")


def test_renaming_rescaling_and_an_idle_variable_change_no_verdict():
    for text in (
        "a^4 + b^4 >= a^3*b + a*b^3",
        "(7*q)^4 + p^4 >= (7*q)^3*p + 7*q*p^3",
        "k > 2 |- a^4 + b^4 >= a^3*b + a*b^3",
    ):
        assert isinstance(EXACT.run(goal(text)), Proved)
