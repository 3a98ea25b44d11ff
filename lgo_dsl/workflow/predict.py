"""A saved model on new rows, read as `run` reads them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lgo_dsl.data.dataset import complete, is_missing, needed_by
from lgo_dsl.data.formats import NoSheet
from lgo_dsl.data.table import Table, read_table
from lgo_dsl.errors import Notice
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, names_in
from lgo_dsl.result.schema import Schema
from lgo_dsl.spec import Column, units_of
from lgo_dsl.workflow.loading.reading import check_headers, read_columns


def open_rows(
    schema: Schema, columns: Sequence[Column], data: Path | Table, sheet: str | None = None
) -> Table:
    """A table with these columns. It need not have the title rows or sheets of the one fitted."""
    if isinstance(data, Path):
        path, headers = data, [column.header or "" for column in columns]
        skipped = 0 if columns else schema.dialect.skip_rows
        dialect = replace(schema.dialect, skip_rows=skipped, sheet=sheet or schema.dialect.sheet)
        try:
            data = read_table(path, dialect, headers)
        except NoSheet:
            if sheet:
                raise
            data = read_table(path, replace(dialect, sheet=None), headers)
    check_headers(data, columns)
    return data


def predict_rows(
    equation: Expression, schema: Schema, data: Path | Table, sheet: str | None = None
) -> tuple[Floats, list[str], list[Notice]]:
    """Each row's prediction, or NaN and the reason why it has none; and the warnings."""
    needed = needed_by(names_in(equation), schema.inputs)
    # A fault is now the table's, and has no place in the spec.
    to_read = [replace(column, place=None) for column in needed if column.header is not None]
    table = open_rows(schema, to_read, data, sheet)
    rows = len(table.lines)
    read = read_columns(table, schema.dialect, to_read, schema.labels)
    read = complete(to_read, read, rows, schema.fills)
    reasons = np.full(rows, "outside the equation's domain", dtype=object)
    for column in reversed(to_read):
        values = read[column.name]
        if column.kind == "category":
            unseen = ~np.isin(values, schema.labels[column.name])
            reasons[unseen] = f"unseen label in {column.header}"
            read[column.name] = np.where(unseen, "", values)
        reasons[is_missing(values)] = f"missing {column.header}"
    columns = complete(needed, read, rows, {})
    predictions = evaluate(equation, columns, units_of(needed), schema.target.unit, rows)
    flags = np.where(np.isnan(predictions), reasons, "").tolist()
    notices = [
        Notice("flagged", f"no prediction for {count:,} row{'s' * (count > 1)}: {flag}")
        for flag, count in Counter(filter(None, flags)).items()
    ]
    return predictions, flags, [*table.notices, *notices]
