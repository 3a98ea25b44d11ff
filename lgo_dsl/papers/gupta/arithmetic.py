"""The arithmetic of soft trees, in float32: guarded against overflow, and complex on demand."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lgo_dsl.expression import elementary as el
from lgo_dsl.expression.compute import apply
from lgo_dsl.expression.tree import Leaf, Number, Operator, fold
from lgo_dsl.papers.gupta.ranges import DOMAINS, body_of

MAX_EXPONENT = 80.0
MAX_VALUE = 1e37
_LINEAR = (el.ADD, el.SUBTRACT, el.NEGATE)
_EXPONENTIAL = (el.EXP, el.SINH, el.COSH)
_ANALYTIC = (
    *(el.MULTIPLY, el.DIVIDE, el.SIN, el.COS, el.TAN, el.ATAN, el.TANH),
    *(*_EXPONENTIAL, *DOMAINS),
)
# arctan(t) / t on [0, 1] as a polynomial in t², good to float32's last digits.
_ARCTAN = (
    np.polynomial.Chebyshev.interpolate(lambda s: np.arctan(s**0.5) / s**0.5, 8, (0, 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef.tolist()
)


class Value(NamedTuple):
    """Two real arrays vectorise where one complex array does not."""

    real: Any
    imaginary: Any = None  # None where it is known to be zero

    def map(self, function: Callable[[Array], Array]) -> "Value":
        return Value(*(None if part is None else function(part) for part in self))


def weighted_sum(weights: list[Array], values: list[Value]) -> Value:
    def total(parts: tuple[Any, ...]) -> Any:
        terms = [w * part for w, part in zip(weights, parts, strict=True) if part is not None]
        return sum(terms[1:], terms[0]) if terms else None

    return Value(*map(total, zip(*values, strict=True)))


def clamped(x: Array, limit: float) -> Array:
    """NaN becomes 0. Beyond the limit there is no slope."""
    outside = jnp.where(x > 0, limit, jnp.where(x < 0, -limit, 0))
    return jnp.where(abs(x) <= limit, x, outside.astype(x.dtype))


def operate(operator: Operator, arguments: list[Value], proven_real: bool) -> Value:
    def leaf(node: Leaf) -> Value:
        return Value(node.value) if isinstance(node, Number) else arguments[int(node.name)]

    return fold(body_of(operator), leaf, lambda each, values: _call(each, values, proven_real))


def _call(operator: Operator, arguments: list[Value], proven_real: bool) -> Value:
    reals = [each.real for each in arguments]
    imaginaries = [0.0 if each.imaginary is None else each.imaginary for each in arguments]
    all_real = all(each.imaginary is None for each in arguments)
    if operator in _EXPONENTIAL:
        reals = [clamped(jnp.asarray(reals[0]), MAX_EXPONENT)]
    if operator in _LINEAR and not all_real:
        return Value(apply(operator, reals, "jax"), apply(operator, imaginaries, "jax"))
    if operator == el.LOG and all_real and not proven_real:
        return Value(_log_magnitude(reals[0]), jnp.where(reals[0] < 0, np.float32(np.pi), 0))
    if operator not in _ANALYTIC or (all_real and (proven_real or operator not in DOMAINS)):
        quick = _QUICK.get(operator)
        return Value(quick(*reals) if quick else apply(operator, reals, "jax"))
    joined = [
        lax.complex(*(part.astype(jnp.float32) for part in jnp.broadcast_arrays(*pair)))
        for pair in zip(reals, imaginaries, strict=True)
    ]
    value = apply(operator, joined, "jax")
    return Value(value.real, value.imag)


def _with_slope(function: Callable[[Array], tuple[Array, Array]]) -> Callable[[Array], Array]:
    """From a function that gives its own derivative beside its value."""

    def push(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
        value, slope = function(*primals)
        return value, slope * tangents[0]

    value = jax.custom_jvp(lambda x: function(x)[0])
    value.defjvp(push)
    return value


@_with_slope
def _log_magnitude(x: Array) -> tuple[Array, Array]:
    return jnp.log(abs(x)), 1 / x


@_with_slope
def _sinh(x: Array) -> tuple[Array, Array]:
    rising = 0.5 * jnp.exp(x)
    falling = 0.25 / rising
    return rising - falling, rising + falling


@_with_slope
def _arctan(x: Array) -> tuple[Array, Array]:
    """XLA's own calls the C library for each element."""
    size = abs(x)
    t = jnp.minimum(size, 1 / size)
    series: Any = _ARCTAN[-1]
    for coefficient in _ARCTAN[-2::-1]:
        series = series * (t * t) + coefficient
    angle = jnp.where(size > 1, np.pi / 2 - t * series, t * series)
    # XLA stores a quotient, where it would compute a product again for each of its readers.
    return angle / jnp.where(x < 0, -1, 1), 1 / (1 + x * x)


_QUICK = {el.SINH: _sinh, el.ATAN: _arctan}
