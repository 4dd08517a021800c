"""Made-up reports that use every field. Their mathematics is only there to be typeset."""

from dataclasses import replace

from lyapsym.report.model import Check, Formula, Function, Guarantee, Repair, Step, Target, Witness
from lyapsym.report.printable import Report

HOSTILE = r"<script>alert(1)</script> \input{x} 100% $a$ [bold]x[/bold] #_^~& `t` é Łß ∇ 漢😀 " + "\x1b[31m\u202e\n"


def function(head, formula, origin="declared"):
    return Function(head, Formula(formula), origin)


PROVED = Report(
    "phase.lyp",
    "Phase retrieval",
    setting={
        "var": ("w : vector(d)",),
        "param": ("v : vector(d)", "sigma", "L0"),
        "random": ("a : vector(d) ~ normal", "e ~ uniform(-1, 1)"),
        "let": ("m = dot(w, v)",),
        "assume": ("norm(v) == 1", "0 < sigma <= L0"),
        "domain": ("m > 0",),
        "start": ("norm(w) <= 1", "m >= 1/2"),
    },
    functions={
        "F": function("F(w)", "(3*norm(w)^4 + 3 - 2*norm(w)^2 - 4*m^2)/2", "derived"),
        "f": function("f(w)", "(dot(a, w)^2 - dot(a, v)^2)^2/2 + sigma*e*w[1]"),
        "R": function("R(w, t)", "F(w)*(1 + 1/m^2)*exp(-4*t)"),
        "Phi": function("Phi(w)", "F(w)*(1 + 1/m^2)/4", "derived"),
        "grad_Phi": function("grad(Phi)", "(1 + 1/m^2)*grad(F)/4 - F(w)*v/(2*m^3)", "derived"),
        "g": function("g(z)", "z"),
        "psi": function("psi(z)", "32*z + 24*z^(3/2)", "found"),
        "rho": function("rho(z)", "if(z < 1, 12, 12 + 123457*sqrt(z)/1024)", "found"),
    },
    checks=(
        Check("objective", "assumed", "`F` is C¹ and `F >= 0`"),
        Check(
            "admissible",
            "proved",
            "`dot(grad(Phi), grad(F)) >= g(F)`",
            "a sum of squares",
            certified=True,
            facts=("`norm(grad(F))^2 <= 2*L0*F`",),
            steps=(Step("`D >= F`", "sum of squares", True, "`D - F = (m^2 - 1)^2 + 2*m^2`"),),
        ),
        Check("A2", "proved", "`norm(hess(Phi)) <= rho(Phi)`", "decided exactly"),
        Check("A3", "proved", "`E[norm(grad(f) - grad(F))^2] <= chi(F)`", certified=True),
    ),
    guarantees=(
        Guarantee(
            "flow", None, "last_F", "always", Formula("4*Phi0*exp(-5*t)"), "linear", "flow contraction", ("admissible",)
        ),
        Guarantee("gd", Formula("1/38"), "mean_g", "always", Formula("76*Phi0/T"), "1/T", "GD descent", ("A2",)),
        Guarantee(
            "gd",
            Formula("4096/1234567"),
            "last_F",
            "always",
            Formula("4*Phi0*(1224327/1234567)^T"),
            "linear",
            "GD contraction",
            ("objective", "admissible", "A2"),
            conditions=(Formula("Phi0 < 9/16"),),
            constants={"rho_bar": Formula("1234567/16384"), "kappa": Formula("4"), "mu": Formula("5")},
            proof=("On `S(Phi0)`, `Phi(w_next) <= Phi(w) - eta*D/2`", "So `F(w_T) <= Z(Phi0*(1 - eta*mu/2)^T)`."),
            best=True,
            target=Target(Formula("1e-6"), 1757, Formula("4096/1234567")),
        ),
        Guarantee(
            "sgd",
            Formula("min(1/(8*(d + 4)), sqrt(2*Phi0/(sigma^2*T)))"),
            "mean_g",
            "probability",
            Formula("(64*(d + 4)*Phi0/T + 4*sqrt(2*sigma^2*Phi0/T))/delta"),
            "1/sqrt(T)",
            "SGD local descent",
            ("admissible", "A2", "A3"),
            best=True,
        ),
    ),
    notes=("The rate amounts to the PŁ condition `norm(grad(F))^2 >= 4*F`.",),
    completed_spec="var x\nF(x) = x^2\n",
)

REFUTED = Report(
    "stiff.lyp",
    setting={"var": ("x", "y"), "param": ("M : symmetric(n)", "L"), "class": ("convex", "smooth(L)")},
    functions={"Phi": function("Phi(x, y)", "dot([x, y], [[2, 1], [1, 2]]*[x, y]) + sum(i = 1..3, i*x^2)")},
    checks=(
        Check(
            "A1",
            "refuted",
            "`norm(grad(F))^2 <= psi(F)`",
            witness=Witness({"x": Formula("1/2"), "y": Formula("sqrt(2)")}, "`4 > 2`", Formula("L*x^2/2")),
            advice="`psi` is too small; try `--set d=3`",
            repair=Repair("psi(z) = 2*L*z", "It gives the step `1/L`"),
        ),
        Check("A2", "unknown", "`norm(hess(Phi)) <= rho(Phi)`", "z3 and sums of squares found nothing"),
    ),
)

HOSTILE_REPORT = replace(
    PROVED,
    source=HOSTILE,
    title=HOSTILE,
    setting=PROVED.setting | {"var": ("größe", "漢字", "x_1_", "T_"), "random": ('y ~ rows("a$%<b>.csv")',)},
    notes=("`[bold]<b>\\end{document} $` stays", "`größe^2 + 漢字*x_1_ + " + "9" * 300 + "`"),
)
