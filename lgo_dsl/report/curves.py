"""A gate's partial dependence, and the rows in bins beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.audit.gates import Gate
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import ANONYMOUS, Expression, Variable, expand, names_in, replace_nodes
from lgo_dsl.report.predictions import Predicted, Z, bins_of
from lgo_dsl.result.records import Equation
from lgo_dsl.spec import Spec
from lgo_dsl.units.unit import ONE, Unit

AVERAGED_ROWS = 300
GRID, BINS = 60, 16
_SET = ANONYMOUS + "argument"


class Binned(NamedTuple):
    x: Floats
    mean: Floats
    error: Floats  # half of the mean's 95% interval


@dataclass(frozen=True)
class PartialEffect:
    gate: Gate
    grid: Floats
    curve: Floats
    observed: Binned
    density: tuple[Floats, Floats]  # the heights and edges of a histogram of the argument


def binned(x: Floats, base: Floats, predicted: Predicted, cuts: Sequence[float]) -> Binned:
    """In each bin of `x`, the mean of `base` plus what the rows show beyond their predictions."""

    def point(at: NDArray[np.intp]) -> tuple[float, float, float]:
        part = predicted.take(at)
        observed, error = part.observed()
        return part.average(x[at]), part.average(base[at] - part.values) + observed, Z * error

    return Binned(*np.reshape([*map(point, bins_of(x, BINS, cuts))], (-1, 3)).T)


def partial_effect(
    gate: Gate, equation: Equation, spec: Spec, rows: Dataset
) -> PartialEffect | None:
    """Partial dependence on a gate's argument, among the rows on which the gate acts."""
    values = _values(gate.argument_tree, spec, gate.unit, rows)
    predicted = Predicted.of(_values(equation.prediction, spec, spec.target.unit, rows), rows)
    acting = np.isfinite(values + predicted.values)
    if gate.when_tree is not None:
        acting &= _values(gate.when_tree, spec, ONE, rows) == 1
    if not acting.any() or not np.ptp(values[acting]):
        return None
    rows, values, predicted = rows.take(acting), values[acting], predicted.take(acting)
    low, high = np.quantile(values, (0.01, 0.99))
    low, high = (low, high) if low < gate.threshold < high else (values.min(), values.max())
    # The tails are left out, so that one far row does not squeeze the rest.
    inside = (low <= values) & (values <= high)
    values, predicted = values[inside], predicted.take(inside)
    hair = 1e-6 * (high - low)
    alike = [each for each in equation.gates if each.argument == gate.argument]
    cuts = [each.threshold for each in alike]
    near = [
        each.threshold
        + (each.width * np.linspace(-2, 2, 17) if each.width else np.array([-hair, hair]))
        for each in alike
    ]
    grid = np.unique(np.concatenate([np.linspace(low, high, GRID), *near]).clip(low, high))
    curve = _dependence(gate, equation, spec, rows, grid)
    if curve is None:  # The argument is no part of the tree, so it cannot be set.
        parts = [(at, predicted.take(at)) for at in bins_of(values, GRID, cuts)]
        grid, curve = np.transpose(
            [(p.average(values[at]), p.average(p.values)) for at, p in parts]
        )
    # A row exactly on a step belongs to one side of it.
    for each in alike:
        values[values == each.threshold] += 2 * hair * (1 if each.tie == "above" else -1)
    observed = binned(values, np.interp(values, grid, curve), predicted, cuts)
    density = np.histogram(values, 30, (low, high), weights=predicted.weights)
    return PartialEffect(gate, grid, curve, observed, density)


def _dependence(
    gate: Gate, equation: Equation, spec: Spec, rows: Dataset, grid: Floats
) -> Floats | None:
    tree = replace_nodes(expand(equation.prediction), {expand(gate.argument_tree): Variable(_SET)})
    if _SET not in (names := names_in(tree)):
        return None
    picked = np.random.default_rng(0).permutation(rows.rows)[:AVERAGED_ROWS]
    columns = {n: np.tile(rows.columns[n][picked], len(grid)) for n in names if n != _SET}
    columns[_SET], units = np.repeat(grid, len(picked)), spec.units | {_SET: gate.unit}
    values = evaluate(tree, columns, units, spec.target.unit, len(columns[_SET]))
    values = values.reshape(len(grid), -1)
    weights = np.isfinite(values) * rows.weights[picked]
    return (np.nan_to_num(values) * weights).sum(axis=1) / weights.sum(axis=1)


def _values(expression: Expression, spec: Spec, unit: Unit, rows: Dataset) -> Floats:
    return evaluate(expression, rows.columns, spec.units, unit, rows.rows)
