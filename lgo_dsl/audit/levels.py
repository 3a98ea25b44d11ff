"""The errors of an equation whose params have a value for each level of a category."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lgo_dsl.audit.params import Covariance, FittedParam
from lgo_dsl.audit.wald import as_record, propagated, with_error, within_bounds
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import learned_in
from lgo_dsl.fit.joint import covariance_of
from lgo_dsl.fit.levels import Blocks, Levelled
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import Parameter, System
from lgo_dsl.spec import ParamFunction

LARGEST_COVARIANCE = 300  # params; the whole matrix grows with the square of the levels


class LevelEstimates(NamedTuple):
    params: tuple[FittedParam, ...]
    covariance: Covariance
    derived: tuple[FittedParam, ...]
    dispersion: float
    freedom: float


@np.errstate(all="ignore")
def level_estimates(
    system: System,
    problem: Problem,
    declared: Sequence[Parameter],
    functions: Sequence[ParamFunction],
) -> LevelEstimates:
    """The shared params come first, and then each other one level by level."""
    fit, point, table = Levelled.of(system, problem, declared)
    family = fit.family = problem.family.unpenalised
    blocks, numbers = fit.blocks(point, table), point.size + table.size
    dispersion = family.dispersion(float(blocks.reduced.loss[0]), numbers)
    freedom = math.inf if family.has_known_dispersion else family.count - numbers
    shared = dispersion * covariance_of(blocks.reduced.curvature[0])
    across = blocks.follows @ np.nan_to_num(shared)
    own = dispersion * blocks.inverses + across @ blocks.follows.mT
    is_lost = (np.isnan(shared.diagonal()) & (blocks.follows != 0)).any(axis=2) | ~blocks.is_fixed
    own[is_lost] = np.nan
    parameters = fit.system.parameters
    commons, locals_ = (
        [p for p in parameters if bool(p.per) == is_per] for is_per in (False, True)
    )

    def estimate(
        parameter: Parameter, value: float, variance: float, level: str | None = None
    ) -> FittedParam:
        param = FittedParam(parameter.name, float(value), parameter.unit, level=level)
        if not parameter.bounds[0] < value < parameter.bounds[1]:
            return replace(param, flag="bound")
        return within_bounds(with_error(param, float(variance), freedom), [parameter])

    params = [*map(estimate, commons, point, shared.diagonal())]
    for at, parameter in enumerate(locals_):
        params += map(partial(estimate, parameter), table[:, at], own[:, at, at], fit.labels)
    names = [each.name for each in (*commons, *locals_)]
    values = dict(zip(names, (*point, *table.T), strict=True))
    stack = np.block([[np.tile(shared, (len(table), 1, 1)), across.mT], [across, own]])
    derived = []
    for function in functions:
        lowered = lower(function.expression, {}, function.unit)
        is_per = {each.name for each in locals_} & {number.name for number in learned_in(lowered)}
        found = np.broadcast_arrays(*propagated(lowered, values, names, stack))
        derived += [
            with_error(
                FittedParam(function.name, float(value), function.unit, level=level),
                variance,
                freedom,
            )
            for value, variance, level in zip(
                *found, fit.labels if is_per else [None], strict=False
            )
            if np.isfinite(value)
        ]
    covariance = _whole(shared, blocks, dispersion, params) if numbers <= LARGEST_COVARIANCE else ()
    return LevelEstimates(tuple(params), covariance, tuple(derived), dispersion, freedom)


def _whole(
    shared: Floats, blocks: Blocks, dispersion: float, params: Sequence[FittedParam]
) -> Covariance:
    levels, own, _ = blocks.follows.shape
    follows = np.vstack([np.eye(len(shared)), *blocks.follows.transpose(1, 0, 2)])
    whole = follows @ np.nan_to_num(shared) @ follows.T
    within = np.einsum("lab,lm->albm", blocks.inverses, np.eye(levels)).reshape(own * levels, -1)
    whole[len(shared) :, len(shared) :] += dispersion * within
    known = np.array([each.error is not None for each in params])
    return as_record(np.where(np.outer(known, known), whole, np.nan))
