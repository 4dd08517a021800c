"""Real terms and conditions on them.

Terms are interned, so equal terms are one object. A term may be undefined at a point: `a^p` needs a != 0 for a
negative integer p, and for any other p that is not an integer literal a >= 0, with a > 0 if p <= 0; `log` needs a
positive argument and `tan` a non-zero cosine. An `if` needs only its condition and the branch taken. Conditions
follow Kleene's logic: an `or` with one true part is true, and an `and` with one false part is false.

| op | args |
| --- | --- |
| num, var, pi | none; `value` is the rational or the name |
| add, mul, min, max | two or more terms |
| pow | base, exponent |
| those of `elementary.FUNCTIONS` | one term |
| if | condition, term, term |
| >=, >, ==, != | one term, compared with 0 |
| and, or | any number of conditions; with none they are TRUE and FALSE |
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

from flint import fmpq

from lyapsym.kernel.work import arithmetic, is_counted, spend

RELATIONS = frozenset({">=", ">", "==", "!="})
_POLYNOMIAL = RELATIONS | {"num", "var", "add", "mul", "and", "or"}
_NO_NAMES: frozenset[str] = frozenset()


class Term:
    __slots__ = ("__weakref__", "args", "cost", "is_polynomial", "names", "op", "value")
    _interned: "WeakValueDictionary[tuple[Any, ...], Term]" = WeakValueDictionary()
    op: str
    args: tuple["Term", ...]
    value: Any
    names: frozenset[str]
    """The names of the variables in it."""
    is_polynomial: bool
    """Whether it is, or compares, polynomials in variables as written, and so is defined everywhere."""
    cost: float
    """The work to build it from its arguments. An `and` or an `or` also pays for a walk through it as a tree."""

    def __new__(cls, op: str, args: tuple["Term", ...] = (), value: Any = None) -> "Term":
        key = (op, args, (value.p, value.q) if op == "num" else value)
        term = cls._interned.get(key)
        if term is None:
            term = cls._interned[key] = object.__new__(cls)
            term.op, term.args, term.value = op, args, value
            term.names, term.is_polynomial, term.cost = _summary(op, args, value)
        spend(term.cost)
        return term

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.op, self.args, self.value)

    def __repr__(self) -> str:
        text = f"({' '.join([self.op, *map(repr, self.args)])})" if self.value is None else str(self.value)
        spend(1 + len(text) / 100)
        return text

    def __add__(self, other: "Operand") -> "Term":
        return add([self, _term(other)])

    def __radd__(self, other: "Operand") -> "Term":
        return add([_term(other), self])

    def __mul__(self, other: "Operand") -> "Term":
        return mul([self, _term(other)])

    def __rmul__(self, other: "Operand") -> "Term":
        return mul([_term(other), self])

    def __neg__(self) -> "Term":
        if self.op in ("num", "mul"):
            return mul([_MINUS_ONE, self])
        return Term("mul", (_MINUS_ONE, self))

    def __sub__(self, other: "Operand") -> "Term":
        return self + -_term(other)

    def __rsub__(self, other: "Operand") -> "Term":
        return other + -self

    def __truediv__(self, other: "Operand") -> "Term":
        return self * _term(other) ** -1

    def __rtruediv__(self, other: "Operand") -> "Term":
        return other * self**-1

    def __pow__(self, exponent: "Operand") -> "Term":
        power = _term(exponent)
        if power is ONE:
            return self
        if self.op == "num" and power is _MINUS_ONE and self.value != 0:
            return num(1 / self.value)
        return Term("pow", (self, power))


Operand: TypeAlias = Term | int | fmpq


def _summary(op: str, args: tuple[Term, ...], value: Any) -> tuple[frozenset[str], bool, float]:
    if op == "num":
        return _NO_NAMES, True, 4 + value.height_bits() / 200
    names = frozenset([value]) if op == "var" else _NO_NAMES
    is_polynomial, cost, others = op in _POLYNOMIAL, 3 + len(args) / 4, []
    if op == "pow":
        is_polynomial = args[1].op == "num" and args[1].value.q == 1 and args[1].value >= 0
    elif op in ("and", "or"):
        cost += sum(argument.cost for argument in args)
    for argument in args:
        is_polynomial = is_polynomial and argument.is_polynomial
        cost += len(argument.names) / 50
        if not names:
            names = argument.names
        elif not argument.names <= names:
            others.append(argument.names)
    if others:
        names = names.union(*others)
        cost += len(names) / 2
    return names, is_polynomial, cost


def num(value: int | fmpq) -> Term:
    return Term("num", value=fmpq(value))


def var(name: str) -> Term:
    return Term("var", value=name)


def _term(operand: Operand) -> Term:
    return operand if isinstance(operand, Term) else num(operand)


def _gather(op: str, terms: Iterable[Term], neutral: Term) -> Term:
    """A flat sum or product with its numbers folded. `0 * a` stays, as `a` may be undefined."""
    constant, rest = neutral.value, []
    for term in terms:
        for part in term.args if term.op == op else (term,):
            if part.op != "num":
                rest.append(part)
            else:
                if is_counted():
                    spend(1 + arithmetic(constant.height_bits() + part.value.height_bits()))
                constant = constant + part.value if op == "add" else constant * part.value
    parts = rest if constant == neutral.value and rest else [num(constant), *rest]
    return parts[0] if len(parts) == 1 else Term(op, tuple(parts))


def add(terms: Iterable[Term]) -> Term:
    return _gather("add", terms, ZERO)


def mul(terms: Iterable[Term]) -> Term:
    return _gather("mul", terms, ONE)


def compare(term: Term, relation: str) -> Term:
    """The condition `term relation 0`."""
    return Term(relation, (term,))


def negate(condition: Term) -> Term:
    """The negation of a condition. It is undefined where the condition is."""
    if condition.op in ("and", "or"):
        return Term("or" if condition.op == "and" else "and", tuple(map(negate, condition.args)))
    (term,) = condition.args
    if condition.op in ("==", "!="):
        return compare(term, "!=" if condition.op == "==" else "==")
    return compare(-term, ">" if condition.op == ">=" else ">=")


def subterms(*roots: Term) -> Iterator[Term]:
    """Each distinct subterm once, after its arguments."""
    seen: set[Term] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        term, finished = stack.pop()
        if finished:
            yield term
        elif term not in seen:
            seen.add(term)
            if term.args:
                spend(2 + len(term.args) / 2)
                stack.append((term, True))
                stack += [(argument, False) for argument in reversed(term.args) if argument not in seen]
            else:
                yield term


def variables(*roots: Term) -> list[str]:
    return sorted(_NO_NAMES.union(*(root.names for root in roots)))


def substitute(root: Term, replacements: Mapping[Term, Term]) -> Term:
    done: dict[Term, Term] = {}
    for term in subterms(root):
        args = tuple([done[argument] for argument in term.args])
        done[term] = replacements.get(term) or (term if args == term.args else Term(term.op, args))
    return done[root]


ZERO, ONE, _MINUS_ONE, PI = num(0), num(1), num(-1), Term("pi")
TRUE, FALSE = Term("and"), Term("or")
