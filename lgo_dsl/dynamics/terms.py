"""The terms that a rate may be a sum of, with their values along the trajectories."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from lgo_dsl.dynamics.factors import Factors, RateFactor, quotient
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import UnitClash, unit_of
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Expression,
    Number,
    Role,
    learned_in,
    map_numbers,
    walk,
)
from lgo_dsl.fit.curve import Curve
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import Parameter, System
from lgo_dsl.units.unit import Unit

MOST_ENTRIES = 5_000  # the cheapest
LARGEST = 1e70  # of a factor, so that the square of a term cannot overflow
CONSTANT_NATS = 1.0
INNER_PRODUCT_NATS = 1.0  # for a shape with numbers, of which there are many, times a product


class RateTerm(NamedTuple):
    """Of two factors, by their places in the library."""

    product: int
    shape: int


class _Evaluated(NamedTuple):
    factor: RateFactor
    unit: Unit
    curve: Curve
    grid: Floats  # (points, numbers)
    values: Floats  # (points, nodes)


class RateLibrary:
    """Its entries are the terms at each point of their grids. `problem` has the nodes as rows."""

    def __init__(self, problem: Problem, number_nats: float) -> None:
        self._problem, self._number_nats, factors = problem, number_nats, Factors(problem)
        self._products = [*filter(None, map(self._evaluated, factors.products()))]
        self._shapes = [*filter(None, map(self._evaluated, factors.shapes()))]
        self.nats = cache(self._nats)
        self.terms, self.points = list[RateTerm](), list[Floats]()
        every = [
            RateTerm(product, shape)
            for shape in range(len(self._shapes))
            for product, each in enumerate(self._products)
            if not shape or (each.factor.degree in (0, 1, 2) and not each.factor.below)
        ]
        for term in filter(self._is_allowed, sorted(every, key=self.nats)):
            grid = self._shapes[term.shape].grid
            if len(self.terms) + len(grid) <= MOST_ENTRIES:
                self.terms += [term] * len(grid)
                self.points += list(grid)

    def entries(self) -> Floats:
        """(nodes, entries)."""
        parts = (
            self._products[term.product].values * self._shapes[term.shape].values
            for term in dict.fromkeys(self.terms)
        )
        return np.concatenate([np.empty((0, self._problem.rows)), *parts]).T

    def polynomial(self, degree: int) -> list[RateTerm]:
        degrees = [each.factor.degree for each in self._products]
        plain = (t for t in self.terms if not t.shape and degrees[t.product] is not None)
        return [term for term in plain if (degrees[term.product] or 0) <= degree]

    def form_nats(self, term: RateTerm) -> float:
        product, shape = self._products[term.product].factor, self._shapes[term.shape].factor
        nats = product.nats + shape.nats + INNER_PRODUCT_NATS * bool(shape.inner and term.product)
        return nats or CONSTANT_NATS

    def bounds(self, term: RateTerm) -> list[tuple[float, float]]:
        return [each.bounds for each in self._shapes[term.shape].factor.inner.values()]

    def slopes(self, term: RateTerm, point: Floats) -> tuple[Floats, Floats]:
        """Its values at the nodes, and their slopes (numbers, nodes)."""
        product, shape = self._products[term.product].values[0], self._shapes[term.shape]
        if not len(point):
            return product * shape.values[0], np.empty((0, len(product)))
        values, slopes = shape.curve.slopes(point, shape.curve.names)
        return product * values, product * slopes

    def written(
        self, terms: Sequence[RateTerm], points: Sequence[Floats], coefficients: Floats, stem: str
    ) -> System:
        """The sum, with `stem` in the name of each number."""
        parts, parameters, target = [], [], self._problem.target_unit
        for index, (term, point) in enumerate(zip(terms, points, strict=True)):
            product, shape = self._products[term.product], self._shapes[term.shape]
            name, inner = f"{stem}{ANONYMOUS}{index}{ANONYMOUS}", shape.factor.inner
            values = dict(zip(inner, point.tolist(), strict=True))
            coefficient = Number(
                float(coefficients[index]), target / self._unit(term), Role.REAL, ""
            )
            whole = quotient(
                [coefficient, *product.factor.above, *shape.factor.above],
                [*product.factor.below, *shape.factor.below],
            )
            parts.append(_renamed(whole, name, values))
            parameters += [Parameter(name + key, bounds=each.bounds) for key, each in inner.items()]
        return System.of(op.total(*parts) if parts else Number(0.0, target), parameters)

    def _unit(self, term: RateTerm) -> Unit:
        return self._products[term.product].unit * self._shapes[term.shape].unit

    def _nats(self, term: RateTerm) -> float:
        """With its numbers."""
        return self.form_nats(term) + (1 + len(self.bounds(term))) * self._number_nats

    def _is_allowed(self, term: RateTerm) -> bool:
        product, shape = self._products[term.product].factor, self._shapes[term.shape].factor
        if shape.owns and shape.owns in walk(product.expression):
            return False
        if not self._problem.dimensionless:
            return True
        units = [each.unit for each in learned_in(shape.expression)]
        return not any(u.dimension for u in (*units, self._problem.target_unit / self._unit(term)))

    @np.errstate(all="ignore")
    def _evaluated(self, factor: RateFactor) -> _Evaluated | None:
        """At those points of its grid where it has a value on every node."""
        problem, expression, grid = self._problem, factor.expression, factor.grid
        try:
            unit = unit_of(expression, problem.units)
        except UnitClash:
            return None
        lowered = lower(expression, problem.units, unit)
        curve = Curve.of(lowered, list(factor.inner), problem.columns, problem.rows)
        values = curve.values(grid)
        if not (is_sound := np.abs(values).max(axis=1) < LARGEST).any():
            return None
        return _Evaluated(factor, unit, curve, grid[is_sound], values[is_sound])


def _renamed(term: Expression, stem: str, values: dict[str, float]) -> Expression:
    def renamed(number: Number) -> Number:
        name = number.name or ""
        return replace(number, value=values.get(name, number.value), name=stem + name)

    return map_numbers(term, lambda number: renamed(number) if number.role else number)
