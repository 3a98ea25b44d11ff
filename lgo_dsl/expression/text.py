"""An expression as text in the spec language, which reads back with the same value."""

import re

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.terms import plain_signs
from lgo_dsl.expression.tree import Call, Expression, Level, Number, PerLevel, Variable
from lgo_dsl.units.unit import Unit

OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(9)
PRECEDENCE = {
    op.OR: OR,
    op.AND: AND,
    op.NOT: NOT,
    **dict.fromkeys(op.COMPARISONS, COMPARISON),
    op.ADD: SUM,
    op.SUBTRACT: SUM,
    op.MULTIPLY: PRODUCT,
    op.DIVIDE: PRODUCT,
    op.NEGATE: SIGN,
    op.POWER: POWER,
}


def text(expression: Expression) -> str:
    return verbatim(plain_signs(expression))


def verbatim(expression: Expression) -> str:
    """Node for node, with each sign where the tree has it."""
    match expression:
        case Variable(name) | PerLevel(_, name):
            return name_text(name)
        case Level(name, label):
            return f"{name_text(name)} == {label_text(label)}"
        case Number(value, unit, role, name):
            return name_text(name) if name and not role else quantity_text(value, unit)
        case Call(op.NOT, (Level(name, label),)):
            return f"{name_text(name)} != {label_text(label)}"
    parts = [
        f"({verbatim(each)})" if needs_brackets(expression, index) else verbatim(each)
        for index, each in enumerate(expression.arguments)
    ]
    operator = expression.operator
    if operator not in PRECEDENCE:
        return f"{name_text(operator.name)}({', '.join(parts)})"
    if len(parts) == 1:
        return ("not " if operator == op.NOT else "-") + parts[0]
    return ("^" if operator == op.POWER else f" {operator.name} ").join(parts)


def precedence(expression: Expression) -> int:
    match expression:
        case PerLevel():
            return ATOM
        case Level() | Call(op.NOT, (Level(),)):
            return COMPARISON
        case Call(operator):
            return PRECEDENCE.get(operator, ATOM)
        case Number(value, _, role, name) if value < 0 and (role or not name):
            return SIGN
    return ATOM


def needs_brackets(call: Call, index: int) -> bool:
    if call.operator not in PRECEDENCE:
        return False
    argument = call.arguments[index]
    outer, inner = PRECEDENCE[call.operator], precedence(argument)
    if outer == POWER:
        has_unit = isinstance(argument, Number) and bool(argument.unit.factors)
        return inner < ATOM or (has_unit and verbatim(argument).endswith("]"))
    if outer == SIGN:
        return inner <= SIGN or isinstance(argument, Number)
    if outer == OR and inner == AND:
        return True  # Not needed, but few readers know that `and` binds tighter.
    return inner < outer or (inner == outer and (index == 1 or outer == COMPARISON))


def name_text(name: str) -> str:
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name not in ("and", "or", "not")
    return name if plain else f"`{name}`"


def label_text(label: str) -> str:
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,14})", label):
        return label
    return '"' + label.replace("\\", "\\\\").replace('"', '\\"') + '"'


def number_text(value: float) -> str:
    """The shortest text that reads back as the same float."""
    if abs(value) >= 1e7 and len(short := f"{value:.6g}") < 10 and float(short) == value:
        return re.sub(r"e\+0?", "e", short)
    return re.sub(r"e\+?(-?)0?", r"e\1", repr(float(value) + 0.0)).removesuffix(".0")


def quantity_text(value: float, unit: Unit) -> str:
    return f"{number_text(value)} [{unit}]" if unit.factors else number_text(value)


def split_terms(written: str) -> list[str]:
    """An equation's text, cut before each + or - that no bracket or quote encloses."""
    terms, depth = [""], 0
    for piece in re.findall(r'"(?:\\.|[^"\\])*"|`[^`]*`| [+-] |.', written):
        depth += (piece == "(") - (piece == ")")
        if depth == 0 and piece in (" + ", " - "):
            terms.append(piece[1:])
        else:
            terms[-1] += piece
    return terms
