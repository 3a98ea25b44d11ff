"""The `target` statement."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Expression, Number, names_in
from lgo_dsl.language import blocks
from lgo_dsl.language.columns import INPUT_KEYS, computed, require_convertible, typed, value_in
from lgo_dsl.language.expressions import Checked, ExpressionChecker
from lgo_dsl.language.likelihoods import read_errors
from lgo_dsl.language.names import Names
from lgo_dsl.language.syntax import Node
from lgo_dsl.operators.plugins import BUILT_IN_ERRORS
from lgo_dsl.spec import Column, canonical_label
from lgo_dsl.units.unit import ONE

# How the cells of each declared type are read.
_KINDS: dict[str, Any] = {"count": "number", "survival": "binary", "ordinal": "category"}


def _of_rows(values: Node, names: Names) -> Checked:
    return ExpressionChecker(names).check(blocks.single(values))


def _exposure(values: Node, names: Names) -> Expression:
    """As a plain number, so that a rate is for one of the unit that the exposure is in."""
    checked = _of_rows(values, names)
    unit = checked.measure.unit
    return (
        op.DIVIDE(checked.expression, Number(1.0, unit)) if unit.dimension else checked.expression
    )


def _levels(values: Node, names: Names) -> tuple[str, ...]:
    levels = tuple(canonical_label(blocks.label(each, names)) for each in values.parts)
    if len(set(levels)) < max(len(levels), 2):
        raise values.fault("expected two or more different levels", "from the lowest up")
    return levels


# Each with the types of target that have it.
TARGET_KEYS: dict[str, tuple[tuple[str, ...], blocks.Reader]] = {
    "positive": (("binary", "survival"), INPUT_KEYS["positive"]),
    "errors": (("number",), blocks.Worded(blocks.as_written, BUILT_IN_ERRORS)),
    "sigma": (("number",), _of_rows),
    "exposure": (("count",), _exposure),
    "levels": (("ordinal",), _levels),
    "time": (("survival",), _of_rows),
    "horizon": (("survival",), blocks.quantity),
}
RATE_KEYS = {"errors": blocks.choice("auto", "constant", "relative")}


def read_target(statement: Node, names: Names, generated: bool) -> Column:
    name, declared, header, definition, block = statement.parts
    if declared is not None and declared.kind != "unit" and declared.text in _KINDS:
        column = Column(
            name.text, kind=_KINDS[declared.text], family=declared.text, place=name.place
        )
    else:
        column = typed(name, declared, names)
    readers = {key: reader for key, (_, reader) in TARGET_KEYS.items()}
    keys = blocks.read_block(entries := blocks.entries(block), readers, names, "a target")
    if "positive" in keys and (column.kind != "binary" or definition is not None):
        raise block.fault("only a binary target that is read from a column has a positive label")
    for key in (key for key in keys if column.type not in TARGET_KEYS[key][0]):
        raise entries[key][0].fault(f"only {_a(TARGET_KEYS[key][0][0])} target has `{key}`")
    if definition is None:
        if generated:
            raise name.fault("the data is generated, so the target must be computed", "add: = EXPR")
        place = (header or name).place
        column = replace(column, header=header.text if header else name.text, place=place)
    elif header is not None:
        raise header.fault("a target is read or computed, not both", "remove `from` or `=`")
    elif column.kind == "category" or (generated and column.type == "survival"):
        raise definition.fault(f"{_a(column.type)} target is read from a table, not computed")
    else:
        column = computed(column, declared is not None, definition, names)
    if "errors" in keys:
        errors = read_errors(keys["errors"], names, column.unit)
        keys |= (
            {"errors": errors}
            if isinstance(errors, str)
            else {"errors": "likelihood", "loss": errors}
        )
    if "sigma" in keys:
        if keys.setdefault("errors", "constant") != "constant":
            message = "`sigma` says what the errors are, so `errors` cannot"
            raise entries["errors"][0].fault(message, "remove one")
        keys["sigma"] = _in_unit_of(column, keys["sigma"])
    if column.type == "survival":
        keys |= _follow_up(keys, entries, declared)
    return replace(column, **keys)


def _a(kind: str) -> str:
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"


def _in_unit_of(target: Column, sigma: Checked) -> Expression:
    """A spread is a difference, so 0.5 degC is half a degree. A bare number is in that unit."""
    expression, unit = sigma.expression, sigma.measure.unit
    if isinstance(expression, Number) and unit == ONE:
        return replace(expression, unit=target.unit.difference)
    require_convertible(unit.difference, target.unit.difference, sigma.node, f"'{target.name}'")
    return op.SUBTRACT(expression, Number(0.0, unit)) if unit.offset else expression


def _follow_up(keys: dict[str, Any], entries: dict[str, Node], declared: Node) -> dict[str, Any]:
    if "time" not in keys:
        message = "a survival target needs each row's time of follow-up"
        raise declared.fault(message, "add: { time = NAME }")
    time: Checked = keys["time"]
    unit = time.measure.unit
    if not names_in(time.expression):
        raise time.node.fault("this reads no input", "name the column of follow-up times")
    if (horizon := keys.get("horizon")) is not None:
        if value_in(horizon, unit, entries["horizon"][1], "the time") <= 0:
            raise entries["horizon"][1].fault("expected a positive time")
        horizon = replace(horizon, unit=unit) if horizon.unit == ONE else horizon
    return {"time": time.expression, "horizon": horizon}


def rate_name(statement: Node) -> Node:
    """The name under which a rate is declared: d(x)/d(t)."""
    above, below = (_differential(each).text for each in statement.parts[:2])
    name = statement[0][0]
    return replace(name, parts=(replace(name[0], token=f"d({above})/d({below})"),))


def _differential(call: Node) -> Node:
    if call[0].text != "d" or len(call.parts) != 2 or call[1].kind != "name":
        raise call.fault("expected d(NAME)", "a rate is written: target d(x)/d(t)")
    return call[1]


def read_rate(statement: Node, names: Names, generated: bool) -> Column:
    state, time = (names.input(_differential(each)) for each in statement.parts[:2])
    for column, node in zip((state, time), statement.parts, strict=False):
        if column.kind != "number" or column.header is None:
            raise node.fault(f"'{column.name}' must be a number that is read from a column")
    if generated or state == time:
        raise statement.fault("a rate needs a table of one input, measured over another")
    keys = blocks.read_block(blocks.entries(statement[2]), RATE_KEYS, names, "a rate")
    unit = state.unit.difference / time.unit.difference
    name = rate_name(statement)
    return Column(name.text, unit, rate=(state.name, time.name), place=name.place, **keys)


def check_targets(targets: Sequence[Column], statements: Sequence[Node]) -> None:
    """Several are all measured numbers, or all rates over one time."""
    first = targets[0]
    for target, statement in zip(targets[1:], statements[1:], strict=True):
        if {first.type, target.type} != {"number"}:
            message = "several targets must all be measured numbers"
            raise statement.fault(message, "give this one a spec of its own")
        if first.loss or target.loss:
            message = "a target with a likelihood is fitted alone"
            raise statement.fault(message, "give this one a spec of its own")
        if (first.rate or ("", ""))[1] != (target.rate or ("", ""))[1]:
            message = "several targets are all rates over the same input, or none is a rate"
            raise statement.fault(message)
