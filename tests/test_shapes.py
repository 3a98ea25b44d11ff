"""What the default search makes of small, noisy tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

RANDOM = np.random.default_rng(3)
X = RANDOM.uniform(0, 10, 200)


def fit(user, columns, keys="search = gates", target="y"):
    user.table(columns)
    model = f"model m {{ seeds = 1; test = 0; {keys} }}"
    return user.run(f'use lgo\ndata "data.csv"\ninput *\ntarget {target}\n{model}')


def noisy(values, spread):
    return values + np.random.default_rng(0).normal(0, spread, len(values))


def test_a_kink_is_no_step(user):
    y = noisy(1 + 0.5 * X + 2 * np.maximum(X - 6.3, 0), 0.2)
    (gate,) = fit(user, {"x": X, "y": y}).equation["gates"]
    assert gate["kind"] == "kink"
    assert gate["interval"][0] < 6.3 < gate["interval"][1]
    assert not fit(user, {"x": X, "y": y}, "search = gates; operators = +, *").equation["gates"]


@pytest.mark.parametrize(
    ("curve", "size"),
    [
        (lambda x: 8 * x / (1.5 + x), 9),
        (lambda x: 1 + 5 * np.exp(-(((x - 4) / 0.7) ** 2)), 13),
        (lambda x: 3 + 2 * np.sin(2 * np.pi * x / 1.3 + 1), 14),
    ],
    ids=["saturation", "peak", "season"],
)
def test_a_simple_shape_comes_back_and_holds_beyond_the_rows(user, curve, size):
    fitted = fit(user, {"x": X, "y": noisy(curve(X), 0.3)})
    assert fitted.equation["size"] <= size
    beyond = np.linspace(0.5, 15, 50)
    assert user.predict(fitted, user.table({"x": beyond})) == pytest.approx(curve(beyond), abs=0.3)


def test_a_product_of_factors_with_a_category_as_one_term(user):
    area, kind = 10 ** RANDOM.uniform(1, 2.5, 300), RANDOM.choice(list("abcde"), 300)
    price = 4 * area**0.8 * np.exp(0.5 * np.isin(kind, ["b", "d"]) + 1.1 * (kind == "e"))
    fitted = fit(user, {"area": area, "kind": kind, "y": price * np.exp(noisy(0 * area, 0.15))})
    assert user.predict(fitted) == pytest.approx(price, rel=0.1)
    assert sum("kind" in each["text"] for each in fitted.model["terms"]) == 1
    assert fitted.equation["text"].count("kind") == 3


def test_many_weak_effects_are_shrunken_and_said_to_be(user):
    x = np.random.default_rng(0).normal(size=(12, 5250))
    log_odds = np.resize([0.3, -0.3], 12) @ x
    y = 1 * (np.random.default_rng(1).random(5250) < expit(log_odds))
    names = [f"x{index}" for index in range(12)]
    fitted = fit(
        user, dict(zip(names, x[:, :250], strict=True)) | {"y": y[:250]}, target="y: binary"
    )
    assert fitted.equation["shrunken"] and "shrunk" in fitted.out
    new = user.table(dict(zip(names, x[:, 250:], strict=True)))
    assert np.corrcoef(user.predict(fitted, new), expit(log_odds[250:]))[0, 1] > 0.7


@pytest.mark.parametrize(
    ("name", "target", "largest", "written"),
    [("nottem", "value", 14, "sin("), ("mammals", "brain", 5, "body^0.7")],
)
def test_a_laboratory_table(user, shared, name, target, largest, written):
    table = pd.read_csv(shared / f"data/lab/{name}.csv").select_dtypes("number")
    equation = fit(user, dict(table.items()), "", target).equation
    assert equation["size"] <= largest and written in equation["text"]


def test_a_mistyped_weight_leaves_the_decay(user, shared):
    table = pd.read_csv(shared / "data/lab/wtloss.csv")
    table.loc[table.Days == 95, "Weight"] = 46.1
    fitted = fit(user, dict(table.items()), target="Weight")
    # The fit to the clean table in Venables and Ripley, Modern Applied Statistics with S.
    decay = 81.374 + 102.68 * 2 ** (-table.Days / 141.91)
    assert user.predict(fitted) == pytest.approx(decay.to_numpy(), abs=0.2)


def test_a_size_of_five_has_room_for_a_line(user):
    columns = {"x": X, "z": X[::-1], "y": noisy(500 - 9 * X + 0.3 * X**2 + X[::-1], 1)}
    equation = fit(user, columns, "search = gates; max_size = 5").equation
    assert equation["fit"]["r2"] == pytest.approx(np.corrcoef(X, columns["y"])[0, 1] ** 2, rel=0.01)


def test_nine_rows_of_growth_are_a_sigmoid(user, shared):
    table = pd.read_csv(shared / "data/lab/Rat42.csv")
    fitted = fit(user, dict(table.items()))
    certified = 72.462237576 / (1 + np.exp(2.6180768402 - 0.067359200066 * table.x))  # by NIST
    assert user.predict(fitted) == pytest.approx(certified.to_numpy(), rel=1e-3)
