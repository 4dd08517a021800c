"""The facts of `descriptions.py` for any smooth formula without a constraint, each as a claim for the prover."""

from collections.abc import Mapping

from sympy import Expr as Scalar

from lyapsym.calculus.conditions import all_of, at_most, parts_of
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.problem import descendants
from lyapsym.logic.algorithms.concrete.claims import with_side_goals
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.obligations import Obligation
from lyapsym.logic.findings import Finding, every, unknown
from lyapsym.logic.regularity import off_kinks
from lyapsym.logic.theorem import insist


class GeneralFacts:
    def __init__(self, context: MethodContext) -> None:
        if context.method.constraint:
            raise Unsupported("Beside a constraint, the loss must be a convex sum of ridge functions and quadratics.")
        self._context, self._claims, self._problem = context, context.claims, context.problem
        self.everywhere = context.claims.everywhere()

    def curvature(self, name: str) -> tuple[Scalar, Scalar, Finding]:
        """The form of the Hessian of F or f, that of the identity, and that the function is C^1."""
        model, regularity = self.everywhere.model, self.everywhere.setting.regularity
        if name == "f" and "F" in self._problem.functions:
            raise Unsupported("`F` is not the mean of `f`.")
        formula = model.formulas.function(name, raw=True)
        form, regular = regularity.curvature(formula.value, [], name)
        return form, model.direction.squared_norm, every([regularity.defined(formula, [], name), regular])

    def ratio(self, key: str, facts: Mapping[str, str]) -> tuple[str, str, str]:
        """Where it is asked, and the formulas a and b such that the constant c serves if a <= c*b, or a <= c^2*b."""
        problem, modulus = self._problem, facts.get("F.strongly_convex")
        pairs = list(zip(problem.variables, problem.minimizer, strict=False))
        if key == "distance" and pairs:
            return (
                "start",
                " + ".join(f"norm({x.name}{f' - ({at.text})' * (at.text != '0')})^2" for x, at in pairs),
                "1",
            )
        if key == "excess" and not problem.minimum_unknown:
            return "start", "F", "1"
        if key in ("distance", "excess") and modulus:
            return "start", "norm(grad(F))^2", f"({modulus})^2" if key == "distance" else f"2*({modulus})"
        if key == "F.pl":
            return "anywhere", "2*F", "norm(grad(F))^2"
        if key == "variance" and "F" not in problem.functions:
            return "anywhere", "E[norm(grad(f) - grad(F))^2]", "1"
        if key == "noise" and len(pairs) == 1 and "F" not in problem.functions:
            return "anywhere", f"E[norm(grad(f({pairs[0][1].text})))^2]", "1"
        raise Unsupported("It needs a `minimizer`, or strong convexity.")

    def holds(self, key: str, facts: Mapping[str, str]) -> Finding:
        name, _, kind = key.partition(".")
        constant = f"({facts[key] or 0})"
        if name in ("F", "f") and kind in ("convex", "strongly_convex", "smooth", "quadratic"):
            return self._curved(name, kind, constant)
        place, left, right = self.ratio(key, facts)
        factor = f"1/{constant}" if kind == "pl" else constant if key == "excess" else f"{constant}^2"
        claim = self._context.condition(f"{left} <= {factor}*({right})").expr
        if place == "start":
            return self._claims(Obligation("start", claim, f"a bound on `{left}` at the start"))
        claims = [claim, *[self._context.condition("E[grad(f)] == grad(F)").expr for _ in range(key == "variance")]]
        return every(map(self._claims.anywhere, claims)).only_sufficient()

    def _curved(self, name: str, kind: str, constant: str) -> Finding:
        model, (form, unit, regular) = self.everywhere.model, self.curvature(name)
        if kind == "quadratic":
            return unknown("It is not quadratic.") if model.moves(form) else regular
        size = self._context.formula(constant, ())
        insist(not any(node.op in ("index", "literal") for node in descendants([size])), "a constant without entries")
        limit = model.formulas.scalar(size).value * unit
        claim = all_of([at_most(form, limit), at_most(-limit, form)]) if kind == "smooth" else at_most(limit, form)
        where = model.support(parts_of(claim))
        found = self.everywhere.decider.decide(where, claim, f"a bound on the Hessian of `{name}`", off_kinks(form))
        return with_side_goals(self.everywhere, every([regular, found])).only_sufficient()

    def least(self, facts: Mapping[str, str]) -> Finding:
        """That F stands for the formula less its infimum, which is finite. All the facts hold."""
        if self._problem.minimizer:
            return every([self._claims.minimizer, self._claims.everywhere_above_zero]).only_sufficient()
        if self._problem.minimum_unknown:
            return Finding("proved") if "F.strongly_convex" in facts else unknown("It needs the minimum of `F`.")
        if facts.keys() >= {"F.smooth"} and (modulus := facts.get("F.pl") or facts.get("F.strongly_convex")):
            # Gradient descent then takes F to 0.
            return every([self._claims.everywhere_above_zero, self.holds("F.pl", {"F.pl": modulus})]).only_sufficient()
        return unknown("It needs a `minimizer`.")
