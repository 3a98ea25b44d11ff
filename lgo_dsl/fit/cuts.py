"""Learned thresholds in comparisons, where the loss is flat and a gradient finds nothing."""

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns, Floats, compute, compute_rows
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Number,
    Operator,
    fold,
    learned_in,
    names_in,
    walk,
)
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import System, with_values


def softened(lowered: Expression, columns: Columns, width: float) -> Expression:
    """Each comparison that holds a learned number as a sigmoid, `width` deviations wide."""

    def soften(operator: Operator, arguments: list[Expression]) -> Expression:
        call = operator(*arguments)
        known = [each for each in arguments if names_in(each) and not learned_in(each)]
        if operator not in op.ORDERINGS or not learned_in(call):
            return call
        known = known or [Number(1.0)]
        spread = float(np.nanstd(compute(known[0], columns))) or 1.0
        high, low = arguments if op.ORDERINGS[operator] == "above" else arguments[::-1]
        return op.SIGMOID(op.DIVIDE(op.SUBTRACT(high, low), Number(width * spread)))

    return fold(lowered, lambda leaf: leaf, soften)


def place_steps(system: System, lowered: Expression, problem: Problem) -> System:
    """Move each step's threshold to its best gap between rows, with all else held."""
    placed = dict(zip(system.names, system.point.tolist(), strict=True))
    bounds = {each.name: each.bounds for each in system.parameters}

    def errors(name: str, value: float) -> Floats:
        moved = with_values(lowered, placed | {name: value})
        eta = compute_rows(moved, problem.columns, problem.rows)
        with np.errstate(all="ignore"):
            return np.nan_to_num(problem.family.deviances(eta), nan=1e300)

    for name, argument in dict.fromkeys(steps_in(lowered)):
        values = compute(with_values(argument, placed), problem.columns)
        order = np.argsort(values)
        values, (low, high) = values[order], bounds[name]
        middles = (values[:-1] + values[1:]) / 2
        allowed = (values[:-1] < values[1:]) & (middles >= low) & (middles <= high)
        if not allowed.any():
            continue
        # Each row's error is one of two, as the threshold is above it or below it.
        change = errors(name, 2 * abs(values).max() + 1) - errors(name, -2 * abs(values).max() - 1)
        best = float(middles[allowed][np.cumsum(change[order])[:-1][allowed].argmin()])
        if errors(name, best).sum() <= errors(name, placed[name]).sum() * (1 + 1e-12):
            placed[name] = best
    return system.at(np.array(list(placed.values())))


def steps_in(lowered: Expression) -> list[tuple[str, Expression]]:
    """Each learned threshold's name, with what it is compared with."""
    return [
        (cut.name, argument)
        for call in walk(lowered)
        if isinstance(call, Call) and call.operator in op.ORDERINGS
        for argument, cut in (call.arguments, call.arguments[::-1])
        if isinstance(cut, Number) and cut.role and cut.name and names_in(argument)
    ]
