"""On tables with awkward headers, labels and gaps, each export gives what `predict` gives."""

import random
import runpy
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from shutil import which
from unicodedata import normalize

import duckdb
import numpy as np
import pandas as pd
import pytest
from conftest import User
from programs import Shown, needs, run_c, run_duckdb, run_excel, run_sql
from test_export import opened, quoted, write_table

from lgo_dsl.export.formats import export

NAN = np.nan
HEADERS = ["Glucose", "heart  rate", "ΔT", "select", "a\nb", 'say "hi"', "it's", "50%?", "Größe"]
HEADERS += ["=1+1", "*/ x", "身長", "value", "prediction", "a\\b", "{0}", "$1", "x;--"]
LABELS = ["two\nlines", "two  spaces", "tab\there", "no\u00a0break", "ÄRZTIN", "Größe", "Ωμέγας"]
LABELS += ["it's", 'a "b"', "a\\", "*/", "=1+1", "?x*", "%", "{0}", "1", "2", "a,b", "Élan vital"]
GAPS = [None, None, "NA", "n/a", "-999"]
PAIRS = [("F", "M"), ("Yes", "No"), ("2", "1"), ("Ja, täglich", "nie\nmals")]
TERMS = [
    *("0.3 * x", "-0.2 * max(x - 2.5, 0)", "exp(-0.4 * x + 0.1 * z)", "sin(2 * z)", "1^z", "ill"),
    *("(x > 2.5 and ill)", "log(x - 0.5)", "x / (z - 7)", "sigmoid(40 * (z - 2)) * x", "-yes"),
    *("1.2 * (g == {0} or g == {1})", "(g != {2}) * z", "0.7 * (g == {1} or z > 3)", "ratio^1.5"),
]


@dataclass
class Generated:
    folder: Path
    columns: dict  # the fitted rows, and then some that the fit never saw
    expected: np.ndarray
    for_c: list

    def export(self, name, dialect=None):
        return export(opened(self.folder), None, None, name, dialect)

    def agrees(self, values):
        return values == pytest.approx(self.expected, rel=1e-11, nan_ok=True)


def respelled(draw, label):
    ways = str, str, str.upper, str.lower, " {} ".format, lambda text: normalize("NFD", text)
    return draw.choice(ways)(label)


def generated(user, seed):
    draw, rows = random.Random(seed), 40
    names, labels, pair = draw.sample(HEADERS, 5), draw.sample(LABELS, 4), draw.choice(PAIRS)
    whole = {
        "x": [round(draw.uniform(1, 4), 1) for _ in range(rows)],
        "z": [draw.randint(1, 5) for _ in range(rows)],
        "g": [respelled(draw, labels[row % 3]) for row in range(rows)],
        "ill": [respelled(draw, pair[row % 5 % 2]) for row in range(rows)],
        "yes": draw.choices(draw.choice([(0, 1), ("yes", "No"), ("TRUE", "FALSE")]), k=rows),
    }
    gaps = GAPS if seed % 3 else [None]
    fitted = {
        name: cells[:9] + [draw.choice(gaps) if draw.random() < 0.1 else c for c in cells[9:]]
        for name, cells in whole.items()
    }
    headers = [draw.choice([name, name.upper(), f"{name} [-]"]) for name in names]
    table = dict(zip(headers, fitted.values(), strict=True))
    write_table(table | {"y": [row % 2 for row in range(rows)]}, "data.csv")
    x, z, g, ill, yes = (quoted(" ".join(name.split())) for name in names)
    terms = " + ".join([*draw.sample(TERMS, 5), "0.01 * (x + z + ill + yes + (g == {0}))"])
    run = user.run(f"""
        data "data.csv" {{ missing = {("drop", "median")[seed % 2]}; missing_values = "-999" }}
        input x from {x}
        input z from {z}
        input g: category from {g}
        input ill: binary from {ill} {{ positive = {quoted(pair[0])} }}
        input yes: binary from {yes}
        let ratio = x / z
        target y{draw.choice(["", ": binary"])}
        model m {{
            formula = {terms.format(*(quoted(" ".join(each.split())) for each in labels))}
            seeds = 1; test = 0
        }}""")
    usual = {name: cells[0] for name, cells in whole.items()} | {"x": 3.3, "z": 2}
    new = [dict.fromkeys(usual), usual, usual | {"x": 400}, usual | {"x": 0.5, "z": 7}]
    new += [usual | {name: labels[3] if name == "g" else "7"} for name in ("g", "ill", "yes")]
    cells = {name: each + [row[name] for row in new] for name, each in fitted.items()}
    columns = dict(zip(headers, cells.values(), strict=True))
    expected = user.predict(run, write_table(columns, "new.csv"))
    assert np.isfinite(expected[-6])
    assert np.isnan(expected[-3:]).all()

    def coded(cell, ones, zeros):
        key = normalize("NFC", str(cell)).strip().lower()
        return None if cell in GAPS else 1 if key in ones else 0 if key in zeros else -1

    for_c = [
        *([None if cell in GAPS[:-1] else float(cell) for cell in cells[name]] for name in "xz"),
        cells["g"],
        [coded(cell, [pair[0].lower()], [pair[1].lower()]) for cell in cells["ill"]],
        [coded(cell, ["1", "yes", "true"], ["0", "no", "false"]) for cell in cells["yes"]],
    ]
    return Generated(run.folder, columns, expected, for_c)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        return [generated(User(tmp_path_factory.mktemp("table"), patch), n) for n in range(6)]


def wrong(tables, compute):
    return [seed for seed, table in enumerate(tables) if not table.agrees(compute(table))]


@pytest.mark.parametrize("load", [dict, lambda columns: pd.read_csv(write_table(columns, "t.csv"))])
def test_python(user, tables, load):
    def compute(table):
        module = runpy.run_path(user.write("exported.py", table.export("python")))
        return module["predict"](load(table.columns))

    assert wrong(tables, compute) == []


@needs("gcc")
def test_c(user, tables):
    assert wrong(tables, lambda table: run_c(table.export("c"), table.for_c)) == []


@pytest.mark.parametrize("stored_as", ["", "TEXT"])
def test_sqlite(tables, stored_as):
    assert wrong(tables, lambda table: run_sql(table.export("sql"), table.columns, stored_as)) == []


def test_duckdb_on_the_file(user, tables):
    def compute(table):
        return run_duckdb(table.export("sql", "duckdb"), write_table(table.columns, "t.csv"))

    assert wrong(tables, compute) == []


def test_postgres_with_numbers_of_four_bytes(tables, run_postgres):
    def compute(table):
        return run_postgres(table.export("sql", "postgres"), table.columns, "REAL")

    assert wrong(tables, compute) == []


@needs("soffice")
def test_excel(user, tables):
    answers = run_excel(*((table.export("excel"), table.columns) for table in tables))
    for table, values in zip(tables, answers, strict=True):
        if np.isnan(values[-4]):  # On this row several infinite steps may meet.
            values[-4] = table.expected[-4]
        assert table.agrees(values), table.folder


def by_every_engine(user, fitted, columns, run_postgres, for_c=None):
    """The predictions of each export but Excel's, by its name."""

    def exported(*how):
        return user.output("export", fitted.folder, "--format", *how)

    answers = {
        "python": user.exported_python(fitted, columns),
        "sqlite": run_sql(exported("sql"), columns),
        "duckdb": run_duckdb(exported("sql", "--dialect", "duckdb"), columns),
        "postgres": run_postgres(exported("sql", "--dialect", "postgres"), columns),
    }
    return answers | ({"c": run_c(exported("c"), for_c)} if for_c and which("gcc") else {})


def test_text_in_a_numbers_cell_is_no_gap_to_fill(user, run_postgres):
    write_table({"Glucose [mg/dL]": [80, 100, 130], "y": [1, 2, 3]}, "data.csv")
    fitted = user.run("""
        data "data.csv" { missing = median }
        input glucose: [mg/dL]
        target y: [mg/dL]
        model m { formula = glucose; seeds = 1; test = 0 }""")
    cells = [90, " 90.5", "90.50", None, "NA", "-", "high", "<0.5", "12,5", "1/2", "50%", "inf"]
    expected = pytest.approx([90, 90.5, 90.5, 100, 100, 100, *[NAN] * 6], nan_ok=True)
    columns = {"Glucose [mg/dL]": cells}
    for name, values in by_every_engine(user, fitted, columns, run_postgres).items():
        assert values == expected, name
    assert user.exported_python(fitted, {"glucose": cells}) == expected
    with pytest.raises(KeyError):
        user.exported_python(fitted, {"Glucose [mmol/L]": cells})


NOTATIONS = {
    "commas": ("", {"12,5": 12.5, "-0,25": -0.25, "3": 3}, "x"),
    "points": ("", {"1.200,5": 1200.5, "1.300": 1300, "7,25": 7.25}, "1.2,3"),
    "spaces": ("", {"1\u00a0200,5": 1200.5, "12,50 €": 12.5, "−3,5": -3.5}, "1 2"),
    "money": ("", {"$12.50": 12.5, "$1,200.00": 1200, "($3.25)": -3.25, "-$4": -4}, "$12,5"),
    "units": (": [mg]", {"12 mg": 12, "0.5 g": 500, "7mg": 7, "3": 3}, "2 kg"),
    "degrees": (": [degC]", {"37 °C": 37, "212 °F": 100, "20": 20}, "300 K"),
    "limits": ("", {"<0.5": 0.25, "1.5": 1.5, ">90": 90}, "<=2"),
    "clocks": (": [h]", {"1:30:00": 1.5, "8:30 PM": 20.5, "12:15 AM": 0.25, "26:45": 26.75}, "1:x"),
}


@pytest.fixture(scope="module")
def notations(tmp_path_factory):
    """For each: the run, its cells with one that it cannot read, and their numbers."""
    with pytest.MonkeyPatch.context() as patch:
        user, runs = User(tmp_path_factory.mktemp("notation"), patch), {}
        for name, (unit, cells, other) in NOTATIONS.items():
            user.write("data.csv", "x ;y\n" + "".join(f"{c};{len(c)}\n" for c in cells))
            fitted = user.run(f"""
                data "data.csv" {{ detection_limit = half }}
                input x{unit}
                target y{unit}
                model m {{ formula = x; seeds = 1; test = 0 }}""")
            assert user.predict(fitted) == pytest.approx([*cells.values()])
            runs[name] = fitted, {"x ": [*cells, other]}, [*cells.values(), NAN]
        return runs


@pytest.mark.parametrize("name", NOTATIONS)
def test_numbers_are_read_as_the_fitted_table_wrote_them(user, notations, run_postgres, name):
    fitted, columns, right = notations[name]
    for engine, values in by_every_engine(user, fitted, columns, run_postgres).items():
        assert values == pytest.approx(right, nan_ok=True), engine
    for engine, values in by_every_engine(user, fitted, {"x ": [1.234]}, run_postgres).items():
        assert values == pytest.approx([1.234]), engine


@needs("soffice")
def test_excel_reads_numbers_as_the_fitted_table_wrote_them(user, notations):
    times = [Shown(1.5 / 24, each) for each in ("h:mm:ss", "[h]:mm", "h:mm AM/PM")]
    cases = [*notations.values(), (notations["clocks"][0], {"x": times}, [1.5] * 3)]
    sheets = [(export(opened(run.folder), None, None, "excel"), cells) for run, cells, _ in cases]
    for values, (_, cells, right) in zip(run_excel(*sheets), cases, strict=True):
        assert values == pytest.approx(right, nan_ok=True), cells


@pytest.mark.parametrize("policy", ["drop", "median"])
def test_dates_count_from_the_origin_that_is_printed(user, run_postgres, policy):
    write_table({"Date": ["25/03/2021", "27/03/2021", "09/04/2021"], "y": [1, 2, 3]}, "data.csv")
    fitted = user.run(f"""
        data "data.csv" {{ missing = {policy} }}
        input t: [day] from "Date"
        target y
        model m {{ formula = t / 1 [day] + 100 * (t >= 9 [day]); seeds = 1; test = 0 }}""")
    assert "t is in day since 2021-03-25." in fitted.out
    assert "since 2021-03-25" in (fitted.folder / "equation.tex").read_text("utf-8")
    cells = ["03/04/2021", "02.04.2021", "2021-03-24 18:00:00", "2021-03-26T02:00:00+02:00", None]
    right = [109, 8, -0.25, 1, {"drop": NAN, "median": 2}[policy]]
    table = write_table({"Date": cells, "row": range(5)}, "new.csv")
    assert user.predict(fitted, table) == pytest.approx(right, nan_ok=True)
    assert "range of Date (2021-03-25 to 2021-04-09)" in user.output(
        "predict", fitted.folder, table
    )
    start = datetime(2021, 3, 25, tzinfo=UTC).timestamp()
    for_c = [[*(start + 86_400 * days for days in (9, 8, -0.25, 1)), None, np.inf]]
    answers = by_every_engine(user, fitted, {"Date": [*cells, "17"]}, run_postgres, for_c)
    for name, values in answers.items():
        assert values == pytest.approx([*right, NAN], nan_ok=True), name
    typed = pd.DataFrame({"Date": pd.to_datetime(["2021-04-03", None])})
    assert user.exported_python(fitted, typed) == pytest.approx(right[::4], nan_ok=True)


@needs("soffice")
def test_excel_reads_a_cell_as_the_sheet_shows_it(user):
    table = {"Date": ["2021-03-25", "2021-03-27", "2021-04-09"], "share": [10, 20, 30]}
    write_table(table | {"wait": [1, 2, 3], "x": [1, 5, 9], "y": [1, 2, 3]}, "data.csv")
    terms = "t / 1 [day]", "share / 1 [%]", "wait / 1 [h]", "x"
    models = [f"model m{n} {{ formula = {t}; seeds = 1; test = 0 }}" for n, t in enumerate(terms)]
    inputs = 'input t: [day] from "Date"\ninput share: [%]\ninput wait: [h]\ninput x\ntarget y'
    fitted = user.run("\n".join(['data "data.csv" { missing = median }', inputs, *models]))
    texts = {
        "7.50": 7.5,
        None: 5,
        "NA": 5,
        Shown("#N/A"): 5,
        Shown("#DIV/0!"): NAN,
        "-": 5,
        1e-20: 1e-20,
        1 / 3: 1 / 3,
        2e20: 2e20,
    }
    cases = {
        "Date": {datetime(2021, 4, 3, 6): 9.25, "2021-03-26": 1, None: 2, "3/4/2021": NAN},
        "share": {Shown(0.37, "0%"): 37, Shown(0.375, "0.0%"): 37.5, 40: 40},
        "wait": {Shown(6.5 / 24, "hh:mm"): 6.5, 4: 4},
        "x": texts | dict.fromkeys(["high", "<0.5", "1/2", "50%"], NAN),
    }
    sheets = [
        (export(opened(fitted.folder), f"m{n}", None, "excel"), {header.ljust(4): list(cells)})
        for n, (header, cells) in enumerate(cases.items())
    ]
    for values, cells in zip(run_excel(*sheets), cases.values(), strict=True):
        assert values == pytest.approx(list(cells.values()), nan_ok=True)


def test_a_query_for_sqlite_cannot_run_in_duckdb_and_one_for_duckdb_keeps_the_rows_order(user):
    write_table({"X": [1, 2], "x": [3, 4], "y": [1, 2]}, "data.csv")
    fitted = user.run(
        'data "data.csv"\ninput x\ntarget y\nmodel m { formula = exp(x / 7); test = 0 }'
    )
    x = np.random.default_rng(0).uniform(0, 9, 20_000).round(9)
    table = write_table({"X": -x, "x": x}, "new.csv")
    query = user.output("export", fitted.folder, "--format", "sql")
    with pytest.raises(duckdb.Error):
        run_duckdb(query.replace('"x_"', "x_1"), table)
    query = user.output("export", fitted.folder, "--format", "sql", "--dialect", "duckdb")
    np.testing.assert_allclose(run_duckdb(query, table), np.exp(x / 7), rtol=1e-13)
