"""The Language Server Protocol. Only this file knows its types, and how it counts columns."""

import os
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from lgo_dsl import __version__
from lgo_dsl.editor import rename as renaming
from lgo_dsl.editor.completion import offers
from lgo_dsl.editor.context import context_at
from lgo_dsl.editor.document import Document
from lgo_dsl.editor.hover import hover as hover_at
from lgo_dsl.errors import Diagnostic, Edit, InputError, Position
from lgo_dsl.language.syntax import Node
from lgo_dsl.operators.plugins import Plugins

_KINDS = {
    "keyword": lsp.CompletionItemKind.Keyword,
    "key": lsp.CompletionItemKind.Property,
    "word": lsp.CompletionItemKind.EnumMember,
    "header": lsp.CompletionItemKind.Field,
    "unit": lsp.CompletionItemKind.Unit,
    "operator": lsp.CompletionItemKind.Function,
    "value": lsp.CompletionItemKind.Variable,
    "plugin": lsp.CompletionItemKind.Module,
}


class View(Document):
    """A document with the client's columns: UTF-16 units, unless it asks for others."""

    def __init__(self, server: "Server", uri: str) -> None:
        held = server.workspace.get_text_document(uri)
        super().__init__(held.source, Path(held.path), server.plugins)
        self.uri, self._newline = uri, "\r\n" if "\r\n" in held.source else "\n"
        self._width: Callable[[str], int] = held.position_codec.client_num_units

    def position(self, given: lsp.Position) -> Position:
        row = min(given.line, len(self.lines) - 1)
        ends = list(accumulate(map(self._width, self.lines[row])))
        return row + 1, bisect_right(ends, given.character) + 1

    def range(self, start: Position, end: Position) -> lsp.Range:
        ends = ((row - 1, self.lines[row - 1][: column - 1]) for row, column in (start, end))
        return lsp.Range(*(lsp.Position(row, self._width(before)) for row, before in ends))

    def location(self, node: Node) -> lsp.Location:
        return lsp.Location(self.uri, self.range(node.place.start, node.end))

    def edit(self, edits: Sequence[Edit]) -> lsp.WorkspaceEdit:
        changes = [
            lsp.TextEdit(self.range(each.start, each.end), each.text.replace("\n", self._newline))
            for each in edits
        ]
        return lsp.WorkspaceEdit(changes={self.uri: changes})

    def diagnostic(self, fault: Diagnostic) -> lsp.Diagnostic:
        related = [
            lsp.DiagnosticRelatedInformation(
                lsp.Location(self.uri, self.range(place.start, place.end)), label
            )
            for place, label in fault.labels
            if label
        ]
        return lsp.Diagnostic(
            self.range(fault.place.start, fault.place.end),
            f"{fault.message}\n{fault.hint}".strip(),
            lsp.DiagnosticSeverity.Error,
            source="lgo-dsl",
            related_information=related or None,
        )


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts: pygls would count a form feed or U+2028 as a line's end, and a client not.
        super().__init__("lgo-dsl", __version__, lsp.TextDocumentSyncKind.Full)
        self.plugins = Plugins()
        self.views: dict[str, View] = {}  # of the texts as they were last changed or saved

    def view(self, uri: str) -> View:
        if uri not in self.views:
            self.views[uri] = View(self, uri)
        return self.views[uri]


server = Server()


def serve(plugin_files: Sequence[Path]) -> None:
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as messages:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A plugin may print.
        server.plugins = Plugins(plugin_files)
        server.start_io(stdout=messages)


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def check(params: lsp.DidOpenTextDocumentParams) -> None:
    server.views.pop(params.text_document.uri, None)
    view = server.view(params.text_document.uri)
    found = [*map(view.diagnostic, view.diagnostics)]
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(view.uri, found))


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def close(params: lsp.DidCloseTextDocumentParams) -> None:
    server.views.pop(params.text_document.uri, None)
    cleared = lsp.PublishDiagnosticsParams(params.text_document.uri, [])
    server.text_document_publish_diagnostics(cleared)


@server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix]))
def quick_fixes(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    view = server.view(params.text_document.uri)
    rows = range(params.range.start.line + 1, params.range.end.line + 2)
    return [
        lsp.CodeAction(
            fault.hint,
            lsp.CodeActionKind.QuickFix,
            [view.diagnostic(fault)],
            edit=view.edit(fault.edits),
        )
        for fault in view.diagnostics
        if fault.edits and fault.place.line in rows
    ]


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def hover(params: lsp.HoverParams) -> lsp.Hover | None:
    view = server.view(params.text_document.uri)
    if (found := hover_at(view, view.position(params.position))) is None:
        return None
    node, text = found
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, text), view.location(node).range)


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=[*'["`']))
def complete(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    view = server.view(params.text_document.uri)
    if (context := context_at(view.lines, view.position(params.position))) is None:
        return []
    quote = context.typed[:1] if context.typed[:1] in '"`' else ""
    return [
        lsp.CompletionItem(
            each.label,
            kind=_KINDS[each.kind],
            detail=each.detail or None,
            filter_text=quote + each.label.strip('"') + quote,
            text_edit=lsp.TextEdit(view.range(context.start, context.end), each.text or each.label),
        )
        for each in offers(view, context)
    ]


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def definition(params: lsp.DefinitionParams) -> lsp.Location | None:
    view = server.view(params.text_document.uri)
    occurrence = view.occurrence_at(view.position(params.position))
    declared = view.declaration(occurrence) if occurrence else None
    return view.location(declared) if declared else None


@server.feature(lsp.TEXT_DOCUMENT_REFERENCES)
def references(params: lsp.ReferenceParams) -> list[lsp.Location]:
    view = server.view(params.text_document.uri)
    sought = view.occurrence_at(view.position(params.position))
    return [
        view.location(each.node)
        for each in view.occurrences
        if sought and each.symbol == sought.symbol
        if params.context.include_declaration or not each.declares
    ]


@server.feature(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(params: lsp.PrepareRenameParams) -> lsp.PrepareRenamePlaceholder:
    view = server.view(params.text_document.uri)
    with _refusal():
        (node, symbol, _), _ = renaming.renamable(view, view.position(params.position))
    return lsp.PrepareRenamePlaceholder(view.location(node).range, symbol.name)


@server.feature(lsp.TEXT_DOCUMENT_RENAME)
def rename(params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    view = server.view(params.text_document.uri)
    with _refusal():
        return view.edit(renaming.rename(view, view.position(params.position), params.new_name))


@contextmanager
def _refusal() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed) from None
