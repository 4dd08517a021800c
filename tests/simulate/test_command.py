import json
from dataclasses import replace
from pathlib import Path

import pytest

import lyapsym
from lyapsym import cli
from lyapsym.commands import simulate as command
from lyapsym.report.model import Formula
from lyapsym.simulate import drawing
from tests.catalog import path_of, report_of

BOWL = str(path_of("quartic-bowl"))


@pytest.fixture
def simulate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *argv: (cli.run(["simulate", *argv]), *capsys.readouterr())


@pytest.mark.parametrize("columns", [50, 80, 120])
def test_terminal_shows_runs_beside_bounds(simulate, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setattr(command, "run_all", lambda *_: [report_of("double-well")])
    status, output, errors = simulate(str(path_of("double-well")), "--steps", "100")
    assert (status, errors) == (0, "") and "\x1b" not in output and max(map(len, output.splitlines())) <= columns
    assert all(word in output for word in ("x = ", "delta = 0.1", "SGD", "observed", "bound", "ratio", "none broken"))
    assert ("•••" in output) == (columns >= 80)


def test_json_with_settings_and_a_plot(simulate):
    status, output, _ = simulate(str(path_of("stiff-family")), "--json", "--set=K=4", "--set=T=7", "--plot=out.svg")
    data = json.loads(output)
    assert (status, data["steps"], data["broken"], data["start"]) == (0, 7, False, {"x": 2, "y": 1})
    (best,) = (curve for curve in data["curves"] if curve["algorithm"] == "gd" and curve["guarantee"]["best"])
    step = best["steps"][0]
    assert best["times"] == [1, 2, 3, 4, 5, 6, 7] and max(best["ratios"]) <= 1
    assert best["observed"][0] == pytest.approx(2 * (1 - step) ** 2 + 2 * (1 - 4 * step) ** 2)
    assert Path("out.svg").read_bytes().startswith(b"<?xml")


def test_broken_bound_is_a_loud_fault(simulate, monkeypatch):
    report = report_of("quartic-bowl")
    wrong = tuple(replace(found, bound=Formula(f"({found.bound})/9")) for found in report.guarantees)
    monkeypatch.setattr(command, "run_all", lambda *_: [replace(report, guarantees=wrong)])
    status, output, errors = simulate(BOWL, "--steps", "10")
    assert status == 4 and "FAULT IN LYAPSYM" in output and "GD broke the bound" in errors


def test_start_outside_the_domain_is_run_and_keeps_the_status_of_check(simulate):
    Path("outside.lyp").write_text("var x\nF(x) = x^2\nPhi(x) = x^2\ng(z) = z\ndomain x > -1\nstart x = -2")
    status, output, _ = simulate("outside.lyp")
    assert status == 1 and "x = -2" in output and "Refuted: region" in output


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["missing.lyp"], "missing.lyp"),
        (["claims.lyp"], "nothing to simulate"),
        ([BOWL, "--steps", "0"], "steps must be from 1"),
        ([BOWL, "--runs", "1000000000"], "runs must be from 1"),
        ([BOWL, "--seed", "-1"], "seed must be"),
        ([BOWL, "--steps", "5", "--set", "T=6"], "contradicts"),
        ([BOWL, "--set", "k=1"], "no param or size"),
        ([BOWL, "--plot", "figure.gif"], ".pdf or .html"),
        ([BOWL, "--plot", "nowhere/figure.png"], "folder does not exist"),
    ],
)
def test_bad_input(simulate, argv, message):
    Path("claims.lyp").write_text("var x\nclaim x^2 >= 0")
    status, output, errors = simulate(*argv)
    assert (status, output) == (2, "") and message in errors


def test_missing_matplotlib_is_named(simulate, monkeypatch):
    monkeypatch.setattr(drawing, "find_spec", lambda name: None)
    status, _, errors = simulate(BOWL, "--plot", "figure.png")
    assert status == 2 and "pip install matplotlib" in errors


def test_python_function_with_a_potential_that_was_found():
    simulation = lyapsym.simulate_spec(path_of("from-scratch"), steps=20)
    assert simulation.report.functions["Phi"].origin == "found"
    assert [curve.status for curve in simulation.curves] == ["holds"] * len(simulation.report.guarantees)
