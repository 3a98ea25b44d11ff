"""Linear models by least squares or logistic regression, from all the inputs down to none."""

from dataclasses import replace

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Expression, Number
from lgo_dsl.families.family import Family
from lgo_dsl.families.regression import regress
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.scaling import Scaling

TERM_NODES = 4  # an input, its coefficient, their product and the sum
NEGLIGIBLE = 1e-12  # of the largest coefficient: rounding error


def search_linear(problem: Problem) -> list[Expression]:
    """Inputs are added one at a time, each the one that explains most of what is left."""
    scaling = Scaling(problem)
    usable = [
        index
        for index, dimension in enumerate(scaling.dimensions)
        if not problem.dimensionless or dimension == scaling.target_dimension
    ]
    matrix = np.array([*scaling.columns.values(), np.ones(problem.rows)])
    family = problem.family
    family = family if family.link else replace(family, target=scaling.target)
    root = np.sqrt(family.prior_weights)
    chosen = [] if problem.dimensionless and scaling.target_dimension else [len(scaling.columns)]
    left = (matrix - family.average(matrix)[:, None] * len(chosen)) * root
    least, candidates = 1e-16 * family.count * family.average(matrix**2), []
    for _ in range(min(problem.max_size // TERM_NODES, problem.rows - 2)):
        norms = np.einsum("ij,ij->i", left, left)
        if not (usable := [index for index in usable if norms[index] > least[index]]):
            break
        gains = (left @ (root * scaling.target))[usable] ** 2 / norms[usable]
        # Among equal gains the first wins, so that rounding error does not choose.
        chosen.append(best := usable[np.argmax(gains >= gains.max() * (1 - 1e-9))])
        left -= np.outer(left @ left[best] / norms[best], left[best])
        candidates.append(_fitted(scaling, family, matrix, sorted(chosen)))
    return candidates


def _fitted(scaling: Scaling, family: Family, matrix: Floats, chosen: list[int]) -> Expression:
    values = regress(family, matrix[chosen]).coefficients
    terms: list[Expression] = [
        op.MULTIPLY(number, scaling.variables[index]) if index < len(scaling.variables) else number
        for index, number in zip(chosen, map(Number, values.tolist()), strict=True)
        if abs(number.value) > NEGLIGIBLE * np.abs(values).max()
    ]
    return scaling.to_user(op.total(*terms or [Number(0.0)]))
