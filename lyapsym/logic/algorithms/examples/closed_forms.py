"""The prox of a formula and the projection on a given set, where they have a closed form."""

from collections.abc import Sequence

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import ONE, ZERO, Term, compare, num, substitute, subterms, var
from lyapsym.logic.algorithms.examples.scalars import (
    Array,
    both,
    call,
    called,
    choose,
    conjuncts,
    dot,
    eliminated,
    gradient,
    guarded,
    minus,
    polynomial,
    replaced,
    root_of,
)

_ATOM = "#atom"


def prox(formula: Term, names: Sequence[str], step: Term, point: Array) -> Array:
    """Of a convex quadratic; of a separable one plus weighted absolute values; or of a multiple of a norm or a call."""
    here = tuple(map(var, names))
    length = dot(here, here) ** (ONE / 2)
    atoms = [Term("abs", (entry,)) for entry in here] + [length]
    atoms += [t for t in subterms(formula) if t.args[2:] == here and (called(t) or ("", ""))[1] == "value"]
    letters = {atom: var(f"{_ATOM}{place}") for place, atom in enumerate(atoms)}
    plain = substitute(formula, letters)
    parts = polynomial(plain, {*names, *(letter.value for letter in letters.values())}, 2)
    if parts is None or any(len(powers) > 1 and not set(powers) <= set(names) for powers in parts):
        raise Unsupported("This prox has no closed form that a run could use.")
    weights = {atom: parts[(letter.value,)] for atom, letter in letters.items() if (letter.value,) in parts}
    bends = [tuple(parts.get(tuple(sorted((a, b))), ZERO) for b in names) for a in names]
    bends = [tuple(2 * bend if i == j else bend for j, bend in enumerate(row)) for i, row in enumerate(bends)]
    shifted = tuple(p - step * parts[(name,)] if (name,) in parts else p for name, p in zip(names, point, strict=True))
    step = guarded(step, both(compare(weight, ">=") for weight in weights.values()), step)
    if any(atom.op != "abs" for atom in weights):
        (atom, weight), *others = weights.items()
        if not others and all(bend is ZERO for row in bends for bend in row):
            return _shrunk(atom, step * weight, shifted)
    elif not weights or all(bend is ZERO for i, row in enumerate(bends) for j, bend in enumerate(row) if i != j):
        right = tuple(_soft(p, step * weights[a]) if a in weights else p for a, p in zip(atoms, shifted, strict=False))
        rows = [
            tuple(1 + step * bend if i == j else bend if bend is ZERO else step * bend for j, bend in enumerate(row))
            for i, row in enumerate(bends)
        ]
        # With positive pivots the problem is strictly convex, so its stationary point is the minimiser.
        solution, pivots = eliminated(rows, right)
        is_convex = both(compare(pivot, ">") for pivot in pivots)
        return tuple(entry * guarded(ONE, is_convex, ONE) for entry in solution)
    raise Unsupported("This prox has no closed form that a run could use.")


def _soft(point: Term, threshold: Term) -> Term:
    return Term("max", (point - threshold, ZERO)) + Term("min", (point + threshold, ZERO))


def _shrunk(atom: Term, step: Term, point: Array) -> Array:
    if parts := called(atom):
        return tuple(call(parts[0], "prox", (i,), (atom.args[0], step, *point)) for i in range(len(point)))
    length = dot(point, point) ** (ONE / 2)
    return tuple(choose(compare(length - step, ">"), (1 - step / length) * entry, ZERO) for entry in point)


class GivenSet:
    """A box, a half-space or a ball, from the conditions that say so."""

    def __init__(self, conditions: Sequence[Term], names: Sequence[str]) -> None:
        self._names = names
        parts = conjuncts(*conditions)
        if any(part.op not in (">=", "==") for part in parts):
            raise Unsupported("A run can project only on a closed set.")
        self._gaps = [part.args[0] for part in parts] + [-part.args[0] for part in parts if part.op == "=="]

    def project(self, point: Array) -> Array:
        if (box := self._box()) is not None:
            return tuple(_within(entry, sides) for entry, sides in zip(point, box, strict=True))
        if len(self._gaps) == 1 and polynomial(self._gaps[0], self._names, 1):
            normal = gradient(self._gaps[0], self._names)
            (gap,) = replaced(self._gaps, dict(zip(self._names, point, strict=True)))
            excess = choose(compare(gap, ">="), ZERO, gap / dot(normal, normal))
            return minus(point, [excess * entry for entry in normal])
        centre, radius = self._ball()
        offset = minus(point, centre)
        length = dot(offset, offset) ** (ONE / 2)
        share = choose(compare(length - radius, ">"), radius / length, ONE)
        return tuple(middle + share * entry for middle, entry in zip(centre, offset, strict=True))

    def vertex(self, cost: Array) -> Array:
        if (box := self._box()) is not None:
            far = num(10**30)
            corner = [choose(compare(entry, ">"), -far, far) for entry in cost]
            ends = [_within(entry, sides) for entry, sides in zip(corner, box, strict=True)]
            return tuple(guarded(ONE, compare(far - Term("abs", (end,)), ">"), end) for end in ends)
        centre, radius = self._ball()
        square = dot(cost, cost)
        share = choose(compare(square, ">"), radius / square ** (ONE / 2), ZERO)
        return minus(centre, [share * entry for entry in cost])

    def _box(self) -> list[list[tuple[Term, Term]]] | None:
        """For each coordinate, the slope and the root of each gap that bounds it."""
        box: dict[str, list[tuple[Term, Term]]] = {name: [] for name in self._names}
        for gap in (half for whole in self._gaps for half in self._halves(whole)):
            moving = sorted(gap.names.intersection(self._names))
            if len(moving) != 1 or (root := root_of(gap, moving[0])) is None:
                return None
            box[moving[0]].append((gradient(gap, moving)[0], root))
        return list(box.values())

    def _halves(self, gap: Term) -> Array:
        """`abs(a) <= b` is `a <= b` and `-a <= b`."""
        found = self._outer(gap, "abs")
        return (found[1] - found[0].args[0], found[1] + found[0].args[0]) if found else (gap,)

    def _outer(self, gap: Term, op: str) -> tuple[Term, Term] | None:
        """A term with this op, and b, where the gap is a positive multiple of b less that term."""
        for atom in (term for term in subterms(gap) if term.op == op and not term.names.isdisjoint(self._names)):
            plain = substitute(gap, {atom: var(_ATOM)})
            root, (slope,) = root_of(plain, _ATOM), gradient(plain, [_ATOM])
            if root and plain.names.isdisjoint(self._names):
                return atom, guarded(ONE, compare(-slope, ">"), root)
        return None

    def _ball(self) -> tuple[Array, Term]:
        gap = self._gaps[0]
        if (found := self._outer(gap, "pow")) and found[0].args[1] is ONE / 2:
            gap = found[1] ** 2 - found[0].args[0]
        parts = polynomial(gap, self._names, 2) or {}
        bends = {parts.get((name, name)) for name in self._names}
        if len(self._gaps) > 1 or len(bends) > 1 or not (bend := bends.pop()) or any(len({*p}) > 1 for p in parts):
            raise Unsupported("A run can project only on a box, a half-space or a ball.")
        centre = tuple(-parts.get((name,), ZERO) / (2 * bend) for name in self._names)
        radius = (dot(centre, centre) - parts.get((), ZERO) / bend) ** (ONE / 2)
        *middle, radius = (guarded(ONE, compare(-bend, ">"), term) for term in (*centre, radius))
        return tuple(middle), radius


def _within(entry: Term, sides: Sequence[tuple[Term, Term]]) -> Term:
    for slope, root in sides:
        low, high = Term("max", (entry, root)), Term("min", (entry, root))
        side = low if slope is ONE else high if slope is -ONE else choose(compare(slope, ">"), low, high)
        entry = guarded(entry, compare(slope, "!="), side)
    return entry
