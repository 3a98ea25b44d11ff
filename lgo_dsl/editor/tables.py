"""The head of a spec's table, kept from one keystroke to the next."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from lgo_dsl.data.head import Head, read_head
from lgo_dsl.data.samples import sample_table
from lgo_dsl.data.table import Table
from lgo_dsl.errors import InputError, fault
from lgo_dsl.language.remaining import Contents
from lgo_dsl.spec import Data, Dialect, File, Sample
from lgo_dsl.workflow.loading.describing import remaining_columns
from lgo_dsl.workflow.loading.reading import dialect_of

KEPT = 8  # files, and readings of each

_sample = cache(sample_table)


def head_of(data: Data, wanted: Sequence[str]) -> Table:
    """Any fault of the file is placed on the `data` statement."""
    if isinstance(source := data.source, Sample):
        return _sample(source.name)
    assert isinstance(source, File)
    try:
        status = source.path.stat() if source.path.is_file() else None
    except (OSError, ValueError):
        status = None
    if status is None:
        raise fault(data.place, f"there is no file {source.path}", "a path is relative to the spec")
    try:
        head = _head(source.path, source.dialect, (status.st_mtime_ns, status.st_size))
        return head(tuple(wanted))
    except InputError as error:
        raise fault(data.place, str(error)) from None


def describe_columns(data: Data, wanted: Sequence[str]) -> dict[str, Contents]:
    table = head_of(data, wanted)
    try:
        return remaining_columns(table, dialect_of(data), wanted)[0]
    except InputError as error:
        raise fault(data.place, str(error)) from None


@lru_cache(KEPT)
def _head(path: Path, dialect: Dialect, version: tuple[int, int]) -> Head:
    return lru_cache(KEPT)(read_head(path, dialect))
