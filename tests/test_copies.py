"""Near-copies of a column count once."""

import json

import numpy as np
import pytest

from lgo_dsl.select.copies import duplicates

RANDOM = np.random.default_rng(3)
HEAT, NOISE, OTHER = RANDOM.uniform(5, 40, 300), *RANDOM.normal(size=(2, 300))
CELSIUS, FAHRENHEIT = HEAT.round(1), (1.8 * HEAT + 32).round()
SEX, SCORE = RANDOM.choice(["F", "M"], 300), RANDOM.integers(1, 8, 300) * 1.0
YEAR = np.arange(1990.0, 2020)


@pytest.mark.parametrize(
    ("copy", "original"),
    [
        (FAHRENHEIT, CELSIUS),
        (FAHRENHEIT, HEAT),
        (-5 * (HEAT / 2).round(), CELSIUS),
        (np.array([float(f"{each / 7:.4g}") for each in HEAT]), HEAT),
        ((37 + OTHER / 2).round(1), (98.6 + 0.9 * OTHER).round(1)),
    ],
)
def test_the_coarser_of_two_roundings_is_the_copy(copy, original):
    found = duplicates({"copy": copy, "noise": NOISE, "original": original})
    assert {name: each.original for name, each in found.items()} == {"copy": "original"}
    slope, intercept = np.polyfit(original, copy, 1)
    assert found["copy"].line == pytest.approx((slope, intercept))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (HEAT.round(5), (HEAT + 1e-3 * NOISE).round(5)),  # neighbouring channels of a spectrum
        (HEAT[:20], (HEAT + 1e-3 * NOISE)[:20]),
        (SCORE, SCORE + (NOISE > 0)),
        (HEAT, 1.0 * (HEAT > 22)),
        (YEAR, np.log(YEAR)),
        (np.arange(6.0), np.array([0.0, 2, 5, 7, 9, 12])),
        (np.r_[np.tile(HEAT, 20), 7], np.r_[np.tile(2 * HEAT, 20), 20]),
        (np.r_[np.zeros(9000), 1, 0], np.r_[np.zeros(9000), 0, 1]),
        (SEX, np.where(NOISE > 2, "X", SEX)),
    ],
)
def test_columns_that_differ_by_more_than_rounding_are_both_kept(one, other):
    assert duplicates({"one": one, "other": other}) == {}


def test_columns_that_part_the_rows_alike_are_copies_of_the_first():
    ward = np.array(["east", "west", "north"])[SCORE.astype(int) % 3]
    columns = {"sex": SEX, "male": 1.0 * (SEX == "M"), "ward": ward, "code": np.char.upper(ward)}
    assert duplicates(columns) == {"male": ("sex", None), "code": ("ward", None)}


@pytest.mark.parametrize("units", [("", ""), (": [degC]", ": [degF]")])
def test_a_search_uses_one_copy_and_meets_an_anchor_on_the_other(user, units):
    user.table({"f": FAHRENHEIT, "c": CELSIUS, "y": 3 * (HEAT > 25) + 0.3 * NOISE})
    anchor = "anchor f > 77" + units[1].lstrip(":")
    model = "model m { search = gates; test = 0; seeds = 1 }"
    inputs = f"input f{units[1]}\ninput c{units[0]}"
    fitted = user.run(f'use lgo\ndata "data.csv"\n{inputs}\ntarget y\n{anchor}\n{model}')
    assert [term["text"].split()[0] for term in fitted.model["terms"]] == ["c"]
    (warning,) = (each for each in fitted.result["warnings"] if each["code"] == "duplicate")
    assert warning["message"].startswith("'f' is a linear function of 'c'")
    later = ("audit", fitted.folder, "--json", "--anchors", user.write("a.lgo", anchor))
    user.table({"f": FAHRENHEIT, "y": NOISE}, "other.csv")
    again = [json.loads(user.output(*later, *more)) for more in ((), ("--data", "other.csv"))]
    for (row,) in (fitted.model["audit"], *again):
        assert (row["band"], row["median"]) == ("green", pytest.approx(77, abs=0.4))


def test_a_condition_on_a_copy_is_one_on_the_original(user):
    y = 3 * (np.where(SEX == "M", 30, 20) < HEAT) + 0.3 * NOISE
    user.table({"sex": SEX, "male": 1 * (SEX == "M"), "x": HEAT, "y": y})
    fitted = user.run("""
        data "data.csv"
        input *
        target y
        anchor x > 19 when male == 1
        model given { formula = (sex == "F") * (x > 20) + (sex == "M") * (x > 30); test = 0 }
        model found { search = gates; test = 0; seeds = 1 }
    """)
    assert fitted.model["audit"][0]["median"] == 30
    assert "'male' parts the rows just as 'sex' does" in fitted.err
