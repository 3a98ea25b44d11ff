"""Columns that say the same: one is a line in another up to rounding, or parts the rows alike."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Columns, Floats

SCREENED_ROWS = 2_000  # on which pairs are sought; each that is found is confirmed on all rows
EXACT = 1e-6  # of a column's range
# With fewer values, rounding is so coarse that any two rising columns would pass for copies.
FINER_VALUES, COARSER_VALUES = 12, 5
SLACK = 1.25  # The least-squares line is not quite the one that the columns were rounded from.


class Duplicate(NamedTuple):
    original: str  # the finer column, or else the earlier
    line: tuple[float, float] | None  # the slope and intercept that give it from the original


def duplicates(columns: Columns) -> dict[str, Duplicate]:
    """By the name of each column that adds nothing to another. No original is itself one."""
    rows = len(next(iter(columns.values()), ()))
    some = np.random.default_rng(0).choice(rows, min(rows, SCREENED_ROWS), replace=False)
    sample = {name: values[some] for name, values in columns.items()}
    levels = {name: len(np.unique(values)) for name, values in sample.items()}
    labelled = [n for n, values in sample.items() if values.dtype.kind == "U" or levels[n] <= 2]
    measured = [n for n in columns if n not in labelled and np.isfinite(sample[n]).all()]
    with np.errstate(all="ignore"):
        lines = dict(_lines(measured, columns, sample, levels))
    return lines | dict(_partitions(labelled, columns, sample))


def _partitions(
    names: list[str], columns: Columns, sample: Columns
) -> Iterator[tuple[str, Duplicate]]:
    suspects: dict[bytes, list[str]] = {}
    for name in names:
        suspects.setdefault(_codes(sample[name]).tobytes(), []).append(name)
    for alike in (each for each in suspects.values() if len(each) > 1):
        firsts: dict[bytes, str] = {}
        for name in alike:
            codes = _codes(columns[name])
            has_labels = codes.max() == 1 or (codes.any() and columns[name].dtype.kind == "U")
            if has_labels and (first := firsts.setdefault(codes.tobytes(), name)) != name:
                yield name, Duplicate(first, None)


def _codes(values: NDArray[Any]) -> NDArray[np.integer]:
    """The rows' labels, numbered in order of appearance."""
    is_other = values != values[0]
    if (values[is_other] == values[is_other.argmax()]).all():  # Two labels need no sorting.
        return is_other.astype(np.uint8)
    _, firsts, codes = np.unique(values, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[codes].astype(np.min_scalar_type(len(firsts)))


def _lines(
    names: list[str], columns: Columns, sample: Columns, levels: dict[str, int]
) -> Iterator[tuple[str, Duplicate]]:
    if len(names) < 2:
        return
    table = np.array([sample[name] for name in names])
    units = np.array([_rounding_unit(values) for values in table])
    coarseness = units / table.std(axis=1)
    misfits = np.sqrt(np.maximum(1 - np.corrcoef(table) ** 2, 0))  # in standard deviations
    are_close = misfits <= (coarseness + coarseness[:, None]) / 2
    ranks = [(-levels[n], float(f"{c:.2g}")) for n, c in zip(names, coarseness, strict=True)]
    originals: list[int] = []
    for at in sorted(range(len(names)), key=ranks.__getitem__):
        for finer in (each for each in originals if are_close[at, each]):
            pair = columns[names[finer]], columns[names[at]]
            is_plausible = _may_be_rounded(table[finer], table[at])
            if is_plausible and (line := _line(*pair, units[finer], units[at])):
                yield names[at], Duplicate(names[finer], line)
                break
        else:
            originals.append(at)


def _rounding_unit(values: Floats) -> float:
    """The spacing of the grid that they lie on, or else the last digit of the largest."""
    distinct = np.unique(values)
    floor, gap = EXACT * np.ptp(distinct), np.diff(distinct).min()
    if gap > floor and _are_whole((distinct - distinct[0]) / gap):
        return float(gap)
    powers = 10 ** np.floor(np.log10(np.abs(distinct[distinct != 0])))
    mantissas = distinct[distinct != 0] / powers
    digits = next((each for each in range(9) if _are_whole(mantissas * 10**each)), np.inf)
    return float(max(powers.max() / 10**digits, floor))


def _are_whole(values: Floats) -> bool:
    return bool(np.abs(values - values.round()).max() < 1e-5)


def _may_be_rounded(x: Floats, y: Floats) -> bool:
    """Two roundings of one quantity never order two rows oppositely, and show no curve."""
    scores = (x - x.mean()) / x.std()
    line, curve = (y - np.polyval(np.polyfit(scores, y - y[0], n), scores) - y[0] for n in (1, 2))
    if np.ptp(line) <= 2 * EXACT * np.ptp(y):
        return True
    if len(np.unique(x)) < FINER_VALUES or len(np.unique(y)) < COARSER_VALUES:
        return False
    rising = y * np.sign(scores @ (y - y.mean()))
    is_ordered = (np.diff(rising[np.lexsort((rising, x))]) >= 0).all()
    is_curved = curve.std() < line.std() / 3
    return bool(is_ordered and not is_curved)


def _line(x: Floats, y: Floats, x_unit: float, y_unit: float) -> tuple[float, float] | None:
    centred = x - x.mean()
    slope = float(centred @ (y - y.mean()) / (centred @ centred))
    rest = y - slope * x
    fits = np.ptp(rest) <= SLACK * (y_unit + abs(slope) * x_unit)
    return (slope, float(rest.mean())) if fits else None
