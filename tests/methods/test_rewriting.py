"""The specs that are made from a user's spec speak of the same loss, method and aims."""

import time
from dataclasses import replace

import pytest
from flint import fmpq

from lyapsym.analysis.methods import MethodAnalysis
from lyapsym.analysis.transfer_verification import joined, transferred
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.job import Job
from lyapsym.kernel.terms import ZERO, num
from lyapsym.language import rewriting
from lyapsym.language.reader import parse_problem
from lyapsym.language.typed_text import Writer
from lyapsym.logic.algorithms import printed
from lyapsym.logic.algorithms.concrete.bounds import Bounds
from lyapsym.logic.algorithms.concrete.descriptions import on_the_class
from lyapsym.logic.algorithms.concrete.ridges import exact
from lyapsym.logic.algorithms.concrete.shapes import Shape
from lyapsym.logic.algorithms.concrete.transfer import Plan, Transfer
from lyapsym.logic.algorithms.examples.interpreter import LEAST, Interpreter
from lyapsym.report.model import Check, Guarantee, Short
from lyapsym.running.worker import _prover
from lyapsym.tactics.algorithms.concrete.planning import Planner
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.catalog import PATIENCE
from tests.methods.specs import answer


def _problem(spec):
    return parse_problem(spec.replace("; ", "\n"))


def _transfer(spec, **changes):
    """With the first plan that the search makes."""
    problem, evidence = _problem(spec), SearchedEvidence(_prover(), time.time() + PATIENCE)
    return Transfer(problem, replace(next(Planner(problem, evidence).transfers()).plan, **changes), evidence)


def test_a_term_that_stands_twice_counts_twice():
    shape = Shape(_problem("var x; let q = x^2; F(x) = q + q + abs(x) + abs(x); method gd"))
    assert (len(shape.whole.quadratics) + len(shape.whole.ridges), len(shape.part("h", "prox").ridges)) == (4, 2)


@pytest.mark.parametrize(
    "lines",
    [
        "F(x, y) = x^2 + 2*y^2; let q(x, y) = F(x, y); measure q(5, 7)",
        "F(x, y) = x^2 + 2*y^2; let q(y) = F; measure q(5)",
        "F(x, y) = x^2 + 2*y^2; let g = norm(grad(F))^2; let q(x) = g; measure q(5)",
        "F(x, y) = x^2 + 2*y^2; let p = [5, 7]; measure F([7, 5]) - F(p)",
        "F(y, x) = x^2 + 2*y^2; measure F([7, 5])",
        "let a = 1; let g = a^2; F(a, b) = g + 2*b^2; measure F",
        "F(a, b) = a^2 + b^2*sum(a = 1..2, a); measure F",
    ],
)
def test_several_reals_as_one_vector_give_the_same_measure(lines):
    def measured(problem):
        terms = Interpreter(problem, {})
        point = dict(zip(terms.point, (num(2), num(3)), strict=True))
        return exact(terms.term(problem.method.aims["measure.1"].quantity), point | {LEAST: ZERO})

    problem = _problem(f"var x, y; method gd; {lines}")
    assert measured(parse_problem(rewriting.written(rewriting.in_one_var(problem)))) == measured(problem)


@pytest.mark.parametrize(("argument", "is_replaced"), [("c", False), ("u", True)])
def test_the_minimizer_is_not_taken_for_an_argument_of_its_name(argument, is_replaced):
    problem = _problem(
        f"var x; let c = 0; F(x) = x^2; minimizer c; let q({argument}) = (x - c)^2; next x = x/2; measure q(5)"
    )
    assert ("x - v" in on_the_class(problem, {"F.smooth": "2"}, "none", True, True)) == is_replaced


@pytest.mark.parametrize(("argument", "is_replaced"), [("c", False), ("u", True)])
def test_a_let_is_not_taken_for_a_part_of_the_loss_where_its_names_change(argument, is_replaced):
    problem = _problem(
        f"var w : vector(2); let c = 1; let r(p) = c*norm1(p); let q({argument}) = r(w); F(w) = norm(w)^2 + r(w); "
        "next w = prox(r, 1, w); measure q(5)"
    )
    text = on_the_class(problem, {"S.smooth": "2", "h.convex": ""}, "prox", True, False)
    assert (f"q({argument}) = h(w)" in text) == is_replaced


@pytest.mark.parametrize(
    "change",
    [
        {"bounds": {"measure.1": "1 and 0 <= 0"}},
        {"facts": {"F.smooth": "2", "F.strongly_convex": ""}},
        {"values": {"(L)": "2"}},
        {"facts": {"F.smooth": "sum(L = 1..1, L)"}, "values": {"L": "2"}},
        {"facts": {"F.smooth": "exp(0)"}, "values": {"exp": "2"}},
        {"facts": {"F.smooth": "softplus(0)"}},
    ],
)
def test_a_plan_with_a_text_of_the_wrong_kind_is_refused(change):
    with pytest.raises(Unsupported):
        Transfer(_problem("var x; let softplus(u) = 2; F(x) = x^2; next x = x/2"), Plan(**change), None)


def test_the_inner_spec_takes_no_prox_of_the_smooth_part():
    spec = "var x; F(x) = 10*x^2 + abs(x); start x = 1; method proximal_gradient"
    facts = _transfer(spec).plan.facts
    assert _transfer(spec).link
    assert not _transfer(spec, facts={key: text for key, text in facts.items() if key != "S.smooth"}).link


def test_the_printed_settings_are_those_of_the_steps():
    spec = "var x; F(x) = abs(x); start x = 1; method subgradient"
    honest = _transfer(spec)
    assert _transfer(spec, given=honest.plan.given | {"T": "1"}).settings == honest.settings


def test_an_invariant_names_the_tuned_values_for_which_it_holds():
    report = answer(
        "var x\nF(x) = x^2\nminimizer 0\nstart x = 1\ntune eta\nnext x = x - eta*grad(F)\ninvariant F <= 1\nmeasure F"
    )
    assert "for `eta = " in report.check("method").statement
    assert report.check("invariant.1").verdict != "proved" or "for `eta = " in report.check("invariant.1").statement


def test_a_tuned_name_is_that_of_the_printed_steps():
    spec = "var x; let eta = 1; F(x) = x^2/2 + log(cosh(x)); start x = eta; method heavy_ball"
    transfer = _transfer(spec, form="heavy_ball-tuned", given={"mu": "1", "L": "2"}, bounds={"measure.1": ""})
    assert transfer.inner.method.tuned == transfer.outer.method.tuned == ("eta_", "beta")


def test_a_formula_is_written_with_its_arguments_in_the_order_of_the_definition():
    problem = _problem("var x, y, z; F(x, y, z) = x; f(y, z, x) = x + 2*y; next x = x; show F <= E[f(1, 2, 3)]")
    assert Writer(problem)(problem.method.aims["show.1"].bound.expr) == "E[f(1, 2, 3)]"


def test_a_start_with_a_whole_power_of_a_negative_base_is_not_left_out():
    spec = "var x, y; F(x, y) = x^2 + y^2; start y = 2, -2 <= x <= -1, x^{} >= 0; method gd"
    honest = _transfer(spec.format(2))
    assert honest.convex.holds("distance", fmpq(3), "none")
    forged = Transfer(_problem(spec.format("y")), honest.plan, honest.context.evidence)
    with pytest.raises(Unsupported):
        forged.convex.holds("distance", fmpq(2), "none")


def test_a_plan_with_no_aim_has_no_inner_spec():
    """`link` would not see that this one takes the gradient of a kink."""
    plan = Plan("gd", {"mu": "1", "L": "1"}, facts={"F.convex": "", "f.lipschitz": "1"})
    with pytest.raises(Unsupported, match="an aim"):
        _ = Transfer(_problem("var x; f(x) = abs(x); start x = 1; method gd"), plan, None).inner


def test_what_is_carried_from_the_inner_spec_has_none_of_its_params():
    spec = "var x; F(x) = x^2; start x = 1; tune eta; next x = x - eta*grad(F); measure F"
    transfer = _transfer(spec)
    transfer = _transfer(spec, facts=transfer.plan.facts | {"F.smooth": "L"}, values={"L": "2"})
    says = printed.statement(transfer.inner, "method") + ", for `eta = 1/L`"
    inner = joined(transfer.inner, {"method": Check("method", "proved", says, "")}, {})
    assert transferred(transfer, inner, bool)[0]["method"].statement.endswith(", for `eta = 1/2`")
    proved = Guarantee("method", None, "last", "always", "L/T", short=Short(None, "L", ()))
    carried, _ = transfer.carried("measure.1", proved)
    assert (carried.bound, carried.short) == ("2/T", None)


@pytest.mark.parametrize(("assumed", "is_below"), [("a >= 0", True), ("a^n >= 0", False)])
def test_a_whole_power_of_a_negative_param_is_allowed_where_bounds_are_compared(assumed, is_below):
    problem = _problem(f"var x; param a, n; assume {assumed}; F(x) = x^2; next x = x/2")
    transfer = Transfer(problem, Plan(), SearchedEvidence(_prover(), time.time() + PATIENCE))
    assert bool(Bounds(transfer.context).is_below("1/T", "1/T + a")) == is_below


def test_a_constant_of_a_class_is_not_tuned():
    spec = "var x; F(x) = x^2; start x = 1; tune eta; assume eta >= 2; next x = x - grad(F)/eta; measure F"
    plan = _transfer(spec.replace("assume eta >= 2; ", "")).plan
    evidence = SearchedEvidence(_prover(), time.time() + PATIENCE)
    assert Transfer(_problem(spec), replace(plan, values={"L": "2"}), evidence).link
    assert not Transfer(_problem(spec), replace(plan, values={"L": "eta"}), evidence).link


def test_verify_does_not_read_a_named_method_as_one_without_steps():
    text = "var x\nF(x) = x^2\nstart x = 1\nmethod gd\ninvariant x == 1\nclaim next(x) == x\n"
    evidence = SearchedEvidence(_prover(), time.time() + PATIENCE)
    job = Job(parse_problem(text), evidence.deadline, certify=True)
    forged = MethodAnalysis(job, evidence, lambda *_: None).analyse()
    assert forged.verdict == "proved"
    assert {check.verdict for check in answer(text, forged.certificate).checks} == {"refuted"}
