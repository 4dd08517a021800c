"""The checks and theorems of a method spec, in the spec language. `check` prints them, and `verify` holds to them."""

from dataclasses import replace

from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr, Problem
from lyapsym.language.typed_text import Writer, substituted
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.rules import Bounded
from lyapsym.logic.theorem import Theorem
from lyapsym.report.model import Formula, Guarantee


def statement(problem: Problem, check: str, context: MethodContext | None = None) -> str:
    """What a check says, in words. Where values were tuned, it speaks of those values alone."""
    values = " and ".join(f"`{name} = {text}`" for name, text in context.tuned.items()) if context else ""
    return _statement(problem, check, context.members if context else frozenset()) + f", for {values}" * bool(values)


def _statement(problem: Problem, check: str, members: frozenset[str]) -> str:
    method, (kind, _, number) = problem.method, check.partition(".")
    assert method
    if kind in ("objective", "minimizer"):
        return "`F` is defined, and not negative" if kind == "objective" else "`F` is least at the minimizer"
    if kind == "class":
        return f"`F` is `{next(item.text for item in problem.classes if item.name == number)}`"
    if kind == "method":
        return "every step is defined" + ", and keeps to the domain" * bool(problem.domain)
    if kind == "invariant":
        return f"`{method.invariants[int(number) - 1].text}` at every step"
    if kind == "claim":
        inside = " and ".join(f"`{name}`" for name in sorted(members))
        return f"`{problem.claims[int(number) - 1].text}`" + f", with {inside} in the constraint set" * bool(members)
    aim = method.aims[check]
    return f"`{aim.text} <= {aim.bound.text}`" if aim.bound else f"a bound on `{aim.text}`"


def guarantee(context: MethodContext, theorem: Theorem[Bounded]) -> Guarantee:
    """The theorem as a guarantee, with its statement but no step count, order or proof in words."""
    problem, proved = context.problem, theorem.statement
    aim, write = context.method.aims[proved.check], Writer(replace(problem, lets=()))
    abbreviations = {let.head.partition("(")[0] for let in problem.lets} | {*context.tuned, "sum"}

    def plain(expr: Expr, text: str) -> Formula:
        """The formula's text, with its lets and tuned names written out."""
        is_plain = abbreviations.isdisjoint("".join(c if c.isalnum() or c == "_" else " " for c in text).split())
        return Formula(text if is_plain else write(substituted(expr, context.poser.tuned)))

    on_steps = [item for item in problem.assumptions if "T" in names_in(item.expr)]
    fixed = [Formula(f"T == {problem.settings['T'].text}")] if "T" in problem.settings else []
    return Guarantee(
        "method",
        None,
        aim.over,
        "expectation" if aim.mean else "always",
        plain(proved.bound, proved.text),
        conditions=(*(plain(item.expr, item.text) for item in on_steps), *fixed),
        certified=context.is_certified(theorem.finding),
        check=proved.check,
        quantity=Formula(aim.quantity.text),
        tuned={name: Formula(text) for name, text in context.tuned.items()},
    )
