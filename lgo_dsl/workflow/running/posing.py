"""From a model and some rows to the problem that a search is given."""

from collections.abc import Sequence

import numpy as np

from lgo_dsl.data.dataset import Dataset, needed_by
from lgo_dsl.data.imputation import is_missing
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import Expression, names_in, substitute
from lgo_dsl.families.family import LINKS
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.requirements import Constraint, Domain
from lgo_dsl.select.copies import Duplicate, duplicates
from lgo_dsl.spec import Model, Spec


def constant_inputs(model: Model, dataset: Dataset) -> list[str]:
    names = () if model.formula else model.inputs
    return [name for name in names if (dataset.columns[name] == dataset.columns[name][0]).all()]


def duplicate_inputs(model: Model, dataset: Dataset) -> dict[str, Duplicate]:
    """None where a formula or a paper says what is read, or where a copy's unit may be needed."""
    if model.formula or model.protocol or model.depth or model.constants == "dimensionless":
        return {}
    return duplicates({name: dataset.columns[name] for name in model.inputs})


def all_duplicates(spec: Spec, dataset: Dataset) -> dict[str, Duplicate]:
    found = (duplicate_inputs(model, dataset) for model in spec.models)
    return {name: duplicate for each in found for name, duplicate in each.items()}


def problem_of(spec: Spec, model: Model, train: Dataset, seed: int) -> Problem:
    names = model.formula.inputs if model.formula else model.inputs
    left_out = {*constant_inputs(model, train), *duplicate_inputs(model, train)}
    left_out -= {*model.keep} - {*constant_inputs(model, train)}
    columns = {name: train.columns[name] for name in names if name not in left_out}
    return Problem(
        columns=columns,
        units={name: unit for name, unit in spec.units.items() if name in columns},
        family=train.family,
        target_unit=spec.target.unit,
        operators=model.operators,
        max_size=model.max_size,
        seed=seed,
        constants=spec.constants,
        shape_operators=model.shape_operators,
        dimensionless=model.constants == "dimensionless",
        kept=tuple(name for name in model.keep if name in columns),
        constraints=_constraints(spec, train, names),
        evaluations=model.evaluations,
    )


def _constraints(spec: Spec, rows: Dataset, offered: Sequence[str]) -> tuple[Constraint, ...]:
    if not (own := [each for each in spec.requirements if each.target == spec.target.name]):
        return ()
    parts = (part for each in own for part in (each.comparison, each.when) if part)
    named = [
        *offered,
        *(name for part in parts for name in names_in(part)),
        *(r.by or "" for r in own),
    ]
    lets: dict[str, Expression] = {}
    read, ranges = {}, {}
    for column in needed_by(named, spec.inputs):
        values = rows.columns[column.name]
        if column.definition is not None:
            lets[column.name] = substitute(lower(column.definition, spec.units, column.unit), lets)
            continue
        read[column.name] = np.resize(values[~is_missing(values)], rows.rows)
        if column.kind != "category":
            ranges[column.name] = column.range or (np.nanmin(values), np.nanmax(values))
    link = rows.family.link
    spread = 1.0 if link else float(rows.target.std()) or 1.0
    if rate := spec.target.rate:
        spread /= float(np.ptp(rows.columns[rate[1]])) or 1.0
    domain = Domain(
        read,
        ranges,
        lets,
        spec.units,
        spec.target.unit,
        spread,
        LINKS[link].inverse if link else None,
    )
    return tuple(Constraint(each, domain) for each in own)
