import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import uniform, x, y

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.simplify import simplify
from lgo_dsl.expression.text import text
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Number, Role, walk
from lgo_dsl.units.registry import lookup
from lgo_dsl.units.unit import ONE

N = Number
COLUMNS, PLAIN = uniform("xy", 20), {"x": ONE, "y": ONE}
CM, M, S, DEGC = (lookup(name, {}) for name in ("cm", "m", "s", "degC"))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (op.DIVIDE(op.MULTIPLY(x, y), x), "y"),
        (op.MULTIPLY(N(2.5), op.MULTIPLY(x, N(3.0))), "7.5 * x"),
        (op.ADD(op.MULTIPLY(N(1.0), x), N(0.0)), "x"),
        (op.MULTIPLY(op.EXP(x), op.EXP(y)), "exp(x + y)"),
        (op.SQRT(op.POWER(x, N(2.0))), "x"),
        (op.MULTIPLY(N(1.0), op.GREATER(x, N(2.5))), "x > 2.5"),
    ],
)
def test_shorter_forms(expression, expected):
    assert text(simplify(expression, COLUMNS, PLAIN, ONE, 20)) == expected


def test_units_are_gathered_with_their_numbers():
    speed = op.MULTIPLY(N(2.0, S**-1), op.MULTIPLY(N(3.0), x))
    assert text(simplify(speed, COLUMNS, {"x": CM, "y": ONE}, M / S, 20)) == "6 [1/s] * x"


def test_a_sign_is_assumed_only_where_every_row_has_it():
    columns = {"x": COLUMNS["x"] - 2}
    assert text(simplify(op.SQRT(op.POWER(x, N(2.0))), columns, PLAIN, ONE, 20)) != "x"


def test_no_operator_is_brought_in_that_the_expression_lacks():
    columns = {"x": COLUMNS["x"] - 2}
    assert "abs" not in text(simplify(op.SQRT(op.MULTIPLY(x, x)), columns, PLAIN, ONE, 20))


def test_a_temperature_keeps_its_meaning():
    units, warmer = {"x": DEGC, "y": DEGC}, op.SUBTRACT(op.MULTIPLY(N(1.0), x), N(1.0, DEGC))
    unit = unit_of(warmer, units)
    found = simplify(warmer, COLUMNS, units, unit, 20)
    assert np.allclose(*(evaluate(each, COLUMNS, units, unit, 20) for each in (found, warmer)))


def _calls(children):
    binary = st.sampled_from([op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE, op.POWER, op.GREATER])
    unary = st.sampled_from([op.SQRT, op.EXP, op.LOG, op.NEGATE, op.SIN])
    return st.builds(lambda f, a, b: f(a, b), binary, children, children) | st.builds(
        lambda f, a: f(a), unary, children
    )


LEAVES = st.sampled_from([x, y, x, y, N(0.0), N(1.0), N(-1.0), N(2.0), N(0.37), N(100.0)])


@settings(max_examples=150)
@given(st.recursive(LEAVES, _calls, max_leaves=8))
def test_any_expression_keeps_its_values_and_does_not_grow(expression):
    found = simplify(expression, COLUMNS, PLAIN, ONE, 20)
    before, after = (evaluate(each, COLUMNS, PLAIN, ONE, 20) for each in (expression, found))
    assert size(found) <= size(expression)
    slack = 1e-9 * np.nanmax(np.abs(before), initial=0)
    assert np.allclose(after, before, 1e-8, slack, equal_nan=True)


def test_a_number_is_fitted_if_a_fitted_one_went_into_it():
    fitted = op.MULTIPLY(N(2.0, role=Role.REAL), op.MULTIPLY(op.MULTIPLY(x, N(3.0)), x))
    fixed = op.MULTIPLY(N(0.5), op.MULTIPLY(y, N(3.0)))
    found = simplify(op.ADD(fitted, fixed), COLUMNS, PLAIN, ONE, 20)
    roles = {node.value: node.role for node in walk(found) if isinstance(node, Number)}
    assert roles == {6: Role.REAL, 2: None, 1.5: None}
