"""`validate`, against scikit-learn, lifelines, statsmodels and closed forms."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from lifelines import KaplanMeierFitter
from lifelines.utils import concordance_index
from scipy.special import expit
from sklearn import metrics

import lgo_dsl
from lgo_dsl.result.store import to_json
from lgo_dsl.workflow.validating import scoring


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(scoring, "RESAMPLES", 20)


def cohort(seed, rows=300, cut=0.5):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=rows), random.uniform(0, 2, rows)
    event, left = random.exponential(8 * np.exp(z - x - 1)), random.exponential(20, rows)
    columns = {"x": x, "z": z, "site": random.choice(["north", "south"], rows)}
    columns |= {"days": np.minimum(event, left), "died": 1 * (event < left)}
    columns["ill"] = 1 * (random.random(rows) < expit(2 * x))
    columns["grade"] = np.digitize(2 * x + random.logistic(size=rows), [-1, 1])
    columns["visits"] = random.poisson(z * np.exp(x))
    columns["y"] = x + 3 * (z > cut) + random.normal(0, 0.5, rows)
    columns["bent"] = 4 * np.maximum(z - cut, 0) + random.normal(0, 0.2, rows)
    return pd.DataFrame(columns)


def fit(target, formula, data="", frame=None):
    spec = f"""
        data "d.csv" {{ {data} }}
        input x
        input z
        input days: [day]
        input site: category
        {chr(10).join(f"param {name}" for name in "abc" if name in formula.split())}
        target {target}
        model m {{ formula = {formula}; seeds = 1; test = 0 }}
    """
    return lgo_dsl.run(spec, cohort(0) if frame is None else frame)


def values(found):
    return {name: each["value"] for name, each in found["scores"].items()}


@pytest.fixture(scope="module")
def survival():
    return fit("died: survival { time = days; horizon = 1 [week] }", "a * x + b * z")


@pytest.fixture(scope="module")
def line():
    return fit("y", "a * x + b")["m"]


def test_a_survival_model_is_scored_as_lifelines_scores_it(survival):
    new, model = cohort(1), survival["m"]
    found, risks = model.validate(new, by="site"), model.predict(new)
    observed = 1 - KaplanMeierFitter().fit(new.days, new.died).predict(7)
    assert values(found)["observed_expected"] == pytest.approx(observed / risks.mean())
    parts = [(found, new), *((g, new[new.site == g["level"]]) for g in found["groups"])]
    for scored, rows in parts:
        expected = concordance_index(rows.days, -risks[rows.index], rows.died)
        assert values(scored)["c_index"] == pytest.approx(expected)
        assert (scored["rows"], scored["events"]) == (len(rows), rows.died.sum())
    assert len(parts) == 3
    lowest = new.iloc[np.argsort(risks)[:30]]
    observed = 1 - KaplanMeierFitter().fit(lowest.days, lowest.died).predict(7)
    assert found["calibration"][0]["bins"][0]["observed"] == pytest.approx(observed)


def test_a_cohort_that_ends_before_the_horizon_still_has_a_c_index(survival):
    new = cohort(1)
    found = survival["m"].validate(new.assign(days=new.days / 100))
    assert values(found)["c_index"] > 0.6
    assert found["scores"]["brier"] == {"value": None, "interval": None}
    assert "followed to the horizon" in found["warnings"][0]["message"]


def test_the_other_kinds_are_scored_as_scikit_learn_scores_them():
    new = cohort(1)
    model = fit("ill: binary", "a * x + b")["m"]
    auroc = metrics.roc_auc_score(new.ill, model.predict(new))
    assert values(model.validate(new))["auroc"] == pytest.approx(auroc)
    for kind, formula in (("ordinal", "a * x"), ("category", "a * x + b")):
        model = fit(f"grade: {kind}", formula)["m"]
        loss = metrics.log_loss(new.grade, model.predict_all(new)[["p_0", "p_1", "p_2"]])
        assert values(model.validate(new[["x", "grade"]]))["log_loss"] == pytest.approx(loss)
    model = fit("visits: count { exposure = z }", "a * x + b")["m"]
    ratio = new.visits.sum() / model.predict(new).sum()
    assert values(model.validate(new))["observed_expected"] == pytest.approx(ratio)
    model = fit("y\ntarget bent", "a * x + b , c * z")["m"]
    both = model.predict_all(new)
    expected = [metrics.r2_score(new[n], both[f"prediction_{n}"]) for n in ("y", "bent")]
    assert [values(each)["r2"] for each in model.validate(new)["targets"]] == pytest.approx(
        expected
    )


def width(found):
    return np.ptp(found["scores"]["bias"]["interval"])


def test_an_interval_is_that_of_a_mean_of_independent_units(line, monkeypatch):
    monkeypatch.setattr(scoring, "RESAMPLES", 400)
    new = cohort(1, 200)
    plain = 2 * 1.96 * (line.predict(new) - new.y).sem()
    assert width(line.validate(new)) == pytest.approx(plain, rel=0.15)
    frame = cohort(0).assign(id=np.arange(300) // 3, n=1)
    copies = pd.concat([new.assign(id=new.index)] * 9)
    grouped = fit("y", "a * x + b", 'group = "id"', frame)["m"].validate(copies)
    assert (grouped["resampled"], width(grouped)) == ("id", pytest.approx(plain, rel=0.15))
    counted = fit("y", "a * x + b", 'weight = "n"', frame)["m"].validate(new.assign(n=10_000))
    assert width(counted) == pytest.approx(plain / 100, rel=0.15)
    monkeypatch.setattr(scoring, "MOST_ROWS", 100)  # Half of the rows then stand for all.
    assert width(line.validate(new)) == pytest.approx(plain, rel=0.2)


def test_every_row_that_is_left_out_has_its_reason():
    model = fit("y", 'a * log(z) + b * (site == "north")', "where = x < 2")["m"]
    new = cohort(1, 40).assign(x=0.0)
    new.loc[[0, 1], "z"], new.loc[2, "site"], new.loc[3, "y"] = np.nan, "east", np.nan
    new.loc[4, "z"], new.loc[5, "x"] = -1, 3
    found = model.validate(new)
    assert found["left_out"] == {
        "missing z": 2,
        "unseen label in site": 1,
        "missing y": 1,
        "outside the equation's domain": 1,
        "`where` is not met": 1,
    }
    kept = new[6:]
    assert values(found)["mae"] == pytest.approx(np.abs(model.predict(kept) - kept.y).mean())
    without = model.validate(new.drop(columns="x"))
    assert (without["rows"], "which `where` reads" in str(without["warnings"])) == (35, True)
    with pytest.raises(lgo_dsl.InputError, match="has no column 'y'"):
        model.validate(new.drop(columns="y"))
    with pytest.raises(lgo_dsl.InputError, match="too few; 39 left out: missing y"):
        model.validate(new.assign(y=np.nan))


def test_an_inputs_shift_is_in_the_fitted_rows_deviations(line):
    old, new = cohort(0), cohort(1)
    (shift,) = line.validate(new.assign(x=new.x + 2))["shifts"]
    assert shift["shift"] == pytest.approx((new.x.mean() + 2 - old.x.mean()) / old.x.std(ddof=0))
    assert shift["outside"] == pytest.approx((new.x + 2 > old.x.max()).mean(), abs=0.01)


@pytest.mark.parametrize(
    ("target", "formula"), [("y", "a * x + b * (z > c )"), ("bent", "a * max(z - c , 0)")]
)
def test_a_cut_point_is_placed_where_the_new_rows_have_it(target, formula):
    model = fit(target, formula)["m"]
    for truth, verdict in ((0.5, "compatible"), (1.2, "moved")):
        (cut,) = model.validate(cohort(1, cut=truth))["cuts"]
        assert (cut["now"], cut["verdict"]) == (pytest.approx(truth, abs=0.05), verdict)
        assert np.ptp(cut["now_interval"]) < 0.2
    (cut,) = model.validate(cohort(1).assign(z=1.0))["cuts"]
    assert (cut["now"], cut["verdict"]) == (None, "unknown")


def test_a_date_is_parted_into_periods_and_a_measurement_into_quarters(line):
    new = cohort(1, 120)
    seen = pd.Series(pd.date_range("2021-11-01", periods=120, freq="10D"))
    years = line.validate(new.assign(seen=seen), by="seen")["groups"]
    counts = seen.dt.year.astype(str).value_counts(sort=False)
    assert {each["level"]: each["rows"] for each in years} == counts.to_dict()
    days = pd.date_range("2021-01-01", periods=120).strftime("%d.%m.%Y").where(new.index > 0, "")
    months = line.validate(new.assign(seen=days), by="seen")["groups"]
    assert [x["level"] for x in months] == ["2021-01", "2021-02", "2021-03", "2021-04", None]
    assert [each["rows"] for each in line.validate(new, by="z")["groups"]] == [30] * 4


def test_the_command_writes_a_report_and_overwrites_nothing(user, survival):
    Path("result.json").write_text(to_json(survival._record), encoding="utf-8")
    new = cohort(1).replace({"north": "<script>$x^$"})
    new.to_csv("new.csv", index=False)
    command = "validate", "result.json", "new.csv", "--by", "site", "--out", "out"
    printed = user.output(*command)
    found = json.loads(Path("out/validation.json").read_text("utf-8"))
    page = Path("out/validation.html").read_text("utf-8")
    c_index = f"{values(found)['c_index']:.3f}"
    assert c_index in printed
    assert (c_index in page, "<svg" in page, "<script" in page) == (True, True, False)
    again = user.command(*command)
    assert (again.status, "--force" in again.err) == (2, True)


def test_a_run_of_the_first_format_is_validated(user):
    random = np.random.default_rng(0)
    columns = {"Dose": random.uniform(10, 60, 60), "weight": np.full(60, 8e4)}
    columns |= {"T": random.uniform(36, 41, 60), "site": random.choice(["home", "ward"], 60)}
    folder = ROOT / "tests/runs/format-1"
    response = lgo_dsl.load(folder)["given"].predict(columns) + 1
    outcome = user.command(
        "validate", folder, user.table(columns | {"response": response}), "--json"
    )
    found = json.loads(outcome.out)
    assert (found["model"], values(found)["bias"]) == ("given", pytest.approx(-1))
    assert "--model takes: given, found" in outcome.err
    assert (found["cuts"][-1]["now"], found["shifts"][0]["shift"]) == (38, None)
    refused = user.command("predict", folder, "data.csv", "--model", "given", "--interval")
    assert (refused.status, "fit the spec again" in refused.err) == (2, True)
