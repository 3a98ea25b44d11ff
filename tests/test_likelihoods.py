"""Losses from plugins, against statsmodels and SciPy."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import least_squares
from scipy.stats import norm

import lgo_dsl

RANDOM = np.random.default_rng(0)
AGE = RANDOM.uniform(1, 80, 600)
LEVEL = 20 + 0.5 * AGE + (2 + 0.1 * AGE) * RANDOM.normal(size=600)
SPEC = """
data "data.csv"
input age: [year]
target level: [U/L] {{ errors = {errors} }}
param a
param b
model m {{ {keys}; seeds = 1; test = 0 }}
"""
LINE = "formula = a + b * age"
CAUCHY = """
from lgo_dsl.plugin import likelihood, log

@likelihood
def cauchy(observed, predicted, scale=1.0):
    return log(1 + ((observed - predicted) / scale) ** 2)
"""
FAULTY = """
from lgo_dsl.plugin import absolute, likelihood

@likelihood
def biased(observed, predicted):
    return (observed - predicted + 1) ** 2

@likelihood
def jumps(observed, predicted):
    return (observed - predicted) ** 2 + (absolute(observed - predicted) > 0.5)

@likelihood
def idle(observed, predicted, width=2):
    return (observed - predicted) ** 2
"""


def test_a_quantile_of_a_formula_is_quantile_regression(user):
    user.table({"age": AGE, "level": LEVEL})
    fitted = user.run(SPEC.format(errors="quantile(0.9)", keys=LINE), report=True)
    peer = sm.QuantReg(LEVEL, sm.add_constant(AGE)).fit(0.9)
    assert [*fitted.params.values()] == pytest.approx(peer.params, rel=2e-3)
    assert [each["error"] for each in fitted.equation["params"]] == pytest.approx(peer.bse, rel=0.4)
    assert (fitted.model["errors"], fitted.err) == ("quantile(0.9)", "")
    assert np.mean(user.predict(fitted) < LEVEL) == pytest.approx(0.1, abs=0.005)
    user.output("validate", fitted.folder, "data.csv", "--by", "age", "--out", "again")
    found = json.loads((user.folder / "again" / "validation.json").read_text("utf-8"))
    assert found["scores"]["above"]["value"] == pytest.approx(0.1, abs=0.005)
    misses = [each["observed"] - each["predicted"] for each in found["calibration"][0]["bins"]]
    assert abs(np.mean(misses)) < 1  # The bins' means lie 8 under it.


def test_a_search_gives_the_upper_end_of_a_reference_range():
    spec = SPEC.format(errors="quantile(0.975)", keys="search = auto")
    model, ages = lgo_dsl.run(spec, {"age": AGE, "level": LEVEL})["m"], np.array([10.0, 40, 70])
    truth = 20 + 0.5 * ages + (2 + 0.1 * ages) * norm.ppf(0.975)
    assert model.predict({"age": ages}) == pytest.approx(truth, rel=0.05)


def test_a_plugins_loss_takes_its_number_in_any_unit_and_the_run_opens_without_it(user):
    level = 20 + 0.5 * AGE + 2 * RANDOM.standard_cauchy(600)
    user.table({"age": AGE, "level": level})
    spec = SPEC.format(errors="cauchy(0.002 [U/mL])", keys=LINE)
    fitted = user.run(spec, "--plugin", user.write("heavy.py", CAUCHY))
    peer = least_squares(lambda p: p[0] + p[1] * AGE - level, [20, 0.5], loss="cauchy", f_scale=2)
    assert [*fitted.params.values()] == pytest.approx(peer.x, rel=1e-4)
    assert user.predict(fitted) == pytest.approx(peer.x[0] + peer.x[1] * AGE, rel=1e-4)


def test_the_contract_names_each_breach_of_a_likelihood(user):
    kept = user.output("plugins", "--check", user.write("heavy.py", CAUCHY))
    assert "cauchy(scale = 1)" in kept
    assert "The contract holds for 1 likelihood" in kept
    refused = user.command("plugins", "--check", user.write("faulty.py", FAULTY))
    breaches = [line.partition(":")[0].strip() for line in refused.err.splitlines()[1:]]
    assert breaches == ["biased, minimum", "jumps, slope", "idle, definition"]


@pytest.mark.parametrize(
    ("errors", "cause"),
    [
        ("quantile", "needs its argument level"),
        ("quantile(1.5)", "nothing can be fitted"),
        ("quantil(0.5)", "quantile"),
    ],
)
def test_a_likelihood_is_checked(user, errors, cause):
    user.table({"age": AGE[:5], "level": LEVEL[:5]})
    assert cause in user.refusal(SPEC.format(errors=errors, keys=LINE))
