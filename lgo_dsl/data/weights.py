"""What a table's weights mean: counts of rows, a survey's weights, or inverse variances."""

import re
from dataclasses import replace

import numpy as np

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import Notice, fault
from lgo_dsl.expression.compute import Floats
from lgo_dsl.spec import Spec

MAX_REPEATED_ROWS = 200_000
LARGE_COUNT = 10
_COUNT = re.compile(r"(?i)count|freq|number|cases|repeats|times|(?<![a-z])n(?![a-z])")
_INVERSE_VARIANCE = re.compile(r"(?i)sigma|σ|precision|inv|(?<![a-z])i?var|1/")


def weighted(dataset: Dataset, spec: Spec) -> tuple[Dataset, list[Notice]]:
    """No row is seen 2.5 times, and taking it so would claim as much more evidence."""
    weights, kind, notices = dataset.weights, spec.data.weight_kind, []
    has_own_spread = dataset.family.link is None and spec.target.errors != "relative"
    has_own_spread &= all(each.sigma is None and each.loss is None for each in spec.targets)
    if kind is None and (sign := _sign_of_other_weights(weights, spec, has_own_spread)):
        kind = "precision" if has_own_spread else "sampling"
        message = f"the weights {sign}, so they are taken as weight_kind = {kind}; "
        message += "state weight_kind to say what they are"
        message += ", or give the target its error bars with `sigma`" * has_own_spread
        notices.append(Notice("weight", message))
    if kind == "sampling":
        return replace(dataset, sampled=True), notices
    if kind != "precision":
        return _repeated(dataset), notices
    if not has_own_spread:
        message = (
            "this target's spread follows from its mean, sigma or loss, so it has no precisions"
        )
        raise fault(spec.data.place, message, "set weight_kind = sampling or frequency")
    return replace(
        dataset, weights=np.ones(dataset.rows), precisions=weights / weights.mean()
    ), notices


def _sign_of_other_weights(weights: Floats, spec: Spec, has_own_spread: bool) -> str:
    """Why they seem to be no counts of rows; empty if they may be."""
    if (weights % 1).any():
        return "are not whole numbers"
    header = spec.data.weight.header or "" if spec.data.weight else ""
    if not has_own_spread or not header or _COUNT.search(header):
        return ""
    # Error bars of 0.1 or 0.02 give squares, and a count is seldom large on every row.
    are_squares = not (np.sqrt(weights) % 1).any() and weights.max() >= 9
    is_like = are_squares or weights.min() >= LARGE_COUNT or _INVERSE_VARIANCE.search(header)
    return "look like inverse variances" if is_like else ""


def _repeated(dataset: Dataset) -> Dataset:
    """Counts of identical rows become those rows, so that both are split and counted alike."""
    weights = dataset.weights
    if dataset.times is not None:  # Efron's rule would take the copies for tied events.
        return dataset
    if (weights % 1).any() or not dataset.rows < weights.sum() <= MAX_REPEATED_ROWS:
        return dataset
    repeated = dataset.take(np.repeat(np.arange(dataset.rows), weights.astype(int)))
    return replace(repeated, weights=np.ones(repeated.rows))
