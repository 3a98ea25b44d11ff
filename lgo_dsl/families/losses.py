"""A measured number under a plugin's loss, which need be no distribution's: an M-estimator.

A drop in the loss is worth 2 * drop * E[psi'] / E[psi²] in chi-squared (Huber 1967; Koenker and
Machado 1999 for quantiles), where psi is its slope. Where psi jumps at a perfect prediction, as a
quantile's does, psi' is the jump times the density of the residuals there.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import scipy

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.likelihood import least_of, loss_of, pull_of
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import Call, Expression, expand
from lgo_dsl.families.counts import Counts
from lgo_dsl.families.family import Family, Working
from lgo_dsl.families.regression import regress

ROUNDING = 1e-13  # of the largest observation: a smaller residual is none
TOUCHING = 1e-3  # of the median residual: a fit with a kink passes through some rows, this nearly
SMOOTHING = 0.1  # of its own residual: the reach over which a row's curvature is averaged


@dataclass(frozen=True)
class LossScores:
    loss_explained: float | None  # the share of the best constant's; None where that has none
    loss: float  # the mean, beyond that of perfect predictions
    above: float  # the share of the rows that lie above their prediction

    titles: ClassVar = {
        "loss_explained": "loss explained",
        "loss": "mean loss",
        "above": "share above",
    }
    calibration: ClassVar[dict[str, str]] = {}
    widest_gap: ClassVar = 0.1
    root_mean_square: ClassVar = None

    @property
    def headline(self) -> float | None:
        return self.loss_explained


@dataclass(frozen=True)
class Loss(Family):
    """The deviance is twice the loss. `eta` is what makes that least, and need not be the mean."""

    call: Call = field(kw_only=True)  # the loss of one row
    worth: float | None = None  # of a row, in rows under least squares; None until it is refitted

    is_loss = True

    @property
    def errors(self) -> str:
        settings = ", ".join(map(text, self.call.arguments[2:]))
        return self.call.operator.name + (f"({settings})" if settings else "")

    @cached_property
    def baseline(self) -> float:
        from scipy.optimize import minimize_scalar  # It loads slowly.

        grid = np.unique(np.quantile(self.target, np.linspace(0, 1, 17)))
        at = int(np.argmin([self._constant(each) for each in grid]))
        low, high = grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)]
        share = minimize_scalar(
            lambda share: min(self._constant(low + share * (high - low)), 1e300),
            bounds=(0, 1),
            options={"xatol": 1e-9},
        ).x
        return float(min(grid[at], low + share * (high - low), key=self._constant))

    @cached_property
    def quantile(self) -> float | None:
        """The level of the quantile whose loss it is, if any."""
        sizes = np.ptp(self.target) * np.array([1e-3, 1, 1e3])
        over, under = (pull_of(self._body, side * sizes, 0.0) for side in (1, -1))
        is_flat = np.ptp(over) + np.ptp(under) == 0 and over[0] > 0 > under[0]
        return float(over[0] / (over[0] - under[0])) if is_flat else None

    @property
    def informative_count(self) -> float:
        return self.count * (self.worth or self._worth_about_a_constant)

    @cached_property
    def rounding_error(self) -> float:
        return 1e-22 * self.null_deviance + 1e-300

    def mean(self, eta: Floats) -> Floats:
        return eta

    def eta(self, mean: Floats) -> Floats:
        return mean

    def deviances(self, eta: Floats) -> Floats:
        excess = np.maximum(loss_of(self._body, self.target, eta) - self._least, 0)
        return 2 * self.weights * np.where(self._is_met(eta), 0, excess)

    def gradient(self, eta: Floats) -> Floats:
        return self.weights * np.where(self._is_met(eta), 0, self._pull(eta))

    @np.errstate(all="ignore")
    def curvature(self, eta: Floats) -> Floats:
        """The weights of iteratively reweighted least squares, by which a fit descends.

        A row that the fit touches may be crossed, so it is weighed by the slopes on both sides.
        """
        residual = self._residual(eta)
        own, mirrored = (self._pull(self.target + side * residual) for side in (-1, 1))
        pull = np.where(_is_touched(residual), (own - mirrored) / 2, own)
        return self.weights * np.abs(pull / residual)

    @np.errstate(all="ignore")
    def working(self, eta: Floats) -> Working:
        """Fisher's scoring, so that least squares on it weigh evidence as the loss does."""
        eta = eta + np.zeros(len(self.target))
        # Rows differ in their expected curvature as they do in the loss's own, near a perfect fit.
        shape = np.where((jumps := self._jumps(eta)) > 0, jumps, 1)
        level = self.average(self._curvatures(eta, 1.0) / shape)
        level = np.where(level > 0, level, self.average(self.curvature(eta) / self.weights / shape))
        weights = self.weights * shape * np.where(level > 0, level, 1)[..., None]
        return Working(weights, self.gradient(eta) / weights)

    @np.errstate(all="ignore")
    def information(self, eta: Floats, slopes: Floats) -> Floats:
        """With the residuals' spread as a log-linear function of the slopes."""
        sizes = np.abs(self._residual(eta))
        # Their roots, to which neither a tiny residual nor a huge one matters much.
        weights = self.weights * np.where(_is_touched(sizes), TOUCHING, 1)
        roots = Counts(np.sqrt(sizes / np.median(sizes)), weights)
        spreads = np.exp(2 * regress(roots, np.vstack([np.ones(len(eta)), slopes])).fitted)
        return (slopes * self.weights * self._curvatures(eta, spreads)) @ slopes.T

    def refitted(self, eta: Floats) -> Self:
        return replace(self, worth=self._worth(eta))

    def dispersion(self, deviance: float, numbers: float = 0) -> float:
        return super().dispersion(deviance, numbers) * self.count / self.informative_count

    def chi_squared(self, deviance: Any, least: float, numbers: int = 0) -> Any:
        return super().chi_squared(deviance, least, numbers) * self.informative_count / self.count

    def scores(self, eta: Floats) -> LossScores:
        deviance, null = min(self.deviance(eta), 1e300), self.null_deviance
        above = self.average((self.target > eta) & ~self._is_met(eta))
        explained = 1 - min(deviance / null, 1e300) if null else None
        return LossScores(explained, deviance / 2 / self.count, float(above))

    @cached_property
    def _body(self) -> Expression:
        return expand(self.call)

    @cached_property
    def _least(self) -> Floats:
        return least_of(self._body, self.target)

    @cached_property
    def _rounding(self) -> float:
        return ROUNDING * float(np.abs(self.target).max(initial=0)) or ROUNDING

    @cached_property
    def _worth_about_a_constant(self) -> float:
        return self._worth(np.full(len(self.target), self.baseline))

    @np.errstate(all="ignore")
    def _worth(self, eta: Floats) -> float:
        """The mean deviance, over the deviance that is worth 1 in chi-squared."""
        weights, residual = self.working(eta)
        worth = self.deviance(eta) / (weights @ residual**2)
        return float(worth) if 0 < worth < np.inf else 1.0

    def _constant(self, value: float) -> float:
        return self.deviance(np.full(len(self.target), value))

    def _is_met(self, eta: Floats) -> Any:
        return np.abs(self.target - eta) <= self._rounding

    def _pull(self, eta: Floats) -> Floats:
        return pull_of(self._body, self.target, eta)

    def _residual(self, eta: Floats) -> Floats:
        """Kept clear of 0, where the slope may be either side's."""
        residual = self.target - eta
        return np.copysign(np.maximum(np.abs(residual), 1e3 * self._rounding), residual)

    def _jumps(self, eta: Floats) -> Floats:
        """Of psi, across a perfect prediction. They are tiny where the loss is smooth."""
        step = 1e3 * self._rounding
        return pull_of(self._body, eta + step, eta) - pull_of(self._body, eta - step, eta)

    def _curvatures(self, eta: Floats, spreads: Floats | float) -> Floats:
        """Each row's psi', smoothed. The residuals are taken to be alike but for `spreads`."""
        residual = self._residual(eta)
        before, after = (self.target - (1 + side * SMOOTHING) * residual for side in (1, -1))
        own = np.nan_to_num((self._pull(before) - self._pull(after)) / (after - before))
        density = density_at_zero(residual / spreads, self.weights)[..., None]
        return own + np.nan_to_num(self._jumps(eta)) * density / spreads


def _is_touched(residuals: Floats) -> Any:
    sizes = np.abs(residuals)
    return sizes < TOUCHING * np.median(sizes, axis=-1, keepdims=True)


def density_at_zero(residuals: Floats, weights: Floats) -> Floats:
    """Along the last axis, from the rows within Hall and Sheather's (1988) share of 0.

    The distribution's slope is taken in log-odds, in which a tail is nearly straight.
    """
    order = np.argsort(residuals, axis=-1)
    is_free = ~_is_touched(values := np.take_along_axis(residuals, order, -1))
    counts = weights[order] * is_free
    total, least = counts.sum(axis=-1, keepdims=True), 0.5 / len(weights)
    odds = scipy.special.logit((counts.cumsum(axis=-1) - counts / 2) / total)
    below = ((counts * (values < 0)).sum(axis=-1, keepdims=True) / total).clip(least, 1 - least)
    squared, slope = scipy.special.ndtri(below) ** 2, below * (1 - below)
    reach = np.cbrt(1.96**2 * 1.5 * np.exp(-squared) / (2 * np.pi * (2 * squared + 1) * total))
    distances = np.where(is_free, np.abs(odds - scipy.special.logit(below)), np.inf)
    # However few the rows are, the window holds the two that are nearest.
    is_near = distances <= np.fmax(reach / slope, np.sort(distances)[..., :2][..., -1:])
    rise = np.ptp(np.where(is_near, odds - scipy.special.logit(below), 0), axis=-1)
    return np.asarray(slope[..., 0] * rise / np.ptp(values * is_near, axis=-1))
