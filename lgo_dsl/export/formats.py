"""The formats of `lgo-dsl export`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from lgo_dsl.errors import InputError, suggest
from lgo_dsl.export.c import c_function
from lgo_dsl.export.excel import excel_formula
from lgo_dsl.export.paper import model_latex
from lgo_dsl.export.python import python_module
from lgo_dsl.export.rules import rules_yaml
from lgo_dsl.export.sql import sql_query
from lgo_dsl.export.sql_dialects import DIALECTS
from lgo_dsl.export.symbolic import sympy_text
from lgo_dsl.result.records import Equation, FittedModel, Result
from lgo_dsl.result.schema import Schema

_Choice = TypeVar("_Choice")
_Format = Callable[[Result, FittedModel, Equation], str]


def _of_equation(write: Callable[[Equation, Schema], str]) -> _Format:
    return lambda result, _, equation: write(equation, result.schema)


FORMATS: dict[str, _Format] = {
    "latex": model_latex,
    "sympy": _of_equation(sympy_text),
    "python": _of_equation(python_module),
    "c": _of_equation(c_function),
    "sql": _of_equation(sql_query),
    "excel": _of_equation(excel_formula),
    "rules": rules_yaml,
}


def export(
    result: Result, model: str | None, size: int | None, name: str, dialect: str | None = None
) -> str:
    write = _chosen("format", name, FORMATS)
    if dialect is not None:
        if name != "sql":
            raise InputError(f"only the format sql has dialects, and this is {name}")
        write = _of_equation(partial(sql_query, dialect=_chosen("dialect", dialect, DIALECTS)))
    fitted = result.model(model)
    return write(result, fitted, fitted.of_size(size))


def _chosen(what: str, name: str, choices: Mapping[str, _Choice]) -> _Choice:
    if name not in choices:
        hint = suggest(name, choices, f"the {what}s are: {', '.join(choices)}")
        raise InputError(f"unknown {what} '{name}'; {hint}")
    return choices[name]
