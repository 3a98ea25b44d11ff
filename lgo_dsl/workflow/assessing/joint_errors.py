"""The errors of equations that were fitted as one."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lgo_dsl.audit.params import FittedParam, cautions
from lgo_dsl.audit.wald import Estimate, as_record, derived_from, with_error, within_bounds
from lgo_dsl.errors import Notice
from lgo_dsl.fit.system import System
from lgo_dsl.result.records import Equation
from lgo_dsl.spec import Formula


def with_joint_errors(
    equations: Sequence[Equation],
    places: Sequence[Sequence[int]],
    estimate: Estimate,
    formula: Formula | None,
) -> list[Equation]:
    """`places` are those of each equation's params in the estimate. The first gets the `let`s."""
    covariance, least = estimate.covariance, float(min(estimate.freedom, default=math.inf))
    declared = formula.system.parameters if formula else ()
    parameters = System.of_several([e.form for e in equations if e.form], declared).parameters
    steps = {g.threshold for each in equations for g in each.gates if g.kind == "step"}

    def with_own_error(param: FittedParam, at: int) -> FittedParam:
        if param.flag == "bound" or (param.value in steps and not covariance[at, at] > 0):
            return param  # A step's threshold has no slope, and keeps the interval of its profile.
        found = with_error(replace(param, flag=None), covariance[at, at], estimate.freedom[at])
        return within_bounds(found, parameters)

    done = [
        replace(
            equation,
            params=tuple(map(with_own_error, equation.params, own)),
            covariance=as_record(covariance[np.ix_(own, own)]),
            derived=(),
            freedom=least if least < math.inf else None,
        )
        for equation, own in zip(equations, places, strict=True)
    ]
    pairs = zip(done, places, strict=True)
    params = {at: p for each, own in pairs for at, p in zip(own, each.params, strict=True)}
    shared = [*params.values()], covariance[np.ix_([*params], [*params])], least
    derived = (derived_from(each, *shared) for each in (formula.derived if formula else ()))
    return [replace(done[0], derived=tuple(filter(None, derived))), *done[1:]]


def joint_cautions(equations: Sequence[Equation]) -> list[Notice]:
    flagged = {each.name: each for equation in equations for each in equation.params if each.flag}
    return list(cautions([*flagged.values()], (), True))
