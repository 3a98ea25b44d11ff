"""What the other inputs say of a missing one, by a Gaussian copula.

Numbers are taken as the normal scores of their ranks, and labels as indicators. The target has no
part in it, so the rows that are filled may be held-out ones.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Columns, Floats

MOST_LABELS = 30  # of one category: the commonest
MOST_ROWS = 20_000  # that the model learns from
SWEEPS = 5
RIDGE = 3.0  # in rows

Gaps = Mapping[str, NDArray[np.bool_]]


def is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    return values == "" if values.dtype.kind == "U" else np.isnan(values)


class _Scale:
    """One input as centred scores, (features, rows), and the way back to values that were seen."""

    def __init__(self, seen: NDArray[Any]) -> None:
        self._values, counts = np.unique(seen, return_counts=True)
        self.is_labelled = seen.dtype.kind == "U" or len(counts) <= 2
        if self.is_labelled:
            common = np.argsort(-counts, kind="stable")[:MOST_LABELS]
            self._values, self._scores = self._values[common], counts[common] / len(seen)
        else:
            self._scores = scipy.special.ndtri((counts.cumsum() - counts / 2) / len(seen))
        self.width = len(self._values) if self.is_labelled else 1

    def scores(self, values: NDArray[Any]) -> Floats:
        """0 at a gap."""
        if self.is_labelled:
            scores = 2 * ((values == self._values[:, None]) - self._scores[:, None])
        else:
            scores = np.interp(values, self._values, self._scores)[None]
        return np.where(is_missing(values), 0, scores)

    def likeliest(self, means: Floats) -> NDArray[Any]:
        if self.is_labelled:
            return self._values[(means / 2 + self._scores[:, None]).argmax(axis=0)]
        middles = (self._scores[1:] + self._scores[:-1]) / 2
        return self._values[np.searchsorted(middles, means[0])]

    def draws(
        self, means: Floats, spread: float, count: int, random: np.random.Generator
    ) -> NDArray[Any]:
        """(count, rows)."""
        shape = count, means.shape[1]
        if not self.is_labelled:
            return self.likeliest((means + spread * random.standard_normal(shape))[None])
        running = np.maximum(means / 2 + self._scores[:, None], 0.005).cumsum(axis=0)
        passed = running[:-1, None] < random.random(shape) * running[-1]
        return self._values[passed.sum(axis=0)]


class Imputer:
    """`columns` have their gaps. An input that is missing on every row stays so."""

    def __init__(self, columns: Columns, weights: Floats) -> None:
        some = slice(None, None, 1 + len(weights) // MOST_ROWS)
        seen = {name: values[~is_missing(values)] for name, values in columns.items()}
        self._scales = {name: _Scale(values) for name, values in seen.items() if len(values)}
        ends = np.cumsum([0, *(scale.width for scale in self._scales.values())])
        self._places = {n: slice(*ends[at : at + 2]) for at, n in enumerate(self._scales)}
        columns = {name: columns[name][some] for name in self._scales}
        gaps = {name: is_missing(values) for name, values in columns.items()}
        scores = self._scores(columns)
        for _ in range(SWEEPS):
            self._precision = _precision(scores, weights[some] / weights.mean())
            self._sweep(scores, gaps)

    def filled(self, columns: Columns) -> dict[str, NDArray[Any]]:
        """The columns that have gaps, with the likeliest value in each."""
        gaps = {name: is_missing(columns[name]) for name in self._scales}
        rows = np.flatnonzero(np.any([*gaps.values()], axis=0))
        gaps = {name: gap[rows] for name, gap in gaps.items() if gap.any()}
        scores, filled = self._scores({name: columns[name][rows] for name in self._scales}), {}
        for _ in range(SWEEPS):
            self._sweep(scores, gaps)
        for name, gap in gaps.items():
            values = self._scales[name].likeliest(scores[self._places[name], gap])
            filled[name] = columns[name].astype(np.result_type(columns[name], values))
            filled[name][rows[gap]] = values
        return filled

    def draws(
        self,
        columns: Columns,
        weights: Floats,
        name: str,
        gap: NDArray[np.bool_],
        count: int,
        random: np.random.Generator,
    ) -> NDArray[Any]:
        """For each gap in one input, given the others. Here `columns` are filled in already.

        The model is fitted anew under random weights, so that the draws carry its own doubt.
        """
        scores, at = self._scores(columns), self._places[name]
        precision = _precision(scores, weights / weights.mean() * random.exponential(size=len(gap)))
        means = _means(precision, scores[:, gap], at)
        return self._scales[name].draws(means, precision[at, at][0, 0] ** -0.5, count, random)

    def _scores(self, columns: Columns) -> Floats:
        return np.vstack([scale.scores(columns[name]) for name, scale in self._scales.items()])

    def _sweep(self, scores: Floats, gaps: Gaps) -> None:
        for name, gap in gaps.items():
            at = self._places[name]
            scores[at, gap] = _means(self._precision, scores[:, gap], at)


def _precision(scores: Floats, weights: Floats) -> Floats:
    covariance = (scores * weights) @ scores.T + RIDGE * np.eye(len(scores))
    return np.linalg.inv(covariance / (weights.sum() + RIDGE))


def _means(precision: Floats, scores: Floats, at: slice) -> Floats:
    return scores[at] - np.linalg.solve(precision[at, at], precision[at] @ scores)
