"""The values that `set` and `--set` give to params, sizes, T, delta and Phi0."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction

from lyapsym.language import limits
from lyapsym.language.errors import shortened, suggestion
from lyapsym.language.notation import parse_formula
from lyapsym.language.operations import shape_name
from lyapsym.language.outline import Outline
from lyapsym.language.problem import Declaration, Expr, Position, SpecError, Written
from lyapsym.language.resolver import Resolver, Scope
from lyapsym.language.store import number_of
from lyapsym.language.tree import Node, unparse, walk
from lyapsym.language.vocabulary import example

_RANGES = {
    "T": ("a positive whole number", lambda value: value.denominator == 1 and value >= 1),
    "delta": ("a number between 0 and 1", lambda value: 0 < value < 1),
    "Phi0": ("a positive number", lambda value: value > 0),
    "size": (
        f"a whole number from 1 to {limits.SIZE:,}",
        lambda value: value.denominator == 1 and 1 <= value <= limits.SIZE,
    ),
}


class Settings:
    def __init__(self, given: Mapping[str, str], outline: Outline, resolver: Resolver) -> None:
        self.written: dict[str, Written] = {}
        self.trees: dict[str, Node] = {}
        """The values of the params and sizes as trees, for putting them into the text of formulas."""
        self._resolver = resolver
        self._ranges = {outline.result_name(name): name for name in ("T", "delta", "Phi0")}
        self._ranges |= dict.fromkeys(outline.sizes, "size")
        for name, text in given.items():
            at = Position(f"--set {name}", 1, 1, text)
            with _blaming(name, text, at):
                self._add(unparse(parse_formula(name)), parse_formula(text), at, outline)
        for node in outline.formulas("set"):
            if node.op != "compare" or node.value not in ("=", "==") or not node.position:
                raise SpecError("`set` gives a name a value", node.position, example("set"))
            name, text = map(unparse, node.args)
            with _blaming(name, text, node.position):
                if name in self.written and self.written[name].position.is_option and self.written[name].text == text:
                    self.written[name] = replace(self.written[name], position=node.position)
                else:
                    self._add(name, node.args[1], node.position, outline)

    def value_of(self, declaration: Declaration) -> Expr:
        written = self.written[declaration.name]
        operations = self._resolver.operations
        value = operations.fitted(written.expr, declaration.shape)
        with _blaming(declaration.name, written.text, written.position):
            if value.shape != declaration.shape:
                sizes = [size for size in declaration.shape if isinstance(size, str)]
                hint = f"set `{sizes[0]}` too" if sizes and value.shape else ""
                raise SpecError(f"expected {shape_name(declaration.shape)}, not {shape_name(value.shape)}", None, hint)
            if declaration.symmetric and not operations.symmetry.holds(value):
                raise SpecError("expected a symmetric matrix")
        return value

    def _add(self, name: str, tree: Node, at: Position, outline: Outline) -> None:
        params = outline.of_kind("param")
        if name not in params and name not in self._ranges:
            known = [*params, *self._ranges]
            hint = suggestion(name, known) or f"what can be set is {', '.join(known)}"
            raise SpecError(f"the spec has no param or size `{name}`", None, hint)
        if name in self.written:
            raise SpecError(f"`{name}` is set twice, first to {shortened(self.written[name].text)}")
        for node in walk(tree):
            if (node.op == "name" and node.value != "pi") or node.value in outline.lets or outline.gives(node.value):
                raise SpecError(f"a value is made of numbers, and cannot use `{node.value}`")
        value = self._resolver.value(tree, Scope("a setting"))
        if any(node.op == "div" and self._resolver.value(node.args[1], Scope("")).value == 0 for node in walk(tree)):
            raise SpecError("the value divides by zero")
        if name in self._ranges:
            wanted, allows = _RANGES[self._ranges[name]]
            number: Fraction | None = number_of(value)
            if number is None or not allows(number):
                raise SpecError(f"`{name}` must be {wanted}")
        self.written[name] = Written(value, unparse(tree), at)
        if name in params or name in outline.sizes:
            self.trees[name] = tree


@contextmanager
def _blaming(name: str, text: str, at: Position) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        if not at.is_option:
            raise SpecError(error.message, at, error.hint) from None
        raise SpecError(f"--set {shortened(name)}={shortened(text)}: {error.message}", None, error.hint) from None
