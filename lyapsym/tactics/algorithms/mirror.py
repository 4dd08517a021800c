"""The sum of a method's states that only its gradients move, such as the second sequence of Nesterov's method."""

from collections.abc import Sequence

from flint import fmpq

from lyapsym.language.method_assembly import STATE
from lyapsym.language.problem import Expr
from lyapsym.language.typed_text import number
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.forms import ONE, unit
from lyapsym.logic.algorithms.obligations import Known, Obligation, Task
from lyapsym.logic.algorithms.ratios import Field, Scalar
from lyapsym.prove.term_text import spell
from lyapsym.tactics.algorithms.programs import Affine, Program, constant, unknown
from lyapsym.tactics.algorithms.samples import Samples
from lyapsym.tactics.algorithms.templates import at

_MOST_DEGREE = 2


def mirror_point(context: MethodContext, known: Known, states: Sequence[Expr], offsets: Sequence[Expr]) -> Expr | None:
    """As a sum of the `offsets` of the states, whose weights are polynomials in the clock."""
    posed = context.poser.opening(Task(Obligation("step", number(0), "", known)), scalars := Field())
    stage, frame, method = posed.stage, posed.stage.outcomes(posed.frame)[0][1], context.method
    owns = [next(iter(stage.value(offset, frame)), "") for offset in offsets]
    moves = []
    for state in states:
        update = method.updates.get(str(state.value))
        moves.append(
            stage.value(update.expr, frame) if update else stage.value(state, frame).times(fmpq(not method.is_flow))
        )
    for call in stage.functions.set.calls[::-1] if stage.functions.set else ():  # A projection moves as its input.
        for own in (name for name in call.point if call.slope.get(name) == -1):
            moves = [move.mapped(lambda x, y=own, n=call.slope: unit(x) + n if x == y else unit(x)) for move in moves]

    def weight(place: int, degree: int, clock: Scalar, is_rate: bool = False) -> Affine:
        factors = [(n if is_rate else 1) * scalars.power(clock, fmpq(max(n - is_rate, 0))) for n in range(degree + 1)]
        return Affine.sum((factor, unknown((place, n))) for n, factor in enumerate(factors))

    for degree in range(_MOST_DEGREE + 1):
        equations = []
        for clock in map(fmpq, range(3, 8 + degree)):
            later = [weight(i, degree, clock + (not method.is_flow)) for i in range(len(states))]
            for j, own in enumerate(owns):
                moved = Affine.sum(
                    (at(scalars, x.get(own, fmpq(0)), method.clock, clock), y)
                    for x, y in zip(moves, later, strict=True)
                )
                equations.append(
                    moved + weight(j, degree, clock, True) if method.is_flow else moved - weight(j, degree, clock)
                )
            points = [weight(i, degree, clock) for i, state in enumerate(states) if stage.is_point(str(state.value))]
            equations.append(Affine.sum((ONE, x) for x in points) - constant(ONE))
        rows: dict = {(i, n): unknown((i, n)) for i in range(len(states)) for n in range(degree + 1)}
        if program := Program(rows, (), (), {}).where(equations, Samples(scalars, {}, 1)):
            now = scalars.variable(method.clock)
            sums = [
                sum((x * program.value(name) for name, x in weight(i, degree, now).items()), fmpq(0))
                for i in range(len(states))
            ]
            write = context.poser.write
            parts = [
                f"({spell(scalars.term(x))})*" * (x != 1) + f"({write(offset)})"
                for x, offset in zip(sums, offsets, strict=True)
                if x
            ]
            return context.formula(f"norm({' + '.join(parts)})", STATE).args[0] if parts[1:] else None
    return None
