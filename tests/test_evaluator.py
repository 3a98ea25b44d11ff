import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.tree import Number, Role, Variable
from lgo_dsl.fit.evaluator import Evaluator
from lgo_dsl.fit.minimise import minimise
from lgo_dsl.fit.tape import with_constants

OPERATORS = (op.ADD, op.SUBTRACT, op.MULTIPLY, op.SIN, op.TANH, op.EXP)
X, Z = Variable("x"), Variable("z")
COLUMNS = dict(zip("xz", np.random.default_rng(0).uniform(-1, 1, (2, 700)), strict=True))
TARGET = 2 * np.exp(-1.5 * COLUMNS["x"]) + 0.1 * np.random.default_rng(1).standard_normal(700)
WEIGHTS = np.random.default_rng(2).uniform(0, 2, 700)

numbers = st.builds(Number, st.floats(-2, 2), role=st.sampled_from([None, Role.REAL]))
trees = st.recursive(
    st.sampled_from([X, Z]) | numbers,
    lambda part: st.one_of(
        st.builds(each, *[part] * len(each.parameters)) for each in OPERATORS[:-1]
    ),
    max_leaves=8,
)


def evaluator(dtype=np.float64, weights=None):
    return Evaluator(OPERATORS, {X: COLUMNS["x"], Z: COLUMNS["z"]}, TARGET, weights, dtype)


def learned(value, name=None):
    return Number(value, role=Role.REAL, name=name)


def decay(size, rate):
    return op.MULTIPLY(learned(size), op.EXP(op.MULTIPLY(learned(rate), X)))


@settings(max_examples=25)
@given(st.lists(trees, min_size=1, max_size=6))
def test_a_population_has_the_values_of_its_trees(population):
    expected = np.array([compute(tree, COLUMNS) + np.zeros(700) for tree in population])
    for dtype, tolerance in ((np.float64, 1e-12), (np.float32, 1e-4)):
        each = evaluator(dtype)
        np.testing.assert_allclose(each.values(each.encode(population)), expected, 0, tolerance)


@settings(max_examples=25)
@given(trees)
def test_jacobians_and_normal_equations_match_finite_differences(tree):
    each = evaluator(weights=WEIGHTS)
    tapes = each.encode([tree])
    count, at = tapes.learned[0], tapes.constants[0]

    def value(constants):
        return compute(with_constants(tree, constants), COLUMNS) + np.zeros(700)

    nudges = 1e-6 * np.eye(len(at))[:count]
    slopes = np.reshape([(value(at + by) - value(at - by)) / 2e-6 for by in nudges], (count, 700))
    residual, normal = TARGET - value(at), each.normal_equations(tapes)
    np.testing.assert_allclose(each.jacobians(tapes)[0, :count], slopes, atol=1e-6)
    assert normal.loss[0] == pytest.approx(WEIGHTS @ residual**2)
    np.testing.assert_allclose(normal.gradient[0, :count], slopes * WEIGHTS @ residual, atol=1e-3)
    curvature = normal.curvature[0, :count, :count]
    np.testing.assert_allclose(curvature, slopes * WEIGHTS @ slopes.T, atol=1e-3)


@pytest.mark.parametrize("rows", [1, 1025, 8193, 20_001])
def test_every_row_has_its_value_across_tiles_and_blocks(rows):
    x = np.linspace(0, 1, rows)
    each = Evaluator(OPERATORS, {X: x}, x, dtype=np.float64)
    rates = np.linspace(-1, 1, 70)
    values = each.values(each.encode([decay(2, rate) for rate in rates]))
    np.testing.assert_allclose(values, 2 * np.exp(np.outer(rates, x)))


def test_a_named_number_is_one_constant_wherever_it_stands():
    each, k = evaluator(), learned(3.0, "k")
    tapes = each.encode([op.MULTIPLY(op.MULTIPLY(k, X), k)])
    assert tapes.learned[0] == 1
    assert each.jacobians(tapes)[0, 0] == pytest.approx(6 * COLUMNS["x"])


def fit_constants(each, tapes, steps, low=-np.inf):
    def measure(constants, members):
        return each.normal_equations(tapes.take(members)._replace(constants=constants))

    return minimise(measure, tapes.constants, steps, low=low)[:2]


@pytest.mark.parametrize("lowest", [-np.inf, -1.0])
def test_fitted_constants_are_scipys(lowest):
    def residual(at):
        return at[0] * np.exp(at[1] * COLUMNS["x"]) - TARGET

    expected = least_squares(residual, [1, 0], bounds=(lowest, np.inf), xtol=1e-14, ftol=1e-14)
    each = evaluator()
    constants, losses = fit_constants(each, each.encode([decay(1, 0), decay(9, 1)]), 100, lowest)
    assert constants[:, :2] == pytest.approx(np.array([expected.x] * 2), rel=1e-5)
    assert losses == pytest.approx([2 * expected.cost] * 2)


def test_a_tree_that_overflows_has_an_infinite_loss_and_spoils_no_other():
    each = evaluator(np.float32)
    _, losses = fit_constants(each, each.encode([decay(1, 500), decay(1, 0)]), 30)
    assert losses[0] == np.inf
    assert losses[1] == pytest.approx(700 * 0.01, rel=0.15)


def test_new_trees_compile_nothing(caplog):
    first = evaluator()
    first.values(first.encode([X]))
    with jax.log_compiles():
        second = evaluator()
        second.values(second.encode([decay(1, 2), op.SIN(Z), op.ADD(X, op.TANH(Z))]))
        assert "Compiling" not in caplog.text
        jax.jit(lambda value: value * 3)(1.0)
        assert "Compiling" in caplog.text


def test_float64_leaves_jax_as_it_was():
    each = evaluator()
    assert each.values(each.encode([X])).dtype == np.float64
    assert jax.numpy.ones(1).dtype == np.float32
