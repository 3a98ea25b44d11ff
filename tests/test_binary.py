"""Binary targets, against scikit-learn and generating rules."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from lgo_dsl.data.splits import split
from lgo_dsl.families.bernoulli import Bernoulli
from lgo_dsl.families.kinds import score

HEAD = """
    use lgo
    data "data.csv"
    input age: [year]
    input dose: [mg]
    target ill: binary { positive = "Yes" }
"""


def cohort(user, log_odds, rows=600):
    random = np.random.default_rng(0)
    age, dose = random.uniform(20, 80, rows), random.uniform(1, 9, rows)
    ill = random.random(rows) < expit(log_odds(age, dose))
    user.table({"age": age, "dose": dose, "ill": np.where(ill, "Yes", "No")})
    return np.c_[age, dose], ill


def test_a_formula_is_logistic_regression(user):
    x, ill = cohort(user, lambda age, dose: 0.05 * age - 0.3 * dose - 2)
    model = "param a\nparam b\nparam c\nmodel m { formula = a * age + b * dose + c; seeds = 1 }"
    fitted = user.run(HEAD + model)
    peer = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12).fit(x, ill)
    expected = [*peer.coef_[0], *peer.intercept_]
    assert [fitted.params[name] for name in "abc"] == pytest.approx(expected, rel=1e-4)
    assert user.predict(fitted) == pytest.approx(peer.predict_proba(x)[:, 1], abs=1e-5)


def test_separable_classes_give_finite_numbers_and_say_so(user):
    _, ill = cohort(user, lambda age, dose: 1e6 * (age - 50))
    fitted = user.run(HEAD + "param a\nparam c\nmodel m { formula = a * age + c; seeds = 1 }")
    assert -fitted.params["c"] / fitted.params["a"] == pytest.approx(50, abs=0.3)
    assert fitted.params["a"] < 20
    assert "separates the classes" in fitted.err
    assert np.mean((user.predict(fitted) > 0.5) == ill) > 0.99


@pytest.mark.parametrize(
    "keys",
    [
        "search = gates",
        "search = laws",
        "search = evolve; evaluations = 3000",
        "search = auto; evaluations = 3000",
        "formula = ?(age, dose); search = gates",
    ],
)
def test_every_search_gives_probabilities(user, keys):
    def truth(age, dose):
        return age * dose / 60 - 4

    x, _ = cohort(user, truth)
    fitted = user.run(HEAD + f"model m {{ {keys}; seeds = 1; test = 0 }}")
    error = np.abs(user.predict(fitted) - expit(truth(*x.T))).mean()
    assert error < 0.04


def test_the_published_search_gets_a_link_that_is_calibrated(user):
    _, ill = cohort(user, lambda age, dose: dose - 5)
    keys = "search = evolve; protocol = paper; evaluations = 5000; seeds = 1; test = 0"
    risk = user.predict(user.run(HEAD + f"model m {{ {keys} }}"))
    peer = LogisticRegression(C=1e12).fit(logit(risk)[:, None], ill)
    assert [*peer.coef_[0], *peer.intercept_] == pytest.approx([1, 0], abs=0.03)
    assert metrics.roc_auc_score(ill, risk) > 0.85


def test_a_step_in_the_log_odds_is_found_by_a_formula_and_by_the_search(user):
    cohort(user, lambda age, dose: 3 * (age > 65) - 2, rows=1500)
    models = """
        param a
        param b
        model given { formula = a + b * lgo_hard(age); seeds = 1; test = 0 }
        model found { search = gates; seeds = 1; test = 0 }
    """
    for model in user.run(HEAD + models).result["models"]:
        (gate,) = model["equation"]["gates"]
        assert (gate["argument"], gate["side"], gate["established"]) == ("age", "above", True)
        assert gate["interval"][0] < 65 < gate["interval"][1] < gate["interval"][0] + 3


def test_metrics_are_scikit_learns():
    random = np.random.default_rng(0)
    log_odds, weights = random.normal(size=300), random.uniform(0.5, 2, 300)
    ill = 1.0 * (random.random(300) < expit(2 * log_odds + 0.5))
    found, given = score(Bernoulli(ill, weights), log_odds), {"sample_weight": weights}
    chances = expit(log_odds)
    peer = LogisticRegression(C=1e12, tol=1e-12).fit(log_odds[:, None], ill, **given)
    assert found.auroc == pytest.approx(metrics.roc_auc_score(ill, chances, **given))
    assert found.brier == pytest.approx(metrics.brier_score_loss(ill, chances, **given))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(ill, chances > 0.5, **given))
    assert found.calibration_slope == pytest.approx(peer.coef_[0, 0], rel=1e-4)
    assert weights @ (ill - expit(log_odds + found.calibration_intercept)) == pytest.approx(
        0, abs=1e-2
    )


def test_splits_keep_the_share_of_events_and_never_part_a_group():
    ill, groups = 1.0 * (np.arange(200) < 20), np.arange(200) // 4
    for seed in range(5):
        assert ill[split(200, 0.2, seed, ill)[1]].sum() == 4
        train, test = split(200, 0.2, seed, ill, groups)
        assert not set(groups[train]) & set(groups[test])
        assert (len(test), ill[test].sum()) == (40, 4)


def test_a_generated_target_is_drawn_with_its_probability(user):
    spec = """
        data random(4000) { seed = 1 }
        input x in -2..2
        target y: binary = sigmoid(2 * x)
        param k
        model m { formula = k * x; seeds = 1 }
    """
    x = np.linspace(-2, 2, 4000)
    error = np.sum(x**2 * expit(2 * x) * expit(-2 * x)) ** -0.5  # from Fisher's information
    (k,) = user.run(spec).equation["params"]
    assert k["value"] == pytest.approx(2, abs=3 * error)
    assert np.ptp(k["interval"]) == pytest.approx(2 * 1.96 * error, rel=0.1)


@pytest.mark.parametrize(
    ("labels", "target", "message"),
    [
        ("abcab", 'y: binary { positive = "a" }', "data.csv:4: 'c' in column 'y' is a third"),
        ("aaaaa", 'y: binary { positive = "a" }', "needs both classes"),
        ("ababa", 'y: binary { positive = "z" }', "no row has the positive label 'z'"),
        ("ababa", "z: binary = x", "data.csv:4: 'z' is 2, and a binary value is 0 or 1"),
    ],
)
def test_a_target_that_is_not_binary_is_refused(user, labels, target, message):
    user.table({"x": np.arange(5), "y": list(labels)})
    spec = f'data "data.csv"\ninput x\ntarget {target}\nmodel m {{ }}'
    assert message in user.refusal(spec, "run")
