"""Inputs that give the target away."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.dataset import Dataset, needed_by
from lgo_dsl.errors import Notice
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import names_in
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.spec import Generated, Spec

FEWEST_ROWS, MOST_ROWS, FOLDS = 30, 20_000, 5
# The share of the variance that makes a leak. A few wrong labels cost a binary target much more.
NUMERIC_LEAK, BINARY_LEAK = 0.98, 0.9
MOST_NAMED = 5
FOLLOW_UP = re.compile(
    r"(?i)([a-z]{0,2}|surv|survival|event|obs|[a-z]fs)_?(time|days|months)(_(days|months|years))?"
    r"|.*follow_?up.*|(time|days|months|years)_(to|until)_(event|death|relapse|recur).*"
)


def leaks(spec: Spec, dataset: Dataset) -> list[Notice]:
    return [*_known_later(spec), *([] if spec.target.rate else _determining(spec, dataset))]


def _known_later(spec: Spec) -> Iterator[Notice]:
    """What is not known when a prediction is wanted must not choose the rows, or be an input."""
    target, where = spec.target, spec.data.where
    offered = {name for model in spec.models for name in (model.formula or model).inputs}
    times = names_in(target.time) if target.time else []
    if target.type in ("binary", "survival"):
        times += [c.name for c in spec.inputs if c.kind == "number" and FOLLOW_UP.fullmatch(c.name)]
    outcome = {target.name, *times} if FAMILIES[target.type].link else set()
    chosen_by = needed_by(names_in(where), (*spec.inputs, target)) if where else ()
    for name in (each.name for each in chosen_by if each.name in outcome):
        remedy = "; a survival target keeps the censored rows" * (target.type == "binary")
        harm = f"so risks and their calibration are biased{remedy}"
        yield Notice("leak", f"`where` reads '{name}', which is part of the outcome, {harm}")
    for name in (each.name for each in needed_by(offered, spec.inputs) if each.name in times):
        harm = "which is not known when a prediction is wanted; leave it out"
        yield Notice("leak", f"'{name}' looks like a follow-up time, {harm}")


def _determining(spec: Spec, dataset: Dataset) -> list[Notice]:
    """A model of one input means it to settle the target, and a generated target hides nothing."""
    offered = [(model.formula or model).inputs for model in spec.models]
    names = list(dict.fromkeys(name for inputs in offered if len(inputs) > 1 for name in inputs))
    if not names or isinstance(spec.data.source, Generated) or dataset.rows < FEWEST_ROWS:
        return []
    generator = np.random.default_rng(0)
    rows = dataset.take(generator.permutation(dataset.rows)[:MOST_ROWS])
    rows = rows.completed
    ranks = {name: _ranks(rows.columns[name]) for name in names}
    # Copies of a row, and the rows of a group, would foretell one another from any input.
    same = np.transpose([*ranks.values()]) if rows.groups is None else rows.groups
    owners = np.unique(same, axis=0, return_inverse=True)[1].ravel()
    folds = generator.permutation(owners.max() + 1)[owners] % FOLDS
    target = _ranks(rows.target)
    if not np.ptp(target) or not np.ptp(folds):
        return []
    shares = {
        name: _explained(ranks[name], name in spec.units, target, folds, rows.weights)
        for name in names
    }
    least = BINARY_LEAK if dataset.family.events is not None else NUMERIC_LEAK
    found = sorted((name for name in names if shares[name] >= least), key=lambda n: -shares[n])
    return [_notice(spec, name, shares[name]) for name in found[:MOST_NAMED]]


def _ranks(values: NDArray[Any]) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[places]


def _explained(
    values: Floats, ordered: bool, target: Floats, folds: NDArray[Any], weights: Floats
) -> float:
    """The cross-validated R² of the mean at each value, and of a line between two numbers."""
    mean = np.average(target, weights=weights)
    predicted = np.empty(len(target))
    for held_out in (folds == fold for fold in range(FOLDS)):
        seen, places = np.unique(values[~held_out], return_inverse=True)
        totals, sums = (
            np.bincount(places, each[~held_out]) for each in (weights, weights * target)
        )
        between = np.interp(values[held_out], seen, sums / totals)
        predicted[held_out] = np.where(ordered | np.isin(values[held_out], seen), between, mean)
    return float(1 - weights @ (target - predicted) ** 2 / (weights @ (target - mean) ** 2))


def _notice(spec: Spec, name: str, share: float) -> Notice:
    header = next(column.header for column in spec.inputs if column.name == name)
    column = f"'{name}'" + (f" (the column '{header}')" if header not in (None, name) else "")
    message = (
        f"possible leak: {column} alone all but determines '{spec.target.name}' "
        f"(cross-validated R² {share:.3f} on ranks); unless that is the law you seek, leave it out"
    )
    return Notice("leak", message)
