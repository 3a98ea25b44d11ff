"""The rows of a target: its values or levels, and what its block says of each row."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.dataset import Dataset, TargetRows
from lgo_dsl.data.numerals import Numerals
from lgo_dsl.errors import InputError, fault
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.rounding import significant
from lgo_dsl.expression.text import label_text, quantity_text
from lgo_dsl.expression.tree import Expression, Number
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.spec import Column, Spec
from lgo_dsl.units.unit import ONE, Unit, convert

MAX_LEVELS = 50


def outcome_of(
    spec: Spec, columns: Columns, weights: Floats, origin: str, lines: Sequence[int]
) -> dict[str, Any]:
    """Fields of a Dataset. A row left out weighs 0; `origin` and `lines` give a row's place."""
    target, kept = spec.target, weights != 0

    def checked(what: str, expression: Expression | None, unit: Unit | None) -> Floats | None:
        """A time of follow-up may be 0, and has its own unit."""
        if expression is None:
            return None
        own = unit_of(expression, spec.units) if unit is None else unit
        values = evaluate(expression, columns, spec.units, own, len(lines))
        if (wrong := kept & (values < 0 if unit is None else values <= 0)).any():
            rule = "cannot be negative" if unit is None else "must be positive"
            raise InputError(
                f"{origin}{lines[int(wrong.argmax())]}: {what} is {values[wrong][0]:g}, "
                f"and {rule}; leave such rows out with `where`"
            )
        return values

    rows = {
        each.name: TargetRows(
            columns[each.name], checked("sigma", each.sigma, each.unit.difference)
        )
        for each in spec.targets
    }
    fields = rows[target.name]._asdict() | {
        "exposure": checked("the exposure", target.exposure, ONE),
        "times": checked("the time of follow-up", target.time, None),
        "loss": target.loss,
        "others": rows if len(rows) > 1 else {},
    }
    if target.kind == "category":
        labels = columns[target.name]
        known = kept & (labels != "")
        levels = target.levels or _levels(target, labels[known], weights[known], spec)
        distinct, places = np.unique(labels, return_inverse=True)
        codes = np.array([levels.index(x) if x in levels else np.nan for x in distinct], float)
        if (wrong := known & np.isnan(codes[places])).any():
            raise InputError(
                f"{origin}{lines[int(wrong.argmax())]}: '{labels[wrong][0]}' is no level of "
                f"'{target.name}', whose levels are: {', '.join(levels)}"
            )
        fields |= {"target": codes[places], "levels": levels}
    return fields


def _levels(
    target: Column, labels: NDArray[np.str_], weights: Floats, spec: Spec
) -> tuple[str, ...]:
    """A category's from the commonest down; ordered ones by their numbers."""
    distinct, places = np.unique(labels, return_inverse=True)
    counts = np.bincount(places, np.nan_to_num(weights))
    place, names = target.place or spec.data.place, distinct.tolist()
    if len(names) > MAX_LEVELS:
        message = f"'{target.name}' has {len(names):,} labels, and a target at most {MAX_LEVELS}"
        raise fault(place, message, "merge some, or declare it a number")
    if target.type == "category":
        return tuple(distinct[np.argsort(-counts, kind="stable")].tolist())
    numbers = [Numerals().value(each.replace(",", ".")) for each in names]
    if any(map(math.isnan, numbers)):
        hint = (
            "list them from the lowest up: { levels = " + ", ".join(map(label_text, names)) + " }"
        )
        raise fault(place, f"the levels of '{target.name}' are words, whose order is unknown", hint)
    return tuple(label for _, label in sorted(zip(numbers, names, strict=True)))


def with_outcome_settled(dataset: Dataset, spec: Spec) -> Dataset:
    """On the rows that are used: a target that can be learned, and a survival target's horizon."""
    target, values = spec.target, dataset.target
    place = target.place or spec.data.place
    for model in spec.models if target.loss else ():
        if model.protocol or model.depth:
            message = f"{model.name}: the papers' searches know only least squares"
            raise fault(model.place, message, "remove `errors`, or use auto, gates, laws or evolve")
    if dataset.times is None:
        if FAMILIES[target.type].link and not np.ptp(values):
            value = dataset.levels[int(values[0])] if dataset.levels else f"{values[0]:g}"
            message = f"'{target.name}' is {value} on every row that is used"
            raise fault(place, message, "a fit needs both classes, or counts that differ")
        return dataset
    assert target.time is not None
    unit, stated = unit_of(target.time, spec.units), target.horizon
    median = float(np.quantile(dataset.times, 0.5, weights=dataset.weights, method="inverted_cdf"))
    horizon = convert(stated.value, stated.unit, unit) if stated else significant(median, 2)
    horizon = horizon if stated else min(horizon, float(dataset.times.max()))
    if not (values * (dataset.times <= horizon)).any():
        message = f"no row has the event by the horizon, {quantity_text(horizon, unit)}"
        raise fault(place, message, "state a later one, or name the event with `positive`")
    if horizon > dataset.times.max():
        last = quantity_text(float(dataset.times.max()), unit)
        message = f"the horizon lies beyond the longest follow-up, {last}"
        raise fault(place, message, "state an earlier one")
    return replace(dataset, horizon=horizon)


def settled_targets(spec: Spec, dataset: Dataset) -> Spec:
    """With the levels and the horizon that were left to the rows."""
    first = replace(spec.target, levels=dataset.levels)
    if first.time is not None and first.horizon is None:
        first = replace(first, horizon=Number(dataset.horizon, unit_of(first.time, spec.units)))
    return replace(spec, targets=(first, *spec.targets[1:]))
