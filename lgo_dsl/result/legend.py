"""What stands under a printed equation, so that it can be worked out from a row of the table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lgo_dsl.data.dataset import needed_by
from lgo_dsl.expression.calculator import for_calculator
from lgo_dsl.expression.lowering import taken_in_kelvin
from lgo_dsl.expression.text import name_text, text
from lgo_dsl.expression.tree import Expression, Number, Variable, names_in, operators_in, walk
from lgo_dsl.result.records import Equation
from lgo_dsl.result.statement import reference_note, with_targets
from lgo_dsl.result.wording import SHRUNKEN
from lgo_dsl.spec import Column, units_of
from lgo_dsl.units.unit import Unit


@dataclass(frozen=True)
class Legend:
    operators: dict[str, Expression]  # each one's body, by its call as text
    values: dict[str, Expression]  # of the lets and consts, by name
    columns: tuple[Column, ...]
    in_kelvin: list[str]  # the inputs that the params take so, though the printed equation does not
    shrunken: bool

    @staticmethod
    def of(
        equations: Sequence[Equation], inputs: Sequence[Column], targets: Sequence[Column]
    ) -> "Legend":
        read = [name for each in equations for name in names_in(each.prediction)]
        needed = needed_by([*read, *(name for t in targets for name in t.rate or ())], inputs)
        units = units_of(needed)
        lets = {c.name: for_calculator(c.definition, units, c.unit) for c in needed if c.definition}
        pairs = with_targets(equations, targets)
        trees = [*(for_calculator(e.prediction, units, t.unit) for e, t in pairs), *lets.values()]
        operators = {
            text(operator(*(Variable(name) for name, _ in operator.parameters))): operator.body
            for tree in trees
            for operator in operators_in(tree)
            if operator.body is not None
        }
        consts = {
            node.name: replace(node, name=None)
            for tree in (*trees, *operators.values())
            for node in walk(tree)
            if isinstance(node, Number) and node.name and node.name != "pi"
        }
        kelvins = (name for e in equations if e.params for name in taken_in_kelvin(e.tree, units))
        shrunken = any(each.shrunken for each in equations)
        columns = (*targets, *needed)
        return Legend(operators, {**lets, **consts}, columns, [*dict.fromkeys(kelvins)], shrunken)

    @property
    def definitions(self) -> dict[str, str]:
        """Both sides of each, in the spec language."""
        named = {name_text(name): value for name, value in self.values.items()}
        return {left: text(right) for left, right in (self.operators | named).items()}

    @property
    def notes(self) -> list[str]:
        target = self.columns[0]
        reference = reference_note(target) if target.type == "category" else ""
        notes = reference, self.readings(), self.kelvin_note(), SHRUNKEN if self.shrunken else ""
        return list(filter(None, notes))

    def kelvin_note(self, words: Callable[[str], str] = str) -> str:
        names = words(", ".join(self.in_kelvin))
        return names and f"The params are those of the equation with {names} in kelvin."

    def readings(self, words: Callable[[str], str] = str, unit: Callable[[Unit], str] = str) -> str:
        """A sentence on the number that each column stands for, in a format's words and units."""
        clauses = []
        for column in self.columns:
            since = f" since {words(column.origin)}" if column.origin else ""
            if column.positive is not None:
                clauses.append(f"{words(column.name)} is 1 for {words(column.positive)}")
            elif column.unit.factors:
                clauses.append(f"{words(column.name)} is in {unit(column.unit)}{since}")
        return f"Here {', '.join(clauses)}." if clauses else ""
