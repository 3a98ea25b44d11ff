import numpy as np
import pandas as pd
import pytest


def starter(user, table, target, *options):
    return user.output("init", table, "--target", target, *options)


def test_units_types_and_what_is_left_out(user):
    random, rows = np.random.default_rng(0), 40
    number = random.uniform(1, 2, rows).round(2)
    columns = {
        "PatientID": random.permutation(rows),
        "line": np.arange(rows),
        "Name": [f"name {each}" for each in range(rows)],
        "Seen": [f"2024-03-{each % 9 + 10}" for each in range(rows)],
        "Torque [Nm]": number,
        "Temperature(°C)": number,
        "Core temp (F)": number,
        "Score (a)": number,
        "Weight (day 7)": number,
        "Lipid": [f"{each}%" for each in number],
        "CRP": ["<0.5", *number[1:].astype(str)],
        "Rare": np.where(np.arange(rows) < 9, number, np.nan),
        "Smoker": random.choice(["Yes", "no"], rows),
        "Site": random.choice(["a", "b", "c"], rows),
        'x"\ntarget `z` # \\': number,
        "Outcome": random.choice(["relapse", "no relapse"], rows),
    }
    pd.DataFrame(columns).to_csv("data.csv", index=False)
    spec = starter(user, "data.csv", "outcome")
    assert [line for line in spec.splitlines() if line and line[0] != "#"] == [
        "use lgo",
        'data "data.csv"',
        'input Torque: [Nm] from "Torque [Nm]"',
        'input Temperature: [°C] from "Temperature(°C)"',
        'input Core_temp: [degF] from "Core temp (F)"',
        'input Score_a from "Score (a)"',
        'input Weight_day_7 from "Weight (day 7)"',
        "input Lipid: [%]",
        "input Smoker: binary",
        "input Site: category",
        r'input x_target_z from "x\" target `z` # \\"',
        'target Outcome: binary { positive = "relapse" }',
        "model fit { }",
    ]
    assert "# input CRP  # data.csv:3: '<0.5'" in spec
    assert "is in order: 40 rows" in user.output("check", user.write("spec.lgo", spec))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("x,y\n1,a\n2,b\n3,c\n", "has 3 labels"),
        ("x,y\n1,1\n2,<2\n3,5\n", "data.csv:3: '<2'"),
        ("x,z\n1,1\n2,2\n", "no column 'y'"),
        ("id,y\n1,3\n2,4\n3,5\n", "'id': an identifier"),
        ("x;y\n1,234;3\n2;4\n3;5\n", "decimal ="),
    ],
)
def test_a_table_that_gives_no_spec_is_refused(user, table, cause):
    outcome = user.command("init", user.write("data.csv", table), "--target", "y")
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_a_doubtful_decimal_mark_can_be_stated(user):
    spec = starter(user, user.write("data.csv", "x;y\n1,234;3\n2;4\n3;5\n"), "y", "--decimal", ",")
    assert 'data "data.csv" { decimal = "," }' in spec
    user.table({"x": [1, 2], "y": [1, 2]}, "clean.csv")
    fitted = user.run('data "clean.csv"\ninput x\ntarget y\nmodel m { formula = x; test = 0 }')
    assert user.predict(fitted, "data.csv", "--decimal", ",").tolist() == [1.234, 2, 3]


def fit_as_saved(user, shared, name, target, *keys):
    path = shared / "data" / "as-saved" / name
    settings = [word for key in ("seeds=1", "test=0", *keys) for word in ("--set", key)]
    fitted = user.run(starter(user, path, target), *settings)
    return fitted, path, user.predict(fitted, path)


def test_seouls_dew_point_is_magnuss(user, shared):
    fitted, path, predicted = fit_as_saved(
        user,
        shared,
        "SeoulBikeData.csv",
        "Dew point temperature(°C)",
        "search=laws",
        "inputs=Temperature,Humidity",
    )
    T, humidity = pd.read_csv(path, encoding="cp1252").iloc[:, 3:5].to_numpy().T
    T, humidity, predicted = (each[humidity > 0] for each in (T, humidity, predicted))
    gamma = np.log(humidity / 100) + 17.62 * T / (243.12 + T)
    assert fitted.result["rows"] == 8760
    assert np.sqrt(np.mean((predicted - 243.12 * gamma / (17.62 - gamma)) ** 2)) < 0.5


def test_algerias_fires_start_at_a_fuel_moisture_code_of_80(user, shared):
    name = "Algerian_forest_fires_dataset_UPDATE.csv"
    fitted, path, predicted = fit_as_saved(
        user, shared, name, "Classes", "search=gates", "inputs=FFMC"
    )
    rows = [line for line in path.read_text().splitlines() if line[:1].isdigit()]
    assert f"{name}:127: the header comes again" in fitted.err
    assert sum((predicted > 0.5) == ["not" not in row for row in rows]) >= 240
    assert any(
        g["argument"] == "FFMC" and 80 < g["threshold"] < 81 for g in fitted.equation["gates"]
    )


def test_the_power_plants_output_falls_with_temperature(user, shared):
    _, path, predicted = fit_as_saved(
        user, shared, "Folds5x2_pp.xlsx", "PE", "search=gates", "inputs=AT"
    )
    frame = pd.read_excel(path, engine="openpyxl")
    line = np.polyval(np.polyfit(frame.AT, frame.PE, 1), frame.AT)
    assert np.corrcoef(predicted, line)[0, 1] > 0.99
    assert np.mean((predicted - frame.PE) ** 2) <= np.mean((line - frame.PE) ** 2) + 1e-6


def test_nhanes_body_mass_index(user, shared):
    _, path, predicted = fit_as_saved(user, shared, "BMX_J.xpt", "BMXBMI", "search=laws")
    frame = pd.read_sas(path)
    np.testing.assert_allclose(predicted, frame.BMXWT / (frame.BMXHT / 100) ** 2, rtol=1e-4)


def test_rotterdams_identifiers_and_other_outcomes_are_left_out(user, shared):
    outcome = user.command("init", shared / "data/as-saved/rotterdam.csv", "--target", "recur")
    inputs = [
        line.split()[1].strip(":") for line in outcome.out.splitlines() if line[:5] == "input"
    ]
    assert " ".join(inputs) == "year age meno size grade nodes pgr er hormon chemo rtime"
    assert "input size: category" in outcome.out
    assert "\ntarget recur: survival { time = rtime }" in outcome.out
    assert "'dtime' is left out: it looks like a follow-up time" in outcome.err


def test_a_date_is_an_input_where_there_is_no_other(user):
    user.table({"Date": ["03.01.2020", "04.01.2020", "01.02.2020"], "y": [1, 2, 4]})
    assert user.rows(starter(user, "data.csv", "y"))[0].columns["Date"].tolist() == [0, 1, 29]
