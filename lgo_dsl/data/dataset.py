"""The rows that a run uses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.notation import NumberNotation
from lgo_dsl.data.splits import split
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import names_in
from lgo_dsl.families.family import Family
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.spec import Column, units_of

Mask = NDArray[np.bool_]
Fills = Mapping[str, float | str]


@dataclass(frozen=True)
class RowCounts:
    """What became of the table's rows."""

    read: int
    unmet: int  # that do not meet `where`, or have a weight of 0
    missing: int  # dropped for a missing value
    used: int


@dataclass(frozen=True)
class Grouping:
    """Why the rows are not independent."""

    groups: int
    header: str | None  # of the column that names their subjects
    copies: bool  # whether some are grouped for being copies

    def __str__(self) -> str:
        kept = [f"the rows of each '{self.header}'"] if self.header else []
        kept += ["copies of a row"] if self.copies else []
        return f"{self.groups:,} groups: {' and '.join(kept)} stay together."


@dataclass(frozen=True)
class Dataset:
    """Under `missing = median` the columns still have their gaps: each split fills its own."""

    inputs: tuple[Column, ...]
    columns: Columns
    target: Floats
    weights: Floats  # all positive
    counts: RowCounts
    fills_gaps: bool = False
    kind: str = "number"  # of the target
    exposure: Floats | None = None
    precisions: Floats | None = None  # inverse variances, but for a common factor
    sampled: bool = False  # whether the weights are a survey's, and say nothing by their size
    groups: NDArray[Any] | None = None
    grouping: Grouping | None = None  # of all the rows that are used
    table_rows: NDArray[np.intp] | None = None  # each row's place in the table
    lines: NDArray[np.intp] | None = None  # and its line in the file
    headers: tuple[str, ...] = ()  # all of the table's, stray spaces and all
    negatives: Mapping[str, str] = field(default_factory=dict)  # the label beside each `positive`
    notations: Mapping[str, NumberNotation] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.target)

    def take(self, rows: NDArray[Any]) -> "Dataset":
        columns = {name: values[rows] for name, values in self.columns.items()}
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {k: v[rows] for k, v in values.items() if isinstance(v, np.ndarray)}
        return replace(self, columns=columns, **taken)

    @property
    def family(self) -> Family:
        given = {"exposure": self.exposure, "precisions": self.precisions}
        own = {name: values for name, values in given.items() if values is not None}
        return FAMILIES[self.kind](self.target, self.worths, **own)

    @property
    def worths(self) -> Floats:
        """The weights in independent observations: a survey's sum to Kish's effective size."""
        if not self.sampled or not self.rows:
            return self.weights
        shares = self.weights / self.weights.sum()
        return shares / (shares @ shares)

    def split(self, test: float, seed: int) -> tuple["Dataset", "Dataset"]:
        """The training rows and the test rows, with gaps filled from the training rows alone."""
        parts = split(self.rows, test, seed, self.family.events, self.groups)
        train, held_out = self.take(parts[0]) if test else self, self.take(parts[1])
        return train.filled(fills := train.medians()), held_out.filled(fills)

    def medians(self) -> Fills:
        """What fills each column's gaps: its median, or its commonest label."""
        fills: dict[str, float | str] = {}
        for column in self.inputs if self.fills_gaps else ():
            values = self.columns[column.name]
            if column.header is not None and (known := ~is_missing(values)).any():
                labels, places = np.unique(values[known], return_inverse=True)
                totals = np.bincount(places, self.weights[known])
                if column.kind == "number":
                    middle = (totals.cumsum(), totals.sum() / 2)
                    ends = [np.searchsorted(*middle, side) for side in ("left", "right")]
                    fills[column.name] = labels[ends].mean().item()
                else:
                    fills[column.name] = labels[totals.argmax()].item()
        return fills

    def filled(self, fills: Fills) -> "Dataset":
        if not fills:
            return self
        return replace(self, columns=complete(self.inputs, self.columns, self.rows, fills))


def is_missing(values: NDArray[Any]) -> Mask:
    return values == "" if values.dtype.kind == "U" else np.isnan(values)


def needed_by(names: Iterable[str], inputs: Sequence[Column]) -> tuple[Column, ...]:
    """The named columns, and all that their definitions read."""
    needed = set(names)
    for column in reversed(inputs):
        if column.name in needed and column.definition is not None:
            needed.update(names_in(column.definition))
    return tuple(column for column in inputs if column.name in needed)


def complete(
    inputs: Sequence[Column], read: Columns, rows: int, fills: Fills
) -> dict[str, NDArray[Any]]:
    """The columns that were read, with their gaps filled, and those computed from them."""
    columns, units = dict(read), units_of(tuple(inputs))
    for column in inputs:
        if column.definition is not None:
            columns[column.name] = evaluate(column.definition, columns, units, column.unit, rows)
        elif column.name in fills:
            values = columns[column.name]
            columns[column.name] = np.where(is_missing(values), fills[column.name], values)
    return columns
