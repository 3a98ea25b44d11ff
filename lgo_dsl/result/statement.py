"""A model's equations as they are written for a reader, and the way from them to a prediction."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from lgo_dsl.expression.text import label_text, name_text, number_text
from lgo_dsl.expression.tree import Expression, Variable, map_numbers
from lgo_dsl.families.family import LINKS
from lgo_dsl.result.cards import risk_title
from lgo_dsl.result.records import Equation, FittedModel
from lgo_dsl.result.wording import mean_of
from lgo_dsl.spec import Column


class Side(NamedTuple):
    """What stands before an equation's terms."""

    left: str  # in the spec language
    opening: str  # the inverse of a link, with its opening bracket


def with_targets(
    equations: Sequence[Equation], targets: Sequence[Column]
) -> list[tuple[Equation, Column]]:
    """A category has one target for all of its equations."""
    return list(zip(equations, cycle(targets)))


def side_of(equation: Equation, target: Column) -> Side:
    if equation.link == "category":
        return Side(*mean_of(label_text(equation.target or ""), equation))
    if target.rate:
        return Side("d({})/d({})".format(*map(name_text, target.rate)), "")
    name = name_text(target.name)
    return Side(*mean_of(name, equation)) if equation.link else Side(name, "")


def baseline_value(intercept: float) -> float:
    """It is a logarithm, so its decimals count, and not its digits."""
    return round(intercept, 3)


def predictions_from(equation: Equation, target: Column) -> dict[str, str]:
    """Where an equation is not yet the prediction: the names of those, and how to work them out."""
    left = side_of(equation, target).left
    sums = [f"{number_text(baseline_value(each))} + {left}" for each in equation.intercepts]
    if equation.link == "hazard":
        return {risk_title(target): f"1 - exp(-exp({sums[0]}))"}
    pairs = zip(target.levels[1:], sums, strict=False)
    name = name_text(target.name)
    return {f"P({name} >= {label_text(level)})": f"sigmoid({each})" for level, each in pairs}


def reference_note(target: Column) -> str:
    reference = label_text(target.levels[0])
    return (
        f"Each is the log-odds of a label of {target.name} against {reference}. "
        f"P({reference}) = 1 / (1 + the sum of each exp(log_odds)), "
        f"and any other P is P({reference}) * exp(log_odds)."
    )


def symbolic(model: FittedModel, equation: Equation) -> Expression | None:
    """A formula with its params by name. A search's numbers have no names that mean anything."""
    if model.search != "formula" or equation.form is None:
        return None
    named = map_numbers(equation.form, lambda n: Variable(n.name or "") if n.role else n)
    return named if named != equation.form else None


def ratio_name(equation: Equation) -> str:
    name = LINKS[equation.link or ""].ratio
    return f"{name} of a higher level" if equation.link == "ordinal" else name
