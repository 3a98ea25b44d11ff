"""An expression that can be typed into a calculator: every conversion of units is written out.

The result keeps its units and its value as a formula. With its units passed over, and each input
taken as the number in its column, it gives the same value again.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import Measure, fixed_value, measure_of, signature
from lgo_dsl.expression.terms import Signed, is_literal, plain_signs, sum_of, terms_of
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Leaf,
    Number,
    Operator,
    Role,
    expand,
    fold,
    freeze,
    map_numbers,
    substitute,
)
from lgo_dsl.units.unit import Unit, conversion, convert

# Absolute zero on the two scales, each with no slack for rounding: people know these digits.
ABSOLUTE_ZEROS = {sign * degrees: 0.0 for degrees in (273.15, 459.67) for sign in (1, -1)}


class _Converted(NamedTuple):
    expression: Expression
    measure: Measure  # its unit is that of the number which a calculator gives


def for_calculator(expression: Expression, units: Mapping[str, Unit], result: Unit) -> Expression:
    def leaf(node: Leaf) -> _Converted:
        return _Converted(node, measure_of(node, units))

    return plain_signs(_into(fold(freeze(expression), leaf, _call), result).expression)


def _call(operator: Operator, parts: list[_Converted]) -> _Converted:
    if operator.kernel is None:
        return _call_of_body(operator, parts)
    match operator, parts[0].expression:
        case op.NEGATE, Number(value, unit) as number if is_literal(number) and not unit.offset:
            negated = replace(number, value=-value)  # -0.3, and not -(0.3)
            return _Converted(negated, measure_of(negated, {}))
    rule = operator.kernel.rule
    if rule == "power" or isinstance(rule, tuple):  # Degrees keep their size, from absolute zero.
        parts = [_into(part, part.measure.unit.difference) for part in parts]
    measures = [part.measure for part in parts]
    wanted, unit = signature(rule, measures)
    arguments = (part.expression for part in map(_into, parts, wanted))
    return _Converted(operator(*arguments), Measure(unit, fixed_value(operator, measures)))


def _call_of_body(operator: Operator, parts: list[_Converted]) -> _Converted:
    """An operator keeps its name where its body, as it is printed, needs no conversion."""
    assert operator.body is not None
    body = expand(operator.body)

    def written_out(given: list[_Converted]) -> _Converted:
        bound = operator.bind(given)

        def leaf(node: Leaf) -> _Converted:
            if isinstance(node, Number):
                return _Converted(node, measure_of(node, {}))
            return bound[node.name]

        return fold(body, leaf, _call)

    for given in (parts, _with_cuts_converted(operator, parts)):
        arguments, whole = [part.expression for part in given], written_out(given)
        if _digits(whole.expression) == _digits(substitute(body, operator.bind(arguments))):
            return _Converted(operator(*arguments), whole.measure)
    return written_out(parts)


def _with_cuts_converted(operator: Operator, parts: list[_Converted]) -> list[_Converted]:
    """Thresholds in the unit of the first argument, and steepnesses in its inverse."""
    unit = parts[0].measure.unit
    wanted = {Role.THR: unit, Role.POS: unit.difference**-1}
    return [
        _into(part, wanted[role])
        if role in wanted and wanted[role].dimension == part.measure.unit.dimension
        else part
        for role, part in zip(operator.roles, parts, strict=True)
    ]


def _digits(expression: Expression) -> Expression:
    """What is typed of an expression."""
    return map_numbers(expression, lambda number: Number(number.value))


def _into(part: _Converted, target: Unit) -> _Converted:
    expression, source = part.expression, part.measure.unit
    factor, shift = conversion(source, target)
    if factor == 1 and not shift:
        return _Converted(expression, Measure(target, part.measure.value))
    if isinstance(expression, Number):
        value = convert(expression.value, source, target)
        return _Converted(Number(value, target), Measure(target, value))
    if source.offset:
        degrees = 0.0 if target.offset else conversion(source, source.difference)[1]
        expression = _shifted(expression, degrees, -1, source)
    if factor != 1:
        expression = _scaled(expression, factor, target.difference / source.difference)
    if target.offset:
        expression = _shifted(expression, shift, 1, target)
    return _Converted(expression, Measure(target))


def _shifted(expression: Expression, degrees: float, zeros: int, scale: Unit) -> Expression:
    """A sum plus some degrees, with the zero of a temperature scale added (1) or taken off (-1).

    Its own constants join those degrees, at the place of the first.
    """
    terms, place = list[Signed](), None
    for sign, term in terms_of(expression):
        if isinstance(term, Number) and is_literal(term):
            degrees, zeros = degrees + sign * term.value, zeros + sign * bool(term.unit.offset)
            place = len(terms) if place is None else place
        else:
            terms.append((sign, term))
    degrees = round(degrees, 11)
    if zeros == 1 and (place == 0 or (place is None and degrees < 0)):
        return sum_of([(1, Number(degrees, scale)), *terms])
    if abs(zeros) == 1:
        return sum_of([*terms, (zeros, Number(zeros * degrees, scale))])
    signs = [1 if zeros > 0 else -1] * abs(zeros)
    terms += [(sign, Number(0.0, scale)) for sign in signs]
    if degrees or not terms:
        terms.insert(len(terms) if place is None else place, (1, Number(degrees, scale.difference)))
    return sum_of(terms)


def _scaled(expression: Expression, factor: float, unit: Unit) -> Expression:
    """Times a factor whose unit makes it 1. A coefficient takes it in, where there is one."""
    if (absorbed := _absorbed(expression, factor, unit)) is not None:
        return absorbed
    match expression:
        case Call(op.MULTIPLY | op.DIVIDE as operator, (first, second)):
            return operator(_scaled(first, factor, unit), second)
        case Call(op.ADD | op.SUBTRACT):
            terms = terms_of(expression)
            bare = [term for _, term in terms if _absorbed(term, factor, unit) is None]
            has_zero = any(isinstance(term, Number) and term.unit.offset for term in bare)
            if 2 * len(bare) <= len(terms) and not has_zero:
                return sum_of((sign, _scaled(term, factor, unit)) for sign, term in terms)
    return op.MULTIPLY(Number(factor, unit), expression)


def _absorbed(expression: Expression, factor: float, unit: Unit) -> Expression | None:
    match expression:
        case Number(value, own) if is_literal(expression) and not own.offset:
            return Number(float(f"{value * factor:.14g}"), own * unit) if value else expression
        case Call(op.NEGATE, (inner,)) if inner_scaled := _absorbed(inner, factor, unit):
            return op.NEGATE(inner_scaled)
        case Call(op.MULTIPLY | op.DIVIDE as operator, (first, second)):
            if not _is_of_the_law(first) and (left := _absorbed(first, factor, unit)):
                return operator(left, second)
            power = 1 if operator == op.MULTIPLY else -1
            right = (
                None if _is_of_the_law(second) else _absorbed(second, factor**power, unit**power)
            )
            return right and operator(first, right)
        case Call(op.ADD | op.SUBTRACT | op.MIN | op.MAX as operator, (first, second)):
            left, right = (_absorbed(each, factor, unit) for each in (first, second))
            return left and right and operator(left, right)
    return None


def _is_of_the_law(factor: Expression) -> bool:
    """A plain whole number or half, as in m * v^2 / 2, is one that a reader looks for."""
    return isinstance(factor, Number) and not factor.unit.factors and 2 * factor.value % 1 == 0
