"""What a condition asks of each input, so that two ways of writing it can be compared."""

from lgo_dsl.audit.gates import argument_key
from lgo_dsl.audit.profile import Profile
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import Call, Expression, Level, Number, Variable, names_in

# For each category, binary input or compared expression: the states that a condition allows.
Allowed = dict[str, frozenset[str]]


def allowed_by(condition: Expression | None, profile: Profile) -> Allowed:
    """What is asked of a copy of a column is asked of the original."""
    allowed: Allowed = {}
    for key, states in _allowed(condition, profile).items():
        if copy := profile.copies.get(key):
            key, states = copy.original, frozenset(copy.states.get(each, each) for each in states)
        allowed[key] = states
    return allowed


def _allowed(condition: Expression | None, profile: Profile) -> Allowed:
    match condition:
        case None:
            return {}
        case Level(name, label):
            return {name: frozenset([label])}
        case Variable(name):
            return {name: frozenset(["above"])}
        case Call(op.AND | op.OR as joiner, parts):
            left, right = (_allowed(part, profile) for part in parts)
            shared = left.keys() & right.keys()
            if joiner == op.OR:
                return {key: left[key] | right[key] for key in shared}
            return left | right | {key: left[key] & right[key] or left[key] for key in shared}
        case Call(op.NOT, (part,)) if len(inner := _allowed(part, profile)) == 1:
            ((key, states),) = inner.items()
            every = {*profile.labels.get(key, ("above", "below"))}
            return {key: frozenset(every - states)}
        case Call(relation, (left_side, right_side)) if relation in op.ORDERINGS:
            if not names_in(left_side):
                relation, left_side = op.MIRRORED[relation], right_side
            return {argument_key(left_side): frozenset([op.ORDERINGS[relation]])}
        case Call(op.EQUAL | op.UNEQUAL as relation, (Variable(name), Number(value))) if (
            name in profile.lowest
        ):
            # On a column of two values, == picks a side.
            is_high = (value > profile.lowest[name]) == (relation == op.EQUAL)
            return {name: frozenset(["above" if is_high else "below"])}
    return {text(condition): frozenset(["true"])}
