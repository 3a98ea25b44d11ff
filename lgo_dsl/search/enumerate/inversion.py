"""Where an operator's argument must lie for its result to lie in an interval.

Intervals carry the rounding error along, which an exponential can enlarge a million times.
Inverting is a filter: it may let a wrong argument through, so every match is checked forward.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as el
from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.tree import Call, Expression, Operator, Variable, walk

ROUNDING = 1e-14


class Interval(NamedTuple):
    low: Floats
    high: Floats

    @property
    def possible(self) -> Any:
        """For each row of intervals, whether all hold some finite value."""
        return ((self.low <= self.high) & (self.low < np.inf) & (self.high > -np.inf)).all(axis=-1)

    def take(self, index: Any) -> "Interval":
        return Interval(self.low[index], self.high[index])


Inverse = Callable[[Interval, Any], Interval]  # from the result and the other argument


def _through(
    function: Callable[[Any, Any], Any], low: float = -np.inf, high: float = np.inf
) -> Inverse:
    """From a monotone inverse, and the range of the results that it takes."""

    def invert(result: Interval, other: Any) -> Interval:
        one, two = (function(np.clip(end, low, high), other) for end in result)
        least, most = np.minimum(one, two), np.maximum(one, two)
        unknown = np.isnan(least)
        if unknown.any():
            least, most = np.where(unknown, -np.inf, least), np.where(unknown, np.inf, most)
        outside = (result.high < low) | (result.low > high)
        least = np.where(outside, np.nan, least * (1 - ROUNDING * np.sign(least)))
        return Interval(least, most * (1 + ROUNDING * np.sign(most)))

    return invert


def _unary(function: Callable[[Any], Any], *results: float) -> tuple[Inverse]:
    return (_through(lambda result, _: function(result), *results),)


def _denominator(result: Interval, numerator: Any) -> Interval:
    spans_zero = (result.low <= 0) & (result.high >= 0)
    low, high = _through(lambda quotient, above: above / quotient)(result, numerator)
    return Interval(np.where(spans_zero, -np.inf, low), np.where(spans_zero, np.inf, high))


_ELEMENTARY: dict[Operator, tuple[Inverse, ...]] = {
    el.ADD: (_through(np.subtract),) * 2,
    el.SUBTRACT: (_through(np.add), _through(lambda result, left: left - result)),
    el.MULTIPLY: (_through(np.divide),) * 2,
    el.DIVIDE: (_through(np.multiply), _denominator),
    el.POWER: (
        _through(lambda result, exponent: result ** (1 / np.asarray(exponent)), 0),
        _through(lambda result, base: np.log(result) / np.log(base), 0),
    ),
    el.NEGATE: _unary(np.negative),
    el.SQRT: _unary(np.square, 0),
    el.EXP: _unary(np.log, 0),
    el.LOG: _unary(np.exp),
    el.SINH: _unary(np.arcsinh),
    el.TANH: _unary(np.arctanh, -1, 1),
    el.SIGMOID: _unary(lambda result: np.log(result / (1 - result)), 0, 1),
    el.ASIN: _unary(np.sin, -np.pi / 2, np.pi / 2),
    el.ACOS: _unary(np.cos, 0, np.pi),
    el.ATAN: _unary(np.tan, -np.pi / 2, np.pi / 2),
}


def inverse(operator: Operator, position: int) -> Inverse | None:
    """Declared, or derived from a body that reads the argument once, through invertible steps."""
    if operator.inverses:
        declared, unary = operator.inverses[position], len(operator.roles) == 1
        order = slice(1) if unary else slice(None, None, -1 if position else 1)
        return _through(lambda *given: declared(*given[order]))
    if operator.body is None:
        return _ELEMENTARY[operator][position] if operator in _ELEMENTARY else None
    names = [name for name, _ in operator.parameters]
    steps = _path(operator.body, Variable(names.pop(position)))
    if steps is None:
        return None

    def invert(result: Interval, other: Any) -> Interval:
        for step, beside in steps:
            known = None if beside is None else compute(beside, dict.fromkeys(names, other))
            result = step(result, known)
        return result

    return invert


def _path(body: Expression, unknown: Variable) -> list[tuple[Inverse, Expression | None]] | None:
    """From the top of a body down to the unknown: each inverse, and the other argument there."""
    if list(walk(body)).count(unknown) != 1:
        return None
    steps: list[tuple[Inverse, Expression | None]] = []
    while isinstance(body, Call):
        arguments = list(body.arguments)
        position = next(index for index, each in enumerate(arguments) if unknown in walk(each))
        if len(arguments) > 2 or (step := inverse(body.operator, position)) is None:
            return None
        body = arguments.pop(position)
        steps.append((step, arguments[0] if arguments else None))
    return steps
