"""Uses the inequality of arithmetic and geometric means on the terms of a conclusion.

It is as cheap in many variables as in few, where the sum of squares that says the same needs a large denominator.
"""

from collections.abc import Iterator
from math import prod

from flint import fmpq, fmpq_mat

from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import Polynomial, Ring
from lyapsym.kernel.positivstellensatz import MAX_TOTAL_WEIGHT, arithmetic_mean, ring_of_facts
from lyapsym.prove.search import Effort, Search

Monomial = tuple[int, ...]

_ROOT_BITS = 24
_MAX_CIRCUITS = 4


def prove_by_means(goal: Goal, search: Search) -> Proof | None:
    if goal.conclusion.op not in (">=", ">"):
        return None
    ring = ring_of_facts(goal)
    target = ring.polynomial(goal.conclusion.args[0])
    if len(target) > 2 * len(ring.atoms) + 2:
        return None
    for _, (weighted, mean) in zip(range(_MAX_CIRCUITS), _circuits(goal, ring, target), strict=False):
        data = tuple((weight, ring.term(term)) for weight, term in weighted), ring.term(mean)
        if proof := search.unheard().within(Effort.QUICK).apply(goal, arithmetic_mean, *data):
            return proof
    return None


def _circuits(goal: Goal, ring: Ring, target: Polynomial) -> Iterator[tuple[list[tuple[int, Polynomial]], Polynomial]]:
    """Yields uses of the inequality of means: weighted positive even terms, and a monomial that their mean bounds."""
    terms = {tuple(map(int, monomial)): coefficient for monomial, coefficient in target.terms()}
    origin = (0,) * ring.context.nvars()
    corners = [m for m, c in terms.items() if c > 0 and m != origin and not any(power % 2 for power in m)]
    if len(corners) < 3 or (matrix := fmpq_mat(corners)).rank() < len(corners):
        return
    inner = {m: -c for m, c in terms.items() if m not in corners}
    for hypothesis in goal.hypotheses:
        if hypothesis.op in (">=", ">"):
            inner = {tuple(map(int, m)): fmpq(0) for m in ring.polynomial(hypothesis.args[0]).monoms()} | inner
    for monomial, owed in inner.items():
        shares = fmpq_mat([monomial]) * matrix.transpose() * (matrix * matrix.transpose()).inv()
        numerators, total = shares.numer_denom()
        weights = list(map(int, numerators.entries()))
        spare, total = int(total) - sum(weights), int(total)
        if (
            shares * matrix != fmpq_mat([monomial])
            or min(*weights, spare) < 0
            or not any(weights)
            or total > MAX_TOTAL_WEIGHT
        ):
            continue
        parts = [(weight, m, terms[m] / weight) for weight, m in zip(weights, corners, strict=True) if weight]
        if spare:
            # Against a negative constant, the tangent is taken where the conclusion is tight.
            constant = terms.get(origin, fmpq(0))
            parts.append((spare, origin, constant / spare if constant > 0 else -constant / sum(weights)))
        size = _root_below(prod(coefficient**weight for weight, _, coefficient in parts), total)
        for coefficient in [min(size, abs(owed) / total) * (1 if owed > 0 else -1)] if owed else [size, -size]:
            if not coefficient:
                break
            yield (
                [(w, ring.context.from_dict({m: c})) for w, m, c in parts],
                ring.context.from_dict({monomial: coefficient}),
            )


def _root_below(value: fmpq, degree: int) -> fmpq:
    """A rational lower bound on the root of that degree, which is exact if the root is rational."""
    root = fmpq(value.p.root(degree), value.q.root(degree))
    if root**degree == value:
        return root
    scale = 2 ** (_ROOT_BITS + value.q.bit_length() // degree)
    return fmpq((value * scale**degree).floor().root(degree), scale)
