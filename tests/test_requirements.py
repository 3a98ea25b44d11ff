"""`require` and `keep`."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.special import expit

ONE_FIT = "seeds = 1; test = 0"
RANDOM = np.random.default_rng(0)
X, Z, NOISE = RANDOM.uniform(1, 5, 160), RANDOM.uniform(1, 5, 160), RANDOM.normal(size=160)
GRID = {"x": np.tile(np.linspace(0, 8, 200), 5), "z": np.repeat(np.linspace(1.1, 4.9, 5), 200)}


def spec(user, y, lines, target="y"):
    table = user.table({"x": X, "z": Z, "y": y})
    return f'use lgo\ndata "{table}"\ninput x in 0..8\ninput z\ntarget {target}\n{lines}'


def on_grid(user, fitted):
    return user.predict(fitted, user.table(GRID, "grid.csv")).reshape(5, -1)


def test_a_formula_takes_the_best_numbers_that_meet_a_requirement(user):
    y = 2 * X - 1 + 0.3 * NOISE
    lines = f"param a\nparam b\nrequire y >= 0\nmodel m {{ formula = a + b * x; {ONE_FIT} }}"
    fitted = user.run(spec(user, y, lines, "y { errors = constant }"))
    theirs = lsq_linear(np.c_[np.ones(160), X], y, ([0, -np.inf], np.inf)).x
    assert [*fitted.params.values()] == pytest.approx(theirs, abs=1e-5)
    assert fitted.params["a"] >= 0


def test_a_search_keeps_to_a_slope_beyond_the_rows(user):
    y = 10 - (X - 4.5) ** 2 + Z + 0.3 * NOISE
    fitted = user.run(spec(user, y, f"require d(y)/d(x) >= 0\nmodel m {{ {ONE_FIT} }}"))
    assert np.diff(on_grid(user, fitted)).min() >= -1e-9
    assert fitted.equation["fit"]["r2"] > 0.98


def test_a_step_up_counts_as_rising_for_a_risk(user):
    y = 1 * (np.random.default_rng(1).random(160) < expit(5 * (X > 3) - 1 - 0.6 * X))
    lines = f"require d(y)/d(x) >= 0\nmodel m {{ {ONE_FIT} }}"
    risks = on_grid(user, user.run(spec(user, y, lines, "y: binary")))
    assert np.diff(risks).min() >= -1e-9 and np.ptp(risks) > 0.5


def test_a_search_passes_through_a_known_point(user):
    y = 3 * X / (1 + X) * Z + 0.2 * NOISE
    fitted = user.run(spec(user, y, f"require y == 0 when x == 0\nmodel m {{ {ONE_FIT} }}"))
    assert on_grid(user, fitted)[:, 0] == pytest.approx(np.zeros(5), abs=1e-6)
    assert fitted.equation["fit"]["r2"] > 0.99


def test_a_narrow_dip_between_any_probes_is_found_and_named(user):
    formula = "1 - 2 * exp(-((x - 6.283) * 3000)^2)"
    lines = f"require y > 0\nmodel m {{ formula = {formula}; {ONE_FIT} }}"
    message = user.refusal(spec(user, 1 + NOISE, lines), "run")
    assert "cannot be fitted to meet `y > 0`" in message and "x = 6.283" in message


def test_a_kept_input_stays_unshrunk_though_it_does_nothing(user):
    y = 2 * X + NOISE
    fitted = user.run(spec(user, y, f"model m {{ keep = z; {ONE_FIT} }}"))
    slope = next(each for each in fitted.equation["params"] if each["term"].endswith("* z"))
    theirs = np.linalg.lstsq(np.c_[np.ones(160), X, Z], y)[0][2]
    assert abs(slope["value"]) == pytest.approx(abs(theirs), rel=1e-4)
    assert not fitted.equation["shrunken"]
