"""A threshold of an equation: where it lies, which way it acts, when, and how sharply."""

from dataclasses import dataclass
from typing import Literal

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import Call, Expression
from lgo_dsl.units.unit import Unit

Side = Literal["above", "below"]
Kind = Literal["step", "ramp", "kink"]


@dataclass(frozen=True)
class Tally:
    rows: int
    events: int | None  # of a binary target
    mean: float | None  # of the target


@dataclass(frozen=True)
class Gate:
    argument: str
    side: Side | None  # where it raises the target; None for a Thr that is no switch
    when: str | None
    threshold: float
    width: float | None  # its rise over its slope at the threshold: 4/a, and 0 for a step
    unit: Unit
    observed: tuple[float, float] | None  # for a step, the nearest values below and above it
    tie: Side | None  # for a step, the side that a value exactly on it falls to
    argument_tree: Expression
    when_tree: Expression | None
    kind: Kind | None = None  # None for another Thr, such as a peak's
    rounded: float | None = None  # the threshold as `Equation.shown` has it
    # The rest is known for the gates of a delivered equation alone.
    interval: tuple[float, float] | None = None  # at 95%, by profile likelihood
    established: bool | None = None  # whether the rows favour it over every other shape
    p: float | None = None  # of that test, allowing for the search
    below: Tally | None = None  # among the rows on which the gate acts
    above: Tally | None = None
    incidence: float | None = None  # the share of seeds that found it
    flag: Literal["always on", "inactive", "tail"] | None = None


def argument_key(expression: Expression) -> str:
    """The same for a * b as for b * a."""
    if isinstance(expression, Call) and expression.operator in (op.ADD, op.MULTIPLY):
        parts = sorted(map(argument_key, op.operands(expression, expression.operator)))
        return f"({expression.operator.name.join(parts)})"
    if isinstance(expression, Call):
        return f"{expression.operator.name}({','.join(map(argument_key, expression.arguments))})"
    return text(expression)
