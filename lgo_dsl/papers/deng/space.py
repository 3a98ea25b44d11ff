"""The standardised space in which the paper's trees live."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.tree import Expression, Level, Number, Role, Variable
from lgo_dsl.fit.problem import Problem
from lgo_dsl.units.unit import ONE, Unit

DECIMALS = 7  # so that the last bits, which a change of unit moves, cannot steer the search


class Feature(NamedTuple):
    """A numeric column or one level of a category, with its mean and standard deviation."""

    leaf: Variable | Level
    unit: Unit
    mean: float
    deviation: float

    def scaled(self, value: Expression, origin: float, step: float) -> Expression:
        """(value - origin) / step, a plain number, for a value in this feature's unit."""
        pair = value, Number(origin, self.unit, Role.REAL)
        distance = op.SUBTRACT(*(pair if step > 0 else pair[::-1]))
        return op.DIVIDE(distance, Number(abs(step), self.unit.difference, Role.REAL))


@dataclass(frozen=True)
class Space:
    """A tree reads feature i as the variable named str(i)."""

    problem: Problem
    features: tuple[Feature, ...]

    @staticmethod
    def of(problem: Problem) -> "Space":
        features = []
        for name, column in problem.columns.items():
            for leaf in [Variable(name)] if name in problem.units else _levels(name, column):
                values, unit = compute(leaf, problem.columns), problem.units.get(name, ONE)
                features.append(Feature(leaf, unit, float(values.mean()), float(values.std())))
        return Space(problem, tuple(each for each in features if each.deviation > 0))

    @property
    def inputs(self) -> list[Floats]:
        columns = self.problem.columns
        scores = ((compute(f.leaf, columns) - f.mean) / f.deviation for f in self.features)
        return [each.round(DECIMALS) for each in scores]

    @property
    def target(self) -> Floats:
        """A plain number is left as it is. With a dimension, that would depend on the unit."""
        target, unit = self.problem.target, self.problem.target_unit
        if not unit.dimension:
            return (target * unit.scale).astype(np.float32).astype(float)
        return ((target - target.mean()) / (target.std() or 1)).round(DECIMALS)

    def in_target_unit(self, expression: Expression) -> Expression:
        target, unit = self.problem.target, self.problem.target_unit
        if not unit.dimension:
            return expression
        spread = op.MULTIPLY(Number(float(target.std()), unit.difference, Role.REAL), expression)
        return op.ADD(Number(float(target.mean()), unit, Role.REAL), spread)


def _levels(name: str, column: Floats) -> list[Variable | Level]:
    """Of two levels, one says all."""
    labels = np.unique(column).tolist()
    return [Level(name, str(label)) for label in labels[len(labels) == 2 :]]
