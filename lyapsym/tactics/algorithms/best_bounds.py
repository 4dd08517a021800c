"""The best bounds for a `measure`: a linear rate, a power of T, and the worst case for one T."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from itertools import product
from math import floor, inf, log10

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.method_assembly import STATE
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Expr, descendants
from lyapsym.language.tree import FACTOR, unparse
from lyapsym.language.typed_text import number
from lyapsym.logic.algorithms.forms import ONE, Real
from lyapsym.logic.algorithms.obligations import Known, Obligation, Task
from lyapsym.logic.algorithms.ratios import Field, Scalar, polynomials
from lyapsym.logic.algorithms.rules import quantity_of
from lyapsym.prove.simple_numbers import simplest_fraction
from lyapsym.prove.term_text import spell
from lyapsym.tactics.algorithms.arguments import task_is_long
from lyapsym.tactics.algorithms.gauges import RATE, Gauge, RateGauge
from lyapsym.tactics.algorithms.programs import Affine, Draft, constant, unknown
from lyapsym.tactics.algorithms.search import Search, guarded
from lyapsym.tactics.algorithms.templates import Candidate, Template

_GAIN = 2e-3
_FLAT = ("convex", "smooth", "lipschitz", "star_convex", "linearizable", "generalized_smooth")


class Best(Search):
    def candidates(self) -> Iterator[Candidate]:
        """The faster kinds first."""
        if self._may_contract:
            yield from guarded(self._linear())
            for feature in [*self.hint, *self.features.plain]:
                yield from guarded(self._contraction(feature))
        for has_floor, degree in self._powers:
            first = self.features.centred[1:] or [self.features.natural]
            sets = [self.hint, *first * (degree == 1), *self.features.sets()]
            for features in {id(features): features for features in sets if features}.values():
                templates = self._power_templates(features, degree, has_floor)
                yield from guarded(x for each in templates for x in self._power(each, degree))

    @property
    def _may_contract(self) -> bool:
        """Without a class of growth, a rate that is just below 1 is only the solver's tolerance."""
        problem, unknowns = self.context.problem, self.method.unknowns.values()
        classes = [*problem.classes, *(item for unknown in unknowns for item in unknown.classes)]
        is_curved = any(item.name not in _FLAT for item in classes) or any(x.kind == "operator" for x in unknowns)
        squares = (node for item in problem.functions.values() for node in descendants([item.expr]) if node.op == "pow")
        return self.aim.over == "last" and (is_curved or any(squares) or bool(self.method.formulas))

    def _as_bound(self, text: str) -> str:
        return f"sqrt({text})" if quantity_of(self.aim)[1] else text

    def contracting(self, features: Sequence[Expr], factor: Scalar | None, has_floor: bool, start: bool) -> Template:
        """Without a factor, it is the name `RATE`."""
        template = replace(self.template(), is_gauged=True)
        template.include([*features, *[None] * has_floor], 0)
        template.step(template.scalars.variable(RATE) if factor is None else factor, None)
        level = unknown(template.draft.free("floor")) if has_floor else Affine()
        template.end(lambda _: constant(ONE), lambda _: level)
        if start:
            template.start(unknown(template.draft.free("first")))
        return template

    def gauges(self) -> Iterator[Gauge]:
        """For `tune`, the best kind first."""

        def every() -> Iterator[Gauge | None]:
            yield self._gauge(self.unrolled_draft(), "level")
            features = self.features.natural
            yield from (self._rate_gauge(features, x) for x in self._floors if self._may_contract)
            for has_floor, degree in self._powers:
                yield from (self._gauge(x.draft, "n0") for x in self._power_templates(features, degree, has_floor))

        return (gauge for gauge in every() if gauge and gauge.program)

    def _gauge(self, draft: Draft | None, row: str) -> Gauge | None:
        return Gauge(self.solver(draft, edges=False), self._untuned, row) if draft else None

    def _uses(self, op: str) -> bool:
        return any(node.op == op for node in descendants([x.expr for x in self.method.updates.values()]))

    @property
    def _stays_away(self) -> bool:
        """Noise, choices and kinks may keep a run away from the solution."""
        return bool(self.method.draws or self.method.choices) or self._uses("subgrad")

    @property
    def _floors(self) -> tuple[bool, ...]:
        """Whether each step may add to the potential, as one towards a vertex does."""
        return (False, True) if self._stays_away or self._uses("vertex") else (False,)

    @property
    def _powers(self) -> Iterator[tuple[bool, int]]:
        """Whether the bound has a floor, and its power of T. With noise, one program finds a floor that may be 0."""
        return product((True,) if self.method.draws else self._floors, (2, 1) if self.aim.over == "last" else (1,))

    def _rate_gauge(self, features: Sequence[Expr], has_floor: bool) -> RateGauge | None:
        if self.template().uses_clock(features):
            return None
        template = self.contracting(features, None, has_floor, False)
        gauge = RateGauge(self.solver(template.draft, edges=False), self._untuned, self.method.is_flow)
        return gauge if gauge.program else None

    def _linear(self) -> Iterator[Candidate]:
        """Where the constants are numbers. A larger potential has to be worth its size."""
        centred = self.features.centred
        groups = [centred, [each for each in self.features.sets() if each not in centred]]
        for has_floor, sets in product(self._floors, groups):
            for features, best in reversed(self._contenders(sets, has_floor)):
                for factor in self._rates(best, has_floor):
                    yield from self._at_rate(features, factor, has_floor)

    def _contenders(self, sets: Sequence[list[Expr]], has_floor: bool) -> list[tuple[list[Expr], float]]:
        """Each with its rate, if it beats those before it. Where the last and largest is not, nor are those between."""
        found, time = list[tuple[list[Expr], float]](), inf
        gauge_of = cache(lambda place: self._rate_gauge(sets[place], has_floor))
        for place, features in enumerate(sets):
            if not (gauge := gauge_of(place)):
                break
            if (better := gauge((), time * (1 - _GAIN))) < inf:
                found.append((features, gauge.rate(time := better)))
                if place < len(sets) - 2 and (last := gauge_of(len(sets) - 1)) and not last.reaches(time * (1 - _GAIN)):
                    break
        return found

    def _rates(self, best: float, has_floor: bool) -> Iterator[fmpq]:
        """A little slower than the best, which leaves room to round in. A floor grows without bound near the best."""
        share = best if self.method.is_flow else 1 - best
        exact = simplest_fraction(Fraction(share * (1 - 1e-4)), Fraction(share * (1 + 4e-4)))
        # Any number is near some fraction, and one that is near by chance would only spoil the constant.
        is_simple = exact.q <= 40 or exact.q in (50, 100) or (exact.q <= 400 and ((1 - exact).p * exact.q).is_square())
        shares = [exact] if is_simple and not has_floor else []
        for room in (0.3, 0.5) if has_floor else (1e-3, 1e-2, 0.1):
            grid = fmpq(10) ** floor(log10(min(share, 1 - share + 1e-3 if not self.method.is_flow else share) * room))
            shares.append(
                floor(
                    share
                    * (1 - room * min(1, (1 - share + 1e-2) / share if not self.method.is_flow else 1))
                    / float(grid)
                )
                * grid
            )
        yield from (x if self.method.is_flow else 1 - x for x in shares)

    def _at_rate(self, features: Sequence[Expr], factor: fmpq, has_floor: bool) -> Iterator[Candidate]:
        template = self.contracting(features, factor, has_floor, not has_floor)
        program = self.solve(template, ["floor" if has_floor else "first"], 0.1) or self.solve(template)
        if program:
            text, fixed = template.solved(program)
            level = program.value("floor") if has_floor else fmpq(0)
            first = None if has_floor else template.text(_rounded_up(program.value("first")))
            yield from self._geometric(template, text, factor, -fixed, level, first)

    def _geometric(
        self, template: Template, text: str, factor: Scalar, rest: Scalar, level: Scalar, first: str | None
    ) -> Iterator[Candidate]:
        """The potential is `text` less `rest`, and the measure exceeds it by at most `level`."""
        if first is None:
            if (start := self.level(self.context.formula(text, STATE))) is None:
                return
            first = template.text(_rounded_up(template.scalars.of(start)))
        whole, floor_ = f"{text} - ({template.text(rest)})" if rest else text, template.text(level)
        scale = "" if first == "1" else f"{unparse(parse_formula(first), FACTOR - 1)}*"
        if self.method.is_flow:
            growth = f"exp(({template.text(factor)})*t)"
            bound = f"{scale}exp(-({template.text(factor)})*T)" + f" + {floor_}" * bool(level)
            yield Candidate(f"{growth}*({whole})", first, growth, f"{growth}*({floor_})", bound=self._as_bound(bound))
        else:
            power = f"{scale}({decimal(factor) or template.text(factor)})^"
            envelope, bound = f"{power}k", self._as_bound(f"{power}T" + f" + {floor_}" * bool(level))
            if (
                quantity_of(self.aim)[1]
                and not level
                and isinstance(factor, fmpq)
                and (factor.p * factor.q).is_square()
            ):
                root = f"({decimal(template.scalars.root(factor))})^"  # (3/4)^T reads better than sqrt((9/16)^T).
                envelope, bound = f"{scale}({root}k)^2", f"sqrt({first})*" * (first != "1") + f"{root}T"
            yield Candidate(whole, first, "1", floor_, template.text(factor), envelope, bound)

    def _contraction(self, feature: Expr) -> Iterator[Candidate]:
        """For one potential, the factor and the noise term are unknowns, and may be formulas in the params."""
        template, is_flow = self.template(), self.method.is_flow
        if not (posed := template.posed("step")):
            return
        draft, has_floor = template.draft, bool(self.method.draws or self.method.choices)
        now, later = template.value(posed, feature), template.value(posed, feature, "rate" if is_flow else "next")
        goal: dict[Hashable, Real] = {"": later.times(-ONE), draft.free("factor"): now}
        goal |= {draft.free("noise"): Real.of(ONE)} if has_floor else {}
        template.add(posed, "step", goal)
        if not is_flow:
            draft.require("factor is positive", unknown("factor"))
        if has_floor:
            draft.require("noise is positive", unknown("noise"))
        if posed := template.posed("end"):
            scaled: dict[Hashable, Real] = {
                "": template.value(posed, self.measure).times(-ONE),
                draft.free("scale"): template.value(posed, feature),
            }
            template.add(posed, "end", scaled)
        if self.clock in draft.names:
            return
        draft.rows["shortfall"] = unknown("factor") - constant(fmpq(not is_flow))
        draft.simple |= {"factor", "shortfall"}
        noise_term = ["noise"] * has_floor
        # The best factor may have no closed form. One that takes up to 2.5 times the steps often has.
        ladder = [((*noise_term, "factor"), 0.0), (("factor", *noise_term), 0.0), (("shortfall", *noise_term), 0.6)]
        for order, slack in dict.fromkeys(ladder):
            program = self.solve(template, [*order, "scale"], slack, edges=False)
            factor = program.value("factor") if program else None
            if program is None or factor is None or not self._contracts(draft, factor):
                continue
            scale, noise = program.value("scale"), program.value("noise") if has_floor else fmpq(0)
            level = scale * noise / (-factor if is_flow else 1 - factor)
            text = template.written({feature: scale})
            yield from self._geometric(template, text, -factor if is_flow else factor, level, level, None)

    def _contracts(self, draft: Draft, factor: Scalar) -> bool:
        values = self.solver(draft, edges=False).wide(factor)
        return bool((values < (0 if self.method.is_flow else 1 - 1e-12)).all())

    def _power_templates(self, features: Sequence[Expr], degree: int, has_floor: bool) -> Iterator[Template]:
        own = 0 if features is self.hint or self.aim.over != "last" else degree
        # With one more power in the potential than in the bound, the bound is often the exact one.
        ways = [(own + 1, "samples")] if own == 1 and 3 < len(features) < 8 and not has_floor else []
        ways += [(own, moments) for moments in self.moments(features, degree) if own * len(features) <= 90]
        if own > 1 and not self.template().uses_clock(features):  # Samples would only mistake 1/T for 1/T^2.
            ways = ways[:1]
        yield from (self._power_template(self.template(x), features, degree, own, has_floor) for own, x in ways)  # type: ignore[arg-type]

    def _power_template(
        self, template: Template, features: Sequence[Expr], degree: int, own: int, is_noisy: bool
    ) -> Template:
        """The bound is n(T)/c(T), for polynomials n and c. That c has this degree, and the leading coefficient 1."""
        is_last, draft = self.aim.over == "last", template.draft
        template.include(features, own)
        added = template.include([None], degree if is_noisy else 0)
        tops = degree + self._stays_away if is_noisy else 1
        for name in (
            *(f"n{k}" for k in range(tops)),
            *(f"c{k}" for k in range(degree * is_last)),
        ):
            draft.require(f"{name} is positive", unknown(draft.free(name)))
            draft.rows[f"less {name}"] = unknown(name).times(-ONE)
            draft.minor.add(f"less {name}")
        for power, name in enumerate(added[1:], 1):  # Or else a few samples of T would take growth for a constant.
            allowed = unknown(f"n{power}") if f"n{power}" in draft.costs else Affine()
            draft.require(f"{name} is paid for", unknown(name) + allowed)
        template.start(Affine())
        template.step(fmpq(not self.method.is_flow), None if is_last else lambda _: constant(ONE))
        weight = partial(_polynomial, template, "c", degree) if is_last else None
        template.end(weight, partial(_polynomial, template, "n", None))
        return template

    def _power(self, template: Template, degree: int) -> Iterator[Candidate]:
        if not self.solver(template.draft).start():
            return
        for slack, letters in ((0.03, "nc"), (0.06, "n"), (0.5, "n")):
            names = sorted((x for x in map(str, template.draft.costs) if x[0] in letters), reverse=True)
            if not (program := self.solve(template, [x if x[0] == "n" else f"less {x}" for x in names], slack)):
                continue
            horizon = template.scalars.variable("T")
            top, bottom = (
                sum((x * (program.value(name) if name else 1) for name, x in part.items()), fmpq(0))
                for part in (_polynomial(template, "n", None, horizon), _polynomial(template, "c", degree, horizon))
            )
            text, fixed = template.solved(program)
            scale = template.text(bottom) if self.aim.over == "last" else self.clock
            bound = self._as_bound(template.text(top / bottom))
            yield Candidate(text, template.text(-fixed), scale, template.text(top + fixed), bound=bound)

    def unrolled_draft(self) -> Draft | None:
        """The least bound is the unknown `level`."""
        poser, scalars = self.context.poser, Field()
        posed = poser.opening(Task(Obligation("run", number(0), "", Known())), scalars)
        if self.method.draws or self.method.is_flow or not isinstance(scalars.variable("T"), fmpq):
            return None
        whole = self.measure if self.aim.over == "last" else Expr(self.aim.over, (self.measure,))
        try:
            value, draft = poser.unrolled(posed, whole), Draft(scalars)
            posed.finish(False)
            draft.add(posed, {"": value.times(-ONE), draft.free("level"): Real.of(ONE)}, task_is_long(posed))
        except Unsupported:  # Too long a run still has the bounds for all T.
            return None
        return draft

    def unrolled(self) -> Iterator[str]:
        """Bounds just above the worst case."""
        if not (draft := self.unrolled_draft()):
            return
        solver = self.solver(draft, edges=False)
        gauge = Gauge(solver, (), "level")
        least = gauge((), inf) if gauge.program else inf
        for room in (3e-5, 1e-3, 1e-2) if 0 < least < inf else ():
            value = least * (1 + room)
            grid = fmpq(10) ** (floor(log10(value)) - 3)
            size, unit = (floor(value / float(grid)) + 1) * grid, solver.units.like("level", ONE)
            if unit is not None:
                yield self._as_bound(decimal(size) + f"*{spell(draft.scalars.term(unit))}" * (unit != 1))


def _rounded_up(value: Scalar) -> Scalar:
    """With three digits in its coefficient, where it is one positive term."""
    top, bottom = polynomials(value)
    size = top.leading_coefficient()
    if len(top) + len(bottom) > 2 or size <= 0 or size.p * size.q < 1000:
        return value
    grid = fmpq(10) ** (floor(log10(float(size))) - 2)
    return value * ((size / grid).ceil() * grid / size)


def _polynomial(template: Template, letter: str, lead: int | None, clock: Scalar) -> Affine:
    """With the unknown coefficients that have this letter, and perhaps a leading term."""
    names = [name for name in map(str, template.draft.costs) if name[0] == letter]
    parts = [(int(name[1:]), unknown(name)) for name in names] + [(lead, constant(ONE))] * (lead is not None)
    return Affine.sum((template.scalars.power(clock, fmpq(power)), part) for power, part in parts)


def decimal(value: Scalar) -> str:
    """Empty unless it is a number with a short decimal form."""
    if not isinstance(value, fmpq) or 10**40 % int(value.q) or value.q <= 16:
        return spell(Field().term(value)) if isinstance(value, fmpq) else ""
    return f"{Decimal(int(value.p)) / int(value.q):f}"
