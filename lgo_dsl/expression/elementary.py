"""The operators that the language and every body are written in."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial, reduce
from importlib import import_module
from typing import Any

from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Kernel,
    Level,
    Operator,
    PerLevel,
    Role,
    UnitRule,
)


@dataclass(frozen=True)
class _Imported:
    """A function whose library is loaded at the first call, because JAX and SymPy load slowly."""

    module: str
    name: str

    def __call__(self, *arguments: Any) -> Any:
        return _function_in(self.module, self.name)(*arguments)


@cache
def _function_in(module: str, name: str) -> Any:
    return getattr(import_module(module), name)


def _operator(name: str, arity: int, kernel: Kernel, doc: str, default: bool = False) -> Operator:
    parameters = tuple((letter, Role.FEAT) for letter in "xy"[:arity])
    return Operator(name, parameters, kernel=kernel, doc=doc, default=default)


def _kernel(array_name: str, symbolic: str | Callable[..., Any], rule: UnitRule) -> Kernel:
    sympy = _Imported("sympy", symbolic) if isinstance(symbolic, str) else symbolic
    return Kernel(_Imported("numpy", array_name), _Imported("jax.numpy", array_name), sympy, rule)


def _function(name: str, doc: str, default: bool = False) -> Operator:
    array_name = "arc" + name[1:] if name.startswith("a") else name
    return _operator(name, 1, _kernel(array_name, name, "dimensionless"), doc, default)


def _compare(library: str, test: Callable[[Any, Any], Any], x: Any, y: Any) -> Any:
    """0 or 1, or NaN where a side is NaN, so that a row outside the domain stays flagged."""
    arrays = import_module(library)
    unknown = arrays.isnan(x) | arrays.isnan(y)
    return arrays.where(unknown, x * arrays.nan, test(x, y))


def _power(library: str, x: Any, y: Any) -> Any:
    """NaN where a side is NaN, though the libraries have 1 for 1^NaN and for NaN^0."""
    arrays = import_module(library)
    value = arrays.power(x, y)
    if isinstance(y, float) and abs(y) > 0:  # A fixed exponent, as most are, hides no NaN.
        return value
    return arrays.where(arrays.isnan(x) | arrays.isnan(y), arrays.nan, value)


def _indicator(relation: str, x: Any, y: Any) -> Any:
    sympy = import_module("sympy")
    return sympy.Piecewise((1, sympy.Rel(x, y, relation)), (0, True))


def _comparison(name: str, test: Callable[[Any, Any], Any]) -> Operator:
    numpy, jax = (partial(_compare, library, test) for library in ("numpy", "jax.numpy"))
    return _operator(name, 2, Kernel(numpy, jax, partial(_indicator, name), "comparison"), "")


def _logic(name: str, arity: int, function: Callable[..., Any]) -> Operator:
    return _operator(name, arity, Kernel(function, function, function, "dimensionless"), "")


def _either(x: Any, y: Any) -> Any:
    return 1 - (1 - x) * (1 - y)


def _logistic(x: Any) -> Any:
    # Not through exp, because SymPy turns exp(-20.0*(x - 65)) into 3.8e564*exp(-20.0*x).
    return (1 + import_module("sympy").tanh(x / 2)) / 2


_1 = Fraction(1)
ADD = _operator("+", 2, _kernel("add", operator.add, "sum"), "Sum.", True)
SUBTRACT = _operator("-", 2, _kernel("subtract", operator.sub, "difference"), "Difference.", True)
MULTIPLY = _operator("*", 2, _kernel("multiply", operator.mul, (_1, _1)), "Product.", True)
DIVIDE = _operator("/", 2, _kernel("divide", operator.truediv, (_1, -_1)), "Quotient.", True)
_POWER = Kernel(partial(_power, "numpy"), partial(_power, "jax.numpy"), operator.pow, "power")
POWER = _operator("^", 2, _POWER, "Power.", True)
NEGATE = _operator("neg", 1, _kernel("negative", operator.neg, (_1,)), "")
SQRT = _operator("sqrt", 1, _kernel("sqrt", "sqrt", (_1 / 2,)), "Square root.", True)
ABS = _operator("abs", 1, _kernel("abs", "Abs", (_1,)), "Absolute value.")
MIN = _operator("min", 2, _kernel("minimum", "Min", "same"), "The smaller of two.")
MAX = _operator("max", 2, _kernel("maximum", "Max", "same"), "The larger of two.")
EXP = _function("exp", "Exponential.", True)
LOG = _function("log", "Natural logarithm.", True)
SIN = _function("sin", "Sine.")
COS = _function("cos", "Cosine.")
TAN = _function("tan", "Tangent.")
ASIN = _function("asin", "Inverse sine.")
ACOS = _function("acos", "Inverse cosine.")
ATAN = _function("atan", "Inverse tangent.")
SINH = _function("sinh", "Hyperbolic sine.")
COSH = _function("cosh", "Hyperbolic cosine.")
TANH = _function("tanh", "Hyperbolic tangent.")
SIGMOID = _operator(
    "sigmoid",
    1,
    Kernel(
        _Imported("scipy.special", "expit"),
        _Imported("jax.nn", "sigmoid"),
        _logistic,
        "dimensionless",
    ),
    "The logistic function, 1 / (1 + exp(-x)).",
)
GREATER = _comparison(">", operator.gt)
AT_LEAST = _comparison(">=", operator.ge)
LESS = _comparison("<", operator.lt)
AT_MOST = _comparison("<=", operator.le)
EQUAL = _comparison("==", operator.eq)
UNEQUAL = _comparison("!=", operator.ne)
AND = _logic("and", 2, operator.mul)
OR = _logic("or", 2, _either)
NOT = _logic("not", 1, partial(operator.sub, 1))

ELEMENTARY = {each.name: each for each in list(globals().values()) if isinstance(each, Operator)}
ORDERINGS = {GREATER: "above", AT_LEAST: "above", LESS: "below", AT_MOST: "below"}
MIRRORED = {GREATER: LESS, AT_LEAST: AT_MOST, LESS: GREATER, AT_MOST: AT_LEAST}
COMPARISONS = (*ORDERINGS, EQUAL, UNEQUAL)
LOGIC = (AND, OR, NOT)


def is_condition(expression: Expression) -> bool:
    if isinstance(expression, Call):
        return expression.operator in COMPARISONS or expression.operator in LOGIC
    return isinstance(expression, Level) and not isinstance(expression, PerLevel)


def operands(expression: Expression, *joiners: Operator) -> list[Expression]:
    """The parts of a chain such as a * b * c, however it is bracketed."""
    if isinstance(expression, Call) and expression.operator in joiners:
        return [part for each in expression.arguments for part in operands(each, *joiners)]
    return [expression]


def total(*terms: Expression) -> Expression:
    return reduce(ADD, terms)
