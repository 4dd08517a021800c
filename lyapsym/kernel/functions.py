"""What the kernel knows of functions, short of calculus: their pieces, their ranges and the laws of powers."""

from collections.abc import Callable
from functools import reduce

from flint import arb, fmpq

from lyapsym.kernel.algebra import with_terms
from lyapsym.kernel.definedness import defined, surely_defined
from lyapsym.kernel.evaluate import value
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.logic import Goals, assuming, showing
from lyapsym.kernel.polynomials import Ring, atoms, is_atom, is_integer, lowest_terms
from lyapsym.kernel.signs import NONNEGATIVE, NONPOSITIVE, POSITIVE, Signs
from lyapsym.kernel.terms import ONE, PI, ZERO, Term, add, compare, mul, negate, num, subterms

PIECEWISE = ("abs", "min", "max", "if")
MAX_ROOT = 64
_DIGITS = 10**6


def pieces(goal: Goal, term: Term) -> Goals:
    """Takes the two branches of an `abs`, `min`, `max` or `if` in turn."""
    if term.op not in PIECEWISE or term not in surely_defined(goal):
        raise Rejected("the term is not a piecewise term of the goal")
    first, *others = term.args
    if term.op == "if":
        test, (yes, no) = first, others
    elif term.op == "abs":
        test, yes, no = compare(first, ">"), first, -first
    else:
        yes, no = first, others[0] if len(others) == 1 else Term(term.op, tuple(others))
        test = compare(yes - no if term.op == "max" else no - yes, ">")
    return tuple(
        assuming(with_terms(goal, {term: branch}), guard) for guard, branch in ((test, yes), (negate(test), no))
    )


def ranges(goal: Goal, with_tangents: bool) -> Goals:
    """Assumes standard facts about the goal's atoms. The tangent bounds tie an atom to its argument."""
    terms, signs = surely_defined(goal), Signs(goal.hypotheses)
    facts = []
    for term in filter(is_atom, terms):
        facts += _range(term, signs) + _partners(term, set(terms)) + _enclosure(term)
        facts += [compare(bound, ">=") for bound in _tangents(term)] if with_tangents else []
    return (assuming(goal, *facts),)


def _range(term: Term, signs: Signs) -> list[Term]:
    op = term.op
    if op in ("sin", "cos", "tanh", "atan"):
        limit, order = (PI / 2 if op == "atan" else ONE), ">=" if op in ("sin", "cos") else ">"
        return [compare(limit - term, order), compare(limit + term, order), *_sign_of(term, signs.of(term))]
    if op == "cosh":
        return [compare(term - 1, ">=")]
    if op == "exp":
        return [compare(term, ">"), *_sign_of(term - 1, signs.of(term.args[0]))]
    if op == "log":
        return _sign_of(term, signs.of(term.args[0] - 1))
    facts = [] if op == "var" else _sign_of(term, signs.of(term))
    if op == "pow":
        base, exponent = term.args
        if exponent.op == "num" and exponent.value.height_bits() < MAX_ROOT.bit_length():
            return [*facts, compare(term ** int(exponent.value.q) - base ** int(exponent.value.p), "==")]
        facts += _sign_of(term - 1, signs.of((base - 1) * exponent)) if signs.of(base) == POSITIVE else []
    return facts


def _sign_of(term: Term, possible: frozenset[int]) -> list[Term]:
    order = ">=" if 0 in possible else ">"
    return [compare(side, order) for side, wrong in ((term, -1), (-term, 1)) if wrong not in possible]


def _partners(term: Term, present: set[Term]) -> list[Term]:
    """The identities between functions of one argument that are all present."""
    sin, cos, tan, sinh, cosh, tanh = (Term(op, term.args) for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh"))
    laws = []
    if term is cos:
        laws = [((sin,), sin**2 + cos**2 - 1), ((tan,), (1 + tan**2) * cos**2 - 1), ((sin, tan), tan * cos - sin)]
    elif term is cosh:
        laws = [((sinh,), cosh**2 - sinh**2 - 1), ((tanh,), (1 - tanh**2) * cosh**2 - 1)]
        laws.append(((sinh, tanh), tanh * cosh - sinh))
    return [compare(law, "==") for needed, law in laws if present.issuperset(needed)]


def _enclosure(term: Term) -> list[Term]:
    found = value(term)
    if isinstance(found, fmpq):
        return [compare(term - found, "==")]
    floor = (found * _DIGITS).floor().unique_fmpz() if isinstance(found, arb) and abs(found) < 1e30 else None
    if floor is None:
        return []
    return [compare(term - fmpq(floor - 1, _DIGITS), ">"), compare(fmpq(floor + 1, _DIGITS) - term, ">")]


def _tangents(term: Term) -> list[Term]:
    """Terms that are non-negative wherever `term` is defined."""
    if term.op == "pow":
        base, exponent = term.args
        return [exponent * (exponent - 1) * (term - 1 - exponent * (base - 1))]
    if term.op not in ("exp", "log", "sin", "tanh", "atan", "cos"):
        return []
    (x,) = term.args
    if term.op == "exp":
        return [term - 1 - x, 1 - term * (1 - x)]
    if term.op == "log":
        return [x - 1 - term, x * term - x + 1]
    return [term - 1 + x**2 / 2] if term.op == "cos" else [x**2 - term**2]


def superadditive(goal: Goal, power: Term, parts: tuple[Term, ...]) -> Goals:
    """(a + b + ...)^p >= a^p + b^p + ... for a number p >= 1, once the parts are proved non-negative."""
    base, exponent = power.args
    ring = Ring(base, *parts)
    if power.op != "pow" or exponent.op != "num" or exponent.value < 1 or ring.ratio(base) != ring.ratio(add(parts)):
        raise Rejected("the term is not a power, of degree at least 1, of the sum of the parts")
    known = surely_defined(goal)
    needs = [defined(base, known), *(defined(compare(part, ">="), known) for part in parts)]
    gap = power - add(part**exponent for part in parts)
    return *(showing(goal, need) for need in needs), assuming(goal, compare(gap, ">="))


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
        ring = Ring(term)
        p, q = ring.ratio(term)
        found = []
        for part, denominator in zip(divmod(p, q), (ring.one, q), strict=True):
            for powers, coefficient in part.terms():
                top, bottom = lowest_terms(ring.context.term(1, powers), denominator)
                found.append((coefficient, self._same(ring.term(top) / ring.term(bottom))))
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


RULES = (pieces, ranges, superadditive, normalise)
