"""Potentials for the bound that a `show` states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from flint import fmpq

from lyapsym.kernel import terms
from lyapsym.language.problem import Expr
from lyapsym.language.typed_text import squared
from lyapsym.logic.algorithms.forms import ONE, Real, Vector
from lyapsym.logic.algorithms.ratios import RING, Field, Ratio, Scalar, by_powers
from lyapsym.logic.algorithms.rules import quantity_of
from lyapsym.tactics.algorithms.programs import Affine, constant, unknown
from lyapsym.tactics.algorithms.search import Search, guarded
from lyapsym.tactics.algorithms.templates import Candidate, Template, at

_MOST_UNKNOWNS = 120


@dataclass(frozen=True)
class Decay:
    """A bound c*q^T + h. In a flow, the factor is the a of exp(-a*T)."""

    factor: Scalar
    first: Scalar
    falling: Scalar
    floor: Scalar


class Stated(Search):
    def candidates(self, is_quick: bool) -> Iterator[Candidate]:
        """The quick ones are made of the hint, or of what the spec itself measures."""
        if is_quick and self.hint:
            yield from guarded(self._as_written(self.hint[0]))
            yield from guarded(self._multiple(self.hint[0]))
        decays = self._decay(self.template()) is not None
        is_linear = self.template().is_linear
        small = [self.hint, self.features.mirrored or self.features.plain]
        sets = small if is_quick else [each for each in self.features.sets() if each is not small[1]]
        for base, features in product(self.bases, filter(None, sets) if is_linear else ()):
            yield from guarded(self._geometric(features, base) if decays else self._polynomial(features, base))
        for feature in self.features.plain if is_quick and not is_linear else ():
            yield from guarded(self._multiple(feature))

    def _constant(self, template: Template, formula: Expr) -> Scalar:
        """In T, even where the spec fixes it."""
        posed = template.posed("end")
        assert posed
        template.scalars.pins = {}
        return posed.stage.scalar(formula, posed.stage.at_point(Vector(), "", None))

    def _bound(self, template: Template) -> Scalar:
        assert self.aim.bound
        stated = self.aim.bound.expr
        return self._constant(template, squared(stated) if quantity_of(self.aim)[1] else stated)

    def _as_written(self, hint: Expr) -> Iterator[Candidate]:
        """A hint that is the measure plus more is most often scaled to the bound already."""
        template = self.template()
        if hint.op == "add" and self.measure in hint.args and (decay := self._decay(template)):
            yield self._decaying(template, decay, template.written({hint: ONE, None: -decay.floor}))

    def _multiple(self, feature: Expr) -> Iterator[Candidate]:
        """The multiple of one formula that starts just where the bound allows. It needs no search over the step."""
        if (first := self.first_level(feature)) is None:
            return
        template = self.template()
        level = self._constant(template, self.context.formula(str(first), ("T",)))
        bound, decay = self._bound(template), self._decay(template)
        if not level and (decay or self.aim.over != "last"):
            return
        if decay:
            yield self._decaying(template, decay, template.written({feature: decay.first / level, None: -decay.floor}))
        # A hint may carry the decay itself, in a weight that grows as a state.
        if self.aim.over == "last" and bound and (not decay or (feature in self.hint and not decay.floor)):
            if (noise := self._noise(template, feature)) is not None:
                added = at(template.scalars, noise, self.clock, template.scalars.variable("T"))
                weight = template.text((level + added) / bound)
                if level + added:
                    yield Candidate(
                        template.written({feature: ONE, None: -noise}), str(first), weight, template.text(added)
                    )
        elif not decay and "T" not in template.scalars.names(total := bound * template.scalars.variable("T")):
            yield Candidate(template.written({feature: total / level}), template.text(total), self.clock)

    def _noise(self, outer: Template, feature: Expr) -> Scalar | None:
        """The most that noise adds to a potential in k steps, where each step adds a polynomial in k."""
        if not (self.method.draws or self.method.choices) or not self.template().is_linear:
            return fmpq(0)
        template = self.template()
        posed, added = template.posed("step"), template.draft.free("added")
        assert posed
        fall = template.value(posed, feature) - template.value(posed, feature, "next")
        template.add(posed, "step", {"": fall, added: Real.of(ONE)})
        template.draft.require("added is positive", unknown(added))
        if not (program := self.solve(template, [added])):
            return None
        scalars, clock = outer.scalars, outer.scalars.variable("k")
        each = scalars.of(template.scalars.term(program.value(added)))
        # Newton's series of the sum, from the differences at 0.
        values, total, binomial = [at(scalars, each, "k", fmpq(k)) for k in range(6)], fmpq(0), ONE
        for n in range(1, 6):
            binomial *= (clock - n + 1) / n
            total += values[0] * binomial
            values = [b - a for a, b in pairwise(values)]
        return None if values[0] else total

    def _decay(self, template: Template) -> Decay | None:
        scalars, bound = template.scalars, self._bound(template)
        horizon, changes = scalars.variable("T"), dict[terms.Term, Scalar]()
        for atom in [scalars.atoms[k] for k in bound.places] if isinstance(bound, Ratio) else ():
            if atom.op in ("pow", "exp") and "T" in scalars.names(atom.args[-1]):
                slope = at(scalars, atom.args[-1], "T", horizon + 1) - atom.args[-1]
                if self.method.is_flow:
                    changes[atom.term] = slope * (scalars.apply("log", atom.args[0]) if atom.op == "pow" else 1)
                else:  # A step shrinks by 1 - a where a paper writes exp(-a).
                    changes[atom.term] = scalars.power(atom.args[0], slope) if atom.op == "pow" else 1 + slope
        if self.aim.over != "last" or not changes or any("T" in scalars.names(x) for x in changes.values()):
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
        return Decay(-ratio if self.method.is_flow else 1 + ratio, first, falling, bound - falling)

    def _decaying(self, template: Template, decay: Decay, potential: str) -> Candidate:
        level = decay.first * (decay.factor if template.base else 1)
        factor, first, floor = map(template.text, (decay.factor, level, decay.floor))
        if self.method.is_flow:
            growth = f"exp(({factor})*t)"
            return Candidate(f"{growth}*({potential})", first, growth, f"{growth}*({floor})" if decay.floor else "0")
        envelope = at(template.scalars, decay.falling, "T", template.scalars.variable("k"))
        return Candidate(potential, first, "1", floor, factor, template.text(envelope), base=template.base)

    def _geometric(self, features: Sequence[Expr], base: int) -> Iterator[Candidate]:
        template = self.template(next(self.moments(features, 0)), base)
        decay = self._decay(template)
        assert decay
        template.include([*features, *[None] * bool(decay.floor)], 0)
        template.start(constant(decay.first * (decay.factor if base else 1)))
        template.step(decay.factor, None)
        template.end(lambda _: constant(ONE), lambda _: constant(decay.floor))
        if program := self.solve(template):
            yield self._decaying(template, decay, template.written(template.sums(program)))

    def _polynomial(self, features: Sequence[Expr], base: int) -> Iterator[Candidate]:
        probe, over = self.template(), self.aim.over
        below = _denominator(probe.scalars, self._bound(probe))
        top = 0 if features is self.hint or over != "last" else _degree(probe.scalars, below)
        degrees = [top] if features is self.hint else [top, top + 1]
        # The weight may have a factor T that the bound has cancelled. A `best` may weigh its steps unequally.
        shapes = [(degree, "bound" if over == "last" else "T") for degree in degrees]
        if over == "last" and len(features) < 8:
            shapes.append((degrees[-1], "both"))
        elif over == "best" and below != probe.scalars.variable("T"):
            shapes.append((0, "bound"))
        for degree, weight in shapes:
            ways = self.moments(features, degree) if degree * len(features) < _MOST_UNKNOWNS else ()
            for moments in ["samples"] if over == "best" and weight == "bound" else ways:
                yield from self._of_degree(self.template(moments, base), features, degree, weight)  # type: ignore[arg-type]

    def _of_degree(self, template: Template, features: Sequence[Expr], degree: int, kind: str) -> Iterator[Candidate]:
        """The potential starts at most at 0, and ends at least at c(T) (measure - bound)."""
        scalars, bound, is_last = template.scalars, self._bound(template), self.aim.over == "last"
        horizon, below = scalars.variable("T"), _denominator(scalars, bound)
        weight = {"bound": below, "T": horizon, "both": below * horizon}[kind]
        total, is_one = weight * bound, template.moments == "one"
        template.include(features, degree)
        template.include([None], 1 if is_one else max(_degree(scalars, total), 1) if "T" in scalars.names(total) else 0)
        for atom in [scalars.atoms[k] for k in total.places] if not is_one and isinstance(total, Ratio) else ():
            if atom.op != "var" and "T" in atom.term.names and not self.method.uses_horizon:
                template.include_growth(scalars.of(atom.term))

        def scale(clock: Scalar) -> Affine:
            return constant(at(scalars, weight, "T", clock))

        def gain(clock: Scalar) -> Affine:
            return constant(ONE) if kind == "T" else scale(clock + 1) - scale(clock)

        template.start(Affine(), None if is_last else gain)
        template.step(fmpq(not self.method.is_flow), None if is_last else gain)
        template.end(scale if is_last else None, lambda k: constant(at(scalars, total, "T", k)))
        if program := self.solve(template):
            text, fixed = template.solved(program)
            shown = template.text(weight if is_last else at(scalars, weight, "T", scalars.variable(self.clock)))
            yield Candidate(text, template.text(-fixed), shown, template.text(total + fixed), base=template.base)


def _denominator(scalars: Field, bound: Scalar) -> Scalar:
    """The factors of a bound's denominator that have T in them."""
    found: Scalar = ONE
    for factor, power in bound.bottom.factor()[1] if isinstance(bound, Ratio) else ():
        if "T" in scalars.names(part := scalars.ratio(factor, RING.constant(1))):
            found *= scalars.power(part, fmpq(power))
    return found


def _degree(scalars: Field, value: Scalar) -> int:
    horizon = scalars.variable("T")
    if not (isinstance(value, Ratio) and isinstance(horizon, Ratio)):
        return 0
    return max(len(by_powers(value.top, horizon.places[0])) - len(by_powers(value.bottom, horizon.places[0])), 0)
