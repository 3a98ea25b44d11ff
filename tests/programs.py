"""Each export, run by the program that it is written for, on a mapping of headers to cells."""

import csv
import ctypes
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pytest

_LIBRARIES = count()


@dataclass(frozen=True)
class Shown:
    """A workbook's cell with a number format, or with an error value."""

    value: float | str
    format: str = "General"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is absent")


def rows_of(columns):
    return zip(*(np.asarray(each, dtype=object).tolist() for each in columns.values()), strict=True)


def first_column(rows):
    return np.array([value for (value,) in rows], dtype=float)


def run_c(code, arguments, outputs=0):
    """`arguments` holds a column for each parameter, in order. None is a missing value.

    With `outputs`, each row gives its prediction and the later ones of `predict_all`.
    """
    library = Path(f"model{next(_LIBRARIES)}.so").resolve()
    strict = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"
    command = ["gcc", *strict, "-shared", "-fPIC", "-xc", "-", "-o", library, "-lm"]
    subprocess.run(command, input=code.encode(), check=True)
    listed = code.partition("predict(\n")[2].partition(")\n{")[0]
    texts = [kind != "double" for kind in re.findall(r"^    (double|const)", listed, re.M)]
    loaded = ctypes.CDLL(library)
    loaded.predict.restype = ctypes.c_char_p if "char *predict(" in code else ctypes.c_double

    def passed(cell, is_text):
        if is_text:
            return None if cell is None else str(cell).encode()
        return ctypes.c_double(np.nan if cell is None else cell)

    def whole(row):
        loaded.predict_all(*row, out := (ctypes.c_double * outputs)())
        first = loaded.predict(*row)
        return [first.decode() if isinstance(first, bytes) else first, *out[1:]]

    cells = (zip(row, texts, strict=True) for row in rows_of(dict(enumerate(arguments))))
    rows = [[passed(*each) for each in row] for row in cells]
    return list(map(whole, rows)) if outputs else np.array([loaded.predict(*row) for row in rows])


def run_sql(query, columns, kind="", read=first_column):
    names = ", ".join(f"{_name(header)} {kind}" for header in columns)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data ({names})")
        marks = ", ".join("?" * len(columns))
        database.executemany(f"INSERT INTO data VALUES ({marks})", rows_of(columns))
        return read(database.execute(query))


def _name(header):
    return '"' + header.replace('"', '""') + '"'


def _load(columns, number):
    """SQL that makes the table. A column has the type `number` unless it holds text."""

    def literal(cell):
        return "NULL" if cell is None else "'" + str(cell).replace("'", "''") + "'"

    names = ", ".join(
        f"{_name(header)} {'TEXT' if any(isinstance(cell, str) for cell in cells) else number}"
        for header, cells in columns.items()
    )
    rows = ", ".join(f"({', '.join(map(literal, row))})" for row in rows_of(columns))
    return f"CREATE TEMPORARY TABLE data ({names}); INSERT INTO data VALUES {rows};"


def run_duckdb(query, table, number="DOUBLE", read=first_column):
    """`table` is a mapping, or a CSV file whose types DuckDB is to find."""
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 2}) as database:
        if isinstance(table, dict):
            database.execute(_load(table, number))
        else:
            database.read_csv(str(table), header=True, sep=",", quotechar='"').create("data")
        return read(database.execute(query).fetchall())


@contextmanager
def postgres_server():
    """A server of its own, on a socket in a temporary folder. It gives a function like run_sql."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    if not (initdb := next(filter(None, found), None)):
        pytest.skip("PostgreSQL is absent")
    programs = Path(initdb).resolve().parent
    owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root.
    with tempfile.TemporaryDirectory() as folder:  # Only its owner may enter pytest's own.

        def run(program, *arguments, script=""):
            how = {"user": owner, "cwd": folder, "env": {"PGCLIENTENCODING": "UTF8"}}
            command = [programs / program, *arguments]
            done = subprocess.run(command, input=script.encode(), capture_output=True, **how)
            assert done.returncode == 0, done.stderr.decode()
            return done.stdout.decode()

        def run_postgres(query, columns, number="DOUBLE PRECISION", read=first_column):
            options = "-XqAt", "-vON_ERROR_STOP=1", "-Pnull=nan", "-h", folder, "postgres", "tests"
            lines = run("psql", *options, script=f"{_load(columns, number)}\n{query}")
            return read([line.split("|") for line in lines.splitlines()])

        if owner:
            shutil.chown(folder, owner)
        run("initdb", "-Ddata", "-Utests", "-Atrust", "-EUTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-Ddata", "-llog", "-o", f"-F -h '' -k '{folder}'")
        try:
            yield run_postgres
        finally:
            run("pg_ctl", "stop", "-Ddata", "-mimmediate")


def run_excel(*cases, read=float):
    """The values of each (formula, columns), from one start of LibreOffice. An error is NaN."""
    for index, (formula, columns) in enumerate(cases):
        book = openpyxl.Workbook()
        for number, row in enumerate([list(columns), *rows_of(columns)], 1):
            values = [cell.value if isinstance(cell, Shown) else cell for cell in row]
            book.active.append([*values, formula.strip().replace("$A2", f"$A{number}")])
            for given, cell in zip(row, book.active[number], strict=False):
                if isinstance(given, Shown):
                    cell.number_format = given.format
                elif isinstance(given, str):
                    cell.data_type = "s"
        book.active.cell(1, len(columns) + 1, "prediction")
        book.save(f"sheet{index}.xlsx")
    books = [f"sheet{index}.xlsx" for index in range(len(cases))]
    profile = f"-env:UserInstallation={Path('office').resolve().as_uri()}"
    unformatted_utf8 = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,false"
    command = ["soffice", profile, "--headless", "--convert-to", unformatted_utf8, *books]
    subprocess.run(command, check=True, capture_output=True)
    answers = []
    for book in books:
        with Path(book).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
            cells = [row[-1] for row in csv.reader(file)][1:]
        answers.append(
            np.array(
                [np.nan if c.startswith(("#", "Err")) else read(c) for c in cells],
                object if read is str else float,
            )
        )
    return answers


def run_latex(body, size="10pt"):
    """Compiles, and fails on a line or page that overflows and on a letter that is lost."""
    preamble = (
        rf"\documentclass[{size}]{{article}}\usepackage{{amsmath,booktabs}}\begin{{document}}"
    )
    Path("paper.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}\n", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    compiled = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert compiled.returncode == 0, compiled.stdout
    log = Path("paper.log").read_text(errors="replace")
    assert re.findall(r".*(?:Overfull|Missing character|too large|invalid in math).*", log) == []
