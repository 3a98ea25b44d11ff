"""A model's equations in the terminal, with what a reader needs to work them out."""

from collections.abc import Sequence

from lgo_dsl.cli.terminal import heading, show, table
from lgo_dsl.expression.text import split_terms
from lgo_dsl.result.cards import ITEM_TITLES, Card, item_rows, total_blocks
from lgo_dsl.result.legend import Legend
from lgo_dsl.result.params import Listing, param_table, ratio_table
from lgo_dsl.result.records import Equation, FittedModel
from lgo_dsl.result.statement import predictions_from, side_of, with_targets
from lgo_dsl.result.wording import GIVEN_FORM
from lgo_dsl.spec import Column

ONE_LINE = 90
LEVELS_SHOWN, TOTALS_A_LINE = 12, 11


def print_equations(
    model: FittedModel, inputs: Sequence[Column], targets: Sequence[Column]
) -> None:
    equations = model.system()
    show()
    for equation, target in with_targets(equations, targets):
        _equation(equation, target)
    show()
    legend = Legend.of(equations, inputs, targets)
    for line in (*map(" = ".join, legend.definitions.items()), *legend.notes):
        show((f"  {line}", "dim"))
    if (params := param_table(equations, LEVELS_SHOWN)).rows:
        _table(params)
        show()
    if card := model.equation.card:
        _card(card, targets[0])


def print_ratios(model: FittedModel) -> None:
    if (ratios := ratio_table(model.system())).rows:
        heading("Effects", "of each input, with the others held")
        _table(ratios._replace(notes=() if model.search == "formula" else [GIVEN_FORM]))


def _equation(equation: Equation, target: Column) -> None:
    left, opening = side_of(equation, target)
    if str(target.unit):
        left += f" [{target.unit}]"
    lines = split_terms(equation.shown) if len(equation.shown) > ONE_LINE else [equation.shown]
    lines[0] = opening + lines[0]
    lines[-1] += ")" * bool(opening)
    show(f"  {left} = ", (lines[0], "bold"))
    for term in lines[1:]:
        show(" " * (len(left) + 3 + len(opening)), (term, "bold"))
    for name, value in predictions_from(equation, target).items():
        show(f"  {name} = ", (value, "bold"))


def _card(card: Card, target: Column) -> None:
    heading("Score card", "add the points of each condition that holds")
    table(ITEM_TITLES, item_rows(card))
    for totals, *lines in total_blocks(card, target, TOTALS_A_LINE):
        show()
        table(totals, lines)
    show()


def _table(cells: Listing) -> None:
    table(cells.titles, cells.rows)
    for note in cells.notes:
        show((f"  {note}", "dim"))
