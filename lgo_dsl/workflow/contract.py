"""What every operator and likelihood must do, whoever wrote it."""

import json
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import sympy

from lgo_dsl.errors import InputError
from lgo_dsl.export.latex import equation_latex
from lgo_dsl.expression.compute import Floats, apply
from lgo_dsl.expression.dimensions import UnitClash, learned_units
from lgo_dsl.expression.elementary import ELEMENTARY
from lgo_dsl.expression.likelihood import Likelihood, flaw_of, least_of, loss_of, pull_of
from lgo_dsl.expression.tree import (
    Expression,
    Number,
    Operator,
    Role,
    Variable,
    names_in,
    operators_in,
)
from lgo_dsl.fit.evaluator import Evaluator
from lgo_dsl.operators.plugins import Plugin, read_plugin
from lgo_dsl.result.codec import Decoder, Encoder
from lgo_dsl.units.unit import ONE, Unit

POINTS = 8
SETTING = 0.3  # for a fixed number of a likelihood that has no default
_METRE = Unit.base("m", "length")
_RESCALE = 0.7


class _Breach(Exception):
    """What an operator does that it must not."""


class _Case(NamedTuple):
    operator: Operator
    points: Floats  # (arguments, points)
    table: tuple[Operator, ...]  # of the evaluator that runs it


_Clause = Callable[[_Case], None]


def check_plugin(plugin: ModuleType | str | PathLike[str]) -> None:
    """Put a plugin, given as its module or its file, through the contract.

    Raises an error that names each operator or likelihood, and each clause that it breaks.
    """
    check_members(read_plugin(plugin if isinstance(plugin, ModuleType) else Path(plugin)))


def check_members(plugin: Plugin) -> None:
    # Compiling is slow, so operators share a table, unless they run code that could stop them all.
    shared = tuple(filter(_is_elementary_within, plugin.operators))
    breaches = [
        f"{operator.name}, {breach}"
        for operator in plugin.operators
        for breach in _breaches(operator, shared if operator in shared else (operator,))
    ]
    breaches += [
        f"{each.name}, {breach}"
        for each in plugin.likelihoods
        for breach in _broken(LIKELIHOOD_CLAUSES, _loss_case(each))
    ]
    if breaches:
        raise InputError(
            "\n  ".join([f"the plugin '{plugin.name}' breaks the contract:", *breaches])
        )


def _is_elementary_within(operator: Operator) -> bool:
    called = operators_in(operator(*(Number(1.0) for _ in operator.roles)))
    return all(each.body is not None or ELEMENTARY.get(each.name) is each for each in called)


def _breaches(operator: Operator, table: tuple[Operator, ...]) -> list[str]:
    try:
        case = _Case(operator, _points(operator), table)
    except Exception as error:  # A plugin may raise anything.
        return [f"values: {_cause(error)}"]
    return _broken(CLAUSES, case)


def _broken(clauses: Mapping[str, _Clause], case: _Case) -> list[str]:
    lines = []
    for name, clause in clauses.items():
        try:
            with np.errstate(all="ignore"):
                clause(case)
        except Exception as error:
            lines.append(f"{name}: {_cause(error)}")
    return lines


def _cause(error: Exception) -> str:
    kind = "" if isinstance(error, _Breach) else f"{type(error).__name__}: "
    return kind + str(error).strip().partition("\n")[0]


def _value(operator: Operator, points: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(apply(operator, list(points), "numpy"), dtype=float)


def _points(operator: Operator) -> Floats:
    """(arguments, points) inside the domain: small and large, and of both signs where allowed."""
    random, shape = np.random.default_rng(0), (len(operator.roles), 50 * POINTS)
    signs = np.where(
        [[role is Role.POS] for role in operator.roles], 1, random.choice([-1, 1], shape)
    )
    drawn = signs * np.exp(random.uniform(-2, 1.5, shape))
    if (values := _value(operator, drawn)).shape != shape[1:]:
        raise _Breach("it must give one value for each row")
    if not (inside := np.isfinite(values)).any():
        raise _Breach("it has no finite value for any arguments tried, of sizes 0.14 to 4.5")
    return drawn[:, inside][:, :POINTS]


def _require(points: Floats, tolerance: float, **two: Any) -> None:
    """That two named sets of values agree."""
    (first, ours), (second, theirs) = ((name.replace("_", " "), v) for name, v in two.items())
    scale = tolerance * max(np.nanmedian(np.abs(theirs)), 1e-3)
    if (wrong := ~np.isclose(ours, theirs, rtol=tolerance, atol=scale)).any():
        index = int(wrong.argmax())
        at = ", ".join(f"{each:.4g}" for each in points[:, index])
        raise _Breach(
            f"at ({at}), {first} gives {ours[index]:.9g} and {second} {theirs[index]:.9g}"
        )


def _searched(case: _Case) -> tuple[Any, Any]:
    """Values and derivatives at the points, as a search computes them."""
    operator, points, table = case
    evaluator = Evaluator(table, {}, np.zeros(1), dtype=np.float64)
    calls = [operator(*(Number(value, role=Role.REAL) for value in at)) for at in points.T]
    tapes = evaluator.encode(calls)
    return evaluator.values(tapes)[:, 0], evaluator.jacobians(tapes)[:, : len(points), 0].T


def _definition(case: _Case) -> None:
    operator = case.operator
    if ELEMENTARY.get(operator.name, operator) != operator:
        raise _Breach("core has an operator of this name")
    for name, _ in operator.parameters:
        if operator.body is not None and name not in names_in(operator.body):
            raise _Breach(f"the body never uses '{name}'")


def _values(case: _Case) -> None:
    operator, points, _ = case
    symbols = sympy.symbols(f"v:{len(points)}")
    form = apply(operator, list(symbols), "sympy")
    exact = [float(form.subs(zip(symbols, at, strict=True))) for at in points.T]
    _require(points, 1e-9, JAX=_searched(case)[0], SymPy=exact)
    _require(points, 1e-9, predict=_value(operator, points), SymPy=exact)


def _gradients(case: _Case) -> None:
    operator, points, _ = case
    nudges = 1e-6 * np.eye(len(points))[:, :, None]
    for slopes, nudge in zip(_searched(case)[1], nudges, strict=True):
        differences = (_value(operator, points + nudge) - _value(operator, points - nudge)) / 2e-6
        _require(points, 1e-4, the_gradient=slopes, a_finite_difference=differences)


def _units(case: _Case) -> None:
    """Where lengths are accepted, measuring them in another unit changes nothing."""
    operator, points, _ = case
    features = operator.roles.count(Role.FEAT)
    for lengths in ([True] * features, *np.eye(features, dtype=bool)):
        try:
            units, result = learned_units(operator, [_METRE if each else ONE for each in lengths])
        except UnitClash:
            continue
        *factors, factor = (
            _RESCALE ** float(dict(unit.dimension).get("length", 0)) for unit in (*units, result)
        )
        rescaled = _value(operator, points * np.array(factors)[:, None]) / factor
        _require(points, 1e-9, one_unit=_value(operator, points), another=rescaled)


def _inverses(case: _Case) -> None:
    operator, points, _ = case
    values = _value(operator, points)
    for index, invert in enumerate(operator.inverses):
        found = points.copy()
        found[index] = invert(*points[:index], values, *points[index + 1 :])
        _require(points, 1e-6, inverting_and_applying=_value(operator, found), applying=values)


def _saving(case: _Case) -> None:
    operator, points, _ = case
    call, encoder = operator(*(Variable(name) for name, _ in operator.parameters)), Encoder()
    nodes = encoder.encode(call)
    tables = {"units": encoder.units, "operators": encoder.operators}
    nodes, tables = json.loads(json.dumps([nodes, tables], allow_nan=False))
    loaded = Decoder(tables, lambda _: operator).decode(Expression, nodes, "").operator
    _require(points, 0, the_saved_form=_value(loaded, points), the_plugin=_value(operator, points))
    equation_latex("y", call)  # It is saved too.


def _loss_case(likelihood: Likelihood) -> _Case:
    """Positive observations and predictions, which every loss can take."""
    settings = [likelihood.defaults.get(name, SETTING) for name in likelihood.settings]
    pairs = np.exp(np.random.default_rng(0).uniform(-2, 1.5, (2, POINTS)))
    return _Case(likelihood.operator, np.vstack([pairs, np.outer(settings, np.ones(POINTS))]), ())


def _loss(case: _Case) -> Expression:
    return Likelihood(case.operator).at(*map(Number, case.points[2:, 0].tolist()))


def _minimum(case: _Case) -> None:
    if flaw := flaw_of(_loss(case)):
        raise _Breach(flaw)


def _slope(case: _Case) -> None:
    """A fit follows the slope, so the loss may have no jump that the slope does not show."""
    loss, (observed, predicted) = _loss(case), case.points[:2]
    path = np.linspace(observed, predicted, 20_001)
    pulls = pull_of(loss, observed, (path[1:] + path[:-1]) / 2)
    climbed = -(pulls * np.diff(path, axis=0)).sum(axis=0)
    excess = loss_of(loss, observed, predicted) - least_of(loss, observed)
    _require(case.points, 1e-2, the_integral_of_its_slope=climbed, the_loss=excess)


CLAUSES: dict[str, _Clause] = {
    "definition": _definition,
    "values": _values,
    "gradients": _gradients,
    "units": _units,
    "inverses": _inverses,
    "saving": _saving,
}
LIKELIHOOD_CLAUSES: dict[str, _Clause] = {
    "definition": _definition,
    "minimum": _minimum,
    "slope": _slope,
    "saving": _saving,
}
