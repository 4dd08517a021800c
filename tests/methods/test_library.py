import json

import numpy as np
import pytest

import lyapsym
from lyapsym import cli
from lyapsym.language import library
from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem
from tests.methods.specs import HINGE, LASSO, ROWS, SQUARES, answer, at, proved

FORMS = [form for name in library.names() for form in library.forms(name)]
CLASS = """var x : vector(n)
param z : vector(n), eta, beta
assume 0 < eta < beta
F is strongly_convex(eta), smooth(beta)
minimizer z
start norm(x - z) <= 2
"""
A, Y = ROWS[:, :2], ROWS[:, 2]


@pytest.mark.parametrize("form", [x for x in FORMS if x.measures[0][1]], ids=lambda form: form.name)
def test_each_form_proves_its_first_theorem(form):
    report = answer(form.text.partition("\nshow ")[0] + "\nshow " + form.text.split("\nshow ")[1], certify=False)
    assert report.verdict == "proved"


def test_the_names_of_a_spec_and_of_a_method_stay_apart():
    found = proved(CLASS + "method nesterov")
    assert found.tuned["eta_"] == "1/beta"
    assert (found.order, found.bound) == ("linear", "(eta + beta)*4/2*(1 - sqrt(eta/beta))^T")


def test_the_option_replaces_a_method_and_what_speaks_of_it():
    own = CLASS + "state u = x\nnext x = x - grad(F(u))/beta\nnext u = x\ninvariant norm(u) >= 0\nmeasure F\n"
    assert proved(own, method="gd").tuned == {"eta_": "2/(eta + beta)"}


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        (HINGE + "method nesterov", "It needs `F` to be `smooth`"),
        (CLASS + "method svrg", "a sample loss `f`"),
        (CLASS + "method frank_wolfe", "a bounded `constraint` set"),
        (CLASS.replace("start", "#") + "method nesterov", "the distance from the start"),
        (SQUARES + "constraint w[1] >= 0\nmethod gd", "does not keep to a constraint set"),
    ],
)
def test_a_method_that_does_not_apply_says_what_is_missing(text, missing):
    report = answer(text)
    assert (report.verdict, report.guarantees) == ("unknown", ())
    assert missing in report.check("method").reason


@pytest.mark.parametrize(
    ("lines", "message"),
    [("method nestrov", "did you mean `nesterov`"), ("method gd\nstate u = x", "cannot stand beside `method`")],
)
def test_bad_input(lines, message):
    with pytest.raises(SpecError, match=message) as caught:
        parse_problem(CLASS + lines)
    assert caught.value.position.line > 6


def test_a_lasso_gets_the_proximal_method_and_its_run_obeys_the_bound():
    found, w, values = proved(LASSO), np.array([3.0, -2.0]), []
    eta = at(found.tuned["eta"], 1)
    for _ in range(400):
        w = w - eta * A.T @ (A @ w - Y) / 4
        w = np.sign(w) * np.maximum(abs(w) - eta / 2, 0)
        values.append(np.mean((A @ w - Y) ** 2) / 2 + abs(w).sum() / 2)
    assert found.order == "linear"
    assert all(values[k - 1] - values[-1] <= at(found.bound, k) for k in (1, 2, 5, 20, 60))


def test_a_hinge_loss_gets_the_subgradient_method():
    found = proved(HINGE)
    assert (found.measure, found.order) == ("best", "1/sqrt(T)")


def test_a_run_with_no_start_does_not_begin_at_the_minimizer():
    assert answer("var x\nF(x) = abs(x)").setting["start"] == ("x = 1",)


def test_a_smooth_loss_with_pieces_keeps_its_own_analysis():
    assert answer("var x\nF(x) = max(0, x)^2 + x^2\nstart x = 1").best("gd")


def test_the_command_lists_and_prints(capsys):
    assert cli.run(["methods"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == [form.name for form in FORMS]
    assert cli.run(["methods", "fista-convex"]) == 0
    assert parse_problem(capsys.readouterr().out).title == "FISTA on a convex loss"
    assert cli.run(["methods", "../catalog/double-well"]) == 2


def test_compare_ranks_by_work(tmp_path, monkeypatch):
    monkeypatch.setattr(library, "names", lambda: ["frank_wolfe", "gd", "ogm", "subgradient"])
    (tmp_path / "rows.lyp").write_text(SQUARES + "method svrg\nmeasure E[F]\n")
    found = lyapsym.compare(tmp_path / "rows.lyp", target=1e-4, timeout=300)
    assert [row.method for row in found.rows] == ["gd", "ogm"]
    assert found.best.work == len(ROWS) * found.best.steps
    assert (
        at(found.best.guarantee.bound, found.best.steps) <= 1e-4 < at(found.best.guarantee.bound, found.best.steps - 1)
    )
    assert json.loads(found.to_json())["others"]["subgradient"].startswith("It needs `F` to be `lipschitz`")
    assert "--method gd" in str(found)


def test_a_setting_that_depends_on_T_has_no_fraction_within_a_fraction():
    assert proved(HINGE + "method sgd").tuned["eta"].count("/") == 1
