"""A measured number: with a spread that is constant, or that grows with the mean."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family, Working


@dataclass(frozen=True)
class NumberScores:
    r2: float | None  # None where the target does not vary
    rmse: float
    mae: float

    titles: ClassVar = {"r2": "R²", "rmse": "RMSE", "mae": "MAE"}
    calibration: ClassVar[dict[str, str]] = {}
    widest_gap: ClassVar = 0.1

    @property
    def headline(self) -> float | None:
        return self.r2

    @property
    def root_mean_square(self) -> float:
        return self.rmse


@dataclass(frozen=True)
class ChiSquaredScores(NumberScores):
    chi2: float
    dof: int


@dataclass(frozen=True)
class Measured(Family):
    def mean(self, eta: Floats) -> Floats:
        return eta

    def eta(self, mean: Floats) -> Floats:
        return mean

    def scores(self, eta: Floats) -> NumberScores:
        target, weights = self.target, self.weights

        def root_mean_square(values: Floats) -> float:
            largest = np.abs(values).max() or 1.0  # The values' own squares could overflow.
            return float(largest * np.sqrt(np.average((values / largest) ** 2, weights=weights)))

        centre = np.average(target, weights=weights)
        rmse, spread = (root_mean_square(each - target) for each in (eta, centre))
        r2 = 1 - min(rmse / spread, 1e150) ** 2 if np.ptp(target) > 0 else None
        return NumberScores(r2, rmse, float(np.average(np.abs(eta - target), weights=weights)))

    @cached_property
    def baseline(self) -> float:
        return float(self.average(self.target))


@dataclass(frozen=True)
class Gaussian(Measured):
    """Least squares. A precision, unlike a weight, adds nothing to the number of observations."""

    precisions: Floats | float = 1.0  # inverse variances, but for a common factor

    errors = "constant"
    is_least_squares = True

    @cached_property
    def prior_weights(self) -> Floats:
        return self.weights * self.precisions

    def deviances(self, eta: Floats) -> Floats:
        return self.prior_weights * (eta - self.target) ** 2

    def working(self, eta: Floats) -> Working:
        return Working(self.prior_weights, self.target - eta)


@dataclass(frozen=True)
class KnownErrors(Gaussian):
    """The precisions are each row's own inverse variance, with no factor left to estimate."""

    errors = "sigma"

    @property
    def has_known_dispersion(self) -> bool:
        return True

    def scores(self, eta: Floats) -> ChiSquaredScores:
        chi2 = min(self.deviance(eta), 1e300)
        return ChiSquaredScores(**asdict(super().scores(eta)), chi2=chi2, dof=round(self.count))


@dataclass(frozen=True)
class Gamma(Measured):
    """The standard deviation is a share of the mean. The target keeps to one sign."""

    errors = "relative"

    @staticmethod
    def may_replace(family: Family) -> bool:
        """Whether the target keeps to one sign, and has no precisions of its own."""
        has_one_sign = family.target.min() > 0 or family.target.max() < 0
        return bool(has_one_sign and (family.prior_weights == family.weights).all())

    @property
    def rounding_error(self) -> float:
        return 1e-22 * self.count

    def deviances(self, eta: Floats) -> Floats:
        error = (self.target - eta) / eta
        return 2 * self.weights * (error - np.where(error > -0.5, np.log1p(error), self._log(eta)))

    def working(self, eta: Floats) -> Working:
        return Working(self.weights / eta**2, self.target - eta)

    def _log(self, eta: Floats) -> Floats:
        """Where a prediction is far too large, log1p would round the ratio to 0."""
        return np.log(self.target / eta)


def linearised(family: Family, eta: Floats) -> Gaussian:
    """The least squares that agree with a family near `eta`: its working response and weights."""
    if isinstance(family, Gaussian):
        return Gaussian(family.target, family.weights, family.precisions)
    weights, residual = family.working(eta)
    precisions = weights / family.weights
    return Gaussian(eta + residual, family.weights, precisions / precisions.mean())
