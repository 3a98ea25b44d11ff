"""The part that each learned number plays in a lowered expression, read from the tree alone."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Leaf,
    Number,
    Operator,
    fold,
    learned_in,
    names_in,
    walk,
)

_SUMS = op.ADD, op.SUBTRACT


class Shift(NamedTuple):
    """A number that is added to something that varies: a location, a phase or an intercept."""

    name: str
    total: Expression  # the sum
    slope: float  # of the sum, by the number


def learned_names(expression: Expression) -> list[str]:
    return list(dict.fromkeys(number.name or "" for number in learned_in(expression)))


def linear_names(lowered: Expression, candidates: Iterable[str]) -> list[str]:
    """Those of the candidates in which, taken together, the expression is linear."""
    linear: list[str] = []
    for name in candidates:
        if _degree(lowered, {*linear, name}) == 1:
            linear.append(name)
    return linear


def _degree(expression: Expression, names: set[str]) -> int:
    """0, 1, or more than 1 for anything that is not linear."""

    def leaf(node: Leaf) -> int:
        return int(isinstance(node, Number) and bool(node.role) and node.name in names)

    def call(operator: Operator, degrees: list[int]) -> int:
        if not any(degrees) or operator in (*_SUMS, op.NEGATE):
            return max(degrees)
        if operator == op.MULTIPLY or (operator == op.DIVIDE and not degrees[1]):
            return sum(degrees)
        return 2

    return fold(expression, leaf, call)


def sums_in(lowered: Expression) -> Iterator[Call]:
    """Each whole sum, outermost first. The two sides of a min or a max count as a difference."""
    pending = [lowered]
    while pending:
        if isinstance(node := pending.pop(), Call):
            if node.operator in (op.MIN, op.MAX):
                node = op.SUBTRACT(*node.arguments)
            if node.operator in _SUMS:
                yield node
            parts = op.operands(node, *_SUMS) if node.operator in _SUMS else node.arguments
            pending += reversed(parts)


def shifts_in(lowered: Expression) -> list[Shift]:
    """At most one for each sum, and one for each number."""
    shifts: dict[str, Shift] = {}
    for total in filter(names_in, sums_in(lowered)):
        everywhere = [number.name for number in learned_in(total)]
        for term in op.operands(total, *_SUMS):
            numbers = learned_in(term)
            name = numbers[0].name or "" if len(numbers) == 1 and not names_in(term) else ""
            if everywhere.count(name) == 1 and _degree(term, {name}) == 1:
                anything = dict.fromkeys([*names_in(total), *learned_names(total)], 1.0)
                if slope := float(differentiate(total, anything, [name])[1][name]):
                    shifts.setdefault(name, Shift(name, total, slope))
                    break
    return list(shifts.values())


def angles_in(lowered: Expression) -> list[Expression]:
    """The arguments of periodic functions that vary with the rows and hold a learned number."""
    calls = (node for node in walk(lowered) if isinstance(node, Call))
    angles = (call.arguments[0] for call in calls if call.operator in (op.SIN, op.COS, op.TAN))
    return [each for each in dict.fromkeys(angles) if names_in(each) and learned_in(each)]


def components_of(lowered: Expression, nonlinear: Iterable[str]) -> list[tuple[str, ...]]:
    """The non-linear numbers of each term of each sum, such as a peak's centre and width."""
    kept = set(nonlinear)
    terms = (term for total in sums_in(lowered) for term in op.operands(total, *_SUMS))
    found = (tuple(n for n in learned_names(t) if n in kept) for t in terms if names_in(t))
    return [names for names in dict.fromkeys(found) if names]
