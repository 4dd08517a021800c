"""The laws of the randoms and of the sample, and means over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import prod

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import ONE, RELATIONS, ZERO, Term, add, compare, mul, num, substitute, subterms, var
from lyapsym.logic.algorithms.examples.scalars import Array, both, choose, polynomial, replaced

SAMPLE = "#sample"
"""The variable that says which sample was drawn, from 0."""
_MOST_DEGREE, _MOST_FACTORS, _FEW_LAWS = 12, 4, 3
_CONDITIONS = RELATIONS | {"and", "or"}
_MOST_PICKED = 32


@dataclass(frozen=True)
class Law:
    """Of some variables that are drawn together, and independently of all others."""

    names: tuple[str, ...]
    outcomes: tuple[tuple[Term, Array], ...] = ()
    """Each with its probability. A law without any is normal, or uniform between its `ends`."""
    ends: Array = ()

    def conditions(self, relation: str = ">=") -> list[Term]:
        """That no probability is negative and no interval is empty. With `>`, each probability is positive."""
        weights = dict.fromkeys(weight for weight, _ in self.outcomes)
        return [compare(weight, relation) for weight in weights] + [compare(b - a, ">") for a, b in self._interval]

    @property
    def support(self) -> Term:
        """The condition that a draw can happen, for a normal or uniform law."""
        drawn = var(self.names[0])
        return both(compare(gap, ">=") for low, high in self._interval for gap in (drawn - low, high - drawn))

    @property
    def _interval(self) -> list[Array]:
        return [self.ends] if self.ends else []

    def copy(self, suffix: str) -> "Law":
        return Law(tuple(name + suffix for name in self.names), self.outcomes, self.ends)

    def moment(self, power: int) -> Term:
        """The mean of this power of its first variable."""
        if self.outcomes:
            return add(weight * values[0] ** power for weight, values in self.outcomes)
        if self.ends:
            low, high = self.ends
            return (high ** (power + 1) - low ** (power + 1)) / ((power + 1) * (high - low))
        return ZERO if power % 2 else num(prod(range(1, power, 2)))

    def picked(self, pick: Term) -> tuple[dict[str, Term], Term]:
        """The draw that a real stands for, and the condition that the law can give it."""
        if not self.outcomes:
            values = {self.names[0]: self.ends[0] + pick * (self.ends[1] - self.ends[0]) if self.ends else pick}
            return values, replaced([self.support], values)[0]
        table = [(weight, *values) for weight, values in self.outcomes[:_MOST_PICKED]]
        row = table[0]
        for place, later in enumerate(table[1:], 1):
            is_later = compare(pick - fmpq(place, len(table)), ">=")
            row = tuple(choose(is_later, a, b) for a, b in zip(later, row, strict=True))
        return dict(zip(self.names, row[1:], strict=True)), compare(row[0], ">")


def mean(terms: Sequence[Term], laws: Sequence[Law]) -> Array:
    laws = present(laws, terms)
    if len(laws) > _FEW_LAWS:
        return tuple(_factored_mean(term, laws) or _in_turn([term], laws)[0] for term in terms)
    return _in_turn(terms, laws)


def _factored_mean(root: Term, laws: Sequence[Law]) -> Term | None:
    """For a polynomial in parts that have one law each, as a batch gives. The mean of such a product is a product."""
    owners = {name: place for place, law in enumerate(laws) for name in law.names}
    letters: dict[Term, Term] = {}
    parts: dict[str, tuple[int, Term]] = {}
    for term in subterms(root):
        if len(own := {owners[name] for name in term.names if name in owners}) == 1 and term.op not in _CONDITIONS:
            letters[term] = var(f"#part:{len(letters)}")
            parts[letters[term].value] = min(own), term
    expansion = polynomial(substitute(root, letters), parts.keys() | owners.keys(), _MOST_FACTORS)
    if expansion is None:
        return None

    @cache
    def of_one_law(names: tuple[str, ...]) -> Term:
        return _in_turn([mul(parts[name][1] for name in names)], [laws[parts[names[0]][0]]])[0]

    def of_product(names: tuple[str, ...]) -> Term:
        places = dict.fromkeys(parts[name][0] for name in names)
        return mul(of_one_law(tuple(name for name in names if parts[name][0] == place)) for place in places)

    return add(coefficient * of_product(names) for names, coefficient in expansion.items())


def _in_turn(terms: Sequence[Term], laws: Sequence[Law]) -> Array:
    for law in laws:
        if any(not term.names.isdisjoint(law.names) for term in terms):
            terms = _mean(terms, law)
    return tuple(terms)


def _mean(terms: Sequence[Term], law: Law) -> Array:
    if len(law.names) == 1 and law.names[0] != SAMPLE:
        # A sum over the outcomes would double with each entry of a vector of signs.
        expansions = [polynomial(term, law.names, _MOST_DEGREE) for term in terms]
        if all(expansions):
            return tuple(
                add(part * law.moment(len(power)) if power else part for power, part in expansion.items())
                for expansion in filter(None, expansions)
            )
    if not law.outcomes:
        raise Unsupported("A run has means over normal or uniform noise only of polynomials in it.")
    columns = zip(*(replaced(terms, dict(zip(law.names, row, strict=True))) for _, row in law.outcomes), strict=True)
    weights = [weight for weight, _ in law.outcomes]
    return tuple(
        term if term.names.isdisjoint(law.names) else _weighted(weights, column)
        for term, column in zip(terms, columns, strict=True)
    )


def _weighted(weights: Sequence[Term], values: Sequence[Term]) -> Term:
    return add(weight * value for weight, value in zip(weights, values, strict=True))


def joint(laws: Sequence[Law], most: int) -> list[tuple[Term, dict[str, Term]]]:
    """Every way in which they can all come out, with its probability."""
    if not all(law.outcomes for law in laws) or prod(len(law.outcomes) for law in laws) > most:
        raise Unsupported("The noise has too many outcomes to follow each of them.")
    found: list[tuple[Term, dict[str, Term]]] = [(ONE, {})]
    for law in laws:
        rows = [(weight, dict(zip(law.names, row, strict=True))) for weight, row in law.outcomes]
        found = [(chance * weight, values | row) for chance, values in found for weight, row in rows]
    return found


def present(laws: Sequence[Law], terms: Sequence[Term]) -> list[Law]:
    return [law for law in laws if any(not term.names.isdisjoint(law.names) for term in terms)]
