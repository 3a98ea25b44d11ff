"""Where the fit of a formula starts: at the scale that the data give each number."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import Inference, UnitClash
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.thresholds import thresholds_of
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Leaf,
    Number,
    Operator,
    Role,
    fold,
    learned_in,
    map_numbers,
    walk,
)
from lgo_dsl.fit.problem import Problem
from lgo_dsl.units.unit import ONE, Unit


def starting_points(
    problem: Problem,
    formula: Expression,
    lowered: Expression,
    names: list[str],
    low: Floats,
    high: Floats,
    count: int,
) -> Floats:
    """(starts, names). A given start is kept in every one, and the first is the plainest guess."""
    numbers = {number.name: number for number in learned_in(formula)}
    count = count if any(np.isnan(number.value) for number in numbers.values()) else 1
    random = np.random.default_rng(problem.seed)
    scales, cuts = _scales(problem, lowered), _cut_values(problem, formula)
    points = np.empty((count, len(names)))
    for index, name in enumerate(names):
        number, share = numbers[name], np.r_[0.5, random.random(count - 1)]
        reach = np.where(np.arange(count) % 2, 4, 1.5)  # Half of the starts range widely.
        sign = np.r_[1, np.where(random.random(count - 1) < 0.35, -1, 1)]
        draws = scales[name] * 10 ** (reach * (share - 0.5)) * (1 if low[index] >= 0 else sign)
        if name in cuts:
            draws = np.nanquantile(cuts[name], 0.02 + 0.96 * share)
        outside = (draws <= low[index]) | (draws >= high[index])
        if np.isfinite(span := high[index] - low[index]):
            inside = low[index] + span * (0.01 + 0.98 * share)
        else:
            away = np.abs(draws) + 1e-3 * scales[name]
            inside = low[index] + away if np.isfinite(low[index]) else high[index] - away
        points[:, index] = (
            np.where(outside, inside, draws) if np.isnan(number.value) else number.value
        )
    return points


class _Lenient(Inference):
    def equate(self, found: Unit, wanted: Unit) -> None:
        with suppress(UnitClash):
            super().equate(found, wanted)


def _scales(problem: Problem, lowered: Expression) -> dict[str | None, float]:
    """Give each column a unit as large as its values: a number's inferred unit is its scale."""

    def own_unit(name: str, values: Floats) -> Unit:
        typical = float(np.abs(values).mean()) or 1.0
        return Unit.named(f"of {name}", typical, Unit.base(name, f"of {name}").dimension)

    inference = _Lenient()
    units = {name: own_unit(f"input {name}", problem.columns[name]) for name in problem.units}
    unknown = {number.name: inference.unknown() for number in learned_in(lowered)}
    marked = map_numbers(lowered, lambda n: replace(n, unit=unknown[n.name]) if n.role else n)
    result = ONE if problem.family.link else own_unit("target", problem.target)
    inference.equate(inference.infer(marked, units).unit, result)
    scales = dict.fromkeys(unknown, 1.0)
    for name, unit in unknown.items():
        with suppress(OverflowError):
            scales[name] = inference.settle(unit).scale or 1.0
    return scales


def _cut_values(problem: Problem, formula: Expression) -> dict[str | None, Floats]:
    """For each Thr, the values of what it stands on."""
    values: dict[str | None, Floats] = {}
    for call in (node for node in walk(formula) if isinstance(node, Call)):
        for argument, index in thresholds_of(call):
            cut = call.arguments[index]
            if isinstance(cut, Number) and cut.role is Role.THR and not learned_in(argument):
                found = evaluate(argument, problem.columns, problem.units, cut.unit, problem.rows)
                values |= {cut.name: found} if np.isfinite(found).any() else {}
    return values


def linear_names(lowered: Expression) -> list[str]:
    """Learned numbers in which, taken together, the expression is linear."""
    linear: list[str] = []
    for name in dict.fromkeys(number.name or "" for number in learned_in(lowered)):
        linear += [name] * (_degree(lowered, {*linear, name}) <= 1)
    return linear


def _degree(expression: Expression, names: set[str]) -> int:
    """0, 1, or more than 1 for anything that is not linear."""

    def leaf(node: Leaf) -> int:
        return int(isinstance(node, Number) and bool(node.role) and node.name in names)

    def call(operator: Operator, degrees: list[int]) -> int:
        if operator in (op.ADD, op.SUBTRACT, op.NEGATE):
            return max(degrees)
        if operator == op.MULTIPLY or (operator == op.DIVIDE and not degrees[1]):
            return sum(degrees)
        return 2 * any(degrees)

    return fold(expression, leaf, call)
