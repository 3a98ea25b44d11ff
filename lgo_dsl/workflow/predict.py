"""A saved model on new rows, read as `run` reads them."""

from collections import Counter
from collections.abc import Iterable, Sequence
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
from lgo_dsl.expression.compute import Columns, Floats, compute
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, PerLevel, names_in, walk
from lgo_dsl.result.bands import band, new_observations, require_band, spread_of_values
from lgo_dsl.result.numerals import figure, plural
from lgo_dsl.result.outputs import PREDICTION, outputs_of
from lgo_dsl.result.records import Equation
from lgo_dsl.result.schema import Schema
from lgo_dsl.spec import Column, units_of
from lgo_dsl.units.unit import Unit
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


@dataclass(frozen=True)
class NewRows:
    """What some expressions read of a table."""

    read: list[Column]
    cells: dict[str, Cells]
    columns: Columns  # with each `let`
    units: dict[str, Unit]
    rows: int

    @staticmethod
    def of(names: Iterable[str], schema: Schema, table: Table) -> "NewRows":
        needed, rows = needed_by(names, schema.inputs), len(table.lines)
        cells = read_cells(table, schema, read := headed(needed))
        columns = complete(needed, {name: each.values for name, each in cells.items()}, rows, {})
        return NewRows(read, cells, columns, units_of(needed), rows)

    def values(self, expression: Expression, unit: Unit) -> Floats:
        return evaluate(expression, self.columns, self.units, unit, self.rows)

    def reasons(self, lost: Mask, equations: Sequence[Equation]) -> NDArray[np.object_]:
        """Why each of the `lost` rows has no prediction, and "" for the others."""
        flags = np.where(lost, "outside the equation's domain", "").astype(object)
        tables = [n for each in equations for n in walk(each.tree) if isinstance(n, PerLevel)]
        for column in reversed(self.read):
            own = self.cells[column.name]
            for table in (each for each in tables if each.name == column.name):
                flags[np.isnan(compute(table, self.columns))] = f"unseen label in {column.header}"
            flags[lost & is_missing(own.values)] = f"missing {column.header}"
            flags[lost & own.unseen] = f"unseen label in {column.header}"
        return flags


def headed(columns: Iterable[Column]) -> list[Column]:
    """Those that are read from a table. A fault is now the table's, with no place in the spec."""
    return [replace(column, place=None) for column in columns if column.header is not None]


def has_columns(table: Table, columns: Iterable[Column]) -> bool:
    return all(table.matching(column.header or "") for column in headed(columns))


def predict_rows(
    equations: Sequence[Equation],
    schema: Schema,
    data: Path | Table,
    sheet: str | None = None,
    interval: bool = False,
) -> tuple[dict[str, NDArray[Any]], list[Notice]]:
    """The columns of `predict`, and the warnings. Where a row has none, a number is NaN and a
    label None, and its `flag` says why.
    """
    for equation in equations if interval else ():
        require_band(equation)
    outputs = outputs_of(equations, schema)
    needed = headed(needed_by(outputs.names, outputs.schema.inputs))
    table = open_rows(schema, needed, data, sheet, keep_empty=True)
    new = NewRows.of(outputs.names, outputs.schema, table)
    values: dict[str, NDArray[Any]] = {n: new.values(*each) for n, each in outputs.values.items()}
    lost = np.isnan([*values.values()]).any(axis=0)
    flags = new.reasons(np.asarray(lost), equations)
    messages = [
        f"no prediction for {plural(count, 'row')}: {flag}"
        for flag, count in Counter(flags[lost]).items()
    ]
    for column in new.read:
        for doubt, where in _doubts(column, new.cells[column.name], schema).items():
            if (where := where & ~np.isnan([*values.values()]).all(axis=0)).any():
                flags[where & (flags != "")] += "; "
                flags[where] += doubt
                count = plural(int(where.sum()), "row")
                messages.append(f"a doubtful prediction for {count}: {doubt}")
    for equation, target in zip(equations, outputs.targets, strict=True) if interval else ():
        ends, lacks = _intervals(equation, target, new, _sigmas(target, schema, table))
        values |= ends if target is outputs.targets[0] else {}
        values |= {f"{end}_{target.name}": x for end, x in ends.items() if schema.targets}
        messages += lacks
    if outputs.labels:
        places = np.where(lost, -1, values[PREDICTION]).astype(int)
        values[PREDICTION] = np.array([*outputs.labels, None], object)[places]
    notices = [*table.notices, *(Notice("flagged", message) for message in messages)]
    return {PREDICTION: values[PREDICTION], "flag": flags} | values, notices


def _sigmas(target: Column, schema: Schema, table: Table) -> Floats | None:
    """Each new row's own, or NaN. No error bar is filled in."""
    if target.sigma is None:
        return None
    if not has_columns(table, needed := needed_by(names_in(target.sigma), schema.inputs)):
        return np.full(len(table.lines), np.nan)
    check_headers(table, headed(needed))
    new = NewRows.of(names_in(target.sigma), replace(schema, fills={}), table)
    sigmas = new.values(target.sigma, target.unit.difference)
    return np.where(sigmas >= 0, sigmas, np.nan)


def _intervals(
    equation: Equation, target: Column, new: NewRows, sigmas: Floats | None
) -> tuple[dict[str, Floats], list[str]]:
    """Their ends, and a message for the rows that have a prediction but lack one."""
    rows = new.columns, new.units, target.unit, new.rows
    means = new.values(equation.prediction, target.unit)
    low, high = band(equation, *rows)
    ends = {"low": low, "high": high}
    if equation.link in (None, "log") and not target.rate:
        wide = new_observations(equation, means, spread_of_values(equation, *rows)[1], sigmas)
        if equation.link is None:  # Beside a step, the doubt of its cut may exceed the noise.
            wide = np.array([np.minimum(wide[0], low), np.maximum(wide[1], high)])
        ends |= {"new_low": wide[0], "new_high": wide[1]}
    is_given = ~np.isnan(means)
    ends = {name: np.where(is_given & np.isfinite(x), x, np.nan) for name, x in ends.items()}
    has_band = ~np.isnan(ends["low"] + ends["high"])
    spread = "the spread is not known" if sigmas is None else "the table gives no sigma"
    lacks = {
        "no interval for {}: the data do not fix a param that it depends on": is_given & ~has_band,
        f"no interval of a new observation for {{}}: {spread}": has_band
        & np.isnan(ends.get("new_low", low)),
    }
    return ends, [why.format(plural(int(x.sum()), "row")) for why, x in lacks.items() if x.any()]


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
