"""A count, of which an equation gives the log of the rate: Poisson, or negative binomial."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family, LinkName, Working

OVERDISPERSED = 3.84  # the chi-squared by which a negative binomial must beat Poisson's


@dataclass(frozen=True)
class CountScores:
    deviance_explained: float | None  # the share of Poisson's; None where the rate does not vary
    rmse: float
    mae: float

    titles: ClassVar = {"deviance_explained": "deviance explained", "rmse": "RMSE", "mae": "MAE"}
    calibration: ClassVar[dict[str, str]] = {}
    widest_gap: ClassVar = 0.1

    @property
    def headline(self) -> float | None:
        return self.deviance_explained

    @property
    def root_mean_square(self) -> float:
        return self.rmse


@dataclass(frozen=True)
class Counts(Family):
    """The variance is mean + alpha * mean²."""

    exposure: Floats | float = 1.0
    alpha: float = 0.0
    prior: float = 0.5  # events beyond those observed, so that no rate is 0

    link: ClassVar[LinkName] = "log"

    @staticmethod
    def faults(values: Floats) -> dict[str, NDArray[np.bool_]]:
        return {"and a count is a whole number from 0 up": (values < 0) | (values % 1 > 0)}

    @staticmethod
    def draw(means: Floats, random: np.random.Generator) -> Floats:
        return random.poisson(means.clip(0, 1e15)).astype(float)

    @property
    def errors(self) -> str:
        return "negative binomial" if self.alpha else "poisson"

    @cached_property
    def _smoothed(self) -> Floats:
        exposed = float(np.sum(self.weights * self.exposure))
        events = self.weights @ self.target
        more = self.target + self.prior * self.exposure / exposed
        return more * float(events / (events + self.prior) or 1)

    @property
    def unpenalised(self) -> Self:
        return replace(self, prior=1e-7)

    @property
    def informative_count(self) -> float:
        return min(self.count, 4 * float(self.weights @ self._smoothed))

    @cached_property
    def baseline(self) -> float:
        return math.log(self.weights @ self._smoothed / np.sum(self.weights * self.exposure))

    def deviances(self, eta: Floats) -> Floats:
        count, mean, alpha = self._smoothed, self.mean(eta), self.alpha
        rest = count - mean
        if alpha:
            rest = (count + 1 / alpha) * np.log1p(alpha * rest / (1 + alpha * mean))
        return 2 * self.weights * (scipy.special.xlogy(count, count / mean) - rest)

    def working(self, eta: Floats) -> Working:
        """A rate that is far too low is asked to rise by its logarithm, and not by its ratio."""
        mean = self.mean(eta)
        rise = np.log(np.maximum(self._smoothed / mean, 1))
        gradient, weights = self.gradient(eta), self.weights * mean / (1 + self.alpha * mean)
        weights = np.maximum(weights, gradient / (1 + rise))
        return Working(weights, gradient / weights)

    def gradient(self, eta: Floats) -> Floats:
        mean = self.mean(eta)
        return self.weights * (self._smoothed - mean) / (1 + self.alpha * mean)

    def curvature(self, eta: Floats) -> Floats:
        mean = self.mean(eta)
        return self.weights * mean * (1 + self.alpha * self.target) / (1 + self.alpha * mean) ** 2

    def information(self, eta: Floats, slopes: Floats) -> Floats:
        """Less what estimating alpha takes. The derivatives are by its inverse, theta."""
        if not self.alpha:
            return super().information(eta, slopes)
        count, mean, theta = self.target, self.mean(eta), 1 / self.alpha
        shared = slopes @ (self.weights * mean * (count - mean) / (mean + theta) ** 2)
        own = (
            scipy.special.polygamma(1, theta)
            - scipy.special.polygamma(1, count + theta)
            - 1 / theta
            + 2 / (mean + theta)
        )
        own = self.weights @ (own - (count + theta) / (mean + theta) ** 2)
        return super().information(eta, slopes) - np.outer(shared, shared) / own

    def refitted(self, eta: Floats) -> Self:
        from scipy.optimize import brentq  # It loads slowly, and `predict` needs only the records.

        count, mean = self.target, self.mean(eta)

        def slope(log_theta: float) -> float:
            theta = math.exp(log_theta)
            rows = (
                scipy.special.digamma(count + theta)
                - scipy.special.digamma(theta)
                - np.log1p(mean / theta)
            )
            return float(self.weights @ (rows + (mean - count) / (mean + theta)))

        if not slope(-14) > 0 > slope(12):
            return replace(self, alpha=0.0)
        theta = math.exp(brentq(slope, -14, 12))
        spread = (
            -scipy.special.betaln(theta, count + 1)
            - np.log(theta + count)
            - theta * np.log1p(mean / theta)
        )
        gain = spread - count * np.log(theta + mean) + mean + scipy.special.gammaln(count + 1)
        return replace(self, alpha=1 / theta if 2 * self.weights @ gain > OVERDISPERSED else 0.0)

    def scores(self, eta: Floats) -> CountScores:
        poisson = replace(self.unpenalised, alpha=0.0)
        errors, null = self.mean(eta) - self.target, poisson.null_deviance
        explained = 1 - min(poisson.deviance(eta), 1e150) / null if null > 1e-6 else None
        squares, sizes = self.average(errors**2), self.average(np.abs(errors))
        return CountScores(explained, math.sqrt(squares), float(sizes))

    def eta(self, mean: Floats) -> Floats:
        return np.log(mean / self.exposure)

    def mean(self, eta: Floats) -> Floats:
        return self.exposure * np.exp(np.clip(eta, -300, 300))
