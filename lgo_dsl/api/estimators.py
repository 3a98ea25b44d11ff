"""Estimators for scikit-learn. Each writes a spec for its data, and runs that."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from lgo_dsl.api.running import run
from lgo_dsl.data.cells import CellReader
from lgo_dsl.data.table import from_columns
from lgo_dsl.errors import InputError, suggest
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.text import name_text
from lgo_dsl.language.headers import header_unit, pint_unit
from lgo_dsl.language.units import parse_unit
from lgo_dsl.language.writing import as_name, declaration, distinct_names, quoted
from lgo_dsl.result.outputs import PREDICTION
from lgo_dsl.spec import Column, Dialect, split_header


class _Estimator(BaseEstimator):
    def __init__(
        self,
        *,
        units: Mapping[str, Any] | None = None,
        use: Sequence[str] = ("lgo",),
        operators: Any = None,
        search: str = "auto",
        inputs: Any = None,
        formula: str | None = None,
        constants: str | None = None,
        seeds: Any = 1,
        test: float = 0,
        max_size: int | None = None,
        evaluations: int | None = None,
        islands: int | None = None,
        time: Any = None,
        protocol: str | None = None,
        depth: int | None = None,
        baselines: Any = None,
        keep: Any = None,
        max_terms: int | None = None,
    ) -> None:
        self.units, self.use = units, use
        self.operators, self.search, self.inputs, self.formula = operators, search, inputs, formula
        self.constants, self.seeds, self.test, self.max_size = constants, seeds, test, max_size
        self.evaluations, self.time, self.protocol = evaluations, time, protocol
        self.islands, self.depth, self.baselines = islands, depth, baselines
        self.keep, self.max_terms = keep, max_terms

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """The features under their names, which for an array are x0, x1 and so on."""
        names = list(getattr(self, "feature_names_in_", ()))
        if hasattr(X, "to_pandas"):
            X = X.to_pandas()
        if isinstance(X, pd.DataFrame):
            X = X[names] if not reset and names and set(names) == set(X.columns) else X
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            X = pd.DataFrame(validate_data(self, X, reset=reset, ensure_min_samples=1 + reset))
        unnamed = [f"x{index}" for index in range(self.n_features_in_)]
        return X.set_axis(getattr(self, "feature_names_in_", unnamed), axis=1)

    def _fit(self, frame: pd.DataFrame, y: Any, target: Column, sample_weight: Any) -> Self:
        check_consistent_length(frame, y)
        taken = distinct_names(frame.columns)
        *_, header, weight = distinct_names([*taken, target.name, "sample_weight"])
        table, data_keys = (
            frame.copy(deep=False),
            "missing = error; label_case = keep; real_values = all",
        )
        table[header] = y
        if sample_weight is not None:
            table[weight] = _check_sample_weight(sample_weight, y, ensure_non_negative=True)
            data_keys += f"; weight = {quoted(weight)}"
            # Weights that count no rows may have any scale, such as a sum of 1.
            data_keys += "; weight_kind = sampling" * bool((table[weight] % 1).any())
        keys = self.get_params()
        plugins = [self.use] if isinstance(self.use, str) else keys["use"] or ()
        del keys["units"], keys["use"]
        with _as_value_errors():
            *inputs, target = self._declared(frame, replace(target, name=header, header=header))
            lines = [
                *(f"use {name_text(as_name(each))}" for each in plugins),
                f'data "X" {{ {data_keys} }}',
                *(declaration("input", each) for each in inputs),
                declaration("target", target),
                "model fit { }",
            ]
            self.model_ = run("\n".join(lines), table, **keys)["fit"]
        return self

    def _declared(self, frame: pd.DataFrame, target: Column) -> list[Column]:
        """Each feature and the target, with the type that `units`, its header or its cells give."""
        table, columns = from_columns("X", frame), []
        for index, header in enumerate(table.headers):
            is_coded = isinstance(frame.dtypes.iloc[index], pd.CategoricalDtype)
            column = Column(header, header=header)
            if pd.api.types.is_bool_dtype(frame.dtypes.iloc[index]):
                column = replace(column, kind="binary")
            elif is_coded or CellReader(table, Dialect()).holds_text(index):
                column = replace(column, kind="category")
            elif index in table.units:
                column = replace(column, unit=pint_unit(table.units[index], {}))
            columns.append(column)
        columns = list(map(_with_header_unit, [*columns, target]))
        for key, stated in (self.units or {}).items():
            places = [i for i, each in enumerate(columns) if key in (each.header, each.name)]
            if not places:
                names = [each.header or "" for each in columns]
                hint = suggest(str(key), names, f"the columns are: {', '.join(names[:20])}")
                raise InputError(f"units names '{key}', which is no column; {hint}")
            columns[places[0]] = _with_type(columns[places[0]], stated)
        names = distinct_names(each.name for each in columns)
        return [replace(each, name=name) for each, name in zip(columns, names, strict=True)]


class LGORegressor(RegressorMixin, _Estimator):
    """Symbolic regression. The parameters are a model's keys, `units` by column, and `use`.

    After `fit`, `model_` is the fitted model, with its equation, thresholds and exports.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, target = self._frame(X, reset=True), Column(_name_of(y))
        quantity = y.array.quantity if hasattr(getattr(y, "dtype", None), "units") else y
        if hasattr(type(quantity), "magnitude"):
            y, target = quantity.magnitude, replace(target, unit=pint_unit(quantity.units, {}))
        return self._fit(frame, _target(y, np.float64), target, sample_weight)

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        with _as_value_errors():
            return np.asarray(self.model_.predict(self._frame(X, reset=False)))


class LGOClassifier(ClassifierMixin, _Estimator):
    """With the parameters of LGORegressor. Of two classes, the equation is the log-odds of
    `classes_[1]`. Of more, the model's labels are their places in `classes_`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, name, y = self._frame(X, reset=True), _name_of(y), _target(y, None)
        check_classification_targets(y)
        self.classes_, places = np.unique(y, return_inverse=True)
        target = Column(name, kind="category" if len(self.classes_) > 2 else "binary")
        return self._fit(frame, places, target, sample_weight)

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        with _as_value_errors():
            found = self.model_.predict_all(self._frame(X, reset=False))
        if not self.model_.levels:
            return np.column_stack([1 - found[PREDICTION], found[PREDICTION]])
        # A class whose rows all had a weight of 0 was never fitted.
        columns = [f"p_{place}" for place in range(len(self.classes_))]
        return np.array(found.reindex(columns=columns, fill_value=0.0), float)

    def predict(self, X: Any) -> NDArray[Any]:
        if (lost := np.isnan(probabilities := self.predict_proba(X)).any(axis=1)).any():
            row = lost.argmax()
            raise ValueError(f"the equation has no value on row {row}; predict_proba gives NaN")
        return self.classes_[probabilities.argmax(axis=1)]


def _name_of(y: Any) -> str:
    return name if isinstance(name := getattr(y, "name", None), str) else "y"


def _target(y: Any, dtype: Any) -> NDArray[Any]:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    return column_or_1d(check_array(y, dtype=dtype, ensure_2d=False, input_name="y"), warn=True)


def _with_header_unit(column: Column) -> Column:
    """As `input *` reads a header."""
    header = column.header or ""
    found = header_unit(header, {}) if split_header(header)[1] else None
    if not found or column.kind != "number" or column.unit.factors:
        return column
    return replace(column, name=found.name, unit=found.unit)


def _with_type(column: Column, stated: Any) -> Column:
    if isinstance(stated, str) and stated in ("category", "binary"):
        return replace(column, kind=stated)  # type: ignore[arg-type]
    # What is written is the unit that was understood, and never the text itself.
    unit = (
        parse_unit(stated.strip() or "1", {}) if isinstance(stated, str) else pint_unit(stated, {})
    )
    return replace(column, kind="number", unit=unit)


@contextmanager
def _as_value_errors() -> Iterator[None]:
    """Scikit-learn's tools expect a ValueError for bad input."""
    try:
        yield
    except InputError as error:
        raise ValueError(str(error)) from error
