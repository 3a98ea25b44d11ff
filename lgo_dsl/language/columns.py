"""The statements that declare a column: `input` and `let`."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from lgo_dsl.errors import suggest
from lgo_dsl.expression.dimensions import Inference, UnitClash
from lgo_dsl.expression.tree import Number, names_in
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.language import blocks, clashes
from lgo_dsl.language.expressions import ExpressionChecker
from lgo_dsl.language.names import Names, ParamLet
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Column, canonical_label, is_time
from lgo_dsl.units.molar import MOLAR_MASS
from lgo_dsl.units.traps import in_cycles_or_turns
from lgo_dsl.units.unit import ONE, Unit, convert


def _molar_mass(values: Node, names: Names) -> Number:
    mass = blocks.quantity(values, names)
    if mass.unit.dimension != MOLAR_MASS or mass.value <= 0:
        raise values.fault("expected a positive mass per mole", "for example 180.156 [g/mol]")
    return mass


def _origin(values: Node, names: Names) -> str:
    try:
        stated = datetime.fromisoformat(blocks.string(values, names))
        utc = stated.astimezone(UTC).replace(tzinfo=None) if stated.tzinfo else stated
    except (ValueError, OverflowError):
        raise values.fault(
            "expected a date", 'such as "2020-01-31" or "2020-01-31 08:00"'
        ) from None
    return str(utc).removesuffix(" 00:00:00")


INPUT_KEYS: dict[str, blocks.Reader] = {
    "origin": _origin,
    "molar_mass": _molar_mass,
    "search": blocks.flag,
    "positive": lambda values, names: canonical_label(blocks.label(values, names)),
}


def read_input(statement: Node, names: Names, generated: bool) -> Column:
    name, declared, header, span, block = statement.parts
    column = typed(name, declared, names)
    keys = blocks.read_block(blocks.entries(block), INPUT_KEYS, names, "an input")
    if "positive" in keys and column.kind != "binary":
        raise block.fault("only a binary input has a positive label", "declare it `: binary`")
    if "origin" in keys and (generated or not is_time(column.unit)):
        raise block.fault("only a column of dates has an origin", "give it a unit such as [day]")
    if generated and column.kind == "category":
        raise declared.fault("a category cannot be generated", "a binary input can")
    if generated and span is None and column.kind == "number":
        raise name.fault(f"the data is generated, so '{name.text}' needs a range", "add: in 1..5")
    if span is not None and not generated and column.kind != "number":
        raise span.fault(f"only a number has a range, and '{name.text}' is {column.kind}")
    return replace(
        column,
        header=header.text if header else name.text,
        place=(header or name).place,
        range=_range(span, column.unit, names) if span else None,
        searchable=keys.pop("search", True),
        **keys,
    )


def read_let(statement: Node, names: Names) -> Column | ParamLet:
    name, declared, definition = statement.parts
    if params := names.params_in(definition):
        if holes := definition.descendants("hole"):
            raise holes[0].fault("a hole cannot stand here", "only a model's formula is searched")
        return ParamLet(definition, names.unit(declared) if declared else None, params)
    column = computed(typed(name, declared, names), declared is not None, definition, names)
    if column.definition is None or not names_in(column.definition):
        raise definition.fault("this reads no input", "a fixed number is declared with const")
    return column


def typed(name: Node, declared: Node | None, names: Names) -> Column:
    if declared is None or declared.kind == "unit":
        return Column(name.text, names.unit(declared), place=name.place)
    kind: Any = declared.text
    if kind not in ("category", "binary"):
        types = [each for each in FAMILIES if each != "number"]
        hint = suggest(kind, types, f"a unit stands in brackets: [{kind}]")
        if kind in types:
            raise declared.fault(f"unknown type '{kind}'", f"only a target is declared {kind}")
        raise declared.fault(f"unknown type '{kind}'", hint, declared.replaced(f"[{kind}]"))
    return Column(name.text, kind=kind, place=name.place)


def computed(column: Column, has_unit: bool, definition: Node, names: Names) -> Column:
    checker = ExpressionChecker(names)
    checked = checker.check(definition)
    if has_unit:
        checker.in_unit(checked, column.unit, f"'{column.name}'")
    unit = column.unit if has_unit else checked.measure.unit
    if not has_unit and not unit.dimension and len(unit.factors) > 1:  # km/m is a plain number.
        unit = ONE
    return replace(column, unit=unit, definition=checked.expression)


def _range(span: Node, unit: Unit, names: Names) -> tuple[float, float]:
    low, high = (
        value_in(blocks.quantity(end, names), unit, end, "the input") for end in span.parts
    )
    if not 0 < high - low < float("inf"):
        raise span.fault("a range runs from a low number to a higher one")
    return low, high


def value_in(number: Number, unit: Unit, node: Node, subject: str) -> float:
    """A number in `unit`, which a bare one is taken to be in already."""
    if number.unit == ONE:
        return number.value
    if (rate := in_cycles_or_turns(number.value, number.unit, unit)) is not None:
        return rate
    require_convertible(number.unit, unit, node, subject)
    return convert(number.value, number.unit, unit)


def require_convertible(found: Unit, wanted: Unit, node: Node, subject: str) -> None:
    try:
        Inference().equate(found, wanted)
        clashes.require_like(found, wanted)
    except UnitClash as clash:
        raise clashes.wrong_unit(clash, node, subject) from None
