"""A spec together with the statements that the search added to it."""

from collections.abc import Iterable, Mapping, Sequence

from lyapsym.calculus.layout import formula_nodes
from lyapsym.job import check_ids
from lyapsym.language.problem import Problem, SpecError, descendants
from lyapsym.logic.context import Context
from lyapsym.logic.findings import Finding, unknown

UNKNOWN_MINIMUM = "minimum unknown"
ON_THE_WHOLE_DOMAIN = ("objective", "minimizer", "class", "claim")
"""Checks of the spec as written, whatever the search does to its domain."""
_ASKED_FOR_BY = {"A1": "psi", "A2": "rho", "A3": "chi"} | dict.fromkeys(("g", "potential", "admissible"), "g")
"""`region` is not among them: without it, the other checks could hold on a domain that no run is in."""
_SEARCHED = ("domain ", "Phi(", "g(")


def needs_search(problem: Problem) -> bool:
    return problem.has_objective and "Phi" not in problem.functions and "R" not in problem.functions


def may_replace_potential(problem: Problem) -> bool:
    """Whether the spec has a rate, and no line that speaks of the potential which the rate gives."""
    is_derived = "R" in problem.functions and problem.flow_potential is None
    is_unnamed = problem.functions.keys().isdisjoint(("Phi", "g", "rho")) and "Phi0" not in problem.settings
    return is_derived and is_unnamed and all(node.value != "Phi" for node in formula_nodes(problem))


def may_shift(problem: Problem) -> bool:
    """Whether the spec leaves the minimum open, and no line of it would read otherwise with F less its minimum."""
    is_open = needs_search(problem) and not (problem.minimum or problem.minimum_unknown or problem.minimizer)
    lines = (*problem.assumptions, *problem.domain, *problem.start, *problem.claims, *filter(None, [problem.step]))
    uses_value = any(node.op == "apply" and node.value == "F" for node in descendants(line.expr for line in lines))
    has_levels = not problem.functions.keys().isdisjoint(("psi", "rho", "chi"))
    return is_open and problem.is_written and not (uses_value or has_levels or problem.classes)


def completed(problem: Problem, lines: Sequence[str]) -> Problem:
    """The spec with these lines added. They may come from a certificate, so they may say only what a search could."""
    if not lines:
        return problem
    from lyapsym.language.reader import reparse

    def is_allowed(line: str) -> bool:
        if line == UNKNOWN_MINIMUM:
            return may_shift(problem)
        # The checks of a rate are about the whole domain.
        is_open = needs_search(problem) or (may_replace_potential(problem) and not line.startswith("domain"))
        return is_open and line.startswith(_SEARCHED) and line.isprintable()

    if not all(map(is_allowed, lines)):
        raise SpecError("only a domain, Phi, g and an unknown minimum can be added, and only to a spec that lacks them")
    return reparse(problem, "\n".join([problem.text.rstrip(), *lines]))


def is_inhabited(written: Problem, context: Context) -> bool:
    """Whether a narrowed domain is known to have a point. With a start, `region` and each guarantee show that."""
    is_narrowed = len(context.problem.domain) > len(written.domain)
    return not is_narrowed or context.start.is_given or context.decider.example(context.setting.domain).finding.refuted


def unasked_checks(problem: Problem) -> list[str]:
    """The checks that only serve a potential, in a spec that has none."""
    unasked = (name for name, function in _ASKED_FOR_BY.items() if function not in problem.functions)
    return [name for name in unasked if name in check_ids(problem)] if needs_search(problem) else []


def checks_of(problem: Problem, measures: Iterable[object], findings: Mapping[str, Finding]) -> list[str]:
    """The checks to report. Where no potential was found, undecided ones that the spec never asked for are left out.

    `admissible` stays, unless `objective` has failed or a guarantee, with one of these `measures`, bounds F anyway.
    """
    is_settled = any(measure != "best_grad" for measure in measures) or not findings.get("objective", True)
    spared = set(unasked_checks(problem)) - (set() if is_settled else {"admissible"})
    undecided = {name for name, found in findings.items() if found.verdict == "unknown"}
    return [name for name in check_ids(problem) if name not in spared & undecided]


def judged_step(written: Context, context: Context) -> Finding:
    """The verdict on `step`. A run that diverges outranks a guarantee, whose bound may grow without limit."""
    from lyapsym.logic.own_step import has_low_starts, may_vary, refute_step

    if (refutation := refute_step(written)) is not None:
        return refutation
    found, is_narrowed = context.check("step"), len(context.problem.domain) > len(written.problem.domain)
    may_be_empty = is_narrowed and not context.start.is_given and may_vary(context.setting, *context.setting.domain)
    if found and may_be_empty and not has_low_starts(context):
        found = unknown("The narrowed domain is not known to have a point for all values of the params.")
    return found or written.check("step") or found
