"""Cuts the lexer's tokens into statements, and marks those whose meaning depends on their neighbours."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from lark import Token

from lyapsym.language import limits
from lyapsym.language.problem import Position, SpecError
from lyapsym.language.spelling import Source
from lyapsym.language.vocabulary import CLASSES_KEYWORD, DECLARING, LISTING, METHOD_TOKENS, SAMPLE_KEYWORD

_CLOSERS = {"(": ")", "[": "]", "⟨": "⟩", "|": "|"}
_CONTINUING = {"SIGN", "TIMES", "OVER", "_POWER", "RELATION", "EQUALS", "COMMA", "TILDE", "_AND", "_WHERE"}
_STARTS_OPERAND = {"NAME", "LPAR", "LEFT_SQUARE", "LEFT_ANGLE", "BAR", "ROOT", "NABLA"}
_ENDS_OPERAND = {"NAME", "NUMBER", "STRING", "RPAR", "RSQB", "_CLOSING_BAR", "_TRANSPOSE"}


def locate(source: Source, token: Token) -> Position:
    return source.position(token.line or 1, token.column or 1)


def ends_operand(token: Token) -> bool:
    return token.type in _ENDS_OPERAND or token == "⟩"


def starts_operand(token: Token) -> bool:
    return token.type in _STARTS_OPERAND or token.type == "NUMBER"


def unclosed(source: Source, bracket: Token) -> SpecError:
    return SpecError(f"this `{bracket}` is never closed", locate(source, bracket), f"add the `{_CLOSERS[bracket]}`")


@dataclass
class Run:
    """The tokens of one statement."""

    source: Source
    tokens: list[Token] = field(default_factory=list)
    brackets: list[Token] = field(default_factory=list)
    """The brackets that are still open."""
    carried: dict[int, Token] = field(default_factory=dict)
    """For each line after the first, the open bracket or the operator that carried the statement on to it."""

    def extend(self, line: list[Token]) -> None:
        if self.tokens:
            self.carried[line[0].line or 1] = (self.brackets or self.tokens)[-1]
        for token, following in zip(line, [*line[1:], None], strict=True):
            self._add(token, following)

    @property
    def goes_on(self) -> bool:
        return bool(self.brackets) or self.tokens[-1].type in _CONTINUING

    def _add(self, token: Token, following: Token | None) -> None:
        previous = self.tokens[-1] if self.tokens else None
        if token.type == "NAME" and not token.isidentifier():
            token.type = "STRAY"
        if previous is not None and ends_operand(previous):
            if token == "and":
                token.type = "_AND"
            elif (self.tokens[0].type, token.value) in (("ANY", "where"), ("MAP", "is")):
                token.type = f"_{token.upper()}"
            elif token.value in ("or", "if", "in"):
                token.type = "FOREIGN"
            elif token == "|" and self._bar_closes(previous, following):
                token.type = "_CLOSING_BAR"
            elif previous.type == "NUMBER" and token.type in _STARTS_OPERAND and previous.line == token.line:
                self.tokens.append(Token.new_borrow_pos("JUXTAPOSED", "", token))
        self.tokens.append(token)
        if token.type == "_CLOSING_BAR" or token.value in (")", "]", "⟩"):
            # A bracket that closes nothing is left for the parser to stumble on, after any earlier mistake.
            if self.brackets and _CLOSERS[self.brackets[-1]] == token:
                self.brackets.pop()
        elif token.value in _CLOSERS:
            self.brackets.append(token)
            if len(self.brackets) > limits.NESTING:
                raise SpecError(f"brackets are nested more than {limits.NESTING} deep", locate(self.source, token))

    def _bar_closes(self, previous: Token, following: Token | None) -> bool:
        """Whether a bar after an operand closes one. The middle bar of `|1 - 2|x||` does not."""
        multiplies = following is not None and following.type in ("NAME", "LPAR") and following != "and"
        return bool(self.brackets) and self.brackets[-1] == "|" and not (previous.type == "NUMBER" and multiplies)


def statements(source: Source, lexed: Iterable[Token]) -> Iterator[Run]:
    run = Run(source)
    for line in lines(source, lexed):
        run.extend(line if run.tokens else _with_keyword(line))
        if not run.goes_on:
            yield run
            run = Run(source)
    if run.tokens:
        yield run


def lines(source: Source, lexed: Iterable[Token]) -> list[list[Token]]:
    """The tokens of each line that has any."""
    tokens = list(islice(lexed, limits.TOKENS + 1))
    if len(tokens) > limits.TOKENS:
        message = f"the spec has more than {limits.TOKENS:,} names, numbers, symbols and line ends"
        raise SpecError(message, locate(source, tokens[-1]), 'a data set can go in a file: `~ rows("data.csv")`')
    by_line: dict[int | None, list[Token]] = {}
    for token in tokens:
        if token.type != "LINE_END":
            by_line.setdefault(token.line, []).append(token)
    return list(by_line.values())


def _with_keyword(line: list[Token]) -> list[Token]:
    first = line[0]
    if first in DECLARING or first in LISTING:
        first.type = first.upper() if first in DECLARING else "LISTING"
        return line
    if first.value in METHOD_TOKENS:
        first.type = METHOD_TOKENS[first]
        return line
    if (keyword := " ".join(line[:2])) in (CLASSES_KEYWORD, SAMPLE_KEYWORD):
        return [Token.new_borrow_pos("LISTING", keyword, first), *line[2:]]
    if "".join(line[:3]) == "d/dt":
        return [Token.new_borrow_pos("UPDATE", "d/dt", first), *line[3:]]
    return [Token.new_borrow_pos("DEFINITION", "", first), *line]
