"""Workbooks, Parquet, SAS transport and data frames, against the clean table."""

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from lgo_dsl.data.table import from_columns
from lgo_dsl.errors import InputError
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.loading.reading import open_spec, read_rows

SPEC = """
data "{file}" {{ {keys} }}
input x: [%]
input kind: category
input ill: binary
target y
model m {{ formula = x + (kind == "café") + ill; test = 0; seeds = 1 }}
"""
FRAME = pd.DataFrame(
    {
        "x": [0.1 + 0.2, 0, np.nan, 1234.567, -1e-30],
        "kind": ["café", "b", "b", "CAFÉ ", "2"],
        "ill": [1, 0, 1, 1, 0],
        "y": [1, 2, 3, 4, 5],
    }
)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def read(user, file, keys="", data=None):
    path = user.folder / user.write("spec.lgo", SPEC.format(file=file, keys=keys))
    dataset, notices = read_rows(*open_spec(path, Plugins(), data))
    columns = {name: values.tolist() for name, values in dataset.columns.items()}
    return columns | {"y": dataset.target.tolist()}, " ".join(each.message for each in notices)


WRITERS = {
    "csv": lambda path: FRAME.to_csv(path, sep=";", decimal=","),
    "parquet": FRAME.astype({"kind": "category", "ill": bool}).set_axis(list("abcde")).to_parquet,
    "xpt": lambda path: pyreadstat.write_xport(FRAME, path, file_format_version=5),
    "xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_rows_to_run_and_predict(user, kind):
    WRITERS[kind](file := f"table.{kind}")
    columns, _ = read(user, file)
    first = 0.3 if kind == "xlsx" else 0.1 + 0.2  # Its writer keeps 16 digits.
    assert columns == {
        "x": [first, 0, 1234.567, -1e-30],
        "kind": ["café", "b", "café", "2"],
        "ill": [1, 0, 1, 0],
        "y": [1, 2, 4, 5],
    }
    fitted = user.run(SPEC.format(file=file, keys=""))
    np.testing.assert_allclose(user.predict(fitted, file), [2.003, 0, np.nan, 14.34567, -1e-32])


@pytest.mark.parametrize("kind", ["parquet", "xpt", "xlsx"])
def test_a_file_that_is_cut_short_is_refused(user, kind):
    WRITERS[kind](path := user.folder / f"table.{kind}")
    path.write_bytes(path.read_bytes()[:-50])
    assert f"table.{kind}" in user.refusal(SPEC.format(file=path.name, keys=""))


def test_a_frame_may_hold_any_kind_of_column(user):
    frame = FRAME.astype({"y": "Int64", "ill": "boolean"}).assign(
        x=[1.5, "2.5", None, -999, np.float32(4)],
        kind=pd.Categorical(FRAME.kind),
        notes=[[1], [], [2], [3], [4]],
        day=pd.date_range("2020", periods=5),
    )
    columns, _ = read(user, "-", "missing_values = -999", from_columns("the data", frame))
    assert columns == {
        "x": [1.5, 2.5, 4],
        "kind": ["café", "b", "2"],
        "ill": [1, 0, 0],
        "y": [1, 2, 5],
    }
    with pytest.raises(InputError, match="the data, row 1: 'inf' in column 'x'"):
        read(user, "-", data=from_columns("the data", FRAME.assign(x=[1, np.inf, 1, 1, 1])))
    with pytest.raises(InputError, match=r"'1 day.*' in column 'x'"):
        read(user, "-", data=from_columns("the data", FRAME.assign(x=pd.Timedelta(days=1))))


HEADER = ["x", "kind", "ill", "y"]
ROWS = [HEADER, [1.5, "café", True, 1], [2, "b", False, 2]]


def test_the_sheet_is_the_one_with_the_headers_or_the_one_named(user):
    later = [HEADER, [7, "café", 1, 1], [8, "b", 0, 2]]
    workbook(About=[["Read", "me"]], March=ROWS, April=later).save("t.xlsx")
    columns, warning = read(user, "t.xlsx")
    assert columns["x"] == [1.5, 2]
    assert "only 'March' is read; choose with sheet =" in warning
    for key in ('sheet = "april"', "sheet = 3"):
        columns, warning = read(user, "t.xlsx", key)
        assert (columns["x"], warning) == ([7, 8], "")
    refusal = user.refusal(SPEC.format(file="t.xlsx", keys='sheet = "May"'))
    assert "no sheet 'May'; its sheets are: About, March, April" in refusal
    fitted = user.run(SPEC.format(file="t.xlsx", keys='sheet = "April"'))
    workbook(New=ROWS).save("new.xlsx")
    assert user.predict(fitted, "t.xlsx") == pytest.approx([2.07, 0.08])
    assert user.predict(fitted, "t.xlsx", "--sheet", "March") == pytest.approx([2.015, 0.02])
    assert user.predict(fitted, "new.xlsx") == pytest.approx([2.015, 0.02])


def test_a_cell_is_read_as_the_workbook_shows_it(user):
    book = workbook(S=[*ROWS, [0.07, "b", 0, 0.07], [3, "b", 0]])
    book["S"]["A4"].number_format = book["S"]["D4"].number_format = "0%"
    book.save("t.xlsx")
    columns, _ = read(user, "t.xlsx", 'decimal = ","')
    assert (columns["x"], columns["y"]) == ([1.5, 2, 7], [1, 2, 0.07])
    book["S"]["A3"] = "#DIV/0!"
    book.save("t.xlsx")
    refusal = user.refusal(SPEC.format(file="t.xlsx", keys=""))
    assert "t.xlsx, sheet 'S', row 3: '#DIV/0!' in column 'x'" in refusal
