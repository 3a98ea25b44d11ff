"""The trials of a gradient search: how they are batched, and what they report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lgo_dsl.expression.architecture import Network
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Call, Expression
from lgo_dsl.fit.problem import Found, Problem

BATCH = 128  # trials that are trained together; more would be no faster on a CPU


@dataclass(frozen=True)
class Trial:
    architecture: str
    tree: Expression
    ratios: dict[int, float]  # by step: the leaves' gradient on their first input over the second


@dataclass(frozen=True)
class FoundByTrials(Found):
    trials: tuple[Trial, ...] = ()


def batches(networks: Sequence[Network], trials: int) -> list[tuple[Network, range]]:
    """The trials are dealt evenly among the networks."""
    return [
        (network, range(share)[first : first + BATCH])
        for index, network in enumerate(networks)
        for share in [len(range(index, trials, len(networks)))]
        for first in range(0, share, BATCH)
    ]


def best_tree(trees: Sequence[Expression], problem: Problem) -> Expression | None:
    """Of exact trees, the smallest. A bare number is what a batch gives in place of a tree."""
    rounding = 1e-24 * float((problem.target**2).mean())
    allowed = (each for each in trees if isinstance(each, Call) and size(each) <= problem.max_size)
    ranks = {each: (max(problem.loss(each), rounding), size(each)) for each in allowed}
    return min(
        (each for each in ranks if ranks[each][0] < math.inf), key=ranks.__getitem__, default=None
    )
