import pytest

import lyapsym
from lyapsym.language.reader import read_problem
from lyapsym.simulate.subject import Subject

WELL = "var x\nF(x) = (x^2 - 1)^2\nstart x = 2\n"


def verdicts(report):
    return {check.id: check.verdict for check in report.checks}


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("var x\nparam a\nassume a > 0\nF(x) = a*x^2\nstep 1/sqrt(T)\nstart x = 1", {"a": "1/2", "T": 100, "Phi0": 3}),
        ("var w : vector(d)\nparam v : vector(d), z\nF(w) = z*norm(w - v)^2", {"v": 0, "z": 3}),
        ("var w : vector(d)\nparam v : vector(d)\nF(w) = norm(w - v)^2\nset d = 2", {"v": "[1, 2]"}),
    ],
)
def test_settings_are_written_in(text, settings):
    first = lyapsym.check_text(text, settings=settings)
    assert first.verdict == "proved"
    for repeated in ({}, settings):
        again = lyapsym.check_text(first.completed_spec, settings=repeated)
        assert verdicts(again) == verdicts(first)
        assert sorted(again.setting["set"]) == sorted(first.setting["set"])
        assert again.best("gd").bound == first.best("gd").bound
        assert again.completed_spec == first.completed_spec


@pytest.mark.parametrize(
    ("text", "comment"),
    [
        ("var x\nF(x) = x^2\nR(x, t) = x^2*exp(-5*t)", "# g(z) = z  # left out, as admissible is not proved"),
        ("var x\nF(x) = x^2 + x^4\nstart x = 2\nrho(z) = 1/1000", "A2 is not proved with this potential"),
        ("var x\nlet psi(u) = u^2\nF(x) = psi(x)\nstart x = 1", "# psi(z) = 4*z  # left out, as a `let` has this name"),
        (WELL + "claim x > 0", "claim.1 is about the whole domain"),
    ],
)
def test_a_line_that_would_change_a_verdict_is_a_comment(text, comment):
    first = lyapsym.check_text(text)
    assert comment in first.completed_spec
    assert verdicts(lyapsym.check_text(first.completed_spec)) == verdicts(first)


def test_a_simulation_keeps_a_domain_that_is_left_out(tmp_path):
    (tmp_path / "well.lyp").write_text(WELL + "claim x > 0\nset T = 7")
    simulation = lyapsym.simulate_spec(tmp_path / "well.lyp")
    subject = Subject(read_problem(tmp_path / "well.lyp"), simulation.report)
    assert len(subject.problem.domain) == len(simulation.report.found_domain) > 0
    assert "T" in simulation.report.best("gd").bound
    assert not simulation.broken
