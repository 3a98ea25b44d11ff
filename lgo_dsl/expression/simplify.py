"""A shorter form of an expression, where that changes nothing on the rows."""

from collections.abc import Mapping

import numpy as np

from lgo_dsl.expression.compute import Columns
from lgo_dsl.expression.dimensions import Inference, UnitClash
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import (
    Expression,
    walk,
)
from lgo_dsl.units.unit import Unit

MAX_NODES = 300


def simplify(
    expression: Expression, columns: Columns, units: Mapping[str, Unit], result: Unit, rows: int
) -> Expression:
    """The smallest form found that passes the unit checker and agrees on every row."""
    from lgo_dsl.expression.rewriting import NoWayBack, Rewriter  # SymPy loads slowly.

    if sum(1 for _ in walk(expression)) > MAX_NODES:
        return expression
    try:
        shorter = Rewriter(columns, units).shortest(expression)
        inference = Inference()
        inference.equate(inference.infer(shorter, units).unit, result)
    except (NoWayBack, UnitClash, ArithmeticError):
        return expression
    if size(shorter) >= size(expression):
        return expression
    before, after = (evaluate(each, columns, units, result, rows) for each in (expression, shorter))
    slack = 1e-10 * np.nanmax(np.abs(before), initial=0)
    return shorter if np.allclose(after, before, 1e-9, slack, equal_nan=True) else expression
