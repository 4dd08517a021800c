from lyapsym.calculus.scalars import LEVEL
from lyapsym.logic import majorants
from tests.logic.bench import twin
from tests.logic.examples import (
    BOWL,
    NOISY,
)


@twin(majorants.majorant, BOWL, true=4, false="39/10")
def test_psi(bench, c):
    return "psi", c * LEVEL, ()


@twin(majorants.majorant, BOWL, true=2, false="19/10")
def test_rho(bench, c):
    return "rho", c, ()


@twin(majorants.majorant, NOISY, true=1, false="9/10")
def test_chi(bench, c):
    return "chi", c, ()


@twin(majorants.assumption, BOWL + "; psi(z) = {c}*z", true=4, false="39/10")
def test_an_assumption_stands_only_if_proved(bench, c):
    return ("psi",)


@twin(majorants.by_entries, "var x, y; F(x, y) = x^2 + y^2; Phi(x, y) = x^2 + x*y + y^2", true="16/5", false="5/2")
def test_the_entries_bound_the_hessian(bench, c):
    return (), c, ()
