"""Cuts the text of a data file into rows of cells, and says what a cell holds."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from lyapsym.language import limits
from lyapsym.language.problem import Position, SpecError
from lyapsym.language.spelling import split_lines

DELIMITERS = ";\t|, "
"""The marks between cells, in order of preference. The comma comes late, as it may be a decimal comma."""
_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?0*[0-3]?[0-9]{1,2})?|[0-9]+/0*[1-9][0-9]*)")
_TRUTH = {"true": 1, "false": 0}
_SHEET_ERROR = r"#[^\s,;|]{2,12}[!?]|#N/?[ABDV]\b|Err:[0-9]+"
_NUMBER_LIKE = re.compile(
    rf"[-+$€£(<>]*[.,]?[0-9].*|[+-]?(nan|inf|infinity)|<?n/?a>?|null|none|missing|yes|no|[?.]|--?|##+|{_SHEET_ERROR}|",
    re.I,
)
_MARKED_CELL = rf"{_SHEET_ERROR}|###+(?:[,;\t|]|$| +[-#0-9])|[#%](?:[0-9]|(?! ).*[,;\t|][ \"+.-]*[0-9])"
"""What starts a row of data, not a comment: an error, a number too wide for its cell, or a label such as `#12`."""
_COMMENT = re.compile(rf"\s*+(?!{_MARKED_CELL})(?:#+|//|%(?= *\w)) *")
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?[,;]*', re.I)
_SAMPLED_LINES = 20
_PLAIN = str.maketrans({"−": "-", "\u200b": None, "\ufeff": None})


def is_number(cell: str) -> bool:
    return len(cell) <= limits.CELL_CHARACTERS and (_NUMBER.fullmatch(cell) is not None or cell.lower() in _TRUTH)


def is_sheet_error(cell: str) -> bool:
    return re.fullmatch(_SHEET_ERROR, cell) is not None


def is_number_like(cell: str) -> bool:
    """Whether the cell is meant for a number, though it may be empty, faulty or marked as missing."""
    return _NUMBER_LIKE.fullmatch(cell) is not None or is_number(cell)


def number_in(cell: str) -> Fraction:
    if cell.lower() in _TRUTH:
        return Fraction(_TRUTH[cell.lower()])
    return Fraction(cell if "/" in cell else Decimal(cell.replace(",", ".")))


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    text: str
    cells: list[str]
    """The text of each cell. A comment's mark is left out."""
    is_comment: bool = False

    @property
    def width(self) -> int:
        """The number of cells up to the last one that is filled."""
        return max((column + 1 for column, cell in enumerate(self.cells) if cell), default=0)

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Sheet:
    """A data file as cells. `rows` leaves out the rows that are empty."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        if max(text.count("\n"), text.count("\r")) > 2 * limits.DATA_ROWS + 100:
            raise self.too_large(f"{limits.DATA_ROWS:,} rows")
        # A table that was copied from a Markdown page may still have its fences.
        lines = ["" if line.startswith("```") else line for line in split_lines(text.translate(_PLAIN))]
        if declared := _DECLARED_DELIMITER.fullmatch(lines[0]):
            lines[0] = ""
        self.delimiter = declared[1] if declared and declared[1] in DELIMITERS else _delimiter(lines)
        if sum(map(self._cell_count, lines)) > limits.DATA_CELLS:
            raise self.too_large(f"{limits.DATA_CELLS:,} cells")
        self.rows = [row for row in self._split(lines) if any(row.cells)]

    def too_large(self, limit: str) -> SpecError:
        return SpecError(f"the file has more than {limit}", Position(self.name, 1, 1))

    def error(self, row: Row, column: int, cause: str, hint: str = "") -> SpecError:
        offset = 0
        for cell in row.cells[:column]:
            offset = row.text.find(self.delimiter, max(row.text.find(cell, offset), offset) + len(cell)) + 1
        at = Position(self.name, row.line, (offset if column < len(row.cells) else len(row.text)) + 1, row.text)
        return SpecError(f"row {row.line}, column {column + 1}: {cause}", at, hint)

    def _cell_count(self, line: str) -> int:
        if self.delimiter == " ":
            return len(line.split(maxsplit=limits.DATA_CELLS))
        return line.count(self.delimiter) + 1 if line.strip(" \t,;") else 0

    def _split(self, lines: list[str]) -> Iterator[Row]:
        marks = [_COMMENT.match(line) for line in lines]
        records = [line[mark.end() :] if mark else line for line, mark in zip(lines, marks, strict=True)]
        records = [(record.strip() if self.delimiter == " " else record) + "\n" for record in records]
        reader, start = csv.reader(records, delimiter=self.delimiter, skipinitialspace=True), 0
        try:
            for cells in reader:
                if reader.line_num > start + 1:  # A quote that is left open would swallow the rows below it.
                    spanned = records[start : reader.line_num]
                    next(csv.reader(spanned, delimiter=self.delimiter, skipinitialspace=True, strict=True))
                yield Row(start + 1, lines[start], [cell.strip() for cell in cells], marks[start] is not None)
                start = reader.line_num
        except csv.Error as error:
            at = Position(self.name, start + 1, 1, lines[start])
            raise SpecError(f"row {start + 1} cannot be read: {error}", at, "check its quotes") from None


def _delimiter(lines: list[str]) -> str:
    """The first mark that most of the last lines of data have outside quotes."""
    sample: list[str] = []
    for line in reversed(lines):
        if len(sample) < _SAMPLED_LINES and re.search("[0-9]|true|false", line, re.I) and not _COMMENT.match(line):
            sample.append(re.sub('"[^"]*"', "", line).strip())
    return next((mark for mark in DELIMITERS if 2 * sum(mark in line for line in sample) >= len(sample)), " ")
