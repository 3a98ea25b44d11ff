"""An equation as a SymPy expression and as a JAX function."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import sympy

from lgo_dsl.data.table import from_columns
from lgo_dsl.errors import InputError
from lgo_dsl.export.code import Program
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import apply
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import Expression, Leaf, Level, Number, Operator, fold
from lgo_dsl.result.schema import Schema
from lgo_dsl.spec import Column
from lgo_dsl.workflow.loading.reading import read_columns


def sympy_expression(equation: Expression, schema: Schema) -> Any:
    """Built from objects, because SymPy would run a text."""

    def leaf(node: Leaf) -> Any:
        if isinstance(node, Number):
            return _sympy_number(node)
        if isinstance(node, Level) and _is_number(node.label):
            return apply(op.EQUAL, [sympy.Symbol(node.name), sympy.Number(node.label)], "sympy")
        # SymPy has no text to compare, so a symbol named grade == "L" stands for that 1 or 0.
        return sympy.Symbol(text(node) if isinstance(node, Level) else node.name)

    inlined = Program.of(equation, schema).inlined()
    return fold(inlined, leaf, lambda operator, arguments: apply(operator, arguments, "sympy"))


def _sympy_number(number: Number) -> Any:
    value = float(number.value)
    if number.name == "pi" and value == np.pi:
        return sympy.pi
    return sympy.Integer(value) if value.is_integer() and abs(value) < 1e6 else sympy.Float(value)


def _is_number(label: str) -> bool:
    return bool(re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", label))


def jax_function(equation: Expression, schema: Schema) -> Callable[[Mapping[str, Any]], Any]:
    program = Program.of(equation, schema)

    def function(columns: Mapping[str, Any]) -> Any:
        values = {name: _read(each.column, columns, schema) for name, each in program.read.items()}

        def leaf(node: Leaf) -> Any:
            if isinstance(node, Level):
                code = _codes(schema.labels[node.name]).get(node.label, np.inf)
                return _call(op.EQUAL, [values[node.name], code])
            return float(node.value) if isinstance(node, Number) else values[node.name]

        for name, definition in program.derived.items():
            values[name] = _finite(fold(definition, leaf, _call))
        value = _finite(fold(program.value, leaf, _call))
        # A constant has a value for each row too.
        return value if values else value + jnp.zeros(np.shape(columns[next(iter(columns))]))

    return function


def _call(operator: Operator, arguments: list[Any]) -> Any:
    if operator in op.COMPARISONS:  # A step has no slope, and its NaN must not reach a gradient.
        arguments = jax.lax.stop_gradient(arguments)
    return apply(operator, arguments, "jax")


def _finite(value: Any) -> Any:
    return jnp.where(jnp.isfinite(value), value, jnp.nan)


def _codes(labels: tuple[str, ...]) -> dict[str, float]:
    """JAX has no text. Labels that are numbers stand for themselves, and others for their place."""
    numbers = all(map(_is_number, labels))
    return {label: float(label if numbers else place) for place, label in enumerate(labels)}


def _read(column: Column, columns: Mapping[str, Any], schema: Schema) -> Any:
    key = next((each for each in (column.header, column.name) if each in columns), None)
    if key is None:
        raise InputError(f"the columns have no '{column.header}'")
    given, codes = columns[key], _codes(schema.labels.get(column.name, ()))
    # What JAX is not tracing may hold words or units, and is read as `predict` reads it.
    if not isinstance(given, jax.Array) and (
        hasattr(type(given), "magnitude") or np.asarray(given).dtype.kind in "OUS"
    ):
        table = from_columns("the data", {column.header: given})
        read = read_columns(table, schema.dialect, [column], schema.labels)[column.name]
        if codes:
            read = np.array([codes.get(each, np.inf) if each else np.nan for each in read])
        values = jnp.asarray(read)
    else:
        values = 1.0 * jnp.asarray(given)
        if column.positive and _is_number(column.positive):
            values = _call(op.EQUAL, [values, float(column.positive)])
    if (fill := schema.fills.get(column.name)) is not None:
        values = jnp.where(
            jnp.isnan(values), codes[fill] if isinstance(fill, str) else fill, values
        )
    known = jnp.isin(values, jnp.array(list(codes.values()))) if codes else True
    return jnp.where(known, values, jnp.nan)
