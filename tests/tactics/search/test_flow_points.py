from itertools import islice

import numpy as np
import pytest

from lyapsym.tactics.search.flow_points import flow_points


def traced(start, gradient, hessian, count=600):
    with np.errstate(all="ignore"):
        points = flow_points(np.array(start), gradient, lambda columns: np.array([hessian(columns[:, 0])]))
        return np.array(list(islice(points, count)))


def test_the_flow_of_a_product_keeps_its_invariant_and_ends_at_a_zero():
    path = traced(
        [2.0, 1.0],
        lambda p: (p[0] * p[1] - 1) * p[::-1],
        lambda p: [[p[1] ** 2, 2 * p[0] * p[1] - 1], [2 * p[0] * p[1] - 1, p[0] ** 2]],
    )
    assert path[:, 0] ** 2 - path[:, 1] ** 2 == pytest.approx(3, abs=1e-4)
    assert path[-1].prod() == pytest.approx(1)


def test_a_stiff_bowl_takes_few_points():
    bends = np.array([1, 1e9])
    assert np.abs(traced([1.0, 1.0], lambda p: bends * p, lambda p: np.diag(bends), 300)[-1]).max() < 1e-8


def test_the_path_ends_where_the_gradient_does():
    path = traced([1.0], lambda p: 1 + np.sqrt(p), lambda p: [[0.5 / np.sqrt(p[0])]])
    assert np.isfinite(path).all()
    assert abs(path[-1, 0]) < 1e-3
