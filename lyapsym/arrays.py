"""Turns a Python caller's numbers, arrays and data frames into the text that the language reads."""

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Any

from lyapsym.language.problem import SpecError


def as_setting(value: Any) -> str:
    if hasattr(value, "tolist") and hasattr(value, "is_Matrix"):
        value = list(value) if value.cols == 1 else value.tolist()
    is_array = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    return f"[{', '.join(map(as_setting, value))}]" if is_array else str(value)


def as_tables(data: Mapping[str, Any]) -> dict[str, str]:
    if not isinstance(data, Mapping):
        raise SpecError("`data` maps each name in `rows` to its table", hint='write `data={"train": table}`')
    return {name: _as_csv(name, table) for name, table in data.items()}


def _as_csv(name: str, table: Any) -> str:
    columns = list(_columns(name, table, ""))
    lengths = sorted({len(cells) for _, cells in columns})
    if len(lengths) != 1 or not lengths[0]:
        cause = f"has parts of {' and '.join(map(str, lengths))} rows" if lengths[1:] else "is empty"
        raise SpecError(f"the table `{name}` {cause}")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if any(heading for heading, _ in columns):
        writer.writerow([heading or f"column {k}" for k, (heading, _) in enumerate(columns, 1)])
    writer.writerows(zip(*(cells for _, cells in columns), strict=True))
    return text.getvalue()


def _columns(name: str, table: Any, heading: str) -> Iterator[tuple[str, list[str]]]:
    """Yields each column's heading and cells. A tuple's parts stand side by side, and keys give the headings."""
    import numpy as np  # A caller who has no arrays need not wait for it.

    if isinstance(table, tuple):
        yield from (column for part in table for column in _columns(name, part, ""))
    elif isinstance(table, Mapping) or hasattr(table, "columns"):
        for key in getattr(table, "columns", table):
            is_word = isinstance(key, str) and key[:1].isalpha()
            yield from _columns(name, table[key], key if is_word and not heading else "")
    else:
        try:
            array = np.asarray(table.toarray() if hasattr(table, "toarray") else table)
        except ValueError:
            raise SpecError(f"the rows of the table `{name}` differ in length") from None
        if array.ndim == 0:
            raise SpecError(f"the table `{name}` is a {type(table).__name__}", hint="give an array or a data frame")
        flat = array.reshape(len(array), -1 if array.size else 1)
        for k, column in enumerate(flat.T, 1):
            yield heading + str(k) * (bool(heading) and array.ndim > 1), _cells(column)


def _cells(column: Any) -> list[str]:
    """The column as text. Integers get a decimal point, so that a first row of them cannot pass for headings."""
    return [f"{int(x)}.0" for x in column] if column.dtype.kind in "biu" else list(map(str, column))
