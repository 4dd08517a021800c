"""What is known at one point, and how a rule gets from there the conditions that it needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

import sympy
from sympy import Expr, S, Symbol

from lyapsym.calculus.arrays import Array, Eigenvalue
from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    Junction,
    all_of,
    at_most,
    below,
    conjuncts,
    entries_of,
    is_evident,
    mapped,
    parts_of,
)
from lyapsym.calculus.guards import function_guards, invertible, power_guards
from lyapsym.calculus.points import Oracle
from lyapsym.calculus.scalars import Absolute, Cases, nodes, symbols_in
from lyapsym.calculus.substitution import Part, Substitution, all_parts, entries_inside
from lyapsym.calculus.terms import from_term, to_term
from lyapsym.calculus.words import Block, Entry, Inverse, Letter
from lyapsym.kernel.goal import Effort, Rejected
from lyapsym.kernel.polynomials import Ring
from lyapsym.logic.established import Fact
from lyapsym.logic.theorem import Premises

_LABEL, _SHORT = "a side condition", 100


class Known:
    """The `given` conditions hold, and the `defined` formulas have values. `names` abbreviate formulas.

    A condition is taken from those, or from a support whose hypotheses can be had in turn, or else is proved.
    """

    def __init__(
        self,
        premises: Premises,
        given: Iterable[Condition],
        supports: Iterable[Fact] = (),
        defined: Iterable[Entry] = (),
        names: Mapping[Symbol, Expr] | None = None,
    ) -> None:
        self._premises, self._context, self._names = premises, premises.context, dict(names or {})
        self._given = list(conjuncts(*given))
        self._held = dict.fromkeys([*self._context.setting.ranges, *self._given])
        self._defined = [*defined]
        self._supports = {part: fact for fact in supports for part in conjuncts(fact.statement.conclusion)}

    def require(self, *conditions: Condition) -> None:
        for condition in conjuncts(*conditions):
            if self._is_at_hand(condition):
                continue
            if not self._names.keys().isdisjoint(parts_of(condition)):
                self.require_instance(condition, self._names)
            elif not self.follows(condition):
                self._prove(condition)
            self._held[condition] = None

    def require_instance(self, condition: Condition, values: Mapping[Symbol, Expr]) -> None:
        """Requires the condition at these values. sympy cancels as it substitutes, so each part must be defined."""
        substitute = Substitution(values)
        self.require(*(mapped(part, substitute) for part in (condition, *needs_of(condition))))
        self.require_defined(*values_in(condition, values))

    def require_defined(self, *entries: Entry) -> None:
        self.require(*(need for entry in entries for need in needs(entry)))

    def follows(self, condition: Condition) -> bool:
        """Whether it is one of the conditions or supports, but for its form or a rational amount."""
        if self._is_at_hand(condition) or self._is_implicit(condition):
            return True
        if isinstance(condition, Junction):
            return (any if condition.op == "or" else all)(map(self.follows, condition.parts))
        if not isinstance(condition, Comparison):
            return False
        left, right = condition.left, condition.right
        if condition.relation == "!=":
            return self.follows(below(left, right)) or self.follows(below(right, left))
        if not (is_identity(condition) or (condition.relation != "==" and _rational_sign(condition.gap) == 1)):
            if condition.relation == "==":
                return self.follows(at_most(left, right)) and self.follows(at_most(right, left))
            if not any(_implies(near, condition) and self._is_at_hand(near) for near in self._near(condition)):
                return False
        self.require_defined(left, right)
        return True

    def is_plain(self, condition: Condition) -> bool:
        """As `follows`, for a condition that is taken to be defined."""
        self._defined += entries_of(condition)
        return condition not in needs_of(condition) and self.follows(condition)

    def _is_at_hand(self, condition: Condition) -> bool:
        if condition in self._held or is_evident(condition):
            return True
        if (fact := self._supports.get(condition)) is None:
            return False
        self._supports = {part: other for part, other in self._supports.items() if other is not fact}
        self.require(*fact.statement.hypotheses)
        self._held |= dict.fromkeys(conjuncts(fact.statement.conclusion))
        return True

    def _is_implicit(self, condition: Condition) -> bool:
        """A true comparison has a value on each side."""
        sides = entries_of(*(held for held in self._held if not isinstance(held, Junction)))
        return any(condition in needs(entry) for entry in (*self._defined, *sides))

    def _near(self, condition: Comparison) -> Iterator[Comparison]:
        symbols = self._symbols(condition)
        for other in (*self._supports, *reversed(self._held)):
            if isinstance(other, Comparison) and other.relation != "!=" and self._symbols(other) == symbols:
                yield other

    def _symbols(self, condition: Comparison) -> frozenset[Symbol]:
        """The symbols that any other form of the condition must have too, by which its like is looked up."""
        symbols = symbols_in(condition.left) | symbols_in(condition.right)
        return symbols - self._context.setting.params - self._context.setting.clocks or symbols

    def _prove(self, condition: Condition) -> None:
        setting, decider = self._context.setting, self._context.decider

        def is_fixed(part: Condition) -> bool:
            return all(map(setting.is_constant, entries_of(part)))

        if isinstance(condition, Comparison) and condition.relation == "<=" and not is_fixed(condition):
            for held in self._held:
                if not (isinstance(held, Comparison) and held.relation in ("<", "<=") and held.left == condition.left):
                    continue
                higher = at_most(held.right, condition.right)
                if is_fixed(higher) and (found := decider.quickly(setting.result_ranges(higher.gap), higher)):
                    self.require_defined(condition.right)
                    return self._premises.require(found)
        ranges = setting.result_ranges(*entries_of(condition))
        is_apart = is_fixed(condition) or parts_of(condition).isdisjoint(parts_of(*self._given))
        if is_apart and decider.prove(ranges, condition, _LABEL, Effort.QUICK):
            return prove_defined(self._premises, ranges, condition, _LABEL, Effort.QUICK)
        given = [c for c in self._given if self._names.keys().isdisjoint(parts_of(c)) and not is_identity(c)]
        where = list(filter(is_fixed, given)) if is_fixed(condition) else given
        where = [*setting.result_ranges(*entries_of(condition, *where)), *where]
        return prove_defined(self._premises, where, condition, _LABEL, Effort.NORMAL)


def prove_defined(
    premises: Premises, where: Sequence[Condition], claim: Condition, label: str, effort: Effort | None
) -> None:
    """The claim, and that it is defined: coordinates can cancel a pole, as in <v, w>/|v|."""
    premises.prove(where, claim, label, effort)
    wanted = [need for need in dict.fromkeys(needs_of(claim)) if need not in where]
    if wanted and any(map(_has_coordinates, parts_of(claim, *where))):
        premises.prove(where, all_of(wanted), _LABEL)


def _has_coordinates(part: Part) -> bool:
    return isinstance(part, Letter) or isinstance(getattr(part, "meaning", None), Eigenvalue)


def values_in(condition: Condition, values: Mapping[Symbol, Expr]) -> list[Expr]:
    """The values of the names in the condition, also of those in the argument of an unknown F."""
    return [value for name, value in values.items() if any(name in all_parts(x) for x in entries_of(condition))]


def _implies(held: Comparison, wanted: Comparison) -> bool:
    for gap in (held.gap, -held.gap) if held.relation == "==" else (held.gap,):
        sign = _rational_sign(wanted.gap - gap)
        if sign == 1 or (sign == 0 and wanted.relation in ("<=", held.relation)):
            return True
    return False


def is_identity(condition: Condition) -> bool:
    """Whether it is true by algebra alone, wherever it is defined."""
    if not (isinstance(condition, Comparison) and condition.relation in ("<=", "==")):
        return False
    return condition.left == condition.right or _rational_sign(condition.gap) == 0


@lru_cache(maxsize=1024)
def _rational_sign(expr: Expr, rounds: int = 2) -> int | None:
    """The sign of the formula if it multiplies out to a rational number, and otherwise None."""
    if expr.is_Atom:
        return (expr.p > 0) - (expr.p < 0) if expr.is_Rational else None
    try:
        ring = Ring(to_term(expr))
        numerator, denominator = ring.ratio(to_term(expr))
    except Rejected:
        return None
    if not (numerator.is_constant() and denominator.is_constant()):
        # To the ring a root is an unknown, but sympy squares it, and that may leave nothing.
        has_root = rounds and len(numerator) < _SHORT and any(x.is_Pow and not x.exp.is_Integer for x in nodes(expr))
        return 0 if has_root and _rational_sign(from_term(ring.term(numerator), expr), rounds - 1) == 0 else None
    return 0 if numerator.is_zero() else 1 if numerator.coeffs()[0] * denominator.coeffs()[0] > 0 else -1


def needs_of(condition: Condition) -> list[Condition]:
    return [need for entry in entries_of(condition) for need in needs(entry)]


@lru_cache(maxsize=1 << 15)
def needs(entry: Entry) -> tuple[Condition, ...]:
    """The conditions that all hold exactly where the entry is defined."""
    inner, guards, whole = list(getattr(entry, "args", ())), [], []
    if isinstance(entry, Block) or entry.is_Symbol:
        parts = {x.upright for word, _ in entry.terms for x in word} if isinstance(entry, Block) else {entry}
        meanings = {
            part: part.meaning for part in parts if not isinstance(getattr(part, "meaning", None), Oracle | None)
        }
        inner = [*(c for _, c in getattr(entry, "terms", ())), *entries_inside(set(meanings))]
        guards = [invertible(Array.single(m.of)) for m in sorted(meanings.values(), key=repr) if isinstance(m, Inverse)]
    elif isinstance(entry, Cases):
        inner, whole = inner[:1], [at_most(0, Absolute(entry))] * any(map(needs, inner[1:]))
    elif entry.is_Pow:
        guards = power_guards(*entry.args)
    elif isinstance(entry, sympy.log | sympy.tan | sympy.cot):
        guards = function_guards(type(entry).__name__, entry.args[0])
    elif not (entry.is_Add or entry.is_Mul) and to_term(entry) == to_term(S.NaN):
        guards = power_guards(S.Zero, S.NegativeOne)  # What sympy made of a pole or a complex number.
    own = (guard.condition for guard in guards if not is_evident(guard.condition))
    return tuple(dict.fromkeys([*(need for part in inner for need in needs(part)), *own, *whole]))
