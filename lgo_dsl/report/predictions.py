"""Predictions beside what was observed, on rows that the equations did not see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.families.survival import KaplanMeier
from lgo_dsl.result.records import Equation, FittedModel
from lgo_dsl.result.statement import with_targets
from lgo_dsl.spec import Spec

MOST_ROWS = 50_000
ENOUGH_ROWS, MOST_SEEDS = 10_000, 10  # of held-out predictions
Z = 1.96


@dataclass(frozen=True)
class Predicted:
    values: Floats  # a mean, or the probability of an event
    target: Floats
    weights: Floats
    times: Floats | None = None  # of follow-up, where the event is one by the `horizon`
    horizon: float = 1.0

    @staticmethod
    def of(values: Floats, rows: Dataset) -> "Predicted":
        return Predicted(values, rows.target, rows.worths, rows.times, rows.horizon)

    @staticmethod
    def pooled(parts: "Sequence[Predicted]") -> "Predicted":
        arrays = (name for name, each in vars(parts[0]).items() if isinstance(each, np.ndarray))
        whole: Any = {name: np.concatenate([vars(p)[name] for p in parts]) for name in arrays}
        return replace(parts[0], **whole)

    def take(self, rows: NDArray[Any]) -> "Predicted":
        taken: Any = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def average(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))

    def observed(self) -> tuple[float, float]:
        """The target's mean, and the standard error of its distance from the mean prediction.

        Under censoring it is Kaplan and Meier's risk, which is unknown past the last follow-up.
        """
        if self.times is None:
            residuals = self.target - self.values
            spread = self.average((residuals - self.average(residuals)) ** 2)
            return self.average(self.target), np.sqrt(spread / self.weights.sum())
        curve = KaplanMeier.of(self.times, self.target, self.weights)
        if (survival := float(curve.at(self.horizon))) and self.times.max() < self.horizon:
            return np.nan, np.nan
        return 1 - survival, curve.error(self.horizon)

    def risk(self) -> tuple[float, float, float]:
        """The observed risk and Wilson's interval, on as many rows as its variance implies."""
        (risk, error), rows = self.observed(), float(self.weights.sum())
        if self.times is not None:
            followed = self.weights @ ((self.times >= self.horizon) | (self.target > 0))
            rows = risk * (1 - risk) / error**2 if error > 0 else float(followed)
        reach = Z * np.sqrt(rows * max(risk * (1 - risk), 0) + Z**2 / 4)
        low, high = (risk * rows + Z**2 / 2 + np.array([-reach, reach])) / (rows + Z**2)
        return risk, low, high


def sample(dataset: Dataset) -> Dataset:
    if dataset.rows <= MOST_ROWS:
        return dataset
    return dataset.take(np.random.default_rng(0).choice(dataset.rows, MOST_ROWS, replace=False))


def held_out(spec: Spec, model: FittedModel, dataset: Dataset) -> dict[str, Predicted]:
    """By the name of each target, label or level. With `test = 0`, on the fitted rows.

    A row counts once, with the first seed that held it out, or the error bars would be too short.
    """
    if not model.test:
        parts = [predicted_by(model.system(), spec, sample(dataset.completed))]
    else:
        parts, is_new = [], np.ones(dataset.rows, bool)
        numbered = replace(dataset, table_rows=np.arange(dataset.rows))
        for run in model.runs[:MOST_SEEDS]:
            test = numbered.split(model.test, run.seed)[1]
            test = test.take(is_new[test.table_rows])
            is_new[test.table_rows] = False
            if test.rows:
                parts.append(predicted_by(run.equations or [run.equation], spec, sample(test)))
            if dataset.rows - is_new.sum() >= ENOUGH_ROWS:
                break
    pooled = {name: Predicted.pooled([part[name] for part in parts]) for name in parts[0]}
    known = {name: each.take(np.isfinite(each.values)) for name, each in pooled.items()}
    return {name: each for name, each in known.items() if len(each.values)}


def predicted_by(equations: Sequence[Equation], spec: Spec, rows: Dataset) -> dict[str, Predicted]:
    """A label, or a level with all above it, is an event of its own."""
    values = [
        evaluate(each.prediction, rows.columns, spec.units, target.unit, rows.rows)
        for each, target in with_targets(equations, spec.targets)
    ]
    if rows.kind == "ordinal":
        return {
            f"{level} or higher": Predicted(
                scipy.special.expit(values[0] + intercept),
                (rows.target > below).astype(float),
                rows.worths,
            )
            for below, (level, intercept) in enumerate(
                zip(rows.levels[1:], equations[0].intercepts, strict=True)
            )
        }
    if rows.kind == "category":
        chances = scipy.special.softmax([np.zeros(rows.rows), *values], axis=0)
        return {
            label: Predicted(chances[code], 1.0 * (rows.target == code), rows.worths)
            for code, label in enumerate(rows.levels)
        }
    pairs = zip(spec.targets, values, strict=True)
    return {each.name: Predicted.of(own, rows.of_target(each.name)) for each, own in pairs}


def bins_of(x: Floats, count: int, cuts: Sequence[float] = ()) -> list[NDArray[np.intp]]:
    """The rows of bins of about equal counts, none of which straddles a cut or parts a tie."""
    count = max(1, min(count, len(x) // 8))
    distinct = np.unique(x)
    edges = distinct if len(distinct) <= count else np.quantile(x, np.arange(count) / count)
    places = np.digitize(x, np.union1d(edges, cuts))
    return [np.flatnonzero(places == each) for each in np.unique(places)]


def calibration(predicted: Predicted) -> Floats:
    """For up to ten bins: the mean predicted risk, the observed, and its interval. (4, bins)."""
    count = min(10, max(3, int(predicted.weights.sum()) // 30))
    parts = map(predicted.take, bins_of(predicted.values, count))
    return np.array([(part.average(part.values), *part.risk()) for part in parts]).T


def roc(predicted: Predicted) -> tuple[Floats, Floats]:
    """The false and true positive rates, thinned to what a figure can show."""
    places = np.unique(-predicted.values, return_inverse=True)[1]
    false, true = (
        np.r_[0, np.bincount(places, each).cumsum()] / each.sum()
        for each in predicted.weights * np.array([1 - predicted.target, predicted.target])
    )
    kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2, 300)).clip(0, len(true) - 1))
    return false[kept], true[kept]


def net_benefit(predicted: Predicted, thresholds: Floats) -> tuple[Floats, Floats]:
    """Of treating those at or above each threshold, and of treating all (Vickers, Elkin 2006)."""
    is_treated, odds = predicted.values >= thresholds[:, None], thresholds / (1 - thresholds)
    shares = is_treated @ predicted.weights / predicted.weights.sum()
    risks = np.array([predicted.take(at).observed()[0] if at.any() else 0 for at in is_treated])
    overall = predicted.observed()[0]
    return shares * (risks - (1 - risks) * odds), overall - (1 - overall) * odds
