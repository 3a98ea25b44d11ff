"""`--by`: each row's level of a column, or its period of a date."""

from collections.abc import Callable
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.cells import CellReader
from lgo_dsl.data.dataset import Mask
from lgo_dsl.data.dates import instant, without_serials
from lgo_dsl.data.numbers import date_order
from lgo_dsl.data.numerals import Numerals
from lgo_dsl.data.table import Table
from lgo_dsl.errors import InputError
from lgo_dsl.result.numerals import figure
from lgo_dsl.spec import Column, Dialect
from lgo_dsl.workflow.loading.dating import holds_dates

MOST_LEVELS, FEWEST_PERIODS = 50, 3
_PERIODS: tuple[Callable[[datetime], str], ...] = (
    lambda day: f"{day.year}",
    lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    lambda day: f"{day:%Y-%m}",
    lambda day: f"{day:%G-W%V}",
    lambda day: f"{day:%Y-%m-%d}",
)


def subgroups(
    table: Table, dialect: Dialect, header: str, rows: NDArray[np.intp]
) -> dict[str | None, Mask]:
    """Which of these `rows` each level has, in rising order. A gap's level is None."""
    reader, index = CellReader(table, dialect), table.find(header)
    cells = reader.read([Column(header, kind="category", header=header)])[header][rows]
    distinct, places = np.unique(cells, return_inverse=True)
    labels = [each for each in distinct.tolist() if each]
    numbers = np.array([Numerals().value(each.replace(",", ".")) for each in labels])
    if holds_dates(table, reader, index):
        levels = _periods(table, dialect, header, labels)
    elif len(labels) > MOST_LEVELS and not np.isnan(numbers).any():
        levels = _quarters(labels, numbers, np.bincount(places)[-len(labels) :])
    elif len(labels) > MOST_LEVELS:
        raise InputError(f"'{header}' has {len(labels):,} labels, and --by takes {MOST_LEVELS}")
    else:
        levels = {labels[at]: labels[at] for at in np.argsort(numbers, kind="stable")}
    own = np.array([levels.get(each) for each in distinct.tolist()], object)[places]
    found = {level: own == level for level in (*dict.fromkeys(levels.values()), None)}
    return {level: inside for level, inside in found.items() if inside.any()}


def _periods(table: Table, dialect: Dialect, header: str, labels: list[str]) -> dict[str, str]:
    """The longest of which there are a few."""
    cells = without_serials(header, labels)
    order = dialect.dates or date_order(table, {header: cells})
    days = {}
    for label, cell in zip(labels, cells, strict=True):
        if (day := instant(cell, order)) is None:
            raise InputError(f"{table.file}: '{label}' in column '{header}' is no date")
        days[label] = day
    period = next((p for p in _PERIODS if len({*map(p, days.values())}) >= FEWEST_PERIODS), None)
    return {x: (period or _PERIODS[-1])(days[x]) for x in sorted(days, key=days.__getitem__)}


def _quarters(
    labels: list[str], numbers: NDArray[np.float64], counts: NDArray[np.intp]
) -> dict[str, str]:
    order = np.argsort(numbers)
    parts = (4 * (counts[order].cumsum() - counts[order] / 2) / counts.sum()).astype(int)
    spans = {part: numbers[order][parts == part][[0, -1]] for part in set(parts.tolist())}
    names = {part: " to ".join(figure(x, 6) for x in span) for part, span in spans.items()}
    return {labels[at]: names[part] for at, part in zip(order, parts.tolist(), strict=True)}
