"""`lgo-dsl check`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lgo_dsl.cli.terminal import figure, heading, plural, show, table, warn
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.text import label_text, name_text, text
from lgo_dsl.expression.tree import Number
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.spec import Column, Model, Spec
from lgo_dsl.units.traps import counts_turns
from lgo_dsl.units.unit import Unit, dimension_text, si_text
from lgo_dsl.workflow.loading.reading import open_spec, read_rows


def check_command(path: Path, plugins: Plugins, data: Path | None) -> None:
    spec, source = open_spec(path, plugins, data)
    dataset, notices = read_rows(spec, source)
    warn(notices)
    show(f"{path.name} is in order: {plural(dataset.rows, 'row')}")
    if dataset.grouping:
        show(f"  {dataset.grouping}")
    heading("Columns")
    rows = [_column(each, "input" if each.header else "let") for each in spec.inputs]
    table(
        ("", "name", "type", "read as", "from"),
        [*rows, *(_column(each, "target") for each in spec.targets)],
    )
    for target in spec.targets:
        if facts := "; ".join(_facts(target, spec, dataset)):
            show(f"  {target.title}: {facts}")
    if spec.constants:
        heading("Consts")
        constants = spec.constants
        table(
            [""] * 3,
            [
                (c.name or "", f"{figure(c.value, 12)} {c.unit}", _reading(c.unit))
                for c in constants
            ],
        )
    if spec.anchors:
        heading("Anchors")
        for anchor in spec.anchors:
            when = f" when {text(anchor.when)}" if anchor.when else ""
            value = f"{figure(anchor.value, 6)} {anchor.unit}".strip()
            show(f"  {text(anchor.argument)} {anchor.relation} {value}{when}")
    if spec.requirements:
        heading("Requirements")
        for each in spec.requirements:
            show(f"  {each.text}")
    for model in spec.models:
        _model(model)
        if model.networks:
            from lgo_dsl.cli.trees import check_networks  # It loads the searches and exports.

            check_networks(spec, model, dataset)
    for study in spec.studies:
        from lgo_dsl.cli.trees import check_study

        check_study(spec, study, dataset)


def _facts(target: Column, spec: Spec, dataset: Dataset) -> Iterator[str]:
    """How its rows were understood."""
    if dataset.levels:
        counts = np.bincount(dataset.target.astype(int), minlength=len(dataset.levels))
        listed = (f"{label_text(x)} ({n:,})" for x, n in zip(dataset.levels, counts, strict=True))
        yield (" < " if target.type == "ordinal" else ", ").join(listed)
    if target.time is not None:
        horizon = target.horizon or Number(dataset.horizon, unit_of(target.time, spec.units))
        yield f"{plural(int(dataset.target.sum()), 'event')}, followed for {text(target.time)}"
        yield f"the horizon is {figure(horizon.value, 6)} {horizon.unit}".strip()
    for key, value in (("sigma", target.sigma), ("exposure", target.exposure)):
        if value is not None:
            yield f"{key} = {text(value)}"


def _model(model: Model) -> None:
    heading(f"Model {model.name}", plural(len(model.seeds), "seed"))
    if model.formula is None:
        operators = ", ".join(each.name for each in model.operators)
        limit = f"at most {plural(model.max_terms, 'condition')}"
        show(f"  search = {model.search}, with {limit if model.search == 'points' else operators}")
        if model.keep:
            show(f"  keep = {', '.join(map(name_text, model.keep))}")
        return
    rows = [
        (
            each.name.rpartition("`")[2],
            each.role.value + (f" for each {name_text(each.per)}" if each.per else ""),
            str(each.unit) or "plain number",
        )
        for each in model.formula.system.parameters
    ]
    rows += [(x.name, "let", str(x.unit) or "plain number") for x in model.formula.derived]
    rows += [
        (f"?({', '.join(hole.inputs)})", "hole", str(hole.unit) or "plain number")
        for hole in model.formula.holes
    ]
    if rows:
        table(("fits", "type", "unit"), rows)
    else:
        show("  a formula with nothing to fit")


def _column(column: Column, role: str) -> Sequence[str]:
    kind = f"[{column.unit}]" if column.unit.factors else column.type
    origin = f'"{column.header}"' if column.header not in (None, column.name) else ""
    if column.definition is not None:
        origin = text(column.definition) if role == "let" else "computed"
    elif column.range:
        origin = "..".join(figure(each, 6) for each in column.range)
    return role, column.name, kind, _reading(column.unit), origin


def _reading(unit: Unit) -> str:
    if not unit.factors:
        return ""
    if unit.offset:
        return (
            "a temperature: compared and subtracted as it is, in kelvin in products and functions"
        )
    kind = "a difference of temperatures" if unit.is_difference else dimension_text(unit.dimension)
    turns = ", a turn being 2π rad" * counts_turns(unit)
    return f"{kind}: {figure(unit.scale, 6)} {si_text(unit.dimension)}".strip() + turns
