"""Dimensional analysis: the inputs and consts in SI, and the monomials of each dimension."""

from fractions import Fraction

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.elementary import POWER, SQRT
from lgo_dsl.expression.tree import Number, Variable
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.snapping import accepted_chance, has_known_units
from lgo_dsl.search.laws.forms import Monomial, Term
from lgo_dsl.search.laws.prices import monomial_prices
from lgo_dsl.units.unit import Unit

MAX_MONOMIALS = 6_000
_EXPONENTS = (0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 4, -4, 1.5, -1.5)


def in_si(values: Floats | float, unit: Unit) -> Floats:
    return np.asarray(values * unit.scale + unit.offset)


class Quantities:
    """What a law is made of. Unless `strict`, a fitted constant makes up any dimension."""

    def __init__(self, problem: Problem, names: list[str], strict: bool) -> None:
        constants = problem.constants if strict else ()
        self.strict, self.target_unit = strict, problem.target_unit
        self.chance, self.are_known = accepted_chance(problem), has_known_units(problem)
        self.leaves: list[Variable | Number] = [*map(Variable, names), *constants]
        self.units = [problem.units[name] for name in names] + [each.unit for each in constants]
        self.one = Term(1.0, (0.0,) * len(self.leaves))
        self.real_exponents = POWER in problem.operators
        self.roots = (0.5, -0.5) if self.real_exponents or SQRT in problem.operators else ()
        self.denominators = (
            (1, 2, 3, 4, 5) if self.real_exponents else (1, 2) if self.roots else (1,)
        )
        every = [dict(unit.dimension) for unit in (*self.units, problem.target_unit)]
        bases = sorted({base for each in every for base in each})
        table = np.array([[float(each.get(b, Fraction(0))) for b in bases] for each in every])
        self._dimensions, self.target_dimension = table[:-1], table[-1]
        self._binding = self._dimensions * strict
        self._solved = _independent(self._binding)
        self._chosen = [index for index in range(len(self.leaves)) if index not in self._solved]
        self._choices = _cheapest_exponents(len(self._chosen), bool(self.roots))

    def columns(self, problem: Problem) -> Floats:
        """One row for each leaf."""
        raw = [
            problem.columns[leaf.name]
            if isinstance(leaf, Variable)
            else np.full(problem.rows, leaf.value)
            for leaf in self.leaves
        ]
        return np.array([in_si(*each) for each in zip(raw, self.units, strict=True)])

    def dimension(self, term: Term) -> Floats:
        """The dimension of a term without its coefficient. A sum has that of its first term."""
        total = np.array(term.monomial) @ self._dimensions
        for base, exponent, free in term.powers:
            if not base.function and not free:
                total = total + exponent * self.dimension(base.terms[0])
        return total

    def monomials(self, dimension: Floats) -> tuple[Floats, Floats]:
        """The exponents of the simplest monomials of a dimension, and their prices, rising."""
        wanted = dimension * self.strict
        exponents = np.zeros((len(self._choices), len(self.leaves)))
        exponents[:, self._chosen] = self._choices
        if self._solved:
            lacking = wanted - exponents @ self._binding
            solution = lacking @ np.linalg.pinv(self._binding[self._solved])
            exponents[:, self._solved] = np.round(solution * 120) / 120 + 0.0
        exponents = exponents[(abs(exponents @ self._binding - wanted) < 1e-9).all(axis=1)]
        prices = monomial_prices(exponents).round(6)
        order = np.argsort(prices, kind="stable")
        return exponents[order], prices[order]

    def plain_constants(self) -> list[Monomial]:
        """The simplest dimensionless monomials of consts alone."""
        exponents, _ = self.monomials(0 * self.target_dimension)
        varying = [isinstance(leaf, Variable) for leaf in self.leaves]
        constant = exponents.any(axis=1) & ~exponents[:, varying].any(axis=1)
        return [tuple(each) for each in exponents[constant][:12].tolist()]


def _independent(rows: Floats) -> list[int]:
    """The indices of rows that span them all; their exponents follow from those of the others."""
    kept: list[int] = []
    for index in range(len(rows)):
        if rows[index].any() and np.linalg.matrix_rank(rows[[*kept, index]]) > len(kept):
            kept.append(index)
    return kept


def _cheapest_exponents(count: int, halves: bool) -> Floats:
    values = np.array([[each] for each in _EXPONENTS if halves or each % 1 == 0], dtype=float)
    rows, prices, each = np.zeros((1, 0)), np.zeros(1), monomial_prices(values)
    for _ in range(count):
        totals = (prices[:, None] + each).ravel().round(6)
        kept = np.argsort(totals, kind="stable")[:MAX_MONOMIALS]
        rows = np.hstack([rows[kept // len(values)], values[kept % len(values)]])
        prices = totals[kept]
    return rows
