"""The formats of `lgo-dsl export`."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from lgo_dsl.errors import InputError, suggest
from lgo_dsl.export.c import c_function
from lgo_dsl.export.excel import excel_formula
from lgo_dsl.export.paper import model_latex
from lgo_dsl.export.python import python_module
from lgo_dsl.export.rules import rules_yaml
from lgo_dsl.export.sql import sql_query
from lgo_dsl.export.sql_dialects import DIALECTS
from lgo_dsl.result.outputs import Outputs, outputs_of
from lgo_dsl.result.records import Equation, FittedModel, Result


def _sympy(outputs: Outputs) -> str:
    from lgo_dsl.export.symbolic import sympy_text  # SymPy loads slowly.

    return sympy_text(outputs)


_Choice = TypeVar("_Choice")
# These tell of the model. The others compute what `predict` does.
_DOCUMENTS: dict[str, Callable[[Result, FittedModel, Equation], str]] = {
    "latex": model_latex,
    "rules": rules_yaml,
}
_OF_ONE_COLUMN: dict[str, Callable[[Outputs], str]] = {"sympy": _sympy, "excel": excel_formula}
_PROGRAMS: dict[str, Callable[[Outputs], str]] = {
    "python": python_module,
    "c": c_function,
    "sql": sql_query,
}
FORMATS = dict.fromkeys(("latex", "sympy", "python", "c", "sql", "excel", "rules"))


def export(
    result: Result,
    model: str | None,
    size: int | None,
    name: str,
    dialect: str | None = None,
    column: str | None = None,
) -> str:
    _chosen("format", name, FORMATS)
    if dialect is not None and name != "sql":
        raise InputError(f"only the format sql has dialects, and this is {name}")
    if column is not None and name not in _OF_ONE_COLUMN:
        raise InputError(f"only the formats sympy and excel are of one column, and this is {name}")
    database = None if dialect is None else _chosen("dialect", dialect, DIALECTS)
    equations = (fitted := result.model(model)).system(size)
    if name in _DOCUMENTS:
        return _DOCUMENTS[name](result, fitted, equations[0])
    outputs = outputs_of(equations, result.schema)
    if name in _OF_ONE_COLUMN:
        return _OF_ONE_COLUMN[name](outputs.only(column))
    return sql_query(outputs, database) if database else _PROGRAMS[name](outputs)


def _chosen(what: str, name: str, choices: Mapping[str, _Choice]) -> _Choice:
    if name not in choices:
        hint = suggest(name, choices, f"the {what}s are: {', '.join(choices)}")
        raise InputError(f"unknown {what} '{name}'; {hint}")
    return choices[name]
