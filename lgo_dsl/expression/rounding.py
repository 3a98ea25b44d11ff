"""As few digits as an equation's accuracy needs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from lgo_dsl.expression.terms import is_literal
from lgo_dsl.expression.tree import Expression, Number, map_numbers, walk

LEAST_DIGITS = 4
MOST_TRIED = 50  # numbers that are shortened one by one, each at the cost of an evaluation or two


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def within(value: float, slack: float, least: int = LEAST_DIGITS) -> float:
    """The value with the fewest digits that stay within `slack` of it."""
    shorter = (significant(value, digits) for digits in range(least, 17))
    return next((each for each in shorter if abs(each - value) <= slack), value)


def roundest(near: float, is_allowed: Callable[[float], bool]) -> float:
    """0, or else the nearest allowed multiple of the coarsest of ..., 50, 10, 5, 1, 0.5, ..."""
    if not near or is_allowed(0.0):
        return 0.0
    top = math.floor(math.log10(abs(near))) + 1
    for power in range(top, top - 16, -1):
        for step in (10, 5):
            below = math.floor(near / float(f"{step}e{power - 1}"))
            tried = (float(f"{step * count}e{power - 1}") for count in (below, below + 1))
            if allowed := list(filter(is_allowed, tried)):
                return min(allowed, key=lambda each: abs(each - near))
    return near


def roundings(
    expression: Expression, is_close: Callable[[Expression], bool], least: Callable[[Number], int]
) -> dict[float, float]:
    """For the size of each number, that size with as few digits as keep the expression close."""
    floors: dict[float, int] = {}
    for node in walk(expression):
        if isinstance(node, Number) and is_literal(node):
            floors[abs(node.value)] = max(least(node), floors.get(abs(node.value), 1))
    for digits in range(min(floors.values(), default=17), 18):
        short = {value: significant(value, max(digits, floor)) for value, floor in floors.items()}
        if is_close(rewritten(expression, short)):
            break
    for value, floor in floors.items() if len(floors) <= MOST_TRIED else ():
        for fewer in range(digits - 1, floor - 1, -1):
            trial = short | {value: significant(value, fewer)}
            if trial != short and not is_close(rewritten(expression, trial)):
                break
            short = trial
    return short


def rewritten(expression: Expression, sizes: Mapping[float, float]) -> Expression:
    """With other sizes for those numbers that are written as digits. Signs stay."""

    def changed(number: Number) -> Number:
        size = sizes.get(abs(number.value)) if is_literal(number) else None
        return number if size is None else replace(number, value=math.copysign(size, number.value))

    return map_numbers(expression, changed)


def rounded(
    expression: Expression, is_close: Callable[[Expression], bool], least: int
) -> Expression:
    """With the same number of digits throughout."""
    for digits in range(least, 17):
        numbers = (node.value for node in walk(expression) if isinstance(node, Number))
        shorter = rewritten(expression, {abs(v): significant(abs(v), digits) for v in numbers})
        if is_close(shorter):
            return shorter
    return expression
