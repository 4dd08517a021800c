"""Where the reports of `check` go, and in which format."""

import json
import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from lyapsym.commands.files import check_destination, write_whole
from lyapsym.commands.outcomes import UNKNOWN, Outcome, complain, gravest, status_of
from lyapsym.language.errors import harmless
from lyapsym.language.problem import Problem, SpecError
from lyapsym.report import as_json, formats
from lyapsym.report.model import Report
from lyapsym.running.request import passed_limit
from lyapsym.running.supervisor import Observer

_BY_SUFFIX = {".json": "json", ".jsonl": "json", ".md": "markdown", ".tex": "latex", ".html": "html", ".htm": "html"}


def format_of(arguments: Namespace) -> str:
    return arguments.format or _BY_SUFFIX.get(Path(arguments.output or "").suffix.lower(), "text")


class Output(Observer):
    """Takes the outcomes of one pass over the files. Standard output gets each part at once, a file only the whole."""

    def __init__(self, arguments: Namespace) -> None:
        self._sources: list[str] = arguments.files
        self._path: str | None = arguments.output
        self._certificate_path: str | None = arguments.certificate
        self._format: str = format_of(arguments)
        self._verbose: bool = arguments.verbose
        self._outcomes: list[Outcome] = []
        self._parts: list[str] = []
        if len(self._sources) > 1 and (self._certificate_path is not None or self._format == "spec"):
            raise SpecError("--certificate and --emit-spec take one file at a time")
        self._protect(self._sources)

    def on_problem(self, problem: Problem) -> None:
        self._protect([file.path for file in problem.data_files])
        if self._format == "text":
            import_module("lyapsym.report.terminal")  # Now, while the worker is busy, this costs no time.

    def add(self, outcome: Outcome) -> None:
        source = self._sources[len(self._outcomes)]
        self._outcomes.append(outcome)
        if isinstance(outcome, SpecError):
            complain(outcome)
            if self._format == "json" and len(self._sources) > 1:
                self._emit(as_json.render_error(source, outcome.message))
        elif self._format == "json":
            self._emit(as_json.render(outcome))
        elif self._format == "spec":
            self._emit(outcome.completed_spec)
        elif self._format == "text":
            from lyapsym.report import terminal

            text = terminal.render(outcome, self._verbose, None if self._path else sys.stdout)
            self._emit(text + "\n" * (len(self._sources) > 1))

    def finish(self) -> int:
        """Writes what had to wait for the last file, and returns the exit status."""
        statuses = [*map(status_of, self._outcomes)]
        reports = [outcome for outcome in self._outcomes if isinstance(outcome, Report)]
        if self._format in formats.DOCUMENTS and reports:
            self._emit(formats.render(reports, self._format, self._verbose))
        elif self._format == "text" and len(self._sources) > 1:
            from lyapsym.report import terminal

            rows = list(zip(self._sources, self._outcomes, strict=True))
            self._emit(terminal.render_summary(rows, None if self._path else sys.stdout))
        has_failed = len(reports) < len(self._outcomes) or any(report.fault for report in reports)
        if self._format == "spec" and reports and not reports[0].completed_spec:
            print("lyapsym: the analysis did not get as far as a completed spec", file=sys.stderr)
            has_failed, statuses = True, [*statuses, UNKNOWN]
        if self._path is not None:
            self._save(self._path, None if has_failed else "".join(self._parts))
        if self._certificate_path is not None:
            certificate = None if has_failed else reports[0].certificate
            evidence = None if certificate is None else json.dumps(certificate) + "\n"
            self._save(self._certificate_path, evidence)
            if evidence and (limit := passed_limit(evidence.encode())):
                print(f"lyapsym: `verify` will refuse what was written, as {limit}", file=sys.stderr)
            statuses += [UNKNOWN] * (certificate is None)
        if self._path is not None or self._format == "spec":
            _mention_shortfalls(reports)
        return gravest(statuses)

    def _protect(self, inputs: list[str]) -> None:
        for path, may_be_spec in ((self._path, self._format == "spec"), (self._certificate_path, False)):
            if path is not None:
                check_destination(path, inputs)
                if path.endswith(".lyp") and not may_be_spec:  # As happens with `-o *.lyp`.
                    raise SpecError(f"cannot write {path!r}: only --emit-spec writes a .lyp file")
                inputs = [*inputs, path]

    def _emit(self, text: str) -> None:
        if self._path is not None:
            self._parts.append(text)
        else:
            sys.stdout.buffer.write(_encode(text, sys.stdout.encoding if self._format == "text" else "utf-8"))
            sys.stdout.buffer.flush()

    @staticmethod
    def _save(path: str, text: str | None) -> None:
        if text is None:
            print(f"lyapsym: {harmless(path)} was not written, as the run did not finish", file=sys.stderr)
        else:
            write_whole(path, _encode(text, "utf-8"))


def _encode(text: str, encoding: str) -> bytes:
    return text.encode(encoding, "backslashreplace")


def _mention_shortfalls(reports: list[Report]) -> None:
    """Explains the exit status where the report itself is not on the screen."""
    for report in reports:
        for verdict in ("refuted", "unknown"):
            if names := [check.id for check in report.checks if check.verdict == verdict]:
                print(f"{harmless(report.source)}: {verdict}: {', '.join(names)}", file=sys.stderr)
