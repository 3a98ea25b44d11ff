"""A saved model on new rows, read as `run` reads them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.dataset import Mask, complete, needed_by
from lgo_dsl.data.formats import NoSheet
from lgo_dsl.data.imputation import is_missing
from lgo_dsl.data.table import Table, read_table
from lgo_dsl.errors import Notice
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, names_in
from lgo_dsl.result.numerals import figure, plural
from lgo_dsl.result.schema import Schema
from lgo_dsl.spec import Column, units_of
from lgo_dsl.workflow.loading.reading import check_headers, read_columns


@dataclass(frozen=True)
class Cells:
    """One input as an equation takes it. Its gaps are filled, and a label never seen is a gap."""

    values: NDArray[Any]
    missing: Mask  # in the table
    unseen: Mask


def open_rows(
    schema: Schema,
    columns: Sequence[Column],
    data: Path | Table,
    sheet: str | None = None,
    keep_empty: bool = False,
) -> Table:
    """A table with these columns. It need not have the title rows or sheets of the one fitted."""
    if isinstance(data, Path):
        path, headers = data, [column.header or "" for column in columns]
        skipped = 0 if columns else schema.dialect.skip_rows
        dialect = replace(schema.dialect, skip_rows=skipped, sheet=sheet or schema.dialect.sheet)
        try:
            data = read_table(path, dialect, headers, keep_empty)
        except NoSheet:
            if sheet:
                raise
            data = read_table(path, replace(dialect, sheet=None), headers, keep_empty)
    check_headers(data, columns)
    return data


def read_cells(table: Table, schema: Schema, columns: Sequence[Column]) -> dict[str, Cells]:
    """A binary column is read as labels, so that a strange one costs its own row alone."""
    truths = {c.name: truth for c in columns if c.kind == "binary" and (truth := schema.truth(c))}
    as_labels = [replace(c, kind="category") if c.name in truths else c for c in columns]
    known = {
        c.name: (c.positive,) if c.positive else ("0", "1") for c in columns if c.name in truths
    }
    read, cells = read_columns(table, schema.dialect, as_labels, {**schema.labels, **known}), {}
    for name, values in read.items():
        missing = is_missing(values)
        if name in truths:
            truth = {label.casefold(): value for label, value in truths[name].items()}
            labels, places = np.unique(values, return_inverse=True)
            values = np.array([truth.get(each.casefold(), np.nan) for each in labels], float)[
                places
            ]
        elif name in schema.labels:
            values = np.where(np.isin(values, schema.labels[name]), values, "")
        unseen = is_missing(values) & ~missing
        if name in schema.fills:
            values = np.where(missing, schema.fills[name], values)
        cells[name] = Cells(values, missing, unseen)
    return cells


def predict_rows(
    equation: Expression, schema: Schema, data: Path | Table, sheet: str | None = None
) -> tuple[Floats, list[str], list[Notice]]:
    """Each row's prediction or NaN; its flag, which says why it has none or what casts doubt on
    it; and the warnings.
    """
    needed = needed_by(names_in(equation), schema.inputs)
    # A fault is now the table's, and has no place in the spec.
    to_read = [replace(column, place=None) for column in needed if column.header is not None]
    table = open_rows(schema, to_read, data, sheet, keep_empty=True)
    rows, cells = len(table.lines), read_cells(table, schema, to_read)
    columns = complete(needed, {name: each.values for name, each in cells.items()}, rows, {})
    predictions = evaluate(equation, columns, units_of(needed), schema.target.unit, rows)
    lost, flags = np.isnan(predictions), np.full(rows, "", dtype=object)
    flags[lost] = "outside the equation's domain"
    for column in reversed(to_read):
        own = cells[column.name]
        flags[lost & is_missing(own.values)] = f"missing {column.header}"
        flags[lost & own.unseen] = f"unseen label in {column.header}"
    messages = [
        f"no prediction for {plural(count, 'row')}: {flag}"
        for flag, count in Counter(flags[lost]).items()
    ]
    for column in to_read:
        for doubt, where in _doubts(column, cells[column.name], schema).items():
            if (where := where & ~lost).any():
                flags[where & (flags != "")] += "; "
                flags[where] += doubt
                count = plural(int(where.sum()), "row")
                messages.append(f"a doubtful prediction for {count}: {doubt}")
    notices = [*table.notices, *(Notice("flagged", message) for message in messages)]
    return predictions, flags.tolist(), notices


def _doubts(column: Column, cells: Cells, schema: Schema) -> dict[str, Mask]:
    """Each begins with our own words, as a spreadsheet would run a header such as =1+1."""
    doubts = {f"filled in {column.header}": cells.missing & ~is_missing(cells.values)}
    if span := schema.ranges.get(column.name):
        ends = " to ".join(_as_written(end, column) for end in span)
        outside = (cells.values < span[0]) | (cells.values > span[1])
        doubts[f"outside the fitted range of {column.header} ({ends})"] = outside & ~cells.missing
    return doubts


def _as_written(value: float, column: Column) -> str:
    if column.origin is None:
        return figure(value, 12)
    elapsed = timedelta(seconds=round(value * column.unit.scale))
    return str(datetime.fromisoformat(column.origin) + elapsed).removesuffix(" 00:00:00")
