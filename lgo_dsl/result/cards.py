"""A score card, as it is read off its equation."""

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


def card_cells(card: Card) -> tuple[list[list[str]], list[list[str]]]:
    """The rows of its two tables, under ITEM_TITLES and `total_titles`."""
    items = [[each.condition, str(each.points)] for each in card.items]
    return items, [[str(t.total), f"{t.risk:.1%}", f"{t.rows:,}"] for t in card.totals]


ITEM_TITLES = "condition", "points"


def total_titles(target: Column) -> tuple[str, str, str]:
    return "total", risk_title(target), "rows"


def risk_title(target: Column) -> str:
    horizon = target.horizon
    return f"risk by {figure(horizon.value, 6)} {horizon.unit}".strip() if horizon else "risk"
