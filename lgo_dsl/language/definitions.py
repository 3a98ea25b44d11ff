"""The statements that define a const, param, unit, primitive, operator set or anchor."""

from collections.abc import Sequence
from dataclasses import replace

from lgo_dsl.errors import suggest
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import Measure
from lgo_dsl.expression.inlining import inlined_size
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.text import name_text
from lgo_dsl.expression.tree import (
    Call,
    Number,
    Operator,
    Role,
    Variable,
    names_in,
)
from lgo_dsl.language import blocks
from lgo_dsl.language.expressions import ExpressionChecker
from lgo_dsl.language.names import Names, Param
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Anchor
from lgo_dsl.units.unit import ONE, Unit

MAX_BODY_NODES = 2_000
_ROLES = {role.value: role for role in Role}


def read_const(statement: Node, names: Names) -> Number:
    return replace(blocks.quantity(statement[1], names), name=statement[0].text)


def _limit(values: Node, names: Names) -> tuple[Number, Node]:
    return blocks.quantity(values, names), blocks.single(values)


def _per(values: Node, names: Names) -> str:
    if (column := names.input(blocks.single(values))).kind != "category":
        hint = f"declare it so: input {name_text(column.name)}: category"
        raise values.fault(f"`per` needs a category, and '{column.name}' is none", hint)
    return column.name


PARAM_KEYS: dict[str, blocks.Reader] = {"start": _limit, "min": _limit, "max": _limit, "per": _per}
ANCHOR_KEYS: dict[str, blocks.Reader] = {"source": blocks.string}


def read_param(statement: Node, names: Names) -> Param:
    keys = blocks.read_block(blocks.entries(statement[2]), PARAM_KEYS, names, "a param")
    category = keys.pop("per", None)
    return Param(names.unit(statement[1]) if statement[1] else None, keys, category)


def read_new_unit(statement: Node, names: Names) -> Unit:
    name, definition = statement[0].text, statement[1]
    if not name.replace("_", "a").isalpha():
        raise statement[0].fault("a unit's name holds letters and _ alone", "m2 means m^2")
    if definition is None:
        return Unit.base(name, name)
    amount = blocks.quantity(definition, names)
    if not 1e-100 < amount.value < 1e100 or amount.unit.offset:
        raise definition.fault("a unit is a positive multiple of another, and not of degC or degF")
    return Unit.named(name, amount.value * amount.unit.scale, amount.unit.dimension)


def read_primitive(statement: Node, names: Names) -> Operator:
    name, listed, definition = statement.parts
    if name.text in op.ELEMENTARY and not name.text.isidentifier():
        raise name.fault(f"'{name.text}' cannot be redefined")
    roles: dict[str, Role] = {}
    for parameter, declared in (each.parts for each in listed.parts):
        if parameter.text in roles:
            raise parameter.fault(f"'{parameter.text}' is listed twice")
        if declared is not None and declared.text not in _ROLES:
            hint = suggest(declared.text, _ROLES, "the types are Feat, Thr, Pos and Real")
            raise declared.fault(f"unknown type '{declared.text}'", hint)
        roles[parameter.text] = _ROLES[declared.text] if declared else Role.FEAT
    if Role.FEAT not in roles.values():
        raise listed.fault("a primitive needs an argument of type Feat")
    checker = ExpressionChecker(names)
    checker.arguments = {each: Measure(checker.inference.unknown()) for each in roles}
    body = checker.check(definition).expression
    for parameter in (each[0] for each in listed.parts):
        if parameter.text not in names_in(body):
            raise parameter.fault(f"the body never uses '{parameter.text}'", "use it or remove it")
    if inlined_size(body) > MAX_BODY_NODES:
        raise definition.fault(f"written out in full, this has over {MAX_BODY_NODES:,} nodes")
    return Operator(name.text, tuple(roles.items()), body)


def read_operators(values: Node, names: Names) -> tuple[Operator, ...]:
    listed: list[Operator] = []
    for node in values.parts:
        if node.kind not in ("name", "symbol"):
            raise node.fault("expected an operator's name or sign", "separate them with commas")
        found = names.operator(node)
        listed += [found] if isinstance(found, Operator) else found
    return with_twins(listed, names)


def with_twins(listed: list[Operator], names: Names) -> tuple[Operator, ...]:
    chosen = {operator.name for operator in listed}
    twins = [operator for operator in names.plugged.values() if operator.twin in chosen]
    return tuple(dict.fromkeys(listed + twins))


def require_unhidden(model: Node, searched: Sequence[Operator], names: Names) -> None:
    """A search's equation is printed by its operators' names, so each name must mean one thing."""
    unasked = (op.SQRT, op.EXP, op.LOG, op.ABS, op.MIN, op.MAX)  # Simplifying may write these.
    for operator in (*searched, *unasked):
        name = operator.name
        if name in names.operators and names.operators.resolve(name) != operator:
            message = f"this hides the built-in {name}, which the search of '{model.text}' may use"
            raise names.operators.declaration(name).fault(message, f"rename it, as in my_{name}")


def read_anchor(statement: Node, names: Names) -> Anchor:
    comparison, condition, block = statement.parts
    checker = ExpressionChecker(names)
    call = checker.check(comparison).expression
    sides = [bool(names_in(each)) for each in call.arguments] if isinstance(call, Call) else []
    if not isinstance(call, Call) or call.operator not in op.ORDERINGS or sum(sides) != 1:
        hint = "for example: anchor glucose >= 100 [mg/dL]"
        raise comparison.fault("an anchor holds an input or expression against a number", hint)
    relation = call.operator if sides[0] else op.MIRRORED[call.operator]
    argument, cut = call.arguments if sides[0] else call.arguments[::-1]
    units = {name: names.column(name).unit for name in names_in(argument)}
    own, written = (checker.inference.infer(each, units).unit for each in (argument, cut))
    unit = own if isinstance(argument, Variable) or (written == ONE and own.dimension) else written
    value = float(evaluate(cut, {}, {}, unit, 1)[0]) if cut != Number(0) else 0.0
    if value != value:
        raise comparison.fault("this anchor has no finite value")
    when = checker.condition(condition) if condition else None
    keys = blocks.read_block(blocks.entries(block), ANCHOR_KEYS, names, "an anchor")
    return Anchor(argument, relation.name, value, unit, when, keys.get("source"), comparison.place)
