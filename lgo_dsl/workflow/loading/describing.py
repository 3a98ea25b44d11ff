"""What a column's cells show it to hold, for `input *` and `init`, which declare it unseen."""

import re
from collections import Counter
from collections.abc import Sequence

from lgo_dsl.data.affixes import FULL_WIDTH, split_number
from lgo_dsl.data.cells import MOST_BANDS, CellReader
from lgo_dsl.data.dates import duration, names_dates
from lgo_dsl.data.identifiers import identifiers, is_code
from lgo_dsl.data.table import Table
from lgo_dsl.errors import Notice
from lgo_dsl.language.headers import header_unit, pint_unit
from lgo_dsl.language.remaining import Contents, Identifying
from lgo_dsl.spec import Dialect, split_header
from lgo_dsl.units.registry import lookup
from lgo_dsl.units.unit import ONE, Unit
from lgo_dsl.workflow.loading.dating import holds_dates

# A letter may be a label's, as in 1A and 2A. Beside measurements, these are units.
SHORT_UNITS = frozenset(["m", "s", "g", "h", "d", "y", "min", "hr", "in", "l", *"KVWNALJ"])


def name_and_unit(header: str) -> tuple[str, Unit]:
    name, unit = header, ONE
    if (found := header_unit(header.translate(FULL_WIDTH), {})) and found.is_likely:
        name, unit = found.name or header, found.unit
    plain = re.sub(r"[\s!-/:-@\[-^`{-~]+", "_", name).strip("_")
    return plain or name, unit


def contents_of(table: Table, reader: CellReader, index: int) -> bool | Unit:
    """Whether a column is a category; or the unit that its cells, and not its header, give it."""
    if index in table.units:
        return pint_unit(table.units[index], {})
    cells, header = reader.sample(index), table.headers[index]
    if (unit := time_unit(table, reader, index)) and not split_header(header)[1]:
        return unit
    if not reader.holds_text(index):
        if table.separator and cells and all(cell.endswith("%") for cell in cells):
            return lookup("%", {})
        is_labelled = set(cells) <= set(reader.value_labels(index))
        return bool(cells) and (is_labelled or (is_code(header) and all(map(str.isdecimal, cells))))
    unit = unit or _unit_in(cells)
    return unit is None or (not split_header(header)[1] and unit)


def time_unit(table: Table, reader: CellReader, index: int) -> Unit | None:
    """Days for a column of dates, and hours for one of clock times or durations."""
    if not reader.holds_text(index) and not names_dates(table.headers[index]):
        return None
    if holds_dates(table, reader, index):
        return lookup("day", {})
    cells = reader.sample(index)
    return (
        lookup("h", {})
        if cells and all(":" in c and duration(c) is not None for c in cells)
        else None
    )


def remaining_columns(
    table: Table, dialect: Dialect, named: Sequence[str]
) -> tuple[dict[str, Contents], list[Notice]]:
    """Each column's contents, under the spec's spelling of its header; and what `input *` omits."""
    reader = CellReader(table, dialect)
    spelled = {found[0]: each for each in named if len(found := table.matching(each)) == 1}
    rest = [i for i, header in enumerate(table.headers) if header and i not in spelled]
    omitted = {i: each for i, each in identifiers(table, reader).items() if i in rest}
    contents: dict[str, Contents] = {each: False for each in named if table.matching(each)}
    for index in rest:
        contents[table.headers[index]] = (
            Identifying(reader.holds_text(index))
            if index in omitted
            else contents_of(table, reader, index)
        )
    listed = ", ".join(f"'{table.headers[i]}' ({each.reason})" for i, each in omitted.items())
    message = f"`input *` leaves out {listed}; an `input` statement of its own brings one in"
    return contents, [Notice("table", message)] * bool(omitted)


def _unit_in(cells: Counter[str]) -> Unit | None:
    """The commonest unit of cells such as 12 mg, if most have one and all are of one kind."""
    parts = {cell: split_number(cell) for cell in cells}
    if all(each[1].limit for each in parts.values() if each):
        return None  # Bands such as <6 m and >6 m, with no measurement among them.
    written = Counter[str]()
    for cell, each in parts.items():
        written[each[1].unit if each else ""] += cells[cell]
    del written[""]
    if 2 * written.total() <= cells.total() or len(written) > MOST_BANDS:
        return None
    found = [header_unit(f"x [{each}]", {}) for each, _ in written.most_common()]
    units = [each.unit for each in found if each]
    if len(units) < len(found) or len({each.dimension for each in units}) > 1:
        return None
    usual = written.most_common(1)[0][0]
    is_sure = (bracketed := header_unit(f"x ({usual})", {})) and bracketed.is_sure
    is_spaced = all(" " in cell for cell in cells)
    is_measured = usual in SHORT_UNITS and (usual.islower() or len(cells) > MOST_BANDS)
    return units[0] if is_sure or is_spaced or is_measured else None
