"""One expression of elementary operators as math on one line."""

from collections.abc import Mapping
from math import pi

from lgo_dsl.export.latex_text import symbol, unit_math, upright
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.text import ATOM, POWER, PRODUCT, SIGN, SUM
from lgo_dsl.expression.tree import Call, Expression, Level, Number, PerLevel, Variable
from lgo_dsl.result.numerals import with_power_of_ten
from lgo_dsl.units.unit import Unit

RELATIONS = {">=": r"\geq", "<=": r"\leq", "==": "=", "!=": r"\neq", ">": ">", "<": "<"}
_FUNCTIONS = {
    **{each: "\\" + each.name for each in (op.SIN, op.COS, op.TAN, op.SINH, op.COSH, op.TANH)},
    **{each: r"\arc" + each.name[1:] for each in (op.ASIN, op.ACOS, op.ATAN)},
    **{op.EXP: r"\exp", op.LOG: r"\ln", op.MIN: r"\min", op.MAX: r"\max", op.SIGMOID: r"\sigma"},
}
_JOINERS = {op.AND: r"\land", op.OR: r"\lor"}
_MULTIPLES_OF_PI = {pi: r"\pi", 2 * pi: r"2\pi", 4 * pi: r"4\pi"}  # as a plugin's body has them
_Math = tuple[str, int]  # and how tightly it binds


def quantity_math(value: float, unit: Unit) -> str:
    digits, exponent = with_power_of_ten(value)
    math = _MULTIPLES_OF_PI.get(value, digits) + (rf" \times 10^{{{exponent}}}" if exponent else "")
    return math + (rf"\,{unit_math(unit)}" if unit.factors else "")


class Notation:
    def __init__(self, symbols: Mapping[str, str]) -> None:
        self._symbols = symbols  # the math of names and labels that are not written as they are

    def math(self, node: Expression) -> str:
        return self._math(node)[0]

    def terms(self, node: Expression) -> list[str]:
        """The pieces between which a line may break, each but the first with its sign."""
        if isinstance(node, Call) and node.operator in _JOINERS:
            first, *rest = (
                self._condition(each, node.operator) for each in op.operands(node, node.operator)
            )
            pieces = [
                rf"\mathbf{{1}}[{first}",
                *(f"{_JOINERS[node.operator]} {each}" for each in rest),
            ]
            return [*pieces[:-1], pieces[-1] + "]"]
        later = []
        while isinstance(node, Call) and node.operator in (op.ADD, op.SUBTRACT):
            adds, (node, term) = node.operator == op.ADD, node.arguments
            math = self._operand(term, PRODUCT)
            later.append(f"{'+' if adds != math.startswith('-') else '-'} {math.removeprefix('-')}")
        return [self.math(node), *reversed(later)]

    def _name(self, name: str) -> str:
        return self._symbols.get(name) or symbol(name)

    def _operand(self, node: Expression, binding: int, signed: bool = True) -> str:
        math, own = self._math(node)
        bare = own >= binding and (signed or not math.startswith("-"))
        return math if bare else rf"\left({math}\right)"

    def _math(self, node: Expression) -> _Math:
        if op.is_condition(node):
            return rf"\mathbf{{1}}\!\left[{self._condition(node)}\right]", ATOM
        if isinstance(node, Number) and not node.name:
            math = quantity_math(node.value, node.unit)
            return math, ATOM if math.replace(".", "").isdigit() else PRODUCT
        if isinstance(node, PerLevel):
            return f"{{{self._name(node.label)}}}_{{{self._name(node.name)}}}", ATOM
        if not isinstance(node, Call):
            return self._name(node.name or ""), ATOM
        operator, first, last = node.operator, node.arguments[0], node.arguments[-1]
        match operator:
            case op.ADD | op.SUBTRACT:
                return " ".join(self.terms(node)), SUM
            case op.MULTIPLY:
                second = self._operand(last, PRODUCT, signed=False)
                return rf"{self._operand(first, PRODUCT)} \cdot {second}", PRODUCT
            case op.DIVIDE:
                return rf"\frac{{{self.math(first)}}}{{{self.math(last)}}}", SIGN
            case op.POWER:
                return f"{self._operand(first, ATOM)}^{{{self.math(last)}}}", POWER
            case op.NEGATE:
                return f"-{self._operand(first, PRODUCT, signed=False)}", PRODUCT
            case op.SQRT:
                return rf"\sqrt{{{self.math(first)}}}", SIGN
            case op.ABS:
                return rf"\left|{self.math(first)}\right|", ATOM
        function = _FUNCTIONS.get(operator) or upright(operator.name)
        return rf"{function}\!\left({', '.join(map(self.math, node.arguments))}\right)", SIGN

    def _condition(self, node: Expression, within: object = None) -> str:
        match node:
            case Level(name, label):
                return f"{self._name(name)} = {self._symbols.get(label) or upright(label)}"
            case Call(op.NOT, (Level(name, label),)):
                return rf"{self._name(name)} \neq {self._symbols.get(label) or upright(label)}"
            case Call(op.NOT, (Variable(name),)):
                return rf"\lnot {self._name(name)}"
            case Call(op.NOT, (part,)):
                return rf"\lnot\left({self._condition(part)}\right)"
            case Call(op.AND | op.OR as joiner, parts):
                sign = f" {_JOINERS[joiner]} "
                joined = sign.join(self._condition(part, joiner) for part in parts)
                return joined if within in (None, joiner) else rf"\left({joined}\right)"
            case Call(relation, (left, right)) if relation in op.COMPARISONS:
                return f"{self.math(left)} {RELATIONS[relation.name]} {self.math(right)}"
        return self.math(node)
