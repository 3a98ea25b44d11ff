"""From cells to numbers and labels. Whatever is in doubt is an error with its line."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lgo_dsl.data.affixes import split_number
from lgo_dsl.data.notation import NumberNotation
from lgo_dsl.data.numbers import UNREADABLE, Convert, NumberReader, cause_of
from lgo_dsl.data.numerals import MISSING_LABELS, MISSING_NUMBERS, distinct, is_text
from lgo_dsl.data.table import Table
from lgo_dsl.errors import InputError, Notice, fault
from lgo_dsl.expression.compute import Floats
from lgo_dsl.spec import Column, Dialect, canonical_label, keeps_case

TRUTH = {
    **dict.fromkeys(("1", "true", "yes", "y", "t"), 1),
    **dict.fromkeys(("0", "false", "no", "n", "f"), 0),
}
FAULTS_SHOWN = 10
SAMPLE_ROWS, FEW_CELLS = 2_000, 100
MOST_BANDS = 8


class CellReader:
    def __init__(self, table: Table, dialect: Dialect, convert: Convert | None = None) -> None:
        self._table, self._dialect, self._convert = table, dialect, convert
        self._declared = {canonical_label(each).casefold() for each in dialect.missing_values}
        self._faults: list[tuple[int, str]] = []
        self._fault_count = 0
        self._samples: dict[int, Counter[str]] = {}
        self.first_faults: dict[str, str] = {}  # by the column's name
        self.negatives: dict[str, str] = {}  # the label beside a column's `positive`
        self.notations: dict[
            str, NumberNotation
        ] = {}  # of the columns that hold more than plain digits
        self.notices: list[Notice] = []

    def read(
        self, columns: Sequence[Column], known: Mapping[str, Collection[str]] | None = None
    ) -> dict[str, NDArray[Any]]:
        """Each column by its name. A category's labels are spelled as the `known` ones are."""
        table, values = self._table, dict[str, NDArray[Any]]()
        numeric = [each for each in columns if each.kind not in ("binary", "category")]
        numbers = NumberReader(table, self._dialect, numeric, self._convert)
        for column in columns:
            index = table.find(column.header or "")
            if column.kind == "binary":
                values[column.name] = self._binary(column, index)
            elif column.kind == "category":
                spellings = (known or {}).get(column.name, ())
                values[column.name] = self._category(column, index, spellings)
            else:
                values[column.name] = self._numbers(column, table.columns[index], numbers)
        if self._faults:
            shown = [f"{table.origin}{n}: {text}" for n, text in sorted(self._faults)]
            more = self._fault_count - len(shown := shown[:FAULTS_SHOWN])
            shown += [f"and {more:,} more such cells"] * bool(more)
            if any(UNREADABLE in text or "is no date" in text for text in shown):
                shown.append('mend them, or list them in the data block: missing_values = "..."')
            raise InputError("\n".join(shown))
        notations = {each.name: numbers.notation(each) for each in numeric}
        self.notations |= {
            name: each for name, each in notations.items() if each != NumberNotation()
        }
        return values

    def sample(self, index: int) -> Counter[str]:
        """How often each cell comes in a column, or in a sample if they are many; none missing."""
        if index not in self._samples:
            self._samples[index] = self._sample(self._table.columns[index])
        return self._samples[index]

    def _sample(self, cells: pa.ChunkedArray) -> Counter[str]:
        some = cells[:: len(cells) // SAMPLE_ROWS + 1]
        counts = _totals(*self._labels(some if len(some.unique()) > FEW_CELLS else cells))
        if any(map(split_number, counts)):
            return Counter({k: n for k, n in counts.items() if not self._is_missing_number(k)})
        return counts

    def labels(self, index: int) -> tuple[list[str], NDArray[Any]]:
        """A column's different cells, "" for a missing one, and each row's place among them."""
        return self._labels(self._table.columns[index])

    def holds_text(self, index: int) -> bool:
        """Whether a column is mostly words. A few among numbers are faults, not a category."""
        if not is_text(cells := self._table.columns[index]):
            return bool(pa.types.is_boolean(cells.type))
        if self.holds_decimals(index):
            return False
        counts = self.sample(index)
        affixes = {cell: parts[1] for cell in counts if (parts := split_number(cell))}
        is_bounded = any(each.limit for each in affixes.values())
        if is_bounded and len(counts) <= min(MOST_BANDS, counts.total() / 3):
            return True  # Bands such as <=20, 20-50 and >50.
        numeric = sum(counts[cell] for cell, each in affixes.items() if each.unit in ("", "%"))
        return numeric * 2 < counts.total()

    def holds_decimals(self, index: int) -> bool:
        """Whether a text column is plain numbers throughout, and not all whole. It is quick."""
        if not is_text(cells := self._table.columns[index]):
            return False
        some = cells[:: len(cells) // SAMPLE_ROWS + 1]
        are_plain = pc.all(pc.match_substring_regex(some, r"^-?\d+(\.\d+)?(e[-+]?\d+)?$")).as_py()
        return bool(are_plain and pc.any(pc.match_substring_regex(some, r"\.\d*[1-9]")).as_py())

    def _is_missing_number(self, cell: str) -> bool:
        key = canonical_label(cell).casefold()
        return key in MISSING_NUMBERS or key in self._declared

    def _numbers(self, column: Column, cells: pa.ChunkedArray, reader: NumberReader) -> Floats:
        values, waived, known_causes = reader.read(column)
        rest = np.flatnonzero(np.isnan(values) & ~waived)
        spellings, codes = distinct(cells.take(rest))
        wrong = [code for code, cell in enumerate(spellings) if not self._is_missing_number(cell)]

        def cause(row: int, cell: str) -> str:
            general = cause_of(cell, column)
            known = (text for rows, text in known_causes if general == UNREADABLE and row in rows)
            return next(known, general)

        self._note_faults(column, rest[np.isin(codes, wrong)], cells, cause)
        return values

    def _labels(
        self, cells: pa.ChunkedArray, names: Mapping[str, str] | None = None
    ) -> tuple[list[str], NDArray[Any]]:
        """The labels, with "" for a missing one, and for each row the place of its own."""
        spellings, codes = distinct(cells)
        missing = MISSING_LABELS | self._declared
        labels = (
            "" if each.casefold() in missing else each for each in map(canonical_label, spellings)
        )
        named = ((names or {}).get(label, label) for label in labels)
        return ["" if label.casefold() in missing else label for label in named], codes

    def value_labels(self, index: int, known: Collection[str] = ()) -> dict[str, str]:
        """What an SPSS or Stata file calls a column's codes, unless the `known` ones are codes."""
        stored = self._table.value_labels.get(index, {})
        names = {canonical_label(str(code)): canonical_label(each) for code, each in stored.items()}
        return {} if known and set(known) <= set(names) else names

    def _category(self, column: Column, index: int, known: Collection[str]) -> NDArray[np.str_]:
        labels, codes = self._labels(self._table.columns[index], self.value_labels(index, known))
        if not keeps_case(known, self._dialect):
            counts = _totals(labels, codes)
            commonest_last = sorted(counts, key=lambda label: (counts[label], label))
            spelled = {label.casefold(): label for label in (*commonest_last, *known)}
            if twins := _twins(counts, str.casefold):
                remedy = "label_case = keep in the data block tells them apart"
                self._warn(column, f"{twins} are read as one label; {remedy}")
            labels = [spelled.get(label.casefold(), "") for label in labels]
        if twins := _twins(labels, lambda each: unicodedata.normalize("NFKC", each).rstrip(".,;")):
            self._warn(column, f"{twins} are read as different labels; is one a slip?")
        return np.array(labels, dtype=str)[codes]

    def _warn(self, column: Column, message: str) -> None:
        self.notices.append(Notice("table", f"in '{column.header}', {message}"))

    def _binary(self, column: Column, index: int) -> Floats:
        cells = self._table.columns[index]
        meant = [column.positive] if column.positive else ["0", "1"]
        labels, codes = self._labels(cells, self.value_labels(index, meant))
        folded = [label.casefold() for label in labels]
        truth, cause = TRUTH, 'is neither yes nor no; name the 1 with { positive = "..." }'
        if column.positive is not None:
            positive, others = column.positive.casefold(), _totals(folded, codes)
            if not others.pop(positive, 0) and len(others) > 1:
                message = f"no row has the positive label '{column.positive}' in '{column.name}'"
                hint = f"its labels are: {', '.join(list(_totals(labels, codes))[:12])}"
                raise (
                    fault(column.place, message, hint)
                    if column.place
                    else InputError(f"{self._table.file}: {message}; {hint}")
                )
            truth = {max(others, key=others.__getitem__, default=""): 0, positive: 1}
            self.negatives[column.name] = dict(zip(folded, labels, strict=True)).get(
                next(iter(truth)), ""
            )
            cause = f"is a third label beside '{positive}' and '{next(iter(truth))}'"
        wrong = [code for code, each in enumerate(folded) if each and each not in truth]
        self._note_faults(column, np.flatnonzero(np.isin(codes, wrong)), cells, lambda *_: cause)
        values = [truth.get(label, np.nan) if label else np.nan for label in folded]
        return np.array(values, float)[codes]

    def _note_faults(
        self,
        column: Column,
        rows: NDArray[Any],
        cells: pa.ChunkedArray,
        cause: Callable[[int, str], str],
    ) -> None:
        self._fault_count += len(rows)
        for row in rows[:FAULTS_SHOWN].tolist():
            cell = " ".join(str(cells[row].as_py()).split())
            text = f"'{cell[:60]}' in column '{column.header}' {cause(row, cell)}"
            self._faults.append((line := self._table.lines[row], text))
            self.first_faults.setdefault(column.name, f"{self._table.origin}{line}: {text}")


def _totals(labels: Sequence[str], codes: NDArray[Any]) -> Counter[str]:
    totals = Counter[str]()
    for label, count in zip(labels, np.bincount(codes, minlength=len(labels)), strict=True):
        totals[label] += int(count)
    del totals[""]
    return totals


def _twins(labels: Iterable[str], key: Callable[[str], str]) -> str:
    """The first two different labels that have the same key, in words."""
    seen: dict[str, str] = {}
    for label in sorted(filter(None, set(labels))):
        if (first := seen.setdefault(key(label), label)) != label:
            return f"'{first}' and '{label}'"
    return ""
