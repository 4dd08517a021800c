"""The tangent line trick: each summand lies above its tangent at a point where the sum is tight."""

import numpy as np
from flint import fmpq

from lyapsym.kernel.definedness import defined
from lyapsym.kernel.derivative import derivative
from lyapsym.kernel.evaluate import truth
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.terms import Term, add, num, substitute
from lyapsym.prove.analytic.anchors import simple_zero
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.factors import normal_in
from lyapsym.prove.analytic.shapes import folded, unknowns, variables_in
from lyapsym.prove.analytic.sums import as_sum
from lyapsym.prove.float_errors import Values
from lyapsym.prove.search import Effort
from lyapsym.prove.separation import opened

_EQUAL_VALUES = [*(fmpq(1, k) for k in range(1, 13)), *map(fmpq, (2, 3, 4))]


def by_tangents(goal: Goal, attempt: Attempt) -> Proof | None:
    summands = opened(goal.conclusion.args[0])
    curved = [part for part in summands if part.names and not part.is_polynomial]
    if goal.conclusion.op != ">=" or len(curved) < 3:
        return None
    point = _zero_on_diagonal(goal, attempt) or simple_zero(goal, attempt)
    if point is None:
        return None
    tangents = [_tangent(part, point) for part in curved]
    if not all(truth(defined(substitute(tangent, point))) for tangent in tangents):
        return None
    tangents = [normal_in(goal, attempt, tangent)[0] for tangent in tangents]
    rest = add([*tangents, *(part for part in summands if part not in curved)])
    gaps = [part - tangent for part, tangent in zip(curved, tangents, strict=True)]
    return as_sum(goal, attempt, [rest, *gaps], _briefly)


def _briefly(goal: Goal, attempt: Attempt) -> Proof | None:
    return attempt.search.prove(goal, Effort.QUICK) or attempt.solve(goal)


def _zero_on_diagonal(goal: Goal, attempt: Attempt) -> dict[Term, Term] | None:
    points = np.array([[float(at) for at in _EQUAL_VALUES]] * len(unknowns(goal)))
    is_tight = Values(unknowns(goal), points).vanishes(goal.conclusion.args[0])
    found = np.flatnonzero(is_tight & attempt.samples(goal).admits(points, slack=1e-12))
    return dict.fromkeys(unknowns(goal), num(_EQUAL_VALUES[found[0]])) if found.size else None


def _tangent(term: Term, point: dict[Term, Term]) -> Term:
    def there(part: Term) -> Term:
        return folded(substitute(part, point))

    return there(term) + add(there(derivative(term, x)) * (x - point[x]) for x in variables_in(term))
