"""`lgo-dsl predict`."""

import csv
import io
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from lgo_dsl.cli.terminal import warn
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.result.records import Result
from lgo_dsl.result.store import load

# What a spreadsheet would run. Labels such as -1, ++ and +ve stay as they are.
_FORMULA = re.compile(r"[=@]|[+-].*[(|!]")


def open_run(run: Path, decimal: str | None, plugins: Plugins) -> Result:
    """For a new table, whose decimal mark may not be the fitted one's."""
    warn((result := load(run, plugins)).cautions)
    dialect = replace(result.schema.dialect, decimal=decimal or result.schema.dialect.decimal)
    return replace(result, schema=replace(result.schema, dialect=dialect))


def as_csv(columns: Mapping[str, NDArray[Any]]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(map(_cell, each.tolist()) for each in columns.values()), strict=True))
    return text.getvalue()


def _cell(value: float | str | None) -> float | str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if value is None or math.isnan(value) else value
