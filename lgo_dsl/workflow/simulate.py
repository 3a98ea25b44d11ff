"""A saved system of rates, integrated over the times of a new table."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.dataset import needed_by
from lgo_dsl.data.imputation import is_missing
from lgo_dsl.data.table import Table
from lgo_dsl.data.trajectories import bridged, rows_of_each, variables_of
from lgo_dsl.dynamics.trajectories import Rows
from lgo_dsl.errors import InputError, Notice
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import names_in
from lgo_dsl.result.numerals import plural
from lgo_dsl.result.records import Result
from lgo_dsl.workflow.loading.reading import read_columns
from lgo_dsl.workflow.predict import headed, open_rows, read_cells

FAILED = "the system blows up, leaves its domain or is too stiff"


@dataclass(frozen=True)
class Simulation:
    """A line for each row of the table. A state is NaN where the flag says why."""

    states: dict[str, Floats]  # by the header that the table has
    flags: list[str]
    notices: list[Notice]

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        flag = "flag"
        while flag in self.states:
            flag += "_"
        return {**self.states, flag: np.array(self.flags, object)}


def simulate(
    result: Result, model: str | None, data: Path | Table, sheet: str | None = None
) -> Simulation:
    """Each trajectory starts from its earliest row that has every state."""
    if not result.schema.target.rate:
        raise InputError("this run has no rate, such as d(x)/d(t), to integrate; use `predict`")
    return _Simulator(result, model, data, sheet).run()


class _Simulator:
    def __init__(
        self, result: Result, model: str | None, data: Path | Table, sheet: str | None
    ) -> None:
        schema = result.schema
        self._equations = [each.tree for each in result.model(model).system()]
        self._variables = variables = variables_of(schema.all_targets, schema.inputs)
        named = [name for each in self._equations for name in names_in(each)]
        needed = needed_by([*variables.states, variables.time, *named], schema.inputs)
        read = headed(needed)
        self._table = table = open_rows(schema, read, data, sheet, keep_empty=True)
        self._headers = {each.name: table.headers[table.find(each.header or "")] for each in read}
        self._cells = cells = read_cells(table, schema, read)
        self._groups = _groups(result, table)
        self._is_timed = ~cells[variables.time].missing
        self._states = np.full((len(table.lines), len(variables.states)), np.nan)
        self._flags = np.where(self._is_timed, "", self._missing(variables.time)).astype(object)

    def run(self) -> Simulation:
        timed = np.flatnonzero(self._is_timed)
        for rows in rows_of_each(self._given(self._variables.time, timed), self._groups[timed]):
            self._follow(timed[rows])
        is_lost = np.isnan(self._states).any(axis=1)
        notices = [
            Notice("flagged", f"{what} for {plural(count, 'row')}: {flag}")
            for what, rows in (("no states", is_lost), ("doubtful states", ~is_lost))
            for flag, count in Counter(filter(None, self._flags[rows])).items()
        ]
        headers = (self._headers[name] for name in self._variables.states)
        states = dict(zip(headers, self._states.T, strict=True))
        return Simulation(states, self._flags.tolist(), [*self._table.notices, *notices])

    def _follow(self, rows: Rows) -> None:
        from lgo_dsl.dynamics.simulation import integrate_over  # Diffrax loads slowly.

        variables = self._variables
        drivers = {n: self._given(n, rows) for n in self._cells if n not in variables.states}
        given = np.transpose([self._given(name, rows) for name in variables.states])
        if (first := self._first(given, rows)) is None:
            return
        columns, places = bridged(drivers, variables, None), np.arange(len(rows))
        for way in (places[first::-1], places[first:]):
            found = integrate_over(self._equations, variables, given[first], columns, way)
            self._states[rows[way]] = found
        for name, values in drivers.items():
            if np.ptp(np.unique(columns[name], return_inverse=True)[1]):
                self._flags[rows[is_missing(values)]] = f"filled in {self._headers[name]}"
        times = drivers[variables.time]
        is_other_start = (times == times[first]) & (abs(given - given[first]) > 0).any(axis=1)
        self._flags[rows[is_other_start]] = "an earlier line starts this trajectory at this time"
        self._flags[rows[np.isnan(self._states[rows]).any(axis=1)]] = FAILED

    def _first(self, given: Floats, rows: Rows) -> int | None:
        """The place of the start among a trajectory's rows. Without one, they are flagged."""
        is_whole = ~np.isnan(given).any(axis=1)
        for name, cells in self._cells.items():
            if cells.unseen[rows].any():
                self._flags[rows] = f"unseen label in {self._headers[name]}"
                return None
            if cells.missing[rows].all():
                self._flags[rows] = self._missing(name)
                return None
        if not is_whole.any():
            self._flags[rows] = "no row of this trajectory has every state"
            return None
        return int(is_whole.argmax())

    def _given(self, name: str, rows: Rows) -> NDArray[Any]:
        """With its gaps, which the training rows' medians must not fill."""
        values, missing = self._cells[name].values[rows], self._cells[name].missing[rows]
        return np.where(missing, "" if values.dtype.kind == "U" else np.nan, values)

    def _missing(self, name: str) -> str:
        return f"missing {self._headers[name]}"


def _groups(result: Result, table: Table) -> NDArray[Any]:
    """A table without the column is one trajectory. A blank continues the line above."""
    group, count = result.declarations and result.declarations.group, len(table.lines)
    if not group or not table.matching(group.header or ""):
        return np.zeros(count)
    (labels,) = read_columns(table, result.schema.dialect, headed([group]), {}).values()
    return labels[np.maximum.accumulate(np.where(labels == "", 0, np.arange(count)))]
