"""When a fitted number becomes a plain one."""

import math

import numpy as np
import pytest
from problems import noisy, problem_of, uniform, x

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import Number, Role, learned_in
from lgo_dsl.fit.refit import refit
from lgo_dsl.fit.snapping import plain_coefficients, snapped, snaps


def power_law(factor, exponent, noise):
    columns = uniform("x")
    problem = problem_of(columns, noisy(factor * columns["x"] ** exponent, noise))
    a, b = (Number(each, role=Role.REAL) for each in (factor, exponent))
    return snapped(refit(op.MULTIPLY(a, op.POWER(x, b)), problem), problem)


def test_precise_rows_give_exact_numbers():
    assert text(power_law(math.pi**2, 2 / 3, 1e-7)) == f"pi^2 * x^{2 / 3}"


def test_rough_rows_give_a_whole_exponent_and_leave_the_factor_fitted():
    law = power_law(math.pi**2, 2, 0.1)
    assert text(law).endswith("x^2")
    assert [each.value for each in learned_in(law)] == pytest.approx([math.pi**2], rel=0.01)


@pytest.mark.parametrize("error", [0.05, 3e-3, 1e-4])
def test_a_number_that_is_not_plain_is_seldom_taken_for_one(error):
    values, choices = 10 ** np.random.default_rng(0).uniform(-1, 1, 500), plain_coefficients(True)
    taken = [
        any(snaps(np.array([each]), np.ones((1, 1)), (error * each) ** 2, {0: choices}, 0.02))
        for each in values
    ]
    assert np.mean(taken) < 0.06
