import csv
import runpy
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from sklearn.linear_model import LinearRegression

from lgo_dsl.data.splits import split
from lgo_dsl.expression.text import split_terms

COHORTS = runpy.run_path(ROOT / "benchmarks" / "cohorts.py")
EXTRA = Path(__file__).parent / "plugins" / "extra.py"
METABOLIC_CUTS = [
    ("diastolic", "above", None, 85),
    ("glucose", "above", None, 100),
    ("hdl", "below", "sex == 0", 40),
    ("hdl", "below", "sex == 1", 50),
    ("systolic", "above", None, 130),
    ("triglycerides", "above", None, 150),
    ("waist", "above", "sex == 0", 102),
    ("waist", "above", "sex == 1", 88),
]


def search(user, inputs, target, keys="", data="random(400)", *arguments):
    spec = f"use lgo\ndata {data}\n{inputs}\ntarget y{target}\n"
    return user.run(spec + f"model m {{ search = gates; seeds = 1; test = 0; {keys} }}", *arguments)


def assert_metabolic(fitted):
    gates = sorted(fitted.equation["gates"], key=lambda gate: (gate["argument"], gate["when"]))
    found = [(gate["argument"], gate["side"], gate["when"], gate["threshold"]) for gate in gates]
    assert found == [(*rest, pytest.approx(cut, rel=0.02)) for *rest, cut in METABOLIC_CUTS]
    assert all(row["deviation"] < 0.02 and row["incidence"] == 1 for row in fitted.model["audit"])
    assert len([term for term in split_terms(fitted.equation["text"]) if "(" in term]) == 5


def test_the_rule_behind_the_nhanes_score(user, shared):
    fitted = user.run(shared / "examples" / "nhanes.lgo", "--set=seeds=1..2")
    assert_metabolic(fitted)
    assert np.mean([run["test"]["r2"] for run in fitted.model["runs"]]) >= 0.995
    assert "*" not in fitted.equation["text"]


def test_the_same_rule_under_noise(user, shared):
    header, *rows = csv.reader((shared / "data" / "nhanes.csv").read_text().splitlines())
    columns = dict(zip(header, np.array(rows, float).T, strict=True))
    columns["metabolic_score"] += np.random.default_rng(0).normal(0, 0.5, len(rows))
    spec = shared / "examples" / "nhanes.lgo"
    assert_metabolic(user.run(spec, "--data", user.table(columns), "--set=seeds=1", "--set=test=0"))


@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("case", COHORTS["CASES"])
def test_a_cohort_gives_its_true_cuts_and_no_others(case, noise, tmp_path):
    _, equation, missed, false = COHORTS["trial"](case, 7, 1000, noise, tmp_path)
    assert (missed, false) == (0, 0), equation.shown


def test_many_weak_effects_in_few_rows_fit_as_well_as_a_linear_model(user):
    random = np.random.default_rng(0)
    x = random.standard_normal((300, 12))
    y = x @ random.normal(0, 0.25, 12) + random.standard_normal(300)
    user.table({f"x{index}": column for index, column in enumerate(x.T)} | {"y": y})
    spec = 'use lgo\ndata "data.csv"\ninput *\ntarget y\nmodel m { search = gates; seeds = 1..4 }'
    fitted = user.run(spec)
    splits = [split(300, 0.2, seed) for seed in range(1, 5)]
    linear = [LinearRegression().fit(x[a], y[a]).score(x[b], y[b]) for a, b in splits]
    assert np.mean([run["test"]["r2"] for run in fitted.model["runs"]]) > np.mean(linear) - 0.02
    assert not fitted.equation["gates"]


@pytest.mark.parametrize(
    ("inputs", "target", "keys", "expected"),
    [
        ("input E in 0..1\ninput I in 0..1", " = 2 * E + I", "", "2 * E + I"),
        ("input x in 0..1", ": [kg] = 7 [kg] + 0 [kg] * x", "", "7 [kg]"),
        ("input x in 1..20", " = min(x, 8)", "operators = +, min", "min(x, 8)"),
        (
            "input T: [degC] in 0..9",
            " = (T - 0 [degC]) / 2 [K]",
            "",
            "0.5 [1/delta_degC] * (T - 0 [degC])",
        ),
        ("input x in 0..1\ninput ill: binary", " = 3 * ill + x", "", "x + 3 * ill"),
        (
            "input x in 0..1\ninput g in 80..120",
            " = 3 * x + 5 * sigmoid((g - 100) / 4)",
            "",
            "3 * x + 5 * lgo_hard(g, 0.25, 100)",
        ),
    ],
)
def test_a_plain_truth_is_written_plainly(user, inputs, target, keys, expected):
    assert search(user, inputs, target, keys).equation["shown"] == expected


def test_rows_on_the_cut_are_plainly_on_one_side(user):
    gcs = np.tile(np.arange(3, 16), 20)
    user.table({"gcs": gcs, "same": np.ones(260), "y": 2.0 * (gcs <= 8)})
    fitted = search(user, "input gcs\ninput same\nanchor gcs <= 8", "", data='"data.csv"')
    assert fitted.equation["text"] == "2 * (gcs < 8.5)"
    assert fitted.equation["gates"][0]["observed"] == [8, 9]
    assert fitted.model["audit"][0]["same_split"]
    assert "'same' never varies" in fitted.err


def test_only_the_listed_operators_are_used(user):
    inputs, target = "input x in 0..20", " = x * (x > 12.5)"
    assert not search(user, inputs, target, "operators = +, *", "grid(201)").equation["gates"]
    soft = search(user, inputs, target, "operators = +, lgo_soft", "grid(201)")
    assert soft.equation["text"] == "x * (x > 12.55)"


@pytest.mark.parametrize(
    ("operator", "call", "side"),
    [
        ("swing", "swing(x, 12 [s], 2 [s])", "above"),
        ("peak", "peak(x, 12 [s], 2 [s])", None),
        ("saturate", "saturate(x, 2 [1/s], 12 [s]) / 1 [s]", None),
    ],
)
def test_a_strangers_operator_is_searched_and_audited_as_ours_are(user, operator, call, side):
    inputs = "input x: [s] in 0..20\ninput decoy in 0..1\nanchor x > 0.2 [min]"
    keys, data = f"operators = {operator}", "random(400) { noise = 0.02 }"
    fitted = search(user, inputs, f" = 3 * {call}", keys, data, "--plugin", EXTRA)
    (gate,) = fitted.equation["gates"]
    assert (gate["threshold"], gate["side"]) == (pytest.approx(12, rel=0.01), side)
    assert fitted.model["audit"][0]["band"] == "green"


def test_max_size_holds_and_the_front_trades_size_for_fit(user):
    inputs = "\n".join(f"input {name} in 0..1" for name in "abc")
    fitted = search(user, inputs, " = 3 * (a > 0.5) + 2 * (b > 0.5) + (c > 0.5)", "max_size = 18")
    assert [gate["argument"] for gate in fitted.equation["gates"]] == ["a", "b"]
    assert [each["size"] for each in fitted.model["front"]] == [1, 5, 9, 13, 17]


def test_a_large_table_has_its_cut_placed_on_all_rows(user):
    inputs, data = "input x in 0..1\ninput z in 0..1", "random(40000)"
    (gate,) = search(user, inputs, " = z + (x > 0.3)", data=data).equation["gates"]
    assert gate["observed"][0] <= 0.3 < gate["observed"][1]


def test_no_choice_looks_at_a_held_out_row(user):
    random = np.random.default_rng(0)
    x, held_out = random.random(300), split(300, 0.2, 1)[1]
    y = (x > 0.6) + x + 0.1 * random.standard_normal(300)
    spec = 'use lgo\ndata "data.csv"\ninput x\ntarget y\nmodel m { search = gates; seeds = 1 }'
    user.table({"x": x, "y": y})
    before = user.run(spec).model["runs"][0]
    x[held_out] *= 50
    y[held_out] = 9 * random.random(60)
    user.table({"x": x, "y": y})
    after = user.run(spec).model["runs"][0]
    assert after["equation"] == before["equation"]
    assert after["test"] != before["test"]


@pytest.mark.parametrize("seed", [4, 7, 8])
def test_a_step_in_a_few_hundred_outcomes_is_not_blurred_into_a_curve(user, seed):
    random = np.random.default_rng(seed)
    first, second, *decoys = random.normal(size=(5, 400))
    x, z = np.exp(0.5 * first), 0.4 * first + 0.9 * second
    cut = np.quantile(x, random.uniform(0.2, 0.8))
    y = random.random(400) < 1 / (1 + np.exp(0.75 - 1.5 * (x > cut) - 0.5 * z))
    user.table({"x": x, "z": z, **dict(zip("abd", decoys, strict=True)), "y": 1 * y})
    (gate,) = search(user, "input *", ": binary", data='"data.csv"').equation["gates"]
    assert (gate["argument"], gate["threshold"]) == ("x", pytest.approx(cut, abs=0.06))


@pytest.mark.parametrize(
    ("gate", "shape", "cut"),
    [
        ("lgo_saturating", lambda x: x / (x + 6), 6),
        ("lgo_periodic", lambda x: (1 + np.cos(2 * np.pi * (x - 16) / 24)) / 2, 16),
    ],
)
@pytest.mark.parametrize("keys", ["formula = a + b * {}(t)", "search = gates; operators = *, {}"])
def test_a_saturating_or_periodic_gate_is_audited(user, gate, shape, cut, keys):
    random = np.random.default_rng(0)
    t = random.uniform(0, 72, 200)
    user.table({"t": t, "y": 3 + 5 * shape(t) + random.normal(0, 0.1, 200)})
    fitted = user.run(
        f"""
        use lgo
        data "data.csv"
        input t: [h]
        target y
        param a
        param b
        anchor t > {60 * cut} [min]
        model m {{ {keys.format(gate)}; seeds = 1 }}
        """
    )
    ((low, high),) = (each["interval"] for each in fitted.equation["gates"])
    assert 0.8 * cut < low < cut < high < 1.2 * cut
    assert [row["band"] for row in fitted.model["audit"]] == ["green"]
