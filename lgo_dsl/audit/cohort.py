"""The rows on which an equation is judged, and how far their noise departs from the model's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.families.regression import regress
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.units.unit import Unit


@dataclass(frozen=True)
class Cohort:
    columns: Columns
    units: Mapping[str, Unit]
    unit: Unit  # of the target
    family: Family
    sampled: bool = False  # whether a weight is a survey's, and so one observation however large
    groups: NDArray[Any] | None = None

    @property
    def rows(self) -> int:
        return len(self.family.target)

    @property
    def is_simple(self) -> bool:
        """Whether the rows are independent and equally likely to have been drawn."""
        return self.groups is None and not self.sampled

    def take(self, rows: NDArray[np.intp]) -> "Cohort":
        columns = {name: values[rows] for name, values in self.columns.items()}
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, columns=columns, family=self.family.take(rows), groups=groups)

    def values(self, expression: Expression, unit: Unit) -> Floats:
        return evaluate(expression, self.columns, self.units, unit, self.rows)

    def adjustable(self, expression: Expression) -> Adjustable:
        return Adjustable(expression, self.columns, self.units, self.unit, self.family)

    def inflation(self, column: Floats, others: Floats, fitted: Floats) -> float:
        """The sandwich variance of a column's coefficient over the model's own, and at least 1.

        A chi-squared divided by it allows for groups, survey weights and uneven noise.
        """
        family = self.family
        weights, errors = family.working(fitted)
        own = column - regress(Gaussian(column, weights), others).fitted if len(others) else column
        scores = weights * own * errors
        if self.groups is not None:
            scores = np.bincount(np.unique(self.groups, return_inverse=True)[1], scores).astype(
                float
            )
        elif not self.sampled:
            scores /= np.sqrt(family.weights)
        sandwich = scores @ scores * len(scores) / max(len(scores) - 1, 1)
        noise = family.dispersion(family.deviance(fitted))
        expected = noise * (weights @ own**2)
        return max(float(sandwich / expected), 1.0) if expected > 0 else 1.0
