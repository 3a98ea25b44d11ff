"""Small problems for the tests that call a search directly."""

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Variable
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Problem
from lgo_dsl.units.unit import ONE

OPERATORS = (op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE, op.POWER, op.SQRT, op.EXP, op.LOG)
x, y, z = map(Variable, "xyz")


def uniform(names, rows=250):
    return dict(zip(names, np.random.default_rng(0).uniform(1, 4, (len(names), rows)), strict=True))


def noisy(values, share):
    return values + share * values.std() * np.random.default_rng(1).normal(size=len(values))


def problem_of(columns, target, family=Gaussian, **keys):
    usual = {"units": dict.fromkeys(columns, ONE), "target_unit": ONE, "operators": OPERATORS}
    return Problem(
        columns=columns,
        family=family(target, np.ones(len(target))),
        **usual | {"max_size": 150, "seed": 1} | keys,
    )
