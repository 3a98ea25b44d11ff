import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import pytest
from sklearn.model_selection import train_test_split

from lgo_dsl.data.splits import split
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.loading.reading import open_spec, read_rows

SPEC = """
data "data.csv" {{ {keys} }}
input weight: [kg] from "Größe"
input kind: category
target y
model m {{ formula = weight / 1 [kg] + (kind == "a"); test = 0; seeds = 1 }}
"""
CLEAN = "Größe,kind,y\n1.5,a,2.5\n2,b,2\n1234.25,a,1235.25\n"


def rows_of(user, content, keys=""):
    (user.folder / "data.csv").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    path = user.folder / user.write("spec.lgo", SPEC.format(keys=keys))
    dataset, notices = read_rows(*open_spec(path, Plugins()))
    columns = {name: values.tolist() for name, values in dataset.columns.items()}
    return columns | {"y": dataset.target.tolist()}, [notice.message for notice in notices]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " | "),
        CLEAN.replace("1234.25", '"1,234.25"'),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("Größe,kind,y", " GRÖSSE [kg] , Kind,Y"),
        "Ward 7, March,,\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1\u202f234"),
        CLEAN.replace("1234", "1'234").replace(",a,", ', "a",'),
        CLEAN.replace("Größe", '"Größe\n[kg]"'),
        CLEAN.replace(",a,", ", A ,"),
        CLEAN.replace(",", "   ").replace("\n", " \n  "),
        "Größe and y of each kind, in March\n# " + CLEAN.replace(",", " "),
        '"Größe" "kind" "y"\n"1" 1.5 "a" 2.5\n"7" 2 "b" 2\n"9" 1234.25 "a" 1235.25\n',
        "Größe\tkind\ty\n1\t1.5\ta\t2.5\n2\t2\tb\t2\n3\t1234.25\ta\t1235.25\n",
        "```csv\n" + CLEAN + "# checked\n```\n",
        CLEAN.replace("y\n", "y\nkg,,-\n"),
        CLEAN.replace("y\n", "y\n(kg),text,[m/s]\n"),
        CLEAN.replace("Größe,kind,y", "Sample,,y\nGröße,kind,"),
        CLEAN.replace("1.5,", "1500 g,").replace("\n2,", "\n2kg,"),
        CLEAN.replace(",2.5", ",$2.50").replace("1235.25", '"$1,235.25"'),
        "Größe;kind;y\n1,5;a;2,50 €\n2;b;2,00 €\n1234,25;a;1.235,25\u00a0€\n",
        gzip.compress(CLEAN.encode("cp1252"), mtime=0),
        bz2.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode()),
        '"y","Größe","kind"\n"2,5","1,5","a"\n2,2,b\n"1235,25","1234,25",a',
    ],
)
def test_a_table_as_people_save_it_is_the_clean_table(content, user):
    expected = {"weight": [1.5, 2, 1234.25], "kind": ["a", "b", "a"], "y": [2.5, 2, 1235.25]}
    assert rows_of(user, content) == (expected, [])


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (CLEAN + "inf,a,1\n<0.5,a,1\n", ["data.csv:5: 'inf'", "data.csv:6: '<0.5'", "'Größe'"]),
        (CLEAN + "1_000,a,1\n", ["data.csv:5: '1_000'"]),
        (CLEAN + "1,5,a,1\n", ["data.csv:5", "4 cells"]),
        (CLEAN + "1,a\n", ["data.csv:5", "2 cells"]),
        (CLEAN + '1,"a,1\n2,b,2\n3,b",2\n', ["data.csv:5", "quote"]),
        (CLEAN + "y,kind,Größe\n1,a,2\n", ["data.csv:5: 'y'"]),
        ('Größe,kind,y\n"1,234",a,1\n2,b,2\n', ["data.csv:2", "decimal ="]),
        ("Größe;kind;y\n1.234;a;1\n2;b;2\n", ["data.csv:2", "decimal ="]),
        ("Größe;kind;y\n1.234;a;1,5\n2;b;2\n", ["data.csv:2", "decimal ="]),
        (CLEAN.replace("kind", "knid"), ["spec.lgo:3:7", "no column 'kind'", "'knid'"]),
        (CLEAN.replace("Größe", "Größe [lb]"), ["spec.lgo:2", "[lb]", "[kg]"]),
        (CLEAN.replace("Größe", "Größe [mmol/L]"), ["spec.lgo:2", "[mmol/L]"]),
        (CLEAN + "37%,a,1\n", ["data.csv:5: '37%'", "[%]"]),
        (CLEAN.replace("y\n", "y\nlb,,\n"), ["spec.lgo:2", "[lb]", "[kg]"]),
        (CLEAN + "3 mL,a,1\n", ["data.csv:5: '3 mL'", "[kg]"]),
        (CLEAN + "3,a,1 mg\n", ["data.csv:5: '1 mg'", "declare the column's unit"]),
        (CLEAN + "3,a,$1\n3,a,1 €\n", ["data.csv:6: '1 €'", "another currency"]),
        (CLEAN + "<0.5,a,1\n", ["data.csv:5: '<0.5'", "detection_limit = half"]),
        (CLEAN + "3,a,2020-01-03\n", ["data.csv:5", "a unit of time"]),
        ("Größe,kind,y\n1,5,a,1\n2,5,b,2\n", ["data.csv:2", "4 cells"]),
        (CLEAN + "1,a\0,2\n", ["data.csv:5", "NUL"]),
        ("Größe,kind,y,y\n1,a,1,2\n2,b,1,2\n", ["columns 3 and 4"]),
        (CLEAN.replace(",a,", ",A1,"), ["spec.lgo:5", "no row has the label 'a'"]),
        ("Größe,kind,y\n", ["spec.lgo:1", "there are 0"]),
        ("", ["holds no table"]),
        ("PK\x03\x04\0\0", ["as an .xlsx workbook"]),
    ],
)
def test_a_fault_in_a_table_is_named_with_its_place(content, parts, user):
    (user.folder / "data.csv").write_text(content, "utf-8")
    message = user.refusal(SPEC.format(keys=""))
    assert all(part in message for part in parts), message


@pytest.mark.parametrize(
    ("content", "weights", "warning"),
    [
        (CLEAN + "\nWard 8\n" + CLEAN, [1.5, 2, 1234.25] * 2, "data.csv:7: the header comes again"),
        (CLEAN + ",,\nSource: us,,\n", [1.5, 2, 1234.25], "data.csv:6: 'Source: us' is passed"),
        (CLEAN + "1237.75,Total,1239.75\n", [1.5, 2, 1234.25], "data.csv:5: the row 'Total'"),
        (CLEAN + "3,a.,1\n", [1.5, 2, 1234.25, 3], "'a' and 'a.' are read as different labels"),
    ],
)
def test_what_is_odd_in_a_table_is_told(content, weights, warning, user):
    columns, (message,) = rows_of(user, content)
    assert (columns["weight"], warning in message) == (weights, True)


@pytest.mark.parametrize(
    ("header", "unit", "agrees"),
    [
        ("Glucose (mmol/L)", "mg/dL", False),
        ("Weight (kg)", "m", False),
        ("Temp (F)", "degC", False),
        ("Temp (C)", "degC", True),
        ("Depth (min)", "m", True),
        ("Time (min)", "h", False),
        ("Dose (day 7)", "mg", True),
    ],
)
def test_a_unit_in_round_brackets_must_agree_with_the_spec(header, unit, agrees, user):
    user.table({header: [1, 2], "y": [1, 2]})
    spec = f'data "data.csv"\ninput x: [{unit}] from "{header}"\ntarget y\nmodel m {{ }}'
    outcome = user.command("check", user.write("spec.lgo", spec))
    assert (outcome.status, "declare the unit" in outcome.err) == (2 - 2 * agrees, not agrees)


def test_a_labels_case_counts_only_where_the_spec_says_so(user):
    content = CLEAN + "1,B,1\n1,B,1\n1,A,1\n"
    columns, (message,) = rows_of(user, content)
    assert (columns["kind"], "label_case = keep" in message) == (list("aBaBBa"), True)
    assert rows_of(user, content, "label_case = keep")[0]["kind"] == list("abaBBA")
    user.table({"Größe": [1, 1], "kind": ["A", "b"]}, "new.csv")
    assert user.predict(user.run(SPEC.format(keys="")), "new.csv").tolist() == [2, 1]
    both = SPEC.format(keys="").replace('"a")', '"a") + 5 * (kind == "A")')
    assert user.predict(user.run(both), "new.csv").tolist() == [6, 1]


def test_a_large_file_keeps_its_floats_its_late_accents_and_its_lines(user):
    weights = np.random.default_rng(0).lognormal(0, 9, 50_000).tolist()
    content = "GROESSE,kind,y\n" + "".join(f"{each!r},a,1\n" for each in weights) + "1,é,2\n"
    path = user.folder / user.write("big.lgo", SPEC.format(keys="").replace("Größe", "GROESSE"))
    (user.folder / "data.csv").write_text(content, "cp1252")
    columns = read_rows(*open_spec(path, Plugins()))[0].columns
    assert (columns["weight"].tolist(), columns["kind"][-1]) == ([*weights, 1], "é")
    (user.folder / "data.csv").write_text(content + "\nx,a,1\n", "utf-16")
    assert "data.csv:50004: 'x'" in user.command("check", path).err


@pytest.mark.parametrize(("decimal", "expected"), [(",", 1.234), (".", 1234)])
def test_the_decimal_key_settles_a_doubtful_comma(decimal, expected, user):
    content = 'Größe,kind,y\n"1,234",a,1\n2,b,2\n'
    assert rows_of(user, content, f'decimal = "{decimal}"')[0]["weight"] == [expected, 2]


def test_predict_takes_the_decimal_mark_from_columns_that_it_does_not_read(user):
    user.write("data.csv", "Größe;kind;y\n1,234;a;2,5\n2;b;2\n")
    assert user.predict(user.run(SPEC.format(keys=""))).tolist() == [2.234, 2]


def test_a_code_for_missing_is_a_number_however_it_is_written(user):
    content = CLEAN + '"9,000",a,1\n9.0,a,1\n'
    columns, _ = rows_of(user, content, 'missing = drop; missing_values = 9; decimal = "."')
    assert columns["weight"] == [1.5, 2, 1234.25, 9000]


def test_missing_cells_follow_the_policy_and_are_counted_by_column(user):
    content = CLEAN + "NA,a,1\n-999,a,1\n3,,1\n4,a,\n"
    columns, (message,) = rows_of(user, content, "missing = drop; missing_values = -999")
    assert columns["weight"] == [1.5, 2, 1234.25]
    assert "4 of 7 rows were dropped" in message
    assert "'weight' is missing on 2, 'kind' is missing on 1, 'y' is missing on 1" in message
    assert "data.csv:5: 'Größe' is missing" in user.refusal(SPEC.format(keys="missing = error"))


def test_medians_come_from_the_training_rows_and_serve_predict_and_export(user):
    x = np.arange(20.0) ** 2
    train, test = split(20, 0.5, 1)
    gappy = np.where(np.arange(20) == test[0], np.nan, x)
    user.table({"x": gappy, "y": x})
    spec = 'data "data.csv" { missing = median }\ninput x\ntarget y\n'
    fitted = user.run(spec + "model m { formula = x; seeds = 1; test = 0.5 }")
    error = abs(np.median(x[train]) - x[test[0]])
    assert fitted.model["runs"][0]["test"]["mae"] == pytest.approx(error / 10)
    assert user.predict(fitted)[test[0]] == np.nanmedian(gappy)
    assert user.exported_python(fitted, {"x": gappy}) == pytest.approx(user.predict(fitted))


def test_splits_are_scikit_learns():
    expected = train_test_split(np.arange(303), test_size=0.2, random_state=7)
    assert [sorted(rows) for rows in expected] == [rows.tolist() for rows in split(303, 0.2, 7)]


def test_where_let_and_the_remaining_columns(user):
    user.table(
        {
            "id": ["p", "q", "r", "s"],
            "High [kPa]": [16, 20, 18, 30],
            "low": [75.0, 90, 80, 70],
            "smokes": ["Yes", "no", "YES", "No"],
            "site": ["x", "x", "x", "far"],
            "y": [1, 2, 3, 4],
        }
    )
    spec = """
        data "data.csv" { where = site != "far" and y > 0 }
        input low: [mmHg] { search = false }
        input smokes: binary
        input *
        ignore "id"
        let pulse: [mmHg] = High - low
        target y
        model m { }
    """
    spec, table = open_spec(user.folder / user.write("spec.lgo", spec), Plugins())
    dataset, (notice,) = read_rows(spec, table)
    assert set(spec.models[0].inputs) == {"smokes", "High", "site", "pulse"}
    assert dataset.columns["pulse"] == pytest.approx([45.0098, 60.0123, 55.0111], rel=1e-5)
    assert dataset.columns["smokes"].tolist() == [1, 0, 1]
    assert notice.message == "1 of 4 rows do not meet `where`"


def test_generated_rows_have_their_ranges_noise_and_count(user):
    spec = """
        data random(4000) { noise = 0.1; seed = 3 }
        input x: [cm] in -1 [m]..300
        target y = sqrt(x / 1 [m])
        model m { formula = sqrt(x / 1 [m]); seeds = 1 }
    """
    fitted = user.run(spec)
    assert fitted.result["rows"] == pytest.approx(3000, abs=90)
    assert f"{4000 - fitted.result['rows']:,} of 4,000 rows were dropped" in fitted.err
    assert fitted.model["runs"][0]["train"]["r2"] == pytest.approx(1 / 1.01, abs=1e-3)
    grid = "data grid(3)\ninput a in 0..1\ninput b: binary\ntarget y = a + b\nmodel m { }"
    dataset, _ = read_rows(*open_spec(user.folder / user.write("grid.lgo", grid), Plugins()))
    assert dataset.target.tolist() == [0, 1, 0.5, 1.5, 1, 2]


def test_predict_matches_by_header_and_flags_what_it_cannot_answer(user):
    user.table({"x": [1.0, 2, 4], "kind": ["a", "b", "a"], "y": [1.0, 2, 3]})
    spec = 'data "data.csv"\ninput x\ninput kind: category\ntarget y\n'
    fitted = user.run(spec + 'model m { formula = log(x) + 1 / x + (kind == "a"); test = 0 }')
    new = {"kind": ["b", "b", "b", "c", "a"], "other": [0] * 5, "x": [-1, 0, 0.0005, 1, np.nan]}
    outcome = user.command("predict", fitted.folder, user.table(new, "new.csv"))
    rows = list(csv.reader(io.StringIO(outcome.out)))
    assert float(rows.pop(3)[0]) == pytest.approx(np.log(0.0005) + 2000)
    domain = ["", "outside the equation's domain"]
    flagged = [domain, domain, ["", "unseen label in kind"], ["", "missing x"]]
    assert rows == [["prediction", "flag"], *flagged]
    assert "no prediction for 2 rows" in outcome.err
    np.testing.assert_array_equal(
        user.exported_python(fitted, new), user.predict(fitted, "new.csv")
    )
    absent = user.command("predict", fitted.folder, user.table({"x": [1]}, "new.csv"))
    assert (absent.status, "no column 'kind'" in absent.err) == (2, True)
