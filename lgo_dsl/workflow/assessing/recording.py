"""The record of a run: what it found, where that came from, and how to read rows for it."""

import hashlib
import platform
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from importlib.metadata import version

import numpy as np

from lgo_dsl import __version__
from lgo_dsl.audit.profile import profile_of
from lgo_dsl.audit.recovery import StudyResult
from lgo_dsl.data.dataset import Dataset, needed_by
from lgo_dsl.data.table import read_text
from lgo_dsl.errors import InputError, Notice
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import names_in
from lgo_dsl.result.records import Declarations, FittedModel, Provenance, Result
from lgo_dsl.result.schema import Schema, Summary
from lgo_dsl.spec import File, Spec, same_header
from lgo_dsl.workflow.loading.reading import dialect_of
from lgo_dsl.workflow.running.posing import all_duplicates

# Those on whose version a figure can depend.
LIBRARIES = ("numpy", "scipy", "scikit-learn", "jax", "optax", "deap", "pint", "sympy")


def written_spec(spec: Spec) -> bytes:
    """Its file's bytes. A spec given as text has no file, though one may stand at its path."""
    with suppress(InputError):
        if spec.path.is_file() and read_text(spec.path) == spec.text:
            return spec.path.read_bytes()
    return spec.text.encode()


def provenance_of(spec: Spec, dataset: Dataset) -> Provenance:
    """Taken before the searches, during which a file may be edited."""
    source = spec.data.source
    if isinstance(source, File) and source.path.is_file():
        with source.path.open("rb") as file:
            data = hashlib.file_digest(file, "sha256")
    else:
        data = hashlib.sha256()
        for values in (*dataset.columns.values(), dataset.target, dataset.weights):
            data.update(values.tobytes())
    extras = ["interpret-core" for model in spec.models if "ebm" in model.baselines]
    libraries = {name: version(name) for name in (*LIBRARIES, *extras)}
    return Provenance(
        hashlib.sha256(written_spec(spec)).hexdigest(),
        data.hexdigest(),
        {"python": platform.python_version(), **libraries},
    )


def record(
    spec: Spec,
    dataset: Dataset,
    warnings: tuple[Notice, ...],
    models: tuple[FittedModel, ...],
    studies: tuple[StudyResult, ...],
    provenance: Provenance,
) -> Result:
    equations = [each for m in models for each in (*m.equations, *m.front)]
    equations += [e for m in models for r in m.runs for e in r.equations or [r.equation]]
    read = [name for each in equations for name in names_in(each.prediction)]
    read += [
        name for t in spec.targets for name in t.rate or (names_in(t.sigma) if t.sigma else ())
    ]
    gates = [gate for equation in equations for gate in equation.gates]
    filled = dataset.completed
    return Result(
        __version__,
        dataset.rows,
        warnings,
        models,
        _schema(spec, dataset, read),
        studies,
        dataset.counts,
        provenance,
        _declarations(spec),
        profile_of(gates, filled.columns, spec.inputs, filled.rows, all_duplicates(spec, filled)),
        grouping=dataset.grouping,
    )


def _declarations(spec: Spec) -> Declarations:
    data = spec.data
    offered = dict.fromkeys(name for m in spec.models for name in (m.formula or m).inputs)
    rows = data.missing, data.where, data.weight, data.weight_kind
    several = spec.targets if spec.targets[1:] else ()
    return Declarations(
        spec.inputs, spec.target, spec.anchors, tuple(offered), *rows, several, data.group
    )


def _schema(spec: Spec, dataset: Dataset, read: list[str]) -> Schema:
    """Only the columns that some equation reads: the labels of the others may be identifiers."""
    inputs = needed_by(read, spec.inputs)
    labels = {
        column.name: tuple(
            each for each in np.unique(dataset.columns[column.name]).tolist() if each
        )
        for column in inputs
        if column.kind == "category"
    }
    medians = dataset.medians()
    fills = {column.name: medians[column.name] for column in inputs if column.name in medians}
    read_from = [column for column in inputs if column.header is not None]
    return Schema(
        inputs,
        replace(spec.target, definition=None),
        dialect_of(spec.data),
        labels,
        fills,
        {c.name: dataset.negatives[c.name] for c in inputs if c.name in dataset.negatives},
        {
            column.name: column.range or _rounded_outward(values)
            for column in read_from
            if column.kind == "number" and np.isfinite(values := dataset.columns[column.name]).any()
        },
        tuple(h for h in dataset.headers if any(same_header(c.header or "", h) for c in read_from)),
        {c.name: dataset.notations[c.name] for c in inputs if c.name in dataset.notations},
        tuple(replace(each, definition=None) for each in spec.targets) if spec.targets[1:] else (),
        {c.name: Summary.of(dataset.columns[c.name], dataset.weights) for c in read_from},
    )


def _rounded_outward(values: Floats) -> tuple[float, float]:
    """The rows' range, to three digits of its width and of each end."""
    low, high = (Decimal(repr(float(end(values)))) for end in (np.nanmin, np.nanmax))

    def rounded(end: Decimal, rounding: str) -> float:
        step = Decimal(10) ** (min(abs(end), high - low).adjusted() - 2)
        return float((end / step).to_integral_value(rounding) * step)

    return rounded(low, ROUND_FLOOR), rounded(high, ROUND_CEILING)
