"""A problem stated in Python, and its translation into spec text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy

from lyapsym.from_sympy import SIGNS, Expression, Printer, sign_of
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import SpecError
from lyapsym.language.tree import unparse
from lyapsym.language.vocabulary import LEVEL_FUNCTIONS, POINT_FUNCTIONS
from lyapsym.report.scope import Scope, declarations
from lyapsym.report.to_sympy import convert

_ALMOST_SURELY = {"positive": "nonnegative", "negative": "nonpositive", "nonzero": "real"}
"""What the ends of an interval must be, for a continuous draw from it to have a sign."""
_LISTS = {"assume": "assume", "domain": "domain", "claims": "claim", "constraint": "constraint"}
_LISTS |= {"invariants": "invariant", "show": "show", "measure": "measure"}


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The fields are the spec language's statements. Any symbol that is not otherwise declared is a param.

    `R` is written in a symbol named t, and `g`, `psi`, `rho` and `chi` in one named z. A symbol's sign assumption
    becomes an `assume` for a param and a `domain` for a variable, because sympy has already simplified with it.
    A string may stand in any place, and is then text of the spec language.
    """

    variables: Sequence[Expression]
    params: Sequence[Expression] = ()
    """Needed only for those that appear in strings alone."""
    symmetric: Sequence[Expression] = ()
    lets: Mapping[Expression, Expression] = field(default_factory=dict)
    F: Expression = None
    f: Expression = None
    R: Expression = None
    Phi: Expression = None
    g: Expression = None
    psi: Expression = None
    rho: Expression = None
    chi: Expression = None
    random: Mapping[Expression, str] = field(default_factory=dict)
    """The distribution of each symbol, or tuple of them, such as "normal" or 'rows("train")'."""
    data: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """The tables that `rows` names."""
    classes: Sequence[str] = ()
    assume: Sequence[Expression] = ()
    domain: Sequence[Expression] = ()
    start: Mapping[Expression, Expression] | Sequence[Expression] = ()
    """A point, or conditions."""
    claims: Sequence[Expression] = ()
    minimum: Expression = None
    minimizer: Sequence[Expression] = ()
    step: Expression = None
    batch: Expression = None
    method: str | None = None
    states: Mapping[Expression, Expression] = field(default_factory=dict)
    next: Mapping[Expression, Expression] = field(default_factory=dict)
    tune: Sequence[Expression] = ()
    constraint: Sequence[Expression] = ()
    invariants: Sequence[Expression] = ()
    show: Sequence[Expression] = ()
    measure: Sequence[Expression] = ()
    lines: Sequence[str] = ()
    """Any other statements, such as "function h is convex"."""
    title: str = ""

    @property
    def text(self) -> str:
        return self.translate()[0]

    def translate(self) -> tuple[str, dict[str, Any]]:
        """The spec's text, and the symbols by their names there."""
        writer = _Writer(self)
        return "\n".join(writer.lines()) + "\n", writer.printer.symbols


class _Writer:
    def __init__(self, spec: Spec) -> None:
        self._spec, self.printer, self._used = spec, Printer(), set[str]()

    def lines(self) -> Iterator[str]:
        spec, symbols = self._spec, self.printer.symbols
        variables = _joined(map(self._declared, _listed(spec.variables)))
        drawn = {_joined(map(self._declared, _listed(key))): _one_line(law) for key, law in spec.random.items()}
        statements, listed = list(self._statements(_names(variables))), list(map(self._declared, _listed(spec.params)))
        own = [variables, *drawn, *listed, *map(self._text, (*spec.lets, *spec.states, *_listed(spec.tune)))]
        clocks = {"k", "T"} if spec.next or spec.method else set()
        params = [*listed, *(self._declared(symbols[x]) for x in sorted(self._used - {*_names(*own)} - clocks))]
        sizes = {size for _, _, sizes in declarations((variables, *drawn, *params)) for size in sizes}
        params = [text for text in params if text not in sizes]
        if spec.title:
            yield 'title "' + _one_line(spec.title).replace('"', "'") + '"'
        yield from (f"{word} {text}" for word, text in (("var", variables), ("param", _joined(params))) if text)
        yield from (f"random {names} ~ {law}" for names, law in drawn.items())
        scalars = {name: symbol for name, symbol in symbols.items() if isinstance(symbol, sympy.Symbol)}
        for keyword, group in (("assume", _names(*params)), ("domain", _names(variables))):
            yield from (f"{keyword} {x} {sign}" for x in group if x in scalars and (sign := SIGNS[sign_of(scalars[x])]))
        for names, law in drawn.items():
            for name in scalars.keys() & _names(names):
                _check_drawn(name, law, symbols)
        for name in scalars.keys() - {*_names(variables, *params, *drawn)}:
            if name in _names(*own) and sign_of(scalars[name]) != "real":
                raise SpecError(f"no statement can give `{name}` the sign of its symbol", hint="leave that out")
            if scalars[name].is_positive is False:
                raise SpecError(f"`{name}` takes positive values, but its symbol is declared not to")
        yield from statements

    def _statements(self, variables: list[str]) -> Iterator[str]:
        spec, point = self._spec, ", ".join(variables)
        for keyword, definitions in (("let", spec.lets), ("state", spec.states), ("next", spec.next)):
            yield from (f"{keyword} {self._text(name)} = {self._text(value)}" for name, value in definitions.items())
        heads = {**dict.fromkeys(POINT_FUNCTIONS, point), "R": f"{point}, t", **dict.fromkeys(LEVEL_FUNCTIONS, "z")}
        for name, formals in heads.items():
            if (value := getattr(spec, name)) is not None:
                yield f"{name}({formals}) = {self._text(value, formals.rpartition(' ')[2])}"
        for name, keyword in (("classes", "F is"), ("minimizer", "minimizer"), ("tune", "tune")):
            if entries := _listed(getattr(spec, name)):
                yield f"{keyword} {', '.join(map(self._text, entries))}"
        for name, keyword in _LISTS.items():
            yield from (f"{keyword} {self._text(entry)}" for entry in _listed(getattr(spec, name)))
        if isinstance(spec.start, Mapping):
            yield from (f"start {self._text(name)} = {self._text(value)}" for name, value in spec.start.items())
        else:
            yield from (f"start {self._text(entry)}" for entry in _listed(spec.start))
        for keyword in ("minimum", "step", "batch", "method"):
            if (value := getattr(spec, keyword)) is not None:
                yield f"{keyword} {self._text(value)}"
        yield from map(_one_line, _listed(spec.lines))

    def _text(self, expression: Expression, formal: str = "") -> str:
        if isinstance(expression, str):
            return _one_line(expression)
        node = self.printer.node(expression)
        self._used |= {*map(self.printer.name, getattr(expression, "free_symbols", ()))} - {formal}
        return unparse(node)

    def _declared(self, symbol: Expression) -> str:
        if isinstance(symbol, str):
            return _one_line(symbol)
        name = self.printer.name(symbol)
        if not isinstance(symbol, sympy.MatrixSymbol):
            return name
        rows, columns = (unparse(self.printer.node(size)) for size in symbol.shape)
        if symbol in _listed(self._spec.symmetric):
            if rows != columns:
                raise SpecError(f"`{name}` is not square, so it cannot be symmetric")
            return f"{name} : symmetric({rows})"
        return f"{name} : vector({rows})" if columns == "1" else f"{name} : matrix({rows}, {columns})"


def _listed(entries: Any) -> list[Any]:
    """The entries as a list. A single entry may be given without one."""
    return list(entries) if isinstance(entries, list | tuple) else [entries]


def _joined(declared: Iterable[str]) -> str:
    """Joins declarations with commas, adding `: real` to any name that would otherwise take a later name's type."""
    texts = list(declared)
    is_exposed = [":" not in text and any(":" in x for x in texts[k:]) for k, text in enumerate(texts)]
    return ", ".join(text + " : real" * mark for text, mark in zip(texts, is_exposed, strict=True))


def _names(*texts: str) -> list[str]:
    return [name for name, _, _ in declarations(texts)]


def _check_drawn(name: str, law: str, symbols: dict[str, Any]) -> None:
    """Refuses a random symbol with a sign assumption that its distribution does not ensure."""
    sign = sign_of(symbols[name])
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
