"""Parses text into untyped trees: the statements of a spec, or a single formula."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedToken

from lyapsym.language import limits, tokens
from lyapsym.language.errors import shortened
from lyapsym.language.problem import Position, SpecError
from lyapsym.language.spelling import Source
from lyapsym.language.tree import FACTOR, Node, unparse
from lyapsym.language.vocabulary import REAL_FUNCTIONS, SYNONYMS
from lyapsym.resources import GRAMMAR


@dataclass(frozen=True)
class Statement:
    """A parsed statement. For `F(x) = ...`, `keyword` is empty and `formulas` has the two sides, as for `let`."""

    keyword: str
    position: Position
    formulas: tuple[Node, ...] = ()
    declared: tuple[tuple[Node, Node | None], ...] = ()
    """Each name with the type written after it."""


class _Lexeme(Token):
    """A token that knows its place in the user's text."""

    __slots__ = ("position",)
    position: Position


def parse_statements(text: str, name: str) -> list[Statement]:
    source = Source(text, name)
    return [_parse(run) for run in tokens.statements(source, _lex(source))]


def parse_formula(text: str) -> Node:
    """Parses one formula or condition. Any name may stand in it, and any function may be called."""
    source = Source(text, "<formula>")
    run = tokens.Run(source, [Token("LISTING", "claim", line=1, column=1)])
    for line in tokens.lines(source, _lex(source)):
        run.extend(line)
    if len(run.tokens) == 1:
        raise SpecError("the formula is empty")
    first, *others = _parse(run).formulas
    if others:
        raise SpecError("expected one formula, not a list", others[0].position, "decimals are written as in `0.5`")
    return first


@cache
def _parser() -> Lark:
    grammar = (GRAMMAR / "lyapsym.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", start="statement", transformer=_Builder(), postlex=_KeepAll())


def _lex(source: Source) -> Iterator[Token]:
    """The tokens of a text, from the parser's own lexer, since `Lark.lex` builds a new one for each text."""
    return _parser().parse_interactive(source.plain).lexer_thread.lex(None)


class _KeepAll:
    """A postlexer that changes nothing. It only keeps lark from dropping the terminals that no rule uses."""

    always_accept = ("LINE_END", "STRAY")

    def process(self, stream: Any) -> Any:
        return stream


def _parse(run: tokens.Run) -> Statement:
    parser = _parser().parse_interactive("")
    fed = 0
    try:
        for token in run.tokens:
            parser.feed_token(_placed(run.source, token))
            fed += 1
        return parser.feed_eof()
    except UnexpectedToken:
        from lyapsym.language.mistakes import diagnose

        raise diagnose(run, fed) from None


def _placed(source: Source, token: Token) -> _Lexeme:
    position, text = tokens.locate(source, token), token.value
    if token.type == "STRING":
        # Texts keep the user's own characters.
        closing = source.position(position.line, (token.end_column or 1) - 1)
        text = position.text[position.column : closing.column - 1]
    lexeme = _Lexeme(token.type, text)
    lexeme.position = position
    return lexeme


def _node(op: str, args: Sequence[Node], position: Position | None, value: str = "") -> Node:
    depth = 1 + max([argument.depth for argument in args], default=0)
    if depth > limits.NESTING:
        raise SpecError(f"this formula is nested more than {limits.NESTING} levels deep", position)
    return Node(op, tuple(args), value, position, depth)


def _product(factors: list[Node]) -> Node:
    return factors[0] if len(factors) == 1 else _node("mul", factors, factors[0].position)


def _ambiguous(first: str, second: str, position: Position) -> SpecError:
    message = f"this is ambiguous: it could mean `{shortened(first)}` or `{shortened(second)}`"
    return SpecError(message, position, "write the one that you mean")


def _absorbing(left: Node, right: Node) -> Node:
    """`left`, with the number that it ends in multiplied by `right`."""
    if left.op == "number":
        return Node("mul", (left, right))
    return replace(left, args=(*left.args[:-1], _absorbing(left.args[-1], right)))


class _Builder(Transformer):
    """Builds the tree as the parser reduces, so that deep nesting needs no recursion. Each rule has a method."""

    def title(self, children: list[_Lexeme]) -> Statement:
        return Statement("title", children[0].position, (self.string(children[1:]),))

    def declare(self, children: list[Any]) -> Statement:
        return Statement(str(children[0]), children[0].position, declared=tuple(children[1]))

    def draw(self, children: list[Any]) -> Statement:
        return replace(self.declare(children), formulas=(children[2],))

    def define(self, children: list[Any]) -> Statement:
        keyword, head, _, body = children
        return Statement(str(keyword), keyword.position, (head, body))

    def state(self, children: list[Any]) -> Statement:
        return Statement("state", children[0].position, (children[3],), (children[1],))

    def choose(self, children: list[Any]) -> Statement:
        return replace(self.declare(children), formulas=tuple(children[2] or ()))

    def listing(self, children: list[Any]) -> Statement:
        return Statement(str(children[0]), children[0].position, tuple(children[1]))

    def declarations(self, children: list[Any]) -> list[Any]:
        return children

    formulas = declarations

    def declared(self, children: list[Any]) -> tuple[Node, Node | None]:
        return self.name(children), children[1]

    def formula(self, conditions: list[Node]) -> Node:
        return _node("and", conditions, conditions[0].position)

    def span(self, children: list[Any]) -> Node:
        first, last = children
        if first.op != "compare" or first.value != "=" or first.args[0].op != "name":
            raise SpecError("`..` is only for the range of a sum", last.position, "write `sum(i = 1..3, w[i])`")
        return _node("span", (first.args[1], last), first.position, first.args[0].value)

    def comparison(self, children: list[Any]) -> Node:
        return _node("compare", children[::2], children[0].position, " ".join(children[1::2]).replace(":", ""))

    def expression(self, children: list[Any]) -> Node:
        terms = [children[0]]
        for sign, term in zip(children[1::2], children[2::2], strict=True):
            terms.append(term if sign == "+" else _node("neg", (term,), sign.position))
        return _node("add", terms, children[0].position)

    def product(self, children: list[Any]) -> Node:
        first = children[0]
        factors = [first.args[0] if first.op == "neg" else first]
        for operator, factor in zip(children[1::2], children[2::2], strict=True):
            last = factors[-1].args[0] if factors[-1].op == "neg" else factors[-1]
            if operator.type == "JUXTAPOSED" and last.op != "number":
                if last.op == "pow" and (function := last.args[0].value) in REAL_FUNCTIONS and not last.args[0].args:
                    raise SpecError("a power goes after the argument", last.position, f"write `{function}(x)^2`")
                apart = f"({unparse(last)})*{unparse(factor, FACTOR)}"
                raise _ambiguous(apart, unparse(_absorbing(last, factor)), operator.position)
            if operator == "/":
                factors = [_node("div", (_product(factors), factor), first.position)]
            else:
                factors.append(factor)
        return _node("neg", (_product(factors),), first.position) if first.op == "neg" else _product(factors)

    def signed(self, children: list[Any]) -> Node:
        sign, operand = children
        return operand if sign == "+" else _node("neg", (operand,), sign.position)

    def root(self, children: list[Any]) -> Node:
        sign, operand, exponent = children
        root = _node("call", (operand,), sign.position, "sqrt")
        if exponent is not None:
            inside = f"sqrt({unparse(Node('pow', (operand, exponent)))})"
            raise _ambiguous(inside, unparse(Node("pow", (root, exponent))), sign.position)
        return root

    def power(self, children: list[Node]) -> Node:
        return _node("pow", children, children[0].position)

    def number(self, children: list[_Lexeme]) -> Node:
        (token,) = children
        digits, _, exponent = token.lower().partition("e")
        if len(token) > limits.DIGITS or len(digits) + abs(int(exponent or 0)) > limits.DIGITS:
            raise SpecError(f"this number has more than {limits.DIGITS:,} digits when written out", token.position)
        return Node("number", (), str(token).removesuffix("."), token.position)

    def name(self, children: list[_Lexeme]) -> Node:
        return Node("name", (), str(children[0]), children[0].position)

    def string(self, children: list[_Lexeme]) -> Node:
        return Node("string", (), str(children[0]), children[0].position)

    def derivative(self, children: list[_Lexeme]) -> Node:
        return _node("call", (self.name(children[1:]),), children[0].position, "grad" if children[0] == "∇" else "hess")

    def call(self, children: list[Any]) -> Node:
        callee, arguments = children[0], children[1] or []
        if callee.op == "call" and callee.value in ("grad", "hess") and [part.op for part in callee.args] == ["name"]:
            return _node("call", (self.call([callee.args[0], arguments]),), callee.position, callee.value)
        if callee.op != "name":
            at = arguments[0].position if arguments else callee.position
            hint = "write `*` between two factors, and `sin(x)^2` for a power of a function"
            raise SpecError("an operator is missing before this bracket", at, hint)
        if callee.value != "sum":
            return _node("call", arguments, callee.position, SYNONYMS.get(callee.value, callee.value))
        if len(arguments) != 2 or arguments[0].op != "span":
            raise SpecError("a sum takes a range and a term", callee.position, "write `sum(i = 1..3, w[i])`")
        return _node("sum", (*arguments[0].args, arguments[1]), callee.position, arguments[0].value)

    def index(self, children: list[Any]) -> Node:
        base, bracket, indices = children
        if base.op == "number":
            raise SpecError("an operator is missing before this bracket", bracket.position)
        if base == Node("name", value="E") and len(indices) == 1:
            return _node("expect", indices, base.position)
        return _node("index", (base, *indices), base.position)

    def transposed(self, children: list[Node]) -> Node:
        return _node("call", children, children[0].position, "transpose")

    def literal(self, children: list[Any]) -> Node:
        return _node("list", children[1], children[0].position)

    def inner_product(self, children: list[Any]) -> Node:
        return _node("call", children[1], children[0].position, "dot")

    def bars(self, children: list[Any]) -> Node:
        bar, inner = children
        if inner.op == "call" and inner.value == "abs":
            return _node("call", inner.args, bar.position, "norm")
        return _node("call", (inner,), bar.position, "abs")
