"""Regression on given columns, in any family."""

from typing import NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family

NEWTON_STEPS = 60


class Regression(NamedTuple):
    coefficients: Floats
    fitted: Floats
    deviance: float  # without any penalty


def regress(
    family: Family,
    columns: Floats,
    ridge: Floats | float = 0.0,
    near: Floats | None = None,
    offset: Floats | float = 0.0,
    tolerance: float = 1e-7,
) -> Regression:
    """`columns` is (terms, rows), and may be redundant. A squared coefficient costs `ridge`.

    `near` are values from which Newton's method starts.
    """
    ridge, is_direct = ridge + np.zeros(len(columns)), family.is_least_squares

    def step(weights: Floats, pull: Floats) -> Floats:
        return solve((columns * weights) @ columns.T + np.diag(ridge), pull)

    def at(coefficients: Floats) -> tuple[float, Regression]:
        fitted = offset + coefficients @ columns
        found = Regression(coefficients, fitted, family.deviance(fitted))
        return found.deviance + float(ridge @ coefficients**2), found

    plain, tried = np.full(len(family.target), family.baseline), []
    for start in [plain] if near is None or is_direct else [near, plain]:
        weights, residual = family.working(start)
        tried.append(at(step(weights, columns @ (weights * (start + residual - offset)))))
        if tried[-1][0] < family.null_deviance:
            break
    best, found = min(tried, key=lambda each: each[0])
    # Least squares take one more step, to win back the digits that the normal equations lost.
    for _ in range(1 if is_direct else NEWTON_STEPS):
        pull = columns @ family.gradient(found.fitted) - ridge * found.coefficients
        move = step(family.curvature(found.fitted), pull)
        if not is_direct and not move @ pull > tolerance * family.dispersion(best):
            break
        trials = (at(found.coefficients + move / 3**halving) for halving in range(8))
        if (better := next((each for each in trials if each[0] <= best), None)) is None:
            break
        best, found = better
    return found


def solve(gram: Floats, pull: Floats) -> Floats:
    """Normal equations, whatever the scales of their unknowns, and even if some are redundant."""
    scale = (gram.diagonal() > 0) / np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    matrix = gram * scale * scale[:, None]
    np.fill_diagonal(matrix, 1 + 1e-12)
    return scale * np.linalg.solve(matrix, scale * pull)
