"""What it means when a check fails, and what to try."""

from lyapsym.language.problem import Problem
from lyapsym.logic.completion import needs_search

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
_BY_CAUSE = {
    "has a kink": "Smooth it: write `sqrt(u^2 + 1/100)` for `abs(u)`, and `softplus(u)` for `max(0, u)`.",
    "in a saddle": "Move the start a little, off any symmetry of the loss.",
    "to infinity": "Add a penalty on the size of the vars, or start nearer a minimiser.",
    "too flat": "Add a small multiple of the squares of the vars to the loss.",
    "be followed": "Scale the vars or the data, so that the loss bends about as much in each direction.",
    "is too low": "Correct the `minimum` line, or leave it out.",
    "strongly convex near": "Give a `start` that is one point, and the minimum to which it leads is enclosed.",
    "definedness": "Leave the bad points out with `domain`.",
    "stated minimum": "Correct the `minimum` line, or leave it out.",
}
"""Advice for a check whose reason has these words in it."""
_MEANINGS = {
    "objective": "No guarantee that needs this of the loss is given.",
    "minimizer": "The named point is no minimiser, and nothing that builds on it is proved.",
    "class": "`F` is not in this class. Guarantees that do not use the class still stand.",
    "g": "This `g` does not measure progress. That says nothing against the loss.",
    "rate.a": "`R` is no rate. That says nothing against the loss.",
    "rate.b": "This rate cannot be proved by way of its potential. A slower one may be.",
    "rate.bound": "The gradient flow really is slower than `R` from this point.",
    "potential": "This potential proves nothing. The loss may still have another.",
    "admissible": "This potential proves no rate on this domain. It does not follow that GD fails.",
    "A1": "This `psi` is too small. It does not follow that GD fails.",
    "A2": "The potential bends more than `rho` allows, so Taylor's theorem gives no step. GD may still converge.",
    "A3": "The noise is greater than `chi` allows. It does not follow that SGD fails.",
    "region": "A run can be outside the domain, where nothing was proved.",
    "step": "Do not use this step: from this start a real run of GD does not converge in the domain.",
    "claim": "The claim is false as it is written. No guarantee rests on it.",
}


def meaning(name: str) -> str:
    """A sentence on what it means that this check is refuted."""
    return _MEANINGS.get(name) or _MEANINGS.get(name.partition(".")[0], "")


def advice(name: str, problem: Problem, failure: str) -> str:
    if name in ("objective", "admissible") and (known := [text for key, text in _BY_CAUSE.items() if key in failure]):
        return known[0]
    if name in ("g", "potential", "admissible", "A2") and needs_search(problem):
        return "Try another `start`, a `domain` about a minimiser, or a `Phi` of your own." * (name == "admissible")
    if name == "objective" and "grad(f)" in failure:
        return "SGD would follow a biased gradient. Centre the noise, or leave `F` out so that it is `E[f]`."
    return _ADVICE.get(name) or _ADVICE.get(name.partition(".")[0], "")
