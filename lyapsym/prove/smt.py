"""Hands a polynomial goal to z3's nlsat. z3's division and roots are total, so it never sees them."""

import operator

import z3
from flint import fmpq, fmpq_poly, fmpz

from lyapsym.kernel.checker import TRUSTED
from lyapsym.kernel.coordinates import polynomial_ring
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.terms import Term, negate, num
from lyapsym.prove.search import Search
from lyapsym.prove.system import closed_form

_STEPS_PER_SECOND = 1_500_000
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "==": operator.eq, "!=": operator.ne}


def decide_with_z3(goal: Goal, search: Search) -> Proof | None:
    ring, context = polynomial_ring(goal), z3.Context()
    unknowns = [z3.Real(f"x{index}", context) for index in range(len(ring.atoms))]

    def encode(condition: Term) -> z3.BoolRef:
        if condition.op in ("and", "or"):
            return (z3.And if condition.op == "and" else z3.Or)(*map(encode, condition.args), context)
        monomials = [
            z3.Product(
                z3.RealVal(str(c), context), *(x for x, k in zip(unknowns, powers, strict=False) for _ in range(k))
            )
            for powers, c in ring.polynomial(condition.args[0]).terms()
        ]
        return _COMPARISONS[condition.op](z3.Sum(z3.RealVal(0, context), *monomials), 0)

    seconds = min(search.work_left(), 1.5 * search.patience)
    solver = z3.Tactic("qfnra-nlsat", context).solver()
    solver.set(rlimit=max(1, int(seconds * _STEPS_PER_SECOND)), timeout=max(1, int(1500 * seconds)))
    solver.add(*map(encode, (*goal.hypotheses, negate(goal.conclusion))))
    answer = solver.check()
    if answer == z3.unsat:
        return TRUSTED
    if answer == z3.sat:
        values = (solver.model().eval(unknown, model_completion=True) for unknown in unknowns)
        search.suggest({atom.value: _closed(value) for atom, value in zip(ring.atoms, values, strict=True)})
    search.ledger.work += 0.005 if answer == z3.sat else seconds
    return None


def _closed(value: z3.ExprRef) -> Term:
    if z3.is_algebraic_value(value):
        return closed_form(fmpq_poly(list(map(_rational, value.poly()))), _rational(value.approx(30)))
    return num(_rational(value))


def _rational(value: z3.RatNumRef) -> fmpq:
    numerator, _, denominator = value.as_string().partition("/")
    return fmpq(fmpz(numerator), fmpz(denominator or 1))
