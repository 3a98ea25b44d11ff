import random
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pint
import pytest
import sympy
from scipy.special import expit

import lgo_dsl
from lgo_dsl.data.table import from_columns

SPEC = """
use lgo
data "data.csv" { missing = median }
input g: [mg/dL] from "Glucose" { molar_mass = 180 [g/mol] }
input T: [degC]
input site: category
let rise = T - 37 [degC]
target y: [%]
param k
anchor g >= 100 [mg/dL]
model risk {
    formula = k * rise + 5 [%] * lgo_hard(g, 0.25 [dL/mg]) + 2 [%] * (site == "b" and T > 38 [degC])
    seeds = 1
}
"""


def truth(g, T, is_b):
    return 3 * (T - 37) + 5 * expit((g - 100) / 4) + 2 * (is_b & (T > 38))


@pytest.fixture(scope="module")
def frame():
    draw = np.random.default_rng(0)
    g, T, site = draw.uniform(80, 120, 60), draw.uniform(36, 40, 60), draw.choice(["a", "b"], 60)
    return pd.DataFrame({"Glucose": g, "T": T, "site": site, "y": truth(g, T, site == "b")})


@pytest.fixture(scope="module")
def model(frame):
    return lgo_dsl.run(SPEC, data=frame)["risk"]


def test_a_model_has_its_numbers_and_shows_itself(model, frame):
    assert model.predict(frame) == pytest.approx(frame.y.to_numpy(), abs=1e-6)
    assert {p["name"]: p["value"] for p in model.params} == pytest.approx({"k": 3, "cut1": 100})
    assert [(row["band"], row["median"]) for row in model.audit] == [("green", pytest.approx(100))]
    assert repr(model).startswith("y [%] = 3 [%/")
    assert model._repr_latex_() == f"$$\n{model.latex()}\n$$"
    assert model.latex() in model.export("latex")


def test_sympy_computes_the_truth(model):
    values = {"g": 103, "T": 39, 'site == "b"': 1}
    value = model.sympy().subs({sympy.Symbol(name): each for name, each in values.items()})
    assert float(value) == pytest.approx(truth(103, 39, True))


def test_jax_is_open_to_jit_grad_and_vmap(model, frame):
    function, g = model.jax(), frame.Glucose.to_numpy()
    codes = np.array([model.labels["site"].index(each) for each in frame.site])
    columns = {"Glucose": g, "T": frame["T"].to_numpy(), "site": codes}
    assert np.array(jax.jit(function)(columns)) == pytest.approx(frame.y.to_numpy(), abs=1e-4)
    assert np.array(function(frame)) == pytest.approx(frame.y.to_numpy(), abs=1e-4)
    slopes = jax.vmap(jax.grad(function, allow_int=True))(columns)
    share = expit((g - 100) / 4)
    assert np.array(slopes["Glucose"]) == pytest.approx(5 / 4 * share * (1 - share), abs=1e-4)
    assert np.array(slopes["T"]) == pytest.approx(3)
    gappy = {"Glucose": np.array([np.nan, 90]), "T": np.array([39, 39]), "site": ["B ", "c"]}
    np.testing.assert_allclose(function(gappy), model.predict(gappy), rtol=1e-5)


def test_quantities_are_converted_or_refused(model, caplog):
    units = pint.UnitRegistry()
    given = {
        "Glucose": np.array([5.0, 6.0, 6.0]) * units("mmol/L"),
        "T": units.Quantity([100.4, 102.2, 102.2], "degF"),  # The first is on the cut.
        "site": ["b", "b", "c"],
    }
    expected = [truth(90, 38, True), truth(108, 39, True), np.nan]
    np.testing.assert_allclose(model.predict(given), expected, rtol=1e-6)
    assert caplog.messages == ["no prediction for 1 row: unseen label in site"]
    with pytest.raises(lgo_dsl.InputError, match=r"'T' in the data: the quantity is \[m\]"):
        model.predict(given | {"T": np.ones(3) * units.m})


def test_the_remaining_inputs_take_their_quantities_units():
    units, x = pint.UnitRegistry(), np.linspace(1, 2, 9)
    data = {"charge": x * units.coulomb, "t": x[::-1] * units.ms, "y": x / x[::-1] * units.kA}
    spec = 'data "-"\ninput *\ntarget y: [A]\nmodel m { formula = charge / t }'
    model = lgo_dsl.run(spec, data, seeds=[3, 4], test=0)["m"]
    assert model.predict(data) == pytest.approx(1000 * x / x[::-1])
    assert [(run["seed"], run["train"]["r2"]) for run in model.runs] == [(3, 1), (4, 1)]


def test_a_saved_run_is_the_same_and_no_global_state_moves(user, frame):
    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), dict(jax.config.values)

    before = state()
    result = lgo_dsl.run(user.write("risk.lgo", SPEC), frame, out="saved")
    assert state() == before
    loaded = lgo_dsl.load("saved")
    assert (list(loaded), loaded["risk"].text) == (["risk"], result["risk"].text)
    assert (user.folder / "saved" / "report.html").exists()
    with pytest.raises(KeyError, match="did you mean 'risk'"):
        loaded["risc"]
    with pytest.raises(lgo_dsl.InputError, match=r"holds result\.json"):
        lgo_dsl.run("risk.lgo", frame, out="saved")


def test_importing_loads_nothing_slow_and_changes_no_setting():
    code = """
import sys, lgo_dsl
assert not {"numpy", "jax", "sklearn", "pandas"} & set(sys.modules)
import jax, numpy, random
state = lambda: (random.getstate(), numpy.random.get_state()[1].tolist(), dict(jax.config.values))
before = state()
from lgo_dsl import *
assert state() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_rows_of_a_run_are_not_the_callers_arrays():
    given = np.linspace(1.5, 9.5, 20)
    for frame in ({"x": given}, pd.DataFrame({"x": given}, copy=False)):
        assert not np.shares_memory(from_columns("rows", frame).columns[0].to_numpy(), given)
