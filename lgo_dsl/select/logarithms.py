"""Which columns are better read by their logarithms."""

from dataclasses import replace

import numpy as np
import scipy

from lgo_dsl.families.family import Family
from lgo_dsl.fit.problem import Problem
from lgo_dsl.units.unit import ONE

WIDE_RANGE = 3  # a ratio of the target's outer deciles, from which factors differ from terms
LESS_SKEW = 0.2


def spans_a_wide_range(family: Family) -> bool:
    """Whether the target is a positive number, whose logarithm may be the better scale."""
    if family.link or family.target.min() <= 0:
        return False
    low, high = np.quantile(family.target, (0.05, 0.95))
    return bool(high > WIDE_RANGE * low)


def skewed_inputs(problem: Problem) -> list[str]:
    """The positive inputs whose logarithms lie more evenly than they do."""
    return [
        name
        for name, unit in problem.units.items()
        if not unit.offset
        and 0 < 2 * (values := problem.columns[name]).min() < values.max()
        and abs(scipy.stats.skew(np.log(values))) < scipy.stats.skew(values) - LESS_SKEW
    ]


def with_logarithms(problem: Problem, names: list[str]) -> Problem:
    logs = {name: np.log(problem.columns[name]) for name in names}
    units = {**problem.units, **dict.fromkeys(names, ONE)}
    return replace(problem, columns={**problem.columns, **logs}, units=units)
