"""Adapting a snapped tree's routing to the target, one discrete change at a time."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product

import numpy as np

from lgo_dsl.expression.architecture import CHILD, Network, offered
from lgo_dsl.expression.compute import Floats, apply
from lgo_dsl.expression.tree import Call, Expression

MAX_MOVES = 30


def adapt(
    network: Network, trees: list[Expression], rows: Floats, stop: Callable[[], bool]
) -> list[Expression]:
    """Each tree after steepest descent, among the trees that the network can represent."""
    terminals, target = dict(zip(network.terminals, rows.T, strict=False)), rows[:, -1]
    scale = np.median(abs(target)) or 1.0

    def value(tree: Expression) -> Floats:
        if tree in terminals or not isinstance(tree, Call):
            return terminals[tree]
        return apply(tree.operator, [value(each) for each in tree.arguments], "numpy")

    @cache
    def loss(tree: Expression) -> float:
        # Logarithmic in large errors, which one exponential too many would make astronomical.
        with np.errstate(all="ignore"):
            error = float(np.log1p(((value(tree) - target) / scale) ** 2).mean())
        return error if np.isfinite(error) else np.inf

    @cache
    def descend(tree: Expression, moves: int = MAX_MOVES) -> Expression:
        if not moves or not loss(tree) or stop():
            return tree
        best = min([tree, *neighbours(network, tree, network.depth - 1)], key=loss)
        return tree if best == tree else descend(best, moves - 1)

    return [descend(tree) for tree in trees]


def neighbours(network: Network, tree: Expression, level: int) -> Iterator[Expression]:
    """What one change makes of the subtree whose top operator is at this level."""
    assert isinstance(tree, Call)
    left, right = tree.arguments
    yield tree.operator(right, left)
    yield from (each(left, right) for each in network.operators if each != tree.operator)
    yield from (tree.operator(each, right) for each in _rerouted(network, left, level))
    yield from (tree.operator(left, each) for each in _rerouted(network, right, level))


def _rerouted(network: Network, argument: Expression, level: int) -> Iterator[Expression]:
    terminals = _terminals(network, level)
    yield from terminals
    if level:
        pairs = list(product(_terminals(network, level - 1), repeat=2))
        yield from (operator(*pair) for operator in network.operators for pair in pairs)
    if argument not in terminals:
        yield from neighbours(network, argument, level - 1)


def _terminals(network: Network, level: int) -> list[Expression]:
    return [each for each in offered(network.levels[level]) if each != CHILD]
