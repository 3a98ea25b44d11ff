"""Rows that are copies of one another, as against rows that agree by chance."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

Codes = NDArray[np.intp]

FEW_CELLS = 12  # of a table of a few categories
ALLOWANCE = 3  # Related columns agree more often than the estimate below says.
COINCIDENCE = 1e-3


def codes_of(values: NDArray[Any]) -> Codes:
    return np.unique(values, return_inverse=True)[1]


def copies(columns: Iterable[Codes]) -> Codes | None:
    """For each row, a number that its copies share; None if no rows agree beyond chance.

    The target comes first.
    """
    seen: list[Codes] = []
    same = np.zeros(1, np.intp)
    for column in columns:
        same = _both(same, column)
        seen.append(column)
        if same.max() + 1 == len(same):
            return None
    _, firsts, counts = np.unique(same, return_index=True, return_counts=True)
    varying = [each[firsts] for each in seen if np.ptp(each)]
    # A few rows are the cells of a design, unless they differ in everything, as measurements do.
    is_measured = (
        len(counts) > FEW_CELLS / 2
        and sum(len(np.unique(each)) == len(counts) for each in varying) > 1
    )
    if (len(counts) <= FEW_CELLS and not is_measured) or len(varying) < 2:
        return None
    crowding, expected = _by_chance(_factors(varying) or varying, counts)
    apart = counts[crowding < 1]
    is_beyond_chance = (
        scipy.special.pdtrc(_pairs(counts) - 1, ALLOWANCE * expected) < COINCIDENCE
        or (apart > 1).sum() > max(len(apart) / 2, FEW_CELLS)
        or np.bincount(counts)[2:].max() > 0.8 * len(counts)  # Chance does not repeat rows evenly.
    )
    return same if is_beyond_chance else None


def _factors(columns: list[Codes]) -> list[Codes]:
    """The categories whose combinations the rows fill, if any do. Other columns follow them."""
    rows, factors, cells = len(columns[0]), list[Codes](), 1
    same = np.zeros(rows, np.intp)
    for column in (codes_of(columns[0]), *sorted(map(codes_of, columns[1:]), key=np.max)):
        if (finer := _both(same, column)).max() > same.max():
            if column.max() + 1 == rows:  # A measurement parts the rows, and no category.
                return []
            same, cells = finer, cells * int(column.max() + 1)
            factors.append(column)
    return factors if len(factors) > 1 and cells <= ALLOWANCE * rows else []


def _by_chance(columns: list[Codes], counts: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """How many others would agree with each different row, and how many pairs would in all.

    Where chance makes rows agree, it makes more agree in all columns but one. Those show how
    crowded the table is, however its columns depend on one another.
    """
    all_pairs = len(counts) * (len(counts) - 1) / 2
    agreeing = np.array([_pairs(np.bincount(each)) for each in columns]) / all_pairs
    before = list(accumulate(columns[:-1], _both, initial=np.zeros_like(counts)))
    after, crowding = before[0], np.zeros(len(counts))
    estimates = [_pairs(counts.sum()) * np.prod(agreeing + 1 / all_pairs)]
    for column, earlier, share in zip(columns[::-1], before[::-1], agreeing[::-1], strict=True):
        # Rows alike in all else agree more often than any two: the root is a generous measure.
        chance, alike = np.sqrt(share) + 1 / all_pairs, _both(earlier, after)
        crowding += chance * (np.bincount(alike)[alike] - 1)
        estimates.append(chance * (_pairs(np.bincount(alike, counts)) - _pairs(counts)))
        after = _both(after, column)
    return crowding, float(max(estimates))


def _both(first: Codes, second: Codes) -> Codes:
    return codes_of(first.astype(np.int64) * (second.max() + 1) + second)


def _pairs(counts: Any) -> float:
    return float(np.sum(counts * (counts - 1.0)) / 2)
