"""The signs that terms can have, read off from how they are written."""

from collections.abc import Iterable
from functools import cache, reduce
from itertools import islice

from lyapsym.kernel.definedness import conjuncts
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.evaluate import SIGNS_ALLOWED
from lyapsym.kernel.polynomials import is_integer
from lyapsym.kernel.terms import RELATIONS, Term, negate
from lyapsym.kernel.work import spend

SignSet = frozenset[int]
ANY, POSITIVE, NONNEGATIVE, NULL = frozenset({-1, 0, 1}), SIGNS_ALLOWED[">"], SIGNS_ALLOWED[">="], SIGNS_ALLOWED["=="]
NEGATIVE, NONPOSITIVE = frozenset({-1}), frozenset({-1, 0})


class Signs:
    """The signs that terms can evidently take at the points where some conditions are true."""

    def __init__(self, conditions: Iterable[Term]) -> None:
        self._given: dict[tuple[Term, ...], SignSet] = {}
        self._found: dict[Term, SignSet] = {}
        relations = [condition for condition in conjuncts(*conditions) if condition.op in RELATIONS]
        for relation in relations:
            self.restrict(relation.args[0], SIGNS_ALLOWED[relation.op])
        for relation in relations:
            self._bound_summand(relation.args[0], SIGNS_ALLOWED[relation.op])

    def restrict(self, term: Term, signs: SignSet) -> None:
        """Records that `term` is defined and has one of these signs."""
        self._found.clear()
        factors, side = _without_number(term)
        self._given[factors] = self._given.get(factors, ANY) & _product(side, signs)

    def of(self, term: Term) -> SignSet:
        """A set that includes each sign that `term` takes where it is defined."""
        signs = self._found.get(term)
        if signs is None:
            spend(2 + len(term.args) / 2)
            signs = self._compute(term)
            factors, side = _without_number(term)
            if factors in self._given:
                signs &= _product(side, self._given[factors])
            self._found[term] = signs
        return signs

    def possible(self, condition: Term) -> bool:
        """Whether the condition may be true somewhere. A False is certain, and a True is not."""
        if condition.op in RELATIONS:
            return bool(self.of(condition.args[0]) & SIGNS_ALLOWED[condition.op])
        return (all if condition.op == "and" else any)(map(self.possible, condition.args))

    def _bound_summand(self, term: Term, signs: SignSet) -> None:
        """Records the sign of the one summand that may be positive: from x - y >= 0 and y > 0 follows x > 0."""
        if term.op == "add" and signs <= NONNEGATIVE:
            rising = list(islice((part for part in term.args if 1 in self.of(part)), 2))
            if len(rising) == 1:
                others = (_product(NEGATIVE, self.of(part)) for part in term.args if part is not rising[0])
                self.restrict(rising[0], reduce(_sum, others, signs))

    def _compute(self, term: Term) -> SignSet:
        op, function = term.op, FUNCTIONS.get(term.op)
        if op == "num":
            return POSITIVE if term.value > 0 else NEGATIVE if term.value < 0 else NULL
        if op == "pi" or (function and function.is_positive):
            return POSITIVE
        if op == "add":
            total = NULL
            for part in term.args:
                if (total := _sum(total, self.of(part))) == ANY:
                    break
            return total
        if op == "mul":
            return reduce(_product, map(self.of, term.args))
        if op in ("min", "max"):
            pick = min if op == "min" else max
            return reduce(lambda a, b: frozenset(pick(x, y) for x in a for y in b), map(self.of, term.args))
        if function and function.keeps_sign:
            return self.of(term.args[0])
        if op == "abs":
            return frozenset(map(abs, self.of(term.args[0])))
        if op == "if":
            test, yes, no = term.args
            taken = [branch for branch, guard in ((yes, test), (no, negate(test))) if self.possible(guard)]
            return frozenset().union(*map(self.of, taken))
        return self._of_power(*term.args) if op == "pow" else ANY

    def _of_power(self, base: Term, exponent: Term) -> SignSet:
        signs = self.of(base)
        if not is_integer(exponent):
            return signs & (NONNEGATIVE if 1 in self.of(exponent) else POSITIVE)
        if exponent.value == 0:
            return POSITIVE
        if exponent.value < 0:
            signs -= NULL
        return signs if exponent.value.p % 2 else frozenset(map(abs, signs))


def _without_number(term: Term) -> tuple[tuple[Term, ...], SignSet]:
    """The factors of `term` after a leading non-zero number, and the sign of that number."""
    if term.op != "mul":
        return (term,), POSITIVE
    first = term.args[0]
    if first.op != "num" or first.value == 0:
        return term.args, POSITIVE
    return term.args[1:], POSITIVE if first.value > 0 else NEGATIVE


@cache
def _product(first: SignSet, second: SignSet) -> SignSet:
    return frozenset(a * b for a in first for b in second)


@cache
def _sum(first: SignSet, second: SignSet) -> SignSet:
    return frozenset(s for a in first for b in second for s in (ANY if a * b < 0 else (a or b,)))
