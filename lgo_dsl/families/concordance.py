"""Harrell's C, in n log n steps."""

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats


def concordance(times: Floats, events: Floats, weights: Floats, risks: Floats) -> float | None:
    """Of the pairs in which one row has the event before the other's time, the share where that
    row has the higher risk. Equal risks count a half. None where there is no such pair.
    """
    ranks = np.unique(risks, return_inverse=True)[1]
    distinct, places = np.unique(times, return_inverse=True)
    at_risk = np.bincount(places, weights, len(distinct))[::-1].cumsum()[::-1]
    lost = np.bincount(places, weights * events, len(distinct))
    if (pairs := float(lost @ (at_risk - lost))) <= 1e-12 * lost.sum() * weights.sum():
        return None

    def outlived_by_lower(ranks: NDArray[np.intp]) -> float:
        # Tied events stand from the highest rank down, so that none counts another.
        order = np.lexsort((-ranks, events, -times))
        return float((weights * events)[order] @ _lower_before(ranks[order], weights[order]))

    return 0.5 + (outlived_by_lower(ranks) - outlived_by_lower(ranks.max() - ranks)) / pairs / 2


def _lower_before(ranks: NDArray[np.intp], weights: Floats) -> Floats:
    """For each row, the weight of the earlier ones of lower rank, taken one binary digit a time."""
    totals = np.zeros(len(ranks))
    for digit in range(int(ranks.max()).bit_length()):
        order = np.argsort(ranks >> digit + 1, kind="stable")
        leading, is_high = ranks[order] >> digit + 1, ranks[order] >> digit & 1
        running = np.r_[0, np.cumsum(weights[order] * (1 - is_high))]
        totals[order] += is_high * (running[1:] - running[np.searchsorted(leading, leading)])
    return totals
