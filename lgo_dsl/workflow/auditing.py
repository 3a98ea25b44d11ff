"""A finished run audited again: against other anchors, or on other rows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lgo_dsl.audit.anchors import AuditRow, audit
from lgo_dsl.data.dataset import Dataset, needed_by
from lgo_dsl.data.preparing import prepare
from lgo_dsl.data.table import read_text
from lgo_dsl.errors import InputError, Notice, Place
from lgo_dsl.expression.tree import Expression, names_in
from lgo_dsl.language.anchors import read_anchors
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.result.records import Declarations, FittedModel, Result
from lgo_dsl.spec import Anchor, Column, Data, File, Model, Spec
from lgo_dsl.workflow.loading.reading import MAX_SPEC_BYTES, check_headers, read_columns
from lgo_dsl.workflow.predict import has_columns, headed, open_rows


def audit_again(
    result: Result,
    models: Sequence[FittedModel],
    anchor_file: Path | None,
    data: Path | None,
    plugins: Plugins,
) -> tuple[list[tuple[AuditRow, ...]], list[Notice]]:
    """Each model's rows, and the warnings about the table."""
    if anchor_file is None and data is None:
        return [model.audit for model in models], []
    if (declared := result.declarations) is None:
        raise InputError("this run does not record its inputs, so it cannot be audited again")
    anchors = declared.anchors
    if anchor_file is not None:
        if anchor_file.is_file() and anchor_file.stat().st_size > MAX_SPEC_BYTES:
            raise InputError(f"{anchor_file} is over {MAX_SPEC_BYTES:,} bytes: too many anchors")
        text, labels = read_text(anchor_file), result.schema.labels
        anchors = read_anchors(text, anchor_file, plugins, declared.inputs, labels)
    gates = [
        [[g for e in run.equations or [run.equation] for g in e.gates] for run in model.runs]
        for model in models
    ]
    if data is None:
        return [audit(anchors, runs, result.profile) for runs in gates], []
    from lgo_dsl.workflow.assessing.evidence import audit_on, profile_on  # It loads JAX.

    # An anchor on an input that the run never had has no rows, and no gate either.
    known = {column.name for column in declared.inputs}
    measured = [anchor for anchor in anchors if {*_reads(anchor)} <= known]
    dataset, notices = _rows(result, declared, measured, data)
    audits = []
    for runs in gates:
        # These rows may lack the column that stood in for an anchored one.
        here, fitted = profile_on(runs, dataset, {}), result.profile
        here = replace(here, extents=fitted.extents | here.extents, copies=fitted.copies)
        on_rows = iter(audit_on(measured, runs, dataset, here))
        pairs = zip(anchors, audit(anchors, runs, result.profile), strict=True)
        audits.append(tuple(next(on_rows) if each in measured else row for each, row in pairs))
    return audits, notices


def _reads(anchor: Anchor) -> list[str]:
    return _names(anchor.argument, anchor.when)


def _names(*expressions: Expression | None) -> list[str]:
    return [name for each in expressions if each is not None for name in names_in(each)]


def outcome_names(targets: Sequence[Column]) -> list[str]:
    """The inputs from which some targets are computed, or that their blocks read."""
    read = ((*_names(each.definition), *each.design_inputs, *(each.rate or ())) for each in targets)
    return [name for names in read for name in names]


def spec_of(
    declared: Declarations, inputs: tuple[Column, ...], offered: tuple[str, ...], path: Path
) -> Spec:
    """As much of the run's spec as says how the rows of another table are chosen."""
    place = Place(str(path), 1, 1, 0, "")
    choice = declared.missing, declared.where, declared.weight, declared.weight_kind
    data, model = Data(File(path), place, *choice), Model("", place, (), offered)
    return Spec(
        path, "", data, inputs, declared.targets or (declared.target,), (), (), (model,), ()
    )


def _rows(
    result: Result, declared: Declarations, anchors: Sequence[Anchor], path: Path
) -> tuple[Dataset, list[Notice]]:
    """As the run chose them, but an input that the audit does not need may be absent."""
    # No figure here is at the horizon, which these rows need not reach.
    declared = replace(declared, target=replace(declared.target, horizon=None))
    others = [*(declared.targets or [declared.target]), *filter(None, [declared.weight])]
    needed = [*outcome_names(others), *_names(declared.where)]
    needed += [name for anchor in anchors for name in _reads(anchor)]
    table = open_rows(result.schema, headed([*needed_by(needed, declared.inputs), *others]), path)
    offered = tuple(
        name for name in declared.offered if has_columns(table, needed_by([name], declared.inputs))
    )
    inputs = needed_by([*needed, *offered], declared.inputs)
    check_headers(table, to_read := headed([*inputs, *others]))
    labels = {**result.schema.labels, declared.target.name: declared.target.levels}
    read = read_columns(table, result.schema.dialect, to_read, labels)
    spec = spec_of(declared, inputs, offered, path)
    dataset, notices = prepare(spec, read, table.origin, table.lines)
    return dataset.completed, [*table.notices, *notices]
