"""The one criterion by which an equation is delivered: how well it should predict, for its size.

Against the rows, that is the length of their description: the equation's form, then its fitted
numbers, then the residuals. A number costs half the logarithm of the fit's F statistic, as in
Hansen and Yu's gMDL: little where the data are noisy and it is known roughly, much where they are
nearly exact. Against a reference the noise is gone, so it is the distance from that, plus a price
for each node. Nothing here depends on a unit.
"""

import math
from collections.abc import Sequence

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression, Number, Role, learned_in, names_in
from lgo_dsl.fit.constrained import meets_requirements
from lgo_dsl.fit.problem import Problem
from lgo_dsl.select.complexity import Complexity, complexity
from lgo_dsl.select.reference import Reference
from lgo_dsl.select.soundness import (
    cancellation,
    has_pole,
    plunges_at_zero,
    runs_away,
    term_values,
    turns_negative,
)
from lgo_dsl.select.turns import UNSEEN_TURN_NATS, has_unseen_turn

LONG_GAIN = 0.01  # the share of the loss that each intricate node beyond the readable must save
EXACT = 1e-18  # of the target's variance: a loss below it is rounding error
CANCELLING_NATS = 3.0  # for each factor of e by which terms outgrow their sum
USUAL_SWING = 10.0  # log-odds
PLUNGE_NATS = 3.0
# Against a reference, in chi-squared: a node; a node, for each row; a threshold; a nat of form.
NODE_PRICE, NODE_SHARE, CUT_PRICE, NAT_PRICE = 0.02, 0.00025, 7.0, 0.3
REPEAT_PRICE = 1.5  # for each further term or factor that reads a numeric input
LONG_PRICE = 0.002  # for each row, of an intricate node beyond the readable
CROWDING, FEW_ROWS = 0.5, 50


def description_length(expression: Expression, problem: Problem) -> float:
    """In nats, less a constant; the lower of two equations wins. Infinite if any row fails."""
    loss, cost, count = (
        problem.loss(expression),
        complexity(expression, problem),
        problem.family.count,
    )
    if not math.isfinite(loss):
        return math.inf
    reading = CANCELLING_NATS * cancellation(expression, problem)
    reading += PLUNGE_NATS * plunges_at_zero(expression, problem)
    if len(names_in(expression)) == 1:
        reading += UNSEEN_TURN_NATS * has_unseen_turn(expression, problem)
    if not problem.family.link:
        rows = problem.family.informative_count
        return total_length(loss / null_loss(problem), cost, rows) + reading
    gained = max(count * (null_loss(problem) - loss), 0) / max(cost.numbers, 1)
    numbers = cost.numbers * max(math.log1p(gained) / 2, 1.0)
    reading += swing_nats(np.ptp(term_values(expression, problem)[1], axis=1))
    return count * loss / 2 * (1 + LONG_GAIN * cost.excess) + numbers + cost.nats + reading


def total_length(unexplained: float, cost: Complexity, rows: float) -> float:
    """The description length of an equation that leaves this share of the target's variance."""
    if not math.isfinite(unexplained):
        return math.inf
    noise = (unexplained + EXACT) / max(rows - cost.numbers, 0.5)
    if cost.numbers >= min(rows, 1 + 0.75 * rows):  # So many can pass near any rows.
        noise = max(noise, 1.0)
    signal = max(1 - unexplained, 0) / max(cost.numbers, 1)
    each_number = min(max(math.log1p(signal / noise) / 2, 1.0), math.log(rows) / 2 + 1.5)
    fit = rows / 2 * (math.log(rows * noise) + LONG_GAIN * cost.excess)
    return fit + cost.numbers * each_number + cost.nats


def swing_nats(swings: Floats) -> float:
    """A prior of Student's t, on two degrees of freedom, for the log-odds that each term spans.

    Without one, a steep slope would stand in for any rule that parts the classes.
    """
    return 1.5 * float(np.log1p((swings / USUAL_SWING) ** 2).sum())


def node_price(count: float) -> float:
    """Among few rows a node must beat the reference's own error; among many, be worth reading."""
    return NODE_PRICE + NODE_SHARE * count


def form_factor(count: float) -> float:
    """Among few rows a cut or a curve is dearer: new rows often lie past those that shaped it."""
    return 1 + FEW_ROWS / count


def crowding_price(numbers: int, count: float) -> float:
    """It grows as the numbers near the rows in count, as the correction of AIC does."""
    return CROWDING * numbers * (numbers - 1) / max(count - numbers - 2, 0.1)


def expected_loss(expression: Expression, problem: Problem, reference: Reference) -> float:
    """On as many new rows, in chi-squared, beyond the reference's own, and with the price."""
    cuts = {each.value for each in learned_in(expression) if each.role is Role.THR}
    cost, count = complexity(expression, problem), problem.family.count
    # Which inputs have a line costs nothing here, or it would be cheapest to take them all.
    form = CUT_PRICE * len(cuts) + NAT_PRICE * (cost.nats - cost.subset)
    form += REPEAT_PRICE * _repeats(expression, problem)
    price = node_price(count) * size(expression) + crowding_price(cost.numbers, count)
    price += form_factor(count) * form + LONG_PRICE * count * cost.excess
    reading = CANCELLING_NATS * cancellation(expression, problem)
    return reference.chi_squared(expression) + price + reading


def _repeats(expression: Expression, problem: Problem) -> int:
    parts = op.operands(expression, op.ADD, op.SUBTRACT, op.MULTIPLY, op.NEGATE, op.EXP)
    curves = (each for each in parts if not op.is_condition(each))
    read = [name for each in curves for name in names_in(each) if name in problem.units]
    return len(read) - len(set(read))


def choose(
    candidates: Sequence[Expression], problem: Problem, reference: Reference | None = None
) -> Expression:
    """The best sound candidate within `max_size`, the first of equals; or else a constant."""
    allowed = [each for each in dict.fromkeys(candidates) if size(each) <= problem.max_size]
    costs = [
        expected_loss(each, problem, reference) if reference else description_length(each, problem)
        for each in allowed
    ]
    for index in np.argsort(np.round(costs, 6), kind="stable"):
        if math.isfinite(costs[index]) and is_sound(allowed[index], problem):
            return allowed[index]
    return Number(problem.family.baseline, problem.target_unit, Role.REAL)


def null_loss(problem: Problem) -> float:
    """A constant's loss, but not less than the rounding error of a target far from zero."""
    family = problem.family
    return (family.null_deviance + 1e12 * family.rounding_error) / family.count


def is_exact(expression: Expression, problem: Problem) -> bool:
    """Whether it fits to rounding error, or errs on no row, with rows enough for that to count."""
    spare = min(problem.rows, problem.family.count) > 2 * complexity(expression, problem).numbers
    if problem.family.link:
        return spare and problem.family.is_separated(problem.predict(expression))
    return spare and problem.loss(expression) <= 100 * EXACT * null_loss(problem)


def is_sound(expression: Expression, problem: Problem) -> bool:
    """Whether it may be delivered. One that the rows follow exactly is, pole and all."""
    if not meets_requirements(expression, problem):
        return False
    exact = not problem.family.link and is_exact(expression, problem)
    return exact or not (
        has_pole(expression, problem)
        or turns_negative(expression, problem)
        or runs_away(expression, problem)
    )
