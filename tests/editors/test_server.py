"""`lyapsym lsp` in a process of its own, driven by the client of pygls."""

import asyncio
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

FAST = """var x
F(x) = x^2 + x^4

R(x, t) = F(x) *
  exp(-5*t)  # mine
g(z) = z
start x = 1
claim x^2 >= 0
claim x >= 0
"""
METHOD = "var x\nF(x) = x^2\nstart x = 1\nnext x = x/2\nshow F <= (1/5)^T\n"


class Editor:
    def __init__(self, uri):
        self.client, self.published, self.version = LanguageClient("test", "1"), asyncio.Queue(), 0
        self.document = types.TextDocumentIdentifier(uri)

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.published.put_nowait(params.diagnostics)

    async def open(self, text):
        await self.client.start_io(sys.executable, "-m", "lyapsym", "lsp", "--timeout", "300")
        await self.client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        self.client.initialized(types.InitializedParams())
        item = types.TextDocumentItem(self.document.uri, "lyapsym", 0, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self.published.get()

    def change(self, change):
        self.version += 1
        document = types.VersionedTextDocumentIdentifier(self.version, self.document.uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    async def save(self):
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self.document))
        return await self.published.get()

    async def hover(self, line):
        return await self.client.text_document_hover_async(types.HoverParams(self.document, types.Position(line, 1)))

    async def fixes(self, place):
        params = types.CodeActionParams(self.document, place, types.CodeActionContext([]))
        return await self.client.text_document_code_action_async(params)

    async def leave(self):
        await self.client.shutdown_async(None)
        self.client.exit(None)
        await self.client.stop()


def errors(diagnostics):
    return {x.code: x for x in diagnostics if x.severity == types.DiagnosticSeverity.Error}


async def session(folder):
    editor = Editor((folder / "my bowl.lyp").as_uri())
    try:
        (error,) = await editor.open("var x\nF(x) = 𝑥^2 + oops\n")
        assert (error.range.start.line, error.range.start.character) == (1, 14) and "oops" in error.message

        editor.change(types.TextDocumentContentChangeWholeDocument(FAST))
        refuted = errors(await editor.save())
        assert [refuted[name].range.start.line for name in ("rate.b", "claim.2")] == [3, 8]
        assert "counterexample is x =" in refuted["rate.b"].message

        (fix,) = await editor.fixes(refuted["rate.b"].range)
        (edit,) = fix.edit.changes[editor.document.uri]
        editor.change(types.TextDocumentContentChangePartial(edit.range, edit.new_text))
        assert not await editor.fixes(edit.range) and await editor.hover(1) is None
        assert errors(await editor.save()).keys() == {"claim.2"}
        assert "η = 1/4" in (await editor.hover(1)).contents.value

        editor.change(types.TextDocumentContentChangeWholeDocument(METHOD))
        (fix,) = await editor.fixes(errors(await editor.save())["show.1"].range)
        (edit,) = fix.edit.changes[editor.document.uri]
        editor.change(types.TextDocumentContentChangePartial(edit.range, edit.new_text))
        assert edit.range.start.line == 4 and not errors(await editor.save())

        (folder / "rows.csv").write_text("y\n1\noops\n")
        editor.change(types.TextDocumentContentChangeWholeDocument('var x\nrandom y ~ rows("rows.csv")\nf(x) = x*y'))
        (error,) = await editor.save()
        assert error.range.start.line == 1 and "rows.csv:3" in error.message

        editor.client.text_document_did_close(types.DidCloseTextDocumentParams(editor.document))
        assert not await editor.published.get()
    finally:
        await editor.leave()


def test_an_editor_gets_errors_verdicts_a_repair_and_the_guarantee(tmp_path):
    asyncio.run(asyncio.wait_for(session(tmp_path), 600))
