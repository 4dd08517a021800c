"""Changes of scale that leave a program as it is. The params that they move can be 1 in the search."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from math import prod

import numpy as np
from flint import fmpq, fmpq_mat

from lyapsym.logic.algorithms.forms import ONE
from lyapsym.logic.algorithms.ratios import Ratio, Scalar
from lyapsym.tactics.algorithms.programs import Draft

Degree = tuple[int, ...]
"""The power of each atom in one term."""


class Units:
    def __init__(self, draft: Draft, limits: Iterable[Scalar], positive: list[str]) -> None:
        self._field, self._size = draft.scalars, len(draft.scalars.atoms)
        self._ties: set[Degree] = set()
        """Monomials that must have no unit."""
        self._degrees: dict[Scalar, np.ndarray] = {}
        self._unknowns: dict[Hashable, np.ndarray] = {}
        self.bases: list[str] = []
        self._scalings = np.zeros((0, self._size))
        if not positive:
            return
        for value in limits:
            self._degree(value)
        for atom, own in zip(self._field.atoms, np.eye(self._size, dtype=int), strict=True):
            if atom.op == "sqrt":
                self._tie(2 * own - self._degree(atom.args[0]))
            elif atom.op in ("min", "max", "abs"):
                self._ties |= {tuple(own - self._degree(part)) for part in atom.args if part}
            elif atom.op != "var" or atom.term.value in ("k", "T"):
                self._ties |= {tuple(own), *(tuple(self._degree(part)) for part in atom.args)}
                if atom.op == "if":
                    self._ties |= {tuple(self._degree(self._field.variable(name))) for name in atom.term.names}
        self._spread(draft)
        self._choose(positive)

    def _tie(self, degree: np.ndarray) -> None:
        self._ties.add(tuple((4 * degree).tolist()))  # A root can make it a fraction.

    def _degree(self, value: Scalar) -> np.ndarray:
        if not isinstance(value, Ratio):
            return np.zeros(self._size, int)
        if value not in self._degrees:
            leads = []
            for polynomial in (value.top, value.bottom):
                first, *others = (np.array([*map(int, powers[: self._size])]) for powers in polynomial.monoms())
                self._ties |= {tuple((other - first).tolist()) for other in others}
                leads.append(first)
            self._degrees[value] = leads[0] - leads[1]
        return self._degrees[value]

    def _spread(self, draft: Draft) -> None:
        """All the terms of a row have one unit, and an entry has the product of those of its two vectors."""
        holding, rows = defaultdict(list), dict[Hashable, np.ndarray]()
        for name, row in draft.rows.items():
            for each in row:
                holding[each].append(name)

        def reach(first: Hashable, unit: np.ndarray) -> None:
            waiting = [(first, unit)]
            for name, own in waiting:
                for each, value in draft.rows[name].items() if name not in rows else ():
                    if each in self._unknowns:
                        self._tie(own - self._degree(value) - self._unknowns[each])
                    else:
                        self._unknowns[each] = found = own - self._degree(value)
                        waiting += [
                            (x, found + self._degree(draft.rows[x][each])) for x in holding[each] if x not in rows
                        ]
                rows.setdefault(name, own)

        self._unknowns[""] = np.zeros(self._size)
        for name in holding[""]:
            reach(name, self._degree(draft.rows[name][""]))
        triples = [
            ((k, a, b), (k, a, a), (k, b, b))
            for k, names in enumerate(draft.blocks)
            for a in names
            for b in names
            if a < b
        ]
        triples = [keys for keys in triples if all(key in draft.rows for key in keys)]
        for _ in range(2):
            for keys in triples:
                weights = dict(zip(keys, (2, -1, -1), strict=True))
                total = sum((weights[key] * rows[key] for key in keys if key in rows), np.zeros(self._size))
                if len(missing := [key for key in keys if key not in rows]) == 1:
                    reach(missing[0], -total / weights[missing[0]])
                elif not missing:
                    self._tie(total)
        for name in draft.rows:
            reach(name, np.zeros(self._size))
        self._unknowns = rows | self._unknowns

    def _choose(self, positive: list[str]) -> None:
        """Solves the ties for the other atoms, so that each free one has a scaling of its own."""
        places = {atom.term.value: k for k, atom in enumerate(self._field.atoms) if atom.op == "var"}
        last = [places[name] for name in reversed(positive) if name in places]
        order = [k for k in range(self._size) if k not in last] + last
        solved, rank = fmpq_mat([[int(tie[k]) for k in order] for tie in self._ties] or [[0] * self._size]).rref()
        leads = [next(j for j in range(self._size) if solved[i, j]) for i in range(rank)]
        scalings = []
        for j in (j for j in range(self._size) if j not in leads and order[j] in last):
            scalings.append(np.zeros(self._size))
            scalings[-1][order[j]] = 1
            for i, lead in enumerate(leads):
                scalings[-1][order[lead]] = -float(solved[i, j])
            self.bases.append(self._field.atoms[order[j]].term.value)
        self._scalings = np.array(scalings).reshape(len(scalings), self._size)

    def of_name(self, name: str) -> Scalar:
        """The powers of the bases that have its unit."""
        self._unknowns["name", name] = self._degree(self._field.variable(name))
        return self.like(("name", name), ONE) or ONE

    def between(self, block: int, first: str, second: str) -> Scalar:
        """The unit of one vector over that of another."""
        if self.bases:
            self._unknowns["between"] = (
                self._unknowns[block, first, first] - self._unknowns[block, second, second]
            ) / 2
        return self.like("between", ONE) or ONE

    def like(self, name: Hashable, value: Scalar) -> Scalar | None:
        """The value, times the powers of the bases that give it the unit of this unknown."""
        if not self.bases:
            return value
        powers = self._scalings @ (self._unknowns[name] - self._degree(value))
        if abs(powers - powers.round()).max() > 1e-9:
            return None
        variable, power = self._field.variable, self._field.power
        return (
            prod((power(variable(x), fmpq(round(n))) for x, n in zip(self.bases, powers, strict=True)), start=ONE)
            * value
        )
