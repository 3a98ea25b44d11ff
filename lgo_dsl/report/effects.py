"""What an equation gives as one input varies, with its 95% band."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.audit.gates import Gate
from lgo_dsl.audit.ratios import MOST_LABELS, typical, unshrunken
from lgo_dsl.data.dataset import Dataset, needed_by
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Expression,
    Leaf,
    Number,
    Variable,
    map_leaves,
    names_in,
)
from lgo_dsl.result.bands import band
from lgo_dsl.result.records import Equation
from lgo_dsl.spec import Column, Spec
from lgo_dsl.units.unit import Unit

GRID, FEW_VALUES, MANY_ROWS = 80, 6, 200
_REFERENCE = ANONYMOUS + "reference "


class EffectCurve(NamedTuple):
    grid: NDArray[Any]
    values: Floats
    band: Floats | None  # (2, points)


class Effect(NamedTuple):
    """Under a link, the curve is the logarithm of a ratio against the input's typical value."""

    input: Column
    curve: EffectCurve
    is_discrete: bool
    gates: list[Gate]


class LevelCurve(NamedTuple):
    label: str
    rows: NDArray[np.intp]
    curve: EffectCurve


@dataclass(frozen=True)
class Response:
    """One equation, with the rows of its own target."""

    equation: Equation
    target: Column
    spec: Spec
    rows: Dataset

    @property
    def inputs(self) -> list[Column]:
        names = names_in(self.equation.tree)
        return [column for column in self.spec.inputs if column.name in names]

    @property
    def fitted(self) -> Floats:
        return self._values(self.equation.prediction, self.rows.columns)

    @property
    def abscissa(self) -> Column | None:
        """The one number that a measured target depends on, beside any labels."""
        if self.equation.link:
            return None
        read = needed_by(names_in(self.equation.tree), self.spec.inputs)
        for columns in ([each for each in read if each.definition is None], self.inputs):
            if len(numbers := [each for each in columns if each.kind == "number"]) == 1:
                return numbers[0]
        return None

    def level_curves(self, abscissa: Column, most: int) -> tuple[list[LevelCurve], int]:
        """One for each of the commonest combinations of labels; and how many there are."""
        read = needed_by(names_in(self.equation.tree), self.spec.inputs)
        labelled = [each for each in read if each.kind != "number" and each.definition is None]
        codes = np.zeros(self.rows.rows, np.intp)
        for column in labelled:
            levels, own = np.unique(self.rows.columns[column.name], return_inverse=True)
            codes = np.unique(codes * len(levels) + own, return_inverse=True)[1]
        counts = np.bincount(codes)
        parts = [np.flatnonzero(codes == c) for c in np.argsort(-counts, kind="stable")[:most]]
        x, settings, labels = self.rows.columns[abscissa.name], [], []
        for at in parts:
            own_labels = {each.name: self.rows.columns[each.name][at[0]] for each in labelled}
            grid = self._grid(abscissa, x[at].min(), x[at].max())
            settings.append(self._varied(own_labels, abscissa.name, grid))
            labels.append(", ".join(map(_label, own_labels, own_labels.values())))
        curves = self._curves(self.equation, settings, [abscissa.name] * len(parts))
        return [*map(LevelCurve, labels, parts, curves)], len(counts)

    def effects(self, most: int) -> list[Effect]:
        """With the other inputs at their medians or commonest labels, and each step's cut known."""
        # The doubt of one input's cut would otherwise widen the band of every other.
        params = (
            p if p.error is not None else replace(p, interval=None) for p in self.equation.params
        )
        inputs, equation = self.inputs[:most], replace(self.equation, params=tuple(params))
        grids = [self._usual_grid(each) for each in inputs]
        settings = [self._varied({}, c.name, g) for c, (g, _) in zip(inputs, grids, strict=True)]
        if equation.link:
            equation = _against_reference(equation)
            for column, setting, (grid, _) in zip(inputs, settings, grids, strict=True):
                usual = np.full(len(grid), typical(self.rows.columns[column.name]))
                setting |= {
                    _REFERENCE + k: v for k, v in self._varied({}, column.name, usual).items()
                }
        curves = self._curves(equation, settings, [each.name for each in inputs]) if inputs else []
        return [
            Effect(column, curve, is_discrete, self._gates_on(column))
            for column, curve, (_, is_discrete) in zip(inputs, curves, grids, strict=True)
        ]

    def _gates_on(self, column: Column) -> list[Gate]:
        own = Variable(column.name), column.unit
        return [gate for gate in self.equation.gates if (gate.argument_tree, gate.unit) == own]

    def _usual_grid(self, column: Column) -> tuple[NDArray[Any], bool]:
        values = self.rows.columns[column.name]
        levels, counts = np.unique(values, return_counts=True)
        if column.kind == "category" or len(levels) <= FEW_VALUES:
            return levels[np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])], True
        # The tails are left out, so that one far row does not squeeze the rest.
        low, high = np.quantile(values, (0.01, 0.99))
        cuts = np.array([gate.threshold for gate in self._gates_on(column)])
        is_trimmed = len(values) > MANY_ROWS and low < high and all((low < cuts) & (cuts < high))
        return self._grid(column, *((low, high) if is_trimmed else levels[[0, -1]])), False

    def _grid(self, column: Column, low: float, high: float) -> Floats:
        """Even, and denser where the rows are and at each cut."""
        dense = np.quantile(self.rows.columns[column.name], np.linspace(0, 1, GRID))
        hair = 1e-6 * (high - low) * np.array([-1, 1])
        cuts = [gate.threshold + hair for gate in self._gates_on(column)]
        return np.unique(
            np.concatenate([np.linspace(low, high, GRID), dense, *cuts]).clip(low, high)
        )

    def _varied(self, given: Mapping[str, Any], name: str, grid: NDArray[Any]) -> dict[str, Any]:
        """Every `let` that reads what is set follows it."""
        columns, moved = {}, {name, *given}
        for column in needed_by(names_in(self.equation.tree), self.spec.inputs):
            own, definition = column.name, column.definition
            if own == name:
                columns[own] = grid
            elif definition is not None and moved & {*names_in(definition)}:
                columns[own] = evaluate(
                    definition, columns, self.spec.units, column.unit, len(grid)
                )
                moved.add(own)
            else:
                columns[own] = np.full(len(grid), given.get(own, self._typical[own]))
        return columns

    @cached_property
    def _typical(self) -> dict[str, Any]:
        read = needed_by(names_in(self.equation.tree), self.spec.inputs)
        return {each.name: typical(self.rows.columns[each.name]) for each in read}

    def _curves(
        self, equation: Equation, settings: Sequence[Columns], names: Sequence[str]
    ) -> list[EffectCurve]:
        """All in one sweep of the equation. `names` has the input that each setting varies."""
        grids = [each[name] for each, name in zip(settings, names, strict=True)]
        columns = {name: np.concatenate([each[name] for each in settings]) for name in settings[0]}
        values, ends = self._values(equation.tree, columns), np.cumsum([*map(len, grids)])[:-1]
        bands: Sequence[Floats | None] = [None] * len(grids)
        if equation.form is not None and equation.covariance:
            if equation.shrunken:
                equation = replace(equation, form=unshrunken(equation.form, equation.params))
            whole = band(equation, columns, self._units, self.target.unit, len(values))
            bands = np.split(whole, ends, axis=1)
        return [*map(EffectCurve, grids, np.split(values, ends), bands)]

    @cached_property
    def _units(self) -> dict[str, Unit]:
        return self.spec.units | {_REFERENCE + k: unit for k, unit in self.spec.units.items()}

    def _values(self, expression: Expression, columns: Columns) -> Floats:
        rows = len(next(iter(columns.values()), self.rows.target))
        return evaluate(expression, columns, self._units, self.target.unit, rows)


def _against_reference(equation: Equation) -> Equation:
    """Less its own value on other columns."""

    def on_reference(leaf: Leaf) -> Expression:
        return leaf if isinstance(leaf, Number) else replace(leaf, name=_REFERENCE + leaf.name)

    def less(expression: Expression) -> Expression:
        return op.SUBTRACT(expression, map_leaves(expression, on_reference))

    form = equation.form and less(equation.form)
    return replace(equation, tree=less(equation.tree), form=form, link=None, exposure=None)


def _label(name: str, value: Any) -> str:
    return str(value) if isinstance(value, str) else f"{name} = {value:g}"
