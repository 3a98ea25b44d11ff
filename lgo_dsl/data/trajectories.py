"""Rows as trajectories, for targets that are rates."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.imputation import is_missing
from lgo_dsl.dynamics.trajectories import Rows, Variables, columns_at
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.spec import Column, units_of


def variables_of(targets: Sequence[Column], inputs: Sequence[Column]) -> Variables:
    states, times = zip(*(each.rate for each in targets if each.rate), strict=True)
    return Variables(
        states,
        times[0],
        units_of(tuple(inputs)),
        {each.name: each.definition for each in inputs if each.definition is not None},
        tuple(each.name for each in inputs if each.kind == "binary"),
    )


def rows_of_each(times: Floats, groups: NDArray[Any] | None) -> Iterator[Rows]:
    """Each trajectory's rows in the order of time, and at one time in the table's order."""
    numbers = np.zeros(len(times)) if groups is None else np.unique(groups, return_inverse=True)[1]
    order = np.lexsort((times, numbers))
    return iter(np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(order) else ())


def bridged(read: Columns, variables: Variables, groups: NDArray[Any] | None) -> Columns:
    """With each gap filled from its own trajectory's rows before and after it."""
    times, filled = read[variables.time], {name: values.copy() for name, values in read.items()}
    if with_gaps := [name for name, values in read.items() if is_missing(values).any()]:
        for rows in rows_of_each(times, groups):
            own = {name: read[name][rows] for name in (variables.time, *with_gaps)}
            for name, values in columns_at(times[rows], own, variables).items():
                filled[name][rows] = np.where(is_missing(own[name]), values, own[name])
    return filled
