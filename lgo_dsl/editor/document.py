"""An open spec, as the checker sees it."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lgo_dsl.data.table import Table
from lgo_dsl.editor.symbols import Occurrence, occurrences
from lgo_dsl.editor.tables import describe_columns, head_of
from lgo_dsl.errors import (
    Diagnostic,
    Edit,
    InputError,
    Place,
    Position,
    SpecError,
    Suggestion,
    suggest,
)
from lgo_dsl.language.checker import Analysis, analyse
from lgo_dsl.language.parse import split_lines
from lgo_dsl.language.syntax import Node
from lgo_dsl.language.writing import quoted
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.spec import Column, Generated
from lgo_dsl.workflow.loading.reading import MAX_SPEC_BYTES, check_headers


class Document:
    def __init__(self, text: str, path: Path, plugins: Plugins) -> None:
        if text.startswith("\ufeff"):  # An editor that keeps the mark also counts it.
            text = " " + text[1:]
        self.path, self.plugins, self.lines = path, plugins, split_lines(text)
        self.table: Table | None = None  # its head
        try:
            if len(text) > MAX_SPEC_BYTES:
                raise InputError(f"this is over {MAX_SPEC_BYTES:,} bytes, too large for a spec")
            self.analysis: Analysis | None = analyse(text, path, plugins, describe_columns)
        except InputError as error:
            self.analysis, faults = None, self._placed(error)
        else:
            faults = self.analysis.diagnostics + self._read_table(self.analysis)
        self.diagnostics = SpecError(*faults).diagnostics

    @property
    def statements(self) -> list[Node]:
        return self.analysis.parsed.statements if self.analysis else []

    @cached_property
    def occurrences(self) -> list[Occurrence]:
        return occurrences(self.statements)

    def occurrence_at(self, position: Position) -> Occurrence | None:
        """The cursor may also stand just after the name."""
        found = (o for o in self.occurrences if o.node.place.start <= position <= o.node.end)
        return next(found, None)

    def declaration(self, occurrence: Occurrence) -> Node | None:
        """The name where it is declared, or the `input *` that brings it in."""
        symbol = occurrence.symbol
        stated = (each.node for each in self.occurrences if each.declares and each.symbol == symbol)
        values = self.analysis.names.values if self.analysis else None
        is_value = values is not None and symbol.space == "value" and symbol.name in [*values]
        return next(stated, values.declaration(symbol.name) if values and is_value else None)

    def statement_of(self, node: Node) -> Node:
        return next(each for each in self.statements if each.end >= node.place.start)

    def edited(self, edits: list[Edit]) -> "Document":
        lines = list(self.lines)
        for edit in sorted(edits, key=lambda each: (each.start, each.end), reverse=True):
            (first, start), (last, end) = edit.start, edit.end
            joined = lines[first - 1][: start - 1] + edit.text + lines[last - 1][end - 1 :]
            lines[first - 1 : last] = [joined]
        return Document("\n".join(lines), self.path, self.plugins)

    def _placed(self, error: InputError) -> list[Diagnostic]:
        if isinstance(error, SpecError):
            return error.diagnostics
        first = Place(str(self.path), 1, 1, len(self.lines[0]), self.lines[0])
        return [Diagnostic(first, str(error))]

    def _read_table(self, analysis: Analysis) -> list[Diagnostic]:
        if (data := analysis.data) is None or isinstance(data.source, Generated):
            return []
        meanings = [*analysis.names.values.resolve_all().values(), *data.design]
        columns = [
            each for each in meanings if isinstance(each, Column) and each.header is not None
        ]
        try:
            self.table = table = head_of(data, [each.header or "" for each in columns])
        except SpecError as error:
            return error.diagnostics
        return [each for column in columns for each in self._header_faults(table, column)]

    def _header_faults(self, table: Table, column: Column) -> list[Diagnostic]:
        try:
            check_headers(table, [column])
        except InputError as error:
            header = column.header or ""
            hint = None if table.matching(header) else suggest(header, table.headers)
            edits = self._reading(column, hint.word) if isinstance(hint, Suggestion) else ()
            return [replace(each, edits=edits) for each in self._placed(error)]
        return []

    def _reading(self, column: Column, header: str) -> tuple[Edit, ...]:
        """So that a column is read from another header, and keeps its name."""
        assert column.place is not None
        for statement in self.statements:
            if statement.kind in ("input", "target") and statement[0].place == column.place:
                return (stated_header(statement, header),)
        return (Edit(column.place.start, column.place.end, quoted(header)),)


def stated_header(statement: Node, header: str) -> Edit:
    """For an `input` or a `target` that has no `from`."""
    return Edit.at((statement[1] or statement[0]).end, f" from {quoted(header)}")
