"""Least squares on the trajectories, by multiple shooting with a node at every row (Bock).

The unknowns are the numbers, and the true states at each row. Linearised, the condition that each
row's states flow into the next row's reads: defect + L (observed - states) - B step = L errors.
That is a regression on B whose covariance, L V L', is banded. No interval is longer than a row's,
so a poor start does not blow up, and a chaotic system is no harder than another.

With `slack`, the states may also jump at each row, by that share of a row's variance.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded

from lgo_dsl.dynamics.flow import Carried, Flow
from lgo_dsl.dynamics.noise import PRECISION
from lgo_dsl.dynamics.trajectories import Trajectories
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.minimise import NormalEquations, minimise
from lgo_dsl.fit.system import System

UNSEEN = 1e4  # A state that was not measured keeps to its last value, with so many variances.
MOST_FLOWS = 8  # at one point
Penalty = Callable[[Floats], NormalEquations]  # at one point, and with no axis of members


class Solution(NamedTuple):
    """The states that are nearest to the rows, at one point."""

    point: Floats
    states: Floats  # (rows, states)
    slopes: Floats  # of those, by the numbers
    loss: float  # chi-squared
    gradient: Floats
    curvature: Floats

    def predicted(self, point: Floats) -> Floats:
        return self.states + self.slopes @ (point - self.point)


class Shooting:
    """`right_sides` are the system's equations, lowered. `variances` are (rows, states)."""

    def __init__(
        self,
        system: System,
        right_sides: Sequence[Expression],
        rows: Trajectories,
        variances: Floats,
    ) -> None:
        self._system, self._rows = system, rows
        self._flow = Flow(right_sides, system.names, rows)
        self._variances = np.where(rows.is_seen, 1, UNSEEN) * variances
        self._jumps = np.sqrt(variances[rows.firsts] * variances[rows.firsts + 1])
        # The solver's errors should be small beside the rows', wherever those are small.
        self._sizes = rows.scales * np.sqrt(variances / variances.mean(axis=0))
        self._rounding = float((rows.is_seen * (PRECISION * self._sizes) ** 2 / variances).sum())

    def fit(
        self,
        point: Floats,
        states: Floats,
        slack: float,
        steps: int,
        gain: float,
        penalty: Penalty | None = None,
    ) -> Solution | None:
        """It stops when at most `gain` is to be had, in chi-squared at the residuals' spread."""
        best, least = None, np.inf

        def measure(points: Floats, _: object) -> NormalEquations:
            nonlocal best, least
            here = points[0]
            found = self.solve(here, best.predicted(here) if best else states, slack)
            if found is None:
                return NormalEquations(np.array([np.inf]), 0 * points, np.eye(len(here))[None])
            own = np.array([found.loss]), found.gradient[None], found.curvature[None]
            added = penalty(here) if penalty else (0, 0, 0)
            whole = NormalEquations(*(a + b for a, b in zip(own, added, strict=True)))
            if whole.loss[0] < least:
                best, least = found, whole.loss[0]
            return whole

        (low, high), share = self._system.limits, gain / self._rows.is_seen.sum()
        minimise(
            measure,
            point[None],
            steps,
            low=low,
            high=high,
            positive=self._system.positive,
            tolerance=share,
            negligible=share * self._rounding,
            damping=1e-7,
        )
        return best

    @np.errstate(all="ignore")
    def solve(self, point: Floats, states: Floats, slack: float) -> Solution | None:
        """By Gauss-Newton steps from these states. None if the solver or the steps fail."""
        sound, moves = np.abs(states), list[float]()  # Noise may put a state beyond its domain.
        for _ in range(MOST_FLOWS):
            carried = self._flow(point, states, self._sizes)
            found = carried and self._linearised(point, states, carried, slack)
            if not found:
                if moves == [np.inf] * 2 or (sound == states).all():
                    return None
                states, moves = (sound + states) / 2 if moves else sound, [*moves, np.inf]
                continue
            moves.append(float(((found.states - states) ** 2 / self._variances).sum()))
            # What a linearisation leaves out is of the second order in the move.
            if moves[-1] <= 1e-3 * (found.loss + self._rounding):
                return found
            if len(moves) > 2 and not moves[-1] < moves[-3]:
                return None
            sound, states = states, found.states
        return None

    def _linearised(
        self, point: Floats, states: Floats, carried: Carried, slack: float
    ) -> Solution | None:
        rows, firsts, by_start = self._rows, self._rows.firsts, carried.by_start
        aims = np.where(rows.is_seen, rows.observed, states)
        errors = aims - states
        misses = aims[firsts + 1] - carried.ends - np.einsum("iab,ib->ia", by_start, errors[firsts])
        sides = np.concatenate([misses[..., None], carried.by_number], axis=-1)
        flat = sides.reshape(misses.size, -1)
        try:
            root = cholesky_banded(self._covariance(by_start, slack), lower=True)
            solved = cho_solve_banded((root, True), flat)
        except (LinAlgError, ValueError):
            return None
        products, pulls = flat.T @ solved, np.zeros((*states.shape, 1 + len(point)))
        pulls[firsts + 1] += solved.reshape(sides.shape)
        pulls[firsts] -= by_start.mT @ solved.reshape(sides.shape)
        pulls *= self._variances[..., None]
        equations = float(products[0, 0]), products[0, 1:], products[1:, 1:]
        return Solution(point, aims - pulls[..., 0], pulls[..., 1:], *equations)

    def _covariance(self, by_start: Floats, slack: float) -> Floats:
        """L V L' and the jumps' variances, as the diagonal and those below it."""
        firsts, count = self._rows.firsts, by_start.shape[1]
        scaled, own = by_start * self._variances[firsts, None], np.arange(count)
        blocks = np.zeros((len(firsts), 3 * count, count))
        blocks[:, :count] = scaled @ by_start.mT
        blocks[:, own, own] += self._variances[firsts + 1] + slack * self._jumps
        blocks[:-1, count : 2 * count] = -scaled[1:] * (np.diff(firsts) == 1)[:, None, None]
        bands = blocks[:, np.arange(2 * count)[:, None] + own, own]
        return bands.transpose(1, 0, 2).reshape(2 * count, -1)
