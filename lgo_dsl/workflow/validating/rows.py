"""The rows of a new table on which an equation can be scored, and why the others cannot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.cells import CellReader
from lgo_dsl.data.dataset import Dataset, Mask, RowCounts, complete, needed_by
from lgo_dsl.data.imputation import is_missing
from lgo_dsl.data.outcomes import outcome_of
from lgo_dsl.data.table import Table
from lgo_dsl.data.weights import weighted
from lgo_dsl.errors import InputError, Notice
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Level, names_in, walk
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.result.outputs import outputs_of
from lgo_dsl.result.records import Declarations, Equation, Result
from lgo_dsl.spec import Column, Spec
from lgo_dsl.units.unit import ONE, convert
from lgo_dsl.workflow.auditing import outcome_names, spec_of
from lgo_dsl.workflow.loading.reading import check_headers, read_columns
from lgo_dsl.workflow.predict import NewRows, has_columns, headed, open_rows
from lgo_dsl.workflow.simulate import simulate

START = "it starts a trajectory"


@dataclass(frozen=True)
class Scored:
    spec: Spec
    table: Table
    inputs: NewRows  # on every row of the table
    worths: Floats  # of those: 0 where `where` is not met
    dataset: Dataset  # the rows that are scored
    eta: Floats  # (equations, those rows); of rates, the states that they lead to
    left_out: dict[str, int]
    group: str | None  # the header by which they are resampled
    notices: list[Notice]


def scored_rows(
    result: Result, model: str, equations: Sequence[Equation], data: Path | Table, sheet: str | None
) -> Scored:
    """Inputs are read as `predict` reads them. Nothing is filled in from the new rows."""
    schema, declared = result.schema, _declarations(result)
    names = [name for each in equations for name in names_in(each.prediction)]
    outcomes = declared.targets or (declared.target,)
    needed = [*needed_by([*names, *outcome_names(outcomes)], declared.inputs), *outcomes]
    table = open_rows(schema, headed(needed), data, sheet)
    spec, group, notices = _design(result, declared, table)
    inputs, columns = NewRows.of(names, schema, table), _outcome_columns(result, spec, table)
    where, weight, count = spec.data.where, spec.data.weight, inputs.rows
    met = evaluate(where, columns, spec.units, ONE, count) if where else np.ones(count)
    weights = columns[weight.name] if weight else np.ones(count)
    chosen = (met != 0) & (weights != 0)
    _check_values(spec, columns, chosen, table)
    if spec.target.rate:
        eta, reasons = _simulated(result, model, table, chosen, [columns[t.name] for t in outcomes])
    else:
        pairs = zip(equations, outputs_of(equations, schema).subjects, strict=True)
        eta = np.array([inputs.values(equation.tree, each.unit) for equation, each in pairs])
        reasons = inputs.reasons(np.isnan(eta.sum(axis=0)), equations)
    outcome = outcome_of(spec, columns, 1.0 * chosen, table.origin, table.lines)
    parts = [met, *(x for x in outcome.values() if isinstance(x, np.ndarray))]
    reasons[np.isnan(parts).any(axis=0)] = "no finite outcome"
    for column in reversed(_outcome_of(spec)):
        gap = f"missing {column.header}" if column.header else f"no finite {column.name}"
        reasons[is_missing(columns[column.name])] = gap
    reasons[weights == 0], reasons[met == 0] = "a weight of 0", "`where` is not met"
    left_out, used = dict(Counter(reasons[reasons != ""]).most_common()), reasons == ""
    if used.sum() < 2:
        causes = "".join(f"; {number:,} left out: {why}" for why, number in left_out.items())
        raise InputError(f"{table.file} has {used.sum()} rows to score, which is too few{causes}")
    dataset = Dataset(
        spec.inputs,
        inputs.columns,
        weights=weights,
        counts=RowCounts(count, int((~chosen).sum()), int((chosen & ~used).sum()), int(used.sum())),
        kind=spec.target.type,
        horizon=_horizon(spec),
        groups=_groups(table, result, group),
        table_rows=np.arange(count),
        **outcome,
    )
    dataset, of_weights = weighted(dataset.take(used), spec)
    worths = np.nan_to_num(met * weights)
    notices = [*table.notices, *notices, *of_weights]
    return Scored(
        spec, table, inputs, worths, dataset, eta[:, dataset.table_rows], left_out, group, notices
    )


def _simulated(
    result: Result, model: str, table: Table, chosen: Mask, observed: Sequence[Floats]
) -> tuple[Floats, NDArray[np.object_]]:
    """The states that `simulate` gives, and why a row's are no test of them."""
    kept = [each.filter(chosen) for each in table.columns]
    lines = np.compress(chosen, table.lines).tolist()
    found = simulate(result, model, replace(table, columns=kept, lines=lines))
    states, reasons = np.full(np.shape(observed), np.nan), np.full(len(chosen), "", object)
    states[:, chosen], reasons[chosen] = [*found.states.values()], found.flags
    reasons[~np.isnan(states).any(axis=0)] = ""
    reasons[(states == observed).all(axis=0)] = START
    return states, reasons


def _declarations(result: Result) -> Declarations:
    schema = result.schema
    if result.declarations is None and schema.target.header is None:
        raise InputError("this run does not record how its target is computed; fit the spec again")
    plain = Declarations(schema.inputs, schema.target, (), (), "drop", None, None, None)
    return result.declarations or plain


def _design(
    result: Result, declared: Declarations, table: Table
) -> tuple[Spec, str | None, list[Notice]]:
    """The run's `where`, weights and groups, as far as the table has their columns."""
    notices = []

    def is_there(names: Sequence[str], own: Sequence[Column], what: str, instead: str) -> bool:
        columns = [*needed_by(names, declared.inputs), *own]
        if absent := [each.header for each in columns if not has_columns(table, [each])]:
            message = f"{table.file} has no '{absent[0]}', which {what}, so {instead}"
            notices.append(Notice("table", message))
        return not absent

    where, weight = declared.where, declared.weight
    if where and not is_there(names_in(where), (), "`where` reads", "every row is scored"):
        declared = replace(declared, where=None)
    read = names_in(weight.definition) if weight and weight.definition else []
    if weight and not is_there(read, [weight], "gives the weights", "all rows count alike"):
        declared = replace(declared, weight=None, weight_kind=None)
    group = result.grouping.header if result.grouping else None
    if group and not is_there((), [Column("", header=group)], "names the groups", "none are used"):
        group = None
    return spec_of(declared, declared.inputs, (), Path(table.file)), group, notices


def _outcome_of(spec: Spec) -> list[Column]:
    """The targets, the weights, and all that those and `where` read."""
    own = [*spec.targets, *filter(None, [spec.data.weight])]
    names = [*outcome_names(own), *(names_in(spec.data.where) if spec.data.where else ())]
    return [*needed_by(names, spec.inputs), *own]


def _outcome_columns(result: Result, spec: Spec, table: Table) -> Columns:
    columns, labels = _outcome_of(spec), {**result.schema.labels}
    trees = filter(None, (spec.data.where, *(each.definition for each in columns)))
    for level in (node for tree in trees for node in walk(tree) if isinstance(node, Level)):
        labels[level.name] = (*labels.get(level.name, ()), level.label)
    labels |= {each.name: each.levels for each in spec.targets if each.levels}
    check_headers(table, headed(columns))
    read = read_columns(table, result.schema.dialect, headed(columns), labels)
    values = complete(columns, read, len(table.lines), {})
    return values | {each.name: values[each.rate[0]] for each in spec.targets if each.rate}


def _check_values(spec: Spec, columns: Columns, chosen: Mask, table: Table) -> None:
    own = [each for each in spec.targets if each.kind != "category"]
    faults = [(each, FAMILIES[each.type].faults(columns[each.name])) for each in own]
    if weight := spec.data.weight:
        faults.append((weight, {"and a weight cannot be negative": columns[weight.name] < 0}))
    for column, causes in faults:
        for cause, wrong in causes.items():
            if (wrong := wrong & chosen).any():
                row, name = int(wrong.argmax()), column.header or column.name
                value = columns[column.name][row]
                raise InputError(
                    f"{table.origin}{table.lines[row]}: '{name}' is {value:g}, {cause}"
                )


def _horizon(spec: Spec) -> float:
    time, horizon = spec.target.time, spec.target.horizon
    return (
        convert(horizon.value, horizon.unit, unit_of(time, spec.units)) if time and horizon else 1
    )


def _groups(table: Table, result: Result, header: str | None) -> NDArray[np.intp] | None:
    """A row that names none stands alone; or else continues the trajectory above it."""
    is_rate = bool(result.schema.target.rate)
    if header is None:
        return np.zeros(len(table.lines), int) if is_rate else None
    labels, codes = CellReader(table, result.schema.dialect).labels(table.find(header))
    names, groups = np.unique(np.array([x.casefold() for x in labels])[codes], return_inverse=True)
    is_blank, places = names[groups] == "", np.arange(len(groups))
    above = groups[np.maximum.accumulate(np.where(is_blank, 0, places))]
    return np.where(is_blank, above if is_rate else -1 - places, groups)
