"""Rewrites sigmoids and their derivatives, however they are written, as polynomials in w = tanh(t/2)."""

from functools import reduce

from flint import fmpq

from lyapsym.kernel.algebra import substitution
from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import atoms, is_integer, is_polynomial
from lyapsym.kernel.terms import Term, compare, mul, num, substitute, subterms
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.factors import factors_of
from lyapsym.prove.analytic.shapes import cancelled, fraction, fresh_variables, is_algebraic
from lyapsym.prove.analytic.substitutions import in_new_variables

_RATE = {"exp": 1, "cosh": 1, "sinh": 1, "tanh": 2}
"""Each of these functions is a rational function of exp(rate*argument)."""
_LARGEST_MULTIPLE = 8


def _families(functions: list[Term]) -> dict[Term, dict[Term, int]] | None:
    """Groups functions by a term t, each with an integer k such that it is rational in exp(k*t). None if one is not."""
    rates: dict[Term, dict[Term, fmpq]] = {}
    for function in functions:
        if function.op not in _RATE or not is_polynomial(function.args[0]):
            return None
        ring, polynomial, _ = fraction(function.args[0])
        if polynomial.is_constant():
            return None
        scale = polynomial.leading_coefficient()
        rates.setdefault(ring.term(polynomial / scale), {})[function] = scale * _RATE[function.op]
    units = {argument: reduce(fmpq.gcd, members.values(), fmpq(0)) for argument, members in rates.items()}
    if any(abs(rate) > _LARGEST_MULTIPLE * units[t] for t, members in rates.items() for rate in members.values()):
        return None
    return {unit * t: {f: int(rate / unit) for f, rate in rates[t].items()} for t, unit in units.items()}


def _in_terms_of(w: Term, members: dict[Term, int]) -> dict[Term, Term]:
    def form(op: str, e: Term) -> Term:
        return {"exp": e, "cosh": (e + 1 / e) / 2, "sinh": (e - 1 / e) / 2, "tanh": (e - 1) / (e + 1)}[op]

    return {function: form(function.op, ((1 + w) / (1 - w)) ** k) for function, k in members.items()}


def by_sigmoids(goal: Goal, attempt: Attempt) -> Proof | None:
    """Puts a new variable w for tanh(t/2), for each argument t, which makes the goal algebraic in w."""
    families = _families([atom for atom in atoms(goal.conclusion) if not is_algebraic(atom) and free_variables(atom)])
    if not families:
        return None
    values: dict[Term, Term] = {}
    replacements: dict[Term, Term] = {}
    for w, (t, members) in zip(fresh_variables(goal, len(families)), families.items(), strict=True):
        values[w] = Term("tanh", (t / 2,))
        replacements |= _in_terms_of(w, members)
    conclusion = compare(cancelled(substitute(goal.conclusion.args[0], replacements)), goal.conclusion.op)
    kept = free_variables(conclusion)

    def rewrite(condition: Term) -> Term | None:
        return conclusion if condition is goal.conclusion else condition if free_variables(condition) <= kept else None

    return in_new_variables(goal, attempt, values, rewrite)


def quotient_for_tanh(condition: Term) -> tuple[Term, Term] | None:
    """Finds a product such as sinh(t)/cosh(t), and returns it with its form in tanh, on which intervals are tighter."""
    products = (term for term in subterms(condition) if term.op == "mul")
    return next(((term, plainer) for term in products if (plainer := _with_tanh(term.args))), None)


def through_tanh(goal: Goal, attempt: Attempt) -> Proof | None:
    """Rewrites quotients through tanh and proves the result. It takes one at a time, to keep denominators small."""
    steps = []
    while pair := quotient_for_tanh(goal.conclusion):
        equation, goal = substitution(goal, *pair)
        equality = attempt.solve(equation)
        if equality is None:
            return None
        steps.append((pair, equality))
    proof = attempt.solve(goal)
    for pair, equality in reversed(steps):
        proof = proof and Proof(substitution.__name__, pair, (equality, proof))
    return proof


def _with_tanh(factors: tuple[Term, ...]) -> Term | None:
    """The product through tanh, if its denominator is a power of cosh(t) or of a sum of exponentials. Else None."""
    for factor in factors:
        if factor.op != "pow" or not is_integer(factor.args[1]) or factor.args[1].value >= 0:
            continue
        (t, *others) = _families(atoms(factor)) or [None]
        if t is None or others:
            continue
        related = [part for part in factors if atoms(part) and _is_rational_in(part, factor)]
        if len(related) > 1 and (polynomial := _tanh_polynomial(mul(related))):
            rest = (*(part for part in factors if part not in related), polynomial)
            return _with_tanh(rest) or mul(rest)
    return None


def _is_rational_in(part: Term, other: Term) -> bool:
    return len(_families(atoms(part, other)) or ()) == 1


def _tanh_polynomial(term: Term) -> Term | None:
    ((t, members),) = (_families(atoms(term)) or {}).items()
    w = Term("tanh", (t / 2,))
    forms = [_in_terms_of(w, members)]
    if all(function.op in ("sinh", "cosh") and k == 1 for function, k in members.items()):
        cosh = Term("cosh", (t,))
        forms.append({f: cosh if f.op == "cosh" else cosh * Term("tanh", (t,)) for f in members})
    for form in forms:
        ring, scale, factors = factors_of(substitute(term, form))
        if all(count > 0 for _, count in factors):
            return mul([num(scale), *(ring.term(factor) ** count for factor, count in factors)])
    return None
