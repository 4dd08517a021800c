"""Data that would make a false theorem, as a faulty tactic or an edited certificate could give it to the rules."""

import time
from dataclasses import replace

import pytest
import sympy
from sympy import S, sqrt, symbols

from lyapsym.calculus import words
from lyapsym.calculus.conditions import Definite, Junction, at_most, below
from lyapsym.calculus.points import Oracle
from lyapsym.calculus.scalars import LEVEL, Absolute, Cases
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.reader import parse_problem
from lyapsym.logic.context import Context
from lyapsym.logic.faces import barrier
from lyapsym.logic.facts import from_goals, increasing, instance, suggestion
from lyapsym.logic.known import Known
from lyapsym.logic.majorants import Ratio
from lyapsym.logic.matrix_bounds import term_by_term
from lyapsym.logic.method import GD, SGD
from lyapsym.logic.printed import Printed
from lyapsym.logic.runs import comparison, induction
from lyapsym.logic.scope import BEND, BOUND, DESCENT, INITIAL, LOSS, NEXT, POTENTIAL, STEP, Argument
from lyapsym.logic.setting import PHI0
from lyapsym.logic.stationary import stationary
from lyapsym.logic.staying import flow_stays
from lyapsym.logic.steps import flow_step, taylor, whole_step
from lyapsym.logic.theorem import Premises
from lyapsym.logic.weakening import guarantee, open_conditions, weakening
from lyapsym.prove.prover import Prover
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.logic.bench import Bench

a, T, C, U = symbols("a T $c $u")
SQUARE = "var x; param a; F(x) = x^2; Phi(x) = x^2; g(z) = z"
LIPSCHITZ = "var x; param a; F is lipschitz(1)"
LEAVING = "var x; F(x) = (x - 3)^2; Phi(x) = (x - 3)^2; g(z) = z; domain x < 2"


@pytest.fixture(scope="module")
def context_for():
    with Prover() as prover:

        def make(text, **hints):
            evidence = SearchedEvidence(prover, time.time() + 100)
            hints.setdefault("region.flow", lambda _: None)
            context = Context(parse_problem(text.replace("; ", "\n")), evidence, lambda name: hints[name](context))
            return context

        yield make


def objective_at(context, value):
    return Oracle(context.model.here.map(lambda _: value)).entry()


def never_rising(context, names=(), conditions=()):
    """F(w_T) <= Phi0, for a step of 1/4."""
    step = whole_step(context, S.One / 4, Argument(names, conditions), ())
    run = induction(context, step, POTENTIAL, False, Argument(((INITIAL, PHI0),), using=(at_most(NEXT, POTENTIAL),)))
    using = (at_most(LOSS, POTENTIAL), at_most(INITIAL, BOUND))
    return weakening(context, run, "last_F", S.One, Argument(((BOUND, PHI0),), using=using))


def printed_conditions(context, names, conditions=()):
    return Printed(context).guarantee(guarantee(context, never_rising(context, names, conditions), (), None)).conditions


def test_a_constant_with_cases_must_be_shown_defined(context_for):
    context = context_for(SQUARE)
    assert printed_conditions(context, ((C, Cases(a, sqrt(a), S.Zero)),)) == ()
    with pytest.raises(Unsupported):
        printed_conditions(context, ((C, Cases(a, sqrt(-a), S.Zero)),))


def test_a_power_in_a_condition_does_not_hide_the_sign_of_its_base(context_for):
    """A reader takes `a^T <= 1` to hold at a = -1/2, where the kernel takes it to have no value."""
    context, small = context_for(SQUARE), at_most(a**T, 1)
    assert set(open_conditions(Premises(context), (small, below(0, a)), ())) == {small, below(0, a)}
    with pytest.raises(Unsupported):
        open_conditions(Premises(context), (small,), ())


def test_a_chosen_count_does_not_cancel_a_condition(context_for):
    names, conditions = ((C, (T - 1) / a),), (at_most(C, 1),)
    assert printed_conditions(context_for(SQUARE + "; set T = 2"), names, conditions) == ("1/a <= 1",)
    assert printed_conditions(context_for(SQUARE + "; set T = 1"), names, conditions) == ("a != 0",)


@pytest.mark.parametrize("value", [sympy.atan(1 / S.Zero), sympy.tanh(a + sympy.log(S.NegativeOne) / 2)], ids=str)
def test_what_the_kernel_cannot_read_has_no_value(context_for, value):
    context = context_for(SQUARE)
    fact = from_goals(context, (), at_most(U, U + 1))
    assert instance(context, fact, ((U, sympy.tanh(a)),), (), ()).statement.hypotheses == ()
    with pytest.raises(Unsupported):
        instance(context, fact, ((U, value),), (), ())


def test_a_class_says_nothing_of_a_point_that_does_not_exist(context_for):
    context = context_for(LIPSCHITZ)
    near = at_most(objective_at(context, sqrt(a)), objective_at(context, S.Zero) + sqrt(Absolute(a)))
    assert from_goals(context, (at_most(0, a),), near)
    with pytest.raises(Unsupported):
        from_goals(context, (), at_most(objective_at(context, sqrt(-1 - a**2)) + 1, objective_at(context, S.Zero)))


def test_a_name_inside_the_objective_needs_a_value(context_for):
    context = context_for(LIPSCHITZ)
    where = (at_most(a, 0), at_most(0, a))
    fact = from_goals(context, where, at_most(objective_at(context, U * a), objective_at(context, S.Zero)))
    assert instance(context, fact, ((U, S.One),), where, ())
    with pytest.raises(Unsupported):
        instance(context, fact, ((U, 1 / a),), where, ())


def test_coordinates_do_not_cancel_a_pole(context_for):
    context = context_for("var w : vector(d); param v : vector(d); F(w) = norm(w)^2")
    v, w = (context.model.layout.unknowns[name].only for name in "vw")
    claim = at_most(words.inner(v, w) / sqrt(words.inner(v, v)), sqrt(words.inner(w, w)))
    assert from_goals(context, (below(0, words.inner(v, v)),), claim)
    with pytest.raises(Unsupported):
        from_goals(context, (), claim)
    with pytest.raises(Unsupported):
        Known(Premises(context), []).require(claim)


def test_a_function_of_the_level_shows_its_argument(context_for):
    """Else it would be differentiated in all of its argument, but evaluated in a part."""
    context = context_for("var x; F is strongly_convex(1), smooth(1); minimizer 0")
    slope = Oracle(context.model.here.map(lambda _: LEVEL), 0).entry()
    assert increasing(context, LEVEL + objective_at(context, S.One))
    for rule, data in ((increasing, objective_at(context, LEVEL + 1) - LEVEL), (suggestion, (slope,))):
        with pytest.raises(Unsupported):
            rule(context, data)


def test_a_function_above_a_bound_is_defined_at_zero(context_for):
    context = context_for("var W : matrix(n, n); F(W) = norm(W)^2")
    ratio = Ratio((context.objective.steepness,), level=context.objective.value)
    assert term_by_term(context, (), ratio, 5 * LEVEL)
    with pytest.raises(Unsupported):
        term_by_term(context, (), ratio, 5 * LEVEL**2 / Absolute(LEVEL))


def test_a_constant_potential_is_no_coefficient(context_for):
    """U = -Phi^2 falls with Phi, though its slope at Phi = 0 is not negative."""
    context = context_for("var x; F(x) = 0*x; Phi(x) = 0*x; g(z) = z")
    step = whole_step(context, S.One, Argument(), ())
    using = tuple(at_most(*pair) for name in (POTENTIAL, NEXT) for pair in ((name, 0), (0, name)))
    argument = Argument(((INITIAL, PHI0),), using=using)
    assert induction(context, step, POTENTIAL, False, argument)
    with pytest.raises(Unsupported):
        induction(context, step, -(POTENTIAL**2), False, argument)


def leaving_barrier(context, level, conditions=()):
    return barrier(context, context.boundary.faces[0], context.potential.value, level, conditions)


def staying_below(level, *conditions):
    def find(context):
        return flow_stays(
            context, ((context.potential.value, level),), (leaving_barrier(context, level, conditions),), ()
        )

    return find


def test_a_chosen_level_must_bound_the_start(context_for):
    assert context_for(
        LEAVING.replace("< 2", "< 4") + "; start x = 3; set Phi0 = 1/2", region=staying_below(S.Half)
    ).check("region")
    assert not context_for(LEAVING + "; start x = 0; set Phi0 = 1/2", region=staying_below(S.Half)).check("region")


@pytest.mark.parametrize("start", ["", "; start x = 0"])
def test_region_rests_on_no_condition_that_its_starts_cannot_meet(context_for, start):
    low = staying_below(PHI0, below(PHI0, 1))
    assert "It holds if" in context_for(LEAVING.replace("< 2", "< 4"), region=low).check("region").reason
    assert not context_for(LEAVING + start, region=low).check("region")


def test_a_reason_for_one_face_does_not_keep_the_flow(context_for):
    context = context_for(LEAVING)
    run = comparison(
        context, flow_step(context, None), INITIAL, Argument(((INITIAL, PHI0),), using=(at_most(0, DESCENT),))
    )
    using = (at_most(LOSS, POTENTIAL), at_most(INITIAL, BOUND))
    bounded = weakening(context, run, "last_F", S.One, Argument(((BOUND, PHI0),), using=using))
    with pytest.raises(Unsupported):
        guarantee(context, bounded, (), leaving_barrier(context, S.Half))


def test_a_method_is_one_of_those_that_are_printed(context_for):
    context, argument = (
        context_for(SQUARE),
        Argument(((STEP, S.One / 4), (BEND, S(2))), using=(below(0, STEP), below(0, BEND))),
    )
    assert taylor(context, GD, argument, ())
    with pytest.raises(Unsupported):
        taylor(context, replace(SGD, loss="F"), argument, ())


def test_a_bound_term_by_term_does_not_define_its_quantity(context_for):
    context = context_for("var W : matrix(n, n); param a; F(W) = norm(W)^2")
    ratio = Ratio((-context.objective.value * sympy.log(a) ** 2,))
    assert term_by_term(context, (below(0, a),), ratio, None)
    with pytest.raises(Unsupported):
        term_by_term(context, (), ratio, None)


def test_coordinates_do_not_cancel_a_pole_of_a_constant(context_for):
    context = context_for("var x; param u : vector(d), v : vector(d); F(x) = x^2")
    u, v = (context.model.layout.unknowns[name].only for name in "uv")
    square, x = words.inner(u, v) ** 2, context.model.here.entries[0]
    assert increasing(context, square)
    with pytest.raises(Unsupported):
        increasing(context, square / words.inner(u, u))
    with pytest.raises(Unsupported):
        Known(Premises(context), [at_most(x, 0)]).require(at_most(x, square / words.inner(u, u)))


def test_a_flow_that_stays_only_under_a_false_condition_is_no_followed_flow(context_for):
    def staying(context):
        level = (context.potential.value, S(9))
        reason = barrier(context, context.boundary.faces[0], *level, (below(a**2, 0),))
        return flow_stays(context, (level,), (reason,), ())

    context = context_for(LEAVING + "; param a; start x = 0", **dict.fromkeys(("region", "region.flow"), staying))
    assert not context.check("region")


@pytest.mark.parametrize("also", ["", "; param A : matrix(d, d); assume norm(A) <= 1"])
def test_a_matrix_in_a_disjunction_keeps_all_its_dimensions(context_for, also):
    """`outer(w, w) >= I` holds in the one coordinate that w needs, and in no more."""
    context = context_for("var w : vector(d); F(w) = norm(w)^2" + also)
    (w,) = context.model.here.entries
    gap = words.minus(words.times(w, words.transpose(w)), words.identity("d"))
    with pytest.raises(Unsupported):
        from_goals(context, (at_most(1, words.inner(w, w)),), Junction("or", (Definite(gap, False), below(1, 0))))


def test_a_product_of_roots_in_a_condition_keeps_the_signs_under_them(context_for):
    """It is printed as one root, which two negative factors would allow."""
    context, b = context_for(SQUARE + "; param b"), symbols("b")
    assert at_most(0, a) in open_conditions(Premises(context), (at_most(sqrt(a) * sqrt(b), 1),), ())


def test_a_bound_on_the_gradient_does_not_trust_a_wrong_minimizer(prover):
    def bounded(minimizer):
        context = Bench(f"var x; F(x) = x^2 + 2*x; minimum unknown; minimizer {minimizer}", prover).context
        return stationary(context, S.One / 4 + objective_at(context, S(minimizer)), S(2), -S.One, PHI0, ())

    assert bounded(-1)
    with pytest.raises(Unsupported):
        bounded(5)


def test_a_statement_cannot_speak_of_the_vector_that_probes_its_matrix(context_for):
    context = context_for("var w : vector(d); F(w) = norm(w)^2")
    probe, identity = words.block_of(words.Letter("#p", "d", 1)), words.identity("d")
    vanishes = (at_most(words.inner(probe, probe), 0),)
    assert from_goals(context, vanishes, Definite(identity, False))
    with pytest.raises(Unsupported):
        from_goals(context, vanishes, Definite(words.times(S.NegativeOne, identity), False))
