"""From an expression with units to plain arithmetic on the columns as they are stored."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lgo_dsl.expression.compute import Columns, Floats, compute_rows
from lgo_dsl.expression.dimensions import Measure, fixed_value, measure_of, signature, unit_of
from lgo_dsl.expression.elementary import ADD, MULTIPLY, SUBTRACT
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Leaf,
    Number,
    Operator,
    expand,
    fold,
    freeze,
    names_in,
    walk,
)
from lgo_dsl.units.unit import ONE, Unit, conversion, convert

_Lowered = tuple[Expression, Measure]


def lower(expression: Expression, units: Mapping[str, Unit], result: Unit) -> Expression:
    """Inline every body and write out every conversion, so that the value is in `result`.

    A learned number keeps its value, in its own unit, so it can be fitted in the lowered form.
    """

    def leaf(node: Leaf) -> _Lowered:
        bare = replace(node, unit=ONE) if isinstance(node, Number) else node
        return bare, measure_of(node, units)

    def call(operator: Operator, arguments: list[_Lowered]) -> _Lowered:
        assert operator.kernel is not None
        measures = [measure for _, measure in arguments]
        wanted, unit = signature(operator.kernel.rule, measures)
        converted = map(_convert, arguments, wanted)
        return operator(*converted), Measure(unit, fixed_value(operator, measures))

    return _convert(fold(expand(expression), leaf, call), result)


def _convert(lowered: _Lowered, target: Unit) -> Expression:
    expression, source = lowered[0], lowered[1].unit
    factor, shift = conversion(source, target)
    if factor == 1 and shift == 0:
        return expression
    if isinstance(expression, Number) and not expression.role:
        return Number(convert(expression.value, source, target))
    if factor != 1:
        expression = MULTIPLY(Number(factor), expression)
    if shift:
        expression = (ADD if shift > 0 else SUBTRACT)(expression, Number(abs(shift)))
    return expression


def taken_in_kelvin(expression: Expression, units: Mapping[str, Unit]) -> list[str]:
    """The inputs in degC or degF that enter a product, power or function."""
    if not any(unit.offset for unit in units.values()):
        return []
    names = (
        name
        for call in walk(expand(expression))
        if isinstance(call, Call) and call.operator.kernel
        if call.operator.kernel.rule not in ("sum", "difference", "comparison", "same")
        for argument in call.arguments
        if unit_of(argument, units).offset
        for name in names_in(argument)
        if name in units and units[name].offset
    )
    return list(dict.fromkeys(names))


def evaluate(
    expression: Expression, columns: Columns, units: Mapping[str, Unit], result: Unit, rows: int
) -> Floats:
    """An expression's value on each row, in `result`; NaN where it is not finite and real."""
    values = compute_rows(lower(freeze(expression), units, result), columns, rows)
    return np.where(np.isfinite(values), values, np.full(rows, np.nan))
