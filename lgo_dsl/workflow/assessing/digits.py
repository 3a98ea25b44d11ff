"""An equation and its thresholds as they are shown: with the digits that the rows support."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lgo_dsl.audit.gates import Gate
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.calculator import ABSOLUTE_ZEROS, for_calculator
from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.rounding import rewritten, roundest, roundings, significant
from lgo_dsl.expression.terms import is_literal
from lgo_dsl.expression.text import text
from lgo_dsl.expression.thresholds import thresholds_of, with_argument
from lgo_dsl.expression.tree import Call, Expression, Number, map_numbers, replace_nodes, walk
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.large import SAMPLED_ROWS
from lgo_dsl.spec import Formula

SHARE = 0.25  # of its standard error, by which rounding may move a prediction
FITTED_DIGITS, STATED_DIGITS, ALL_DIGITS = 2, 6, 17


class _Step(NamedTuple):
    argument: str
    old: float
    new: float
    moved: Call


def as_shown(
    tree: Expression, gates: Sequence[Gate], problem: Problem, formula: Formula | None
) -> tuple[Expression, tuple[Gate, ...]]:
    typed = for_calculator(tree, problem.units, problem.target_unit)
    stated = _stated(formula, problem) if formula else set()
    steps = _round_cuts(typed, problem, stated)
    typed = replace_nodes(typed, {call: step.moved for call, step in steps.items()})
    kept = {*ABSOLUTE_ZEROS, *(step.new for step in steps.values())}

    def least(number: Number) -> int:
        value, unit = number.value, number.unit
        if value in kept or value == significant(value, 4):  # A fit seldom gives so short a one.
            return ALL_DIGITS
        converts = unit.factors and not unit.dimension and math.isclose(value * unit.scale, 1)
        return STATED_DIGITS if converts or abs(value) in stated else FITTED_DIGITS

    sizes = roundings(typed, _closeness(typed, problem), least)
    cuts = {(argument, old): new for argument, old, new, _ in steps.values()}
    gates = [replace(gate, rounded=_rounded(gate, cuts, sizes, stated)) for gate in gates]
    return rewritten(typed, sizes), tuple(_with_condition(gate, gates) for gate in gates)


def scale_of(problem: Problem) -> float:
    """Of an equation's values, against which rounding error is measured."""
    target = problem.target
    return 1.0 if problem.family.link else float(target.std() if np.ptp(target) else abs(target[0]))


def _stated(formula: Formula, problem: Problem) -> set[float]:
    """The sizes of the numbers that its author wrote, in the units in which they are shown."""
    units = {**problem.units, **{hole.name: hole.unit for hole in formula.holes}}
    unfitted = map_numbers(
        formula.expression, lambda n: replace(n, value=math.nan) if n.role else n
    )
    typed = for_calculator(unfitted, units, problem.target_unit)
    return {abs(node.value) for node in walk(typed) if isinstance(node, Number)}


def _round_cuts(
    typed: Expression, problem: Problem, stated: Collection[float]
) -> dict[Expression, _Step]:
    """Each fitted step, moved to the roundest cut that parts the rows alike."""
    steps: dict[Expression, _Step] = {}
    for call in {n for n in walk(typed) if isinstance(n, Call) and n.operator in op.ORDERINGS}:
        for argument, index in thresholds_of(call):
            cut = call.arguments[index]
            if isinstance(cut, Number) and is_literal(cut) and abs(cut.value) not in stated:
                relation = call.operator if index else op.MIRRORED[call.operator]
                is_tie_above = relation in (op.AT_LEAST, op.LESS)
                value = _same_split(compute(argument, problem.columns), cut.value, is_tie_above)
                moved = with_argument(call, index, Number(value, cut.unit))
                steps[call] = _Step(text(argument), cut.value, value, moved)
    return steps


def _same_split(values: Floats, cut: float, is_tie_above: bool) -> float:
    is_above = values >= cut if is_tie_above else values > cut
    below, above = values[~is_above & ~np.isnan(values)], values[is_above]
    if not len(below) or not len(above):
        return significant(cut, STATED_DIGITS)
    low, high = below.max(), above.min()
    return roundest(cut, lambda each: low < each <= high if is_tie_above else low <= each < high)


def _closeness(typed: Expression, problem: Problem) -> Callable[[Expression], bool]:
    """Whether other numbers move each prediction by under SHARE of its standard error.

    By the Cauchy-Schwarz inequality they do if the two fits lie within SHARE² in chi-squared.
    """
    some = problem.sample(SAMPLED_ROWS)
    family, blank, floor = some.family, np.zeros(some.rows), 1e-7 * scale_of(problem)
    exact = compute(typed, some.columns) + blank
    with np.errstate(all="ignore"):
        slope = family.gradient(exact)
    allowed = SHARE**2 * family.dispersion(family.deviance(exact)) * some.rows / problem.rows

    @np.errstate(all="ignore")
    def is_close(shorter: Expression) -> bool:
        values = compute(shorter, some.columns) + blank
        distance = np.abs((values - exact) * (slope - family.gradient(values))).sum()
        return distance <= allowed < np.inf or np.allclose(values, exact, 0, floor, equal_nan=True)

    return is_close


def _rounded(
    gate: Gate,
    cuts: dict[tuple[str, float], float],
    sizes: dict[float, float],
    stated: Collection[float],
) -> float | None:
    """As in the equation; a step whose argument has another unit there is rounded afresh."""
    threshold = gate.threshold
    if (gate.argument, threshold) in cuts:
        return cuts[gate.argument, threshold]
    if gate.observed and abs(threshold) not in stated:
        return _same_split(np.array(gate.observed), threshold, gate.tie == "above")
    return math.copysign(sizes[abs(threshold)], threshold) if abs(threshold) in sizes else None


def _with_condition(gate: Gate, gates: Sequence[Gate]) -> Gate:
    if gate.when_tree is None:
        return gate
    cuts = {each.threshold: each.rounded for each in gates if each.rounded is not None}

    def short(number: Number) -> Number:
        value = cuts.get(number.value, significant(number.value, STATED_DIGITS))
        return replace(number, value=value)

    return replace(gate, when=text(map_numbers(gate.when_tree, short)))
