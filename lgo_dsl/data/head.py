"""The first rows of a table, for a tool that cannot wait for the rest."""

import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from lgo_dsl.data import formats
from lgo_dsl.data.delimited import decoded
from lgo_dsl.data.headings import Row, find_header
from lgo_dsl.data.layout import gather
from lgo_dsl.data.table import Table, _fitting, _from_text, _from_typed, _named
from lgo_dsl.data.workbooks import open_workbook
from lgo_dsl.spec import Dialect

HEAD_BYTES, HEAD_ROWS = 200_000, 500

Head = Callable[[Sequence[str]], Table]  # from the wanted headers, as `read_table` takes them


def read_head(path: Path, dialect: Dialect) -> Head:
    """A workbook or a SAS transport file is loaded to find its sheets, and parsed only so far."""
    with formats.reading(path, "a table"), _unpacked(path) as file:
        content = file.read(HEAD_BYTES)
        if is_workbook := content.startswith((formats.ZIP, formats.OLD_WORKBOOK)):
            content += file.read()
        members = _typed(path, content, file)
    if is_workbook:
        return partial(_from_sheets, path, _sheets(path, content, dialect))
    if members:
        return partial(_from_typed, path, members, dialect)
    text = _whole_rows(path, content, dialect.encoding).encode(errors="replace")
    return partial(_from_text, path, text, dialect, keep_empty=False)


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        start = file.read(16)
        file.seek(0)
        for compression, mark in formats._COMPRESSIONS.items():
            if re.match(mark, start):
                file = pa.input_stream(file, compression)
        if start.startswith(formats._XZ):
            file = stack.enter_context(lzma.open(file))
        if start.startswith(formats.ZIP):
            archive = zipfile.ZipFile(file)
            names = [each for each in archive.namelist() if not re.match("__MACOSX/|.*/$", each)]
            file.seek(0)
            file = stack.enter_context(archive.open(names[0])) if len(names) == 1 else file
        yield file


def _whole_rows(path: Path, content: bytes, encoding: str | None) -> str:
    """The text up to the end of a row: neither within a character nor within quotes."""
    if len(content) < HEAD_BYTES:
        return decoded(path, content, encoding)
    end = max(content.rfind(b"\n"), content.rfind(b"\r"), 0) or len(content)
    is_utf16 = b"\0" in content
    text = decoded(path, content[: end - end % 2 * is_utf16], encoding)
    rows = re.findall(r'(?:[^"\r\n]++|"[^"]*+")*+[\r\n]|(?s:.+)', text)
    return "".join(rows[:-1]) or text


def _typed(path: Path, start: bytes, file: IO[bytes]) -> dict[str, formats.Typed]:
    def rewound() -> IO[bytes]:
        if not file.seekable():
            return io.BytesIO(start + file.read())
        file.seek(0)
        return file

    if start.startswith((formats.PARQUET, formats.FEATHER)):
        return {"": formats.Typed(_first_batch(rewound(), start.startswith(formats.PARQUET)))}
    if start.startswith(formats.TRANSPORT):
        members = formats._members(path, start + file.read())
        return {name: _statistical("read_xport", io.BytesIO(each)) for name, each in members}
    for reader, (_, mark) in formats._STATISTICAL.items():
        if re.match(mark, start):
            return {"": _statistical(reader, rewound())}
    return {}


def _first_batch(file: IO[bytes], is_parquet: bool) -> Any:
    from pyarrow import parquet

    if is_parquet:
        batch = next(parquet.ParquetFile(file).iter_batches(HEAD_ROWS))
    else:
        batch = pa.ipc.open_file(file).get_batch(0)[:HEAD_ROWS]
    names = enumerate(batch.schema.names)
    return pa.table(batch).select([i for i, name in names if not name.startswith("__index_level_")])


def _statistical(reader: str, file: IO[bytes]) -> formats.Typed:
    import pyreadstat

    read = partial(getattr(pyreadstat, reader), file, row_limit=HEAD_ROWS)
    try:
        frame, about = read()
    except UnicodeError:
        file.seek(0)
        frame, about = read(encoding="WINDOWS-1252")
    return formats.Typed(frame, about.variable_value_labels)


def _sheets(path: Path, content: bytes, dialect: Dialect) -> dict[str, list[Row]]:
    with warnings.catch_warnings(action="ignore"):  # They tell of styles that are not kept.
        book = open_workbook(path, content, dialect.decimal or ".", dialect.sheet is not None)
        return {
            name: list(
                islice(book.sheets[name](), dialect.skip_rows, dialect.skip_rows + HEAD_ROWS)
            )
            for name in _named(path, list(book.sheets), dialect.sheet)
        }


def _from_sheets(path: Path, sheets: dict[str, list[Row]], wanted: Sequence[str]) -> Table:
    headers = {name: find_header(rows, 0, wanted) for name, rows in sheets.items()}
    fitting, _ = _fitting(path, {name: header.merit for name, header in headers.items()})
    rows, header = iter(sheets[fitting[0]]), headers[fitting[0]]
    origin = f"{path}, sheet '{fitting[0]}', row "
    return Table(
        str(path), header.names, *gather(str(path), origin, rows, header, False), None, fitting
    )
