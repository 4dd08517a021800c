"""Hands a polynomial goal to z3's nlsat. Divisions and roots never reach it, as z3 defines them everywhere."""

import z3
from flint import fmpq, fmpq_poly, fmpz

from lyapsym.kernel.algebra import polynomial_ring
from lyapsym.kernel.checker import trusting
from lyapsym.kernel.evaluate import Point
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.terms import Term, negate, num, subterms
from lyapsym.prove.search import Search
from lyapsym.prove.steps import keeping
from lyapsym.prove.system import closed_form

_STEPS_PER_SECOND = 3_500_000
_MILLISECONDS_PER_SECOND = 5000
"""z3 does not count all its work, so the clock stops it too, but late enough that load seldom changes an answer."""
_GLIMPSE = 0.05
_COMPARISONS = {">=": ">=", ">": ">", "==": "=", "!=": "distinct"}


def decide_with_z3(goal: Goal, search: Search) -> Proof | None:
    question = _Question(goal)
    answer = question.ask(goal.hypotheses, min(search.work_left(), 1.5 * search.patience), search)
    if answer == z3.sat:
        search.suggest(question.model())
    return trusting(goal) if answer == z3.unsat else None


def prove_from_core(goal: Goal, search: Search) -> Proof | None:
    """Lets z3 say which hypotheses are needed, so that other methods can find a proof from those alone."""
    question, kept = _Question(goal), goal.hypotheses
    for hypothesis in sorted(kept, key=lambda condition: -len(list(subterms(condition)))):
        fewer = tuple(other for other in kept if other is not hypothesis)
        if not search.exhausted() and question.ask(fewer, _GLIMPSE, search) == z3.unsat:
            kept = fewer
    return keeping(kept.__contains__)(goal, search) if kept != goal.hypotheses else None


class _Question:
    def __init__(self, goal: Goal) -> None:
        self._goal, self._ring = goal, polynomial_ring(goal)

    def ask(self, hypotheses: tuple[Term, ...], seconds: float, search: Search) -> z3.CheckSatResult:
        """Asks z3 for a counterexample, in a new context so that no answer depends on an earlier one."""
        context = z3.Context()
        self._solver = z3.Tactic("qfnra-nlsat", context).solver()
        self._solver.set(
            rlimit=max(1, int(seconds * _STEPS_PER_SECOND)), timeout=50 + int(_MILLISECONDS_PER_SECOND * seconds)
        )
        declarations = "".join(f"(declare-const x{index} Real)" for index in range(len(self._ring.atoms)))
        violation = Term("and", (*hypotheses, negate(self._goal.conclusion)))
        self._solver.from_string(f"{declarations}(assert {self._encode(violation)})")
        answer = self._solver.check()
        search.ledger.work += seconds if answer == z3.unknown else 0.005
        return answer

    def model(self) -> Point:
        model = self._solver.model()
        unknowns = (z3.Real(f"x{index}", model.ctx) for index in range(len(self._ring.atoms)))
        values = (_closed(model.eval(unknown, model_completion=True)) for unknown in unknowns)
        return {atom.value: value for atom, value in zip(self._ring.atoms, values, strict=True)}

    def _encode(self, condition: Term) -> str:
        """The condition as SMT-LIB text, which z3 reads far faster than it builds terms one by one."""
        if condition.op in ("and", "or"):
            neutral = "true" if condition.op == "and" else "false"
            return f"({condition.op} {neutral} {' '.join(map(self._encode, condition.args))})"
        monomials = []
        for powers, c in self._ring.polynomial(condition.args[0]).terms():
            factors = "".join(f" x{index}" * int(k) for index, k in enumerate(powers))
            monomials.append(f"(* {'1.0' if c > 0 else '(- 1.0)'} (/ {abs(c.p)}.0 {c.q}.0){factors})")
        return f"({_COMPARISONS[condition.op]} (+ 0.0 {' '.join(monomials)}) 0.0)"


def _closed(value: z3.ExprRef) -> Term:
    if z3.is_algebraic_value(value):
        return closed_form(fmpq_poly(list(map(_rational, value.poly()))), _rational(value.approx(30)))
    return num(_rational(value))


def _rational(value: z3.RatNumRef) -> fmpq:
    numerator, _, denominator = value.as_string().partition("/")
    return fmpq(fmpz(numerator), fmpz(denominator or 1))
