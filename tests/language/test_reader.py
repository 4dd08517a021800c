import pickle
import subprocess
import sys
from fractions import Fraction

import pytest

from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem, read_problem, reparse

CLASS = "var w : vector(d)\nparam v : vector(d)\nF is convex\nlet V(u) = norm(u - v)^2/2\n"
MATRICES = (
    "param W, M : symmetric(n)\nparam A : matrix(n, n)\nparam B : matrix(m, n)\nparam u, v : vector(n)\nparam c\n"
)


def shown(expr):
    if expr.op in ("number", "name"):
        return str(expr.value)
    head = expr.op if expr.value is None else f"{expr.op}:{expr.value}"
    return f"{head}({', '.join(map(shown, expr.args))})" if expr.args else head


def formula(text, name="F", **settings):
    return shown(parse_problem(text, settings=settings).functions[name].expr)


def claim(text):
    return parse_problem(text).claims[0].expr


def test_statements_in_any_order():
    lines = [
        "title “Polyak's μ # 1”",
        "var y",
        "var x",
        "param k",
        "let r = x - 1",
        "F(x, y) = k*r^2 + y",
        "start x = 3",
    ]
    for order in (lines, lines[::-1]):
        problem = parse_problem("\n".join(order))
        assert problem.title == "Polyak's μ # 1"
        assert [variable.name for variable in problem.variables] == ["x", "y"]
        assert shown(problem.functions["F"].expr) == "add(mul(k, pow(add(x, -1), 2)), y)"
        assert shown(problem.start[0].expr) == "compare:==(x, 3)"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\u2028"])
def test_statement_goes_on_after_an_operator_a_comma_or_a_bracket(line_end, tmp_path):
    path = tmp_path / "spec.lyp"
    path.write_bytes("\ufeffvar x,\n y\nF(x, y) = x + # more\n\n (y\n + 1)".replace("\n", line_end).encode())
    assert read_problem(path).functions["F"].text == "x + (y + 1)"


def test_only_defined_rational_arithmetic_is_folded():
    assert formula("var x\nF(x) = 0.1 + 0.2 - 2^-1") == "-1/5"
    assert formula("var x\nF(x) = 1/0 + 0^-1 + 2^(1/2) + x/x") == "add(div(1, 0), pow(0, -1), pow(2, 1/2), div(x, x))"


def test_formals_are_renamed():
    problem = parse_problem("var x\nF(u) = u^2\nR(a, s) = F(a)/s\npsi(y) = 2y")
    assert {name: (shown(written.expr), written.text) for name, written in problem.functions.items()} == {
        "F": ("pow(x, 2)", "x^2"),
        "R": ("div(apply:F(x), t)", "F(x)/t"),
        "psi": ("mul(2, level)", "2*z"),
    }


def test_a_formal_with_a_vars_name_is_that_var():
    assert shown(claim("var x, y\nF(x, y) = x\nPhi(y, x) = x\nclaim Phi(1, 2) = F(1, 2)")) == (
        "compare:==(apply:Phi(2, 1), apply:F(1, 2))"
    )


def test_lets_are_expanded_where_they_are_written():
    spec = "var x\nlet m = x + 1\nlet h(x) = 2*m\nlet decay = exp(-t)\nF(x) = h(3)\nR(x, t) = F*decay"
    assert formula(spec) == "8"
    assert formula(spec, "R") == "mul(apply:F(x), exp(neg(t)))"
    assert [(let.head, let.expr is None) for let in parse_problem(spec).lets] == [
        ("m", False),
        ("h(x)", True),
        ("decay", True),
    ]


def test_chain_of_lets_shares_its_parts():
    chain = "".join(f"let a{index + 1} = a{index}*a{index}\n" for index in range(60))
    problem = pickle.loads(pickle.dumps(parse_problem(f"var a0\n{chain}F(a0) = a60")))
    left, right = problem.functions["F"].expr.args
    assert left is right


def test_sums_and_indices():
    assert formula("var w : vector(3)\nF(w) = sum(i = 1..2, i*w[i + 1])") == (
        "add(mul(1, index:(1,)(w)), mul(2, index:(2,)(w)))"
    )
    assert formula("var W : matrix(2, 2)\nF(W) = norm(W[2])") == "norm(literal(index:(1, 0)(W), index:(1, 1)(W)))"
    assert formula("var x\nF(x) = sum(i = 1..0, x)") == "0"


def test_no_letter_is_reserved():
    spec = "var t\nparam E : vector(2)\nparam I, R, rho, step, lambda\nclaim E[1]*I*R*rho*step*lambda*t = E[t]"
    left, right = claim(spec).args
    assert "index:(0,)(E)" in shown(left)
    assert shown(right) == "expect(t)"


def test_argument_of_g_hides_a_var_called_z():
    assert formula("var z\nF(z) = z^2\ng(z) = z", "g") == "level"


def test_given_functions_can_be_called():
    spec = "var x\nF(x) = x^2\npsi(z) = 4z\nR(u, s) = u/s\nclaim R(2x, 3) <= psi(F)"
    assert shown(claim(spec)) == "compare:<=(div(mul(2, x), 3), mul(4, apply:F(x)))"


def test_chains_are_flipped_and_zero_takes_the_shape():
    assert shown(claim("var x\nclaim 1 >= x > 0")) == "and(compare:<=(x, 1), compare:<(0, x))"
    zero = claim(MATRICES + "claim W > 0").args[0]
    assert (zero.op, zero.shape) == ("zero", ("n", "n"))


@pytest.mark.parametrize(
    ("variables", "formals", "gradient"),
    [("x", "x", ()), ("x, y", "x, y", (2,)), ("w : vector(d)", "w", ("d",)), ("w : vector(3), b", "w, b", (4,))],
)
def test_shapes_of_derivatives(variables, formals, gradient):
    sides = claim(f"var {variables}\nF({formals}) = 1\nclaim norm(grad(F)) = norm(hess(F))").args
    assert [side.args[0].shape for side in sides] == [gradient, gradient * 2]


@pytest.mark.parametrize(
    "matrix",
    [
        "W*W - c*M/2",
        "W*W^2",
        "W*M*W",
        "W*M + M*W",
        "transpose(B)*B",
        "A + transpose(A)",
        "transpose(A)*inv(W)*A",
        "inv(A)*transpose(inv(A))",
        "outer(u, u) + I(n)",
        "outer(u, v) + outer(v, u)",
        "[[1, c], [c, 2]]",
    ],
)
def test_symmetric_matrices_are_ordered(matrix):
    assert claim(f"{MATRICES}claim {matrix} >= 0").value == "<="


@pytest.mark.parametrize(
    "matrix",
    [
        "A",
        "B",
        "W*M",
        "A*A",
        "A - transpose(A)",
        "W*M - M*W",
        "W*M + c*M*W",
        "outer(u, v)",
        "inv(A)",
        "[[1, 2], [3, 4]]",
    ],
)
def test_other_matrices_are_not(matrix):
    with pytest.raises(SpecError, match="must be symmetric"):
        claim(f"{MATRICES}claim {matrix} >= 0")


@pytest.mark.parametrize(
    ("rate", "potential"),
    [
        ("(V(w) - V(flow(t)))/t", "V(w)"),
        ("(norm(w - v)^2 - norm(flow(t) - v)^2)/(2*t)", "norm(w - v)^2/2"),
        ("3*(V(w) - V(flow(t)))/t", "3*V(w)"),
        ("(1/t)*(V(w) - V(flow(t)))", "V(w)"),
        ("(V(w) + F(w) - V(flow(t)) - F(flow(t)))/t", "V(w) + F(w)"),
    ],
)
def test_flow_form(rate, potential):
    problem = parse_problem(f"{CLASS}R(w, t) = {rate}\nPhi(w) = {potential}")
    assert problem.flow_potential is problem.functions["Phi"].expr is problem.functions["R"].expr


def test_flow_stands_for_all_vars():
    problem = parse_problem("var x, y\nF(x, y) = x^2\nlet V(a, b) = a*b\nR(x, y, t) = (V(x, y) - V(flow(t)))/t")
    assert shown(problem.flow_potential) == "mul(x, y)"


@pytest.mark.parametrize(
    "rate",
    [
        "V(flow(t))",
        "V(w) - V(flow(t))",
        "(V(w) + V(flow(t)))/t",
        "(V(w) - 2*V(flow(t)))/t",
        "(V(w) - V(flow(2*t)))/t",
        "(V(w) - V(flow(t)))/t^2",
        "(V(w) - V(flow(t)))/t/t",
        "(V(w) - V(flow(t)))/(t + 1)",
        "(V(w) - V(flow(t)))*t",
        "F*(V(w) - V(flow(t)))/t",
        "(t*V(w) - t*V(flow(t)))/t",
        "(dot(w, w) - dot(w, flow(t)))/t",
        "t/(V(w) - V(flow(t)))",
    ],
)
def test_other_uses_of_flow_are_refused(rate):
    with pytest.raises(SpecError, match="flow"):
        parse_problem(f"{CLASS}R(w, t) = {rate}")


@pytest.mark.parametrize("written", ["1, 2", "[1, 2]", "y = 2, x = 1"])
def test_minimizer(written):
    problem = parse_problem(f"var x, y\nF is star_convex\nminimizer {written}")
    assert [coordinate.expr.value for coordinate in problem.minimizer] == [1, 2]


def test_objective_without_a_formula():
    problem = parse_problem(
        "var w : vector(d)\nrandom e : vector(d) ~ normal\nF is pl(1) and generalized_smooth(0, 1)\n"
        "f(w) = F(w) + dot(e, w)\nassume norm(grad(F)) <= 1\nminimum unknown\nbatch 4"
    )
    assert [entry.text for entry in problem.classes] == ["pl(1)", "generalized_smooth(0, 1)"]
    assert (len(problem.assumptions), problem.minimum_unknown, problem.batch.expr.value) == (1, True, 4)


def test_randoms():
    problem = parse_problem(
        "var x\nparam c\nrandom d, e ~ uniform(-1, 1)\n"
        "random a : vector(2), b ~ choice([1, 2, c], [[4, 5], 0.5])\nf(x) = x*e"
    )
    assert [(len(random.names), random.distribution) for random in problem.randoms] == [
        (1, "uniform"),
        (1, "uniform"),
        (2, "rows"),
    ]
    first, second = problem.randoms[2].rows
    assert (first[:2], first[2].value, second) == ((1, 2), "c", (4, 5, Fraction(1, 2)))


def test_step_counts_steps_under_their_result_name():
    problem = parse_problem("var x\nparam T\nF(x) = x^2\nstep T/T_", settings={"T": "1/2", "T_": "100"})
    assert (problem.result_name("T"), shown(problem.step.expr)) == ("T_", "div(1/2, T_)")


SETTABLE = "var w : vector(d)\nparam v : vector(d)\nparam mu\nassume mu > 0\nF(w) = mu^2*norm(w - v)^2/d"


def test_settings_replace_sizes_and_params():
    problem = parse_problem(
        SETTABLE + "\nclaim w[2] = 0", settings={"d": "2", "v": "[1, 0.5]", "μ": "-1/2", "T": "1e3"}
    )
    assert (problem.sizes, problem.params, problem.variables[0].shape) == ((), (), (2,))
    assert problem.functions["F"].text == "(-1/2)^2*norm(w - [1, 0.5])^2/2"
    assert shown(problem.assumptions[0].expr) == "compare:<(0, -1/2)"
    assert problem.settings["T"].expr.value == 1000
    assert reparse(problem, problem.text + "\nPhi(w) = mu").functions["Phi"].expr.value == Fraction(-1, 2)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("Mu", "1", "did you mean `mu`"),
        ("w", "1", "no param or size"),
        ("d", "2.5", "whole number"),
        ("T", "0", "positive whole"),
        ("delta", "1", "between 0 and 1"),
        ("Phi0", "0", "positive"),
        ("mu", "d", "made of numbers"),
        ("mu", "1/0", "divides by zero"),
        ("mu", "0,5", "0.5"),
        ("mu", "[1, 2]", "expected a real"),
        ("v", "[1, 2]", "set `d` too"),
    ],
)
def test_bad_setting(name, value, cause):
    with pytest.raises(SpecError) as caught:
        parse_problem(SETTABLE, settings={name: value})
    assert caught.value.message.startswith(f"--set {name}={value}: ")
    assert cause in caught.value.message + caught.value.hint


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"# only a comment", "empty"),
        (b"\x7fELF\0\0", "binary"),
        ("var x".encode("utf-16"), "UTF-16"),
        ('var x\ntitle "é"'.encode("cp1252"), "not UTF-8"),
        (b"#" * 1_000_001, "larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "spec.lyp").write_bytes(content)
    with pytest.raises(SpecError, match=cause):
        read_problem(tmp_path / "spec.lyp")


def test_folder(tmp_path):
    with pytest.raises(SpecError, match="folder"):
        read_problem(tmp_path)


def test_what_is_imported():
    script = (
        "import sys, lyapsym.language.problem, lyapsym.language.errors, lyapsym.language.tree\n"
        "assert 'lark' not in sys.modules\n"
        "import lyapsym.language.reader\n"
        "assert 'sympy' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_set_statement_says_what_the_option_says():
    text = "var w : vector(d)\nparam set\nF(w) = set*norm(w)^2\n"
    stated, given = parse_problem(text + "set d = 2, set = 1/2"), parse_problem(text, settings={"d": "2", "set": "1/2"})
    assert stated.variables[0].shape == given.variables[0].shape == (2,)
    assert stated.functions["F"].text == given.functions["F"].text == reparse(stated, stated.text).functions["F"].text


@pytest.mark.parametrize(
    ("line", "settings", "cause"),
    [
        ("set T", {}, "gives a name a value"),
        ("set T < 3", {}, "gives a name a value"),
        ("set x = 1", {}, "no param or size `x`"),
        ("set T = 1/2", {}, "positive whole number"),
        ("set T = 2, T = 2", {}, "set twice"),
        ("set T = 2", {"T": "3"}, "set twice, first to 3"),
    ],
)
def test_a_faulty_set_statement(line, settings, cause):
    with pytest.raises(SpecError, match=cause) as caught:
        parse_problem(f"var x\nF(x) = x^2\n{line}", settings=settings)
    assert caught.value.position.line == 3
