"""Finding a bound that holds for matrices of every size, which samples at one size could not show."""

from functools import cache, partial
from typing import TYPE_CHECKING

from sympy import Expr

from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.matrices.bounds import majorant, param_constants, posed, ratios
from lyapsym.calculus.words import Letter
from lyapsym.prove.prover import Effort
from lyapsym.theory.findings import Finding, every
from lyapsym.theory.judge import Judge

if TYPE_CHECKING:
    from lyapsym.theory.inference import Wanted


def matrix_bound(judge: Judge, wanted: "Wanted", symbols: frozenset[Expr]) -> tuple[Expr, Finding] | None:
    """h, in `symbols` as far as may be, and why it serves."""
    proofs, label = judge.matrices, wanted.label
    statement = judge.completed(posed(wanted.hypotheses, wanted.quantities, wanted.weight, wanted.level))
    lemmas = [proofs.inverses_exist(statement, label)]
    if wanted.level is not None:
        lemmas.append(judge.prove(wanted.hypotheses, at_most(0, wanted.level), "the sign of the level"))
    if not all(lemmas):
        return None
    reserves = param_constants(
        [key for key in judge.model.param_keys if isinstance(key, Letter) and key in statement.parts]
    )
    relaxation = next(proofs.relaxations(statement, lemmas))
    meanings = {relaxation.plain(reserve): reserve for reserve in reserves}
    holds = cache(partial(relaxation.follows, []))
    for ratio in ratios(relaxation, reserves):
        if found := majorant(ratio, symbols, frozenset(meanings), holds):
            h, sign = found
            if proof := proofs.settle(sign, label, Effort.QUICK):
                return h.xreplace(meanings), every([*lemmas, proof])
    return None
