"""Imputing helps a noisy table, and would hide an exact law. One search tells which this is."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import Notice
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import learned_in
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.spec import Spec
from lgo_dsl.workflow.running.searching import problem_of, search

BLURRED = 4.0  # imputed rows' squared errors over whole rows', from which they only blur
FEWEST_ROWS = 8


def without_blurred_rows(spec: Spec, dataset: Dataset) -> tuple[Dataset, list[Notice]]:
    rows = dataset.completed
    is_imputed, model = rows.is_imputed, spec.models[0]
    whole = np.flatnonzero(~is_imputed)
    if not is_imputed.any() or FAMILIES[dataset.kind].link or len(whole) < FEWEST_ROWS:
        return dataset, []
    problem = problem_of(spec, model, rows.take(whole), model.seeds[0])
    if not model.depth:  # Trees of fixed depth are for exact laws.
        with threadpool_limits(1):
            equation = search(replace(model, time=None), problem, spec.target.errors)[0].best
        errors = np.abs(
            evaluate(equation, rows.columns, spec.units, spec.target.unit, rows.rows) - rows.target
        )
        spare = 1 - len(learned_in(equation)) / len(whole)
        if (
            spare < 0.5
            or np.nanmean(errors[is_imputed] ** 2)
            < BLURRED * np.mean(errors[whole] ** 2) / spare**2
        ):
            return dataset, []
    message = (
        f"the {is_imputed.sum():,} rows with a gap were dropped after all: the whole rows follow "
        "an equation far more closely than any imputed value could"
    )
    return whole_rows(dataset), [Notice("missing", message)]


def whole_rows(dataset: Dataset) -> Dataset:
    is_imputed, counts = dataset.completed.is_imputed, dataset.counts
    lost = int(is_imputed.sum())
    counts = replace(counts, missing=counts.missing + lost, used=counts.used - lost)
    return replace(dataset.take(~is_imputed), counts=counts)
