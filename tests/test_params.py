"""Every fitted number's error, interval and covariance, and the warnings where there are none."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import curve_fit
from scipy.special import expit

import lgo_dsl

RANDOM = np.random.default_rng(3)
X, Z, NOISE = RANDOM.uniform(0, 5, 300), RANDOM.normal(size=300), RANDOM.normal(size=300)
S, CHANCES = 1 * (RANDOM.random(300) < 0.2), RANDOM.random(300)
DESIGN = np.c_[np.ones(300), X, Z]
PLANE = "formula = a + b*x + c*z"


def fit(user, y, keys=PLANE, target="", params="a, b, c", data="", **more):
    user.table({"x": X, "z": Z, "y": y} | more)
    declared = "".join(f"param {each}\n" for each in params.split(", ") if each)
    model = f"model m {{ {keys}; seeds = 1; test = 0 }}"
    return user.run(
        f'use lgo\ndata "data.csv" {data}\ninput *\ntarget y{target}\n{declared}{model}'
    )


def column(fitted, field):
    return [each[field] for each in fitted.equation["params"]]


def warnings(fitted):
    return {each["code"]: each["message"] for each in fitted.result["warnings"]}


def test_even_noise_has_the_classical_errors_and_covariance(user):
    y = 1 + 2 * X - Z + NOISE
    fitted, ols = fit(user, y), sm.OLS(y, DESIGN).fit()
    assert column(fitted, "error") == pytest.approx(ols.bse)
    assert column(fitted, "interval") == pytest.approx(ols.conf_int())
    assert fitted.equation["covariance"] == pytest.approx(ols.cov_params())
    assert lgo_dsl.load(fitted.folder)["m"].covariance == pytest.approx(ols.cov_params())
    assert column(fitted, "level") == [None] * 3


def test_uneven_noise_has_a_sandwich_unless_the_spec_says_that_it_is_constant(user):
    y = 2 * X - 5 + NOISE * Z**2
    robust, plain = (sm.OLS(y, DESIGN).fit(cov_type=each).bse for each in ("HC2", "nonrobust"))
    assert column(fit(user, y), "error") == pytest.approx(robust)
    assert column(fit(user, y, target=" { errors = constant }"), "error") == pytest.approx(plain)


def test_more_rows_than_a_tile_have_the_same_fit_and_sandwich(user):
    x, z, noise = np.random.default_rng(0).normal(size=(3, 70_000))
    y = 2 * x - 5 + noise * z**2
    fitted = fit(user, y, x=x, z=z)
    ols = sm.OLS(y, np.c_[np.ones(len(x)), x, z]).fit(cov_type="HC2")
    a, b, c = column(fitted, "value")
    predicted = lgo_dsl.load(fitted.folder)["m"].predict({"x": x, "z": z})
    assert predicted == pytest.approx(a + b * x + c * z)
    assert column(fitted, "error") == pytest.approx(ols.bse)


def test_groups_have_a_clustered_sandwich(user):
    groups = np.argsort(np.argsort(X)) // 5
    y = X - 2 + 0.3 * NOISE + NOISE[groups]
    fitted = fit(user, y, data='{ group = "g" }', g=groups)
    clustered = sm.OLS(y, DESIGN).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert column(fitted, "error") == pytest.approx(clustered.bse, rel=0.05)


@pytest.mark.parametrize("alpha", [0, 0.7])
def test_counts_agree_with_statsmodels(user, alpha):
    random = np.random.default_rng(1)
    years = random.uniform(0.5, 3, 300)
    frailty = random.gamma(1 / alpha, alpha, 300) if alpha else 1
    y = random.poisson(years * frailty * np.exp(0.2 + 0.3 * X - 0.4 * Z))
    fitted = fit(user, y, target=": count { exposure = years }", years=years)
    model = (sm.NegativeBinomial if alpha else sm.Poisson)(y, DESIGN, exposure=years)
    theirs = model.fit(method="newton", start_params=[0.2, 0.3, -0.4, alpha][: 3 + bool(alpha)])
    assert column(fitted, "value") == pytest.approx(theirs.params[:3], rel=1e-5)
    assert column(fitted, "error") == pytest.approx(theirs.bse[:3], rel=1e-4)


def test_a_searched_equation_has_an_error_for_each_number_but_a_steps_threshold(user):
    y = 1 + 2 * Z + 20 * (X > 3) + NOISE
    fitted = fit(user, y, "search = gates", params="")
    params = {each["name"]: each for each in fitted.equation["params"]}
    (gate,), cut = fitted.equation["gates"], params.pop("cut1")
    assert (cut["interval"], cut["error"]) == (gate["interval"], None)
    ols = sm.OLS(y, np.c_[X**0, Z, cut["value"] < X]).fit()
    assert sorted(p["error"] for p in params.values()) == pytest.approx(sorted(ols.bse), rel=0.01)
    assert all(p["interval"][0] < p["value"] < p["interval"][1] for p in params.values())
    assert all(each["term"] in fitted.out for each in params.values())


def test_params_that_the_rows_cannot_part_are_named_and_the_rest_keep_their_intervals(user, shared):
    t, y = pd.read_csv(shared / "data" / "lab" / "wtloss.csv").to_numpy().T
    keys = "formula = W1 + dW*exp(-k*(x - t0))"
    fitted = fit(user, y, keys, params="W1, dW, k, t0", x=t, z=t % 7)
    assert "'dW' and 't0'" in warnings(fitted)["unidentified"]
    _, covariance = curve_fit(lambda t, a, b, k: a + b * np.exp(-k * t), t, y, [80, 100, 0.005])
    errors = np.sqrt(covariance.diagonal())
    assert column(fitted, "error")[::2] == pytest.approx(errors[::2], rel=1e-3)
    assert [each is None for each in column(fitted, "interval")] == [False, True, False, True]


def test_an_end_that_the_rows_do_not_bound_is_null(user):
    fitted = fit(
        user,
        X * (300 - X) / 100 + NOISE - np.polyval(np.polyfit(X, NOISE, 2), X),
        "formula = a*x/(b + x)",
        params="a, b { min = 0 }",
    )
    assert "unidentified" in warnings(fitted)
    assert [(low > 0, high) for low, high in column(fitted, "interval")] == [(True, None)] * 2


def test_a_param_at_its_bound_is_shown_as_held_there(user):
    y = 1 + 3 * X + 0.3 * NOISE
    fitted = fit(user, y, "formula = a + b*x", " { errors = constant }", "a, b { max = 2 }")
    assert column(fitted, "value") == pytest.approx([np.mean(y - 2 * X), 2])
    assert (column(fitted, "interval")[1], column(fitted, "error")[1]) == (None, None)
    assert "'b'" in warnings(fitted)["bound"]
    assert "held at its bound" in fitted.out


def test_a_formula_that_is_worse_than_a_constant_has_no_interval(user):
    fitted = fit(user, 20 - 3 * X + NOISE, "formula = a*x", params="a")
    assert "worse than a constant" in warnings(fitted)["fit"]
    assert column(fitted, "interval") == [None]


@pytest.mark.parametrize(
    ("keys", "params"), [("formula = a + b*z + c*s", "a, b, c"), ("search = gates", "")]
)
def test_separation_is_named_and_leaves_no_upper_end(user, keys, params):
    y = np.maximum(S, expit(Z - 1) > CHANCES)
    fitted = fit(user, y, keys, ": binary", params, s=S)
    (open_ended,) = (each for each in fitted.equation["params"] if None in each["interval"])
    assert f"'{open_ended['name']}'" in warnings(fitted)["separation"]
    assert (open_ended["interval"][0] > 2, open_ended["interval"][1]) == (True, None)
    rest = sm.Logit(y[S == 0], np.c_[Z**0, Z][S == 0]).fit()
    assert list(filter(None, column(fitted, "error"))) == pytest.approx(rest.bse, rel=0.02)


def test_a_level_with_no_counts_has_no_lower_end(user):
    y = np.random.default_rng(0).poisson(2, 300) * (1 - S)
    fitted = fit(user, y, "formula = a + b*s", ": count", "a, b", s=S)
    assert "separation" in warnings(fitted)
    assert [low is None for low, _ in column(fitted, "interval")] == [False, True]


def test_a_hole_in_log_odds_holds_a_constant_and_joins_the_sum(user):
    y = 1 * (expit(0.8 * X - 3 - 1.5 * Z) > CHANCES)
    keys = "formula = b1*x + ?(z); search = gates; operators = +, *; evaluations = 100"
    fitted, logit = fit(user, y, keys, ": binary", "b1"), sm.Logit(y, DESIGN).fit()
    assert user.predict(fitted) == pytest.approx(logit.predict(), abs=1e-5)
    assert (fitted.equation["text"].count(" - "), "(" in fitted.equation["text"]) == (2, False)
