import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from flint import fmpq

from lyapsym.kernel.goal import Unknown
from lyapsym.kernel.terms import ONE, ZERO, Term, compare, num, subterms, var, variables
from lyapsym.prove.floats import compile_terms
from lyapsym.tactics.estimate import child_tasks, fit
from lyapsym.tactics.estimate.envelope import LEVEL, Envelope
from lyapsym.tactics.estimate.refitting import fitted, supremum

x, y, u, v, mu, L, c, d, F, g1, g2 = map(var, ["x", "y", "u", "v", "mu", "L", "c", "d", "F", "g1", "g2"])
z = LEVEL
HALF = fmpq(1, 2)


def nonnegative(*terms):
    return tuple(compare(term, ">=") for term in terms)


def positive(*terms):
    return tuple(compare(term, ">") for term in terms)


def call(name, term):
    return Term(name, (term,))


def guesses(envelope, counterexamples):
    return fit.guesses(envelope, counterexamples, lambda subject, task: task.run(subject))


def first(envelope):
    return next(guesses(envelope, []), None)


def value(term, **values):
    values[z.value] = values.pop("z", 0)
    return compile_terms([term], list(values))(np.array(list(values.values()), float))[0]


def same(one, other):
    names = variables(one, other)
    points = np.random.default_rng(0).uniform(0.1, 0.9, (len(names), 10))
    return np.allclose(*compile_terms([one, other], names)(points), rtol=1e-12)


BOOTH = (x + 2 * y - 7) ** 2 + (2 * x + y - 5) ** 2
BOOTH_EXPANDED = 5 * x**2 + 8 * x * y + 5 * y**2 - 34 * x - 38 * y + 74
BOOTH_SLOPE = (10 * x + 8 * y - 34) ** 2 + (8 * x + 10 * y - 38) ** 2
ROSENBROCK = (1 - x) ** 2 + 100 * (y - x**2) ** 2
ROSENBROCK_SLOPE = (2 * (x - 1) - 400 * x * (y - x**2)) ** 2 + (200 * (y - x**2)) ** 2
GRADIENT = g1**2 + g2**2
SMOOTH = (*positive(L), *nonnegative(F, 2 * L * F - GRADIENT, L * x**2 / 2 - F))
ONE_POINT = (*SMOOTH, *positive(mu), *nonnegative(L - mu, g1 * x - mu * x**2))
LOG_COSH = call("log", call("cosh", x))
WELL = (x**2 - 1) ** 2 / 4

EXACT = {
    "worst direction": (Envelope((), (BOOTH_SLOPE,), ONE, BOOTH), 36 * z),
    "cancellation": (Envelope((), (BOOTH_EXPANDED,), BOOTH_SLOPE), num(fmpq(1, 4))),
    "half power": (Envelope((), (16 * x**6,), ONE, x**4), 16 * z ** fmpq(3, 2)),
    "third power": (Envelope((), (36 * x**10,), ONE, x**6), 36 * z ** fmpq(5, 3)),
    "two terms": (Envelope(positive(x), ((x**3 - x) ** 2,), ONE, WELL), 4 * z + 8 * z ** fmpq(3, 2)),
    "limit at infinity": (Envelope((), (100 * x**2,), 1 + 101 * x**2), num(fmpq(100, 101))),
    "vanishes at zero": (Envelope((), (call("tanh", x) ** 2,), ONE, LOG_COSH, focus=50), 2 * z),
    "largest param": (
        Envelope(nonnegative(L - 1), (x**2 + L**2 * y**2,), ONE, (x**2 + L * y**2) / 2, ("L",)),
        2 * L * z,
    ),
    "forced by units": (
        Envelope(positive(c), (36 * c**2 * x**10,), ONE, c * x**6, ("c",)),
        36 * c ** fmpq(1, 3) * z ** fmpq(5, 3),
    ),
    "exponentials": (Envelope((), (call("sinh", x) ** 2,), ONE, call("cosh", x) - 1), 2 * z + z**2),
    "class": (Envelope(SMOOTH, (GRADIENT,), ONE, F, ("L",)), 2 * L * z),
    "several boundaries": (Envelope(ONE_POINT, (GRADIENT,), g1 * x, params=("mu", "L")), L**2 / mu),
    "dimension": (
        Envelope(nonnegative(d - 1), (d * x**2 + y**2 + d * c**2,), ONE, x**2 + y**2, ("c", "d"), frozenset("d")),
        d * z + d * c**2,
    ),
    "unknown sign": (Envelope((), (c * x**2,), x**2 + y**2, params=("c",)), call("abs", c)),
    "gap": (Envelope(positive(c, 1 - c), (x**2,), (1 - c) * x**2 + x**4, params=("c",)), 1 / (1 - c)),
    "ball": (
        Envelope((*positive(c), *nonnegative(c - (x**2 + y**2) ** HALF)), (x * y,), ONE, params=("c",)),
        c**2 / 2,
    ),
    "circle": (Envelope((compare(x**2 + y**2 - 1, "=="),), (3 * x + 4 * y,), ONE), num(5)),
    "curved edge": (Envelope(nonnegative(2 - x**4 - y**4), (x * y + x + y,), ONE), num(3)),
    "hessian": (
        Envelope((), (10 * u**2 + 16 * u * v + 10 * v**2,), u**2 + v**2, BOOTH, direction=("u", "v")),
        num(18),
    ),
    "never positive": (Envelope((), (-BOOTH,), ONE), ZERO),
    "empty region": (Envelope(positive(-1 - x**4), (x,), ONE), ZERO),
}


@pytest.mark.parametrize("name", EXACT)
def test_first_guess_is_the_exact_answer(name):
    envelope, expected = EXACT[name]
    assert same(first(envelope), expected)
    assert same(next(fitted(envelope, [])), expected)


UNBOUNDED = {
    "at a minimiser": Envelope(nonnegative(1 - x**4), (x**4,), 16 * x**6),
    "at an irrational point": Envelope(nonnegative(x, 2 - x), (ONE,), (x**2 - 2) ** 2),
    "under cancellation": Envelope((), (x**2 - 2 * x + 1,), x**4 - 4 * x**3 + 6 * x**2 - 4 * x + 1),
    "along a valley": Envelope((), (ROSENBROCK,), ROSENBROCK_SLOPE),
    "until overflow": Envelope((), (LOG_COSH,), call("tanh", x) ** 2),
    "on a level set": Envelope((), ((x * y - 1) ** 2 * (x**2 + y**2),), ONE, (x * y - 1) ** 2),
    "faster than powers": Envelope((), (call("exp", x),), ONE, x**2),
    "in a class": Envelope((*SMOOTH, *nonnegative(g1 * x - F)), (x**2,), g1 * x, params=("L",)),
}


@pytest.mark.parametrize("name", UNBOUNDED)
def test_no_guess_without_a_bound(name):
    assert first(UNBOUNDED[name]) is None


@pytest.mark.parametrize(("height", "best"), [(fmpq(242, 10), 35.29), (fmpq(1, 10**6), 1.254)])
def test_thin_valley_of_a_level_set(height, best):
    guess = first(Envelope(nonnegative(height - ROSENBROCK), (ROSENBROCK,), ROSENBROCK_SLOPE))
    assert best <= value(guess) <= 1.04 * best


def test_function_covers_a_grid_and_is_tight_at_its_focus():
    guess = first(Envelope((), (ROSENBROCK_SLOPE,), ONE, ROSENBROCK, focus=4))
    angles, levels = np.meshgrid(np.linspace(0, 2 * np.pi, 400), 4 * 10.0 ** np.arange(-6, 7))
    across = 1 + np.sqrt(levels) * np.cos(angles)
    points = np.array([across, across**2 + np.sqrt(levels) * np.sin(angles) / 10])
    slopes = compile_terms([ROSENBROCK_SLOPE], ["x", "y"])(points)[0].max(axis=1)
    bounds = compile_terms([guess], [z.value])(levels[None, :, 0])[0]
    assert (slopes <= bounds).all()
    assert bounds[6] <= 1.1 * slopes[6]
    assert value(guess, z=0) == 0


def test_later_guesses_are_larger_and_lose_their_roots():
    found = list(guesses(EXACT["two terms"][0], []))
    assert 3 <= len(found) <= 6
    assert all(value(later, z=1) > 12 for later in found[1:])
    assert all(term.args[1].value.q == 1 for term in subterms(found[-1]) if term.op == "pow")


def test_a_counterexample_reveals_a_spike():
    spike = 1 + 6 * call("exp", -(10**16) * (x - fmpq(7301, 1000)) ** 2)
    counterexamples = []
    candidates = guesses(Envelope((), (spike * x**2,), x**2 + y**2), counterexamples)
    assert value(next(candidates)) == 1
    counterexamples.append({"x": num(fmpq(7301, 1000)), "y": ONE})
    assert 7 <= value(next(candidates)) <= 7.3


def test_many_variables():
    chain = [var(f"w{place}") for place in range(20)]
    loss = sum(((a - b) ** 2 for a, b in zip(chain, chain[1:], strict=False)), chain[0] ** 2)
    smallest = 2 - 2 * np.cos(np.pi / 41)
    assert supremum(Envelope((), (sum(w**2 for w in chain),), loss)) == pytest.approx(1 / smallest, rel=1e-4)


def test_supremum():
    assert supremum(Envelope((), (call("sin", x) * x,), 1 + x**2)) == pytest.approx(0.4667, abs=1e-3)
    assert supremum(Envelope((), (x,), ONE)) == np.inf
    assert supremum(Envelope((), (-1 - x**2,), ONE)) == 0


def test_guesses_repeat():
    envelope = Envelope((), (ROSENBROCK_SLOPE,), ONE, ROSENBROCK)
    assert list(islice(guesses(envelope, []), 2)) == list(islice(guesses(envelope, []), 2))


def test_a_fresh_child_goes_on_with_the_same_guesses():
    def forgetful(subject, task):
        child_tasks._paused.clear()
        return task.run(subject)

    envelope = EXACT["two terms"][0]
    assert list(fit.guesses(envelope, [], forgetful)) == list(guesses(envelope, []))


def test_a_failed_child_ends_the_guesses():
    envelope = Envelope((), (ROSENBROCK_SLOPE,), ONE, ROSENBROCK)
    assert list(fit.guesses(envelope, [], lambda subject, task: Unknown("crashed"))) == []


def test_an_identity_does_not_import_numpy():
    script = (
        "import sys; from lyapsym.tactics.estimate.fit import *; from lyapsym.kernel.terms import *; x = var('x');"
        "print(next(guesses(Envelope((), (4 * x**2,), ONE, x**2), [], None)), 'numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "(mul 4 #level) False\n"
