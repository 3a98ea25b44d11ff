"""Where a family has intercepts of its own, an equation has no constant term.

It is lent one while it is fitted. That keeps the equation's other numbers nearly independent of
the family's intercepts, so that fitting the two in turn converges quickly.
"""

from collections.abc import Mapping

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.terms import signed_terms, sum_of, with_categories_gathered
from lgo_dsl.expression.tree import ANONYMOUS, Call, Expression, Number, Role, Variable, names_in
from lgo_dsl.fit.system import System
from lgo_dsl.units.unit import Unit

SHIFT = Number(0.0, role=Role.REAL, name=ANONYMOUS + "shift")


def with_shift(system: System) -> System:
    """The shift is the last parameter."""
    return System.of(op.ADD(system.equation, SHIFT), system.parameters)


def without_constant(equation: Expression) -> Expression:
    terms = [(sign, term) for sign, term in signed_terms(equation) if names_in(term)]
    return with_categories_gathered(sum_of(terms or [(1, Number(0.0))]))


def on_own_scales(equation: Expression, units: Mapping[str, Unit]) -> Expression:
    """A line in degC counts from 0 degC, for no constant would take up its 273 kelvin."""

    def shifted(term: Expression) -> Expression:
        match term:
            case Call(op.MULTIPLY, (Number() as slope, Variable(name) as x)) if units[name].offset:
                return op.MULTIPLY(slope, op.SUBTRACT(x, Number(0.0, units[name])))
        return term

    return sum_of([(sign, shifted(term)) for sign, term in signed_terms(equation)])
