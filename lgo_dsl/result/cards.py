"""A score card, as it is read off its equation."""

import math
from dataclasses import dataclass

from lgo_dsl.result.numerals import figure
from lgo_dsl.spec import Column


@dataclass(frozen=True)
class CardItem:
    condition: str
    points: int


@dataclass(frozen=True)
class CardTotal:
    total: int
    risk: float
    rows: int  # that had this total


@dataclass(frozen=True)
class Card:
    items: tuple[CardItem, ...]
    totals: tuple[CardTotal, ...]


ITEM_TITLES = "condition", "points"


def item_rows(card: Card) -> list[tuple[str, str]]:
    return [(each.condition, str(each.points)) for each in card.items]


def total_blocks(card: Card, target: Column, width: int) -> list[list[list[str]]]:
    """The table from total to risk, laid on its side in blocks of up to `width` totals.

    Each line starts with its title. A total that no choice of the points adds up to is left out.
    """
    sums = {0}
    for item in card.items:
        sums |= {each + item.points for each in sums}
    columns = [(str(t.total), _risk(t.risk), f"{t.rows:,}") for t in card.totals if t.total in sums]
    width = math.ceil(len(columns) / math.ceil(len(columns) / width))
    titles = "total", risk_title(target), "rows"
    return [
        [list(line) for line in zip(titles, *columns[start : start + width], strict=True)]
        for start in range(0, len(columns), width)
    ]


def _risk(risk: float) -> str:
    """No risk is shown as none, or as certain."""
    return "<0.1%" if risk < 0.001 else ">99.9%" if risk > 0.999 else f"{risk:.1%}"


def risk_title(target: Column) -> str:
    horizon = target.horizon
    return f"risk by {figure(horizon.value, 6)} {horizon.unit}".strip() if horizon else "risk"
