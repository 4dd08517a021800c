import numpy as np
import pytest
from scipy.optimize import linprog

from lyapsym.tactics.estimate.covering import cover


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_a_general_solver(seed):
    matrix = np.exp(2 * np.random.default_rng(seed).normal(size=(40, 12)))
    with np.errstate(all="ignore"):
        amounts = cover(matrix)
    assert (matrix @ amounts >= 1 - 1e-9).all()
    assert amounts.sum() == pytest.approx(linprog(np.ones(12), -matrix, -np.ones(40)).fun)


def test_recovers_a_polynomial_over_sixty_decades():
    levels = np.geomspace(1e-30, 1e30, 2001)[:, None]
    costs = (np.array([[0.5], [2]]) ** np.arange(4)).mean(axis=0)
    with np.errstate(all="ignore"):
        amounts = cover(levels ** np.arange(4) / costs / (2 + 5 * levels**2))
    assert amounts / costs == pytest.approx([2, 0, 5, 0], abs=0.05)
