"""The methods of the library on one spec, ranked by the work that is proved to reach a target."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import Any

from lyapsym.language.rewriting import filled
from lyapsym.report.model import Guarantee, Report, Target

_ORDERS = ("linear", "1/T^2", "1/T", "1/sqrt(T)", "power", "floor", None)


@dataclass(frozen=True)
class Row:
    method: str
    report: Report
    """Of the spec with this method."""

    @property
    def guarantee(self) -> Guarantee | None:
        return self.report.best("method")

    @property
    def _target(self) -> Target | None:
        return self.guarantee.target if self.guarantee else None

    @property
    def steps(self) -> int | None:
        """None where the bound has params in it, or never reaches the target."""
        return self._target.steps if self._target else None

    @property
    def work(self) -> int | None:
        """In samples, of which a full gradient takes one for each row of the data. With no rows, in gradients."""
        return self._target.samples if self._target else None

    @property
    def measure(self) -> str:
        if (found := self.guarantee) is None:
            return ""
        whole = found.quantity if found.measure == "last" else f"{found.measure}({found.quantity})"
        return f"E[{whole}]" if found.mode == "expectation" else str(whole)

    @property
    def settings(self) -> dict[str, str]:
        """For a run of `steps` steps."""
        horizon = {"T": str(self.steps)} if self.steps else {}
        return {name: filled(text, horizon) for name, text in (self.guarantee.tuned if self.guarantee else {}).items()}

    @property
    def reason(self) -> str:
        """Why it has no guarantee."""
        reasons = (check.reason for check in self.report.checks if check.verdict != "proved")
        return "" if self.guarantee else next(reasons, "").removeprefix(f"`{self.method}` does not apply. ")

    @property
    def _rank(self) -> tuple[bool, float, int]:
        found = self.guarantee
        order = found.order if found and found.order in _ORDERS else None
        return not found or found.quantity != "F", self.work or self.steps or inf, _ORDERS.index(order)


@dataclass(frozen=True)
class Comparison:
    source: str
    target: Fraction
    rows: tuple[Row, ...]
    """Those with a guarantee, the least work first. Any that bound another measure than F come last."""
    others: tuple[Row, ...]
    has_rows: bool
    """Whether the loss is a mean over rows of data."""

    @classmethod
    def of(cls, source: str, target: Fraction, reports: Mapping[str, Report], has_rows: bool) -> "Comparison":
        rows = sorted((Row(*pair) for pair in reports.items()), key=lambda row: row._rank)
        ranked, others = (tuple(row for row in rows if bool(row.guarantee) == wanted) for wanted in (True, False))
        return cls(source, target, ranked, others, has_rows)

    @property
    def best(self) -> Row | None:
        return self.rows[0] if self.rows else None

    def to_json(self) -> str:
        def entry(row: Row) -> dict[str, Any]:
            assert row.guarantee
            own = {name: getattr(row, name) for name in ("method", "work", "steps", "measure", "settings")}
            return own | {name: getattr(row.guarantee, name) for name in ("bound", "order", "certified")}

        unit, others = "samples" if self.has_rows else "gradients", {row.method: row.reason for row in self.others}
        data = {"source": self.source, "target": str(self.target), "unit": unit}
        return json.dumps(data | {"ranking": [*map(entry, self.rows)], "others": others}, indent=2)

    def __str__(self) -> str:
        return self.text(120)

    __repr__ = __str__

    def text(self, width: int) -> str:
        from rich.console import Console
        from rich.table import Table

        from lyapsym.language.errors import harmless

        console = Console(file=io.StringIO(), width=width, markup=False, highlight=False, emoji=False)
        table = Table(box=None, pad_edge=False)
        for heading in ("method", "samples" if self.has_rows else "gradients", "steps", "proved bound", "settings"):
            table.add_column(
                heading, justify="right" if heading in ("samples", "gradients", "steps") else "left", overflow="fold"
            )
        for row in self.rows:
            assert row.guarantee
            counts = [f"{count:,}" if count else "-" for count in (row.work, row.steps)]
            settings = "\n".join(f"{name} = {_with_decimal(text)}" for name, text in row.settings.items())
            bound = (row.guarantee.short or row.guarantee).bound
            table.add_row(row.method, *counts, f"{row.measure} <= {bound}", settings)
        console.print(
            f"{harmless(self.source)}: the work that is proved to bring the bound to {float(self.target):g}\n"
        )
        console.print(table if self.rows else "No method of the library has a guarantee here.")
        reasons = Table(box=None, pad_edge=False, show_header=False)
        for row in self.others:
            reasons.add_row(row.method, row.reason.partition(" For another form")[0].replace("`", ""))
        if self.others:
            console.print("\nNo guarantee", reasons)
        if self.best:
            console.print(f"\nFor the steps and the proof, run `lyapsym check` with `--method {self.best.method}`.")
        return "".join(f"{line.rstrip()}\n" for line in console.file.getvalue().splitlines())  # type: ignore[attr-defined]


def _with_decimal(text: str) -> str:
    """The bound is proved for the exact setting alone, so four digits stand beside it and not in its place."""
    from lyapsym.report.model import Formula

    value = Formula(text).sympy
    if not value.is_number:
        return text
    short = f"{float(value):.4g}"
    return short if value.is_Rational and Fraction(short) == Fraction(value.p, value.q) else f"{text} ≈ {short}"
