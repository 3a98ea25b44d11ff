"""A result and its models, as Python objects that show themselves in a notebook."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.data.table import Table, from_columns
from lgo_dsl.errors import InputError, Notice, suggest
from lgo_dsl.export import formats
from lgo_dsl.families.family import LINKS
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.result import records, store
from lgo_dsl.result.outputs import PREDICTION, outputs_of
from lgo_dsl.result.wording import shrinkage_text
from lgo_dsl.spec import Column, Spec
from lgo_dsl.workflow.predict import predict_rows
from lgo_dsl.workflow.simulate import simulate
from lgo_dsl.workflow.validating.validate import validate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def warn(notices: Iterable[Notice]) -> None:
    for notice in notices:
        logging.getLogger("lgo_dsl").warning("%s", notice.message)


def table_source(data: Any) -> Path | Table:
    return Path(data) if isinstance(data, str | PathLike) else from_columns("the data", data)


def _frame(columns: Mapping[str, NDArray[Any]], data: Any) -> Any:
    """With the index of the rows that it answers."""
    import pandas as pd  # It loads slowly, and arrays do not need it.

    return pd.DataFrame(columns, index=data.index if isinstance(data, pd.DataFrame) else None)


class Result(Mapping[str, "Model"]):
    """The fitted models of a run, by name."""

    def __init__(
        self,
        record: records.Result,
        plugins: Sequence[Any] = (),
        read: tuple[Spec, Dataset] | None = None,
        folder: Path | None = None,
    ) -> None:
        """Figures need the spec and rows that the run has `read`, or else its folder."""
        self._record, self._plugins = record, [Path(each).absolute() for each in plugins]
        self._read, self._folder = read, folder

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

    def _repr_html_(self) -> str:
        return self._html(self._record.models)

    def _html(self, models: Sequence[records.FittedModel]) -> str:
        from lgo_dsl.report.page import fragment_of  # Matplotlib loads slowly.
        from lgo_dsl.workflow.drawing import fitted_rows

        rows = fitted_rows(self._record, *self._read) if self._read else None
        return fragment_of(self._record, models, rows)

    def _figures(self, model: records.FittedModel, data: Any) -> dict[str, "Figure"]:
        from lgo_dsl.report.figures import figures_of
        from lgo_dsl.workflow.drawing import fitted_rows, read_again

        if not (read := self._read):
            if self._folder is None or data is None:
                hint = "give the fitted table, as in lgo_dsl.load(RUN)[NAME].plot(TABLE)"
                raise InputError(f"a saved result holds no rows to draw; {hint}")
            source, plugins = table_source(data), Plugins(self._plugins)
            read = read_again(self._record, self._folder, source, plugins)
        elif data is not None:
            raise InputError("plot() draws the rows that were fitted; `validate` takes new ones")
        plots = figures_of(self._record, model, fitted_rows(self._record, *read))
        return {kind: plot.figure for kind, plot in plots.items()}


def restore(text: str, plugins: list[Path]) -> Result:
    """Pickles name this function, so it stays where it is."""
    return Result(store.from_json(text, "the pickled result", Plugins(plugins)), plugins)


class Model:
    """A fitted equation, with its audit."""

    def __init__(self, result: Result, index: int, size: int | None = None) -> None:
        self._result, self._index, self._size = result, index, size

    @property
    def name(self) -> str:
        return self._fitted.name

    @property
    def text(self) -> str:
        """The equation as a formula, at full precision; for a binary target, of the log-odds."""
        return self._equation.text

    @property
    def params(self) -> list[dict[str, Any]]:
        """Every fitted number, with its error and interval, as in result.json."""
        return list(self._equation_document["params"])

    @property
    def derived(self) -> list[dict[str, Any]]:
        """Each `let` of params, with its error and interval, as in result.json."""
        return list(self._equation_document["derived"])

    @property
    def equations(self) -> list[dict[str, Any]]:
        """One for each target, or for each label but the commonest, as in result.json."""
        several = self._document["equations"]
        return list(several) if len(several) > 1 else [self._equation_document]

    @property
    def levels(self) -> tuple[str, ...]:
        """Of an ordinal target, from the lowest up; of a category, from the commonest down."""
        return self._schema.target.levels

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
        self._fitted.system(size)  # It may be refused.
        return Model(self._result, self._index, size)

    def predict(self, data: Any, interval: bool = False) -> Any:
        """For each row, a number in the target's unit, a risk or a label; else NaN, or None.

        With `interval`, the table of `predict_all` and the ends of the 95% intervals.
        """
        columns = self._predictions(data, interval)
        return _frame(columns, data) if interval else columns[PREDICTION]

    def predict_all(self, data: Any) -> Any:
        """What `lgo-dsl predict` prints, as a DataFrame: flags, probabilities, further targets."""
        return _frame(self._predictions(data, False), data)

    def validate(self, data: Any, by: str | None = None) -> dict[str, Any]:
        """What `lgo-dsl validate --json` prints, for new rows that hold the target too."""
        found = validate(self._result._record, self._fitted, table_source(data), by, self._size)
        warn(found.warnings)
        return dict(json.loads(found.as_json()))

    def simulate(self, data: Any) -> Any:
        """What `lgo-dsl simulate` prints, as a DataFrame: each state at each row's time."""
        found = simulate(self._result._record, self.name, table_source(data))
        warn(found.notices)
        return _frame(found.columns, data)

    def plot(self, data: Any = None) -> dict[str, "Figure"]:
        """The report's Matplotlib figures, by kind. After `load`, give the fitted table again."""
        if self._size is not None:
            raise InputError("only the delivered equation is drawn, and not one of another size")
        return self._result._figures(self._fitted, data)

    def sympy(self, column: str | None = None) -> Any:
        """A column of `predict_all`, in symbols that stand for the inputs' numbers."""
        from lgo_dsl.api.functions import sympy_expression  # SymPy and JAX load slowly.

        return sympy_expression(outputs_of(self._system, self._schema).only(column))

    def jax(self, column: str | None = None) -> Callable[[Mapping[str, Any]], Any]:
        """A column of `predict_all`, as a pure function of a mapping from headers to arrays."""
        from lgo_dsl.api.functions import jax_function

        return jax_function(outputs_of(self._system, self._schema).only(column))

    def latex(self) -> str:
        """The equations, to stand inside a mathematics environment."""
        lines = " \\\\\n".join(each.latex for each in self._system)
        return f"\\begin{{gathered}}\n{lines}\n\\end{{gathered}}" if self._system[1:] else lines

    def export(self, format: str, dialect: str | None = None, column: str | None = None) -> str:
        """What `lgo-dsl export` prints. The format sql has dialects."""
        return formats.export(self._result._record, self.name, self._size, format, dialect, column)

    def _predictions(self, data: Any, interval: bool) -> dict[str, NDArray[Any]]:
        source = table_source(data)
        columns, notices = predict_rows(self._system, self._schema, source, interval=interval)
        warn(notices)
        return columns

    @property
    def _fitted(self) -> records.FittedModel:
        return self._result._record.models[self._index]

    @property
    def _system(self) -> tuple[records.Equation, ...]:
        return self._fitted.system(self._size)

    @property
    def _schema(self) -> records.Schema:
        return self._result._record.schema

    @property
    def _equation(self) -> records.Equation:
        return self._system[0]

    @property
    def _document(self) -> Any:
        return self._result._document["models"][self._index]

    @property
    def _equation_document(self) -> Any:
        equations = self._document["equation"], *self._document["front"]
        return next(each for each in equations if each["text"] == self.text)

    def __repr__(self) -> str:
        def line(equation: records.Equation, target: Column) -> str:
            left = target.title + f" [{target.unit}]" * bool(target.unit.factors)
            scale = f"{LINKS[equation.link].scale} of " if equation.link else ""
            return f"{scale}{left} = {equation.shown}{shrinkage_text(equation)}"

        return "\n".join(map(line, self._system, outputs_of(self._system, self._schema).subjects))

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex()}\n$${shrinkage_text(self._equation)}"

    def _repr_html_(self) -> str | None:
        return self._result._html([self._fitted]) if self._size is None else None
