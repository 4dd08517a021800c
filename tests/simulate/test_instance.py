import numpy as np
import pytest
from numpy.linalg import det, eigvalsh, inv, norm

from lyapsym.language.problem import Expr
from lyapsym.simulate.instance import Field
from tests.simulate.specs import instance_of

HEAD = "var x\nvar w : vector(3)\nvar S : symmetric(3)\nvar A : matrix(3, 2)\n"
FORMULAS = {
    "x^3/(1 + x) - 2^x + pi": lambda x, w, S, A: x**3 / (1 + x) - 2**x + np.pi,
    "sqrt(x) + exp(-x)*log(x) + sin(x)*cos(x)": lambda x, *_: x**0.5 + np.exp(-x) * np.log(x) + np.sin(2 * x) / 2,
    "tan(x/9)*atan(x) + sinh(x)*tanh(x)/cosh(x)": lambda x, *_: np.tan(x / 9) * np.arctan(x) + np.tanh(x) ** 2,
    "min(x, w[1], 9) + 2*max(x, w[2]) + abs(w[3])": lambda x, w, *_: min(x, w[0]) + 2 * max(x, w[1]) + abs(w[2]),
    "if(0 < x < 99, x^2, sqrt(-x)) + if(x < 0, log(-x), w[1])": lambda x, w, *_: x**2 + w[0],
    "dot(w, S*w)*x + norm(transpose(A)*w/x)": lambda x, w, S, A: w @ S @ w * x + norm(A.T @ w / x),
    "norm(outer(w, A[2]) - x*A) + A[3, 1]": lambda x, w, S, A: norm(np.outer(w, A[1]) - x * A) + A[2, 0],
    "trace(S^3 + S^-2 + S^0) + det(S + I(3))": lambda x, w, S, A: (
        np.trace(S @ S @ S + inv(S @ S)) + 3 + det(S + np.eye(3))
    ),
    "lambda_max(S) - 3*lambda_min(S)": lambda x, w, S, A: eigvalsh(S)[-1] - 3 * eigvalsh(S)[0],
    "norm(inv([[x, 1], [w[1], 9]])*A[1])": lambda x, w, S, A: norm(inv([[x, 1], [w[0], 9]]) @ A[0]),
    "det([[x, 1], [w[1], w[2]]])": lambda x, w, *_: x * w[1] - w[0],
}


def differences(field, instance):
    shifts = 1e-6 * instance.packing.projected(np.eye(instance.packing.size))
    return (field(instance.start + shifts) - field(instance.start - shifts)) / 2e-6


@pytest.mark.parametrize("formula", FORMULAS)
@np.errstate(all="ignore")
def test_values_match_numpy_and_gradients_match_differences(formula):
    instance = instance_of(f"{HEAD}F(x, w, S, A) = {formula}")
    values = [instance.values[name].squeeze() for name in "xwSA"]
    assert instance.objective(instance.start) == pytest.approx(FORMULAS[formula](*values))
    gradients = instance.objective.gradient(np.tile(instance.start, (2, 5, 1)))
    assert gradients[1, 4] == pytest.approx(differences(instance.objective, instance), abs=1e-5)


@np.errstate(all="ignore")
def test_squared_norm_has_a_gradient_at_zero():
    assert instance_of("var w : vector(3)\nF(w) = norm(w)^2").objective.gradient(np.zeros(3)).tolist() == [0, 0, 0]


def test_a_mean_captures_no_noise_from_its_argument():
    instance = instance_of("var x\nrandom e ~ choice(-1, 1)\nlet h(u) = E[u*e]\nf(x) = (x - e)^2\nstart x = 1")
    assert [instance.number(instance.subject.read(text)) for text in ("E[F(e)]", "E[h(e)]")] == [2, 0]


def test_derivatives_inside_formulas():
    instance = instance_of("var x, y\nF(x, y) = x^2*y + y^3\nPhi(x, y) = norm(grad(F))^2\nstart x = 1, y = 2")
    potential = Field(instance, instance.subject.functions["Phi"])
    assert potential(instance.start) == pytest.approx(4**2 + 13**2)
    assert potential.gradient(instance.start) == pytest.approx(differences(potential, instance))
    assert instance.value(instance.subject.read("hess(F)"))[0] == pytest.approx(np.array([[4, 2], [2, 12]]))


@pytest.mark.parametrize(
    "lines",
    [
        "random a : vector(d) ~ normal\nf(w) = (dot(a, w)^2 - 1)^2",
        "random e ~ uniform(1, 3)\nf(w) = e^2*norm(w)^2",
        "random e, k ~ choice(1, 2, 6)\nf(w) = (e*norm(w)^2 - k)^2",
        "random e, k ~ choice([1, 2], [3, -1])\nf(w) = (e*norm(w)^2 - k)^2",
        "random Z : symmetric(2) ~ normal\nf(w) = norm(Z*[1, 2])^2*norm(w)^2",
    ],
)
def test_objective_is_the_mean_of_the_draws(lines):
    instance = instance_of(f"var w : vector(d)\n{lines}")
    sample = Field(instance, Expr("apply", instance.subject.objective.args, "f"), instance.noise.names)
    points, draws = np.tile(instance.start, (100_000, 1)), instance.noise.draw(np.random.default_rng(0), (100_000, 1))
    for observed, mean in (
        (sample(points, *draws), instance.objective(instance.start)),
        (sample.gradient(points, *draws), instance.objective.gradient(instance.start)),
    ):
        assert np.all(np.abs(observed.mean(0) - mean) < 5 * observed.std(0) / np.sqrt(len(observed)))


@pytest.mark.parametrize("minimum", ["3", "unknown"])
def test_minimum_is_taken_off(minimum):
    instance = instance_of(f"var x\nF(x) = (x - 1)^2 + 3\nminimum {minimum}\nstart x = 3")
    assert instance.objective(instance.start) == pytest.approx(4)
