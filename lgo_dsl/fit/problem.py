"""What a search is given, and what it gives back."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from threading import Event

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, Number, Operator
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import linearised
from lgo_dsl.fit.requirements import Constraint
from lgo_dsl.units.unit import Unit


@dataclass(frozen=True)
class Problem:
    """The training rows alone, in the user's units, with nothing missing."""

    columns: Columns
    units: Mapping[str, Unit]  # of the numeric columns; the others are categories
    family: Family  # with the target and the weights
    target_unit: Unit
    operators: tuple[Operator, ...]
    max_size: int
    seed: int
    constants: tuple[Number, ...] = ()  # the spec's `const`s
    shape_operators: tuple[Operator, ...] = ()  # further ones, for shapes of one input alone
    dimensionless: bool = False  # whether fitted constants are denied a unit
    kept: tuple[str, ...] = ()  # inputs that must have a main effect
    constraints: tuple[Constraint, ...] = ()
    evaluations: int | None = None  # the budget of work; None leaves it to the search
    deadline: float = float("inf")  # on the clock of time.monotonic
    halt: Event = field(default_factory=Event)  # set by an interrupt
    cut_short: Event = field(default_factory=Event)  # set once any search has met its deadline

    @property
    def target(self) -> Floats:
        return self.family.target

    @property
    def rows(self) -> int:
        return len(self.target)

    @property
    def out_of_time(self) -> bool:
        if is_late := time.monotonic() > self.deadline:
            self.cut_short.set()
        return is_late or self.halt.is_set()

    def sample(self, rows: int) -> "Problem":
        """The same problem on at most this many rows, drawn by the seed."""
        if rows >= self.rows:
            return self
        kept = np.sort(np.random.default_rng(self.seed).choice(self.rows, rows, replace=False))
        return self.take(kept)

    def take(self, rows: NDArray[np.intp]) -> "Problem":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, columns=columns, family=self.family.take(rows))

    def linearised(self, eta: Floats) -> "Problem":
        """The weighted least squares that agree with this problem near `eta`."""
        return replace(self, family=linearised(self.family, eta))

    def predict(self, expression: Expression) -> Floats:
        return evaluate(expression, self.columns, self.units, self.target_unit, self.rows)

    def loss(self, expression: Expression) -> float:
        """The mean deviance; infinite if the expression fails on any row."""
        return self.family.deviance(self.predict(expression)) / self.family.count


@dataclass(frozen=True)
class Found:
    """Expressions in the user's names and units, each of which passes the unit checker."""

    best: Expression
    others: tuple[Expression, ...] = ()  # candidates for the front
    pool: tuple[Expression, ...] = ()  # the top-ranked trees, over which gate usage is counted
    shrunken: bool = False  # whether `best` was fitted to a reference, and not to the rows
    notes: tuple[str, ...] = ()  # what the user should know of how the search went
