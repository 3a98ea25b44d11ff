"""Where the table stands among the rows of a file: titles, the header, the body and notes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from lgo_dsl.errors import InputError, Notice
from lgo_dsl.spec import header_key, header_keys

HEADER_SEARCH_ROWS = 50
BATCH_CELLS = 100_000  # Only so many cells are Python strings at one time.
SUMMARIES = frozenset(["total", "totals", "grand total", "sum", "mean", "average"])

Row = tuple[int, list[str]]  # its line, and its cells


@dataclass(frozen=True)
class Header:
    """The row that looks most like the header."""

    index: int = 0
    matches: int = 0  # how many of the wanted headers it holds
    cells: int = 0
    is_sought: bool = False  # whether any header was wanted

    @property
    def merit(self) -> tuple[int, int]:
        """With nothing else to go by, a title has one cell and a header more."""
        return self.matches, min(self.cells, 2)

    @property
    def fitness(self) -> tuple[int, int]:
        return (self.matches, self.cells) if self.matches else self.merit


def find_header(rows: Iterable[Row], skip: int, wanted: Sequence[str]) -> Header:
    keys, found = set(map(header_key, wanted)), [Header(skip)]
    with suppress(InputError):  # Then the separator is another, or `gather` names the fault.
        for index, (_, row) in islice(enumerate(rows), skip, skip + HEADER_SEARCH_ROWS):
            cells = [cell for cell in row if cell.strip()]
            matches = len(keys & {key for cell in cells for key in header_keys(cell)})
            found.append(Header(index, matches, len(cells), bool(wanted)))
    return max(found, key=lambda header: header.fitness)


def gather(
    file: str,
    origin: str,
    rows: Iterator[Row],
    header: Header,
    keep_empty: bool,
    at_once: Callable[[int, int], list[pa.ChunkedArray] | None] | None = None,
) -> tuple[list[str], list[pa.ChunkedArray], Sequence[int], tuple[Notice, ...]]:
    """The headers, the columns below them, each row's line, and what was passed over.

    `at_once` may give the columns below a line much sooner than `rows` can.
    """
    line, first = next(islice(rows, header.index, None), (0, []))
    headers = [cell.strip() for cell in first]
    while headers and not headers[-1]:
        headers.pop()
    if not headers:
        raise InputError(f"{file} holds no table")
    if is_absent := header.is_sought and not header.matches:
        rows = iter(())  # The absent header is the fault to name.
    notices: list[Notice] = []
    is_plain = not is_absent and not any("\n" in cell or "\r" in cell for cell in first)
    columns = at_once(line, len(headers)) if at_once and is_plain else None
    if columns and _is_all_data(columns, headers):
        lines: Sequence[int] = range(line + 1, line + 1 + len(columns[0]))
    else:
        columns = None  # Its memory is needed.
        body = _checked(_body(rows, headers, keep_empty, origin, notices), len(headers), origin)
        columns, lines = _in_batches(body, len(headers))
    for column in columns if lines else ():
        last = column[-1].as_py()
        is_summary = last.strip(" :").casefold() in SUMMARIES
        if is_summary and pc.sum(pc.equal(column, last)).as_py() == 1:
            message = f"the row '{last}' seems to sum up the others; remove it"
            raise InputError(f"{origin}{lines[-1]}: {message}")
    return headers, columns, lines, tuple(notices)


def _is_all_data(columns: list[pa.ChunkedArray], headers: list[str]) -> bool:
    """Whether no row can be blank, a caption, or the header again."""
    if len(columns) < 2:
        return False
    lone = reduce(pc.and_, (pc.equal(each, "") for each in columns[1:]))
    again = pc.equal(pc.utf8_lower(columns[0]), headers[0].lower())
    return not pc.any(pc.or_(lone, again)).as_py()


def _in_batches(rows: Iterator[Row], width: int) -> tuple[list[pa.ChunkedArray], list[int]]:
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines: list[int] = []
    while batch := list(islice(rows, BATCH_CELLS // width + 1)):
        lines += [line for line, _ in batch]
        cells = pa.array([row for _, row in batch], pa.list_(pa.string()))
        for index, column in enumerate(chunks):
            column.append(pc.utf8_trim_whitespace(pc.list_element(cells, index)))
    return [pa.chunked_array(each, pa.string()) for each in chunks], lines


def _body(
    rows: Iterable[Row], headers: list[str], keep_empty: bool, origin: str, notices: list[Notice]
) -> Iterator[Row]:
    """The rows of data. Lone cells are held back until it shows whether they are captions."""
    held: list[Row] = []
    blank = [""] * len(headers)
    keys, start = list(map(header_key, headers)), headers[0].casefold()
    for line, row in rows:
        if not any(map(str.strip, row)) or _is_caption(row, len(headers)):
            held.append((line, row))
        elif (
            row[0].strip().casefold() == start
            and len(headers) > 1
            and list(map(header_key, row[: len(headers)])) == keys
        ):
            title = "".join(f", with '{_words(each)}'" for _, each in held if _words(each))
            message = f"{origin}{line}: the header comes again{title}; the rows below are read too"
            notices.append(Notice("table", message))
            held = []
        else:
            if held:  # In a table of one column, an empty line is an empty cell.
                for n, each in held:
                    if _words(each) or not keys[1:] or (keep_empty and each[1:]):
                        yield n, each if _words(each) else blank
                held = []
            yield line, row
    apart = next((i for i, (_, row) in enumerate(held) if not _words(row)), len(held))
    yield from held[:apart]
    if keep_empty and not any(_words(row) for _, row in held[apart:]):
        yield from ((line, blank) for line, row in held[apart:] if row[1:])
    for line, row in held[apart:]:
        if _words(row):
            message = f"{origin}{line}: '{_words(row)}' is passed over, as a note below the table"
            notices.append(Notice("table", message))


def _is_caption(row: list[str], width: int) -> bool:
    """Words in the first cell, and nothing beside them."""
    return width > 1 and not any(map(str.strip, row[1:])) and any(map(str.isalpha, row[0]))


def _words(row: list[str]) -> str:
    return "".join(row).strip()[:60]


def _checked(rows: Iterable[Row], width: int, origin: str) -> Iterator[Row]:
    for line, row in rows:
        if len(row) < width or any(map(str.strip, row[width:])):
            hint = "; a cell that holds the separator needs quotes" if len(row) > width else ""
            message = f"this row has {len(row)} cells and the header {width}{hint}"
            raise InputError(f"{origin}{line}: {message}")
        yield line, row
