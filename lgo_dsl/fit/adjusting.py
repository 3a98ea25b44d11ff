"""An equation on some rows, and the descent of its deviance from any points, in any family."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lgo_dsl.expression.compute import TILE, Columns, Floats
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import Expression
from lgo_dsl.families.family import Family
from lgo_dsl.fit.curve import ALL, Centred, Curve
from lgo_dsl.fit.minimise import Members, Minima, NormalEquations, minimise
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.projection import Projection
from lgo_dsl.fit.structure import linear_names
from lgo_dsl.fit.system import System

ROUGH = 1e-5  # the tolerance of a projection that is not exact
BATCH = 16_384  # values of one node, over points and rows, which then stay in the cache


class _Plan(NamedTuple):
    centred: Centred
    linear: list[str]
    others: list[str]  # that are not held either


class Adjustable:
    """`lowered` is the system's equation as plain arithmetic, or a smoother likeness of it."""

    def __init__(self, system: System, lowered: Expression, columns: Columns, family: Family):
        self.system, self.family, self.names = system, family, system.names
        self.start, self.limits = system.point, system.limits
        self.curve = Curve.of(lowered, self.names, columns, len(family.target))
        self._plans: dict[frozenset[str], _Plan] = {}

    @classmethod
    def of(cls, system: System, problem: Problem) -> "Adjustable":
        lowered = lower(system.equation, problem.units, problem.target_unit)
        return cls(system, lowered, problem.columns, problem.family)

    def under(self, family: Family) -> "Adjustable":
        """The same equation on the same rows."""
        other = copy(self)
        other.family = family
        return other

    @property
    def nonlinear(self) -> list[str]:
        return self._plan(()).others

    def values(self, point: Floats) -> Floats:
        return self.curve.values(point)

    def slopes(self, point: Floats, rows: slice = ALL) -> Floats:
        """(names, rows)."""
        return self.curve.slopes(point, self.names, rows)[1]

    def tiles(self) -> Iterator[slice]:
        return (slice(first, first + TILE) for first in range(0, self.curve.rows, TILE))

    @np.errstate(all="ignore")
    def deviances(self, points: Floats) -> Floats:
        """Of each point. Infinite where any row has no value."""
        (losses,) = self._batched(lambda x: (self.family.deviances(self.values(x)).sum(1),), points)
        return np.where(np.isfinite(losses), losses, np.inf)

    @np.errstate(all="ignore")
    def projected(self, points: Floats) -> tuple[Floats, Floats]:
        """The points with their linear numbers solved for, and their deviances."""
        plan = self._plan(())
        if not plan.linear:
            return points, self.deviances(points)
        solve = self._projection(plan, points[0]).solve
        solved, losses = self._batched(solve, plan.centred.inward(points))
        return plan.centred.outward(solved), np.where(np.isfinite(losses), losses, np.inf)

    @np.errstate(all="ignore")
    def fit(
        self,
        points: Floats,
        steps: int,
        held: Collection[str] = (),
        tolerance: float = 1e-12,
        negligible: float = 0.0,
        survivors: Sequence[float] = (),
    ) -> Minima:
        """The nearest minimum to each point. The first point should be the best that is known.

        The linear numbers are projected out, which straightens the valleys that the others must
        follow. Where that is not exact, all numbers then descend together.
        """
        plan, options = self._plan(held), {"negligible": negligible, "survivors": survivors}
        centred, inner = plan.centred, plan.centred.inward(points)
        if plan.linear and self.curve.rows <= TILE:
            projection = self._projection(plan, points[0])
            is_last = projection.is_exact or bool(survivors)
            rough = tolerance if is_last else max(tolerance, ROUGH)
            found = self._descend(
                projection.normal_equations, inner, plan.others, steps, tolerance=rough, **options
            )
            solved = self._batched(projection.solve, found.points)[0]
            if is_last:
                return found._replace(points=centred.outward(solved))
            inner = np.where((found.losses < self.deviances(points))[:, None], solved, inner)
        equations, free = partial(self._normal_equations, centred.curve), plan.linear + plan.others
        found = self._descend(equations, inner, free, steps, tolerance=tolerance, **options)
        return found._replace(points=centred.outward(found.points))

    def _descend(
        self,
        equations: Callable[..., Any],
        starts: Floats,
        by: list[str],
        steps: int,
        **options: Any,
    ) -> Minima:
        """`equations(points, by)` are in the numbers `by`, which alone are moved."""
        at, (low, high) = [self.names.index(name) for name in by], self.limits

        def whole(moved: Floats, members: Any) -> Floats:
            points = starts[members].copy()
            points[:, at] = moved
            return points

        def measure(moved: Floats, members: Members) -> NormalEquations:
            return NormalEquations(*self._batched(partial(equations, by=by), whole(moved, members)))

        options["negligible"] += 1e-9 * self.family.rounding_error
        options |= {"low": low[at], "high": high[at], "positive": self.system.positive[at]}
        found = minimise(measure, starts[:, at], steps, **options)
        return found._replace(points=whole(found.points, ALL))

    def _normal_equations(self, curve: Curve, points: Floats, by: list[str]) -> NormalEquations:
        whole = curve.slopes(points, by if curve.rows <= TILE else ())
        weights, pulls = self.family.curvature(whole[0]), self.family.gradient(whole[0])
        gradient: Any = 0
        curvature: Any = 0
        for rows in self.tiles():
            slopes = whole[1] if curve.rows <= TILE else curve.slopes(points, by, rows)[1]
            gradient += (slopes @ pulls[:, rows, None])[..., 0]
            curvature += (slopes * weights[..., None, rows]) @ slopes.mT
        return NormalEquations(self.family.deviances(whole[0]).sum(axis=1), gradient, curvature)

    def _plan(self, held: Collection[str]) -> _Plan:
        if (key := frozenset(held)) not in self._plans:
            free = [each for each in self.system.parameters if each.name not in key]
            signed = [each.name for each in free if not each.is_positive]
            unbounded = [e.name for e in free if e.name in signed and np.isinf(e.bounds).all()]
            centred = Centred(self.curve, unbounded)
            linear = linear_names(centred.curve.expression, signed)
            others = [each.name for each in free if each.name not in linear]
            self._plans[key] = _Plan(centred, linear, others)
        return self._plans[key]

    def _projection(self, plan: _Plan, best: Floats) -> Projection:
        family = self.family
        near = np.full(self.curve.rows, family.baseline) if family.link else family.target
        if not family.is_least_squares:
            values = self.values(best)
            near = values if family.deviance(values) < family.null_deviance else near
        return Projection(plan.centred.curve, family, plan.linear, self.limits, near)

    def _batched(self, function: Callable[[Floats], Any], points: Floats) -> list[Floats]:
        size = max(BATCH // self.curve.rows, 1)
        parts = [function(points[first : first + size]) for first in range(0, len(points), size)]
        return [np.concatenate(each) for each in zip(*parts, strict=True)]
