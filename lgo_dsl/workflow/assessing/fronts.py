"""What the seeds say of an equation's size and of its terms."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from lgo_dsl.audit.profile import spread_of
from lgo_dsl.audit.stability import TermFrequency, frequencies
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.rounding import significant
from lgo_dsl.expression.terms import plain_signs
from lgo_dsl.expression.text import text
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression, Number, map_numbers
from lgo_dsl.families.kinds import headline, held_out, score
from lgo_dsl.fit.problem import Problem
from lgo_dsl.result.records import Equation
from lgo_dsl.search.large import SAMPLED_ROWS
from lgo_dsl.select.front import front_of


def held_out_scores(
    sizes: Sequence[int], candidates: Sequence[Expression], train: Problem, test: Dataset
) -> list[float | None]:
    """For each size, the test score of the best equation that one seed found within it."""
    constant = Number(train.family.baseline, train.target_unit)
    front = [constant, *front_of(candidates, train.sample(SAMPLED_ROWS))]
    nodes = [size(each) for each in front]
    rows = replace(train, columns=test.columns, family=test.family).sample(SAMPLED_ROWS)

    @cache
    def tested(index: int) -> float | None:
        family = held_out(train.family, train.predict(front[index]), rows.family)
        return headline(score(family, rows.predict(front[index])))

    return [tested(int(np.searchsorted(nodes, each, "right")) - 1) for each in sizes]


def term_frequencies(
    equation: Equation, runs: Sequence[Equation], problem: Problem
) -> tuple[TermFrequency, ...]:
    """`problem` has every column that the equations read."""
    some, trees = problem.sample(SAMPLED_ROWS), [run.tree for run in runs]
    gates = [gate for each in (*runs, equation) for gate in each.gates]
    cuts = {gate.threshold: gate.rounded for gate in gates if gate.rounded is not None}

    @cache
    def spread(argument: Expression) -> float:
        unit = unit_of(argument, some.units)
        return spread_of(evaluate(argument, some.columns, some.units, unit, some.rows))

    def place(argument: Expression, cut: Expression) -> float:
        return float(evaluate(cut, {}, {}, unit_of(argument, some.units), 1)[0]) / spread(argument)

    def short(number: Number) -> Number:
        return replace(number, value=cuts.get(number.value, significant(number.value, 3)))

    def write(term: Expression) -> str:
        return text(plain_signs(map_numbers(term, short)))

    return frequencies(equation.tree, trees, place, write)
