import io
import json
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from lyapsym.language.errors import harmless
from lyapsym.report import formats, terminal
from lyapsym.report.model import Equation, Formula, Section
from tests.report.samples import HOSTILE, HOSTILE_REPORT, PROVED, REFUTED


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def test_json_has_the_promised_keys():
    data = json.loads(REFUTED.render("json"))
    assert (data["schema"], data["verdict"], data["guarantees"]) == (1, "refuted", [])
    assert data["functions"]["chi"] is None
    assert data["checks"][0]["witness"] == {"x": "1/2", "y": "sqrt(2)"}
    assert data["checks"][1]["witness"] is None
    guarantee = json.loads(PROVED.render("json"))["guarantees"][2]
    assert (guarantee["step"], guarantee["conditions"]) == ("4096/1234567", ["Phi0 < 9/16"])


@pytest.mark.parametrize("columns", [40, 80, 120])
def test_text_fits_the_terminal(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    for report in (PROVED, REFUTED, HOSTILE_REPORT):
        assert max(map(cell_len, terminal.render(report, True, io.StringIO()).splitlines())) <= columns


def test_text_shows_the_best_guarantee_with_its_conditions_and_trust():
    text = PROVED.render()
    for expected in ("η = 4096/1234567 = 0.003317…", "Φ₀ < 9/16", "1,757 steps", "at least 1 − δ", "Trusts z3"):
        assert expected in text
    for detail in ("η = 1/38", "(m² − 1)² + 2m²"):
        assert detail not in text
        assert detail in PROVED.render(verbose=True)


def test_text_explains_a_failure():
    text = REFUTED.render()
    for expected in ("x = 1/2", "F = L·x²/2", "psi(z) = 2*L*z", "`--set d=3`", "found nothing", "Verdict: refuted"):
        assert expected in text


def test_a_theorems_constant_is_told_apart_from_the_specs_own():
    text = replace(PROVED, setting={"param": ("mu",)}, steps_name="T_").render(verbose=True)
    for expected in ("μ′ = 5", "η·μ′/2", "F(w_T′)"):
        assert expected in text


def test_an_assumption_that_a_setting_has_settled_is_left_out():
    text = replace(REFUTED, setting={"param": ("r",), "assume": ("2e3 > 0", "r > 0")}).render()
    assert "Fix any r ∈ ℝ with r > 0." in text


def test_colour_is_for_terminals_that_want_it(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[" in terminal.render(PROVED, stream=Terminal())
    assert "\x1b" not in terminal.render(PROVED, stream=io.StringIO())
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in terminal.render(PROVED, stream=Terminal())


@pytest.mark.parametrize("name", formats.FORMATS)
def test_no_format_passes_control_codes_on(name):
    assert not re.search("[\x1b\u202e]", HOSTILE_REPORT.render(name, verbose=True))


def test_a_hostile_title_stays_text():
    assert "[bold]x[/bold]" in HOSTILE_REPORT.render()
    for html in (HOSTILE_REPORT.render("html"), MarkdownIt().render(HOSTILE_REPORT.render("markdown"))):
        page = Page(html)
        assert harmless(HOSTILE) in page.texts
        assert "script" not in page.tags
        assert not page.attributes & {"src", "href"}


@pytest.mark.parametrize("name", formats.DOCUMENTS)
def test_a_document_states_only_what_is_proved(name):
    assert "GD contraction" in PROVED.render(name) and "GD descent" not in PROVED.render(name)
    assert "GD descent" in PROVED.render(name, verbose=True)
    assert "GD contraction" not in REFUTED.render(name)
    assert "Derivation" not in REFUTED.render(name)


def test_a_notebook_gets_a_fragment():
    tags = Page(PROVED._repr_html_()).tags
    assert "math" in tags
    assert "body" not in tags


def test_a_huge_formula_is_abridged():
    function = replace(PROVED.functions["g"], formula=" + ".join(f"z^{power}" for power in range(20000)))
    assert len(replace(PROVED, functions={"g": function}).render("latex")) < 20000


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    everything = replace(REFUTED, title="".join(map(chr, [*range(32, 0x400), *range(0x2000, 0x2300)])))
    source = formats.render([PROVED, everything, HOSTILE_REPORT], "latex", verbose=True)
    (tmp_path / "report.tex").write_text(source, encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "report.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]


@pytest.mark.parametrize("name", ["text", *formats.DOCUMENTS])
def test_the_answer_comes_first(name):
    for report, first in ((PROVED, "1,757"), (REFUTED, "2*L*z")):
        text = report.render(name)
        assert text.index("Answer") < text.index(first) < text.index("Setting") < text.index("Checks")


def test_a_page_charts_a_bound_that_is_a_function_of_the_steps():
    numeric = replace(PROVED.guarantees[2], bound=Formula("(99/100)^T"), conditions=())
    assert "polyline" in Page(replace(PROVED, guarantees=(numeric,)).render("html")).tags
    assert "svg" not in Page(PROVED.render("html")).tags


def test_a_shared_lemma_is_printed_once_and_cited_by_its_number():
    lemma = Section("key", ("For all `x`,", Equation("x^2 >= 0", "<b>")), ("Plain.",))
    told = (replace(x, derivation=(lemma, Section("Proof", ("By [[key]].",)))) for x in PROVED.guarantees)
    report = replace(PROVED, guarantees=tuple(told))
    assert (report.render("markdown").count("**Lemma 1**"), report.render("markdown").count("By Lemma 1.")) == (1, 3)
    assert "(<b>)" in Page(report.render("html")).texts
