"""Rows of totals and means, known by their arithmetic and by their labels."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lgo_dsl.data.affixes import split_number, strip_affixes
from lgo_dsl.data.numerals import Numerals, is_text, places_of, shown_by
from lgo_dsl.expression.compute import Floats

Mask = NDArray[np.bool_]

COLUMNS_TRIED, LABEL_COLUMNS, SAMPLED_ROWS = 8, 3, 50
FEWEST_ROWS, RELATED_ROWS, TILE = 3, 2_000, 30_000
COINCIDENCE = 1e-3  # Above this chance of arising among real rows, a match is no evidence.

_SUMMARY = (
    r"(?:grand |sub[- ]?)?totals?|sum|mean|average|avg|totaal|totale|somme|suma|soma|moyenne"
    r"|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|mittelwert|durchschnitt|promedio"
    r"|итого|всего|[合总小]计|[合小]計|平均|σ"
)
# Alone, these are as likely to be a state, a person or a no.
_STATISTIC = re.compile(
    rf"(?i)(?:{_SUMMARY}|median|s\.?d|std(?:\.? ?dev)?|standard \w+|sem?|var(?:iance)?|cv|iqr"
    r"|min(?:imum)?|max(?:imum)?|range|n|count|[257][05]%)[ .:]*"
)


def summary_rows(columns: Sequence[pa.ChunkedArray]) -> dict[int, str]:
    """Each row that sums up others, with its label if it has one."""
    if (rows := len(columns[0])) < FEWEST_ROWS:
        return {}
    numeric = [_holds_numbers(each) for each in columns]
    texts = [i for i, each in enumerate(columns) if is_text(each)]
    labelled = {*texts[:LABEL_COLUMNS], *[i for i in texts if not numeric[i]][:LABEL_COLUMNS]}
    labels = [_Labels(columns[i], numeric[i]) for i in sorted(labelled)]
    worded, odd, found = (np.zeros(rows, bool) for _ in range(3))
    for each in labels:
        worded |= each.worded
        odd |= each.odd
        found |= each.worded & each.is_numeric
    tried = [each for each, is_numeric in zip(columns, numeric, strict=True) if is_numeric]
    tried = tried[:COLUMNS_TRIED]
    while (~found).sum() >= FEWEST_ROWS and (new := _arithmetic(tried, found, worded, odd)).any():
        found |= new
    _extend(found, labels)
    return {row: _label(row, labels) for row in np.flatnonzero(found).tolist()}


class _Labels:
    def __init__(self, cells: pa.ChunkedArray, is_numeric: bool) -> None:
        self.cells, self.is_numeric = cells, is_numeric
        pattern = rf"(?i)(^|[\s(])({_SUMMARY})($|[\s:.)])"
        self.worded: Mask = pc.match_substring_regex(cells, pattern).to_numpy()
        if is_numeric:
            self.single: Mask = pc.match_substring_regex(cells, r"^\pL").to_numpy()
        else:
            codes = places_of(cells)
            self.single = np.bincount(codes)[codes] == 1
        # A label stands out if no other row has it, in a column where that is rare.
        self.odd = self.single & (self.single.mean() < 0.5)

    def says(self, row: int, words: str | re.Pattern[str]) -> bool:
        return bool(self.single[row] and re.fullmatch(words, self.cells[row].as_py()))


def _label(row: int, labels: list[_Labels]) -> str:
    return next(
        (each.cells[row].as_py() for each in labels if each.worded[row] or each.single[row]), ""
    )


def _extend(found: Mask, labels: list[_Labels]) -> None:
    """Add a last row that calls itself a total, and the statistics that stand beside one."""
    last = len(found) - 1
    found[last] |= any(each.says(last, rf"(?i)(?:{_SUMMARY})[ .:]*") for each in labels)
    for start in np.flatnonzero(found).tolist():
        for rows in (range(start + 1, last + 1), range(start - 1, -1, -1)):
            for row in rows:
                if found[row] or not any(each.says(row, _STATISTIC) for each in labels):
                    break
                found[row] = True


def _holds_numbers(cells: pa.ChunkedArray) -> bool:
    if not is_text(cells):
        return not pa.types.is_boolean(cells.type)
    sample = list(filter(None, cells[:: len(cells) // SAMPLED_ROWS + 1].to_pylist()))
    return 2 * sum(split_number(cell) is not None for cell in sample) > len(sample)


def _numbers(columns: Sequence[pa.ChunkedArray], found: Mask) -> Iterator[Floats]:
    for cells in columns:
        if is_text(cells):
            bare = strip_affixes(cells)[0]
            values = (shown_by({"": bare}) or Numerals()).column(bare)
        else:
            values = np.array(cells.cast(pa.float64(), safe=False).to_numpy())
        yield np.where((np.abs(values) < 1e100) & ~found, values, np.nan)


def _arithmetic(columns: list[pa.ChunkedArray], found: Mask, worded: Mask, odd: Mask) -> Mask:
    """Rows whose numbers are the sums or means of other rows', beyond coincidence.

    A row with a telling label may hold other things too, such as a ratio. Any other must match
    throughout.
    """
    rows, marked = len(found), (worded | odd) & ~found
    alive = np.flatnonzero(~found)
    ends = np.maximum.accumulate(np.where(found | worded, np.arange(rows) + 1, 0))
    since = np.r_[0, ends[:-1]]  # where the rows begin that a subtotal would cover
    chance, (telling, agreeing, filled) = np.ones(rows), np.zeros((3, rows))
    for values, share in _with_own_shares(_numbers(columns, found)):
        each = _chances(values, share, alive, since[alive], marked[alive])
        chance[alive] *= np.where(np.isnan(each), 1, each)
        telling[alive] += each < 1
        agreeing[alive] += ~np.isnan(each)
        filled[alive] += ~np.isnan(values[alive])
        if not len(alive := alive[marked[alive] | (agreeing[alive] == filled[alive])]):
            break
    kept = np.flatnonzero(~found)
    rivals = np.where(marked, marked.sum(), rows)
    rivals[kept[[0, 1, -2, -1]]] = np.minimum(4, rivals[kept[[0, 1, -2, -1]]])  # their usual place
    is_sure = (chance * rivals < COINCIDENCE) & (telling >= np.where(marked, 1, 2))
    is_sure |= worded & (chance * worded.sum() < 0.5) & (agreeing == filled)
    is_sure |= worded & (chance * worded.sum() < 0.05)
    return np.isin(np.arange(rows), alive) & is_sure & (worded | (2 * agreeing > filled))


def _with_own_shares(columns: Iterator[Floats]) -> Iterator[tuple[Floats, float]]:
    """Each column, and the share of its spread that the earlier ones leave unexplained.

    A row that is near the mean of one column is near that of any column that follows it. Ranks
    are used, since a row of totals would make any two columns seem related.
    """
    basis = list[Floats]()
    for column in columns:
        values = column[:: 1 + len(column) // RELATED_ROWS]
        known, centred = ~np.isnan(values), np.zeros(len(values))
        _, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
        centred[known] = (counts.cumsum() - counts / 2)[places] - known.sum() / 2
        left = centred - sum(each @ centred * each for each in basis)
        length = float(np.linalg.norm(left))
        yield column, length / float(np.linalg.norm(centred) or 1)
        if length > 1e-6:
            basis.append(left / length)


def _chances(
    values: Floats, share: float, rows: NDArray[np.intp], since: NDArray[np.intp], marked: Mask
) -> Floats:
    """How likely each row's number is to be a sum or a mean by chance; NaN where it is neither."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(levels):
        return np.full(len(rows), np.nan)
    finest, total_count = np.diff(levels).min(initial=math.inf), counts.sum()
    running = np.zeros((3, len(values) + 1))  # of the count, the sum and the sum of squares
    for power, sums in enumerate(running):
        np.cumsum(np.where(np.isnan(values), 0, values**power), out=sums[1:])

    @np.errstate(all="ignore")
    def of_tile(rows: NDArray[np.intp], since: NDArray[np.intp], marked: Mask) -> Floats:
        own, chances = values[rows], np.full(len(rows), np.nan)
        rounding = _rounding(own) + 1e-9 * np.abs(own)
        step = np.maximum(2 * rounding, finest)
        # The middle of a grid is a mean by design, and a value that others share is a common one.
        others = counts[np.searchsorted(levels, own).clip(max=len(levels) - 1)] - 1
        is_middle = np.isclose(own, (levels[0] + levels[-1]) / 2)
        commonness = np.where(marked, 0, np.where(is_middle, 1, others / total_count))
        above, below = running[:, rows], running[:, -1:] - running[:, rows + 1]
        for count, total, squares in (above, below, above + below, above - running[:, since]):
            enough = count >= np.where(marked, 2, FEWEST_ROWS)
            is_sum = enough & (np.abs(own - total) <= rounding * np.sqrt(count))
            is_mean = enough & (np.abs(own - total / count) <= rounding)
            # Each of a series of twofold dilutions is the sum of the rest: 3 times their squares.
            towers = marked | (own**2 > 3.1 * squares)
            spread = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
            as_sum = np.where(towers, step * np.sqrt(count) / np.abs(own), 1)
            as_mean = np.maximum(commonness, step / (share * spread) / 2)
            for matches, chance in ((is_sum, as_sum), (is_mean, as_mean)):
                chances = np.fmin(chances, np.where(matches, np.fmin(chance, 1), np.nan))
        return chances

    tiles = (np.array_split(each, 1 + len(rows) // TILE) for each in (rows, since, marked))
    return np.concatenate(list(map(of_tile, *tiles)))


def _rounding(values: Floats) -> Floats:
    """Half of a unit in each number's last decimal place."""
    half = np.zeros(len(values))
    for decimals in range(8, -1, -1):
        half[values.round(decimals) == values] = 0.5001 / 10**decimals
    return half
