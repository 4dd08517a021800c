import numpy as np
import pytest
from numpy.linalg import eigvalsh, norm

from lyapsym.language.problem import SpecError
from lyapsym.report.model import Check, Formula, Witness
from tests.simulate.specs import curve_of, instance_of, promised, simulated

BOWL = "var w : vector(d)\nF(w) = norm(w)^2/2\nPhi(w) = F(w)\n"


@pytest.mark.parametrize("seed", range(3))
def test_picks_satisfy_the_spec_and_are_not_degenerate(seed):
    lines = """
        param v : vector(d)
        param A : symmetric(d)
        param B : matrix(m, d)
        param mu, L
        assume 0 < mu <= L, norm(v) == 1, m > d, d >= 5
        assume mu*I(d) <= A, A <= L*I(d), transpose(B)*B >= mu*I(d)
        domain dot(w, v) > 0
        start norm(w - v) <= 1/100
    """
    simulation = simulated(BOWL + lines, seed=seed)
    d, m, v, A, B, mu, L = (simulation.values[name] for name in ("d", "m", "v", "A", "B", "mu", "L"))
    assert m > d >= 5 and B.shape == (m, d) and norm(v) == pytest.approx(1, abs=1e-13)
    assert 0 < mu < eigvalsh(A)[0] <= eigvalsh(A)[-1] < L and (A == A.T).all() and eigvalsh(B.T @ B)[0] > mu
    assert 1e-3 < norm(simulation.start["w"] - v) <= 0.01


def test_start_meets_the_conditions_of_a_guarantee():
    simulation = simulated(BOWL, promised("gd", "1/2", "last_F", "Phi0/4^T", conditions=["Phi0 < 1/1000"]))
    assert curve_of(simulation, "gd").status == "holds" and 0 < norm(simulation.start["w"]) ** 2 / 2 < 1e-3


def test_start_respects_a_level_that_is_set():
    assert norm(simulated(BOWL, settings={"Phi0": "1e-4"}).start["w"]) ** 2 / 2 <= 1e-4


def test_guarantee_whose_condition_fails_is_not_compared():
    simulation = simulated(BOWL + "start norm(w) == 2", promised("gd", "1/2", "last_F", "0", conditions=["Phi0 < 1"]))
    assert curve_of(simulation, "gd").status == "inapplicable" and not simulation.broken
    assert "not run, as it needs Phi0 < 1" in str(simulation)


def test_params_are_those_of_a_witness():
    witness = Witness({"x": Formula("1"), "K": Formula("1001")})
    checks = (Check("A1", "refuted", "", witness=witness),)
    assert simulated("var x\nparam K\nF(x) = K*x^2", checks=checks).values["K"] == 1001


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BOWL + "param a\nassume a^2 < 0", "`assume`"),
        (BOWL + "start norm(w) < -1", "`start`"),
        ("var x\nF is smooth(1), pl(2)", "member of the class"),
    ],
)
def test_failure_to_pick_names_its_cause(text, cause):
    with pytest.raises(SpecError, match=cause):
        simulated(text, size=1)


CLASSES = {
    "convex, smooth(3)": lambda F, slope, u, low, high: low >= -1e-6 and high <= 3 + 1e-6,
    "strongly_convex(1), smooth(5)": lambda F, slope, u, low, high: low >= 1 - 1e-6 and high <= 5 + 1e-6,
    "convex, lipschitz(2)": lambda F, slope, u, low, high: low >= -1e-6 and norm(slope) <= 2,
    "star_convex, smooth(1)": lambda F, slope, u, low, high: slope @ u >= F and max(-low, high) <= 1 + 1e-6,
    "pl(1/10), smooth(2)": lambda F, slope, u, low, high: slope @ slope >= F / 5 and max(-low, high) <= 2 + 1e-6,
    "one_point_convex(1), generalized_smooth(9, 1)": lambda F, slope, u, low, high: slope @ u >= u @ u and high < 9.01,
    "quadratic_growth(2)": lambda F, slope, u, low, high: u @ u <= F * (1 + 1e-9),
}


@pytest.mark.parametrize("classes", CLASSES)
def test_members_are_in_their_class(classes):
    generator, profiles = np.random.default_rng(1), set()
    for seed in range(8):
        instance = instance_of(f"var w : vector(d)\nparam v : vector(d)\nF is {classes}\nminimizer v", seed)
        F, v = instance.objective, instance.values["v"].ravel()
        profiles.add(instance.member.profile.name)
        assert F(v) == 0 and np.ptp(instance.member.curvatures) > 0
        for u in generator.standard_normal((12, 3)) * np.geomspace(0.05, 20, 12)[:, None]:
            slope = (F(v + u + 1e-6 * np.eye(3)) - F(v + u - 1e-6 * np.eye(3))) / 2e-6
            assert F.gradient(v + u) == pytest.approx(slope, abs=1e-4)
            low, *_, high = eigvalsh(F.bend(v + u, np.eye(3)))
            assert CLASSES[classes](F(v + u), F.gradient(v + u), u, low, high)
    assert len(profiles) > 1 or "lipschitz" in classes


def test_member_meets_assumptions_on_the_vars():
    instance = instance_of("var w : vector(d)\nF is convex\nassume norm(grad(F))^2 <= F")
    points = np.random.default_rng(0).standard_normal((50, 3))
    assert (norm(instance.objective.gradient(points), axis=-1) ** 2 <= instance.objective(points)).all()
