"""Which of a spec's columns hold dates, and the origin from which they count."""

from dataclasses import replace
from datetime import datetime
from itertools import compress

from lgo_dsl.data.cells import CellReader
from lgo_dsl.data.dates import instant, is_date, without_serials
from lgo_dsl.data.numbers import date_order
from lgo_dsl.data.numerals import distinct
from lgo_dsl.data.table import Table
from lgo_dsl.spec import Column, Dialect, File, Spec, is_time


def holds_dates(table: Table, reader: CellReader, index: int) -> bool:
    cells = reader.sample(index)
    dated = map(is_date, without_serials(table.headers[index], cells))
    return 2 * sum(compress(cells.values(), dated)) > cells.total()


def with_origins(spec: Spec, table: Table, dialect: Dialect) -> Spec:
    """The spec with what a saved run needs to read new dates alike.

    Columns share one origin, their earliest date, so that the difference of two is a duration.
    """
    reader = CellReader(table, dialect)
    dated = [
        column
        for column in (*spec.inputs, *spec.targets)
        if column.header is not None and is_time(column.unit)
        if column.origin or holds_dates(table, reader, table.find(column.header))
    ]
    if not dated:
        return spec
    headers = [column.header or "" for column in dated]
    cells = {
        header: without_serials(header, distinct(table.columns[table.find(header)])[0])
        for header in headers
    }
    order = dialect.dates or date_order(table, cells)
    origin = next((column.origin for column in dated if column.origin), None)
    if origin is None:
        missing = set(dialect.missing_values)
        written = (cell for each in cells.values() for cell in each if cell not in missing)
        first = min(filter(None, (instant(cell, order) for cell in written)), default=datetime.min)
        origin = str(first.replace(microsecond=0)).removesuffix(" 00:00:00")

    def placed(column: Column) -> Column:
        return replace(column, origin=column.origin or origin) if column in dated else column

    if isinstance(source := spec.data.source, File):
        source = replace(source, dialect=replace(dialect, dates=order))
    inputs, data = tuple(map(placed, spec.inputs)), replace(spec.data, source=source)
    return replace(spec, inputs=inputs, targets=tuple(map(placed, spec.targets)), data=data)
