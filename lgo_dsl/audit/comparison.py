"""Two methods on the same splits: how far their test scores differ, and how steadily."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lgo_dsl.families.kinds import Scores, headline

RESAMPLES = 5000
FEWEST_SEEDS = 6  # With fewer, Wilcoxon's two-sided p cannot fall under 0.05.
WORST = -1e100  # An R² below this would overflow when squared.


@dataclass(frozen=True)
class Baseline:
    name: str
    tests: tuple[Scores | None, ...]  # one for each of the model's runs; None where it failed
    sample: int | None = None  # how many rows it was fitted to, if not all the training rows


@dataclass(frozen=True)
class Difference:
    """A model's test R² or AUROC less another's, over the seeds on which both have one."""

    other: str
    is_baseline: bool
    seeds: int
    wins: int
    mean: float
    interval: tuple[float, float] | None  # of the mean: a percentile bootstrap of seeds, at 95%
    p: float | None  # of Wilcoxon's signed-rank test, two-sided
    d: float | None  # Cohen's, for pairs: the mean over the standard deviation of the differences


def difference(
    own: Mapping[int, Scores | None],
    others: Mapping[int, Scores | None],
    name: str,
    is_baseline: bool,
) -> Difference | None:
    """From each method's test scores by seed."""
    pairs = [(headline(scores), headline(others.get(seed))) for seed, scores in own.items()]
    known = [(max(a, WORST), max(b, WORST)) for a, b in pairs if a is not None and b is not None]
    if not known:
        return None
    gaps = np.array([round(a - b, 12) for a, b in known])  # Two exact fits are a tie.
    count, mean = len(gaps), float(gaps.mean())
    interval = p = d = None
    if count > 1:
        from scipy.stats import wilcoxon  # It loads slowly, and `predict` needs only the records.

        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        low, high = np.quantile(draws @ gaps / count, (0.025, 0.975)).tolist()
        interval = low, high
        p = float(wilcoxon(gaps[gaps != 0]).pvalue) if np.count_nonzero(gaps) > 1 else 1.0
        d = mean / float(gaps.std(ddof=1)) if np.ptp(gaps) else None
    return Difference(name, is_baseline, count, int((gaps > 0).sum()), mean, interval, p, d)


def caveat(seeds: int) -> str:
    """What a comparison over so many seeds can show."""
    if seeds == 1:
        return "One split gives no interval or test; set more seeds."
    overlap = "The seeds' splits share rows, so p and the interval overstate the certainty."
    if seeds >= FEWEST_SEEDS:
        return overlap
    return f"{overlap} With {seeds} seeds, p cannot fall under {2 ** (1 - seeds):g}."
