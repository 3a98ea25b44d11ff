"""Rate equations, against closed forms and SciPy's integrator."""

import io
import runpy

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

import lgo_dsl

DECAY = """
data "data.csv"
input t: [min]
input c: [mg/L]
target d(c)/d(t) { errors = constant }
"""


def solved(rates, start, times):
    return solve_ivp(rates, times[[0, -1]], start, t_eval=times, rtol=1e-10, atol=1e-12).y


def simulated(user, fitted, columns):
    table = user.output("simulate", fitted.folder, user.table(columns, "times.csv"))
    return pd.read_csv(io.StringIO(table))


def test_a_formula_agrees_with_a_fit_of_its_closed_form(user):
    random = np.random.default_rng(0)
    t = np.r_[0, np.sort(random.uniform(0, 30, 39))]
    c = 8 * np.exp(-0.1 * t) + random.normal(0, 0.15, 40)
    order = random.permutation(40)
    user.table({"t": t[order], "c": c[order]})
    lines = "param k: [1/h]\nlet half_life: [min] = log(2) / k\nmodel m { formula = -k * c }"
    fitted = user.run(DECAY + lines)
    (_, k), covariance = curve_fit(lambda t, c0, k: c0 * np.exp(-k * t / 60), t, c, [8, 6])
    (param,), (half_life,) = fitted.equation["params"], fitted.equation["derived"]
    assert (param["unit"], param["value"]) == ("1/h", pytest.approx(k, rel=1e-4))
    assert param["error"] == pytest.approx(covariance[1, 1] ** 0.5, rel=0.01)
    assert half_life["value"] == pytest.approx(60 * np.log(2) / k, rel=1e-4)

    later = simulated(user, fitted, {"t": [0, 10, 25], "c": [5, "", ""]})
    assert later.c.to_numpy() == pytest.approx(5 * np.exp(-k / 60 * np.array([0, 10, 25])), 1e-4)


def test_a_search_finds_predator_and_prey_and_its_export_integrates_alike(user, shared):
    fitted = user.run(shared / "examples" / "next" / "predator.lgo", report=True)
    terms = [
        {p["term"].partition(" * ")[2]: abs(p["value"]) for p in each["params"]}
        for each in fitted.model["equations"]
    ]
    assert terms == [
        pytest.approx({"hare": 0.55, "hare * lynx": 0.028}, rel=0.02),
        pytest.approx({"lynx": 0.84, "hare * lynx": 0.026}, rel=0.02),
    ]
    figures = {path.stem.rpartition("-")[2] for path in fitted.folder.glob("figures/*.pdf")}
    assert figures == {"trajectories", "phase"}
    assert "multiple shooting" in (fitted.folder / "report.html").read_text("utf-8")

    times, gaps = np.linspace(0, 12, 7), [""] * 6
    ours = simulated(user, fitted, {"t": times, "hare": [30, *gaps], "lynx": [8, *gaps]})
    user.output("export", fitted.folder, "--format", "python", "--out", "system.py")
    theirs = solved(runpy.run_path("system.py")["rhs"], [30, 8], times)
    assert ours[["hare", "lynx"]].to_numpy() == pytest.approx(theirs.T, rel=1e-6)


def test_a_search_finds_a_measured_driver_with_its_units():
    random, t = np.random.default_rng(1), np.linspace(0, 40, 160)
    power = 50 + 40 * np.sin(0.7 * t)
    (heat,) = solved(lambda at, y: 0.02 * np.interp(at, t, power) - 0.15 * y, [1.0], t)
    rows = {"t": t, "P": power, "rise": heat + random.normal(0, 0.03, 160)}
    spec = "input t: [s]\ninput P: [W]\ninput rise: [K]\ntarget d(rise)/d(t)\nmodel m { }"
    model = lgo_dsl.run(spec, rows)["m"]
    found = {each["unit"]: abs(each["value"]) for each in model.params}
    assert found == pytest.approx({"K/(s*W)": 0.02, "1/s": 0.15}, rel=0.02)
    assert model.simulate(rows).rise.to_numpy() == pytest.approx(heat, abs=0.1)


def test_a_system_that_blows_up_is_flagged_from_there_on(user):
    t = np.linspace(0, 0.7, 30)
    user.table({"t": t, "c": 1 / (1 - t)})
    fitted = user.run(DECAY + "param k\nmodel m { formula = k * c^2 }")
    rows = simulated(user, fitted, {"t": [0, 0.5, 2, 3], "c": [1, "", "", ""]})
    assert rows.c[:2].to_numpy() == pytest.approx([1, 2], rel=1e-4)
    assert rows.c[2:].isna().all()
    assert rows.flag[2:].str.contains("blows up").all()


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("model m { formula = c }", "mg/(L*min)"),
        ("target y\nmodel m { }", "all rates over the same input"),
        ("target d(t)/d(t)\nmodel m { }", "measured over another"),
    ],
)
def test_a_rate_is_checked(user, lines, cause):
    user.table({"t": [0, 1], "c": [1, 2], "y": [1, 2]})
    assert cause in user.refusal(DECAY + lines)
