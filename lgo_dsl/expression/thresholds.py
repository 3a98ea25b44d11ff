"""Where an expression has thresholds, and so how large it counts as."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Level,
    Number,
    Operator,
    Role,
    Variable,
    expand,
    names_in,
    substitute,
    walk,
)

GATE_SURCHARGE = 2
_CONTRASTS = (op.SUBTRACT, op.DIVIDE, op.ADD, op.MIN, op.MAX, *op.ORDERINGS)


class Kink(NamedTuple):
    argument: Expression
    cut: Expression  # the argument's value at which the slope changes
    at: Callable[[Expression], Call]  # the same call with another cut


@lru_cache(maxsize=512)
def compared_with(operator: Operator) -> tuple[tuple[str, Expression], ...]:
    """Each Thr's name, with a part of the body that it is compared with.

    That is the x of x - b, b / x or min(x, b), and otherwise the first Feat.
    """
    features = [name for name, role in operator.parameters if role is Role.FEAT]
    nodes = [] if operator.body is None else list(walk(expand(operator.body)))
    pairs = [n.arguments for n in nodes if isinstance(n, Call) and n.operator in _CONTRASTS]
    found: list[tuple[str, Expression]] = []
    for name, role in operator.parameters:
        if role is Role.THR and features:
            partners = [
                other
                for pair in pairs
                for one, other in (pair, pair[::-1])
                if one == Variable(name) and (read := names_in(other)) and {*read} <= {*features}
            ]
            found += [(name, each) for each in dict.fromkeys(partners or [Variable(features[0])])]
    return tuple(found)


def thresholds_of(call: Call) -> Iterator[tuple[Expression, int]]:
    """For each threshold of one call: what it stands on, and its index among the arguments."""
    if call.operator in op.ORDERINGS:
        if (index := _constant_in(call)) is not None:
            yield call.arguments[1 - index], index
    elif Role.THR in call.operator.roles:
        names = [name for name, _ in call.operator.parameters]
        for name, compared in compared_with(call.operator):
            yield substitute(compared, call.operator.bind(call.arguments)), names.index(name)


def kink_of(call: Call) -> Kink | None:
    """Of min(x, c), max(x - c, 0), max(b * (c - x), 0), abs(x - c) and their like."""
    if call.operator == op.ABS:
        return _root_within(call, 0)
    if call.operator not in (op.MIN, op.MAX) or (index := _constant_in(call)) is None:
        return None
    limit = call.arguments[index]
    is_zero = isinstance(limit, Number) and not (limit.value or limit.role or limit.unit.offset)
    root = _root_within(call, 1 - index) if is_zero else None
    return root or Kink(call.arguments[1 - index], limit, lambda c: with_argument(call, index, c))


def _root_within(call: Call, position: int) -> Kink | None:
    """Where one argument of a call is zero, if it is a multiple of a sum or a difference."""
    inner = call.arguments[position]
    if not isinstance(inner, Call) or (index := _constant_in(inner)) is None:
        return None
    argument, constant = inner.arguments[1 - index], inner.arguments[index]
    root: Kink | None
    if inner.operator == op.SUBTRACT:
        root = Kink(argument, constant, lambda cut: with_argument(inner, index, cut))
    elif inner.operator == op.ADD:
        root = Kink(argument, op.NEGATE(constant), lambda cut: op.SUBTRACT(argument, cut))
    elif inner.operator == op.MULTIPLY or (inner.operator == op.DIVIDE and index == 1):
        root = _root_within(inner, 1 - index)
    else:
        return None
    return root and root._replace(at=lambda cut: with_argument(call, position, root.at(cut)))


def _constant_in(call: Call) -> int | None:
    """The index of the argument that reads no input, if there are two and the other reads one."""
    reads = [bool(names_in(each)) for each in call.arguments]
    return reads.index(False) if sorted(reads) == [False, True] else None


def with_argument(call: Call, index: int, value: Expression) -> Call:
    return call.operator(*call.arguments[:index], value, *call.arguments[index + 1 :])


def count_gates(expression: Expression) -> int:
    return sum(isinstance(node, Call) and any(thresholds_of(node)) for node in walk(expression))


def size(expression: Expression) -> int:
    """The nodes of an expression as it is written, each gate counting 2 more."""
    nodes = sum(3 if type(node) is Level else 1 for node in walk(expression))
    return nodes + GATE_SURCHARGE * count_gates(expression)
