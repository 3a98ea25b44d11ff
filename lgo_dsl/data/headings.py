"""Which rows of a file are its header: one row, or two with group names, and a row of units."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from lgo_dsl.data.affixes import split_number
from lgo_dsl.data.numerals import MISSING_NUMBERS
from lgo_dsl.errors import InputError
from lgo_dsl.spec import header_key, header_keys
from lgo_dsl.units.registry import lookup

SEARCHED_ROWS = 50
ROWS_BELOW = 10  # So many rows show which columns hold numbers.

Row = tuple[int, list[str]]  # its line, and its cells
Names = tuple[str, ...]  # a column's header, and what else it answers to


@dataclass(frozen=True)
class Header:
    index: int = 0  # of its last row
    names: tuple[Names, ...] = ()
    matches: int = 0  # how many of the wanted headers it holds
    is_sought: bool = False  # whether any header was wanted
    written: tuple[str, ...] = ()  # its cells as they stand

    @property
    def cells(self) -> int:
        return len({each[0] for each in self.names} - {""})

    @property
    def merit(self) -> tuple[int, int]:
        """With nothing else to go by, a title has one cell and a header more."""
        return self.matches, min(self.cells, 2)

    @property
    def fitness(self) -> tuple[int, int]:
        return (self.matches, self.cells) if self.matches else self.merit


def find_header(
    rows: Iterable[Row], skip: int, wanted: Sequence[str], regular: bool = False
) -> Header:
    """The header with most of the wanted ones. If `regular`, the next row must be as wide."""
    written: list[list[str]] = []
    with suppress(InputError):  # Then the separator is another, or `gather` names the fault.
        for _, row in islice(rows, skip, skip + SEARCHED_ROWS + ROWS_BELOW):
            written.append(row)
    head = [[cell.strip() for cell in row] for row in written]
    keys, found = set(map(header_key, wanted)), [Header(skip, (), 0, bool(wanted))]
    for index, names in _candidates(head, regular):
        answers = {key for each in names for name in each if name for key in header_keys(name)}
        fit = len(keys & answers), bool(wanted)
        found.append(Header(skip + index, tuple(names), *fit, tuple(written[index])))
    best = max(found, key=lambda header: header.fitness)
    return _with_units(best, head[best.index - skip + 1 :][:ROWS_BELOW])


def _candidates(head: list[list[str]], regular: bool) -> Iterator[tuple[int, list[Names]]]:
    """Each row alone comes first, so that two rows are joined only where that tells more."""
    for index, row in enumerate(head[:SEARCHED_ROWS]):
        if regular:
            row = row[1:] if row[:1] == ["#"] else row  # as NumPy's savetxt writes it
            below = next(filter(any, head[index + 1 :]), row)
            if len(_trimmed(below)) - len(_trimmed(row)) not in (0, 1):
                continue
        names: list[Names] = [(cell,) for cell in _trimmed(row)]
        if names and row[0].startswith("# "):
            names[0] += (row[0][2:],)
        yield index, names
    for index in range(1, min(len(head), SEARCHED_ROWS)):
        upper, lower = _trimmed(head[index - 1]), _trimmed(head[index])
        named = _over_numbers(lower, head[index + 1 :][:ROWS_BELOW])
        if named and not any(map(_is_number, lower)) and (names := _joined(upper, lower)):
            yield index, names


def _joined(upper: list[str], lower: list[str]) -> list[Names]:
    """The names of a header in two rows; none unless an upper cell spans several lower ones."""
    groups: list[str] = []
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    for above, below in pairs:
        groups.append(above or (groups[-1] if groups and below else ""))
    spans, repeats = Counter(filter(None, groups)), Counter(lower)
    is_title = len(spans) == 1 and upper[0]
    if is_title or max(spans.values(), default=0) < 2:
        return []
    names: list[Names] = []
    for group, (_, below) in zip(groups, pairs, strict=True):
        both = f"{group} {below}"
        if not group or below in ("", group):
            names.append((group or below,))
        elif spans[group] == 1:
            names.append((_with_unit(group, below), both, below))
        else:
            names.append((below, both) if repeats[below] == 1 else (both, below))
    return names


def _with_units(header: Header, below: list[list[str]]) -> Header:
    """A row of units has no number, and stands where the rows under it have them."""
    if not below or any(map(_is_number, below[0])):
        return header
    written = _over_numbers(below[0], below[1:])
    if not written or 2 * sum(map(_is_unit, written.values())) < len(written):
        return header
    names = [
        (_with_unit(each[0], written[index]), *each) if index in written else each
        for index, each in enumerate(header.names)
    ]
    return replace(header, index=header.index + 1, names=tuple(names))


def _over_numbers(row: list[str], below: list[list[str]]) -> dict[int, str]:
    """The row's cells that hold text, in columns that go on with numbers."""
    return {
        index: cell
        for index, cell in enumerate(row)
        if cell.casefold() not in MISSING_NUMBERS
        if any(_is_number(each[index]) for each in below if index < len(each))
    }


def _with_unit(name: str, cell: str) -> str:
    is_new = name and not name.endswith(("]", f"({_unbracketed(cell)})")) and _is_unit(cell)
    return f"{name} [{_unbracketed(cell)}]" if is_new else name


def _is_unit(cell: str) -> bool:
    """Whether it starts with a unit's name. The language reads the whole, later."""
    with suppress(InputError):
        if name := re.search(r"(?:[%‰°℃℉]|[^\W\d²³])+", _unbracketed(cell)):
            return name[0] in ("C", "F") or lookup(name[0], {}) is not None
    return False


def _unbracketed(cell: str) -> str:
    return cell[1:-1].strip() if cell[:1] + cell[-1:] in ("()", "[]") else cell


def _is_number(cell: str) -> bool:
    parts = split_number(cell)
    return parts is not None and not parts[1].unit.startswith("/")  # 1/min is a unit.


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((index + 1 for index, cell in enumerate(row) if cell), default=0)]
