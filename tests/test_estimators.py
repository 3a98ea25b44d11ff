import pickle

import numpy as np
import pandas as pd
import pint
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from lgo_dsl import LGOClassifier, LGORegressor


@pytest.mark.parametrize("estimator", [LGORegressor, LGOClassifier])
def test_scikit_learns_checks_pass(estimator):
    outcomes = check_estimator(
        estimator(search="gates", evaluations=100), on_fail=None, on_skip=None
    )
    assert len(outcomes) > 50
    assert {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"} == {}


@pytest.fixture
def ward():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "g": random.uniform(60, 140, 120).round(),
            "Weight [kg]": random.uniform(50, 90, 120),
            "site": random.choice(["north", "south"], 120),
        }
    )
    return frame, (2 * (frame.g > 100) + 3 * (frame.site == "south")).rename("score")


def test_a_frame_keeps_its_names_units_and_labels_through_a_pickle(ward):
    frame, score = ward
    fitted = LGORegressor(search="gates", units={"g": "mg/dL", "score": "points"}).fit(frame, score)
    copy = pickle.loads(pickle.dumps(fitted))  # noqa: S301
    assert copy.predict(frame[["site", "g", "Weight [kg]"]]) == pytest.approx(score.to_numpy())
    (gate,) = copy.model_.gates
    assert (gate["argument"], gate["unit"]) == ("g", "mg/dL")
    assert gate["threshold"] == pytest.approx(100.5, abs=1)
    assert repr(copy.model_).startswith("score [points] = ")


def test_a_grid_search_over_a_pipeline_chooses_the_size_that_fits(ward):
    x, ill = ward[0][["g", "Weight [kg]"]], np.where(ward[0].g > 100, "ill", "well")
    pipeline = make_pipeline(StandardScaler(), LGOClassifier(search="gates"))
    grid = GridSearchCV(pipeline, {"lgoclassifier__max_size": [1, 20]}, cv=2).fit(x, ill)
    assert grid.best_params_ == {"lgoclassifier__max_size": 20}
    assert grid.predict(x).tolist() == ill.tolist()


def test_weights_give_weighted_least_squares():
    random = np.random.default_rng(0)
    x, weights = random.uniform(0, 1, 30), random.uniform(0.01, 0.05, 30)
    y = 7 * x + 1.5 + random.normal(0, 0.01, 30)
    y[0], weights[0] = 1e3, 0
    units = pint.UnitRegistry()
    fitted = LGORegressor(search="gates", units={"x0": units.s}).fit(
        x[:, None], y * units.m, weights
    )
    line = np.polyval(np.polyfit(x, y, 1, w=weights**0.5), x)
    assert fitted.predict(x[:, None]) == pytest.approx(line, abs=2e-3)
    assert "[m/s] * x0" in fitted.model_.text


def test_no_column_name_changes_the_spec():
    names = ["y", "sample_weight", "and", "a`b", "a'b", 'q" \\', "x\ntarget z", "# }", "Y"]
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (40, 9)), columns=names)
    y = frame.to_numpy() @ np.arange(1, 10)
    fitted = LGORegressor(search="gates").fit(frame, y, np.full(40, 1.5))
    assert fitted.predict(frame) == pytest.approx(y)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"units": {"g": "m]\ninput z: [m"}}, "unexpected"),
        ({"units": {"gg": "m"}}, "'gg', which is no column"),
        ({"formula": "g }\nmodel other { formula = g"}, "unexpected '}'"),
        ({"search": "gates; test = 0.5"}, "unexpected ';'"),
        ({"use": ["lgo\nunit z"]}, "no plugin named 'lgo unit z'"),
        ({"inputs": ["g, site"]}, "expected the name of an input"),
    ],
)
def test_no_parameter_sets_anything_but_itself(ward, keys, cause):
    with pytest.raises(ValueError, match=cause):
        LGORegressor(**keys).fit(*ward)


def test_three_classes_have_the_probabilities_of_a_multinomial_regression():
    random = np.random.default_rng(0)
    x = random.normal(size=(150, 1))
    y = np.take(["c", "a", "b"], (x * [0, 2, -2] + random.gumbel(size=(150, 3))).argmax(axis=1))
    fitted = LGOClassifier(search="gates").fit(x, y)
    peer = LogisticRegression(C=1e9).fit(x, y)
    assert fitted.classes_.tolist() == ["a", "b", "c"]
    assert fitted.predict_proba(x) == pytest.approx(
        peer.predict_proba(x), abs=0.03
    )  # It is shrunken.
    assert (fitted.predict(x) == peer.predict(x)).mean() > 0.95
