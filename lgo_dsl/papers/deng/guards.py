"""The paper's protected operators, and the plainest way to write each one down."""

from collections.abc import Iterator, Sequence

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats, apply, compute
from lgo_dsl.expression.tree import Expression, Number, Operator, Variable

_X, _Y = Variable("x"), Variable("y")
_ZERO, _ONE, _TINY = Number(0.0), Number(1.0), Number(1e-12)
MAX_EXPONENT = 5.0


def _divisors() -> Iterator[Expression]:
    yield from (_Y, op.MAX(_Y, _TINY), op.MIN(_Y, Number(-_TINY.value)))
    # Not y >= 0, which would be reported as a threshold that the search had found.
    sign = op.SUBTRACT(op.MULTIPLY(Number(2.0), op.EQUAL(op.MIN(_Y, _ZERO), _ZERO)), _ONE)
    yield op.MULTIPLY(sign, op.MAX(op.ABS(_Y), _TINY))


def _powers() -> Iterator[Expression]:
    exponents = _Y, op.MIN(op.MAX(_Y, Number(-MAX_EXPONENT)), Number(MAX_EXPONENT))
    yield from (op.POWER(_X, exponent) for exponent in exponents)
    for magnitude in (op.ABS(_X), op.ADD(op.ABS(_X), op.EQUAL(_X, _ZERO))):
        yield from (op.MULTIPLY(_X, op.POWER(magnitude, op.SUBTRACT(p, _ONE))) for p in exponents)


# From the bare operator to the one with all its guards.
_FORMS: dict[Operator, list[Expression]] = {
    op.DIVIDE: [op.DIVIDE(_X, divisor) for divisor in _divisors()],
    op.SQRT: [op.SQRT(_X), op.SQRT(op.MAX(_X, _ZERO))],
    op.LOG: [op.LOG(x) for x in (_X, op.ABS(_X), op.MAX(_X, _TINY), op.MAX(op.ABS(_X), _TINY))],
    op.POWER: list(_powers()),
}
_GUARDED = {
    bare: Operator(f"guarded {bare.name}", bare.parameters, forms[-1])
    for bare, forms in _FORMS.items()
}
_BARE = {protected: bare for bare, protected in _GUARDED.items()}


def guarded(operator: Operator) -> Operator:
    return _GUARDED.get(operator, operator)


def plainest_form(operator: Operator, arguments: Sequence[Floats]) -> Expression | None:
    """A guarded operator's body, less the guards that these values never meet; else None."""
    if operator not in _BARE:
        return None
    *plainer, complete = _FORMS[_BARE[operator]]
    wanted, values = apply(operator, list(arguments), "numpy"), operator.bind(arguments)
    agreeing = (
        form for form in plainer if np.allclose(compute(form, values), wanted, 1e-9, 0, True)
    )
    return next(agreeing, complete)
