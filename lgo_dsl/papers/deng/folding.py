"""From a tree in standardised space to an equation in the user's names and units."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats, apply, compute
from lgo_dsl.expression.dimensions import UnitClash, learned_units
from lgo_dsl.expression.inlining import MAX_FORMULA_NODES, inlined_size
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.thresholds import count_gates
from lgo_dsl.expression.tree import (
    Expression,
    Leaf,
    Number,
    Operator,
    Role,
    Variable,
    fold,
    map_numbers,
    substitute,
)
from lgo_dsl.papers.deng.guards import plainest_form
from lgo_dsl.papers.deng.space import Feature, Space
from lgo_dsl.units.unit import KELVIN, ONE

MADE_UP_ROWS = 2_000
MAX_STRETCH = 3


class _Line(NamedTuple):
    """(feature - origin) / step."""

    feature: Feature
    origin: float
    step: float


class _Part(NamedTuple):
    """A subtree as it is written, with its values on the probing rows."""

    expression: Expression
    values: Floats
    size: int  # with every body written out
    line: _Line | None = None


class Folder:
    """Decides each rewrite on the training rows, and on made-up ones that lie far beyond them."""

    def __init__(self, space: Space) -> None:
        self._space, self._units = space, space.problem.units
        self._columns = _probing_columns(space)
        self._rows = space.problem.rows + MADE_UP_ROWS
        self._inputs = {
            str(index): self._on_line(_Line(each, each.mean, each.deviation))
            for index, each in enumerate(space.features)
        }

    def as_bred(self, tree: Expression) -> Expression:
        """The tree node for node, with a z-score for each input, as the paper counts its gates."""
        scores = {name: part.expression for name, part in self._inputs.items()}
        return self._space.in_target_unit(substitute(tree, scores))

    def equation(self, tree: Expression) -> Expression | None:
        """None if it is too long to be a formula, or has no finite value on some row."""
        with np.errstate(all="ignore"):
            part = self._fold(map_numbers(tree, lambda n: replace(n, role=Role.REAL)), self._inputs)
        if part.size > MAX_FORMULA_NODES - 4:  # The target's unit takes four more.
            return None
        equation = self._space.in_target_unit(part.expression)
        return equation if np.isfinite(self._space.problem.loss(equation)) else None

    def _fold(self, tree: Expression, bound: Mapping[str, _Part]) -> _Part:
        def leaf(node: Leaf) -> _Part:
            if isinstance(node, Number):
                return _Part(node, np.full(self._rows, node.value), 1)
            return bound[node.name]

        return fold(tree, leaf, self._call)

    def _call(self, operator: Operator, parts: Sequence[_Part]) -> _Part:
        arguments, bound = [part.values for part in parts], operator.bind(parts)
        values = np.broadcast_to(apply(operator, arguments, "numpy"), self._rows).astype(float)
        if np.isfinite(values[0]) and (values == values[0]).all():
            return _Part(Number(float(values[0]), role=Role.REAL), values, 1)
        if line := self._line(parts, values):
            return self._on_line(line)
        if form := plainest_form(operator, arguments):
            return self._fold(form, bound)
        if operator not in op.ORDERINGS:
            for part in parts:
                if np.array_equal(part.values, values) and Role.THR not in operator.roles:
                    return part  # as for x + 0
        if Role.THR in operator.roles and any(part.line for part in parts):
            if gate := self._on_input(operator, parts, values):
                return _Part(gate, values, inlined_size(gate))
            if operator.body is not None and count_gates(operator.body):
                return self._fold(operator.body, bound)
        symbolic = operator(*(Variable(name) for name in bound))
        size = inlined_size(symbolic, {name: part.size for name, part in bound.items()})
        return _Part(operator(*(part.expression for part in parts)), values, size)

    def _line(self, parts: Sequence[_Part], values: Floats) -> _Line | None:
        """The values as a straight line in one feature. Any function of a 0 or 1 is one."""
        varying = [part for part in parts if not isinstance(part.expression, Number)]
        features = {part.line and part.line.feature for part in varying}
        if len(features) != 1 or (feature := features.pop()) is None:
            return None
        x = compute(feature.leaf, self._columns)
        near, far = sorted((x.argmin(), x.argmax()), key=lambda row: abs(values[row]))
        step = (x[far] - x[near]) / (values[far] - values[near])
        origin = x[near] - values[near] * step
        straight = np.allclose((x - origin) / step, values, rtol=1e-9, atol=0)
        return _Line(feature, float(origin), float(step)) if straight else None

    def _on_line(self, line: _Line) -> _Part:
        feature, origin, step = line
        expression = feature.scaled(feature.leaf, origin, step)
        values = (compute(feature.leaf, self._columns) - origin) / step
        return _Part(expression, values, inlined_size(expression), line)

    def _on_input(
        self, operator: Operator, parts: Sequence[_Part], values: Floats
    ) -> Expression | None:
        """The same gate on the input itself, with its threshold in the input's unit."""
        if operator.roles.count(Role.FEAT) != 1:
            return None
        twins = [each for each in self._space.problem.operators if each.twin == operator.name]
        for candidate in (each for each in (*twins, operator) if each.roles == operator.roles):
            with suppress(UnitClash):
                for form in _natural_forms(candidate, parts, complement=candidate == operator):
                    found = evaluate(form, self._columns, self._units, ONE, self._rows)
                    if np.allclose(found, values, rtol=1e-6, atol=1e-14):
                        return form
        return None


def _natural_forms(
    operator: Operator, parts: Sequence[_Part], complement: bool
) -> Iterator[Expression]:
    """What a gate on a line may equal: one on the input, its complement, or that one rescaled."""
    line = next(part.line for part in parts if part.line)
    feature, origin, step = line
    units, result = learned_units(operator, [feature.unit])
    powers = [sum(p for _, p in unit.factors) for unit in learned_units(operator, [KELVIN])[0]]
    arguments: list[Expression] = []
    for role, part, unit, power in zip(operator.roles, parts, units, powers, strict=True):
        value = float(part.values[0])
        value = origin + value * step if role is Role.THR else value * abs(step) ** float(power)
        arguments.append(feature.leaf if role is Role.FEAT else Number(value, unit, role))
    gate = operator(*arguments)
    if result == ONE:
        yield from [gate, op.SUBTRACT(Number(1.0), gate)][: 1 + complement]
    if result.dimension == feature.unit.dimension:
        yield feature.scaled(gate, origin, step)


def _probing_columns(space: Space) -> dict[str, np.ndarray]:
    """Made-up rows mix the columns' values freely, and stretch them away from their means."""
    random = np.random.default_rng(space.problem.seed)
    stretch = random.uniform(1, MAX_STRETCH, MADE_UP_ROWS)
    columns = {}
    for name, values in space.problem.columns.items():
        drawn = random.choice(values, MADE_UP_ROWS)
        if name in space.problem.units and len(np.unique(values)) > 2:
            drawn = values.mean() + stretch * (drawn - values.mean())
        columns[name] = np.concatenate([values, drawn])
    return columns
