"""How well predictions fit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.likelihood import Likelihood


@dataclass(frozen=True)
class Metrics:
    r2: float | None  # None where the target does not vary
    rmse: float
    mae: float


@dataclass(frozen=True)
class BinaryMetrics:
    """F1 and accuracy call a probability of 0.5 or more an event."""

    auroc: float | None  # None where the rows are of one class
    auprc: float | None
    brier: float
    f1: float
    accuracy: float
    calibration_slope: float | None  # None where the log-odds separate the classes, or are constant
    calibration_intercept: float | None  # with the slope held at 1


Scores = Metrics | BinaryMetrics


def score(observed: Likelihood, predicted: Floats) -> Scores | None:
    """Of predictions, or log-odds. None unless each row has one: a failed row is not left out."""
    if not len(predicted) or not np.isfinite(predicted).all():
        return None
    return (_of_classes if observed.binary else _of_numbers)(observed, predicted)


def _of_numbers(observed: Likelihood, predicted: Floats) -> Metrics:
    def root_mean_square(values: Floats) -> float:
        largest = np.abs(values).max() or 1.0  # Squares of the values themselves could overflow.
        return float(largest * np.sqrt(observed.mean((values / largest) ** 2)))

    target = observed.target
    rmse, spread = (root_mean_square(each - target) for each in (predicted, observed.mean(target)))
    r2 = 1 - min(rmse / spread, 1e150) ** 2 if np.ptp(target) > 0 else None
    return Metrics(r2, rmse, float(observed.mean(np.abs(predicted - target))))


def _of_classes(observed: Likelihood, log_odds: Floats) -> BinaryMetrics:
    from sklearn import metrics  # It loads slowly, and `predict` needs only the records.

    events, called, weights = observed.target == 1, log_odds >= 0, observed.weights
    auroc = auprc = slope = intercept = None
    if events.any() and not events.all():
        auroc = float(metrics.roc_auc_score(events, log_odds, sample_weight=weights))
        auprc = float(metrics.average_precision_score(events, log_odds, sample_weight=weights))
        plain, ones = observed.unpenalised, np.ones(len(events))
        intercept = float(plain.regress(ones[None], offset=log_odds).coefficients[0])
        ones_range, zeros_range = log_odds[events], log_odds[~events]
        if ones_range.min() < zeros_range.max() and zeros_range.min() < ones_range.max():
            slope = float(plain.regress(np.array([ones, log_odds])).coefficients[1])
    return BinaryMetrics(
        auroc,
        auprc,
        float(observed.mean((expit(log_odds) - events) ** 2)),
        float(metrics.f1_score(events, called, sample_weight=weights, zero_division=0)),
        float(observed.mean(1.0 * (events == called))),
        slope,
        intercept,
    )
