"""Potentials for the bound that a `show` states."""

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

from flint import fmpq

from lyapsym.kernel import terms
from lyapsym.language.problem import Expr
from lyapsym.language.procedure import Aim
from lyapsym.language.typed_text import squared
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.forms import ONE, Real, Vector
from lyapsym.logic.algorithms.obligations import Known
from lyapsym.logic.algorithms.ratios import RING, Ratio, Scalar, by_powers
from lyapsym.logic.algorithms.rules import quantity_of
from lyapsym.tactics.algorithms.arguments import whole_names
from lyapsym.tactics.algorithms.features import Features
from lyapsym.tactics.algorithms.programs import Draft, Program, constant
from lyapsym.tactics.algorithms.templates import Candidate, Template, at

if TYPE_CHECKING:
    from lyapsym.tactics.algorithms.solving import Solver


class Search:
    """What the searches for one measure share."""

    def __init__(self, context: MethodContext, known: Known, aim: Aim, deadline: float) -> None:
        self.context, self.known, self.aim, self.deadline = context, known, aim, deadline
        self.method, self.clock = context.method, context.method.clock
        self.measure = quantity_of(aim)[0]
        self.features = Features(context, known, self.measure)
        self._untuned = [name for name in self.method.tuned if name not in context.tuned]
        self.hint = [self.method.hint.expr] if self.method.hint else []

    def template(self) -> Template:
        return Template(self.context, self.known, self.aim)

    def solver(self, draft: Draft, edges: bool = True) -> "Solver":
        from lyapsym.tactics.algorithms.solving import Solver  # Its solver is slow to import.

        return Solver(draft, whole_names(self.context), self.deadline, edges, self._untuned)

    def solve(self, draft: Draft, lowest: Sequence[Hashable] = (), slack: float = 0) -> Program | None:
        """For the unknowns that are no weights. The weights are found again for each obligation, with its cases."""
        solver = self.solver(draft, edges=False)
        if not solver.varying:
            return solver.solve([*draft.costs], lowest, slack=slack)
        return self.solver(draft).solve([*draft.costs], lowest, slack=slack) or solver.solve(
            [*draft.costs], lowest, slack=slack
        )

    def first_level(self, potential: Expr) -> str | None:
        """The least bound on it at the start."""
        template = self.template()
        if not (posed := template.posed("start")):
            return None
        level, value = template.draft.free("level"), template.value(posed, potential)
        if value.is_plain:
            return template.text(value.constant)
        template.add(posed, "start", {"": value.times(-ONE), level: Real.of(ONE)})
        found = self.solve(template.draft, [level]) or self.solve(template.draft, [level], 1)
        return template.text(found.value(level)) if found else None


class Stated(Search):
    def candidates(self, is_quick: bool) -> Iterator[Candidate]:
        """The quick ones are the hint and what the spec itself measures."""
        sets = (
            [*filter(None, [self.hint]), *self.features.sets()]
            if not is_quick
            else [*filter(None, [self.hint]), self.features.plain]
        )
        quick = len(self.hint) + 1
        decays = self.aim.over == "last" and self._decay(self.template()) is not None
        if is_quick and self.hint and self.aim.over == "last" and not decays:
            yield from self._as_given(self.hint[0])
        for features in sets if is_quick else sets[quick:]:
            if decays:
                yield from self._geometric(features)
            else:
                yield from self._polynomial(features, 0 if features is self.hint else None)

    def _bound(self, template: Template) -> Scalar:
        """In T, even where the spec fixes it."""
        assert self.aim.bound
        posed = template.posed("end")
        assert posed
        template.scalars.pins = {}
        stated = self.aim.bound.expr
        return posed.stage.scalar(
            squared(stated) if quantity_of(self.aim)[1] else stated, posed.stage.at_point(Vector(), "", None)
        )

    def _as_given(self, hint: Expr) -> Iterator[Candidate]:
        """A hint that never rises has to be at least the measure, times its first value over the bound."""
        if (first := self.first_level(hint)) not in (None, "0"):
            assert first
            template, write = self.template(), self.context.poser.write
            bound, posed = self._bound(template), template.posed("start")
            level = posed.stage.constant(self.context.formula(first, ("T",)))  # type: ignore[union-attr]
            template.scalars.pins = {}
            if bound:
                yield Candidate(write(hint), first, template.text(level / bound))

    def _decay(self, template: Template) -> tuple[Scalar, Scalar, Scalar, Scalar] | None:
        """For a bound c*q^T + h: q, or in a flow the rate, then c, c*q^T and h."""
        scalars, bound = template.scalars, self._bound(template)
        horizon, changes = scalars.variable("T"), dict[terms.Term, Scalar]()
        for atom in [scalars.atoms[k] for k in bound.places] if isinstance(bound, Ratio) else ():
            if atom.op in ("pow", "exp") and "T" in scalars.names(atom.args[-1]):
                slope = at(scalars, atom.args[-1], "T", horizon + 1) - atom.args[-1]
                if self.method.is_flow:
                    changes[atom.term] = slope * (scalars.apply("log", atom.args[0]) if atom.op == "pow" else 1)
                else:
                    changes[atom.term] = scalars.power(atom.args[0], slope) if atom.op == "pow" else 1 + slope
        if not changes or any("T" in scalars.names(change) for change in changes.values()):
            return None

        def moved(value: Scalar) -> Scalar:
            if self.method.is_flow:
                return scalars.derivative(value, lambda name: fmpq(name == "T"), lambda _: None)
            images = {term: term * scalars.term(change) for term, change in changes.items()}
            return scalars.of(terms.substitute(scalars.term(value), images)) - value

        change = moved(bound)
        if not change or not (ratio := moved(change) / change) or "T" in scalars.names(ratio):
            return None
        falling = change / ratio
        first = scalars.of(terms.substitute(scalars.term(falling), dict.fromkeys(changes, terms.ONE)))
        return -ratio if self.method.is_flow else 1 + ratio, first, falling, bound - falling

    def _geometric(self, features: Sequence[Expr]) -> Iterator[Candidate]:
        template = self.template()
        factor, first, falling, floor = self._decay(template)  # type: ignore[misc]
        template.include(features, 0)
        template.include([None], 0) if floor else None
        template.start(constant(first))
        template.step(factor, None, template.uses_clock)
        template.end(lambda _: constant(ONE), lambda _: constant(floor), template.uses_clock)
        if not (program := self.solve(template.draft)):
            return
        text, fixed = template.solved(program)
        whole, scalars = (
            f"{text} + {template.text(fixed)}".replace("+ -", "- ")
            if fixed and scalars_plain(template, fixed)
            else f"{text} + ({template.text(fixed)})"
            if fixed
            else text,
            template.scalars,
        )
        if self.method.is_flow:
            growth = f"exp(({template.text(factor)})*t)"
            offset = f"{growth}*({template.text(floor)})" if floor else "0"
            yield Candidate(f"{growth}*({whole})", template.text(first), growth, offset)
        else:
            envelope = template.text(
                at(scalars, falling, "T", scalars.variable("k"))
                if "T" not in scalars.names(factor * first)
                else first * scalars.power(factor, scalars.variable("k"))
            )
            yield Candidate(whole, template.text(first), "1", template.text(floor), template.text(factor), envelope)

    def _polynomial(self, features: Sequence[Expr], most_degree: int | None) -> Iterator[Candidate]:
        """The potential starts at most at 0, and ends at least at c(T) (measure - bound)."""
        is_last = self.aim.over == "last"
        probe = self.template()
        top = _degree(probe, _denominator(probe, self._bound(probe))) if is_last else 0
        degrees = [most_degree] if most_degree is not None else [top, top + 1] if is_last else [0, 1]
        for degree in (degree for degree in degrees if degree * len(features) < 120):
            template = self.template()
            scalars, bound = template.scalars, self._bound(template)
            weight = _denominator(template, bound) if is_last else scalars.variable("T")
            total = weight * bound
            template.include(features, degree)
            is_sampled = degree > 0 or template.uses_clock
            template.include(
                [None],
                (max(_degree(template, total), is_sampled and 1) if "T" in scalars.names(total) else 0)
                if is_sampled
                else 1,
            )
            for atom in [scalars.atoms[k] for k in total.places] if is_sampled and isinstance(total, Ratio) else ():
                if atom.op != "var" and "T" in atom.term.names and not self.method.uses_horizon:
                    self._include_growth(template, scalars.of(atom.term))
            template.is_sharp = len(features) > 4
            template.start(constant(fmpq(0)))
            template.step(fmpq(not self.method.is_flow), None if is_last else lambda _: constant(ONE), is_sampled)
            template.end(
                (lambda k, t=template, c=weight: constant(at(t.scalars, c, "T", k))) if is_last else None,  # type: ignore[misc]
                lambda posed, t=template, n=total: constant(at(t.scalars, n, "T", posed.frame.clock)),  # type: ignore[misc]
                is_sampled,
            )
            if program := self.solve(template.draft):
                text, fixed = template.solved(program)
                scale = template.text(weight) if is_last else self.clock
                yield Candidate(text, template.text(-fixed), scale, template.text(total + fixed))

    def _include_growth(self, template: Template, growth: Scalar) -> None:
        """A sum of noise terms may grow as the bound does, like a root or a logarithm."""
        name, scalars = template.draft.free(f"u{len(template.parts)}", 0.1), template.scalars
        is_log = scalars.term(growth).op == "log"
        template.parts[name] = None, lambda k: at(scalars, growth, "T", k + is_log), lambda k: fmpq(0)


def scalars_plain(template: Template, value: Scalar) -> bool:
    return template.scalars.term(value).op != "add"


def _denominator(template: Template, bound: Scalar) -> Scalar:
    """The factors of a bound's denominator that grow with T, positive for large T where they have no params."""
    found: Scalar = ONE
    for factor, power in bound.bottom.factor()[1] if isinstance(bound, Ratio) else ():
        part = template.scalars.ratio(factor, RING.constant(1))
        if "T" in template.scalars.names(part):
            found *= template.scalars.power(part, fmpq(power))
    return found


def _degree(template: Template, value: Scalar) -> int:
    horizon = template.scalars.variable("T")
    if not (isinstance(value, Ratio) and isinstance(horizon, Ratio)):
        return 0
    return max(len(by_powers(value.top, horizon.places[0])) - len(by_powers(value.bottom, horizon.places[0])), 0)
