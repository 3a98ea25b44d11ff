"""Workbooks, Parquet, SAS transport and data frames, against the clean table."""

from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import xlwt
from odf import opendocument
from odf import table as odf_table

from lgo_dsl.data.table import from_columns, read_table
from lgo_dsl.errors import InputError
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.spec import Column, Dialect
from lgo_dsl.workflow.loading.reading import open_spec, read_columns, read_rows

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


def save_xls(path, rows, merges=(), form="General"):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S", cell_overwrite_ok=True)
    for merge in merges:
        sheet.merge(*merge)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, xlwt.easyxf(num_format_str=form))
    book.save(path)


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
    "ods": lambda path: FRAME.to_excel(path, startrow=2, startcol=1),
    "xls": lambda path: save_xls(path, [list(FRAME), *FRAME.replace(np.nan, None).values]),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "dta": lambda path: FRAME.to_stata(path, version=118),
    "old.dta": lambda path: FRAME.to_stata(path, version=114),
    "feather": FRAME.to_feather,
    "csv.gz": FRAME.to_csv,
    "csv.zip": FRAME.to_csv,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_rows_to_run_and_predict(user, kind):
    WRITERS[kind](file := f"table.{kind}")
    columns, _ = read(user, file, "missing = drop")
    first = 0.3 if kind == "xlsx" else 0.1 + 0.2  # Its writer keeps 16 digits.
    assert columns == {
        "x": [first, 0, 1234.567, -1e-30],
        "kind": ["café", "b", "café", "2"],
        "ill": [1, 0, 1, 0],
        "y": [1, 2, 4, 5],
    }
    fitted = user.run(SPEC.format(file=file, keys=""))
    np.testing.assert_allclose(user.predict(fitted, file), [2.003, 0, np.nan, 14.34567, -1e-32])


@pytest.mark.parametrize("kind", ["parquet", "xpt", "xlsx", "ods", "sav", "csv.gz"])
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
    keys = "missing = drop; missing_values = -999"
    columns, _ = read(user, "-", keys, from_columns("the data", frame))
    assert columns == {
        "x": [1.5, 2.5, 4],
        "kind": ["café", "b", "2"],
        "ill": [1, 0, 0],
        "y": [1, 2, 5],
    }
    with pytest.raises(InputError, match="the data, row 1: 'inf' in column 'x'"):
        read(user, "-", data=from_columns("the data", FRAME.assign(x=[1, np.inf, 1, 1, 1])))
    with pytest.raises(InputError, match=r"'1 day.*' in column 'x'"):
        read(user, "-", data=from_columns("the data", FRAME.assign(x=np.timedelta64(86_400, "s"))))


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


def columns_of(table, *columns, known=None, **keys):
    read = read_columns(table, Dialect(**keys), columns, known or {})
    return [each.tolist() for each in read.values()]


def number(header):
    return Column(header, header=header)


def category(header):
    return Column(header, kind="category", header=header)


@pytest.mark.parametrize("kind", ["xlsx", "ods", "xls"])
def test_merged_cells_are_read_as_the_eye_reads_them(tmp_path, kind):
    rows = [
        ["Arm", "Before", None, "After", None, "Age"],
        [None, "SBP", "DBP", "SBP", "HR", None],
        ["drug", 120, 80, 110, 60, 51],
        [None, 131, 85, 117, 72, 64],
        ["none", 140, 91, 142, 66, 47],
        [None, 125, 77, 121, 81, 70],
    ]
    merges = [(0, 1, 0, 0), (0, 0, 1, 2), (0, 0, 3, 4), (0, 1, 5, 5), (2, 3, 0, 0), (4, 5, 0, 0)]
    save = {"xlsx": save_xlsx, "ods": save_ods, "xls": save_xls}[kind]
    save(path := tmp_path / f"t.{kind}", rows, merges)
    wanted = [category("Arm"), *map(number, ["After SBP", "DBP", "Before DBP", "Age"])]
    for headers in (["Age"], ["After SBP"]):
        assert columns_of(read_table(path, Dialect(), headers), *wanted) == [
            ["drug", "drug", "none", "none"],
            [110, 117, 142, 121],
            [80, 85, 91, 77],
            [80, 85, 91, 77],
            [51, 64, 47, 70],
        ]
    with pytest.raises(InputError, match="write 'Before SBP' or 'After SBP'"):
        read_table(path, Dialect(), ["SBP"]).find("SBP")


def save_xlsx(path, rows, merges):
    book = workbook(S=rows)
    for top, bottom, left, right in merges:
        book["S"].merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(path)


def save_ods(path, rows, merges=(), kind="float"):
    document, sheet = opendocument.OpenDocumentSpreadsheet(), odf_table.Table(name="S")
    spans = {
        (top, left): {
            "numberrowsspanned": bottom - top + 1,
            "numbercolumnsspanned": right - left + 1,
        }
        for top, bottom, left, right in merges
    }
    for row, values in enumerate(rows):
        sheet.addElement(cells := odf_table.TableRow())
        for column, value in enumerate(values):
            held = (
                {"valuetype": "string", "stringvalue": value}
                if isinstance(value, str)
                else {"valuetype": kind, "value": value}
            )
            cell = (
                odf_table.TableCell(**held, **spans.get((row, column), {}))
                if value
                else odf_table.CoveredTableCell()
            )
            cells.addElement(cell)
    document.spreadsheet.addElement(sheet)
    document.save(path)


def test_a_percentage_in_another_kind_of_workbook_is_as_it_is_shown(user):
    rows = [HEADER, [0.37, "café", "yes", 0.5], [0.07, "b", "no", 0.25]]
    save_ods("t.ods", rows, kind="percentage")
    save_xls("t.xls", rows, form="0%")
    for columns, _ in (read(user, "t.ods"), read(user, "t.xls")):
        assert (columns["x"], columns["y"]) == ([37, 7], [0.5, 0.25])


def test_value_labels_and_missing_codes_of_spss(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 2], "ill": [1, 2, 1], "age": [30, 999, 41]})
    labels = {"sex": {1: "man", 2: "woman"}, "ill": {1: "Yes", 2: "No"}}
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "t.sav",
        variable_value_labels=labels,
        missing_ranges={"age": [999]},
    )
    table, ill = read_table(path, Dialect(), []), Column("ill", kind="binary", header="ill")
    assert columns_of(table, category("sex"), ill) == [["man", "woman", "woman"], [1, 0, 1]]
    assert columns_of(table, category("sex"), known={"sex": ["2"]}) == [["1", "2", "2"]]
    np.testing.assert_equal(
        columns_of(table, number("sex"), number("age")), [[1, 2, 2], [30, np.nan, 41]]
    )


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_of_two_members_gives_the_chosen_one(tmp_path, version):
    def member(name, **columns):
        frame = pd.DataFrame(columns)
        pyreadstat.write_xport(frame, path, table_name=name, file_format_version=version)
        return path.read_bytes()

    path = tmp_path / "t.xpt"
    path.write_bytes(member("DM", x=[1.0, 2], age=[3.0, 4]) + member("LB", x=[7.0, 8, 9])[240:])
    assert columns_of(read_table(path, Dialect(), ["age"]), number("x")) == [[1, 2]]
    assert columns_of(read_table(path, Dialect(sheet="lb"), ["x"]), number("x")) == [[7, 8, 9]]
    assert "only 'DM' is read" in read_table(path, Dialect(), ["x"]).notices[0].message


@pytest.mark.parametrize("kind", ["float32", "float16"])
def test_a_narrow_float_is_the_decimal_that_it_was_written_as(tmp_path, kind):
    frame = pd.DataFrame({"cr": np.array([1.2, -99.9, 0.1, np.nan], kind)})
    frame.to_parquet(tmp_path / "t.parquet")
    for table in (read_table(tmp_path / "t.parquet", Dialect(), []), from_columns("f", frame)):
        read = columns_of(table, number("cr"), missing_values=("-99.9",))
        np.testing.assert_equal(read, [[1.2, np.nan, 0.1, np.nan]])


NUMBERS = [
    *(
        pd.Series([1, None, 2], dtype=each)
        for each in ("Int8", "Float32", "int64[pyarrow]", "Sparse[float]")
    ),
    pd.Series([1, None, 2], dtype="category"),
    pd.Series([Decimal(1), None, Decimal(2)]),
    *(
        pl.Series([1, None, 2]).cast(each)
        for each in (pl.Int128, pl.Decimal(9, 2), pl.String, pl.Float32)
    ),
    pl.Series(["1", None, "2"], dtype=pl.Categorical),
    pl.Series(["1", None, "2"], dtype=pl.Enum(["2", "1"])),
    pl.Series([1, None, 2], dtype=pl.Object),
    pa.array(["1", None, "2"], pa.string_view()),
    pa.array([b"1", None, b"2"]),
    pa.RunEndEncodedArray.from_arrays([1, 2, 3], pa.array([1.0, None, 2.0])),
]
OTHERS = [
    pd.cut(pd.Series([1, None, 9]), [0, 5, 10]),
    pd.Series([pd.Interval(0, 1), None, pd.Interval(1, 2)], dtype="interval"),
    pd.Series(["2020-01", None, "2020-02"], dtype="period[M]"),
    pd.Series(["2020-01-01", None, "2021-01-01"], dtype="datetime64[ns, Asia/Tokyo]"),
    pd.Series([1j, None, 2j]),
    pd.Series([{"a": 1}, None, {"b"}]),
    pd.Series(["a\ud800", None, "b"], dtype=object),
    *(
        make([first, None, second])
        for make in (pl.Series, pa.array, pd.Series, list)
        for first, second in [
            ([1, 3], [2]),
            ({"a": 1}, {"a": 2}),
            (b"\xff", b"\xfe"),
            (time(1), time(2)),
            (timedelta(1), timedelta(2)),
            (date(2020, 1, 1), date(2020, 1, 2)),
        ]
    ),
    pa.array([(1, 2, 3), None, (2, 2, 3)], pa.month_day_nano_interval()),
    pa.array([[("a", 1)], None, [("b", 1)]], pa.map_(pa.string(), pa.int8())),
    pa.array([1, None, 2], pa.duration("ns")),
]


@pytest.mark.parametrize("values", NUMBERS)
def test_each_type_of_number_is_read(values):
    frame = pl.DataFrame({"x": values}) if isinstance(values, pl.Series) else {"x": values}
    np.testing.assert_equal(columns_of(from_columns("f", frame), number("x")), [[1, np.nan, 2]])


@pytest.mark.parametrize("values", OTHERS)
def test_any_other_type_is_a_category_and_is_refused_by_name_as_a_number(values):
    table = from_columns("f", {"x": values})
    ((first, gap, last),) = columns_of(table, category("x"))
    assert (gap, len({first, gap, last})) == ("", 3)
    with pytest.raises(InputError, match=r"row 0: .* in column 'x'"):
        columns_of(table, number("x"))


def test_a_sas_data_set():
    """pyreadstat cannot write one, so this was converted from Stata's format by ReadStat."""
    table = read_table(Path(__file__).with_name("table.sas7bdat.gz"), Dialect(), ["x"])
    read = columns_of(table, number("x"), category("kind"))
    np.testing.assert_equal(read, [[1.5, 0, np.nan], ["café", "b", "b"]])
