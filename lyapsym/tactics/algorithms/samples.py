"""Values of the params and the clock at which a search tries its programs, with many on the edges of their range."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mpoly

from lyapsym.kernel.terms import RELATIONS, Term
from lyapsym.logic.algorithms.ratios import MOST_ATOMS, Field, Ratio, Scalar, by_powers
from lyapsym.prove.floats import compile_terms, to_float

_DRAWS, _KEPT, _ROOM, _CANCELLED = 3000, 150, 0.02, 1e-11
_READ: dict[str, list[tuple[tuple[int, ...], fmpq]]] = {}
_MOST_READ = 50_000
_COUNTS = {"k": (0, 0, 1, 2, 3, 5, 9, 20), "T": (1, 1, 2, 3, 5, 10, 21, 40)}


class Polynomials:
    """As a matrix of coefficients by their monomials."""

    def __init__(self, polynomials: Sequence[fmpq_mpoly]) -> None:
        places: dict[tuple, int] = {}
        found = [
            (row, places.setdefault(powers, len(places)), to_float(coefficient))
            for row, polynomial in enumerate(polynomials)
            for powers, coefficient in _terms(polynomial)
        ]
        self.powers = np.array([*places], int).reshape(len(places), MOST_ATOMS)
        self.coefficients = np.zeros((len(polynomials), len(places)))
        for row, place, coefficient in found:
            self.coefficients[row, place] = coefficient


def _terms(polynomial: fmpq_mpoly) -> list[tuple[tuple[int, ...], fmpq]]:
    """Kept by its text, which FLINT gives much faster."""
    if (text := polynomial.str()) not in _READ:
        if len(_READ) > _MOST_READ:
            _READ.clear()
        _READ[text] = [(tuple(map(int, powers)), coefficient) for powers, coefficient in polynomial.terms()]
    return _READ[text]


class Samples:
    def __init__(self, field: Field, points: dict[str, np.ndarray], count: int) -> None:
        self.field, self.points, self.count = field, points, count
        self._atoms: dict[int, np.ndarray] = {}
        self._values: dict[Ratio, np.ndarray] = {}

    def __getitem__(self, chosen: np.ndarray | list[int]) -> "Samples":
        count = len(np.arange(self.count)[chosen])
        return Samples(self.field, {name: values[chosen] for name, values in self.points.items()}, count)

    def __add__(self, other: "Samples") -> "Samples":
        points = {name: np.concatenate([values, other.points[name]]) for name, values in self.points.items()}
        return Samples(self.field, points, self.count + other.count)

    def __call__(self, value: Scalar) -> np.ndarray:
        """NaN at a pole."""
        if not isinstance(value, Ratio):
            return np.full(self.count, to_float(value))
        if value not in self._values:
            self._values[value] = self.quotients(Polynomials([value.top, value.bottom]))[0]
        return self._values[value]

    def quotients(self, pairs: "Polynomials") -> np.ndarray:
        """Of each polynomial by the next."""
        values = self._polynomials(pairs)[0]
        return values[::2] / np.where(values[1::2] == 0, np.nan, values[1::2])

    def polynomial(self, polynomial: fmpq_mpoly) -> tuple[np.ndarray, np.ndarray]:
        """Its value, and the sum of the sizes of its terms."""
        values, sizes = self._polynomials(Polynomials([polynomial]))
        return values[0], sizes[0]

    def _polynomials(self, given: "Polynomials") -> tuple[np.ndarray, np.ndarray]:
        """A value is exactly 0 where its terms cancel."""
        monomials = np.ones((len(given.powers), self.count))
        for k in np.flatnonzero(given.powers.any(0)):
            monomials *= self._atom(k) ** given.powers[:, k, None]
        is_lost = ~np.isfinite(monomials)
        monomials[is_lost] = 0
        totals, sizes = given.coefficients @ monomials, abs(given.coefficients) @ abs(monomials)
        totals[abs(totals) <= _CANCELLED * sizes] = 0
        if is_lost.any():
            totals[(given.coefficients != 0) @ is_lost] = np.nan
        return totals, sizes

    def _atom(self, place: int) -> np.ndarray:
        if place not in self._atoms:
            atom = self.field.atoms[place]
            if atom.op == "var":
                self._atoms[place] = self.points.get(atom.term.value, np.ones(self.count))
            elif atom.op == "sqrt":
                self._atoms[place] = np.sqrt(np.where((square := self(atom.args[0])) >= 0, square, np.nan))
            else:
                names = sorted(atom.term.names)
                grid = np.array([self.points.get(name, np.ones(self.count)) for name in names] or [np.ones(self.count)])
                self._atoms[place] = compile_terms([atom.term], names or ["#"])(grid)[0]
        return self._atoms[place]


class Region:
    def __init__(self, field: Field, hypotheses: Iterable[Term], used: Collection[str], whole: Collection[str]) -> None:
        """Only the names that are `used`, and those that hypotheses tie to them, are drawn. `whole` are integers."""
        waiting = [h for h in dict.fromkeys(hypotheses) if h.op in RELATIONS]
        names, kept = set(used), list[Term]()
        while near := [h for h in waiting if h.names & names or not h.names]:
            waiting, kept = [h for h in waiting if h not in near], kept + near
            names = names.union(*(h.names for h in near))
        self.field, self.names, self._whole = field, sorted(names), whole
        self.limits = [(field.of(h.args[0]), h.op) for h in kept]

    def allows(self, samples: Samples, room: float = _ROOM) -> np.ndarray:
        """A point is on a limit or at a distance from it, as weights may grow without bound near it."""
        allowed = np.ones(samples.count, bool)
        for value, relation in self.limits:
            found = samples(value)
            allowed &= {">=": found >= 0, ">": found > 0, "==": found == 0, "!=": abs(found) > 0}[relation]
            if isinstance(value, Ratio):
                top, size = samples.polynomial(value.top)
                allowed &= (abs(top) >= room * size) | (top == 0)
        for atom in (atom for atom in self.field.atoms if atom.op in ("exp", "pow") and atom.term.names):
            size = abs(samples(self.field.atom(atom)))  # Beside a huge or tiny one, floats would lose the rest.
            allowed &= (size <= 1e6) & ((size >= 1e-6) | ((size == 0) & (atom.op == "pow")))
        return allowed

    def draw(self, spread: float, ones: Collection[str] = (), edges: bool = True) -> Samples:
        """Within this factor of 1, if there are such points."""
        free = [name for name in self.names if name not in ones]
        random: Any = np.random.default_rng(0) if free else None  # Its first use is a slow import.
        count = _DRAWS if free else 1
        with np.errstate(all="ignore"):
            for width in (spread, spread**2, spread**4):
                points = {name: np.ones(count) for name in self.names}
                for name in free:
                    size = width ** random.uniform(-1, 1, count)
                    if name in self._whole:
                        size = random.choice(_COUNTS.get(name, _COUNTS["T"]), count) * max(1.0, (width / 20) // 1)
                    points[name] = size * (1 if name in self._whole else random.choice([1, 1, 1, 1, 1, -1], count))
                inner = Samples(self.field, points, count)
                for value in (value for value, relation in self.limits if relation == "=="):
                    inner = next(iter(self._onto(inner, value, free)), inner)
                inner = inner[np.flatnonzero(self.allows(inner))[:_KEPT]]
                if inner.count >= min(count, 10):
                    break
            found = inner
            for _ in range(2 * edges):
                moved = [x for value, kind in self.limits if kind == ">=" for x in self._onto(found, value, free)]
                for part in moved:
                    found += part[np.flatnonzero(self.allows(part))[::-3][: _KEPT // 6]]
        return found if edges else found[self.is_inner(found)]

    def is_inner(self, samples: Samples) -> np.ndarray:
        return np.all(
            [samples(x) != 0 for x, kind in self.limits if kind == ">=" and self.field.names(x)]
            or [[True] * samples.count],
            0,
        )

    def _onto(self, samples: Samples, value: Scalar, free: Sequence[str]) -> list[Samples]:
        """Moved along each name in which this value is linear, to where it is 0."""
        moved = []
        for name, root in roots(self.field, value):
            if name in free and name not in self._whole:
                moved.append(Samples(self.field, samples.points | {name: samples(root)}, samples.count))
        return moved

    def spread_out(self, samples: Samples, count: int) -> Samples:
        """A few that are far apart in how near they are to each limit."""
        columns = [np.log(abs(values) + 0.02) / 4 for values in samples.points.values()]
        for value in (value for value, _ in self.limits if isinstance(value, Ratio) and len(value.top) > 1):
            top, size = samples.polynomial(value.top)
            columns += [abs(top) / np.maximum(size, 1e-300) * 2, 1.0 * (top == 0)]
        if not columns or not samples.count:
            return samples
        places, chosen = np.array(columns).T, list[int]()
        distance = ((places - places.mean(0)) ** 2).sum(1)
        chosen.append(int(distance.argmin()))
        distance = ((places - places[chosen[0]]) ** 2).sum(1)
        while len(chosen) < count and distance.max() > 1e-6:
            chosen.append(int(distance.argmax()))
            distance = np.minimum(distance, ((places - places[chosen[-1]]) ** 2).sum(1))
        return samples[chosen]


def roots(field: Field, value: Scalar) -> list[tuple[str, Scalar]]:
    """For each name in which it is linear, the value of that name at which it is 0."""
    found = []
    for place in value.places if isinstance(value, Ratio) else ():
        atom, parts = field.atoms[place], by_powers(value.top, place)
        if atom.op == "var" and len(parts) == 2:
            root = field.ratio(-parts[0], parts[1])
            found += [(atom.term.value, root)] if atom.term.value not in field.names(root) else []
    return found
