"""A file or a data frame as columns of cells, with the place that each row came from."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lgo_dsl.data import formats
from lgo_dsl.data.delimited import Delimited, encoding_of
from lgo_dsl.data.layout import find_header, gather
from lgo_dsl.errors import InputError, Notice, suggest
from lgo_dsl.spec import Dialect, header_key, same_header

SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Table:
    file: str
    headers: list[str]
    columns: list[pa.ChunkedArray]  # of text without stray spaces, or of numbers
    lines: Sequence[int]
    notices: tuple[Notice, ...] = ()
    separator: str | None = None  # of delimited text
    sheets: tuple[str, ...] = ()  # of a workbook: those that fit, of which the first was read
    units: Mapping[int, Any] = field(default_factory=dict)  # Pint's, of columns of quantities

    @property
    def origin(self) -> str:
        """What stands before one of `lines`, to name a row."""
        sheet = f", sheet '{self.sheets[0]}'" if self.sheets else ""
        return f"{self.file}:" if self.separator else f"{self.file}{sheet}, row "

    def find(self, wanted: str) -> int:
        """The column with this header, or failing that the one that is spelled nearly so."""
        exact = [index for index, header in enumerate(self.headers) if header == wanted]
        found = exact or [i for i, header in enumerate(self.headers) if same_header(wanted, header)]
        if len(found) > 1:
            positions = " and ".join(str(index + 1) for index in found)
            raise InputError(f"{self.file}: columns {positions} are both '{wanted}'; rename one")
        if not found:
            listed = ", ".join(header[:40] for header in self.headers[:20])
            hint = suggest(wanted, self.headers, f"its columns are: {listed}")
            raise InputError(f"{self.file} has no column '{wanted}'; {hint}")
        return found[0]


def read_text(path: Path) -> str:
    content = _read_bytes(path)
    return content.decode(encoding_of(path, content), "replace").removeprefix("\ufeff")


def read_table(
    path: Path, dialect: Dialect, wanted: Sequence[str], keep_empty: bool = False
) -> Table:
    """The wanted headers settle the sheet, the separator, and which row is the header.

    With `keep_empty`, a row of empty cells is a row, so that the others keep their places.
    """
    content = _read_bytes(path)
    if content.startswith(formats.WORKBOOK):
        with warnings.catch_warnings(action="ignore"):  # They tell of styles that are not kept.
            return _from_workbook(path, content, dialect, wanted, keep_empty)
    if (columns := formats.read_typed(path, content)) is not None:
        return from_columns(str(path), columns, first_row=1)
    return _from_text(path, content, dialect, wanted, keep_empty)


def from_columns(name: str, frame: Any, first_row: int = 0) -> Table:
    """A data frame, or a mapping from headers to arrays or Pint quantities."""
    if isinstance(frame, pa.Table):
        items = list(zip(frame.column_names, frame.columns, strict=True))
    elif hasattr(frame, "items"):
        items = list(frame.items())
    elif hasattr(frame, "to_arrow"):
        return from_columns(name, frame.to_arrow(), first_row)
    else:
        kind = type(frame).__name__
        raise InputError(f"expected a file, a data frame or a mapping of columns, not a {kind}")
    headers, columns, units = [str(header).strip() for header, _ in items], [], {}
    for index, (header, values) in enumerate(items):
        if hasattr(getattr(values, "dtype", None), "units"):  # A column of pint-pandas.
            values = values.array.quantity
        if hasattr(type(values), "magnitude"):
            units[index], values = values.units, values.magnitude
        columns.append(_cells(values, f"'{header}' in {name}"))
        if len(columns[-1]) != len(columns[0]):
            lengths = f"{len(columns[-1]):,} values, and '{headers[0]}' has {len(columns[0]):,}"
            raise InputError(f"{name}: '{header}' has {lengths}")
    if not columns:
        raise InputError(f"{name} holds no table")
    return Table(name, headers, columns, range(first_row, first_row + len(columns[0])), units=units)


def release_memory() -> None:
    """Arrow keeps the memory of a table that is gone, and a search could not use it."""
    pa.default_memory_pool().release_unused()


def _cells(values: Any, subject: str) -> pa.ChunkedArray:
    if not isinstance(values, pa.ChunkedArray):
        import pandas as pd  # It loads slowly, and no file needs it.

        if np.ndim(values) > 1:
            raise InputError(f"{subject} has {np.ndim(values)} dimensions, and a column has one")
        is_array = hasattr(values, "__array__") and not isinstance(values, pd.Series)
        series = pd.Series(np.ma.atleast_1d(values) if is_array else values)
        try:
            values = pa.chunked_array([pa.array(series)])
        except (pa.ArrowException, OverflowError, TypeError):  # Such as words among numbers.
            values = pa.chunked_array([pa.array(series.astype("string"))])
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if any(test(values.type) for test in formats.NUMERIC):
        return values
    if pa.types.is_decimal(values.type):
        return values.cast(pa.string()).cast(pa.float64())
    if not pa.types.is_duration(values.type):  # It would become a bare count of its ticks.
        with suppress(pa.ArrowException):
            return pc.utf8_trim_whitespace(values.cast(pa.large_string()).fill_null(""))
    # Lists and the like are no fault unless they are read.
    cells = ["" if each is None else str(each) for each in values.to_pylist()]
    return pa.chunked_array([cells], pa.large_string())


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def _from_text(
    path: Path, content: bytes, dialect: Dialect, wanted: Sequence[str], keep_empty: bool
) -> Table:
    encoding = dialect.encoding or encoding_of(path, content)
    readings = [
        Delimited(path, content, encoding, each) for each in dialect.separator or SEPARATORS
    ]
    found = [(find_header(each.rows(), dialect.skip_rows, wanted), each) for each in readings]
    header, text = max(found, key=lambda each: each[0].fitness)
    parts = gather(str(path), f"{path}:", text.rows(), header, keep_empty, text.columns)
    return Table(str(path), *parts, text.separator)


def _from_workbook(
    path: Path, content: bytes, dialect: Dialect, wanted: Sequence[str], keep_empty: bool
) -> Table:
    sheets = formats.read_sheets(path, content, dialect.decimal or ".", dialect.sheet is not None)
    names = list(sheets)
    if isinstance(sheet := dialect.sheet, int):
        names = names[sheet - 1 : sheet]
    elif sheet is not None:
        names = [name for name in names if header_key(name) == header_key(sheet)]
    if not names:
        listed = ", ".join(sheets)
        raise formats.NoSheet(f"{path} has no sheet '{sheet}'; its sheets are: {listed}")
    found = {name: find_header(sheets[name](), dialect.skip_rows, wanted) for name in names}
    best = max(header.merit for header in found.values())
    first, *others = fitting = [name for name in names if found[name].merit == best]
    origin = f"{path}, sheet '{first}', row "
    headers, columns, lines, notices = gather(
        str(path), origin, sheets[first](), found[first], keep_empty
    )
    if others:
        message = (
            f"{path} has {len(fitting)} sheets with these columns, and only '{first}' is read; "
            'choose with sheet = "..." in the data block, or with --sheet'
        )
        notices += (Notice("table", message),)
    return Table(str(path), headers, columns, lines, notices, sheets=tuple(fitting))
