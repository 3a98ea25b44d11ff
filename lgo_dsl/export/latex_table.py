"""Tables that fit the page whatever their cells hold, with booktabs."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import count

from lgo_dsl.export.latex_text import escape, unit_math
from lgo_dsl.units.unit import Unit

LINES_A_TABLE, LETTERS_A_LINE = 28, 62
TABLES_AT_ONCE = 16  # LaTeX holds back only so many floats
_LONGEST_WORD, _LONGEST_UNIT, _LONGEST_NUMBER = 12, 9, 10  # that their columns hold
_PLAINER = {" == ": " = ", " != ": " ≠ ", " >= ": " ≥ ", " <= ": " ≤ ", " * ": " · "}
_PLAINER |= {" - ": " – ", "- ": "– ", "^2": "²", "^3": "³"}
Row = Sequence[str]


def table(
    caption: str,
    columns: Sequence[tuple[str, float]],
    rows: Sequence[Row],
    notes: Mapping[str, str],
) -> str:
    """Each column has a title and a share of the line. A long table goes on in further ones.

    Under it stand the notes whose marks it holds.
    """
    kept = [index for index in range(len(columns)) if any(row[index] for row in rows)]
    whole = max(1, sum(columns[index][1] for index in kept))
    shares = [math.floor(1000 * columns[index][1] / whole + 1e-9) / 1000 for index in kept]
    shapes = "".join(rf"p{{\dimexpr {share:.3f}\linewidth-2\tabcolsep}}" for share in shares)

    def line(cells: Row) -> str:
        return " & ".join(rf"\raggedright {cells[i]}" for i in kept) + " \\tabularnewline\n"

    def part(start: int, end: int) -> str:
        body = "".join(map(line, rows[start:end]))
        below = "".join(f"{sign}{note}\\par\n" for sign, note in notes.items() if sign in body)
        below = below and f"\\par\\smallskip\\raggedright\n{below}"
        return (
            "\\begin{table}[htbp]\n\\centering\\footnotesize\\setlength{\\tabcolsep}{3pt}\n"
            f"\\caption{{{'Continued.' if start else caption}}}\n\\smallskip\n"
            f"\\begin{{tabular}}{{{shapes}}}\n\\toprule\n{line([each for each, _ in columns])}"
            f"\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n"
            f"{below}\\end{{table}}\n"
        )

    starts, lines = list[int](), math.inf
    for index, row in enumerate(rows):
        height = max((_lines(row[at], share) for at, share in zip(kept, shares, strict=True)))
        if (lines := lines + height) > LINES_A_TABLE:
            starts, lines = [*starts, index], height
    return "".join(map(part, starts, [*starts[1:], len(rows)]))


def _lines(cell: str, share: float) -> int:
    """About how many it takes."""
    parts = (re.sub(r"\\[A-Za-z]+|[${}^]", "", each) for each in cell.split(r"\newline"))
    return sum(math.ceil(len(each) / (share * LETTERS_A_LINE)) for each in parts)


def breakable(words: str) -> str:
    """Text for a narrow column, in which even a long name or address can break."""

    def word(whole: str) -> str:
        plain = len(whole) <= _LONGEST_WORD and whole.isascii()
        pieces = [whole] if plain else re.findall(r"[!-~]{1,10}?(?:[_/.]+|$)|[!-~]{1,6}|.", whole)
        return r"\allowbreak{}".join(map(escape, pieces))

    return " ".join(map(word, unicodedata.normalize("NFC", words).split()))


def with_floats_placed(text: str) -> str:
    ends = count(1)
    return re.sub(
        r"\\end\{table\}\n",
        lambda end: end[0] + ("" if next(ends) % TABLES_AT_ONCE else "\\clearpage\n"),
        text,
    )


def numerals(words: str) -> str:
    """Our own words about numbers, with true minus signs and powers of ten."""

    def as_math(found: re.Match[str]) -> str:
        power = rf" \times \allowbreak 10^{{{found[2]}}}" if found[2] else ""
        digits = r"\penalty9000{}".join(textwrap.wrap(found[1], _LONGEST_NUMBER))  # a last resort
        return f"${digits}{power}$"

    return re.sub(r"(-?[0-9][0-9.]*)(?:e(-?[0-9]+))?", as_math, words)


def condition(written: str) -> str:
    """A condition or a term of the spec language, as text. Names and labels lose their quotes."""

    def plainer(found: re.Match[str]) -> str:
        return _PLAINER.get(found[0]) or re.sub(r"\\(.)", r"\1", found[1] or "") or found[2] or ""

    signs = r" [=!<>]= | \* |(?:^| )- |\^[23](?![0-9.])"
    return breakable(re.sub(rf'"((?:\\.|[^"\\])*)"|`([^`]*)`|{signs}', plainer, written))


def unit_cell(unit: Unit) -> str:
    """It can break between its factors, and within a long name."""
    if any(len(named.name.removeprefix("delta_")) > _LONGEST_UNIT for named, _ in unit.factors):
        return r"\allowbreak{}".join(map(escape, textwrap.wrap(str(unit), _LONGEST_UNIT)))
    written = unit_math(unit).replace("/", r"/\allowbreak ").replace(r"\,", r"\,\allowbreak ")
    return written and f"${written}$"


def mark(sign: str) -> str:
    return f"$^{{{sign}}}$"
