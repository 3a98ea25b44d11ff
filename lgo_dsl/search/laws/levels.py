"""Categories in a law: a factor for each level, or an offset.

The effects are estimated beside a smooth function of the numeric inputs, and taken off the target.
The law is searched for in what is left, and then fitted together with them.
"""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, Level, Number, Operator, Role
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.families.regression import regress
from lgo_dsl.fit.problem import Problem
from lgo_dsl.units.unit import ONE, Unit

EVIDENCE = 8.0  # the chi-squared that a category must gain, and 2 more for each of its levels
LEVEL_NODES = 6


class LevelEffects(NamedTuple):
    """The law is `operator(law, expression)`."""

    operator: Operator
    expression: Expression

    def removed_from(self, problem: Problem) -> Problem:
        family, is_factor = problem.family, self.operator == op.MULTIPLY
        unit = ONE if is_factor else _offset_unit(problem)
        effects = evaluate(self.expression, problem.columns, problem.units, unit, problem.rows)
        target = family.target / effects if is_factor else family.target - effects
        precisions = family.prior_weights / family.weights * (effects**2 if is_factor else 1)
        return replace(problem, family=Gaussian(target, family.weights, precisions))


def level_effects(problem: Problem, names: list[str]) -> list[LevelEffects]:
    """As factors and as offsets, the better fit first; none if no category has an effect."""
    most = min(problem.rows / 3, problem.max_size / LEVEL_NODES - 2)
    categories = []
    for name in (each for each in problem.columns if each not in problem.units):
        labels, counts = np.unique(problem.columns[name], return_counts=True)
        if 1 < len(labels) <= most:  # The commonest level is the reference.
            categories.append([Level(name, str(x)) for x in np.delete(labels, counts.argmax())])
    if not categories or not {op.ADD, op.MULTIPLY} <= {*problem.operators}:
        return []
    smooth, ways = _polynomials(problem, names), []
    signs, unit = np.sign(problem.target), problem.target_unit
    if abs(signs.mean()) > 0.7 and not unit.offset:
        ways.append(op.MULTIPLY)
    if not (problem.dimensionless and unit.dimension):
        ways.append(op.ADD)
    found = (_estimated(problem, way, smooth, categories) for way in ways)
    ranked = [effects for _, effects in sorted(found, key=lambda each: each[0])]
    return [each for each in ranked if each] if ranked and ranked[0] else []


def _estimated(
    problem: Problem, operator: Operator, columns: Floats, categories: list[list[Level]]
) -> tuple[float, LevelEffects | None]:
    """The deviance and the effects of the categories that matter. Factors add in logarithms."""
    family, is_factor = problem.family, operator == op.MULTIPLY
    sign = np.sign(np.median(family.target))
    if is_factor:
        sizes = np.maximum(sign * family.target, 1e-300)
        precisions = family.prior_weights / family.weights * sizes**2
        family = Gaussian(np.log(sizes), family.weights, precisions)
    fit, first, kept = regress(family, columns), len(columns), list[list[Level]]()
    for levels in categories:
        wider = np.vstack([columns, [compute(each, problem.columns) for each in levels]])
        trial = regress(family, wider)
        gain = family.chi_squared(fit.deviance, trial.deviance, len(wider))
        if gain > EVIDENCE + 2 * len(levels):
            fit, columns, kept = trial, wider, [*kept, levels]
    deviance = problem.family.deviance(sign * np.exp(fit.fitted) if is_factor else fit.fitted)
    values = iter((np.expm1(fit.coefficients) if is_factor else fit.coefficients)[first:].tolist())
    unit, one = (ONE, [Number(1.0)]) if is_factor else (_offset_unit(problem), [])
    sums = [
        op.total(*one, *(op.MULTIPLY(Number(next(values), unit, Role.REAL), x) for x in levels))
        for levels in kept
    ]
    return deviance, LevelEffects(operator, reduce(operator, sums)) if sums else None


def _polynomials(problem: Problem, names: list[str]) -> Floats:
    """A constant, and powers of each input or its logarithm, as many as the rows can spare."""
    rows = [np.ones(problem.rows)]
    for values in (problem.columns[name] for name in names):
        values = np.log(values) if values.min() > 0 else values
        scaled = (values - values.mean()) / (np.ptp(values) or 1)
        rows += [scaled**k for k in range(1, 2 + min(problem.rows // (8 * len(names)), 4))]
    return np.array(rows)


def _offset_unit(problem: Problem) -> Unit:
    unit = problem.target_unit
    return unit.difference if unit.offset else unit
