"""A category, with an equation for the log-odds of each label against the commonest."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import scipy

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family, Working


@dataclass(frozen=True)
class LabelScores:
    log_loss_explained: float | None  # against the rows' own shares; None where all have one label
    log_loss: float
    accuracy: float
    c_index: float | None = None  # of ordered levels

    titles: ClassVar = {"log_loss_explained": "log loss explained", "log_loss": "log loss"}
    calibration: ClassVar[dict[str, str]] = {}
    widest_gap: ClassVar = 0.1
    root_mean_square: ClassVar = None

    @property
    def headline(self) -> float | None:
        return self.log_loss_explained


def label_scores(
    logs: Floats, codes: Floats, weights: Floats, c_index: float | None = None
) -> LabelScores:
    """`logs` (rows, labels) are those of the probabilities."""
    own = codes.astype(int)
    loss = -float(np.average(logs[np.arange(len(own)), own], weights=weights))
    shares = np.bincount(own, weights) / weights.sum()
    null = -float(scipy.special.xlogy(shares, shares).sum())
    accuracy = float(np.average(logs.argmax(axis=1) == own, weights=weights))
    return LabelScores(1 - loss / null if null > 1e-9 else None, loss, accuracy, c_index)


@dataclass(frozen=True)
class Multinomial(Family):
    """`target` counts the labels from 0, the reference. Here `eta` is (labels - 1, rows)."""

    labels: int = 2
    prior: float = 0.5  # rows of each label beyond those observed

    errors = "multinomial"
    link = "category"
    baseline = 0.0

    @cached_property
    def shares(self) -> Floats:
        """(labels, rows)."""
        share = self.prior / self.count
        return (np.eye(self.labels)[:, self.target.astype(int)] + share) / (1 + self.labels * share)

    @property
    def unpenalised(self) -> Self:
        return replace(self, prior=1e-7)

    @cached_property
    def null_deviance(self) -> float:
        return self.deviance(self.eta(self.average(self.shares)[:, None]))

    def mean(self, eta: Floats) -> Floats:
        """Each label's probability: (labels, rows)."""
        return np.exp(self._logs(eta))

    def eta(self, mean: Floats) -> Floats:
        return np.log(mean[1:] / mean[0])

    def deviances(self, eta: Floats) -> Floats:
        return -2 * self.weights * (self.shares * self._logs(eta)).sum(axis=0)

    def working(self, eta: Floats) -> Working:
        """Of each equation, with the others held."""
        chances = self.mean(eta)[1:]
        spreads = np.maximum(chances * (1 - chances), 1e-12)
        return Working(self.weights * spreads, (self.shares[1:] - chances) / spreads)

    def gradient(self, eta: Floats) -> Floats:
        return self.weights * (self.shares - self.mean(eta))[1:]

    def information(self, eta: Floats, slopes: Floats) -> Floats:
        """`slopes` is (labels - 1, numbers, rows)."""
        chances = self.mean(eta)[1:, None]
        means = (chances * slopes).sum(axis=0)
        squares = ((slopes * chances * self.weights) @ slopes.mT).sum(axis=0)
        return np.asarray(squares - (means * self.weights) @ means.T)

    def offset(self, eta: Floats, index: int) -> Floats:
        """With this added, one equation gives its label's log-odds against all the others."""
        others = np.vstack([np.zeros(eta.shape[1]), np.delete(eta, index, axis=0)])
        return -scipy.special.logsumexp(others, axis=0)

    def scores(self, eta: Floats) -> LabelScores:
        return label_scores(self._logs(eta).T, self.target, self.weights)

    def _logs(self, eta: Floats) -> Floats:
        return scipy.special.log_softmax(np.vstack([np.zeros(eta.shape[1]), eta]), axis=0)
