"""The rows that a run uses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.imputation import Imputer, is_missing
from lgo_dsl.data.notation import NumberNotation
from lgo_dsl.data.splits import split
from lgo_dsl.expression.compute import Columns, Floats, compute
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Call, Expression, PerLevel, names_in, walk
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import KnownErrors
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.families.losses import Loss
from lgo_dsl.families.multinomial import Multinomial
from lgo_dsl.families.ordinal import Ordinal
from lgo_dsl.families.survival import Survival
from lgo_dsl.spec import Column, Missing, units_of

Mask = NDArray[np.bool_]
Fills = Mapping[str, float | str]

SPLIT_ROWS = 2_000_000  # More would hardly move a seed's score, and each seed copies its rows.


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


class TargetRows(NamedTuple):
    target: Floats
    sigmas: Floats | None

    def take(self, rows: NDArray[Any]) -> "TargetRows":
        return TargetRows(self.target[rows], None if self.sigmas is None else self.sigmas[rows])


@dataclass(frozen=True)
class Dataset:
    """The columns still have any gaps that are to be filled: each split fills its own."""

    inputs: tuple[Column, ...]
    columns: Columns
    target: Floats
    weights: Floats  # all positive
    counts: RowCounts
    missing: Missing = "drop"
    imputed: tuple[str, ...] = ()  # the inputs whose gaps are filled from one another
    gaps: Mapping[str, Mask] = field(default_factory=dict)  # that have been imputed, by input
    imputed_worth: float = 1.0  # of a row with such a gap, to a search
    others: Mapping[str, "TargetRows"] = field(default_factory=dict)  # every target, if several
    kind: str = "number"  # of the target
    loss: Call | None = None  # of one row, under a plugin's likelihood
    exposure: Floats | None = None
    precisions: Floats | None = None  # inverse variances, but for a common factor
    sigmas: Floats | None = None
    offset: Floats | None = None  # of a binary target's log-odds
    times: Floats | None = None  # of follow-up
    horizon: float = 1.0  # in their unit
    levels: tuple[str, ...] = ()  # which `target` counts from 0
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
        gaps = {name: gap[rows] for name, gap in self.gaps.items()}
        others = {name: each.take(rows) for name, each in self.others.items()}
        return replace(self, columns=columns, gaps=gaps, others=others, **taken)

    def of_target(self, name: str) -> "Dataset":
        """The same rows, for one of several targets."""
        return replace(self, **self.others[name]._asdict()) if self.others else self

    @property
    def family(self) -> Family:
        rows = self.target, self.worths
        if self.times is not None:
            return Survival.of(*rows, self.times, self.horizon)
        if self.loss is not None:
            return Loss(*rows, call=self.loss)
        if self.sigmas is not None:
            return KnownErrors(*rows, self.sigmas**-2)
        if self.kind == "ordinal":
            return Ordinal.of(*rows, len(self.levels))
        if self.kind == "category":
            return Multinomial(*rows, len(self.levels))
        given = {"exposure": self.exposure, "precisions": self.precisions, "offset": self.offset}
        own: Any = {name: values for name, values in given.items() if values is not None}
        return FAMILIES[self.kind](*rows, **own)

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
        if test and self.rows > SPLIT_ROWS:
            is_drawn = np.random.default_rng(seed).random(self.rows) < SPLIT_ROWS / self.rows
            parts = parts[0][is_drawn[parts[0]]], parts[1][is_drawn[parts[1]]]
        train, held_out = self.take(parts[0]) if test else self, self.take(parts[1])
        return train.completed, held_out._filled_from(train)

    @property
    def completed(self) -> "Dataset":
        """With its gaps filled from its own rows."""
        return self._completed or self

    @cached_property
    def _completed(self) -> "Dataset | None":
        """Never itself, or each seed's copy of the rows would wait for the garbage collector."""
        return None if (filled := self._filled_from(self)) is self else filled

    @cached_property
    def imputer(self) -> Imputer:
        """Of the inputs as they were read. It never sees what a target's block reads."""
        read = {name: self.columns[name] for name in self.imputed}
        blanks = {name: "" if values.dtype.kind == "U" else np.nan for name, values in read.items()}
        with_gaps = {n: np.where(self.gaps.get(n, False), blanks[n], v) for n, v in read.items()}
        return Imputer(with_gaps, self.weights)

    @property
    def is_imputed(self) -> Mask:
        """For each row, whether any of its inputs has been."""
        return np.any([np.zeros(self.rows, bool), *self.gaps.values()], axis=0)

    @property
    def for_search(self) -> "Dataset":
        """An imputed row counts for less, as far as its guessed inputs add to its error."""
        return replace(
            self, weights=self.weights * np.where(self.is_imputed, self.imputed_worth, 1)
        )

    def with_inputs(self, read: Columns) -> "Dataset":
        """With other values in some inputs, and every `let` computed anew."""
        columns = complete(self.inputs, {**self.columns, **read}, self.rows, {})
        return replace(self, columns=columns)

    def _filled_from(self, train: "Dataset") -> "Dataset":
        if self.missing == "median":
            fills = train.medians()
            return replace(self, columns=complete(self.inputs, self.columns, self.rows, fills))
        gaps = {name: is_missing(self.columns[name]) for name in self.imputed}
        if not (gaps := {name: gap for name, gap in gaps.items() if gap.any()}):
            return self
        return replace(self.with_inputs(train.imputer.filled(self.columns)), gaps=gaps)

    def medians(self) -> Fills:
        """What fills each column's gaps: its median, or its commonest label."""
        fills: dict[str, float | str] = {}
        for column in self.inputs if self.missing == "median" else ():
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


def with_known_levels(rows: Dataset, equation: Expression) -> Dataset:
    """A level that the fit never saw has no value of its own, so it is tested as a typical one."""
    if not (tables := [node for node in walk(equation) if isinstance(node, PerLevel)]):
        return rows
    ranks = np.argsort(np.argsort([[value for _, value in each.values] for each in tables]))
    typical, _ = tables[0].values[np.abs(ranks - ranks.mean()).sum(axis=0).argmin()]
    name, is_new = tables[0].name, np.isnan(compute(tables[0], rows.columns))
    labels = np.where(is_new, typical, rows.columns[name])
    return replace(rows, columns={**rows.columns, name: labels})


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
