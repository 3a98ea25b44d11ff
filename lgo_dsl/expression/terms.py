"""An expression as a sum of signed terms."""

from collections.abc import Iterable
from dataclasses import replace

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Call, Expression, Level, Number, Operator, fold, names_in, walk

Signed = tuple[int, Expression]  # with its sign, 1 or -1


def terms_of(expression: Expression) -> list[Signed]:
    """The terms of a sum, in the order in which they are added. A bracket is one term."""
    later: list[Signed] = []
    while isinstance(expression, Call) and expression.operator in (op.ADD, op.SUBTRACT):
        sign, (expression, last) = 1 if expression.operator == op.ADD else -1, expression.arguments
        later.append((sign, last))
    return [(1, expression), *reversed(later)]


def signed_terms(expression: Expression, sign: int = 1) -> list[Signed]:
    """The same, with brackets opened."""
    match expression:
        case Call(op.ADD | op.SUBTRACT, (left, right)):
            other = sign if expression.operator == op.ADD else -sign
            return signed_terms(left, sign) + signed_terms(right, other)
    return [(sign, expression)]


def sum_of(terms: Iterable[Signed]) -> Expression:
    """A leading minus goes into the first term's coefficient."""
    (sign, total), *later = terms
    total = total if sign > 0 else _negated(total)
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


def _negated(term: Expression) -> Expression:
    match term:
        case Number(value, unit, _, None) if not unit.offset:
            return replace(term, value=-value)
        case Call(op.MULTIPLY | op.DIVIDE as operator, (left, right)):
            return operator(_negated(left), right)
    return op.NEGATE(term)


def with_categories_gathered(expression: Expression) -> Expression:
    """The terms on one category's labels as one term, in brackets, wherever a sum has several."""
    if not isinstance(expression, Call):
        return expression
    if expression.operator not in (op.ADD, op.SUBTRACT):
        return expression.operator(*map(with_categories_gathered, expression.arguments))
    groups: dict[object, list[Signed]] = {}
    for place, (sign, term) in enumerate(signed_terms(expression)):
        has_label = any(isinstance(node, Level) for node in walk(term))
        key = names_in(term)[0] if has_label and len(names_in(term)) == 1 else place
        groups.setdefault(key, []).append((sign, with_categories_gathered(term)))
    if all(len(each) == 1 for each in groups.values()) and not any(
        isinstance(node, Call) and node.operator == op.EXP for node in walk(expression)
    ):
        return expression
    gathered = []
    for terms in (sorted(each, key=lambda signed: -signed[0]) for each in groups.values()):
        outer = terms[0][0]
        gathered.append((outer, sum_of([(sign * outer, term) for sign, term in terms])))
    return sum_of(gathered)
