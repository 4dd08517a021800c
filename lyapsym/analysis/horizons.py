"""Sets a bound for all T beside each bound for one T, which shows how tight it is."""

import time
from collections.abc import Callable
from dataclasses import replace

from lyapsym.analysis.methods import Publish
from lyapsym.job import Job
from lyapsym.language import rewriting
from lyapsym.language.library import with_default
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Problem, SpecError
from lyapsym.language.reader import reparse
from lyapsym.language.tree import Node, unparse
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.report.model import Formula, General, Guarantee, Report
from lyapsym.tactics.algorithms.narration import at_the_horizon
from lyapsym.tactics.searched_evidence import SearchedEvidence

_SECONDS = 5
_HORIZON = Node("name", value="T")


def with_general_bounds(
    job: Job, report: Report, evidence: SearchedEvidence, analyse: Callable[[Job], Report | None], publish: Publish
) -> Report:
    """The report, with a bound for all T beside each bound for one T. `analyse` gets the spec with T left open."""
    measured = [x for x in report.guarantees if x.check.startswith("measure") and any(map(_fixes, x.conditions))]
    if not measured or evidence.remaining <= 0:
        return report
    publish(report, "looking for a bound for all T")
    try:
        problem = _opened(job.problem, measured[0])
        other = analyse(Job(problem, time.time() + min(evidence.remaining / 2, _SECONDS)))
    except SpecError:  # As where a param is given in terms of T.
        return report
    general = {
        x.check: x for x in (other.guarantees if other else ()) if x.certified and not any(map(_fixes, x.conditions))
    }

    def completed(own: Guarantee) -> Guarantee:
        found = general.get(own.check)
        # The library may have taken another form of its method.
        is_alike = found and all(getattr(own, x) == getattr(found, x) for x in ("measure", "quantity", "mode"))
        if not (own in measured and found and is_alike) or any(own.tuned.get(x) != y for x, y in found.tuned.items()):
            return own
        context = MethodContext(with_default(job.problem), evidence, lambda context, task: iter(()))
        value = Formula(at_the_horizon(context, found.bound))
        return replace(own, general=General(found.bound, found.conditions, value))

    return replace(report, guarantees=tuple(map(completed, report.guarantees)))


def _fixes(condition: str) -> bool:
    node = parse_formula(condition)
    return any(map(_is_pin, node.args if node.op == "and" else (node,)))


def _is_pin(node: Node) -> bool:
    return node.op == "compare" and node.value == "==" and _HORIZON in node.args


def _opened(problem: Problem, guarantee: Guarantee) -> Problem:
    """The problem with no value for T, and with the values that `tune` chose for that T."""
    statements = rewriting.read(problem.text)
    kept = [each for each in statements if each.keyword not in ("assume", "set", "tune")]
    tuned = [name for each in statements if each.keyword == "tune" for name in rewriting.defines(each)]
    lines = [f"let {name} = {guarantee.tuned[name]}\n" for name in tuned]
    lines += [f"assume {unparse(x)}\n" for x in rewriting.listed(statements, "assume") if not _is_pin(x)]
    settings = {name: value for name, value in problem.settings.items() if name != "T"}
    return reparse(replace(problem, settings=settings), rewriting.written(kept) + "".join(lines))
