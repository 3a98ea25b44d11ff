"""A law's values and slopes on some rows, and the fit of its numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.laws import prices
from lgo_dsl.search.laws.forms import (
    Base,
    Monomial,
    Term,
    is_exp,
    numbers,
    scaled,
    slots,
    with_numbers,
)
from lgo_dsl.search.laws.quantities import Quantities, in_si

EXACT = 1e-24  # the share of the variance below which an error is rounding

Values = dict[int, Floats]  # of each part of a law, by its identity


@dataclass
class WorkCounter:
    """Work done, in evaluations of one law and its slopes."""

    spent: float = 0.0


class Fit(NamedTuple):
    law: Term
    error: float  # the share of the target's variance that is left
    price: float
    spare: float = 1.0  # the share of the rows that its fitted numbers do not use up

    def length(self, rows: float) -> float:
        """The description length of this many rows."""
        return rows * self.spare / 2 * np.log(self.error) + self.price

    def length_at(self, rows: float) -> float:
        return float(length_on(rows, self.error, self.price))


def length_on(rows: float, error: Any, price: Any) -> Any:
    """The description length as if on few and noisy rows, where mere digits count for little."""
    return rows / 2 * np.log(error + 10 ** (-(rows + 15) / 6)) + price


class _State(NamedTuple):
    law: Term
    values: Values
    residual: Floats
    error: float


class PartSlope(NamedTuple):
    """A part of a law, and the slope of the weighted law with respect to that part's value."""

    part: Term | Base
    slope: Floats
    parent: Term | Base | None


class Rows:
    """Rows in SI. If `tempered`, a few huge targets do not outweigh the rest."""

    def __init__(self, problem: Problem, quantities: Quantities, work: WorkCounter, tempered: bool):
        self.quantities, self.work, self.count = quantities, work, problem.rows
        self.observations = problem.family.count
        self.columns = quantities.columns(problem)
        self.target = in_si(problem.target, problem.target_unit)
        largest = np.abs(self.target).max() or 1.0
        unit, root = self.target / largest, np.sqrt(problem.family.prior_weights)
        weight = root / np.hypot(root * unit * tempered, np.sqrt(np.mean((root * unit) ** 2)) or 1)
        spread = np.linalg.norm(weight * (unit - np.average(unit, weights=weight**2)))
        self.weight = weight / (largest * max(float(spread), 1e-9))
        self._floor = max(EXACT, 1e-28 * float(np.sum((self.weight * self.target) ** 2)))
        self._monomials: dict[Monomial, Floats] = {}

    def monomial(self, exponents: Monomial) -> Floats:
        if exponents not in self._monomials:
            value = np.ones(self.count)
            for column, exponent in zip(self.columns, exponents, strict=True):
                if exponent:
                    value = value * column**exponent
            self._monomials[exponents] = value
        return self._monomials[exponents]

    def value(self, term: Term, values: Values) -> Floats:
        """The term's value; those of its parts are left in `values`."""
        result = term.coefficient * self.monomial(term.monomial)
        for base, exponent, _ in term.powers:
            parts = [self.value(each, values) for each in base.terms]
            inner = base.function.compute(*parts) if base.function else sum(parts[1:], parts[0])
            values[id(base)] = inner
            result = result * (inner if exponent == 1 else inner**exponent)
        values[id(term)] = result
        return result

    def places(
        self, term: Term, values: Values, slope: Floats, parent: Base | None = None
    ) -> Iterator[PartSlope]:
        """Every term and base, each before its parts: one reverse sweep."""
        yield PartSlope(term, slope, parent)
        for base, exponent, _ in term.powers:
            inner = slope * values[id(term)] * (exponent / values[id(base)])
            yield PartSlope(base, inner, term)
            at = [values[id(each)] for each in base.terms], values[id(base)]
            for index, each in enumerate(base.terms):
                chained = inner * base.function.slope(*at, index) if base.function else inner
                yield from self.places(each, values, chained, base)

    def jacobian(self, term: Term, values: Values, slope: Floats) -> Floats:
        """A row for each of the term's slots."""
        rows = []
        for part, its_slope, parent in self.places(term, values, slope):
            if isinstance(part, Term):
                if part.free:
                    rows.append(its_slope * values[id(part)] / part.coefficient)
            elif isinstance(parent, Term):
                power = next(each for each in parent.powers if each.base is part)
                if power.free:
                    base = values[id(part)]
                    rows.append(its_slope * base * np.log(base) / power.exponent)
        return finite(np.array(rows).reshape(len(rows), self.count))

    def residual(self, law: Term, values: Values) -> Floats:
        self.work.spent += (1 + len(values) / 8) * (0.3 + self.count / 2000)
        return self.weight * (self.target - self.value(law, values))

    def fit(self, law: Term, steps: int = 8, enough: float = 0.01) -> Fit:
        """Least squares, until a step gains less than the share `enough` of the error."""
        now = self._rescaled(law)
        for _ in range(steps if np.isfinite(now.error) and any(slots(law)) else 0):
            before, least = now.error, now.error * enough
            now = next((each for each in self._trials(now, least / 10) if each.error < before), now)
            if now.error > before - least or now.error < self._floor / 1e4:
                break
        error = max(now.error, self._floor) if now.error < np.inf else np.inf
        # With many rows, a number's price covers it. With few, it may pass through one of them.
        spare = max(1 - len(numbers(law)) / self.count * min(30 / self.count, 1), 1e-9)
        return Fit(now.law, error, prices.price(now.law), spare)

    def _trials(self, now: _State, least: float) -> Iterator[_State]:
        """Ever shorter steps. One that overshoots a curved valley is followed by a correction."""
        gram, pull, scale = self._equations(now)
        for damping, share in ((1e-12, 1.0), (1e-12, 0.25), (1e-4, 1.0), (1e-1, 1.0)):
            step = np.linalg.solve(gram + damping * np.eye(len(pull)), pull)
            if not step @ pull > least:
                return
            yield (trial := self._stepped(now, share * step / scale))
            if damping < 1e-4 and np.isfinite(trial.error):
                there, back, lengths = self._equations(trial)
                step = np.linalg.solve(there + 1e-6 * np.eye(len(back)), back)
                yield self._stepped(trial, step / lengths)

    def _equations(self, now: _State) -> tuple[Floats, Floats, Floats]:
        self.work.spent += 0.5 + len(now.values) / 8
        return _normal_equations(self.jacobian(now.law, now.values, self.weight), now.residual)

    def _stepped(self, now: _State, step: Floats) -> _State:
        return self._rescaled(with_numbers(now.law, zip(moved(now.law, step), repeat(True))))

    def _rescaled(self, law: Term) -> _State:
        """The law with the best outermost coefficient, which straightens the valleys of a fit."""
        values: Values = {}
        residual = self.residual(law, values)
        if law.free:
            value = values[id(law)]
            column, goal = self.weight * value, self.weight * self.target
            factor = float(goal @ column / (column @ column)) or np.nan
            law, residual = scaled(law, factor), goal - factor * column
            values[id(law)] = value * factor
        return _State(law, values, residual, float(residual @ residual))

    def is_exact(self, fit: Fit) -> bool:
        """Whether it fits to rounding error, with rows enough for that to mean something."""
        return fit.error < 1e4 * self._floor and fit.spare > 0.5


def finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0.0)


def _normal_equations(jacobian: Floats, residual: Floats) -> tuple[Floats, Floats, Floats]:
    """The normal equations with each slope scaled to length 1, and those lengths."""
    scale = np.abs(jacobian).max(axis=1) + 1e-300
    unit = jacobian / scale[:, None]
    lengths = np.maximum(np.linalg.norm(unit, axis=1), 1)
    unit, scale = unit / lengths[:, None], scale * lengths
    return unit @ unit.T, unit @ residual, scale


def moved(law: Term, step: Floats) -> list[float]:
    """Beside a fitted exponent or exp, a coefficient moves in logarithms, where all is linear."""
    result = []
    for (term, power), change in zip(slots(law), step.tolist(), strict=True):
        if power:
            result.append(power.exponent + change)
        elif term.coefficient and any(each.free or is_exp(each.base) for each in term.powers):
            result.append(term.coefficient * float(np.exp(change / term.coefficient)))
        else:
            result.append(term.coefficient + change)
    return result
