"""The hypotheses of a spec on a class, by the keys of `logic/algorithms/concrete/descriptions.py`.

For a form of the library they are what it needs, and for a user's spec what that offers.
"""

from collections.abc import Mapping, Sequence

from lyapsym.language.notation import Statement
from lyapsym.language.problem import Problem, descendants
from lyapsym.language.rewriting import defines, listed, read, rebuilt
from lyapsym.language.summands import Cut, split
from lyapsym.language.tree import Node, unparse, walk

_IMPLIED = {
    "F.convex": ("F.strongly_convex", "f.convex", "f.strongly_convex"),
    "F.strongly_convex": ("f.strongly_convex",),
    "F.pl": ("F.strongly_convex", "f.strongly_convex"),
    "F.smooth": ("f.smooth",),
    "A.monotone": ("A.strongly_monotone", "A.cocoercive"),
    "B.monotone": ("B.strongly_monotone", "B.cocoercive"),
} | {f"{name}.convex": (f"{name}.strongly_convex",) for name in "fSh"}
_SUBJECTS = {
    "S": "the smooth part of `F`",
    "h": "a part of `F` with kinks",
    "M": "a mirror map, a `function` beside `F`,",
}
_SUBJECTS |= {"f": "each sample loss `f`", "A": "an `operator`", "B": "a second `operator`", "F": "`F`"}
_NEEDS = {
    "minimizer": "a `minimizer`",
    "distance": "a bound on the distance from the start to a minimizer, as in `start norm(w - v) <= r`",
    "excess": "a bound on `F` at the start, as in `start F <= Delta`",
    "noise": "a bound on the noise at the minimizer, as in `assume E[norm(grad(f(v)))^2] <= sigma^2`",
    "variance": "a bound on the variance, as in `assume E[norm(grad(f) - grad(F))^2] <= sigma^2`",
    "diameter": "a bounded `constraint` set",
}


def in_words(key: str) -> str:
    name, _, kind = key.partition(".")
    return f"{_SUBJECTS[name]} to be `{kind}`" if kind else _NEEDS[key]


def hypotheses(statements: Sequence[Statement]) -> dict[str, str]:
    """With the text of each constant. `minimizer` is also the zero of an operator."""
    classes = [(keyword[0], node) for keyword in ("F is", "f is") for node in listed(statements, keyword)]
    maps = [each for each in statements if each.keyword in ("function", "operator")]
    classes += [(name, node) for each in maps for name in defines(each) for node in each.formulas]
    found = {f"{name}.{node.value}": unparse(node.args[0]) if node.args else "" for name, node in classes}
    operators = {name for each in maps if each.keyword == "operator" for name in defines(each)}
    zeros = [
        x.args[0]
        for node in listed(statements, "assume")
        if node.value == "=="
        for x in walk(node)
        if x.value in operators and x.args
    ]
    w = next(name for each in statements if each.keyword == "var" for name in defines(each))
    v = "".join(map(unparse, [*listed(statements, "minimizer"), *zeros][:1]))
    found |= {"minimizer": v} if v else {}
    found |= {x.value: unparse(x.args[0]) for x in listed(statements, "constraint") if x.value == "diameter"}
    squares = {f"norm({w} - {v})^2": "distance", f"norm({v} - {w})^2": "distance", f"E[norm(grad(f({v})))^2]": "noise"}
    squares |= {"E[norm(grad(f) - grad(F))^2]": "variance", "E[norm(grad(F) - grad(f))^2]": "variance"}
    plain = {f"norm({w} - {v})": "distance", f"norm({v} - {w})": "distance", "F": "excess"}
    squares |= {f"norm({w})^2": "distance"} if v == "0" else {}
    plain |= {f"norm({w})": "distance"} if v == "0" else {}
    for node in (*listed(statements, "start"), *listed(statements, "assume")):
        if node.op == "compare" and node.value in ("<=", "<", "==", "="):
            left, right = normal_text(node.args[0], w), node.args[1]
            is_square = right.op == "pow" and unparse(right.args[1]) == "2"
            if left in plain:
                found[plain[left]] = unparse(right)
            elif left in squares:
                found[squares[left]] = unparse(right.args[0]) if is_square else f"sqrt({unparse(right)})"
    return found


def normal_text(formula: Node, variable: str) -> str:
    """`F(w)` is `F`."""

    def bare(node: Node) -> Node:
        is_here = node.op == "call" and node.value in ("F", "f") and node.args == (Node("name", value=variable),)
        return Node("name", value=node.value) if is_here else node

    return unparse(rebuilt(formula, bare))


class ClassOffers:
    """What a spec without a formula says, in the names of the library."""

    def __init__(self, problem: Problem) -> None:
        assert problem.method
        self._problem, self._own = problem, hypotheses(read(problem.text))
        unknowns = problem.method.unknowns
        in_loss = {x.value for item in problem.functions.values() for x in descendants([item.expr])}
        operators = [name for name, unknown in unknowns.items() if unknown.kind == "operator"]
        mirrors = [name for name, unknown in unknowns.items() if unknown.kind == "function" and name not in in_loss]
        self.names = dict(zip("AB", operators, strict=False)) | dict(zip("M", mirrors, strict=False))

    def __call__(self, key: str, cut: Cut, facts: Mapping[str, str]) -> str | None:
        name, _, kind = key.partition(".")
        if not kind:
            return self._own.get(key) or self._derived(key, cut)
        smooth, rough = split(self._problem, cut)
        if name == "h" and kind == "convex" and not any(term.op == "apply" for term in rough):
            return ""
        part = rough if name == "h" else smooth if name in "FS" else []
        owner = self.names.get(name, name if name in "Ff" else "")
        if part:
            owner = str(part[0].value) if len(part) == 1 and part[0].op == "apply" else ""
        for each in (key, *_IMPLIED.get(key, ())):
            subject, _, quality = each.partition(".")
            found = self._own.get(f"{owner if subject == name else subject}.{quality}")
            if found is not None and (subject == name or not part):
                return "" if kind in ("convex", "monotone") else found
        is_sum = part[1:] and kind == "convex"
        return "" if is_sum else None

    def _derived(self, key: str, cut: Cut) -> str | None:
        own, limit, modulus = self._own, self("F.smooth", "none", {}), self("F.strongly_convex", "none", {})
        if key == "excess" and limit and "distance" in own and not self._problem.method.constraint:  # type: ignore[union-attr]
            return f"({limit})*({own['distance']})^2/2"
        if key == "distance" and own.keys() >= {"minimizer", "diameter"}:
            return own["diameter"]
        if key == "distance" and modulus and own.keys() >= {"minimizer", "excess"}:
            return f"sqrt(2*({own['excess']})/({modulus}))"
        return own.get("variance") if key == "noise" and "minimizer" in own else None
