"""An expression as a sum of terms."""

from collections.abc import Sequence
from dataclasses import replace

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Call, Expression, Level, Number, names_in, walk

Signed = tuple[float, Expression]


def signed_terms(expression: Expression, sign: float = 1.0) -> list[Signed]:
    match expression:
        case Call(op.ADD | op.SUBTRACT, (left, right)):
            other = sign if expression.operator == op.ADD else -sign
            return signed_terms(left, sign) + signed_terms(right, other)
    return [(sign, expression)]


def signed_sum(terms: Sequence[Signed]) -> Expression:
    """The inverse of `signed_terms`. A leading minus goes into the first term's coefficient."""
    (sign, total), *rest = terms
    total = total if sign > 0 else _negated(total)
    for sign, term in rest:
        total = (op.ADD if sign > 0 else op.SUBTRACT)(total, term)
    return total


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
        gathered.append((outer, signed_sum([(sign * outer, term) for sign, term in terms])))
    return signed_sum(gathered)
