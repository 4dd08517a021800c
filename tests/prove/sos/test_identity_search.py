"""Each kind of goal gets a proof that the kernel accepts. Its false twin gets none, and rejects that proof."""

import pytest

from lyapsym.kernel.checker import check, open_goals
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.serialise import from_data, to_data
from lyapsym.prove.breakdown import new_search
from lyapsym.prove.search import Effort
from lyapsym.prove.sos.identity_search import prove_by_squares
from tests.kernel.goals import goal

HIMMELBLAU = {"p": "x^2 + y - 11", "q": "x + y^2 - 7"}
MATRIX_ROOT = {"e": "a^2 + b^2 - 2", "f": "b*(a + c) - 1", "g": "b^2 + c^2 - 3"}
ROOT_GRADIENT = "4*(e*a + f*b)^2 + 2*(e*b + f*a + f*c + g*b)^2 + 4*(f*b + g*c)^2"
CHAIN = range(1, 10)
LAYERS = "abcdefg"

TWINS = {
    "tight on a plane": ("(x^2 + y^2)*(u^2 + v^2) >= {}*(x*u + y*v)^2", 1, 1.001, {}),
    "tight at irrational points": ("(a^2 + b^2 + c^2)^2 >= {}*(a^3*b + b^3*c + c^3*a)", 3, 3.001, {}),
    "nearly tight": ("4*x^2 - 2.1*x^4 + x^6/3 + x*y - 4*y^2 + 4*y^4 >= -{}", 1.03163, 1.03162, {}),
    "no sum of squares": ("x^4*y^2 + x^2*y^4 + 1 >= {}*x^2*y^2", 3, 3.001, {}),
    "denominator with a zero": (
        "x^6 + y^6 + z^6 + {}*x^2*y^2*z^2 >= x^4*(y^2 + z^2) + y^4*(x^2 + z^2) + z^4*(x^2 + y^2)",
        3,
        2.999,
        {},
    ),
    "orthant": (
        "x >= 0, y >= 0, z >= 0 |- x*(x - y)*(x - z) + y*(y - x)*(y - z) + z*(z - x)*(z - y) >= {}*x*y*z",
        0,
        0.001,
        {},
    ),
    "box": (
        "2 <= x, x <= 4, 1 <= y, y <= 3 |- (4*x*p + 2*q)^2 + (2*p + 4*y*q)^2 >= {}*(p^2 + q^2)",
        9.37,
        60,
        HIMMELBLAU,
    ),
    "sublevel set": (
        "p^2 + q^2 <= 2.8832 |- (4*x*p + 2*q)^2 + (2*p + 4*y*q)^2 >= {}*(p^2 + q^2)",
        17.3,
        37.3,
        HIMMELBLAU,
    ),
    "hessian on a ball": (
        "(x - 1)^2 + y^2 <= 1/25 |- (6*(x^2 + y^2) - 2)*(u^2 + v^2) + 12*(x*u + y*v)^2 - 4*u^2 >= {}*(u^2 + v^2)",
        1.5,
        2,
        {},
    ),
    "named root": ("s >= 0, s^2 == x^4 + y^4 + z^4 |- {}*(x^6 + y^6 + z^6) <= s^3", 1, 1.001, {}),
    "several roots": (
        "h > 0, h^2 == a^2 + b^2, g >= 0, g^2 == c^2 + d^2, e >= 0, e^2 == (a - c)^2 + (b - d)^2"
        " |- a*c + b*d >= h*(g - {}*e)",
        2,
        1.9,
        {},
    ),
    "parameters": (
        "0 < mu, mu < L, 0 < eta, eta*(L + mu) <= 2, g*x*(mu + L) >= mu*L*x^2 + g^2"
        " |- (x - eta*g)^2 <= (1 - {}*eta*mu)^2*x^2",
        1,
        1.01,
        {},
    ),
    "strict conclusion": ("x^2 + (x*y - {})^2 > 0", 1, 0, {}),
    "contradiction": ("x^2 + y^2 < 1, x*y > {} |- false", 0.5, 0.499, {}),
    "homogeneous contradiction": ("x > 0, y > 0, x + {}*y <= 0 |- false", 1, -1, {}),
    "nonzero hypothesis": ("x != {}, y >= 0 |- x^2 + y > 0", 0, 1, {}),
    "equality as conclusion": ("x^2 + y^2 <= {} |- x == 0", 0, 1, {}),
    "leading minors": (
        f"a > 1/2, (a - 1/2)*(c - 1/2) > b^2 |- {ROOT_GRADIENT} >= {{}}*(e^2 + 2*f^2 + g^2)",
        1,
        3,
        MATRIX_ROOT,
    ),
    "residuals tied to the variables": (
        f"{ROOT_GRADIENT} <= {{}}*(e^2 + 2*f^2 + g^2) + 2*(e^2 + 2*f^2 + g^2)^2",
        18,
        10,
        MATRIX_ROOT,
    ),
    "chain": (
        ", ".join(f"x{k} >= -2, x{k} <= 2" for k in CHAIN)
        + " |- {}*("
        + " + ".join(f"100*(x{k + 1} - x{k}^2)^2 + (1 - x{k})^2" for k in CHAIN[:-1])
        + ") >= "
        + " + ".join(f"(1 - x{k})^2" for k in CHAIN),
        11,
        4,
        {},
    ),
    "deep product": (
        "*".join(LAYERS)
        + " >= 1 |- "
        + " + ".join(f"({'*'.join(LAYERS.replace(x, ''))})^2" for x in LAYERS)
        + " >= {}",
        7,
        7.001,
        {},
    ),
    "awkward units": (
        "x^4*y^2 + x^2*y^4 + 1 >= {}*x^2*y^2 - (x - y)^2*(x^2 - 1)^2",
        3,
        3.001,
        {"x": "1000*s/7", "y": "3*t/410"},
    ),
    "far from the origin": (
        "u^2 + v^2 <= 1/100 |- u^2 + v^2 + u^3 + u*v^2 + v^5 >= {}*(u^2 + v^2)",
        0.89,
        0.91,
        {"u": "x - 1372/291", "v": "y + 5301/97"},
    ),
    "atoms": ("exp(x)^2 + sin(y)^2 >= {}*exp(x)*sin(y)", 2, 2.5, {}),
}


def prove(claim, work):
    return prove_by_squares(claim, new_search(Effort.NORMAL, work, solvers=(prove_by_squares,), analysis=None))


@pytest.mark.parametrize("name", TWINS)
def test_a_true_goal_is_proved_and_its_twin_is_not(name):
    text, right, wrong, lets = TWINS[name]
    true, false = goal(text.format(right), **lets), goal(text.format(wrong), **lets)
    proof = prove(true, 3)
    assert proof is not None
    check(true, from_data(to_data(proof)))
    with pytest.raises(Rejected):
        check(false, proof)
    assert prove(false, 0.25) is None


def test_a_short_identity_has_small_numbers():
    proof = prove(goal("x^2 + y^2 >= 2*x*y"), 1)
    assert sorted(weight for weight, _, _ in proof.data[0]) == [1, 1]


def test_the_proof_is_the_same_on_every_run():
    text, right, _, lets = TWINS["box"]
    assert prove(goal(text.format(right), **lets), 3) == prove(goal(text.format(right), **lets), 3)


def test_the_work_stays_within_its_budget():
    search = new_search(Effort.NORMAL, 0.2, solvers=(prove_by_squares,))
    assert (
        prove_by_squares(goal("x^2 + y^2 + z^2 == 1 |- (x + y + z + w)^12 + w^14 + 3 >= w^5 + x^9*y"), search) is None
    )
    assert 0.05 < search.ledger.work <= 0.2


def test_a_false_goal_ends_the_search_early():
    search = new_search(Effort.NORMAL, 10, solvers=(prove_by_squares,))
    assert prove_by_squares(goal("x*y*z >= 1 |- (x + y + z + w)^6 >= w^5 + x"), search) is None
    assert search.ledger.work < 1


@pytest.mark.parametrize(
    "text",
    [
        "0*x == 0 |- x^2 >= 0",
        "10^400*x^2 + 10^-400*y^2 >= 2*x*y",
        "1 >= 0",
    ],
)
def test_degenerate_goals_are_proved(text):
    assert open_goals(goal(text), prove(goal(text), 1)) == []
