"""Scores and calibration, with intervals by the bootstrap."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.dataset import Dataset, Mask
from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.bernoulli import Bernoulli
from lgo_dsl.families.counts import Counts
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.families.multinomial import Multinomial
from lgo_dsl.families.ordinal import Ordinal
from lgo_dsl.families.regression import regress
from lgo_dsl.families.survival import KaplanMeier, Survival
from lgo_dsl.result.validation import Bin, Calibration, Interval, Resampled
from lgo_dsl.workflow.assessing.resampling import MOST_ROWS, resamples

RESAMPLES, FEWEST_UNITS = 400, 5
MOST_BINS, ROWS_A_BIN = 10, 30
Z = 1.96
Rows = NDArray[np.intp]


class Frozen(NamedTuple):
    """One target's rows, with the model's own intercepts, and its values on them."""

    name: str
    family: Family
    eta: Floats

    def take(self, rows: Rows | Mask) -> "Frozen":
        return Frozen(self.name, self.family.take(rows), self.eta[..., rows])


def scores_of(frozen: Frozen, rows: Dataset, is_brief: bool = False) -> dict[str, Resampled]:
    """With the percentiles of the resampled scores."""
    values, count = _scores(frozen), RESAMPLES // 2 if is_brief else RESAMPLES
    errors = _bootstrap(lambda each, _: [*_scores(each).values()], frozen, rows, count)
    return {
        name: Resampled(_known(value), None if name in ("chi2", "dof") else _ends(value + own))
        for (name, value), own in zip(values.items(), errors.T, strict=True)
    }


def calibration_of(frozen: Frozen, rows: Dataset, levels: Sequence[str]) -> Iterator[Calibration]:
    family, is_share = frozen.family, frozen.family.link not in (None, "log")
    for label, predicted in enumerate(_predictions(frozen)):
        bins = _bins(predicted)
        count = int(bins.max()) + 1

        def observed(each: Frozen, at: Rows, label: int = label, bins: Rows = bins) -> list[float]:
            return [_observed(each.family, label, bins[at] == x) for x in range(bins.max() + 1)]

        values, found = observed(frozen, np.arange(rows.rows)), []
        errors = _bootstrap(observed, frozen, rows, RESAMPLES // 2)
        for index, value, own in zip(range(count), values, errors.T, strict=True):
            size = int((inside := bins == index).sum())
            mean = float(np.average(predicted[inside], weights=family.weights[inside]))
            ends = _ends(value + own)
            if is_share and ends:  # Resampling a bin with no events would show no doubt at all.
                ends = _wilson(value, float(np.nanvar(own)), size)
            found.append(Bin(size, mean, _known(value), ends))
        yield Calibration(levels[label] if levels else frozen.name, is_share, tuple(found))


@np.errstate(all="ignore")
def _bootstrap(
    statistic: Callable[[Frozen, Rows], Sequence[float]], frozen: Frozen, rows: Dataset, count: int
) -> Floats:
    """(resamples, figures): how far each strays. Of many rows some stand for all, scaled down."""
    units = np.arange(rows.rows) if rows.groups is None else rows.groups
    distinct, random = np.unique(units), np.random.default_rng(0)
    kept = random.permutation(distinct)[: max(len(distinct) * MOST_ROWS // rows.rows, 100)]
    some = np.flatnonzero(np.isin(units, kept))
    frozen, rows = frozen.take(some), rows.take(some)
    centre, weights = np.array(statistic(frozen, some)), frozen.family.weights
    draws = ((frozen.take(at), some[at]) for at in resamples(rows, count))
    if rows.groups is None and not rows.sampled and weights.max() > 1:  # Each row counts many.
        counts = random.multinomial(round(weights.sum()), weights / weights.sum(), count)
        draws = ((_counted(frozen, each), some[each > 0]) for each in counts)
    elif len(distinct) < FEWEST_UNITS:
        return np.full((1, len(centre)), np.nan)
    found = np.array([statistic(*each) for each in draws])
    return (found - centre) * math.sqrt(len(kept) / len(distinct))


def _counted(frozen: Frozen, counts: Rows) -> Frozen:
    return frozen._replace(family=replace(frozen.family, weights=counts.astype(float))).take(
        counts > 0
    )


@np.errstate(all="ignore")
def _scores(frozen: Frozen) -> dict[str, float]:
    """NaN for one that is undefined."""
    _, family, eta = frozen
    scores = asdict(family.scores(eta))
    if isinstance(family, Multinomial):
        del scores["c_index"]
    elif isinstance(family, Gaussian | Counts | Bernoulli) and not isinstance(family, Survival):
        predicted, observed = family.average(family.mean(eta)), family.average(family.target)
        if not isinstance(family, Bernoulli):
            scores["calibration_slope"] = _slope(family, eta)
        if family.link:
            scores["observed_expected"] = observed / predicted
        else:
            scores["bias"] = predicted - observed
    return {name: math.nan if value is None else float(value) for name, value in scores.items()}


def _slope(family: Family, eta: Floats) -> float | None:
    if not np.ptp(eta) or not np.ptp(family.target):
        return None
    columns = np.array([np.ones(len(eta)), eta - eta.mean()])
    return float(regress(family.unpenalised, columns).coefficients[1])


def _predictions(frozen: Frozen) -> Floats:
    """(labels, rows), or one line of means or risks."""
    _, family, eta = frozen
    if isinstance(family, Ordinal):
        return family.probabilities(eta).T
    return np.atleast_2d(family.risks(eta) if isinstance(family, Survival) else family.mean(eta))


def _observed(family: Family, label: int, inside: Mask) -> float:
    target, weights = family.target[inside], family.weights[inside]
    if not inside.any():
        return math.nan
    if isinstance(family, Survival):
        curve = KaplanMeier.of(family.times[inside], target, weights)
        risk = 1 - float(curve.at(family.horizon))
        return risk if curve.times[-1] >= family.horizon or risk == 1 else math.nan
    if family.is_loss:  # What it predicts need not be a mean.
        return family.take(inside).baseline
    is_labelled = isinstance(family, Ordinal | Multinomial)
    return float(np.average(target == label if is_labelled else target, weights=weights))


def _bins(predicted: Floats) -> Rows:
    """Of about equal size. Equal predictions stay together."""
    count = min(max(len(predicted) // ROWS_A_BIN, 2), MOST_BINS)
    _, places, sizes = np.unique(predicted, return_inverse=True, return_counts=True)
    middles = (sizes.cumsum() - sizes / 2) / len(predicted)
    return np.unique((middles * count).astype(int), return_inverse=True)[1][places]


def _wilson(share: float, variance: float, rows: int) -> Interval:
    """For as many independent rows as would give this variance."""
    pad = Z**2 / (share * (1 - share) / variance if variance > 1e-20 and 0 < share < 1 else rows)
    centre, reach = share + pad / 2, math.sqrt(max(pad * share * (1 - share), 0) + pad**2 / 4)
    return max((centre - reach) / (1 + pad), 0), min((centre + reach) / (1 + pad), 1)


def _ends(resampled: Floats) -> Interval | None:
    """None where many resamples leave the figure undefined."""
    if (is_known := np.isfinite(resampled)).mean() < 0.9:
        return None
    low, high = np.quantile(resampled[is_known], (0.025, 0.975)).tolist()
    return low, high


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None
