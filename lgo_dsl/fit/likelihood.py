"""What every fit is judged by: weighted squares, or for a binary target the deviance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from lgo_dsl.expression.compute import Floats

NEWTON_STEPS = 60


class Regression(NamedTuple):
    coefficients: Floats
    fitted: Floats
    loss: float  # without any penalty


@dataclass(frozen=True)
class Likelihood:
    """Of predictions in the target's unit, or of log-odds."""

    target: Floats
    weights: Floats  # each row's worth, in independent observations
    binary: bool = False
    prior: float = 0.5  # events, and as many non-events, beyond those observed

    @cached_property
    def count(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def aim(self) -> Floats:
        """A binary target, with the prior's events and non-events spread over its rows.

        Separable classes then have finite log-odds whatever the form of the equation, and other
        fits move by a small fraction of a standard error.
        """
        share = self.prior / self.count
        return (self.target + share) / (1 + 2 * share) if self.binary else self.target

    @property
    def unpenalised(self) -> "Likelihood":
        return replace(self, prior=1e-7)

    @cached_property
    def constant(self) -> float:
        """The best prediction that reads no input."""
        mean = float(self.mean(self.aim))
        return float(np.log(mean / (1 - mean))) if self.binary else mean

    @cached_property
    def plain_loss(self) -> float:
        return self.loss(np.full(len(self.target), self.constant))

    def mean(self, values: Floats) -> Any:
        """Along the last axis."""
        return values @ self.weights / self.count

    def take(self, rows: NDArray[Any]) -> "Likelihood":
        return replace(self, target=self.target[rows], weights=self.weights[rows])

    def losses(self, predicted: Floats) -> Floats:
        """Each row's, weighted."""
        if not self.binary:
            return self.weights * (predicted - self.target) ** 2
        softplus = np.maximum(predicted, 0) + np.log1p(np.exp(-np.abs(predicted)))
        return 2 * self.weights * (softplus - self.aim * predicted)

    def loss(self, predicted: Floats) -> float:
        """Infinite if any row has no prediction."""
        with np.errstate(all="ignore"):
            total = float(self.losses(predicted).sum())
        return total if np.isfinite(total) else np.inf

    def chi_squared(self, loss: Any, least: float, numbers: int) -> Any:
        """Twice the log-likelihood ratio of a fit of `least` loss, and `numbers`, to another."""
        if self.binary:
            return loss - least
        floor = 1e-22 * float(self.weights @ self.target**2) + 1e-300  # Less is rounding error.
        return max(self.count - numbers, 1) * np.log(
            (np.maximum(loss, 0) + floor) / (least + floor)
        )

    def quadratic(self, predicted: Floats) -> tuple[Floats, Floats]:
        """The loss nearby as least squares: each row's weight, and its residual.

        A confidently wrong row is given the weight at which putting it right gains its true loss,
        where Newton's would promise thousands of times more.
        """
        if not self.binary:
            return self.weights, self.target - predicted
        chance = expit(predicted)
        error = self.aim - chance
        weights = self.weights * np.maximum(
            chance * (1 - chance), self.weights * error**2 / self.losses(predicted)
        )
        return weights, self.weights * error / weights

    def regress(
        self,
        columns: Floats,
        ridge: Floats | float = 0.0,
        near: Floats | None = None,
        offset: Floats | float = 0.0,
        tolerance: float = 1e-7,
    ) -> Regression:
        """Linear or logistic regression on (terms, rows). A squared coefficient costs `ridge`.

        `near` are predictions from which the logistic fit starts. Redundant columns do no harm.
        """
        ridge = ridge + np.zeros(len(columns))

        def step(weights: Floats, pull: Floats) -> Floats:
            return solve((columns * weights) @ columns.T + np.diag(ridge), pull)

        def at(coefficients: Floats) -> tuple[float, Regression]:
            fitted = offset + coefficients @ columns
            found = Regression(coefficients, fitted, self.loss(fitted))
            return found.loss + float(ridge @ coefficients**2), found

        plain = np.full(len(self.target), self.constant)
        starts = [plain] if near is None or not self.binary else [near, plain]
        tried = []
        for start in starts:
            weights, residual = self.quadratic(start)
            tried.append(at(step(weights, columns @ (weights * (start + residual - offset)))))
            if tried[-1][0] < self.plain_loss:
                break
        best, found = min(tried, key=lambda each: each[0])
        for _ in range(NEWTON_STEPS if self.binary else 1):
            chance = expit(found.fitted) if self.binary else found.fitted
            pull = columns @ (self.weights * (self.aim - chance)) - ridge * found.coefficients
            spread = (
                np.maximum(chance * (1 - chance), self.prior / self.count / 50)
                if self.binary
                else 1
            )
            move = step(self.weights * spread, pull)
            if self.binary and not move @ pull > tolerance:
                break
            trials = (at(found.coefficients + move / 3**halving) for halving in range(8))
            if (better := next((each for each in trials if each[0] <= best), None)) is None:
                break
            best, found = better
        return found


def solve(gram: Floats, pull: Floats) -> Floats:
    """Normal equations, whatever the scales of their unknowns, and even if some are redundant."""
    scale = (gram.diagonal() > 0) / np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    matrix = gram * scale * scale[:, None]
    np.fill_diagonal(matrix, 1 + 1e-12)
    return scale * np.linalg.solve(matrix, scale * pull)
