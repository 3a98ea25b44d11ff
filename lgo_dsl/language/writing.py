"""Statements for a spec that is generated. A user's text enters only as a name or a string."""

import unicodedata
from collections.abc import Iterable

from lgo_dsl.expression.text import name_text
from lgo_dsl.spec import Column


def one_line(text: str) -> str:
    return " ".join(text.split())


def quoted(text: str) -> str:
    """A string. It cannot hold a line's end, and no header or label is told apart by one."""
    line = " ".join(text.splitlines())
    return '"' + line.replace("\\", "\\\\").replace('"', '\\"') + '"'


def as_name(text: str) -> str:
    """What backquotes can hold."""
    return unicodedata.normalize("NFC", one_line(text.replace("`", "'"))) or "x"


def distinct_names(wishes: Iterable[str]) -> list[str]:
    names: dict[str, None] = {}
    for wish in map(as_name, wishes):
        name, count = wish, 1
        while name in names:
            name = f"{wish}_{(count := count + 1)}"
        names[name] = None
    return list(names)


def declaration(keyword: str, column: Column, declared: str = "") -> str:
    """An `input` or `target` statement for a column that is read. `declared` is a target's type."""
    line = f"{keyword} {name_text(column.name)}"
    if declared or column.kind != "number":
        line += f": {declared or column.kind}"
    elif column.unit.factors:
        line += f": [{column.unit}]"
    if column.header not in (None, column.name):
        line += f" from {quoted(column.header or '')}"
    if column.positive is not None:
        line += f" {{ positive = {quoted(column.positive)} }}"
    return line
