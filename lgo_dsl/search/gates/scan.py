"""The gain of every cut at once, from running sums over rows in the order of an input."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from lgo_dsl.expression.compute import Floats
from lgo_dsl.search.gates.fit import COLLINEAR, SumFit
from lgo_dsl.search.gates.terms import STEP, Factor, Term, Vocabulary

BINS = 40
RUNNING_SUM = np.tri(BINS)


class Probe(NamedTuple):
    """What a plain column is summed against, to tell its worth beside a fit."""

    vectors: Floats  # (rows, 2 + terms): the residual, then a basis of the intercept and terms
    weights: Floats  # of its squares


def probe_of(fit: SumFit) -> Probe:
    vectors = np.vstack([fit.residual, fit.root / np.linalg.norm(fit.root), fit.basis]) * fit.root
    return Probe(vectors.T.copy(), fit.root**2)


def gains(sums: Floats, squares: Floats) -> Floats:
    """How much loss each candidate column removes when the model's terms are refitted beside it.

    `sums` holds its products with a probe's vectors, along the last axis.
    """
    own = squares - np.einsum("...k,...k->...", sums[..., 1:], sums[..., 1:])
    return _gains(sums[..., 0], own, squares)


def _gains(pulls: Floats, own: Floats, squares: Floats) -> Floats:
    return np.where(own > 1e3 * COLLINEAR * squares, pulls**2 / own, 0)


class Bins:
    """Screens many columns at once, at a few cuts of each."""

    def __init__(self, columns: Sequence[Floats], least_rows: int) -> None:
        self._count, self._least_rows, rows = len(columns), least_rows, len(columns[0])
        # Bins narrow toward the ends, where a rare state may lie.
        shares = (1 - np.cos(np.linspace(0, np.pi, BINS + 1)[1:-1])) / 2
        bins = [
            np.searchsorted(np.quantile(column, shares, method="lower"), column) + position * BINS
            for position, column in enumerate(columns)
        ]
        at = np.array(bins, int).ravel(), np.tile(np.arange(rows), len(bins))
        self._members = scipy.sparse.csc_array(
            (np.ones(len(at[0])), at), shape=(len(bins) * BINS, rows)
        )

    def screen(self, parent: Floats, probe: Probe) -> Floats:
        """(2, columns): about the best gain of the parent times a step, open above and below."""
        parts = np.empty((len(parent), 2 + probe.vectors.shape[1]))
        parts[:, 0], parts[:, 1] = parent != 0, probe.weights * parent**2
        np.multiply(probe.vectors, parent[:, None], out=parts[:, 2:])
        below = RUNNING_SUM @ (self._members @ parts).reshape(self._count, BINS, -1)
        whole, shared = below[0, -1], below[..., 3:]
        sides = np.array([whole[:3] - below[..., :3], below[..., :3]])
        rows, squares, pulls = np.moveaxis(sides, -1, 0)
        # What the model's terms hold of the upper side follows from the lower and the whole.
        lower = np.einsum("...k,...k->...", shared, shared)
        upper = whole[3:] @ whole[3:] - 2 * (shared @ whole[3:]) + lower
        found = _gains(pulls, squares - [upper, lower], squares)
        return (found * (rows.min(axis=0) >= self._least_rows)).max(axis=-1)


def best_step(
    vocabulary: Vocabulary, parent: Term, index: int, negated: bool, probe: Probe
) -> Factor | None:
    """By a scan of one input, row by row."""
    column, order = vocabulary.column(parent), vocabulary.orders[index]
    order = order[column[order] != 0][:: 1 if negated else -1]
    values = column[order]
    sums = (probe.vectors[order] * values[:, None]).cumsum(axis=0)
    found = gains(sums, (probe.weights[order] * values**2).cumsum())
    cut = best_gap(vocabulary.inputs[index][order], found, vocabulary.least_rows)
    return None if cut is None else Factor(index, STEP, (cut,), negated)


def best_gap(values: Floats, merits: Floats, least_rows: int) -> float | None:
    """The middle of the best gap in sorted values; `merits[i]` is that of the gap after row i.

    The middle, unlike a round number, is the same cut in any unit.
    """
    gaps = np.arange(least_rows - 1, len(values) - least_rows)
    # Values that differ by rounding error alone, as computed ones do, are one value.
    gaps = gaps[np.abs(values[gaps + 1] - values[gaps]) > 1e-11 * np.abs(values[gaps])]
    if not len(gaps):
        return None
    merits = np.nan_to_num(merits[gaps])
    best = gaps[np.argmax(merits >= merits.max() - 1e-11)]
    return float((values[best] + values[best + 1]) / 2)
