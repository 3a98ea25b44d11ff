"""A store of trees that keeps one for each distinct vector of values on some probe rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats, apply
from lgo_dsl.expression.dimensions import UnitClash, unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, Number, Operator, Role
from lgo_dsl.fit.problem import Problem
from lgo_dsl.units.unit import Unit

Indices = NDArray[np.intp]

PROBES = 32
MAX_TREES = 400_000  # tried in one round of combining


def in_base_units(values: Floats, unit: Unit) -> Floats:
    return values * unit.scale + unit.offset


class Bank:
    """Trees are numbered, the terminals first. Values are in base units, so they simply combine."""

    def __init__(self, problem: Problem, terminals: Sequence[Expression]) -> None:
        self.problem, self.terminals, self.operators = problem, terminals, problem.operators
        units = [unit_of(each, problem.units) for each in terminals]
        self._columns = np.array(
            [
                in_base_units(evaluate(each, problem.columns, problem.units, u, problem.rows), u)
                for each, u in zip(terminals, units, strict=True)
            ]
        )
        self.target = in_base_units(problem.target, problem.target_unit)
        self.probes = self._choose_probes()
        self.values = self._columns[:, self.probes]
        self.sizes = np.ones(len(terminals), np.intp)
        self._units: list[Unit] = []  # one of each dimension met
        self.dimensions = np.array([self.dimension(unit) for unit in units])
        self._recipes = np.full((len(terminals), 3), -1)  # operator, left, right

    def dimension(self, unit: Unit) -> int:
        for index, known in enumerate(self._units):
            if known.dimension == unit.dimension:
                return index
        self._units.append(unit.absolute)
        return len(self._units) - 1

    def tree(self, index: Any) -> Expression:
        code, *arguments = self._recipes[index]
        if code < 0:
            return self.terminals[index]
        operator = self.operators[code]
        return operator(*map(self.tree, arguments[: len(operator.roles)]))

    def can_combine(self, members: Indices) -> bool:
        return sum(len(members) ** len(each.roles) for each in self.operators) <= MAX_TREES

    def combine(self, members: Indices, beside: Indices) -> Indices:
        """`beside`, and then the smallest tree for each new vector that one operator makes."""
        recipes = np.concatenate([self._calls(k, members) for k in range(len(self.operators))])
        unary = np.array([len(each.roles) == 1 for each in self.operators])[recipes[:, 0]]
        sizes = 1 + self.sizes[recipes[:, 1]] + np.where(unary, 0, self.sizes[recipes[:, 2]])
        values = self._apply(recipes, self.values[recipes[:, 1]], self.values[recipes[:, 2]])
        valid = np.flatnonzero(np.isfinite(values).all(axis=1))
        valid = valid[np.argsort(sizes[valid], kind="stable")]
        keys = np.concatenate(
            [
                _keys(self.values[beside], self.dimensions[beside]),
                _keys(values, recipes[:, 3])[valid],
            ]
        )
        first = np.sort(np.unique(keys, return_index=True)[1]) - len(beside)
        kept, start = valid[first[first >= 0]], len(self.sizes)
        self._recipes = np.concatenate([self._recipes, recipes[kept, :3]])
        self.dimensions = np.concatenate([self.dimensions, recipes[kept, 3]])
        self.values = np.concatenate([self.values, values[kept]])
        self.sizes = np.concatenate([self.sizes, sizes[kept]])
        return np.concatenate([beside, np.arange(start, len(self.sizes))])

    def evaluate(self, trees: Indices, rows: Indices) -> Floats:
        """Values on any rows: (trees, rows). A subtree that many share is computed once."""
        values, recipes = np.empty((len(trees), len(rows))), self._recipes[trees]
        calls = recipes[:, 0] >= 0
        values[~calls] = self._columns[np.ix_(trees[~calls], rows)]
        if calls.any():
            parts, where = np.unique(recipes[calls, 1:].T, return_inverse=True)
            left, right = self.evaluate(parts, rows)[where.reshape(2, -1)]
            values[calls] = self._apply(recipes[calls], left, right)
        return values

    def _apply(self, recipes: Indices, left: Floats, right: Floats) -> Floats:
        values = np.empty_like(left)
        for code, operator in enumerate(self.operators):
            own = recipes[:, 0] == code
            with np.errstate(all="ignore"):
                arguments = [left[own], right[own]][: len(operator.roles)]
                values[own] = apply(operator, arguments, "numpy")
        return values

    def _calls(self, code: int, members: Indices) -> Indices:
        """Each call of an operator whose units agree: operator, left, right, dimension."""
        operator = self.operators[code]
        kinds, kind = np.unique(self.dimensions[members], return_inverse=True)
        grid = np.indices([len(members)] * len(operator.roles)).reshape(len(operator.roles), -1)
        table = np.empty([len(kinds)] * len(operator.roles), np.intp)
        for at in np.ndindex(table.shape):
            table[at] = self._result(operator, kinds[list(at)])
        results = table[tuple(kind[grid])]
        calls = np.column_stack([np.full_like(results, code), *members[grid[[0, -1]]], results])
        return calls[results >= 0]

    def _result(self, operator: Operator, dimensions: Indices) -> int:
        unknowns = (Number(1.0, self._units[each], Role.REAL) for each in dimensions)
        try:
            return self.dimension(unit_of(operator(*unknowns), {}))
        except UnitClash:
            return -1

    def _choose_probes(self) -> Indices:
        """Rows by the seed, and the extremes, where a tree is likeliest to leave its domain."""
        shuffled = np.random.default_rng(self.problem.seed).permutation(self.problem.rows)
        columns = [self.target, *(each for each in self._columns if np.ptp(each))]
        extremes = [row for each in columns[:8] for row in (each.argmin(), each.argmax())]
        return np.array(
            list(dict.fromkeys([*shuffled[:8], *extremes, *shuffled[:PROBES]]))[:PROBES]
        )


def _keys(values: Floats, dimensions: Indices) -> NDArray[np.uint64]:
    """A hash of the first 12 digits. Equal values either side of a rounding only cost a twin."""
    bits = ((values + 0.0).view(np.uint64) + np.uint64(1 << 11)) >> np.uint64(12)
    odd = np.random.default_rng(0).integers(1 << 63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    return bits @ odd + dimensions.astype(np.uint64)
