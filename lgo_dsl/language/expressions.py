"""From the syntax of an expression to a tree whose names, types and units are checked."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from lgo_dsl.errors import suggest
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import Inference, Measure, UnitClash, is_unknown, measure_of
from lgo_dsl.expression.inlining import MAX_FORMULA_NODES, inlined_size
from lgo_dsl.expression.thresholds import thresholds_of
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Expression,
    Hole,
    Level,
    Number,
    Operator,
    Role,
    Variable,
    map_numbers,
    names_in,
)
from lgo_dsl.language import clashes
from lgo_dsl.language.holes import read_hole
from lgo_dsl.language.literals import literal, signed_power
from lgo_dsl.language.names import Names, Param, ParamLet
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Column, canonical_label
from lgo_dsl.units.molar import by_molar_mass
from lgo_dsl.units.traps import in_cycles_or_turns
from lgo_dsl.units.unit import ONE, Unit


class Checked(NamedTuple):
    expression: Expression
    measure: Measure
    node: Node


class ExpressionChecker:
    """Checks the expressions of one statement, whose unknown units are solved together."""

    def __init__(self, names: Names, *, learns: bool = False, sees_target: bool = False) -> None:
        self.names, self.inference = names, Inference()
        self.arguments: dict[str, Measure] | None = None  # in a primitive's body
        self.params: dict[str, Number] = {}
        self.holes: list[Hole] = []
        self._lets: dict[str, Checked] = {}
        self._seen: dict[Node, Checked] = {}
        self._learns, self._sees_target = learns, sees_target

    def check(self, node: Node) -> Checked:
        written, node = node, signed_power(node)
        match node.kind:
            case _ if (number := literal(node, self.names)) is not None:
                checked = Checked(number, measure_of(number, {}), node)
            case "group":
                checked = self.check(node[0])._replace(node=node)
            case "name":
                checked = self._name(node)
            case "call":
                checked = self._call(node)
            case "hole":
                checked = self._hole(node)
            case "binary" if node[1].token in ("==", "!=") and (level := self._level(node)):
                checked = Checked(level, Measure(ONE), node)
            case "binary":
                arguments = [self.check(node[0]), self.check(node[2])]
                checked = self._apply(op.ELEMENTARY[node[1].token], arguments, node)
            case "unary" if node[0].token == "+":
                checked = self.check(node[1])
            case "unary":
                operator = op.NEGATE if node[0].token == "-" else op.NOT
                checked = self._apply(operator, [self.check(node[1])], node)
            case "string":
                hint = "a string is compared with a category; a name with spaces takes `backquotes`"
                raise node.fault("text cannot stand here", hint)
            case _:
                raise node.fault("expected an expression")
        self._seen[written] = checked
        self.names.measured[written] = checked.measure.unit
        return checked

    def condition(self, node: Node) -> Expression:
        return self._require_condition(self.check(node))

    def in_unit(self, checked: Checked, unit: Unit, subject: str) -> None:
        """Require that an expression can be given in the unit of `subject`."""
        try:
            self.inference.equate(checked.measure.unit, unit)
            clashes.require_like(checked.measure.unit, unit, checked.expression)
        except UnitClash as clash:
            raise clashes.wrong_unit(clash, checked.node, subject) from None

    def settled(self, expression: Expression) -> Expression:
        return map_numbers(expression, lambda n: replace(n, unit=self.inference.settle(n.unit)))

    def settle_measured(self, params: Mapping[str, Number]) -> None:
        """Note the unit of each part of a formula, now that those of its params are known."""
        for node, (expression, measure, _) in self._seen.items():
            param = params.get(expression.name or "") if isinstance(expression, Number) else None
            self.names.measured[node] = param.unit if param else self.inference.settle(measure.unit)

    def _name(self, node: Node) -> Checked:
        name, values = node.text, self.names.values
        if self.arguments is not None and name in self.arguments:
            return Checked(Variable(name), self.arguments[name], node)
        if name not in values:
            if name == "pi":
                return Checked(Number(math.pi, name="pi"), Measure(ONE, math.pi), node)
            hint = suggest(
                name, [*values, *(self.arguments or ())], "declare it with input or param"
            )
            raise node.fault(f"unknown name '{name}'", hint)
        if name in self.names.targets and not self._sees_target:
            raise node.fault(f"'{name}' is the target, so it cannot be used here")
        meaning = values.resolve(name)
        if isinstance(meaning, Number):
            return Checked(meaning, measure_of(meaning, {}), node)
        if self.arguments is not None:
            raise node.fault(f"a primitive cannot read '{name}'", "pass it as an argument")
        if isinstance(meaning, Param):
            return self._learned(name, meaning.unit, Role.REAL, node)
        if isinstance(meaning, ParamLet):
            return self.param_let(name, meaning)._replace(node=node)
        if meaning.kind == "category":
            hint = f'compare it with a label, as in {name} == "a"'
            raise node.fault(f"'{name}' is a category, so it has no value to compute with", hint)
        return Checked(Variable(name), Measure(meaning.unit), node)

    def param_let(self, name: str, let: ParamLet) -> Checked:
        if name not in self._lets:
            self._lets[name] = checked = self.check(let.definition)
            if inlined_size(checked.expression) > MAX_FORMULA_NODES:
                message = f"written out in full, this has over {MAX_FORMULA_NODES:,} nodes"
                raise let.definition.fault(message)
            if let.unit is not None:
                self.in_unit(checked, let.unit, f"'{name}'")
        return self._lets[name]

    def _learned(self, name: str, unit: Unit | None, role: Role, node: Node) -> Checked:
        if not self._learns:
            what = f"argument {name.rpartition(ANONYMOUS)[2]}" if ANONYMOUS in name else f"'{name}'"
            raise node.fault(f"{what} needs a value here", "only a model's formula is fitted")
        if name not in self.params:
            self.params[name] = Number(math.nan, unit or self.inference.unknown(), role, name)
        return Checked(self.params[name], Measure(self.params[name].unit), node)

    def _hole(self, node: Node) -> Checked:
        if not self._learns:
            raise node.fault("a hole cannot stand here", "only a model's formula is searched")
        self.holes.append(hole := read_hole(node, self.names, len(self.holes)))
        return Checked(Variable(hole.name), Measure(hole.unit), node)

    def _level(self, node: Node) -> Expression | None:
        for subject, other in ((node[0], node[2]), (node[2], node[0])):
            column = self._column(subject.text) if subject.kind == "name" else None
            if column and column.kind == "category":
                number = literal(other, self.names)
                if other.kind != "string" and (number is None or number.unit != ONE):
                    raise other.fault(
                        f"the category '{column.name}' compares with a label or number"
                    )
                label = canonical_label(repr(number.value) if number else other.text)
                self.names.labels.append((column.name, label, other.place))
                level = Level(column.name, label)
                return level if node[1].token == "==" else op.NOT(level)
        return None

    def _column(self, name: str) -> Column | None:
        hidden = self.arguments is not None or (
            name in self.names.targets and not self._sees_target
        )
        meaning = (
            None if hidden or name not in self.names.values else self.names.values.resolve(name)
        )
        return meaning if isinstance(meaning, Column) else None

    def _call(self, node: Node) -> Checked:
        operator = self.names.operator(node[0])
        if not isinstance(operator, Operator):
            raise node[0].fault(f"'{node[0].text}' is a set of operators, so it cannot be called")
        names = [name for name, _ in operator.parameters]
        usage = operator.signature
        given: dict[str, Checked] = {}
        for position, argument in enumerate(node.parts[1:]):
            by_name = argument.kind == "keyword"
            if not by_name and position >= len(names):
                raise argument.fault(f"{operator.name} takes no more arguments", f"it is {usage}")
            name = argument[0].text if by_name else names[position]
            if name not in names or name in given:
                fault = "is given twice" if name in given else f"is no argument of {operator.name}"
                raise argument.fault(f"'{name}' {fault}", f"it is {usage}")
            given[name] = self.check(argument[1] if by_name else argument)
        for name, role in operator.parameters:
            if name in given:
                self._require_role(given[name], name, role, usage)
            elif role is Role.FEAT:
                raise node.fault(f"{operator.name} needs its argument {name}", f"it is {usage}")
            else:
                given[name] = self._learned(
                    f"{len(self.params)}{ANONYMOUS}{name}", None, role, node
                )
        return self._apply(operator, [given[name] for name in names], node)

    def _require_role(self, argument: Checked, name: str, role: Role, usage: str) -> None:
        if role is not Role.FEAT and self.arguments is None and names_in(argument.expression):
            message = f"{name} is a {role.value}, so it must be a number and cannot read an input"
            raise argument.node.fault(message, f"it is {usage}")
        number = argument.expression
        if role is Role.POS and isinstance(number, Number) and number.value <= 0:
            raise argument.node.fault(
                f"{name} is a Pos, so it must be above zero", f"it is {usage}"
            )

    def _require_condition(self, checked: Checked) -> Expression:
        expression = checked.expression
        column = self._column(expression.name) if isinstance(expression, Variable) else None
        defined_as_one = column and column.definition and op.is_condition(column.definition)
        if not (
            op.is_condition(expression) or defined_as_one or (column and column.kind == "binary")
        ):
            hint = "write a comparison; lgo_and and lgo_or join gates of finite width"
            raise checked.node.fault("expected a condition, which is true or false", hint)
        return expression

    def _apply(self, operator: Operator, arguments: list[Checked], node: Node) -> Checked:
        if operator in op.LOGIC:
            for argument in arguments:
                self._require_condition(argument)
        call = operator(*(argument.expression for argument in arguments))
        cuts = list(thresholds_of(call))
        if operator in (op.EQUAL, op.UNEQUAL, op.MIN, op.MAX, op.SUBTRACT):
            cuts = [(call.arguments[1 - index], index) for index in (0, 1)]
        for compared, index in cuts:
            arguments[index] = self._as_cut(compared, arguments[index], operator)
        clashes.refuse_added_temperature(operator, arguments)
        try:
            measure = self.inference.apply(operator, [each.measure for each in arguments])
            clashes.require_like_arguments(operator, arguments)
        except UnitClash as clash:
            units = [self.inference.resolve(each.measure.unit) for each in arguments]
            raise clashes.in_call(clash, operator, arguments, units, node) from None
        return Checked(operator(*(each.expression for each in arguments)), measure, node)

    def _as_cut(self, compared: Expression, cut: Checked, operator: Operator) -> Checked:
        """A fixed number that a column is held against, in a unit that the column converts to."""
        column = self._column(compared.name) if isinstance(compared, Variable) else None
        number = cut.expression
        if not column or not isinstance(number, Number) or number.role or is_unknown(number.unit):
            return cut
        scaled = not column.unit.dimension and column.unit.scale != 1
        if scaled and number.unit == ONE and number.value and operator != op.SUBTRACT:
            raise clashes.bare_number(cut.node, column)
        value = in_cycles_or_turns(number.value, number.unit, column.unit)
        if value is None and (mass := column.molar_mass):
            value = by_molar_mass(number.value, number.unit, column.unit, mass.value, mass.unit)
        if value is None:
            return cut
        return Checked(Number(value, column.unit), Measure(column.unit, value), cut.node)
