"""Interval arithmetic, which proves how much of a soft tree stays real whatever its logits."""

import itertools
from collections.abc import Mapping

import numpy as np

from lgo_dsl.expression import elementary as el
from lgo_dsl.expression.architecture import CHILD, Network, offered
from lgo_dsl.expression.compute import apply
from lgo_dsl.expression.tree import Expression, Leaf, Number, Operator, Variable, expand, fold

Range = tuple[float, float]

# Where the first argument of each gives a real value.
DOMAINS: dict[Operator, Range] = {
    el.LOG: (0, np.inf),
    el.SQRT: (0, np.inf),
    el.POWER: (0, np.inf),
    el.ASIN: (-1, 1),
    el.ACOS: (-1, 1),
}
_EXTREME_AT_CORNERS = (
    *(el.ADD, el.SUBTRACT, el.MULTIPLY, el.NEGATE, el.MIN, el.MAX, el.EXP, el.SINH, el.TANH),
    *(el.ATAN, el.SIGMOID, *DOMAINS),
)


class _NotReal(Exception):
    pass


def body_of(operator: Operator) -> Expression:
    """An operator in elementary ones, on variables named "0", "1" and so on."""
    return expand(operator(*(Variable(str(index)) for index in range(len(operator.roles)))))


def real_levels(network: Network, terminals: Mapping[Expression, Range]) -> int:
    """How many levels, from the bottom, keep every argument within its real domain."""
    ranges = dict(terminals)
    for level, selection in enumerate(network.levels):
        # An input is a weighted mean of what is offered, so it lies within their hull.
        argument = _hull([ranges[each] for each in offered(selection)])
        try:
            low, high = _hull([_image(each, argument) for each in network.operators])
        except _NotReal:
            return level
        clamp = network.architecture.clamp
        ranges[CHILD] = min(max(low, -clamp), clamp), max(min(high, clamp), -clamp)
    return network.depth


def _hull(ranges: list[Range]) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _image(operator: Operator, argument: Range) -> Range:
    def leaf(node: Leaf) -> Range:
        return (node.value, node.value) if isinstance(node, Number) else argument

    return fold(body_of(operator), leaf, _call)


def _call(operator: Operator, arguments: list[Range]) -> Range:
    low, high = DOMAINS.get(operator, (-np.inf, np.inf))
    if arguments[0][0] < low or arguments[0][1] > high:
        raise _NotReal
    divides_safely = operator == el.DIVIDE and arguments[1][0] * arguments[1][1] > 0
    if operator in _EXTREME_AT_CORNERS or divides_safely:
        with np.errstate(all="ignore"):
            corners = np.array(list(itertools.product(*arguments)), dtype=float)
            values = apply(operator, list(corners.T), "numpy")
        if not np.isnan(values).any():
            return float(values.min()), float(values.max())
    return -np.inf, np.inf
