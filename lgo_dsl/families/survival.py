"""A time to an event that may be censored, of which an equation gives the log hazard ratio.

Given the baseline hazard, Cox's likelihood is Poisson's, with each row's cumulative hazard as its
exposure (Whitehead 1980, Applied Statistics 29: 268). The baseline is thus this family's own
parameter. Fitting it and the equation in turn reaches the maximum of Efron's partial likelihood.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.bernoulli import Bernoulli
from lgo_dsl.families.concordance import concordance
from lgo_dsl.families.counts import Counts
from lgo_dsl.families.family import InterceptErrors, departure_tests

LEAST_HAZARD = 1e-12  # of a row that left before the first event


@dataclass(frozen=True)
class SurvivalScores:
    c_index: float | None  # Harrell's; None where no two rows can be compared
    brier: float | None  # at the horizon, with censoring allowed for by inverse weights
    calibration_slope: float | None
    observed_expected: float | None  # the Kaplan-Meier risk by the horizon, over the mean predicted

    titles: ClassVar = {"c_index": "C-index", "brier": "Brier"}
    calibration: ClassVar = {"calibration_slope": "slope", "observed_expected": "observed/expected"}
    widest_gap: ClassVar = 0.05
    root_mean_square: ClassVar = None

    @property
    def headline(self) -> float | None:
        return self.c_index


class KaplanMeier(NamedTuple):
    times: Floats
    survival: Floats  # just after each
    variance: Floats  # Greenwood's, of its logarithm

    @classmethod
    def of(cls, times: Floats, events: Floats, weights: Floats) -> "KaplanMeier":
        distinct, places = np.unique(times, return_inverse=True)
        at_risk = np.bincount(places, weights)[::-1].cumsum()[::-1]
        lost = np.bincount(places, weights * events)
        left = np.maximum(at_risk - lost, 0)
        variance = np.cumsum(lost / at_risk / np.where(left > 0, left, np.inf))
        return cls(distinct, np.cumprod(left / at_risk), variance)

    def at(self, times: Any, side: Literal["left", "right"] = "right") -> Any:
        return np.r_[1, self.survival][np.searchsorted(self.times, times, side)]

    def error(self, time: float) -> float:
        variance = np.r_[0, self.variance][np.searchsorted(self.times, time, "right")]
        return float(self.at(time) * math.sqrt(variance))


class _RiskSets:
    """Each event's, under Efron's rule: the k-th of d tied events sees k/d of the others gone."""

    def __init__(self, times: Floats, events: Floats, weights: Floats) -> None:
        distinct, self._places = np.unique(times, return_inverse=True)
        self._count, self._is_event = len(distinct), events > 0
        self._at = np.sort(self._places[self._is_event])
        tied = np.bincount(self._at, minlength=self._count)[self._at]
        self._gone = (np.arange(len(self._at)) - np.searchsorted(self._at, self._at)) / tied
        self.times = distinct[self._at]
        self.weights = self._by_time(weights * self._is_event)[self._at] / tied

    def sums(self, values: Floats) -> Floats:
        """Of the rows' values, for each event."""
        later = self._by_time(values)[::-1].cumsum()[::-1]
        return later[self._at] - self._gone * self._by_time(values * self._is_event)[self._at]

    def accrued(self, values: Floats) -> Floats:
        """Of the events' values, for each row, over those at which it was at risk."""
        whole, missed = (
            np.bincount(self._at, v, self._count) for v in (values, values * self._gone)
        )
        return whole.cumsum()[self._places] - self._is_event * missed[self._places]

    def _by_time(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._places, values, self._count), float)


@dataclass(frozen=True)
class Survival(Counts):
    """`target` is 1 where the event was seen. The one intercept is log hazard at the horizon."""

    times: Floats = field(default_factory=lambda: np.empty(0))
    horizon: float = 1.0

    link = "hazard"
    has_intercepts = True
    assumption = "proportional hazards"

    @classmethod
    def of(cls, events: Floats, weights: Floats, times: Floats, horizon: float) -> "Survival":
        return cls(events, weights, times=times, horizon=horizon).refitted(np.zeros(len(times)))

    @staticmethod
    def faults(values: Floats) -> dict[str, NDArray[np.bool_]]:
        return Bernoulli.faults(values)

    @property
    def errors(self) -> str:
        return "cox"

    @property
    def events(self) -> Floats:
        return self.target

    @property
    def varies(self) -> bool:
        return bool(self.target.any() and (np.ptp(self.target) or np.ptp(self.times)))

    @cached_property
    def _risk_sets(self) -> _RiskSets:
        return _RiskSets(self.times, self.target, self.weights)

    def refitted(self, eta: Floats) -> Self:
        sets, top = self._risk_sets, float(eta.max()) if len(eta) else 0.0
        steps = sets.weights / sets.sums(self._ratios(eta))
        with np.errstate(divide="ignore"):
            logs = np.log(sets.accrued(steps)) - top
        by_horizon = math.log(max(steps[sets.times <= self.horizon].sum(), 1e-300)) - top
        floor = math.log(LEAST_HAZARD) - top
        exposure = np.exp(np.maximum(logs, floor).clip(-300, 300))
        return replace(self, exposure=exposure, intercepts=(by_horizon,))

    def information(self, eta: Floats, slopes: Floats) -> Floats:
        """Cox's. That has nothing to say of a common shift, which keeps what Poisson's gives it."""
        expected = self.weights * self.refitted(eta).mean(eta)
        pull = slopes @ expected
        return self._information(eta, slopes, 1.0) + np.outer(pull, pull) / expected.sum()

    def intercept_errors(self, eta: Floats, slopes: Floats) -> InterceptErrors:
        sets = self._risk_sets
        totals, means = self._means(eta, slopes)
        steps = sets.weights / totals * (sets.times <= self.horizon)
        hazard = steps.sum() or 1.0
        variance = np.array([[steps @ (1 / totals) / hazard**2]])
        return InterceptErrors(variance, -(means @ steps)[None] / hazard)

    def departures(self, eta: Floats, slopes: Floats) -> Floats:
        """Grambsch and Therneau's (1994) score test of a drift over Kaplan-Meier time."""
        sets = self._risk_sets
        curve = KaplanMeier.of(self.times, self.target, self.weights)
        clock, own = (1 - curve.at(each, "left") for each in (sets.times, self.times))
        means = self._means(eta, slopes)[1]
        pulls = slopes @ (self.weights * self.target * own) - means @ (sets.weights * clock)
        moments = (self._information(eta, slopes, clock**power) for power in range(3))
        return departure_tests(pulls, *moments)

    def risks(self, eta: Floats) -> Floats:
        return -np.expm1(-np.exp(np.minimum(self.intercepts[0] + eta, 50)))

    def scores(self, eta: Floats) -> SurvivalScores:  # type: ignore[override]
        times, events, weights, horizon = self.times, self.target, self.weights, self.horizon
        c_index = concordance(times, events, weights, eta)
        risks, brier, ratio = self.risks(eta), None, None
        if times.max() >= horizon:
            has_happened = (events > 0) & (times <= horizon)
            censoring = KaplanMeier.of(times, 1 - events, weights)
            followed = censoring.at(np.minimum(times, horizon), "left")
            is_known = has_happened | (times >= horizon)
            brier = float(self.average(is_known * (has_happened - risks) ** 2 / followed))
            observed = 1 - KaplanMeier.of(times, events, weights).at(horizon)
            ratio = float(observed / max(self.average(risks), 1e-300))
        slope = self._slope(eta) if c_index not in (None, 0, 1) and np.ptp(eta) else None
        return SurvivalScores(c_index, brier, slope, ratio)

    def _slope(self, eta: Floats) -> float | None:
        """Of Cox's regression on the equation's values, by Newton's method."""
        centred, slope = (eta - eta.mean())[None], 0.0
        for _ in range(40):
            fitted = slope * centred[0]
            means = self._means(fitted, centred)[1][0]
            pull = centred[0] @ (self.weights * self.target) - means @ self._risk_sets.weights
            step = pull / max(self._information(fitted, centred, 1.0)[0, 0], 1e-300)
            slope += float(np.clip(step, -1 / eta.std(), 1 / eta.std()))
            if abs(step) * eta.std() < 1e-7:
                return slope
        return None

    def _ratios(self, eta: Floats) -> Floats:
        return self.weights * np.exp(np.maximum(eta - np.max(eta, initial=-np.inf), -300))

    def _means(self, eta: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """For each event: its risk set's weight, and the means of the slopes there."""
        sets, ratios = self._risk_sets, self._ratios(eta)
        totals = sets.sums(ratios)
        sums = np.reshape([sets.sums(ratios * each) for each in slopes], (len(slopes), len(totals)))
        return totals, sums / totals

    def _information(self, eta: Floats, slopes: Floats, emphasis: Floats | float) -> Floats:
        """The covariance of the slopes in each event's risk set, summed with an `emphasis`."""
        slopes = slopes - slopes.mean(axis=1, keepdims=True)
        totals, means = self._means(eta, slopes)
        weights = self._risk_sets.weights * emphasis
        rows = self._ratios(eta) * self._risk_sets.accrued(weights / totals)
        return np.asarray((slopes * rows) @ slopes.T - (means * weights) @ means.T)
