"""How a column writes its numbers as text, recorded so that an export can read them alike."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from lgo_dsl.data import dates
from lgo_dsl.data.affixes import DIGITS, Affix, split_number
from lgo_dsl.data.numerals import Numerals

_PARTS = re.compile(rf"(.*?)\s*({DIGITS})\s*(.*)", re.DOTALL)


@dataclass(frozen=True)
class Wrapping:
    """What stands around the digits, as in $12, <0.5 or 12 mg, and what that makes of them."""

    before: str = ""
    after: str = ""
    factor: float | None = 1.0  # None where such a cell counts as missing
    shift: float = 0.0


@dataclass(frozen=True)
class NumberNotation:
    decimal: str = "."
    separators: str = ""  # of thousands
    wrappings: tuple[Wrapping, ...] = ()
    clock: float | None = None  # where cells such as 8:30 give the time: the seconds in one unit


def notation_of(
    cells: pa.ChunkedArray,
    numerals: Numerals,
    line: Callable[[Affix], tuple[float | None, float]],
    seconds: float | None,
) -> NumberNotation:
    """`line` gives an affix's factor and shift; `seconds` the unit's, if it is one of time."""
    odd = cells.filter(pc.match_substring_regex(cells, rf"[^0-9{numerals.decimal}eE+-]"))
    # Cells that differ in their digits alone are written alike.
    patterns = pc.replace_substring_regex(odd, "[0-9]", "1")
    samples = odd.take(pc.index_in(patterns.unique(), patterns))
    separators, wrappings, clock = set[str](), set[Wrapping](), None
    for cell in samples.to_pylist():
        if seconds and ":" in cell and dates.duration(cell) is not None:
            clock = seconds
        elif (parts := _PARTS.fullmatch(cell)) and split_number(cell):
            before, digits, after = parts.groups()
            separators |= set(re.sub(f"[0-9{numerals.decimal}eE+-]", "", digits)) - {"−"}
            before += "−" * digits.startswith("−")
            if (before or after) and (one := split_number(before + "1" + after)):
                factor, shift = line(one[1])
                signed = None if factor is None else factor * Numerals().value(one[0])
                wrappings.add(Wrapping(before, after, signed, shift))
    ordered = sorted(wrappings, key=lambda each: (each.before, each.after))
    return NumberNotation(numerals.decimal, "".join(sorted(separators)), tuple(ordered), clock)
