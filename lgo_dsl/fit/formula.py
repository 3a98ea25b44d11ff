"""Fitting the learned numbers of a given expression, from many starts."""

from collections.abc import Mapping
from dataclasses import replace

import jax
import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.probing import step_limit, step_of
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Call,
    Expression,
    Kernel,
    Leaf,
    Level,
    Number,
    Role,
    Variable,
    learned_in,
    map_numbers,
    operators_in,
    replace_nodes,
    walk,
)
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.cuts import place_steps, softened
from lgo_dsl.fit.evaluator import Evaluator
from lgo_dsl.fit.fitting import fit_constants
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.starts import linear_names, starting_points
from lgo_dsl.fit.tape import learned_slots

Bounds = Mapping[str, tuple[float, float]]
STARTS = 192
SURVIVORS = 8
EXPLORED_ROWS = 2_000


def _root_deviance(log_odds: jax.Array, outcome: jax.Array) -> jax.Array:
    return jax.numpy.sqrt(2 * (jax.nn.softplus(log_odds) - outcome * log_odds))


# Least squares that take this to zero are logistic regression.
_ROOT_DEVIANCE = replace(
    op.ADD,
    name="root deviance",
    kernel=Kernel(_root_deviance, _root_deviance, _root_deviance, "dimensionless"),
)
_OUTCOME = Variable(f"{ANONYMOUS}outcome")


def fit_formula(problem: Problem, formula: Expression, bounds: Bounds) -> Found:
    """Each learned number has a name, and as its value a start, or NaN where any will do."""
    if not learned_in(formula):
        return Found(formula)
    fitted = _sharpened(problem, fit_numbers(problem, formula, bounds), bounds)
    if not problem.family.link:
        return Found(fitted, params=params_of(fitted))
    if likeliest := _likeliest(problem, fitted, bounds):
        return Found(likeliest, params=params_of(likeliest))
    note = "the formula separates the classes, so its numbers are finite by a small penalty alone"
    return Found(fitted, params=params_of(fitted), notes=(note,))


def _likeliest(problem: Problem, fitted: Expression, bounds: Bounds) -> Expression | None:
    """The plain maximum of a binary likelihood, as other programs give it, if there is one."""
    rows = problem.columns, problem.units, problem.target_unit, problem.family.unpenalised
    adjustable = Adjustable(fitted, *rows)
    point, _ = adjustable.fit(adjustable.start, steps=200, bounds=limits_of(fitted, bounds))
    before, after = (np.abs(adjustable.values(each)).max() for each in (adjustable.start, point))
    return adjustable.at(point) if after < 1.5 * before + 1 else None


def params_of(fitted: Expression) -> dict[str, Number]:
    return {number.name or "": number for number in learned_in(fitted) if not number.is_anonymous}


def bounds_of(number: Number, bounds: Bounds) -> tuple[float, float]:
    """A number in a hole's filling has no bounds but those of its role."""
    return bounds.get(number.name or "", (0 if number.role is Role.POS else -np.inf, np.inf))


def limits_of(fitted: Expression, bounds: Bounds) -> tuple[Floats, Floats]:
    """The lowest and the highest value of each learned number, in the order of appearance."""
    limits = {number.name: bounds_of(number, bounds) for number in learned_in(fitted)}
    low, high = np.array(list(limits.values())).reshape(-1, 2).T
    return low, high


def fit_numbers(problem: Problem, formula: Expression, bounds: Bounds) -> Expression:
    """The same tree with its learned numbers fitted."""
    bounds = {number.name or "": bounds_of(number, bounds) for number in learned_in(formula)}
    lowered = lower(formula, problem.units, problem.target_unit)
    names = [number.name or "" for number in learned_slots(lowered)]
    low, high = np.array([bounds[name] for name in names]).T
    whole = _Fitter(problem, lowered, names)
    some = _Fitter(problem.sample(EXPLORED_ROWS), lowered, names)
    points = starting_points(problem, formula, lowered, names, low, high, STARTS)
    # A step has no slope, so its threshold is first found with a soft gate in its place.
    soft = softened(lowered, problem.columns, 0.1)
    # With the others held, the linear numbers are solved for at once, however far off they start.
    free = np.isin(names, linear_names(lowered))
    points, _ = some.fit(soft, points, 4, np.where(free, low, points), np.where(free, high, points))
    points, losses = some.fit(soft, points, 30, low, high)
    points = points[np.argsort(losses, kind="stable")[:SURVIVORS]]
    if soft != lowered:
        points, _ = some.fit(softened(lowered, problem.columns, 0.02), points, 30, low, high)
    points, losses = whole.fit(lowered, points, 500, low, high)
    for _ in range(4 if soft != lowered else 0):
        for point in points:
            placed = place_steps(_with_values(lowered, names, point), problem, bounds)
            point[:] = [placed.get(name, value) for name, value in zip(names, point, strict=True)]
        points, losses = whole.fit(lowered, points, 100, low, high)
    # Among equal fits the first wins, so that rounding error does not choose.
    best = np.argmax(losses <= losses.min() * (1 + 1e-9))
    return _with_values(formula, names, points[best])


def _sharpened(problem: Problem, fitted: Expression, bounds: Bounds) -> Expression:
    """Write as a step each gate whose width, left to the fit, the data cannot tell from zero."""
    family = problem.family
    variance = family.null_deviance / family.count
    for position in reversed(range(len(_free_gates(fitted)))):
        gate = _free_gates(fitted)[position]
        step, limit = step_of(gate), step_limit(gate.operator)
        if limit and limit.keeps_magnitude:
            step = op.MULTIPLY(step.arguments[0], step)
        trial = replace_nodes(fitted, {gate: step})
        if problem.loss(trial) <= 1.5 * problem.loss(fitted) + 1e-2 * variance:
            trial = fit_numbers(problem, trial, bounds) if learned_in(trial) else trial
            # A width must gain 4 in twice the log-likelihood to stay.
            noise = 1 if family.link else problem.loss(fitted)
            slack = 4 * noise / family.count + 1e-12 * variance
            if problem.loss(trial) <= problem.loss(fitted) + slack:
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


def _with_values(expression: Expression, names: list[str], point: Floats) -> Expression:
    values = dict(zip(names, point.tolist(), strict=True))
    return map_numbers(
        expression, lambda n: replace(n, value=values[n.name or ""]) if n.role else n
    )


class _Fitter:
    """Fits one lowered expression, or a softened form of it, from several points at once."""

    def __init__(self, problem: Problem, lowered: Expression, names: list[str]) -> None:
        leaves = dict.fromkeys(n for n in walk(lowered) if isinstance(n, Variable | Level))
        inputs: dict[Leaf, Floats] = {leaf: compute(leaf, problem.columns) for leaf in leaves}
        operators = {*operators_in(lowered), *operators_in(softened(lowered, problem.columns, 1))}
        table, target = sorted(operators, key=lambda operator: operator.name), problem.target
        self._binary = problem.family.events is not None
        if self._binary:
            table.append(_ROOT_DEVIANCE)
            inputs[_OUTCOME], target = (
                (problem.target + 0.5 / problem.rows) / (1 + 1 / problem.rows),
                np.zeros(problem.rows),
            )
        self._evaluator = Evaluator(table, inputs, target, problem.family.prior_weights, np.float64)
        self._names = names

    def fit(
        self, expression: Expression, points: Floats, steps: int, low: Floats, high: Floats
    ) -> tuple[Floats, Floats]:
        expression = _ROOT_DEVIANCE(expression, _OUTCOME) if self._binary else expression
        tapes = self._evaluator.encode([expression]).take(np.zeros(len(points), np.intp))
        slots = [self._names.index(number.name or "") for number in learned_slots(expression)]
        tapes.constants[:, : len(slots)] = points[:, slots]
        lowest, highest = (
            np.full_like(tapes.constants, -np.inf),
            np.full_like(tapes.constants, np.inf),
        )
        lowest[:, : len(slots)], highest[:, : len(slots)] = low[..., slots], high[..., slots]
        constants, losses = fit_constants(self._evaluator, tapes, steps, lowest, highest)
        fitted = points.copy()
        fitted[:, slots] = constants[:, : len(slots)]
        return fitted, losses
