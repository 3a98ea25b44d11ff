"""`predict --interval`, against statsmodels and closed forms."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import lgo_dsl

ENDS = ["low", "high", "new_low", "new_high"]
NEW = pd.DataFrame({"x": [0.5, 1.0, 1.9], "g": ["a", "b", "a"]}, index=[7, 8, 9])


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x, dy = random.uniform(0, 2, 80), random.uniform(0.1, 0.5, 80)
    columns = {"x": x, "dy": dy, "g": random.choice(["a", "b"], 80), "n": random.poisson(9 * x + 9)}
    columns |= {"y": 1 + 2 * x + random.normal(0, 0.3, 80), "v": x + random.normal(0, dy)}
    return pd.DataFrame(columns | {"ill": 1 * (x + random.logistic(size=80) > 1)})


def spec(target, formula="a + b * x", block=""):
    inputs = f'data "d.csv"\ninput x\ninput dy\ninput g: category\nparam a {block}\nparam b'
    return f"{inputs}\ntarget {target}\nmodel m {{ formula = {formula}; seeds = 1; test = 0 }}"


def summary(peer, **keys):
    return peer.get_prediction(NEW, **keys).summary_frame().filter(like="ci_").to_numpy()


def test_a_lines_intervals_are_those_of_statsmodels(user, frame):
    frame.to_csv("d.csv", index=False)
    fitted = user.run(spec("y"))
    user.write("new.csv", "x,g\n0.5,a\n1,b\n1.9,a\n,b\n")
    found = pd.read_csv(io.StringIO(user.output("predict", fitted.folder, "new.csv", "--interval")))
    assert list(found) == ["prediction", "flag", *ENDS]
    assert found[ENDS][:3].to_numpy() == pytest.approx(summary(smf.ols("y ~ x", frame).fit()))
    assert found[ENDS].iloc[3].isna().all()


def test_each_level_has_the_intervals_of_a_stacked_fit(frame):
    found = lgo_dsl.run(spec("y", block="{ per = g }"), frame)["m"].predict(NEW, interval=True)
    assert found.index.equals(NEW.index)
    assert found[ENDS].to_numpy() == pytest.approx(summary(smf.ols("y ~ g + x", frame).fit()))


def test_a_risk_and_a_count_have_the_intervals_of_their_links(frame):
    risk = lgo_dsl.run(spec("ill: binary"), frame)["m"].predict(NEW, interval=True)
    logistic = smf.logit("ill ~ x", frame).fit(disp=False)
    assert risk.iloc[:, 2:].to_numpy() == pytest.approx(summary(logistic), rel=1e-4)
    count = lgo_dsl.run(spec("n: count"), frame)["m"].predict(NEW, interval=True)
    poisson = smf.poisson("n ~ x", frame).fit(disp=False)
    assert count[ENDS[:2]].to_numpy() == pytest.approx(summary(poisson), rel=1e-4)
    known = np.transpose(stats.poisson.interval(0.95, count.prediction))
    assert count[ENDS[2:]].to_numpy() == pytest.approx(known, abs=1)


def test_a_new_row_brings_its_own_sigma(frame, caplog):
    model = lgo_dsl.run(spec("v { sigma = dy }"), frame)["m"]
    found = model.predict(NEW.assign(dy=[0.1, 2, np.nan]), interval=True)
    design, new = (np.c_[np.ones(len(each)), each.x] for each in (frame, NEW))
    covariance = np.linalg.inv(design.T / frame.dy.to_numpy() ** 2 @ design)
    variances = np.einsum("ri,ij,rj->r", new, covariance, new)
    expected = 1.959964 * np.sqrt(variances + np.array([0.1, 2, np.nan]) ** 2)
    assert (found.new_high - found.prediction).tolist() == pytest.approx(expected, nan_ok=True)
    without = model.predict(NEW, interval=True)
    assert without.low.equals(found.low)
    assert without.new_low.isna().all()
    assert "for 3 rows: the table gives no sigma" in caplog.text


def test_each_target_has_its_own_intervals(frame):
    model = lgo_dsl.run(spec("y { errors = constant }\ntarget v", "1 + b * x, a * x"), frame)["m"]
    found = model.predict(NEW, interval=True)
    expected = summary(smf.ols("z ~ 0 + x", frame.assign(z=frame.y - 1)).fit()) + 1
    assert found[[f"{end}_y" for end in ENDS]].to_numpy() == pytest.approx(expected)
    assert found.low.equals(found.low_y)
    assert ((found.low_v < found.prediction_v) & (found.prediction_v < found.high_v)).all()


def test_a_param_that_the_rows_do_not_fix_gives_no_interval(frame, caplog):
    found = lgo_dsl.run(spec("y", "1 + a * b * x"), frame)["m"].predict(NEW, interval=True)
    assert (found.prediction.notna().all(), found[ENDS].isna().all(axis=None)) == (True, True)
    assert "no interval for 3 rows" in caplog.text
