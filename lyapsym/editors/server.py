"""The language server: errors and verdicts at their lines on save, the answer on hover, and repairs as quick fixes."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from lyapsym import __version__
from lyapsym.editors.marks import Layout, Span
from lyapsym.language.problem import Problem, SpecError
from lyapsym.language.spelling import split_lines
from lyapsym.report import answer, phrases
from lyapsym.report.model import Check, Report, sentence
from lyapsym.report.prose import Text
from lyapsym.report.terminal import TypesetPage
from lyapsym.running.request import Request
from lyapsym.running.supervisor import Observer, Supervisor

_SEVERITIES = {
    "refuted": types.DiagnosticSeverity.Error,
    "unknown": types.DiagnosticSeverity.Warning,
    "proved": types.DiagnosticSeverity.Hint,
}


class _Outdated(Exception):
    """The document has been saved again, or closed."""


class _Run(Observer):
    def __init__(self) -> None:
        self.is_outdated = False
        self.problem: Problem | None = None

    def on_problem(self, problem: Problem) -> None:
        self.problem = problem

    def on_tick(self, activity: str) -> None:
        if self.is_outdated:
            raise _Outdated


@dataclass(frozen=True)
class _Checked:
    text: str
    report: Report
    layout: Layout

    def plain(self, text: Text) -> str:
        return TypesetPage(None, self.report.steps_name).plain(text)


class Server(LanguageServer):
    def __init__(self, supervisor: Supervisor, timeout: float) -> None:
        super().__init__("lyapsym", __version__)
        self._supervisor, self._timeout = supervisor, timeout
        self._runs: dict[str, _Run] = {}
        self._checked: dict[str, _Checked] = {}

        @self.feature(types.TEXT_DOCUMENT_DID_OPEN)
        async def opened(params: types.DidOpenTextDocumentParams) -> None:
            await self._check(params.text_document.uri)

        @self.feature(types.TEXT_DOCUMENT_DID_SAVE)
        async def saved(params: types.DidSaveTextDocumentParams) -> None:
            await self._check(params.text_document.uri)

        @self.feature(types.TEXT_DOCUMENT_DID_CLOSE)
        def closed(params: types.DidCloseTextDocumentParams) -> None:
            self._forget(params.text_document.uri)
            self._publish(params.text_document.uri, [])

        @self.feature(types.TEXT_DOCUMENT_HOVER)
        def hover(params: types.HoverParams) -> types.Hover | None:
            return self._hover(params.text_document.uri, params.position.line)

        @self.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
        def actions(params: types.CodeActionParams) -> list[types.CodeAction]:
            return self._repairs(params.text_document.uri, params.range)

    def abandon(self) -> None:
        for uri in list(self._runs):
            self._forget(uri)

    def _forget(self, uri: str) -> None:
        self._runs.pop(uri, _Run()).is_outdated = True
        self._checked.pop(uri, None)

    async def _check(self, uri: str) -> None:
        self._forget(uri)
        run, text = self._runs.setdefault(uri, _Run()), self.workspace.get_text_document(uri).source
        path = Path(to_fs_path(uri) or "untitled.lyp")
        request = Request(path.name, text, path.parent, timeout=self._timeout)
        try:
            report = await asyncio.to_thread(self._supervisor.run, request, run)
        except _Outdated:
            return
        except SpecError as error:
            if not run.is_outdated:
                self._publish(uri, [self._error(error, request)])
            return
        if run.is_outdated:
            return
        if run.problem is None:
            self._publish(uri, [self._error(SpecError(report.checks[-1].reason), request)])
            return
        checked = self._checked[uri] = _Checked(text, report, Layout(run.problem))
        self._publish(uri, [self._verdict(checked, check) for check in report.checks if check.verdict in _SEVERITIES])

    def _publish(self, uri: str, diagnostics: list[types.Diagnostic]) -> None:
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))

    def _range(self, lines: list[str], span: Span, column: int = 0) -> types.Range:
        """To the end of the statement. An editor counts columns in the units of an encoding that it chooses."""
        units = self.workspace.position_codec.client_num_units
        end = units(lines[span.last].partition("#")[0].rstrip() or lines[span.last])
        start = units(lines[span.first][:column])
        return types.Range(types.Position(span.first, start), types.Position(span.last, max(start, end)))

    def _error(self, error: SpecError, request: Request) -> types.Diagnostic:
        """An error in a data file is shown where the spec names that file."""
        lines, at = split_lines(request.text or "") or [""], error.position
        if at and at.source == request.source and at.line <= len(lines):
            line, column, message = at.line - 1, at.column - 1, error.message + f" ({error.hint})" * bool(error.hint)
        else:
            naming = (k for k, text in enumerate(lines) if at and Path(at.source).name in text)
            line, column, message = next(naming, 0), 0, str(error)
        place = self._range(lines, Span(line, line), column)
        return types.Diagnostic(place, message, types.DiagnosticSeverity.Error, source="lyapsym")

    def _verdict(self, checked: _Checked, check: Check) -> types.Diagnostic:
        voice = TypesetPage(None).voice
        parts = [
            voice.prose(f"{check.verdict.capitalize()}: {sentence(check.statement)} {sentence(check.reason)}".strip()),
            phrases.counterexample(check, voice),
            voice.prose(f"{check.meaning} {check.advice}".strip()),
        ]
        place = self._range(checked.layout.lines, checked.layout.of_check(check.id))
        message = "\n".join(checked.plain(part) for part in parts if part)
        return types.Diagnostic(place, message, _SEVERITIES[check.verdict], check.id, source="lyapsym")

    def _current(self, uri: str) -> _Checked | None:
        """After an edit, what was found is about another text."""
        checked = self._checked.get(uri)
        return checked if checked and checked.text == self.workspace.get_text_document(uri).source else None

    def _hover(self, uri: str, line: int) -> types.Hover | None:
        checked = self._current(uri)
        if not (checked and checked.report.guarantees and "".join(checked.layout.lines[line : line + 1]).strip()):
            return None
        voice = TypesetPage(None).voice
        rows = [
            f"{entry.label * (k == 0):10}{word:8}{checked.plain(text)}"
            for entry in answer.entries(checked.report, voice)
            for k, (word, text) in enumerate(entry.rows if entry.verdict == "proved" else ())
        ]
        text = "\n".join([*rows, checked.plain(answer.reading(checked.report, voice))]).strip()
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, f"```text\n{text}\n```"))

    def _repairs(self, uri: str, wanted: types.Range) -> list[types.CodeAction]:
        checked, found = self._current(uri), {}
        for check in checked.report.checks if checked else ():
            if checked and check.repair and (span := checked.layout.replaced_by(check.id, check.repair.line)):
                spans = (span, checked.layout.of_check(check.id))
                if any(x.first <= wanted.end.line and wanted.start.line <= x.last for x in spans):
                    edit = types.TextEdit(self._range(checked.layout.lines, span), check.repair.line)
                    found[check.repair.line] = types.CodeAction(
                        f"Replace with the proved {check.repair.line}",
                        types.CodeActionKind.QuickFix,
                        edit=types.WorkspaceEdit({uri: [edit]}),
                    )
        return list(found.values())
