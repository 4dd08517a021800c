"""Dimensional analysis: the rescalings that leave an envelope unchanged fix the units of its answer."""

import numpy as np

from lyapsym.kernel.terms import ONE, ZERO, Term, subterms, var
from lyapsym.prove.floats import Array, to_float
from lyapsym.tactics.estimate.landscape import Landscape


def units(landscape: Landscape) -> tuple[Array, Array]:
    """The degrees of each param and the level (a row each) and of the ratio, under each rescaling (a column each)."""
    size = len(landscape.names)
    axes, none = np.eye(size), np.zeros(size)
    degrees: dict[Term, Array] = {var(name): axes[row] for row, name in enumerate(landscape.names)}
    balances = [none]

    def common(terms: list[Term] | tuple[Term, ...]) -> Array:
        first, *others = [degrees[term] for term in terms if term is not ZERO] or [none]
        balances.extend(other - first for other in others)
        return first

    level = landscape.level or ONE
    for term in subterms(*landscape.hypotheses, *landscape.quantities, landscape.weight, level, ONE):
        if term.op == "mul":
            degrees[term] = sum(degrees[argument] for argument in term.args)
        elif term.op == "pow" and term.args[1].op == "num":
            degrees[term] = degrees[term.args[0]] * to_float(term.args[1].value)
        elif term.op in ("add", "min", "max", "abs", "if"):
            degrees[term] = common(term.args[term.op == "if" :])
        elif term.op != "var":
            degrees[term] = none
            if term.op not in (">=", ">", "==", "!="):
                balances.extend(degrees[argument] for argument in term.args)
    ratio = common(landscape.quantities) - degrees[landscape.weight]
    stacked = np.array(balances)
    strengths, directions = np.linalg.eigh(stacked.T @ stacked)
    rescalings = directions[:, strengths < 1e-9]
    bases = np.array([degrees[term] for term in (*landscape.bases, level)])
    return bases @ rescalings, ratio @ rescalings
