"""Rows as trajectories, for targets that are rates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.copies import codes_of
from lgo_dsl.data.dataset import Dataset, Grouping, Mask, complete
from lgo_dsl.data.imputation import is_missing
from lgo_dsl.dynamics.trajectories import Rows, Trajectories, Variables, columns_at
from lgo_dsl.errors import Notice
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.spec import Column, Spec, units_of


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


def with_gaps_bridged(spec: Spec, columns: Columns, kept: Mask) -> Columns:
    """The inputs, where a gap costs no row. A rate's own column keeps the gaps of its state."""
    variables = variables_of(spec.targets, spec.inputs)
    rows = np.flatnonzero(kept & ~is_missing(columns[variables.time]))
    groups = columns[spec.data.group.name][rows] if spec.data.group else None
    read = {each.name: columns[each.name].copy() for each in spec.inputs if each.header}
    for name, values in bridged({n: x[rows] for n, x in read.items()}, variables, groups).items():
        read[name][rows] = values
    return complete(spec.inputs, read, len(kept), {})


def as_trajectories(spec: Spec, dataset: Dataset) -> tuple[Dataset, list[Notice]]:
    """Only the spec's `group` parts them: rows at rest look like copies, and are none."""
    count = 1 if dataset.groups is None else len(np.unique(dataset.groups))
    if spec.data.group and dataset.groups is not None and count > 1:
        groups, grouping = codes_of(dataset.groups), Grouping(count, spec.data.group.header, False)
        return replace(dataset, groups=groups, grouping=grouping), []
    times = dataset.columns[variables_of(spec.targets, spec.inputs).time]
    falls = np.count_nonzero(np.diff(times) < 0)
    repeats, restarts = len(np.unique(times)) < len(times), 0 < falls < len(times) / 4
    message = (
        f"{'some times repeat' if repeats else 'the times start again'}, and all rows are taken "
        'for one trajectory; if there are several, write group = "HEADER" in the data block'
    )
    is_doubtful = (repeats or restarts) and spec.data.infers_groups and not spec.data.group
    return replace(dataset, groups=None), [Notice("group", message)] if is_doubtful else []


def trajectories_of(spec: Spec, dataset: Dataset) -> Trajectories:
    variables = variables_of(spec.targets, spec.inputs)
    parts = [*rows_of_each(dataset.columns[variables.time], dataset.groups)]
    rows = dataset.take(np.concatenate(parts))
    drivers = (each.name for each in spec.inputs if each.header)
    return Trajectories(
        variables,
        np.transpose([rows.of_target(each.name).target for each in spec.targets]),
        {name: rows.columns[name] for name in drivers if name not in variables.states},
        np.repeat(np.arange(len(parts)), [*map(len, parts)]),
        rows.weights * (1 if rows.precisions is None else rows.precisions),
    )
