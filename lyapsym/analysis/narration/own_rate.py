"""Why the flow has the rate R that the spec gives."""

from collections.abc import Callable, Iterator
from typing import Any

from sympy import Expr

from lyapsym.analysis.narration.lemmas import DESCENDS, INSIDE, REGULAR, Lemmas
from lyapsym.analysis.narration.outline import Outline
from lyapsym.logic.findings import Finding
from lyapsym.logic.rate_bounds import ABOVE, RateBounds
from lyapsym.logic.theorem import Theorem
from lyapsym.report.model import Equation, Passage, Section

_AT_THE_START = "Putting in the start gives the stated bound."


class OwnRate:
    def __init__(self, theorem: Theorem[Any], lemmas: Lemmas) -> None:
        self._theorem, self._context, self._lemmas = theorem, theorem.context, lemmas
        self._name, self._found = self._context.problem.result_name, self._context.rate.is_true

    def sections(self, contracted: Callable[[Theorem[Any]], tuple[Section, ...]]) -> Iterator[Section]:
        """`contracted` derives a bound on the flow from a contraction of the potential."""
        context, lemmas, steps = self._context, self._lemmas, {*self._found.steps}
        above = Finding("proved", steps=tuple(step for step in self._found.steps if step[0] == ABOVE))
        contraction = context.hints.get("rate.bound")
        staying = list(lemmas.staying(Outline(self._theorem), "The gradient flow"))
        levels = self._theorem.data[0].data[0] if self._theorem.data[0].rule == "flow_stays" else ()
        has_level = any(function != context.objective.value for function, _ in levels)
        parts = [lemmas.potential(), lemmas.regularity(), lemmas.descent()] if has_level else []
        falling = f"By [[{DESCENDS}]], neither `F` nor `Phi` rises along the flow. " * has_level
        opening = f"{falling}By [[{INSIDE}]] the flow stays in the domain. " * bool(staying)
        if not above.steps:
            *own, proof = self._pointwise(opening)
        elif contraction and steps.issuperset(contraction.finding.steps):
            *own, proof = self._by_contraction(contracted(contraction), Outline(contraction).bound, above)
        elif tail := next((v for v, found in RateBounds(context.potential).tails() if steps >= {*found.steps}), None):
            *own, proof = self._by_tail(opening, tail, above)
        else:
            *own, proof = self._by_potential(opening, above)
        yield from dict.fromkeys((*parts, *own, *staying, proof))

    def _pointwise(self, opening: str) -> Iterator[Section]:
        rate, lemmas, s, u = self._context.rate, self._lemmas, self._name("s"), self._name("u")
        left = "partial_t(R) + dot(grad(R), grad(F))"
        slack = rate.slope + self._context.objective.descent(rate.value)
        statement = (
            "`R` is continuous, and C¹ on each of its pieces. At each point of the domain where `F > 0`, and for "
            "`t > 0`,",
            Equation(f"{left} >= 0"),
        )
        yield Section("the rate keeps up", statement, lemmas.slack(left, slack, rate.pointwise))
        own = Finding("proved", steps=tuple(step for step in self._found.steps if step not in rate.pointwise.steps))
        first = (
            "On the domain `R >= 0`. Where `F > 0`, the limit of `R` as `t` falls to 0 is at least `F`. `R` is "
            "continuous up to `t = 0`, or else never rises with `t`."
        )
        yield Section("the rate at first", (first,), (lemmas.by_machine(own),))
        proof = (
            f"{opening}Fix `t`. If `F` is 0 by then, the bound holds as `R >= 0`. Otherwise put "
            f"`{u}({s}) = R(w({s}), t - {s})` for `0 <= {s} < t`. By the chain rule, `{u}` falls at the rate `{left}`, "
            f"so by [[the rate keeps up]] it never rises. Let `{s}` tend to `t`. By [[the rate at first]],",
            Equation(f"F(w(t)) <= {u}(0) = R(w0, t)"),
            _AT_THE_START,
        )
        yield Section("Proof", proof)

    def _above(self, claim: str, found: Finding) -> Section:
        statement = f"`R >= 0`. At each point of the domain where `F > R`, and for `t > 0`, {claim}."
        return Section("the rate is slower", (statement,), (self._lemmas.by_machine(found),))

    @staticmethod
    def _ending(consequence: str) -> Passage:
        return (
            "If `F(w0) <= R(w0, t)`, that is a bound on `F(w(t))` too, as `F` never rises. Otherwise "
            f"[[the rate is slower]] applies at `w0`, and {consequence} `F(w(t)) <= R(w0, t)`. {_AT_THE_START}",
        )

    def _by_potential(self, opening: str, above: Finding) -> Iterator[Section]:
        yield from (self._lemmas.potential(), self._lemmas.regularity(), self._lemmas.descent())
        yield self._above("`Phi/t <= g(R)`, and either that is strict or `g` rises strictly", above)
        proof = (
            f"{opening}By [[{DESCENDS}]], `Phi` falls along the flow at least at the rate `g(F)`. By [[{REGULAR}]], up "
            "to time `t` that is at least `g(F(w(t)))`, and",
            Equation("t*g(F(w(t))) <= Phi(w0) - Phi(w(t)) <= Phi(w0)"),
        )
        yield Section("Proof", (*proof, *self._ending("the two inequalities give")))

    def _by_tail(self, opening: str, tail: Expr, above: Finding) -> Iterator[Section]:
        lemmas, v = self._lemmas, self._name("V")
        left, slack = f"dot(grad({v}), grad(F))", self._context.objective.descent(tail) - self._context.objective.value
        statement = (
            f"For large `t`, the rate is about `{v}/t`, with `{v} = {lemmas.show(tail)}`. At each point of the domain "
            f"where `F > 0`, this is C¹ and not negative, and",
            Equation(f"{left} >= F"),
        )
        own = Finding("proved", steps=tuple(step for step in self._found.steps if step not in above.steps))
        yield Section("the tail of the rate", statement, lemmas.slack(f"{left} - F", slack, own))
        yield self._above(f"`{v}/t <= R`", above)
        proof = (
            f"{opening}By [[the tail of the rate]], `{v}` falls along the flow at least at the rate `F`, which up to "
            "time `t` is at least `F(w(t))`. So",
            Equation(f"t*F(w(t)) <= {v}(w0) - {v}(w(t)) <= {v}(w0)"),
        )
        yield Section("Proof", (*proof, *self._ending("the two inequalities give")))

    def _by_contraction(self, derived: tuple[Section, ...], bound: str, above: Finding) -> Iterator[Section]:
        *earlier, proof = derived
        yield from earlier
        yield self._above(f"`{bound} <= R` for `Phi0 = Phi`", above)
        yield Section(
            "Proof", ("Take `Phi0 = Phi(w0)`.", *proof.body, Equation(f"F(w(t)) <= {bound}"), *self._ending("so"))
        )
