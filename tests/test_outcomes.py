"""Survival, ordinal and category targets, against lifelines and statsmodels."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import kendalltau

ONE_FIT = "seeds = 1; test = 0"
LINE = f"param a\nparam b\nmodel m {{ formula = a * x + b * z; {ONE_FIT} }}\n"
SURVIVAL = "input x\ninput z\ninput t\ntarget event: survival { time = t; horizon = 4 }\n"


def cohort(rows=240, effect=lambda x, z: 0.7 * x - 0.5 * z, seed=0, digits=0):
    """Times are rounded up, so that many are tied."""
    random = np.random.default_rng(seed)
    x, z = random.normal(size=rows), 1.0 * (random.random(rows) < 0.4)
    ends, leaves = random.exponential(5 / np.exp(effect(x, z))), random.exponential(12, rows)
    t = np.ceil(np.minimum(ends, leaves) * 10**digits) / 10**digits
    return {"x": x, "z": z, "t": t, "event": 1 * (ends < leaves)}


def estimates(equation):
    return np.array([[each["value"], each["error"]] for each in equation["params"]])


def cox(columns, **keys):
    with warnings.catch_warnings(action="ignore"):
        from lifelines import CoxPHFitter

        options = {"precision": 1e-12, "r_precision": 1e-14}
        return CoxPHFitter().fit(pd.DataFrame(columns), "t", "event", fit_options=options, **keys)


@pytest.mark.parametrize("weights", [None, [1, 2, 3], [0.5, 1.25, 2]])
def test_cox_agrees_with_lifelines_under_ties_and_weights(user, weights):
    columns, block = cohort(), ""
    if weights:
        columns["w"] = np.resize(weights, len(columns["t"]))
        block = '{ weight = "w"; weight_kind = frequency }'
    fitted = user.run(f'data "{user.table(columns)}" {block}\n{SURVIVAL}{LINE}')
    peer = cox(columns, weights_col="w" if weights else None)
    theirs = np.c_[peer.params_, peer.standard_errors_]
    assert estimates(fitted.equation)[:2] == pytest.approx(theirs, rel=2e-5)
    if not weights:
        assert fitted.equation["fit"]["c_index"] == pytest.approx(peer.concordance_index_)


def test_the_risk_by_the_horizon_is_lifelines_own(user):
    columns = cohort(digits=6)
    fitted = user.run(f'data "{user.table(columns)}"\n{SURVIVAL}{LINE}')
    last = columns["t"][columns["t"] <= 4].max()  # lifelines interpolates between times.
    theirs = 1 - cox(columns).predict_survival_function(pd.DataFrame(columns), [last]).to_numpy()[0]
    assert user.predict(fitted) == pytest.approx(theirs, rel=1e-4)


def assumption(fitted):
    (check,) = (each for each in fitted.model["checks"] if each["name"] == "assumption")
    return check["passed"], check["message"]


def test_hazards_that_cross_are_reported(user):
    columns = cohort(400, digits=3)
    assert assumption(user.run(f'data "{user.table(columns)}"\n{SURVIVAL}{LINE}'))[0]
    columns["t"] = np.where(columns["z"], columns["t"] ** 3 / 9, columns["t"])
    fitted = user.run(f'data "{user.table(columns)}"\n{SURVIVAL}{LINE}')
    assert not assumption(fitted)[0]
    assert "proportional hazards fails for b (" in fitted.err


def grades(rows=400, uneven=0.0):
    random = np.random.default_rng(1)
    x, z = random.normal(size=rows), 1.0 * (random.random(rows) < 0.5)
    noise = random.logistic(size=rows) * (1 + uneven * z)
    codes = np.digitize(0.9 * x - 0.6 * z + noise, [-1, 0.3, 1.5])
    return {"x": x, "z": z, "y": np.array(["none", "mild", "bad", "worst"])[codes]}, codes


ORDINAL = 'input x\ninput z\ntarget y: ordinal { levels = "none", "mild", "bad", "worst" }\n'


def test_proportional_odds_agree_with_statsmodels(user):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    columns, codes = grades()
    fitted = user.run(f'data "{user.table(columns)}"\n{ORDINAL}{LINE}')
    model = OrderedModel(codes, np.c_[columns["x"], columns["z"]], distr="logit")
    peer = model.fit(method="newton", disp=False)
    ours = estimates(fitted.equation)
    assert ours[:2] == pytest.approx(np.c_[peer.params, peer.bse][:2], rel=5e-5)
    assert -ours[2:, 0] == pytest.approx(model.transform_threshold_params(peer.params)[1:-1], 1e-4)
    assert ours[2, 1] == pytest.approx(peer.bse[2], rel=1e-4)
    assert assumption(fitted)[0]


def test_odds_that_are_not_proportional_are_reported(user):
    fitted = user.run(f'data "{user.table(grades(uneven=2)[0])}"\n{ORDINAL}{LINE}')
    assert "proportional odds fails for b (" in fitted.err


def kinds(rows=300):
    random = np.random.default_rng(2)
    x, z = random.normal(size=(2, rows))
    chances = softmax([0.7 + 0 * x, 1.2 * x, -0.5 + z - x], axis=0)
    codes = (chances.cumsum(axis=0) < random.random(rows)).sum(axis=0)
    return {"x": x, "z": z, "y": np.array(["oak", "elm", "ash"])[codes]}, codes


def test_a_category_agrees_with_statsmodels(user):
    from statsmodels.discrete.discrete_model import MNLogit

    columns, codes = kinds()
    fitted = user.run(f"""
        data "{user.table(columns)}"
        input x
        input z
        target y: category
        param c
        param a
        param b
        model m {{ formula = c + a * x + b * z; {ONE_FIT} }}
    """)
    peer = MNLogit(codes, np.c_[np.ones(300), columns["x"], columns["z"]]).fit(disp=False)
    equations = {each["target"]: each for each in fitted.model["equations"]}
    for at, label in enumerate(["elm", "ash"]):
        theirs = np.c_[peer.params[:, at], peer.bse[:, at]]
        assert estimates(equations[label]) == pytest.approx(theirs, rel=2e-5)


def test_a_search_gives_each_label_its_own_inputs(user):
    columns, _ = kinds(500)
    columns["decoy"] = np.random.default_rng(3).normal(size=500)
    spec = f'data "{user.table(columns)}"\ninput *\ntarget y: category\nmodel m {{ {ONE_FIT} }}'
    texts = {each["target"]: each["text"] for each in user.run(spec).model["equations"]}
    assert "x" in texts["elm"] and "z" in texts["ash"]
    assert "decoy" not in str(texts)


def test_a_search_finds_a_step_in_the_hazard_and_never_reads_the_time(user):
    columns = cohort(900, lambda x, z: 1.6 * (x > 0.5) - 0.6 * z, digits=2)
    spec = f'use lgo\ndata "{user.table(columns)}"\n{SURVIVAL}model m {{ {ONE_FIT} }}'
    fitted = user.run(spec)
    (gate,) = fitted.equation["gates"]
    assert gate["argument"] == "x" and gate["interval"][0] < 0.5 < gate["interval"][1]
    assert [each["name"] for each in fitted.result["schema"]["inputs"]] == ["x", "z"]


@pytest.mark.parametrize("kind", ["survival", "ordinal", "category"])
def test_a_hole_is_filled_for_each_kind(user, kind):
    columns, declared = {
        "survival": (cohort(150), SURVIVAL),
        "ordinal": (grades(150)[0], ORDINAL),
        "category": (kinds(150)[0], "input x\ninput z\ntarget y: category\n"),
    }[kind]
    model = f"param b\nmodel m {{ formula = ?(x) + b * z; search = gates; {ONE_FIT} }}"
    fitted = user.run(f'data "{user.table(columns)}"\n{declared}{model}')
    assert "x" in fitted.equation["text"] and "z" in fitted.equation["text"]


def test_a_where_on_the_outcome_and_a_follow_up_input_are_warned_of(user):
    columns = cohort()
    columns["days"] = columns.pop("t")
    fitted = user.run(f"""
        data "{user.table(columns)}" {{ where = event == 1 or days > 4 }}
        input x
        input days
        target event: binary
        param a
        param b
        model m {{ formula = a * x + b * days; {ONE_FIT} }}
    """)
    assert "`where` reads 'days'" in fitted.err
    assert "'days' looks like a follow-up time" in fitted.err


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("event: survival", "needs each row's time"),
        ("event: survival { time = t; horizon = 900 }", "beyond the longest follow-up"),
        ("event: survival { time = x }", "cannot be negative"),
        ("word: ordinal", "whose order is unknown"),
        ('word: ordinal { levels = "low", "mid" }', "'high' is no level"),
    ],
)
def test_a_target_that_cannot_be_fitted_is_refused(user, target, message):
    table = user.table(cohort(60) | {"word": np.resize(["low", "mid", "high"], 60)})
    spec = f'data "{table}"\ninput x\ninput t\ntarget {target}\nmodel m {{ }}'
    assert message in user.refusal(spec)


def test_a_card_adds_up_to_the_predicted_risk(user):
    random = np.random.default_rng(4)
    age, sugar, smoker = random.uniform(30, 90, 900), random.uniform(4, 10, 900), np.arange(900) % 2
    sick = 1 * (random.random(900) < expit(-2 + 2 * (age > 65) + (sugar > 7) + smoker))
    table = user.table({"age": age, "sugar": sugar, "smoker": smoker, "sick": sick})
    model = f"model m {{ search = points; max_terms = 3; {ONE_FIT} }}"
    fitted = user.run(f'data "{table}"\ninput *\ntarget sick: binary\n{model}')
    card, frame = fitted.equation["card"], pd.read_csv(table)
    assert sorted(each["condition"].split()[0] for each in card["items"]) == [
        "age",
        "smoker",
        "sugar",
    ]
    totals = sum(each["points"] * frame.eval(each["condition"]) for each in card["items"])
    risks = np.array([each["risk"] for each in card["totals"]])
    assert user.predict(fitted) == pytest.approx(risks[totals])


@pytest.mark.parametrize("kind", ["ordinal", "category"])
def test_a_searched_temperature_counts_from_its_own_zero_and_each_number_has_an_error(user, kind):
    random = np.random.default_rng(0)
    T, site = random.normal(37, 1, 200), random.choice(["a", "b", "c"], 200, p=[0.5, 0.3, 0.2])
    eta = 1.5 * (T - 37) + 2 * (site == "a") + random.logistic(size=200)
    user.table({"T": T, "site": site, "y": np.digitize(eta, [0, 2])})
    model = "model m { search = gates; seeds = 1; test = 0 }"
    fitted = user.run(f'data "data.csv"\ninput T: [degC]\ninput *\ntarget y: {kind}\n{model}')
    for equation in fitted.model["equations"]:
        assert "(T - 0 [degC])" in equation["shown"]
        assert all(each["error"] for each in equation["params"])


@pytest.mark.parametrize("search", ["auto", "points"])
def test_a_cohort_in_which_nobody_is_censored(user, search):
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 150))
    user.table({"x": x, "z": z, "t": (t := random.exponential(np.exp(-x))), "e": np.ones(150)})
    lines = "input *\ninput t\ntarget e: survival { time = t }\n"
    model = f"model m {{ search = {search}; seeds = 1 }}"
    fitted = user.run(f'data "data.csv"\n{lines}{model}', report=True)
    concordance = (1 + kendalltau(t, -x).statistic) / 2
    assert fitted.equation["fit"]["c_index"] == pytest.approx(concordance, abs=0.02)
    assert "report" not in fitted.err
