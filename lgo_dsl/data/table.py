"""A file or a data frame as columns of cells, with the place that each row came from."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lgo_dsl.data import formats
from lgo_dsl.data.delimited import Delimited, decoded
from lgo_dsl.data.frames import cells_of, named_columns
from lgo_dsl.data.headings import Header, Names, find_header
from lgo_dsl.data.layout import gather
from lgo_dsl.data.numerals import is_text
from lgo_dsl.data.summaries import summary_rows
from lgo_dsl.data.workbooks import open_workbook
from lgo_dsl.errors import InputError, Notice, suggest
from lgo_dsl.spec import Dialect, header_key, same_header

SEPARATORS = ",;\t|"
SUMMARIES_NAMED = 5


@dataclass(frozen=True)
class Table:
    file: str
    names: Sequence[Names]
    columns: list[pa.ChunkedArray]  # of text without stray spaces, or of numbers
    lines: Sequence[int]
    notices: tuple[Notice, ...] = ()
    separator: str | None = None  # of delimited text
    sheets: tuple[str, ...] = ()  # those that fit, of which the first was read
    units: Mapping[int, Any] = field(default_factory=dict)  # Pint's, of columns of quantities
    value_labels: Mapping[int, Mapping[Any, str]] = field(default_factory=dict)  # of SPSS or Stata
    hides_percent: bool = False  # whether 0.37 may be a cell that shows 37%
    written: Sequence[str] = ()  # the cells of the header's row as they stand

    @cached_property
    def headers(self) -> list[str]:
        return [names[0] for names in self.names]

    @property
    def spellings(self) -> tuple[str, ...]:
        """The headers with any spaces at their ends, which another program keeps."""
        padded = {cell.strip(): cell for cell in self.written}
        return tuple(padded.get(header, header) for header in self.headers)

    @property
    def origin(self) -> str:
        """What stands before one of `lines`, to name a row."""
        sheet = f", sheet '{self.sheets[0]}'" if self.sheets else ""
        return f"{self.file}:" if self.separator else f"{self.file}{sheet}, row "

    def matching(self, wanted: str) -> list[int]:
        """The columns with this header, or failing that those that are spelled nearly so."""
        return [index for index, names in enumerate(self.names) if names[0] == wanted] or [
            index
            for index, names in enumerate(self.names)
            if any(same_header(wanted, name) for name in names)
        ]

    def find(self, wanted: str) -> int:
        if len(found := self.matching(wanted)) > 1:
            positions = " and ".join(str(index + 1) for index in found)
            distinct = dict.fromkeys(f"'{self.names[index][0]}'" for index in found)
            remedy = f"write {' or '.join(distinct)}" if len(distinct) > 1 else "rename one"
            raise InputError(f"{self.file}: columns {positions} are both '{wanted}'; {remedy}")
        if not found:
            listed = ", ".join(header[:40] for header in self.headers[:20])
            hint = suggest(wanted, self.headers, f"its columns are: {listed}")
            raise InputError(f"{self.file} has no column '{wanted}'; {hint}")
        return found[0]


def read_text(path: Path) -> str:
    return decoded(path, _read_bytes(path))


def read_table(
    path: Path, dialect: Dialect, wanted: Sequence[str], keep_empty: bool = False
) -> Table:
    """The wanted headers settle the sheet, the separator, and which row is the header.

    With `keep_empty`, a row of empty cells is a row, so that the others keep their places.
    """
    if path.is_file() and _read_bytes(path, len(formats.PARQUET)) == formats.PARQUET:
        members = {"": formats.read_arrow(path)}  # Its bytes would take as much room again.
        return without_summaries(_from_typed(path, members, dialect, wanted), keep_empty)
    content = formats.unpacked(path, _read_bytes(path))
    if content.startswith((formats.ZIP, formats.OLD_WORKBOOK)):
        with warnings.catch_warnings(action="ignore"):  # They tell of styles that are not kept.
            table = _from_workbook(path, content, dialect, wanted, keep_empty)
    elif members := formats.read_typed(path, content):
        table = _from_typed(path, members, dialect, wanted)
    else:
        content = decoded(path, content, dialect.encoding).encode(errors="replace")
        table = _from_text(path, content, dialect, wanted, keep_empty)
    del content  # It may be as large as the table.
    return without_summaries(table, keep_empty)


def from_columns(name: str, frame: Any, first_row: int = 0) -> Table:
    """A data frame, or a mapping from headers to arrays or Pint quantities."""
    items = named_columns(frame)
    headers, columns, units = [str(header).strip() for header, _ in items], [], {}
    for index, (header, values) in enumerate(items):
        if hasattr(getattr(values, "dtype", None), "units"):  # A column of pint-pandas.
            values = values.array.quantity
        if hasattr(type(values), "magnitude"):
            units[index], values = values.units, values.magnitude
        columns.append(cells_of(values, f"'{header}' in {name}"))
        if len(columns[-1]) != len(columns[0]):
            lengths = f"{len(columns[-1]):,} values, and '{headers[0]}' has {len(columns[0]):,}"
            raise InputError(f"{name}: '{header}' has {lengths}")
    if not columns:
        raise InputError(f"{name} holds no table")
    lines = range(first_row, first_row + len(columns[0]))
    names, written = [(header,) for header in headers], [str(header) for header, _ in items]
    return Table(name, names, columns, lines, units=units, written=written)


def without_summaries(table: Table, keep_empty: bool = False) -> Table:
    """The table less its rows of totals and means; with `keep_empty`, they are emptied."""
    if not (found := summary_rows(table.columns)):
        return table
    notices = [
        f"{table.origin}{table.lines[row]}: "
        + (f"the row '{label[:60]}'" if label else "this row")
        + " sums up other rows, and is left out"
        for row, label in found.items()
    ]
    if more := notices[SUMMARIES_NAMED:]:
        notices[SUMMARIES_NAMED:] = [f"{len(more):,} more rows sum up others, and are left out"]
    table = replace(table, notices=(*table.notices, *(Notice("table", each) for each in notices)))
    kept = ~np.isin(np.arange(len(table.lines)), list(found))
    if keep_empty:
        columns = [pc.if_else(kept, each, "" if is_text(each) else None) for each in table.columns]
        return replace(table, columns=columns)
    columns = [each.filter(kept) for each in table.columns]
    return replace(table, columns=columns, lines=np.array(table.lines)[kept].tolist())


def release_memory() -> None:
    """Arrow keeps the memory of a table that is gone, and a search could not use it."""
    pa.default_memory_pool().release_unused()


def _read_bytes(path: Path, count: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def _from_text(
    path: Path, content: bytes, dialect: Dialect, wanted: Sequence[str], keep_empty: bool
) -> Table:
    def reading(separator: str) -> tuple[Header, Delimited]:
        text = Delimited(path, content, separator)
        return find_header(text.rows(), dialect.skip_rows, wanted, separator == " "), text

    header, text = max(map(reading, dialect.separator or SEPARATORS), key=lambda e: e[0].fitness)
    if not dialect.separator and header.merit < (1, 2):  # Any title or label may hold spaces.
        header, text = max((header, text), reading(" "), key=lambda each: each[0].merit)
    if text.has_row_names(header):
        header = replace(header, names=(("",), *header.names))
    parts = gather(str(path), f"{path}:", text.rows(), header, keep_empty, text.columns)
    return Table(str(path), header.names, *parts, text.separator, written=header.written)


def _from_workbook(
    path: Path, content: bytes, dialect: Dialect, wanted: Sequence[str], keep_empty: bool
) -> Table:
    book = open_workbook(path, content, dialect.decimal or ".", dialect.sheet is not None)
    headers = {
        name: find_header(book.sheets[name](), dialect.skip_rows, wanted)
        for name in _named(path, list(book.sheets), dialect.sheet)
    }
    fitting, doubts = _fitting(path, {name: header.merit for name, header in headers.items()})
    rows, header = book.sheets[fitting[0]](), headers[fitting[0]]
    origin = f"{path}, sheet '{fitting[0]}', row "
    columns, lines, notices = gather(str(path), origin, rows, header, keep_empty)
    table = Table(str(path), header.names, columns, lines, notices + doubts, sheets=fitting)
    return replace(table, hides_percent=not book.tells_percent, written=header.written)


def _from_typed(
    path: Path, members: Mapping[str, formats.Typed], dialect: Dialect, wanted: Sequence[str]
) -> Table:
    """The members of a SAS transport file are chosen among as sheets are."""
    names = _named(path, list(members), dialect.sheet if len(members) > 1 else None)
    tables = {name: from_columns(str(path), members[name].frame, first_row=1) for name in names}
    merits = {name: sum(bool(tables[name].matching(each)) for each in wanted) for name in names}
    fitting, doubts = _fitting(path, merits)
    table, labels = tables[fitting[0]], members[fitting[0]].value_labels
    by_place = {i: labels[header] for i, header in enumerate(table.headers) if header in labels}
    return replace(
        table, notices=doubts, sheets=fitting * (len(members) > 1), value_labels=by_place
    )


def _named(path: Path, names: list[str], sheet: str | int | None) -> list[str]:
    if isinstance(sheet, int):
        chosen = names[sheet - 1 : sheet]
    else:
        chosen = [name for name in names if sheet is None or header_key(name) == header_key(sheet)]
    if not chosen:
        raise formats.NoSheet(f"{path} has no sheet '{sheet}'; its sheets are: {', '.join(names)}")
    return chosen


def _fitting(path: Path, merits: Mapping[str, Any]) -> tuple[tuple[str, ...], tuple[Notice, ...]]:
    """The sheets that fit best, and a warning if they are several."""
    fitting = tuple(name for name, merit in merits.items() if merit == max(merits.values()))
    message = (
        f"{path} has {len(fitting)} sheets with these columns, and only '{fitting[0]}' is read; "
        'choose with sheet = "..." in the data block, or with --sheet'
    )
    return fitting, (Notice("table", message),) * (len(fitting) > 1)
