"""Laws from units and data, against the formulas that made the rows."""

import re

import numpy as np
import pytest
from conftest import ROOT


def law(user, declarations, keys="search = laws; constants = dimensionless", noise=0):
    lines = declarations.replace("; ", "\n")
    data = f"data random(400) {{ noise = {noise}; seed = 3 }}"
    return user.run(f"{data}\n{lines}\nmodel m {{ {keys}; seeds = 1 }}")


def numbers_in(text):
    return sorted(map(float, re.findall(r"(?<![\w^])\d+\.?\d*", re.sub(r"\[.*?\]", "", text))))


def test_a_constant_is_snapped_to_a_multiple_of_pi(user):
    inputs = "input l: [cm] in 10..200; const g = 9.81 [m/s^2]"
    fitted = law(user, f"{inputs}; target T: [s] = 2 * pi * sqrt(l / g)", noise=0.01)
    assert "pi" in fitted.equation["text"]
    assert numbers_in(fitted.equation["text"]) == [2]


def test_a_real_exponent_is_fitted_where_the_data_need_it(user):
    inputs = "input p: [kPa] in 90..110; input a: [L] in 1..2; input b: [mL] in 100..900"
    fitted = law(user, f"{inputs}; target q: [bar] = p * (a / b)^1.37")
    assert numbers_in(fitted.equation["text"].replace("^", " ")) == pytest.approx([1.37])
    assert fitted.model["runs"][0]["test"]["r2"] == pytest.approx(1, abs=1e-12)


def test_a_sum_under_a_root_is_exact_and_leaves_a_decoy_out(user):
    inputs = "input R: [ohm] in 1..50; input L: [mH] in 1..90; input w: [1/s] in 50..900"
    fitted = law(user, f"{inputs}; input t: [s] in 1..2; target Z = sqrt(R^2 + (w * L)^2)")
    assert fitted.model["runs"][0]["test"]["r2"] == pytest.approx(1, abs=1e-12)
    assert not re.search(r"\bt\b", fitted.equation["text"])


def test_only_the_specs_operators_are_used(user):
    keys = "search = laws; operators = +, -, *, /; evaluations = 3000"
    fitted = law(user, "input x in 0.1..2; target y = exp(-x)", keys)
    assert not re.search("exp|log|sqrt", fitted.equation["text"])
    assert fitted.equation["fit"]["r2"] > 0.99


def test_the_orbit_example_gives_keplers_third_law(user, shared):
    fitted = user.run(shared / "examples" / "orbit.lgo", "--set=seeds=1", "--set=test=0")
    assert "pi" in fitted.equation["text"]
    assert fitted.equation["size"] <= 12


def test_the_pendulum_spec_gives_its_law(user):
    fitted = user.run(ROOT / "specs" / "pendulum.lgo", "--set", "seeds=1", "--set", "search=laws")
    user.table({"length": [400], "mass": [900], "drag": [100], "time": [30], "push": [3]})
    far_outside = 0.03 / np.sqrt(9.81 * 4) * np.exp(-100 * 30 / 1800)
    assert user.predict(fitted) == pytest.approx([far_outside], rel=1e-9)


def test_the_beam_spec_gives_its_law_with_and_without_a_hole(user):
    keys = "--set=seeds=1", "--set=test=0", "--set=search=laws"
    fitted = user.run(ROOT / "specs" / "beam.lgo", *keys)
    user.table({"span": [20], "load": [100], "weight": [9], "modulus": [30], "inertia": [9e5]})
    far_outside = 1e3 * (1e5 * 20**3 / 48 + 5 * 9e3 * 20**4 / 384) / (30e9 * 9e-3)
    for model in ("law", "partly_known"):
        predicted = user.predict(fitted, "data.csv", "--model", model)
        assert predicted == pytest.approx([far_outside], rel=0.01)
