"""A loss as a function of its *margins*, which are the linear functions of the vars that its formula has.

So `log(1 + exp(-y*dot(x, w)))` is a function of one margin and one column of data, however long `w` is.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import sympy
from sympy import Expr, S, Symbol

from lyapsym.calculus.conditions import Condition, at_most, entries_of, mapped
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.model import Model
from lyapsym.calculus.scalars import nodes, symbols_in
from lyapsym.calculus.simplify import factor
from lyapsym.calculus.substitution import Substitution
from lyapsym.language.problem import Declaration, Position, Problem
from lyapsym.logic.deciding import Decider, Evidence
from lyapsym.logic.findings import HOLDS, Finding, every, finding, unknown
from lyapsym.logic.one_loss import KINK
from lyapsym.logic.regularity import Regularity

Slope = tuple[Expr, ...]
"""A coefficient for each coordinate, which may depend on the row."""


class Margins:
    def __init__(self, formula: Formula, axes: Sequence[Symbol]) -> None:
        self.formula, self._axes = formula, axes
        self.names: dict[Slope, Symbol] = {}
        self._degrees: dict[Expr, int] = dict.fromkeys(axes, 1)
        self._rewritten: dict[Expr, Expr] = {}
        self.value = self.rewritten(formula.value)
        self.slopes = dict(zip(self.names.values(), self.names, strict=True))
        """The slope of each margin that occurs in `value`."""

    def _degree(self, expr: Expr) -> int:
        """0 for a constant, 1 for an affine function of the vars, and otherwise more."""
        if expr not in self._degrees:
            parts = list(map(self._degree, expr.args))
            self._degrees[expr] = max(parts) if expr.is_Add else sum(parts) if expr.is_Mul else 2 * any(parts)
        return self._degrees[expr]

    def rewritten(self, expr: Expr) -> Expr:
        if self._degree(expr) and expr not in self._rewritten:
            linear = [term for term in sympy.Add.make_args(expr) if self._degree(term) == 1]
            if expr.is_Symbol or len(linear) > 1:
                others = (self.rewritten(term) for term in sympy.Add.make_args(expr) if self._degree(term) != 1)
                self._rewritten[expr] = sympy.Add(self._affine(linear), *others)
            else:
                self._rewritten[expr] = expr.func(*map(self.rewritten, expr.args))
        return self._rewritten.get(expr, expr)

    def _affine(self, terms: list[Expr]) -> Expr:
        """The sum of these affine terms, as a multiple of a margin plus a constant. Rational multiples share one."""
        parts = [[differentiate(term, axis) for term in terms if axis in symbols_in(term)] for axis in self._axes]
        slope, origin = [sympy.Add(*each) for each in parts], dict.fromkeys(self._axes, S.Zero)
        scale = next((x.as_coeff_Mul()[0] for x in slope if x != 0), S.One)
        name = self.names.setdefault(tuple(x / scale for x in slope), Symbol(f"#m{len(self.names)}"))
        return scale * name + sympy.Add(*(term.xreplace(origin) for term in terms))

    def _derivatives(self, expr: Expr) -> dict[Symbol, Expr]:
        terms = sympy.Add.make_args(expr)
        present = [name for name in self.slopes if name in symbols_in(expr)]
        return {m: sympy.Add(*(differentiate(x, m) for x in terms if m in symbols_in(x))) for m in present}

    @cached_property
    def first(self) -> dict[Symbol, Expr]:
        return {name: _in_shares(slope) for name, slope in self._derivatives(self.value).items()}

    @cached_property
    def second(self) -> dict[tuple[Symbol, Symbol], Expr]:
        return self._second_of(self.value)

    @cached_property
    def second_of_quadratics(self) -> dict[tuple[Symbol, Symbol], Expr]:
        """The second derivatives of the sum of the quadratic terms alone."""
        terms = (x for x in sympy.Add.make_args(self.value) if self._is_quadratic(x))
        return self._second_of(sympy.Add(*terms))

    def _second_of(self, expr: Expr) -> dict[tuple[Symbol, Symbol], Expr]:
        """The second derivatives that are not plainly 0, with each pair of margins in one order only."""
        first = self._derivatives(expr)
        pairs = (((a, b), x) for a, slope in first.items() for b, x in self._derivatives(slope).items())
        return {(a, b): _in_shares(_factored(x)) for (a, b), x in pairs if a.name <= b.name and x != 0}

    @cached_property
    def is_separable(self) -> bool:
        """Whether no derivative has two margins in it."""
        return all(len(symbols_in(x).intersection(self.slopes)) < 2 for x in self.first.values())

    @cached_property
    def is_quadratic(self) -> bool:
        return self._is_quadratic(self.value)

    def _is_quadratic(self, expr: Expr) -> bool:
        """Whether it is written as a polynomial of degree at most 2 in the margins."""

        def degree(part: Expr) -> Expr:
            if part.is_Symbol or symbols_in(part).isdisjoint(self.slopes):
                return int(part in self.slopes)
            if part.is_Pow and part.exp.is_Integer and part.exp > 0:
                return degree(part.base) * part.exp
            return max(map(degree, part.args)) if part.is_Add else sum(map(degree, part.args)) if part.is_Mul else 3

        return bool(degree(expr) <= 2)


def _is_over_exponentials(node: Expr) -> bool:
    return bool(node.is_Pow and node.exp.is_Integer and node.exp < 0 and node.base.is_Add and node.base.has(sympy.exp))


def _factored(expr: Expr) -> Expr:
    """Intervals would lose most digits of a difference of two ratios of exponentials."""
    return factor(expr) if any(map(_is_over_exponentials, nodes(expr))) else expr


def _in_shares(expr: Expr) -> Expr:
    """exp(a)/(exp(a) + exp(b)) as 1/(1 + exp(b - a)), which has each margin once, so that intervals keep it below 1."""
    if expr.is_Add:
        return sympy.Add(*map(_in_shares, expr.args))
    factors = sympy.Mul.make_args(expr)
    for below in (x.base for x in factors if _is_over_exponentials(x)):
        parts = [x for part in below.args for x in sympy.Mul.make_args(part) if isinstance(x, sympy.exp)]
        for above in factors:
            if above.is_Add and above.has(*parts):
                return sympy.Add(*(_in_shares(expr / above * term) for term in above.args))
            for part in parts if isinstance(above, sympy.exp) else ():
                if (times := above.args[0] / part.args[0]).is_Integer and times > 0:
                    return _in_shares(expr * below / part) / sympy.Add(*(term / part for term in below.args))
    return expr


class Terms:
    """What holds of each term of a loss for all values of its margins, and all data within `ranges`."""

    def __init__(
        self, margins: Margins, ranges: Callable[[Symbol], tuple[Expr, Expr] | None], evidence: Evidence
    ) -> None:
        self._margins, self._ranges, self._evidence = margins, ranges, evidence
        self._deciders: dict[tuple[int, int], Decider] = {}
        self.terms: tuple[Expr, ...] = sympy.Add.make_args(margins.value)

    def apart(self, *exprs: Expr) -> tuple[Decider, dict[Symbol, Symbol], list[Condition]]:
        """A decider whose vars are their margins, the renaming, and the data's ranges. Like terms then share goals."""
        symbols = sorted(set().union(*map(symbols_in, exprs)), key=str)
        margins = [symbol for symbol in symbols if symbol in self._margins.names.values()]
        columns = [symbol for symbol in symbols if symbol not in margins]
        moving, fixed = [f"m{k}" for k in range(len(margins) or 1)], [f"c{k}" for k in range(len(columns))]
        if (key := (len(moving), len(fixed))) not in self._deciders:
            variables, params = (
                tuple(Declaration(x, (), False, Position("", 0, 0)) for x in xs) for xs in (moving, fixed)
            )
            self._deciders[key] = Decider(Model(Problem("", "", "", variables, params)), self._evidence)
        names = dict(zip(margins, map(Symbol, moving), strict=False))
        names |= dict(zip(columns, map(Symbol, fixed), strict=True))
        ends = [(names[column], *found) for column in columns if (found := self._ranges(column))]
        return self._deciders[key], names, [c for x, low, high in ends for c in (at_most(low, x), at_most(x, high))]

    def prove(self, claim: Condition, label: str) -> Finding:
        decider, names, ranges = self.apart(*entries_of(claim))
        return self._with_side_goals(decider, decider.prove(ranges, mapped(claim, Substitution(names)), label))

    def _with_side_goals(self, decider: Decider, found: Finding) -> Finding:
        return every([found, Finding("proved", steps=tuple(("a side condition", goal) for goal in decider.side_goals))])

    @finding
    def smooth(self) -> Finding:
        """That each term is defined and C^1 for all margins. It is never refuted."""

        def steps() -> Iterator[Finding]:
            formula = self._margins.formula
            if formula.doubts:
                yield unknown("The formula has a derivative in it.")
            for guard in formula.guards:
                yield self.prove(mapped(guard.condition, self._margins.rewritten), "the definedness of the loss")
            for term in self.terms:
                decider, names, ranges = self.apart(term)
                found = Regularity(decider).differentiable(term.xreplace(names), ranges, "F")
                yield unknown(KINK) if found.refuted else self._with_side_goals(decider, found)

        return _all(steps())

    @finding
    def each_convex(self) -> Finding:
        return self.smooth and every([self.smooth, _all(map(self._convex, self.terms))])

    @finding
    def convex(self) -> Finding:
        return self.each_convex or (self.smooth and every([self.smooth, self._convex(self._margins.value)]))

    def _convex(self, term: Expr) -> Finding:
        if self._is_log_of_exponentials(term):
            return HOLDS
        decider, names, ranges = self.apart(term)
        form, smooth = Regularity(decider).curvature(term.xreplace(names), ranges, "F")
        found = decider.prove(ranges, at_most(0, _factored(form)), "the convexity of a term of the loss")
        return self._with_side_goals(decider, every([smooth, found]))

    def _is_log_of_exponentials(self, term: Expr) -> bool:
        """By Hölder's inequality, the logarithm of a positive sum of exponentials of affine functions is convex."""
        scale, rest = term.as_coeff_Mul()
        if not (scale > 0 and isinstance(rest, sympy.log)):
            return False
        factors = [x for part in sympy.Add.make_args(rest.args[0]) for x in sympy.Mul.make_args(part)]
        exponents = [x.args[0] for x in factors if isinstance(x, sympy.exp)]
        margins = self._margins.slopes
        is_affine = all(symbols_in(differentiate(x, m)).isdisjoint(margins) for x in exponents for m in margins)
        return is_affine and all(isinstance(x, sympy.exp) or (x.is_Rational and x > 0) for x in factors)


def _all(findings: Iterator[Finding]) -> Finding:
    """The conjunction. It is unknown at the first failure, as one term refutes nothing about the loss."""
    seen = []
    for found in findings:
        if not found:
            return found.only_sufficient()
        seen.append(found)
    return every(seen)
