"""Splits F into summands, and those into the parts with and without kinks."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr, Problem, descendants
from lyapsym.language.typed_text import Writer

Cut = Literal["none", "prox", "kinks"]
"""What is cut from F: nothing, the terms whose prox is plain, or all that may have a kink."""


def summands(problem: Problem, formula: Expr | None = None) -> list[Expr]:
    """The terms whose sum has the mean F, or the given formula. There are none if F has no formula."""
    variables = [declared.name for declared in problem.variables]

    def visit(node: Expr, in_mean: bool) -> Iterator[Expr]:
        moving = [k for k, part in enumerate(node.args) if not names_in(part).isdisjoint(variables)]
        is_here = [part.value for part in node.args if part.op == "name"] == variables
        if node.op == "add":
            yield from (term for part in node.args for term in visit(part, in_mean))
        elif node.op == "expect" and not in_mean:
            yield from visit(node.args[0], True)
        elif (node.op, node.value) == ("apply", "f") and is_here and "f" in problem.functions:
            yield from visit(problem.functions["f"].expr, in_mean)
        elif (node.op in ("neg", "mul") and len(moving) == 1) or (node.op == "div" and moving == [0]):
            (k,) = moving
            for term in visit(node.args[k], in_mean):
                yield replace(node, args=(*node.args[:k], term, *node.args[k + 1 :]))
        else:
            yield node

    if formula or "F" in problem.functions:
        return list(visit(formula or problem.functions["F"].expr, False))
    return list(visit(problem.functions["f"].expr, True)) if problem.is_written else []


def is_norm(term: Expr) -> bool:
    """Whether it is a multiple of one `norm`."""
    while term.op in ("mul", "div") and not term.shape:
        parts = [part for part in term.args if any(node.op == "norm" for node in descendants([part]))]
        if len(parts) != 1 or (term.op == "div" and parts[0] is not term.args[0]):
            return False
        (term,) = parts
    return term.op == "norm"


def is_cut(problem: Problem, term: Expr, cut: Cut) -> bool:
    assert problem.method
    variables = {declared.name for declared in problem.variables}
    moving = [node for node in descendants([term]) if names_in(node) & variables]
    for node in (node for node in moving if node.op == "apply" and node.value in problem.method.unknowns):
        return cut != "none" and not any("smooth" in x.name for x in problem.method.unknowns[str(node.value)].classes)
    if is_norm(term) and moving:
        return cut != "none" and not _is_drawn(problem, term)
    kinks = [node for node in moving if node.op in ("norm1", "abs", "max", "min", "if")]
    if cut != "prox":
        return cut == "kinks" and bool(kinks)
    entries = [node for node in moving if node.op in ("name", "index") and not node.shape]
    is_plain = all(node.op in ("norm1", "abs", "max", "name", "index", "add", "mul", "div", "neg") for node in moving)
    is_plain = is_plain and len(entries) <= 1 and all(len([*filter(moving.count, x.args)]) <= 1 for x in moving)
    return is_plain and len(kinks) == 1 and not _is_drawn(problem, term)


def split(problem: Problem, cut: Cut) -> tuple[list[Expr], list[Expr]]:
    """The terms that stay, and those that are cut."""
    terms = summands(problem)
    return [x for x in terms if not is_cut(problem, x, cut)], [x for x in terms if is_cut(problem, x, cut)]


def _is_drawn(problem: Problem, term: Expr) -> bool:
    drawn = {declared.name for random in problem.randoms for declared in random.names}
    return bool(names_in(term) & drawn) or any(node.value == "f" for node in descendants([term]))


def sum_text(problem: Problem, terms: list[Expr]) -> str:
    means = tuple(Expr("expect", (term,)) if _is_drawn(problem, term) else term for term in terms)
    return Writer(replace(problem, lets=()))(Expr("add", means)) if means else "0"
