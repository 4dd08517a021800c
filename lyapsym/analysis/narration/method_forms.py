"""A guarantee of a method as people read it, and its corollary."""

import re
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

from flint import fmpq

from lyapsym.analysis.narration.growth import Growth
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.evaluate import decimal, truth, value
from lyapsym.kernel.terms import Term, compare
from lyapsym.logic.algorithms.concrete.bounds import Bounds
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.prove.term_text import spell
from lyapsym.report.model import Formula, Guarantee, Short

_DIGITS, _PLAIN_CONSTANT = 3, 10
"""A constant of so few characters, such as `sqrt(2)/3`, is kept."""


def summarised(context: MethodContext, guarantee: Guarantee) -> Guarantee:
    with suppress(Unsupported):
        bounds = Bounds(context)
        exact = bounds.term(guarantee.bound)
        growth = Growth(lambda low, high: bool(bounds.is_ordered(low, high)), spell, "T", "", context.problem.sizes)
        epsilon, is_flow = context.problem.result_name("epsilon"), context.method.is_flow
        corollary = growth.corollary(exact, guarantee.order, epsilon, is_flow) if guarantee.order else ""
        guarantee = replace(guarantee, corollary=corollary)
        is_own = guarantee.check.startswith("show") and not re.search(r"[\d.]{6}", guarantee.bound)
        if not is_own and ((moved := _outward(exact, 1)) is not exact or re.search(r"\d/\d\d", guarantee.bound)):
            found = bounds.is_below(guarantee.bound, text := Formula(spell(_in_decimals(moved))))
            if found and not context.is_certified(found):
                context.evidence.certify([goal for _, goal in found.steps])  # type: ignore[attr-defined]
            if context.is_certified(found):
                return replace(guarantee, short=Short(None, text, guarantee.conditions))
    return guarantee


def _outward(term: Term, side: int, is_base: bool = False) -> Term:
    """A guess at a greater term for `side` 1, and a lesser for -1. It takes the names to be positive."""
    if not term.names:
        return _number(term, side, is_base)
    args, fixed = [x for x in term.args if x.names], [x for x in term.args if not x.names]
    if term.op == "add":
        parts = [*(_outward(x, side) for x in args), *([_number(terms.add(fixed), side)] if fixed else [])]
    elif term.op == "mul":
        turned = side if truth(compare(scale := terms.mul(fixed), ">")) else -side
        parts = [_number(scale, side), *(_outward(x, turned) for x in args)]
    elif term.op == "pow":
        base, exponent = term.args
        turned = -side if spell(exponent).startswith("-") else side
        parts = [_outward(base, turned, bool(exponent.names)), exponent]
    elif term.op in ("exp", "log", "min", "max"):
        parts = [_outward(x, side) for x in term.args]
    else:
        return term
    if {*parts} - {terms.ONE} == {*term.args} - {terms.ONE}:
        return term
    return {"add": terms.add, "mul": terms.mul}.get(term.op, lambda x: Term(term.op, tuple(x)))(parts)


def _in_decimals(term: Term) -> Term:
    """For spelling alone: a decimal is a name, and comes last in a sum."""
    if term.op == "num" and 10**60 % term.value.q == 0 and term.value.q > 4:
        digits = terms.var(f"{Decimal(abs(int(term.value.p))) / int(term.value.q):g}")
        return digits if term.value > 0 else -digits
    args = sorted(term.args, key=lambda x: term.op == "add" and not x.names)
    parts = [_in_decimals(x) if term.op != "pow" or x is args[0] else x for x in args]
    return terms.mul(parts) if term.op == "mul" else Term(term.op, tuple(parts), term.value)


def _number(term: Term, side: int, is_base: bool = False) -> Term:
    """Of a base near 1, the distance from 1 is rounded."""
    size = value(term)
    if isinstance(size, fmpq) and (max(abs(size.p), size.q) < 100 or size.q == 1 and abs(size) < 10**8):
        return term if len(spell(term)) <= _PLAIN_CONSTANT else terms.num(size)
    if not isinstance(size, fmpq) and len(spell(term)) <= _PLAIN_CONSTANT:
        return term
    origin = int(is_base and bool(truth(compare((term - fmpq(9, 10)) * (2 - term), ">"))))
    rounding = Context(_DIGITS, ROUND_CEILING if side > 0 else ROUND_FLOOR)
    if isinstance(size, fmpq):
        exact = Fraction(int((size - origin).p), int(size.q))
        if Context(_DIGITS + 1).divide(*exact.as_integer_ratio()) == exact:  # The search has rounded it already.
            return terms.num(size)
        rounded = rounding.divide(*exact.as_integer_ratio())
    elif near := decimal(term - origin, digits=15):
        rounded = rounding.plus(Decimal(near))
    else:
        return term
    return terms.num(origin + fmpq(*Fraction(rounded).as_integer_ratio()))
