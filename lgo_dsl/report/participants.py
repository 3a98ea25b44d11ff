"""Who was studied: the flow of rows, and each candidate input."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.dataset import Dataset, needed_by
from lgo_dsl.data.imputation import is_missing
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import names_in
from lgo_dsl.families.survival import KaplanMeier
from lgo_dsl.report.predictions import sample
from lgo_dsl.result.numerals import figure, plural
from lgo_dsl.result.params import Listing
from lgo_dsl.result.records import FittedModel, Result
from lgo_dsl.spec import Column, Model, Spec

MOST_INPUTS, MOST_LABELS = 40, 6
LEAST_ROWS = 5  # that share a label before it is shown, since a rarer one may name a person


def flow(spec: Spec, result: Result, dataset: Dataset) -> list[tuple[str, str]]:
    """Each stage with its count. Those that took no row are left out."""
    counts = result.counts or dataset.counts
    stages = {
        "left out by where, or a weight of 0": counts.unmet,
        "dropped for a missing value": counts.missing,
    }
    gaps = [is_missing(dataset.columns[each.name]) for each in spec.inputs if each.header]
    filled = {
        "of those, with an imputed input": dataset.completed.is_imputed.sum(),
        "of those, with a gap filled": np.any(gaps, axis=0).sum() * (dataset.missing == "median"),
    }
    lines = [("rows read", f"{counts.read:,}")]
    lines += [(stage, f"{count:,}") for stage, count in stages.items() if count]
    lines += [("analysed", f"{counts.used:,}")]
    lines += [(stage, f"{count:,}") for stage, count in filled.items() if count]
    return lines + _outcomes(spec.target, dataset)


def _outcomes(target: Column, dataset: Dataset) -> list[tuple[str, str]]:
    def share(is_counted: NDArray[np.bool_]) -> str:
        return f"{is_counted.sum():,} ({is_counted.mean():.1%})"

    if dataset.levels:
        labels = list(enumerate(dataset.levels))
        return [
            (f"{target.name}: {label}", share(dataset.target == code)) for code, label in labels
        ]
    if dataset.kind not in ("binary", "survival"):
        return []
    lines = [("with the event", share(is_event := dataset.target > 0))]
    if (times := dataset.times) is not None:
        is_early = times <= dataset.horizon
        lines += [
            ("with the event by the horizon", share(is_event & is_early)),
            ("censored before the horizon", share(~is_event & (times < dataset.horizon))),
        ]
        if follow_up := follow_up_text(target, dataset):
            lines.append(("median follow-up (reverse Kaplan-Meier)", follow_up))
    return lines


def follow_up_text(target: Column, dataset: Dataset) -> str:
    """Empty where most rows had the event before their follow-up could end."""
    assert dataset.times is not None and target.horizon is not None
    curve = KaplanMeier.of(dataset.times, 1 - dataset.target, dataset.weights)
    if not (is_past := curve.survival <= 0.5).any() or not dataset.horizon:
        return ""
    median = curve.times[is_past.argmax()] * target.horizon.value / dataset.horizon
    return f"{figure(median, 3)} {target.horizon.unit}".rstrip()


def candidates_text(model: Model, dataset: Dataset) -> str:
    """How many events there were for each number that a plain regression would have to fit."""
    names = (model.formula or model).inputs
    if dataset.kind not in ("binary", "survival", "ordinal", "category") or not names:
        return ""
    columns = [dataset.completed.columns[name] for name in names]
    count = sum(len(np.unique(each)) - 1 if each.dtype.kind == "U" else 1 for each in columns)
    weights = dataset.worths if not dataset.sampled else np.ones(dataset.rows)
    totals = np.bincount(dataset.target.astype(int), weights, minlength=2)
    is_rarest = bool(dataset.levels) or (dataset.times is None and totals[0] < totals[1])
    events = totals[totals > 0].min() if is_rarest else totals[1]
    what = "rows of the rarest outcome" if is_rarest else "events"
    return (
        f"There were {events:,.0f} {what} for {plural(len(names), 'candidate input')} "
        f"({plural(count, 'parameter')}, before any shape or cut): "
        f"{figure(events / max(count, 1), 3)} for each parameter."
    )


def candidates(spec: Spec, result: Result, dataset: Dataset) -> Listing:
    """Before any gap was filled. Those that some equation reads come first."""
    offered = {name for model in spec.models for name in (model.formula or model).inputs}
    read = {model.name: _read_by(model, spec) for model in result.models}
    inputs = [each for each in spec.inputs if each.name in offered]
    inputs.sort(key=lambda each: not any(each.name in names for names in read.values()))
    rows = sample(dataset)
    parts = {"all rows": np.ones(rows.rows, bool)}
    if dataset.kind in ("binary", "survival"):
        parts |= {"with the event": rows.target > 0, "without": rows.target == 0}
    cells = [
        (
            column.name,
            str(column.unit),
            *_summaries(column, rows.columns[column.name], rows.weights, [*parts.values()]),
            f"{gaps:,}" if (gaps := is_missing(dataset.columns[column.name]).sum()) else "",
            ", ".join(n if read.keys() - {n} else "yes" for n in read if column.name in read[n]),
        )
        for column in inputs[:MOST_INPUTS]
    ]
    notes = ["A number has its median and quartiles, and a label its share."]
    notes += [f"Those are of a sample of {rows.rows:,} rows."] * (rows.rows < dataset.rows)
    notes += [f"Of {len(inputs):,} inputs, {MOST_INPUTS} are shown."] * (len(inputs) > MOST_INPUTS)
    return Listing.of(("candidate", "unit", *parts, "missing", "in the equation"), cells, notes)


def _read_by(model: FittedModel, spec: Spec) -> set[str]:
    names = (name for each in model.system() for name in names_in(each.tree))
    return {each.name for each in needed_by(names, spec.inputs)}


def _summaries(
    column: Column, values: NDArray[Any], weights: Floats, parts: list[NDArray[np.bool_]]
) -> list[str]:
    is_known = ~is_missing(values)
    labels, counts = np.unique(values[is_known], return_counts=True)
    common = np.argsort(-counts, kind="stable")[:MOST_LABELS]
    shown = labels[np.sort(common[counts[common] >= LEAST_ROWS])]

    def summary(at: NDArray[np.bool_]) -> str:
        if not at.any():
            return "–"
        if column.kind == "binary":
            return f"{np.average(values[at], weights=weights[at]):.1%}"
        if column.kind == "number":
            found = np.quantile(
                values[at], (0.5, 0.25, 0.75), weights=weights[at], method="inverted_cdf"
            )
            return "{} [{}, {}]".format(*map(figure, found))
        shares = [f"{x}: {np.average(values[at] == x, weights=weights[at]):.1%}" for x in shown]
        return "\n".join(shares + [plural(len(labels), "label")] * (len(shown) < len(labels)))

    return [summary(part & is_known) for part in parts]
