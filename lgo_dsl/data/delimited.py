"""Delimited text: row by row with each row's line, or at once where every row is regular."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from lgo_dsl.data.headings import Header, Row
from lgo_dsl.errors import InputError

ENCODINGS = ("utf-8", "windows-1252", "latin-1")  # The first that is valid wins.
SAMPLED_ROWS = 50


def decoded(path: Path, content: bytes, encoding: str | None = None) -> str:
    """The text in the stated encoding; or else by its byte order mark, as UTF-8 or as Windows'."""
    from bs4.dammit import UnicodeDammit  # It loads slowly.

    try:
        text = (
            content.decode(encoding or "utf-8")
            if encoding or not content
            else UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup or ""
        )
    except UnicodeError as error:
        raise InputError(f"cannot read {path}: {error}; the key `encoding` names another") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        cause = "a NUL character, which text in UTF-8, UTF-16 or Windows-1252 does not hold"
        raise InputError(f"{path}:{line}: this has {cause}; save the file as such")
    return text.removeprefix("\ufeff")


@dataclass(frozen=True)
class Delimited:
    path: Path
    content: bytes  # in UTF-8
    separator: str

    def rows(self) -> Iterator[Row]:
        text = io.TextIOWrapper(io.BytesIO(self.content), "utf-8", newline="")
        reader, line = csv.reader(text, delimiter=self.separator, skipinitialspace=True), 1
        try:
            for cells in reader:
                if reader.line_num > line and _holds_rows(cells, self.separator):
                    raise csv.Error("this cell takes in the next rows")
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.path}:{line}: {error}; is a quote left open?") from None

    def has_row_names(self, header: Header) -> bool:
        """Whether each row starts with a name that has no header, as R's write.table has it."""
        below = islice(self.rows(), header.index + 1, header.index + 1 + SAMPLED_ROWS)
        rows = [(line, row) for line, row in below if row]
        if {len(row) - len(header.names) for _, row in rows} != {1}:
            return False
        names = [row[0] for _, row in rows]
        if len(set(names)) < len(names) or not all(row[-1].strip() for _, row in rows):
            return False
        # Rows with a bare decimal comma, or with a last column unnamed, have a cell too many too.
        first = next(islice(io.BytesIO(self.content), rows[0][0] - 1, None), b"")
        counts = names == [str(number + 1) for number in range(len(names))]
        return first.startswith(b'"') or (self.separator != "," and counts)

    def columns(self, skip: int, width: int) -> list[pa.ChunkedArray] | None:
        """All below the first `skip` lines, if each line is one row of that many plain cells."""
        names = list(map(str, range(width)))
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(self.content),
                arrow_csv.ReadOptions(skip_rows=skip, column_names=names),
                arrow_csv.ParseOptions(delimiter=self.separator),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except ValueError:
            return None
        if len(table) != self.content.count(b"\n") + (self.content[-1:] != b"\n") - skip:
            return None
        columns = table.columns
        del table
        for index in range(width):
            if pc.any(
                pc.starts_with(cells := pc.utf8_trim_whitespace(columns[index]), '"')
            ).as_py():
                return None  # A space before a quote hides it from Arrow.
            columns[index] = cells
        return columns


def _holds_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell of several lines looks like rows of the table, and not like a remark."""
    least = max(len(cells) - 1, 1)
    later = {cell: "".join(cell.splitlines()[1:]) for cell in cells}
    return any(separator in later[cell] and cell.count(separator) >= least for cell in cells)
