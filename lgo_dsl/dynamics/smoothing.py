"""The states between the rows and without their noise, before any equation is known.

Each row has a polynomial: a blend of local fits, weighed by how well each predicts the rows nearby
when they are left out. So the window is short in a burst, and long where a state is at rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

from lgo_dsl.dynamics.noise import spread_of, typical_variances
from lgo_dsl.dynamics.trajectories import Rows, Trajectories
from lgo_dsl.expression.compute import Floats
from lgo_dsl.select.noise import Errors

# Each window's rows, and the degree of its polynomial. The first serves where no other can.
WINDOWS = (3, 1), (5, 2), (5, 3), (7, 5), (9, 3), (11, 5), (15, 3), (25, 3), (41, 3), (71, 3)
MOST_DEGREE = 5
JUDGED_ON = 15  # rows about each
BLOCK = 4_096  # rows whose windows are in memory at once


class _Local(NamedTuple):
    """One window's fit about each point."""

    coefficients: Floats  # (points, degree + 1), of the powers of the time from the point
    left_out: Floats  # the squared error when the point is left out
    squares: Floats  # the squared residual, scaled to the variance of a row
    shares: Floats  # of a row's variance that the fitted value has


class Smooth:
    """`columns` has every input at the rows. Each other array is (rows, states)."""

    def __init__(self, rows: Trajectories, errors: Sequence[Errors]) -> None:
        self.rows = rows
        self._curves = [_Curve(rows, state) for state in range(len(errors))]
        self.states, self.rates = self.at(np.arange(len(rows.times)), rows.times)
        states = dict(zip(rows.variables.states, self.states.T, strict=True))
        self.columns = rows.variables.with_lets({**rows.columns, **states})
        squares = [each.squares for each in self._curves]
        shapes = map(spread_of, squares, self.states.T, errors)
        variances = [typical_variances(s, x.shape) for s, x in zip(squares, shapes, strict=True)]
        self.variances = np.transpose(variances) / rows.weights[:, None]
        # What the curve misses nearby, noise and all; and how many rows each value averages.
        self.roughness = np.transpose([each.roughness for each in self._curves])
        self.spans = np.transpose([each.spans for each in self._curves])

    def at(self, rows: Rows, times: Floats) -> tuple[Floats, Floats]:
        """The states and their rates, each at a time from that of its row to that of the next."""
        values, rates = np.transpose([each.at(rows, times) for each in self._curves], (1, 2, 0))
        # A curve may overshoot to where a state never goes, and where a term may have no value.
        least = np.nanmin(self.rows.observed, axis=0)
        return np.where(least >= 0, np.maximum(values, least / 2), values), rates


class _Curve:
    """One state. Its points are its rows, with those at one time averaged."""

    def __init__(self, rows: Trajectories, state: int) -> None:
        seen = np.flatnonzero(rows.is_seen[:, state])
        times, numbers, weights = rows.times[seen], rows.numbers[seen], rows.weights[seen]
        is_new = np.r_[True, (np.diff(times) != 0) | (np.diff(numbers) != 0)]
        points, numbers, self._times = is_new.cumsum() - 1, numbers[is_new], times[is_new]
        totals = np.bincount(points, weights).astype(float)
        means = np.bincount(points, weights * rows.observed[seen, state]) / totals
        ends = np.array([np.searchsorted(numbers, numbers, side) for side in ("left", "right")])
        fits = [_fitted(self._times, means, totals, ends, *window) for window in WINDOWS]
        trust = _trust(np.array([each.left_out for each in fits]))
        self._coefficients = np.einsum("wp,wpd->pd", trust, [each.coefficients for each in fits])
        squares = np.einsum("wp,wp->p", trust, [each.squares for each in fits])
        shares = np.einsum("wp,wp->p", trust, [each.shares for each in fits])
        first, last = (np.searchsorted(numbers, rows.numbers, side) for side in ("left", "right"))
        before = points[(np.searchsorted(seen, np.arange(len(first)), "right") - 1).clip(0)]
        self._before = before.clip(first, last - 1)
        self._after = (before + 1).clip(first, last - 1)
        self.squares = np.full(len(first), np.nan)
        self.squares[seen] = np.where(np.diff(ends, axis=0)[0] > 2, squares * totals, np.nan)[
            points
        ]
        self.roughness = _nearby(squares, 5)[self._before]
        self.spans = 1 / shares[self._before]

    def at(self, rows: Rows, times: Floats) -> Floats:
        points = np.array([self._before[rows], self._after[rows]])
        offsets, powers = times - self._times[points], np.arange(MOST_DEGREE + 1)
        gap = offsets[0] - offsets[1]
        share = np.divide(offsets[0], gap, out=np.zeros(len(gap)), where=gap > 0).clip(0, 1)
        offsets[:, gap == 0] = 0  # No polynomial is followed beyond its trajectory's points.
        basis, coefficients = offsets[..., None] ** powers, self._coefficients[points]
        values = (coefficients * basis).sum(axis=-1)
        rates = ((coefficients * powers)[..., 1:] * basis[..., :-1]).sum(axis=-1)
        return np.einsum("kep,ep->kp", [values, rates], [1 - share, share])


def _nearby(values: Floats, count: int) -> Floats:
    """Running means along the last axis. A running sum would lose the smallest of them."""
    return convolve1d(values, np.full(count, 1 / count), mode="reflect")


@np.errstate(all="ignore")
def _trust(left_out: Floats) -> Floats:
    """Each window's share at each point: the likelihood of its errors nearby."""
    is_usable = np.isfinite(left_out)
    worst = np.where(is_usable, left_out, 0).max(axis=0)
    errors = _nearby(np.where(is_usable, left_out, worst), JUDGED_ON) + 1e-300
    errors[1:][~is_usable[1:]] = np.inf
    trust = (errors.min(axis=0) / errors) ** (JUDGED_ON / 2)
    return trust / trust.sum(axis=0)


def _fitted(
    times: Floats, values: Floats, weights: Floats, ends: NDArray[np.intp], size: int, degree: int
) -> _Local:
    @np.errstate(all="ignore")
    def block(own: Rows) -> _Local:
        first, last = ends[:, own]
        window = np.maximum(np.minimum(own - size // 2, last - size), first)[:, None]
        window = window + np.arange(size)
        is_inside, window = window < last[:, None], np.minimum(window, last[:, None] - 1)
        apart, offsets = window - own[:, None], times[window] - times[own, None]
        reach = np.abs(offsets).max(axis=1, keepdims=True) + (last - first == 1)[:, None]
        near = 1 - (apart / (np.abs(apart).max(axis=1, keepdims=True) + 1)) ** 2
        roots = np.sqrt(near * is_inside * weights[window])
        basis = np.vander((offsets / reach).ravel(), degree + 1, True).reshape(*window.shape, -1)
        solver = np.linalg.pinv(basis * roots[..., None], 1e-10) * roots[:, None]
        scaled = np.einsum("pdw,pw->pd", solver, values[window] - values[own, None])
        hat, residual = solver[:, 0], scaled[:, 0].copy()
        leverage, shares = (hat * (apart == 0)).sum(axis=1), (hat**2).sum(axis=1)
        is_free = (last - first > degree + 1) & (leverage < 1 - 1e-9)
        scaled[:, 0] += values[own]
        return _Local(
            np.pad(scaled / reach ** np.arange(degree + 1), ((0, 0), (0, MOST_DEGREE - degree))),
            np.where(is_free, (residual / (1 - leverage)) ** 2, np.inf),
            np.where(is_free, residual**2 / (1 - 2 * leverage + shares).clip(1e-18), 0),
            shares,
        )

    points = np.arange(len(times))
    blocks = (block(points[first : first + BLOCK]) for first in range(0, len(points), BLOCK))
    return _Local._make(map(np.concatenate, zip(*blocks, strict=True)))
