"""Equations together with their fitted numbers, each of which has a name."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.thresholds import thresholds_of
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Level,
    Number,
    PerLevel,
    Role,
    Variable,
    freeze,
    learned_in,
    map_numbers,
    walk,
)
from lgo_dsl.units.unit import ONE, Unit


@dataclass(frozen=True)
class Parameter:
    name: str
    unit: Unit = ONE
    role: Role = Role.REAL
    bounds: tuple[float, float] = (-math.inf, math.inf)  # A Pos stays above 0 besides.
    per: str | None = None  # the category for each level of which it has a value

    @property
    def is_positive(self) -> bool:
        return self.role is Role.POS


@dataclass(frozen=True)
class System:
    """A parameter stands in the equations as a Number with a role and its name, and its value.

    A point holds a value for each parameter, in their order.
    """

    equations: tuple[Expression, ...]
    parameters: tuple[Parameter, ...]

    @classmethod
    def of(cls, equation: Expression, declared: Iterable[Parameter] = ()) -> "System":
        """Of an equation whose learned numbers all have names. `declared` may give them bounds."""
        return cls.of_several([equation], declared)

    @classmethod
    def of_several(
        cls, equations: Sequence[Expression], declared: Iterable[Parameter] = ()
    ) -> "System":
        known = {each.name: each for each in declared}
        numbers = {n.name or "": n for equation in equations for n in learned_in(equation)}
        parameters = (
            replace(known.get(name, Parameter(name)), unit=n.unit, role=n.role or Role.REAL)
            for name, n in numbers.items()
        )
        return cls(tuple(equations), tuple(parameters))

    @property
    def equation(self) -> Expression:
        (only,) = self.equations
        return only

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.parameters]

    @property
    def point(self) -> Floats:
        values = {n.name: n.value for each in self.equations for n in learned_in(each)}
        return np.array([values[name] for name in self.names], float)

    @property
    def limits(self) -> tuple[Floats, Floats]:
        """The lowest point and the highest."""
        low, high = np.array([each.bounds for each in self.parameters], float).reshape(-1, 2).T
        return np.maximum(low, np.where(self.positive, 0, -np.inf)), high

    @property
    def positive(self) -> np.ndarray:
        return np.array([each.is_positive for each in self.parameters], bool)

    def at(self, point: Floats) -> "System":
        values = dict(zip(self.names, point.tolist(), strict=True))
        return replace(self, equations=tuple(with_values(e, values) for e in self.equations))


def with_values(expression: Expression, values: Mapping[str, float]) -> Expression:
    """The expression with those of its learned numbers changed that `values` names."""
    return map_numbers(
        expression,
        lambda n: replace(n, value=values.get(n.name or "", n.value)) if n.role else n,
    )


def parameterised(
    expression: Expression,
    units: Mapping[str, Unit],
    declared: Iterable[Parameter] = (),
    taken: Collection[str] = (),
) -> System:
    """A search's expression, with a name and the role of its position for each learned number.

    The names are b0 for an intercept, b1, b2, ... and cut1, cut2, ..., but for those of inputs and
    those `taken`. A param keeps its name. Numbers that share a name stay one, and so does a
    threshold that stands twice on the same argument.
    """
    leaves = [node for node in walk(expression) if isinstance(node, Variable | Level | Number)]
    used = {*units, *taken, *(leaf.name for leaf in leaves)}
    used |= {leaf.label for leaf in leaves if isinstance(leaf, PerLevel)}
    spare = {
        "b": (name for index in count(1) if (name := f"b{index}") not in used),
        "cut": (name for index in count(1) if (name := f"cut{index}") not in used),
    }
    intercept = [] if "b0" in used else ["b0"]
    named: dict[object, Number] = {}

    def visit(node: Expression, role: Role, cut_of: Expression | None, is_term: bool) -> Expression:
        if isinstance(node, Call):
            operator, arguments = node.operator, node.arguments
            if operator == op.POWER and unit_of(arguments[0], units).dimension:
                arguments = arguments[0], freeze(arguments[1])  # The result's unit depends on it.
            cuts = {index: freeze(argument) for argument, index in thresholds_of(node)}
            is_sum = is_term and operator in (op.ADD, op.SUBTRACT)
            roles = (Role.THR if at in cuts else each for at, each in enumerate(operator.roles))
            placed = enumerate(zip(arguments, roles, strict=True))
            return operator(*(visit(x, each, cuts.get(at), is_sum) for at, (x, each) in placed))
        if not isinstance(node, Number) or not node.role:
            return node
        if node.name and not node.is_anonymous:
            return node
        key = (cut_of, node.value, node.unit) if cut_of else node.name or len(named)
        if (number := named.get(node.name or key) or named.get(key)) is None:
            role = role if role in (Role.POS, Role.THR) else node.role
            stem = "cut" if role is Role.THR else "b"
            name = intercept.pop() if is_term and intercept else next(spare[stem])
            number = replace(node, role=role, name=name)
        named[key] = named[node.name or key] = number
        return number

    return System.of(visit(expression, Role.REAL, None, True), declared)
