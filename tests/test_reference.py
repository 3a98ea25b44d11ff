from dataclasses import replace

import numpy as np
import pytest
from problems import problem_of
from sklearn.linear_model import GammaRegressor, RidgeCV
from sklearn.metrics import r2_score

from lgo_dsl.expression.tree import names_in
from lgo_dsl.search.auto import METHODS
from lgo_dsl.search.finding import find
from lgo_dsl.select.neighbours import with_drawn_rows


def test_drawn_rows_keep_what_the_real_ones_have_in_common():
    random = np.random.default_rng(0)
    a, b = random.lognormal(size=(2, 40))
    columns = {"a": a, "b": b, "total": a + b, "grade": 1.0 * random.integers(1, 5, 40)}
    problem = problem_of(columns, a)
    problem = replace(problem, columns=columns | {"site": random.choice(["north", "south"], 40)})
    drawn = with_drawn_rows(problem)
    rows = drawn.columns
    assert all((rows[name][:40] == values).all() for name, values in problem.columns.items())
    assert drawn.family.count == pytest.approx(40)
    assert len(np.unique(rows["a"])) > 300
    is_odd = ~np.isclose(rows["total"], rows["a"] + rows["b"])
    assert 0 < drawn.family.weights[is_odd].sum() < 2
    assert (set(rows["grade"]), set(rows["site"])) == ({1, 2, 3, 4}, {"north", "south"})
    assert 0 < rows["a"].min() < a.min()


def test_thirty_rows_of_weak_effects_lose_under_a_tenth_of_the_variance_to_ridge_regression():
    effects, gaps = np.array([0.5, -0.5, 0.4, 0.4, -0.3, 0.3]), []
    for seed in range(8):
        random = np.random.default_rng(seed)
        inputs = random.normal(size=(6, 2_030))
        target = effects @ inputs + random.normal(size=2_030)
        whole = problem_of(dict(zip("abcdef", inputs, strict=True)), target)
        with np.errstate(all="ignore"):
            found, _ = find(METHODS["auto"], whole.take(np.arange(30)), "auto")
        ridge = RidgeCV(np.geomspace(1e-2, 1e3, 20)).fit(inputs.T[:30], target[:30])
        errors = (each - target for each in (whole.predict(found.best), ridge.predict(inputs.T)))
        gaps.append(np.subtract(*(np.mean(each[30:] ** 2) for each in errors)) / target.var())
    assert np.mean(gaps) < 0.1


def test_a_sure_exponent_is_not_shrunken():
    random = np.random.default_rng(0)
    mass = 10 ** random.uniform(-2, 3, 60)
    problem = problem_of({"mass": mass}, 10 * mass**0.7 * random.lognormal(0, 0.6, 60))
    with np.errstate(all="ignore"):
        found, noise = find(METHODS["auto"], problem, "auto")
    slopes = (
        np.polyfit(np.log(mass), np.log(each), 1)[0]
        for each in (problem.predict(found.best), problem.target)
    )
    assert (noise.relative, found.shrunken, names_in(found.best)) == (True, False, ["mass"])
    assert next(slopes) == pytest.approx(next(slopes), abs=0.025)


def test_skewed_inputs_of_a_long_tailed_target_predict_nearly_as_their_true_form_does():
    powers, gaps = np.array([0.5, 0.4, 0.3, 0.3, -0.3]), []
    for random in map(np.random.default_rng, range(4)):
        logs = 0.7 * random.normal(size=(5, 5_150))  # Some rows lie far beyond the first 150.
        mean, columns = np.exp(powers @ logs), dict(zip("abcde", np.exp(logs), strict=True))
        whole = problem_of(columns, mean * random.gamma(3, 1 / 3, len(mean)))
        with np.errstate(all="ignore"):
            found, _ = find(METHODS["auto"], whole.take(np.arange(150)), "auto")
        true_form = GammaRegressor(alpha=0).fit(logs.T[:150], whole.target[:150]).predict(logs.T)
        gaps.append(r2_score(mean, true_form) - r2_score(mean, whole.predict(found.best)))
    assert np.median(gaps) < 0.15


def test_one_law_beats_several_curves_that_add_up_to_it():
    s = np.geomspace(0.2, 100, 40)
    rate = 10 * s / (2 + s + s**2 / 30) * (1 + 0.04 * np.random.default_rng(1).normal(size=40))
    with np.errstate(all="ignore"):
        found, _ = find(METHODS["auto"], problem_of({"s": s}, rate), "auto")
    far = problem_of({"s": np.array([200.0, 400.0])}, np.zeros(2))
    assert far.predict(found.best) == pytest.approx([1.303, 0.697], rel=0.1)
