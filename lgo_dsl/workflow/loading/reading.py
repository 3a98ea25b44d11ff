"""From a spec to its checked form and its rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from lgo_dsl.data.cells import CellReader
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.data.generate import generate
from lgo_dsl.data.preparing import prepare
from lgo_dsl.data.samples import sample_table
from lgo_dsl.data.sentinels import check_sentinels
from lgo_dsl.data.table import Table, read_table, read_text, without_summaries
from lgo_dsl.errors import Diagnostic, InputError, Notice, SpecError, fault
from lgo_dsl.language.checker import check_spec
from lgo_dsl.language.remaining import Contents
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.spec import Column, Data, Dialect, File, Generated, Sample, Spec
from lgo_dsl.workflow.loading.dating import with_origins
from lgo_dsl.workflow.loading.describing import remaining_columns
from lgo_dsl.workflow.loading.grouping import grouped
from lgo_dsl.workflow.loading.quantities import check_header_unit, from_cell_unit, from_quantities

MAX_SPEC_BYTES = 200_000


def open_spec(
    path: Path, plugins: Plugins, data: Path | Table | None = None, overrides: Sequence[str] = ()
) -> tuple[Spec, Table | None]:
    """The spec and its table, whose header has been checked. `data` replaces the spec's source."""
    if path.is_file() and path.stat().st_size > MAX_SPEC_BYTES:
        raise InputError(f"{path} is over {MAX_SPEC_BYTES:,} bytes, which is too large for a spec")
    return open_text(read_text(path), path, plugins, data, overrides)


def open_text(
    text: str, path: Path, plugins: Plugins, data: Path | Table | None, overrides: Sequence[str]
) -> tuple[Spec, Table | None]:
    """The same, for a spec that is taken to stand at `path`."""
    opened: list[Table] = []  # by `input *`

    def table_of(stated: Data, headers: Sequence[str]) -> Table:
        if isinstance(data, Table):
            return without_summaries(data)
        source = File(data, dialect_of(stated)) if data else stated.source
        if isinstance(source, Sample):
            return sample_table(source.name)
        assert isinstance(source, File)
        if not source.path.is_file() and not data:
            hint = "a path is relative to the spec; --data FILE reads another table"
            raise fault(stated.place, f"there is no file {source.path}", hint)
        return read_table(source.path, source.dialect, headers)

    def describe_columns(stated: Data, headers: Sequence[str]) -> dict[str, Contents]:
        table = table_of(stated, headers)
        contents, notices = remaining_columns(table, dialect_of(stated), headers)
        opened.append(replace(table, notices=(*table.notices, *notices)))
        return contents

    spec = check_spec(text, path, plugins, describe_columns, overrides, data is not None)
    if isinstance(spec.data.source, Generated) and not data:
        return spec, None
    headers = [column.header or "" for column in columns_read(spec)]
    table = opened[0] if opened else table_of(spec.data, headers)
    if data:
        source = File(Path(table.file), dialect_of(spec.data))
        spec = replace(spec, data=replace(spec.data, source=source))
    check_headers(table, columns_read(spec))
    return with_origins(spec, table, dialect_of(spec.data)), table


def read_rows(spec: Spec, table: Table | None) -> tuple[Dataset, list[Notice]]:
    if table is None:
        assert isinstance(spec.data.source, Generated)
        if not (made := generate(spec.data.source, columns_read(spec))):
            raise fault(spec.data.place, "there is no input to generate")
        return prepare(spec, made, "generated row ", range(1, len(next(iter(made.values()))) + 1))
    labels: dict[str, list[str]] = {}
    for name, label, _ in spec.labels:
        labels.setdefault(name, []).append(label)
    labels |= {target.name: list(target.levels) for target in spec.targets if target.levels}
    reader = CellReader(table, dialect_of(spec.data), from_cell_unit)
    read = _read(reader, table, columns_read(spec), labels)
    dataset, notices = prepare(spec, read, table.origin, table.lines)
    check_sentinels(spec, dataset, read, table)
    dataset = replace(
        dataset, headers=table.spellings, negatives=reader.negatives, notations=reader.notations
    )
    dataset, on_groups = grouped(spec, dataset, table, reader)
    return dataset, [*table.notices, *reader.notices, *notices, *on_groups]


def read_columns(
    table: Table, dialect: Dialect, columns: Sequence[Column], labels: Mapping[str, Collection[str]]
) -> dict[str, NDArray[Any]]:
    """Each column by its name, in its own unit, with labels spelled as in `labels`."""
    return _read(CellReader(table, dialect, from_cell_unit), table, columns, labels)


def _read(
    reader: CellReader,
    table: Table,
    columns: Sequence[Column],
    labels: Mapping[str, Collection[str]],
) -> dict[str, NDArray[Any]]:
    read = reader.read(columns, labels)
    return {each.name: from_quantities(read[each.name], table, each) for each in columns}


def dialect_of(data: Data) -> Dialect:
    return data.source.dialect if isinstance(data.source, File) else Dialect()


def columns_read(spec: Spec) -> list[Column]:
    return [
        column
        for column in (*spec.inputs, *spec.targets, *spec.data.design)
        if column.header is not None
    ]


def check_headers(table: Table, columns: Sequence[Column]) -> None:
    """Every column is there, and no header states a unit other than its column's."""
    faults: list[tuple[Column, str]] = []
    for column in columns:
        try:
            if (index := table.find(column.header or "")) not in table.units:
                check_header_unit(table, table.headers[index], column)
        except InputError as error:
            faults.append((column, str(error)))
    placed = [Diagnostic(c.place, *text.partition("; ")[::2]) for c, text in faults if c.place]
    if faults:
        raise SpecError(*placed) if placed else InputError("\n".join(text for _, text in faults))
