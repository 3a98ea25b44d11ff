"""A target's `errors`: one of the built-in words, or a plugin's likelihood with its arguments."""

from dataclasses import replace

from lgo_dsl.errors import suggest
from lgo_dsl.expression.dimensions import UnitClash, learned_units
from lgo_dsl.expression.likelihood import Likelihood, flaw_of
from lgo_dsl.expression.tree import Call, Number
from lgo_dsl.language import blocks
from lgo_dsl.language.columns import value_in
from lgo_dsl.language.names import Names
from lgo_dsl.language.syntax import Node
from lgo_dsl.operators.plugins import BUILT_IN_ERRORS
from lgo_dsl.units.unit import ONE, Unit


def read_errors(values: Node, names: Names, unit: Unit) -> str | Call:
    """A likelihood is given as the loss of one row, with its numbers in the target's unit."""
    node = blocks.single(values)
    name, *arguments = node.parts if node.kind == "call" else (node,)
    word = name.text if name.kind in ("name", "string") else ""
    if word in BUILT_IN_ERRORS:
        if node is not name:
            raise node.fault(f"{word} takes no arguments", f"write: errors = {word}")
        return word
    if (likelihood := names.likelihoods.get(word)) is None:
        names.require_use_for(word, name)
        usages = [*BUILT_IN_ERRORS, *(each.usage for each in names.likelihoods.values())]
        hint = suggest(word, [*BUILT_IN_ERRORS, *names.likelihoods], "--plugin FILE.py adds others")
        raise name.fault(f"expected one of: {', '.join(usages)}", hint)
    given, units = _bound(likelihood, node, arguments), _units(likelihood, unit)
    loss = likelihood.at(
        *(
            _number(given[each], names, own, each)
            if each in given
            else Number(likelihood.defaults[each], own or ONE)
            for each, own in zip(likelihood.settings, units, strict=True)
        )
    )
    if flaw := flaw_of(loss):
        hint = f"{likelihood.usage}: {likelihood.operator.doc}".removesuffix(": ")
        raise node.fault(f"nothing can be fitted by this loss: {flaw}", hint)
    return loss


def _bound(likelihood: Likelihood, call: Node, arguments: list[Node]) -> dict[str, Node]:
    settings, usage, given = likelihood.settings, f"it is {likelihood.usage}", dict[str, Node]()
    for position, argument in enumerate(arguments):
        by_name = argument.kind == "keyword"
        if not by_name and position >= len(settings):
            raise argument.fault(f"{likelihood.name} takes no more arguments", usage)
        name = argument[0].text if by_name else settings[position]
        if name not in settings or name in given:
            fault = "is given twice" if name in given else f"is no argument of {likelihood.name}"
            raise argument.fault(f"'{name}' {fault}", usage)
        given[name] = argument[1] if by_name else argument
    for name in settings:
        if name not in given and name not in likelihood.defaults:
            raise call.fault(f"{likelihood.name} needs its argument {name}", usage)
    return given


def _units(likelihood: Likelihood, target: Unit) -> list[Unit | None]:
    """Of its fixed numbers; None if the body has no meaning in another unit."""
    probe = Unit.base("any", "any")
    try:
        units = learned_units(likelihood.operator, [probe, probe])[0][2:]
    except UnitClash:
        return [None] * len(likelihood.settings)
    return [target.difference ** dict(each.dimension).get("any", 0) for each in units]


def _number(node: Node, names: Names, unit: Unit | None, name: str) -> Number:
    """A temperature is taken as a difference, as a width among the residuals is."""
    if node.kind in ("range", "symbol", "string"):
        raise node.fault("expected a fixed number")
    number = blocks.quantity(node, names)
    if unit is None and number.unit != ONE:
        message = f"the loss does not say which unit {name} has"
        raise node.fault(message, "give a bare number; the loss sees the target in its own unit")
    number = replace(number, unit=number.unit.difference)
    return Number(value_in(number, unit or ONE, node, name), unit or ONE)
