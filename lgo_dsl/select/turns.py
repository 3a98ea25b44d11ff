"""Of two curves that fit alike, the one that does nothing new beyond the rows is the likelier."""

import numpy as np

from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, names_in
from lgo_dsl.fit.problem import Problem

UNSEEN_TURN_NATS = 3.0
_SHARES = np.linspace(-0.5, 1.5, 81)  # of an input's range


def has_unseen_turn(expression: Expression, problem: Problem) -> bool:
    """Whether it keeps one direction along an input, and turns at the rows' edge or soon after."""
    names, count = names_in(expression), len(_SHARES)
    columns = {name: problem.columns[name] for name in names}
    middle = {
        name: np.full(count, np.median(values) if name in problem.units else values[0])
        for name, values in columns.items()
    }
    for name in (each for each in names if each in problem.units):
        low, high = columns[name].min(), columns[name].max()
        is_wide = 0 < 10 * low < high
        line = low * (high / low) ** _SHARES if is_wide else low + (high - low) * _SHARES
        rows = middle | {name: np.where((line > 0) | (low < 0), line, np.nan)}
        steps = np.diff(evaluate(expression, rows, problem.units, problem.target_unit, count))
        turns = _SHARES[1:-1][np.sign(steps[1:]) * np.sign(steps[:-1]) < 0]
        if len(turns) and not (np.abs(turns - 0.5) < 0.45).any():
            return True
    return False
