"""How the equations of any search are compared: by the length of a description of the data.

The description names the equation, then its fitted numbers, then the residuals. A number costs
half the logarithm of the fit's F statistic, as in Hansen and Yu's gMDL: little where the data are
noisy and it is known roughly, much where they are nearly exact. Nothing here depends on a unit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.probing import joins_gates
from lgo_dsl.expression.thresholds import size, thresholds_of
from lgo_dsl.expression.tree import Call, Expression, Level, Number, Variable, walk
from lgo_dsl.fit.problem import Problem
from lgo_dsl.select.poles import has_pole

OPERATOR_NATS = 1.5
LEAF_NATS = 1.0  # and then what it takes to say which input or number
READABLE = 90  # nodes; each one beyond must cut the loss by LONG_GAIN, unless it is in a plain rule
LONG_GAIN = 0.01
EXACT = 1e-18  # of the target's variance: a loss below it is rounding error


@dataclass(frozen=True)
class Complexity:
    """The nats that name an equation's form and thresholds, and how many numbers are left."""

    nats: float
    numbers: int
    nodes: int
    intricate: int  # the nodes of terms that are neither linear nor made of conditions

    @property
    def excess(self) -> int:
        return min(max(self.nodes - READABLE, 0), self.intricate)


def description_length(expression: Expression, problem: Problem) -> float:
    """In nats, less a constant; the lower of two equations wins. Infinite if any row fails."""
    loss, cost, count = (
        problem.loss(expression),
        complexity(expression, problem),
        problem.family.count,
    )
    if not problem.family.link:
        return total_length(loss / _variance(problem), cost, count)
    gained = max(count * (_variance(problem) - loss), 0) / max(cost.numbers, 1)
    each_number = max(math.log1p(gained) / 2, 1.0)
    return count * loss / 2 * (1 + LONG_GAIN * cost.excess) + cost.numbers * each_number + cost.nats


def total_length(unexplained: float, cost: Complexity, rows: float) -> float:
    """The description length of an equation that leaves this share of the target's variance."""
    if not math.isfinite(unexplained):
        return math.inf
    noise = (unexplained + EXACT) / max(rows - cost.numbers, 0.5)
    if cost.numbers >= rows:  # So many numbers can pass through any rows.
        noise = max(noise, 1.0)
    signal = max(1 - unexplained, 0) / max(cost.numbers, 1)
    each_number = max(math.log1p(signal / noise) / 2, 1.0)
    fit = rows / 2 * (math.log(rows * noise) + LONG_GAIN * cost.excess)
    return fit + cost.numbers * each_number + cost.nats


def complexity(expression: Expression, problem: Problem) -> Complexity:
    """Terms that are a number times an input are named together, as a subset of the inputs."""
    linear, seen = set[Expression](), set[Expression]()
    nats, numbers, intricate = 0.0, 0, 0
    for term in op.operands(expression, op.ADD, op.SUBTRACT):
        factors = op.operands(term, op.MULTIPLY, op.NEGATE)
        rest = [each for each in factors if not isinstance(each, Number)]
        if not rest or (len(rest) == 1 and isinstance(rest[0], Variable | Level)):
            linear.update(rest)
            costs = [_plain_nats(each) for each in factors if isinstance(each, Number)]
            nats, numbers = nats + sum(filter(None, costs)), numbers + costs.count(None)
        elif all(map(op.is_condition, rest)):
            conditions = [each for factor in rest for each in op.operands(factor, *op.LOGIC)]
            nats += sum(_condition_nats(each, each in seen, problem) for each in conditions)
            numbers += len(factors) > len(rest)
            seen.update(conditions)
        else:
            own_nats, own_numbers = _spelled_out(term, problem)
            nats, numbers = nats + own_nats + OPERATOR_NATS, numbers + own_numbers
            intricate += 0 if all(map(_is_rule, rest)) else size(term) + 1
    available = max(_count_inputs(problem), len(linear)) if linear else 0
    subset = math.log(math.comb(available, len(linear)))
    return Complexity(nats + subset + 0.1 * len(linear), numbers, size(expression), intricate)


def _condition_nats(condition: Expression, seen: bool, problem: Problem) -> float:
    """As the gate search prices it. Noise blurs a cut, so it need not be named to the row."""
    which_input = math.log(max(len(problem.columns), 1))
    parts = (node for node in walk(condition) if isinstance(node, Call | Variable | Level))
    nats = sum(OPERATOR_NATS if isinstance(part, Call) else which_input for part in parts)
    is_cut = isinstance(condition, Call) and condition.operator in op.ORDERINGS
    return nats + (max(math.log(problem.rows), 7) / 2 + 1 if is_cut and not seen else 0)


def _is_rule(factor: Expression) -> bool:
    if isinstance(factor, Call) and joins_gates(factor.operator):
        return all(map(_is_rule, factor.arguments))
    return op.is_condition(factor)


def _spelled_out(term: Expression, problem: Problem) -> tuple[float, int]:
    which_input = math.log(max(len(problem.columns) + len(problem.constants), 1))
    nats, numbers = 0.0, 0
    for node in walk(term):
        if isinstance(node, Call):
            nats += OPERATOR_NATS
            for index in {index for _, index in thresholds_of(node)}:
                if isinstance(cut := node.arguments[index], Number):
                    # One of the gaps between rows, in place of what its value will be charged.
                    nats += math.log(problem.rows) - (_plain_nats(cut) or 0)
                    numbers -= _plain_nats(cut) is None
        elif isinstance(node, Number) and (node.role or not node.name):
            nats += LEAF_NATS + (_plain_nats(node) or 0)
            numbers += _plain_nats(node) is None
        else:
            nats += LEAF_NATS + which_input
    return nats, numbers


def _plain_numbers() -> dict[float, float]:
    fractions = [(p, q) for p in range(1, 13) for q in range(1, 13) if math.gcd(p, q) == 1]
    costs = {
        p / q * factor: 1.5 * math.log(p * q) + 2 * (factor != 1)
        for factor in (1, math.pi, 1 / math.pi)
        for p, q in fractions
    }
    return {0.0: 0.0} | {value: cost for value, cost in costs.items() if cost < 6}


PLAIN = _plain_numbers()  # small fractions, and their multiples of pi or 1/pi, with their nats
_PLAIN_NATS = {round(value, 11): nats for value, nats in PLAIN.items()}


def _plain_nats(number: Number) -> float | None:
    """None for a fitted number, as any with a dimension is, since its value depends on the unit."""
    if number.value == 0 or (number.name and not number.role):
        return 0.0
    if number.unit.dimension:
        return None
    return _PLAIN_NATS.get(round(abs(number.value) * number.unit.scale, 11) or -1)


def _count_inputs(problem: Problem) -> int:
    labels = (values for name, values in problem.columns.items() if name not in problem.units)
    return len(problem.units) + sum(len(set(values.tolist())) - 1 for values in labels)


def _variance(problem: Problem) -> float:
    """A constant's loss, but not less than the rounding error of a target far from zero."""
    loss = problem.family.null_deviance / problem.family.count
    return loss + 1e-10 * float(np.mean(problem.target**2)) or 1.0


def is_exact(expression: Expression, problem: Problem) -> bool:
    """Whether it fits to rounding error, or errs on no row, with rows enough for that to count."""
    spare = problem.rows > 2 * complexity(expression, problem).numbers
    if problem.family.link:
        return spare and problem.family.is_separated(problem.predict(expression))
    return spare and problem.loss(expression) <= 100 * EXACT * _variance(problem)


def is_sound(expression: Expression, problem: Problem) -> bool:
    """Whether it may be delivered: it has no pole, or the data follow it exactly, pole and all."""
    exact = not problem.family.link and is_exact(expression, problem)
    return exact or not has_pole(expression, problem)


def choose(candidates: Sequence[Expression], problem: Problem) -> Expression:
    """The sound candidate within `max_size` of least description length; the first of equals.

    Where there is none, it is a constant.
    """
    allowed = [each for each in candidates if size(each) <= problem.max_size]
    lengths = [round(description_length(each, problem), 6) for each in allowed]
    for index in np.argsort(lengths, kind="stable"):
        if math.isfinite(lengths[index]) and is_sound(allowed[index], problem):
            return allowed[index]
    return Number(problem.family.baseline, problem.target_unit)


def front_of(candidates: Sequence[Expression], problem: Problem) -> list[Expression]:
    """The sound candidates that fit better than every smaller one, from the smallest up."""
    front, best = [], math.inf
    for nodes, loss, index in sorted(
        (size(c), problem.loss(c), i) for i, c in enumerate(candidates)
    ):
        fits = nodes <= problem.max_size and loss < best * (1 - 1e-9)
        if fits and is_sound(candidates[index], problem):
            front.append(candidates[index])
            best = loss if loss > EXACT * _variance(problem) else 0
    return front
