"""Turns a likely counterexample into the simplest verified one nearby."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from flint import arb, fmpq

from lyapsym.kernel.algebra import with_terms
from lyapsym.kernel.evaluate import Point, is_witness, value
from lyapsym.kernel.goal import Goal
from lyapsym.kernel.terms import ONE, ZERO, Term, num, substitute, subterms, var, variables
from lyapsym.prove.search import Effort
from lyapsym.prove.strategy import new_search

_MAX_SUGGESTIONS = 24
_MAX_COMPLETIONS = 4
_DIGITS = (1, 2, 3, 4, 6, 8, 11, 14, 17, 30)


class Found(Exception):
    """Ends a search for a proof, since the goal is false."""

    def __init__(self, witness: dict[str, Term]) -> None:
        self.witness = witness


def goal_variables(goal: Goal) -> list[str]:
    return variables(*goal.hypotheses, goal.conclusion)


class Referee:
    """Examines the points that a search suggests, and raises `Found` on a witness."""

    def __init__(self, goal: Goal) -> None:
        self._goal, self._names = goal, goal_variables(goal)
        self._seen: set[tuple[tuple[str, Term], ...]] = set()

    def __call__(self, point: Point, completions: int = _MAX_COMPLETIONS) -> None:
        known = {name: folded(point[name]) for name in self._names if name in point}
        if tuple(known.items()) in self._seen or len(self._seen) >= _MAX_SUGGESTIONS:
            return
        self._seen.add(tuple(known.items()))
        known = {name: term for name, term in known.items() if not variables(term)}
        for rounding in (lambda x: x.ceil(), lambda x: x.floor()) if self._goal.integers & set(known) else (None,):
            for name in self._goal.integers & set(known) if rounding else ():
                known[name] = num(rounding(approximation(folded(point[name])) or fmpq(0)))
            filled = dict.fromkeys(self._names, ONE) | known
            if is_witness(self._goal, filled):
                raise Found(simplest(filled, lambda trial: is_witness(self._goal, trial)))
        if completions and known and len(known) < len(self._names):
            self._complete(known, completions - 1)

    def _complete(self, known: dict[str, Term], completions: int) -> None:
        """Looks for values of the variables that the search had set aside."""
        rest = with_terms(self._goal, {var(name): term for name, term in known.items()})
        replace(new_search(Effort.TRIVIAL), suggest=lambda more: self({**more, **known}, completions)).prove(rest)


def folded(closed: Term) -> Term:
    """The same number, with its rational parts worked out."""
    if closed.op == "num":
        return closed
    values = {term: value(term) for term in subterms(closed)}
    exact = {term: num(found) for term, found in values.items() if isinstance(found, fmpq)}
    exponents = {term.args[1] for term in values if term.op == "pow"}
    if closed.op == "if" and isinstance(values[closed.args[0]], bool):
        return folded(closed.args[1 if values[closed.args[0]] else 2])
    return substitute(closed, {term: number for term, number in exact.items() if term not in exponents})


def approximation(closed: Term) -> fmpq | None:
    found = value(closed)
    if isinstance(found, arb):
        mantissa, exponent = found.mid().man_exp()
        return mantissa * fmpq(2) ** int(exponent) if abs(exponent) < 10_000 else None
    return found if isinstance(found, fmpq) else None


def rounded(number: fmpq, digits: int) -> fmpq:
    """The decimal with that many significant digits nearest to `number`."""
    if number == 0:
        return number
    unit = fmpq(10) ** (len(str(abs(number.p))) - len(str(number.q)) - digits + 1)
    unit /= 10 if abs(number) < unit * 10 ** (digits - 1) else 1
    return (number / unit).round() * unit


def simpler_numbers(number: fmpq) -> Iterator[fmpq]:
    """Simple numbers, then ever closer approximations of `number`."""
    direction = 1 if number >= 0 else -1
    yield from map(fmpq, (0, 1, direction, 2 * direction))
    near = [rounded(number, digits) for digits in _DIGITS]
    near += [fmpq((number * q).round(), q) for q in (1, 2, 3, 4, 6, 7, 8, 9)]
    near += [direction * fmpq(10) ** k for k in (-1, 1, -2, 2, -3, 3) if (abs(number) < 1) == (k < 0)]
    yield from sorted(dict.fromkeys(near), key=_complexity)


def _complexity(number: fmpq) -> tuple[int, fmpq, bool]:
    length = len(str(abs(number.p)).rstrip("0")) + len(str(number.q).rstrip("0")) - (number.q == 1)
    return length, abs(number.p) + number.q, number < 0


def simplest(point: Point, holds: Callable[[Point], bool]) -> dict[str, Term]:
    """A point as simple as greedy rounding can make it, at which `holds` is still true."""
    near = {name: approximation(term) or fmpq(0) for name, term in point.items()}
    trials = [
        dict.fromkeys(point, ZERO),
        dict.fromkeys(point, ONE),
        *({name: num(rounded(x, digits)) for name, x in near.items()} for digits in _DIGITS),
    ]
    best = dict(point)
    for trial in trials:
        if trial == best or holds(trial):
            best = trial
            break
    for _ in range(2):
        before = dict(best)
        for name in sorted(best):
            current = best[name]
            for candidate in dict.fromkeys(simpler_numbers(approximation(current) or fmpq(0))):
                if current.op == "num" and _complexity(candidate) >= _complexity(current.value):
                    continue
                if holds(best | {name: num(candidate)}):
                    best[name] = num(candidate)
                    break
        if best == before:
            break
    return best
