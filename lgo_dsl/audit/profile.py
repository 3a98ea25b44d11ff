"""What the audit needs to know of the rows, so that it can be repeated without them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from lgo_dsl.audit.gates import Gate
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.elementary import ADD, MULTIPLY
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, Number, Variable, names_in
from lgo_dsl.select.copies import Duplicate
from lgo_dsl.spec import Column, units_of
from lgo_dsl.units.unit import Unit

MAX_CODES = 20  # A column of more values is a measurement, and its least is some row's own.


@dataclass(frozen=True)
class Extent:
    """Of the argument of a gate, in the gate's unit."""

    spread: float = 1.0  # the range of the middle 95% of rows
    whole: bool = False


@dataclass(frozen=True)
class Copy:
    """An input that says what another does, so that a gate on one meets an anchor on the other."""

    original: str
    value: Expression | None  # of a number, from the original; both are in base units
    states: dict[str, str]  # the original's label or side, for each of its own


@dataclass(frozen=True)
class Profile:
    extents: dict[str, Extent] = field(default_factory=dict)  # by `Gate.argument`
    # Of the inputs that the gates' conditions read:
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    lowest: dict[str, float] = field(default_factory=dict)
    lets: dict[str, Expression] = field(default_factory=dict)  # an anchor may name one
    copies: dict[str, Copy] = field(default_factory=dict)

    def extent(self, gate: Gate) -> Extent:
        return self.extents.get(gate.argument, Extent())


def profile_of(
    gates: Sequence[Gate],
    columns: Columns,
    inputs: tuple[Column, ...],
    rows: int,
    duplicates: Mapping[str, Duplicate],
) -> Profile:
    """Of those arguments and conditions whose inputs are among `columns`.

    `duplicates` are the inputs that were left out of a search as copies of others.
    """
    lets = {each.name: each.definition for each in inputs if each.definition is not None}
    profile, conditions, units = Profile(lets=lets), dict[str, None](), units_of(inputs)
    for gate in gates:
        conditions |= dict.fromkeys(names_in(gate.when_tree) if gate.when_tree else ())
        if gate.argument in profile.extents or not {*names_in(gate.argument_tree)} <= {*columns}:
            continue
        values = evaluate(gate.argument_tree, columns, units, gate.unit, rows)
        if len(values := values[np.isfinite(values)]):
            profile.extents[gate.argument] = Extent(spread_of(values), not (values % 1).any())
    read = {duplicates[name].original if name in duplicates else name for name in conditions}
    for name, duplicate in duplicates.items():
        if duplicate.line or duplicate.original in read:  # Other labels may be identifiers.
            profile.copies[name] = _copy(name, duplicate, columns, units)
        if duplicate.original in read:
            conditions[name] = None
    for name in (each for each in conditions if each in columns):
        distinct = np.unique(columns[name])
        if name not in units:
            profile.labels[name] = tuple(filter(None, distinct.tolist()))
        elif len(distinct) <= MAX_CODES and np.isfinite(distinct[0]):
            profile.lowest[name] = float(distinct[0])
    return profile


def spread_of(values: Floats) -> float:
    """The range of the middle 95% of those that are finite."""
    if not len(values := values[np.isfinite(values)]):
        return 1.0
    return float(np.ptp(np.quantile(values, (0.025, 0.975))) or np.ptp(values) or 1)


def _copy(name: str, duplicate: Duplicate, columns: Columns, units: Mapping[str, Unit]) -> Copy:
    original = duplicate.original
    if duplicate.line is None:
        rows = np.unique(columns[name], return_index=True)[1]
        own, others = (_states(columns[each][rows]) for each in (name, original))
        return Copy(original, None, dict(zip(own, others, strict=True)))
    (slope, intercept), unit, source = duplicate.line, units[name], units[original]
    slope *= unit.scale / source.scale
    intercept = intercept * unit.scale + unit.offset - slope * source.offset
    value = ADD(MULTIPLY(Number(slope), Variable(original)), Number(intercept))
    return Copy(original, value, {"above": "below", "below": "above"} if slope < 0 else {})


def _states(distinct: np.ndarray) -> list[str]:
    if distinct.dtype.kind == "U":
        return list(distinct.tolist())
    return ["above" if each > distinct.min() else "below" for each in distinct]
