"""Rules on so few of a large table's rows that the sample which was searched could not show them.

A box of conditions is narrowed on all rows' residuals, one side at a time.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.probing import connective, step_limit
from lgo_dsl.expression.terms import signed_terms, sum_of
from lgo_dsl.expression.tree import Expression, Level, Number, Role, Variable
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.refit import refit
from lgo_dsl.search.gates.search import SEARCHED_ROWS, gates_apply
from lgo_dsl.search.large import SAMPLED_ROWS, STEPS
from lgo_dsl.select.criterion import choose, is_exact
from lgo_dsl.units.unit import ONE

MOST_RULES, MOST_CONDITIONS = 3, 3
LARGEST_SHARE = 0.01  # A commoner rule had a hundred rows in the sample.
DOUBTFUL_SHARE = 0.002  # A rarer one had under twenty.
FEWEST_UNITS = 25  # rows, or groups: fewer are outliers
CLEAR = 40.0  # in chi-squared, beyond the best that chance gives among millions of boxes
LEAST_EFFECT = 1.0  # in standard deviations of the noise, or on the scale of a link


class _Side(NamedTuple):
    gain: float
    condition: Expression


def with_rare_rules(
    equation: Expression, problem: Problem, groups: NDArray[Any] | None = None
) -> Expression:
    has_steps = any(map(step_limit, problem.operators)) and gates_apply(problem)
    if not has_steps or problem.rows <= SEARCHED_ROWS:
        return equation
    # A rule that a handful of the sample's rows showed may have taken its form from their noise.
    terms, sample = signed_terms(equation), problem.sample(SAMPLED_ROWS)
    common = [(sign, term) for sign, term in terms if not _is_rare(term, sample)]
    if 0 < len(common) < len(terms):
        anew = _extended(refit(sum_of(common), problem, STEPS), problem, groups)
        if choose([equation, anew], problem) != equation:
            return anew
    return _extended(equation, problem, groups)


def _is_rare(term: Expression, problem: Problem) -> bool:
    conditions = [each for each in op.operands(term, op.MULTIPLY) if op.is_condition(each)]
    holds = [
        evaluate(each, problem.columns, problem.units, ONE, problem.rows) for each in conditions
    ]
    return bool(holds and np.all(holds, axis=0).mean() <= DOUBTFUL_SHARE)


def _extended(equation: Expression, problem: Problem, groups: NDArray[Any] | None) -> Expression:
    for _ in range(MOST_RULES):
        if problem.out_of_time or is_exact(equation, problem):
            break
        if (term := _rare_term(equation, problem, groups)) is None:
            break
        longer = refit(op.ADD(equation, term), problem, STEPS, move_steps=True)
        if choose([equation, longer], problem) != longer:
            break
        equation = longer
    return equation


def _rare_term(
    equation: Expression, problem: Problem, groups: NDArray[Any] | None
) -> Expression | None:
    family, eta = problem.family, problem.predict(equation)
    weights, residual = family.refitted(eta).working(eta)
    pulls, dispersion = weights * residual, family.dispersion(family.deviance(eta))
    if not (box := _box(problem, weights, pulls, CLEAR / 2 * dispersion)):
        return None
    inside = problem.predict(rule := reduce(op.AND, box)) > 0
    units = np.flatnonzero(inside) if groups is None else groups[inside]
    # Each unit's own pull stands for its variance, so uneven noise makes no rule.
    own = np.bincount(np.unique(units, return_inverse=True)[1], pulls[inside])
    effect = float(own.sum() / weights[inside].sum())
    noise = 1.0 if family.link else np.sqrt(dispersion / weights[inside].mean())
    is_rare = len(own) >= FEWEST_UNITS and inside.mean() <= LARGEST_SHARE
    if not (is_rare and own.sum() ** 2 > CLEAR * own @ own and abs(effect) > LEAST_EFFECT * noise):
        return None
    start = np.clip(effect, -3, 3) if family.link else effect  # One step of Newton's overshoots.
    return op.MULTIPLY(Number(float(start), problem.target_unit.difference, Role.REAL), rule)


def _box(problem: Problem, weights: Floats, pulls: Floats, price: float) -> list[Expression]:
    """Each condition must gain the price. After each new one, the earlier ones are placed anew."""

    def best_side(others: list[Expression], names: list[str]) -> tuple[_Side, str]:
        rows = np.flatnonzero(problem.predict(reduce(op.AND, others))) if others else slice(None)
        sides = ((_side(name, problem, rows, weights[rows], pulls[rows]), name) for name in names)
        return max(sides, key=lambda each: each[0].gain)

    joins = any(connective(each) == "and" for each in problem.operators)
    box, names, gain = list[Expression](), list[str](), 0.0
    for _ in range(MOST_CONDITIONS if joins else 1):
        side, name = best_side(box, [*problem.columns])
        if not side.gain > gain + price:
            break
        box, names, gain = [*box, side.condition], [*names, name], side.gain
        for at in [*range(len(box))] * 2 * (len(box) > 1):
            gain, box[at] = best_side(box[:at] + box[at + 1 :], [names[at]])[0]
    return box


def _side(name: str, problem: Problem, rows: Any, weights: Floats, pulls: Floats) -> _Side:
    """The condition on one input under which these rows' residuals sum to most."""
    values = problem.columns[name][rows]
    # A number's cut is sought among a sample of its values. The refit then places it exactly.
    some = values[:: 1 + len(values) // SAMPLED_ROWS] if name in problem.units else values
    places = np.searchsorted((levels := np.unique(some))[:-1], values)
    sums = np.array([np.bincount(places, pulls), np.bincount(places, weights)])
    if name not in problem.units:
        gains = sums[0] ** 2 / sums[1]
        return _Side(gains.max(), Level(name, str(levels[gains.argmax()])))
    if len(levels) < 2:
        return _Side(0.0, Variable(name))
    below, above = sums.cumsum(axis=1)[:, :-1], sums[:, ::-1].cumsum(axis=1)[:, -2::-1]
    gains = np.array([pull**2 / weight for pull, weight in (below, above)])
    is_above, at = np.unravel_index(gains.argmax(), gains.shape)
    cut = Number(float(levels[at : at + 2].mean()), problem.units[name], Role.THR)
    return _Side(gains.max(), (op.GREATER if is_above else op.LESS)(Variable(name), cut))
