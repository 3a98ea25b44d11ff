"""Small dimensionless expressions, enumerated cheapest first from the spec's own operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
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
from lgo_dsl.search.laws.forms import Base, Function, Term, alone, is_sum, product, terms_in
from lgo_dsl.search.scaling import NEAR_ONE
from lgo_dsl.units.unit import ONE, Unit

_ARITHMETIC = (op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE, op.SQRT)
_SIMPLE_SCALES = (1.0, 2.0, 0.5, math.pi, 2 * math.pi)
_TYPICAL_SIZES = (1.0, 0.4, 2.5, 0.15, 6.0, 1.6, 4.0, 0.65, 9.0)  # to which the data are scaled
_SUM, _FUNCTION = 2.0, 3.0  # nearer than their true prices, lest sums crowd functions out


@dataclass(frozen=True)
class Shelf:
    """Terms with their values, a row each. A term is built only when it is asked for."""

    values: Floats
    prices: Floats
    term: Callable[[int], Term]

    def __len__(self) -> int:
        return len(self.prices)

    def take(self, kept: Sequence[int] | np.ndarray) -> Shelf:
        return Shelf(self.values[kept], self.prices[kept], lambda index: self.term(kept[index]))

    def first(self, count: int) -> Shelf:
        return Shelf(self.values[:count], self.prices[:count], self.term)


def functions_of(operators: Sequence[Operator]) -> list[Function]:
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
                Function(operator, partial(_call, plain), partial(derivatives.partial, plain))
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
        self._monomials: dict[tuple[float, ...], Shelf] = {}
        plain = self.monomials(0 * rows.quantities.target_dimension)
        groups = plain.take(np.flatnonzero(_varies(plain.values)))
        self.basis = _basis(groups.first(400))
        simple = self._factors(
            _distinct(_joined([groups, self._parts(laws)], rows.count)), size // 2
        )
        nested = self._factors(_products(plain, self._powers(simple, size), size // 8), size // 2)
        self.factors = _distinct(_joined([simple, nested], rows.count))
        self.multipliers = self._powers(self.factors, size)
        rows.meter.spent += size / 12

    def monomials(self, dimension: Floats) -> Shelf:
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
            shelf = Shelf(values, cost, lambda index: Term(1.0, tuple(exponents[index].tolist())))
            self._monomials[key] = shelf.take(np.flatnonzero(np.isfinite(values).all(axis=1)))
            self.rows.meter.spent += 5 + len(cost) / 60
        return self._monomials[key]

    def _parts(self, laws: Sequence[Term]) -> Shelf:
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
        return Shelf(values, cost, parts.__getitem__)

    def _powers(self, factors: Shelf, count: int) -> Shelf:
        """The cheapest whole and half powers of factors."""
        exponents = [1.0, -1.0, 2.0, *self.rows.quantities.roots]
        extra = np.array([exponent_nats(each) + 1.5 * (each != 1) for each in exponents])

        def raised(exponent: float, price: float, shelf: Shelf) -> Shelf:
            def term(index: int) -> Term:
                return alone(shelf.term(index).powers[0].base, exponent)

            return Shelf(shelf.values**exponent, shelf.prices + price, term)

        counts = _shares(factors.prices, extra, count)
        shelves = map(raised, exponents, extra, map(factors.first, counts))
        return _distinct(_joined(list(shelves), self.rows.count))

    def _factors(self, terms: Shelf, count: int) -> Shelf:
        """The cheapest `count` ways to put one of the terms, scaled, into a sum or a function."""
        makers = [*self._makers()]
        scales = [(s, True, nats_of(s)) for s in _SIMPLE_SCALES]
        scales += [(s, False, 3 + rank / 2) for rank, s in enumerate(_TYPICAL_SIZES)]
        ways = list(choices(makers, scales, (1.0, -1.0)))
        extra = np.array([maker[0] + scale[2] + (sign < 0) / 10 for maker, scale, sign in ways])
        counts = _shares(terms.prices, extra, count)
        terms = terms.first(max(counts, default=0))
        low, typical, high = np.quantile(np.abs(terms.values), [0.25, 0.5, 0.75], axis=1)
        # A term that spans many decades is tried at sizes that are further apart.
        stretch = np.maximum(finite(np.log(high / low)) / 2.5, 1)
        plain = np.flatnonzero([self._has_scale(terms.term(i), x) for i, x in enumerate(typical)])
        shelves = []
        for ((_, make), (scale, simple, _), sign), price, share in zip(
            ways, extra, counts, strict=True
        ):
            kept = plain[plain < share] if simple else np.arange(share)
            sizes = np.full(len(kept), scale) if simple else scale ** stretch[kept] / typical[kept]
            if len(kept):
                shelves.append(make(_scaled(terms.take(kept), sign * sizes, price)))
        for function in self.functions:
            if function.operator.roles.count(Role.FEAT) > 1:
                shelves.append(self._of_several(function, terms, count // 12))
        return _distinct(_joined(shelves, self.rows.count))

    def _has_scale(self, term: Term, typical: float) -> bool:
        """Whether a simple multiple means anything: not of a term with a unit, declared or not."""
        quantities = self.rows.quantities
        is_pure = quantities.are_known or 1 / NEAR_ONE < typical < NEAR_ONE
        return term.coefficient != 1 or (is_pure and not quantities.dimension(term).any())

    def _makers(self) -> Iterator[tuple[float, Callable[[Shelf], Shelf]]]:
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

    def _one_plus(self, shelf: Shelf) -> Shelf:
        return Shelf(
            1 + shelf.values, shelf.prices, lambda i: alone(Base((self.one, shelf.term(i))))
        )

    def _less_one(self, function: Function, shelf: Shelf) -> Shelf:
        """Such as exp(t) - 1, which is 0 where t is."""
        applied = self._applied(function, 1.0, shelf)
        return self._one_plus(_scaled(applied, -np.ones(len(shelf)), 0.0))

    def _applied(self, function: Function, start: float, *features: Shelf) -> Shelf:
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
        return Shelf(values, np.sum([each.prices for each in features], axis=0), term)

    def _of_several(self, function: Function, terms: Shelf, count: int) -> Shelf:
        arity = function.operator.roles.count(Role.FEAT)
        terms = terms.first(count)
        options = [terms, _scaled(terms, -np.ones(len(terms)), 1.0)]
        if self.adds:
            options += [
                self._one_plus(_scaled(s, np.ones(len(s)), prices.ADDITION)) for s in options
            ]
        pool = _joined(options, self.rows.count)
        picks, cost = np.zeros((1, 0), int), np.zeros(1)
        for _ in range(arity):
            left, right = _cheapest_pairs(cost, pool.prices, count)
            picks, cost = np.column_stack([picks[left], right]), cost[left] + pool.prices[right]
        shelf = self._applied(function, 1.0, *map(pool.take, picks.T))
        return Shelf(shelf.values, shelf.prices + prices.FUNCTION, shelf.term)


def _unscaled(function: Function, terms: list[Term]) -> list[Term]:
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


def _scaled(shelf: Shelf, factors: Floats, price: float) -> Shelf:
    def term(index: int) -> Term:
        plain = shelf.term(index)
        return plain._replace(coefficient=plain.coefficient * float(factors[index]))

    return Shelf(shelf.values * factors[:, None], shelf.prices + price, term)


def _cheapest_pairs(left: Floats, right: Floats, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the cheapest sums of two rising lists of prices."""
    lengths = np.minimum(count // np.arange(1, min(len(left), count) + 1), len(right))
    first = np.repeat(np.arange(len(lengths)), lengths)
    second = np.arange(len(first)) - np.repeat(lengths.cumsum() - lengths, lengths)
    kept = np.argsort((left[first] + right[second]).round(6), kind="stable")[:count]
    return first[kept], second[kept]


def _shares(rising: Floats, extra: Floats, count: int) -> list[int]:
    """For each extra price, how many of the rising prices are among the cheapest sums."""
    order = np.argsort(extra, kind="stable")
    return np.bincount(
        order[_cheapest_pairs(extra[order], rising, count)[0]], minlength=len(extra)
    ).tolist()


def _products(left: Shelf, right: Shelf, count: int) -> Shelf:
    a, b = _cheapest_pairs(left.prices, right.prices, count)
    values, cost = left.values[a] * right.values[b], left.prices[a] + right.prices[b]
    return _distinct(Shelf(values, cost, lambda i: product(left.term(a[i]), right.term(b[i]))))


def _joined(shelves: list[Shelf], rows: int) -> Shelf:
    """All in one, by rising price."""
    starts = np.cumsum([0, *map(len, shelves)])

    def term(index: int) -> Term:
        which = int(np.searchsorted(starts, index, side="right")) - 1
        return shelves[which].term(index - starts[which])

    values = np.concatenate([np.zeros((0, rows)), *(each.values for each in shelves)])
    cost = np.concatenate([np.zeros(0), *(each.prices for each in shelves)])
    return Shelf(values, cost, term).take(np.argsort(cost.round(6), kind="stable"))


def _varies(values: Floats) -> np.ndarray:
    """Whether each row is finite and more than a constant."""
    high, low = values.max(axis=1), values.min(axis=1)
    return np.isfinite(high - low) & (high - low > 1e-7 * np.maximum(high, -low))


def _distinct(shelf: Shelf) -> Shelf:
    """The cheapest of each set of terms whose values are proportional, by a random projection."""
    usable = np.flatnonzero(_varies(shelf.values))
    probes = np.random.default_rng(0).standard_normal((shelf.values.shape[1], 2))
    first, second = (shelf.values @ probes)[usable].T
    _, kept = np.unique(np.arctan(first / second).round(9), return_index=True)
    return shelf.take(usable[np.sort(kept)])


def _basis(groups: Shelf) -> Shelf:
    """The cheapest groups of which all the others are products of powers."""
    logs = finite(np.log(np.abs(groups.values)))
    logs -= logs.mean(axis=1, keepdims=True)
    kept: list[int] = []
    while len(left := np.flatnonzero((lengths := np.linalg.norm(logs, axis=1)) > 1e-6)):
        kept.append(int(left[0]))
        unit = logs[left[0]] / lengths[left[0]]
        logs = logs - np.outer(logs @ unit, unit)
    return groups.take(np.array(kept, int))
