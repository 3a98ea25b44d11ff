from dataclasses import replace

import numpy as np
import pytest
from problems import problem_of
from sklearn.linear_model import RidgeCV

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
