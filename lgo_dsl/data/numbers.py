"""From a column's cells to its numbers: currencies, units, limits of detection, dates and times."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lgo_dsl.data import dates
from lgo_dsl.data.affixes import Affix, strip_affixes
from lgo_dsl.data.notation import NumberNotation, notation_of
from lgo_dsl.data.numerals import Numerals, distinct, doubtful, is_text, shown_by
from lgo_dsl.data.table import Table
from lgo_dsl.errors import InputError
from lgo_dsl.expression.compute import Floats
from lgo_dsl.spec import Column, DateOrder, Dialect, is_time
from lgo_dsl.units.unit import Unit

# Gives numbers in the unit that their cells name in their column's, or raises InputError.
Convert = Callable[[Floats, str, Column], Floats]
Causes = list[tuple[NDArray[np.intp], str]]  # rows that cannot be read, and why

HOUR = 3600
UNREADABLE = "is not a finite number"
LIMIT_HINT = (
    "is beyond a limit of detection; say how to read it in the data block: "
    "detection_limit = half (or limit, or missing)"
)


class NumberReader:
    """The columns are read together, because any of them may show the table's decimal mark."""

    def __init__(
        self, table: Table, dialect: Dialect, columns: Sequence[Column], convert: Convert | None
    ) -> None:
        self._table, self._dialect, self._convert = table, dialect, convert
        self._cells = {each.name: table.columns[table.find(each.header or "")] for each in columns}
        written = [c for c in columns if is_text(self._cells[c.name]) and c.origin is None]
        self._stripped = {each.name: strip_affixes(self._cells[each.name]) for each in written}
        bare = {each.header or "": self._stripped[each.name][0] for each in written}
        self._numerals = _numerals(table, bare, dialect.decimal)

    def read(self, column: Column) -> tuple[Floats, NDArray[np.bool_], Causes]:
        """The numbers, the rows that have none on purpose, and causes for some of the others."""
        cells, causes = self._cells[column.name], Causes()
        if column.origin is not None:
            return self._dates(column, cells), np.zeros(len(cells), bool), causes
        if is_text(cells):
            bare, affixes, codes = self._stripped[column.name]
            values = self._numerals.column(bare)
        else:
            values = np.array(stored := cells.cast(pa.float64(), safe=False).to_numpy())
            affixes, codes = [Affix()], np.zeros(len(cells), np.intp)
        values[np.isinf(values)] = np.nan
        waived = np.isin(values, [self._code(each) for each in self._dialect.missing_values])
        values[waived] = np.nan
        self._check_percent(column, values)
        usual = affixes[np.bincount(codes[~np.isnan(values)], minlength=1).argmax()]
        currency = usual.currency or next((each.currency for each in affixes if each.currency), "")
        order = np.argsort(codes, kind="stable")
        for affix, rows in zip(
            affixes, np.split(order, np.cumsum(np.bincount(codes))), strict=False
        ):
            try:
                if affix.currency not in ("", currency):
                    raise InputError(f"is in another currency than the column's {currency}")
                values[rows] = self._in_unit(values[rows], affix.unit, usual.unit, column)
                values[rows] *= self._limit_factor(affix.limit)
                waived[rows] |= bool(affix.limit)
            except InputError as error:
                values[rows] = np.nan
                causes.append((rows, str(error)))
        if is_time(column.unit) and is_text(cells):
            rest = np.flatnonzero(np.isnan(values) & ~waived)
            spellings, places = distinct(cells.take(rest))
            values[rest] = np.array([_length(each, column.unit) for each in spellings])[places]
        # A large table has no room for a second copy of what is unchanged.
        is_as_stored = not is_text(cells) and np.array_equal(values, stored)
        return stored if is_as_stored else values, waived, causes

    def notation(self, column: Column) -> NumberNotation:
        """Of a column that has been read without a fault."""

        def line(affix: Affix) -> tuple[float | None, float]:
            try:
                ends = self._in_unit(np.array([0.0, 1.0]), affix.unit, affix.unit, column)
                zero, one = (ends * self._limit_factor(affix.limit)).tolist()
            except InputError:  # The cell is one of the `missing_values`.
                return None, 0.0
            return (None, 0.0) if np.isnan(one) else (one - zero, zero)

        if column.name not in self._stripped:
            return NumberNotation()
        seconds = column.unit.scale if is_time(column.unit) else None
        return notation_of(self._cells[column.name], self._numerals, line, seconds)

    def _code(self, declared: str) -> float:
        stated = Numerals().value(declared)
        return self._numerals.value(declared) if np.isnan(stated) else stated

    def _limit_factor(self, comparison: str) -> float:
        reading = self._dialect.detection_limit
        if comparison and reading is None:
            raise InputError(LIMIT_HINT)
        if comparison and reading == "missing":
            return np.nan
        return 0.5 if reading == "half" and comparison[:1] in ("<", "≤") else 1

    def _in_unit(self, values: Floats, written: str, usual: str, column: Column) -> Floats:
        if not written or (written == "%" and str(column.unit) in ("%", "percent")):
            return values
        if written == "%" and not column.unit.factors:
            if not self._table.sheets:  # In text, 37% could as well be meant as 37 as 0.37.
                raise InputError("is a percentage, and its column is not declared [%]")
            return np.array([float(Decimal(repr(each)).scaleb(-2)) for each in values.tolist()])
        if self._convert is None:
            raise InputError(UNREADABLE)
        converted = self._convert(values, written, column)
        if not column.unit.factors and written != usual:
            raise InputError("has a unit that other cells lack; declare the column's unit")
        return converted

    def _check_percent(self, column: Column, values: Floats) -> None:
        known = np.abs(values[~np.isnan(values)])
        is_percent = str(column.unit) in ("%", "percent")
        if self._table.hides_percent and is_percent and known.any() and np.median(known) <= 1:
            raise InputError(
                f"{self._table.file}: '{column.header}' may hold 0.37 where it shows 37%, which "
                "this kind of workbook does not tell; save it as .xlsx or .csv"
            )

    def _dates(self, column: Column, cells: pa.ChunkedArray) -> Floats:
        spellings, places = distinct(cells)
        spellings = dates.without_serials(column.header or "", spellings)
        order = self._dialect.dates or date_order(self._table, {column.header or "": spellings})
        origin = datetime.fromisoformat(column.origin or "")
        instants = (dates.instant(each, order) for each in spellings)
        seconds = [(each - origin).total_seconds() if each else np.nan for each in instants]
        return np.array(seconds, float)[places] / column.unit.scale


def date_order(table: Table, columns: Mapping[str, Sequence[str]]) -> DateOrder | None:
    """The order of day and month that these columns' cells show; None if it does not matter."""
    orders, unsure = dates.possible_orders([cell for each in columns.values() for cell in each])
    if unsure is not None:
        header, cell = next((h, c) for h in columns for c in columns[h] if c.startswith(unsure))
        row = table.columns[table.find(header)].index(cell).as_py()
        choices = " or ".join(f"dates = {each}" for each in orders)
        raise InputError(
            f"{table.origin}{table.lines[row]}: '{cell}' in column '{header}' is an ambiguous "
            f"date; give the order of day, month and year in the data block: {choices}"
        )
    return None if len(orders) == len(dates.ORDERS) else orders[0]


def cause_of(cell: str, column: Column) -> str:
    """Why a cell is no number, and what would mend that."""
    if column.origin is not None:
        is_date = dates.is_date(cell)
        return "has its day and month in another order than the rest" if is_date else "is no date"
    if dates.is_date(cell) or dates.duration(cell) is not None:
        if not is_time(column.unit):
            return "is a date or a time; give its column a unit of time, such as [day] or [h]"
        if dates.is_date(cell):
            return "is a date, and the column's other values are numbers"
        return "could be hours or minutes; declare its column [h], or write it as h:mm:ss"
    if re.fullmatch(r"[+-]?[0-9]*[.,][0-9.,]+", cell):
        return 'has no clear decimal mark; set decimal = "," or "."'
    return UNREADABLE


def _length(cell: str, unit: Unit) -> float:
    length = dates.duration(cell)
    may_be_minutes = unit.scale < HOUR and re.fullmatch(r"\d+:\d\d", cell)
    return np.nan if length is None or may_be_minutes else length.total_seconds() / unit.scale


def _numerals(table: Table, columns: Mapping[str, pa.ChunkedArray], stated: str | None) -> Numerals:
    """What the cells of these columns show; or, where they leave a doubt, the table's others."""
    if stated:
        return Numerals(stated, True)
    if shown := shown_by(columns):
        return shown
    comma, point = (doubtful(columns, mark) for mark in ",.")
    if not comma and (not point or table.separator == ","):
        return Numerals()
    # So `predict`, which reads fewer columns than `run`, still reads them alike.
    others = {str(i): strip_affixes(c)[0] for i, c in enumerate(table.columns) if is_text(c)}
    if shown := shown_by(others):
        return shown
    if unsure := comma or (point if table.separator == ";" else None):
        header, row = unsure
        raise InputError(
            f"{table.origin}{table.lines[row]}: '{columns[header][row]}' in column '{header}' "
            "could hold a decimal mark or a thousands separator; "
            'say which with decimal = "," or decimal = "." (--decimal, for init and predict)'
        )
    return Numerals()
