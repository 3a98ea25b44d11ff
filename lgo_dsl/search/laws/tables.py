"""Terms with their values on the rows, cheapest first, and how such tables are combined."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.search.laws.fitting import finite
from lgo_dsl.search.laws.forms import Term, product


@dataclass(frozen=True)
class TermTable:
    """Terms with their values, a row each. A term is built only when it is asked for."""

    values: Floats
    prices: Floats
    term: Callable[[int], Term]

    def __len__(self) -> int:
        return len(self.prices)

    def take(self, kept: Sequence[int] | np.ndarray) -> TermTable:
        return TermTable(self.values[kept], self.prices[kept], lambda index: self.term(kept[index]))

    def first(self, count: int) -> TermTable:
        return TermTable(self.values[:count], self.prices[:count], self.term)


def rescaled(table: TermTable, factors: Floats, price: float) -> TermTable:
    def term(index: int) -> Term:
        plain = table.term(index)
        return plain._replace(coefficient=plain.coefficient * float(factors[index]))

    return TermTable(table.values * factors[:, None], table.prices + price, term)


def cheapest_pairs(left: Floats, right: Floats, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the cheapest sums of two rising lists of prices."""
    lengths = np.minimum(count // np.arange(1, min(len(left), count) + 1), len(right))
    first = np.repeat(np.arange(len(lengths)), lengths)
    second = np.arange(len(first)) - np.repeat(lengths.cumsum() - lengths, lengths)
    kept = np.argsort((left[first] + right[second]).round(6), kind="stable")[:count]
    return first[kept], second[kept]


def shares(rising: Floats, extra: Floats, count: int) -> list[int]:
    """For each extra price, how many of the rising prices are among the cheapest sums."""
    order = np.argsort(extra, kind="stable")
    return np.bincount(
        order[cheapest_pairs(extra[order], rising, count)[0]], minlength=len(extra)
    ).tolist()


def pairwise_products(left: TermTable, right: TermTable, count: int) -> TermTable:
    a, b = cheapest_pairs(left.prices, right.prices, count)
    values, cost = left.values[a] * right.values[b], left.prices[a] + right.prices[b]
    return distinct(TermTable(values, cost, lambda i: product(left.term(a[i]), right.term(b[i]))))


def joined(tables: list[TermTable], rows: int) -> TermTable:
    """All in one, by rising price."""
    starts = np.cumsum([0, *map(len, tables)])

    def term(index: int) -> Term:
        which = int(np.searchsorted(starts, index, side="right")) - 1
        return tables[which].term(index - starts[which])

    values = np.concatenate([np.zeros((0, rows)), *(each.values for each in tables)])
    cost = np.concatenate([np.zeros(0), *(each.prices for each in tables)])
    return TermTable(values, cost, term).take(np.argsort(cost.round(6), kind="stable"))


def varies(values: Floats) -> np.ndarray:
    """Whether each row is finite and more than a constant."""
    high, low = values.max(axis=1), values.min(axis=1)
    return np.isfinite(high - low) & (high - low > 1e-7 * np.maximum(high, -low))


def distinct(table: TermTable) -> TermTable:
    """The cheapest of each set of terms whose values are proportional, by a random partialled."""
    usable = np.flatnonzero(varies(table.values))
    probes = np.random.default_rng(0).standard_normal((table.values.shape[1], 2))
    first, second = (table.values @ probes)[usable].T
    _, kept = np.unique(np.arctan(first / second).round(9), return_index=True)
    return table.take(usable[np.sort(kept)])


def basis_of(groups: TermTable) -> TermTable:
    """The cheapest groups of which all the others are products of powers."""
    logs = finite(np.log(np.abs(groups.values)))
    logs -= logs.mean(axis=1, keepdims=True)
    kept: list[int] = []
    while len(left := np.flatnonzero((lengths := np.linalg.norm(logs, axis=1)) > 1e-6)):
        kept.append(int(left[0]))
        unit = logs[left[0]] / lengths[left[0]]
        logs = logs - np.outer(logs @ unit, unit)
    return groups.take(np.array(kept, int))
