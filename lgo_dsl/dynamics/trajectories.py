"""What a system's equations read, and its rows in the order of time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Columns, Floats, compute
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import Expression, Level, Variable, substitute, walk
from lgo_dsl.units.unit import Unit

Rows = NDArray[np.intp]
FEWEST_KEPT = 200  # rows, below which a trajectory is not thinned


@dataclass(frozen=True)
class Variables:
    """Any other input that an equation reads drives the system. Between two rows a number moves in
    a straight line, and a label or a binary input keeps its earlier value.
    """

    states: tuple[str, ...]
    time: str
    units: Mapping[str, Unit]
    lets: Mapping[str, Expression] = field(default_factory=dict)  # each after those that it reads
    binary: tuple[str, ...] = ()

    def rate_unit(self, state: str) -> Unit:
        return self.units[state].difference / self.units[self.time].difference

    def lowered(self, expression: Expression, unit: Unit) -> Expression:
        """As plain arithmetic on the inputs that are read, since a `let` may follow a state."""
        return substitute(lower(expression, self.units, unit), self._lowered_lets)

    def right_sides(self, equations: Sequence[Expression]) -> list[Expression]:
        pairs = zip(equations, self.states, strict=True)
        return [self.lowered(equation, self.rate_unit(state)) for equation, state in pairs]

    def drivers(self, right_sides: Sequence[Expression]) -> list[Variable | Level]:
        leaves = (n for each in right_sides for n in walk(each) if isinstance(n, Variable | Level))
        return [leaf for leaf in dict.fromkeys(leaves) if leaf.name not in self.states]

    def is_held(self, name: str) -> bool:
        return name in self.binary or name not in self.units

    def driven(
        self, drivers: Sequence[Variable | Level], columns: Columns, first: Rows, last: Rows
    ) -> Floats:
        """The drivers at both ends of some intervals between rows: (2, drivers, intervals)."""
        ends, earlier = np.empty((2, len(drivers), len(first))), np.minimum(first, last)
        for index, leaf in enumerate(drivers):
            values = compute(leaf, columns)
            ends[:, index] = values[earlier] if self.is_held(leaf.name) else values[[first, last],]
        return ends

    def with_lets(self, read: Columns) -> dict[str, NDArray[Any]]:
        """Those of them that can be computed from these columns."""
        columns, blank = dict(read), np.zeros(len(read[self.time]))
        for name, lowered in self._lowered_lets.items():
            if all(n.name in read for n in walk(lowered) if isinstance(n, Variable | Level)):
                columns[name] = compute(lowered, read) + blank
        return columns

    @cached_property
    def _lowered_lets(self) -> dict[str, Expression]:
        lets: dict[str, Expression] = {}
        for name, definition in self.lets.items():
            lets[name] = substitute(lower(definition, self.units, self.units[name]), lets)
        return lets


@dataclass(frozen=True)
class Trajectories:
    """One after another, each in the order of time."""

    variables: Variables
    observed: Floats  # (rows, states), with NaN where a state was not measured
    columns: Columns  # the time and the driving inputs, with no gaps
    numbers: Rows  # of each row's trajectory
    weights: Floats

    @property
    def times(self) -> Floats:
        return self.columns[self.variables.time]

    @cached_property
    def firsts(self) -> Rows:
        """The row at which each interval begins. It ends at the next."""
        return np.flatnonzero(np.diff(self.numbers) == 0)

    @cached_property
    def is_seen(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.observed)

    @cached_property
    def scales(self) -> Floats:
        """Each state's root mean square."""
        sizes = np.sqrt(np.nansum(self.observed**2, axis=0) / self.is_seen.sum(axis=0).clip(1))
        return np.where(sizes > 0, sizes, 1.0)

    def slices(self) -> Iterator[slice]:
        ends = [0, *np.flatnonzero(np.diff(self.numbers)) + 1, len(self.numbers)]
        return (slice(*pair) for pair in pairwise(ends))

    def take(self, rows: NDArray[Any]) -> "Trajectories":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Trajectories(
            self.variables, self.observed[rows], columns, self.numbers[rows], self.weights[rows]
        )

    def sample(self, rows: int) -> "Trajectories":
        """At most about so many rows: fewer trajectories where they are short, or else thinned."""
        if (count := len(self.numbers)) <= rows:
            return self
        every = math.ceil(count / rows)
        skipped = min(every, math.ceil(FEWEST_KEPT * every * (self.numbers[-1] + 1) / count))
        kept = np.flatnonzero(self.numbers % skipped == 0)
        return self.take(kept[:: math.ceil(len(kept) / rows)])

    def with_times_of(self, other: "Trajectories") -> tuple["Trajectories", Rows]:
        """One trajectory with another's rows, less their states; and where those rows now are."""
        order = np.argsort(np.r_[self.times, other.times], kind="stable")
        both = Trajectories(
            self.variables,
            np.r_[self.observed, np.nan * other.observed],
            {name: np.r_[values, other.columns[name]] for name, values in self.columns.items()},
            np.zeros(len(order), np.intp),
            np.r_[self.weights, other.weights],
        )
        return both.take(order), np.argsort(order)[len(self.times) :]


def columns_at(times: Floats, columns: Columns, variables: Variables) -> dict[str, NDArray[Any]]:
    """One trajectory's inputs at other times, from its rows in the order of time. A gap is passed
    over, and an input that is nothing but gaps stays so.
    """
    found = {variables.time: times}
    for name, values in columns.items():
        known = values != "" if values.dtype.kind == "U" else ~np.isnan(values)
        when, seen = columns[variables.time][known], values[known]
        if not known.any():
            found[name] = np.resize(values, len(times))
        elif variables.is_held(name):
            found[name] = seen[(np.searchsorted(when, times, "right") - 1).clip(0)]
        elif name != variables.time:
            found[name] = np.interp(times, when, seen)
    return found
