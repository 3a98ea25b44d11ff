"""`validate`: all that new rows say of a frozen model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lgo_dsl.audit.cohort import Cohort
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.data.table import Table
from lgo_dsl.errors import Notice
from lgo_dsl.families.bernoulli import Bernoulli
from lgo_dsl.families.counts import Counts
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import Gamma
from lgo_dsl.families.multinomial import Multinomial
from lgo_dsl.result.outputs import outputs_of
from lgo_dsl.result.records import Equation, FittedModel, Result
from lgo_dsl.result.schema import Schema
from lgo_dsl.result.validation import Cut, Subgroup, TargetScores, Validation
from lgo_dsl.workflow.validating.cuts import cut_of, cuts_of
from lgo_dsl.workflow.validating.rows import START, Scored, scored_rows
from lgo_dsl.workflow.validating.scoring import (
    FEWEST_UNITS,
    Frozen,
    calibration_of,
    scores_of,
)
from lgo_dsl.workflow.validating.shifts import shift_of
from lgo_dsl.workflow.validating.subgroups import subgroups

ENOUGH_EVENTS = 100  # Collins, Ogundimu and Altman 2016, Statistics in Medicine 35: 214


@np.errstate(all="ignore")
def validate(
    result: Result,
    model: FittedModel,
    data: Path | Table,
    by: str | None = None,
    size: int | None = None,
    sheet: str | None = None,
) -> Validation:
    equations, schema = model.system(size), result.schema
    scored = scored_rows(result, model.name, equations, data, sheet)
    rows, targets, inputs = scored.dataset, _frozen(scored, equations), scored.inputs
    assert rows.table_rows is not None
    levels = {} if by is None else subgroups(scored.table, schema.dialect, by, rows.table_rows)
    scores = tuple(TargetScores(each.name, scores_of(each, rows)) for each in targets)
    groups = [
        _subgroup(level, [each.take(inside) for each in targets], rows.take(inside))
        for level, inside in levels.items()
    ]
    return Validation(
        model.name,
        Path(scored.table.file).name,
        rows.kind,
        rows.counts.read,
        rows.counts.used,
        _events(rows),
        scored.left_out,
        scored.group or "rows",
        scores[0].scores,
        scores if scores[1:] else (),
        tuple(curve for each in targets for curve in calibration_of(each, rows, rows.levels)),
        tuple(shift_of(c, inputs.cells[c.name], scored.worths, schema) for c in inputs.read),
        tuple(_cuts(scored, equations, targets, schema)),
        by,
        tuple(groups),
        (*scored.notices, *_cautions(scored)),
    )


def _frozen(scored: Scored, equations: Sequence[Equation]) -> list[Frozen]:
    rows, targets = scored.dataset, scored.spec.targets
    if rows.kind == "category":
        return [Frozen(targets[0].name, rows.family, scored.eta)]
    return [
        Frozen(
            t.rate[0] if t.rate else t.name,
            replace(rows.of_target(t.name).family, intercepts=e.intercepts),
            eta,
        )
        for t, e, eta in zip(targets, equations, scored.eta, strict=True)
    ]


def _subgroup(level: str | None, targets: Sequence[Frozen], rows: Dataset) -> Subgroup:
    scores = tuple(TargetScores(x.name, scores_of(x, rows, is_brief=True)) for x in targets)
    count = len(np.unique(np.asarray(rows.table_rows)))
    return Subgroup(level, count, _events(rows), scores[0].scores, scores if scores[1:] else ())


def _events(rows: Dataset) -> int | None:
    if rows.kind not in ("binary", "survival"):
        return None
    return round(float(rows.target.sum() if rows.sampled else rows.weights @ rows.target))


def _cuts(
    scored: Scored, equations: Sequence[Equation], targets: Sequence[Frozen], schema: Schema
) -> Iterator[Cut]:
    rows, subjects = scored.dataset, outputs_of(equations, schema).subjects
    for index, (equation, subject) in enumerate(zip(equations, subjects, strict=True)):
        if subject.rate:  # No row measures a rate.
            yield from (cut_of(gate, subject.name, None, None) for gate in equation.gates)
        elif equation.gates:
            family = _as_fitted(targets[min(index, len(targets) - 1)], equation, index)
            columns = rows.columns, scored.inputs.units, subject.unit
            cohort = Cohort(*columns, family, rows.sampled, rows.groups)
            yield from cuts_of(equation, cohort, subject.name)


def _as_fitted(frozen: Frozen, equation: Equation, index: int) -> Family:
    """The likelihood of one equation, under the errors that it was fitted with."""
    _, family, eta = frozen
    if isinstance(family, Multinomial):
        is_own = 1.0 * (family.target == index + 1)
        return Bernoulli(is_own, family.weights, offset=family.offset(eta, index))
    if equation.errors == "negative binomial" and isinstance(family, Counts):
        return family.refitted(eta)
    if equation.errors == "relative" and (eta * family.target > 0).all():
        return Gamma(family.target, family.weights)
    return family


def _cautions(scored: Scored) -> Iterator[Notice]:
    rows, counts = scored.dataset, scored.dataset.counts
    if lost := counts.missing - scored.left_out.get(START, 0):
        message = f"{lost:,} of {lost + counts.used:,} rows are left out"
        yield Notice("missing", f"{message}, so the scores are of the others alone")
    if (events := _events(rows)) is not None and events < ENOUGH_EVENTS:
        message = f"with {events} events the scores are imprecise"
        yield Notice("check", f"{message}; a validation should have {ENOUGH_EVENTS} or more")
    if rows.times is not None and rows.times.max() < rows.horizon:
        yield Notice("check", "no row is followed to the horizon, so no risk can be checked")
    drawn = rows.table_rows if rows.groups is None else rows.groups
    if drawn is not None and len(np.unique(drawn)) < FEWEST_UNITS:
        units = "rows" if rows.groups is None else "groups"
        units = "trajectories" if scored.spec.target.rate else units
        yield Notice("check", f"fewer than {FEWEST_UNITS} {units} give no intervals")
