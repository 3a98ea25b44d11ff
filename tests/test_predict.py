"""`predict` gives a line for each row, and flags each that is in doubt."""

import csv
import io
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import lgo_dsl

TABLE = "age,dose,sex\n20.04,500,F\n50,1000,M\n89.96,2000,M\n"
SPEC = """
    data "data.csv" {{ missing = {missing} }}
    input age {span}
    input dose
    input female: binary from "sex" {{ positive = "F" }}
    target y = age
    model m {{ formula = {formula}; seeds = 1; test = 0 }}
"""


def fit(user, formula="age + dose + female", missing="drop", span=""):
    user.write("data.csv", TABLE)
    return user.run(SPEC.format(formula=formula, missing=missing, span=span))


def lines(user, fitted, *rows):
    table = user.write("new.csv", "\n".join(["age,dose,sex", *rows, ""]))
    return list(csv.reader(io.StringIO(user.output("predict", fitted.folder, table))))[1:]


def test_an_empty_row_keeps_its_line(user):
    assert lines(user, fit(user), "30,1000,M", ",,", "70,1000,M", ",,") == [
        ["1030.0", ""],
        ["", "missing age"],
        ["1070.0", ""],
        ["", "missing age"],
    ]


def test_a_value_outside_the_fitted_range_or_filled_in_is_flagged(user):
    fitted = fit(user, missing="median")
    assert lines(user, fitted, "20.04,500,F", "89.96,2000,M")[0][1] == ""
    assert lines(user, fitted, "490,1000,M", ",,", "19,,F") == [
        ["1490.0", "outside the fitted range of age (20 to 90)"],
        ["1050.0", "filled in age; filled in dose; filled in sex"],
        ["1020.0", "outside the fitted range of age (20 to 90); filled in dose"],
    ]
    warned = user.command("predict", fitted.folder, "new.csv").err
    assert "a doubtful prediction for 2 rows: filled in dose" in warned
    assert (
        "89.96" not in (fitted.folder / "result.json").read_text("utf-8").partition('"schema"')[2]
    )


def test_a_declared_range_takes_the_place_of_the_rows(user):
    flags = [flag for _, flag in lines(user, fit(user, span="in 0..110"), "5,500,F", "111,500,F")]
    assert flags == ["", "outside the fitted range of age (0 to 110)"]


@pytest.mark.parametrize("missing", ["drop", "median"])
@pytest.mark.parametrize("others", [[], ["30,1000,F"], ["30,1000,F", "30,1000,m"]])
def test_a_label_that_the_fit_never_saw_is_no_zero(user, missing, others):
    found = lines(user, fit(user, missing=missing), "30,1000,X", *others)
    assert found == [["", "unseen label in sex"], ["1031.0", ""], ["1030.0", ""]][: len(found)]


def test_the_jax_function_knows_both_codes_of_a_binary_input(user):
    spec = 'data "-"\ninput sex: binary { positive = "2" }\ntarget y\nmodel m { formula = sex }'
    model = lgo_dsl.run(spec, {"sex": [1, 2, 2], "y": [0, 1, 1]}, seeds=1, test=0)["m"]
    for compute in model.predict, model.jax():
        np.testing.assert_array_equal(compute({"sex": jnp.array([1, 2, 9])}), [0, 1, np.nan])


@pytest.mark.parametrize("formula", ["1^age", "age^0", "1^log(age)", "(dose / 1000)^age"])
def test_a_power_hides_no_gap(user, formula):
    assert lines(user, fit(user, formula), ",1000,F") == [["", "missing age"]]


def test_out_writes_what_would_be_printed_and_spares_what_is_read(user):
    folder = fit(user, "age * 1 [µm] / 1 [m]").folder
    Path("made").touch(0o600)
    for command in (
        ["predict", folder, "data.csv"],
        ["export", folder, "--format", "rules"],
        ["init", "data.csv", "--target", "age", "--force"],
    ):
        assert user.output(*command, "--out", "made") == ""
        assert Path("made").read_bytes() == user.output(*command).encode()
        assert Path("made").stat().st_mode & 0o077 == 0
        read = folder / "result.json" if command[0] == "export" else Path("data.csv")
        before, refused = read.read_bytes(), user.command(*command, "--out", read)
        assert (refused.status, read.read_bytes()) == (2, before)
        assert "cannot write" in user.command(*command, "--out", "absent/made").err


def test_a_starter_spec_runs_from_any_folder_and_replaces_no_edited_one(user):
    user.table({"x": np.arange(9.0) / 7, "y": np.arange(9.0) ** 2})
    Path("specs").mkdir()
    command = "init", "data.csv", "--target", "y", "--out", "specs/first.lgo"
    user.output(*command)
    user.output("check", "specs/first.lgo")
    assert "--force overwrites it" in user.command(*command).err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_gets_a_message(user):
    command = [sys.executable, "-m", "lgo_dsl", "predict", fit(user).folder, "data.csv"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr == "error: cannot write the output: No space left on device\n"
