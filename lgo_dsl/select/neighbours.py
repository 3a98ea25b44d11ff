"""Rows that another sample might hold, drawn about the real ones.

An equation that meets a reference on a few real rows alone may do anything between and beyond them.
"""

from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.problem import Problem

WANTED_ROWS = 500
NEIGHBOURS = 8
LONGEST_STEP = 1.4  # times the difference between two neighbours
BEYOND = 0.3  # of an input's range
# How many odd rows are drawn, how many real ones they weigh, and the share of their odd cells.
ODD_ROWS, ODD_WEIGHT, SWAPPED = 150, 2.0, 0.1
TIES = 4  # rows for each distinct value, from which an input takes no other values


def with_drawn_rows(problem: Problem) -> Problem:
    """The real rows come first, and all together weigh what those did."""
    near = _with_neighbours(problem)
    return near if problem.rows > 2 * WANTED_ROWS else _with_odd_rows(near, problem)


def _with_neighbours(problem: Problem) -> Problem:
    """Each real row shares its weight with those that are drawn about it."""
    copies, random = WANTED_ROWS // problem.rows, np.random.default_rng(0)
    if copies < 2:
        return problem
    parents = np.tile(np.arange(problem.rows), copies)
    picks = random.integers(min(NEIGHBOURS, problem.rows), size=(2, len(parents)))
    towards, away = _by_distance(problem)[parents, picks]
    steps = LONGEST_STEP * random.random(len(parents)) * (np.arange(len(parents)) >= problem.rows)
    numbers = {n: v for n in problem.units if len(np.unique(v := problem.columns[n])) > 2}
    # One step serves all inputs, so that what is collinear stays so.
    for values in (each for each in numbers.values() if not _is_discrete(each)):
        move, (low, high) = values[towards] - values[away], _limits(values)
        room = np.where(move > 0, high, low) - values[parents]
        steps = np.minimum(steps, np.divide(room, move, out=steps.copy(), where=move != 0))
    columns = {
        name: _as_observed(values[parents] + steps * (values[towards] - values[away]), values)
        if name in numbers
        else values[np.where(random.random(len(steps)) < steps / 2, towards, parents)]
        for name, values in problem.columns.items()
    }
    family = problem.family.take(parents)
    shared = replace(family, weights=family.weights / copies)
    return replace(problem, columns=columns, family=shared)


def _with_odd_rows(near: Problem, problem: Problem) -> Problem:
    """Rows with a few cells from other rows. Now and then a new row is as odd as these."""
    random = np.random.default_rng(1)
    parents = random.integers(problem.rows, size=ODD_ROWS)
    chosen, columns = random.integers(len(problem.columns), size=ODD_ROWS), {}
    for index, (name, values) in enumerate(problem.columns.items()):
        others = values[random.integers(problem.rows, size=ODD_ROWS)]
        if name in problem.units and not _is_discrete(values):
            others = (others + BEYOND * (others - np.median(values))).clip(*_limits(values))
        is_swapped = (chosen == index) | (random.random(ODD_ROWS) < SWAPPED)
        columns[name] = np.r_[near.columns[name], np.where(is_swapped, others, values[parents])]
    family = near.family.take(np.r_[np.arange(near.rows), parents])
    weights = np.r_[near.family.weights, problem.family.weights[parents] * ODD_WEIGHT / ODD_ROWS]
    weights *= problem.family.weights.sum() / weights.sum()
    return replace(problem, columns=columns, family=replace(family, weights=weights))


def _by_distance(problem: Problem) -> NDArray[np.intp]:
    """For each row, all rows from the nearest, by the inputs' ranks and labels."""
    distances = np.zeros((problem.rows, problem.rows))
    for name, values in problem.columns.items():
        if name in problem.units:
            ranks = scipy.stats.rankdata(values) / problem.rows
            distances += np.abs(ranks - ranks[:, None])
        else:
            distances += (values != values[:, None]) / 2
    return np.argsort(distances.round(9), axis=1, kind="stable")


def _is_discrete(values: Floats) -> bool:
    return len(np.unique(values)) * TIES <= len(values)


def _limits(values: Floats) -> tuple[float, float]:
    """An input that is never negative stays so."""
    low, high, reach = values.min(), values.max(), BEYOND * np.ptp(values)
    return max(low - reach, low / 2 if low >= 0 else -np.inf), high + reach


def _as_observed(drawn: Floats, values: Floats) -> Floats:
    if not _is_discrete(values):
        return drawn.clip(*_limits(values))
    levels = np.unique(values)
    return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, drawn)]
