"""A starter spec for a table: each column's type and unit, and the columns to leave out."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from lgo_dsl.data.cells import TRUTH, CellReader
from lgo_dsl.data.dataset import is_missing
from lgo_dsl.data.identifiers import identifiers, subject_column
from lgo_dsl.data.outcomes import MAX_LEVELS
from lgo_dsl.data.sentinels import sentinels
from lgo_dsl.data.table import Table, read_table
from lgo_dsl.errors import InputError, Notice
from lgo_dsl.expression.compute import Columns
from lgo_dsl.language.writing import declaration, distinct_names, one_line, quoted
from lgo_dsl.spec import Column, Dialect
from lgo_dsl.units.registry import lookup
from lgo_dsl.units.unit import ONE, Unit
from lgo_dsl.workflow.loading.describing import contents_of, name_and_unit, time_unit
from lgo_dsl.workflow.loading.quantities import from_cell_unit
from lgo_dsl.workflow.proposing.choosing import propose
from lgo_dsl.workflow.proposing.proposal import Offered
from lgo_dsl.workflow.proposing.wording import target_lines

MOST_LABELS = 30

_NEGATIVE = re.compile(r"(?i)(not?|non|un|neg|negative|absent|control|normal|healthy|alive)\b")


def starter_spec(path: Path, target_header: str, dialect: Dialect) -> tuple[str, list[Notice]]:
    table = read_table(path, dialect, [target_header])
    place, reader = table.find(target_header), CellReader(table, dialect)
    order = [place, *(i for i, header in enumerate(table.headers) if header and i != place)]
    parts = [name_and_unit(table.headers[index]) for index in order]
    names = distinct_names(name for name, _ in parts)
    naming = {i: each for i, each in identifiers(table, reader).items() if i != place}
    columns, reasons, times = [], dict[str, str](), dict[str, str]()
    for index, name, (_, unit) in zip(order, names, parts, strict=True):
        column, cells = Column(name, unit, header=table.headers[index]), reader.sample(index)
        column = _typed(
            column,
            cells,
            contents_of(table, reader, index),
            index == place,
            reader.holds_text(index),
        )
        columns.append(column)
        if index in naming:
            reasons[name] = naming[index].reason
        elif index != place and (reason := _unfit(column, cells, table)):
            reasons[name] = reason
        elif index != place and time_unit(table, reader, index):
            times[name] = "a date or time; remove the # to use it"
    target, *inputs = columns
    readable = [each for each in columns if each.name not in reasons | times]
    values, negatives, faults = _read(table, dialect, readable)
    reasons |= faults | _mostly_missing(values, target.name)
    if any(each.name not in reasons | times for each in inputs):  # Else the times are the inputs.
        reasons |= times
    if all(column.name in reasons for column in inputs):
        causes = "".join(f"\n  '{c.header}': {reasons[c.name]}" for c in inputs[:20])
        raise InputError(f"{path} has no column to predict '{target.header}' from{causes}")
    subject = subject_column(table, naming)
    subjects = None if subject is None else (table.headers[subject], reader.labels(subject)[1])
    usable = [each for each in inputs if each.name in values and each.name not in reasons]
    chosen, others = propose(Offered(target, usable, values, negatives, subjects))
    naming_runs = [c.name for c in usable if c.header == chosen.group and c not in chosen.reads]
    reasons |= {**chosen.leaks, **dict.fromkeys(naming_runs, "it names the trajectories")}
    # The column that was asked for may become an input, and another the target.
    kept = [each for each in inputs if each.name not in reasons and each != chosen.observed]
    kept += [target] * (target in chosen.reads)
    group = subjects[0] if subjects else chosen.group
    lines = ["use lgo", _data(path, table, dialect, group), ""]
    lines += [declaration("input", each) for each in kept]
    lines += ["", "# Left out:"] * bool(reasons)
    lines += [
        f"# {declaration('input', each)}  # {one_line(reasons[each.name])}"
        for each in inputs
        if each.name in reasons
    ]
    lines += ["", *target_lines(chosen, others, kept, group), "", "model fit { }", ""]
    notices = [Notice("table", f"{each}, so it is left out") for each in faults.values()]
    notices += [
        Notice("leak", f"'{name}' is left out: {why}") for name, why in chosen.leaks.items()
    ]
    notices += _codes(values, [each for each in readable if each.name not in reasons])
    return "\n".join(lines), [*table.notices, *notices]


def _typed(
    column: Column, cells: Counter[str], contents: bool | Unit, is_target: bool, has_words: bool
) -> Column:
    if isinstance(contents, Unit):
        return column if column.unit.factors else replace(column, unit=contents)
    is_text = contents and (has_words or not is_target)  # A target's codes stay numbers.
    labels = Counter[str]()
    spelled = {cell.casefold(): cell for cell, _ in reversed(cells.most_common())}
    for cell, count in cells.items():
        labels[spelled[cell.casefold()]] += count
    plain = replace(column, unit=ONE)
    if {TRUTH.get(key) for key in spelled} == {0, 1} and not column.unit.factors:
        return replace(plain, kind="binary")
    if is_target and len(labels) < 2:
        raise InputError(f"the target '{column.header}' never varies, or is empty")
    if is_target and len(labels) == 2 and (is_text or not column.unit.factors):
        # The event is what the other label denies, or else the rarer.
        positive = min(labels, key=lambda each: (bool(_NEGATIVE.match(each)), labels[each], each))
        return replace(plain, kind="binary", positive=positive)
    if is_target and is_text and len(labels) > min(MAX_LEVELS, labels.total() / 2):
        listed = ", ".join(label[:40] for label, _ in labels.most_common(12))
        raise InputError(
            f"the target '{column.header}' has {len(labels):,} labels ({listed}), which are too "
            'many for its rows; a spec can pick out one label: target y: binary = grade == "A"'
        )
    if is_text:
        return replace(plain, kind="category")
    if cells and all(cell.endswith("%") for cell in cells):
        return replace(column, unit=lookup("%", {}))
    return column


def _unfit(column: Column, cells: Counter[str], table: Table) -> str:
    """Why a column's header or cells show it to be no input; empty if they do not."""
    header = column.header or ""
    if list(map(one_line, table.headers)).count(one_line(header)) > 1:
        return "another column has the same header"
    if len(cells) < 2:
        return "it never varies" if cells else "it is empty"
    most = min(MOST_LABELS, max(cells.total() // 2, 3))
    if column.kind == "category" and len(set(map(str.casefold, cells))) > most:
        return "it has too many labels"
    return ""


def _read(
    table: Table, dialect: Dialect, columns: list[Column]
) -> tuple[Columns, dict[str, str], dict[str, str]]:
    """The columns that can be read, of which the first must be one; the label that each binary
    one counts as 0; and the others' faults.
    """
    reader = CellReader(table, dialect, from_cell_unit)
    try:
        values, faults = reader.read(columns), {}
    except InputError:
        faults, reader = reader.first_faults, CellReader(table, dialect, from_cell_unit)
        values = reader.read(
            [columns[0], *(each for each in columns[1:] if each.name not in faults)]
        )
    noes = {
        column.name: cell
        for column in columns
        if column.kind == "binary"
        for cell in reader.sample(table.find(column.header or ""))
        if TRUTH.get(cell.casefold()) == 0
    }
    return values, noes | reader.negatives, faults


def _codes(values: Columns, columns: list[Column]) -> list[Notice]:
    """Only the user knows whether such a number is real, so `run` will ask."""
    return [
        Notice(
            "table",
            f"{code:.15g} in '{column.header}' looks like a code for a missing value; add "
            f"missing_values = {code:.15g} or real_values = {code:.15g} to the data block",
        )
        for column in columns
        if column.kind == "number"
        for code in sentinels(values[column.name], 2 if column is columns[0] else 1)
    ]


def _mostly_missing(values: Columns, target: str) -> dict[str, str]:
    """Gaps are imputed and cost no row. A column that is mostly gaps would be mostly made up."""
    rows = ~is_missing(values[target])
    gaps = {name: is_missing(each[rows]).sum() for name, each in values.items() if name != target}
    reasons = {
        name: f"missing on {count:,} of {rows.sum():,} rows, so most of it would be imputed"
        for name, count in gaps.items()
        if 2 * count > rows.sum()
    }
    return reasons if len(reasons) < len(gaps) else {}


def _data(path: Path, table: Table, dialect: Dialect, group: str | None) -> str:
    # A spec's path is relative to the spec, and nothing says where that will be saved.
    where = path.name if path.absolute().parent == Path.cwd() else str(path.absolute())
    keys = [f"decimal = {quoted(dialect.decimal)}"] if dialect.decimal else []
    if dialect.sheet or len(table.sheets) > 1:
        keys += [f"sheet = {quoted(name)}" for name in table.sheets[:1]]
    if group is not None:
        keys.append(f"group = {quoted(group)}")
    return f"data {quoted(where)}" + f" {{ {'; '.join(keys)} }}" * bool(keys)
