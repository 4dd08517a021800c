import time

import lyapsym
from lyapsym.analysis.ordering import Analysis
from lyapsym.job import Job
from lyapsym.kernel.goal import Effort
from lyapsym.language.reader import parse_problem
from lyapsym.prove.prover import Prover
from lyapsym.tactics import portfolio
from lyapsym.tactics.searched_evidence import SearchedEvidence


def test_each_published_report_has_the_g_of_its_bounds(monkeypatch):
    """The first round runs out of time, and the second finds another g."""
    find, reports = portfolio.g_for_potential, []
    problem = parse_problem("var x\nF(x) = x^2\nPhi(x) = x^2\nstart x = 1\n")
    with Prover() as prover:
        evidence = SearchedEvidence(prover, time.time() + 60)
        analysis = Analysis(Job(problem, evidence.deadline), evidence, lambda report, _: reports.append(report))

        def weaker_at_first(*arguments):
            analysis._was_hurried = True
            return find(*arguments) / (1 if evidence.effort is Effort.FULL else 100)

        monkeypatch.setattr(portfolio, "g_for_potential", weaker_at_first)
        analysis.run()
    reports.append(analysis.report(detailed=True))
    by_g = {}
    for report in (report for report in reports if report.guarantees):
        by_g.setdefault(report.functions["g"].formula, []).append(report.guarantees)
    first, second = by_g.values()
    # A bound on g(F) has the same formula for any g, so only the very objects tell the rounds apart.
    assert not {id(x.bound) for shown in first for x in shown} & {id(x.bound) for shown in second for x in shown}


def test_a_loss_that_only_claims_speak_of_gets_no_potential():
    claims = "var x\nF(x) = x^3 + sin(x)\nclaim F >= x^3 - 1\n"
    report = lyapsym.check_text(claims)
    assert [(check.id, check.verdict) for check in report.checks] == [("claim.1", "proved")]
    assert lyapsym.check_text("var x\nF(x) = x^2\nclaim F >= 0\nstart x = 1").best("gd")
