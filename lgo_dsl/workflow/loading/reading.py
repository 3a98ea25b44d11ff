"""From a spec to its checked form and its rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.cells import CellReader
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.data.generate import generate
from lgo_dsl.data.preparing import prepare
from lgo_dsl.data.samples import sample_table
from lgo_dsl.data.table import Table, read_table, read_text
from lgo_dsl.errors import Diagnostic, InputError, Notice, SpecError, fault
from lgo_dsl.language.checker import check_spec
from lgo_dsl.language.headers import header_unit, pint_unit
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.spec import Column, Data, Dialect, File, Generated, Sample, Spec
from lgo_dsl.units.molar import by_molar_mass
from lgo_dsl.units.traps import misleading
from lgo_dsl.units.unit import Unit, conversion, convert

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
            return data
        source = File(data, dialect_of(stated)) if data else stated.source
        if isinstance(source, Sample):
            return sample_table(source.name)
        assert isinstance(source, File)
        if not source.path.is_file() and not data:
            hint = "a path is relative to the spec; --data FILE reads another table"
            raise fault(stated.place, f"there is no file {source.path}", hint)
        return read_table(source.path, source.dialect, headers)

    def describe_columns(stated: Data, headers: Sequence[str]) -> dict[str, bool | Unit]:
        opened.append(table := table_of(stated, headers))
        reader = CellReader(table, dialect_of(stated))
        return {
            header: pint_unit(table.units[i], {}) if i in table.units else reader.holds_text(i)
            for i, header in enumerate(table.headers)
            if header
        }

    spec = check_spec(text, path, plugins, describe_columns, overrides)
    if isinstance(spec.data.source, Generated) and not data:
        return spec, None
    headers = [column.header or "" for column in columns_read(spec)]
    table = opened[0] if opened else table_of(spec.data, headers)
    if data:
        source = File(Path(table.file), dialect_of(spec.data))
        spec = replace(spec, data=replace(spec.data, source=source))
    check_headers(table, columns_read(spec))
    return spec, table


def read_rows(spec: Spec, table: Table | None) -> tuple[Dataset, list[Notice]]:
    if table is None:
        assert isinstance(spec.data.source, Generated)
        if not (made := generate(spec.data.source, columns_read(spec))):
            raise fault(spec.data.place, "there is no input to generate")
        return prepare(spec, made, "generated row ", range(1, len(next(iter(made.values()))) + 1))
    labels: dict[str, list[str]] = {}
    for name, label, _ in spec.labels:
        labels.setdefault(name, []).append(label)
    reader = CellReader(table, dialect_of(spec.data))
    read = _converted(reader.read(columns_read(spec), labels), table, columns_read(spec))
    dataset, notices = prepare(spec, read, table.origin, table.lines)
    return dataset, [*table.notices, *reader.notices, *notices]


def read_columns(
    table: Table, dialect: Dialect, columns: Sequence[Column], labels: Mapping[str, Collection[str]]
) -> dict[str, NDArray[Any]]:
    """Each column by its name, in its own unit, with labels spelled as in `labels`."""
    return _converted(CellReader(table, dialect).read(columns, labels), table, columns)


def dialect_of(data: Data) -> Dialect:
    return data.source.dialect if isinstance(data.source, File) else Dialect()


def columns_read(spec: Spec) -> list[Column]:
    return [
        column
        for column in (*spec.inputs, spec.target, *spec.data.design)
        if column.header is not None
    ]


def check_headers(table: Table, columns: Sequence[Column]) -> None:
    """Every column is there, and no header states a unit other than its column's."""
    faults: list[tuple[Column, str]] = []
    for column in columns:
        try:
            if (index := table.find(column.header or "")) not in table.units:
                _check_unit(table, table.headers[index], column)
        except InputError as error:
            faults.append((column, str(error)))
    placed = [Diagnostic(c.place, *text.partition("; ")[::2]) for c, text in faults if c.place]
    if faults:
        raise SpecError(*placed) if placed else InputError("\n".join(text for _, text in faults))


def _own_units(column: Column) -> dict[str, Unit]:
    return {named.name: Unit(((named, Fraction(1)),)) for named, _ in column.unit.factors}


def _check_unit(table: Table, header: str, column: Column) -> None:
    if not column.unit.factors or not (found := header_unit(header, _own_units(column))):
        return
    stated = found.unit
    same_kind = stated.dimension == column.unit.dimension
    factor = conversion(stated, column.unit)[0] if same_kind else 0
    same_zero = stated.offset == column.unit.offset or column.unit.is_difference
    if (abs(factor - 1) > 1e-6 or not same_zero) and (same_kind or found.is_sure):
        raise InputError(
            f"the header '{header}' in {table.file} says [{stated}], but '{column.name}' is in "
            f"[{column.unit}]; declare the unit that the numbers are in"
        )


def _converted(
    read: dict[str, NDArray[Any]], table: Table, columns: Sequence[Column]
) -> dict[str, NDArray[Any]]:
    """Pint quantities in the units of their columns."""
    for column in columns if table.units else ():
        index = table.find(column.header or "")
        if index not in table.units or column.kind != "number":
            continue
        given, unit = pint_unit(table.units[index], _own_units(column)), column.unit
        if (mass := column.molar_mass) and (
            factor := by_molar_mass(1, given, unit, mass.value, mass.unit)
        ):
            read[column.name] = read[column.name] * factor
        elif given.dimension != unit.dimension or misleading(given, unit):
            clash = f"the quantity is {given.describe()}, and the column {unit.describe()}"
            raise InputError(
                f"'{column.header}' in {table.file}: {misleading(given, unit) or clash}"
            )
        elif conversion(given, unit) != (1, 0):
            # Each as a literal is converted, so that a value on a cut stays on it.
            distinct, places = np.unique(read[column.name], return_inverse=True)
            read[column.name] = np.array([convert(v, given, unit) for v in distinct.tolist()])[
                places
            ]
    return read
