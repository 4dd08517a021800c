import lyapsym

WELL = "var x\nF(x) = (x^2 - 1)^2\ndomain x > 1/2\nPhi(x) = F(x)\ng(z) = z\n"


def test_what_a_repair_gives_keeps_its_mode_and_its_conditions():
    report = lyapsym.check_text(WELL + "random e ~ normal\nf(x) = F(x) + e*x\nchi(z) = 1/2")
    bound, _, provided = report.check("A3").repair.gives.partition(", if ")
    assert bound.endswith("with probability at least `1 - delta`")
    assert "Phi0" in provided


def test_a_function_that_another_line_uses_gets_no_repair():
    spec = "var x\nF(x) = x^2\ng(z) = 9*z\nPhi(x) = {}/9"
    assert lyapsym.check_text(spec.format("9*F")).check("admissible").repair
    assert lyapsym.check_text(spec.format("g(F)")).check("admissible").repair is None
