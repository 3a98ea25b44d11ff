"""For a spreadsheet, which has no infinity: the finite values that `predict` reaches through one.

A dose of 0 in 1 / (1 + k / dose) gives 0, as does an overflow in 1 / (1 + exp(x)). A spreadsheet
would stop at the inner step, so such a case is written out: IF(dose == 0, 0, ...).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.tree import Call, Expression, Number, Operator, Role, fold, names_in

IF = Operator("if", tuple((name, Role.FEAT) for name in ("condition", "then", "otherwise")))
_ZERO = Number(0.0)
_OVERFLOW = 709.78  # exp of more is too large for a double
_STEEP_POWER = 20  # from which ordinary values can overflow
_MOST_POLES = 4  # of one part: products double them, and each lengthens the formula
_ALWAYS_DEFINED = {op.ADD, op.SUBTRACT, op.MULTIPLY, op.NEGATE, op.MIN, op.MAX, op.ABS, op.SIGMOID}
_ALWAYS_DEFINED |= {op.SIN, op.COS, op.TANH, op.ATAN, *op.COMPARISONS, *op.LOGIC}


class _Case(NamedTuple):
    """A part's value on the rows that meet a condition. With an infinite value it is a pole."""

    where: Expression
    value: Expression


_Part = tuple[Expression, list[_Case]]


def with_limits(expression: Expression) -> Expression:
    """Follows one infinity at a time. Where two meet, the format's own error stands."""
    return fold(expression, lambda leaf: (leaf, list[_Case]()), _call)[0]


def _call(operator: Operator, parts: list[_Part]) -> _Part:
    call = operator(*(expression for expression, _ in parts))
    cases = list(_own_cases(call))
    for index, (_, poles) in enumerate(parts):
        cases += [case for pole in poles for case in _through(call, index, pole)]
    written: Expression = call
    poles = []
    for case in cases:
        if not isinstance(case.value, Number) or math.isfinite(case.value.value):
            written = IF(case.where, case.value, written)
        elif math.isinf(case.value.value):
            poles.append(case)
    return written, poles if len(poles) <= _MOST_POLES else []


def _own_cases(call: Call) -> Iterator[_Case]:
    operator, first, last = call.operator, call.arguments[0], call.arguments[-1]
    if operator == op.DIVIDE and names_in(last):
        yield from _signed(op.EQUAL(last, _ZERO), first, _sign_of_zero(last) * math.inf)
    elif not names_in(first):
        return
    elif operator == op.LOG:
        yield _Case(op.EQUAL(first, _ZERO), Number(-math.inf))
    elif operator in (op.EXP, op.SINH, op.COSH):
        yield _Case(op.GREATER(first, Number(_OVERFLOW)), Number(math.inf))
        if operator != op.EXP:
            yield _Case(op.LESS(first, Number(-_OVERFLOW)), _value_at(call, 0, -math.inf))
    elif operator == op.POWER and isinstance(last, Number):
        if abs(last.value) >= _STEEP_POWER:  # LibreOffice refuses an underflow too.
            reach = math.exp((_OVERFLOW - 2) / abs(last.value))
            small = op.AND(op.AT_LEAST(first, _ZERO), op.LESS(first, Number(1 / reach)))
            yield _Case(small, _value_at(call, 0, 0.0))
            yield _Case(op.GREATER(first, Number(reach)), _value_at(call, 0, math.inf))
        elif last.value < 0:
            yield _Case(op.EQUAL(first, _ZERO), Number(math.inf))


def _through(call: Call, index: int, pole: _Case) -> list[_Case]:
    """What a call gives where its argument at `index` is infinite."""
    assert isinstance(pole.value, Number)
    operator, where, infinity = call.operator, pole.where, pole.value.value
    others = [each for place, each in enumerate(call.arguments) if place != index]
    if not any(map(names_in, others)):
        return [_Case(where, _value_at(call, index, infinity))]
    # It has no value where the other argument has none.
    nought = op.MULTIPLY(_ZERO, op.total(_ZERO, *_fallible(others[0])))
    if operator == op.DIVIDE and index == 1:
        return [_Case(where, nought)]
    if operator in (op.MULTIPLY, op.DIVIDE):
        return _signed(where, others[0], infinity)
    if operator not in (op.ADD, op.SUBTRACT, op.MIN, op.MAX, *op.COMPARISONS):
        return []
    limit = _value_at(operator(_ZERO, _ZERO), index, infinity)
    if operator in (op.MIN, op.MAX) and limit == _ZERO:
        return [_Case(where, others[0])]
    return [_Case(op.AND(where, op.EQUAL(nought, _ZERO)), limit)]


def _fallible(part: Expression) -> list[Expression]:
    """The largest parts that may have no value, though their inputs have."""
    if not isinstance(part, Call):
        return []
    if part.operator not in _ALWAYS_DEFINED:
        return [part]
    return [each for argument in part.arguments for each in _fallible(argument)]


def _sign_of_zero(part: Expression) -> float:
    """Where x is 0, -2 * x is the zero below, and 1 over it the negative infinity."""
    match part:
        case Number(value):
            return math.copysign(1, value)
        case Call(op.NEGATE, (inner,)):
            return -_sign_of_zero(inner)
        case Call(op.MULTIPLY | op.DIVIDE, factors):
            return math.prod(map(_sign_of_zero, factors))
    return 1


def _signed(where: Expression, factor: Expression, infinity: float) -> list[_Case]:
    """An infinity times a factor."""
    if not names_in(factor):
        return [_Case(where, Number(infinity * float(compute(factor, {}))))]
    sides = (op.GREATER, infinity), (op.LESS, -infinity)
    return [_Case(op.AND(where, side(factor, _ZERO)), Number(value)) for side, value in sides]


def _value_at(call: Call, index: int, value: float) -> Number:
    arguments = (*call.arguments[:index], Number(value), *call.arguments[index + 1 :])
    return Number(float(compute(call.operator(*arguments), {})))
