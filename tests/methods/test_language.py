import pickle

import pytest

from lyapsym import SpecError
from lyapsym.language.reader import parse_problem
from lyapsym.language.statements import fingerprint
from lyapsym.language.typed_text import Writer

HEAD = "var w : vector(d)\nparam v : vector(d), L\n"
SMOOTH = HEAD + "F is convex, smooth(L)\n"
STEP = "next w = w - grad(F)/L\n"


def test_a_state_has_the_type_of_its_first_value_in_any_order():
    problem = parse_problem(SMOOTH + "state a = b\nstate b = w\nstate t = 1\nstate m : vector(d) = 0\n" + STEP)
    shapes = [(state.declared.name, state.declared.shape) for state in problem.method.states]
    assert shapes == [("b", ("d",)), ("a", ("d",)), ("t", ()), ("m", ("d",))]
    assert pickle.loads(pickle.dumps(problem)).method.updates.keys() == {"w"}


@pytest.mark.parametrize(
    ("step", "measure"), [(STEP, "F"), ("next w = w - grad(f)/L\n", "E[F]"), (STEP + "claim F >= 0\n", None)]
)
def test_the_default_measure(step, measure):
    assert [aim.text for aim in parse_problem(SMOOTH + step).method.aims.values()] == [measure] * bool(measure)


def test_the_words_of_methods_are_free_in_any_other_spec():
    problem = parse_problem("var x\nparam k, T, prox, next, state\nlet best(u) = u^2\nF(x) = best(x - k) + T*prox^2")
    assert problem.method is None and len(problem.params) == 5


def test_each_line_of_a_method_is_in_the_fingerprint():
    lines = ["state u = w", "invariant F >= 0", "show F <= 1/T", "constraint convex", "any e where e > 0", "tune eta"]
    prints = {fingerprint(parse_problem(SMOOTH + STEP + line)) for line in ("", *lines, "function h is convex")}
    assert len(prints) == len(lines) + 2


def test_a_formula_is_written_back_as_it_reads():
    text = "-(1/3)*norm(prox(F, 1/L, w - v))^2 + dot(subgrad(F(v)), next(w))/(k + 1) - if(k > 0, F(v), 2^(-k))"
    problem = parse_problem(f"{SMOOTH}{STEP}claim {text} <= 0")
    written = Writer(problem)(problem.claims[0].expr)
    again = parse_problem(f"{SMOOTH}{STEP}claim {text} <= 0\nclaim {written}")
    assert again.claims[0].expr is again.claims[1].expr


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        ("state u = w\nnext w = next(u)\nnext u = next(w)", 5, "uses itself"),
        ("next w = F", 4, "is a vector(d), but this is a real"),
        ("state m = 0\nnext m = grad(F)", 5, "is a real, but this is a vector(d)"),
        (STEP + "d/dt w = -grad(F)", 4, "beside `d/dt`"),
        ("function h is convex\nnext w = w - grad(h(w))", 5, "differentiable"),
        ("function h is smooth(L)\nnext w = prox(h, 1, w)", 5, "convex"),
        ("operator A is lipschitz(L)\nnext w = resolvent(A, 1, w)", 5, "monotone"),
        ("function h is pl(L)\n" + STEP, 4, "unknown class"),
        (STEP + "show F <= norm(w)/T", 5, "cannot depend on the var `w`"),
        (STEP + "show F <= 1/k", 5, "cannot depend on the clock"),
        (STEP + "show F == 0", 5, "from above"),
        (STEP + "measure next(F)", 5, "after the step"),
        (STEP + "show norm(grad(f)) <= 1", 5, "a random or on `f`"),
        (STEP + "claim mean(F) >= 0", 5, "whole measure"),
        (STEP + "step 1", 5, "cannot have `step`"),
        (STEP + "param k", 5, "clock"),
        (STEP + STEP, 5, "given twice"),
        ("next v = w", 4, "not a var or a state"),
        ("next w = project(w)", 4, "constraint"),
        ("constraint convex\nnext w = vertex(w)", 5, "bounded"),
        ("state a = b\nstate b = a\n" + STEP, 4, "through itself"),
        ("show F <= 1/T", 4, "belongs to a spec with a method"),
    ],
)
def test_a_mistake_is_placed_and_named(lines, line, cause):
    with pytest.raises(SpecError) as caught:
        parse_problem(SMOOTH + lines)
    assert (caught.value.position.line, cause in caught.value.message) == (line, True), caught.value


def test_an_objective_must_be_described():
    with pytest.raises(SpecError, match="does not say what `F` is"):
        parse_problem(HEAD + STEP)
