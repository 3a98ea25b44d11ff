"""What each hole must equal on each row, which is a target that any search can take.

That depends on the params and on the other holes. So they are first fitted together with a
flexible curve in each hole, which is of no use as an equation but leaves little for them to absorb.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, combinations_with_replacement, islice
from typing import Any

import numpy as np
import scipy

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate, lower
from lgo_dsl.expression.tree import ANONYMOUS, Expression, Hole, Number, Role, Variable, substitute
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.refit import with_steps_placed
from lgo_dsl.fit.system import System
from lgo_dsl.search.holes.drafts import Draft
from lgo_dsl.search.scaling import leaves_of
from lgo_dsl.units.unit import ONE

MOST_TERMS, ROWS_A_TERM, MAX_DEGREE = 56, 6, 10
NEWTON_STEPS = 40
LEAST_SAY = 0.01  # of the mean slope: a row that hardly feels a hole says nothing of it


def problem_of_hole(
    problem: Problem, hole: Hole, values: Floats, rows: Any = slice(None), precisions: Any = 1.0
) -> Problem:
    """The listed inputs that vary on these rows, with the hole's values as the target."""
    listed = {name: problem.columns[name][rows] for name in hole.inputs}
    columns = {name: each for name, each in listed.items() if (each != each[:1]).any()}
    units = {name: problem.units[name] for name in columns if name in problem.units}
    family = Gaussian(values[rows], problem.family.weights[rows], precisions)
    whole = replace(problem, constraints=())  # They are of the whole formula.
    return replace(whole, columns=columns, units=units, family=family, target_unit=hole.unit)


class Frame:
    """The formula as a function of its params, and of each hole's value on each row."""

    def __init__(self, draft: Draft, holes: Sequence[Hole], problem: Problem) -> None:
        self._problem, self._holes, self._declared = problem, holes, draft.declared
        units = {**problem.units, **{hole.name: hole.unit for hole in holes}}
        self._lowered = lower(draft.frame, units, problem.target_unit)
        own = System.of(self._lowered)
        self.params = dict(zip(own.names, own.point.tolist(), strict=True))
        self._columns = dict(problem.columns)
        for hole in holes:
            rows = problem.columns, problem.units, hole.unit, problem.rows
            self._columns[hole.name] = evaluate(draft.fillings[hole.name], *rows)

    def loosen(self) -> None:
        """Fit the params, with a polynomial of its inputs added to each hole."""
        problem, columns = self._problem, dict(self._columns)
        rows = int(min(problem.family.informative_count, problem.rows))
        most = min(MOST_TERMS, rows // (ROWS_A_TERM * len(self._holes)))
        curves: dict[str, Expression] = {}
        for hole in self._holes:
            terms: list[Expression] = [Variable(hole.name)]
            for column in _polynomials(problem_of_hole(problem, hole, problem.target), most).T:
                columns[name := f"{hole.name}{ANONYMOUS}{len(terms)}"] = column
                terms.append(op.MULTIPLY(Number(0.0, ONE, Role.REAL, f"{name}'"), Variable(name)))
            curves[hole.name] = op.total(*terms)
        plain = replace(
            problem, columns=columns, units=dict.fromkeys(columns, ONE), target_unit=ONE
        )
        system = System.of(substitute(self._lowered, curves), self._declared)
        system = with_steps_placed(system, plain, 40)
        values = dict(zip(system.names, system.point.tolist(), strict=True))
        self.params = {name: values[name] for name in self.params}
        self._columns |= {name: differentiate(x, columns | values)[0] for name, x in curves.items()}

    def target_of(self, hole: Hole) -> Problem | None:
        """The formula solved for this hole. A row that feels the hole more is more precise."""
        problem, start = self._problem, self._columns[hole.name]
        fitted, slope = self._with(hole, start)
        weights, residual = problem.family.working(fitted)
        say = np.abs(slope) > LEAST_SAY * np.abs(slope).mean()
        values, solved = start + residual / slope, say
        if not problem.family.link:  # A working response is too noisy to be inverted.
            roots, found = self._roots(hole, start)
            if 2 * (say & found).sum() >= say.sum():  # not so where a gate must give exactly 0 or 1
                values, solved = roots, say & found
                slope = np.minimum(np.abs(slope), np.abs(self._with(hole, roots)[1]))
        precisions = weights / problem.family.weights * (slope / np.abs(slope).max()) ** 2
        solved = solved & np.isfinite(values) & (precisions > 0)
        if solved.sum() <= 3:
            return None
        precisions = precisions[solved] / precisions[solved].mean()
        return problem_of_hole(problem, hole, values, solved, precisions)

    def _roots(self, hole: Hole, values: Floats) -> tuple[Floats, Any]:
        """By Newton's method on each row, and whether it got there."""
        target, reach = self._problem.target, np.ones(len(values))
        fitted, slope = self._with(hole, values)
        for _ in range(NEWTON_STEPS):
            trial = values + reach * (target - fitted) / slope
            there = self._with(hole, trial)
            better = np.abs(there[0] - target) < np.abs(fitted - target)
            values, fitted, slope = np.where(better, (trial, *there), (values, fitted, slope))
            reach = np.where(better, 1, reach / 2)
        return values, np.abs(fitted - target) <= 1e-9 * target.std()

    def _with(self, hole: Hole, values: Floats) -> tuple[Floats, Floats]:
        """The formula's value with these in the hole, and its slope by them."""
        known = {**self._columns, **self.params, hole.name: values}
        fitted, slopes = differentiate(self._lowered, known, [hole.name])
        return fitted, slopes[hole.name] + np.zeros(len(values))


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
    return scipy.linalg.orth(np.transpose(monomials), 1e-10) * np.sqrt(problem.rows)
