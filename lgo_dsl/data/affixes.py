"""What stands beside a number in its cell: a comparison, a currency or a unit."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

LONGEST = 60
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # East Asian forms of ASCII

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|[SDN][EKO]K|kr|zł)"
DIGITS = r"[+−-]?[.,]?[0-9](?:[0-9.,\s'’]*[0-9])?\.?(?:[eE][+-]?[0-9]+)?"
_DOTTED_DATE = re.compile(r"[0-9]{1,4}\. ?[0-9]{1,2}\. ?[0-9]{1,4}\b")
_NUMBER = re.compile(
    rf"(?P<limit>[<>]=?|[≤≥])?\s*(?P<sign>[+−-])?(?P<before>{_CURRENCY})?\s*"
    rf"(?P<digits>{DIGITS})\s*"
    rf"(?:(?P<after>{_CURRENCY})|(?P<unit>(?:[%‰°℃℉]|/?[^\W\d_]).*))?"
)


class Affix(NamedTuple):
    limit: str = ""  # the comparison in <0.5
    currency: str = ""
    unit: str = ""  # as written, and perhaps no unit at all


def split_number(cell: str) -> tuple[str, Affix] | None:
    """The digits with their sign, and the rest; None if the cell does not hold one number."""
    cell = cell.translate(FULL_WIDTH)
    if _DOTTED_DATE.match(cell):
        return None
    is_debt = cell[:1] + cell[-1:] == "()" and re.search(_CURRENCY, cell)  # as accounts write it
    if len(cell) > LONGEST or not (
        found := _NUMBER.fullmatch("-" + cell[1:-1] if is_debt else cell)
    ):
        return None
    parts = found.groupdict("")
    affix = Affix(parts["limit"], parts["before"] or parts["after"], parts["unit"])
    return parts["sign"] + parts["digits"], affix


def strip_affixes(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, list[Affix], NDArray[np.intp]]:
    """The cells without their affixes, the different affixes, and each row's place among those."""
    affixes, codes = {Affix(): 0}, np.zeros(len(cells), np.intp)
    is_marked = pc.match_substring_regex(cells, r"[^0-9.,eE+-]")
    if not pc.any(is_marked).as_py():
        return cells, list(affixes), codes
    marked = cells.filter(is_marked).combine_chunks().dictionary_encode()
    parts = [split_number(cell) or (cell, Affix()) for cell in marked.dictionary.to_pylist()]
    places = np.array([affixes.setdefault(affix, len(affixes)) for _, affix in parts])
    codes[is_marked.to_numpy()] = places[marked.indices.to_numpy()]
    digits = pa.array([each for each, _ in parts], cells.type).take(marked.indices)
    bare = pc.replace_with_mask(cells.combine_chunks(), is_marked.combine_chunks(), digits)
    return pa.chunked_array([bare]), list(affixes), codes
