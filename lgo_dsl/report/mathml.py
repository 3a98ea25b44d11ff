"""An expression's text as MathML, which a browser typesets with no script."""

import re

from markupsafe import Markup

from lgo_dsl.language.parse import parse_part
from lgo_dsl.language.syntax import Node
from lgo_dsl.result.numerals import with_power_of_ten

_SIGNS = {"-": "−", "*": "⋅", ">=": "≥", "<=": "≤", "==": "=", "!=": "≠"}
_LOGIC = ("and", "or", "not")
_CONDITIONS = (*_LOGIC, ">", "<", ">=", "<=", "==", "!=")
_FUNCTIONS = {"sigmoid": "σ", "log": "ln"}
_UNITS = {"delta_": "Δ", "degC": "°C", "degF": "°F", "*": "⋅"}


def typeset(written: str) -> list[Markup]:
    """One element for each term of a sum, so that lines can break between them."""
    node, terms = parse_part(f"formula = {written}", "entry", "equation")[1][0], []
    while node.kind == "binary" and node[1].token in ("+", "-"):
        terms.append(_tag("mrow", _sign(node[1].token, "infix"), _value(node[2])))
        node = node[0]
    return [
        Markup('<math displaystyle="true">{}</math>').format(term)
        for term in (_value(node), *reversed(terms))
    ]


def _tag(name: str, *parts: str) -> Markup:
    """Parts that are not markup already are escaped."""
    return Markup(f"<{name}>{{}}</{name}>").format(Markup().join(parts))


def _sign(sign: str, form: str) -> Markup:
    if sign in _LOGIC:
        return _tag("mtext", "\u2005" * (form == "infix"), sign, "\u2005")
    return Markup('<mo form="{}">{}</mo>').format(form, _SIGNS.get(sign, sign))


def _fenced(fences: str, *parts: Markup) -> Markup:
    return _tag("mrow", _tag("mo", fences[0]), *parts, _tag("mo", fences[1]))


def _is_condition(node: Node) -> bool:
    return node.kind in ("binary", "unary") and node[-2].token in _CONDITIONS


def _value(node: Node) -> Markup:
    """As a number: a condition is 1 or 0, which square brackets show."""
    inner = node[0] if node.kind == "group" else node
    return _fenced("[]", _math(inner)) if _is_condition(inner) else _math(node)


def _bare(node: Node) -> Markup:
    return _value(node[0] if node.kind == "group" else node)


def _math(node: Node) -> Markup:
    match node.kind:
        case "number":
            return _number(node)
        case "name":  # The style sheet slants it: MathML's own italics need a math font.
            return Markup('<mi mathvariant="normal" class="name">{}</mi>').format(node.text)
        case "string":
            return _tag("mtext", f"“{node.text}”")
        case "group":
            return _fenced("()", _math(node[0]))
        case "call":
            return _call(node[0].text, [_bare(each) for each in node.parts[1:]])
    sign = node[-2].token
    operand = _math if sign in _LOGIC else _value
    if node.kind == "unary":
        return _tag("mrow", _sign(sign, "prefix"), operand(node[1]))
    if sign == "/":
        return _tag("mfrac", _bare(node[0]), _bare(node[2]))
    if sign == "^":
        base = _value(node[0])
        is_wide = node[0].kind == "number" and with_power_of_ten(float(node[0][0].token))[1]
        return _tag("msup", _fenced("()", base) if is_wide else base, _bare(node[2]))
    return _tag("mrow", operand(node[0]), _sign(sign, "infix"), operand(node[2]))


def _call(name: str, arguments: list[Markup]) -> Markup:
    if name == "sqrt":
        return _tag("msqrt", *arguments)
    if name == "abs":
        return _fenced("||", *arguments)
    title = Markup('<mi mathvariant="normal">{}</mi>').format(_FUNCTIONS.get(name, name))
    return _tag("mrow", title, _fenced("()", _tag("mo", ",").join(arguments)))


def _number(node: Node) -> Markup:
    digits, exponent = with_power_of_ten(float(node[0].token))
    parts = [_tag("mn", digits)]
    if exponent:
        power = _tag("msup", _tag("mn", "10"), _tag("mn", exponent.replace("-", "−")))
        parts += [_tag("mo", "×"), power]
    if node[1] is not None:
        place = node[1].place
        unit = place.text[place.column : place.column + place.length - 2]
        unit = re.sub("|".join(map(re.escape, _UNITS)), lambda found: _UNITS[found[0]], unit)
        unit = re.sub("^1/", "/", unit)  # Or the 1 would be read as one more digit.
        for name, raised in re.findall(r"([^^]+)(?:\^([0-9.]+|\([0-9/]+\)))?", "\u2009" + unit):
            text = Markup('<mtext class="unit">{}</mtext>').format(name)
            parts.append(_tag("msup", text, _tag("mn", raised.strip("()"))) if raised else text)
    return _tag("mrow", *parts)
