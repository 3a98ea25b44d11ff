"""Dates, codes for a missing value, limits of detection, rows of totals, and encodings."""

import numpy as np
import pandas as pd
import pytest

from lgo_dsl.data.summaries import summary_rows
from lgo_dsl.data.table import from_columns, read_table
from lgo_dsl.spec import Dialect


def spec(inputs, keys="", file="data.csv"):
    return f'data "{file}" {{ {keys} }}\n{inputs}\ntarget y\nmodel m {{ }}'


def read(user, cells, declaration, keys=""):
    user.table({"t": cells, "y": np.arange(len(cells)) % 7})
    return user.rows(spec(declaration, keys))[0].columns["t"].tolist()


DAYS = pd.to_datetime(["2020-01-03 00:00", "2020-03-01 18:00", "2021-01-13 06:00"])


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d%b%Y"],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p"])
def test_dates_count_from_the_earliest(user, form, clock):
    expected = [0, 58.75, 376.25] if clock else [0, 58, 376]
    assert read(user, list(DAYS.strftime(form + clock)), "input t: [day]") == expected


@pytest.mark.parametrize(
    ("cells", "declaration", "expected"),
    [
        (["2020-03-29T00:00+01:00", "2020-03-29T04:00+02:00"], "input t: [h]", [0, 3]),
        ([20200131, 20200201], "input t: [day]", [0, 1]),
        (["2020-01", "2020-03"], "input *", [0, 60]),
        (["2020-01-08", "2020-01-15"], 'input t: [week] { origin = "2020-01-01" }', [1, 2]),
        (["08:30", "1:15 PM", "1 days 02:00:00"], "input t: [h]", [8.5, 13.25, 26]),
        (["0:04:35", "4:35.5"], "input t: [s]", [275, 275.5]),
        (["($1,200.50)", "-$3", "$-4", "5"], "input t", [-1200.5, -3, -4, 5]),
        (["12 mg", "0.5 g", "7mg"], "input *", [12, 500, 7]),
        (["12 mg", "5 mg"], "input t", [12, 5]),
        (["37 °C", "212 °F"], "input t: [degC]", [37, 100]),
        ([f"{each}.5 mg" for each in range(40)], "input *", [each + 0.5 for each in range(40)]),
        (["７４．５", "3,000"], "input t", [74.5, 3000]),
        (["03.01.2020", "01.02.2020"], "input *", [0, 29]),
        (["1A", "2A", "3A"], "input *", ["1A", "2A", "3A"]),
        (["<=20", "20-50", ">50"] * 3, "input *", ["<=20", "20-50", ">50"] * 3),
        (["<6m", ">6m"] * 3, "input *", ["<6m", ">6m"] * 3),
    ],
)
def test_what_cells_mean(user, cells, declaration, expected):
    assert read(user, cells, declaration) == expected


@pytest.mark.parametrize(
    ("cells", "unit", "parts"),
    [
        (["01/01/2021", "03/04/2021"], "day", ["data.csv:3: '03/04/2021'", "dates = dmy or"]),
        (["20-01-03", "21-02-04"], "day", ["dates = dmy or dates = ymd"]),
        (["13/01/2021", "14/01/2021", "01/13/2021"], "day", ["data.csv:4", "another order"]),
        (["2021-01-01", "2021-01-02", "2021-02-30"], "day", ["data.csv:4", "is no date"]),
        (["4:35", "5:10"], "min", ["data.csv:2", "hours or minutes"]),
    ],
)
def test_a_doubtful_date_is_refused(user, cells, unit, parts):
    user.table({"t": cells, "y": range(len(cells))})
    message = user.refusal(spec(f"input t: [{unit}]"))
    assert all(part in message for part in parts), message


def test_a_spreadsheets_serial_numbers_under_a_dates_header(user):
    user.table({"Visit date": [43831, 43832.5], "y": [1, 2]})
    declaration = 'input t: [h] from "Visit date" { origin = "2020-01-01" }'
    assert user.rows(spec(declaration))[0].columns["t"].tolist() == [0, 36]


def test_the_order_of_a_date_can_be_stated(user):
    cells = ["01/01/2021", "03/04/2021"]
    read_as = [read(user, cells, "input t: [day]", f"dates = {each}") for each in ("dmy", "mdy")]
    assert read_as == [[0, 92], [0, 62]]


@pytest.mark.parametrize("kind", ["xlsx", "ods", "parquet", "dta"])
def test_stored_dates_share_an_origin_so_that_their_difference_is_a_duration(user, kind):
    frame = pd.DataFrame(
        {"came": DAYS, "left": DAYS + pd.to_timedelta([2, 5, 1], "D"), "y": [1, 2, 4]}
    )
    {"parquet": frame.to_parquet, "dta": frame.to_stata}.get(kind, frame.to_excel)(f"t.{kind}")
    inputs = "input came: [h]\ninput left: [day]\nlet stay: [day] = left - came"
    columns = user.rows(spec(inputs, file=f"t.{kind}"))[0].columns
    assert columns["stay"] == pytest.approx([2, 5, 1])


def test_a_saved_run_reads_new_dates_from_its_own_origin_and_in_its_own_order(user):
    user.table({"Date": ["13/01/2020", "20/01/2020"], "y": [0, 7]})
    fitted = user.run(
        'data "data.csv"\ninput t: [day] from "Date"\ntarget y: [day]\n'
        "model m { formula = t; test = 0; seeds = 1 }"
    )
    user.table({"Date": ["01/02/2020", "2020-01-12"]}, "new.csv")
    assert user.predict(fitted, "new.csv").tolist() == [19, -1]


@pytest.mark.parametrize(
    ("reading", "expected"), [("half", [0.25, 2, 90]), ("limit", [0.5, 2, 90]), ("missing", [2, 3])]
)
def test_a_limit_of_detection_is_read_as_the_spec_says(user, reading, expected):
    keys = f"detection_limit = {reading}; missing = drop"
    assert read(user, ["<0.5", "2", "> 90", "3"], "input t", keys)[:3] == expected


RANDOM = np.random.default_rng(0)
BMI = RANDOM.uniform(15, 40, 300).round(1)


@pytest.mark.parametrize("code", [-999, 9999, 99, -99.9, -1])
def test_a_code_for_missing_stops_the_run_until_a_line_settles_it(user, code):
    cells = np.where(np.arange(300) % 15 == 3, code, BMI)
    user.table({"t": cells, "y": RANDOM.normal(size=300)})
    message = user.refusal(spec("input t"))
    assert f"data.csv:5: {code} in column 't'" in message
    assert f"missing_values = {code}\n" in message
    assert f"real_values = {code}\n" in message
    assert read(user, cells, "input t", f"real_values = {code}") == cells.tolist()
    for keys in (f"missing_values = {code}; missing = drop", "where = t > 0 and t < 50"):
        assert read(user, cells, "input t", keys) == cells[cells != code].tolist()


@pytest.mark.parametrize(
    "cells", [np.arange(100), np.arange(-1, 30), np.arange(60) % 3 - 1, np.arange(99, 1000, 9)]
)
def test_a_nine_among_its_neighbours_is_a_number(user, cells):
    assert read(user, np.repeat(cells, 3), "input t") == np.repeat(cells, 3).tolist()


@pytest.mark.parametrize("header", ["Cr (μmol/L)", "Δt", "Größe", "α", "体重", "Ψ²"])
def test_valid_utf8_is_utf8_however_short(user, header):
    user.table({header: [1, 2], "y": [3, 5]})
    assert user.rows(spec(f"input `{header}`"))[0].columns[header].tolist() == [1, 2]


FRAME = pd.DataFrame(
    {"ward": np.repeat(list("abc"), 10), "x": BMI[:30], "y": RANDOM.integers(5, 90, 30)}
)
SUM, MEAN = FRAME[["x", "y"]].sum().round(1), FRAME[["x", "y"]].mean().round(2)
PARTS = FRAME.groupby("ward").sum().round(1).to_numpy()


@pytest.mark.parametrize(
    "added",
    [
        {30: ["Total", *SUM]},
        {30: ["", *SUM]},
        {0: ["Yhteensä", *SUM]},
        {12: ["a", *SUM]},
        {12: ["All wards", *MEAN]},
        {30: ["", *MEAN]},
        {30: ["", "Total:", SUM.y]},
        {30: ["All", MEAN.x, SUM.y]},
        {30: ["Sum", *SUM], 31: ["Ø", *MEAN], 32: ["SD", 7.1, 24.2]},
        {0: ["", *SUM], 1: ["", *MEAN]},
        {
            10: ["a Total", *PARTS[0]],
            21: ["b Total", *PARTS[1]],
            32: ["c Total", *PARTS[2]],
            33: ["Grand Total", *SUM],
        },
        {10: ["a", *PARTS[0]], 21: ["b", *PARTS[1]], 32: ["c", *PARTS[2]], 33: ["", *SUM]},
    ],
)
def test_rows_of_totals_and_means_are_left_out_and_named(user, added):
    rows = FRAME.to_numpy().tolist()
    for place, row in added.items():
        rows.insert(place, row)
    pd.DataFrame(rows, columns=list(FRAME)).to_csv("data.csv", index=False)
    dataset, told = user.rows(spec("input x"))
    assert dataset.target.tolist() == FRAME.y.tolist()
    assert all(f"data.csv:{place + 2}: " in told for place in added)
    kept = read_table(user.folder / "data.csv", Dialect(), ["x"], keep_empty=True)
    assert len(kept.lines) == len(rows)


def test_real_rows_are_not_taken_for_totals():
    grid, halves = np.linspace(1, 5, 9), (100 / 2.0 ** np.arange(12)).round(2)
    tables = [
        {"x": grid, "y": 2.5 * grid},
        {"x": np.repeat(grid, 9), "z": np.tile(grid, 9), "y": np.outer(grid, grid).ravel()},
        {"x": halves, "y": 3 * halves},
        {"x": [1, 2, 3, 6], "y": [2, 4, 6, 12]},
        {"knee": ["Total", "Partial"] * 15, "x": FRAME.x, "y": FRAME.y},
        {"smokes": ["Y", "Y", "N"], "x": [30, 50, 70]},
    ]
    for rows in (4, 8, 30, 300) * 25:
        tables.append(dict(enumerate(RANDOM.poisson(RANDOM.lognormal(1, 2, (3, 1)), (3, rows)))))
    assert [each for each in tables if summary_rows(from_columns("f", each).columns)] == []


def test_a_row_near_the_means_of_related_columns_is_kept():
    dose = np.r_[np.linspace(1.03, 9.38, 38).round(2), 5.2, 5.13]
    y = (2 * dose + 1 + np.resize([0.11, -0.07, -0.1, 0.13], 40)).round(2)
    y[38] = 11.4
    assert [np.delete(each, 38).mean().round(1) for each in (dose, y)] == [5.2, 11.4]
    assert summary_rows(from_columns("f", {"dose": dose, "y": y}).columns) == {}


def test_empty_rows_keep_their_places_when_asked(user):
    path = user.folder / user.write("data.csv", "a,b,c\n,,\n30,1000,N\n,,\n\n70,1000,N\n,,\n")
    lines = [list(read_table(path, Dialect(), ["a"], keep).lines) for keep in (True, False)]
    assert lines == [[2, 3, 4, 6, 7], [3, 6]]
