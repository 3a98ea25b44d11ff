"""The value of one expression whose units have been lowered away."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.tree import Expression, Leaf, Level, Number, Operator, PerLevel, fold

Floats = NDArray[np.float64]
# A category's column holds text, with "" where it is missing; any other holds floats, with NaN.
Columns = Mapping[str, NDArray[Any]]
Library = Literal["numpy", "jax", "sympy"]
TILE = 50_000  # rows whose intermediate values and slopes are in memory at once


def apply(operator: Operator, arguments: list[Any], library: Library) -> Any:
    """An operator on values of one library. This is how all follows from a body."""
    if operator.body is not None:
        return compute(operator.body, operator.bind(arguments), library)
    return getattr(operator.kernel, library)(*arguments)


def compute(expression: Expression, values: Mapping[str, Any], library: Library = "numpy") -> Any:
    def leaf(node: Leaf) -> Any:
        if isinstance(node, Number):
            return node.value
        if isinstance(node, PerLevel):
            levels, numbers = map(np.array, zip(*node.values, strict=True))
            at = np.searchsorted(levels, values[node.name]).clip(max=len(levels) - 1)
            return np.where(levels[at] == values[node.name], numbers[at], np.nan)
        if isinstance(node, Level):
            labels = values[node.name]
            return np.where(labels == "", np.nan, labels == node.label)
        return values[node.name]

    with np.errstate(all="ignore"):
        return fold(expression, leaf, lambda each, arguments: apply(each, arguments, library))


def compute_rows(expression: Expression, columns: Columns, rows: int) -> Any:
    """As `compute`, a tile at a time where there are many rows."""
    if rows <= TILE:
        return compute(expression, columns)
    whole = {name: each for name, each in columns.items() if np.shape(each)[-1:] == (rows,)}

    def of_tile(start: int) -> Any:
        tile = {name: each[..., start : start + TILE] for name, each in whole.items()}
        return compute(expression, {**columns, **tile}) * np.ones(min(TILE, rows - start))

    return np.concatenate([of_tile(start) for start in range(0, rows, TILE)], axis=-1)
