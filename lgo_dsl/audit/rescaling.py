"""Two arguments that order the rows alike, such as a / b and 2 * b / a, and cuts between them."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lgo_dsl.audit.gates import argument_key
from lgo_dsl.audit.profile import Profile
from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.tree import (
    Expression,
    Level,
    Number,
    map_numbers,
    names_in,
    substitute,
    walk,
)
from lgo_dsl.units.unit import Unit, convert

Cut = Callable[[float], float]


class Rescaling(NamedTuple):
    there: Cut  # NaN for a cut that has no counterpart
    back: Cut
    reverses: bool


def rescaling(
    first: tuple[Expression, Unit], second: tuple[Expression, Unit], profile: Profile
) -> Rescaling | None:
    """From the first to the second, if that is a multiple of it plus a number, or of its power."""
    (one, one_unit), (other, other_unit) = first, second
    if argument_key(one) == argument_key(other):
        return Rescaling(
            lambda cut: convert(cut, one_unit, other_unit),
            lambda cut: convert(cut, other_unit, one_unit),
            False,
        )
    if (found := _relation(_written_out(one, profile), _written_out(other, profile))) is None:
        return None

    def between(change: Cut, source: Unit, target: Unit) -> Cut:
        def converted(cut: float) -> float:
            with np.errstate(all="ignore"):
                value = change(np.float64(cut * source.scale + source.offset))
            return float((value - target.offset) / target.scale)

        return converted

    return Rescaling(
        between(found.there, one_unit, other_unit),
        between(found.back, other_unit, one_unit),
        found.reverses,
    )


def _written_out(argument: Expression, profile: Profile) -> Expression:
    originals = {name: copy.value for name, copy in profile.copies.items() if copy.value}
    argument = substitute(argument, originals)
    for name, definition in reversed([*profile.lets.items()]):  # Each reads only those before it.
        argument = substitute(argument, {name: definition})
    return substitute(argument, originals)


@lru_cache(maxsize=1024)
def _relation(one: Expression, other: Expression) -> Rescaling | None:
    """In base units, found by trying both on some numbers."""
    names = sorted(names_in(one))
    has_labels = any(isinstance(node, Level) for each in (one, other) for node in walk(each))
    if names != sorted(names_in(other)) or has_labels:
        return None
    probes = dict(zip(names, np.random.default_rng(0).uniform(1, 9, (len(names), 12)), strict=True))
    x, y = (
        compute(map_numbers(each, lambda n: Number(n.value * n.unit.scale + n.unit.offset)), probes)
        for each in (one, other)
    )
    if line := _line(x, y):
        a, b = line
        return Rescaling(lambda cut: a * cut + b, lambda cut: (cut - b) / a, a < 0)
    if (x > 0).all() and (y > 0).all() and (line := _line(np.log(x), np.log(y))):
        n, c = line[0], np.exp(line[1])
        return Rescaling(lambda cut: c * cut**n, lambda cut: (cut / c) ** (1 / n), n < 0)
    return None


def _line(x: Floats, y: Floats) -> tuple[float, float] | None:
    if not (np.isfinite([x, y]).all() and np.ptp(x) and np.ptp(y)):
        return None
    slope = float((x - x.mean()) @ (y - y.mean()) / (x.var() * len(x)))
    rest = y - slope * x
    return (slope, float(rest.mean())) if np.ptp(rest) < 1e-7 * np.ptp(y) else None
