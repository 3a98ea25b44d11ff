"""A model's `formula`: its params with their units, starts and bounds."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import is_unknown, unit_of
from lgo_dsl.expression.inlining import MAX_FORMULA_NODES, inlined_size
from lgo_dsl.expression.thresholds import thresholds_of
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Number,
    Role,
    Variable,
    map_numbers,
    names_in,
    walk,
)
from lgo_dsl.fit.system import Parameter, System
from lgo_dsl.language.columns import value_in
from lgo_dsl.language.expressions import ExpressionChecker
from lgo_dsl.language.holes import share_out_units
from lgo_dsl.language.names import Names, Param, ParamLet
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Column, Formula, ParamFunction
from lgo_dsl.units.registry import tidy

MAX_PARAMS = 120


def read_formula(listed: Node, names: Names, targets: Sequence[Column]) -> Formula:
    """One member for each target. They may share params."""
    if len(listed.parts) != len(targets):
        count = "one formula" if len(targets) == 1 else f"{len(targets)} formulas, one a target"
        raise listed.fault(f"expected {count}", "a decimal mark is a point" * (len(targets) == 1))
    checker = ExpressionChecker(names, learns=True)
    members = [_member(*each, checker) for each in zip(listed.parts, targets, strict=True)]
    if len(checker.params) > MAX_PARAMS:
        raise listed.fault(f"a formula can fit at most {MAX_PARAMS} numbers")
    share_out_units(checker.holes, checker.inference, names)
    lets = {
        name: (let, checker.param_let(name, let))
        for name, let in names.values.resolve_all().items()
        if isinstance(let, ParamLet) and let.params <= checker.params.keys()
    }
    expressions = [checker.settled(each) for each in members]
    roles = {name: role for each in expressions for name, role in _roles(each).items()}
    levels = {
        _level_of_temperature(e, t): t.unit for e, t in zip(expressions, targets, strict=True)
    }
    numbers: dict[str, Number] = {}
    parameters: list[Parameter] = []
    for name, param in checker.params.items():
        declared = names.values.resolve(name) if name in names.values else Param(None, {})
        assert isinstance(declared, Param)
        unit = checker.inference.settle(param.unit)
        unit = levels.get(name, unit) if declared.unit is None else unit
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
        parameters.append(Parameter(name, bounds=(low, high), per=declared.per))
    checker.settle_measured(numbers)
    holes = (replace(hole, unit=checker.inference.settle(hole.unit)) for hole in checker.holes)
    _check_levels(parameters, listed, targets, bool(checker.holes))

    def placed(expression: Expression) -> Expression:
        return map_numbers(expression, lambda n: numbers[n.name or ""] if n.role else n)

    derived = (
        ParamFunction(name, value, let.unit or tidy(unit_of(value, {})))
        for name, (let, checked) in lets.items()
        if not names_in(value := placed(checked.expression))
    )
    system = System.of_several([*map(placed, expressions)], parameters)
    return Formula(system, tuple(holes), tuple(derived))


def _member(node: Node, target: Column, checker: ExpressionChecker) -> Expression:
    checked = checker.check(node)
    if inlined_size(checked.expression) > MAX_FORMULA_NODES:
        raise node.fault(f"written out in full, this has over {MAX_FORMULA_NODES:,} nodes")
    is_open = is_unknown(checker.inference.resolve(checked.measure.unit))
    bare = isinstance(checked.expression, Number | Variable)
    unit = target.unit.absolute if is_open and not bare else target.unit
    checker.in_unit(checked, unit, f"the target '{target.name}'")
    return checked.expression


def _check_levels(
    parameters: list[Parameter], node: Node, targets: Sequence[Column], has_holes: bool
) -> None:
    if len(categories := {each.per for each in parameters if each.per}) > 1:
        listed = " and ".join(f"'{each}'" for each in sorted(categories))
        raise node.fault(f"a formula's params can be per one category, and these are per {listed}")
    target = targets[0]
    is_plain = len(targets) == 1 and target.type in ("number", "binary", "count")
    if categories and (has_holes or target.rate or not is_plain):
        message = "`per` is for a formula without holes, of one number, binary or count target"
        raise node.fault(message, 'here, write each level out: a * (g == "A") + b * (g == "B")')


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
