"""The equations worth showing beside the delivered one."""

import math
from collections.abc import Sequence

from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.problem import Problem
from lgo_dsl.select.criterion import EXACT, is_sound, null_loss


def front_of(candidates: Sequence[Expression], problem: Problem) -> list[Expression]:
    """The sound candidates that fit better than every smaller one, from the smallest up."""
    front, best = [], math.inf
    ranked = sorted((size(each), problem.loss(each), at) for at, each in enumerate(candidates))
    for nodes, loss, index in ranked:
        fits = nodes <= problem.max_size and loss < best * (1 - 1e-9)
        if fits and is_sound(candidates[index], problem):
            front.append(candidates[index])
            best = loss if loss > EXACT * null_loss(problem) else 0
    return front
