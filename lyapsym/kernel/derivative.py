"""Partial derivatives of terms, and where they are valid."""

from lyapsym.kernel.definedness import conjunction, requirement
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.polynomials import is_integer
from lyapsym.kernel.terms import ONE, ZERO, Term, add, compare, mul, subterms, var
from lyapsym.kernel.work import remembered, spend


@remembered(1 << 16)
def free_variables(term: Term) -> frozenset[Term]:
    return _variables_named(term.names)


@remembered(1 << 10)
def _variables_named(names: frozenset[str]) -> frozenset[Term]:
    return frozenset(map(var, names))


@remembered(1 << 14)
def derivative(term: Term, x: Term) -> Term:
    """The derivative in x. It is defined and correct at each point where `term` is defined and `smooth` is true."""
    spend(1 + len(term.args) / 4)
    if x.value not in term.names:
        return ZERO
    if term is x:
        return ONE
    if term.op == "add":
        return add(derivative(part, x) for part in term.args)
    if term.op == "mul":
        return add(_chain(mul(term.args[:i] + term.args[i + 1 :]), part, x) for i, part in enumerate(term.args))
    if term.op == "pow":
        base, exponent = term.args
        if exponent is ZERO:
            return ZERO
        if term.args[0].op == "cosh" and exponent.op == "num":
            return _chain(exponent * term * Term("tanh", base.args), base.args[0], x)
        lowered = ONE if exponent is ONE else base ** (exponent - 1)
        return _chain(exponent * lowered, base, x) + _chain(term * Term("log", (base,)), exponent, x)
    if term.op not in FUNCTIONS:
        raise Rejected(f"{term.op} has no derivative")
    (argument,) = term.args
    # The quotient sinh/cosh has no bounded enclosure on a tail.
    if term.op == "log" and argument.op == "cosh":
        return _chain(Term("tanh", argument.args), argument.args[0], x)
    return _chain(FUNCTIONS[term.op].slope(term, argument), argument, x)


def _chain(outer: Term, inner: Term, x: Term) -> Term:
    slope = derivative(inner, x)
    return ZERO if slope is ZERO else outer * slope


def smooth(term: Term, moving: frozenset[Term]) -> Term:
    """A condition under which `term`, if defined at a point, is analytic in the `moving` variables nearby.

    The condition is open, and covers all that the parts of `term` that move need to be defined.
    """
    needs = []
    for part in subterms(term):
        if part.op == "var" or moving.isdisjoint(free_variables(part)):
            continue
        if part.op in ("min", "max", "if"):
            raise Rejected(f"{part.op} has no derivative")
        if part.op == "abs":
            needs.append(compare(part.args[0], "!="))
        elif part.op == "pow" and not is_integer(part.args[1]):
            needs.append(compare(part.args[0], ">"))
        else:
            needs.append(requirement(part))
    return conjunction(needs)
