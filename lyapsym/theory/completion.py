"""Adding to a spec what the search found."""

from lyapsym.language.problem import Problem, SpecError
from lyapsym.theory.ledger import Ledger
from lyapsym.theory.study import Study

_SEARCHED = ("domain ", "Phi(", "g(")


def needs_search(problem: Problem) -> bool:
    return problem.has_objective and "Phi" not in problem.functions and "R" not in problem.functions


def completed(problem: Problem, lines: list[str]) -> Problem:
    """The lines may come from a certificate, so they may say only what a search could."""
    from lyapsym.language.reader import reparse

    if not needs_search(problem) or not all(line.startswith(_SEARCHED) and line.isprintable() for line in lines):
        raise SpecError("only a domain, Phi and g can be added, and only to a spec with neither Phi nor R")
    return reparse(problem, "\n".join([problem.text.rstrip(), *lines]))


def completed_study(problem: Problem, lines: list[str], ledger: Ledger) -> Study:
    """A narrowed domain must be shown to hold a point. A start does so, by the check of the region."""
    study = Study(completed(problem, lines), ledger)
    needs_point = not problem.start and len(study.problem.domain) > len(problem.domain)
    if needs_point and not study.setting.judge.example(study.setting.domain).finding.refuted:
        raise SpecError("no point is known to lie in the domain that was added")
    return study
