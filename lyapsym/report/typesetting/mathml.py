"""Formulas as MathML, which browsers set with no script. Each part is one element."""

from collections.abc import Iterator
from html import escape
from itertools import groupby
from xml.etree import ElementTree

from lyapsym.language.tree import Node, unparse
from lyapsym.report.typesetting.walker import Joint, StackingTypesetter

_LONGEST_UNBROKEN = 45
_TALL = ("<mfrac>", "<mtable>", "∑")


def _element(tag: str, *children: str) -> str:
    return f"<{tag}>{''.join(children)}</{tag}>"


def _spaced(words: str) -> str:
    return _element("mtext", f"&#160;{words}&#160;")


def _breakable_runs(element: ElementTree.Element) -> Iterator[str | None]:
    """The element with its rows dissolved, and None wherever a line may break."""
    if element.tag == "mrow":
        for child in element:
            yield from _breakable_runs(child)
    else:
        yield ElementTree.tostring(element, encoding="unicode", short_empty_elements=False)
        if element.get("form") == "infix":
            yield None


class MathmlTypesetter(StackingTypesetter):
    def breakable(self, node: Node) -> str:
        """Browsers never break a `math` element across lines, so a long formula becomes several."""
        whole = self.inline(node)
        if len(unparse(node)) <= _LONGEST_UNBROKEN:
            return _element("math", whole)
        runs = groupby(_breakable_runs(ElementTree.fromstring(whole)), lambda part: part is not None)
        return "<wbr>".join(_element("math", *filter(None, run)) for is_content, run in runs if is_content)

    def number(self, digits: str) -> str:
        return _element("mn", digits)

    def letters(self, name: str) -> str:
        return self.word(name) if "Α" <= name <= "Ω" else _element("mi", escape(name))

    def word(self, name: str) -> str:
        return f'<mi mathvariant="normal">{escape(name)}</mi>'

    def symbol(self, glyph: str) -> str:
        return _element("mo", glyph) if glyph in "∑∫" else self.word(glyph)

    def infix(self, glyph: str) -> str:
        return _spaced(glyph) if glyph == "and" else f'<mo form="infix">{escape(glyph)}</mo>'

    def times(self, joint: Joint) -> str:
        return {"dot": self.infix("⋅"), "beside": '<mspace width="0.1em"></mspace>', "coefficient": ""}[joint]

    def row(self, *parts: str) -> str:
        return _element("mrow", *parts)

    def fenced(self, fences: str, body: str) -> str:
        stretchy = str(any(mark in body for mark in _TALL)).lower()
        left, right = (f'<mo stretchy="{stretchy}" lspace="0" rspace="0">{fence}</mo>' for fence in fences)
        return self.row(left, body, right)

    def scripted(self, base: str, below: str = "", above: str = "") -> str:
        tags = ("munder", "mover", "munderover") if base == self.symbol("∑") else ("msub", "msup", "msubsup")
        return _element(tags[2 if below and above else 1 if above else 0], base, below, above)

    def barred(self, base: str) -> str:
        return f'<mover accent="true">{base}<mo>‾</mo></mover>'

    def root(self, body: str, is_atom: bool) -> str:
        return _element("msqrt", body)

    def fraction(self, numerator: str, denominator: str) -> str:
        return _element("mfrac", numerator, denominator)

    def matrix(self, rows: list[list[str]]) -> str:
        return self.fenced("[]", self._table(rows))

    def cases(self, then: str, condition: str, otherwise: str) -> str:
        rows = [[then, self.row(_spaced("if"), condition)], [otherwise, _spaced("otherwise")]]
        return self.row(_element("mo", "{"), self._table(rows))

    def _table(self, rows: list[list[str]]) -> str:
        return _element("mtable", *(_element("mtr", *(_element("mtd", entry) for entry in row)) for row in rows))
