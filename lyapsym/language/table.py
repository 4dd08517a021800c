"""Reads the rows of a data set from CSV text, as exact numbers."""

import re
from collections.abc import Mapping
from fractions import Fraction

from lyapsym.language import limits
from lyapsym.language.cells import Row, Sheet, is_number, is_number_like, number_in
from lyapsym.language.errors import counted, shortened
from lyapsym.language.headings import Headings
from lyapsym.language.problem import Column, DataFile, Position, SpecError

_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_table(text: str, path: str, widths: Mapping[str, int]) -> tuple[tuple[tuple[Fraction, ...], ...], DataFile]:
    """The rows of a CSV text, and how they were read. `widths` has each name's number of columns, in row order."""
    table = _Table(Sheet(text, path), widths)
    by_name = table.columns()
    used = [column for columns in by_name.values() for column in columns]
    rows = table.numbers(used)
    unused = sorted({*table.filled, *(k for k, heading in enumerate(table.header.cells) if heading)} - {*used})
    columns = {name: tuple(map(table.column, columns)) for name, columns in by_name.items()}
    skipped = tuple(row.line for row in table.headings.skipped)
    return rows, DataFile(path, len(rows), columns, tuple(map(table.column, unused)), skipped)


class _Table:
    def __init__(self, sheet: Sheet, widths: Mapping[str, int]) -> None:
        self.sheet, self.widths = sheet, widths
        self.headings = Headings(sheet, widths)
        self.header, self.rows = self.headings.header or Row(0, "", []), self.headings.data
        if len(self.rows) > limits.DATA_ROWS:
            raise sheet.too_large(f"{limits.DATA_ROWS:,} rows")
        self.filled = sorted({column for row in self.rows for column, cell in enumerate(row.cells) if cell})

    def column(self, column: int) -> Column:
        return Column(column + 1, shortened(" ".join(self.header.cell(column).split())))

    def columns(self) -> dict[str, list[int]]:
        """The columns of each name: those that are headed with it, or else the remaining ones in order."""
        named = self.headings.named_columns()
        self._check_lengths(len(self.header.cells) or len(self.rows[0].cells))
        if len(named) < len(self.widths):
            taken = {column for columns in named.values() for column in columns}
            wanted = sum(width for name, width in self.widths.items() if name not in named)
            rest = iter(self._just_enough([column for column in self.filled if column not in taken], wanted))
            named |= {name: [next(rest) for _ in range(n)] for name, n in self.widths.items() if name not in named}
        return {name: named[name] for name in self.widths}

    def _just_enough(self, columns: list[int], wanted: int) -> list[int]:
        unnamed, spare = self.headings.unnamed_columns(self.filled), len(columns) - wanted
        needs = ", ".join(f"{width} for {name}" for name, width in self.widths.items())
        if not 0 <= spare <= len(unnamed):
            row = self.rows[0]
            message = f"the file has {counted(len(self.filled), 'column')}, but the spec needs {needs}"
            hint = "remove the spare columns, and check that no decimal comma splits a cell" if spare > 0 else ""
            raise SpecError(message, Position(self.sheet.name, row.line, 1, row.text), hint)
        for column in unnamed[spare:]:
            cells = {row.cell(column) for row in self.rows}
            if len(cells) == len(self.rows) and all(map(str.isdigit, cells)):
                cause = f"this column seems to number the rows, and without it there are too few: {needs}"
                raise self.sheet.error(self.rows[0], column, cause, "if it is data, give it a heading")
        return columns[spare:]

    def numbers(self, columns: list[int]) -> tuple[tuple[Fraction, ...], ...]:
        self._check_ends(columns)
        in_order = sorted(columns)
        first_seen: dict[str, tuple[Row, int]] = {}
        for row in self.rows:
            for column in in_order:
                if (cell := row.cell(column)) not in first_seen:
                    if not is_number(cell):
                        raise self._no_number(row, column)
                    first_seen[cell] = row, column
        self._check_short_rows()
        self._check_decimal_marks(first_seen)
        values = {cell: number_in(cell) for cell in first_seen}
        return tuple(tuple([values[row.cells[column]] for column in columns]) for row in self.rows)

    def _no_number(self, row: Row, column: int) -> SpecError:
        cause = f"`{shortened(cell)}` is not a number" if (cell := row.cell(column)) else "the cell is empty"
        hint = "a cell holds a plain number, such as -1.5 or 2e-3"
        if row.line <= self.rows[0].line:
            hint += "; if this row is no sample, put `# ` before it"
        return self.sheet.error(row, column, cause, hint)

    def _check_ends(self, columns: list[int]) -> None:
        """Refuses a row of missing values that passed for units at the top, and a row of totals at the bottom."""
        for row in self.headings.skipped:
            is_below = not row.is_comment and 0 < self.header.line < row.line
            if is_below and all(is_number_like(row.cell(column)) for column in columns):
                raise self._no_number(row, min(columns))
        for column, cell in enumerate(self.rows[-1].cells):
            if _SUMMARY.fullmatch(cell) and [row.cell(column) for row in self.rows].count(cell) == 1:
                cause = f"`{cell}` seems to sum up the rows above"
                raise self.sheet.error(self.rows[-1], column, cause, "remove the row, or rename it if it is a sample")

    def _check_lengths(self, length: int) -> None:
        """Refuses a row with too many cells, since a stray delimiter would shift the cells after it."""
        for row in self.rows:
            if any(row.cells[length:]):
                hint = "with commas between cells, write decimals with a point" if self.sheet.delimiter == "," else ""
                raise self.sheet.error(row, length, f"the rows above have only {counted(length, 'cell')}", hint)

    def _check_short_rows(self) -> None:
        """Refuses a row with too few cells, unless all that it lacks is a last column of remarks."""
        last = self.filled[-1]
        short = [row for row in self.rows if len(row.cells) <= last]
        if short and (self.sheet.delimiter == " " or any(is_number(row.cell(last)) for row in self.rows)):
            raise self.sheet.error(short[0], len(short[0].cells), f"other rows have {counted(last + 1, 'cell')}")

    def _check_decimal_marks(self, first_seen: Mapping[str, tuple[Row, int]]) -> None:
        commas, points = ([cell for cell in first_seen if mark in cell] for mark in ",.")
        hint = "write every number with a decimal point and no thousands separator, and put commas between cells"
        if commas and points:
            cause = f"`{commas[0]}` has a comma, but `{points[0]}` has a point"
            raise self.sheet.error(*first_seen[commas[0]], cause, hint)
        # Semicolons go with decimal commas, and all else with points. The other mark may be grouping thousands.
        unusual = points if self.sheet.delimiter == ";" else commas
        if unusual and all(_THOUSANDS.fullmatch(cell) for cell in unusual):
            cell = unusual[0]
            cause = f"`{cell}` could mean {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}"
            raise self.sheet.error(*first_seen[cell], cause, hint)
