"""An equation's fitted numbers as they are reported, and the warnings that go with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from lgo_dsl.errors import Notice
from lgo_dsl.expression.terms import signed_terms
from lgo_dsl.expression.text import name_text, text
from lgo_dsl.expression.tree import PerLevel, Variable, learned_in, map_numbers, walk
from lgo_dsl.fit.system import System
from lgo_dsl.units.unit import Unit

Flag = Literal["fit", "bound", "unidentified", "separation"]
Covariance = tuple[tuple[float | None, ...], ...]


@dataclass(frozen=True)
class FittedParam:
    name: str
    value: float
    unit: Unit
    error: float | None = None
    interval: tuple[float | None, float | None] | None = None  # An open end is None.
    level: str | None = None  # of the category, for a param that has a value for each
    term: str | None = None  # where it stands, unless the user named it
    flag: Flag | None = None  # why it has no standard error


def params_of(system: System, declared: Sequence[str]) -> tuple[FittedParam, ...]:
    """With their values alone."""
    terms: dict[str | None, str] = {}
    for sign, term in signed_terms(system.equation):
        named = map_numbers(term, lambda n: Variable(n.name or "") if n.role else n)
        for number in learned_in(term):
            terms.setdefault(number.name, "- " * (sign < 0) + text(named))
    shared = (
        FittedParam(
            each.name, value, each.unit, term=None if each.name in declared else terms[each.name]
        )
        for each, value in zip(system.parameters, system.point.tolist(), strict=True)
    )
    tables = {node.label: node for node in walk(system.equation) if isinstance(node, PerLevel)}
    own = (
        FittedParam(name, x, t.unit, level=level)
        for name, t in tables.items()
        for level, x in t.values
    )
    return *shared, *own


def cautions(
    params: Sequence[FittedParam], redundant: Sequence[str], has_classes: bool
) -> Iterator[Notice]:
    """`redundant` are those that others can make up for."""

    def flagged(flag: Flag) -> list[str]:
        names = (each.name for each in params if each.flag == flag and each.name not in redundant)
        return list(dict.fromkeys(names))

    if names := flagged("bound"):
        held = "is held at its bound" if len(names) == 1 else "are held at their bounds"
        yield Notice("bound", f"{_listed(names)} {held}; the rows ask for a value beyond")
    if redundant:
        reason = "a change in one can be made up for by another, so give one of them a fixed value"
        yield Notice("unidentified", f"the data do not fix {_listed(redundant)}: {reason}")
    if names := flagged("unidentified"):
        reason = "values without limit fit the rows about as well"
        yield Notice("unidentified", f"the data do not fix {_listed(names)}: {reason}")
    if names := flagged("separation"):
        reason = "the equation separates " + (
            "the classes, on some rows or all"
            if has_classes
            else "rows with no counts from the rest"
        )
        outcome = "only a small penalty keeps the estimate finite"
        yield Notice(
            "separation", f"{reason}, so the rows set no limit to {_listed(names)}; {outcome}"
        )


def _listed(names: Sequence[str]) -> str:
    *others, last = (f"'{name_text(name)}'" for name in names)
    return f"{', '.join(others)} and {last}" if others else last
