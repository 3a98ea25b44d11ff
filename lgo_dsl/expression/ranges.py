"""Interval arithmetic: bounds on a unitless expression and on one slope, over many boxes at once.

The bounds may be too wide, and never too narrow but for rounding. What is unknown is unbounded.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import apply, compute
from lgo_dsl.expression.tree import Expression, Leaf, Operator, Variable, fold


class Span(NamedTuple):
    low: Any
    high: Any


class Bounds(NamedTuple):
    value: Span
    slope: Span


ANY, ZERO, UNIT = Span(-np.inf, np.inf), Span(0.0, 0.0), Span(1.0, 1.0)
_RISING = (op.SQRT, op.EXP, op.LOG, op.ASIN, op.ATAN, op.SINH, op.TANH, op.SIGMOID)


@np.errstate(all="ignore")
def bounds(lowered: Expression, boxes: Mapping[str, Any], by: str | None = None) -> Bounds:
    """`boxes` has a Span for each number that is read, and labels for each category."""

    def leaf(node: Leaf) -> Bounds:
        if isinstance(node, Variable):
            return Bounds(boxes[node.name], UNIT if node.name == by else ZERO)
        value = compute(node, boxes)
        return Bounds(Span(value, value), ZERO)

    def call(operator: Operator, parts: list[Bounds]) -> Bounds:
        values = [part.value for part in parts]
        value, slope = _known(_value(operator, *values)), ZERO
        for part, factor in zip(parts, _partials(operator, value, *values), strict=True):
            slope = slope if part.slope is ZERO else _plus(slope, _times(part.slope, factor()))
        return Bounds(value, slope if slope is ZERO else _known(slope))

    return fold(lowered, leaf, call)


def _value(operator: Operator, x: Span, y: Span = ZERO) -> Span:
    if operator in _RISING or operator in (op.ACOS, op.NEGATE, op.NOT):
        return _between(*(apply(operator, [end], "numpy") for end in x))
    if operator in op.ORDERINGS:
        pairs = (x.low, y.high), (x.high, y.low)
        return _between(*(apply(operator, list(pair), "numpy") for pair in pairs))
    match operator:
        case op.ADD | op.MIN | op.MAX | op.OR:
            return Span(*(apply(operator, list(ends), "numpy") for ends in zip(x, y, strict=True)))
        case op.SUBTRACT:
            return Span(x.low - y.high, x.high - y.low)
        case op.MULTIPLY | op.AND:
            return _times(x, y)
        case op.DIVIDE:
            return _times(x, _power(y, -1.0))
        case op.POWER if np.ndim(y.low) == 0 and y.low == y.high:
            return _power(x, float(y.low))
        case op.POWER:
            return _value(op.EXP, _times(y, _known(_value(op.LOG, x))))
        case op.ABS:
            return Span(np.maximum(np.maximum(x.low, -x.high), 0), np.maximum(-x.low, x.high))
        case op.COSH:
            return Span(*map(np.cosh, _value(op.ABS, x)))
        case op.SIN | op.COS:
            return _sine(x if operator == op.SIN else _plus(x, Span(np.pi / 2, np.pi / 2)))
        case op.EQUAL | op.UNEQUAL:
            may, must = _overlap(x, y), (x.low == y.high) & (x.high == y.low)
            return (
                Span(1.0 * must, 1.0 * may) if operator == op.EQUAL else Span(1.0 - may, 1.0 - must)
            )
    return ANY


def _partials(operator: Operator, z: Span, x: Span, y: Span = ZERO) -> list[Callable[[], Span]]:
    """By each argument, computed only if needed. A step is a slope without limit."""

    def jump(sign: float) -> Span:
        return _between(0.0, np.where(z.low < z.high, sign * np.inf, 0))

    def less(one: Span, other: Span) -> Span:
        return _value(op.SUBTRACT, one, other)

    first, second = (x, y) if operator == op.MAX else (y, x)
    rises = 1 if op.ORDERINGS.get(operator) == "above" else -1
    rules: dict[Operator, list[Callable[[], Span]]] = {
        op.ADD: [lambda: UNIT, lambda: UNIT],
        op.SUBTRACT: [lambda: UNIT, lambda: Span(-1.0, -1.0)],
        **{each: [lambda: Span(-1.0, -1.0)] for each in (op.NEGATE, op.NOT)},
        **{each: [lambda: y, lambda: x] for each in (op.MULTIPLY, op.AND)},
        op.OR: [lambda: less(UNIT, y), lambda: less(UNIT, x)],
        op.DIVIDE: [lambda: _power(y, -1.0), lambda: less(ZERO, _times(x, _power(y, -2.0)))],
        op.POWER: [
            lambda: _times(y, _known(_value(op.POWER, x, less(y, UNIT)))),
            lambda: _times(z, _known(_value(op.LOG, x))),
        ],
        op.SQRT: [lambda: _power(_plus(z, z), -1.0)],
        op.EXP: [lambda: z],
        op.LOG: [lambda: _power(x, -1.0)],
        op.ABS: [lambda: Span(np.where(x.low < 0, -1.0, 1), np.where(x.high > 0, 1.0, -1))],
        op.SIN: [lambda: _value(op.COS, x)],
        op.COS: [lambda: less(ZERO, _sine(x))],
        op.ATAN: [lambda: _power(_plus(UNIT, _power(x, 2.0)), -1.0)],
        op.SINH: [lambda: _value(op.COSH, x)],
        op.COSH: [lambda: _value(op.SINH, x)],
        op.TANH: [lambda: less(UNIT, _power(z, 2.0))],
        op.SIGMOID: [lambda: _times(z, less(UNIT, z))],
        **{each: [lambda: jump(rises), lambda: jump(-rises)] for each in op.ORDERINGS},
        **{
            each: [
                lambda: _value(op.AT_LEAST, first, second),
                lambda: _value(op.LESS, first, second),
            ]
            for each in (op.MIN, op.MAX)
        },
    }
    return rules.get(operator, [lambda: ANY] * len(operator.roles))


def _known(span: Span) -> Span:
    """A NaN at either end says that part of the box lies outside a function's domain."""
    failed = np.isnan(span.low) | np.isnan(span.high)
    if not failed.any():
        return span
    return Span(np.where(failed, -np.inf, span.low), np.where(failed, np.inf, span.high))


def _between(one: Any, other: Any) -> Span:
    return Span(np.minimum(one, other), np.maximum(one, other))


def _overlap(x: Span, y: Span) -> Any:
    return (x.low <= y.high) & (y.low <= x.high)


def _plus(x: Span, y: Span) -> Span:
    return Span(x.low + y.low, x.high + y.high)


def _times(x: Span, y: Span) -> Span:
    products = [np.where((a == 0) | (b == 0), 0, np.multiply(a, b)) for a in x for b in y]
    return Span(reduce(np.minimum, products), reduce(np.maximum, products))


def _power(x: Span, exponent: float) -> Span:
    x = _value(op.ABS, x) if exponent % 2 == 0 else x
    span = _between(*(np.power(np.asarray(end, float) + 0.0, exponent) for end in x))
    has_pole = (exponent < 0) & (x.low < 0) & (x.high >= 0)
    return Span(np.where(has_pole, -np.inf, span.low), np.where(has_pole, np.inf, span.high))


def _sine(x: Span) -> Span:
    def holds(angle: float) -> Any:
        return np.floor((x.high - angle) / (2 * np.pi)) >= np.ceil((x.low - angle) / (2 * np.pi))

    ends = _between(np.sin(x.low), np.sin(x.high))
    return Span(np.where(holds(-np.pi / 2), -1, ends.low), np.where(holds(np.pi / 2), 1, ends.high))
