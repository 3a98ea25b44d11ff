"""A condition that every equation for a target must meet."""

from dataclasses import dataclass

from lgo_dsl.errors import Place
from lgo_dsl.expression.tree import ANONYMOUS, Call, Expression, Number, Variable

VALUE, SLOPE = Variable(ANONYMOUS + "value"), Variable(ANONYMOUS + "slope")


@dataclass(frozen=True)
class Requirement:
    text: str
    place: Place
    target: str
    comparison: Call  # of the inputs, and of the target's VALUE or of its SLOPE
    by: str | None = None  # the input by which the slope is taken
    when: Expression | None = None

    @property
    def is_of_direction(self) -> bool:
        """Whether it asks only that the target rise, or fall, which no link can change."""
        sides = self.comparison.arguments
        return SLOPE in sides and any(isinstance(s, Number) and not s.value for s in sides)
