"""What terms are made of: a product of powers, and a shape of one or two inputs.

Each has a price in nats, which grows with the number of others like it.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import UnitClash, learned_units, unit_of
from lgo_dsl.expression.probing import step_limit
from lgo_dsl.expression.tree import Call, Expression, Level, Number, Operator, Role, Variable
from lgo_dsl.fit.problem import Problem
from lgo_dsl.units.unit import ONE, Unit

MOST_PRODUCTS = 400  # of one degree
MOST_PAIRED = 6  # inputs, among which shapes are also made of two
STEEPEST = 300.0  # of a gate, over its input's range: a steeper one only slows the solver
CUTS = 0.1, 0.25, 0.4, 0.55, 0.7, 0.85  # shares of an input's range


class Inner(NamedTuple):
    """A number inside a shape: where a search tries it, and how far it may then go."""

    grid: Sequence[float] | Floats
    bounds: tuple[float, float] = (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class RateFactor:
    nats: float
    above: tuple[Expression, ...] = ()
    below: tuple[Expression, ...] = ()
    inner: dict[str, Inner] = field(default_factory=dict)  # by the numbers' names
    owns: Expression | None = None  # an input whose powers would only repeat another shape
    is_paired: bool = False  # whether their grids go side by side, and are not crossed
    degree: int | None = None  # of a product with no negative power

    @property
    def expression(self) -> Expression:
        return quotient(self.above or [Number(1.0)], self.below)

    @property
    def grid(self) -> Floats:
        """(points, numbers)."""
        grids = [each.grid for each in self.inner.values()]
        return np.array([*(zip if self.is_paired else product)(*grids)], float)


def quotient(above: Sequence[Expression], below: Sequence[Expression]) -> Expression:
    whole = reduce(op.MULTIPLY, above)
    return op.DIVIDE(whole, reduce(op.MULTIPLY, below)) if below else whole


class _Input(NamedTuple):
    leaf: Expression
    unit: Unit
    values: Floats
    distinct: int


class Factors:
    """`problem` has the operators, and the inputs along the trajectories."""

    def __init__(self, problem: Problem) -> None:
        self._units, self._operators = problem.units, {*problem.operators, *problem.shape_operators}
        self._others = dict.fromkeys((*problem.operators, *problem.shape_operators))
        self._inputs: list[_Input] = []
        for name, values in problem.columns.items():
            if (unit := problem.units.get(name)) is None:
                labels, counts = np.unique(values, return_counts=True)
                for label in np.delete(labels, counts.argmax()).tolist():
                    self._inputs.append(_Input(Level(name, label), ONE, 1.0 * (values == label), 2))
                continue
            leaf = op.SUBTRACT(Variable(name), Number(0.0, unit)) if unit.offset else Variable(name)
            self._inputs.append(_Input(leaf, unit.difference, values, len(np.unique(values))))
        self._which = math.log(max(len(self._inputs), 1))

    def products(self) -> Iterator[RateFactor]:
        """The first is 1."""
        yield RateFactor(0.0, degree=0)
        count, low = len(self._inputs), [RateFactor(0.0)]
        for degree in range(1, 6 if self._has(op.MULTIPLY) else 2):
            ways = math.comb(count + degree - 1, degree)
            chosen = [(index,) * degree for index in range(count)]
            if degree == 1 or (degree <= 3 and ways <= MOST_PRODUCTS):
                chosen = [*combinations_with_replacement(range(count), degree)]
            for powers in map(Counter, chosen):
                if all(power < self._inputs[at].distinct for at, power in powers.items()):
                    above = (self._power(self._inputs[at].leaf, n) for at, n in powers.items())
                    nats = degree + math.log(ways) + max(degree - 3, 0)
                    yield (factor := RateFactor(nats, tuple(above), degree=degree))
                    low += [factor] * (degree <= 2 and len(low) < 30)
        for each, factor in product(self._inputs if self._has(op.DIVIDE) else (), low):
            reads = {each.leaf, self._power(each.leaf, 2)} & {*factor.above}
            if _keeps_sign(each.values) and not reads:
                yield RateFactor(factor.nats + 3 + self._which, factor.above, (each.leaf,))

    def shapes(self) -> Iterator[RateFactor]:
        """The first is 1."""
        yield RateFactor(0.0)
        varied = [each for each in self._inputs if each.distinct > 3]
        for each in varied:
            for shape in (*self._saturations(each), *self._functions(each), *self._gates(each)):
                yield replace(shape, nats=shape.nats + self._which)
        if len(varied) <= MOST_PAIRED:
            yield from self._of_pairs(varied)

    def _has(self, *operators: Operator) -> bool:
        return self._operators.issuperset(operators)

    def _power(self, base: Expression, power: int) -> Expression:
        if power > 1 and self._has(op.POWER):
            return op.POWER(base, Number(float(power)))
        return reduce(op.MULTIPLY, [base] * power)

    def _saturations(self, x: _Input) -> Iterator[RateFactor]:
        if not self._has(op.DIVIDE, op.ADD):
            return
        u, size, half = x.leaf, np.abs(x.values).max(), Number(1.0, x.unit, Role.POS, "K")
        inner = {"K": Inner(size * np.geomspace(0.01, 3, 10), (1e-4 * size, 30 * size))}
        square, both = self._power(u, 2), op.ADD(self._power(half, 2), self._power(u, 2))
        for above, nats in (((square,), 3.0), ((u,), 4.0), ((), 3.5)):
            yield RateFactor(nats, above, (both,), inner, u)
        if x.values.min() < 0:
            return
        yield RateFactor(1.5, (u,), (op.ADD(half, u),), inner, u)
        yield RateFactor(3.0, (), (op.ADD(half, u),), inner, u)
        if self._has(op.POWER):
            hill = op.POWER(op.DIVIDE(u, half), Number(1.0, ONE, Role.POS, "n"))
            inner = {"K": Inner(size * np.array(CUTS), inner["K"].bounds), "n": Inner([4], (1, 12))}
            for above in ((hill,), ()):
                yield RateFactor(2.5, above, (op.ADD(Number(1.0), hill),), inner, u)

    def _functions(self, x: _Input) -> Iterator[RateFactor]:
        u, extent = x.leaf, np.ptp(x.values)
        plain = op.DIVIDE(u, Number(1.0, x.unit)) if x.unit.dimension else u
        rate, centre = (
            Number(1.0, ONE / x.unit, Role.REAL, "k"),
            Number(0.0, x.unit, Role.REAL, "c"),
        )
        rates = np.geomspace(0.5, 12, 6) / extent
        for operator in (each for each in self._others if each.roles == (Role.FEAT,)):
            if operator == op.LOG:
                yield RateFactor(2.5, (operator(plain),))
            elif operator in (op.SQRT, op.ABS):
                yield RateFactor(4.0, (operator(u),), owns=u if operator == op.SQRT else None)
            elif operator not in (op.SIN, op.COS, op.SIGMOID):
                inner = {"k": Inner(np.r_[rates, -rates], (-50 / extent, 50 / extent))}
                yield RateFactor(3.0, (operator(op.MULTIPLY(rate, u)),), inner=inner)
        if self._has(op.EXP) and not x.unit.dimension:
            yield RateFactor(3.5, (op.EXP(op.NEGATE(u)),))
        yield from self._waves(x)
        if self._has(op.SIN):
            wave = op.SIN(op.MULTIPLY(rate, op.SUBTRACT(u, centre)))
            rates = np.repeat(2 * np.pi * np.arange(0.5, 12, 0.4) / extent, 3)
            centres = x.values.mean() + np.resize([0, 1, 2], len(rates)) * np.pi / 3 / rates
            inner = {"k": Inner(rates), "c": Inner(centres)}
            yield RateFactor(5.0, (wave,), inner=inner, is_paired=True)
        if self._has(op.POWER) and x.values.min() >= 0:
            power = op.POWER(plain, Number(1.0, ONE, Role.REAL, "p"))
            grid = [0.25, 0.7, 1.3, 1.7, 2.5, 3.5] + [-0.5, -1.5, -2.5] * bool(x.values.min() > 0)
            yield RateFactor(2.5, (power,), inner={"p": Inner(grid, (-6, 8))}, owns=u)

    def _waves(self, x: _Input) -> list[RateFactor]:
        """Of an angle."""
        if x.unit.dimension:
            return []
        found = [RateFactor(2.5, (each(x.leaf),)) for each in (op.SIN, op.COS) if self._has(each)]
        angles = x.values * x.unit.scale
        for above, below in ((op.SIN, op.COS), (op.COS, op.SIN)):
            if self._has(above, below, op.DIVIDE) and _keeps_sign(getattr(np, below.name)(angles)):
                found.append(RateFactor(4.5, (above(x.leaf),), (below(x.leaf),)))
        return found

    def _gates(self, x: _Input) -> Iterator[RateFactor]:
        """Of each operator that takes one input and numbers, and a kink."""
        u, low, extent = x.leaf, x.values.min(), np.ptp(x.values)
        cuts = Inner(low + extent * np.array(CUTS), (low, low + extent))
        if self._has(op.MAX, op.SUBTRACT):
            cut = Number(0.0, x.unit, Role.REAL, "c")
            for side in (op.SUBTRACT(u, cut), op.SUBTRACT(cut, u)):
                yield RateFactor(5.0, (op.MAX(side, Number(0.0)),), inner={"c": cuts})
        for operator in self._others:
            if operator.roles.count(Role.FEAT) != 1 or not 1 < len(operator.roles) <= 4:
                continue
            try:  # A gate stands on the input itself, so that its threshold is on the user's scale.
                read = u.arguments[0] if isinstance(u, Call) else u
                units = learned_units(operator, [unit_of(read, self._units)])[0]
            except UnitClash:
                continue
            grids = {
                Role.THR: cuts,
                Role.POS: _positive(operator, extent),
                Role.REAL: Inner([-1, 1]),
            }
            given = zip(operator.parameters, units, strict=True)
            arguments = (
                read if r is Role.FEAT else Number(1.0, unit, r, n) for (n, r), unit in given
            )
            inner = {name: grids[role] for name, role in operator.parameters if role in grids}
            yield RateFactor(3.0, (operator(*arguments),), inner=inner)

    def _of_pairs(self, inputs: Sequence[_Input]) -> Iterator[RateFactor]:
        for x, y in combinations(inputs, 2):
            if x.unit == y.unit and self._has(op.SUBTRACT):
                ends = (e.leaf.arguments[0] if isinstance(e.leaf, Call) else e.leaf for e in (x, y))
                gap = (
                    op.SUBTRACT(*ends)
                    if type(x.leaf) is type(y.leaf)
                    else op.SUBTRACT(x.leaf, y.leaf)
                )
                yield RateFactor(2 + 2 * self._which, (gap,))
                if self._has(op.SIN) and not x.unit.dimension:
                    yield RateFactor(3.5 + 2 * self._which, (op.SIN(gap),))
        waves = [wave for each in inputs for wave in self._waves(each)]
        for one, two in combinations_with_replacement(waves, 2):
            if not (one.below and two.below) and not {*one.above, *two.above} & {
                *one.below,
                *two.below,
            }:
                nats = one.nats + two.nats + 2 * self._which - 1
                above = (self._power(one.above[0], 2),) if one is two else one.above + two.above
                yield RateFactor(nats, above, one.below + two.below)


def _positive(operator: Operator, extent: float) -> Inner:
    """A gate's steepness or width, or else a number of any likely size."""
    if (step := step_limit(operator)) is None:
        return Inner([0.3 * extent, extent, 1 / extent, 4 / extent, 2.0])
    if step.steep > 1:
        return Inner([10 / extent, 60 / extent], (2 / extent, STEEPEST / extent))
    return Inner([extent / 10, extent / 60], (extent / STEEPEST, extent / 2))


def _keeps_sign(values: Floats) -> bool:
    return bool(values.min() > 0 or values.max() < 0)
