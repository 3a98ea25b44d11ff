"""Two methods on the same splits: how far their test scores differ, and how steadily."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.kinds import Scores, headline

Method = Literal["corrected t", "Wilcoxon"]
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
    interval: tuple[float, float] | None  # of the mean, at 95%
    p: float | None  # two-sided
    d: float | None  # Cohen's, for pairs: the mean over the standard deviation of the differences
    method: Method = "Wilcoxon"


def difference(
    own: Mapping[int, Scores | None],
    others: Mapping[int, Scores | None],
    name: str,
    is_baseline: bool,
    test: float,
    method: Method = "corrected t",
) -> Difference | None:
    """From each one's test scores by seed. `test` is the share of the rows that a seed held out."""
    pairs = [(headline(scores), headline(others.get(seed))) for seed, scores in own.items()]
    known = [(max(a, WORST), max(b, WORST)) for a, b in pairs if a is not None and b is not None]
    if not known:
        return None
    gaps = np.array([round(a - b, 12) for a, b in known])  # Two exact fits are a tie.
    count, mean = len(gaps), float(gaps.mean())
    interval = p = d = None
    if count > 1:
        interval, p = _wilcoxon(gaps) if method == "Wilcoxon" else _corrected_t(gaps, test)
        d = mean / float(gaps.std(ddof=1)) if np.ptp(gaps) else None
    return Difference(name, is_baseline, count, int((gaps > 0).sum()), mean, interval, p, d, method)


def _corrected_t(gaps: Floats, test: float) -> tuple[tuple[float, float], float]:
    """Nadeau and Bengio 2003 (Machine Learning 52: 239): more splits are no new rows."""
    mean, freedom = float(gaps.mean()), len(gaps) - 1
    error = float(gaps.std(ddof=1) * np.sqrt(1 / len(gaps) + test / (1 - test)))
    reach = float(scipy.special.stdtrit(freedom, 0.975)) * error
    p = float(2 * scipy.special.stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)
    return (mean - reach, mean + reach), p


def _wilcoxon(gaps: Floats) -> tuple[tuple[float, float], float]:
    """As in Deng et al.: the signed-rank test, and a percentile bootstrap of the seeds."""
    from scipy.stats import wilcoxon  # It loads slowly, and `predict` needs only the records.

    count = len(gaps)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    low, high = np.quantile(draws @ gaps / count, (0.025, 0.975)).tolist()
    p = float(wilcoxon(gaps[gaps != 0]).pvalue) if np.count_nonzero(gaps) > 1 else 1.0
    return (low, high), p


def caveat(differences: Sequence[Difference]) -> str:
    """How they were tested, and what so many seeds can show."""
    if max((each.seeds for each in differences), default=0) < 2:
        return "One split gives no interval or test; set more seeds." if differences else ""
    corrected = "p and the interval are by the corrected resampled t, which allows for shared rows."
    if not (ranked := [each for each in differences if each.method == "Wilcoxon"]):
        return corrected
    words = "Under the paper's protocol p is Wilcoxon's. The seeds' splits share rows, so it and "
    words += "the interval overstate the certainty."
    if (seeds := min(each.seeds for each in ranked)) < FEWEST_SEEDS:
        words += f" With {seeds} seeds, p cannot fall under {2 ** (1 - seeds):g}."
    return words if len(ranked) == len(differences) else f"{words} Otherwise, {corrected}"
