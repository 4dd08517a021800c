"""False statements about a method that come close to a proof, most of them beside a true twin."""

import math

import pytest

from lyapsym.analysis.transfer_verification import joined
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Proof
from lyapsym.kernel.terms import ONE, add, var
from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem
from lyapsym.logic.algorithms import printed, rules
from lyapsym.logic.algorithms.concrete.bounds import Bounds
from lyapsym.logic.algorithms.concrete.transfer import Plan, Transfer
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.counterexample import refutation
from lyapsym.logic.algorithms.obligations import Obligation, Task
from lyapsym.logic.algorithms.ratios import Field
from lyapsym.logic.findings import attempt
from lyapsym.prove.prover import Prover
from lyapsym.report.problem_text import describe_problem
from lyapsym.report.prose import Voice
from lyapsym.tactics.algorithms.arguments import SearchedArguments
from lyapsym.tactics.algorithms.proving import MethodTactics
from lyapsym.tactics.searched_evidence import SearchedEvidence

HEAD = "var w : vector(d); param v : vector(d); "
NOISY = "var x; random a ~ choice(-1, 1); F(x) = x^2; "


def _problem(spec):
    return parse_problem((spec if spec.startswith("var") else HEAD + spec).replace("; ", "\n"))


@pytest.fixture(scope="module")
def context_of():
    def context(spec, arguments=None, tuned=None):
        evidence = SearchedEvidence(prover, math.inf)
        return MethodContext(_problem(spec), evidence, arguments or SearchedArguments(evidence), tuned or {})

    with Prover() as prover:
        yield context


def _runs(context):
    return MethodTactics(context, context.evidence).runs


def _holds(context):
    """Whether the steps are defined, and the invariants and claims hold."""
    try:
        kept = _runs(context).statement.checks
    except Unsupported:
        return False
    claims = range(1, len(context.problem.claims) + 1)
    return len(kept) == len(context.method.invariants) and all(map(context.claim, claims))


# A spec with a gap, what makes it false, and what makes it true.
TWINS = {
    "a choice sees the noise": (
        "F is convex; random a ~ normal; any u where u == a; next w = w + u*v; claim E[a*{}] == 0",
        "u",
        "k",
    ),
    "a norm depends on the noise": (
        "F is convex; random a ~ normal; next w = w + a*v; claim E[a*norm(grad(F(w + {}*v)))] == 0",
        "a",
        "k",
    ),
    "a mean does not exist": ("F is convex; random a, b ~ normal; next w = w; claim E[a*{}] == 0", "exp(b^2)", "b^2"),
    "noise stands beside a mean in a state": (
        "F is convex; state z = 0; next z = {}E[norm(grad(f))^2]; invariant z >= 0",
        "dot(grad(f) - grad(F), v) + ",
        "",
    ),
    "noise stands beside a mean in a let": (
        "F is convex; random e : vector(d) ~ normal; let h(u) = dot({}, u); next w = w - grad(f); "
        "claim dot(grad(h(w)), v) <= E[norm(grad(f))^2]",
        "e",
        "0*v",
    ),
    "each outcome has its own prox": (
        "function G is convex; random c ~ bernoulli(1/2); let h(u) = {}*G(u); next w = prox(h, 1, w); "
        "claim E[norm(next(w) - w)^2] <= 0",
        "(1 - c)",
        "(c - c^2)",
    ),
    "a mean is not generalized smooth": (
        "{} is generalized_smooth(1, 1); next w = w - grad(F)/(2*(1 + norm(grad(F)))); claim next(F) <= F",
        "f",
        "F",
    ),
    "a kink may have a negative weight": (
        "param c; {}function G is smooth(2); F(w) = G(w) + c*norm1(w); minimizer v; next w = w; claim c >= 0",
        "",
        "assume c > 1; ",
    ),
    "a power of 0 is defined": (
        "param q, a; assume q >= 0, -1 < a < 0, q^(a{}) <= 1; F is convex; next w = w; claim q > 0",
        " + 1",
        "",
    ),
    "an invariant has a power of a negative base": (
        "param q; assume q {} 0; F is convex; next w = w; invariant 0 <= q^k",
        "<",
        ">",
    ),
    "an assumption has a whole power of a negative base": (
        "param q; assume q^{} <= 1; F is convex; next w = w; claim q >= 0",
        "T",
        "(1/3)",
    ),
    "an invariant has 0^0": ("F is convex; state z = 1; next z = z; invariant z <= {}^k", "0", "1"),
    "an assumption measures F from its least value": (
        "var x; param c; F(x) = x^2 + 5; {}assume F(0) <= c; next x = x/2; claim c >= 5",
        "minimum unknown; ",
        "",
    ),
    "an assumption beside a flow has 0^0": (
        "param q; assume q^({}) == 1; F is convex; d/dt w = 0*w; claim q^2 > 0",
        "0",
        "-1",
    ),
    "an assumption is read at an undefined point": (
        "param x; {}F is convex; assume norm(grad(F))^2 <= 1/(1 + norm(w)^2); next w = grad(F(w/x))",
        "",
        "assume x > 0; ",
    ),
    "a batch has less noise": (
        "F is convex; random e : vector(d) ~ normal; f(w) = F(w) + dot(e, w); {}next w = w - grad(f); "
        "claim E[norm(grad(f) - grad(F))^2] >= d",
        "batch 4; ",
        "",
    ),
    "a first value has the noise of one sample": (
        "F is convex; {}state z = E[norm(grad(f) - grad(F))^2]; next w = w - grad(f); invariant z <= 1/2",
        "batch 4; assume E[norm(grad(f) - grad(F))^2] <= 2; ",
        "assume E[norm(grad(f) - grad(F))^2] <= 1/2; ",
    ),
    "a gradient is symmetric": (
        "var w : {}; param c : matrix(d, d); F is convex; let h(u) = dot(c, u); next w = w; claim grad(h(w)) == c",
        "symmetric(d)",
        "matrix(d, d)",
    ),
    "a loss changes with the clock": (
        "var x; random a, b ~ choice([{0}, 0], [{0}, 1]); f(x) = x^2 + a; next x = x; claim next(F) == F",
        "k",
        "1",
    ),
    "a batch is not a sample in a let": (
        "F is convex; {}let h(u) = f(u); assume norm(grad(h(v)))^2 >= 1; next w = grad(f(v)); "
        "claim norm(next(w))^2 >= 1",
        "batch 4; ",
        "",
    ),
    "a first value has the noise of one sample in a let": (
        "F is convex; let h(u) = f(u); {}state z = E[norm(grad(h(w)) - grad(F))^2]; next w = w - grad(f); "
        "invariant z <= 1/2",
        "batch 4; assume E[norm(grad(f) - grad(F))^2] <= 2; ",
        "assume E[norm(grad(f) - grad(F))^2] <= 1/2; ",
    ),
    "what vanishes for each sample need not for a batch": (
        "F is convex; operator A is lipschitz(1); batch 2; assume E[norm({0}(grad(f(v))))^2] <= 0; "
        "next w = {0}(grad(f(v))); claim norm(next(w))^2 <= 0",
        "A",
        "",
    ),
    "each outcome has its own prox through a second let": (
        "function G is smooth(1), convex; random c ~ bernoulli(1/2); let g(u) = {}*G(u); "
        "let h(u) = dot(grad(g(v)), u); next w = prox(h, 1, w); claim E[norm(next(w) - w)^2] <= 0",
        "(1 - c)",
        "(c - c^2)",
    ),
    "a sample has the unknown minimum in it": (
        "F is convex; {}random e : vector(d) ~ normal; f(w) = F(w) + dot(e, w); next w = w - grad(f); claim E[f] >= 0",
        "minimum unknown; ",
        "",
    ),
    "a sample takes F with nothing off": (
        "function G is smooth(1); F(w) = G(w); minimizer v; f(w) = F(w){}; next w = w - grad(f); claim f == G(w)",
        " + F(v)",
        "",
    ),
    "an assumption holds only in the domain": (
        "var x; function h is convex; F(x) = x^2; domain x > 0; assume x > 0; start x = {}; next x = x",
        "-1",
        "1",
    ),
    "a law measures F from its least value": (
        "var x; F(x) = x^2 + 5; {}random a ~ choice(0, F(0)); next x = x; claim E[a] + 0*grad(F) >= 2",
        "minimum unknown; ",
        "",
    ),
    "a power jumps at the start of a flow": ("F is convex; state z = 1; d/dt z = 0; invariant z <= {}^t", "0", "1"),
}


@pytest.mark.parametrize(("spec", "false", "true"), TWINS.values(), ids=TWINS)
def test_only_the_true_twin_is_proved(context_of, spec, false, true):
    assert not _holds(context_of(spec.format(false)))
    assert _holds(context_of(spec.format(true)))


def test_a_batch_is_not_generalized_smooth(context_of):
    def facts(batch):
        context = context_of(f"f is generalized_smooth(1, 1); {batch}next w = w; claim f(w - grad(f)) <= f")
        task = Task(Obligation("claim", context.problem.claims[0].expr, ""))
        return context.poser.pose(task, Field()).stage.functions.oracles["f"].classes

    assert "generalized_smooth" in facts("").keys() - facts("batch 2; ").keys()


def test_the_first_step_picks_its_own_subgradient(context_of):
    spec = "function h is {}; assume T == 1; state g = subgrad(h(w)); next g = g - subgrad(h(w)); show norm(g)^2 <= 0"
    smooth, kinked = context_of(spec.format("smooth(1)")), context_of(spec.format("convex"))
    assert rules.unrolled_bound(smooth, _runs(smooth), "show.1", "")
    with pytest.raises(Unsupported):
        rules.unrolled_bound(kinked, _runs(kinked), "show.1", "")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("F is convex; state z = 0; any u where u^2 <= -k; next z = z + 1 + 0*next(u)", "inside `next`"),
        ("param a; F is convex; let h(u) = a*F(u); let m(a) = grad(h(w)); next w = m(2)", "another meaning"),
        ("F is convex; let norm1 = norm(w)^2; next w = grad(norm1); claim norm1(w) == norm(w)^2", "cannot be declared"),
        ("var x; F(x) = x^2; let E = [1/10, 1]; next x = x - grad(F)/E[1]", "`E` cannot be declared"),
        ("var x; F(x) = x^2; function norm1 is smooth(1); next x = x; claim norm1(x) >= 0", "cannot be declared"),
        ("var x; F(x) = x^2; let project(p) = 2; constraint x <= 2; method proximal_gradient", "cannot be declared"),
        ("F is convex; let mean(u) = u + 5; next w = w; show mean(F) <= 1", "cannot be declared"),
        (NOISY + "next x = x + a; claim E[a*next(a)] == 0", "inside `next`"),
        ("F is convex; next w = w; claim E[norm(next(grad(f)) - grad(f))^2] > 0", "inside `next`"),
        (NOISY + "let m(u) = E[a^2*u]; next x = x + a; claim m(next(x)) == x", "a mean in a let"),
        (NOISY + "let m(u) = E[a^2*u]; let h(u) = a*u; next x = m(grad(h(x)))", "a mean in a let"),
        (NOISY + "let m(u) = E[a^2*u]; next x = m(a)", "a mean in a let"),
        ("F is convex; let m(w) = E[f]; any u : vector(d) where m(u) <= 1; next w = u - grad(f)", "a mean in a let"),
        ("tune c; F is smooth(c); next w = w", "the tuned `c`"),
        ("tune c; F is convex; start norm(w - v) <= c; next w = w", "the tuned `c`"),
        ("tune c; F is convex; state z = c; start z >= 5; next w = w", "the tuned `c`"),
        ("tune c; F is convex; random a ~ uniform(0, c); assume E[a] >= 5; next w = w", "the tuned `c`"),
        ("var x; tune c; F(x) = c*x^2; next x = x", "the tuned `c`"),
        ("tune c; F is convex; assume norm(grad(F)) <= c; next w = w", "the tuned `c`"),
        ("tune c; F is convex; any u where u^2 <= c*F; next w = w + u*v", "the tuned `c`"),
        ("tune c; F is convex; state z = 1; next z = c; any u where u^2 <= z; next w = u*w", "the tuned `c`"),
        ("tune c; F is convex; any u where F(next(w)) <= F - u^2; next w = w - c*grad(F)", "the tuned `c`"),
        ("F is convex; next w = w - grad(f); show E[F] - F(v) <= 1", "a mean over the run"),
        ("F is convex; next w = w - grad(f); show norm(E[w] - v) <= 1", "a mean over the run"),
        ("F is convex; next w = w - grad(f); measure E[norm(w - E[w])^2]", "a mean over the run"),
        ("F is convex; next w = w - grad(f); invariant E[F] <= 1", "a mean over the run"),
        ("f is convex, smooth(1); method sgd; show 2*E[F] <= 1", "a mean over the run"),
        (NOISY + "next x = a; show E[(x - a)^2]/2 <= 1", "a mean over the run"),
        (NOISY + "batch 4; next x = x - a", "no one value"),
        (NOISY + "f(x) = x^2 + a*x; batch 4; next x = x - grad(f) + a", "no one value"),
        (NOISY + "f(x) = x^2 + a*x; batch 4; next x = x - grad(f); claim E[a*next(x)] == -1", "no one value"),
        ("F is convex; assume norm(w - v) <= 1; next w = w + grad(F)", "every point"),
        ("F is convex; constraint convex; assume F <= 1, E[norm(w - v)^2] <= 1; next w = w", "every point"),
    ],
)
def test_what_has_no_clear_meaning_is_refused(spec, message):
    with pytest.raises(SpecError, match=message):
        _problem(spec)


@pytest.mark.parametrize(
    "spec",
    [
        "tune c; F is convex; any g : vector(d) where norm(g - grad(F)) <= norm(grad(F))/2; next w = w - c*g",
        "F is convex; next w = w - grad(F); show 2*E[F] <= 1",
        NOISY + "next x = x - a; show E[F/E[a^2]] <= E[a^2]; measure E[E[(x - a)^2]]",
        NOISY + "f(x) = x^2 + a*x; random c ~ normal; batch 4; next x = x - grad(f)/E[a^2] + c",
        "F is convex; domain norm(w) <= 1; assume norm(w - v) <= 2; next w = w",
        "F is convex; assume norm(grad(F)) <= norm(w - v); next w = w",
    ],
)
def test_what_is_near_those_is_read(spec):
    assert _problem(spec).method


def test_a_weight_cannot_name_a_coordinate_of_the_noise(context_of):
    """With such a weight, a term with the mean 0 cancels its own square."""
    spec = "F is convex; next w = w - grad(f); claim E[dot(grad(f) - grad(F), v)^2] <= 0"

    def forged(context, task):
        facts = context.poser.pose(task, Field()).scene.facts
        (centred,) = [name for name in facts if name.startswith("the mean of") and name.endswith(", v)`")]
        yield Proof("weights", ((), ((((centred, -var("u0#0") * var("u1#0")),), (), ()),)))

    assert not context_of(spec, forged).claim(1)


@pytest.mark.parametrize(
    ("spec", "derivation"),
    [
        # The mean is 1/2 at the start, and less at the end.
        (
            "F is convex; random c ~ bernoulli(1/(k + 2)); state z = 1/2; next z = z; show z <= 1/(T + 2)",
            ("z", "1", "E[c]", "E[c]", "1", "0", "0"),
        ),
        (
            "F is convex; random c ~ bernoulli(1/(k + 2)); assume norm(v) == 1; let h(u) = E[c]*dot(v, u); "
            "state z = 1/2; next z = z; show z <= 1/(T + 2)",
            ("z", "1", "dot(grad(h(v)), v)", "dot(grad(h(v)), v)", "1", "0", "0"),
        ),
        # No u has u + A(u) = v.
        (
            "operator A is lipschitz(1); assume A(w) == -w; state z = 0; next z = z; show norm(v)^2 <= 0",
            ("0*norm(resolvent(A, 1, v))^2", "1", "0", "0", "1", "0", "0"),
        ),
        # The level is that of another subgradient than the first value's.
        (
            "function h is convex; state g = subgrad(h(v)); next g = g; show dot(g, v) <= dot(subgrad(h(v)), v)",
            ("dot(g, v)", "1", "dot(subgrad(h(v)), v)", "dot(subgrad(h(v)), v)", "1", "0", "0"),
        ),
    ],
)
def test_a_derivation_has_only_formulas_with_one_value(context_of, spec, derivation):
    context = context_of(spec)
    with pytest.raises(Unsupported, match=r"one value|to be monotone"):
        rules.potential_bound(context, _runs(context), "show.1", "", *derivation)


def test_a_derivation_has_no_mean_over_a_batch(context_of):
    spec, bound = "F is convex; {}next w = w - grad(f)", "-E[norm(grad(f(v)))^2]"
    assert context_of(spec.format("")).formula(bound, ("T",))
    with pytest.raises(Unsupported, match="one value"):
        context_of(spec.format("batch 2; ")).formula(bound, ("T",))


def test_an_invariant_has_the_noise_of_one_sample(context_of):
    spec = (
        "param c; F is convex; {}next w = w - grad(f); "
        "invariant c <= E[norm(grad(f(v)))^2]; claim c <= E[norm(grad(f(v)))^2]"
    )
    assert context_of(spec.format("")).claim(1)
    assert not context_of(spec.format("batch 4; ")).claim(1)


def test_a_mean_in_a_constraint_is_not_over_the_noise_of_the_step(context_of):
    spec = "var x; F(x) = x^2; random a ~ choice(-1, 1); constraint {} <= 1; start x = 0; next x = x + a{}"
    assert rules.keeps(context_of(spec.format("x", " - 1")), ("x",), ())
    with pytest.raises(Unsupported):
        rules.keeps(context_of(spec.format("E[x + 0*a]", "")), ("x",), ())


def test_a_mean_in_a_let_may_use_what_is_fixed_before_the_noise(context_of):
    lets = NOISY + "let m(u, e) = E[a^2*u] + e; "
    assert _holds(context_of(lets + "next x = x/2; claim m(next(x), a) == x/2 + a"))


@pytest.mark.parametrize(
    ("lines", "holds", "fails"),
    [
        ("F(x) = E[(x - a)^2]; minimum 1; start x = 0; next x = a; invariant F <= {}", "1", "0"),
        ("f(x) = (x - a)^2; minimum 1; start x = 0; next x = x - grad(f)/2; invariant F <= {}", "1", "0"),
        ("f(x) = (x - a)^2; minimum 1; next x = x; claim F(a) <= {}", "1", "0"),
        ("F(x) = x^2; let h(u) = a*u; next x = E[grad(h(x))]; claim E[a*next(x)] == {}", "0", "1"),
        ("F(x) = x^2; let h(u) = a*u; next x = x; claim a*E[grad(h(x))] == {}", "0", "1"),
    ],
)
def test_a_mean_does_not_take_the_draw_of_the_step(context_of, lines, holds, fails):
    spec = f"var x; random a ~ choice(-1, 1); {lines}"
    assert _holds(context_of(spec.format(holds)))
    assert not _holds(context_of(spec.format(fails)))


def test_a_check_says_for_which_tuned_values_it_holds(context_of):
    context = context_of("F is convex; tune eta; next w = eta*w; claim eta < 0", tuned={"eta": "-1 # or any other"})
    assert context.claim(1)
    assert printed.statement(context.problem, "claim.1", context) == "`eta < 0`, for `eta = -1`"


def test_a_long_power_is_not_multiplied_out():
    field = Field()
    assert len(field.of(add([ONE, *(var(f"x{k}") for k in range(30))]) ** 12).top) == 1


def test_a_bound_from_a_class_has_no_value_of_the_sample(context_of):
    """On the class, `E[f(0)]` is at least 0. Here it is -4."""
    context = context_of("var x; random e ~ choice(-1, 1); f(x) = (x - e)^2 - 5; minimum unknown; next x = x")
    transfer = Transfer(context.problem, Plan(), context.evidence)
    assert transfer.plain("F(0)/T") == "F(0)/T"
    with pytest.raises(Unsupported, match="value of `f`"):
        transfer.plain("E[f(0)]/T")


def _is_refuted(context, check, batch=1, more=()):
    data = {
        "pieces": 0,
        "samples": 1,
        "batch": batch,
        "sizes": {},
        "values": {"T": "1", "#start:x.0": "1", "#centre:0": "0"} | dict(more),
    }
    return refutation(context.problem, check, data, context.evidence).refuted


def test_a_run_measures_the_loss_from_a_point_of_the_domain(context_of):
    spec = "var x; F(x) = x^2; minimum unknown; domain x >= {}; start x = 1; next x = x; show F <= 1/2"
    assert _is_refuted(context_of(spec.format(0)), "show.1")
    assert not _is_refuted(context_of(spec.format(1)), "show.1")


@pytest.mark.parametrize(
    ("spec", "check", "holds", "fails"),
    [
        ("F(x) = x^2 + 1/10^8; show F <= {}", "show.1", "1", "1 - 1/10^8"),
        ("param c; F(x) = x^2 + c; show F <= {}", "show.1", "1", "1/2"),
        ("F(x) = x^2 + {}; state z = F; invariant z < 1", "invariant.1", "1/10^8 - x^2/10^8", "0"),
        ("F(x) = x^4 - {}*x^2; state z = F; invariant z > 1", "invariant.1", "4", "0"),
    ],
)
def test_a_run_breaks_a_check_whether_or_not_the_least_value_is_taken_off(context_of, spec, check, holds, fails):
    spec = f"var x; start x = 1; next x = x; {spec}"
    assert not _is_refuted(context_of(spec.format(holds)), check, more={"c.0": "1"})
    assert _is_refuted(context_of(spec.format(fails)), check, more={"c.0": "1"})


def test_a_batch_does_not_average_the_noise_of_a_let(context_of):
    spec = "var x; f(x) = x^2; batch 2; random c ~ choice(-1, 1); let h(u) = c*u; next x = {}; invariant x^2 == {}"
    picks = {f"#start:#pick:{k}:c.0{copy}": x for k in (0, 1) for copy, x in (("", "0"), ("~1", "1"))}
    assert not _is_refuted(context_of(spec.format("grad(h(x))", 1)), "invariant.1", 2, picks)
    assert _is_refuted(context_of(spec.format("c", "1 + k")), "invariant.1", 2, picks)


def test_a_hypothesis_does_not_stop_the_clock_of_a_run(context_of):
    spec = (
        "var x; F(x) = x^2; random c ~ bernoulli(k/8); assume E[c*1] == 1/2; "
        "state z = 0; next z = z + 1; invariant z == k"
    )
    assert not _is_refuted(context_of(spec), "invariant.1")


@pytest.mark.parametrize(
    ("low", "high", "false_high"),
    [
        ("c^2*(a/3)^T", "c^2*(a/2)^T", "c*(a/2)^T"),  # c may be negative.
        ("(a/3)^T", "(a/2)^T", "(a/4)^T"),
        ("(a/2)^(T - 1)", "a^(T - 1)", "a^T"),
        ("(1/2)^(2 - T)", None, "1^(2 - T)"),  # The exponent may be negative.
        ("(a - 1)^(2*T)", None, "(a/2)^(2*T)"),  # So may the base.
        ("a/T", "1/T", "1/(T*d)"),
        ("0", "1/a", "1/(1 - a)"),  # It is undefined at a = 1.
        ("a", "1", "norm(v)^2"),
    ],
)
def test_a_bound_is_below_another_only_for_every_t_and_param(context_of, low, high, false_high):
    bounds = Bounds(context_of("param a, c; assume 0 < a <= 1; F is convex; next w = w; measure F"))
    assert not attempt(bounds.is_below, low, false_high)
    assert high is None or bounds.is_below(low, high)


@pytest.mark.parametrize(
    ("lines", "is_said"),
    [
        ("assume F(w) <= 1; next w = w", True),
        ("operator A is monotone; assume norm(A) <= 1; d/dt w = -A(w)", True),
        ("assume F(v) <= 1; next w = w", False),
    ],
)
def test_the_setting_says_what_is_assumed_of_every_point(lines, is_said):
    report = joined(_problem(f"F is convex; {lines}"), {}, {})
    assert ("at every point" in str(describe_problem(report, Voice()))) == is_said
