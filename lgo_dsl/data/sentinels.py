"""Numbers such as -999, which stand for a missing value in so many tables."""

import numpy as np

from lgo_dsl.data.dataset import Dataset, needed_by
from lgo_dsl.data.table import Table
from lgo_dsl.errors import InputError
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.tree import names_in
from lgo_dsl.spec import Spec

FEWEST_ROWS, MANY_LEVELS = 10, 10

_NINES = [float("9" * digits + tail) for digits in range(2, 9) for tail in ("", ".9", ".99")]
_SURVEY = [777, 888, 997, 998, 7777, 8888, 9997, 9998, 77777, 88888]
_MACHINE = [32767, 32768, 65535, 2147483647, 2147483648, 999.25]
LARGE_CODES = np.outer([1, -1], [*_NINES, *_SURVEY, *_MACHINE]).ravel()
SMALL_CODES = np.array([-1, -7, -8, -9, -9.9, -9.99, -77, -88, -200, 77, 88, 98])


def check_sentinels(spec: Spec, dataset: Dataset, read: Columns, table: Table) -> None:
    """Stop at a code in the rows that are used, unless the spec calls it a real value."""
    if (real := spec.data.real_values) == "all":
        return
    used = [name for model in spec.models for name in (model.formula or model).inputs]
    used += [name for e in (spec.data.where, spec.target.exposure) if e for name in names_in(e)]
    kept = {**dataset.columns, spec.target.name: dataset.target}
    faults, codes = [], dict[str, None]()
    for column in needed_by([spec.target.name, *used], (*spec.inputs, spec.target)):
        if column.header is None or column.kind in ("binary", "category") or column.origin:
            continue
        # One wild value of the target is an outlier, which the fit names.
        found = sentinels(values := kept[column.name], 2 if column is spec.target else 1)
        rest = values[~np.isin(values, found)]
        for code in (each for each in found if each not in real):
            line, count = (
                table.lines[(read[column.name] == code).argmax()],
                (read[column.name] == code).sum(),
            )
            faults.append(
                f"{table.origin}{line}: {code:.15g} in column '{column.header}' looks like a code "
                f"for a missing value: {count:,} of {len(table.lines):,} rows have it, and the "
                f"rest lie in {np.nanmin(rest):g}..{np.nanmax(rest):g}"
            )
            codes[f"{code:.15g}"] = None
    if faults:
        listed = ", ".join(codes)
        remedy = f"if so, add to the data block: missing_values = {listed}"
        raise InputError("\n".join([*faults, remedy, f"if not, add: real_values = {listed}"]))


def sentinels(values: Floats, fewest: int) -> list[float]:
    """The usual codes that lie apart from a column's other values, on `fewest` rows or more."""
    is_code = np.isin(values, [*LARGE_CODES, *SMALL_CODES])
    if not is_code.any():
        return []
    rest = values[~is_code & ~np.isnan(values)]
    if len(rest) < FEWEST_ROWS or len(levels := np.unique(rest)) < 2:
        return []
    low, high, found = levels[0], levels[-1], []
    for code, count in zip(*np.unique(values[is_code], return_counts=True), strict=True):
        gap = max(low - code, code - high)
        is_far = code in LARGE_CODES and (gap > high - low or code < 0 <= low)
        # A code near the range still shows, as a heap of rows beyond a stretch that has none.
        is_heap = count >= 3 and len(levels) >= MANY_LEVELS and gap > 4 * np.diff(levels).max()
        is_lone_negative = count >= 3 and code < 0 < low and len(levels) >= MANY_LEVELS
        if count >= fewest and (is_far or is_heap or is_lone_negative):
            found.append(float(code))
    return found
