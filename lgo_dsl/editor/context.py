"""Where the cursor stands in a statement that is half typed, and so does not parse."""

import re
from dataclasses import dataclass

from lgo_dsl.errors import Position
from lgo_dsl.language.parse import opens_statement

_WORD = r"[\w%‰°℃℉\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0fff\u3099\u309a]"
_TOKEN = re.compile(rf'#.*|"(?:\\.?|[^"\\\n])*"?|`[^`\n]*`?|{_WORD}+|[<>=!]=|\n|\S')
_CLOSED = re.compile(r'"(?:\\.|[^"\\])*"|`[^`]*`')
_CLOSERS = {"{": "}", "(": ")", "[": "]"}


@dataclass(frozen=True)
class Context:
    head: list[str]  # the statement's tokens before the cursor's own, up to any block
    entry: list[str] | None  # those of the entry, within a block
    given: list[str]  # the keys of the block's earlier entries
    bracket: str  # the innermost that is open
    typed: str  # the cursor's own token, as far as the cursor
    start: Position  # of that token
    end: Position

    @property
    def previous(self) -> str:
        return "".join((self.head if self.entry is None else self.entry)[-1:])


def context_at(lines: list[str], position: Position) -> Context | None:
    """None within a comment."""
    row, column = position
    line = lines[row - 1]
    own = next((m for m in _TOKEN.finditer(line) if m.start() < column - 1 <= m.end()), None)
    if own and own[0].startswith("#"):
        return None
    is_past = own and own.end() == column - 1 and _CLOSED.fullmatch(own[0])
    if not own or is_past or not re.match(rf'{_WORD}|["`]', own[0]):
        start = end = column - 1
    else:  # An open quote runs to the line's end, which may hold more of the statement.
        is_open = own[0][0] in '"`' and not _CLOSED.fullmatch(own[0])
        start, end = own.start(), column - 1 if is_open else own.end()
    first = next((n for n in range(row - 1, -1, -1) if opens_statement(lines[n])), 0)
    before = "\n".join([*lines[first : row - 1], line[:start]])
    typed = line[start : column - 1]
    return Context(*_state(_TOKEN.findall(before)), typed, (row, start + 1), (row, end + 1))


def _state(tokens: list[str]) -> tuple[list[str], list[str] | None, list[str], str]:
    head, given, brackets = list[str](), list[str](), [""]
    entry: list[str] | None = None
    for token in (each for each in tokens if not each.startswith("#")):
        current = head if entry is None else entry
        if token == "\n" and brackets[-1] != "[" and (brackets[-1] == "(" or current[-1:] == [","]):
            continue
        if token == "{":
            entry, brackets = [], ["", "{"]
        elif token in ("\n", ";") and entry is not None:
            entry, brackets, given = [], ["", "{"], given + entry[:1]
        elif token in ("\n", "}"):
            head, entry, given, brackets = [token] * (token == "}"), None, [], [""]
        else:
            current.append(token)
            if token in _CLOSERS:
                brackets.append(token)
            elif token == _CLOSERS.get(brackets[-1]):
                brackets.pop()
    return head, entry, given, brackets[-1]
