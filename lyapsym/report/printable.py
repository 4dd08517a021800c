"""The report that a Python caller gets."""

from dataclasses import dataclass

from lyapsym.report import formats, model


@dataclass(frozen=True)
class Report(model.Report):
    """A report that can show itself."""

    def render(self, format: model.Format = "text", verbose: bool = False) -> str:
        """What `lyapsym check --format` writes to a file."""
        return formats.render([self], format, verbose)

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from lyapsym.report.as_html import render_fragment

        return render_fragment(self)
