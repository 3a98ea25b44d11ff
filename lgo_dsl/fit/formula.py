"""Fitting the learned numbers of a given expression, with no need of starting values."""

from dataclasses import replace

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.probing import step_limit, step_of
from lgo_dsl.expression.tree import Call, Expression, Number, Role, replace_nodes, walk
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.canonical import canonical
from lgo_dsl.fit.cuts import softened
from lgo_dsl.fit.exploring import SAME, Explorer
from lgo_dsl.fit.levels import Levelled
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.refit import settled, with_steps_placed
from lgo_dsl.fit.system import System

EXPLORED_ROWS = 2_000
FEW_LEVELS = 30  # which can each afford a search for their own starts
WORTH_A_WIDTH = 4  # in chi-squared


def fit_formula(problem: Problem, formula: System) -> System:
    """Each learned number's value is a hint, or NaN where there is none."""
    if not formula.parameters:
        return formula
    fitted = fit_numbers(problem, formula)
    if np.isfinite(problem.loss(fitted.equation)):
        family = problem.family.refitted(problem.predict(fitted.equation))
        fitted = _sharpened(replace(problem, family=family), fitted)
    return settled(fitted, problem)


@np.errstate(all="ignore")
def fit_numbers(problem: Problem, formula: System) -> System:
    """The same tree at the best minimum that is found."""
    lowered, sample = (
        lower(formula.equation, problem.units, problem.target_unit),
        problem.sample(EXPLORED_ROWS),
    )

    def on(rows: Problem, expression: Expression) -> Adjustable:
        return Adjustable(formula, expression, rows.columns, rows.family)

    # A step has no slope, so its threshold is first found with a soft gate in its place.
    soft, whole = softened(lowered, problem.columns, 0.1), on(problem, lowered)
    explorer = Explorer(on(problem, soft), on(sample, soft), problem)
    points = explorer.finalists()
    points = np.r_[explorer.hinted(), points]
    if soft != lowered:
        points = on(sample, softened(lowered, problem.columns, 0.02)).fit(points, 30).points
        points = np.array([with_steps_placed(formula.at(each), problem).point for each in points])
        points = np.r_[points, [formula.point]]
    points, losses, _ = whole.fit(points, 300)
    # Among equal fits the first wins, so that rounding error does not choose.
    best = np.argmax(problem.family.chi_squared(losses, losses.min()) <= SAME)
    if not np.isfinite(losses[best]):
        return formula.at(np.nan_to_num(points[best]))
    return formula.at(canonical(whole, points[best]))


@np.errstate(all="ignore")
def fit_per_level(problem: Problem, formula: System) -> Expression:
    """It starts from one curve for all rows, and where the levels are few, from each one's own."""
    pooled = fit_numbers(problem, formula)
    fit = Levelled(pooled, problem)
    shared, own = pooled.point[~fit.is_own], pooled.point[fit.is_own]
    starts = [(shared, np.tile(own, (len(fit.labels), 1)))]
    if len(fit.labels) <= FEW_LEVELS and Adjustable.of(pooled, problem).nonlinear:
        labels = problem.columns[fit.category]
        parts = [problem.take(np.flatnonzero(labels == each)) for each in fit.labels]
        alone = np.array(
            [
                fit_numbers(p, formula).point if p.rows > len(formula.names) else pooled.point
                for p in parts
            ]
        )
        starts.append((np.median(alone[:, ~fit.is_own], axis=0), alone[:, fit.is_own]))
    fits = [fit.fit(*each) for each in starts]
    shared, table = min(fits, key=lambda each: fit.losses(*each).sum())
    # A level that is stuck in a poor minimum may do better from where the others have gone.
    other = fit.fit(shared, np.tile(np.median(table, axis=0), (len(table), 1)))
    is_better = fit.losses(*other) < fit.losses(shared, table) * (1 - 1e-3)
    shared, table = fit.fit(shared, np.where(is_better[:, None], other[1], table))
    for _ in range(3 * bool(problem.family.link)):
        fit.family = fit.family.unpenalised.refitted(fit.slopes(shared, table)[0])
        shared, table = fit.fit(shared, table)
    return fit.equation(shared, table)


def _sharpened(problem: Problem, fitted: System) -> System:
    """Write as a step each gate whose width, left to the fit, the data cannot tell from zero."""
    family = problem.family
    variance = family.null_deviance / family.count
    for position in reversed(range(len(_free_gates(fitted.equation)))):
        gate, loss = _free_gates(fitted.equation)[position], problem.loss(fitted.equation)
        step, limit = step_of(gate), step_limit(gate.operator)
        if limit and limit.keeps_magnitude:
            step = op.MULTIPLY(step.arguments[0], step)
        trial = System.of(replace_nodes(fitted.equation, {gate: step}), fitted.parameters)
        if problem.loss(trial.equation) <= 1.5 * loss + 1e-2 * variance:
            trial = with_steps_placed(trial, problem)
            slack = WORTH_A_WIDTH * family.dispersion(loss * family.count) / family.count
            if problem.loss(trial.equation) <= loss + slack + 1e-12 * variance:
                fitted = trial
    return fitted


def _free_gates(expression: Expression) -> list[Call]:
    calls = (node for node in walk(expression) if isinstance(node, Call))
    return [
        call
        for call in calls
        if step_limit(call.operator)
        and any(
            isinstance(a, Number) and a.role is Role.POS and a.is_anonymous for a in call.arguments
        )
    ]
