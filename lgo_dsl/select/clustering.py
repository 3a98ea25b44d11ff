"""How much less rows say when they come in groups, such as the visits of a patient."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.problem import Problem


def design_effect(problem: Problem, residual: Floats, groups: NDArray[Any]) -> float:
    """The rows that are worth one independent observation, by Moulton's (1986) formula.

    Groups mislead a search only as far as both the errors and some input are alike within them.
    """
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)

    def correlation(values: Floats) -> float:
        centred = values - values.mean()
        pairs = (np.bincount(places, centred) ** 2).sum() - centred @ centred
        return float(np.clip(pairs / (sizes @ (sizes - 1) * centred.var() + 1e-300), 0, 1))

    inputs = (
        values if name in problem.units else 1.0 * (values == min(values))
        for name, values in problem.columns.items()
    )
    alike = correlation(residual) * max(map(correlation, inputs), default=0)
    return 1 + (float(sizes @ sizes) / problem.rows - 1) * alike
