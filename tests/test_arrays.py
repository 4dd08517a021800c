"""Arrays in, floats out."""

import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lyapsym
from lyapsym import SpecError, linear_model
from lyapsym.arrays import as_tables
from lyapsym.language.reader import parse_problem
from lyapsym.report.model import Formula, Guarantee
from lyapsym.simulate.instance import Instance
from lyapsym.simulate.subject import Subject

FIT = 'var w : vector(2)\nrandom x : vector(2), y ~ rows("train")\nf(w) = (dot(x, w) - y)^2/2\nstart w = [0, 0]'
ROWS = np.array([[0, 1, 2], [1, 0, 1], [1, 1, 3]])
X = np.random.default_rng(0).standard_normal((9, 2)).round(2)


def rows_of(table):
    return parse_problem(FIT, tables=as_tables({"train": table})).randoms[0].rows


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        ROWS.astype(np.float32),
        ROWS.tolist(),
        (ROWS[:, :2], ROWS[:, 2]),
        {"y": ROWS[:, 2], "x": ROWS[:, :2]},
        pd.DataFrame(ROWS),
        pd.DataFrame({"y": ROWS[:, 2], "height, cm": ROWS[:, 0], "width": ROWS[:, 1] > 0}, index=[7, 8, 9]),
        (pd.DataFrame(ROWS[:, :2], columns=["a", "b"]), pd.Series(ROWS[:, 2])),
    ],
)
def test_every_kind_of_table_gives_all_its_rows(table):
    assert np.array_equal(rows_of(table), ROWS)


def test_a_float_stands_for_the_decimal_that_it_prints_as():
    assert rows_of(np.array([[0.1, 1e-7, 3]], np.float32))[0] == (Fraction(1, 10), Fraction(1, 10**7), 3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"train": np.array([[1, np.nan, 2], [1, 2, 3]])}, "row 1, column 2: `nan` is not a number"),
        ({"train": np.array([[np.nan] * 3, [1, 2, 3]])}, "not a number"),
        ({"train": ROWS[:, :2]}, "has 2 columns"),
        ({"train": (ROWS[:, :2], [1, 2])}, "2 and 3 rows"),
        ({"train": [[1, 2, 3], [1]]}, "differ in length"),
        ({"train": np.empty((0, 3))}, "is empty"),
        ({"train": "train.csv"}, "is a str"),
        ({"test": ROWS}, "no table `train`"),
        (ROWS.tolist(), "maps each name"),
        (ROWS, "maps each name"),
    ],
)
def test_a_bad_table_is_bad_input(data, message):
    with pytest.raises(SpecError, match=message):
        lyapsym.check_text(FIT, data=data)


def test_a_certificate_is_for_its_own_table(tmp_path):
    (tmp_path / "fit.lyp").write_text(FIT)
    report = lyapsym.check_text(FIT, data={"train": ROWS}, certify=True)
    (tmp_path / "fit.json").write_text(json.dumps(report.certificate))
    verdicts = [
        lyapsym.verify(tmp_path / "fit.lyp", tmp_path / "fit.json", data={"train": k * ROWS}).verdict for k in (1, 9)
    ]
    assert verdicts[0] == "proved" != verdicts[1]


def test_settings_take_numpy_values():
    spec = "var w : vector(d)\nparam v : vector(d), c\nclaim norm(w - v)^2 + c >= norm(w)^2/2"
    for c, verdict in ((np.float32(25), "proved"), (np.float64(24.9), "refuted")):
        assert lyapsym.check_text(spec, settings={"d": np.int64(2), "v": np.array([3.0, 4]), "c": c}).verdict == verdict


def guarantee(bound, *conditions):
    return Guarantee(
        "gd", Formula("1/8"), "last_F", "always", Formula(bound), conditions=tuple(map(Formula, conditions))
    )


def test_a_guarantee_gives_floats_and_counts():
    assert float(guarantee("1").step) == 0.125
    assert guarantee("L*(1/2)^T").steps_for(1e-3, L=np.float64(2)) == 11
    assert guarantee("1/T", "T >= 50*log(T)").steps_for(0.5) == 283
    assert guarantee("1/100", "T >= 1100", "T <= 1200").steps_for(0.1) == 1100
    with pytest.raises(ValueError, match="never reaches"):
        guarantee("1/T + 1/10").steps_for(0.1)
    with pytest.raises(ValueError, match="depends on L"):
        float(Formula("1/L"))


@pytest.mark.parametrize(
    ("loss", "y", "expected"),
    [
        ("squared_error", X[:, 0], lambda u, y: (u - y) ** 2 / 2),
        ("huber", X[:, 0], lambda u, y: np.where(abs(u - y) <= 0.1, (u - y) ** 2 / 2, 0.1 * abs(u - y) - 0.005)),
        ("poisson", np.arange(9), lambda u, y: np.exp(u) - y * u),
        ("log_loss", np.array([*"abbababab"]), lambda u, y: np.logaddexp(0, np.where(y == "b", -u, u))),
        ("squared_hinge", X[:, 0] > 0, lambda u, y: np.maximum(0, 1 - np.where(y, u, -u)) ** 2),
    ],
)
def test_a_linear_model_has_the_loss_of_its_name(loss, y, expected):
    spec, (*w, b) = linear_model(X, y, loss, alpha=0.5), (0.3, -0.7, 0.2)
    problem = parse_problem(spec.text, tables=as_tables(spec.data))
    value = Instance(Subject(problem, lyapsym.Report("")), {}).objective(np.array([*w, b]))
    assert value == pytest.approx(expected(X @ w + b, y).mean() + 0.25 * np.dot(w, w))


def test_more_classes_get_the_softmax_loss():
    spec = linear_model(X, np.arange(9) % 3, "log_loss", None, fit_intercept=False)
    problem = parse_problem(spec.text, tables=as_tables(spec.data))
    assert Instance(Subject(problem, lyapsym.Report("")), {}).objective(np.zeros(6)) == pytest.approx(np.log(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((X, X[:, 0], "logloss"), "no loss"), ((X, X), "shapes"), ((X, X[:, 0], "log_loss"), "cannot classify")],
)
def test_a_linear_model_refuses(arguments, message):
    with pytest.raises(SpecError, match=message):
        linear_model(*arguments)


def test_the_notebook_trains_within_its_bound():
    cells = json.loads((Path(__file__).parents[1] / "examples" / "training.ipynb").read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0 and "real excess" in done.stdout, done.stderr


def test_the_lasso_takes_a_proximal_method_and_spares_the_intercept():
    y = X[:, 0] + 5
    found = lyapsym.check(linear_model(X, y, penalty="l1", alpha=10)).best("method")
    step, w, rows = float(found.tuned["eta"]), np.zeros(3), np.c_[X, np.ones(len(X))]
    for _ in range(found.steps_for(1e-6)):
        w -= step * rows.T @ (rows @ w - y) / len(y)
        w[:2] = np.sign(w[:2]) * np.maximum(abs(w[:2]) - 10 * step, 0)
    assert np.mean((rows @ w - y) ** 2) / 2 + 10 * abs(w[:2]).sum() - y.var() / 2 <= 1e-6
