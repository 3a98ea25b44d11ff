"""From a law in SI to an expression in the user's names and units."""

import math
from fractions import Fraction
from typing import NamedTuple

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import Inference, UnitClash, learned_units, unit_of
from lgo_dsl.expression.tree import Call, Expression, Number, Role, walk
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.snapping import plain_numbers, quotient
from lgo_dsl.search.laws.algebra import rebased
from lgo_dsl.search.laws.forms import Base, Power, Term, is_log, is_sum, negated, scaled
from lgo_dsl.search.laws.quantities import Quantities
from lgo_dsl.units.traps import misleading
from lgo_dsl.units.unit import ONE, Unit


class _Product(NamedTuple):
    """A term without its coefficient. `scale` is what the coefficient must make up for."""

    above: list[Expression]
    below: list[Expression]
    scale: float


def write(law: Term, quantities: Quantities, problem: Problem) -> Expression | None:
    """None if the spec's operators, or its rule on constants, cannot say the law."""
    try:
        expression = _Writer(quantities, problem).signed(_with_origins(law), problem.target_unit)
        inference = Inference()
        inference.equate(inference.infer(expression, problem.units).unit, problem.target_unit)
    except (UnitClash, ArithmeticError):
        return None
    for node in walk(expression):
        if isinstance(node, Number):
            hides_unit = problem.dimensionless and node.unit.dimension and not node.name
            if hides_unit or not math.isfinite(node.value):
                return None
        elif isinstance(node, Call) and node.operator not in (*problem.operators, op.NEGATE):
            return None
    return expression


class _Writer:
    def __init__(self, quantities: Quantities, problem: Problem) -> None:
        self._leaves, self._units, self._operators = (
            quantities.leaves,
            problem.units,
            problem.operators,
        )

    def signed(self, term: Term, wanted: Unit | None, role: Role = Role.REAL) -> Expression:
        """A term in the dimension of `wanted`; without that, in its own."""
        if not any(term.monomial) and len(term.powers) == 1:
            base, exponent, _ = term.powers[0]
            if not base.function and exponent == 1 and (term.free or term.coefficient < 0):
                # a + b * x reads better than a * (1 + b / a * x).
                return self._sum(tuple(_times(each, term) for each in base.terms), wanted)
        if not any(term.monomial) and not term.powers and wanted is not None:
            value = (term.coefficient - wanted.offset) / wanted.scale
            return Number(value, wanted, role if term.free or role is Role.THR else None)
        return self._term(term, wanted)

    def _term(self, term: Term, wanted: Unit | None) -> Expression:
        term = _without_minus(term)
        above, below, scale = self._product(term)
        own = self._unit(quotient(above, below))
        unit = ONE
        is_in_parts = term.free and not own.dimension and own.scale != 1  # such as % or ppm
        if wanted is not None and (
            own.dimension != wanted.dimension or is_in_parts or misleading(own, wanted)
        ):
            unit = wanted / own
        value = term.coefficient * scale / unit.scale
        simple = None if term.free or unit != ONE else plain_numbers().get(abs(value))
        if not term.free and unit != ONE and above and math.isclose(value, 1):
            below = [*below, Number(1.0, unit**-1)]
        elif simple is None:
            above = [Number(value, unit, Role.REAL if term.free else None), *above]
        else:
            top, bottom = simple.factors(self._operators)
            above, below = top + above, bottom + below
            if value < 0:
                first = above[0] if above else Number(1.0)
                plain = first if isinstance(first, Number) and not first.name else None
                above[:1] = [Number(-plain.value) if plain else op.NEGATE(first)]
        return quotient(above, below)

    def _product(self, term: Term) -> _Product:
        factors: list[tuple[Expression, float, bool]] = [
            (leaf, e, False) for leaf, e in zip(self._leaves, term.monomial, strict=True) if e
        ]
        factors += [(self._base(base), exponent, free) for base, exponent, free in term.powers]
        above, below, roots, scale = list[Expression](), list[Expression](), [], 1.0
        for base, exponent, free in factors:
            unit = self._unit(base).absolute
            # A real power needs a plain number, and a root of ppm reads best in ppm.
            if free if unit.dimension else term.free and unit.scale != 1 and exponent % 1:
                base, scale = op.DIVIDE(base, Number(1.0, unit)), scale * unit.scale**exponent
            if free:
                above.append(op.POWER(base, Number(exponent, role=Role.REAL)))
            elif abs(exponent) == 0.5 and op.SQRT in self._operators:
                roots.append((base, exponent))
            else:
                (above if exponent > 0 else below).extend(self._power(base, abs(exponent)))
        over, under = ([base for base, e in roots if e * sign > 0] for sign in (1, -1))
        if roots:
            (above if over else below).append(
                op.SQRT(quotient(over or under, under if over else []))
            )
        return _Product(above, below, scale)

    def _power(self, base: Expression, exponent: float) -> list[Expression]:
        if exponent in (0, 1) or (op.POWER not in self._operators and exponent % 0.5 == 0):
            return [base] * int(exponent) + [op.SQRT(base)] * bool(exponent % 1)
        fraction = Fraction(exponent).limit_denominator(120)
        if 100 % fraction.denominator:
            ratio = op.DIVIDE(*(Number(float(each)) for each in fraction.as_integer_ratio()))
            return [op.POWER(base, ratio)]
        return [op.POWER(base, Number(float(exponent)))]

    def _base(self, base: Base) -> Expression:
        if base.function is None:
            return self._sum(base.terms, None)
        operator = base.function.operator
        pairs = list(zip(base.terms, operator.roles, strict=True))
        # With learned arguments to take up its unit, a feature may keep it.
        keeps = len(set(operator.roles)) > 1
        try:
            features = [
                self.signed(t, None if keeps else ONE) for t, role in pairs if role is Role.FEAT
            ]
            units, _ = learned_units(operator, [self._unit(each) for each in features])
        except UnitClash:
            features = [self.signed(t, ONE) for t, role in pairs if role is Role.FEAT]
            units, _ = learned_units(operator, [ONE] * len(features))
        given = iter(features)
        return operator(
            *(
                next(given) if role is Role.FEAT else self.signed(term, unit, role)
                for (term, role), unit in zip(pairs, units, strict=True)
            )
        )

    def _sum(self, terms: tuple[Term, ...], wanted: Unit | None) -> Expression:
        """Without `wanted`, the first term sets the unit."""
        if wanted is None:
            wanted = self._unit(self._term(terms[0], None))
        if any(map(self._is_log_of_quantity, terms)):
            terms = rebased(tuple(each._replace(free=True) for each in terms), self._per_unit)
        first, *rest = sorted(map(_without_minus, terms), key=lambda each: each.coefficient < 0)
        total = self._term(first, wanted.absolute)
        for term in rest:
            if term.coefficient < 0 and op.SUBTRACT in self._operators:
                total = op.SUBTRACT(total, self._term(scaled(term, -1.0), wanted.absolute))
            else:
                total = op.ADD(total, self._term(term, wanted.absolute))
        return total

    def _is_log_of_quantity(self, term: Term) -> bool:
        return is_log(term) and self._per_unit(term.powers[0].base.terms[0]) != 1

    def _per_unit(self, term: Term) -> float:
        """The coefficient that makes a term a count of its own unit, if that has a dimension."""
        unit = self._unit(quotient(*self._product(term)[:2])).absolute
        return 1 / unit.scale if unit.dimension else 1.0

    def _unit(self, expression: Expression) -> Unit:
        return unit_of(expression, self._units)


def _with_origins(term: Term) -> Term:
    """c * (x - b)^2, and not a * (1 - x / b)^2, where a fitted coefficient can make up for it."""
    coefficient, powers = term.coefficient, []
    for base, exponent, free in term.powers:
        terms = tuple(map(_with_origins, base.terms))
        if term.free and not free and exponent % 1 == 0 and is_sum(base) and len(terms) == 2:
            one, line = terms
            is_line = not line.powers and [each for each in line.monomial if each] == [1]
            if (
                is_line
                and line.free
                and line.coefficient < 0
                and one == Term(1.0, (0.0,) * len(one.monomial))
            ):
                coefficient *= line.coefficient**exponent
                terms = Term(1.0, line.monomial), Term(1 / line.coefficient, one.monomial, (), True)
        powers.append(Power(Base(terms, base.function), exponent, free))
    return term._replace(coefficient=coefficient, powers=tuple(powers))


def _without_minus(term: Term) -> Term:
    """c * (b - a), and not -c * (a - b)."""
    for index, power in enumerate(term.powers if term.coefficient < 0 else ()):
        terms = power.base.terms
        if is_sum(power.base) and power.exponent % 2 == 1 and any(t.coefficient < 0 for t in terms):
            powers = (
                *term.powers[:index],
                power._replace(base=negated(power.base)),
                *term.powers[index + 1 :],
            )
            return term._replace(coefficient=-term.coefficient, powers=powers)
    return term


def _times(term: Term, outer: Term) -> Term:
    return term._replace(
        coefficient=term.coefficient * outer.coefficient, free=term.free or outer.free
    )
