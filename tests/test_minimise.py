import numpy as np
import pytest
from scipy.optimize import least_squares

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.tree import Number, Role, Variable, learned_in
from lgo_dsl.families.counts import Counts
from lgo_dsl.fit.minimise import NormalEquations, Status, minimise
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.refit import refit
from lgo_dsl.fit.system import parameterised
from lgo_dsl.units.unit import ONE

X = np.linspace(0, 4, 30)
Y = 3 * np.exp(-0.7 * X) + np.random.default_rng(0).normal(0, 0.05, 30)


def decay(points, _members):
    curve = np.exp(-points[:, 1:] * X)
    slopes, residual = np.stack([curve, -X * points[:, :1] * curve], 1), Y - points[:, :1] * curve
    gradient = (slopes @ residual[..., None])[..., 0]
    return NormalEquations((residual**2).sum(1), gradient, slopes @ slopes.swapaxes(1, 2))


def scipys(**options):
    return least_squares(lambda p: p[0] * np.exp(-p[1] * X) - Y, [1, 0.1], xtol=1e-14, **options).x


def test_each_member_finds_the_minimum_or_says_why_not():
    starts = np.array([[1, 0.1], [10, 3], [1, -500]])
    found = minimise(decay, starts, 100)
    assert found.points[:2] == pytest.approx(np.tile(scipys(), (2, 1)), rel=1e-5)
    assert list(found.statuses) == [Status.CONVERGED, Status.CONVERGED, Status.NOT_FINITE]
    assert minimise(decay, starts, 1).statuses[0] == Status.OUT_OF_STEPS
    raced = minimise(decay, starts[:2], 100, survivors=[0.4])
    assert sorted(raced.statuses) == [Status.CONVERGED, Status.DROPPED]


def test_bounds_and_held_numbers_are_kept():
    start = np.array([[1, 0.1]])
    bounded = minimise(decay, start, 100, high=np.array([np.inf, 0.5]))
    assert bounded.points[0] == pytest.approx(scipys(bounds=(-np.inf, [np.inf, 0.5])), rel=1e-5)
    held = minimise(decay, start, 100, held=np.array([False, True]))
    curve = np.exp(-0.1 * X)
    assert held.points[0] == pytest.approx([curve @ Y / (curve @ curve), 0.1])
    assert bounded.statuses[0] == held.statuses[0] == Status.CONVERGED


def fitted(value):
    return Number(value, role=Role.REAL)


def test_a_searchs_numbers_get_names_and_a_repeated_threshold_is_one():
    x, b1 = Variable("x"), Variable("b1")
    step = op.GREATER(x, fitted(2.0))
    terms = op.MULTIPLY(fitted(2.0), step), op.MULTIPLY(op.MULTIPLY(fitted(2.0), b1), step)
    system = parameterised(op.total(*terms, Number(7.1), fitted(1.0)), {"x": ONE, "b1": ONE})
    assert system.names == ["b2", "cut1", "b3", "b0"]
    assert system.parameters[1].role is Role.THR


def test_a_refit_moves_the_learned_numbers_alone_in_any_family():
    family = Counts(np.exp(1 + 0.5 * X), np.ones(30)).unpenalised
    problem = Problem({"x": X}, {"x": ONE}, family, ONE, (), 20, 0)
    line = op.total(Number(0.3), fitted(0.0), op.MULTIPLY(fitted(0.1), Variable("x")))
    numbers = learned_in(refit(line, problem))
    assert [each.value for each in numbers] == pytest.approx([0.7, 0.5], abs=1e-4)
    assert {each.name for each in numbers} == {None}


@pytest.mark.parametrize("name", op.ELEMENTARY)
def test_each_elementary_derivative_is_a_differences_limit(name):
    operator = op.ELEMENTARY[name]
    values = operator.bind([np.array([0.3, 0.8]), np.array([0.6, 0.5])][: len(operator.roles)])
    call = op.SIN(operator(*map(Variable, values)))
    for by, slope in differentiate(call, values, values)[1].items():
        up, down = (compute(call, values | {by: values[by] + step}) for step in (1e-6, -1e-6))
        assert slope + np.zeros(2) == pytest.approx((up - down) / 2e-6, abs=1e-8)
