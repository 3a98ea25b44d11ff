"""A table's head has the whole table's headers and first rows."""

import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from lgo_dsl.data import head
from lgo_dsl.data.table import read_table
from lgo_dsl.spec import Dialect

FRAME = pd.DataFrame({"n": np.arange(90.0), "note": ['上 "a",\n不 😀', "ü", "b"] * 30})
CSV = FRAME.to_csv(index=False, sep=";").encode()


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("t.csv", CSV)


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"read": [1], "me": [2]}).to_excel(book, sheet_name="first", index=False)
        FRAME.to_excel(book, sheet_name="second", index=False, startrow=2)


WRITERS = {
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "t.csv.xz": lambda path: path.write_bytes(lzma.compress(CSV)),
    "t.zip": zipped,
    "t.xlsx": workbook,
    "t.parquet": FRAME.set_axis(np.arange(90) ** 2).to_parquet,
    "t.feather": FRAME.to_feather,
    "t.sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "t.xpt": lambda path: pyreadstat.write_xport(FRAME, path),
}


def assert_is_head(path):
    whole, part = read_table(path, Dialect(), ["note"]), head.read_head(path, Dialect())(["note"])
    assert part.headers == whole.headers == ["n", "note"]
    assert 3 < len(part.lines) < 40
    for own, column in zip(part.columns, whole.columns, strict=True):
        assert own.to_pylist() == column[: len(own)].to_pylist()


@pytest.mark.parametrize("name", WRITERS)
def test_every_format(name, tmp_path, monkeypatch):
    monkeypatch.setattr(head, "HEAD_BYTES", 300)
    monkeypatch.setattr(head, "HEAD_ROWS", 20)
    WRITERS[name](tmp_path / name)
    assert_is_head(tmp_path / name)


@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]
)
def test_text_is_cut_neither_in_a_character_nor_in_a_cell(mark, encoding, tmp_path, monkeypatch):
    (path := tmp_path / "t.csv").write_bytes((mark + CSV.decode()).encode(encoding))
    for size in range(300, 380, 5):
        monkeypatch.setattr(head, "HEAD_BYTES", size)
        assert_is_head(path)


def test_the_rest_of_a_large_file_is_not_read(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(b"x,y\n" + b"1,2\n" * head.HEAD_BYTES + b"\0 is in no table")
    assert head.read_head(path, Dialect())(["y"]).headers == ["x", "y"]
