"""Random changes to a spec and to a derivation. They know nothing of the rules."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

import sympy
from sympy import Rational, Symbol

from lyapsym.calculus.conditions import Comparison
from lyapsym.calculus.scalars import LEVEL, TIME, Absolute
from lyapsym.logic.method import METHODS, Method
from lyapsym.logic.theorem import Theorem

_FACTORS = ["-1", "0", "1/4", "1/2", "9/10", "99/100", "101/100", "11/10", "2", "5"]
_WORDS = [("mean_g", "last_g", "last_F"), ("psi", "rho", "chi"), ("objective", "potential", "admissible")]
_NUMBER = re.compile(r"(?<![\w.])\d+(\.\d+)?(?![\w.])")
_LINES = ["step 1/4", "step 3", "domain x > 1/2", "domain (x - 1/2)^2 > 1/16", "domain x < 3", "g(z) = z/2"]
_TERMS = [" + 1/10", " - 1/10", " + x/4", " + abs(x)/4", " - abs(x - 1/2)", " + x^4/4", " - x^3/8", " + sin(4*x)^2/4"]
_x = Symbol("x")


@dataclass(frozen=True)
class Use:
    """A derivation, apart from any spec."""

    rule: str
    data: tuple
    kind: type


def mapped(item, change):
    """`change` gets each part that is no tuple."""
    if not isinstance(item, tuple):
        return change(item)
    parts = [mapped(part, change) for part in item]
    return type(item)(*parts) if hasattr(item, "_fields") else tuple(parts)


def use_of(item):
    return Use(item.rule, mapped(item.data, use_of), type(item.statement)) if isinstance(item, Theorem) else item


class Changes:
    def __init__(self, generator, others):
        """A premise may be swapped for one of the `others`."""
        self._generator, self._pick, self._others = generator, generator.choice, others

    def _chance(self, share):
        return self._generator.random() < share

    def spec(self, spec):
        lines = spec.split("; ")
        formulas = [k for k, line in enumerate(lines) if re.match(r"(F|f|Phi)\(x", line)]
        numbered = [k for k, line in enumerate(lines) if _NUMBER.search(line)]
        kind = self._pick(["number", "number", "drop", *["term", "line"] * bool(formulas)])
        if kind == "number":
            k = self._pick(numbered)
            lines[k] = self._text(lines[k])
        elif kind == "term":
            lines[self._pick(formulas)] += self._pick(_TERMS)
        elif kind == "drop":
            optional = [line for line in lines if re.match(r"start|domain|step|assume|minimum unknown|invariant", line)]
            lines = [line for line in lines if line not in self._generator.sample(optional, bool(optional))]
        else:
            added = self._pick(_LINES)
            lines = [*(line for line in lines if line.split()[0] != added.split()[0]), added]
        return "; ".join(lines)

    def _text(self, text):
        if not (numbers := list(_NUMBER.finditer(text))):
            return text
        found = self._pick(numbers)
        is_power = text[: found.start()].endswith("^")
        number = Fraction(found[0])
        number = number + self._pick([-1, 1, 2]) if is_power else (number or 1) * Fraction(self._pick(_FACTORS))
        written = str(number) if number.denominator == 1 and number >= 0 else f"({number})"
        return text[: found.start()] + written + text[found.end() :]

    def use(self, use):
        return replace(use, data=self._one_of(use.data)) if use.data else use

    def _one_of(self, items):
        k = self._pick([k for k, item in enumerate(items) if item is not None and item != ()] or [0])
        if hasattr(items, "_fields"):
            return items._replace(**{items._fields[k]: self._item(items[k])})
        return (*items[:k], self._item(items[k]), *items[k + 1 :])

    def _item(self, item):
        match item:
            case Use():
                alike = [other for other in self._others if other.kind is item.kind and other != item]
                return self._pick(alike) if alike and self._chance(0.4) else self.use(item)
            case (Symbol() as name, sympy.Expr() as value) if name.name[0] == "$":
                return name, self._formula(value)
            case tuple() if item:
                is_list = not hasattr(item, "_fields") and not isinstance(item[0], sympy.Expr | int | str)
                if is_list and self._chance(0.3):
                    k = self._generator.randrange(len(item))
                    return self._pick([(), (*item[:k], *item[k + 1 :]), (*item[:k], *item[k + 1 :])])
                return self._one_of(item)
            case sympy.Expr():
                return self._formula(item)
            case Comparison():
                turned, other = Comparison(item.right, item.relation, item.left), self._pick(["<", "<=", "=="])
                sides = {side: self._formula(getattr(item, side)) for side in [self._pick(["left", "right"])]}
                return self._pick([turned, replace(item, relation=other), *[replace(item, **sides)] * 3])
            case bool():
                return not item
            case int():
                return self._pick([item - 1, item + 1, item // 2, 2 * item, 0, -1])
            case Method():
                return self._pick(list(METHODS.values()))
            case str():
                return self._pick(next((words for words in _WORDS if item in words), [self._text(item)]))
        return item

    def _formula(self, expr):
        term = self._pick(sympy.Add.make_args(expr)) or sympy.S.One
        if self._chance(0.75):
            return expr + (Rational(self._pick(_FACTORS)) - 1) * term
        clocks = [Symbol("T"), 1 / Symbol("T"), Symbol("delta"), Symbol("Phi0"), TIME]
        factor = self._pick([_x, 1 + _x**2, 1 + 1 / _x**2, 1 + Absolute(_x), LEVEL, 1 + 1 / (1 + LEVEL), *clocks])
        return expr + (factor - 1) * term
