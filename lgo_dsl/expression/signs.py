"""Sums as signed terms, so that none is written `a + -b` or `a - -b`."""

from collections.abc import Iterable
from dataclasses import replace

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Call, Expression, Number, Operator, fold

Term = tuple[int, Expression]  # with its sign, 1 or -1


def terms_of(expression: Expression) -> list[Term]:
    """The terms of a sum, in the order in which they are added. A bracket is one term."""
    later: list[Term] = []
    while isinstance(expression, Call) and expression.operator in (op.ADD, op.SUBTRACT):
        sign, (expression, last) = 1 if expression.operator == op.ADD else -1, expression.arguments
        later.append((sign, last))
    return [(1, expression), *reversed(later)]


def sum_of(terms: Iterable[Term]) -> Expression:
    (sign, total), *later = terms
    total = total if sign > 0 else op.NEGATE(total)
    for sign, term in later:
        total = (op.ADD if sign > 0 else op.SUBTRACT)(total, term)
    return total


def is_literal(expression: Expression) -> bool:
    """Whether it is written as digits, and not by a const's name."""
    return isinstance(expression, Number) and bool(expression.role or not expression.name)


def plain_signs(expression: Expression) -> Expression:
    """The same value, with the minus that begins a term moved into the sign before it."""
    return fold(expression, lambda leaf: leaf, _call)


def _call(operator: Operator, arguments: list[Expression]) -> Expression:
    if operator not in (op.ADD, op.SUBTRACT):
        return operator(*arguments)
    left, right = arguments
    if isinstance(right, Number) and is_literal(right) and right.unit.offset and right.value < 0:
        # 5 degC is not the opposite of -5 degC, so the scale's zero stays behind.
        left = operator(left, Number(0.0, right.unit))
        right = replace(right, unit=right.unit.difference)
    while (opposite := _without_minus(right)) is not None:
        operator, right = op.SUBTRACT if operator == op.ADD else op.ADD, opposite
    return operator(left, right)


def _without_minus(term: Expression) -> Expression | None:
    match term:
        case Number(value, unit) if value < 0 and is_literal(term) and not unit.offset:
            return replace(term, value=-value)
        case Call(op.NEGATE, (opposite,)):
            return opposite
        case Call(op.MULTIPLY | op.DIVIDE as operator, (first, second)):
            unsigned = _without_minus(first)
            return None if unsigned is None else operator(unsigned, second)
    return None
