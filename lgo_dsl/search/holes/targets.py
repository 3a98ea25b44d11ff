"""What each hole must equal on each row, which is a target that any search can take.

That depends on the params and on the other holes. So they are first fitted together with a
flexible curve in each hole, which is of no use as an equation but leaves little for them to absorb.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations_with_replacement, islice
from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.optimize import least_squares

from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate, lower
from lgo_dsl.expression.tree import Hole, Variable, map_numbers
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.cuts import place_steps
from lgo_dsl.fit.formula import Bounds, bounds_of
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.tape import learned_slots
from lgo_dsl.search.holes.drafts import Draft
from lgo_dsl.search.scaling import leaves_of

MOST_TERMS, ROWS_A_TERM, MAX_DEGREE = 56, 6, 10
NEWTON_STEPS = 40
LEAST_SAY = 0.1  # of the mean slope: a row that hardly feels a hole says little of it


def problem_of_hole(
    problem: Problem, hole: Hole, values: Floats, rows: Any = slice(None)
) -> Problem:
    """The listed inputs that vary on these rows, with the hole's values as the target."""
    listed = {name: problem.columns[name][rows] for name in hole.inputs}
    columns = {name: each for name, each in listed.items() if (each != each[:1]).any()}
    units = {name: problem.units[name] for name in columns if name in problem.units}
    family = Gaussian(values[rows], problem.family.weights[rows])
    return replace(problem, columns=columns, units=units, family=family, target_unit=hole.unit)


class Frame:
    """The formula as a function of its params, and of each hole's value on each row."""

    def __init__(self, draft: Draft, holes: Sequence[Hole], problem: Problem) -> None:
        self._problem, self._holes = problem, holes
        units = {**problem.units, **{hole.name: hole.unit for hole in holes}}
        self._lowered = lower(draft.frame, units, problem.target_unit)
        self._open = map_numbers(self._lowered, lambda n: Variable(f"`{n.name}") if n.role else n)
        self._numbers = learned_slots(self._lowered)
        self.values: dict[str, Any] = {f"`{n.name}": n.value for n in self._numbers}
        for hole in holes:
            filling = draft.fillings[hole.name]
            own = evaluate(filling, problem.columns, problem.units, hole.unit, problem.rows)
            self.values[hole.name] = own

    @property
    def params(self) -> dict[str, float]:
        return {n.name or "": float(self.values[f"`{n.name}"]) for n in self._numbers}

    def loosen(self, bounds: Bounds) -> None:
        """Fit the params, with a polynomial of its inputs added to each hole."""
        most = min(MOST_TERMS, self._problem.rows // (ROWS_A_TERM * len(self._holes)))
        bases = {
            hole.name: _polynomials(
                problem_of_hole(self._problem, hole, self._problem.target), most
            )
            for hole in self._holes
        }
        if np.isfinite(self._misfit({})).all():
            for _ in range(3):
                self._fit(bases, bounds)
                if not self._place_steps(bounds):
                    break

    def target_of(self, hole: Hole) -> Problem | None:
        """The formula solved for this hole, on the rows that have a say in it."""
        start = values = self.values[hole.name]
        misfit, slope = self._misfit({}), self._slope(hole.name, {})
        linearised, reach = start - misfit / slope, np.ones(len(start))
        for _ in range(NEWTON_STEPS):
            trial = values - reach * misfit / self._slope(hole.name, {hole.name: values})
            better = np.abs(there := self._misfit({hole.name: trial})) < np.abs(misfit)
            values, misfit = np.where(better, trial, values), np.where(better, there, misfit)
            reach = np.where(better, 1, reach / 2)
        say = np.abs(slope) > LEAST_SAY * np.abs(slope).mean()
        solved = say & (np.abs(misfit) <= 1e-9 * self._problem.target.std())
        if 2 * solved.sum() < say.sum():  # as where a gate must give exactly 0 or 1
            values, solved = linearised, say & np.isfinite(linearised)
        return problem_of_hole(self._problem, hole, values, solved) if solved.sum() > 3 else None

    def _misfit(self, changes: Mapping[str, Any]) -> Floats:
        known = {**self._problem.columns, **self.values, **changes}
        return compute(self._open, known) - self._problem.target

    def _slope(self, name: str, changes: Mapping[str, Any]) -> Floats:
        at = changes.get(name, self.values[name])
        step = 1e-6 * (np.abs(at) + 1e-3 * np.mean(np.abs(self.values[name]))) + 1e-150
        up, down = (self._misfit({**changes, name: at + each}) for each in (step, -step))
        return np.nan_to_num((up - down) / (2 * step), posinf=0, neginf=0)

    def _fit(self, bases: Mapping[str, Floats], bounds: Bounds) -> None:
        """Each unknown is a change, in a size of its own, so that no unit has a bearing."""
        names = [*(f"`{number.name}" for number in self._numbers), *bases]
        sizes = {name: float(np.mean(np.abs(self.values[name]))) or 1.0 for name in names}
        moves = [sizes[name] * bases.get(name, np.ones(1)) for name in names]
        ends, spread = (
            np.cumsum([each.shape[-1] for each in moves]),
            self._problem.target.std() or 1,
        )
        limits = np.tile([-np.inf, np.inf], (ends[-1], 1))
        for index, (number, name) in enumerate(zip(self._numbers, names, strict=False)):
            limits[index] = (np.array(bounds_of(number, bounds)) - self.values[name]) / sizes[name]

        def moved(point: Floats) -> dict[str, Any]:
            parts = zip(names, moves, np.split(point, ends[:-1]), strict=True)
            return {name: self.values[name] + move @ part for name, move, part in parts}

        def jacobian(point: Floats) -> Floats:
            at = moved(point)
            slopes = (self._slope(name, at)[:, None] / spread for name in names)
            return np.hstack([slope * move for slope, move in zip(slopes, moves, strict=True)])

        def residuals(point: Floats) -> Floats:
            return self._misfit(moved(point)) / spread

        start = np.clip(0, *limits.T)
        self.values |= moved(least_squares(residuals, start, jacobian, limits.T, max_nfev=40).x)

    def _place_steps(self, bounds: Bounds) -> bool:
        params, columns = self.params, {**self._problem.columns, **self.values}
        current = Draft(self._lowered, {}).with_values(params).frame
        placed = place_steps(current, replace(self._problem, columns=columns), bounds)
        self.values |= {f"`{name}": value for name, value in placed.items()}
        return self.params != params


def _polynomials(problem: Problem, most: int) -> Floats:
    """Orthogonal columns of unit size that span the lowest monomials of the inputs."""
    scores = []
    for leaf in leaves_of(replace(problem, constants=())):
        unit = unit_of(leaf, problem.units).absolute
        values = evaluate(leaf, problem.columns, problem.units, unit, problem.rows)
        values = np.log(values) if 0 < 5 * values.min() < values.max() else values
        scores.append((values - values.mean()) / values.std())
    degrees = (combinations_with_replacement(scores, each) for each in range(MAX_DEGREE + 1))
    monomials = [
        np.prod([np.ones(problem.rows), *factors], axis=0)
        for factors in islice(chain.from_iterable(degrees), max(most, 1))
    ]
    return orth(np.transpose(monomials), 1e-10) * np.sqrt(problem.rows)
