"""Writes what was found into the report's data types."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from sympy import Expr, Symbol

from lyapsym.analysis import wording
from lyapsym.analysis.advice import advice, meaning
from lyapsym.analysis.finding_summary import finding_summary
from lyapsym.calculus.scalars import Cases
from lyapsym.calculus.simplify import factor, length, tidy
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.job import MAJORANT_CHECKS
from lyapsym.language.problem import Problem
from lyapsym.language.statements import function_head
from lyapsym.logic.context import Context
from lyapsym.logic.findings import Finding
from lyapsym.report.model import Check, Formula, Function, Origin
from lyapsym.tactics.searched_evidence import SearchedEvidence

_LONGEST_GRADIENT = 600
_STAYING = {
    **dict.fromkeys(("barrier", "margin"), "The level set of the start is a barrier."),
    "receding": "The flow never nears the edge.",
    "gronwall": "The flow is tangent to the edge or draws away from it, and so never crosses it.",
    "inwards": "The flow points inwards at the edge.",
    "short_path": "The flow's path is too short to reach the edge.",
}


def explained(name: str, found: Finding, context: Context) -> Finding:
    """The finding, with the reasons why the flow stays in the domain added if it is a proved `region`."""
    stays = context.hints.get("region") if name == "region" and found and not found.reason else None
    reasons = dict.fromkeys(_STAYING[reason.rule] for reason in stays.data[1]) if stays else {}
    return found.because(" ".join(reasons)) if reasons else found


def check_summary(
    name: str, problem: Problem, found: Finding | None, evidence: SearchedEvidence, is_certified: bool, detailed: bool
) -> Check:
    statement = wording.statement(name, problem, found is not None and bool(found.witness))
    check = finding_summary(name, statement, found, evidence, is_certified, detailed)
    if found is None or found:
        return check
    failure = check.witness.failure if check.witness else ""
    return replace(
        check, advice=advice(name, problem, f"{found.reason} {failure}"), meaning=meaning(name) if found.refuted else ""
    )


def functions(context: Context, written: Problem, checked: Mapping[str, Finding]) -> dict[str, Function]:
    """The functions that the checks so far have reached. Those that `written` lacks are marked as found."""
    found: dict[str, Function] = {}
    for name in ("F", "f", "R", "grad_F", "Phi", "grad_Phi", "g", "psi", "rho", "chi"):
        try:
            for function in _function(name, context, written, checked):
                found[name] = function
        except Unsupported:
            if name in written.functions and (name == "Phi" or written.result_name("z") == "z"):
                found[name] = Function(function_head(name, written), Formula(written.functions[name].text), "declared")
    return found


def _function(name: str, context: Context, written: Problem, checked: Mapping[str, Finding]) -> Iterator[Function]:
    model, given = context.setting.model, context.problem.functions
    head = function_head(name, written)
    origin: Origin = "declared" if name in written.functions else "found"
    if name != "f" and name not in given and "Phi" not in given and context.hints.get("least"):
        return
    if name in ("F", "f", "R") and name in given:
        yield Function(head, Formula(given[name].text), "declared")
    elif name == "F" and model.has_formula and "objective" in checked:
        value = context.setting.plain(context.objective.value)
        yield Function(
            head, Formula(model.show(tidy(value)) if length(value) < _LONGEST_GRADIENT else "E[f]"), "derived"
        )
    elif name == "grad_F" and model.has_formula and "objective" in checked:
        yield from _gradient("F", context.setting.plain(context.objective.value), context, bool(checked["objective"]))
    elif name == "Phi" and "potential" in checked:
        value = context.setting.plain(context.potential.value)
        brief = given["Phi"].text if name in given else _as_multiple(value, context)
        yield _self_contained(head, value, brief, origin if name in given else "derived", context)
    elif name == "grad_Phi" and "potential" in checked:
        value = context.setting.plain(context.potential.value)
        gradients = _gradient("Phi", value, context, bool(checked["potential"] and checked.get("objective")))
        yield from (replace(x, brief=_by_product_rule(value, x, context)) for x in gradients)
    elif name in ("g", *MAJORANT_CHECKS) and (name in given or MAJORANT_CHECKS.get(name, name) in checked):
        if name in given:
            value = context.setting.function(name).value
        elif name not in context.hints and not checked[MAJORANT_CHECKS.get(name, name)]:
            return  # Its check never looked for it.
        else:
            value = context.potential.g.value if name == "g" else context.majorants.function(name)
        if value is not None:
            is_in_z = name in given and head.endswith("(z)")  # The text is in `z`, even where that names a var too.
            yield _self_contained(head, value, given[name].text if is_in_z else None, origin, context)


def _self_contained(head: str, value: Expr, brief: str | None, origin: Origin, context: Context) -> Function:
    others = {
        "F",
        "f",
        "Phi",
        "R",
        "g",
        "psi",
        "rho",
        "chi",
        "sum",
        *(let.head.partition("(")[0] for let in context.problem.lets),
    }
    if brief and others.isdisjoint(re.findall(r"\w+", brief)):
        return Function(head, Formula(brief), origin)
    if brief and length(value) > _LONGEST_GRADIENT:
        return Function(head, Formula(brief), origin)
    text = context.setting.model.show(value)
    return Function(head, Formula(text), origin, Formula(brief) if brief and len(brief) < len(text) else None)


def abbreviating(context: Context) -> Callable[[Expr], str]:
    """A printer that uses the spec's own names for scalars."""
    model, names = context.model, dict[Expr, Expr]()
    for let in context.problem.lets:
        if let.expr and not let.expr.shape and "(" not in let.head:
            with suppress(Unsupported):
                value = model.formulas.scalar(let.expr).value
                names |= {value: Symbol(let.head)} if model.moves(value) else {}
    return lambda expr: model.show(expr.xreplace(names))


def _share(value: Expr, context: Context) -> Expr | None:
    """The h of `Phi = F*h`, where that is the shorter form."""
    if not context.setting.model.has_formula:
        return None
    ratio = value / context.setting.plain(context.objective.value)
    share = min(ratio, factor(ratio), key=length)
    return share if length(share) + 4 < length(value) else None


def _as_multiple(value: Expr, context: Context) -> str | None:
    share = _share(value, context)
    return None if share is None else abbreviating(context)(Symbol("F") * share)


def _by_product_rule(value: Expr, gradient: Function, context: Context) -> Formula | None:
    share = _share(value, context)
    slope = None if share is None else next(_gradient("h", share, context, True), None)
    if slope is None:
        return None
    text = abbreviating(context)(share * Symbol("grad(F)")) + f" + F*({slope.formula})" * context.model.moves(share)
    return Formula(text) if len(text) < 0.7 * len(gradient.formula) else None


def _gradient(name: str, value: Expr, context: Context, is_smooth: bool) -> Iterator[Function]:
    model, variables = context.setting.model, context.problem.variables
    if value.has(Cases) and not is_smooth:
        return  # It is taken branch by branch, which is wrong for a branch that holds at one point only.
    if not model.has_formula and value == context.objective.value:
        yield Function(f"grad({name})", Formula("grad(F)"), "derived")
    elif length(value) * len(model.slots) < _LONGEST_GRADIENT:
        arrays = model.layout.arrays(model.gradient(value).map(lambda x: tidy(x) if isinstance(x, Expr) else x))
        texts = [model.show_value(array, len(item.shape)) for array, item in zip(arrays, variables, strict=True)]
        text = texts[0] if len(variables) == 1 and variables[0].shape else f"[{', '.join(texts)}]"
        yield Function(f"grad({name})", Formula(text), "derived")
