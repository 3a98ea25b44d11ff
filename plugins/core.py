"""Arithmetic, the elementary functions and the quantile loss. Every spec has them."""

from lgo_dsl.plugin import (
    Feat,
    absolute,
    acos,
    add,
    asin,
    atan,
    cos,
    cosh,
    divide,
    exp,
    likelihood,
    log,
    maximum,
    minimum,
    multiply,
    power,
    sigmoid,
    sin,
    sinh,
    sqrt,
    subtract,
    tan,
    tanh,
)

__all__ = [
    "absolute",
    "acos",
    "add",
    "asin",
    "atan",
    "cos",
    "cosh",
    "divide",
    "exp",
    "log",
    "maximum",
    "minimum",
    "multiply",
    "power",
    "quantile",
    "sigmoid",
    "sin",
    "sinh",
    "sqrt",
    "subtract",
    "tan",
    "tanh",
]


@likelihood
def quantile(observed: Feat, predicted: Feat, level: Feat) -> Feat:
    """The value below which this share of the rows lies; the level is between 0 and 1."""
    residual = observed - predicted
    return maximum(level * residual, (level - 1) * residual)
