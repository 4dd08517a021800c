"""Each rule about methods accepts true data, and refuses a twin whose statement a real run breaks."""

import time

import pytest
import sympy

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.reader import parse_problem
from lyapsym.logic.algorithms import rules
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.counterexample import refutation
from lyapsym.logic.as_method import as_method, gd_spec
from lyapsym.tactics.algorithms.arguments import SearchedArguments
from lyapsym.tactics.algorithms.counterexamples import find_counterexample
from lyapsym.tactics.algorithms.templates import Candidate
from lyapsym.tactics.last_point import last_point_results
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.logic.bench import PATIENCE, Bench
from tests.logic.method_bench import ClassBench, MethodBench

START = "var w : vector(d); param v : vector(d); minimizer v; start norm(w - v) <= 1; "
CONVEX, STRONG = START + "F is convex, smooth(1); ", START + "F is strongly_convex(1), smooth(2); "
NOISE = "assume E[norm(grad(f) - grad(F))^2] <= 1; "
DISTANCE = "norm(w - v)^2"


def is_broken(problem, check, evidence, thorough):
    example = find_counterexample(problem, check, time.time() + PATIENCE, thorough, evidence)
    return example is not None and refutation(problem, check, example, evidence).refuted


def method_twin(rule, spec, check, true, false):
    """`derive(context, c)` applies the rule. The spec has `{c}` in it. The true step is a seed for the fuzzer."""

    def decorate(derive):
        def test(prover):
            evidence = SearchedEvidence(prover, time.time() + PATIENCE)
            good, bad = (parse_problem(spec.format(c=f"({c})").replace("; ", "\n")) for c in (true, false))
            assert derive(MethodContext(good, evidence, SearchedArguments(evidence)), true).rule == rule.__name__
            with pytest.raises(Unsupported):
                derive(MethodContext(bad, evidence, SearchedArguments(evidence)), false)
            assert is_broken(bad, check, evidence, True) and not is_broken(good, check, evidence, False)

        test.twinned = rule.__name__
        test.seed = MethodBench, spec.format(c=f"({true})"), lambda bench: derive(bench.context, true).data
        return test

    return decorate


def bounded(context, candidate):
    return rules.potential_bound(context, rules.runs(context, rules.keeps(context, (), ())), "show.1", *candidate.data)


def potential_twin(spec, true, false):
    def decorate(candidate):
        return method_twin(rules.potential_bound, spec, "show.1", true, false)(lambda x, c: bounded(x, candidate(c)))

    return decorate


@method_twin(rules.keeps, CONVEX + "next w = w - {c}*grad(F); invariant norm(w - v) <= 1", "invariant.1", "2", "21/10")
def test_a_step_keeps_an_invariant(context, c):
    return rules.keeps(context, ("invariant.1",), ())


@method_twin(rules.keeps, CONVEX + "d/dt w = {c}*grad(F); invariant norm(w - v) <= 1", "invariant.1", "-1", "1")
def test_a_flow_keeps_an_invariant(context, c):
    return rules.keeps(context, ("invariant.1",), ("0",))


@method_twin(rules.runs, CONVEX + "next w = w - (k + {c})/(k + {c})*grad(F)", "method", "1", "-2")
def test_a_pole_that_cancels_is_still_a_pole(context, c):
    return rules.runs(context, rules.keeps(context, (), ()))


@potential_twin(STRONG + f"next w = w - grad(F)/2; show {DISTANCE} <= {{c}}^T", "1/4", "6/25")
def test_a_contraction(c):
    return Candidate(DISTANCE, "1", factor=c, envelope=f"({c})^k")


@potential_twin(STRONG + NOISE + f"next w = w - grad(f)/2; show E[{DISTANCE}] <= (1/4)^T + {{c}}", "1/3", "1/5")
def test_a_noise_floor(c):
    return Candidate(f"{DISTANCE} - {c}", "1", offset=c, factor="1/4", envelope="(1/4)^k")


@potential_twin(CONVEX + "next w = w - grad(F); show mean(F) <= {c}/T", "1/2", "2/5")
def test_a_mean(c):
    return Candidate(f"{c}*{DISTANCE}", c, "k")


@potential_twin(CONVEX + "next w = w - grad(F); show mean(F) <= {c}/T", "1/2", "2/5")
def test_the_first_step_counts_where_the_induction_starts_after_it(c):
    return Candidate(f"{DISTANCE}/2", c, "k", base=1)


@potential_twin(CONVEX + "d/dt w = -grad(F); show F <= {c}/T", "1/2", "1/10")
def test_a_flow(c):
    return Candidate(f"t*F + {c}*{DISTANCE}", c, "T")


@method_twin(
    rules.unrolled_bound, CONVEX + "assume T == 2; next w = w - grad(F); show F <= {c}", "show.1", "0.101", "0.099"
)
def test_an_unrolled_run(context, c):
    return rules.unrolled_bound(context, rules.runs(context, rules.keeps(context, (), ())), "show.1", "")


def test_a_tuned_value_is_one_that_the_spec_allows(prover):
    evidence = SearchedEvidence(prover, time.time() + PATIENCE)
    problem = parse_problem(f"{CONVEX}tune eta; assume eta <= 1; next w = w - eta*grad(F)".replace("; ", "\n"))
    context = MethodContext(problem, evidence, SearchedArguments(evidence), {"eta": "3"})
    kept = rules.keeps(context, (), ())
    with pytest.raises(Unsupported):
        rules.runs(context, kept)


def test_gd_on_a_class(prover):
    bench = Bench(CONVEX.rstrip("; "), prover)
    (result,) = last_point_results(bench.tactics)
    step, bound, *rest = result.theorem.data
    assert not is_broken(gd_spec(bench.context, step, bound), "show.1", bench.evidence, False)
    with pytest.raises(Unsupported):
        as_method(bench.context, step, bound * sympy.Rational(99, 100), *rest)
    assert is_broken(gd_spec(bench.context, step, bound * sympy.Rational(99, 100)), "show.1", bench.evidence, True)


test_gd_on_a_class.twinned = as_method.__name__
test_gd_on_a_class.seed = (
    ClassBench,
    CONVEX.rstrip("; "),
    lambda x: next(iter(last_point_results(x.tactics))).theorem.data,
)


def test_gd_on_a_class_takes_the_own_step_and_a_constant_bound(prover):
    bench = Bench(CONVEX.rstrip("; "), prover)
    (result,) = last_point_results(bench.tactics)
    assert as_method(Bench(CONVEX + "step 1", prover).context, *result.theorem.data)
    with pytest.raises(Unsupported, match="own step"):
        as_method(Bench(CONVEX + "step 3", prover).context, *result.theorem.data)
    step, _, *rest = result.theorem.data
    with pytest.raises(Unsupported, match="constant"):
        as_method(bench.context, step, bench.context.objective.value, *rest)
