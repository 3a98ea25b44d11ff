"""An equation as a SymPy expression and as a JAX function."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import sympy

from lgo_dsl.data.table import from_columns
from lgo_dsl.errors import InputError
from lgo_dsl.export.code import Program
from lgo_dsl.export.reading import Reading
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import apply
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import Leaf, Level, Number, Operator, PerLevel, fold
from lgo_dsl.result.outputs import Outputs, codes_of, is_numeral
from lgo_dsl.result.schema import Schema
from lgo_dsl.workflow.predict import read_cells


def sympy_expression(outputs: Outputs) -> Any:
    """Built from objects, because SymPy would run a text."""

    def leaf(node: Leaf) -> Any:
        if isinstance(node, Number):
            return _sympy_number(node)
        if isinstance(node, PerLevel):
            return sympy.Add(*(x * leaf(Level(node.name, label)) for label, x in node.values))
        if isinstance(node, Level) and is_numeral(node.label):
            return apply(op.EQUAL, [sympy.Symbol(node.name), sympy.Number(node.label)], "sympy")
        # SymPy has no text to compare, so a symbol named grade == "L" stands for that 1 or 0.
        return sympy.Symbol(text(node) if isinstance(node, Level) else node.name)

    inlined = Program.of(outputs.without_text()).inlined()
    return fold(inlined, leaf, lambda operator, arguments: apply(operator, arguments, "sympy"))


def _sympy_number(number: Number) -> Any:
    value = float(number.value)
    if number.name == "pi" and value == np.pi:
        return sympy.pi
    return sympy.Integer(value) if value.is_integer() and abs(value) < 1e6 else sympy.Float(value)


def jax_function(outputs: Outputs) -> Callable[[Mapping[str, Any]], Any]:
    program, schema = Program.of(outputs.without_text()), outputs.schema

    def function(columns: Mapping[str, Any]) -> Any:
        values = {name: _read(each, columns, schema) for name, each in program.read.items()}

        def leaf(node: Leaf) -> Any:
            if isinstance(node, PerLevel):
                return _lookup(node, codes_of(schema.labels[node.name]), values[node.name])
            if isinstance(node, Level):
                code = codes_of(schema.labels[node.name]).get(node.label, np.inf)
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


def _lookup(table: PerLevel, codes: Mapping[str, float], given: Any) -> Any:
    levels, values = jnp.array(sorted((codes[label], x) for label, x in table.values)).T
    at = jnp.searchsorted(levels, given).clip(max=len(levels) - 1)
    return jnp.where(levels[at] == given, values[at], jnp.nan)


def _read(reading: Reading, columns: Mapping[str, Any], schema: Schema) -> Any:
    column = reading.column
    names = reading.header, column.header, column.name
    if (key := next((each for each in names if each in columns), None)) is None:
        raise InputError(f"the columns have no '{column.header}'")
    given, codes = columns[key], codes_of(reading.labels)
    # What JAX is not tracing may hold words, dates or units, and is read as `predict` reads it.
    if not isinstance(given, jax.Array) and (
        hasattr(type(given), "magnitude") or np.asarray(given).dtype.kind in "OUSMm"
    ):
        table = from_columns("the data", {column.header: given})
        read = read_cells(table, schema, [column])[column.name].values
        return jnp.asarray([codes.get(each, np.nan) for each in read] if codes else read)
    values = 1.0 * jnp.asarray(given)
    missing = jnp.isnan(values) | jnp.isin(values, jnp.array(reading.gap_codes))
    if codes:
        values = jnp.where(jnp.isin(values, jnp.array(list(codes.values()))), values, jnp.nan)
    elif column.kind == "binary":
        one, zero = (_code_of(reading, value) for value in (1, 0))
        other = 0.0 if reading.truth is None else jnp.nan
        values = jnp.where(values == one, 1.0, jnp.where(values == zero, 0.0, other))
    fill = codes[reading.fill] if isinstance(reading.fill, str) else reading.fill
    return jnp.where(missing, jnp.nan if fill is None else fill, values)


def _code_of(reading: Reading, value: int) -> float:
    """The number that stands for 1 or 0 in a binary column: its label, if that is a number."""
    return next((float(each) for each in reading.meaning(value) if is_numeral(each)), value)
