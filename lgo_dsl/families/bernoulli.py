"""A binary target, of which an equation gives the log-odds."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family, Working
from lgo_dsl.families.regression import regress


@dataclass(frozen=True)
class BinaryScores:
    """F1 and accuracy call a probability of 0.5 or more an event."""

    auroc: float | None  # None where the rows are of one class
    auprc: float | None
    brier: float
    f1: float
    accuracy: float
    calibration_slope: float | None  # None where the log-odds separate the classes, or are constant
    calibration_intercept: float | None  # with the slope held at 1

    titles: ClassVar = {"auroc": "AUROC", "auprc": "AUPRC", "brier": "Brier"}
    calibration: ClassVar = {"calibration_slope": "slope", "calibration_intercept": "intercept"}
    widest_gap: ClassVar = 0.05

    @property
    def headline(self) -> float | None:
        return self.auroc

    @property
    def root_mean_square(self) -> float:
        return math.sqrt(self.brier)


@dataclass(frozen=True)
class Bernoulli(Family):
    prior: float = 0.5  # events, and as many non-events, beyond those observed
    offset: Floats | float = 0.0  # which the log-odds have besides `eta`

    errors = "bernoulli"
    link = "logit"

    @staticmethod
    def faults(values: Floats) -> dict[str, NDArray[np.bool_]]:
        return {"and a binary value is 0 or 1": (values != 0) & (np.abs(values - 1) > 0)}

    @staticmethod
    def draw(means: Floats, random: np.random.Generator) -> Floats:
        return (random.random(len(means)) < means).astype(float)

    @cached_property
    def _smoothed(self) -> Floats:
        """The target, with the prior's events and non-events spread over its rows.

        Separable classes then have finite log-odds whatever the form of the equation, and other
        fits move by a small fraction of a standard error.
        """
        share = self.prior / self.count
        return (self.target + share) / (1 + 2 * share)

    @property
    def unpenalised(self) -> Self:
        return replace(self, prior=1e-7)

    @property
    def events(self) -> Floats:
        return self.target

    @property
    def informative_count(self) -> float:
        share = self.average(self._smoothed)
        return float(self.count * 4 * share * (1 - share))

    @cached_property
    def baseline(self) -> float:
        share = float(self.average(self._smoothed))
        level = math.log(share / (1 - share))
        for _ in range(60 if np.ndim(self.offset) else 0):
            eta = np.full(len(self.target), level)
            step = float(np.clip(self.gradient(eta).sum() / self.curvature(eta).sum(), -2, 2))
            if level == (level := level + round(step, 10)):
                break
        return level

    def mean(self, eta: Floats) -> Floats:
        return scipy.special.expit(eta + self.offset)

    def eta(self, mean: Floats) -> Floats:
        return scipy.special.logit(mean) - self.offset

    def deviances(self, eta: Floats) -> Floats:
        eta = eta + self.offset
        softplus = np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))
        return 2 * self.weights * (softplus - self._smoothed * eta)

    def working(self, eta: Floats) -> Working:
        """A confidently wrong row gets the weight at which putting it right gains its deviance.

        Newton's weight would promise thousands of times more.
        """
        chance = self.mean(eta)
        error = self._smoothed - chance
        spread = np.maximum(chance * (1 - chance), self.weights * error**2 / self.deviances(eta))
        return Working(self.weights * spread, error / spread)

    def curvature(self, eta: Floats) -> Floats:
        chance = self.mean(eta)
        return self.weights * np.maximum(chance * (1 - chance), self.prior / self.count / 50)

    def gradient(self, eta: Floats) -> Floats:
        return self.weights * (self._smoothed - self.mean(eta))

    def is_separated(self, eta: Floats) -> bool:
        return bool(((2 * self.target - 1) * (eta + self.offset) > 0).all())

    def scores(self, eta: Floats) -> BinaryScores:
        from sklearn import metrics  # It loads slowly, and `predict` needs only the records.

        eta = eta + self.offset
        events, called, weights = self.target == 1, eta >= 0, self.weights
        auroc = auprc = slope = intercept = None
        if events.any() and not events.all():
            auroc = float(metrics.roc_auc_score(events, eta, sample_weight=weights))
            auprc = float(metrics.average_precision_score(events, eta, sample_weight=weights))
            plain, ones = replace(self.unpenalised, offset=0.0), np.ones(len(events))
            intercept = float(regress(plain, ones[None], offset=eta).coefficients[0])
            if eta[events].min() < eta[~events].max() and eta[~events].min() < eta[events].max():
                slope = float(regress(plain, np.array([ones, eta])).coefficients[1])
        return BinaryScores(
            auroc,
            auprc,
            float(self.average((scipy.special.expit(eta) - events) ** 2)),
            float(metrics.f1_score(events, called, sample_weight=weights, zero_division=0)),
            float(self.average(1.0 * (events == called))),
            slope,
            intercept,
        )
