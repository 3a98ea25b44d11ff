"""One equation that is nearly fitted, as a function of its numbers.

This is NumPy, because a compiled program would cost more than the few steps that are taken.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns, Floats, apply, compute
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.thresholds import thresholds_of
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Call,
    Expression,
    Leaf,
    Number,
    Operator,
    Role,
    fold,
    learned_in,
    map_numbers,
)
from lgo_dsl.families.family import Family
from lgo_dsl.families.regression import solve
from lgo_dsl.units.unit import ONE, Unit

TILE = 16_384  # rows


def thaw(expression: Expression, units: Mapping[str, Unit]) -> Expression:
    """The expression with a name for each number that was fitted, as any but a round one was.

    Equal numbers are taken to be one, as the threshold of a gate that stands twice is.
    """
    names: dict[Number, str] = {}

    def visit(node: Expression, role: Role = Role.REAL) -> Expression:
        if isinstance(node, Call):
            if node.operator == op.POWER and unit_of(node.arguments[0], units) != ONE:
                return op.POWER(visit(node.arguments[0]), node.arguments[1])
            roles = [Role.REAL if each is Role.FEAT else each for each in node.operator.roles]
            for _, index in thresholds_of(node):
                roles[index] = Role.THR
            return node.operator(*map(visit, node.arguments, roles))
        if not isinstance(node, Number) or node.name:
            return node
        twelfths = (12 * node.value * each for each in (1, math.pi, 1 / math.pi))
        if role is Role.REAL and any(abs(n - round(n)) <= 1e-9 * abs(n) < 1e-6 for n in twelfths):
            return node
        return replace(node, role=role, name=names.setdefault(node, f"{ANONYMOUS}{len(names)}"))

    return visit(expression)


class _Node(NamedTuple):
    value: Any
    moves: bool  # whether it holds a learned number
    name: str | None = None
    operator: Operator | None = None
    arguments: "tuple[_Node, ...]" = ()


class Adjustable:
    """A point holds the values of `names`, which are those of the learned numbers."""

    def __init__(
        self,
        expression: Expression,
        columns: Columns,
        units: Mapping[str, Unit],
        unit: Unit,
        family: Family,
    ) -> None:
        self._expression, self._columns, self.family = expression, columns, family
        self._lowered = lower(expression, units, unit)
        numbers = {number.name: number for number in learned_in(expression)}
        self.names, self.start = list(numbers), np.array([n.value for n in numbers.values()])
        self._positive = np.array([n.role is Role.POS for n in numbers.values()], bool)

    def at(self, point: Floats) -> Expression:
        return self._set(self._expression, point)

    def values(self, point: Floats) -> Floats:
        return compute(self._set(self._lowered, point), self._columns) + 0 * self.family.target

    def normal_equations(self, point: Floats) -> tuple[Floats, Floats]:
        """Of a step from the point, summed over tiles of rows so that memory stays small."""
        weights, residual = self.family.working(self.values(point))
        gram, pull = np.zeros((len(point), len(point))), np.zeros(len(point))
        for rows in (slice(first, first + TILE) for first in range(0, len(weights), TILE)):
            slopes = self.slopes(point, rows)
            gram += (slopes * weights[rows]) @ slopes.T
            pull += slopes @ (weights[rows] * residual[rows])
        return gram, pull

    def slopes(self, point: Floats, rows: slice = slice(None)) -> Floats:
        """(names, rows), by one sweep back from the root; 0 where a slope is not finite."""
        columns = {name: values[rows] for name, values in self._columns.items()}

        def leaf(node: Leaf) -> _Node:
            learned = isinstance(node, Number) and node.role is not None
            return _Node(np.asarray(compute(node, columns)), learned, node.name)

        def call(operator: Operator, arguments: list[_Node]) -> _Node:
            value = apply(operator, [each.value for each in arguments], "numpy")
            if operator in op.COMPARISONS or not any(each.moves for each in arguments):
                return _Node(value, False)
            return _Node(value, True, None, operator, tuple(arguments))

        slopes = np.zeros((len(self.names), len(self.family.target[rows])))
        with np.errstate(all="ignore"):
            pending: list[tuple[_Node, Any]] = [
                (fold(self._set(self._lowered, point), leaf, call), 1)
            ]
            while pending:
                node, effect = pending.pop()
                if node.moves and node.operator is None:
                    slopes[self.names.index(node.name)] += np.where(np.isfinite(effect), effect, 0)
                movers = (at for at, each in enumerate(node.arguments) if each.moves)
                pending += [(node.arguments[at], effect * _partial(node, at)) for at in movers]
        return slopes

    @np.errstate(all="ignore")  # A step that overflows has no finite loss, and is not taken.
    def fit(
        self,
        point: Floats,
        held: int | None = None,
        steps: int = 50,
        tolerance: float = 1e-9,
        bounds: tuple[Floats | float, Floats | float] = (-np.inf, np.inf),
    ) -> tuple[Floats, float]:
        """Damped Gauss-Newton, until a step gains under `tolerance` in chi-squared."""
        family, damping = self.family, 0.0
        loss = family.deviance(self.values(point))
        for _ in range(steps if self.names and np.isfinite(loss) else 0):
            gram, pull = self.normal_equations(point)
            pinned = ((point <= bounds[0]) & (pull < 0)) | ((point >= bounds[1]) & (pull > 0))
            free = ~pinned & (np.arange(len(point)) != held)
            gram, before = gram[np.ix_(free, free)], loss
            for _ in range(8):
                trial = point.copy()
                trial[free] += solve(gram + damping * np.diag(gram.diagonal()), pull[free])
                trial = np.where(self._positive, np.maximum(trial, point / 10), trial).clip(*bounds)
                if (new := family.deviance(self.values(trial))) <= loss:
                    point, loss, damping = trial, new, damping / 10
                    break
                damping = max(10 * damping, 1e-4)
            if family.chi_squared(before, loss, len(point)) < tolerance:
                break
        return point, loss

    def _set(self, expression: Expression, point: Floats) -> Expression:
        values = dict(zip(self.names, point.tolist(), strict=True))
        return map_numbers(expression, lambda n: replace(n, value=values[n.name]) if n.role else n)


def _partial(node: _Node, index: int) -> Any:
    """Exact for arithmetic, whose arguments may differ hugely; else by a central difference."""
    operator, values = node.operator, [each.value for each in node.arguments]
    assert operator is not None
    if operator in (op.ADD, op.SUBTRACT):
        return -1.0 if index and operator == op.SUBTRACT else 1.0
    if operator == op.MULTIPLY:
        return values[1 - index]
    if operator == op.DIVIDE:
        return (-node.value if index else 1) / values[1]
    is_plain = operator.kernel is not None and operator.kernel.rule == "dimensionless"
    step = 1e-6 * (np.abs(values[index]) + 1e-3 * (is_plain and operator != op.LOG))
    up, down = (
        apply(operator, [*values[:index], values[index] + by, *values[index + 1 :]], "numpy")
        for by in (step, -step)
    )
    return (up - down) / (2 * step)
