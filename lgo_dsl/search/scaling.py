"""The data as plain numbers near 1, the same whatever their units, and the way back from them.

Columns are divided by a scale and never centred, so that a product of inputs stays a product.
Columns of one dimension share a scale. Where fitted constants may have no unit, every scale is a
product of one scale for each base dimension, so a consistent expression folds back unchanged.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from math import exp

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate, lower
from lgo_dsl.expression.tree import (
    Expression,
    Level,
    Number,
    Operator,
    Variable,
    expand,
    walk,
)
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.covariance import covariance
from lgo_dsl.search.folding import Product, Rescaler
from lgo_dsl.units.unit import ONE, Dimension, Unit

NEAR_ONE = 20  # A plain number within this factor of 1 is left as it is, as an angle must be.
MAX_LEVELS = 32  # of one category: the commonest


def leaves_of(problem: Problem) -> list[Expression]:
    """Numeric inputs, the levels of categories, and consts."""
    leaves: list[Expression] = []
    for name, values in problem.columns.items():
        if name in problem.units:
            leaves.append(Variable(name))
        else:
            labels, counts = np.unique(values, return_counts=True)
            commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_LEVELS])
            leaves += [Level(name, str(label)) for label in labels[commonest]]
    return [*leaves, *problem.constants]


class Scaling:
    """A scaled expression has no units, and reads `variables`, which stand for `leaves`.

    `pieces` are expressions in the user's units, such as conditions, to serve as further leaves.
    """

    def __init__(self, problem: Problem, pieces: Sequence[Expression] = ()) -> None:
        self._problem, self.family = problem, problem.family
        self.leaves = list(dict.fromkeys([*leaves_of(problem), *pieces]))
        self.variables = [Variable(str(index)) for index in range(len(self.leaves))]
        self._units = [unit_of(leaf, problem.units).absolute for leaf in self.leaves]
        self._unit = problem.target_unit.absolute
        values = [
            evaluate(leaf, problem.columns, problem.units, unit, problem.rows) * unit.scale
            for leaf, unit in zip(self.leaves, self._units, strict=True)
        ]
        target = problem.target * problem.target_unit.scale + problem.target_unit.offset
        dimensions = [unit.dimension for unit in (*self._units, self._unit)]
        sizes = [float(np.sqrt(np.mean(each**2))) or 1.0 for each in (*values, target)]
        self._bases = _base_scales(dimensions, sizes)
        if problem.dimensionless:
            scales = [self._coherent(each).scale for each in dimensions]
        else:
            dimensions = [_kind(*each) for each in enumerate(zip(dimensions, sizes, strict=True))]
            scales = [_shared_scale(each, dimensions, sizes) for each in dimensions]
        if problem.family.link:  # Log-odds have their scale by nature, however rare the events.
            scales[-1], dimensions[-1] = 1.0, ()
        *self._scales, self._scale = scales
        *self.dimensions, self.target_dimension = dimensions
        self.columns: dict[str, Floats] = {
            variable.name: column / scale
            for variable, column, scale in zip(self.variables, values, self._scales, strict=True)
        }
        self.target: Floats = target / self._scale

    def operator(self, operator: Operator) -> Operator:
        """The operator as it acts on scaled values, which differs if its body holds a unit."""
        body = expand(operator.body) if operator.body else Number(0)
        if not any(isinstance(node, Number) and node.unit != ONE for node in walk(body)):
            return operator
        *units, result = (
            self._coherent(each.fixed.dimension)
            for each in (*covariance(operator).arguments, covariance(operator).result)
        )
        return replace(operator, body=lower(body, operator.bind(units), result))

    def to_user(self, scaled: Expression) -> Expression:
        """The same function in the user's names and units; each number has the unit it needs.

        A number takes up the scales of the data, so each is a fitted one but a fixed exponent.
        """
        known: dict[Expression, Product] = {
            variable: Product(unit.scale / scale, unit**-1, leaf)
            for variable, leaf, unit, scale in zip(
                self.variables, self.leaves, self._units, self._scales, strict=True
            )
        }

        def fixed(unit: Unit) -> Product:
            return Product(unit.absolute.scale / self._coherent(unit.dimension).scale, unit**-1)

        outer = Product(self._scale / self._unit.scale, self._unit)
        rescaler = Rescaler(known, lambda n: Product(n.value), fixed, self._problem.units)
        return rescaler.total(scaled, outer, self._problem.target_unit)

    def to_scaled(self, expression: Expression) -> Expression:
        """The inverse of `to_user`, for an expression made of `leaves`."""
        known: dict[Expression, Product] = {
            leaf: Product(scale, ONE, variable)
            for leaf, variable, scale in zip(self.leaves, self.variables, self._scales, strict=True)
        }
        rescaler = Rescaler(
            known,
            lambda number: Product(number.value * number.unit.scale + number.unit.offset),
            lambda unit: Product(self._coherent(unit.dimension).scale),
            {},
        )
        return rescaler.total(expression, Product(1 / self._scale), ONE)

    def _coherent(self, dimension: Dimension) -> Unit:
        scale = exp(sum(self._bases.get(base, 0.0) * power for base, power in dimension))
        return Unit.named(f"scaled {dimension}", scale, dimension) if dimension else ONE


def _base_scales(dimensions: list[Dimension], sizes: list[float]) -> dict[str, float]:
    """The logarithm of the scale of each base dimension that brings all sizes nearest to 1."""
    bases = sorted({base for dimension in dimensions for base, _ in dimension})
    powers = np.array([[float(dict(each).get(base, 0)) for base in bases] for each in dimensions])
    return dict(zip(bases, np.linalg.lstsq(powers, np.log(sizes))[0].tolist(), strict=True))


def _kind(index: int, column: tuple[Dimension, float]) -> Dimension:
    """A plain column far from 1 has a unit that nobody declared, so it is given a dimension."""
    dimension, size = column
    if dimension or 1 / NEAR_ONE < size < NEAR_ONE:
        return dimension
    return ((f"of column {index}", Fraction(1)),)


def _shared_scale(dimension: Dimension, dimensions: list[Dimension], sizes: list[float]) -> float:
    alike = [size for each, size in zip(dimensions, sizes, strict=True) if each == dimension]
    return exp(np.log(alike).mean()) if dimension else 1.0
