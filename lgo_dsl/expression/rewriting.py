"""Shorter forms of an expression, through those of SymPy's rewrites whose cost is bounded.

SymPy sees units as positive symbols. It sees gates, conditions and all operators but arithmetic,
sqrt, exp and log as plain symbols, so no threshold is multiplied out of sight. A fitted
number is a Float and a small fixed one a Rational, so whatever a fitted number enters is fitted.
"""

from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import sympy

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Number,
    Role,
    Variable,
    learned_in,
    names_in,
    operators_in,
    walk,
)
from lgo_dsl.units.unit import ONE, Unit

MAX_EXPANDED_SUMS = 6  # Multiplying out n sums can give 2^n terms.
_ALGEBRAIC = (op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE, op.NEGATE, op.POWER, op.SQRT)


class NoWayBack(Exception):
    """SymPy made something, such as an infinity, that the language cannot say."""


class Rewriter:
    def __init__(self, columns: Columns, units: Mapping[str, Unit]) -> None:
        self._columns, self._units = columns, units
        self._symbols: dict[Expression | Unit, Any] = {}
        self._meanings: dict[Any, Expression | Unit] = {}
        self._roles: dict[float, Role | None] = {}  # of each Float that was given, by its size

    def shortest(self, expression: Expression) -> Expression:
        if not isinstance(expression, Call):
            return expression
        plain = self._to_sympy(expression)
        forms = [plain, sympy.powsimp(plain)]
        if len(plain.atoms(sympy.Add)) <= MAX_EXPANDED_SUMS:
            forms += [sympy.expand_mul(plain), sympy.factor_terms(plain)]
        allowed = {*_ALGEBRAIC, *operators_in(expression)}  # SymPy makes abs(x) of sqrt(x * x).
        written = [
            each for each in map(self._from_sympy, forms) if {*operators_in(each)} <= allowed
        ]
        return min(written, key=size, default=expression)

    def _symbol(self, meaning: Expression | Unit, positive: bool = False) -> Any:
        if meaning not in self._symbols:
            # Numbered, so that SymPy's order is the order of appearance.
            name = f"s{len(self._symbols):04}"
            symbol = (
                sympy.Symbol(name, positive=True) if positive else sympy.Symbol(name, real=True)
            )
            self._symbols[meaning], self._meanings[symbol] = symbol, meaning
        return self._symbols[meaning]

    def _to_sympy(self, node: Expression) -> Any:
        if isinstance(node, Variable):
            return self._symbol(node, bool((self._columns[node.name] > 0).all()))
        if isinstance(node, Number) and not node.name and not node.unit.offset:
            value = self._number(node)
            for named, power in node.unit.factors:
                value *= self._symbol(Unit(((named, Fraction(1)),)), True) ** sympy.Rational(power)
            return value
        if not isinstance(node, Call):
            return self._symbol(node, isinstance(node, Number) and node.value > 0)
        if not names_in(node) and not any(isinstance(n, Number) and n.name for n in walk(node)):
            unit = unit_of(node, {})
            if not np.isfinite(value := evaluate(node, {}, {}, unit, 1)[0]):
                raise NoWayBack
            return self._to_sympy(
                Number(float(value), unit, Role.REAL if learned_in(node) else None)
            )
        if node.operator in _ALGEBRAIC or node.operator in (op.EXP, op.LOG):
            assert node.operator.kernel is not None
            return node.operator.kernel.sympy(*map(self._to_sympy, node.arguments))
        return self._symbol(node.operator(*map(self.shortest, node.arguments)))

    def _number(self, number: Number) -> Any:
        """A long fixed number is a Float too, since SymPy would factorise it under a root."""
        if not number.role and abs(number.value) <= 100:
            fraction = Fraction(number.value).limit_denominator(12)
            if float(fraction) == number.value:
                return sympy.Rational(fraction)
        self._roles[abs(number.value)] = number.role
        return sympy.Float(number.value, 17)

    def _role(self, product: Any, value: float) -> Role | None:
        """That of a product's coefficient: as it was given, or else fitted if any may be in it."""
        if not any(
            each.is_number and each.has(sympy.Float) for each in sympy.Mul.make_args(product)
        ):
            return None
        return self._roles.get(abs(value), Role.REAL if any(self._roles.values()) else None)

    def _from_sympy(self, node: Any) -> Expression:
        if node.is_Add:
            terms = sorted(
                node.as_ordered_terms(), key=lambda term: bool(term.as_coeff_Mul()[0] < 0)
            )
            total = self._from_sympy(terms[0])
            for term in terms[1:]:
                negative = term.as_coeff_Mul()[0] < 0
                total = (op.SUBTRACT if negative else op.ADD)(
                    total, self._from_sympy(-term if negative else term)
                )
            return total
        if isinstance(node, sympy.exp | sympy.log) and not node.is_number:
            return (op.EXP if isinstance(node, sympy.exp) else op.LOG)(
                self._from_sympy(node.args[0])
            )
        if isinstance(node, sympy.Abs):
            return op.ABS(self._from_sympy(node.args[0]))
        return self._product(node)

    def _product(self, node: Any) -> Expression:
        value, unit = 1.0, ONE
        above: list[Expression] = []
        below: list[Expression] = []
        for factor in sympy.Mul.make_args(node):
            base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
            meaning = self._meanings.get(base)
            if factor.is_number:
                if not (factor.is_real and np.isfinite(value := value * float(factor))):
                    raise NoWayBack
            elif isinstance(meaning, Unit):
                if not exponent.is_number:
                    raise NoWayBack
                unit *= meaning ** Fraction(float(exponent)).limit_denominator(100)
            elif meaning is None and base is node and not base.is_Add:
                raise NoWayBack
            else:
                inverse = exponent.is_number and exponent < 0
                power = self._power(
                    meaning or self._from_sympy(base), -exponent if inverse else exponent
                )
                (below if inverse else above).append(power)
        negated = value == -1 and unit == ONE and above
        if not above or (not negated and (value, unit) != (1, ONE)):
            above.insert(0, Number(value, unit, self._role(node, value)))
        product: Expression = reduce(op.MULTIPLY, above)
        product = op.DIVIDE(product, reduce(op.MULTIPLY, below)) if below else product
        return op.NEGATE(product) if negated else product

    def _power(self, base: Expression, exponent: Any) -> Expression:
        if exponent.is_number and float(exponent) in (0.5, 1):
            return base if float(exponent) == 1 else op.SQRT(base)
        return op.POWER(base, self._from_sympy(exponent))
