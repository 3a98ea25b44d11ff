"""The syntax tree: Lark's, with each node's place at hand."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lgo_dsl.errors import Edit, Place, Position, SpecError, Suggestion, fault
from lgo_dsl.expression.text import name_text
from lgo_dsl.language.writing import quoted


@dataclass(frozen=True, eq=False)
class Node:
    """A rule of the grammar, or a token, whose kind is in capitals. An absent part is None."""

    kind: str
    parts: tuple[Any, ...]
    place: Place  # of its first line
    token: str = ""
    runs_to: Position | None = None  # where it has several lines

    def __getitem__(self, index: int) -> Any:
        return self.parts[index]

    @property
    def text(self) -> str:
        """What a name, string or symbol says."""
        token = self[0].token
        if self.kind == "string":
            return re.sub(r'\\(["\\])', r"\1", token[1:-1])
        return unicodedata.normalize("NFC", token.strip("`"))

    @property
    def end(self) -> Position:
        return self.runs_to or self.place.end

    def walk(self) -> Iterator[Node]:
        """Every node, each before its parts."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += [part for part in reversed(node.parts) if part is not None]

    def descendants(self, kind: str) -> list[Node]:
        return [node for node in self.walk() if node.kind == kind]

    def replaced(self, text: str) -> Edit:
        return Edit(self.place.start, self.end, text)

    def respelled(self, word: str) -> Edit:
        """The name, string or unit's name, saying another word."""
        write = {"name": name_text, "string": quoted}.get(self.kind, str)
        return self.replaced(write(word))

    def enclosed(self, before: str, after: str) -> tuple[Edit, Edit]:
        return Edit.at(self.place.start, before), Edit.at(self.end, after)

    def fault(self, message: str, hint: str = "", *edits: Edit) -> SpecError:
        if isinstance(hint, Suggestion) and hint.word != (self.token or self.text):
            edits = (self.respelled(hint.word),)
        return fault(self.place, message, hint, *edits)
