"""The best bounds for a `measure`: a linear rate, a power of T, and the worst case for one T."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from math import floor, log10

import numpy as np
from flint import fmpq

from lyapsym.language.problem import Expr
from lyapsym.language.typed_text import number
from lyapsym.logic.algorithms.forms import ONE, Real
from lyapsym.logic.algorithms.obligations import Known, Obligation, Task
from lyapsym.logic.algorithms.ratios import Field, Scalar
from lyapsym.logic.algorithms.rules import quantity_of
from lyapsym.prove.simple_numbers import simplest_fraction
from lyapsym.prove.term_text import spell
from lyapsym.tactics.algorithms.arguments import task_is_long
from lyapsym.tactics.algorithms.potentials import Search
from lyapsym.tactics.algorithms.programs import Affine, Draft, constant, unknown
from lyapsym.tactics.algorithms.samples import Samples
from lyapsym.tactics.algorithms.templates import Candidate, Template

RATE = "{rate}"
_SLOWEST = 1e-6
"""The least share by which a step has to shrink a potential."""


class Best(Search):
    def candidates(self) -> Iterator[Candidate]:
        """The faster kinds first."""
        if self.aim.over == "last":
            yield from self._linear()
            for feature in [*self.hint, *self.features.plain]:
                yield from self._contraction(feature)
        for degree in (2, 1) if self.aim.over == "last" else (1,):
            sets = [*filter(None, [self.hint]), *self.features.sets()]
            for features in sets[::-1] if degree == 1 and self.aim.over == "last" and not self.method.draws else sets:
                yield from self._power(features, degree)

    def _as_bound(self, text: str) -> str:
        return f"sqrt({text})" if quantity_of(self.aim)[1] else text

    def contracting(self, features: Sequence[Expr], factor: Scalar | None, has_floor: bool, start: bool) -> Template:
        """Without a factor, it is the name `RATE`."""
        template = self.template()
        template.is_sharp = True
        template.include([*features, *[None] * has_floor], 0)
        template.step(template.scalars.variable(RATE) if factor is None else factor, None, False)
        level = unknown(template.draft.free("floor")) if has_floor else Affine()
        template.end(lambda _: constant(ONE), lambda _: level, False)
        if start:
            template.start(unknown(template.draft.free("first")))
        return template

    def rate_finder(self, features: Sequence[Expr], has_floor: bool) -> Callable[..., float | None] | None:
        """From values for the params that vary to the best rate there, in floats."""
        from lyapsym.tactics.algorithms.conic import Numeric

        template = self.contracting(features, None, has_floor, False)
        solver, is_flow = self.solver(template.draft, edges=False), self.method.is_flow
        if template.uses_clock or not solver.samples.count or set(solver.varying) - {RATE, *self.method.tuned}:
            return None
        program = template.draft.program(solver.samples, solver.wide)
        if program is None:
            return None

        def best(**values: float) -> float | None:
            def holds(share: float) -> bool:
                given = values | {RATE: share / (1 - share) if is_flow else 1 - share}
                points = {name: np.array([given.get(name, x[0])]) for name, x in solver.samples.points.items()}
                numeric = Numeric(program, Samples(template.scalars, points, 1))
                return not numeric.has_poles and numeric.is_feasible(0)

            low, high = _SLOWEST * 30, 1.0
            if not holds(low):
                return None
            while high - low > 2e-4 * min(low, 1 - low + 1e-3):
                middle = (low * high) ** 0.5
                low, high = (middle, high) if holds(middle) else (low, middle)
            return low / (1 - low) if is_flow else 1 - low

        return best if RATE not in solver.units.bases else None

    def _linear(self) -> Iterator[Candidate]:
        """Where the constants are numbers."""
        sets = [*self.features.sets()]
        for has_floor in (False, True)[: 1 + bool(self.method.draws or self.method.choices)]:
            finder = self.rate_finder(sets[-1], has_floor)
            if (best := finder and finder()) is None:
                continue
            for factor in self._rates(best, has_floor):
                for features in sets:
                    yield from self._at_rate(features, factor, has_floor)

    def _rates(self, best: float, has_floor: bool) -> Iterator[fmpq]:
        """A little slower than the best, which leaves room to round in. A floor grows without bound near the best."""
        share = best if self.method.is_flow else 1 - best
        exact = simplest_fraction(Fraction(share * (1 - 1e-4)), Fraction(share * (1 + 4e-4)))
        shares = [exact] if exact.q <= 200 and not has_floor else []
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
        program = self.solve(template.draft, ["floor" if has_floor else "first"], 0.1)
        if program:
            text, fixed = template.solved(program)
            level = program.value("floor") if has_floor else fmpq(0)
            first = None if has_floor else template.text(program.value("first"))
            yield from self._geometric(template, text, factor, -fixed, level, first)

    def _geometric(
        self, template: Template, text: str, factor: Scalar, rest: Scalar, level: Scalar, first: str | None
    ) -> Iterator[Candidate]:
        """The potential is `text` less `rest`, and the measure exceeds it by at most `level`."""
        from lyapsym.language.method_assembly import STATE

        if (first := first or self.first_level(self.context.formula(text, STATE))) is None:
            return
        whole, floor_ = f"{text} - ({template.text(rest)})" if rest else text, template.text(level)
        scale = "" if first == "1" else f"({first})*"
        if self.method.is_flow:
            growth = f"exp(({template.text(factor)})*t)"
            bound = f"{scale}exp(-({template.text(factor)})*T)" + f" + {floor_}" * bool(level)
            yield Candidate(f"{growth}*({whole})", first, growth, f"{growth}*({floor_})", bound=self._as_bound(bound))
        else:
            power = f"{scale}({_decimal(factor) or template.text(factor)})^"
            bound = self._as_bound(f"{power}T" + f" + {floor_}" * bool(level))
            yield Candidate(whole, first, "1", floor_, template.text(factor), f"{power}k", bound)

    def _contraction(self, feature: Expr) -> Iterator[Candidate]:
        """For one potential, the factor and the noise term are unknowns, and may be formulas in the params."""
        template, is_flow = self.template(), self.method.is_flow
        if not (posed := template.posed("step")):
            return
        draft, has_floor = template.draft, bool(self.method.draws or self.method.choices)
        now, later = template.value(posed, feature), template.value(posed, feature, "rate" if is_flow else "next")
        goal = {"": later.times(-ONE), draft.free("factor"): now}
        goal |= {draft.free("noise"): Real.of(ONE)} if has_floor else {}
        template.add(posed, "step", goal)
        if not is_flow:
            draft.require("factor is positive", unknown("factor"))
        if has_floor:
            draft.require("noise is positive", unknown("noise"))
        if posed := template.posed("end"):
            scaled = {
                "": template.value(posed, self.measure).times(-ONE),
                draft.free("scale"): template.value(posed, feature),
            }
            template.add(posed, "end", scaled)
        if self.clock in draft.names:
            return
        for order, slack in (
            (["noise"] * has_floor + ["factor", "scale"], 0),
            (["factor", *["noise"] * has_floor, "scale"], 0.3),
        ):
            if has_floor and order[0] == "noise" and not self._is_quiet(draft):
                continue
            program = self.solve(draft, order, slack)
            factor = program.value("factor") if program else None
            if program is None or factor is None or not self._contracts(draft, factor):
                continue
            scale, noise = program.value("scale"), program.value("noise") if has_floor else fmpq(0)
            level = scale * noise / (-factor if is_flow else 1 - factor)
            text = template.written({feature: scale})
            yield from self._geometric(template, text, -factor if is_flow else factor, level, level, None)

    def _is_quiet(self, draft: Draft) -> bool:
        return True

    def _contracts(self, draft: Draft, factor: Scalar) -> bool:
        values = self.solver(draft, edges=False).wide(factor)
        return bool((values < (0 if self.method.is_flow else 1 - 1e-12)).all())

    def _power(self, features: Sequence[Expr], degree: int) -> Iterator[Candidate]:
        """The bound is n(T)/c(T), for polynomials n and c, of which c has this degree."""
        is_last, is_noisy = self.aim.over == "last", bool(self.method.draws or self.method.choices)
        own = 0 if features is self.hint or not is_last else degree + (degree == 1 and len(features) in range(4, 12))
        if own * len(features) > 90:
            return
        template = self.template()
        draft, scalars = template.draft, template.scalars
        template.is_sharp = len(features) > 4
        template.include(features, own)
        template.include([None], degree if is_noisy else 0)
        is_sampled = own > 0 or template.uses_clock
        above = [draft.free(f"n{power}") for power in range(1 + degree * is_noisy)]
        below = [draft.free(f"c{power}") for power in range(degree * is_last)]

        def total(names: list[str], clock: Scalar) -> Affine:
            return Affine.sum((scalars.power(clock, fmpq(power)), unknown(name)) for power, name in enumerate(names))

        def weight(clock: Scalar) -> Affine:
            return total(below, clock) + constant(scalars.power(clock, fmpq(degree)))

        for name in (*above, *below):
            draft.require(f"{name} is positive", unknown(name))
        for name in below:
            draft.rows[f"less {name}"] = unknown(name).times(-ONE)
        template.start(Affine())
        template.step(fmpq(not self.method.is_flow), None if is_last else lambda _: constant(ONE), is_sampled)
        template.end(weight if is_last else None, lambda posed: total(above, posed.frame.clock), is_sampled or is_noisy)
        for slack in (0.03, 0.5):
            if not (program := self.solve(draft, [*above[::-1], *(f"less {name}" for name in below[::-1])], slack)):
                return
            horizon = scalars.variable("T")
            top, bottom = (
                sum((x * (program.value(name) if name else 1) for name, x in part.items()), fmpq(0))
                for part in (total(above, horizon), weight(horizon))
            )
            text, fixed = template.solved(program)
            scale = template.text(bottom) if is_last else self.clock
            bound = self._as_bound(template.text(top / bottom))
            yield Candidate(text, template.text(-fixed), scale, template.text(top + fixed), bound=bound)

    def unrolled_draft(self) -> Draft | None:
        """The least bound is the unknown `level`."""
        poser, scalars = self.context.poser, Field()
        posed = poser.opening(Task(Obligation("run", number(0), "", Known())), scalars)
        if self.method.draws or self.method.is_flow or not isinstance(scalars.variable("T"), fmpq):
            return None
        whole = self.measure if self.aim.over == "last" else Expr(self.aim.over, (self.measure,))
        value, draft = poser.unrolled(posed, whole), Draft(scalars)
        posed.finish(False)
        draft.add(posed, {"": value.times(-ONE), draft.free("level"): Real.of(ONE)}, task_is_long(posed))
        return draft

    def unrolled(self) -> Iterator[str]:
        """Bounds just above the worst case."""
        if not (draft := self.unrolled_draft()):
            return
        solver = self.solver(draft, edges=False)
        state = None if solver.varying else solver.start()
        least = state and state.optimum(state.program.rows["level"])
        for room in (3e-5, 1e-3, 1e-2) if least is not None and least[0] > 0 else ():  # type: ignore[index]
            value = least[0] * (1 + room)  # type: ignore[index]
            grid = fmpq(10) ** (floor(log10(value)) - 3)
            size, unit = (floor(value / float(grid)) + 1) * grid, solver.units.like("level", ONE)
            if unit is not None:
                yield self._as_bound(_decimal(size) + f"*{spell(draft.scalars.term(unit))}" * (unit != 1))


def _decimal(value: Scalar) -> str:
    """Empty unless it is a number with a short decimal form."""
    from decimal import Decimal

    if not isinstance(value, fmpq) or 10**40 % int(value.q) or value.q <= 16:
        return spell(Field().term(value)) if isinstance(value, fmpq) else ""
    return f"{Decimal(int(value.p)) / int(value.q):f}"
