"""The rows on which an equation is judged, and how they were drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.lowering import evaluate, lower
from lgo_dsl.expression.tree import Expression
from lgo_dsl.families.family import Family
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.system import System
from lgo_dsl.units.unit import Unit


@dataclass(frozen=True)
class Cohort:
    columns: Columns
    units: Mapping[str, Unit]
    unit: Unit  # of the target
    family: Family
    sampled: bool = False  # whether a weight is a survey's, and so one observation however large
    groups: NDArray[Any] | None = None
    stated_errors: bool = False  # whether the spec says what the noise is, which is then believed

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

    def adjustable(self, equation: Expression | System) -> Adjustable:
        system = equation if isinstance(equation, System) else System.of(equation)
        lowered = lower(system.equation, self.units, self.unit)
        return Adjustable(system, lowered, self.columns, self.family)
