"""Which thing each name in a spec stands for. It goes by the syntax, so faults hide no name."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from lgo_dsl.language.blocks import words_of
from lgo_dsl.language.keys import NAMING_KEYS, keys_of
from lgo_dsl.language.syntax import Node


class Symbol(NamedTuple):
    space: str  # value, operator, unit, argument, likelihood, model, architecture or study
    name: str
    operator: str = ""  # of an argument


class Occurrence(NamedTuple):
    node: Node
    symbol: Symbol
    declares: bool = False


_DECLARED = {
    **dict.fromkeys(("input", "target", "let", "const", "param"), "value"),
    **dict.fromkeys(("primitive", "operators"), "operator"),
    "new_unit": "unit",
}


def occurrences(statements: list[Node]) -> list[Occurrence]:
    return [each for statement in statements for each in _in_statement(statement)]


def keyword_of(statement: Node) -> str:
    return statement[0].token if statement.kind == "named_block" else statement.kind


def _in_statement(statement: Node) -> Iterator[Occurrence]:
    kind = keyword_of(statement)
    special = _special_names(statement, kind)
    primitive = statement[0].text if kind == "primitive" else ""
    arguments = {each[0].text for each in statement.descendants("parameter")}
    for node in statement.walk():
        if node.kind == "UNIT_NAME":
            yield Occurrence(node, Symbol("unit", unicodedata.normalize("NFC", node.token)))
        elif node in special:
            yield from filter(None, [special[node]])
        elif node.kind == "name" and node.text in arguments:
            yield Occurrence(node, Symbol("argument", node.text, primitive))
        elif node.kind == "name":
            yield Occurrence(node, Symbol("value", node.text))


def _special_names(statement: Node, kind: str) -> dict[Node, Occurrence | None]:
    """Those that are no use of a value. None marks a word of the language, such as a key."""
    found: dict[Node, Occurrence | None] = {}

    def note(name: Node, space: str, operator: str = "", declares: bool = False) -> None:
        found[name] = Occurrence(name, Symbol(space, name.text, operator), declares)

    for call in statement.descendants("call"):
        note(call[0], "operator")
        for keyword in (each for each in call.parts if each.kind == "keyword"):
            note(keyword[0], "argument", call[0].text)
    for parameter in statement.descendants("parameter"):
        note(parameter[0], "argument", statement[0].text, declares=True)
    for entry in statement.descendants("entry"):
        for value in entry[1].parts if entry[0].text in NAMING_KEYS else ():
            if (name := value[0] if value.kind == "call" else value).kind == "name":
                note(name, NAMING_KEYS[entry[0].text])
    for name in _listed(statement[1]) if kind == "operators" else ():
        note(name, "operator")
    if statement.kind == "named_block":
        note(statement[1], kind, declares=True)
    elif kind in _DECLARED:
        note(statement[0], _DECLARED[kind], declares=True)
    return found | dict.fromkeys(_words(statement, kind))


def _listed(values: Node) -> list[Node]:
    return [each for each in values.parts if each.kind == "name"]


def _words(statement: Node, kind: str) -> Iterator[Node]:
    for entry in statement.descendants("entry"):
        yield entry[0]
        words = words_of(keys_of(kind).get(entry[0].text))
        yield from (each for each in _listed(entry[1]) if each.text in words)
    yield from (each[1] for each in statement.descendants("parameter") if each[1])
    match kind:
        case "use":
            yield from statement.parts
        case "data" if statement[0].kind == "call":
            origin = statement[0]  # The count in random(n) may be a const.
            yield from origin.parts if origin[0].text == "sample" else origin.parts[:1]
        case "input" | "target" if statement[1]:
            yield statement[1]
        case "rate":
            yield from (statement[0][0], statement[1][0])
        case "require":
            for node in statement.descendants("binary"):
                sides = [each[0] for each in (node[0], node[2]) if each.kind == "call"]
                if node[1].token == "/" and [each.text for each in sides] == ["d", "d"]:
                    yield from sides
        case "architecture":
            yield from (each for each in statement.descendants("name") if each[0].token == "child")
            for call in statement.descendants("call"):
                if call[0].text in ("softmax", "sigmoid") and len(call.parts) > 2:
                    yield call[0]
