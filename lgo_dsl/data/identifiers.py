"""Columns that name the rows or their subjects, and so measure nothing."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.affixes import split_number
from lgo_dsl.data.cells import MOST_BANDS, CellReader
from lgo_dsl.data.dates import duration, is_date
from lgo_dsl.data.numerals import distinct
from lgo_dsl.data.table import Table
from lgo_dsl.spec import split_header

FEWEST_SUBJECTS = 10  # Fewer labels are a category's, unless the header says otherwise.
MOST_LABELS = 30
FEWEST_COUNTED = 20  # A shorter run of 1, 2, 3 is as likely the settings of an experiment.
TRAIT_ROWS = 5_000

# These are matched against a header's words, in lower case and parted by spaces.
_TAG = r"(id|ids|no|nr|num|number|code|key|name|initials|#)"
_PERSON = re.compile(
    r"((study|unique|anon\w*) )?(patient|subject|participant|person|respondent|individual|proband"
    r"|volunteer|donor|customer|client|employee|student|user|animal|mouse|rat|chick|tree)"
    rf"( ?{_TAG})?|(pat|pt|subj|sub|usubj|child|member) ?{_TAG}|subj|pid|mrn|seqn|eid|ssn"
)
_AMBIGUOUS = ("pid", "eid")  # also a party identification, a disease, a controller
_NAME = re.compile(r"((first|last|full|given|family|sur|fore) ?)?name|initials|e ?mail")
_IDENTIFIER = re.compile(
    r"(.* )?(id|uid|udi|uuid|guid|identifier)|id .*|no|nr|#|idx|row ?names?|unnamed( \d+)?"
    rf"|(record|serial|row|case|sample|specimen|obs|chart|accession)( ?{_TAG})?"
)
_SETTING = re.compile(
    r"\b(site|cent(er|re)|hospital|clinic|ward|region|state|country|county|city|district|zip|store"
    r"|station|location|school|department|arm|group|treatment|drug|type|class|category|material"
    r"|species|diagnosis|visit|session|wave|period|date|day|week|month|year|hour)(id)?\b"
)
_MEASURE = re.compile(r"time|day|week|month|year|hour|step|cycle|age|rank|dose|^[^i]$")
_FULL_NAME = re.compile(r"[^\W\d_][^\W\dA-Z_][\w'’-]*(,? [^\W\da-z_][\w'’.-]*){1,2}")


class Evidence(IntEnum):
    """What shows that a column names something, from the weakest."""

    CELLS = 1
    HEADER = 2
    PERSON = 3  # a header that names the subjects themselves


@dataclass(frozen=True)
class Identifier:
    reason: str
    evidence: Evidence
    repeats: bool  # whether it names something that has several rows


def identifiers(table: Table, reader: CellReader) -> dict[int, Identifier]:
    """By the column's place. A site or a day is a setting that rows share, and not among them."""
    found = {index: _identifier(table, reader, index) for index in range(len(table.columns))}
    return {index: each for index, each in found.items() if each}


def subject_column(table: Table, found: dict[int, Identifier]) -> int | None:
    """The column that best shows whose each row is, if some subject has several."""
    if any(each.evidence == Evidence.PERSON and not each.repeats for each in found.values()):
        return None
    return max(
        (index for index, each in found.items() if each.repeats),
        key=lambda index: (found[index].evidence, len(table.columns[index].unique())),
        default=None,
    )


def is_code(header: str) -> bool:
    """Whether a header, such as site_id, says that its numbers are only labels."""
    return bool(re.search(r"\bid$", _words(header)))


def _identifier(table: Table, reader: CellReader, index: int) -> Identifier | None:
    if reader.holds_decimals(index):
        return None
    header, cells = table.headers[index], reader.sample(index)
    has_unit = split_header(header)[1] or index in table.units
    if len(cells) < 3 or has_unit or reader.value_labels(index):
        return None
    words, is_text = _words(header), reader.holds_text(index)
    if not is_text and not all(re.fullmatch(r"\w[\w-]*", cell) for cell in cells):
        return None
    if is_text and _are_measured(cells):
        return None
    labels, codes = reader.labels(index)
    known = np.array([bool(each) for each in labels])[codes]
    count, rows = len(set(labels) - {""}), int(known.sum())
    is_single, is_many = 2 * count > rows, count >= FEWEST_SUBJECTS
    is_numbered = all(re.search(r"\d", cell) for cell in cells)

    def found(reason: str, evidence: Evidence) -> Identifier:
        return Identifier(reason, evidence, count < rows)

    # Two values under `student` or `donor` say whether a row is one.
    are_few_named = words.endswith("id") or (is_numbered and count > 2)
    are_few_named = are_few_named and words not in _AMBIGUOUS
    if _PERSON.fullmatch(words) and (is_many or is_single or are_few_named):
        return found("an identifier", Evidence.PERSON)
    if _SETTING.search(words) and not (
        count == rows > FEWEST_SUBJECTS and (is_text or is_code(header))
    ):
        return None
    if _IDENTIFIER.fullmatch(words) and (is_many or is_single or words == "id"):
        return found("an identifier", Evidence.HEADER)
    if not is_text and count == rows:
        is_counter = not _MEASURE.search(words) and _counts_up(labels, FEWEST_COUNTED)
        return found("it numbers the rows", Evidence.CELLS) if is_counter else None
    if not is_text:
        is_subject = not _MEASURE.search(words) and _counts_up(labels, FEWEST_SUBJECTS)
        is_subject = is_subject and _has_traits(table, index, 2)
        return found("an identifier", Evidence.CELLS) if is_subject else None
    if _NAME.fullmatch(words) and (is_many or is_single):
        return found("names", Evidence.HEADER)
    if is_many and _most(cells, _FULL_NAME):
        return found("names", Evidence.CELLS)
    if is_many and (_are_serial(cells) or _has_traits(table, index, 1)):
        return found("an identifier", Evidence.CELLS)
    if (is_many and is_single) or count > max(MOST_LABELS, rows / 10):
        # Remarks that recur, such as "none", do not make their rows one subject's.
        is_even = np.bincount(codes[known]).max() <= rows / FEWEST_SUBJECTS
        reason = "an identifier or free text: it has too many labels"
        return Identifier(reason, Evidence.CELLS, bool(is_even and not is_single))
    return None


def _words(header: str) -> str:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)
    return " ".join(re.findall(r"[^\W_]+|#", parted.casefold()))


def _most(cells: Counter[str], pattern: re.Pattern[str]) -> bool:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) >= 0.9 * len(cells)


def _are_measured(cells: Counter[str]) -> bool:
    """Whether most cells are dates, times, or numbers with one of a few units."""
    units = [parts[1].unit for cell in cells if (parts := split_number(cell))]
    if 2 * len(units) > len(cells):
        return len(set(units)) <= min(MOST_BANDS, len(units) / 2)
    return 2 * sum(is_date(cell) or duration(cell) is not None for cell in cells) > len(cells)


def _are_serial(cells: Counter[str]) -> bool:
    """Such as P001, P002 and P003."""
    stems = {re.sub(r"\d+$", "", cell) for cell in cells}
    return len(stems) == 1


def _counts_up(labels: list[str], fewest: int) -> bool:
    """Whether these are all the whole numbers of a range."""
    numbers = {int(each) if each.isdecimal() else -2 for each in labels if each}
    return fewest <= len(numbers) == max(numbers) - min(numbers) + 1


def _has_traits(table: Table, index: int, fewest: int) -> bool:
    """Whether other columns hold what is fixed for each label and differs among them at random.

    A height, an age and a sex do so for a patient. One of them must tell most labels apart.
    """
    labels, owners = distinct(table.columns[index][:TRAIT_ROWS])
    if len(owners) - len(labels) < FEWEST_COUNTED:
        return False
    order = sorted(range(len(labels)), key=lambda each: (len(labels[each]), labels[each]))
    traits = []
    for cells in (each for other, each in enumerate(table.columns) if other != index):
        values = distinct(cells[:TRAIT_ROWS])[1]
        fixed: NDArray[Any] = np.zeros(len(labels), values.dtype)
        fixed[owners] = values
        if (fixed[owners] == values).all() and _wanders(cells[:TRAIT_ROWS], owners, order):
            traits.append(len(set(fixed.tolist())))
    return len(traits) >= fewest and 2 * max(traits) >= len(labels)


def _wanders(cells: Any, owners: NDArray[Any], order: list[int]) -> bool:
    """Whether a column goes up and down with the labels, and so is not computed from them."""
    firsts = cells.take(np.unique(owners, return_index=True)[1][order]).to_pylist()
    ranks = np.unique([str(each).zfill(20) for each in firsts], return_inverse=True)[1]
    with suppress(TypeError, ValueError):
        ranks = np.array(firsts, float)
    steps = np.diff(ranks)
    return min((steps > 0).sum(), (steps < 0).sum()) >= 2
