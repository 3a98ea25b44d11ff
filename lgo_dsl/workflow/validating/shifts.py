"""How far each input lies from where it did on the fitted rows."""

import numpy as np

from lgo_dsl.data.imputation import is_missing
from lgo_dsl.expression.compute import Floats
from lgo_dsl.result.schema import Schema, Summary
from lgo_dsl.result.validation import InputShift
from lgo_dsl.spec import Column
from lgo_dsl.workflow.predict import Cells


def shift_of(column: Column, cells: Cells, weights: Floats, schema: Schema) -> InputShift:
    """Of the values as they were measured: a gap that was filled is none."""
    weights = np.where(weights > 0, weights, 0) / weights[weights > 0].sum()
    missing, given = float(weights @ cells.missing), ~cells.missing & (weights > 0)
    values, weights = cells.values[given], weights[given] / (weights[given].sum() or 1)
    then, now = schema.summaries.get(column.name, Summary()), Summary.of(values, weights)
    is_outside = is_missing(values)  # as a label that was never seen is
    if span := schema.ranges.get(column.name):
        is_outside = (values < span[0]) | (values > span[1])
    outside = float(weights @ is_outside) if span or column.kind != "number" else None
    name = column.header or column.name
    if column.kind == "category":
        shares = {label: share * (1 - (outside or 0)) for label, share in now.shares.items()}
        kept = sum(min(share, shares.get(label, 0)) for label, share in then.shares.items())
        fitted, moved = then.shares or None, max(1 - kept, 0) if then.shares else None
        return InputShift(name, column.unit, fitted, shares, None, None, moved, outside, missing)
    moved = None
    if then.deviation and then.mean is not None and now.mean is not None:
        moved = (now.mean - then.mean) / then.deviation
    figures = then.mean, now.mean, then.deviation, now.deviation
    return InputShift(name, column.unit, *figures, moved, outside, missing)
