"""Small dimensionless expressions, enumerated cheapest first from the spec's own operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product as choices

import numpy as np

from lgo_dsl.expression import derivatives
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats, apply, compute
from lgo_dsl.expression.dimensions import UnitClash, learned_units
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.probing import joins_gates
from lgo_dsl.expression.tree import Operator, Role, Variable
from lgo_dsl.fit.snapping import exponent_nats, nats_of
from lgo_dsl.search.laws import prices
from lgo_dsl.search.laws.algebra import tidy
from lgo_dsl.search.laws.fitting import Rows, finite
from lgo_dsl.search.laws.forms import Base, NumericOperator, Term, alone, is_sum, product, terms_in
from lgo_dsl.search.laws.tables import (
    TermTable,
    basis_of,
    cheapest_pairs,
    distinct,
    joined,
    pairwise_products,
    rescaled,
    shares,
    varies,
)
from lgo_dsl.search.scaling import NEAR_ONE
from lgo_dsl.units.unit import ONE, Unit

_ARITHMETIC = (op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE, op.SQRT)
_SIMPLE_SCALES = (1.0, 2.0, 0.5, math.pi, 2 * math.pi)
_TYPICAL_SIZES = (1.0, 0.4, 2.5, 0.15, 6.0, 1.6, 4.0, 0.65, 9.0)  # to which the data are scaled
_SUM, _FUNCTION = 2.0, 3.0  # nearer than their true prices, lest sums crowd functions out


def functions_of(operators: Sequence[Operator]) -> list[NumericOperator]:
    """Every operator but arithmetic that takes plain numbers to a plain number."""
    found = []
    for operator in (each for each in operators if each not in _ARITHMETIC):
        if joins_gates(operator):  # On anything but gates it is arithmetic in disguise.
            continue
        names = [name for name, _ in operator.parameters]
        try:
            units, result = learned_units(operator, [ONE] * len(names))
        except UnitClash:
            continue
        if Role.FEAT in operator.roles and not any(each.dimension for each in (*units, result)):
            body = lower(operator(*map(Variable, names)), dict.fromkeys(names, ONE), ONE)
            plain = operator if operator.kernel else replace(operator, body=body)
            found.append(
                NumericOperator(
                    operator, partial(_call, plain), partial(derivatives.partial, plain)
                )
            )
    return found


def _call(operator: Operator, *arguments: Floats) -> Floats:
    if operator.body is None:
        return apply(operator, [*arguments], "numpy")
    value = compute(operator.body, operator.bind(arguments))
    for role, argument in zip(operator.roles, arguments, strict=True):
        if role is Role.POS:
            value = np.where(argument > 0, value, np.nan)
    return value


class Library:
    """About `size` factors: 1 + c * t and each function of c * t, for small terms t."""

    def __init__(
        self, rows: Rows, operators: Sequence[Operator], size: int, laws: Sequence[Term]
    ) -> None:
        self.rows, self.size, self.one = rows, size, rows.quantities.one
        self.functions = functions_of(operators)
        self.adds = op.ADD in operators or op.SUBTRACT in operators
        self._monomials: dict[tuple[float, ...], TermTable] = {}
        plain = self.monomials(0 * rows.quantities.target_dimension)
        groups = plain.take(np.flatnonzero(varies(plain.values)))
        self.basis = basis_of(groups.first(400))
        simple = self._factors(distinct(joined([groups, self._parts(laws)], rows.count)), size // 2)
        nested = self._factors(
            pairwise_products(plain, self._powers(simple, size), size // 8), size // 2
        )
        self.factors = distinct(joined([simple, nested], rows.count))
        self.multipliers = self._powers(self.factors, size)
        rows.work.spent += size / 12

    def monomials(self, dimension: Floats) -> TermTable:
        """The cheapest monomials of a dimension that have a value on every row."""
        key = tuple((dimension * self.rows.quantities.strict).round(6).tolist())
        if key not in self._monomials:
            exponents, cost = self.rows.quantities.monomials(dimension)
            columns = self.rows.columns
            signed, zero = (columns < 0).any(axis=1), (columns == 0).any(axis=1)
            real = ~((exponents % 1 != 0) & signed | (exponents < 0) & zero).any(axis=1)
            exponents, cost = exponents[real][: self.size // 4], cost[real][: self.size // 4]
            values = np.exp(exponents @ finite(np.log(np.abs(columns))))
            if signed.any() or zero.any():
                values *= 1 - 2 * (exponents % 2 @ (columns < 0) % 2)
                values *= np.abs(exponents) @ (columns == 0) == 0
            table = TermTable(
                values, cost, lambda index: Term(1.0, tuple(exponents[index].tolist()))
            )
            self._monomials[key] = table.take(np.flatnonzero(np.isfinite(values).all(axis=1)))
            self.rows.work.spent += 5 + len(cost) / 60
        return self._monomials[key]

    def _parts(self, laws: Sequence[Term]) -> TermTable:
        """The dimensionless parts of some good laws, at a discount, to be built on further."""
        quantities, inner = self.rows.quantities, [t for law in laws for t in terms_in(law)]
        parts = [Term(1.0, each.monomial, each.powers) for each in inner if each.powers]
        for power in (power for each in inner for power in each.powers):
            parts.append(alone(*power))
            if power.base.function and not (quantities.strict and quantities.are_known):
                parts += power.base.terms[:1]  # with its fitted scale, which no grid would hit
            if is_sum(power.base):
                first, *rest = (Term(1.0, each.monomial, each.powers) for each in power.base.terms)
                parts += [tidy(product(each, alone(Base((first,)), -1.0))) for each in rest]
        parts = [t for t in parts if not (quantities.strict and quantities.dimension(t).any())]
        values = np.array([self.rows.value(t, {}) for t in parts]).reshape(-1, self.rows.count)
        cost = np.array([2 + prices.price(each) / 4 for each in parts])
        return TermTable(values, cost, parts.__getitem__)

    def _powers(self, factors: TermTable, count: int) -> TermTable:
        """The cheapest whole and half powers of factors."""
        exponents = [1.0, -1.0, 2.0, *self.rows.quantities.roots]
        extra = np.array([exponent_nats(each) + 1.5 * (each != 1) for each in exponents])

        def raised(exponent: float, price: float, table: TermTable) -> TermTable:
            def term(index: int) -> Term:
                return alone(table.term(index).powers[0].base, exponent)

            return TermTable(table.values**exponent, table.prices + price, term)

        counts = shares(factors.prices, extra, count)
        tables = map(raised, exponents, extra, map(factors.first, counts))
        return distinct(joined(list(tables), self.rows.count))

    def _factors(self, terms: TermTable, count: int) -> TermTable:
        """The cheapest `count` ways to put one of the terms, scaled, into a sum or a function."""
        makers = [*self._makers()]
        scales = [(s, True, nats_of(s)) for s in _SIMPLE_SCALES]
        scales += [(s, False, 3 + rank / 2) for rank, s in enumerate(_TYPICAL_SIZES)]
        ways = list(choices(makers, scales, (1.0, -1.0)))
        extra = np.array([maker[0] + scale[2] + (sign < 0) / 10 for maker, scale, sign in ways])
        terms = terms.first(max(shares(terms.prices, extra, count), default=0))
        low, typical, high = np.quantile(np.abs(terms.values), [0.25, 0.5, 0.75], axis=1)
        # A term that spans many decades is tried at sizes that are further apart.
        stretch = np.maximum(finite(np.log(high / low)) / 2.5, 1)
        has_scale = [self._has_scale(terms.term(i), each) for i, each in enumerate(typical)]
        totals = (extra[:, None] + terms.prices).round(6)
        totals[np.ix_(np.array([way[1][1] for way in ways], bool), ~np.array(has_scale, bool))] = (
            np.inf
        )
        ranks = np.lexsort((np.repeat(extra, len(terms)), totals.ravel())).argsort()
        chosen, tables = (ranks.reshape(totals.shape) < count) & (totals < np.inf), []
        for ((_, make), (scale, simple, _), sign), price, row in zip(
            ways, extra, chosen, strict=True
        ):
            kept = np.flatnonzero(row)
            sizes = np.full(len(kept), scale) if simple else scale ** stretch[kept] / typical[kept]
            if len(kept):
                tables.append(make(rescaled(terms.take(kept), sign * sizes, price)))
        for function in self.functions:
            if function.operator.roles.count(Role.FEAT) > 1:
                tables.append(self._of_several(function, terms, count // 12))
        return distinct(joined(tables, self.rows.count))

    def _has_scale(self, term: Term, typical: float) -> bool:
        """Whether a simple multiple means anything: not of a term with a unit, declared or not."""
        quantities = self.rows.quantities
        is_pure = quantities.are_known or 1 / NEAR_ONE < typical < NEAR_ONE
        return term.coefficient != 1 or (is_pure and not quantities.dimension(term).any())

    def _makers(self) -> Iterator[tuple[float, Callable[[TermTable], TermTable]]]:
        if self.adds:
            yield _SUM, self._one_plus
        for function in self.functions:
            if function.operator.roles == (Role.FEAT,):
                yield _FUNCTION, partial(self._applied, function, 1.0)
                if self.adds and function.compute(np.zeros(1))[0] == 1:
                    yield _FUNCTION + 1, partial(self._less_one, function)
            elif function.operator.roles.count(Role.FEAT) == 1:
                for start in (1.0, 3.0):
                    yield _FUNCTION + 2, partial(self._applied, function, start)

    def _one_plus(self, table: TermTable) -> TermTable:
        return TermTable(
            1 + table.values, table.prices, lambda i: alone(Base((self.one, table.term(i))))
        )

    def _less_one(self, function: NumericOperator, table: TermTable) -> TermTable:
        """Such as exp(t) - 1, which is 0 where t is."""
        applied = self._applied(function, 1.0, table)
        return self._one_plus(rescaled(applied, -np.ones(len(table)), 0.0))

    def _applied(self, function: NumericOperator, start: float, *features: TermTable) -> TermTable:
        """Learned arguments start at `start`, and a threshold at 1."""
        roles = function.operator.roles

        def arguments(given: Iterator, number: Callable[[float], object]) -> list:
            learned = (number(1.0 if role is Role.THR else start) for role in roles)
            return [
                next(given) if r is Role.FEAT else n for r, n in zip(roles, learned, strict=True)
            ]

        def term(index: int) -> Term:
            given = (each.term(index) for each in features)
            terms = arguments(given, lambda value: self.one._replace(coefficient=value))
            return alone(Base(tuple(_unscaled(function, terms)), function))

        values = function.compute(*arguments((each.values for each in features), np.float64))
        return TermTable(values, np.sum([each.prices for each in features], axis=0), term)

    def _of_several(self, function: NumericOperator, terms: TermTable, count: int) -> TermTable:
        arity = function.operator.roles.count(Role.FEAT)
        terms = terms.first(count)
        options = [terms, rescaled(terms, -np.ones(len(terms)), 1.0)]
        if self.adds:
            options += [
                self._one_plus(rescaled(s, np.ones(len(s)), prices.ADDITION)) for s in options
            ]
        pool = joined(options, self.rows.count)
        picks, cost = np.zeros((1, 0), int), np.zeros(1)
        for _ in range(arity):
            left, right = cheapest_pairs(cost, pool.prices, count)
            picks, cost = np.column_stack([picks[left], right]), cost[left] + pool.prices[right]
        table = self._applied(function, 1.0, *map(pool.take, picks.T))
        return TermTable(table.values, table.prices + prices.FUNCTION, table.term)


def _unscaled(function: NumericOperator, terms: list[Term]) -> list[Term]:
    """Where there is a threshold, the scale that was tried on the argument moves into it."""
    roles = function.operator.roles
    if Role.THR not in roles or roles.count(Role.FEAT) > 1:
        return terms
    scale = terms[roles.index(Role.FEAT)].coefficient
    stand_in = Unit.base("x", "x")
    try:
        units, _ = learned_units(function.operator, [stand_in])
    except UnitClash:
        return terms
    powers = (float(dict(unit.dimension).get("x", 0)) for unit in units)
    return [
        term._replace(coefficient=term.coefficient / abs(scale) ** power)
        for term, power in zip(terms, powers, strict=True)
    ]
