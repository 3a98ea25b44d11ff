"""Derivatives in NumPy: exact for the elementary operators, and so for every body."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import apply, compute
from lgo_dsl.expression.tree import Expression, Leaf, Level, Number, Operator, expand, fold

# For each argument, a function of all the arguments and of the result z.
_RULES: dict[Operator, tuple[Callable[..., Any], ...]] = {
    op.ADD: (lambda x, y, z: 1.0, lambda x, y, z: 1.0),
    op.SUBTRACT: (lambda x, y, z: 1.0, lambda x, y, z: -1.0),
    op.MULTIPLY: (lambda x, y, z: y, lambda x, y, z: x),
    op.DIVIDE: (lambda x, y, z: np.divide(1, y), lambda x, y, z: -z / y),
    op.POWER: (
        lambda x, y, z: y * np.power(x, y - 1.0),
        lambda x, y, z: z * np.log(np.where(z == 0, 1, x)),
    ),
    op.NEGATE: (lambda x, z: -1.0,),
    op.SQRT: (lambda x, z: 0.5 / z,),
    op.ABS: (lambda x, z: np.sign(x),),
    op.MIN: (lambda x, y, z: 1.0 * (x <= y), lambda x, y, z: 1.0 * (x > y)),
    op.MAX: (lambda x, y, z: 1.0 * (x >= y), lambda x, y, z: 1.0 * (x < y)),
    op.EXP: (lambda x, z: z,),
    op.LOG: (lambda x, z: np.divide(1, x),),
    op.SIN: (lambda x, z: np.cos(x),),
    op.COS: (lambda x, z: -np.sin(x),),
    op.TAN: (lambda x, z: 1 + z * z,),
    op.ASIN: (lambda x, z: 1 / np.sqrt(1 - x * x),),
    op.ACOS: (lambda x, z: -1 / np.sqrt(1 - x * x),),
    op.ATAN: (lambda x, z: 1 / (1 + x * x),),
    op.SINH: (lambda x, z: np.cosh(x),),
    op.COSH: (lambda x, z: np.sinh(x),),
    op.TANH: (lambda x, z: 1 - z * z,),
    op.SIGMOID: (lambda x, z: z * (1 - z),),
    op.AND: (lambda x, y, z: y, lambda x, y, z: x),
    op.OR: (lambda x, y, z: 1 - y, lambda x, y, z: 1 - x),
    op.NOT: (lambda x, z: -1.0,),
}
_COMPARISONS = {each.name for each in op.COMPARISONS}


class _Node(NamedTuple):
    value: Any
    moves: bool = False  # whether it depends on a name by which to differentiate
    name: str = ""
    operator: Operator | None = None
    arguments: "Sequence[_Node]" = ()


@np.errstate(all="ignore")
def differentiate(
    expression: Expression, values: Mapping[str, Any], by: Collection[str] = ()
) -> tuple[Any, dict[str, Any]]:
    """A unitless expression's value, and its slope by each name, in one sweep back from the root.

    `values` holds arrays that broadcast together: of the inputs, and of any learned numbers that
    are not to have their own. A slope is 0 where it is not finite, as at sqrt(0).
    """

    def leaf(node: Leaf) -> _Node:
        if isinstance(node, Level):
            return _Node(compute(node, values))
        name = node.name or ""
        if isinstance(node, Number):
            value = values.get(name, node.value) if node.role else node.value
            return _Node(value, bool(node.role) and name in by, name)
        return _Node(values[name], name in by, name)

    def call(operator: Operator, arguments: list[_Node]) -> _Node:
        value = apply(operator, [each.value for each in arguments], "numpy")
        if operator.name in _COMPARISONS or not any(each.moves for each in arguments):
            return _Node(value)
        return _Node(value, True, "", operator, arguments)

    root = fold(expression, leaf, call)
    slopes: dict[str, Any] = {}
    pending: list[tuple[_Node, Any]] = [(root, 1.0)] if root.moves else []
    while pending:
        node, effect = pending.pop()
        if node.operator is None:
            finite = np.isfinite(effect)
            effect = effect if finite.all() else np.where(finite, effect, 0)
            slopes[node.name] = slopes[node.name] + effect if node.name in slopes else effect
            continue
        given = [each.value for each in node.arguments]
        for index, each in enumerate(node.arguments):
            if each.moves:
                pending.append((each, effect * partial(node.operator, given, node.value, index)))
    return root.value, {name: slopes.get(name, 0.0) for name in by}


def partial(operator: Operator, arguments: Sequence[Any], value: Any, index: int) -> Any:
    """The slope of an operator's `value` by one argument. Only a plugin's kernel is differenced."""
    if rules := _RULES.get(operator):
        return rules[index](*arguments, value)
    if operator.name in _COMPARISONS:
        return 0.0
    if operator.body is not None:
        name = operator.parameters[index][0]
        return differentiate(expand(operator.body), operator.bind(arguments), [name])[1][name]
    is_plain = operator.kernel is not None and operator.kernel.rule == "dimensionless"
    step = 1e-6 * (np.abs(arguments[index]) + 1e-3 * is_plain)
    before, at, after = arguments[:index], arguments[index], arguments[index + 1 :]
    up, down = (apply(operator, [*before, at + by, *after], "numpy") for by in (step, -step))
    return (up - down) / (2 * step)
