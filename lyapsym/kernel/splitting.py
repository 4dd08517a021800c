"""The rule that splits powers, exponentials and logarithms throughout a goal into atoms that its terms share.

It takes signs from the hypotheses as written, and leaves the rest of each term as it stands. `analytic_normal` instead
multiplies one term out. A stored proof depends on the exact terms that each gives, so neither can stand for the other.
"""

from collections.abc import Callable
from functools import reduce

from flint import fmpq

from lyapsym.kernel.algebra import with_terms
from lyapsym.kernel.definedness import surely_defined
from lyapsym.kernel.functions import MAX_ROOT
from lyapsym.kernel.goal import Goal
from lyapsym.kernel.logic import Goals
from lyapsym.kernel.polynomials import Ring, atoms, is_atom, is_integer, lowest_terms
from lyapsym.kernel.signs import NONNEGATIVE, NONPOSITIVE, POSITIVE, Signs
from lyapsym.kernel.terms import ONE, ZERO, Term, add, mul, num, subterms


def normalise(goal: Goal) -> Goals:
    """Writes powers, exponentials and logarithms as products and sums of shared atoms."""
    split = _rewritten(goal, _Splitter(Signs(goal.hypotheses)).rewrite)
    return (_shared(split, Signs(split.hypotheses)),)


def _rewritten(goal: Goal, rewrite: Callable[[Term, Term], Term]) -> Goal:
    """Puts `rewrite(term, term with its arguments rewritten)` for each surely defined term, from the inside out."""
    known = set(surely_defined(goal))
    done: dict[Term, Term] = {}
    for term in subterms(*goal.hypotheses, goal.conclusion):
        done[term] = Term(term.op, tuple(done[argument] for argument in term.args), term.value)
        if term in known:
            done[term] = rewrite(term, done[term])
    return with_terms(goal, done)


class _Splitter:
    """Each method is given defined terms, and returns a defined term of the value that its name says."""

    def __init__(self, signs: Signs) -> None:
        self._signs = signs
        self._seen: list[Term] = []

    def rewrite(self, old: Term, new: Term) -> Term:
        if new.op == "exp":
            new = self._exp(new.args[0])
        elif new.op == "log":
            new = self._log(new.args[0])
        elif new.op == "pow" and is_atom(new):
            new = self._power(*new.args)
        elif is_atom(new) and len(new.args) == 1:
            new = Term(new.op, (self._same(new.args[0]),))
        if new is not old:
            self._signs.restrict(new, self._signs.of(old))
        return new

    def _same(self, term: Term) -> Term:
        """The first term seen that is the same rational function."""
        ring = Ring(term, *self._seen)
        p, q = ring.ratio(term)
        if p.is_constant() and q.is_one():
            return ring.term(p)
        self._seen.append(term)
        same = next(other for other in self._seen if ring.ratio(other) == (p, q))
        self._signs.restrict(same, self._signs.of(term))
        return same

    def _summands(self, term: Term) -> list[tuple[fmpq, Term]]:
        ring, found = Ring(term), []
        for coefficient, monomial, denominator in ring.summands(term):
            top, bottom = map(ring.term, lowest_terms(monomial, denominator))
            found.append((coefficient, self._same(top / bottom)))
        return found

    def _exp(self, exponent: Term) -> Term:
        factors = []
        for coefficient, unit in self._summands(exponent):
            parts = list(unit.args if unit.op == "mul" else (unit,))
            logarithm = next((part for part in parts if part.op == "log"), None)
            if logarithm is None:
                factors.append(Term("exp", (coefficient * unit,)))
            else:
                parts.remove(logarithm)
                self._signs.restrict(logarithm.args[0], POSITIVE)
                factors.append(self._power(logarithm.args[0], coefficient * mul(parts)))
        return mul(factors)

    def _log(self, term: Term) -> Term:
        if term.op == "exp":
            return term.args[0]
        if term.op == "mul" and all(map(self._is_positive, term.args)):
            return add(map(self._log, term.args))
        if term.op == "pow" and self._is_positive(term.args[0]):
            return term.args[1] * self._log(term.args[0])
        term = self._same(term)
        return ZERO if term is ONE else Term("log", (term,))

    def _power(self, base: Term, exponent: Term) -> Term:
        if is_integer(exponent):
            return base**exponent
        if self._signs.of(base) <= NONPOSITIVE:
            return ZERO
        if base.op == "exp":
            return self._exp(base.args[0] * exponent)
        enough = NONNEGATIVE if exponent.op == "num" else POSITIVE
        is_one_root = exponent.op == "num" and all(atom.op == "var" for atom in atoms(base))
        if base.op == "mul" and not is_one_root and all(self._signs.of(factor) <= enough for factor in base.args):
            return mul(self._power(factor, exponent) for factor in base.args)
        if base.op == "pow" and self._signs.of(base.args[0]) <= (enough if base.args[1].op == "num" else POSITIVE):
            return self._power(base.args[0], base.args[1] * exponent)
        base = self._same(base)
        if base is ONE or not self._is_positive(base):
            return ONE if base is ONE else base ** self._same(exponent)
        return mul(base ** (coefficient * unit) for coefficient, unit in self._summands(exponent))

    def _is_positive(self, term: Term) -> bool:
        return self._signs.of(term) <= POSITIVE


def _shared(goal: Goal, signs: Signs) -> Goal:
    """Writes b^(c*u) as (b^(g*u))^(c/g), where g is the greatest common divisor of all such c."""

    def parts(term: Term) -> tuple[tuple[Term, ...], fmpq] | None:
        if term.op not in ("exp", "pow") or not is_atom(term):
            return None
        *base, exponent = term.args
        if base and exponent.op != "num" and not signs.of(base[0]) <= POSITIVE:
            return None
        first, *others = exponent.args if exponent.op == "mul" else (exponent,)
        return ((*base, mul(others)), first.value) if first.op == "num" else ((*base, exponent), fmpq(1))

    families: dict[tuple[Term, ...], list[fmpq]] = {}
    for family, coefficient in filter(None, map(parts, surely_defined(goal))):
        families.setdefault(family, [fmpq(1)] if family[1:] == (ONE,) else []).append(coefficient)

    def rewrite(old: Term, new: Term) -> Term:
        found = parts(old)
        if found is None or found[1] == 0:
            return new
        multiple = found[1] / reduce(fmpq.gcd, families[found[0]], fmpq(0))
        if abs(multiple) > MAX_ROOT:
            return new
        return Term(new.op, (*new.args[:-1], new.args[-1] / multiple)) ** num(multiple)

    return _rewritten(goal, rewrite)
