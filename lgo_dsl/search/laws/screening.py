"""Which of very many candidates would best explain a residual, by a few matrix products."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.search.laws.fitting import WorkCounter, finite

# A law is judged as if on each of these numbers of rows: on few, simplicity counts for most.
SAMPLE_SIZES = (9, 24, 120)
RESOLUTION = 3e-6  # of float32, as a share of a sum of squares
_MULTIPLICATIONS = 6e6  # that count as one evaluation

Singles = NDArray[np.float32]


class UnitVectors(NamedTuple):
    """Vectors of length 1, a row each, ready for screening."""

    values: Singles
    squares: Singles
    prices: Singles

    @staticmethod
    def of(values: Floats, prices: Floats) -> "UnitVectors":
        unit = normalised(values).astype(np.float32)
        unit[np.abs(unit) < 1e-9] = 0  # Their squares would be denormal, and slow.
        return UnitVectors(unit, unit * unit, prices.astype(np.float32))

    def first(self, count: int) -> "UnitVectors":
        return UnitVectors(*(each[:count] for each in self))


class PartialResidual:
    """A goal, less all that some known vectors can explain."""

    def __init__(self, goal: Floats, known: Floats, work: WorkCounter) -> None:
        self._work = work
        work.spent += 8
        known = normalised(known)
        sizes, axes = np.linalg.eigh(known @ known.T)
        kept = sizes > 1e-11
        self._span = (axes[:, kept] / np.sqrt(sizes[kept])).T @ known
        left = finite(goal) - (self._span @ finite(goal)) @ self._span
        self.error = float(left @ left) + 1e-300
        self._axes = np.vstack([left / np.sqrt(self.error), self._span]).astype(np.float32)

    def products(self, left: UnitVectors, right: UnitVectors) -> Singles:
        """The share of the error that is left by adding each product of a left and a right."""
        if len(left.values) > len(right.values):
            return self.products(right, left).T
        weighted = (self._axes[:, None] * left.values).reshape(-1, self._axes.shape[1])
        along = (weighted @ right.values.T).reshape(len(self._axes), len(left.values), -1)
        whole = left.squares @ right.squares.T
        across = whole * (1 + RESOLUTION) - np.einsum("kij,kij->ij", along[1:], along[1:])
        self._work.spent += 1 + (len(weighted) + 30) * right.values.size / _MULTIPLICATIONS
        return _left_over(along[0] ** 2, across, whole)

    def pairs(self, weight: Floats, each: UnitVectors, firsts: NDArray[np.intp]) -> Singles:
        """The share that is left by adding two, both weighted: one of `firsts`, and any other."""
        span = self._axes[1:]
        vectors = each.values * normalised(weight[None]).astype(np.float32)
        whole = np.einsum("ij,ij->i", vectors, vectors)
        vectors -= (vectors @ span.T) @ span
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9 * whole + 1e-30)[:, None]
        along, overlap = vectors @ self._axes[0], vectors[firsts] @ vectors.T
        self._work.spent += (2 * len(firsts) + 200) * vectors.size / _MULTIPLICATIONS
        first = along[firsts, None]
        gain = (along - first * overlap) ** 2 / np.maximum(1 - overlap**2, 10 * RESOLUTION)
        return np.maximum(1 - first**2 - gain, RESOLUTION)


def _left_over(explained: Singles, across: Singles, whole: Singles) -> Singles:
    return np.maximum(1 - explained / np.maximum(across, RESOLUTION * whole + 1e-30), RESOLUTION)


def regress(goal: Floats, columns: Floats) -> Floats:
    """The least-squares coefficient of each row of `columns`, whatever their magnitudes."""
    columns = finite(columns)
    scale = np.abs(columns).max(axis=1) + 1e-300
    solution = np.linalg.lstsq((columns / scale[:, None]).T, finite(goal), rcond=1e-9)[0]
    return finite(solution / scale)


def normalised(rows: Floats) -> Floats:
    """Each row at length 1; at 0 if it has none."""
    rows = finite(rows)
    rows /= np.abs(rows).max(axis=1, keepdims=True, initial=1e-300)
    return rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-300)[:, None]


def best_of(errors: NDArray, prices: NDArray, count: int) -> list[int]:
    """The flat indices of the `count` shortest descriptions at each sample size."""
    logs, prices = np.log(errors).ravel(), prices.ravel()
    near = np.arange(len(logs))
    if len(logs) > 2_000:  # Only those that gain a fair part of the most can win.
        near = np.flatnonzero(logs <= logs.min() / 4)
    chosen: list[int] = []
    for rows in SAMPLE_SIZES if len(near) else ():
        lengths = rows / 2 * logs[near] + prices[near]
        few = np.argpartition(lengths, min(count, len(near) - 1))[:count]
        chosen += near[few[np.argsort(lengths[few], kind="stable")]].tolist()
    return list(dict.fromkeys(chosen))
