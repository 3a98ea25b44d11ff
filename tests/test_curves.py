"""Formulas with no starting values: offsets, peaks, waves, symmetries and poor starts."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from problems import problem_of, x
from scipy.optimize import curve_fit
from scipy.special import expit

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.tree import Number, Role, Variable
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.canonical import canonical
from lgo_dsl.fit.system import parameterised

NIST = Path(__file__).parent.parent / "benchmarks" / "nist.py"


def noise(deviation, rows):
    return np.random.default_rng(0).normal(0, deviation, rows)


def fit(user, columns, formula, params, seed=1):
    user.table(columns)
    declared = "".join(f"param {each}\n" for each in params.split(", "))
    model = f"model m {{ formula = {formula}; seeds = {seed}; test = 0 }}"
    return user.run(
        f'data "data.csv"\ninput *\ntarget y {{ errors = constant }}\n{declared}{model}'
    )


def values(fitted, names):
    return [fitted.params[name] for name in names.split()]


def codes(fitted):
    return {each["code"] for each in fitted.result["warnings"]} - {"leak"}


def test_a_line_in_unix_time_is_that_of_least_squares(user):
    seconds = np.arange(60.0)
    y = 20 + 0.05 * seconds + noise(0.1, 60)
    fitted = fit(user, {"t": 1.7e9 + seconds, "y": y}, "a + b*t", "a, b")
    (slope, _), covariance = np.polyfit(seconds, y, 1, cov=True)
    b = fitted.equation["params"][1]
    assert (b["value"], b["error"]) == pytest.approx((slope, covariance[0, 0] ** 0.5), rel=1e-5)
    assert not codes(fitted)


def test_a_wave_in_unix_time_is_found(user):
    seconds = np.arange(60.0)
    y = 2 * np.sin(0.7 * seconds) + noise(0.1, 60)
    fitted = fit(user, {"t": 1.7e9 + seconds, "y": y}, "a * sin(w*t + p)", "a, w, p")
    assert values(fitted, "a w") == pytest.approx([2, 0.7], rel=0.02)


@pytest.mark.parametrize("first", [0, 1.7e9, 6e10, 1.7e12])
@pytest.mark.parametrize("wave", [op.SIN, op.COS])
def test_a_wave_that_is_found_backwards_is_turned_round(first, wave):
    columns = {"x": first + np.arange(60.0)}
    a, w, p = (Number(value, role=Role.REAL) for value in (2.0, -0.7, 0.7 * first + 1))
    backwards = op.MULTIPLY(a, wave(op.ADD(op.MULTIPLY(w, x), p)))
    problem = problem_of(columns, compute(backwards, columns))
    adjustable = Adjustable.of(system := parameterised(backwards, problem.units), problem)
    adjustable.start = np.nan * system.point
    point = canonical(adjustable, system.point)
    assert point[:2] == pytest.approx([2, 0.7])
    assert adjustable.values(point) == pytest.approx(
        problem.family.target, abs=1e-9 + 2e-15 * first
    )


def test_a_wave_in_two_inputs_is_turned_round_as_a_whole():
    columns = dict(zip("tx", np.random.default_rng(0).uniform(0, 9, (2, 80)), strict=True))
    a, w, k, p = (Number(value, role=Role.REAL) for value in (2.0, -0.7, -1.3, 1.0))
    angle = op.total(op.MULTIPLY(w, Variable("t")), op.MULTIPLY(k, x), p)
    problem = problem_of(columns, compute(backwards := op.MULTIPLY(a, op.SIN(angle)), columns))
    adjustable = Adjustable.of(system := parameterised(backwards, problem.units), problem)
    adjustable.start = np.nan * system.point
    assert canonical(adjustable, system.point) == pytest.approx([2, 0.7, 1.3, np.pi - 1])


@pytest.mark.parametrize(
    ("formula", "curve"),
    [
        ("a*exp(b*year)", lambda t, a, b: a * np.exp(b * t)),
        ("100/(1 + exp(a - b*year))", lambda t, a, b: 100 * expit(b * t - a)),
    ],
)
def test_calendar_years_fit_as_years_from_the_first_do(user, formula, curve):
    t = np.arange(30.0)
    y = curve(t, 2, 0.15) + noise(1, 30)
    fitted = fit(user, {"year": 1995 + t, "y": y}, formula, "a, b")
    (_, rate), covariance = curve_fit(curve, t, y, [2, 0.15])
    a, b = fitted.equation["params"]
    assert (b["value"], b["error"]) == pytest.approx((rate, covariance[1, 1] ** 0.5), rel=1e-4)
    assert 0 < a["interval"][0] < a["value"] < a["interval"][1]


def test_a_curve_that_floats_cannot_hold_is_called_a_failure(user):
    t = np.arange(60.0)
    y = 20 * np.exp(-t / 20) + noise(0.1, 60)
    fitted = fit(user, {"t": 1.7e9 + t, "y": y}, "a*exp(-k*t)", "a, k")
    assert codes(fitted) == {"fit"}
    assert [each["interval"] for each in fitted.equation["params"]] == [None, None]


PEAKS = [(10, 420, 2), (6, 455, 3), (4, 462, 1.5), (8, 485, 4)]


def peaks(user, count, centres=""):
    x = np.linspace(400, 500, 300)
    y = sum(h * np.exp(-(((x - c) / w) ** 2) / 2) for h, c, w in PEAKS[:count]) + noise(0.2, 300)
    formula = " + ".join(f"h{i} * exp(-(x - c{i})^2 / (2 * w{i}^2))" for i in range(count))
    params = ", ".join(f"h{i}, c{i}{centres * (not i)}, w{i}" for i in range(count))
    return np.reshape(list(fit(user, {"x": x, "y": y}, formula, params).params.values()), (-1, 3))


@pytest.mark.parametrize("count", [2, 3, 4])
def test_peaks_are_found_in_rising_order_with_positive_widths(user, count):
    assert peaks(user, count) == pytest.approx(np.array(PEAKS[:count]), abs=0.25)


def test_a_start_says_which_peak_is_which(user):
    assert peaks(user, 2, " { start = 490 }")[:, 1] == pytest.approx([455, 420], abs=0.2)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_season_has_its_period_and_a_plain_phase(user, shared, seed):
    table = pd.read_csv(shared / "data" / "lab" / "nottem.csv")
    columns = {"t": table.time, "y": table.value}
    fitted = fit(user, columns, "T0 + A*sin(2*pi*t/P + phi)", "T0, A, P, phi", seed)
    assert values(fitted, "P A") == pytest.approx([1, 11.56], rel=2e-3)
    assert abs(fitted.params["phi"]) <= np.pi
    assert not codes(fitted)


@pytest.mark.parametrize(
    ("formula", "params", "expected"),
    [
        ("a*sin(w*x + p) + b*sin(v*x + q)", "a, w, p, b, v, q", [3, 9, 2, 1, 23, -1]),
        ("a*sin(w*(x - p)) + b*sin(v*(x - q))", "a, w, p, b, v, q", [3, 9, 0.476, 1, 23, 0.043]),
        (
            "a*sin(w*x + p) + b*sin(v*x + q)",
            "a, w { start = 20 }, p { min = 0; max = 6.3 }, b { start = -1 }, v, q",
            [1, 23, 5.283, -3, 9, -1.142],
        ),
    ],
)
def test_waves_come_in_one_form(user, formula, params, expected):
    x = np.linspace(0, 10, 150)
    y = 3 * np.sin(9 * x + 2) + np.sin(23 * x - 1) + noise(0.05, 150)
    found = list(fit(user, {"x": x, "y": y}, formula, params).params.values())
    assert found == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("has_start", [False, True])
@pytest.mark.parametrize("name", ["Lanczos3", "MGH10", "MGH17", "Bennett5"])
def test_nists_certified_values_are_reached_from_a_far_start_or_none(shared, name, has_start):
    nist = runpy.run_path(NIST)
    problem = nist["read"](shared / "data" / "nist" / f"{name}.dat")
    found, errors = nist["ours"](problem, has_start, 1)
    assert found == pytest.approx(problem.values, rel=1e-4)
    assert errors == pytest.approx(problem.errors, rel=1e-3)
