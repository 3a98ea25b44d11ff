"""The covariance of an equation's numbers: the model's own, or a sandwich where that would fail."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.audit.cohort import Cohort
from lgo_dsl.expression.compute import TILE, Floats
from lgo_dsl.fit.information import Information

PLAINLY = 0.005  # the chance that even noise is taken for uneven
MATERIAL = 0.1  # of a standard error; on many rows, far less is beyond chance
MANY_ROWS = 1_000_000  # from which their slopes, which may outgrow the table, keep seven digits
FEW = 10  # rows or groups: a variance that rests on fewer may not be less than the model's


class Variance(NamedTuple):
    root: Floats  # the covariance is root @ root.T
    freedom: Floats  # of each number's variance
    is_sandwich: bool = False

    @property
    def errors(self) -> Floats:
        return np.asarray(np.hypot.reduce(self.root, axis=1, initial=0))


def variance_of(information: Information, cohort: Cohort, eta: Floats, numbers: int) -> Variance:
    family = cohort.family
    deviance = family.deviance(eta) + 1e-8 * family.rounding_error  # No float is exact.
    freedom = np.full(
        len(information.root), np.inf if family.has_known_dispersion else family.count - numbers
    )
    own = Variance(information.root * np.sqrt(family.dispersion(deviance, numbers)), freedom)
    is_given = cohort.is_simple and (cohort.stated_errors or family.has_known_dispersion)
    if is_given or not information.rank or deviance <= family.rounding_error:
        return own
    rows = _Rows(information, cohort, eta)
    if family.is_loss:
        return rows.sandwich(own)
    if cohort.is_simple and not rows.are_uneven(eta):
        return own
    sandwich = rows.sandwich(own)
    matters = (np.abs(sandwich.errors - own.errors) > MATERIAL * own.errors).any()
    return sandwich if matters or not cohort.is_simple else own


class _Rows:
    """Weighted, and along directions on each of which the information is 1."""

    def __init__(self, information: Information, cohort: Cohort, eta: Floats) -> None:
        weights, residual = cohort.family.working(eta)
        self._root, self._cohort = information.root, cohort
        precision = np.float32 if cohort.rows > MANY_ROWS else np.float64
        self._slopes, start = np.empty((information.rank, cohort.rows), precision), 0
        for tile in information.whitened():
            rows = slice(start, start := start + tile.shape[1])
            self._slopes[:, rows] = tile * np.sqrt(weights[rows])
        self._errors = residual * np.sqrt(weights)
        is_counted = cohort.groups is None and not cohort.sampled
        self._copies = cohort.family.weights if is_counted else 1.0

    def are_uneven(self, eta: Floats) -> bool:
        """Glejser's test: whether errors grow with the mean, or with a row's say in a number."""
        copies = self._cohort.family.weights
        spare = 1 - np.einsum("kr,kr->r", self._slopes, self._slopes) / copies
        copies = copies * (spare > 1e-6)  # A row with a number of its own has no error.
        sizes = np.abs(self._errors) / np.sqrt(np.maximum(copies * spare, 1e-300))

        del spare
        sizes = np.where(copies > 0, sizes, 0)
        sizes -= sizes @ copies / (total := copies.sum())

        def score(values: Floats) -> float:
            values = values - values @ copies / total
            pairs = (values, sizes), (values, values), (sizes, sizes)
            shared, *own = (np.einsum("r,r,r", *each, copies) for each in pairs)
            return float(shared**2 / np.prod(own) * total)

        says = (self._say(each) / self._cohort.family.weights for each in self._root if each.any())
        scores = np.nan_to_num([score(eta), *map(score, says)] if copies.any() else [0])
        return bool(2 * len(scores) * scipy.special.ndtr(-np.sqrt(scores.max())) < PLAINLY)

    def sandwich(self, own: Variance) -> Variance:
        """With Bell and McCaffrey's allowance for leverage, and Satterthwaite's freedom."""
        copies = self._copies
        shares: Iterator[Any] = map(self._say, self._root)
        if self._cohort.groups is None:
            scores, factors = self._slopes, self._errors
            leverages = np.einsum("kr,kr->r", scores, scores)
        else:
            groups = np.unique(self._cohort.groups, return_inverse=True)[1]
            scores, leverages = self._of_groups(groups)
            shares = (np.bincount(groups, self._say(each)) for each in self._root)
            factors = np.ones(len(leverages))
        factors = factors / np.sqrt(np.maximum(1 - leverages / copies, 1e-6) * copies)
        upper = np.empty((0, len(scores)))
        for rows in (slice(start, start + TILE) for start in range(0, len(factors), TILE)):
            tile = (scores[:, rows] * factors[rows]).T
            upper = np.asarray(np.linalg.qr(np.r_[upper, tile], mode="r"))
        units = np.array([each.sum() ** 2 / np.sum(each**2 / copies) for each in shares])
        freedom = np.fmin(np.fmax(units - 1, 1), own.freedom)
        found = Variance(self._root @ upper.T, freedom, True)
        raised = np.where((units < FEW) & (found.errors < own.errors), own.errors, 0)
        extra = np.sqrt(np.nan_to_num(1 - (found.errors / raised) ** 2).clip(0))[:, None]
        return found._replace(root=np.hstack([found.root, extra * own.root]))

    def _of_groups(self, groups: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """Each group's scores, and its leverage along them."""
        scores, pulls = np.empty((len(self._slopes), groups.max() + 1)), np.zeros(len(groups))
        for slopes, score in zip(self._slopes, scores, strict=True):
            score[:] = np.bincount(groups, slopes * self._errors)
            pulls += slopes * score[groups]
        squares = np.einsum("kg,kg->g", scores, scores) + 1e-300
        return scores, np.bincount(groups, pulls**2) / squares

    def _say(self, direction: Floats) -> Floats:
        """Each row's share of the variance of one number."""
        unit = (direction / np.hypot.reduce(direction)).astype(self._slopes.dtype)
        return np.square(unit @ self._slopes, dtype=float)
