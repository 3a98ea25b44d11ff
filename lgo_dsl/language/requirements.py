"""The `require` statement."""

from lgo_dsl.errors import suggest
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import Measure
from lgo_dsl.expression.requirement import SLOPE, VALUE, Requirement
from lgo_dsl.expression.tree import Call
from lgo_dsl.language.expressions import Checked, ExpressionChecker
from lgo_dsl.language.names import Names
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Column

_EXAMPLES = "for example: require y > 0, or require d(y)/d(x) >= 0"


class _Checker(ExpressionChecker):
    """A target stands for the equation's value, and d(target)/d(input) for its slope."""

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self.read: set[tuple[str, str | None]] = set()  # targets, each with a slope's input

    def check(self, node: Node) -> Checked:
        if node.kind == "name" and node.text in self.names.targets:
            return self._value(node.text, node)
        if node.kind != "binary" or node[1].token != "/":
            return super().check(node)
        above, below = _differential(node[0]), _differential(node[2])
        if above is None or below is None:
            return super().check(node)
        if (rate := f"d({above.text})/d({below.text})") in self.names.targets:
            return self._value(rate, node)
        if above.text not in self.names.targets:
            raise above.fault(
                f"'{above.text}' is no target", suggest(above.text, self.names.targets)
            )
        by = self.names.input(below)
        if by.kind == "category" or by.header is None:
            raise below.fault("a slope is taken by a number that is read from a column")
        self.read.add((above.text, by.name))
        unit = self.names.column(above.text).unit.difference / by.unit.difference
        return Checked(SLOPE, Measure(unit), node)

    def _value(self, target: str, node: Node) -> Checked:
        self.read.add((target, None))
        return Checked(VALUE, Measure(self.names.column(target).unit), node)

    def _column(self, name: str) -> Column | None:
        targets = [target for target, _ in self.read]
        return self.names.column(targets[0]) if name == VALUE.name else super()._column(name)


def _differential(node: Node) -> Node | None:
    is_one = node.kind == "call" and node[0].text == "d" and len(node.parts) == 2
    return node[1] if is_one and node[1].kind == "name" else None


def read_requirement(statement: Node, names: Names) -> Requirement:
    node, condition = statement.parts
    if params := names.params_in(node):
        hint = f"a param has bounds of its own: param {min(params)} {{ min = 0 }}"
        raise node.fault("a requirement is of a target, and this reads a param", hint)
    checker = _Checker(names)
    call = checker.check(node).expression
    if not isinstance(call, Call) or call.operator not in (*op.ORDERINGS, op.EQUAL):
        raise node.fault("a requirement is one comparison, by <, <=, >, >= or ==", _EXAMPLES)
    if len(checker.read) != 1:
        raise node.fault("a requirement reads one target, or one slope of it", _EXAMPLES)
    ((target, by),) = checker.read
    when = ExpressionChecker(names).condition(condition) if condition else None
    written = statement.place.text[node.place.column - 1 :].partition("#")[0].strip()
    requirement = Requirement(written, node.place, target, call, by, when)
    kind = names.column(target).type
    if kind == "category":
        raise node.fault("a category has no order, so nothing can be required of it")
    if kind in ("survival", "ordinal") and not requirement.is_of_direction:
        hint = f"as in: require d({target})/d(x) >= 0"
        raise node.fault(f"of this {kind} target only a direction can be required", hint)
    return requirement
