"""Imputing helps a noisy table, and would hide an exact law. One search tells what it is worth."""

from dataclasses import replace

import numpy as np

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import Notice
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import learned_in
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.fit.devices import one_thread
from lgo_dsl.spec import Spec
from lgo_dsl.workflow.running.posing import problem_of
from lgo_dsl.workflow.running.searching import search

# The worth of an imputed row: above the first it counts in full, and below the second not at all.
NEARLY_WHOLE, WORTHLESS = 0.5, 0.01
FEWEST_ROWS = 8


def with_gaps_weighed(spec: Spec, dataset: Dataset) -> tuple[Dataset, list[Notice]]:
    is_imputed = dataset.completed.is_imputed
    if not is_imputed.any() or FAMILIES[dataset.kind].link or (~is_imputed).sum() < FEWEST_ROWS:
        return dataset, []
    if (worth := _worth(spec, dataset.completed)) > WORTHLESS:
        return dataset if worth > NEARLY_WHOLE else replace(dataset, imputed_worth=worth), []
    message = (
        f"the {is_imputed.sum():,} rows with a gap were dropped after all: the whole rows follow "
        "an equation far more closely than any imputed value could"
    )
    return whole_rows(dataset), [Notice("missing", message)]


def _worth(spec: Spec, rows: Dataset) -> float:
    """The whole rows' squared error over the imputed ones', about an equation of the former."""
    model, is_whole = spec.models[0], ~rows.is_imputed
    if model.depth:  # Trees of fixed depth are for exact laws.
        return 0.0
    problem = problem_of(spec, model, rows.take(is_whole), model.seeds[0])
    with one_thread():
        equation = search(model, problem, spec.target.errors)[0].best
    values = evaluate(equation, rows.columns, spec.units, spec.target.unit, rows.rows)
    squares = np.nan_to_num((values - rows.target) ** 2, nan=np.inf)
    if (spare := 1 - len(learned_in(equation)) / problem.rows) < 0.5:
        return 1.0
    return float(squares[is_whole].mean() / spare**2 / (squares[~is_whole].mean() + 1e-300))


def whole_rows(dataset: Dataset) -> Dataset:
    is_imputed, counts = dataset.completed.is_imputed, dataset.counts
    lost = int(is_imputed.sum())
    counts = replace(counts, missing=counts.missing + lost, used=counts.used - lost)
    return replace(dataset.take(~is_imputed), counts=counts)
