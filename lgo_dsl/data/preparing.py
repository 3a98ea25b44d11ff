"""From the columns as read to the rows that a run uses, with an account of those left out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lgo_dsl.data.dataset import Dataset, Mask, RowCounts, complete, needed_by
from lgo_dsl.data.generate import observed
from lgo_dsl.data.imputation import is_missing
from lgo_dsl.data.outcomes import outcome_of, with_outcome_settled
from lgo_dsl.data.trajectories import with_gaps_bridged
from lgo_dsl.data.weights import weighted
from lgo_dsl.errors import Diagnostic, InputError, Notice, SpecError, fault, suggest
from lgo_dsl.expression.compute import Columns
from lgo_dsl.expression.likelihood import least_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import names_in
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.spec import Column, Generated, Spec, units_of
from lgo_dsl.units.unit import ONE

MAX_LABELS = 10_000
LARGEST = 1e100  # Sums of the squares of much larger values would overflow.


def prepare(
    spec: Spec, read: Columns, origin: str, lines: Sequence[int]
) -> tuple[Dataset, list[Notice]]:
    """Apply `where`, weights and the policy on gaps. `origin` and `lines` give a row's place."""
    data, rows = spec.data, len(lines)
    everything = (*spec.inputs, *spec.targets, *data.design)
    columns = complete(everything, read, rows, {})
    # Until its trajectories are known, a rate has the values of its state.
    columns |= {target.name: columns[target.rate[0]] for target in spec.targets if target.rate}
    if rows:
        _check_labels(spec, columns)
    met, conditions = np.ones(rows), []
    if data.where is not None:
        met = evaluate(data.where, columns, units_of(everything), ONE, rows)
        conditions = names_in(data.where)
    weights = columns[data.weight.name] if data.weight else np.ones(rows)
    notices = [
        Notice("where", f"{failed.sum():,} of {rows:,} rows {why}")
        for failed, why in ((met == 0, "do not meet `where`"), (weights == 0, "have a weight of 0"))
        if failed.any()
    ]
    keep = (met != 0) & (weights != 0)  # A row on which either is unknown counts as missing.
    outcome = outcome_of(spec, columns, np.where(keep, weights, 0.0), origin, lines)
    conditions += [name for target in spec.targets for name in target.design_inputs]
    used = [name for model in spec.models for name in (model.formula or model).inputs]
    followed = [name for target in spec.targets for name in target.rate or ()]
    is_bridged = followed and data.missing in ("impute", "median")
    inputs = with_gaps_bridged(spec, columns, keep) if is_bridged else columns
    dataset = Dataset(
        spec.inputs,
        {column.name: inputs[column.name] for column in spec.inputs},
        weights=weights,
        counts=RowCounts(rows, 0, 0, rows),
        missing=data.missing,
        imputed=_imputed(spec, used),
        kind=spec.target.type,
        lines=np.asarray(lines),
        groups=columns[data.group.name] if data.group else None,
        table_rows=np.arange(rows),
        **outcome,
    )
    design = [column.name for column in data.design]
    needed = (
        met,
        dataset.exposure,
        dataset.times,
        *(map(inputs.get, followed) if followed else [dataset.target, dataset.sigmas]),
        *(part for each in dataset.others.values() for part in each if not followed),
        *map(columns.get, design),
    )
    lost = keep & np.any([is_missing(values) for values in needed if values is not None], axis=0)
    if len(usable := np.flatnonzero(keep & ~lost & (weights > 0))):
        filled = (dataset.take(usable) if len(usable) < rows else dataset).completed
        for name in used:
            lost[usable[is_missing(filled.columns[name])]] = True
        if dataset.imputed and len(filled.gaps) == len(dataset.imputed):  # Nothing to impute from.
            lost[usable] |= np.all([*filled.gaps.values()], axis=0)
    names = followed or [target.name for target in spec.targets]
    involved = needed_by([*names, *used, *conditions, *design], everything)
    notices += _account(spec, involved, columns, keep, lost, origin, lines)
    _check_categories(spec, used, columns)
    _check_values(spec, involved, columns, keep & ~lost, origin, lines)
    counts = RowCounts(rows, int((~keep).sum()), int(lost.sum()), int((keep & ~lost).sum()))
    dataset = replace(dataset.take(keep & ~lost) if counts.used < rows else dataset, counts=counts)
    if dataset.rows < 2:
        causes = "; ".join(notice.message for notice in notices)
        raise fault(data.place, f"a fit needs rows, and there are {dataset.rows}", causes)
    if isinstance(data.source, Generated):
        dataset = replace(dataset, target=observed(dataset.target, data.source, dataset.kind))
    dataset = with_outcome_settled(dataset, spec)
    dataset, of_weights = weighted(dataset, spec)
    return dataset, [*notices, *of_weights]


def _imputed(spec: Spec, used: Sequence[str]) -> tuple[str, ...]:
    """No part of the outcome is made up. Only a model of one target can allow for the rest."""
    has_levels = any(p.per for m in spec.models if m.formula for p in m.formula.system.parameters)
    is_plain = not (has_levels or spec.target.rate or spec.targets[1:] or spec.studies)
    if spec.data.missing != "impute" or not is_plain or any(m.protocol for m in spec.models):
        return ()
    outcomes = [name for t in spec.targets if t.definition for name in names_in(t.definition)]
    given = needed_by([*outcomes, *(n for t in spec.targets for n in t.design_inputs)], spec.inputs)
    return tuple(c.name for c in needed_by(used, spec.inputs) if c.header and c not in given)


def _check_categories(spec: Spec, used: Sequence[str], columns: Columns) -> None:
    for column in (each for each in spec.inputs if each.kind == "category" and each.name in used):
        if (count := len(set(columns[column.name].tolist()))) > MAX_LABELS:
            message = f"'{column.name}' has {count:,} labels, and a category at most {MAX_LABELS:,}"
            hint = f'if it names the rows, leave it out with: ignore "{column.header}"'
            raise fault(column.place or spec.data.place, message, hint)


def _check_values(
    spec: Spec,
    involved: Sequence[Column],
    columns: Columns,
    used: Mask,
    origin: str,
    lines: Sequence[int],
) -> None:
    for column in (each for each in involved if each.kind != "category"):
        values = columns[column.name]
        faults = {f"beyond ±{LARGEST:g}; give it in a larger unit": np.abs(values) > LARGEST}
        if column.errors == "relative" and used.any() and not column.rate:
            faults["and errors = relative needs one sign"] = values * np.median(values[used]) <= 0
        if column.loss is not None:
            faults["for which the loss has no value"] = ~np.isfinite(least_of(column.loss, values))
        if column == spec.data.weight:
            faults["and a weight cannot be negative"] = values < 0
        elif column.kind == "binary" and isinstance(spec.data.source, Generated):
            faults["which is no probability"] = (values < 0) | (values > 1)
        elif not isinstance(spec.data.source, Generated):
            faults |= FAMILIES[column.type].faults(values)
        for cause, wrong in faults.items():
            if (wrong := wrong & used).any():
                row, name = int(wrong.argmax()), column.header or column.name
                raise InputError(f"{origin}{lines[row]}: '{name}' is {values[row]:g}, {cause}")


def _account(
    spec: Spec,
    involved: Sequence[Column],
    columns: Columns,
    keep: Mask,
    lost: Mask,
    origin: str,
    lines: Sequence[int],
) -> list[Notice]:
    counts, explained = [], np.zeros_like(keep)
    for column in involved:
        gaps = is_missing(columns[column.name]) & keep
        gaps &= ~explained if column.definition is not None else True
        explained |= gaps
        what = "is missing" if column.definition is None else "has no finite real value"
        name = column.header or column.name
        shown = name if column in spec.data.design else column.name
        if gaps.any() and spec.data.missing == "error":
            raise InputError(
                f"{origin}{lines[int(gaps.argmax())]}: '{name}' {what} here and on "
                f"{gaps.sum() - 1:,} more rows, and the spec says missing = error"
            )
        counts += [f"'{shown}' {what} on {gaps.sum():,}"] * bool(gaps.any())
    if not counts and not lost.any():
        return []
    outcomes = [f"{lost.sum():,} of {keep.sum():,} rows were dropped"] * bool(lost.any())
    if spec.target.rate and (kept := (explained & ~lost).sum()):
        outcomes.append(f"{kept:,} rows with a gap are kept, and what they have is fitted")
    elif spec.data.missing == "median":
        outcomes.append("gaps in inputs take the training rows' median")
    elif spec.data.missing == "impute" and (explained & ~lost).any():
        outcomes.append(f"the gaps of {(explained & ~lost).sum():,} rows are imputed")
    message = f"{'; '.join(outcomes) or 'no row was dropped'} ({', '.join(counts)})"
    return [Notice("missing", message)]


def _check_labels(spec: Spec, columns: Columns) -> None:
    """A label that no row has is a slip, and would silently select nothing."""
    faults = []
    for name, label, place in spec.labels:
        if label not in (labels := [each for each in np.unique(columns[name]).tolist() if each]):
            hint = suggest(label, labels, f"its labels are: {', '.join(labels[:12])}")
            faults.append(Diagnostic(place, f"no row has the label '{label}' in '{name}'", hint))
    for column in (*spec.inputs, *spec.targets):
        if column.positive is not None and column.place and not (columns[column.name] == 1).any():
            message = f"no row has the positive label '{column.positive}' in '{column.name}'"
            faults.append(Diagnostic(column.place, message))
    if faults:
        raise SpecError(*faults)
