"""A model's `formula`: its params with their units, starts and bounds."""

import math
from dataclasses import replace

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import is_unknown
from lgo_dsl.expression.inlining import MAX_FORMULA_NODES, inlined_size
from lgo_dsl.expression.thresholds import thresholds_of
from lgo_dsl.expression.tree import Call, Expression, Number, Role, Variable, map_numbers, walk
from lgo_dsl.fit.system import Parameter, System
from lgo_dsl.language.columns import value_in
from lgo_dsl.language.expressions import ExpressionChecker
from lgo_dsl.language.holes import share_out_units
from lgo_dsl.language.names import Names, Param
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Column, Formula

MAX_PARAMS = 120


def read_formula(node: Node, names: Names, target: Column) -> Formula:
    checker = ExpressionChecker(names, learns=True)
    checked = checker.check(node)
    if inlined_size(checked.expression) > MAX_FORMULA_NODES:
        raise node.fault(f"written out in full, this has over {MAX_FORMULA_NODES:,} nodes")
    if len(checker.params) > MAX_PARAMS:
        raise node.fault(f"a formula can fit at most {MAX_PARAMS} numbers")
    is_open = is_unknown(checker.inference.resolve(checked.measure.unit))
    bare = isinstance(checked.expression, Number | Variable)
    unit = target.unit.absolute if is_open and not bare else target.unit
    checker.in_unit(checked, unit, f"the target '{target.name}'")
    share_out_units(checker.holes, checker.inference, names)
    expression = checker.settled(checked.expression)
    roles = _roles(expression)
    level = _level_of_temperature(expression, target)
    numbers: dict[str, Number] = {}
    parameters: list[Parameter] = []
    for name, param in checker.params.items():
        declared = names.values.resolve(name) if name in names.values else Param(None, {})
        assert isinstance(declared, Param)
        unit = checker.inference.settle(param.unit)
        unit = target.unit if name == level and declared.unit is None else unit
        limits = {
            key: value_in(number, unit, place, f"'{name}'")
            for key, (number, place) in declared.limits.items()
        }
        role = roles.get(name, param.role)
        low = max(limits.get("min", -math.inf), 0 if role is Role.POS else -math.inf)
        high = limits.get("max", math.inf)
        start = limits.get("start", math.nan)
        if low >= high or start < low or start > high:
            place = next(iter(declared.limits.values()))[1]
            raise place.fault(f"'{name}' needs min < max, with its start between them")
        numbers[name] = Number(start, unit, role, name)
        parameters.append(Parameter(name, bounds=(low, high)))
    holes = (replace(hole, unit=checker.inference.settle(hole.unit)) for hole in checker.holes)
    expression = map_numbers(expression, lambda n: numbers[n.name or ""] if n.role else n)
    return Formula(System.of(expression, parameters), tuple(holes))


def _roles(expression: Expression) -> dict[str | None, Role]:
    """A param that is passed as a Pos or Thr, or compared with an input, is one."""
    roles: dict[str | None, Role] = {}
    for call in (node for node in walk(expression) if isinstance(node, Call)):
        cuts = {index for _, index in thresholds_of(call)}
        for index, (argument, role) in enumerate(
            zip(call.arguments, call.operator.roles, strict=True)
        ):
            if isinstance(argument, Number) and (index in cuts or role is Role.POS):
                roles[argument.name] = Role.THR if index in cuts else role
    return roles


def _level_of_temperature(expression: Expression, target: Column) -> str | None:
    """The intercept of a formula for degC or degF, which reads better on that scale than in K."""
    numbers = [node.name for node in walk(expression) if isinstance(node, Number)]
    for term in op.operands(expression, op.ADD) if target.unit.offset else ():
        if isinstance(term, Number) and term.role and numbers.count(term.name) == 1:
            return term.name
    return None
