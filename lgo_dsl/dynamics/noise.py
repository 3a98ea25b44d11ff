"""How a state's errors of measurement grow with its size."""

from typing import NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.select.noise import STRONG_EVIDENCE, Errors

PRECISION = 1e-6  # of a state's size: a smaller error may be the solver's own
# Under relative errors, the shares of a state's size below which its errors may stop shrinking.
FLOORS = np.array([0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4])
FLOOR_AT_ZERO = 0.01  # the least, for a state that reaches 0
TAILS = 4.0  # degrees of freedom, so that a few rows which a curve misses do not decide
MEDIAN_SQUARE = 0.455  # of a standard normal


class Spread(NamedTuple):
    """Each row's variance, but for a factor."""

    shape: Floats
    relative: bool


def spread_of(squares: Floats, values: Floats, errors: Errors) -> Spread:
    """From squared errors, NaN where there is none, and the values that the rows truly have."""
    size, known = float(np.sqrt(np.mean(values**2))) or 1.0, ~np.isnan(squares)
    constant = Spread(np.full(len(values), size**2), False)
    if errors == "constant" or not known.any():
        return constant

    def length(spread: Spread) -> float:
        variances = typical_variances(squares, spread.shape)[known]
        misfit = (TAILS + 1) * np.log1p(squares[known] / variances / TAILS)
        return float((np.log(variances) + misfit).sum() / 2) + STRONG_EVIDENCE * spread.relative

    floors = FLOORS[FLOORS >= FLOOR_AT_ZERO] if values.min() <= 0 <= values.max() else FLOORS
    if errors == "relative":
        return Spread(values**2 + (floors[-1] * size) ** 2, True)
    relative = (Spread(values**2 + (floor * size) ** 2, True) for floor in floors)
    return min([constant, *relative], key=length)


def typical_variances(squares: Floats, shape: Floats) -> Floats:
    ratios = (squares / shape)[~np.isnan(squares)]
    factor = np.median(ratios) / MEDIAN_SQUARE if len(ratios) else 1.0
    return max(factor, PRECISION**2) * shape
