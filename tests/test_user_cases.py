"""Inputs on which other tools' searches failed their users."""

import numpy as np
import pytest
from scipy.special import expit


def fit(user, columns, target, keys="search = laws"):
    user.table(columns)
    spec = f'use lgo\ndata "data.csv"\ninput *\ntarget {target}\n'
    return user.run(spec + f"model m {{ {keys}; seeds = 1; test = 0 }}")


def draw(columns, rows=80):
    return np.random.default_rng(0).uniform(1, 9, (columns, rows))


def test_names_that_mean_something_elsewhere_are_searched_as_plain_variables(user):
    names = [*"EISNe", "beta", "lambda", "exec", "exp", "model"]
    columns = dict(zip(names, draw(10), strict=True))
    y = 2 * columns["E"] + columns["I"]
    fitted = fit(user, columns | {"y": y}, "y", "search = gates")
    assert sorted(fitted.equation["shown"].split(" + ")) == ["2 * E", "I"]
    assert user.predict(fitted) == pytest.approx(y)


def test_the_printed_equation_typed_in_gives_what_predict_gives(user):
    x, g = draw(2, 200) * [[1], [5]] + [[0], [75]]
    y = 3 * x + 5 * expit((g - 100) / 4)
    found = fit(user, {"x": x, "g": g, "y": y}, "y", "search = gates")
    typed = fit(user, {"x": x, "g": g, "y": y}, "y", f"formula = {found.equation['shown']}")
    assert found.equation["shown"] in " ".join(found.out.split())
    assert user.predict(typed) == pytest.approx(user.predict(found), rel=1e-4)
    assert user.predict(found) == pytest.approx(y, rel=1e-4)


@pytest.mark.parametrize("scale", [3.7e-2, 3.7e-55])
def test_masses_near_1e25_give_the_right_constant(user, scale):
    mass, distance = draw(2) * [[1e25], [1]]
    y = scale * mass / distance**2
    fitted = fit(user, {"m [kg]": mass, "r [m]": distance, "y": y}, "y: [N]")
    assert user.predict(fitted) == pytest.approx(y, rel=1e-6, abs=0)
    assert {3.7e-2: "0.037 ", 3.7e-55: "3.7e-55 "}[scale] in fitted.equation["shown"]


@pytest.mark.parametrize(("units", "factors"), [("km km/h", (1, 1)), ("m m/s", (1000, 1 / 3.6))])
def test_distance_over_speed_comes_out_in_hours(user, units, factors):
    d, v = draw(2) * 10
    length, speed = units.split()
    columns = {f"d [{length}]": d * factors[0], f"v [{speed}]": v * factors[1], "y": d / v + 0.5}
    fitted = fit(user, columns, "y: [h]")
    wait = {"km": "0.5 [h]", "m": "1800 [s]"}[length]
    assert sorted(fitted.equation["text"].split(" + ")) == [wait, "d / v"]
    assert "0.5 [h]" in fitted.equation["shown"]
    assert user.predict(fitted) == pytest.approx(d / v + 0.5)
