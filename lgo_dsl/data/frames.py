"""Any column of pandas, Polars, Arrow or NumPy, as numbers or as text."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lgo_dsl.errors import InputError


def named_columns(frame: Any) -> list[tuple[Any, Any]]:
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return list(zip(frame.column_names, frame.columns, strict=True))
    if hasattr(frame, "get_columns"):  # of Polars
        return [(each.name, each) for each in frame.get_columns()]
    if hasattr(frame, "items"):
        return list(frame.items())
    if hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "to_arrow"):
        return named_columns(frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame))
    kind = type(frame).__name__
    raise InputError(f"expected a file, a data frame or a mapping of columns, not a {kind}")


def cells_of(values: Any, subject: str) -> pa.ChunkedArray:
    """Lists and the like become text too: they are no fault unless a number is wanted of them."""
    cells = _as_arrow(values, subject)
    kind = cells.type
    if pa.types.is_dictionary(kind):
        parts = [cells_of(each.dictionary, subject).take(each.indices) for each in cells.chunks]
        chunks = [chunk for part in parts for chunk in part.chunks]
        return cells_of(pa.chunked_array(chunks, None if chunks else pa.string()), subject)
    if kind in (pa.float16(), pa.float32()) or pa.types.is_decimal(kind):
        # Through text, since a float32 of 1.2 would widen to 1.2000000477 and cross a cut at 1.2.
        text = pa.chunked_array([cells.to_numpy().astype(str)]) if kind == pa.float16() else cells
        return text.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return cells
    # A cast of these would give a bare count of ticks.
    if not pa.types.is_duration(kind) and not isinstance(kind, pa.BaseExtensionType):
        with suppress(pa.ArrowException):
            return pc.utf8_trim_whitespace(cells.cast(pa.large_string()).fill_null(""))
    try:
        return _as_text(cells.to_pylist() if "pandas" not in str(kind) else _by_pandas(cells))
    except (pa.ArrowException, ValueError, OverflowError):
        raise InputError(f"{subject} is of the type {kind}, which cannot be read") from None


def _as_arrow(values: Any, subject: str) -> pa.ChunkedArray:
    if hasattr(values, "to_arrow"):  # A series of Polars, which has types that Arrow lacks.
        if any(name in str(values.dtype) for name in ("Object", "Int128")):
            return _as_text(values.to_list())
        values = values.to_arrow()
    if isinstance(values, pa.Array):
        return pa.chunked_array([values])
    if isinstance(values, pa.ChunkedArray):
        return values
    import pandas as pd  # It loads slowly, and no text file needs it.

    if isinstance(values, np.ndarray | pd.DataFrame) and values.ndim > 1:
        raise InputError(f"{subject} has {values.ndim} dimensions, and a column has one")
    is_array = hasattr(values, "__array__") and not isinstance(values, pd.Series)
    try:
        # A copy, for a result keeps its rows, and the caller may go on to change these.
        series = pd.Series(np.ma.atleast_1d(values) if is_array else values, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"{subject} is no column: {error}") from None
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    try:
        return _as_arrow(pa.array(series), subject)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):  # Such as words and numbers.
        return _as_text(series.astype(object).where(series.notna(), None))


def _by_pandas(cells: pa.ChunkedArray) -> Any:
    series = cells.to_pandas()
    return series.astype(object).where(series.notna(), None)


def _as_text(values: Any) -> pa.ChunkedArray:
    texts = ("" if each is None else str(each).strip() for each in values)
    return pa.chunked_array([[each.encode(errors="replace") for each in texts]], pa.large_string())
