"""A system on the trajectories: its numbers, the rows' errors, and how well it explains them."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lgo_dsl.dynamics.noise import PRECISION, spread_of
from lgo_dsl.dynamics.requiring import Requirements
from lgo_dsl.dynamics.shooting import Shooting, Solution
from lgo_dsl.dynamics.simulation import integrate_over
from lgo_dsl.dynamics.smoothing import Smooth
from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.constrained import PENALTIES
from lgo_dsl.fit.cuts import softened
from lgo_dsl.fit.requirements import Constraint
from lgo_dsl.fit.system import System
from lgo_dsl.select.noise import Errors

STEP_WIDTH = 0.003  # of its input's spread: a step has no slope by its threshold
NOISE_ROUNDS = 3


class Schedule(NamedTuple):
    slacks: tuple[float, ...]  # in turn, down to 0
    steps: int  # at each
    gain: float  # in chi-squared, that is worth a step


QUICK, CAREFUL = Schedule((0.01, 0.0), 8, 0.5), Schedule((1.0, 0.01, 1e-4, 0.0), 40, 0.05)
HELD = CAREFUL._replace(steps=0)  # for the states alone


class SystemFit(NamedTuple):
    system: System
    solution: Solution
    variances: Floats  # (rows, states), by which it was weighed
    slack: float  # above 0 where no unbroken trajectory was found that follows the rows
    relative: tuple[bool, ...] = ()  # of each state's errors, once they are estimated


class SystemFitter:
    def __init__(self, smooth: Smooth, constraints: Sequence[Sequence[Constraint]] = ()) -> None:
        self.smooth, self.rows, self._constraints = smooth, smooth.rows, constraints
        self._counts = self.rows.is_seen.sum(axis=0)

    def fit(
        self, system: System, effort: Schedule, earlier: SystemFit | None = None
    ) -> SystemFit | None:
        """From its own values. None if it cannot be integrated, or breaks a requirement."""
        variances = earlier.variances if earlier else self.smooth.variances
        point, states = system.point, earlier.solution.states if earlier else self.smooth.states
        shooting, found = self._shooting(system, variances), None
        for slack in effort.slacks:
            if not (solution := shooting.fit(point, states, slack, effort.steps, effort.gain)):
                break
            point, states = solution.point, solution.states
            found = SystemFit(system.at(point), solution, variances, slack)
        return found and self._held_to_requirements(found, shooting)

    def settled(self, fit: SystemFit, errors: Sequence[Errors], steps: int = 60) -> SystemFit:
        """In turn, the rows' variances from the residuals and the fit under those variances."""
        effort = Schedule((fit.slack,), steps, 1e-6)
        for _ in range(NOISE_ROUNDS):
            if again := self.fit(fit.system, effort, self._weighed(fit, errors)):
                fit = again
        weighed = self._weighed(fit, errors)
        # The curvature must be that of the last variances.
        shooting = self._shooting(fit.system, weighed.variances)
        solution = shooting.solve(fit.solution.point, fit.solution.states, fit.slack)
        return (
            weighed._replace(solution=solution)
            if solution
            else fit._replace(relative=weighed.relative)
        )

    def unbroken(self, system: System, fit: SystemFit | None) -> Floats:
        """The fitted states; or, failing a fit without jumps, the solution from each first row."""
        if fit and not fit.slack:
            return fit.solution.states
        rows, starts = self.rows, fit.solution.states if fit else self.smooth.states
        given, places = (system.equations, rows.variables), np.arange(len(starts))
        parts = (
            integrate_over(*given, starts[s][0], rows.columns, places[s]) for s in rows.slices()
        )
        return np.concatenate([*parts])

    def freedom(self, fit: SystemFit) -> float:
        """Each trajectory's start is fitted too."""
        starts = (len(self.rows.times) - len(self.rows.firsts)) * len(self._counts)
        return float(self._counts.sum() - starts - len(fit.system.names))

    def misfit(self, fit: SystemFit) -> float:
        """The nats that describe the residuals, each from the one before where that is shorter."""
        if (spare := self.freedom(fit) / self._counts.sum()) < 0.2:  # It can pass near any rows.
            return math.inf
        nats = 0.0
        for state, count in enumerate(self._counts):
            pulls, persistence = self._pulls(fit, state)
            left = np.mean(pulls**2) / spare * np.array([1, 1 - persistence**2])
            lengths = count / 2 * np.log(left + self._rounding(state))
            nats += min(lengths[0], lengths[1] + math.log(count))
        return nats

    @property
    def least_misfit(self) -> float:
        return sum(n / 2 * math.log(self._rounding(at)) for at, n in enumerate(self._counts))

    def straying(self, fit: SystemFit, correlation: float) -> list[str]:
        """The states whose neighbouring residuals agree so well, beyond chance and rounding."""
        errors = np.nanstd(self.rows.observed - fit.solution.states, axis=0) / self.rows.scales
        return [
            name
            for state, name in enumerate(self.rows.variables.states)
            if self._pulls(fit, state)[1] > max(correlation, 3 / math.sqrt(self._counts[state]))
            and errors[state] > 100 * PRECISION
        ]

    def _pulls(self, fit: SystemFit, state: int) -> tuple[Floats, float]:
        """One state's residuals in standard deviations, and the correlation of neighbours."""
        seen = self.rows.is_seen[:, state]
        residuals = (self.rows.observed - fit.solution.states)[seen, state]
        pulls = residuals / np.sqrt(fit.variances[seen, state])
        pairs = (pulls[1:] * pulls[:-1])[np.diff(self.rows.numbers[seen]) == 0]
        return pulls, max(pairs.sum() / (pulls @ pulls + 1e-300), 0.0)

    def _rounding(self, state: int) -> float:
        """In the smoothed rows' variances."""
        return (PRECISION * self.rows.scales[state]) ** 2 / self.smooth.variances[:, state].mean()

    def _weighed(self, fit: SystemFit, errors: Sequence[Errors]) -> SystemFit:
        weights, states = self.rows.weights, fit.solution.states.T
        squares = (self.rows.observed.T - states) ** 2 * weights
        spreads = [*map(spread_of, squares, states, errors)]
        shapes = np.array([each.shape for each in spreads])
        spare = max(self.freedom(fit), 1) / self._counts.sum()
        factors = np.maximum(np.nanmean(squares / shapes, axis=1) / spare, (PRECISION / 10) ** 2)
        variances = shapes.T * factors / weights[:, None]
        return fit._replace(variances=variances, relative=tuple(s.relative for s in spreads))

    def _shooting(self, system: System, variances: Floats) -> Shooting:
        columns, lowered = self.smooth.columns, self.rows.variables.right_sides(system.equations)
        right_sides = [softened(each, columns, STEP_WIDTH) for each in lowered]
        return Shooting(system, right_sides, self.rows, variances)

    def _held_to_requirements(self, fit: SystemFit, shooting: Shooting) -> SystemFit | None:
        requirements, solution = Requirements(fit.system, self._constraints), fit.solution
        whole = float(np.nansum(np.nanvar(self.rows.observed, axis=0) / fit.variances))
        for weight in [*PENALTIES / 1e4, *[PENALTIES[-1]] * 3]:
            if requirements.are_met(solution.point):
                return fit._replace(system=fit.system.at(solution.point), solution=solution)
            penalty = partial(requirements.penalty, weight * whole)
            found = shooting.fit(solution.point, solution.states, fit.slack, 10, 1e-3, penalty)
            if found is None:
                break
            solution = found
        return None
