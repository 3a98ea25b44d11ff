"""The one expression type and the one operator record."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from fractions import Fraction
from typing import Any, Literal, TypeVar

from lgo_dsl.units.unit import ONE, Unit

Folded = TypeVar("Folded")
ANONYMOUS = "`"  # marks a made-up name, as no name in a spec can hold it

# A tuple holds the power of each argument's unit in the result's unit.
UnitRule = (
    Literal["dimensionless", "same", "sum", "difference", "power", "comparison"]
    | tuple[Fraction, ...]
)


class Role(Enum):
    """An argument's type. All but FEAT are learned numbers."""

    FEAT = "Feat"
    POS = "Pos"
    THR = "Thr"
    REAL = "Real"


@dataclass(frozen=True)
class Kernel:
    """What an operator without a body computes, and how it treats units."""

    numpy: Callable[..., Any]
    jax: Callable[..., Any]
    sympy: Callable[..., Any]
    rule: UnitRule


@dataclass(frozen=True)
class Operator:
    """An operator is its body, an expression in its parameters' names, or else a Kernel."""

    name: str
    parameters: tuple[tuple[str, Role], ...]
    body: Expression | None = field(default=None, hash=False, repr=False)
    kernel: Kernel | None = field(default=None, compare=False, repr=False)
    doc: str = field(default="", compare=False, repr=False)
    default: bool = field(default=False, compare=False, repr=False)  # searched unless told not to
    twin: str | None = field(default=None, compare=False, repr=False)  # searched wherever that is
    # For each argument, a function that takes the result in its place and gives the argument.
    inverses: tuple[Callable[..., Any], ...] = field(default=(), compare=False, repr=False)

    def __call__(self, *arguments: Expression) -> Call:
        return Call(self, arguments)

    @property
    def roles(self) -> tuple[Role, ...]:
        return tuple(role for _, role in self.parameters)

    @property
    def signature(self) -> str:
        listed = ", ".join(f"{name}: {role.value}" for name, role in self.parameters)
        return f"{self.name}({listed})"

    def bind(self, arguments: Sequence[Folded]) -> dict[str, Folded]:
        return {name: value for (name, _), value in zip(self.parameters, arguments, strict=True)}


@dataclass(frozen=True, slots=True)
class Variable:
    name: str


@dataclass(frozen=True, slots=True)
class Level:
    """1 where a category has this label, 0 where it has another."""

    name: str
    label: str


@dataclass(frozen=True, slots=True)
class PerLevel(Level):
    """A param with a value for each level of the category `name`. Its `label` is its own name."""

    values: tuple[tuple[str, float], ...]  # by level, in rising order
    unit: Unit = ONE


@dataclass(frozen=True, slots=True)
class Number:
    """With a role it is learned, and all that share a name are one. Without, a name is a const."""

    value: float
    unit: Unit = ONE
    role: Role | None = None
    name: str | None = None

    @property
    def is_anonymous(self) -> bool:
        """Whether it is an argument that a formula left out, and not a param."""
        return ANONYMOUS in (self.name or "")


@dataclass(frozen=True, slots=True)
class Call:
    operator: Operator
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class Hole:
    """A part of a formula that is to be searched for. It stands there as Variable(name)."""

    name: str
    inputs: tuple[str, ...]
    unit: Unit


Leaf = Variable | Level | Number
Expression = Variable | Level | Number | Call


def walk(expression: Expression) -> Iterator[Expression]:
    """Every node, each before its arguments, from left to right."""
    pending = [expression]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Call):
            pending.extend(reversed(node.arguments))


def fold(
    expression: Expression,
    leaf: Callable[[Leaf], Folded],
    call: Callable[[Operator, list[Folded]], Folded],
) -> Folded:
    """Combine a tree from its leaves up, left to right, without recursion."""
    pending, order = [expression], []
    while pending:
        order.append(node := pending.pop())
        if isinstance(node, Call):
            pending.extend(node.arguments)
    stack: list[Folded] = []
    for node in reversed(order):
        if isinstance(node, Call):
            first = len(stack) - len(node.arguments)
            stack[first:] = [call(node.operator, stack[first:])]
        else:
            stack.append(leaf(node))
    return stack[0]


def map_leaves(expression: Expression, change: Callable[[Leaf], Expression]) -> Expression:
    return fold(expression, change, lambda operator, arguments: operator(*arguments))


def map_numbers(expression: Expression, change: Callable[[Number], Expression]) -> Expression:
    return map_leaves(expression, lambda leaf: change(leaf) if isinstance(leaf, Number) else leaf)


def substitute(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    return map_leaves(
        expression, lambda leaf: values.get(leaf.name, leaf) if isinstance(leaf, Variable) else leaf
    )


def replace_nodes(expression: Expression, changes: Mapping[Expression, Expression]) -> Expression:
    """The expression with whole subtrees exchanged, outermost first."""
    if expression in changes or not isinstance(expression, Call):
        return changes.get(expression, expression)
    return expression.operator(*(replace_nodes(each, changes) for each in expression.arguments))


def expand(expression: Expression) -> Expression:
    """The same expression with every operator that has a body replaced by that body."""

    def inline(operator: Operator, arguments: list[Expression]) -> Expression:
        if operator.body is None:
            return operator(*arguments)
        return substitute(expand(operator.body), operator.bind(arguments))

    return fold(expression, lambda leaf: leaf, inline)


def freeze(expression: Expression) -> Expression:
    """The same expression with nothing left to learn."""
    return map_numbers(
        expression, lambda number: replace(number, role=None, name=None) if number.role else number
    )


def names_in(expression: Expression) -> list[str]:
    """The columns that an expression reads, in order of appearance."""
    leaves = (node for node in walk(expression) if isinstance(node, Variable | Level))
    return list(dict.fromkeys(leaf.name for leaf in leaves))


def operators_in(expression: Expression) -> list[Operator]:
    """The operators that an expression calls, and those that their bodies call, callees first."""
    found: dict[Operator, None] = {}
    for operator in dict.fromkeys(n.operator for n in walk(expression) if isinstance(n, Call)):
        if operator.body is not None:
            found.update(dict.fromkeys(operators_in(operator.body)))
        found[operator] = None
    return list(found)


def has_levels(expression: Expression) -> bool:
    return any(isinstance(node, PerLevel) for node in walk(expression))


def learned_in(expression: Expression) -> list[Number]:
    return [node for node in walk(expression) if isinstance(node, Number) and node.role]
