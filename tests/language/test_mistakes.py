import pickle

import pytest

from lyapsym.language import limits
from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem
from lyapsym.report.error_text import describe

HEAD = "var x, y\n"
F = "F(x, y) = x^2\n"


def described(text):
    with pytest.raises(SpecError) as caught:
        parse_problem(text, "spec.lyp")
    return describe(caught.value)


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        (r"F(x, y) = \frac{x}{2}", "2:11", "LaTeX"),
        ("F(x, y) = x^{2}", "2:13", "round brackets"),
        ("F = lambda x: x", "2:12", "Python"),
        ("F(x, y) = 0,5*x", "2:12", "`0.5`"),
        ("F(x, y) x^2", "2:9", "expected `=`"),
        ("F(x, y) = xy", "2:11", "`x*y`"),
        ("F(x, y) = x(y + 1)", "2:11", "`x*(...)`"),
        ("F(x, y) = x y", "2:13", "operator is missing"),
        ("F(x, y) = (x + 1)(y + 1)", "2:19", "operator is missing"),
        ("F(x, y) = sin x", "2:15", "needs brackets"),
        ("F(x, y) = sin^2(x)", "2:11", "`sin(x)^2`"),
        ("F(x, y) = 1,000.5*x", "2:12", "thousands"),
        (F + "domain x in [0, 1]", "3:10", "0 <= x <= 1"),
        ("F(x, y) = e^x", "2:11", "exp(x)"),
        ("F(x, y) = sqr(x)", "2:11", "did you mean `sqrt`"),
        ("F(x, y) = [x + 1]^2", "2:11", "round brackets"),
        ("F(x, y) = exp((x + 1)\ng(z) = z", "2:14", "never closed"),
        ("F(x, y) = (x + 1\ng(z) = z)", "2:11", "never closed"),
        ("F(x, y) = (x + 1]", "2:11", "never closed"),
        ("F(x, y) = |x", "2:11", "never closed"),
        ("F(x, y) = x)", "2:12", "closes no bracket"),
        ("F(x, y) = x +\ng(z) = z", "2:13", "missing after"),
        ("F(x, y) = x +", "2:13", "missing after"),
        ("F(x, y) = x\n + y", "3:2", "end the line before"),
        ("F(x, y) = x > 0", "2:13", "not a condition"),
        ("F(x) = x", "2:1", "`F(x, y) = ...`"),
        ("F(y, u) = x", "2:1", "in the place of `x`"),
        ("Φ(x, y) = x² + \u200b‖y‖²·μ", "2:22", "unknown name `mu`"),
        (F + "strat x = 0", "3:1", "did you mean `start`"),
        (F + "pis(z) = z", "3:1", "did you mean `psi`"),
        (F + "phi(x, y) = x", "3:1", "did you mean `Phi`"),
        (F + F, "3:1", "twice, first on line 2"),
        (F + "param a, x", "3:10", "twice, first on line 1"),
        (F + "step 1\nstep 2", "4:1", "twice"),
        (F + "title Bowl", "3:7", "in quotes"),
        (F + "param L = 2", "3:9", "let L = 2"),
        (F + "param t", "3:7", "time of the flow"),
        (F + "param v : vectr(2)", "3:11", "did you mean `vector`"),
        (F + "param v : vector(0)", "3:18", "a size is"),
        (F + "let a = b\nlet b = a", "3:1", "a uses b uses a"),
        (F + "let unused(u) = u + k", "3:21", "unknown name `k`"),
        ("F(x, y) = Phi\nPhi(x, y) = F", "2:1", "through itself"),
        ("f(x, y) = F + x", "2:1", "F is E[f]"),
        (F + "R(x, y, t) = Phi", "3:1", "made from R"),
        (F + "claim Phi > 0", "3:7", "does not give `Phi`"),
        (F + "claim t > 0", "3:7", "only in R"),
        (F + "claim x > 0 or y > 0", "3:13", "`or`"),
        (F + "start 1, 2", "3:7", "not a condition"),
        (F + "g(z) = x*z", "3:8", "cannot depend on the var `x`"),
        (F + "g(z) = F", "3:8", "cannot depend on the value of `F`"),
        (F + "let m = x\nrho(z) = 1 + m", "4:14", "through `m`"),
        (F + "assume x > 0", "3:8", "use `domain`"),
        (F + "step x", "3:6", "cannot depend"),
        (F + "step -1", "3:6", "positive"),
        (F + "batch 2.5", "3:7", "whole number"),
        (F + "minimizer 1", "3:11", "1 value for 2 vars"),
        (F + "minimum F(0, 0)", "3:9", "cannot use `F`"),
        (F + "random e ~ normal\nPhi(x, y) = e", "4:13", "is random"),
        ("random e ~ normal\nf(x, y) = e\nclaim f > 0", "4:7", "is random"),
        (F + "random e ~ normal(0, 2)", "3:12", "standard normal"),
        (F + "random e ~ uniform(1, 1)", "3:12", "below the second"),
        (F + "random e ~ uniform(0, x)", "3:23", "cannot depend"),
        (F + "random a, b ~ choice([1, 2], [3])", "3:30", "1 value, not the 2"),
        (F + "random S : symmetric(2) ~ choice([1, 2, 3, 4])", "3:27", "not symmetric"),
        ("F is konvex", "2:6", "did you mean `convex`"),
        ("F is strongly convex(1)", "2:15", "`strongly_convex`"),
        ("F is smooth", "2:6", "smooth(L)"),
        ("F is smooth(0)", "2:13", "positive"),
        ("F is generalized_smooth(-1, 0)", "2:25", "0 or more"),
        ("F is star_convex", "2:6", "minimizer"),
        ("param v : vector(d)\nclaim norm(v + x) > 0", "3:16", "cannot add a vector(d) and a real"),
        ("param A : matrix(m, n)\nclaim norm(A*A) > 0", "3:14", "a matrix(m, n) and a matrix(m, n)"),
        ("param v : vector(d)\nclaim v[1] > 0", "3:7", "--set d="),
        ("param v : vector(2)\nclaim v[0] > 0", "3:7", "outside 1..2"),
        ("param v : vector(2)\nclaim v > 0", "3:7", "no order"),
        ("param v : vector(2)\nclaim |v| > 0", "3:7", "norm"),
        ("g(z) = z", "1:1", "nothing to check"),
    ],
)
def test_mistake_is_placed_and_named(text, place, cause):
    message = described(HEAD + text)
    assert message.startswith(f"spec.lyp:{place}: error: ")
    assert cause in message


def test_description_has_the_line_a_caret_and_a_hint():
    assert described("var x\nF(x)\t= x²\npis(z) = z").split("\n") == [
        "spec.lyp:3:1: error: no statement starts with `pis`",
        "  pis(z) = z",
        "  ^",
        "  hint: did you mean `psi`?",
    ]


def test_control_characters_do_not_reach_the_terminal():
    message = described("var x\nF(x) = \x1b[2J\x07\u202e")
    assert "u+001b" in message.lower()
    assert not set(message) & set("\x1b\x07\u202e")


def chain(line, count):
    return "".join(line.format(this=index + 1, last=index) + "\n" for index in range(count))


PAST_A_LIMIT = {
    "tower": ("claim x < 9^9^9^9", "digits"),
    "exponent": ("claim x < 1e999999999", "digits"),
    "long number": ("claim x < " + "7" * 5000, "digits"),
    "power of a power": ("claim ((2x)^1000)^1000 > 0", "exponent"),
    "brackets": ("claim x < " + "(" * 1000, "nested"),
    "signs": ("claim x < " + "-" * 1000 + "1", "nested"),
    "tokens": ("claim x < " + "(" * 100_000, "100,000"),
    "sum": ("claim sum(i = 1..10^9, x) > 0", "terms"),
    "sum of sums": ("claim sum(i = 1..9000, sum(j = 1..9000, 9^4000)) > 0", "operations"),
    "chain of lets": ("let a0 = x\n" + chain("let a{this} = a{last} + 1", 500) + "claim a500 > 0", "nested"),
    "composed lets": (
        "let h0(u) = u + x\n" + chain("let h{this}(u) = h{last}(h{last}(u))", 30) + "claim h30(x) > 0",
        "nested",
    ),
    "size": ("param v : vector(10^9)", "a size is"),
    "entries": ("param A : matrix(5000, 5000)", "entries"),
    "names": (chain("param a{this}", 2001), "2,000 names"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit(name):
    text, cause = PAST_A_LIMIT[name]
    message = described(HEAD + text)
    assert cause in message
    assert len(message) < 1000


@pytest.mark.parametrize("call", ["exp(", "F(", "g(", "if(x > 0, 1, "])
def test_deepest_formula_is_read_and_pickled(call):
    depth = limits.NESTING - 4
    problem = parse_problem(f"var x\nF(x) = x\ng(z) = z\nclaim 0 < {call * depth}x{')' * depth}")
    assert pickle.loads(pickle.dumps(problem)).claims[0].text.count(call) == depth


@pytest.mark.parametrize(("operator", "width"), [("+", 5000), ("*", 2)])
def test_long_sums_and_products_stay_shallow(operator, width):
    problem = parse_problem("var x\nF(x) = " + operator.join(["x"] * 5000))
    assert len(pickle.loads(pickle.dumps(problem)).functions["F"].expr.args) == width
