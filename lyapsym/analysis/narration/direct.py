"""The derivations for GD that need no potential: along a ray, and of the least gradient."""

from collections.abc import Iterator

from lyapsym.analysis.narration.lemmas import Lemmas
from lyapsym.calculus.scalars import LEVEL
from lyapsym.logic.findings import Finding, every
from lyapsym.logic.printed import Printed
from lyapsym.logic.setting import PHI0
from lyapsym.report.model import Equation, Section
from lyapsym.tactics.results import Result


def along_a_ray(result: Result, lemmas: Lemmas) -> Iterator[Section]:
    theorem = result.theorem
    forms, _, direction, heights, facts = theorem.data
    context, steps, show = theorem.context, theorem.context.setting.steps, Printed(theorem.context).formula
    u, x, top, z = *map(context.problem.result_name, ("u", "x", "H")), context.model.show(LEVEL)
    bent = ("At each point, and for every direction `{0}`,", "0 <= dot({0}, hess(F)*{0}) <= norm({0})^2/eta")
    by_terms = "Each term of `F` is a function of one linear form, whose second derivative is bounded on both sides."
    opening, claim = (text.format(x) for text in bent)
    yield Section("curvature", (opening, Equation(claim)), (f"{by_terms} {lemmas.by_machine(forms.finding)}",))
    ray = f"Put `{u} = [{', '.join(map(show, direction))}]` and `{top} = {show(sum(heights))}`. For `{z} >= 0`,"
    fades = f"Each term is at most a multiple of `exp(-{z})` there, and those multiples add up to `{top}`."
    checked = lemmas.by_machine(every(fact.finding for fact in facts))
    yield Section("the ray", (ray, Equation(f"F(w0 + {z}*{u}) <= {top}*exp(-{z})")), (f"{fades} {checked}",))
    proof = (
        "By Taylor's theorem and [[curvature]], a step from `w` to `w_next` has",
        Equation("F(w_next) <= F(w) - eta*norm(grad(F(w)))^2/2"),
        f"so `F` never rises. By that lemma `F` is also convex, so `F(w) <= F({x}) + dot(grad(F(w)), w - {x})` for any "
        f"point `{x}`. Adding the two gives",
        Equation(f"F(w_next) - F({x}) <= (norm(w - {x})^2 - norm(w_next - {x})^2)/(2*eta)"),
        f"Sum over the steps and divide by `{steps}`. As the last value of `F` is the least,",
        Equation(f"F(w[{steps}]) <= F({x}) + norm(w0 - {x})^2/(2*eta*{steps})"),
        f"Take `{x} = w0 + log({steps})*{u}`, where `F({x}) <= {top}/{steps}` by [[the ray]]. With "
        f"`norm({u})^2 = {show(sum(entry**2 for entry in direction))}`, that is the stated bound.",
    )
    yield Section("Proof", proof)


def stationary(result: Result, lemmas: Lemmas) -> Iterator[Section]:
    theorem = result.theorem
    step, bend, low, level, facts = theorem.data
    context, steps, show = theorem.context, theorem.context.setting.steps, Printed(theorem.context).formula
    u, limit, a, floor, top = map(context.problem.result_name, ("u", "rho_bar", "a", "F_low", "b"))
    top = "Phi0" if level == PHI0 else top
    values = f"`{floor} = {show(low)}`{f', `{top} = {show(level)}`' * (level != PHI0)} and `{limit} = {show(bend)}`"
    statement = (
        f"Put {values}. Then `F >= {floor}` everywhere, and `F(w0) <= {top}`. At each point with `F <= {top}`, and for "
        f"every direction `{u}`,",
        Equation(f"dot({u}, hess(F)*{u}) <= {limit}*norm({u})^2"),
    )
    found = Finding("proved", steps=tuple(each for fact in facts for each in fact.finding.steps))
    by_class = "The class of `F` gives its infimum, and that bound on its curvature wherever it has one."
    yield Section("the loss", statement, (lemmas.by_machine(found) if context.model.is_written else by_class,))
    gain = show(step * (1 - step * bend / 2))
    proof = (
        f"Put `{a} = eta*(1 - eta*{limit}/2) = {gain}`, which is positive. Take a step from a point `w` with "
        f"`F <= {top}`. By [[the loss]], Taylor's bound holds along it for as long as `F <= {top}`. That bound is "
        "below `F(w)` all along the step, so it holds to the end:",
        Equation(f"F(w_next) <= F(w) - {a}*norm(grad(F(w)))^2"),
        f"So `F <= {top}` for the whole run. Summing over the steps,",
        Equation(f"{a}*sum_t({steps}, norm(grad(F(w_t)))^2) <= F(w0) - F(w[{steps}]) <= {top} - {floor}"),
        f"The least of these `{steps}` terms is at most their mean, which gives the stated bound. It says nothing of "
        "where the run ends, which may be a saddle.",
    )
    yield Section("Proof", proof)
