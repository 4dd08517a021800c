"""What each check states, and what its failure means."""

from lyapsym.language.problem import Problem
from lyapsym.logic.completion import needs_search

_STATEMENTS = {
    "objective": "`F` is defined, C¹ and non-negative",
    "minimizer": "`F` is 0 at the minimizer",
    "g": "`g` is increasing, and 0 only at 0",
    "rate.a": "`R` falls to 0 with `t`",
    "rate.b": "`R` keeps pace with the flow",
    "rate.bound": "the flow has the rate `R`",
    "potential": "`Phi` is finite, non-negative and C¹",
    "admissible": "`dot(grad(Phi), grad(F)) >= g(F)`",
    "A1": "`norm(grad(F))^2 <= psi(F)`",
    "A2": "`norm(hess(Phi)) <= rho(Phi)`",
    "A3": "`E[norm(grad(f) - grad(F))^2] <= chi(F)`",
    "region": "the path stays in the domain",
    "step": "a theorem covers the step",
}

STAYING = {
    **dict.fromkeys(("barrier", "margin"), "The level set of the start is a barrier."),
    "receding": "The flow never nears the edge.",
    "gronwall": "The flow is tangent to the edge or draws away from it, and so never crosses it.",
    "inwards": "The flow points inwards at the edge.",
    "short_path": "The flow's path is too short to reach the edge.",
}

_ADVICE = {
    "objective": "Leave the bad points out with `domain`, or state a least value other than 0 with `minimum`.",
    "minimizer": "Name a point at which `F` is 0.",
    "class": "Loosen the constant, or drop the class: with a formula for `F`, no result needs it.",
    "g": "Try `g(z) = z`, or leave `g` out to have one found.",
    "rate.a": "A rate must be non-negative and fall to 0 at every point of the domain.",
    "rate.b": "The rate falls faster than the flow allows there. Slow it down, or narrow the domain.",
    "rate.bound": "The flow may be slower than `R`. Slow the rate down, or narrow the domain.",
    "potential": "For a slow rate, a higher power such as `g(z) = z^2` makes the integral finite.",
    "admissible": "No theorem applies without it. Try a smaller `g` or a narrower domain, or leave out `Phi` and `R`.",
    "A1": "Try a larger `psi`, or leave it out to have one found. A smaller domain may allow one.",
    "A2": "Taylor's theorem needs it. Try a larger `rho`, a smoother potential or a smaller domain.",
    "A3": "SGD needs it. Try a larger `chi`, or leave it out to have one found.",
    "region": "What holds on the domain says nothing beyond it. Start nearer a minimiser, or widen the domain.",
    "step": "Try a smaller step, or leave `step` out to have one chosen.",
}


def statement(name: str, problem: Problem) -> str:
    kind, _, part = name.partition(".")
    if kind == "claim":
        return f"`{problem.claims[int(part) - 1].text}`"
    if kind == "guarantee":
        return "the statement is the one that its derivation proves"
    if kind == "class":
        return "`F` is " + ", ".join(f"`{item.text}`" for item in problem.classes if item.name == part)
    if name == "objective" and "f" in problem.functions:
        return "`F` is C¹ and non-negative, and `E[grad(f)] == grad(F)`"
    if name == "A3" and "f" not in problem.functions:
        return f"`E[grad(f)] == grad(F)` and {_STATEMENTS[name]}"
    return _STATEMENTS[name]


def advice(name: str, problem: Problem, failure: str) -> str:
    if name in ("g", "potential", "admissible", "A2") and needs_search(problem):
        return "Try another `start`, a `domain` about a minimiser, or a `Phi` of your own." * (name == "admissible")
    if name == "objective" and "grad(f)" in failure:
        return "SGD would follow a biased gradient. Centre the noise, or leave `F` out so that it is `E[f]`."
    return _ADVICE.get(name) or _ADVICE.get(name.partition(".")[0], "")


def sentence(prose: str) -> str:
    return prose[:1].upper() + prose[1:]
