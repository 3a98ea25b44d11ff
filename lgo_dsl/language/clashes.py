"""The wording of errors about units."""

from __future__ import annotations

from itertools import permutations
from typing import TYPE_CHECKING

from lgo_dsl.errors import Diagnostic, Edit, SpecError
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import UnitClash, is_unknown
from lgo_dsl.expression.tree import Expression, Number, Operator, Role, Variable, walk
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Column
from lgo_dsl.units.molar import differ_by_molar_mass
from lgo_dsl.units.traps import lacks_two_pi
from lgo_dsl.units.unit import ONE, Unit

if TYPE_CHECKING:
    from lgo_dsl.language.expressions import Checked

_VERBS = {op.ADD: "added", op.SUBTRACT: "subtracted"}
_IN_ONE_UNIT = ("sum", "difference", "comparison", "same")


def in_call(
    clash: UnitClash, operator: Operator, arguments: list[Checked], units: list[Unit], node: Node
) -> SpecError:
    labels = tuple(
        (argument.node.place, unit.describe())
        for argument, unit in zip(arguments, units, strict=True)
        if argument.node is not node and not is_unknown(unit)
    )
    culprit, rule = arguments[clash.index % len(arguments)], clash.operator
    if rule and rule.kernel and rule.kernel.rule in ("dimensionless", "power"):
        inner = "" if rule == operator else f", inside {operator.name},"
        what = "a fitted or irrational power" if rule == op.POWER else rule.name
        what = "an exponent" if rule == op.POWER and clash.index else what
        message = f"{what}{inner} needs a plain number, and gets {_describe(clash.found)}"
        hint = f"divide by a reference value, as in {_factor(culprit)} / 1 [{clash.found}]"
        hint = hint if rule == operator else "check the unit of each argument"
        labels = labels if inner else ((culprit.node.place, ""),)
        edits = () if inner or rule != operator else _divided(culprit.node, clash.found, node)
    else:
        is_own = rule == operator or (rule is None and len(units) == 2)
        first, second = units if is_own else (clash.wanted, clash.found)
        verb = _VERBS.get(rule or operator, "compared")
        message = f"{_describe(first)} and {_describe(second)} cannot be {verb}"
        message += "" if is_own else f" inside {operator.name}"
        hint, edits = (clash.reason, ()) if clash.reason else _mismatch_remedy(clash, arguments)
    return SpecError(Diagnostic(node.place, message, hint, labels, edits))


def wrong_unit(clash: UnitClash, node: Node, subject: str) -> SpecError:
    message = f"this is {_describe(clash.found)}, but {subject} is {_describe(clash.wanted)}"
    missing = clash.wanted / clash.found
    hint = f"a factor in [{missing}] is missing, or a declared unit is wrong"
    if node.kind in ("number", "unary") and clash.found == ONE and not clash.reason:
        hint = f"give it a unit, as in {_source(node)} [{clash.wanted}]"
        return node.fault(message, hint, *_given_unit(node, clash.wanted))
    return node.fault(message, clash.reason or hint)


def bare_number(node: Node, column: Column) -> SpecError:
    message = f"'{column.name}' is in [{column.unit}], so a number held against it needs a unit"
    hint = f"write {_source(node)} [{column.unit}]"
    return node.fault(message, hint, *_given_unit(node, column.unit))


def require_like(found: Unit, wanted: Unit, *sides: Expression) -> None:
    """rad/s is not Hz, unless a side has a plain or fitted number that could be the 2π."""
    numbers = (node for side in sides for node in walk(side) if isinstance(node, Number))
    computed = any(each.unit == ONE or is_unknown(each.unit) for each in numbers)
    if not computed and (reason := lacks_two_pi(found, wanted)):
        raise UnitClash(found, wanted, reason)


def require_like_arguments(operator: Operator, arguments: list[Checked]) -> None:
    """The same of the sides of a sum or comparison, and of a gate's argument and its Thr."""
    in_one_unit = operator.kernel and operator.kernel.rule in _IN_ONE_UNIT
    for (first, _), (second, role) in permutations(zip(arguments, operator.roles, strict=True), 2):
        if in_one_unit or role is Role.THR:
            units = second.measure.unit, first.measure.unit
            require_like(*units, first.expression, second.expression)


def refuse_added_temperature(operator: Operator, arguments: list[Checked]) -> None:
    """T + 5 [degC] would add 278.15 K, which nobody means."""
    if operator == op.ADD and all(each.measure.unit.offset for each in arguments):
        for each in reversed(arguments):
            if isinstance(each.expression, Number):
                change = f"[{each.measure.unit.difference}]"
                edits = (unit.replaced(change) for unit in each.node.descendants("unit"))
                message = "a temperature cannot be added to a temperature"
                raise each.node.fault(message, f"write the change in {change}", *edits)


def _given_unit(node: Node, unit: Unit) -> tuple[Edit, ...]:
    """Only digits take a unit; a const's name does not."""
    digits = node[1] if node.kind == "unary" else node
    is_bare = digits.kind == "number" and digits[1] is None and not is_unknown(unit)
    return (Edit.at(digits.end, f" [{unit}]"),) * is_bare


def _divided(argument: Node, unit: Unit, call: Node) -> tuple[Edit, ...]:
    before, after = ("(", ")") if argument.kind == "binary" else ("", "")
    after += f" / 1 [{unit}]"
    if call.kind != "call":  # A power binds tighter than the quotient.
        before, after = f"({before}", f"{after})"
    return () if is_unknown(unit) or unit.offset else argument.enclosed(before, after)


def _mismatch_remedy(clash: UnitClash, arguments: list[Checked]) -> tuple[str, tuple[Edit, ...]]:
    unit = clash.wanted if clash.found == ONE else clash.found
    for each in arguments:
        number = each.expression
        bare = isinstance(number, Number) and number.unit == ONE and not number.role
        if bare and ONE in (clash.found, clash.wanted):
            hint = f"the {_source(each.node)} needs a unit, as in {_source(each.node)} [{unit}]"
            return hint, _given_unit(each.node, unit)
    return _mismatch_hint(clash, arguments), ()


def _mismatch_hint(clash: UnitClash, arguments: list[Checked]) -> str:
    columns = [each.expression.name for each in arguments if isinstance(each.expression, Variable)]
    if columns and differ_by_molar_mass(clash.found, clash.wanted):
        return (
            f"a molar mass converts a number to the unit of '{columns[0]}'; "
            "declare it after the input, as in { molar_mass = 180.156 [g/mol] }"
        )
    if "AU" in (str(clash.found), str(clash.wanted)):
        return "[AU] may be absorbance or an arbitrary unit; the astronomical unit is [au]"
    return "both need the same dimension"


def _describe(unit: Unit) -> str:
    return "a fitted unit" if is_unknown(unit) else unit.describe()


def _source(node: Node) -> str:
    return node.place.text[node.place.column - 1 :][: node.place.length].strip()


def _factor(checked: Checked) -> str:
    text = _source(checked.node)
    return f"({text})" if checked.node.kind == "binary" else text
