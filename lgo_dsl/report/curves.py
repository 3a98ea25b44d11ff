"""The numbers behind the figures. Large tables are sampled and binned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lgo_dsl.audit.gates import Gate
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import ANONYMOUS, Expression, Variable, expand, names_in, replace_nodes
from lgo_dsl.result.records import Equation, FittedModel
from lgo_dsl.spec import Spec
from lgo_dsl.units.unit import ONE, Unit

MOST_ROWS = 50_000
AVERAGED_ROWS = 300
GRID, BINS, MOST_SEEDS = 60, 16, 10
_SET = ANONYMOUS + "argument"


class Binned(NamedTuple):
    x: Floats
    mean: Floats
    error: Floats  # half of the mean's 95% interval


class Predicted(NamedTuple):
    values: Floats  # probabilities, for a binary target
    target: Floats
    weights: Floats


@dataclass(frozen=True)
class PartialEffect:
    gate: Gate
    grid: Floats
    curve: Floats
    observed: Binned
    density: tuple[Floats, Floats]  # the heights and edges of a histogram of the argument


def sample(dataset: Dataset) -> Dataset:
    if dataset.rows <= MOST_ROWS:
        return dataset
    return dataset.take(np.random.default_rng(0).choice(dataset.rows, MOST_ROWS, replace=False))


def binned(x: Floats, y: Floats, weights: Floats, bins: int, cuts: Sequence[float] = ()) -> Binned:
    """Weighted means in bins of about equal counts, none of which straddles a cut."""
    bins = max(1, min(bins, len(x) // 8))
    edges = (
        distinct
        if len(distinct := np.unique(x)) <= bins
        else np.quantile(x, np.arange(bins) / bins)
    )
    places = np.unique(np.digitize(x, np.union1d(edges, cuts)), return_inverse=True)[1]
    total = np.bincount(places, weights)
    centre, mean = (np.bincount(places, weights * each) / total for each in (x, y))
    squares = np.bincount(places, weights * (y - mean[places]) ** 2)
    return Binned(centre, mean, 1.96 * np.sqrt(squares) / total)


def predictions(spec: Spec, model: FittedModel, dataset: Dataset) -> list[Predicted]:
    """Of each seed's equation on its test rows; with none held out, of the delivered one on all."""

    def on(equation: Equation, rows: Dataset) -> Predicted:
        values = _values(equation.prediction, spec, spec.target.unit, rows)
        known = np.isfinite(values)
        return Predicted(values[known], rows.target[known], rows.worths[known])

    if not model.test:
        return [on(model.equation, sample(dataset.completed))]
    runs = model.runs[: 1 if dataset.family.events is None else MOST_SEEDS]
    return [on(run.equation, sample(dataset.split(model.test, run.seed)[1])) for run in runs]


def roc(predicted: Predicted) -> tuple[Floats, Floats]:
    from sklearn.metrics import roc_curve

    false, true, _ = roc_curve(predicted.target, predicted.values, sample_weight=predicted.weights)
    kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2, 300)).clip(0, len(true) - 1))
    return false[kept], true[kept]


def partial_effect(
    gate: Gate, equation: Equation, spec: Spec, rows: Dataset
) -> PartialEffect | None:
    """Partial dependence on a gate's argument, among the rows on which the gate acts."""
    values = _values(gate.argument_tree, spec, gate.unit, rows)
    residuals = rows.target - _values(equation.prediction, spec, spec.target.unit, rows)
    acting = np.isfinite(values + residuals)
    if gate.when_tree is not None:
        acting &= _values(gate.when_tree, spec, ONE, rows) == 1
    if not acting.any() or not np.ptp(values[acting]):
        return None
    weights = rows.worths[acting]
    rows, values, residuals = rows.take(acting), values[acting], residuals[acting]
    low, high = np.quantile(values, (0.01, 0.99))
    low, high = (low, high) if low < gate.threshold < high else (values.min(), values.max())
    # The tails are left out, so that one far row does not squeeze the rest.
    inside = (low <= values) & (values <= high)
    values, residuals, weights = values[inside], residuals[inside], weights[inside]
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
        grid, curve, _ = binned(values, rows.target[inside] - residuals, weights, GRID, cuts)
    # A row exactly on a step belongs to one side of it.
    for each in alike:
        values[values == each.threshold] += 2 * hair * (1 if each.tie == "above" else -1)
    partial = np.interp(values, grid, curve) + residuals
    density = np.histogram(values, 30, (low, high), weights=weights)
    return PartialEffect(gate, grid, curve, binned(values, partial, weights, BINS, cuts), density)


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
