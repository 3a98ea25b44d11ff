"""Where the fit of a formula starts, by the part that each number plays in it.

A rate or a width takes its size from the inputs, a frequency comes from the periodogram of what is
left to explain, and a location from a row where much is left.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import Inference, UnitClash
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.thresholds import thresholds_of
from lgo_dsl.expression.tree import Call, Expression, Number, Role, learned_in, map_numbers, walk
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.curve import Curve
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.structure import shifts_in
from lgo_dsl.fit.waves import Wave, phases_of, waves_of
from lgo_dsl.units.unit import ONE, Unit

Mask = NDArray[np.bool_]


class Starts:
    def __init__(self, adjustable: Adjustable, problem: Problem) -> None:
        self._adjustable, self._curve = adjustable, adjustable.curve
        self._random = np.random.default_rng(problem.seed)
        lowered, names = self._curve.expression, adjustable.names
        self._sources = [*self._curve.columns.values(), problem.target]
        self._powers = _powers(self._curve, problem.family.link is None)
        self._cuts = _cut_values(problem, adjustable.system.equation)
        self._shifts = [s for s in shifts_in(lowered) if s.name in adjustable.nonlinear][::-1]
        self._phases = phases_of(self._curve)
        self.waves = waves_of(self._curve, self._sized(1)[0], adjustable.nonlinear)
        self._nonlinear = adjustable.nonlinear
        self._index = {name: index for index, name in enumerate(names)}

    @np.errstate(all="ignore")
    def draw(self, count: int, residual: Floats, kept: Floats | float = np.nan) -> Floats:
        """(count, names), the plainest first. Where `kept` is not NaN, its value stays."""
        random, names = self._random, self._adjustable.names
        fresh, is_drawn = np.isnan(kept + np.zeros(len(names))), np.isin(names, self._nonlinear)
        points = self._within_bounds(self._sized(count)) * is_drawn
        points = np.where(fresh, points.clip(*self._adjustable.limits), kept)

        def put(name: str, values: Floats, where: Mask | bool = True) -> None:
            index = self._index[name]
            low, high = (each[index] for each in self._adjustable.limits)
            chosen = where & fresh[index] & (low < values) & (values < high)
            points[chosen, index] = values[chosen]

        for name, values in self._cuts.items():
            shares: Floats = np.r_[0.5, random.uniform(0.02, 0.98, count - 1)]
            put(name, np.nanquantile(values, shares))
        for wave in self.waves:
            put(wave.name, wave.tuned(points, self._cycles(wave, residual, count)))
        chances = residual**2 + 0.3 * np.mean(residual**2) + 1e-300
        places = random.choice(len(chances), count, p=chances / chances.sum())
        for name, total, slope in (each for each in self._shifts if each.name not in self._cuts):
            # The locations of one component share a row, as the x and y of a peak must.
            rows = random.integers(len(chances), size=(count, 3))
            rows[:, 0] = places if not fresh.all() else random.permutation(places)
            here, one, other = self._curve.part(total).values(points, rows).T
            beside = (one - other) * random.normal(0, 3, count) * (random.random(count) < 0.3)
            placed = points[:, self._index[name]] - (here + beside) / slope
            put(name, placed, (np.arange(count) % 3 > 0) | (name in self._phases))
        return points

    def _sized(self, count: int) -> Floats:
        """Each input's size is its mean, its spread, or its value on some row."""
        random, sizes = self._random, []
        for values in self._sources:
            typical = np.abs(values).mean() or 1.0
            options = typical, values.std(), np.abs(random.choice(values, count))
            chosen = np.choose(np.r_[0, random.choice([0, 1, 1, 2], count - 1)], options)
            sizes.append(np.log10(np.where(chosen > 0, chosen, typical)))
        shape = count, len(self._powers)
        reach = np.where(np.arange(count) % 2, 2, 0.75)[:, None]  # Half of them range widely.
        decades, signs = reach * random.uniform(-1, 1, shape), np.sign(random.random(shape) - 0.35)
        decades[0], signs[0] = 0, 1
        signs[:, self._adjustable.limits[0] >= 0] = 1
        scales = (self._powers @ np.array(sizes)).T + decades
        return np.asarray(signs * 10 ** scales.clip(-300, 300), float)

    def _within_bounds(self, points: Floats) -> Floats:
        low, high = self._adjustable.limits
        share = self._random.uniform(0.01, 0.99, points.shape)
        one_sided = np.where(np.isfinite(low), low + np.abs(points), high - np.abs(points))
        inside = np.where(np.isfinite(high - low), low + share * (high - low), one_sided)
        anywhere = np.isfinite(high - low) & (np.arange(len(points)) % 4 == 3)[:, None]
        return np.where((points <= low) | (points >= high) | anywhere, inside, points)

    def _cycles(self, wave: Wave, residual: Floats, count: int) -> Floats:
        """Mostly the periodogram's peaks. A sin² shows its harmonic, and a wave that is multiplied
        by another shows only in the squares."""
        random, ranks = self._random, np.r_[0, self._random.geometric(0.3, count - 1) - 1]
        own, squared = (
            wave.peaks(each - each.mean()).take(ranks, mode="clip")
            for each in (residual, residual**2)
        )
        anywhere = np.exp(random.uniform(np.log(0.1), np.log(wave.most_cycles), count))
        options = own, own / 2, squared / 2, anywhere
        return np.choose(np.r_[0, random.choice([0, 0, 0, 0, 1, 2, 3], count - 1)], options)


class _Lenient(Inference):
    def equate(self, found: Unit, wanted: Unit) -> None:
        with suppress(UnitClash):
            super().equate(found, wanted)


def _powers(curve: Curve, is_measured: bool) -> Floats:
    """(names, inputs and the target): each number's unit, if every column had one of its own."""
    bases = [f"column {index}" for index in range(len(curve.columns) + 1)]
    *inputs, target = (Unit.base(base, base) for base in bases)
    inference = _Lenient()
    unknown = {name: inference.unknown() for name in curve.names}
    marked = map_numbers(
        curve.expression, lambda n: replace(n, unit=unknown[n.name or ""]) if n.role else n
    )
    found = inference.infer(marked, dict(zip(curve.columns, inputs, strict=True))).unit
    inference.equate(found, target if is_measured else ONE)
    dimensions = (dict(inference.settle(unit).dimension) for unit in unknown.values())
    return np.array([[float(each.get(base, 0)) for base in bases] for each in dimensions])


def _cut_values(problem: Problem, formula: Expression) -> dict[str, Floats]:
    """For each Thr, the values of what it stands on."""
    values: dict[str, Floats] = {}
    for call in (node for node in walk(formula) if isinstance(node, Call)):
        for argument, index in thresholds_of(call):
            cut = call.arguments[index]
            if isinstance(cut, Number) and cut.role is Role.THR and not learned_in(argument):
                found = evaluate(argument, problem.columns, problem.units, cut.unit, problem.rows)
                values |= {cut.name or "": found} if np.isfinite(found).any() else {}
    return values
