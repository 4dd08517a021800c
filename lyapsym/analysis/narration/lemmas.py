"""What a derivation needs to know of the loss and the potential, each fact with its reason."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from sympy import Expr, Symbol

from lyapsym.analysis.narration.identities import Identities, Identity
from lyapsym.analysis.narration.outline import Outline, beneath, listed
from lyapsym.analysis.summary import abbreviating
from lyapsym.calculus.conditions import Comparison, conjuncts
from lyapsym.calculus.scalars import LEVEL, apply
from lyapsym.calculus.simplify import factor, length
from lyapsym.logic.context import Context
from lyapsym.logic.established import Fact
from lyapsym.logic.findings import Finding
from lyapsym.logic.regularity import interior
from lyapsym.logic.staying import Keeps
from lyapsym.logic.theorem import Theorem
from lyapsym.report.model import Equation, Formula, Function, Passage, Section, sentence
from lyapsym.tactics.pointers import by_machine

REGULAR, DESCENDS, INSIDE, CLASS = "regularity", "admissibility", "the domain", "the class of F"
_LONGEST_SHOWN, _LONGEST_COMPARED = 200, 400
_ASSUMPTIONS = {
    "psi": "norm(grad(F))^2 <= psi(F)",
    "rho": "norm(hess(Phi)) <= rho(Phi)",
    "chi": "E[norm(grad(f) - grad(F))^2] <= chi(F)",
}
_KEEPS = {
    "barrier": "the closure of that level set does not meet the edge of {face}",
    "margin": "all of that level set lies a fixed depth inside {face}",
    "receding": "the flow never moves towards the edge of {face}",
    "gronwall": "the flow nears the edge of {face} at most in proportion to its distance, so by Grönwall's inequality "
    "it never crosses it",
    "inwards": "the flow points inwards wherever that level set meets the edge of {face}",
    "segments": "every point of every step from that level set has {face}",
    "trap": "by Taylor's theorem no step from that level set moves towards the edge of {face}",
    "short_path": "`F` meets a PŁ inequality on a ball about the start that lies in the domain, which makes the whole "
    "path shorter than the radius",
}
_ENCLOSED = (
    "Interval arithmetic shows that it keeps close to a run of GD with short steps, well inside the domain, until it "
    "is in a ball where `F` is strongly convex. The rest of its path is too short to leave that ball."
)


class Claim(NamedTuple):
    """An inequality about one point of the level set."""

    label: str
    text: str
    slack_text: str
    meaning: Comparison
    also: tuple[str, ...] = ()
    """Further notation."""
    scope: str = ""
    source: Comparison | None = None
    """The form in which it was proved."""
    needs_progress: bool = False
    """Whether it holds only where F > 0."""
    opening: Passage | None = ()
    """What a proof by hand needs first. None if that is too long to print."""


class Lemmas:
    def __init__(self, context: Context, functions: Mapping[str, Function]) -> None:
        self._context, self._functions, self._model = context, functions, context.model
        self._name, self._identity = context.problem.result_name, cache(Identities(context).of)
        self.show = cache(abbreviating(context))

    def potential(self) -> Section:
        context, functions, descent = self._context, self._functions, self._name("D")
        phi, slope = functions["Phi"], functions.get("grad_Phi")
        g = f"{functions['g'].head} = {functions['g'].formula}"
        value, body = phi.brief or phi.formula, list[str | Equation]()
        if context.potential.is_integral:
            integrand = apply(context.potential.g.value, Symbol(f"({functions['R'].formula})"))
            chain = f"integral_t(g({functions['R'].head})) = integral_t({self._model.show(integrand)})"
            body += [f"With `{g}`, the rate gives the potential", Equation(f"{phi.head} = {chain} = {value}")]
            body.append("Only the formula on the right is used from here on.")
        else:
            source = "The rate names" if "R" in functions and phi.origin == "derived" else "The spec gives"
            body += [f"{'The search found' if phi.origin == 'found' else source} the potential"]
            body += [Equation(f"{phi.head} = {value}"), f"and progress is measured by `{g}`."]
        gradients = [x for x in (functions.get("grad_F"), slope) if x and x.formula != "grad(F)"]
        if self._model.direction.squared_norm == 1:  # On a line, a gradient is a list of one.
            gradients = [
                replace(x, formula=Formula(x.formula[1:-1]), brief=None) for x in gradients if x.formula[0] == "["
            ]
        if shown := [
            Equation(f"{x.head} = {x.brief or x.formula}")
            for x in gradients
            if len(x.brief or x.formula) < _LONGEST_SHOWN
        ]:
            body += ["Differentiating gives", *shown]
        body.append(f"Write `{descent} = dot(grad(Phi), grad(F))`, the speed at which the gradient flow lowers `Phi`.")
        return Section("The potential", tuple(body))

    def regularity(self) -> Section:
        context, is_written = self._context, self._model.is_written
        unbiased = ", and `E[grad(f)] = grad(F)`" * bool(
            "f" in context.problem.functions and context.objective.unbiased
        )
        loss = f"`F` is C¹ and non-negative{unbiased}; " * is_written
        statement = (
            f"On the domain, {loss}`Phi` is continuous and non-negative, and C¹ where `F > 0`; and `g` is continuous "
            "and non-decreasing, and 0 only at 0."
        )
        checks = listed(f"({name})" for name in ("objective",) * is_written + ("potential", "g"))
        return Section(REGULAR, (statement,), (f"These are the checks {checks}, made by machine.",))

    def class_of_loss(self) -> Iterator[Section]:
        """Where a formula has an unknown minimum, the rest knows it only by its class."""
        if self._context.is_shifted:
            classes = listed(_in_words(text) for _, _, text in self._context.decider.classes.known)
            statement = f"`F` is {classes}. So it attains its minimum, which is subtracted from it from here on."
            yield Section(CLASS, (statement,), (self.by_machine(self._context.objective.sound),))

    def descent(self) -> Section:
        potential, name = self._context.potential, self._name("D")
        slack = potential.descent - apply(potential.g.value, self._context.objective.value)
        statement = ("At each point of the domain where `F > 0`,", Equation(f"{name} >= g(F)"))
        known = {*potential.regular.steps}
        found = Finding("proved", steps=tuple(x for x in potential.admissible.steps if x not in known))
        return Section(DESCENDS, statement, self.slack(f"{name} - g(F)", slack, found))

    def slack(self, text: str, value: Expr, found: Finding) -> Passage:
        """Why it is not negative."""
        return self._by_hand(text, self._identity(value)) or (self.by_machine(found),)

    def constant(self, outline: Outline, claim: Claim) -> Section:
        """It speaks of a level set only if its proof does, so that several theorems can share it."""
        identity, fact = self._identity(claim.meaning.gap), self._fact_for(outline, claim.source or claim.meaning)
        hypotheses = [c for c in fact.statement.hypotheses if isinstance(c, Comparison)] if fact else []
        is_local = not identity and (not fact or any(c.left == self._context.potential.value for c in hypotheses))
        level = outline.text(outline.level) if outline.level and is_local else ""
        limits = [f"`Phi <= {level}`" * bool(level), "`F > 0`" * (claim.needs_progress and not identity)]
        has_edge = any(interior([face]) != [face] for face in self._context.setting.domain)
        place = "the domain" + f" with {listed(limits)}" * any(limits)
        place += ", but for zeros of `F` on its edge" * (has_edge and not identity and not limits[1])
        values = listed([*outline.values_in(f"{level} {claim.text}"), *claim.also])
        body = (f"Put {values}. " * bool(values) + f"At each point of {place}{claim.scope},", Equation(claim.text))
        if identity and claim.opening is not None:
            return Section(claim.label, body, (*claim.opening, *self._by_hand(claim.slack_text, identity)))
        return Section(claim.label, body, (self._from_fact(fact),))

    def second_moment(self) -> Passage | None:
        """The formula that stands for the mean square of the sample gradient."""
        context, objective, moment = self._context, self._context.objective, "E[norm(grad(f))^2]"
        if "f" not in context.problem.functions:
            given = f"By the assumption `{_ASSUMPTIONS['chi']}` with `{self._function('chi')}`,"
            return (given, Equation(f"{moment} <= norm(grad(F))^2 + chi(F)"), "and the right side stands for it below.")
        variance = context.setting.plain(objective.variance)
        if length(variance) > _LONGEST_COMPARED or len(value := self.show(factor(variance))) > _LONGEST_SHOWN:
            return None
        if objective.variance_is_exact:
            return ("Taking the mean over the noise gives", Equation(f"{moment} = norm(grad(F))^2 + {value}"))
        bound = Equation(f"{moment} <= norm(grad(F))^2 + {value}")
        machine = self.by_machine(objective.variance_premise)
        return ("The noise has", bound, f"and the right side stands for it below. {machine}")

    def staying(self, outline: Outline, path: str) -> Iterator[Section]:
        reasons = [x for x in beneath(outline.theorem) if isinstance(x.statement, Keeps)]
        if reasons:
            levels, potential = (
                dict.fromkeys(x for reason in reasons for x in reason.statement.levels),
                self._context.potential.value,
            )
            caps = listed(f"`{'Phi' if x == potential else self.show(x)} <= {outline.text(top)}`" for x, top in levels)
            statement = f"{path} does not leave the domain{f' for as long as {caps} on it' * bool(caps)}."
            yield Section(INSIDE, (statement,), tuple(map(self._keeps, reasons)))
        elif any(x.rule == "enclosed_flow" for x in beneath(outline.theorem)):
            yield Section(INSIDE, (f"{path} does not leave the domain.",), (_ENCLOSED,))

    def _keeps(self, reason: Theorem[Keeps]) -> str:
        face, conditions = reason.statement.face, reason.statement.conditions
        shown = "" if face is None else f"`{self._model.show.condition(face)}`"
        why = _KEEPS.get(reason.rule, "it keeps {face}").format(face=shown)
        given = listed(f"`{self._model.show.condition(c)}`" for c in conditions)
        return f"{sentence(f'if {given}, {why}' if given else why)} {self.by_machine(reason.finding)}"

    def _by_hand(self, slack: str, identity: Identity | None) -> Passage:
        if identity is None:
            return ()
        if identity.total == 0:
            return ("The two sides are equal.",)
        if not self._model.has_formula and len(self._model.slots) > 1:  # Coordinates would only hide the reason.
            reasons = listed(dict.fromkeys(x.reason for x in identity.named))
            return (f"It follows at once from {reasons}." if reasons else "The slack is a sum of squares.",)
        if len(identity.named) == 1 and identity.total == (only := identity.named[0]).shown:
            return ("The slack is", Equation(f"{slack} = {self.show(only.value)} >= 0", only.reason))
        names = {x.shown: Symbol(self._name(f"s{k}")) for k, x in enumerate(identity.named, 1)}
        given = [Equation(f"{names[x.shown]} = {self.show(x.value)} >= 0", x.reason) for x in identity.named]
        total = Equation(f"{slack} = {self.show(identity.total.xreplace(names))}")
        if not given:
            return ("Multiplying out confirms that", total, "which is plainly not negative.")
        return ("We have", *given, "and multiplying out confirms that", total, "which is plainly not negative.")

    def _fact_for(self, outline: Outline, claim: Comparison) -> Fact | None:
        """The support that has the claim's left side, or else its slack."""
        is_constant = self._context.setting.is_constant
        own = (fact for fact in outline.facts if fact.rule != "standing")
        sides = [(x, c) for x in own for c in conjuncts(x.statement.conclusion) if isinstance(c, Comparison)]
        if exact := [x for x, c in sides if c == claim]:
            return exact[0]
        alike = [(x, c) for x, c in sides if is_constant(c.left - claim.left) or is_constant(c.left / claim.left)]
        if len(alike) != 1 and length(claim.gap) < _LONGEST_COMPARED:
            short = ((x, c) for x, c in alike or sides if c.gap != 0 and length(c.gap) < _LONGEST_COMPARED)
            alike = [(x, c) for x, c in short if is_constant(factor(c.gap / claim.gap))]
        return alike[0][0] if len(alike) == 1 else None

    def _from_fact(self, fact: Fact | None) -> str:
        if fact is None:
            return "Checked by machine, among the goals of the certificate."
        used = dict.fromkeys(x.data[0] for x in beneath(fact) if x.rule == "assumption")
        stated = [f"`{_ASSUMPTIONS[name]}` with `{self._function(name)}`" for name in used]
        usual = {*self._context.potential.usable.steps}
        own = tuple(step for step in fact.finding.steps if step not in usual)
        machine = self.by_machine(Finding("proved", steps=own or fact.finding.steps))
        return f"It follows from {listed(stated)}. {machine}" if stated else machine

    def _function(self, name: str) -> str:
        value = self._context.majorants.function(name)
        return f"{name}({self._model.show(LEVEL)}) = {self._model.show(value)}"

    def by_machine(self, found: Finding) -> str:
        return by_machine(self._context.decider.evidence, found)


def _in_words(text: str) -> str:
    """`strongly_convex(2)` as the words that a reader expects."""
    name, _, constants = text.partition("(")
    return name.replace("_", " ") + f" with constant `{constants[:-1].replace(', ', '` and `')}`" * bool(constants)
