"""Putting multiples in place of an expression's leaves, while adding as few numbers as may be."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from math import isclose

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.terms import signed_terms
from lgo_dsl.expression.thresholds import thresholds_of
from lgo_dsl.expression.tree import Call, Expression, Number, Operator, Role, Variable, learned_in
from lgo_dsl.search.covariance import Dependence, covariance
from lgo_dsl.units.unit import ONE, Unit, convert


@dataclass(frozen=True)
class Product:
    """A quantity times an expression, or the quantity alone."""

    value: float
    unit: Unit = ONE
    rest: Expression | None = None

    def times(self, factor: "Product", power: Fraction | int = 1) -> "Product":
        value = self.value * float(np.float64(factor.value) ** float(power))
        return Product(value, self.unit * factor.unit**power, self.rest)

    def positive(self) -> "Product":
        """The same value, with any minus sign moved into the expression."""
        if self.value > 0 or self.rest is None:
            return self
        return Product(-self.value, self.unit, _reversed(self.rest) or op.NEGATE(self.rest))

    def written(self) -> Expression:
        number = Number(self.value, self.unit, Role.REAL)
        if not self.unit.dimension:
            number = Number(self.value * self.unit.scale, role=Role.REAL)
        if self.rest is None:
            return number
        if number.unit == ONE and isclose(number.value, 1, rel_tol=1e-12):
            return self.rest
        match self.rest:
            case Call(op.DIVIDE, (Number(1.0, unit, None, None), divisor)) if unit == ONE:
                return op.DIVIDE(number, divisor)
        return op.MULTIPLY(number, self.rest)


@dataclass(frozen=True)
class Rescaler:
    """Moves the factor of each leaf outward, until a number takes it up or one must be written."""

    known: dict[Expression, Product]
    number: Callable[[Number], Product]
    fixed: Callable[[Unit], Product]  # the factor of an argument whose unit a body fixes
    units: Mapping[str, Unit]  # of the inputs that the result reads

    def total(self, expression: Expression, outer: Product, unit: Unit) -> Expression:
        with np.errstate(all="ignore"):
            terms = [
                self._fold(term).times(outer).times(Product(sign))
                for sign, term in signed_terms(expression)
            ]
        terms.sort(key=lambda term: (term.value < 0, term.rest is None))
        total: Expression | None = None
        for term in terms:
            if term.rest is None and unit.offset:
                reading = Number(convert(term.value, term.unit, unit), unit, Role.REAL)
                total = reading if total is None else op.ADD(total, reading)
            else:
                total = term.written() if total is None else _joined(total, term)
        assert total is not None
        return total

    def _fold(self, node: Expression) -> Product:
        if (found := self.known.get(node)) is not None:
            return found
        if not isinstance(node, Call):
            assert isinstance(node, Number)
            return self.number(node)
        parts = [self._fold(each) for each in node.arguments]
        if node.operator == op.NEGATE:
            return parts[0].times(Product(-1))
        if node.operator in (op.MULTIPLY, op.DIVIDE):
            return _product(node.operator, *parts)
        if node.operator in (op.ADD, op.SUBTRACT):
            return self._sum(
                parts[0], parts[1].times(Product(1 if node.operator == op.ADD else -1))
            )
        if node.operator == op.POWER and parts[1].rest is None and parts[0].rest is not None:
            return _power(parts[0], parts[1].value, bool(learned_in(node.arguments[1])))
        return self._call(node.operator, parts)

    def _sum(self, left: Product, right: Product) -> Product:
        if left.rest is None and right.rest is None:
            return replace(left, value=left.value + right.value)
        if left.rest is None or (right.rest is not None and left.value < 0 < right.value):
            left, right = right, left
        assert left.rest is not None
        other = right.times(left, -1)
        if other.rest is None and other.value < 0:
            origin = self._reading(other.times(Product(-1)), left.rest)
            return replace(left, rest=op.SUBTRACT(left.rest, origin))
        return replace(left, rest=_joined(left.rest, other))

    def _call(self, operator: Operator, parts: list[Product]) -> Product:
        rule = covariance(operator)
        parts = [part.positive() if rule.is_free(i) else part for i, part in enumerate(parts)]
        pairs = list(zip(parts, rule.arguments, strict=True))

        def factor(dependence: Dependence) -> Product:
            wanted = self.fixed(dependence.fixed)
            for index, power in dependence.powers:
                # A number has no factor to pass on, so it takes that of the argument tied to it.
                tied = (p for p, d in pairs if p.rest is not None and d == rule.arguments[index])
                wanted = wanted.times(next(tied, Product(1.0)).positive(), power)
            return wanted

        moved = [part.times(factor(d), -1) for part, d in pairs]
        arguments = [each.written() for each in moved]
        for index, role in enumerate(operator.roles):
            if role is Role.THR and len(powers := rule.arguments[index].powers) == 1:
                arguments[index] = self._reading(moved[index], arguments[powers[0][0]])
        roles = dict(enumerate(operator.roles))
        roles |= {index: Role.THR for _, index in thresholds_of(operator(*arguments))}
        for index, argument in enumerate(arguments):
            if isinstance(argument, Number) and argument.role and roles[index] is not Role.FEAT:
                arguments[index] = replace(argument, role=roles[index])
        return replace(factor(rule.result), rest=operator(*arguments))

    def _reading(self, quantity: Product, beside: Expression) -> Expression:
        """A number in the unit of the input that it is compared with, degC included."""
        if isinstance(beside, Variable) and beside.name in self.units and quantity.rest is None:
            unit = self.units[beside.name]
            if unit.dimension == quantity.unit.dimension:
                return Number(convert(quantity.value, quantity.unit, unit), unit, Role.REAL)
        return quantity.written()


def _reversed(expression: Expression) -> Expression | None:
    """The negative of a product, where turning one of its differences round will give it."""
    match expression:
        case Call(op.SUBTRACT, (left, right)):
            return op.SUBTRACT(right, left)
        case Call(op.MULTIPLY | op.DIVIDE, (left, right)):
            if turned := _reversed(left):
                return expression.operator(turned, right)
            if turned := _reversed(right):
                return expression.operator(left, turned)
    return None


def _joined(left: Expression, right: Product) -> Expression:
    joiner = op.SUBTRACT if right.value < 0 else op.ADD
    return joiner(left, replace(right, value=abs(right.value)).written())


def _product(operator: Operator, left: Product, right: Product) -> Product:
    product = left.times(right, 1 if operator == op.MULTIPLY else -1)
    if right.rest is None:
        return product
    if left.rest is None and operator == op.MULTIPLY:
        return replace(product, rest=right.rest)
    return replace(product, rest=operator(left.rest or Number(1.0), right.rest))


def _power(base: Product, exponent: float, is_fitted: bool) -> Product:
    """Only a fixed and simple exponent may be put on a unit."""
    simple = Fraction(exponent).limit_denominator(6) if abs(exponent) <= 12 else Fraction(0)
    base = base if exponent.is_integer() else base.positive()
    assert base.rest is not None
    number = Number(exponent, role=Role.REAL if is_fitted else None)
    if float(simple) == exponent and not is_fitted:
        return Product(1.0, ONE, op.POWER(base.rest, number)).times(base, simple)
    if base.unit.dimension or abs(exponent) > 12:
        return Product(1.0, ONE, op.POWER(base.written(), number))
    value = float(np.float64(base.value * base.unit.scale) ** exponent)
    return Product(value, ONE, op.POWER(base.rest, number))
