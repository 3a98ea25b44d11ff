"""Ordered levels, under proportional odds: P(level > j) = sigmoid(intercept j + eta)."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.concordance import concordance
from lgo_dsl.families.family import Family, InterceptErrors, Working, departure_tests
from lgo_dsl.families.multinomial import LabelScores, label_scores
from lgo_dsl.families.regression import solve


@dataclass(frozen=True)
class Ordinal(Family):
    """`target` counts the levels from 0, and `shares` (rows, levels) is 1 at each row's."""

    shares: Floats = field(default_factory=lambda: np.empty((0, 0)))
    prior: float = 0.5  # rows of each level beyond those observed

    errors = "proportional odds"
    link = "ordinal"
    has_intercepts = True
    assumption = "proportional odds"

    @classmethod
    def of(cls, codes: Floats, weights: Floats, levels: int) -> "Ordinal":
        shares = np.eye(levels)[codes.astype(int)]
        totals = weights @ shares + cls.prior
        intercepts = scipy.special.logit(1 - totals.cumsum()[:-1] / totals.sum())
        return cls(codes, weights, shares, intercepts=tuple(intercepts.tolist()))

    @cached_property
    def _smoothed(self) -> Floats:
        share = self.prior / self.count
        return (self.shares + share) / (1 + self.shares.shape[1] * share)

    @property
    def unpenalised(self) -> Self:
        return replace(self, prior=1e-7)

    @cached_property
    def baseline(self) -> float:
        level = 0.0
        for _ in range(60):
            eta = np.full(len(self.target), level)
            level += (
                step := float(np.clip(self.gradient(eta).sum() / self.curvature(eta).sum(), -2, 2))
            )
            if abs(step) < 1e-10:
                break
        return level

    def probabilities(self, eta: Floats) -> Floats:
        """(rows, levels)."""
        return np.exp(self._logs(eta))

    def mean(self, eta: Floats) -> Floats:
        return scipy.special.expit(self._odds(eta)).sum(axis=-1)

    def eta(self, mean: Floats) -> Floats:
        grid = np.linspace(-max(self.intercepts) - 12, -min(self.intercepts) + 12, 2000)
        return np.interp(mean, self.mean(grid), grid)

    def expecting(self, eta: Floats) -> Self:
        return replace(self, target=self.mean(eta), shares=self.probabilities(eta))

    def deviances(self, eta: Floats) -> Floats:
        return -2 * self.weights * (self._smoothed * self._logs(eta)).sum(axis=-1)

    def gradient(self, eta: Floats) -> Floats:
        return self.weights * self._pulls(eta).sum(axis=-1)

    def curvature(self, eta: Floats) -> Floats:
        floor = self.prior / self.count / 50
        return self.weights * np.maximum(self._spreads(eta).sum(axis=-1), floor)

    def working(self, eta: Floats) -> Working:
        """A confidently wrong row gets the weight at which putting it right gains its deviance."""
        gradient = self.gradient(eta)
        weights = np.maximum(self.curvature(eta), gradient**2 / self.deviances(eta))
        return Working(weights, gradient / weights)

    def refitted(self, eta: Floats) -> Self:
        shift = float(np.mean(eta)) if len(eta) else 0.0
        plain = self.of(self.target, self.weights, self.shares.shape[1]).intercepts
        starts = self, replace(self, intercepts=tuple(each - shift for each in plain))
        best = min(starts, key=lambda each: each.deviance(eta))
        for _ in range(50):
            pull = best._intercept_pull(eta)
            move = solve(best._blocks(eta, np.empty((0, len(eta))))[0], pull)
            if not move @ pull > 1e-13:
                break
            least = best.deviance(eta)
            trials = (
                replace(best, intercepts=tuple((best.intercepts + move / 2**halving).tolist()))
                for halving in range(30)
            )
            if (better := next((t for t in trials if t.deviance(eta) <= least), None)) is None:
                break
            best = better
        return best

    def information(self, eta: Floats, slopes: Floats) -> Floats:
        """Less what the gaps between the intercepts take. Their common shift is the equation's."""
        own, shared, rest = self._blocks(eta, slopes)
        pull = shared.sum(axis=0)
        return np.asarray(
            rest - shared.T @ np.linalg.solve(own, shared) + np.outer(pull, pull) / own.sum()
        )

    def intercept_errors(self, eta: Floats, slopes: Floats) -> InterceptErrors:
        own, shared, _ = self._blocks(eta, slopes)
        inverse = np.asarray(np.linalg.inv(own), float)
        return InterceptErrors(inverse, -inverse @ shared)

    def departures(self, eta: Floats, slopes: Floats) -> Floats:
        """The score test of an effect that grows steadily from each cut to the next."""
        if (cuts := len(self.intercepts)) < 2:
            return np.ones(len(slopes))
        slopes, trend = slopes - slopes.mean(axis=1, keepdims=True), np.arange(cuts) - cuts / 2
        own, shared, rest = self._blocks(eta, slopes)
        pulls = slopes @ (self.weights * ((self._pulls(eta) + self._gap_pulls) @ trend))
        gaps = self._gap_curvatures * (self._narrowing @ trend) @ self._narrowing
        along = self.weights[:, None] * (self._spreads(eta) * trend + gaps)
        beside = np.c_[slopes @ along, (slopes * along.sum(axis=1)) @ slopes.T]
        known = np.block([[own, shared], [shared.T, rest]])
        return departure_tests(pulls, known, beside, (slopes * (along @ trend)) @ slopes.T)

    def scores(self, eta: Floats) -> LabelScores:
        order = concordance(-self.target, np.ones(len(eta)), self.weights, eta)
        return label_scores(self._logs(eta), self.target, self.weights, order)

    def _odds(self, eta: Floats) -> Floats:
        """The log-odds of lying above each cut: (..., rows, cuts)."""
        return eta[..., None] + np.array(self.intercepts)

    def _logs(self, eta: Floats) -> Floats:
        """Of the probabilities, written as a product so that no digits cancel."""
        odds = self._odds(eta)
        above = scipy.special.log_expit(odds)
        logs = np.zeros((*odds.shape[:-1], odds.shape[-1] + 1))
        logs[..., 1:] += above
        logs[..., :-1] += above - odds
        with np.errstate(all="ignore"):
            logs[..., 1:-1] += np.log(-np.expm1(np.diff(self.intercepts)))
        return logs

    def _pulls(self, eta: Floats) -> Floats:
        above = scipy.special.expit(self._odds(eta))
        return self._smoothed[:, 1:] * (1 - above) - self._smoothed[:, :-1] * above

    def _spreads(self, eta: Floats) -> Floats:
        above = scipy.special.expit(self._odds(eta))
        return (self._smoothed[:, 1:] + self._smoothed[:, :-1]) * above * (1 - above)

    @cached_property
    def _narrowing(self) -> Floats:
        """How each inner level's width changes with the intercepts: (levels - 2, cuts)."""
        return -np.diff(np.eye(len(self.intercepts)), axis=0)

    @cached_property
    def _gap_pulls(self) -> Floats:
        return self._smoothed[:, 1:-1] / np.expm1(-np.diff(self.intercepts)) @ self._narrowing

    def _intercept_pull(self, eta: Floats) -> Floats:
        return self.weights @ (self._pulls(eta) + self._gap_pulls)

    @cached_property
    def _gap_curvatures(self) -> Floats:
        """(rows, levels - 2)."""
        return self._smoothed[:, 1:-1] / (2 * np.sinh(np.diff(self.intercepts) / 2)) ** 2

    def _blocks(self, eta: Floats, slopes: Floats) -> tuple[Floats, Floats, Floats]:
        """Of the information: the intercepts', theirs with the slopes', and the slopes'."""
        spreads = self.weights[:, None] * self._spreads(eta)
        gaps = (self._narrowing.T * (self.weights @ self._gap_curvatures)) @ self._narrowing
        own = np.diag(spreads.sum(axis=0) + 1e-300) + gaps
        return own, (slopes @ spreads).T, (slopes * spreads.sum(axis=1)) @ slopes.T
