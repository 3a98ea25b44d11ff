"""The sheets of a workbook, as rows of text in which a number keeps all its digits."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from lgo_dsl.data.formats import OLD_WORKBOOK, reading
from lgo_dsl.data.headings import Row

Merges = dict[tuple[int, int], int]  # from a merged cell's row and column to its last row, from 0
Sheets = dict[str, Callable[[], Iterator[Row]]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass(frozen=True)
class Workbook:
    sheets: Sheets
    tells_percent: bool  # whether its reader can tell a cell that shows 37% from one of 0.37


def open_workbook(path: Path, content: bytes, decimal: str, hidden: bool) -> Workbook:
    """Calamine gives neither a cell's format nor its error, so it reads what no other can."""
    is_old = content.startswith(OLD_WORKBOOK)
    kind = "a workbook" if path.suffix in (".ods", ".xlsb") else "an .xlsx workbook"
    kind = "an .xls workbook without a password" if is_old else kind
    with reading(path, kind):
        parts = [] if is_old else zipfile.ZipFile(io.BytesIO(content)).namelist()
        is_open_document = "content.xml" in parts
        is_binary = "xl/workbook.bin" in parts
        if is_old:
            sheets = _xls_sheets(content, decimal, hidden)
        elif is_binary or is_open_document:
            sheets = _calamine_sheets(content, decimal, hidden, is_open_document)
        else:
            sheets = _xlsx_sheets(content, decimal, hidden)

    def rows(name: str) -> Iterator[Row]:
        with reading(path, kind):
            yield from sheets[name]()

    return Workbook({name: partial(rows, name) for name in sheets}, not is_binary)


def _xlsx_sheets(content: bytes, decimal: str, hidden: bool) -> Sheets:
    import openpyxl
    from openpyxl.utils import range_boundaries

    def text(cell: Any) -> str:
        return _text(cell.value, decimal, _is_percent(cell.number_format))

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs state them wrongly.
        with sheet._get_source() as source:  # A sheet that is streamed does not list its merges.
            ranges = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source.read())
        corners = (range_boundaries(each.decode()) for each in ranges)
        merges = {(top - 1, left - 1): bottom - 1 for left, top, _, bottom in corners}
        return _as_seen((list(map(text, cells)) for cells in sheet.iter_rows()), merges)

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    shown = (each for each in book.worksheets if hidden or each.sheet_state == "visible")
    return {sheet.title: partial(rows, sheet) for sheet in shown}


def _xls_sheets(content: bytes, decimal: str, hidden: bool) -> Sheets:
    import xlrd

    def text(cell: Any) -> str:
        value, form = cell.value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str
        if cell.ctype == xlrd.XL_CELL_DATE:
            is_length = value < 1 or "[h" in (form or "").lower()
            value = timedelta(value) if is_length else xlrd.xldate_as_datetime(value, book.datemode)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        return _text(value, decimal, _is_percent(form))

    def rows(sheet: Any) -> Iterator[Row]:
        merges = {(top, left): end - 1 for top, end, left, _ in sheet.merged_cells}
        return _as_seen((list(map(text, cells)) for cells in sheet.get_rows()), merges)

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    shown = (each for each in book.sheets() if hidden or not each.visibility)
    return {sheet.name: partial(rows, sheet) for sheet in shown}


def _calamine_sheets(content: bytes, decimal: str, hidden: bool, is_open_document: bool) -> Sheets:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    def rows(name: str) -> Iterator[Row]:
        sheet = book.get_sheet_by_name(name)
        merges, percents = layouts.get(name) or ({}, set())
        texts = (
            [_text(value, decimal, (row, column) in percents) for column, value in enumerate(cells)]
            for row, cells in enumerate(sheet.to_python(skip_empty_area=False))
        )
        return _as_seen(texts, merges)

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    layouts = dict(_open_document_layouts(content)) if is_open_document else {}
    return {
        each.name: partial(rows, each.name)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet
        if hidden or each.visible == SheetVisibleEnum.Visible
    }


def _open_document_layouts(
    content: bytes,
) -> Iterator[tuple[str, tuple[Merges, set[tuple[int, int]]]]]:
    """Each sheet's merged cells and its percentages, of which calamine says nothing."""
    document = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(content)).read("content.xml"))
    for sheet in document.iter(f"{_TABLE}table"):
        merges, percents, row = Merges(), set[tuple[int, int]](), 0
        for cells in sheet.iter(f"{_TABLE}table-row"):
            rows, column = range(row, row + _count(cells, "rows-repeated")), 0
            for cell in cells:
                columns = range(column, column + _count(cell, "columns-repeated"))
                if (spanned := _count(cell, "rows-spanned")) > 1:
                    merges[row, column] = row + spanned - 1
                if cell.get(_VALUE_TYPE) == "percentage":
                    percents.update((each, other) for each in rows for other in columns)
                column = columns.stop
            row = rows.stop
        yield sheet.get(f"{_TABLE}name", ""), (merges, percents)


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _as_seen(rows: Iterable[list[str]], merges: Merges) -> Iterator[Row]:
    """A merged cell holds for all its rows. Empty rows at the end hold only formats."""
    merged: dict[int, tuple[int, str]] = {}  # by column: the last row, and the text
    width, empty = 0, list[Row]()
    for row, cells in enumerate(rows):
        width = max(width, len(cells))
        cells += [""] * (width - len(cells))
        if not any(cells):
            empty.append((row + 1, cells))
            continue
        for column, cell in enumerate(cells if merges else ()):
            if (row, column) in merges:
                merged[column] = merges[row, column], cell
            elif column in merged and row <= merged[column][0]:
                cells[column] = merged[column][1]
        yield from (*empty, (row + 1, cells))
        empty = []


def _is_percent(form: str | None) -> bool:
    """A quoted or escaped sign in a number's format is only a label."""
    return bool(form and "%" in form and "%" in re.sub(r'"[^"]*"|\\.', "", form))


def _text(value: Any, decimal: str, is_percent: bool) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if is_percent:  # A cell that shows 37% holds 0.37.
        return f"{Decimal(repr(value)).scaleb(2):f}%".replace(".", decimal)
    return repr(value).removesuffix(".0").replace(".", decimal)
