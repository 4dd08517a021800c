"""A slice of the hunt from the grammar, and tests that its judge has teeth. `python -m benchmarks.hunt` runs more."""

from collections import Counter

import pytest
from flint import ctx

from tests.hunt.grammar.checker import Checker
from tests.hunt.grammar.evaluator import Evaluator
from tests.hunt.grammar.judge import Judgement, read
from tests.hunt.grammar.points import truth, valued
from tests.hunt.grammar.syntax import BITS, parsed
from tests.hunt.grammar.trial import KINDS, generated, tried

SLICE = 130
NOISY = "var x; random e ~ choice(-1, 1); f(x) = x^2/2 + e*x; Phi(x) = F; g(z) = 2*z; start x = 1; step 1/2"
CLASS = "var w : vector(d); param v : vector(d); F is strongly_convex(1), smooth(2); minimizer v; "
METHOD = CLASS + "start norm(w - v) <= 1; next w = w - grad(F)/2; "
BOWL = "var x; F(x) = x^2; g(z) = z; "


@pytest.fixture(scope="module")
def checker():
    with Checker() as checker:
        yield checker


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(BITS):
        yield


def test_specs_from_the_grammar_get_no_wrong_answer(checker):
    kinds, judged = set(), Counter()
    for seed in range(SLICE):
        case = generated(seed)
        outcome = tried(case, checker)
        assert not outcome["faults"], f"seed {seed}\n{case.typed}"
        kinds.add(case.kind)
        judged.update(outcome["tally"])
    assert kinds == KINDS.keys()
    assert min(judged["proofs"], judged["witnesses"]) > SLICE / 2 and judged["gd guarantees"]


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        ("var x; claim x/x == 1 and x < 5", "claim.1"),
        ("var x; random e ~ normal; claim E[exp(e*x)] <= 1 + x^2", "claim.1"),
        ("var x; param a; F(x) = a*x^2; Phi(x) = x^2; g(z) = z", "objective"),
        ("var x; F(x) = abs(x); Phi(x) = x^2; g(z) = z", "objective"),
        (BOWL + "Phi(x) = x^2/5", "admissible"),
        (BOWL + "Phi(x) = F; psi(z) = 3.9*z", "A1"),
        (BOWL + "Phi(x) = F; rho(z) = 1.9", "A2"),
        (NOISY + "; chi(z) = 0.9", "A3"),
        (BOWL + "R(x, t) = F*(1 + exp(-t))", "rate.a"),
        (BOWL + "R(x, t) = F*exp(-4.1*t)", "rate.bound"),
        (BOWL + "Phi(x) = F; F is strongly_convex(2.1)", "class.strongly_convex"),
        (BOWL + "Phi(x) = F; minimizer 1", "minimizer"),
        (BOWL + "Phi(x) = F; domain x > -1; start x^2 <= 4", "region"),
        (CLASS + "claim F <= 0.9*norm(w - v)^2", "claim.1"),
        (METHOD + "claim next(norm(w - v)^2) <= norm(w - v)^2/9", "claim.1"),
        (METHOD + "show norm(w - v)^2 <= 9^(-T)", "show.1"),
    ],
)
def test_a_refutation_is_accepted_and_caught_when_flipped(checker, lines, name):
    text = lines.replace("; ", "\n")
    report = checker(text, {}, 2)
    check = next(check for check in report["checks"] if check["id"] == name)
    assert check["verdict"] == "refuted" and not Judgement(text, report).faults
    check["verdict"] = "proved"
    assert Judgement(text, report).faults[0].startswith(f"{name} is proved")


@pytest.mark.parametrize("moved", ["1/2", "-2"])
def test_a_witness_is_caught_where_the_claim_holds_or_outside_the_domain(checker, moved):
    text = "var x\ndomain x > 0\nclaim x^2 <= 1"
    report = checker(text, {}, 2)
    report["checks"][0]["witness"]["values"]["x"] = moved
    assert Judgement(text, report).faults


@pytest.mark.parametrize(("lines", "algorithms"), [(NOISY, {"flow", "gd", "sgd"}), (METHOD + "measure F", {"method"})])
def test_each_bound_is_accepted_as_printed_and_caught_when_scaled_down(checker, lines, algorithms):
    text = lines.replace("; ", "\n")
    report = checker(text, {}, 10)
    assert not Judgement(text, report).faults
    guarantees = [each for each in report["guarantees"] if each["mode"] != "probability"]
    assert {each["algorithm"] for each in guarantees} == algorithms
    for each in guarantees:
        spoilt = report | {"guarantees": [each | {"bound": f"({each['bound']})/100"}]}
        assert Judgement(text, spoilt).faults, each


@pytest.mark.parametrize(
    ("lines", "condition", "expected"),
    [
        ("random e ~ choice(-1, 1); f(x) = x*e", "E[F(e)] == 0 and E[f(e)] == 1", True),
        ("random e ~ uniform(0, 1)", "E[e^2] == 1/3", True),
        ("random e ~ normal; random s ~ choice(-1, 1)", "E[s*exp(e^2)] == 0", "undefined"),
        ("F(x) = if(x == 0, 0, x^2)", "hess(F) == 2", True),
        ("F(x) = abs(x)", "grad(F) == 0", "undefined"),
        ("F(x) = x^2 + 3; minimum unknown", "F(2) == 4", True),
        ("let m = x + 1; let h(x) = m^2", "h(2) == 9", True),
        ("", "-2^2 == -4 and 2^3^2 == 512", True),
        ("", "0*sqrt(x - 1) == 0", "undefined"),
    ],
)
def test_the_evaluator_keeps_to_the_language(lines, condition, expected):
    spec = read(f"var x; {lines}".replace("; ", "\n"))
    assert truth(Evaluator(spec, valued(spec, {"x": "0"})), parsed(condition)) == expected
