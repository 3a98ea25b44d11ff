"""A result and its models, as Python objects that show themselves in a notebook."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.api.functions import jax_function, sympy_expression
from lgo_dsl.data.table import Table, from_columns
from lgo_dsl.errors import Notice, suggest
from lgo_dsl.export import formats
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.text import name_text
from lgo_dsl.families.family import LINKS
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.result import records, store
from lgo_dsl.result.wording import shrinkage_text
from lgo_dsl.workflow.predict import predict_rows


def warn(notices: Iterable[Notice]) -> None:
    for notice in notices:
        logging.getLogger("lgo_dsl").warning("%s", notice.message)


def table_source(data: Any) -> Path | Table:
    return Path(data) if isinstance(data, str | PathLike) else from_columns("the data", data)


class Result(Mapping[str, "Model"]):
    """The fitted models of a run, by name."""

    def __init__(self, record: records.Result, plugins: Sequence[Any] = ()) -> None:
        self._record, self._plugins = record, [Path(each).absolute() for each in plugins]

    def __getitem__(self, name: str) -> "Model":
        if name not in (names := list(self)):
            hint = suggest(str(name), names, f"its models are: {', '.join(names)}")
            raise KeyError(f"this run has no model '{name}'; {hint}")
        return Model(self, names.index(name))

    def __iter__(self) -> Iterator[str]:
        return (model.name for model in self._record.models)

    def __len__(self) -> int:
        return len(self._record.models)

    @property
    def warnings(self) -> list[dict[str, str]]:
        """Each with its `code` and `message`."""
        return list(self._document["warnings"])

    @cached_property
    def _document(self) -> Any:
        return json.loads(store.to_json(self._record))

    def __reduce__(self) -> tuple[Any, ...]:
        # As result.json, which every later release opens; its records are free to change.
        return restore, (store.to_json(self._record), self._plugins)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {model!r}" for name, model in self.items())

    def _repr_latex_(self) -> str:
        return "\n\n".join(model._repr_latex_() for model in self.values())


def restore(text: str, plugins: list[Path]) -> Result:
    """Pickles name this function, so it stays where it is."""
    return Result(store.from_json(text, "the pickled result", Plugins(plugins)), plugins)


class Model:
    """A fitted equation, with its audit."""

    def __init__(self, result: Result, index: int, size: int | None = None) -> None:
        self._result, self._index, self._size = result, index, size

    @property
    def name(self) -> str:
        return self._result._record.models[self._index].name

    @property
    def text(self) -> str:
        """The equation as a formula, at full precision; for a binary target, of the log-odds."""
        return self._equation.text

    @property
    def params(self) -> list[dict[str, Any]]:
        """Every fitted number, with its error and interval, as in result.json."""
        return list(self._equation_document["params"])

    @property
    def covariance(self) -> NDArray[np.float64]:
        """Of `params`, in their order; NaN for one that has no standard error."""
        size = len(self._equation.covariance)
        return np.array(self._equation.covariance, float).reshape(size, size)

    @property
    def gates(self) -> list[dict[str, Any]]:
        """The thresholds, as in result.json."""
        return list(self._equation_document["gates"])

    @property
    def audit(self) -> list[dict[str, Any]]:
        """One row for each anchor, as in result.json."""
        return list(self._document["audit"])

    @property
    def runs(self) -> list[dict[str, Any]]:
        """Each seed's equation and its `train` and `test` scores, as in result.json."""
        return list(self._document["runs"])

    @property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """The labels of each category, by its header."""
        known = self._schema.labels
        return {c.header or "": known[c.name] for c in self._schema.inputs if c.name in known}

    def of_size(self, size: int) -> "Model":
        """The front's best equation of at most so many nodes."""
        self._result._record.models[self._index].of_size(size)  # It may be refused.
        return Model(self._result, self._index, size)

    def predict(self, data: Any) -> Floats:
        """For each row, the target in its unit or a probability; NaN where there is none."""
        values, _, notices = predict_rows(
            self._equation.prediction, self._schema, table_source(data)
        )
        warn(notices)
        return values

    def sympy(self) -> Any:
        """What `predict` computes, in symbols that stand for the inputs' numbers."""
        return sympy_expression(self._equation.prediction, self._schema)

    def jax(self) -> Callable[[Mapping[str, Any]], Any]:
        """What `predict` computes, as a pure function of a mapping from headers to arrays."""
        return jax_function(self._equation.prediction, self._schema)

    def latex(self) -> str:
        """The equation, to stand inside a mathematics environment."""
        return self._equation.latex

    def export(self, format: str, dialect: str | None = None) -> str:
        """What `lgo-dsl export` prints. The format sql has dialects."""
        return formats.export(self._result._record, self.name, self._size, format, dialect)

    @property
    def _schema(self) -> records.Schema:
        return self._result._record.schema

    @property
    def _equation(self) -> records.Equation:
        return self._result._record.models[self._index].of_size(self._size)

    @property
    def _document(self) -> Any:
        return self._result._document["models"][self._index]

    @property
    def _equation_document(self) -> Any:
        equations = self._document["equation"], *self._document["front"]
        return next(each for each in equations if each["text"] == self.text)

    def __repr__(self) -> str:
        target, equation = self._schema.target, self._equation
        left = name_text(target.name) + f" [{target.unit}]" * bool(target.unit.factors)
        scale = f"{LINKS[equation.link].scale} of " if equation.link else ""
        return f"{scale}{left} = {equation.shown}{shrinkage_text(equation)}"

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex()}\n$${shrinkage_text(self._equation)}"
