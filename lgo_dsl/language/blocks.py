"""The `key = value` entries of a block, each read as the kind of value that its key takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from lgo_dsl.errors import suggest
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Number, names_in
from lgo_dsl.language.expressions import ExpressionChecker
from lgo_dsl.language.literals import literal
from lgo_dsl.language.names import Names
from lgo_dsl.language.scope import Faults, Reported
from lgo_dsl.language.syntax import Node
from lgo_dsl.units.unit import ONE

Reader = Callable[[Node, Names], Any]  # from a `values` node


def entries(block: Node | None) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for entry in block.parts if block else ():
        if found.setdefault(entry[0].text, entry) is not entry:
            raise entry[0].fault(f"'{entry[0].text}' is set twice", "keep one")
    return found


def read_block(
    found: Mapping[str, Node], readers: Mapping[str, Reader], names: Names, subject: str
) -> dict[str, Any]:
    values, faults = {}, Faults()
    for key, entry in found.items():
        with faults.collect():
            if key not in readers:
                hint = suggest(key, readers, f"its keys are: {', '.join(readers)}")
                raise entry[0].fault(f"unknown key '{key}' for {subject}", hint)
            values[key] = readers[key](entry[1], names)
    if len(values) < len(found):
        raise Reported(*faults.diagnostics)
    return values


def single(values: Node) -> Node:
    if values.kind != "values":
        return values
    if len(values.parts) > 1:
        raise values.fault("expected one value, not a list", "a decimal mark is a point")
    return values[0]


def as_written(values: Node, _: Names) -> Node:
    return single(values)


def string(values: Node, _: Names) -> str:
    node = single(values)
    if node.kind != "string":
        raise node.fault("expected text in double quotes")
    return node.text


def label(values: Node, names: Names) -> str:
    """A string, or a number standing for its digits."""
    number = literal(single(values), names)
    return string(values, names) if number is None else f"{number.value:.15g}"


@dataclass(frozen=True)
class Worded:
    """A reader that takes these words as they stand, and not as names."""

    read: Reader
    words: tuple[str, ...]

    def __call__(self, values: Node, names: Names) -> Any:
        return self.read(values, names)


def words_of(reader: Reader | None) -> tuple[str, ...]:
    return reader.words if isinstance(reader, Worded) else ()


def choice(*words: str) -> Reader:
    def read(values: Node, _: Names) -> str:
        node = single(values)
        word = node.text if node.kind in ("name", "string") else ""
        if word not in words:
            listed = ", ".join(each if each.isidentifier() else f'"{each}"' for each in words)
            raise node.fault(f"expected one of: {listed}", suggest(word, words))
        return word

    return Worded(read, words)


_TRUTH = choice("true", "false")
flag = Worded(lambda values, names: _TRUTH(values, names) == "true", words_of(_TRUTH))


def quantity(values: Node, names: Names) -> Number:
    """A fixed number with its unit, written out or computed from others."""
    checked = ExpressionChecker(names).check(single(values))
    if read := names_in(checked.expression):
        raise checked.node.fault(f"expected a fixed number, but this reads '{read[0]}'")
    value = float(evaluate(checked.expression, {}, {}, checked.measure.unit, 1)[0])
    if value != value:
        raise checked.node.fault("this has no finite real value")
    return Number(value, checked.measure.unit)


def number(low: float, high: float, whole: bool = False) -> Reader:
    def read(values: Node, names: Names) -> float:
        node = single(values)
        found = quantity(node, names) if node.kind not in ("range", "symbol", "string") else None
        in_range = found is not None and found.unit == ONE and low <= found.value <= high
        if found is None or not in_range or (whole and not found.value.is_integer()):
            kind = "a whole number" if whole else "a number"
            raise node.fault(f"expected {kind} from {low:,} to {high:,}")
        return int(found.value) if whole else found.value

    return read


def each(reader: Reader) -> Reader:
    def read(values: Node, names: Names) -> tuple[Any, ...]:
        return tuple(reader(value, names) for value in values.parts)

    return Worded(read, words_of(reader))
