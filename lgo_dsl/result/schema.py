"""What a finished run knows of its table, by which it reads new rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.cells import TRUTH
from lgo_dsl.data.imputation import is_missing
from lgo_dsl.data.notation import NumberNotation
from lgo_dsl.expression.compute import Floats
from lgo_dsl.spec import Column, Dialect, same_header


@dataclass(frozen=True)
class Summary:
    """Of a number: its mean and standard deviation. Of a category: each label's share."""

    mean: float | None = None
    deviation: float | None = None
    shares: dict[str, float] = field(default_factory=dict)

    @staticmethod
    def of(values: NDArray[Any], weights: Floats) -> "Summary":
        known = ~is_missing(values)
        values, weights = values[known], weights[known] / (weights[known].sum() or 1)
        if values.dtype.kind == "U":
            labels, places = np.unique(values, return_inverse=True)
            return Summary(
                shares=dict(
                    zip(labels.tolist(), np.bincount(places, weights).tolist(), strict=True)
                )
            )
        mean = float(weights @ values)
        return (
            Summary(mean, float(np.sqrt(weights @ (values - mean) ** 2)))
            if known.any()
            else Summary()
        )


@dataclass(frozen=True)
class Schema:
    """How to read a table for the equations."""

    inputs: tuple[Column, ...]
    target: Column
    dialect: Dialect = field(default_factory=Dialect)
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of each category
    fills: dict[str, float | str] = field(default_factory=dict)  # of the gaps in each input
    negatives: dict[str, str] = field(default_factory=dict)  # the label beside each `positive`
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # that were fitted
    headers: tuple[str, ...] = ()  # of the fitted table: those that an input answers to
    notations: dict[str, NumberNotation] = field(
        default_factory=dict
    )  # where it is not plain digits
    targets: tuple[Column, ...] = ()  # if there are several
    summaries: dict[str, Summary] = field(default_factory=dict)  # of the inputs, on the fitted rows

    @property
    def all_targets(self) -> tuple[Column, ...]:
        return self.targets or (self.target,)

    def spelled(self, column: Column) -> str:
        """A column's header, as the fitted table has it."""
        wanted = column.header or ""
        found = [header for header in self.headers if same_header(wanted, header)]
        return min(found, key=lambda header: header.strip() != wanted, default=wanted)

    def truth(self, column: Column) -> dict[str, int] | None:
        """What each label of a binary column stands for; None where the run did not record it."""
        if column.positive is None:
            return TRUTH
        if (negative := self.negatives.get(column.name)) is None:
            return None
        return {column.positive: 1} | ({negative: 0} if negative else {})
