"""Faults in the user's input, and the one place that renders them."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

SHOWN_COLUMNS = 160

Position = tuple[int, int]  # a line and a column, which count from 1


class InputError(Exception):
    """A fault that the user can mend. It is shown as a message, never as a traceback."""


@dataclass(frozen=True)
class Place:
    """A stretch of one line of a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    length: int
    text: str

    @property
    def start(self) -> Position:
        return self.line, self.column

    @property
    def end(self) -> Position:
        return self.line, self.column + self.length


@dataclass(frozen=True)
class Edit:
    """Text to put in place of what stands from `start` up to `end`, or to the line's end."""

    start: Position
    end: Position
    text: str

    @staticmethod
    def at(position: Position, text: str) -> "Edit":
        return Edit(position, position, text)


@dataclass(frozen=True)
class Diagnostic:
    place: Place
    message: str
    hint: str = ""
    labels: tuple[tuple[Place, str], ...] = ()
    edits: tuple[Edit, ...] = ()  # that do what the hint says, where it leaves no choice

    def render(self) -> str:
        place = self.place
        lines = [f"{place.file}:{place.line}:{place.column}: error: {self.message}"]
        shown = None
        for mark, label in self.labels or ((place, ""),):
            start = max(0, mark.column - SHOWN_COLUMNS + 20)
            text = mark.text[start : start + SHOWN_COLUMNS].replace("\t", " ")
            if shown != (mark.line, start):
                lines.append(f"{mark.line:5} | {text}".rstrip())
                shown = (mark.line, start)
            before = mark.column - 1 - start
            carets = "^" * max(1, _width(text[before : before + mark.length]))
            lines.append(f"      | {' ' * _width(text[:before])}{carets} {label}".rstrip())
        if self.hint:
            lines.append(f"      = {self.hint}")
        return "\n".join(lines)


class SpecError(InputError):
    """Every fault found in a spec, in the order of its lines."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        unique = dict.fromkeys(diagnostics)
        self.diagnostics = sorted(unique, key=lambda each: (each.place.line, each.place.column))
        super().__init__("\n\n".join(each.render() for each in self.diagnostics))

    def __reduce__(self) -> tuple[type["SpecError"], tuple[Diagnostic, ...]]:
        """So that a worker can send it."""
        return type(self), tuple(self.diagnostics)


def fault(place: Place, message: str, hint: str = "", *edits: Edit) -> SpecError:
    return SpecError(Diagnostic(place, message, hint, edits=edits))


class Suggestion(str):
    """A hint that keeps the word that it names, from which an edit can be made."""

    word: str


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """A hint that names the nearest known word, if one is near."""
    by_case = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(word.casefold(), by_case, n=1, cutoff=0.7)
    if not near:
        return otherwise
    hint = Suggestion(f"did you mean '{by_case[near[0]]}'?")
    hint.word = by_case[near[0]]
    return hint


def _width(text: str) -> int:
    """Terminal cells, so that a caret stands under its place in any script."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(bool(unicodedata.combining(letter)) for letter in text)


@dataclass(frozen=True)
class Notice:
    """A warning: the run goes on, and the user should know."""

    code: str
    message: str
