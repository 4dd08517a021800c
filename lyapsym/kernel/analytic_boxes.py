"""The rule that covers all points with boxes, and shows by intervals that none holds a counterexample."""

from flint import arb, fmpq

from lyapsym.kernel.definedness import conjuncts
from lyapsym.kernel.derivative import derivative, free_variables, smooth
from lyapsym.kernel.enclosure import LINE, Box, Empty, Enclosure, Interval, around, bounds, minus, plus, times, violates
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.terms import Term, negate, var
from lyapsym.kernel.work import forgive_step, spend

Split = tuple[str, fmpq] | int


def subdivide(goal: Goal, splits: tuple[Split, ...]) -> tuple[Goal, ...]:
    """Closes a goal box by box. `splits` is the tree in preorder: a variable and a value to split at, or 0."""
    counterexamples = Counterexamples(goal)
    pending = [counterexamples.box]
    for split in splits:
        box = pending.pop()
        if isinstance(split, tuple):
            pending += reversed(halves(box, var(split[0]), split[1]))
        elif counterexamples.avoid(Enclosure(box)):
            forgive_step()
        else:
            raise Rejected("intervals do not settle a box")
    if pending:
        raise Rejected("the boxes do not cover the domain")
    return ()


def halves(box: Box, x: Term, value: fmpq) -> tuple[Box, Box]:
    (low, high), (below, above) = box[x], around(arb(value))
    if not low <= below <= above <= high:
        raise Rejected("a box is split outside itself")
    spend(10 + len(box) + value.height_bits() / 200)
    return {**box, x: (low, above)}, {**box, x: (below, high)}


class Counterexamples:
    """The points where the hypotheses are true and the conclusion is false. They all lie in `box`."""

    def __init__(self, goal: Goal) -> None:
        self.conditions = conjuncts(negate(goal.conclusion), *goal.hypotheses)
        self._bounds: Box | None
        try:
            self._bounds = bounds(self.conditions)
        except Empty:
            self._bounds = None
        variables = free_variables(Term("and", tuple(self.conditions)))
        self.box: Box = {x: (self._bounds or {}).get(x, LINE) for x in sorted(variables, key=repr)}
        self._gradients: dict[Term, tuple[Term, list[tuple[Term, Term]]] | None] = {}

    def avoid(self, enclosure: Enclosure) -> bool:
        """Whether intervals show that no counterexample lies in the enclosure's box, which bounds variables only."""
        if enclosure.box is self.box and self.are_evidently_none():
            return True
        return any(map(enclosure.rules_out, self.conditions)) or self._avoid_by_slopes(enclosure)

    def are_evidently_none(self) -> bool:
        try:
            return self._bounds is None or any(map(Enclosure(self._bounds).rules_out, self.conditions))
        except Empty:
            return True

    def _avoid_by_slopes(self, enclosure: Enclosure) -> bool:
        """Whether the mean value theorem rules out counterexamples, on a box where the term is smooth."""
        box = enclosure.box
        for condition in self.conditions:
            if condition.op not in (">=", ">") or enclosure(condition.args[0])[0] >= 0:
                continue
            gradient = self.gradient(condition.args[0])
            if gradient is None or not enclosure.rules_out(gradient[0]):
                continue
            slopes = {x: enclosure(slope) for x, slope in gradient[1]}
            centre = {x: _centre(box[x], slope) for x, slope in slopes.items()}
            values = Enclosure(centre)(condition.args[0])
            for x, slope in slopes.items():
                values = plus(values, times(slope, plus(box[x], minus(centre[x]))))
            if violates(values, condition.op):
                return True
        return False

    def gradient(self, term: Term) -> tuple[Term, list[tuple[Term, Term]]] | None:
        """A condition that is true at some point of any box where `term` is not smooth, and the derivatives."""
        if term not in self._gradients:
            try:
                rough = negate(smooth(term, free_variables(term)))
                self._gradients[term] = rough, [(x, derivative(term, x)) for x in self.box if x in free_variables(term)]
            except Rejected:
                self._gradients[term] = None
        return self._gradients[term]


def _centre(side: Interval, slope: Interval) -> Interval:
    """The point of `side` at which the mean value theorem gives the least upper bound. Any other is sound too."""
    low, high = side
    if slope[0] >= 0 or slope[1] <= 0:
        best = high if slope[0] >= 0 else low
    else:
        best = ((high * slope[1] - low * slope[0]) / (slope[1] - slope[0])).mid()
    point = min(max(best if best.is_finite() else arb(0), low), high)
    return point, point
