"""What each check states."""

from lyapsym.language.problem import Problem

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
    "step": "a guarantee covers the step",
}


def statement(name: str, problem: Problem, has_witness: bool = False) -> str:
    if name == "step" and has_witness:  # A run cannot refute that some true bound, however weak, covers it.
        return "GD at this step stays in the domain and converges"
    kind, _, part = name.partition(".")
    if kind == "claim":
        return f"`{problem.claims[int(part) - 1].text}`"
    if kind == "guarantee":
        return "the statement is the one that its derivation proves"
    if kind == "class":
        return "`F` is " + ", ".join(f"`{item.text}`" for item in problem.classes if item.name == part)
    if name == "objective" and problem.minimum_unknown and problem.is_written:
        unbiased = ", and `E[grad(f)] == grad(F)`" * ("f" in problem.functions)
        return f"`F` is C¹, with an infimum or a local minimum{unbiased}"
    if name == "objective" and "f" in problem.functions:
        return "`F` is C¹ and non-negative, and `E[grad(f)] == grad(F)`"
    if name == "A3" and "f" not in problem.functions:
        return f"`E[grad(f)] == grad(F)` and {_STATEMENTS[name]}"
    return _STATEMENTS[name]
