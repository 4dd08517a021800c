"""The methods that need heavy libraries, which are imported only when a goal reaches them."""

from lyapsym.kernel.goal import Goal, Proof
from lyapsym.prove.search import Search


def with_z3(goal: Goal, search: Search) -> Proof | None:
    from lyapsym.prove.smt import decide_with_z3

    return decide_with_z3(goal, search)


def with_core(goal: Goal, search: Search) -> Proof | None:
    from lyapsym.prove.smt import prove_from_core

    return prove_from_core(goal, search)


def with_squares(goal: Goal, search: Search) -> Proof | None:
    from lyapsym.prove.sos.identity_search import prove_by_squares

    return prove_by_squares(goal, search)


def analytically(goal: Goal, search: Search) -> Proof | None:
    from lyapsym.prove.analytic.arguments import prove_analytically

    return prove_analytically(goal, search)


def with_boxes(goal: Goal, search: Search) -> Proof | None:
    from lyapsym.prove.covering import by_taylor_boxes

    return by_taylor_boxes(goal, search)
