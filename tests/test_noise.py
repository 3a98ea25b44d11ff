"""The noise is part of the model: wrong cells, relative errors, precisions and counts."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

RANDOM = np.random.default_rng(5)
X, Z = RANDOM.uniform(0, 10, (2, 200))
Y = 2 * X + 5 * (Z > 4) + RANDOM.normal(0, 0.3, 200)
PARAMS = "param a\nparam b"


def fit(user, columns, keys, target="y", data="", extra=""):
    user.table(columns)
    model = f"model m {{ seeds = 1; test = 0; {keys} }}"
    return user.run(f'use lgo\ndata "data.csv" {data}\ninput *\ntarget {target}\n{extra}\n{model}')


def warnings(fitted, code):
    return [each["message"] for each in fitted.result["warnings"] if each["code"] == code]


@pytest.mark.parametrize(
    ("name", "wrong"), [("y", 10 * Y[17]), ("y", 9999), ("x", 10 * X[17] + 30)]
)
def test_one_wrong_cell_keeps_the_rule_and_is_named(user, name, wrong):
    columns = {"x": X.copy(), "z": Z, "y": Y.copy()}
    columns[name][17] = wrong
    fitted = fit(user, columns, "search = gates")
    (gate,) = fitted.equation["gates"]
    assert (gate["argument"], gate["threshold"]) == ("z", pytest.approx(4, abs=0.1))
    assert fitted.equation["size"] <= 13
    assert fitted.model["errors"] == "robust"
    (message,) = warnings(fitted, "outlier")
    assert "1 row" in message and "(line 19)" in message


def test_a_formula_leaves_out_wrong_cells_unless_errors_are_constant(user):
    y = 1 + 3 * X + RANDOM.normal(0, 0.3, 200)
    y[[3, 50, 120]] += [80, -40, 25]
    sound = np.delete(np.arange(200), [3, 50, 120])
    for errors, rows in [("auto", sound), ("robust", sound), ("constant", np.arange(200))]:
        target = f"y {{ errors = {errors} }}"
        fitted = fit(user, {"x": X, "y": y}, "formula = a + b * x", target, extra=PARAMS)
        assert [fitted.params[name] for name in "ba"] == pytest.approx(
            np.polyfit(X[rows], y[rows], 1)
        )


@pytest.mark.parametrize(("seed", "rows"), [(0, 3), (1, 3), (4, 4), (2, 5)])
def test_rows_that_a_rare_rule_explains_are_no_outliers(user, seed, rows):
    random = np.random.default_rng(seed)  # Under 1 and 4 the target is positive throughout.
    x, z = random.uniform(0, 10, (2, 200))
    y = 2 * x + 30 * (z >= np.sort(z)[-rows]) + random.normal(0, 0.3, 200)
    fitted = fit(user, {"x": x, "z": z, "y": y}, "search = gates")
    assert fitted.equation["size"] == 13
    assert not warnings(fitted, "outlier")
    assert [gate["argument"] for gate in fitted.equation["gates"]] == ["z"]


def test_plain_noise_is_left_as_it_is(user):
    for seed in range(8):
        y = 20 + 3 * X[:40] + np.random.default_rng(seed).normal(0, 2, 40)
        fitted = fit(user, {"x": X[:40], "y": y}, "formula = a + b * x", extra=PARAMS)
        assert fitted.model["errors"] == "constant"


def test_a_power_law_over_five_decades_has_relative_errors(user):
    x = 10 ** RANDOM.uniform(-2, 3, 200)
    columns = {"x": x, "y": 3 * x**1.7 * (1 + 0.1 * RANDOM.normal(size=200))}
    found = fit(user, columns, "")
    assert (found.model["errors"], found.equation["size"]) == ("relative", 5)
    assert user.predict(found) == pytest.approx(3 * x**1.7, rel=0.05)

    gamma = sm.families.Gamma(sm.families.links.Log())
    theirs = sm.GLM(columns["y"], sm.add_constant(np.log(x)), gamma).fit()
    b = fit(user, columns, "formula = a * x^b", extra=PARAMS).equation["params"][1]
    assert b["value"] == pytest.approx(theirs.params[1], rel=1e-6)
    assert b["error"] == pytest.approx(theirs.bse[1], rel=0.03)


def test_relative_errors_need_one_sign(user):
    user.table({"x": [1, 2, 3, 4], "y": [1, 2, 0, 4]})
    spec = 'data "data.csv"\ninput x\ntarget y { errors = relative }\nmodel m { }'
    assert "data.csv:4: 'y' is 0, and errors = relative needs one sign" in user.refusal(spec, "run")


@pytest.mark.parametrize("search", ["gates", "laws", "evolve", "auto"])
def test_every_search_uses_every_row_under_inverse_variances(user, search):
    x, sigma = X[:40], np.geomspace(0.01, 1, 40)
    y = 4 + 2 * x + sigma * np.random.default_rng(0).normal(size=40)
    keys = f"search = {search}; evaluations = 600; operators = +, *"
    fitted = fit(user, {"x": x, "y": y, "w": sigma**-2}, keys, data='{ weight = "w" }')
    line = np.polyval(np.polyfit(x, y, 1, w=1 / sigma), x)
    assert user.predict(fitted) == pytest.approx(line, abs=0.01)
    assert "weight_kind = precision" in warnings(fitted, "weight")[0]


def test_repeated_visits_are_no_evidence(user):
    random = np.random.default_rng(0)
    each = {name: np.repeat(random.normal(size=30), 12) for name in ("a", "b", "c", "y")}
    columns = {name: v + 0.05 * random.normal(size=360) for name, v in each.items()}
    fitted = fit(user, {"patient_id": np.repeat(np.arange(30), 12), **columns}, "search = gates")
    assert not any(gate["established"] for gate in fitted.equation["gates"])
    assert fitted.equation["size"] <= 9


def test_a_search_finds_a_rate_and_predicts_counts(user):
    random = np.random.default_rng(1)
    x, z, days = (
        random.uniform(0, 10, 800),
        random.uniform(0, 10, 800),
        random.uniform(90, 900, 800),
    )
    mean = days / 365.25 * np.exp(0.1 * x + 0.9 * (z > 6))
    user.table({"x": x, "z": z, "days": days, "n": random.negative_binomial(4, 4 / (4 + mean))})
    fitted = user.run("""
        use lgo
        data "data.csv"
        input x
        input z
        input days: [day]
        target n: count { exposure = days / 1 [year] }
        model m { search = gates; seeds = 1 }
    """)
    assert fitted.model["errors"] == "negative binomial"
    assert "days" not in fitted.equation["text"]
    (gate,) = fitted.equation["gates"]
    assert gate["threshold"] == pytest.approx(6, abs=0.2)
    assert np.median(np.abs(user.predict(fitted) / mean - 1)) < 0.1
    exported = user.exported_python(fitted, pd.read_csv("data.csv"))
    assert exported == pytest.approx(user.predict(fitted))


@pytest.mark.parametrize(
    ("count", "exposure", "message"),
    [(2.5, 1, "data.csv:4: 'n' is 2.5, and a count"), (2, 0, "data.csv:4: the exposure is 0")],
)
def test_what_is_no_count_is_refused(user, count, exposure, message):
    user.table({"x": [1, 2, 3, 4], "t": [1, 1, exposure, 1], "n": [0, 1, count, 4]})
    spec = 'data "data.csv"\ninput x\ninput t\ntarget n: count { exposure = t }\nmodel m { }'
    assert message in user.refusal(spec, "run")


def test_a_bound_holds_whichever_noise_is_tried(user):
    y = 3 * (X + 1) ** 2.5 + np.random.default_rng(0).normal(0, 0.3, 200)
    extra = "param a\nparam b { max = 2.49 }"
    fitted = fit(user, {"x": X, "y": y}, "formula = a * (x + 1)^b", extra=extra)
    assert fitted.params["b"] == 2.49
