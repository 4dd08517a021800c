"""Proves a goal whose variables are all bounded, by halving boxes until Taylor models settle each one."""

from contextlib import suppress
from math import comb, prod

from flint import ctx, fmpq

from lyapsym.kernel.algebra import relations, violation
from lyapsym.kernel.evaluate import is_witness
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.logic import showing
from lyapsym.kernel.polynomials import Ring
from lyapsym.kernel.taylor_models import HIGHEST_ORDER, PRECISION, Models, Sides, halved, taylor_boxes, within
from lyapsym.kernel.terms import negate, num, subterms
from lyapsym.prove.endpoints import rational_sides
from lyapsym.prove.search import Search

_ORDERS = {1: 12, 2: 6, 3: 4, 4: 3}
"""The order of the models for each number of variables. With more variables it is 2."""
_MOST_HALVINGS = 24
"""How often one side may be halved. A box that is still open then most likely holds a point where the goal is tight."""


def by_taylor_boxes(goal: Goal, search: Search) -> Proof | None:
    sides = rational_sides(goal)
    if not sides:
        return None
    order, work = _order_and_work(goal, len(sides))
    splits: list[str | int] = []
    pending: list[Sides] = [sides]
    with ctx.workprec(PRECISION):
        while pending:
            search.charge(work)
            box = pending.pop()
            models = Models(box, order)
            if models.rule_out(violation(goal)):
                splits.append(0)
                continue
            shares = {x: (high - low) / (sides[x][1] - sides[x][0] or 1) for x, (low, high) in box.items()}
            name = _worst_side(goal, models, shares)
            if shares[name] < fmpq(1, 2**_MOST_HALVINGS) or _is_hopeless(goal, box, search):
                return None
            splits.append(name)
            pending += reversed(halved(box, name))
    data = tuple((x, *side) for x, side in sides.items()), order, tuple(splits)
    proof = search.prove(showing(goal, within(data[0])))
    return proof and Proof(taylor_boxes.__name__, data, (proof,))


def _order_and_work(goal: Goal, count: int) -> tuple[int, float]:
    """The order of Taylor model to use in `count` variables, and the estimated work for one box."""
    order = _ORDERS.get(count, 2)
    grid, terms = (order + 1) ** count, list(subterms(violation(goal)))
    if goal.conclusion.is_polynomial:
        ring = Ring(goal.conclusion)
        parts = [ring.polynomial(relation.args[0]) for relation in relations(goal.conclusion)]
        order = min(HIGHEST_ORDER, max([order, *(int(p.total_degree()) for p in parts)]))
        grid = sum(prod(int(degree) + 1 for degree in p.degrees()) for p in parts)
    functions = sum(not term.is_polynomial and term.op not in ("add", "mul", "and", "or") for term in terms)
    return order, 4e-5 * len(terms) + 1.5e-6 * grid + 4e-6 * functions * order * (20 + comb(order + count, count))


def _worst_side(goal: Goal, models: Models, shares: dict[str, fmpq]) -> str:
    """The variable to halve: that in which the conclusion bends most, among those whose side is not very short."""
    bends = dict.fromkeys(shares, 0.0)
    for relation in relations(goal.conclusion):
        with suppress(Rejected, OverflowError):
            if not models.rule_out(negate(relation)):
                for (*powers, degree), coefficient in models(relation.args[0])[0].terms():
                    size = abs(float(coefficient)) * (1 if degree > 1 else 0.02)
                    for name, power in zip(shares, powers, strict=True):
                        bends[name] += size * int(power)
    widest = max(shares.values())
    return max((x for x in shares if 16 * shares[x] >= widest), key=lambda x: (bends[x], shares[x]))


def _is_hopeless(goal: Goal, box: Sides, search: Search) -> bool:
    centre = {name: num((low + high) / 2) for name, (low, high) in box.items()}
    if not is_witness(goal, centre):
        return False
    search.suggest(centre)
    return True
