"""Integrals over all time of what a substitution makes a rational function of time."""

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import FALSE, all_of, below
from lyapsym.calculus.decay import Sure, in_time, terms_of
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.integrals import NO_CLOSED_FORM, Integral, integrate
from lyapsym.calculus.scalars import TIME, nodes
from lyapsym.calculus.simplify import expand, factor, fraction, tidy
from lyapsym.calculus.unsupported import Unsupported


def over_all_time(expr: Expr, sure: Sure) -> Integral:
    if (rootless := _without_roots(expr)) != expr:
        return integrate(rootless, sure)
    return _rational_integral(_rational_in_time(expr, sure), sure)


def _without_roots(expr: Expr) -> Expr:
    """An integrand with the same integral over all time, by the substitution t = s^n."""
    roots = [x for x in nodes(expr) if x.is_Pow and x.base == TIME and x.exp.is_Rational and not x.exp.is_Integer]
    n = sympy.ilcm(1, 1, *(root.exp.q for root in roots))
    return n * TIME ** (n - 1) * expr.xreplace({TIME: TIME**n} | {root: TIME ** (n * root.exp) for root in roots})


def _rational_in_time(expr: Expr, sure: Sure) -> Expr:
    """An integrand with the same integral, by the substitution exp(-k t) = 1/(1 + s) if need be."""
    waves = [node for node in nodes(expr) if isinstance(node, sympy.exp) and in_time(node)]
    if not waves:
        return expr
    rates = [-differentiate(wave.args[0], TIME) for wave in waves]
    ratios = [expand(rate / rates[0]) for rate in rates]
    if in_time(rates[0]) or not all(ratio.is_Rational for ratio in ratios):
        raise Unsupported(NO_CLOSED_FORM)
    unit = rates[0] / sympy.ilcm(1, *(ratio.q for ratio in ratios))
    unit = unit if sure(below(0, unit)) else -unit
    later = sympy.Symbol("#later")
    changed = expr.xreplace(
        {w: w.xreplace({TIME: S.Zero}) * (1 + later) ** -expand(k / unit) for w, k in zip(waves, rates, strict=True)}
    )
    if in_time(changed) or not sure(below(0, unit)):
        raise Unsupported(NO_CLOSED_FORM)
    return (changed / (unit * (1 + later))).xreplace({later: TIME})


def _rational_integral(expr: Expr, sure: Sure) -> Integral:
    """By partial fractions, where the denominator splits into lines that are positive for t >= 0."""
    if not all(part.is_polynomial(TIME) for part in fraction(expr)):
        raise Unsupported(NO_CLOSED_FORM)
    try:
        pieces = sympy.Add.make_args(sympy.apart(factor(expr), TIME))
    except (sympy.PolynomialError, NotImplementedError) as error:
        raise Unsupported(NO_CLOSED_FORM) from error
    if expand(sympy.Add(*pieces) - expr) != 0:
        raise Unsupported(NO_CLOSED_FORM)
    value, logarithmic, positive = S.Zero, S.Zero, []
    for term in (term for piece in pieces for term in terms_of(piece, sure)):
        if len(term.factors) != 1 or term.degree >= 0:
            raise Unsupported(NO_CLOSED_FORM)
        (((a, b), p),) = term.factors
        positive += [below(0, a), below(0, b)]
        logarithmic += term.scale / b if p == -1 else 0
        value += -term.scale / b * (sympy.log(factor(a / b)) if p == -1 else a ** (p + 1) / (p + 1))
    if expand(logarithmic) != 0:
        return Integral(S.Zero, FALSE, all_of([*positive, below(0, logarithmic)]))
    return Integral(tidy(value), all_of(positive))
