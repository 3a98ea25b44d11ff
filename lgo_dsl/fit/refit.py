"""A few steps for an equation that is nearly fitted."""

from dataclasses import replace

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Expression, Number, map_numbers, walk
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import parameterised


def refit(expression: Expression, problem: Problem, steps: int = 30) -> Expression:
    """The same tree, with the same names and roles, and new values for its learned numbers."""
    named = parameterised(expression, problem.units).equation
    rows = problem.columns, problem.units, problem.target_unit, problem.family
    adjustable = Adjustable(named, *rows)
    fitted = adjustable.at(adjustable.fit(adjustable.start, steps=steps)[0])
    values = (node.value for node in walk(fitted) if isinstance(node, Number))
    return map_numbers(expression, lambda number: replace(number, value=next(values)))


def slopes_of(expression: Expression, problem: Problem) -> Floats:
    """By each learned number: (numbers, rows)."""
    named = parameterised(expression, problem.units).equation
    rows = problem.columns, problem.units, problem.target_unit, problem.family
    adjustable = Adjustable(named, *rows)
    return adjustable.slopes(adjustable.start)
