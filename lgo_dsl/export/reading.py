"""How `predict` reads a column's cells, in terms that each export can write out."""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from unicodedata import normalize

from lgo_dsl.data.notation import NumberNotation, Wrapping
from lgo_dsl.data.numerals import MISSING_LABELS, MISSING_NUMBERS
from lgo_dsl.result.schema import Schema
from lgo_dsl.spec import Column, DateOrder, canonical_label, keeps_case

# The only text that an export takes for a number. A larger exponent would stop a database.
NUMERAL = "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-2]?[0-9]{1,2})?"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class Reading:
    column: Column
    header: str  # as the fitted table spells it
    twins: tuple[str, ...]  # that header and those that differ from it by case, in their order
    labels: tuple[str, ...]  # of a category
    truth: dict[str, int] | None  # of a binary column; None where all but the positive label are 0
    keeps_case: bool
    gaps: list[str]  # the cells that mean missing, in lower case
    gap_codes: list[float]  # the numbers that do, such as -999
    fill: float | str | None
    date_order: DateOrder | None
    notation: NumberNotation

    @staticmethod
    def of(column: Column, schema: Schema) -> "Reading":
        labels, header = schema.labels.get(column.name, ()), schema.spelled(column)
        declared = [canonical_label(each).casefold() for each in schema.dialect.missing_values]
        numbers = (each.replace(",", ".") for each in declared)
        headers = dict.fromkeys((*schema.headers, *map(schema.spelled, schema.inputs)))
        return Reading(
            column,
            header,
            tuple(each for each in headers if each.casefold() == header.casefold()),
            labels,
            schema.truth(column),
            column.kind == "category" and keeps_case(labels, schema.dialect),
            sorted({*(MISSING_NUMBERS if column.kind == "number" else MISSING_LABELS), *declared}),
            [float(each) for each in numbers if re.fullmatch(NUMERAL, each)],
            schema.fills.get(column.name),
            schema.dialect.dates,
            schema.notations.get(column.name, NumberNotation()),
        )

    def meaning(self, value: int) -> list[str]:
        """The labels of a binary column that stand for 1, or for 0."""
        truth = {self.column.positive or "": 1} if self.truth is None else self.truth
        return [label for label, each in truth.items() if each == value]

    @property
    def origin(self) -> float:
        """Of a column of dates, in seconds since 1970."""
        return datetime.fromisoformat(self.column.origin or "").replace(tzinfo=UTC).timestamp()

    @property
    def wrappings(self) -> list[Wrapping]:
        """Each way to read its text, bare digits first; none where those are plain."""
        if replace(self.notation, clock=None) == NumberNotation():
            return []
        spaced = (
            replace(each, before=" ".join(each.before.split()), after=" ".join(each.after.split()))
            for each in self.notation.wrappings
        )
        return [Wrapping(), *spaced]

    @property
    def separators(self) -> str:
        """Every engine takes any kind of space for a plain one first."""
        return "".join(dict.fromkeys(re.sub(r"\s", " ", self.notation.separators)))

    @property
    def known(self) -> list[str]:
        return [*self.labels] or [*self.meaning(1), *self.meaning(0)]


def spellings(labels: Iterable[str], keep_case: bool = False) -> list[str]:
    """What a cell with one of these labels may be, once its engine has put it in lower case.

    Some engines know the case of ASCII letters alone, and none joins an accent to its letter.
    """
    forms = [normalize(form, label) for label in labels for form in ("NFC", "NFD")]
    if not keep_case:
        cases = str, str.lower, str.casefold, str.upper, str.title, str.capitalize
        forms = [case(label).translate(_ASCII_LOWER) for label in forms for case in cases]
    return list(dict.fromkeys(forms))
