"""A new name for a thing, wherever it stands. The spec means the same afterwards, or is left."""

import re
import unicodedata
from dataclasses import replace

from lgo_dsl.editor.document import Document, stated_header
from lgo_dsl.editor.symbols import Occurrence, Symbol
from lgo_dsl.errors import Edit, InputError, Position
from lgo_dsl.language.syntax import Node
from lgo_dsl.language.writing import declaration
from lgo_dsl.spec import Column


def renamable(document: Document, position: Position) -> tuple[Occurrence, Node]:
    """The name at a position, and its declaration."""
    if (occurrence := document.occurrence_at(position)) is None:
        raise InputError("there is no name here to rename")
    if (declared := document.declaration(occurrence)) is None:
        raise InputError(f"this spec does not declare '{occurrence.symbol.name}'")
    return occurrence, declared


def rename(document: Document, position: Position, wish: str) -> list[Edit]:
    (_, symbol, _), declared = renamable(document, position)
    name = unicodedata.normalize("NFC", re.sub(r"^`(.*)`$", r"\1", wish.strip()))
    if not re.fullmatch(r"[^`\r\n]+", name):
        raise InputError("a name is some text on one line, without backquotes")
    if name == symbol.name:
        return []
    _require_all_in_sight(document, symbol, name)
    edits = [each.node.respelled(name) for each in document.occurrences if each.symbol == symbol]
    statement = document.statement_of(declared)
    if statement.kind == "input_rest":
        edits.append(_own_statement(document, statement, symbol.name, name))
    elif symbol.space == "value" and _is_read_by_name(statement):
        edits = _joined(edits, stated_header(statement, symbol.name))
    _require_same_meaning(document, document.edited(edits), symbol, name, statement)
    return edits


def _is_read_by_name(statement: Node) -> bool:
    is_read = statement.kind == "input" or (statement.kind == "target" and not statement[3])
    return is_read and not statement[2]


def _joined(edits: list[Edit], added: Edit) -> list[Edit]:
    """Editors differ on the order of two edits that touch, so those are made one."""
    joined = [replace(e, text=e.text + added.text) if e.end == added.start else e for e in edits]
    return [*edits, added] if joined == edits else joined


def _own_statement(document: Document, star: Node, old: str, new: str) -> Edit:
    """`input *` names a column by its header, so another name needs a statement."""
    assert document.analysis is not None
    column = document.analysis.names.values.resolve_all().get(old)
    if not isinstance(column, Column):
        raise InputError(f"'{old}' has a fault; mend that first")
    line = declaration("input", replace(column, name=new))
    line += " { search = false }" * (not column.searchable)
    return Edit.at(star.place.start, f"{line}\n{star.place.text[: star.place.column - 1]}")


def _require_all_in_sight(document: Document, symbol: Symbol, name: str) -> None:
    def holds(text: str, word: str) -> bool:
        return bool(
            re.search(rf"(?<!\w){re.escape(word)}(?!\w)", unicodedata.normalize("NFC", text))
        )

    assert document.analysis is not None
    words = symbol.name, name
    for line in document.analysis.parsed.lost:
        if held := [word for word in words if holds(line, word)]:
            number = document.lines.index(line) + 1 if line in document.lines else 1
            raise InputError(
                f"line {number} may use '{held[0]}', and cannot be read; mend it first"
            )
    headers = document.table.headers if document.table and symbol.space == "unit" else []
    for header in headers:
        if held := [word for word in words if holds("".join(re.findall(r"[\[(].*", header)), word)]:
            raise InputError(f"the table's header '{header}' has the unit '{held[0]}'")


def _require_same_meaning(
    before: Document, after: Document, symbol: Symbol, name: str, statement: Node
) -> None:
    if len(after.diagnostics) > len(before.diagnostics):
        known = {each.message.replace(symbol.name, name) for each in before.diagnostics}
        fresh = min(after.diagnostics, key=lambda each: each.message in known)
        raise InputError(f"with that name the spec would have a fault: {fresh.message}")
    added = statement.place.line if statement.kind == "input_rest" else None
    kept = [each for each in after.occurrences if each.node.place.line != added]
    if _pattern(kept) != _pattern(before.occurrences):
        raise InputError(f"'{name}' already means something else where '{symbol.name}' is in use")


def _pattern(occurrences: list[Occurrence]) -> list[int]:
    """Which of them stand for the same thing, whatever it is called."""
    first: dict[Symbol, int] = {}
    return [first.setdefault(each.symbol, len(first)) for each in occurrences]
