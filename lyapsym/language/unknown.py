"""The error messages for a name that means nothing where it stands."""

from collections.abc import Collection

from lyapsym.language.errors import shortened, suggestion
from lyapsym.language.outline import Outline
from lyapsym.language.problem import Position, SpecError
from lyapsym.language.tree import Node
from lyapsym.language.vocabulary import BUILT_IN, FUNCTIONS, SPECIAL_FORMS

_LONGEST_PRODUCT = 30
_NAME_HINTS = {
    "t": "`t` is the time of the flow, and stands only in R",
    "z": "`z` is the argument of g, psi, rho and chi",
    "Phi0": "`Phi0`, the potential at the start, stands only in results",
    "e": "write `exp(x)` for e^x",
    "I": "the identity is `I(n)`",
    "T": "the number of steps stands only in `step`; a transpose is `transpose(A)`",
    **dict.fromkeys(("inf", "infinity", "oo"), "leave out a bound that is infinite"),
}
_FUNCTION_HINTS = {
    "E": "an expectation has square brackets: `E[...]`",
    "tr": "did you mean `trace`?",
    "pow": "write `a^b`",
    "relu": "write `max(x, 0)`",
    "sign": "write `if(x > 0, 1, -1)`",
    "expit": "did you mean `sigmoid`?",
    "erfc": "write `1 - erf(x)`",
    **dict.fromkeys(("log2", "log10"), "`log` is the natural logarithm: write `log(x)/log(2)`"),
}


def name(node: Node, outline: Outline, bound: Collection[str], place: str) -> SpecError:
    word = node.value
    if word in outline.declared:
        return SpecError(f"`{word}` cannot stand in {place}", node.position)
    if word in outline.lets or outline.gives(word) or (word in BUILT_IN + SPECIAL_FORMS and word != "I"):
        return SpecError(f"`{word}` is a function, and needs its arguments", node.position, f"write `{word}(...)`")
    if word in ("F", "Phi"):
        return missing_function(node)
    known = _values(outline, bound)
    factors = _split(word, known) if len(word) <= _LONGEST_PRODUCT else None
    hint = f"to multiply, write `{'*'.join(factors)}`" if factors else _NAME_HINTS.get(word) or suggestion(word, known)
    return SpecError(f"unknown name `{shortened(word)}`", node.position, hint or f"declare it: `param {word}`")


def function(call: Node, outline: Outline, bound: Collection[str]) -> SpecError:
    word = call.value
    if word in _values(outline, bound):
        return SpecError(f"`{word}` is not a function", call.position, f"to multiply, write `{word}*(...)`")
    if word in FUNCTIONS:
        return missing_function(call)
    known = [*BUILT_IN, *SPECIAL_FORMS, *outline.functions, *(let.name for let in outline.lets.values() if let.formals)]
    hint = _FUNCTION_HINTS.get(word) or suggestion(word, known) or f"define it: `let {word}(u) = ...`"
    return SpecError(f"unknown function `{shortened(word)}`", call.position, hint)


def missing_function(use: Node) -> SpecError:
    return SpecError(f"the spec does not give `{use.value}`", use.position, f"add a line `{use.value}(...) = ...`")


def misused_flow(at: Position | None) -> SpecError:
    hint = "V is the same formula in both places, and only a constant may multiply the whole"
    return SpecError("`flow(t)` can stand only in `R(w, t) = (V(w) - V(flow(t))) / t`", at, hint)


def _values(outline: Outline, bound: Collection[str]) -> set[str]:
    lets = [let.name for let in outline.lets.values() if not let.formals]
    return {*bound, *outline.declared, *outline.sizes, *lets, "pi"}


def _split(word: str, known: Collection[str]) -> list[str] | None:
    """Splits a word into known names, as `xy` into x and y, or returns None."""
    runs: dict[int, list[str]] = {0: []}
    for end in range(1, len(word) + 1):
        start = next((start for start in runs if word[start:end] in known), None)
        if start is not None:
            runs[end] = [*runs[start], word[start:end]]
    return runs.get(len(word))
