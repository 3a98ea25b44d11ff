"""Variable projection: the linear numbers are solved for, wherever the others are.

The other numbers' normal equations are Kaufman's (1975, BIT 15: 49).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family
from lgo_dsl.fit.curve import Curve
from lgo_dsl.fit.minimise import NormalEquations

REDUNDANT = 1e-12  # of a column's length: what is left of it, if others make it, is rounding error
REWEIGHTINGS = 3  # where the family is not least squares


class _Solved(NamedTuple):
    points: Floats
    fitted: Floats
    basis: Floats  # orthonormal, of the weighted columns: (members, linear, rows)
    roots: Floats  # of the weights
    response: Floats


class Projection:
    """`near` holds values of the curve about which the family is first made least squares."""

    def __init__(
        self,
        curve: Curve,
        family: Family,
        linear: Sequence[str],
        limits: tuple[Floats, Floats],
        near: Floats,
    ) -> None:
        self._curve, self._family, self._linear, self._near = curve, family, linear, near
        self._at = [curve.names.index(name) for name in linear]
        self._low, self._high = (each[self._at] for each in limits)

    @property
    def is_exact(self) -> bool:
        return self._family.is_least_squares and bool(np.isinf([self._low, self._high]).all())

    def solve(self, points: Floats) -> tuple[Floats, Floats]:
        """The points with their linear numbers solved for, and their deviances."""
        solved = self._solved(points)
        return solved.points, self._family.deviances(solved.fitted).sum(axis=-1)

    def normal_equations(self, points: Floats, by: Sequence[str]) -> NormalEquations:
        points, _, basis, roots, response = self._solved(points)
        fitted, slopes = self._curve.slopes(points, by)
        slopes *= roots[..., None, :]
        whole = np.abs(slopes).max(axis=-1)
        slopes -= slopes @ basis.mT @ basis
        slopes *= (np.abs(slopes).max(axis=-1) > 10 * REDUNDANT * whole)[..., None]
        gradient = (slopes @ (roots * (response - fitted))[..., None])[..., 0]
        losses = self._family.deviances(fitted).sum(axis=-1)
        return NormalEquations(losses, gradient, slopes @ slopes.mT)

    def _solved(self, points: Floats) -> _Solved:
        points, fitted, before = points.copy(), self._near, points[:, self._at]
        points[:, self._at] = 0
        offset, columns = self._curve.slopes(points, self._linear)
        for _ in range(1 if self._family.is_least_squares else REWEIGHTINGS):
            weights, residual = self._family.working(fitted)
            roots, response = np.sqrt(weights), fitted + residual
            weighted = columns * roots[..., None, :], (response - offset) * roots
            coefficients, basis = self._bounded(*weighted, before)
            fitted = offset + (coefficients[:, None] @ columns)[:, 0]
        points[:, self._at] = coefficients
        return _Solved(points, fitted, basis, roots, response)

    def _bounded(self, columns: Floats, target: Floats, before: Floats) -> tuple[Floats, Floats]:
        """A coefficient that passes a bound is held there, and the rest are solved for again."""
        coefficients, basis = _least_squares(columns, target, before)
        pinned = np.zeros(coefficients.shape, bool)
        while (outside := (coefficients < self._low) | (coefficients > self._high)).any():
            pinned |= outside
            held = np.where(pinned, coefficients.clip(self._low, self._high), 0)
            rest = target - (held[:, None] @ columns)[:, 0]
            free, basis = _least_squares(columns * ~pinned[..., None], rest, before)
            coefficients = np.where(pinned, held, free)
        return coefficients, basis


def _least_squares(columns: Floats, target: Floats, before: Floats) -> tuple[Floats, Floats]:
    """For each of a stack, the coefficients, and an orthonormal basis of the columns.

    What the columns leave open stays as it was `before`.
    """
    sizes = np.abs(columns).max(axis=-1)  # Not their lengths, whose squares could overflow.
    usable = np.isfinite(sizes) & (sizes > 1e-290)
    scale = np.where(usable, 1 / sizes, 0)
    scaled = np.where(usable[..., None], columns * scale[..., None], 0)
    left, singular, right = np.linalg.svd(scaled.mT, full_matrices=False)
    kept = singular > REDUNDANT * singular[:, :1]
    basis = left.mT * kept[..., None]
    along = (basis @ target[..., None])[..., 0] / np.where(kept, singular, 1)
    along = np.where(kept, along, (right @ np.nan_to_num(before * sizes)[..., None])[..., 0])
    return np.where(usable, (along[:, None] @ right)[:, 0] * scale, before), basis
