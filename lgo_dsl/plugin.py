"""What a plugin is written with. See docs/reference/plugins.md."""

import inspect
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, Literal, overload

from lgo_dsl.expression import elementary
from lgo_dsl.expression.likelihood import Likelihood
from lgo_dsl.expression.tracing import Feat, Function, Pos, Real, Thr, expression_of
from lgo_dsl.expression.tree import Kernel, Operator, Role, UnitRule, Variable

__all__ = [
    "Feat",
    "Pos",
    "Real",
    "Thr",
    "absolute",
    "acos",
    "add",
    "asin",
    "atan",
    "cos",
    "cosh",
    "divide",
    "exp",
    "likelihood",
    "log",
    "maximum",
    "minimum",
    "multiply",
    "operator",
    "power",
    "sigmoid",
    "sin",
    "sinh",
    "sqrt",
    "subtract",
    "tan",
    "tanh",
]

add = Function(elementary.ADD)
subtract = Function(elementary.SUBTRACT)
multiply = Function(elementary.MULTIPLY)
divide = Function(elementary.DIVIDE)
power = Function(elementary.POWER)
sqrt = Function(elementary.SQRT)
exp = Function(elementary.EXP)
log = Function(elementary.LOG)
absolute = Function(elementary.ABS)
minimum = Function(elementary.MIN)
maximum = Function(elementary.MAX)
sin = Function(elementary.SIN)
cos = Function(elementary.COS)
tan = Function(elementary.TAN)
asin = Function(elementary.ASIN)
acos = Function(elementary.ACOS)
atan = Function(elementary.ATAN)
sinh = Function(elementary.SINH)
cosh = Function(elementary.COSH)
tanh = Function(elementary.TANH)
sigmoid = Function(elementary.SIGMOID)

_Definition = Callable[..., Any]
_Units = Literal["dimensionless", "same"] | Sequence[float]


@overload
def operator(definition: _Definition, /) -> Function: ...
@overload
def operator(
    *,
    default: bool = False,
    twin: Function | None = None,
    jax: _Definition | None = None,
    sympy: _Definition | None = None,
    units: _Units | None = None,
    inverses: Sequence[_Definition] = (),
) -> Callable[[_Definition], Function]: ...
def operator(definition: _Definition | None = None, /, **options: Any) -> Any:
    """Make an operator of a function whose arguments are annotated Feat, Thr, Pos or Real.

    default: search with it wherever its plugin is used and a model lists no operators.
    twin: search with it wherever that operator is listed.
    jax, sympy, units: all three, in place of a body. `units` is "dimensionless", "same", or the
        power of each argument's unit in the result's.
    inverses: for each argument, a monotone NumPy function that takes the result in that argument's
        place and gives the argument. `search = enumerate` needs them where it can derive none.
    """
    return partial(_define, **options) if definition is None else _define(definition, **options)


def _define(
    definition: _Definition,
    *,
    default: bool = False,
    twin: Function | None = None,
    jax: _Definition | None = None,
    sympy: _Definition | None = None,
    units: _Units | None = None,
    inverses: Sequence[_Definition] = (),
) -> Function:
    name = definition.__name__
    parameters = tuple(
        (each.name, _role(name, each)) for each in inspect.signature(definition).parameters.values()
    )
    if not any(role is Role.FEAT for _, role in parameters):
        raise TypeError(f"{name} needs an argument of type Feat")
    if len(inverses) not in (0, len(parameters)) or not all(map(callable, inverses)):
        raise TypeError(f"inverses of {name} must hold one function for each argument")
    body = kernel = None
    if jax and sympy and units:
        kernel = Kernel(partial(_on_numpy, jax), jax, sympy, _rule(name, units, len(parameters)))
    elif jax or sympy or units:
        raise TypeError(f"{name} has no body, so it needs all of jax, sympy and units")
    else:
        body = expression_of(definition(*(Feat(Variable(each)) for each, _ in parameters)))
    doc, twin_name = _summary(definition), twin.operator.name if twin else None
    return Function(Operator(name, parameters, body, kernel, doc, default, twin_name, (*inverses,)))


def likelihood(definition: _Definition, /) -> Likelihood:
    """Make a choice for `errors` of a function that gives one row's loss.

    It takes the observation, the prediction, and then any fixed numbers, which may have defaults.
    The loss must be least where the first two are equal. Its scale and its level do not matter.
    """
    name, declared = definition.__name__, inspect.signature(definition).parameters
    if len(declared) < 2:
        raise TypeError(f"{name} needs two arguments: the observation, and then the prediction")
    parameters = tuple(
        (each, Role.FEAT if at < 2 else Role.REAL) for at, each in enumerate(declared)
    )
    defaults = {n: float(x.default) for n, x in declared.items() if x.default is not x.empty}
    body = expression_of(definition(*(Feat(Variable(each)) for each in declared)))
    return Likelihood(Operator(name, parameters, body, doc=_summary(definition)), defaults)


def _summary(definition: _Definition) -> str:
    return (inspect.getdoc(definition) or "").partition("\n")[0]


def _role(name: str, parameter: inspect.Parameter) -> Role:
    annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
    for role in Role:
        if role.value == str(annotation).rpartition(".")[2]:
            return role
    raise TypeError(f"argument {parameter.name} of {name} needs a type: Feat, Thr, Pos or Real")


def _rule(name: str, units: _Units, arity: int) -> UnitRule:
    if isinstance(units, str):
        if units in ("dimensionless", "same"):
            return units
    elif len(units) == arity:
        return tuple(Fraction(each).limit_denominator(100) for each in units)
    raise TypeError(f'units of {name} must be "dimensionless", "same" or a power for each argument')


def _on_numpy(function: _Definition, *arguments: Any) -> Any:
    import jax
    import numpy as np

    with jax.enable_x64(True), jax.debug_nans(False), jax.debug_infs(False):
        return np.asarray(function(*(jax.numpy.asarray(each, dtype=float) for each in arguments)))
