import xml.etree.ElementTree as ElementTree
from fractions import Fraction

import pytest
from matplotlib.figure import Figure

from lyapsym.language.reader import parse_problem
from lyapsym.report.comparison import Comparison, Row
from lyapsym.report.model import Check, Formula, Guarantee, Report, Target, Witness
from lyapsym.simulate import ranking
from lyapsym.simulate.contours import draw_landscape
from lyapsym.simulate.sweep import sweep
from lyapsym.simulate.worst_case import worst_cases
from tests.simulate.specs import promised, simulated

TITLE = r"<b>50% of $\frac{x$ [bold]"
LINE = f'title "{TITLE}"\nvar x\nF(x) = x^2\nPhi(x) = x^2\ndomain x > -1/2\nstart x = 1\n'
PLANE = "var w : vector(2)\nF(w) = norm(w)^2\nPhi(w) = F(w)\ndomain w[1] > -1/2\nstart w = [1, 1]\n"
DESCENT = promised("gd", "1/4", "last_F", "2/4^T")


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("PDF", b"%PDF")])
def test_formats(tmp_path, suffix, magic):
    simulated(LINE + "step 5", steps=1000).plot(tmp_path / f"figure.{suffix}")
    assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(magic)


def test_title_stays_text(tmp_path):
    simulation = simulated(LINE, DESCENT)
    simulation.plot(tmp_path / "figure.svg")
    assert not any(element.tag.endswith("}b") for element in ElementTree.parse(tmp_path / "figure.svg").iter())
    assert r"50% of $\frac{x$ [bold]" in (tmp_path / "figure.svg").read_text(encoding="utf-8")
    assert TITLE in str(simulation)


@pytest.mark.parametrize(("text", "witness", "place"), [(LINE, {"x": "3"}, [3, 9]), (PLANE, {"w": "[3, 4]"}, [3, 4])])
def test_landscape_shows_domain_level_set_path_and_witness(text, witness, place):
    check = Check("A1", "refuted", "", witness=Witness({name: Formula(value) for name, value in witness.items()}))
    axes = Figure().add_subplot()
    draw_landscape(axes, simulated(text, DESCENT, checks=(check,)))
    labels = {label.get_text() for label in axes.get_legend().get_texts()}
    assert labels >= {"Gradient flow", "GD", "start", "minimiser", "outside the domain", r"$\Phi \leq \Phi_0$"}
    (marker,) = (line for line in axes.lines if line.get_label() == "witness against A1")
    assert marker.get_xydata().tolist() == [place] and axes.get_xlim()[1] > 3 and axes.get_ylim()[1] > place[1]


def test_the_sweep_finds_the_best_real_step_and_those_that_fail():
    simulation = simulated(LINE, promised("gd", "1/20", "last_F", "0.81^T"))
    found = sweep(simulation, simulation.curves[-1])
    assert found.proved == 0.05 and 0.4 < found.best < 0.6
    assert all((value == float("inf")) == (step > 1) for step, value in zip(found.steps, found.values, strict=True))


def test_a_step_that_depends_on_the_length_gets_a_whole_curve():
    curve = simulated(LINE, promised("gd", "1/T", "last_F", "1", "T >= 200"), steps=1000).curves[-1]
    assert len(curve.times) >= 10 and curve.whole[0][0] == 1 and curve.whole[1][-1] == curve.observed[-1]


@pytest.mark.parametrize("rest", ["", "\nnext w = w - grad(F)\nshow F <= 1"])
def test_the_refuting_function_is_drawn_through_its_witness(rest):
    text = "var w : vector(d)\nparam v : vector(d)\nF is convex\nminimizer v\nPhi(w) = F"
    values = {"d": Formula("2"), "v": Formula("[1, 0]"), "w": Formula("[4, 4]")}
    check = Check("A1", "refuted", "", witness=Witness(values, member=Formula("norm(w - v)^4")))
    (case,) = worst_cases(parse_problem(text + rest), Report("", checks=(check,)))
    assert case.witness == (5, 625) and case.values == pytest.approx(case.places**4)


def test_the_figure_goes_into_the_report(tmp_path):
    simulated(LINE, DESCENT).plot(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("Answer") < page.index("data:image/svg+xml") < page.index("Setting") and "<b>50%" not in page


def test_compared_methods_are_drawn_together_against_their_work():
    def row(name, bound, steps, samples):
        target = Target(Formula("1/1000"), steps, None, samples) if steps else None
        found = Guarantee("method", None, "last", "always", Formula(bound), target=target, quantity=Formula("F"))
        return Row(name, Report("", guarantees=(found,)))

    rows = row("fast", "(1/2)^T", 10, 400), row("slow", "1/T", 1000, 1000), row("open", "L/T", None, None)
    axes, comparison = Figure().add_subplot(), Comparison("$a", Fraction(1, 1000), rows, (), True)
    ranking.draw_ranking(axes, comparison)
    ends = {line.get_label(): line.get_xydata()[-1].tolist() for line in axes.lines[:-1]}
    assert ends == {"fast": [400, 2**-10], "slow": [1000, 0.001]}
    assert ranking.render(comparison, "png").startswith(b"\x89PNG")
