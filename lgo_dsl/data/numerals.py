"""How a table writes its numbers: the decimal mark, and what parts thousands."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats

# "None" and "-" are often a category's real labels, so they are missing only among numbers.
MISSING_LABELS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "<na>", "?"])
MISSING_NUMBERS = MISSING_LABELS | {
    "none",
    "nil",
    "missing",
    ".",
    "-",
    "--",
    "–",
    "—",
    "n.a.",
    "nat",
}

_OTHER = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f\u2009'’"  # These part thousands, and never mark decimals.
_DOUBTFUL = "[+-]?[1-9][0-9]{{0,2}}[{}][0-9]{{3}}"
_DECIMAL = f"[+-]?[0-9{_SPACES}]*[{{}}][0-9]+([eE][+-]?[0-9]+)?"

_Columns = Mapping[str, pa.ChunkedArray]


def _plain(mark: str) -> str:
    return rf"[+-]?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][+-]?[0-9]+)?"


def _grouped(mark: str, between: str) -> str:
    return rf"[+-]?[1-9][0-9]{{0,2}}([{between}][0-9]{{3}})+([{mark}][0-9]*)?"


@dataclass(frozen=True)
class Numerals:
    decimal: str = "."
    groups: bool = False  # whether the other mark is known to part thousands

    def column(self, cells: pa.ChunkedArray) -> Floats:
        """Plain digits are read at once, and only the other cells one by one."""
        digits = pc.if_else(_matching(cells, _plain(self.decimal)), cells, "nan")
        if self.decimal == ",":
            digits = pc.replace_substring(digits, ",", ".")
        values = np.array(digits.cast(pa.float64()).to_numpy())
        spellings, codes = distinct(cells.take(rest := np.flatnonzero(np.isnan(values))))
        values[rest] = np.array([self.value(each) for each in spellings])[codes]
        return values

    def value(self, cell: str) -> float:
        """NaN for what is no number."""
        cell, between = cell.replace("−", "-"), _SPACES + _OTHER[self.decimal] * self.groups
        if re.fullmatch(_grouped(self.decimal, between), cell):
            cell = re.sub(f"[{between}]", "", cell)
        is_number = re.fullmatch(_plain(self.decimal), cell)
        return float(cell.replace(",", ".")) if is_number else math.nan


def is_text(cells: pa.ChunkedArray) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def distinct(cells: pa.ChunkedArray) -> tuple[list[str], NDArray[Any]]:
    """The different cells as text, and for each row the place of its own among them."""
    different = cells.unique()
    codes = pc.index_in(cells, value_set=different).to_numpy()
    return ["" if cell is None else str(cell) for cell in different.to_pylist()], codes


def places_of(cells: pa.ChunkedArray) -> NDArray[Any]:
    """For each row, a number that the rows with the same cell share."""
    return np.asarray(pc.index_in(cells, value_set=cells.unique()).to_numpy(), np.intp)


def doubtful(columns: _Columns, mark: str) -> tuple[str, int] | None:
    """The header and the row of a cell such as 1,234, in which this mark could be either."""
    return _first(_marked(columns)[mark], _DOUBTFUL.format(mark))


def _marked(columns: _Columns) -> dict[str, _Columns]:
    """For each mark, the columns that hold it."""
    return {
        mark: {k: c for k, c in columns.items() if pc.any(pc.match_substring(c, mark)).as_py()}
        for mark in _OTHER
    }


def shown_by(columns: _Columns) -> Numerals | None:
    """How these columns write numbers, if some cell leaves no doubt."""
    marked, seen, grouping = _marked(columns), set(), set()
    for mark, other in _OTHER.items():
        if _first(marked[mark], _DECIMAL.format(mark), but=_DOUBTFUL.format(mark)):
            seen.add(mark)
        if _first(marked[other], _grouped(mark, other), but=_DOUBTFUL.format(other)):
            grouping.add(mark)
    if not (marks := seen | grouping):
        return None
    if marks == {","}:  # Programs write 1.234 whatever their user's country, so it stays in doubt.
        return Numerals(",", bool(grouping))
    return Numerals(".", marks == {"."})


def _first(columns: _Columns, pattern: str, but: str = "") -> tuple[str, int] | None:
    """The header and the row of the first cell that matches one pattern and not the other."""
    for header, cells in columns.items():
        found = _matching(cells, f"−?{pattern}")
        found = pc.and_not(found, _matching(cells, f"−?{but}")) if but else found
        if (row := pc.index(found, True).as_py()) >= 0:
            return header, row
    return None


def _matching(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")
