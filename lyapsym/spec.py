"""A problem stated in sympy expressions, and its translation into spec text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count
from typing import Any

import sympy
from mpmath.libmp import from_str, to_str

from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import SpecError
from lyapsym.language.spelling import Source
from lyapsym.language.tree import Node, quotient, unparse
from lyapsym.language.vocabulary import LEVEL_FUNCTIONS, POINT_FUNCTIONS, REAL_FUNCTIONS
from lyapsym.report.scope import Scope
from lyapsym.report.to_sympy import convert

Expression = Any
"""A scalar sympy expression or condition, or a Python number."""

_CALLS = {getattr(sympy, name): name for name in REAL_FUNCTIONS if name not in ("abs", "sqrt")}
_CALLS |= {sympy.Abs: "abs", sympy.Min: "min", sympy.Max: "max"}
_SIGNS = {
    "real": "",
    "positive": "> 0",
    "negative": "< 0",
    "nonnegative": ">= 0",
    "nonpositive": "<= 0",
    "nonzero": "!= 0",
    "zero": "== 0",
}
_ALMOST_SURELY = {"positive": "nonnegative", "negative": "nonpositive", "nonzero": "real"}
"""What the ends of an interval must be, for a continuous draw from it to have a sign."""


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The fields are the spec language's statements. Any symbol that is not otherwise declared is a param.

    `R` is written in a symbol named t, and `g`, `psi`, `rho` and `chi` in one named z. A symbol's sign assumption
    becomes an `assume` for a param and a `domain` for a variable, because sympy has already simplified with it.
    """

    variables: Sequence[Expression]
    F: Expression = None
    f: Expression = None
    R: Expression = None
    Phi: Expression = None
    g: Expression = None
    psi: Expression = None
    rho: Expression = None
    chi: Expression = None
    random: Mapping[Expression, str] = field(default_factory=dict)
    """Each symbol's distribution as in a spec, such as "normal" or "uniform(-1, 1)"."""
    assume: Sequence[Expression] = ()
    domain: Sequence[Expression] = ()
    start: Mapping[Expression, Expression] | Sequence[Expression] = ()
    """A point, or conditions."""
    claims: Sequence[Expression] = ()
    minimum: Expression = None
    step: Expression = None
    batch: Expression = None
    title: str = ""

    @property
    def text(self) -> str:
        return self.translate()[0]

    def translate(self) -> tuple[str, dict[str, Any]]:
        """The spec's text, and the symbols by their names there."""
        printer = _Printer()
        variables = [printer.name(symbol) for symbol in self.variables]
        drawn = {printer.name(symbol): _one_line(law) for symbol, law in self.random.items()}
        point = ", ".join(variables)
        heads = {**dict.fromkeys(POINT_FUNCTIONS, point), "R": f"{point}, t", **dict.fromkeys(LEVEL_FUNCTIONS, "z")}
        statements, params = [], set()

        def state(opening: str, expression: Expression, formal: str = "") -> None:
            if expression is not None:
                statements.append(f"{opening} {unparse(printer.node(expression))}")
                params.update({*map(printer.name, getattr(expression, "free_symbols", ()))} - {formal})

        for name, formals in heads.items():
            state(f"{name}({formals}) =", getattr(self, name), formal=formals.split()[-1] if formals else "")
        for keyword, conditions in (("assume", self.assume), ("domain", self.domain), ("claim", self.claims)):
            for condition in conditions:
                state(keyword, condition)
        for entry in self.start:
            if isinstance(self.start, Mapping):
                state(f"start {printer.name(entry)} =", self.start[entry])
            else:
                state("start", entry)
        for keyword in ("minimum", "step", "batch"):
            state(keyword, getattr(self, keyword))
        names = sorted(params - {*variables, *drawn})
        lines = ['title "' + _one_line(self.title).replace('"', "'") + '"'] if self.title else []
        lines += [f"{keyword} {', '.join(group)}" for keyword, group in (("var", variables), ("param", names)) if group]
        lines += [f"random {name} ~ {law}" for name, law in drawn.items()]
        for keyword, group in (("assume", names), ("domain", variables)):
            lines += [f"{keyword} {name} {sign}" for name in group if (sign := _SIGNS[_sign(printer.symbols[name])])]
        for name, law in drawn.items():
            _check_drawn(name, law, printer.symbols)
        for name in printer.symbols.keys() - {*names, *variables, *drawn}:
            if printer.symbols[name].is_positive is False:
                raise SpecError(f"`{name}` takes positive values, but its symbol is declared not to")
        return "\n".join([*lines, *statements]) + "\n", printer.symbols


def _sign(symbol: Expression) -> str:
    """The one of `_SIGNS` that says just what the symbol's assumptions say of a real number."""
    facts = symbol.assumptions0
    if facts.get("real") is False or (facts.get("complex") and not facts.get("real")):
        raise SpecError(f"`{symbol}` is not declared real, but a spec's scalars range over the reals")
    real = sympy.Dummy(**facts | {"real": True}).assumptions0
    for sign in _SIGNS:
        if real == sympy.Dummy(**{"real": True, sign: True}).assumptions0:
            return sign
    kinds = sorted(facts, key=lambda kind: (not facts[kind], kind not in ("integer", "irrational"), kind != "rational"))
    plain = sympy.Dummy(real=True).assumptions0
    kind = next(k for k in kinds if k in facts and k not in plain and k.removeprefix("extended_") not in _SIGNS)
    message = f"`{symbol}` is declared `{kind}={facts[kind]}`, but a spec's scalars range over the reals"
    raise SpecError(message, hint="give a symbol no assumption but its sign")


def _check_drawn(name: str, law: str, symbols: dict[str, Any]) -> None:
    """No statement can restrict a random name, so its distribution must have the sign of its symbol."""
    sign = _sign(symbols[name])
    if sign == "real":
        return
    node = parse_formula(law)
    needed = sign if node.value == "choice" else _ALMOST_SURELY.get(sign, sign)
    if node.value in ("uniform", "choice"):
        values = (convert(unparse(argument), Scope(symbols=symbols)) for argument in node.args)
        holds = needed == "real" or all(getattr(value, f"is_{needed}", None) for value in values)
    else:
        holds = node.value == "normal" and needed == "real"
    if not holds:
        raise SpecError(f"`{name}` is declared {sign}, which `{law}` does not ensure", hint="leave out the assumption")


def _one_line(text: str) -> str:
    return " ".join(text.split())


class _Printer:
    def __init__(self) -> None:
        self.symbols: dict[str, Any] = {}

    def name(self, symbol: Expression) -> str:
        if not isinstance(symbol, sympy.Symbol):
            raise SpecError(f"{symbol!r} is not a sympy Symbol", hint="for vectors and matrices, use `check_text`")
        name = Source(symbol.name, "<symbol>").plain
        if not name.isidentifier() or name == "pi" or name.startswith("_"):
            raise SpecError(f"{symbol.name!r} cannot be a name in a spec", hint="use letters, digits and `_`")
        if self.symbols.setdefault(name, symbol) != symbol:
            raise SpecError(f"two different symbols are named `{name}`", hint="give them the same assumptions")
        _sign(symbol)
        return name

    def node(self, expression: Expression) -> Node:
        if isinstance(expression, bool) or expression is sympy.true or expression is sympy.false:
            hint = "write an equation as `Eq(a, b)`, and leave out what a symbol's assumptions already say"
            raise SpecError(f"a condition has been evaluated to {expression} before lyapsym saw it", hint=hint)
        if isinstance(expression, int | float | Fraction | sympy.Rational | sympy.Float):
            return _number(expression)
        if isinstance(expression, sympy.Symbol):
            return Node("name", value=self.name(expression))
        if expression is sympy.pi:
            return Node("name", value="pi")
        if expression is sympy.E:
            return Node("call", (_number(1),), "exp")
        kind = type(expression)
        if kind is sympy.Piecewise and expression.args[-1].cond is sympy.true:
            *cases, (result, _) = expression.args
            node = self.node(result)
            for value, condition in reversed(cases):
                node = Node("call", (self.node(condition), self.node(value), node), "if")
            return node
        if kind is sympy.Add:
            return Node("add", tuple(map(self.node, expression.as_ordered_terms())))
        if kind in (sympy.Mul, sympy.Pow):
            return self._product(expression)
        if kind in _CALLS or kind is sympy.And:
            arguments = tuple(map(self.node, expression.args))
            return Node("and", arguments) if kind is sympy.And else Node("call", arguments, _CALLS[kind])
        if isinstance(expression, sympy.Rel):
            return Node("compare", tuple(map(self.node, expression.args)), expression.rel_op)
        hint = "for text, vectors and matrices, use `check_text`"
        raise SpecError(f"the spec language has no form for {kind.__name__} in {expression!r}", hint=hint)

    def _product(self, expression: Expression) -> Node:
        if expression.is_Mul and expression.as_coeff_Mul()[0].is_negative:
            return Node("neg", (self.node(-expression),))
        above, below = [], []
        for factor in expression.as_ordered_factors():
            base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
            if factor.is_Rational:
                above += [_number(factor.p)] * (factor.p != 1)
                below += [_number(factor.q)] * (factor.q != 1)
            elif exponent.is_Number and exponent.is_negative:
                below.append(self._power(base, -exponent))
            else:
                above.append(self._power(base, exponent))
        return quotient(above, below)

    def _power(self, base: Expression, exponent: Expression) -> Node:
        if exponent is sympy.S.One:
            return self.node(base)
        if exponent is sympy.S.Half:
            return Node("call", (self.node(base),), "sqrt")
        return Node("pow", (self.node(base), self.node(exponent)))


def _number(value: Expression) -> Node:
    """A float is read as the shortest decimal that rounds to it at its own precision, so 0.1 is 1/10."""
    if value < 0:
        return Node("neg", (_number(-value),))
    if isinstance(value, sympy.Float):
        decimals = (to_str(value._mpf_, digits, min_fixed=-5, max_fixed=16) for digits in count(1))
        shortest = next(text for text in decimals if from_str(text, value._prec, "n") == value._mpf_)
        return Node("number", value=shortest.replace(".0e", "e").removesuffix(".0"))
    if isinstance(value, float):
        if not value < float("inf"):
            raise SpecError(f"{value} is not a finite number")
        return Node("number", value=repr(float(value)).removesuffix(".0"))
    numerator, denominator = (Node("number", value=str(part)) for part in (value.numerator, value.denominator))
    return numerator if value.denominator == 1 else Node("div", (numerator, denominator))
