"""Plain numbers, and when a fitted number may be exchanged for one.

The exchange must shorten the description of the rows. That is not enough: some multiple of pi lies
near any rough number. So a match as close must also be unlikely to happen by chance.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache, reduce
from itertools import count
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Number,
    Operator,
    Role,
    learned_in,
    map_numbers,
    walk,
)
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.refit import refit
from lgo_dsl.units.unit import ONE

FITTED_NATS = 7.0  # what a fitted number usually costs; no dearer number is plain
MAX_EXPONENT = 12
PI = Number(math.pi, name="pi")


class PlainNumber(NamedTuple):
    """above / below * pi^pis, or the square root of that."""

    above: int
    below: int
    pis: int
    root: bool

    @property
    def value(self) -> float:
        value = self.above / self.below * math.pi**self.pis
        return math.sqrt(value) if self.root else value

    @property
    def nats(self) -> float:
        if self == (1, 1, 0, False):
            return 0.0
        return 1 + 1.15 * math.log(self.above * self.below) + 1.2 * abs(self.pis) + 2 * self.root

    def factors(self, operators: Collection[Operator]) -> tuple[list[Expression], list[Expression]]:
        """Those above the line and those below it, as far as these operators can spell them."""
        if self.root and op.SQRT not in operators:
            return [Number(self.value)], []

        def side(whole: int, pis: int) -> list[Expression]:
            parts = list[Expression]([Number(float(whole))] * (whole > 1))
            is_power = pis > 1 and op.POWER in operators
            parts += [op.POWER(PI, Number(float(pis)))] if is_power else [PI] * pis
            return [op.SQRT(quotient(parts, []))] if self.root and parts else parts

        return side(self.above, self.pis), side(self.below, -self.pis)


def quotient(above: list[Expression], below: list[Expression]) -> Expression:
    top = reduce(op.MULTIPLY, above) if above else Number(1.0)
    return op.DIVIDE(top, reduce(op.MULTIPLY, below)) if below else top


@cache
def plain_numbers() -> dict[float, PlainNumber]:
    """Each positive plain number, by its value, in its cheapest spelling."""
    fractions = [(p, q) for p in range(1, 129) for q in range(1, 200 // p + 1) if q <= 128]
    spellings = (
        PlainNumber(p, q, pis, root)
        for p, q in fractions
        for pis in range(-2, 3)
        for root in (False, True)
    )
    cheapest: dict[float, PlainNumber] = {}
    for each in sorted((s for s in spellings if s.nats < FITTED_NATS), key=lambda s: s.nats):
        cheapest.setdefault(round(each.value, 11), each)
    return {each.value: each for each in cheapest.values()}


def nats_of(value: float) -> float:
    """What it takes to name a fixed number."""
    plain = plain_numbers().get(abs(value))
    return plain.nats if plain else FITTED_NATS if value else 0.0


@lru_cache(maxsize=4096)
def exponent_nats(exponent: float) -> float:
    if exponent == 0:
        return 0.0
    below = next((q for q in range(1, 6) if abs(exponent * q - round(exponent * q)) < 1e-9), 30)
    return 1.7 * math.log(max(abs(exponent) * below, 1)) + 2 * math.log(below) + (exponent < 0) / 5


class PlainValues(NamedTuple):
    """The values to which one fitted number may be snapped."""

    values: Floats
    nats: Floats
    densities: Floats  # how many values as plain lie in a unit interval near each
    are_exponents: bool = False


# Zero is plain in any unit, takes a term away, and is expected without evidence.
ZERO = PlainValues(np.zeros(1), np.array([-2.0]), np.zeros(1))


@cache
def plain_coefficients(is_pure: bool) -> PlainValues:
    """Unless the number is known to be pure, it may have a unit that nobody declared.

    A 1 is expected more than its rank says: it is how two like quantities are combined.
    """
    values, nats = np.array([(v, each.nats) for v, each in plain_numbers().items()]).T
    logs = np.log(values)
    counts = ((np.abs(logs - logs[:, None]) < 1.5) & (nats <= nats[:, None])).sum(axis=1)
    densities = np.where(nats > 0, counts / (3 * values), 0.1) * (1 if is_pure else 5)
    sides = [ZERO[:3], (values, nats, densities), (-values, nats, densities)]
    values, nats, densities = np.hstack(sides)
    return PlainValues(values, nats, densities)


@cache
def plain_exponents(denominators: tuple[int, ...] = (1, 2, 3, 4, 5)) -> PlainValues:
    """Whole numbers and halves are expected without evidence."""
    below = {
        p / q: q for q in denominators[::-1] for p in range(-MAX_EXPONENT * q, MAX_EXPONENT * q + 1)
    }
    # An exponent joins those of its factor's neighbours, so its size says little of its price.
    values = np.array(sorted(below))
    nats = np.array([exponent_nats(each % 1) if each else -1.0 for each in values.tolist()])
    densities = np.array([2 * (below[each] - 1) * (below[each] > 2) for each in values])
    return PlainValues(values, nats, densities, True)


def accepted_chance(problem: Problem) -> float:
    """Of a coincidence. It is larger where the user says that constants are pure numbers."""
    return 0.2 if problem.dimensionless else 0.02


def has_known_units(problem: Problem) -> bool:
    return problem.dimensionless or any(unit.dimension for unit in problem.units.values())


class Snap(NamedTuple):
    place: int
    value: float
    change: Floats  # of every number, since the first snap


def snaps(
    numbers: Floats,
    slopes: Floats,
    variance: float,
    choices: Mapping[int, PlainValues],
    chance: float,
) -> Iterator[Snap]:
    """Fix the likeliest number, let the others follow as the fit's covariance says, and repeat.

    `slopes` (numbers, rows) are weighted, and `variance` is that of a weighted residual. `chance`
    is that of a coincidence which is accepted.
    """
    scale = np.abs(slopes).max(axis=1) + 1e-300
    scale *= np.maximum(np.linalg.norm(slopes / scale[:, None], axis=1), 1)
    unit = slopes / scale[:, None]
    covariance = variance * np.linalg.inv(unit @ unit.T + 1e-13 * np.eye(len(unit)))
    now, left = numbers.copy(), dict(choices)

    def likeliest(place: int) -> tuple[float, float, int]:
        plain, deviation = left[place], np.sqrt(covariance[place, place]) / scale[place]
        distances = np.abs(plain.values - now[place])
        chances = 2 * plain.densities * np.maximum(distances, deviation)
        costs = plain.nats + (distances / deviation) ** 2 / 2
        digits = np.log((1 if plain.are_exponents else abs(now[place])) / deviation) - 0.5
        costs = np.where((chances < chance) & (costs < np.clip(digits, 3, 12)), costs, np.inf)
        return costs.min(), float(plain.values[costs.argmin()]), place

    while left and (best := min(map(likeliest, left)))[0] < np.inf:
        _, value, place = best
        follow = covariance[place] / covariance[place, place]
        now += follow * (value - now[place]) * scale[place] / scale
        covariance = covariance - np.outer(follow, covariance[place])
        del left[place]
        yield Snap(place, value, now - numbers)


@np.errstate(all="ignore")
def snapped(expression: Expression, problem: Problem) -> Expression:
    """A fitted expression with plain numbers where its rows show them, and the rest refitted."""
    names, family = count(), problem.family
    expression = map_numbers(
        expression, lambda n: replace(n, name=f"#{next(names)}") if n.role and not n.name else n
    )
    untried = _choices(expression, problem)
    while untried and math.isfinite(deviance := family.deviance(problem.predict(expression))):
        values = {number.name or "": number.value for number in learned_in(expression)}
        lowered, order = lower(expression, problem.units, problem.target_unit), list(values)
        eta, slopes = differentiate(lowered, problem.columns, order)
        root = np.sqrt(family.working(eta + 0 * family.target).weights)
        variance = family.dispersion(deviance + family.rounding_error, len(order))
        choices = {order.index(name): plain for name, plain in untried.items()}
        numbers = np.array([values[name] for name in order])
        weighted = np.array([root * slopes[name] for name in order])
        snap = next(snaps(numbers, weighted, variance, choices, accepted_chance(problem)), None)
        if snap is None:
            break
        del untried[name := order[snap.place]]
        trial = refit(_with_fixed(expression, name, snap.value, problem), problem, 8)
        worse = family.chi_squared(family.deviance(problem.predict(trial)), deviance, len(order))
        expression = trial if worse < 2 * FITTED_NATS else expression
    return map_numbers(expression, lambda n: replace(n, name=None) if "#" in (n.name or "") else n)


def _choices(expression: Expression, problem: Problem) -> dict[str, PlainValues]:
    """For each number that a search fitted, but for thresholds and steepnesses."""
    calls = (node for node in walk(expression) if isinstance(node, Call))
    exponents = [call.arguments[1] for call in calls if call.operator == op.POWER]
    plain = plain_coefficients(has_known_units(problem))
    return {
        n.name: plain_exponents() if n in exponents else plain if n.unit == ONE else ZERO
        for n in learned_in(expression)
        if n.role is Role.REAL and n.name and "#" in n.name
    }


def _with_fixed(expression: Expression, name: str, value: float, problem: Problem) -> Expression:
    def fixed(number: Number) -> Expression:
        plain = plain_numbers().get(abs(value))
        if plain is None or not plain.pis:
            return Number(value, number.unit)
        spelled = quotient(*plain.factors(problem.operators))
        return spelled if value > 0 else op.NEGATE(spelled)

    return map_numbers(expression, lambda number: fixed(number) if number.name == name else number)
