"""Bounds F by a multiple of Phi through an exponential, where nothing simpler serves.

If psi(z) <= (a + b z) g(z), the flow lowers log(1 + b F/a)/b no faster than Phi. So F <= a (exp(b Phi) - 1)/b. That is
convex in Phi, and lies below its chord on the level set.
"""

import sympy
from sympy import Expr, exp, log, symbols

from lyapsym.calculus.conditions import all_of, at_most, below, equal
from lyapsym.calculus.scalars import LEVEL, apply
from lyapsym.calculus.simplify import tidy
from lyapsym.kernel.goal import Effort
from lyapsym.logic.context import Context
from lyapsym.logic.established import Fact
from lyapsym.logic.facts import below_potential, from_goals, standing
from lyapsym.tactics.chains import applied, lemma
from lyapsym.tactics.inference import Bound, Inference, Wanted

_A, _B, _LEVEL, _CHORD, _F, _PHI = symbols("$a $b $level $chord $F $Phi")
_SIGNS = [below(0, _A), below(0, _B), below(0, _LEVEL), at_most(0, _F)]


def exponential_height(context: Context, inference: Inference, psi: Bound, level: Expr) -> Bound | None:
    label, g = "`psi(z) <= (a + b*z)*g(z)`", context.potential.g.value
    wanted = Wanted(label, (at_most(0, LEVEL),), (psi.value,), g, LEVEL)
    if (ratio := inference.bound(wanted)) is None:
        return None
    terms = [term.as_coeff_exponent(LEVEL) for term in sympy.Add.make_args(sympy.expand(ratio.value))]
    a, b = sum(c for c, k in terms if k != 1), sum(c for c, k in terms if k != 0)
    ranges = tuple(context.setting.result_ranges(level))
    signs = [from_goals(context, ranges, all_of(below(0, x) for x in (a, b, level))), standing(context, "objective")]
    if not (line := inference.first_proved(wanted, [a + b * LEVEL], Effort.NORMAL)):
        return None
    value, potential, chord = (
        context.objective.value,
        context.potential.value,
        tidy(a / (b * level)) * (exp(b * level) - 1),
    )
    values = {_A: a, _B: b, _LEVEL: level, _CHORD: chord, _F: value, _PHI: potential}

    steepness, top, progress, descent = symbols("$steepness $psi $g $D")
    given = [*_SIGNS, at_most(steepness, top), at_most(top, (_A + _B * _F) * progress), at_most(progress, descent)]
    values |= {steepness: context.objective.steepness, top: apply(psi.value, value), progress: apply(g, value)}
    supports = [*signs, psi.fact, applied(context, line.fact, {LEVEL: value}, signs), standing(context, "admissible")]
    slower = lemma(context, given, at_most(steepness / (_A + _B * _F), descent))
    falls = applied(context, slower, values | {descent: context.potential.descent}, supports)
    supports = [*signs, below_potential(context, log(1 + b * LEVEL / a) / b, (falls,)), standing(context, "potential")]
    return Bound(chord * LEVEL, applied(context, _below_chord(context), values, supports, [at_most(potential, level)]))


def _below_chord(context: Context) -> Fact:
    x, y, low, high = symbols("$x $y $low $high")
    given = [*_SIGNS, at_most(0, _PHI), at_most(_PHI, _LEVEL), at_most(log(1 + _B * _F / _A) / _B, _PHI)]
    inverse = lemma(context, [at_most(0, x), at_most(log(1 + x), y)], at_most(1 + x, exp(y)))
    convex = lemma(context, [at_most(0, x), at_most(x, y)], at_most(y * (exp(x) - 1), x * (exp(y) - 1)))
    ordered = lemma(
        context, given[:-1], all_of([at_most(0, _B * _F / _A), at_most(0, _B * _PHI), at_most(_B * _PHI, _B * _LEVEL)])
    )
    cleared = lemma(context, [below(0, _B), at_most(x / _B, _PHI)], at_most(x, _B * _PHI))
    supports = [ordered, applied(context, cleared, {x: log(1 + _B * _F / _A)}, (), given)]
    facts = [
        applied(context, inverse, {x: _B * _F / _A, y: _B * _PHI}, supports, given),
        applied(context, convex, {x: _B * _PHI, y: _B * _LEVEL}, supports, given),
    ]
    chord = equal(_CHORD, _A * (high - 1) / (_B * _LEVEL))
    plain = [*_SIGNS, at_most(1 + _B * _F / _A, low), at_most(_B * _LEVEL * (low - 1), _B * _PHI * (high - 1)), chord]
    powers = {low: exp(_B * _PHI), high: exp(_B * _LEVEL)}
    where = [*given, equal(_CHORD, chord.right.xreplace(powers))]
    return applied(context, lemma(context, plain, at_most(_F, _CHORD * _PHI)), powers, facts, where)
