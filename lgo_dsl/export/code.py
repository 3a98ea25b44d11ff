"""What every export to code shares: plain arithmetic, and its brackets."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass

from lgo_dsl.data.dataset import needed_by
from lgo_dsl.errors import InputError
from lgo_dsl.export.reading import Reading
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.terms import terms_of
from lgo_dsl.expression.tree import (
    Expression,
    Leaf,
    Level,
    Number,
    Operator,
    PerLevel,
    fold,
    substitute,
    walk,
)
from lgo_dsl.result.cards import risk_title
from lgo_dsl.result.outputs import Outputs
from lgo_dsl.result.records import Equation
from lgo_dsl.result.wording import mean_of, shrinkage_text
from lgo_dsl.spec import Column, units_of

SUM, PRODUCT, SIGN, ATOM = range(4)
# C and spreadsheets call these as we do.
COMMON = (
    *(op.SQRT, op.EXP, op.SIN, op.COS, op.TAN, op.ASIN, op.ACOS, op.ATAN),
    *(op.SINH, op.COSH, op.TANH),
)
_INFIX = {op.ADD: SUM, op.SUBTRACT: SUM, op.MULTIPLY: PRODUCT, op.DIVIDE: PRODUCT}
_Code = tuple[str, int]  # and how tightly it binds


@dataclass(frozen=True, slots=True)
class _AnyLevel(Level):
    """1 where a category has its label, or one of these others."""

    others: tuple[str, ...]


def labels_of(level: Level) -> tuple[str, ...]:
    return (level.label, *level.others) if isinstance(level, _AnyLevel) else (level.label,)


def _levels_joined(operator: Operator, arguments: list[Expression]) -> Expression:
    match operator, arguments:
        case op.OR, [Level() as first, Level() as second] if first.name == second.name:
            return _AnyLevel(first.name, first.label, (*labels_of(first)[1:], *labels_of(second)))
    return operator(*arguments)


@dataclass(frozen=True)
class Program:
    """A model as plain arithmetic: read some columns, derive others, compute the values."""

    read: dict[str, Reading]
    derived: dict[str, Expression]
    values: dict[str, Expression]  # by the name of their column in `predict`

    @staticmethod
    def of(outputs: Outputs) -> "Program":
        schema = outputs.schema
        needed, units = needed_by(outputs.names, schema.inputs), units_of(schema.inputs)
        return Program(
            {c.name: Reading.of(c, schema) for c in needed if c.definition is None},
            {c.name: lower(c.definition, units, c.unit) for c in needed if c.definition},
            {name: lower(value, units, unit) for name, (value, unit) in outputs.values.items()},
        )

    @property
    def value(self) -> Expression:
        """The first."""
        return next(iter(self.values.values()))

    @property
    def levels(self) -> list[Level]:
        """The distinct leaves that read a category."""
        nodes = (n for each in (*self.derived.values(), *self.values.values()) for n in walk(each))
        return list(dict.fromkeys(node for node in nodes if isinstance(node, Level)))

    @property
    def tables(self) -> list[PerLevel]:
        return [each for each in self.levels if isinstance(each, PerLevel)]

    def with_levels_joined(self) -> "Program":
        """With g == "a" or g == "b" as one leaf, whose labels `labels_of` gives."""

        def joined(named: dict[str, Expression]) -> dict[str, Expression]:
            return {n: fold(each, lambda leaf: leaf, _levels_joined) for n, each in named.items()}

        return Program(self.read, joined(self.derived), joined(self.values))

    def inlined(self, change: Callable[[Expression], Expression] = lambda x: x) -> Expression:
        """The value in terms of the columns that are read, with each definition changed first."""
        definitions: dict[str, Expression] = {}
        for name, definition in self.derived.items():
            definitions[name] = substitute(change(definition), definitions)
        return substitute(change(self.value), definitions)

    def identifiers(
        self, prefix: str = "", reserved: Container[str] = (), first: Iterable[str] = ()
    ) -> dict[str, str]:
        """A name of ASCII letters and digits for each column, distinct even without its case."""
        names: dict[str, str] = {}
        for original in dict.fromkeys((*first, *self.read, *self.derived)):
            name = prefix + re.sub(r"[^A-Za-z0-9]+", "_", original).strip("_")
            name = name if name[:1].isalpha() else f"x{name}"
            while name in reserved or name.lower() in map(str.lower, names.values()):
                name += "_"
            names[original] = name
        return names


def titles(outputs: Outputs) -> list[str]:
    """What a program computes, for its comments."""
    first = outputs.targets[0]
    lines = list(map(_title, outputs.equations, outputs.subjects))
    if outputs.equations[0].link == "category":
        lines.append(f"Those are against {first.levels[0]}.")
    if first.horizon:
        lines.append(f"The prediction is the {risk_title(first)}.")
    return lines


def _title(equation: Equation, target: Column) -> str:
    note = shrinkage_text(equation)
    if equation.link:
        left, opening = mean_of(target.name, equation)
        return f"{left} = {opening}{equation.shown}{')' * bool(opening)}{note}"
    unit = f" [{target.unit}]" if target.unit.factors else ""
    return f"{target.name}{unit} = {equation.shown}{note}"


def one_line(text: str) -> str:
    """Printable ASCII, so that no text of a user's can end a comment's line."""
    return ascii(text)[1:-1]


def terms(expression: Expression) -> list[Expression]:
    """A long sum in the order in which it is computed, to be written one term a line."""
    return [term if sign > 0 else op.NEGATE(term) for sign, term in terms_of(expression)]


def write(
    expression: Expression,
    leaf: Callable[[Leaf], str],
    function: Callable[[Operator, list[str]], str],
) -> str:
    """Arithmetic and logic are written alike everywhere; the rest is the format's business."""

    def operand(code: _Code, binding: int) -> str:
        return code[0] if code[1] >= binding else f"({code[0]})"

    def on_leaf(node: Leaf) -> _Code:
        return leaf(node), SIGN if isinstance(node, Number) and node.value < 0 else ATOM

    def on_call(operator: Operator, parts: list[_Code]) -> _Code:
        if operator == op.NEGATE:
            return f"-{operand(parts[0], ATOM)}", SIGN
        if operator == op.NOT:
            return on_call(op.SUBTRACT, [("1", ATOM), parts[0]])
        if operator == op.OR:
            return on_call(op.NOT, [on_call(op.AND, [on_call(op.NOT, [each]) for each in parts])])
        operator = op.MULTIPLY if operator == op.AND else operator
        if (binding := _INFIX.get(operator)) is None:
            return function(operator, [code for code, _ in parts]), ATOM
        return (
            f"{operand(parts[0], binding)} {operator.name} {operand(parts[1], binding + 1)}",
            binding,
        )

    return fold(expression, on_leaf, on_call)[0]


def from_templates(
    templates: Mapping[Operator, str], name: str
) -> Callable[[Operator, list[str]], str]:
    def function(operator: Operator, arguments: list[str]) -> str:
        if operator not in templates:
            raise InputError(
                f"the operator '{operator.name}' has no body, so {name} cannot express it"
            )
        return templates[operator].format(*arguments)

    return function
