"""The body of a table, among the blank rows, captions and notes below its header."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from lgo_dsl.data.headings import Header, Row
from lgo_dsl.errors import InputError, Notice
from lgo_dsl.spec import header_key

BATCH_CELLS = 100_000  # Only so many cells are Python strings at one time.


def gather(
    file: str,
    origin: str,
    rows: Iterator[Row],
    header: Header,
    keep_empty: bool,
    at_once: Callable[[int, int], list[pa.ChunkedArray] | None] | None = None,
) -> tuple[list[pa.ChunkedArray], Sequence[int], tuple[Notice, ...]]:
    """The columns below the header, each row's line, and what was passed over.

    `at_once` may give the columns below a line much sooner than `rows` can.
    """
    line, last = next(islice(rows, header.index, None), (0, []))
    if not (headers := [names[0] for names in header.names]):
        raise InputError(f"{file} holds no table")
    if is_absent := header.is_sought and not header.matches:
        rows = iter(())  # The absent header is the fault to name.
    notices: list[Notice] = []
    is_plain = not is_absent and not any("\n" in cell or "\r" in cell for cell in last)
    columns = at_once(line, len(headers)) if at_once and is_plain else None
    if columns and _is_all_data(columns, headers):
        return columns, range(line + 1, line + 1 + len(columns[0])), ()
    columns = None  # Its memory is needed.
    body = _checked(_body(rows, headers, keep_empty, origin, notices), len(headers), origin)
    return *_in_batches(body, len(headers)), tuple(notices)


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
        if len(headers) > 1 and len(row) == 1 and row[0].startswith(("#", "```")):
            continue  # A comment, or the fence of a table that was pasted from a page.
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
