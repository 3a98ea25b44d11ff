"""Baselines, paired comparisons, self-checks, the leak warning and provenance."""

import hashlib
from dataclasses import replace
from importlib.metadata import version
from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lgo_dsl.audit.comparison import difference, headline
from lgo_dsl.families.gaussian import NumberScores
from lgo_dsl.families.kinds import score
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.assessing import baselines
from lgo_dsl.workflow.loading.leaks import leaks
from lgo_dsl.workflow.loading.reading import open_spec, read_rows

RNG = np.random.default_rng(0)
X, Z, NOISE, CHANCE = *RNG.normal(size=(3, 400)), RNG.random(400)
Y = 3 * (X > 0.8) + Z + 0.3 * NOISE
DIED = 1 * (expit(Y - 1) > CHANCE)
HEAD = 'data "data.csv"\ninput x\ninput z\nparam a\nparam b\n'
STEP = "model m { formula = a * (x > 0.8) + b * z; seeds = 1..3 }\n"


def opened(user, spec):
    spec, table = open_spec(user.folder / user.write("spec.lgo", spec), Plugins([]))
    return spec, read_rows(spec, table)[0]


def warned(fitted, code):
    return [each["message"] for each in fitted.result["warnings"] if each["code"] == code]


def test_the_linear_baseline_is_weighted_least_squares_on_the_same_splits(user):
    weights = 0.5 + CHANCE
    user.table({"x": X, "z": Z, "y": Y, "w": weights})
    head = HEAD.replace('"\n', '" { weight = "w"; weight_kind = sampling }\n', 1)
    fitted = user.run(head + "target y\n" + STEP + "model n { formula = a * x; seeds = 2..4 }")
    (baseline,) = fitted.model["baselines"]
    inputs = np.column_stack([X, Z])
    for seed, scores in zip((1, 2, 3), baseline["tests"], strict=True):
        train, test = train_test_split(np.arange(400), test_size=0.2, random_state=seed)
        fit = LinearRegression().fit(inputs[train], Y[train], weights[train])
        expected = r2_score(Y[test], fit.predict(inputs[test]), sample_weight=weights[test])
        assert scores["r2"] == pytest.approx(expected)
    own, other = ([run["test"]["r2"] for run in m["runs"]] for m in fitted.result["models"])
    with_linear, with_n = fitted.model["comparisons"]
    assert (with_linear["wins"], with_linear["method"], with_n["seeds"]) == (3, "corrected t", 2)
    assert with_n["mean"] == pytest.approx(np.mean(own[1:]) - np.mean(other[:2]))
    assert "corrected resampled t" in fitted.out
    assert "m less n" in fitted.out


def test_a_binary_summary_shows_the_link_its_metrics_and_logistic_regression(user):
    user.table({"x": X, "z": Z, "died": DIED})
    fitted = user.run(HEAD + "target died: binary\n" + STEP)
    for words in ("P(died) = sigmoid(", "AUPRC", "Brier", "Calibration", "95% interval"):
        assert words in fitted.out
    inputs = np.column_stack([X, Z])
    train, test = train_test_split(np.arange(400), test_size=0.2, random_state=1, stratify=DIED)
    fit = make_pipeline(StandardScaler(), LogisticRegression()).fit(inputs[train], DIED[train])
    expected = roc_auc_score(DIED[test], fit.decision_function(inputs[test]))
    (baseline,) = fitted.model["baselines"]
    assert baseline["name"] == "logistic regression"
    assert baseline["tests"][0]["auroc"] == pytest.approx(expected)


def test_the_paired_statistics_are_those_of_their_definitions():
    gaps = np.array([0.05, -0.01, 0.03, 0.08, -0.02, 0.04, 0.06, 0.07])
    own, others = ({i: NumberScores(r2, 1, 1) for i, r2 in enumerate(v)} for v in (gaps, 0 * gaps))
    found = difference(own, others, "other", False, 0.2, "Wilcoxon")
    sums = [np.dot(signs, range(1, 9)) for signs in product((0, 1), repeat=8)]
    assert found.p == pytest.approx(2 * np.mean(np.array(sums) <= 1 + 2))
    assert found.d == pytest.approx(gaps.mean() / gaps.std(ddof=1))
    normal = gaps.mean() + 1.96 * gaps.std() / 8**0.5 * np.array([-1, 1])
    assert found.interval == pytest.approx(normal, abs=0.003)
    # The correction multiplies the variance of Student's test by 1 + 8 * 0.2 / 0.8.
    found, student = difference(own, others, "other", False, 0.2), stats.ttest_1samp(gaps, 0)
    assert found.p == pytest.approx(2 * stats.t.sf(student.statistic / 3**0.5, 7))
    half = np.array(student.confidence_interval()) - gaps.mean()
    assert found.interval == pytest.approx(gaps.mean() + 3**0.5 * half)
    for method in ("corrected t", "Wilcoxon"):
        tie = difference(own, own, "same", False, 0.2, method)
        assert (tie.wins, tie.p, tie.d) == (0, 1, None)


@pytest.mark.parametrize("kind", ["boosting", "points"])
@pytest.mark.parametrize("target", ["y", "high: binary"])
def test_a_flexible_baseline_finds_the_band_that_a_line_misses(user, kind, target):
    band = np.abs(X) > 0.84
    site = np.where(Z > 0, "a", "b")
    user.table({"x": X, "site": site, "y": band + 0.1 * NOISE, "high": 1 * band})
    spec = f'data "data.csv"\ninput x\ninput site: category\ntarget {target}\nmodel m {{}}'
    rows = opened(user, spec)[1].split(0.2, 1)
    flexible, linear = (baselines.score_baseline(k, *rows, ["x", "site"]) for k in (kind, "linear"))
    assert headline(flexible) > 0.8 > headline(linear)


def test_ebm_is_fitted_or_refused_before_any_search(user, monkeypatch):
    user.table({"x": X, "z": Z, "y": Y})
    spec = HEAD + "target y\nmodel m { formula = a * x; seeds = 1; baselines = ebm }"
    with monkeypatch.context() as absent:
        absent.setattr(baselines, "find_spec", lambda _: None)
        absent.setattr("lgo_dsl.workflow.running.tasks.search", None)
        assert "pip install interpret-core" in user.refusal(spec, "run")
    pytest.importorskip("interpret")
    linear, ebm = (each["tests"][0]["r2"] for each in user.run(spec).model["baselines"])
    assert ebm > linear


def test_a_baseline_that_fails_is_a_warning_and_a_large_table_is_sampled(user, monkeypatch):
    methods = baselines._METHODS
    monkeypatch.setitem(methods, "boosting", methods["boosting"]._replace(fit=lambda *_: 1 / 0))
    monkeypatch.setitem(methods, "linear", methods["linear"]._replace(rows=50))
    user.table({"x": X, "z": Z, "y": Y})
    fitted = user.run(HEAD + "target y\n" + STEP, "--set", "baselines=boosting")
    assert warned(fitted, "baseline") == ["the baseline gradient boosting failed: division by zero"]
    assert "linear regression, on 50 rows" in fitted.out


@pytest.mark.parametrize(
    ("spoil", "failed"),
    [
        (lambda scores: scores, []),
        (lambda scores: replace(scores, mae=2 * scores.rmse), ["rmse_mae"]),
        (lambda scores: replace(scores, rmse=1.001 * scores.rmse), ["recomputed"]),
    ],
)
def test_the_self_checks_catch_a_wrong_score(user, monkeypatch, spoil, failed):
    monkeypatch.setattr(
        "lgo_dsl.workflow.assessing.assembly.score", lambda *given: spoil(score(*given))
    )
    user.table({"x": X, "z": Z, "y": Y})
    fitted = user.run(HEAD + "target y\n" + STEP)
    assert [each["name"] for each in fitted.model["checks"] if not each["passed"]] == failed
    assert len(warned(fitted, "check")) == len(failed)


def test_an_overfitted_formula_fails_the_check_of_the_gap(user):
    user.table({f"x{i}": X[20 * i : 20 * i + 20] for i in range(12)} | {"y": Z[:20]})
    params = "".join(f"param a{i}\n" for i in range(12))
    formula = " + ".join(f"a{i} * x{i}" for i in range(12))
    model = f"model m {{ formula = {formula}; seeds = 1 }}"
    assert "overfitting" in user.run(f'data "data.csv"\ninput *\ntarget y\n{params}{model}').err


REPEATED = {name: np.repeat(values[:40], 10) for name, values in {"x": X, "z": Z}.items()}


@pytest.mark.parametrize(
    ("columns", "target", "named"),
    [
        ({"y": Y}, "y", None),
        ({"y": DIED}, "y: binary", None),
        ({"y": Y, "id": [f"p{i}" for i in range(400)]}, "y", None),
        (REPEATED | {"y": np.repeat(NOISE[:40], 10)}, "y", None),
        ({"y": np.exp(3 * Y), "later": Y + 0.05 * CHANCE}, "y", "later"),
        (
            {"y": DIED, "ward": np.where(DIED ^ (CHANCE > 0.99), "morgue", "home")},
            "y: binary",
            "ward",
        ),
        ({}, "y: binary = z > 0", "z"),
    ],
)
def test_a_leak_is_named_and_nothing_else_is(user, columns, target, named):
    user.table({"x": X, "z": Z} | columns)
    found = leaks(*opened(user, f'data "data.csv"\ninput *\ntarget {target}\nmodel m {{}}'))
    assert [each.message.split("'")[1] for each in found] == [named] * bool(named)


def test_a_law_of_one_input_or_of_generated_rows_is_no_leak(user):
    user.table({"x": X, "y": 2 * X})
    assert not leaks(*opened(user, 'data "data.csv"\ninput x\ntarget y\nmodel m {}'))
    generated = "data random(99)\ninput x in 0..1\ninput z in 0..1\ntarget y = x\nmodel m {}"
    assert not leaks(*opened(user, generated))


def test_ctg_warns_of_nsp_before_the_search_and_only_with_it(user, shared, monkeypatch):
    spec = f'data "{shared}/data/ctg.csv"\ninput *\ntarget NSP_bin: binary\nmodel m {{}}\n'
    assert not leaks(*opened(user, spec + 'ignore "NSP"'))

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("lgo_dsl.workflow.running.tasks.search", interrupt)
    assert "leak: 'NSP'" in user.command("run", user.write("ctg.lgo", spec)).err


def test_the_result_records_its_rows_and_origins_and_no_identifier(user):
    user.write("data.csv", "id,x,z,y\nAnn,1,1,2\nBob,2,0,4\nCy,,1,5\nDi,4,1,8\nEd,-1,0,0\n")
    head = HEAD.replace('"\n', '" { where = x > 0 }\n', 1) + "input id: category\n"
    fitted = user.run(head + "target y\nmodel m { formula = a * x; test = 0 }")
    assert fitted.result["counts"] == {"read": 5, "unmet": 1, "missing": 1, "used": 3}
    origin = fitted.result["provenance"]
    for key, name in (("spec_sha256", "spec.lgo"), ("data_sha256", "data.csv")):
        assert origin[key] == hashlib.sha256((user.folder / name).read_bytes()).hexdigest()
    assert origin["libraries"]["numpy"] == version("numpy")
    assert "Bob" not in str(fitted.result)
