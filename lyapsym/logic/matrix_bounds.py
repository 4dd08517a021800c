"""The rule that bounds a ratio term by term for matrices of every size, which samples at one size could not show."""

from dataclasses import dataclass, replace
from functools import cache, partial

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import Statement, all_of, at_most, below, entries_of
from lyapsym.calculus.matrices.bounds import Ratio, majorant, param_constants, posed, ratios, without_nested_roots
from lyapsym.calculus.scalars import LEVEL, symbols_in
from lyapsym.calculus.simplify import expand, with_positive
from lyapsym.calculus.words import Letter
from lyapsym.kernel.goal import Effort
from lyapsym.logic import majorants
from lyapsym.logic.deciding import Decider
from lyapsym.logic.facts import Conditions
from lyapsym.logic.findings import Finding, every
from lyapsym.logic.known import Known
from lyapsym.logic.matrix_proofs import MatrixProofs
from lyapsym.logic.setting import PHI0, is_name
from lyapsym.logic.theorem import Premises, Unproved, insist, rule

_LARGEST_EXPONENT = 7


@dataclass(frozen=True)
class Bounding(Statement):
    function: Expr


@rule
def term_by_term(
    premises: Premises, where: Conditions, ratio: majorants.Ratio, above: Expr | None, *, label: str = "a bound"
) -> Bounding:
    """The matrix inequalities of docs/matrices.md bound the ratio by a function. So does any that is `above` it."""
    setting = premises.context.setting
    parts = posed(where, *ratio).parts
    is_axis = at_most(0, LEVEL) in where and ratio.level in (None, LEVEL)
    insist(not any(map(is_name, parts)) and (is_axis or LEVEL not in parts), "formulas of the spec")
    symbols = frozenset(key for key in (*setting.params, PHI0, setting.delta) if isinstance(key, sympy.Symbol))
    if (found := _bound(setting.decider, where, ratio, symbols, label)) is None:
        raise Unproved(f"No matrix inequality known here gives {label}.")
    premises.require(found[1], *([] if above is None else [_covers(setting.decider, above, found[0], label)]))
    insist(above is None or ratio.level is not None, "a level")
    function = found[0] if above is None else above
    if above is not None:
        insist(setting.is_constant(above, LEVEL), "a function of the level")
        Known(premises, [at_most(0, LEVEL)]).require_defined(above)
    Known(premises, where).require_defined(*entries_of(posed(where, *ratio).conclusion))
    return Bounding(where, ratio.claim(function), function)


def _bound(
    decider: Decider, where: Conditions, wanted: majorants.Ratio, symbols: frozenset[Expr], label: str
) -> tuple[Expr, Finding] | None:
    """h, in `symbols` as far as may be, and why it serves."""
    proofs = decider.matrices
    statement = decider.completed(posed(where, *wanted))
    lemmas = [proofs.inverses_exist(statement, label)]
    if wanted.level is not None:
        lemmas.append(decider.prove(where, at_most(0, wanted.level), "the sign of the level"))
    if not all(lemmas):
        return None
    reserves = param_constants(
        [key for key in decider.model.param_keys if isinstance(key, Letter) and key in statement.parts]
    )
    relaxation = next(proofs.relaxations(statement, lemmas))
    meanings = {relaxation.plain(reserve): reserve for reserve in reserves}
    holds = cache(partial(relaxation.follows, []))
    small = []
    for ratio in ratios(relaxation, reserves):
        small += [ratio] if wanted.level is None and ratio.is_small(symbols) else []
        if found := majorant(ratio, symbols, frozenset(meanings), holds):
            h, sign = found
            if proof := proofs.settle(sign, label, Effort.QUICK):
                return h.xreplace(meanings), every([*lemmas, proof])
    found_number = _power_of_two(proofs, small[0], label) if small else None
    return found_number and (found_number[0], every([*lemmas, found_number[1]]))


def _power_of_two(proofs: MatrixProofs, ratio: Ratio, label: str) -> tuple[Expr, Finding] | None:
    """The prover sees more of one eigenvalue than bounds term by term do."""
    best, low, high = None, -_LARGEST_EXPONENT, _LARGEST_EXPONENT + 1
    while low < high:
        exponent = (low + high) // 2 if best else _LARGEST_EXPONENT
        h = sympy.Integer(2) ** exponent
        claim = all_of(at_most(quantity, h * ratio.weight) for quantity in ratio.quantities)
        if proof := proofs.settle(replace(ratio.sign, conclusion=claim), label, Effort.QUICK):
            best, high = (h, proof), exponent
        else:
            low = exponent + 1
    return best


def _covers(decider: Decider, declared: Expr, found: Expr, label: str) -> Finding:
    """That a declared function is at least one that was found, of which it may be a multiple with its roots merged."""
    symbols = sorted((symbols_in(declared) | symbols_in(found)) - {LEVEL}, key=str)
    signs = {symbol: decider.prove([], below(0, symbol), label, Effort.QUICK) for symbol in symbols}
    positive = {symbol: proof for symbol, proof in signs.items() if proof}
    declared, found = (with_positive(function, [*positive, LEVEL]) for function in (declared, found))
    multiple = expand(declared / found) if found != 0 else LEVEL
    claim = at_most(without_nested_roots(found), declared) if multiple.has(LEVEL) else at_most(1, multiple)
    return every([*positive.values(), decider.prove([at_most(0, LEVEL)], claim, label)])
