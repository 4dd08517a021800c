"""That formulas are defined, continuous, continuously differentiable or increasing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, permutations

import sympy
from sympy import Expr, S

from lyapsym.calculus.arrays import Eigenvalue
from lyapsym.calculus.conditions import (
    FALSE,
    Comparison,
    Condition,
    Definite,
    Junction,
    all_of,
    at_most,
    below,
    entries_of,
    equal,
    nonzero,
    parts_of,
)
from lyapsym.calculus.derivatives import along, differentiate
from lyapsym.calculus.formulas import Demand, Differentiated, Formula
from lyapsym.calculus.guards import Guard, smoothness_conditions, within_a_piece
from lyapsym.calculus.points import Oracle
from lyapsym.calculus.scalars import LEVEL, TIME, Cases, kinks_in, nodes, symbols_in
from lyapsym.calculus.substitution import all_kinks, all_parts, hidden_scalars
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Entry
from lyapsym.logic.deciding import Decider
from lyapsym.logic.findings import Finding, every, unknown

_MOST_PIECES = 32


@dataclass(frozen=True)
class Piece:
    """The formula is `value` where each test has the given sign, `True` for positive."""

    signs: tuple[tuple[Expr, bool], ...]
    value: Expr

    def closure(self, tests: int | None = None) -> list[Condition]:
        return [at_most(0, test if positive else -test) for test, positive in self.signs[:tests]]


def _pieces(expr: Expr, splits: Callable[[Expr], bool], signs: tuple[tuple[Expr, bool], ...] = ()) -> Iterator[Piece]:
    """Splits outer kinks first, as an inner one may be defined only in its own branch."""
    kink = next((kink for kink in reversed(kinks_in(expr)) if splits(kink)), None)
    if kink is None:
        yield Piece(signs, expr)
        return
    while inner := [other for other in kinks_in(kink.branches()[0]) if splits(other)]:
        kink = inner[-1]
    test, above, otherwise = kink.branches()
    for positive, branch in ((True, above), (False, otherwise)):
        if (test, not positive) not in signs:
            yield from _pieces(expr.xreplace({kink: branch}), splits, tuple(dict.fromkeys((*signs, (test, positive)))))


def off_kinks(*exprs: Expr) -> list[Condition]:
    return list(dict.fromkeys(nonzero(kink.branches()[0]) for expr in exprs for kink in all_kinks(expr)))


def interior(conditions: Sequence[Condition]) -> list[Condition]:
    return [_with_strictness(condition, True) for condition in conditions]


def closure(conditions: Sequence[Condition]) -> list[Condition]:
    return [_with_strictness(condition, False) for condition in conditions]


def _with_strictness(condition: Condition, strict: bool) -> Condition:
    match condition:
        case Definite(block):
            return Definite(block, strict)
        case Junction(op, parts):
            return Junction(op, tuple(_with_strictness(part, strict) for part in parts))
        case Comparison(left, "<" | "<=", right):
            return Comparison(left, "<" if strict else "<=", right)
    return condition if (condition.relation == "!=") == strict else Junction("or" if strict else "and", ())


class Regularity:
    """Decides these properties as functions of the vars, and of `t` and `z` where a formula has them."""

    def __init__(self, decider: Decider, granted: int = 0) -> None:
        """An F with no formula is `granted` this many more derivatives than its class has."""
        self._granted = granted
        self._decider, self._model = decider, decider.model
        self._arguments = (LEVEL, TIME) if decider.model.problem.has_objective else ()

    def _moves(self, entry: Entry) -> bool:
        return self._model.moves(entry) or not all_parts(entry).isdisjoint(self._arguments)

    def defined(self, formula: Formula, where: Sequence[Condition], name: str) -> Finding:
        """That every demand is met. Raises Unsupported if a doubt is left open, as its value may then be wrong."""

        def discharged(demand: Demand) -> Finding:
            if isinstance(demand, Differentiated):
                found, needs = self.derivative_exists(demand, where), "a derivative that exists"
            else:
                found, needs = self.met(demand, where, f"the definedness of `{name}` ({demand.needs})"), demand.needs
            if found.verdict == "unknown" and demand in formula.doubts:
                raise Unsupported(f"`{name}` needs {needs}, and that could not be shown.")
            return found

        return every(map(discharged, formula.demands))

    def exact(self, formula: Formula, where: Sequence[Condition], name: str) -> Formula:
        """The formula, if its value may be used. Whether it is defined is left to its own check."""
        self.defined(Formula(formula.value, formula.doubts), where, name)
        return formula

    def derivative_exists(self, taken: Differentiated, where: Sequence[Condition]) -> Finding:
        """That the derivative exists, so that its formula is right. That of a sample need do so only almost surely."""
        model, expr = self._model, taken.expr
        if taken.order == 2 and model.is_written and expr == Oracle(model.here).entry():
            expr = model.formulas.function("F", raw=True).value  # Its class gives F only one derivative.
        is_noisy = bool(model.noises_in(all_parts(expr)))

        def smooth(region: Sequence[Condition]) -> Finding:
            first = self.differentiable(expr, region, "F")
            if taken.order == 2 and first:  # In a class, it is taken only at points where F has a Hessian.
                second = self if model.is_written else Regularity(self._decider, granted=1)
                return every([first, second.differentiable(along(expr, model.direction), region, "grad(F)")])
            return first

        region = where if taken.at_vars else taken.defined_where
        is_sample = is_noisy and taken.at_vars and taken.order == 1
        found = self.almost_surely_differentiable(expr, where) if is_sample else smooth(region)
        if not taken.at_vars or taken.in_branch or (is_noisy and not is_sample):
            found = found.only_sufficient()
        if found.verdict == "unknown" and taken.off_kinks and expr == taken.expr:
            apart = self.met(Guard(all_of(taken.off_kinks), "", (FALSE,)), where, "the derivative being off the kinks")
            return (apart and every([apart, smooth([*region, *within_a_piece(expr)])])) or found
        return found

    def for_all_noise(
        self, expr: Expr, where: Sequence[Condition], decide: Callable[[Sequence[Condition]], Finding]
    ) -> Finding:
        """Decides for all real values of the noise, and failing that for the values that it can take."""
        result = decide(where)
        support = [] if result else self._model.support(all_parts(expr))
        return decide([*where, *support]) if support else result

    def almost_surely_differentiable(self, sample: Expr, where: Sequence[Condition]) -> Finding:
        noises = self._model.noises_in(all_parts(sample))
        continuous = [key for noise in noises if noise.is_continuous for key in noise.keys]

        def is_hit_with_probability_zero(test: Expr) -> bool:
            slopes = (differentiate(test, key) for key in continuous if isinstance(key, sympy.Symbol))
            return any(
                slope != 0 and not slope.has(*continuous) and self._decider.holds(where, nonzero(slope))
                for slope in slopes
            )

        spread = all_of(nonzero(x.arguments[1] - x.arguments[0]) for x in noises if x.distribution == "uniform")
        ignored = is_hit_with_probability_zero if self._decider.holds([], spread) else lambda test: False
        exists = self.for_all_noise(sample, where, lambda part: self.differentiable(sample, part, "f", ignored))
        if all(noise.is_listed for noise in noises):
            return exists
        return exists.only_sufficient("`grad(f)` could not be shown to exist almost surely.")

    def met(self, guard: Guard, where: Sequence[Condition], label: str) -> Finding:
        """That the guard holds. It is tried first for all real noise, a far smaller goal than a data set makes."""
        found, parts = self._decider.decide(where, guard.condition, label, guard.genuine), parts_of(guard.condition)
        if found or not (noises := self._model.noises_in(parts)):
            return found
        drawn, genuine = [*where, *self._model.support(parts)], guard.genuine
        if not all(noise.is_listed for noise in noises):
            # One sample of a continuum has probability 0, so the guard must fail on an open set.
            is_exact = all(noise.distribution == "normal" or noise.support for noise in noises)
            need = guard.condition
            if is_exact and isinstance(need, Comparison):
                genuine = (*genuine, nonzero(need.gap), *within_a_piece(need.gap))
            else:
                genuine = (FALSE,)
        return self._decider.decide(drawn, guard.condition, label, genuine)

    def continuous(self, expr: Expr, where: Sequence[Condition], name: str) -> Finding:
        return self._regular(expr, 0, where, name)

    def differentiable(
        self, expr: Expr, where: Sequence[Condition], name: str, ignored: Callable[[Expr], bool] = lambda test: False
    ) -> Finding:
        """That the formula is C^1. Its pieces need not join across tests that are `ignored`."""
        return self._regular(expr, 1, where, name, ignored)

    def piecewise_differentiable(self, expr: Expr, where: Sequence[Condition], name: str) -> Finding:
        """Continuous, and C^1 on the closure of each piece: so locally Lipschitz."""
        label = f"the smoothness of `{name}`"
        smooth = [self._smooth_piece(piece, 1, where, label) for piece in self.pieces(expr, name)]
        return every([*smooth, self.continuous(expr, where, name)])

    def jumps_down(self, expr: Expr, where: Sequence[Condition], name: str) -> Finding:
        """It is continuous in `t` but for finitely many jumps, none of them upwards.

        Each test in `t` is linear with a slope of known sign, so it changes once. Of the pieces before, at and after
        any time, an earlier one then has the earlier side of every test in which the two differ.
        """
        from lyapsym.calculus.decay import in_time, time_kink  # Only a spec with a rate needs it.

        failure = unknown(f"`{name}` could not be shown to be continuous in `t`, nor to jump only downwards.")
        found = self.pieces(expr, name, lambda kink: isinstance(kink, Cases) and in_time(kink.args[0]))
        rises, steps = {}, [self.continuous(piece.value, [*where, *piece.closure()], name) for piece in found]
        for test in dict.fromkeys(test for piece in found for test, _ in piece.signs):
            slope = differentiate(test, TIME)
            if time_kink(test) or in_time(slope):
                return failure
            rises[test] = self._decider.holds(where, below(0, slope))
            steps.append(self._decider.prove(where, below(0, slope if rises[test] else -slope), "the slope of a test"))
        for early, late in permutations(found, 2):
            tests = _between(early, late)
            if all((test, rises[test]) in late.signs for test in tests):
                shared = [*where, *early.closure(), *late.closure(), *(equal(test, 0) for test in tests)]
                steps.append(self._decider.prove(shared, at_most(late.value, early.value), f"`{name}` jumping down"))
        return every(steps) or failure

    def pieces(self, expr: Expr, name: str, splits: Callable[[Expr], bool] | None = None) -> list[Piece]:
        found = list(islice(_pieces(expr, splits or self._moves), _MOST_PIECES + 1))
        if len(found) > _MOST_PIECES:
            raise Unsupported(f"`{name}` has more than {_MOST_PIECES} pieces.")
        return found

    def _regular(
        self,
        expr: Expr,
        order: int,
        where: Sequence[Condition],
        name: str,
        ignored: Callable[[Expr], bool] = lambda test: False,
    ) -> Finding:
        def splits(kink: Expr) -> bool:
            return self._moves(kink) and any(isinstance(inner, Cases) or order for inner in kinks_in(kink))

        kinked = [term for term in sympy.Add.make_args(expr) if any(map(splits, kinks_in(term)))]
        if len(kinked) > 1:  # A sum of n kinks has 2^n pieces, so try it a term at a time.
            terms = [*kinked, expr - sympy.Add(*kinked)]
            if termwise := every(self._regular(term, order, where, name, ignored) for term in terms):
                return termwise
        elif kinked and expr.is_Mul and expr.args[0].is_Rational:
            return self._regular(expr / expr.args[0], order, where, name, ignored)
        found = self.pieces(expr, name, splits)
        label = f"the {'smoothness' if order else 'continuity'} of `{name}`"
        smooth = every(self._smooth_piece(piece, order, where, label) for piece in found)
        if not smooth and order and (cone := self._cone(expr, where, name)).refuted:
            return cone
        pairs = [pair for pair in combinations(found, 2) if not any(map(ignored, _between(*pair)))]
        return every([smooth, every(self._join(*pair, order, where, name) for pair in pairs)])

    def _smooth_piece(self, piece: Piece, order: int, where: Sequence[Condition], label: str) -> Finding:
        """Each test must be continuous up to the edge of its part, or `closure` would miss points there."""
        wanted = [(piece.closure(k), test, 0) for k, (test, _) in enumerate(piece.signs)]
        wanted.append((piece.closure(), piece.value, order))
        return every(
            found for part, expr, degree in wanted for found in self._smooth_parts(expr, degree, [*where, *part], label)
        )

    def _smooth_parts(self, expr: Expr, order: int, where: Sequence[Condition], label: str) -> Iterator[Finding]:
        """That the formula and the arguments inside its atoms are smooth, leaving out the formula's own kinks."""
        for condition in smoothness_conditions(expr, order, self._moves):
            yield self._decider.prove(where, condition, label, None).only_sufficient(
                f"{label} could not be shown where `{self._model.show.condition(condition)}` fails."
            )
        for part in all_parts(expr):
            match getattr(part, "meaning", None):
                case Eigenvalue() if order and self._model.moves(part):
                    yield unknown(f"{label} could not be shown, as an eigenvalue may have a kink.")
                case Oracle() as oracle if self._model.moves(oracle.entry()):
                    if not self._decider.classes.has_smooth(oracle, order - self._granted):
                        yield unknown(f"{label} needs more derivatives of `F` than its class has.")
        for scalar in hidden_scalars(expr):
            if scalar.args and self._moves(scalar):
                yield self._regular(scalar, order, where, "an argument").only_sufficient(f"{label} could not be shown.")

    def _slopes(self, expr: Expr) -> Expr:
        """The squared norm of the gradient."""
        own = [differentiate(expr, argument) ** 2 for argument in self._arguments]
        return sympy.Add(self._model.gradient(expr).squared_norm, *own)

    def _join(self, first: Piece, second: Piece, order: int, where: Sequence[Condition], name: str) -> Finding:
        tests = _between(first, second)
        shared = [*where, *first.closure(), *second.closure(), *(equal(test, 0) for test in tests)]
        claims = [(equal(first.value, second.value), f"the continuity of `{name}` where its pieces meet")]
        if order:
            claims.append(
                (
                    equal(self._slopes(first.value - second.value), 0),
                    f"the smoothness of `{name}` where its pieces meet",
                )
            )
        # A mismatch is real where one test changes sign inside the region, and the others keep theirs.
        others = [nonzero(test) for test, _ in (*first.signs, *second.signs) if test != tests[0]]
        faces = [condition for condition in where if any(map(self._moves, entries_of(condition)))]
        crossing = [*interior(faces), *others, *off_kinks(tests[0]), below(0, self._slopes(tests[0]))]
        crossing += smoothness_conditions(tests[0], 1, self._moves)  # A norm has the slope 1, and never changes sign.
        return every(self._decider.decide(shared, claim, text, crossing) for claim, text in claims)

    def _cone(self, expr: Expr, where: Sequence[Condition], name: str) -> Finding:
        """Refutes differentiability where a root vanishes like a norm, and the formula has a slope in that root."""
        radius = sympy.Symbol("#radius")
        roots = [node for node in nodes(expr) if node.is_Pow and (2 * node.exp).is_odd and self._model.moves(node)]
        for base in dict.fromkeys(node.base for node in roots) if not kinks_in(expr) else ():
            rest = expr.xreplace({node: radius ** (2 * node.exp) for node in roots if node.base == base})
            smooth = smoothness_conditions(rest, 1, lambda part: self._moves(part) or part.has(radius))
            apex = [
                *interior(where),
                *interior(smooth),
                equal(radius, 0),
                equal(base, 0),
                below(0, self._model.curvature(base)),
            ]
            label = f"the smoothness of `{name}` where a norm vanishes"
            if (cone := self._decider.refute(apex, equal(differentiate(rest, radius), 0), label)).refuted:
                return cone
        return unknown("")

    def curvature(self, expr: Expr, where: Sequence[Condition], name: str) -> tuple[Expr, Finding]:
        """The Hessian's form along the model's direction, and that a bound on it bounds Taylor's remainder.

        Where the base of a power vanishes the formula is taken as a piece of its own, without that power.
        """
        regular = self.differentiable(expr, where, name)
        powers = [x for x in nodes(expr) if x.is_Pow and not x.exp.is_Integer and self._model.moves(x.base)]
        for node in reversed(powers):
            if not (self._decider.holds(where, below(0, node.base)) or self._decider.holds(where, below(2, node.exp))):
                expr = expr.xreplace({node: Cases(node.base, node, S.Zero)})
        return self._model.curvature(expr), regular

    def increasing(self, formula: Formula, name: str, given: Sequence[Condition] = ()) -> Finding:
        """A function of `z` is defined, continuous, non-negative and increasing for z >= 0."""

        def steps() -> Iterator[Finding]:
            value, axis = formula.value, [*given, at_most(0, LEVEL)]
            yield self.defined(formula, axis, name)
            yield self._decider.decide(given, at_most(0, value.xreplace({LEVEL: S.Zero})), f"`{name}(0) >= 0`")
            if LEVEL in symbols_in(value):
                yield self.continuous(value, axis, name)
                slope = at_most(0, differentiate(value, LEVEL))
                yield self._decider.decide(
                    [*given, below(0, LEVEL)], slope, f"the monotonicity of `{name}`", off_kinks(value)
                )

        return every(steps())


def _between(first: Piece, second: Piece) -> list[Expr]:
    return [test for test, positive in first.signs if (test, not positive) in second.signs]
