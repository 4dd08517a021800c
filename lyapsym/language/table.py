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
_NO_HEADING = re.compile(r"[-+$€£(]?[.,]?[0-9][0-9.,'eE+\- ]*[%)€]?|[+-]?(nan|inf)|n/?a|null|none|\?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_PLAIN = str.maketrans({"−": "-", "\u200b": None, "\ufeff": None})


@dataclass(frozen=True)
class _Row:
    line: int
    text: str
    cells: list[str]

    @property
    def is_heading(self) -> bool:
        return not any(_NUMBER.fullmatch(cell) or _NO_HEADING.fullmatch(cell) for cell in self.cells)


def read_rows(text: str, name: str, widths: Mapping[str, int]) -> tuple[tuple[Fraction, ...], ...]:
    """`widths` gives each random name its number of columns. Each row lists their entries in that order."""
    return _Table(text, name, widths).numbers()


class _Table:
    def __init__(self, text: str, name: str, widths: Mapping[str, int]) -> None:
        self.name, self.widths = name, widths
        start = Position(name, 1, 1)
        if max(text.count("\n"), text.count("\r")) > 2 * limits.DATA_ROWS + 100:
            raise SpecError(f"the file has more than {limits.DATA_ROWS:,} rows", start)
        lines = {
            number: line
            for number, line in enumerate(split_lines(text.translate(_PLAIN)), 1)
            if line.strip(' \t,;"\xa0') and not line.lstrip().startswith("#")
        }
        last = next(reversed(lines.values()), "")
        self.delimiter = next((mark for mark in ";\t|" if mark in last.strip()), "," if "," in last else " ")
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
                    if len(cell) > limits.CELL_CHARACTERS or not _NUMBER.fullmatch(cell):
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
        """The file's column for each entry. A real with a heading of its name takes that column, the rest go in order."""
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
        self._check_lengths(len(headings) if by_name else len(named), by_name)
        rest = [column for column in filled if column not in named.values()]
        if not by_name and len(rest) + len(named) != sum(self.widths.values()):
            wanted = ", ".join(f"{width} for {name}" for name, width in self.widths.items())
            row = self.rows[0]
            message = f"the file has {counted(len(filled), 'column')}, but the spec needs {wanted}"
            hint = "cells are split at commas, so write decimals with a point" if self.delimiter == "," else ""
            raise SpecError(
                message, Position(self.name, row.line, 1, row.text), hint * (len(filled) > len(self.widths))
            )
        unnamed = iter(rest)
        return [
            named[name] if name in named else next(unnamed) for name, width in self.widths.items() for _ in range(width)
        ]

    def _check_lengths(self, least: int, by_name: bool) -> None:
        """A row that is longer than the others has a stray delimiter, which would shift its cells."""
        length = least if by_name else max(len(self.rows[0].cells), len(self.header.cells) if self.header else 0)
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
