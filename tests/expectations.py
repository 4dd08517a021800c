"""Holds a report to expectations such as `proved A1 A2`, `no gd` or `gd last_F <= 1/T at T=9`."""

import math
import re

import mpmath
import sympy

import lyapsym
from lyapsym.report.model import Formula

EXIT = {"proved": 0, "refuted": 1, "unknown": 3}
SLACK = 1 + 1e-9


def number(formula, point):
    """NaN where the point leaves a name free."""
    expr = Formula(formula).sympy
    value = expr.subs({s: sympy.Float(point[s.name], 40) for s in expr.free_symbols if s.name in point})
    if isinstance(value, sympy.logic.boolalg.Boolean):
        return value == sympy.true
    return mpmath.mpf(value.evalf(30)) if value.is_number else math.nan


def _limit_at(text):
    limit, _, at = text.partition(" at ")
    point = {name.strip(): number(value, {}) for name, value in (pair.split("=") for pair in at.split(",") if pair)}
    return number(limit, point), point


def _meets(report, head, rest):
    first, _, tail = rest.partition(" ")
    verdicts = {check.id: check.verdict for check in report.checks}
    guarantees = [g for g in report.guarantees if g.algorithm == (rest if head == "no" else head)]
    if head == "exit":
        return EXIT[report.verdict] == int(rest)
    if head == "no":
        return all(g.measure in ("last_local", "best_grad") for g in guarantees)
    if head == "bound":
        limit, point = _limit_at(tail[3:])
        usable = [g for g in report.guarantees if g.check == first and all(number(c, point) for c in g.conditions)]
        bounds = [number(g.bound, point) for g in usable]
        return any(x <= limit * SLACK for x in bounds) if tail[0] == "<" else all(x * SLACK >= limit for x in bounds)
    if head.startswith("not-"):
        return all(verdicts.get(name) != head[4:] for name in rest.split())
    if head in ("proved", "refuted", "assumed", "unknown"):
        return all(verdicts[name] == head for name in rest.split())
    if head in ("flow", "gd", "sgd") and first == "order":
        return any(g.order == tail for g in guarantees)
    if head in ("flow", "gd", "sgd"):
        limit, point = _limit_at(tail.removeprefix("<= "))
        is_plain = first in ("last_g", "last_F") and "g" in report.functions and report.functions["g"].formula == "z"
        measures = {"last_g", "last_F"} if is_plain else {first}
        usable = [g for g in guarantees if g.measure in measures and all(number(c, point) for c in g.conditions)]
        return any(number(g.bound, point) <= limit * SLACK for g in usable)
    formula = report.functions[head].formula
    if first == "<=":
        limit, point = _limit_at(tail)
        return number(formula, point) <= limit * SLACK
    names = sorted(symbol.name for symbol in Formula(tail).sympy.free_symbols)
    points = [{name: (shift + k) / (7 + k) for k, name in enumerate(names)} for shift in (1, 4, 19)]
    return all(math.isclose(number(formula, point), number(tail, point), rel_tol=1e-9) for point in points)


def unmet(check, expectations):
    """The expectations that the report of `check()` does not meet, and the verdicts if there are any."""
    try:
        report = check()
    except lyapsym.SpecError as error:
        met = {"exit 2", f"error line {error.position and error.position.line}"}
        return [f"{line}: {error.message}" for line in expectations if not (line in met or line.startswith("refused"))]
    expectations = [line.removeprefix("refused or ") for line in expectations]
    missed = [line for line in expectations if line.startswith("error") or not _meets(report, *line.split(" ", 1))]
    details = [f"{c.id} {c.verdict} {c.reason}" for c in report.checks if c.verdict not in ("proved", "assumed")]
    return [*missed, *details, report.fault] if missed or report.fault else []


def unmet_in_file(path):
    expectations = re.findall(r"# expect: *([^\r\n]*\S)", path.read_text(encoding="utf-8"))
    assert expectations
    return unmet(lambda: lyapsym.check(path), expectations)


def unmet_in_text(spec, expectations, **options):
    """Both are written on one line, with semicolons."""
    text = spec.replace("; ", "\n")
    return unmet(lambda: lyapsym.check_text(text, **{"timeout": 30} | options), expectations.split("; "))
