"""A kink is a threshold, and is told from a step and from a smooth curve."""

import numpy as np
import pytest
from scipy import optimize, stats

RANDOM = np.random.default_rng(2)
X, NOISE = RANDOM.uniform(0, 10, 200), RANDOM.normal(0, 0.2, 200)
KINKED = 1 + 0.5 * X + 2 * np.maximum(X - 6.3, 0) + NOISE
STEPPED = 1 + 0.5 * X + 2 * (X > 6.3) + NOISE


def fit(user, y, term, more="", start=6, unit=""):
    user.table({"x": X, "y": y})
    return user.run(f"""
        data "data.csv"
        input x{unit}
        target y
        param a
        param b
        param c
        param cut {{ start = {start} }}
        {more}
        model m {{ formula = a + b * x + c * {term}; test = 0; seeds = 1 }}
    """)


def profile_interval():
    def least(cut):
        return np.linalg.lstsq(np.c_[X**0, X, np.maximum(X - cut, 0)], KINKED)[1][0]

    best = optimize.minimize_scalar(least, bounds=(5, 8))
    limit = best.fun * (1 + stats.f.ppf(0.95, 1, 196) / 196)
    return [optimize.brentq(lambda cut: least(cut) - limit, best.x, far) for far in (5, 8)]


@pytest.mark.parametrize(
    ("term", "start"),
    [
        ("max(x - cut, 0)", 6),
        ("max(0, 2 * (cut - x))", 6),
        ("min(x, cut)", 6),
        ("max(cut, x)", 6),
        ("abs(x - cut)", 6),
        ("max(x + cut, 0)", -6),
    ],
)
def test_a_kink_is_the_same_threshold_however_it_is_written(user, term, start):
    fitted = fit(user, KINKED, term, "anchor x > 6", start)
    (gate,), (row,) = fitted.equation["gates"], fitted.model["audit"]
    assert (gate["kind"], gate["side"], gate["established"]) == ("kink", "above", True)
    assert gate["interval"] == pytest.approx(profile_interval(), abs=0.004)
    assert gate["above"]["rows"] == (gate["threshold"] < X).sum() == 200 - gate["below"]["rows"]
    assert (row["band"], row["median"], gate["incidence"]) == ("green", gate["threshold"], 1)
    assert "bends at 6." in fitted.out


def test_a_kink_in_celsius_meets_an_anchor_in_fahrenheit(user):
    term = "max(x - cut, 0 [K])"
    fitted = fit(user, -KINKED, term, "anchor x < 43 [degF]", "6 [degC]", ": [degC]")
    (gate,), (row,) = fitted.equation["gates"], fitted.model["audit"]
    assert (gate["side"], gate["established"], row["opposed"]) == ("below", True, False)
    assert row["median"] == pytest.approx(6.3, abs=0.05) and row["band"] == "green"


@pytest.mark.parametrize(
    ("y", "term", "established"),
    [
        (KINKED, "(x > cut)", [False]),
        (KINKED - NOISE * 0.99, "(x > cut)", [False]),
        (KINKED, "(x - cut) * (x > cut)", [False]),
        (STEPPED, "(x > cut)", [True]),
        (STEPPED, "max(x - cut, 0)", [False]),
        (X**2 / 5 + NOISE, "max(x - cut, 0)", [False]),
        (np.exp(X / 3) + NOISE, "max(x - cut, 0)", [False]),
        (KINKED, "max(x - cut, 0) + d * (x > cut)", [True, False]),
        (KINKED + 2 * (X > 3), "max(x - cut, 0) + d * (x > 3)", [True, True]),
    ],
)
def test_only_the_true_shape_is_established(user, y, term, established):
    fitted = fit(user, y, term, "param d" * ("d *" in term))
    assert [gate["established"] for gate in fitted.equation["gates"]] == established


@pytest.mark.parametrize("kind", ["", ": binary"])
def test_a_patients_visits_count_once(user, kind):
    """The outcome is noise for each patient, and happens to be high in the last seven."""
    x, y = np.arange(30.0), np.random.default_rng(1).normal(size=30)
    y[23:] = np.abs(y[23:]) + 0.3
    visits = {"patient": x, "x": x, "y": 1 * (y > 0) if kind else y}
    user.table({name: np.repeat(values, 12) for name, values in visits.items()})
    rest = f"""
        input x\ntarget y{kind}\nparam a\nparam b\nparam cut {{ min = 20; max = 26 }}
        model m {{ formula = a + b * (x > cut); test = 0; seeds = 1 }}
    """
    (gate,) = user.run('data "data.csv" { group = "patient" }' + rest).equation["gates"]
    assert gate["p"] > 0.2
    assert np.ptp(gate["interval"]) > 5


def test_two_rows_are_weak_evidence_of_a_step_however_far_out(user):
    y = np.where(np.sort(X)[-3] < X, 3.0, 0) + NOISE
    user.table({"x": X, "y": y})
    fitted = user.run(f"""
        data "data.csv"
        input x
        target y {{ errors = constant }}
        param a
        param b
        model m {{ formula = a + b * (x > {np.sort(X)[-3]}); test = 0; seeds = 1 }}
    """)
    (gate,) = fitted.equation["gates"]
    assert gate["above"]["rows"] == 2
    assert gate["p"] > 0.01  # Student's t would be 21.
