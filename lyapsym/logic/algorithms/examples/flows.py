"""A solution of a flow, enclosed in balls by Taylor's method."""

from typing import Any

from flint import arb, arb_series, ctx, fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import RELATIONS, Term, subterms
from lyapsym.kernel.work import spend
from lyapsym.logic.algorithms.examples.exact import Program, computed, is_number
from lyapsym.logic.algorithms.examples.following import Failure, Follower, State

_ORDER = 8
_ERROR = fmpq(1, 2**40)
"""Of one step, beside the size of the state."""
_SHORTEST = fmpq(1, 2**40)
_AREA = "#area"


def flow_failure(follower: Follower) -> Failure | None:
    """At the time T. One solution is enough, and Peano's theorem gives one inside each enclosure."""
    trial, end = follower.trial, follower.number(Term("var", value="T"))
    if not (isinstance(end, fmpq) and end > 0) or trial.over == "best":
        raise Unsupported("This flow cannot be followed.")
    rates = trial.branches[0].after | ({_AREA: trial.watched} if trial.over == "mean" else {})
    field = _Field(dict(zip(rates, follower.closed([*rates.values()]), strict=True)))
    watch = Program(follower.closed([trial.domain, trial.watched]))
    state = follower.first_state() | {_AREA: fmpq(0)}
    if watch(state)[1] is False:
        return Failure(fmpq(0), state)
    time, step = fmpq(0), end
    while time < end:
        step = min(2 * step, end - time)
        while (moved := field.advance({name: arb(state[name]) for name in rates}, step)) is None:
            step /= 2
            if step < _SHORTEST:
                raise Unsupported("This flow cannot be followed.")
        (state, swept), time = moved, time + step
        if trial.kind != "method" and watch(swept)[0] is not True:
            raise Unsupported("The flow is not shown to stay in the domain.")
    is_inside, watched = watch(state)
    if trial.kind == "show":
        return follower.exceeded(end, state[_AREA] / end if trial.over == "mean" else watched)
    return Failure(end, state) if (is_inside if trial.kind == "method" else watched) is False else None


class _Field:
    def __init__(self, rates: dict[str, Term]) -> None:
        self._rates, self._program = rates, Program([*rates.values()])
        self._moving = [term for term in subterms(*rates.values()) if term.names]
        self._size: arb | None = None
        """Of the first state. A solution that tends to a kink is not followed to more digits than that has."""

    def advance(self, state: State, step: fmpq) -> tuple[State, State] | None:
        """The state after the step, and a box that holds it throughout. None if the step is too long."""
        span, swept = arb(0).union(arb(step)), state
        for _ in range(4):
            box = {name: x + arb(0, (x.rad() + abs(x.mid()) * _ERROR) / 2) for name, x in swept.items()}
            # A ball has a value only where no `if` changes its branch in it, so the field is continuous on the box.
            slopes = dict(zip(self._rates, self._program(box), strict=True))
            if not all(map(is_number, slopes.values())):
                return None
            swept = {name: state[name] + span * slopes[name] for name in state}
            if all(box[name].contains(swept[name]) for name in state):
                break
        else:
            return None
        near, far = self._taylor(state), self._taylor(swept)
        if near and far:
            ends = {name: [*near[name][:-1], far[name][-1]] for name in state}
            errors = {name: far[name][-1].rad() * step**_ORDER for name in state}
        else:  # At a kink.
            ends = {name: [state[name], arb(slopes[name])] for name in state}
            errors = {name: ends[name][1].rad() * step for name in state}
        size = sum((abs(x).upper() for name, x in swept.items() if name != "t"), arb(0))
        self._size = self._size or size
        widest = max(x.rad() for x in state.values())
        if not all(error <= _ERROR * (size + self._size / 1000) + widest * step for error in errors.values()):
            return None
        return {name: sum((c * step**power for power, c in enumerate(ends[name])), arb(0)) for name in state}, swept

    def _taylor(self, state: State) -> dict[str, list[arb]] | None:
        """The coefficients in time of every solution through the balls, by Picard's iteration."""
        found = {name: [x] for name, x in state.items()}
        for length in range(1, _ORDER + 1):
            values: dict[Term, Any] = dict(self._program.constants)
            for term in self._moving:
                spend(10 + length)
                parts = [values[argument] for argument in term.args]
                values[term] = arb_series(found[term.value], prec=length) if term.op == "var" else _series(term, parts)
            for name, rate in self._rates.items():
                if not (isinstance(values[rate], arb_series) or is_number(values[rate])):
                    return None
                found[name].append(_coefficient(values[rate], length - 1) / length)
        return found if all(c.is_finite() for each in found.values() for c in each) else None


def _coefficient(value: Any, power: int) -> Any:
    if isinstance(value, arb_series):
        return value[power]
    return (arb(0) if power else arb(value)) if is_number(value) else value


def _series(term: Term, parts: list[Any]) -> Any:
    """The term's Taylor series from those of its arguments. None unless it is analytic throughout the balls."""
    op, heads = term.op, [_coefficient(part, 0) if isinstance(part, arb_series) else part for part in parts]
    if op in ("and", "or", "if"):
        return computed(term, parts)
    if op in RELATIONS:
        return computed(term, heads) if is_number(heads[0]) and (heads[0] > 0 or heads[0] < 0) else None
    if not is_number(computed(term, heads)):
        return None
    if op == "guarded" or not any(isinstance(part, arb_series) for part in parts):
        return parts[2] if op == "guarded" else computed(term, parts)
    first, last = (arb(x) if isinstance(x, fmpq) else x for x in (parts[0], parts[-1]))
    if op in ("add", "mul"):
        for part in (arb(x) if isinstance(x, fmpq) else x for x in parts[1:]):
            first = first + part if op == "add" else first * part
        return first
    if op in ("abs", "min", "max"):
        gap, (high, low) = heads[0] - sum(heads[1:]), (first, -first if op == "abs" else last)
        return (high, low)[op == "min"] if gap > 0 else (low, high)[op == "min"] if gap < 0 else None
    if op == "pow":
        if isinstance(parts[1], fmpq) and parts[1].q == 1 and 0 < parts[1] <= ctx.cap:
            return _series(Term("mul"), parts[:1] * int(parts[1]))
        if heads[0] < 0 and isinstance(parts[1], fmpq):
            return (-1) ** int(parts[1].p % 2) * ((-first).log() * last).exp()
        return (first.log() * last).exp() if heads[0] > 0 else None
    if op in ("sinh", "cosh", "tanh"):
        up, down = first.exp(), (-first).exp()
        return 1 - 2 * (-(1 + up * up).log()).exp() if op == "tanh" else (up + down if op == "cosh" else up - down) / 2
    return getattr(first, op)()
