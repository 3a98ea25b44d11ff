"""What a table's weights mean: counts of rows, a survey's weights, or inverse variances."""

from dataclasses import replace

import numpy as np

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import Notice, fault
from lgo_dsl.spec import Spec

MAX_REPEATED_ROWS = 200_000


def weighted(dataset: Dataset, spec: Spec) -> tuple[Dataset, list[Notice]]:
    """No row is seen 2.5 times, and taking it so would claim as much more evidence."""
    weights, kind, notices = dataset.weights, spec.data.weight_kind, []
    has_own_spread = dataset.family.link is None and spec.target.errors != "relative"
    if kind is None and (weights % 1).any():
        kind = "precision" if has_own_spread else "sampling"
        message = (
            f"the weights are not whole numbers, so they are taken as weight_kind = {kind}; "
            "state weight_kind to say what they are"
        )
        notices.append(Notice("weight", message))
    if kind == "sampling":
        return replace(dataset, sampled=True), notices
    if kind != "precision":
        return _repeated(dataset), notices
    if not has_own_spread:
        message = "this target's spread follows from its mean, so its rows have no precisions"
        raise fault(spec.data.place, message, "set weight_kind = sampling or frequency")
    return replace(
        dataset, weights=np.ones(dataset.rows), precisions=weights / weights.mean()
    ), notices


def _repeated(dataset: Dataset) -> Dataset:
    """Counts of identical rows become those rows, so that both are split and counted alike."""
    weights = dataset.weights
    if (weights % 1).any() or not dataset.rows < weights.sum() <= MAX_REPEATED_ROWS:
        return dataset
    repeated = dataset.take(np.repeat(np.arange(dataset.rows), weights.astype(int)))
    return replace(repeated, weights=np.ones(repeated.rows))
