"""Files that are not plain text, known by their first bytes. Each reader loads on use."""

import io
import lzma
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from lgo_dsl.errors import InputError

ZIP = b"PK\x03\x04"
OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
PARQUET, FEATHER = b"PAR1\x15", b"ARROW1\0"
TRANSPORT, TRANSPORT_RECORD = b"HEADER RECORD*******LIB", 80

_COMPRESSIONS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY", "zstd": rb"\x28\xb5\x2f\xfd"}
_XZ = b"\xfd7zXZ"
_STATISTICAL = {  # by pyreadstat's reader
    "read_sav": ("an SPSS file", rb"\$FL[23]@"),
    "read_dta": ("a Stata file", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    "read_sas7bdat": ("a SAS file", rb"\0{12}\xc2\xea\x81\x60"),
}


class NoSheet(InputError):
    pass


@dataclass(frozen=True)
class Typed:
    """Columns that are stored with their types."""

    frame: Any
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)  # by header


def unpacked(path: Path, content: bytes) -> bytes:
    """What a compressed file, or an archive of one file, holds."""
    with reading(path, "a compressed file"):
        for compression, start in _COMPRESSIONS.items():
            if re.match(start, content):
                return bytes(pa.input_stream(pa.py_buffer(content), compression).read())
        if content.startswith(_XZ):
            return lzma.decompress(content)
        if content.startswith(ZIP) and zipfile.is_zipfile(io.BytesIO(content)):
            archive = zipfile.ZipFile(io.BytesIO(content))
            files = [name for name in archive.namelist() if not re.match("__MACOSX/|.*/$", name)]
            if len(files) == 1:
                return archive.read(files[0])
    return content


def read_typed(path: Path, content: bytes) -> dict[str, Typed]:
    """The tables of a file that stores types, by name; none for any other file."""
    if content.startswith((PARQUET, FEATHER)):
        return {"": read_arrow(path, content)}
    if content.startswith(TRANSPORT):
        return {
            name: _read_statistical(path, member, "read_xport", "a SAS transport file")
            for name, member in _members(path, content)
        }
    for reader, (kind, start) in _STATISTICAL.items():
        if re.match(start, content):
            return {"": _read_statistical(path, content, reader, kind)}
    return {}


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # On a damaged file, these libraries may raise anything.
        raise InputError(f"cannot read {path} as {kind}: {error}") from None


def read_arrow(path: Path, content: bytes | None = None) -> Typed:
    """Without its content, the file is Parquet."""
    from pyarrow import feather, parquet

    with (
        reading(path, "a Parquet or Feather file"),
        path.open("rb") if content is None else pa.BufferReader(content) as source,
    ):
        if content is None or content.startswith(PARQUET):
            table = parquet.ParquetFile(source, pre_buffer=False).read()
        else:
            table = feather.read_table(source)
    index = re.compile(r"__index_level_\d+__")  # Pandas saves its row labels so.
    table = table.select([i for i, name in enumerate(table.column_names) if not index.match(name)])
    # To Arrow alone, a pandas period is a bare count.
    has_periods = any(b"pandas.period" in (each.metadata or {}).values() for each in table.schema)
    return Typed(table.to_pandas() if has_periods else table)


def _members(path: Path, content: bytes) -> Iterator[tuple[str, bytes]]:
    """Each member as a file of its own. pyreadstat would read the second as rows of the first."""
    if len(content) % TRANSPORT_RECORD:
        raise InputError(f"{path} is cut short: a SAS transport file ends on a whole record")
    found = re.finditer(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER", content)
    starts = [each.start() for each in found if not each.start() % TRANSPORT_RECORD] or [0]
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        member = content[start:end]
        name = member[2 * TRANSPORT_RECORD + 8 :][: 32 if member[24:26] == b"V8" else 8]
        yield name.decode("latin-1").strip(), content[: starts[0]] + member


def _read_statistical(path: Path, content: bytes, reader: str, kind: str) -> Typed:
    import pyreadstat  # Pandas would read each 0 of a transport file as 5.4e-79.

    def read(**options: str) -> Typed:
        frame, about = getattr(pyreadstat, reader)(io.BytesIO(content), **options)
        return Typed(frame, about.variable_value_labels)

    with reading(path, kind):
        with suppress(UnicodeError):  # A transport file does not say how its text is encoded.
            return read()
        return read(encoding="WINDOWS-1252")
