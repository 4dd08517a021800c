"""Finds a data file's row of headings, and the columns that the headings give to each name."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

from lyapsym.language.cells import DELIMITERS, Row, Sheet, is_number, is_number_like, is_sheet_error
from lyapsym.language.errors import counted
from lyapsym.language.problem import Position, SpecError
from lyapsym.language.spelling import Source

_TOP_ROWS = 50
_UNIT = re.compile(r"\s*[(\[](?![0-9, ]+[)\]]).*[)\]]$", re.DOTALL)
_LONGEST_HEADING = 200


def _plain(heading: str) -> str:
    """The heading as a spec would spell it, without a unit such as `(kg)`."""
    return Source(_UNIT.sub("", heading[:_LONGEST_HEADING]), "").plain.strip(" '\"#")


def _is_data(row: Row) -> bool:
    """Whether the row is a sample. A row of faulty numbers counts, since to skip it would lose a sample."""
    is_faulty = any(map(is_sheet_error, row.cells)) or all(map(is_number_like, row.cells))
    return not row.is_comment and (is_faulty or any(map(is_number, row.cells)))


def _numerals(row: Row) -> list[str]:
    return [cell for cell in row.cells if is_number(cell) and not cell.isalpha()]


def _count_up(cells: list[str], first: int) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, first))


class Headings:
    """Parts the rows into `header`, if there is one, `data`, and titles, units and comments, which are `skipped`."""

    def __init__(self, sheet: Sheet, widths: Mapping[str, int]) -> None:
        self._sheet, self._widths = sheet, widths
        rows = sheet.rows
        start = next((k for k in range(self._past_titles(), len(rows)) if _is_data(rows[k])), None)
        if start is None:
            raise SpecError("the file has no rows of numbers", Position(sheet.name, 1, 1))
        self.data = [row for row in rows[start:] if not row.is_comment]
        self.header = self._header(rows[:start]) or self._numbered_header()
        taken = self.header.line if self.header else 0
        self.skipped = [row for k, row in enumerate(rows) if (k < start or row.is_comment) and row.line != taken]

    def named_columns(self) -> dict[str, list[int]]:
        """The columns of each name that the headings fit: its own for a real, and `x1`, `x2`, ... for a vector `x`."""
        if not self.header:
            return {}
        free = dict(enumerate(map(_plain, self.header.cells)))
        named: dict[str, list[int]] = {}
        for flags in (re.NOFLAG, re.IGNORECASE):
            for name in sorted(self._widths, key=self._widths.__getitem__):
                found = [] if name in named else self._matches(name, free, flags)
                if len(found) > self._widths[name] == 1:
                    raise self._sheet.error(self.header, found[1], f"two columns are called `{name}`", "rename one")
                if len(found) == self._widths[name]:
                    named[name] = found
                    free = {column: heading for column, heading in free.items() if column not in found}
        return named

    def _matches(self, name: str, headings: Mapping[int, str], flags: re.RegexFlag) -> list[int]:
        """The columns whose headings are the name, or the name with indices, in the order of the entries."""
        pattern = re.compile(re.escape(name) + (r"((?:[_.,\[( ]*[0-9]++[\])]?)*)" * (self._widths[name] > 1)), flags)
        places = {
            column: [*map(int, re.findall("[0-9]+", heading[len(name) :]))]
            for column, heading in headings.items()
            if pattern.fullmatch(heading)
        }
        return sorted(places, key=places.__getitem__)

    def _names_in(self, row: Row) -> set[str]:
        headings = dict(enumerate(map(_plain, row.cells)))
        return {name for name in self._widths if self._matches(name, headings, re.IGNORECASE)}

    def _past_titles(self) -> int:
        """The index of the row after a header with the spec's names and numbered columns, or else 0."""
        for index, row in enumerate(self._sheet.rows[:_TOP_ROWS]):
            numerals = _numerals(row)
            if _count_up(numerals, 0) and self._names_in(row):
                return index + 1
            if not row.is_comment and (len(numerals) > 1 or is_number(row.cells[0])):
                break
        return 0

    def _header(self, above: list[Row]) -> Row | None:
        """The header: of the rows that fit the data, the one with the spec's names, or else the first fullest."""
        fitting = [fitted for row in above[-_TOP_ROWS:] if (fitted := self._fitted(row))]
        named = [row for row in fitting if self._names_in(row)]
        best = max(named or fitting, key=lambda row: sum(map(bool, row.cells)), default=None)
        for row in named:
            if best and row.cells != best.cells and self._names_in(row) >= self._names_in(best) and all(row.cells):
                cause = f"both this row and row {best.line} could be the headings"
                raise self._sheet.error(row, 0, cause, "remove one of them")
        for row in [] if named else above[-_TOP_ROWS:]:
            if self._names_in(row) and not (best and best.line > row.line):
                first = self.data[0]
                cause = f"this row has {counted(row.width, 'heading')}, but row {first.line} has {first.width} cells"
                hint = "give each column one heading, and check that no decimal comma splits a cell"
                raise self._sheet.error(row, 0, cause, hint)
        return best

    def _fitted(self, row: Row) -> Row | None:
        """The row with a heading above each column, if it can be read so."""
        width, is_named = self.data[0].width, bool(self._names_in(row))
        if len(row.cells) == width or (len(row.cells) > width and self._sheet.delimiter != " "):
            is_title = (row.width == 1 < width) or (row.is_comment and _numerals(row))
            return row if is_named or not is_title else None
        # numpy writes the header as it is given, whatever the delimiter of the data.
        for mark in DELIMITERS:
            parts = re.sub(r"^\w+: ", "", " ".join(row.cells)).split(None if mark == " " else mark)
            split = replace(row, cells=[part.strip() for part in parts])
            if len(parts) == width and len(self._names_in(split)) >= (1 if row.is_comment else len(self._widths)):
                return split
        if row.width == width - 1 and (is_named or width > sum(self._widths.values())) and self._has_row_names():
            return replace(row, cells=["", *row.cells])
        return None

    def _has_row_names(self) -> bool:
        """Whether the first column names the rows. R's `write.table` gives that no heading, not even an empty one."""
        names = [row.cells[0] for row in self.data]
        is_text = all(row.text.startswith('"') or not is_number_like(row.cells[0]) for row in self.data)
        return len(set(names)) == len(names) and (is_text or _count_up(names, 1) or _count_up(names, 0))

    def _numbered_header(self) -> Row | None:
        """The first row, if it is pandas's column numbers beside its index. Raises if it could be those or data."""
        first, *later = self.data
        cells = first.cells[: first.width]
        if not later:
            return None
        has_spare_column = len(cells) > sum(self._widths.values())
        is_indexed = has_spare_column and not cells[0] and all(row.cells[0] for row in later)
        if is_indexed and all(cell.isdigit() or not is_number_like(cell) for cell in cells[1:]):
            self.data = later
            return first
        is_quoted = first.text.startswith('"') and '"' not in later[0].text
        is_unlike = all(re.search("[.,]", row.cells[0]) for row in later)
        if (_count_up(cells, 0) and (len(cells) > 1 or is_unlike)) or (is_quoted and _count_up(cells, 1)):
            hint = "if it is data, put a row of names above it; if not, put names in its place"
            raise self._sheet.error(first, 0, "this row could be data, or the numbers of the columns", hint)
        return None

    def unnamed_columns(self, filled: list[int]) -> list[int]:
        """The leading columns with no heading, where pandas and R put the names of the rows."""
        header = self.header
        return [*takewhile(lambda k: header and re.fullmatch(r"(Unnamed: [0-9.]+)?", header.cell(k)), filled)]
