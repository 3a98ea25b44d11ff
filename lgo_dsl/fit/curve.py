"""A lowered expression on some rows, as a function of its learned numbers.

This is NumPy over many points at once: for one expression, compiling costs more than it saves.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns, Floats, compute
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Expression,
    Leaf,
    Level,
    Number,
    Variable,
    map_leaves,
    map_numbers,
    names_in,
)
from lgo_dsl.fit.structure import learned_names, shifts_in

OFFSET = 20  # standard deviations from 0, beyond which an input makes a slope mimic an intercept
ALL = slice(None)


@dataclass(frozen=True)
class Curve:
    """`points` is one point or a stack of them, and holds the values of `names`."""

    expression: Expression
    names: Sequence[str]
    columns: Columns  # of numbers alone
    rows: int

    @classmethod
    def of(cls, lowered: Expression, names: Sequence[str], columns: Columns, rows: int) -> "Curve":
        read = {}

        def leaf(node: Leaf) -> Leaf:
            if isinstance(node, Number):
                return node
            name = f"{node.name}{ANONYMOUS}{node.label}" if isinstance(node, Level) else node.name
            if name not in read:
                read[name] = compute(node, columns)
            return Variable(name)

        return cls(map_leaves(lowered, leaf), names, read, rows)

    def values(self, points: Floats, rows: Any = ALL) -> Floats:
        return self.slopes(points, (), rows)[0]

    def slopes(self, points: Floats, by: Sequence[str], rows: Any = ALL) -> tuple[Floats, Floats]:
        """The values (..., rows) and their slopes (..., by, rows)."""
        known = {name: values[rows] for name, values in self.columns.items()}
        known |= {name: points[..., index, None] for index, name in enumerate(self.names)}
        values, found = differentiate(self.expression, known, dict.fromkeys(by))
        count = len(range(self.rows)[rows]) if isinstance(rows, slice) else rows.shape[-1]
        slopes = np.empty((*points.shape[:-1], len(by), count))
        for index, name in enumerate(by):
            slopes[..., index, :] = found[name]
        return values + np.zeros((*points.shape[:-1], count)), slopes

    def part(self, expression: Expression) -> "Curve":
        return replace(self, expression=expression)

    @cached_property
    def offset_inputs(self) -> list[str]:
        """Such as calendar years and Unix times."""
        return [name for name, x in self.columns.items() if abs(x.mean()) > OFFSET * x.std() > 0]


class Centred:
    """The same curve, with the c of each c + k * x taken where the rows are, and not at x = 0."""

    def __init__(self, curve: Curve, movable: Collection[str]) -> None:
        self.curve = curve
        self._changes: list[tuple[int, Curve]] = []
        if not (offset := curve.offset_inputs):
            return
        scores = [np.abs(x - x.mean()) / x.std() for x in map(curve.columns.__getitem__, offset)]
        middle = int(np.argmin(sum(scores)))
        row = {name: Number(float(values[middle])) for name, values in curve.columns.items()}
        for name in movable:
            for shift in (each for each in shifts_in(self.curve.expression) if each.name == name):
                if {*names_in(shift.total)} & {*offset} and len(learned_names(shift.total)) > 1:
                    self._centre(name, op.DIVIDE(shift.total, Number(shift.slope)), row)

    def _centre(self, name: str, total: Expression, row: dict[str, Number]) -> None:
        def at_the_row(leaf: Leaf) -> Leaf:
            if isinstance(leaf, Number):
                return Number(0.0) if leaf.role and leaf.name == name else leaf
            return row[leaf.name]

        rest = map_leaves(total, at_the_row)
        self._changes.append((self.curve.names.index(name), self.curve.part(rest)))
        self.curve = self.curve.part(
            map_numbers(
                self.curve.expression,
                lambda n: op.SUBTRACT(n, rest) if n.role and n.name == name else n,
            )
        )

    def inward(self, points: Floats) -> Floats:
        return self._moved(points, self._changes, 1)

    def outward(self, points: Floats) -> Floats:
        return self._moved(points, self._changes[::-1], -1)

    @staticmethod
    def _moved(points: Floats, changes: list[tuple[int, Curve]], sign: int) -> Floats:
        points = points.copy()
        for index, rest in changes:
            points[..., index] += sign * rest.values(points, slice(1))[..., 0]
        return points
