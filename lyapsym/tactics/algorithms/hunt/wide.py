"""Terms with thousands of parts, as a mean over data has. Parts of one kind and depth take one call of numpy."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from lyapsym.kernel.terms import Term, subterms
from lyapsym.tactics.algorithms.hunt.floats import FloatProgram, Floats, Values, operation

_WIDE = 600


def program_for(roots: Sequence[Term], moving: Collection[str]) -> "FloatProgram | WideProgram":
    narrow = FloatProgram(roots, moving)
    return narrow if narrow.size < _WIDE else WideProgram(roots, moving)


class WideProgram:
    """The fixed variables are single numbers. A truth value is 0 or 1."""

    def __init__(self, roots: Sequence[Term], moving: Collection[str]) -> None:
        depths: dict[Term, int] = {}
        groups: dict[tuple[int, str, int], list[Term]] = {}
        for term in subterms(*roots):
            if term.args and not term.names.isdisjoint(moving):
                depths[term] = 1 + max(depths.get(argument, 0) for argument in term.args)
                is_square = term.op == "pow" and term.args[1].value == 2
                groups.setdefault((depths[term], "square" if is_square else term.op, len(term.args)), []).append(term)
        leaves = dict.fromkeys(x for x in (*roots, *(a for term in depths for a in term.args)) if x not in depths)
        self._fixed = [leaf for leaf in leaves if leaf.names.isdisjoint(moving)]
        self._inputs = [leaf for leaf in leaves if not leaf.names.isdisjoint(moving)]
        ordered = [*self._fixed, *self._inputs, *(term for key in sorted(groups) for term in groups[key])]
        slots = {term: slot for slot, term in enumerate(ordered)}
        self._count, self._roots = len(slots), [slots[root] for root in roots]
        self._groups = [
            (op, slice(slots[terms[0]], slots[terms[-1]] + 1), np.array([[slots[a] for a in x.args] for x in terms]).T)
            for (_, op, _), terms in sorted(groups.items())
        ]

    def given(self, fixed: Values) -> Callable[[Values], list[Floats]]:
        known, tables = np.array(FloatProgram(self._fixed)(fixed), float)[:, None], dict[Any, Floats]()

        def run(moving: Values) -> list[Floats]:
            inputs = np.broadcast_arrays(*(moving[term.value] for term in self._inputs))
            shape = inputs[0].shape
            if shape not in tables:
                tables[shape] = np.empty((self._count, inputs[0].size))
                tables[shape][: len(known)] = known
            table = tables[shape]
            table[len(known) : len(known) + len(inputs)] = np.reshape(inputs, (len(inputs), -1))
            for op, results, arguments in self._groups:
                if op in ("add", "mul", "square"):
                    parts = table[arguments[[0, 0]] if op == "square" else arguments]
                    table[results] = parts.sum(0) if op == "add" else parts.prod(0)
                else:
                    table[results] = operation(op, len(arguments))(*table[arguments])
            return [table[slot].reshape(shape).copy() for slot in self._roots]

        return run
