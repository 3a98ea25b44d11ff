"""What one regression explains: the whole target, seen through some inverse, or a part of a law."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Role
from lgo_dsl.search.laws.fitting import Rows, Values, finite
from lgo_dsl.search.laws.forms import (
    Base,
    NumericOperator,
    Term,
    alone,
    is_sum,
    replaced,
    slots,
    terms_in,
)


class Subproblem(NamedTuple):
    """With a part p, the law's weighted error is about residual + slope * (value - p)."""

    value: Floats
    slope: Floats
    residual: Floats
    outside: Floats  # the slopes of the fitted numbers elsewhere in the law
    dimension: Floats
    law_with: Callable[[Term], Term]

    @property
    def goal(self) -> Floats:
        return finite(self.residual + self.slope * self.value)


class Proposal(NamedTuple):
    """A forecast of a law's error and price. Few are ever built."""

    error: float
    price: float
    build: Callable[[], Iterator[Term]]


def whole(rows: Rows) -> Subproblem:
    zeros, dimension = np.zeros(rows.count), rows.quantities.target_dimension
    return Subproblem(
        rows.target, rows.weight, zeros, np.zeros((0, rows.count)), dimension, lambda t: t
    )


def under_powers(rows: Rows) -> Iterator[Subproblem]:
    """The target as a reciprocal or a root of something."""
    plain, sign = whole(rows), float(np.sign(rows.target.sum()))
    size = sign * rows.target

    def raised(exponent: float, term: Term) -> Term:
        return alone(Base((term,)), exponent)._replace(coefficient=sign)

    for exponent in (-1.0, *rows.quantities.roots) if np.mean(size > 0) > 0.7 else ():
        value = finite(size ** (1 / exponent))
        slope = finite(rows.weight * exponent * size / value) * (size > 0)
        dimension, law_with = plain.dimension / exponent, partial(raised, exponent)
        yield plain._replace(value=value, slope=slope, dimension=dimension, law_with=law_with)


def under_functions(rows: Rows, functions: Sequence[NumericOperator]) -> Iterator[Subproblem]:
    """A dimensionless target as each monotonic function that spans it, inverted by a table."""
    plain, grid = whole(rows), np.linspace(-8, 8, 16_001)

    def applied(function: NumericOperator, term: Term) -> Term:
        return alone(Base((term,), function))

    for function in () if plain.dimension.any() else functions:
        if function.operator.roles != (Role.FEAT,):
            continue
        image = function.compute(grid)
        points, image = grid[np.isfinite(image)], image[np.isfinite(image)]
        if len(image) < 2 or abs(np.sign(np.diff(image)).mean()) < 1:
            continue
        inside, order = (rows.target > image.min()) & (rows.target < image.max()), image.argsort()
        if inside.mean() > 0.95:
            value = np.interp(rows.target, image[order], points[order])
            slope = np.interp(value, points, np.gradient(image, points)) * rows.weight * inside
            yield plain._replace(value=value, slope=slope, law_with=partial(applied, function))


def parts_of(rows: Rows, law: Term) -> Iterator[tuple[Subproblem, Term | Base, Term | Base | None]]:
    """Each term and sum of a law that may change, with what holds it."""
    values = Values()
    residual = rows.residual(law, values)
    columns = rows.jacobian(law, values, rows.weight)

    def law_with(part: Term | Base, new: Term) -> Term:
        return replaced(law, part, new if isinstance(part, Term) else Base((new,)))

    for part, slope, parent in rows.places(law, values, rows.weight):
        if _may_change(part, parent):
            term = part if isinstance(part, Term) else alone(part)
            inside = set(map(id, terms_in(term)))
            # The coefficient before a sum does nothing that the sum's own cannot.
            outside = [
                id(each) not in inside and (each is not parent or power is not None)
                for each, power in slots(law)
            ]
            dimension, put = rows.quantities.dimension(term), partial(law_with, part)
            subproblem = Subproblem(
                values[id(part)], finite(slope), residual, columns[outside], dimension, put
            )
            yield subproblem, part, parent


def _may_change(part: Term | Base, parent: Term | Base | None) -> bool:
    """An operator's learned argument may not, nor a group under a fitted exponent."""
    if isinstance(part, Base):
        return is_sum(part)
    if not isinstance(parent, Base) or not parent.function:
        return not isinstance(parent, Base) or is_sum(parent)
    roles = zip(parent.function.operator.roles, parent.terms, strict=True)
    return any(each is part and role is Role.FEAT for role, each in roles)
