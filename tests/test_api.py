import json
import os
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
import sympy

import lyapsym
from lyapsym.language.files import read_text

BOWL = """
var x
param a
assume a > 0
F(x) = a*x^2/2
Phi(x) = F(x)
g(z) = 2*a*z
psi(z) = 2*a*z
rho(z) = a
start x = 1
"""


def test_text_gives_a_report_with_sympy_expressions():
    report = lyapsym.check_text(BOWL)
    a, x = sympy.symbols("a x")
    assert report.check("admissible").verdict == "proved"
    assert report.functions["Phi"].formula.sympy == a * x**2 / 2
    assert report.best("gd").step.sympy == 1 / a
    assert report.best("sgd") is None
    assert pickle.loads(pickle.dumps(report)).best("gd").step.sympy == 1 / a


def test_settings_and_a_target_take_numbers():
    report = lyapsym.check_text(BOWL, settings={"a": Fraction(1, 4)}, target=1e-6)
    assert report.best("gd").step.sympy == 4
    assert report.best("gd").target.accuracy.sympy == sympy.Rational(1, 10**6)


def test_a_refutation_is_a_report_and_bad_input_is_an_exception(tmp_path):
    witness = lyapsym.check_text("var x\nclaim x^2 >= x").check("claim.1").witness
    assert 0 < witness.values["x"].sympy < 1
    with pytest.raises(lyapsym.SpecError):
        lyapsym.check(tmp_path / "missing.lyp")


def test_a_spec_gets_its_own_symbols_back():
    x, z, mu = *sympy.symbols("x z", real=True), sympy.Symbol("μ", positive=True)
    report = lyapsym.check(lyapsym.Spec(variables=[x], F=mu * x**2 / 2, Phi=x**2 / 2, g=2 * z, start={x: 1}))
    assert report.best("gd").step.sympy == 1 / mu


def test_a_certificate_verifies_for_its_own_spec_only(tmp_path):
    spec, certificate = tmp_path / "bowl.lyp", tmp_path / "bowl.json"
    spec.write_text(BOWL)
    certificate.write_text(json.dumps(lyapsym.check(spec, certify=True).certificate))
    assert lyapsym.verify(spec, certificate).verdict == "proved"
    spec.write_text(BOWL.replace("rho(z) = a", "rho(z) = a/2"))
    assert lyapsym.verify(spec, certificate).verdict == "refuted"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_an_unguarded_script_that_forks(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, lyapsym\n"
        "def show(): print(lyapsym.check_text('var x\\nclaim x^2 >= 0').verdict, flush=True)\n"
        "show()\n"
        "if os.fork(): os.wait()\n"
        "show()\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stdout) == (0, "proved\n" * 3)


MEAN = 'random x, y ~ rows("data.csv")\nvar w\nf(w) = (x*w - y)^2/2\nstart w = 0'


def test_data_comes_from_the_folder_of_the_call(tmp_path, monkeypatch):
    for x in (1, 10):
        (tmp_path / str(x)).mkdir()
        monkeypatch.chdir(tmp_path / str(x))
        Path("data.csv").write_text(f"x,y\n{x},{x}\n")
        assert lyapsym.check_text(MEAN).best("gd").step.sympy == sympy.Rational(1, x**2)


def test_a_simulation_reads_its_data_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("x,y\n2,2\n")
    Path("mean.lyp").write_text(MEAN)

    def read_and_remove(path, *rest):
        text = read_text(path, *rest)
        path.unlink()
        return text

    monkeypatch.setattr("lyapsym.language.distributions.read_text", read_and_remove)
    assert lyapsym.simulate_spec("mean.lyp", settings={"T": 5}, runs=2).report.best("gd").step == "1/4"


def test_the_report_says_which_column_went_to_which_name(tmp_path):
    (tmp_path / "data.csv").write_text("Trial,,\n,Y,length_1\n,kg,cm\n0,1,1\n1,2,2\n")
    report = lyapsym.check_text(MEAN, folder=tmp_path)
    said = "is column 2 (Y). Not used: column 1. Skipped as titles, units or comments: lines 1, 3."
    for form in ("text", "markdown", "html", "latex"):
        assert said in " ".join(report.render(form).replace("\\", "").split())
    (data,) = json.loads(report.render("json"))["data"]
    assert data["columns"] == {"x": [{"number": 3, "heading": "length_1"}], "y": [{"number": 2, "heading": "Y"}]}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_that_nobody_writes_to_does_not_hold_the_interpreter(tmp_path):
    for name in ("pipe.lyp", "data.csv"):
        os.mkfifo(tmp_path / name)
    script = f"""
import lyapsym
print(lyapsym.check("pipe.lyp", timeout=0.2).verdict)
for call in (lambda: lyapsym.simulate_spec("pipe.lyp", timeout=0.2), lambda: lyapsym.check_text({MEAN!r})):
    try:
        call()
    except lyapsym.SpecError as error:
        print(error.message)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, timeout=60)
    assert output.decode().splitlines() == [
        "unknown",
        "'pipe.lyp' could not be read within 0.2 s",
        "`data.csv` is a folder, a pipe or a device",
    ]


def test_a_bound_that_does_not_fall_is_shown_as_such():
    report = lyapsym.check_text("var x\nF(x) = x^2\nPhi(x) = x^2\ng(z) = z\nstep 1/(2*T)")
    assert "does not fall to 0" in report.render("text", verbose=True)
