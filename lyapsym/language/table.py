"""Reads the rows of a data set from CSV text, as exact numbers."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from lyapsym.language import limits
from lyapsym.language.errors import counted, shortened
from lyapsym.language.problem import Position, SpecError
from lyapsym.language.spelling import split_lines

_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?0*[0-3]?[0-9]{1,2})?|[0-9]+/0*[1-9][0-9]*)")
_NUMBER_LIKE = re.compile(r"[-+$€£(]*[.,]?[0-9].*|[+-]?(nan|inf)|#?n/?a|null|none|\?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SAMPLED_LINES = 20
_PLAIN = str.maketrans({"−": "-", "\u200b": None, "\ufeff": None})


@dataclass(frozen=True)
class _Row:
    line: int
    text: str
    cells: list[str]

    @property
    def is_heading(self) -> bool:
        """A first row of faulty numbers is no heading: to skip it would lose data."""
        filled = [cell for cell in self.cells if cell]
        return not any(map(_is_number, filled)) and not all(map(_NUMBER_LIKE.fullmatch, filled))


def read_rows(text: str, name: str, widths: Mapping[str, int]) -> tuple[tuple[Fraction, ...], ...]:
    """`widths` gives each random name its number of columns. Each row lists their entries in that order."""
    return _Table(text, name, widths).numbers()


def _is_number(cell: str) -> bool:
    return len(cell) <= limits.CELL_CHARACTERS and _NUMBER.fullmatch(cell) is not None


def _delimiter(lines: list[str]) -> str:
    """The first mark that most of the last lines have. The comma comes last, as it may be a decimal comma."""
    sample = [line.strip() for line in lines[-_SAMPLED_LINES:]]
    return next((mark for mark in ";\t|," if 2 * sum(mark in line for line in sample) >= len(sample)), " ")


class _Table:
    def __init__(self, text: str, name: str, widths: Mapping[str, int]) -> None:
        self.name, self.widths = name, widths
        start = Position(name, 1, 1)
        if max(text.count("\n"), text.count("\r")) > 2 * limits.DATA_ROWS + 100:
            raise SpecError(f"the file has more than {limits.DATA_ROWS:,} rows", start)
        lines = {
            number: line
            for number, line in enumerate(split_lines(text.translate(_PLAIN)), 1)
            if line.strip(' \t,;"\xa0')
        }
        self.delimiter = _delimiter(list(lines.values()))
        if len(lines) > limits.DATA_ROWS + 1:
            raise SpecError(f"the file has more than {limits.DATA_ROWS:,} rows", start)
        if sum(self._cell_count(line) for line in lines.values()) > limits.DATA_CELLS:
            raise SpecError(f"the file has more than {limits.DATA_CELLS:,} cells", start)
        rows = [self._split(number, line) for number, line in lines.items()]
        first = next((index for index, row in enumerate(rows) if not row.is_heading), None)
        if first is None:
            raise SpecError("the file has no rows of numbers", start)
        self.header = rows[first - 1] if first else None
        self.rows = rows[first:]

    def numbers(self) -> tuple[tuple[Fraction, ...], ...]:
        columns = self._columns()
        self._check_numbered_header(columns)
        first_seen: dict[str, tuple[_Row, int]] = {}
        for row in self.rows:
            for column in columns:
                cell = row.cells[column] if column < len(row.cells) else ""
                if cell not in first_seen:
                    if not _is_number(cell):
                        cause = f"`{shortened(cell)}` is not a number" if cell else "the cell is empty"
                        raise self._error(row, column, cause, "a cell holds a plain number, such as -1.5 or 2e-3")
                    first_seen[cell] = row, column
        self._check_decimal_marks(first_seen)
        values = {cell: Fraction(cell if "/" in cell else Decimal(cell.replace(",", "."))) for cell in first_seen}
        return tuple(tuple([values[row.cells[column]] for column in columns]) for row in self.rows)

    def _cell_count(self, line: str) -> int:
        return len(line.split(maxsplit=limits.DATA_CELLS)) if self.delimiter == " " else line.count(self.delimiter) + 1

    def _split(self, number: int, line: str) -> _Row:
        record = line.strip() if self.delimiter == " " else line
        try:
            cells = next(csv.reader([record], delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise SpecError(f"row {number} cannot be read: {error}", Position(self.name, number, 1, line)) from None
        return _Row(number, line, [cell.strip() for cell in cells])

    def _error(self, row: _Row, column: int, cause: str, hint: str) -> SpecError:
        offset = 0
        for cell in row.cells[:column]:
            offset = row.text.find(self.delimiter, max(row.text.find(cell, offset), offset) + len(cell)) + 1
        at = Position(self.name, row.line, (offset if column < len(row.cells) else len(row.text)) + 1, row.text)
        return SpecError(f"row {row.line}, column {column + 1}: {cause}", at, hint)

    def _columns(self) -> list[int]:
        """The column of each entry. A real takes the column that has its name, and the rest go in order."""
        filled = sorted({column for row in self.rows for column, cell in enumerate(row.cells) if cell})
        headings = self.header.cells if self.header else []
        if len(headings) > 1 and not headings[0] and len(filled) == sum(self.widths.values()) + 1:
            # The unnamed first column in which pandas and R number the rows.
            filled = filled[1:]
        named = {name: headings.index(name) for name, width in self.widths.items() if width == 1 and name in headings}
        for name in named:
            if self.header and headings.count(name) > 1:
                raise self._error(self.header, named[name], f"two columns are called `{name}`", "rename one")
        by_name = len(named) == len(self.widths)
        self._check_lengths(len(headings) if by_name else max(len(headings), len(self.rows[0].cells)))
        rest = [column for column in filled if column not in named.values()]
        if not by_name and len(rest) + len(named) != sum(self.widths.values()):
            wanted = ", ".join(f"{width} for {name}" for name, width in self.widths.items())
            row = self.rows[0]
            message = f"the file has {counted(len(filled), 'column')}, but the spec needs {wanted}"
            spare = len(filled) > sum(self.widths.values())
            hint = "remove the spare columns, and check that no decimal comma splits a cell" if spare else ""
            raise SpecError(message, Position(self.name, row.line, 1, row.text), hint)
        unnamed = iter(rest)
        return [
            named[name] if name in named else next(unnamed) for name, width in self.widths.items() for _ in range(width)
        ]

    def _check_lengths(self, length: int) -> None:
        """A row that is longer than the others has a stray delimiter, which would shift its cells."""
        for row in self.rows:
            if any(row.cells[length:]):
                hint = "with commas between cells, write decimals with a point" if self.delimiter == "," else ""
                raise self._error(row, length, f"the rows above have only {counted(length, 'cell')}", hint)

    def _check_numbered_header(self, columns: list[int]) -> None:
        first = self.rows[0]
        if self.header or len(columns) < 2 or first.cells != [str(index) for index in range(len(columns))]:
            return
        later = [cell for row in self.rows[1:] for cell in row.cells]
        if later and all("." in cell or "," in cell for cell in later):
            hint = "give the columns names in the first row, or write this row as 0.0, 1.0, ... if it is data"
            raise self._error(first, 0, "this row could be data, or the numbers of the columns", hint)

    def _check_decimal_marks(self, first_seen: Mapping[str, tuple[_Row, int]]) -> None:
        commas, points = ([cell for cell in first_seen if mark in cell] for mark in ",.")
        hint = "write every number with a decimal point and no thousands separator, and put commas between cells"
        if commas and points:
            cause = f"`{commas[0]}` has a comma, but `{points[0]}` has a point"
            raise self._error(*first_seen[commas[0]], cause, hint)
        # Semicolons go with decimal commas, and all else with points. The other mark may be grouping thousands.
        unusual = points if self.delimiter == ";" else commas
        if unusual and all(_THOUSANDS.fullmatch(cell) for cell in unusual):
            cell = unusual[0]
            cause = f"`{cell}` could mean {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}"
            raise self._error(*first_seen[cell], cause, hint)
