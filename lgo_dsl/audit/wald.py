"""Errors and 95% intervals from a covariance, and of any function of the numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from lgo_dsl.audit.params import Covariance, FittedParam
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import Expression, learned_in
from lgo_dsl.fit.system import Parameter
from lgo_dsl.spec import ParamFunction


class Estimate(NamedTuple):
    point: Floats
    covariance: Floats  # NaN for a number that has no standard error
    freedom: Floats  # of each number's variance


def with_error(param: FittedParam, variance: float, freedom: float) -> FittedParam:
    if not 0 <= variance < math.inf or not freedom > 0:
        return replace(param, error=None, interval=None, flag=param.flag or "unidentified")
    error = math.sqrt(variance)
    reach = float(scipy.special.stdtrit(freedom, 0.975)) * error
    return replace(param, error=error, interval=(param.value - reach, param.value + reach))


def within_bounds(param: FittedParam, parameters: Sequence[Parameter]) -> FittedParam:
    own = next((each for each in parameters if each.name == param.name), None)
    if own is None or param.interval is None:
        return param
    least, most = max(own.bounds[0], 0 if own.is_positive else -math.inf), own.bounds[1]
    low, high = (end and float(min(max(end, least), most)) for end in param.interval)
    return replace(param, interval=(low, high))


def with_errors(params: Sequence[FittedParam], estimate: Estimate) -> tuple[FittedParam, ...]:
    variances = estimate.covariance.diagonal().tolist()
    return tuple(map(with_error, params, variances, estimate.freedom.tolist()))


def as_record(covariance: Floats) -> Covariance:
    return tuple(tuple(x if math.isfinite(x) else None for x in row) for row in covariance.tolist())


def propagated(
    lowered: Expression, values: Mapping[str, Any], names: Sequence[str], covariance: Floats
) -> tuple[Any, Any]:
    """A function's values and their variances, to first order. `covariance` may be a stack."""
    value, by_name = differentiate(lowered, values, names)
    slopes = np.array(np.broadcast_arrays(value, *by_name.values()))[1:].T
    is_lost = np.isnan(np.einsum("...ii->...i", covariance)) & (slopes != 0)
    variance = ((slopes[..., None, :] @ np.nan_to_num(covariance))[..., 0, :] * slopes).sum(axis=-1)
    return value, np.where(is_lost.any(axis=-1), np.nan, np.maximum(variance, 0))


def derived_from(
    function: ParamFunction, params: Sequence[FittedParam], covariance: Floats, freedom: float
) -> FittedParam | None:
    """A function of one param, which keeps its direction, takes that param's own interval."""
    lowered, values = (
        lower(function.expression, {}, function.unit),
        {p.name: p.value for p in params},
    )
    read = {number.name for number in learned_in(lowered)}
    value, variance = propagated(lowered, values, list(values), covariance)
    if not read <= values.keys() or not np.isfinite(value):
        return None
    found = with_error(
        FittedParam(function.name, float(value), function.unit), float(variance), freedom
    )
    only = next(each for each in params if each.name in read)
    if len(read) == 1 and only.interval and None not in only.interval and found.error is not None:
        low, high = np.array(only.interval, float)
        grid = np.linspace(low, high, 33)
        ends = differentiate(lowered, {only.name: grid})[0]
        if np.isfinite(ends).all() and not np.ptp(np.sign(np.diff(ends))):
            return replace(found, interval=(float(ends.min()), float(ends.max())))
    return found
