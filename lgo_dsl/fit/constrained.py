"""The best numbers that meet the requirements, by a penalty that grows until none is broken."""

from functools import partial

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.curve import Curve
from lgo_dsl.fit.minimise import NormalEquations, minimise
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.requirements import Constraint, Probes
from lgo_dsl.fit.system import System

PENALTIES = 10.0 ** np.arange(0, 13, 2)  # of a squared margin, in null deviances
SLACK = 1e-7  # the margin that is aimed at, as a finite penalty falls a little short
ROUNDS, NEW_PROBES = 6, 20


def meets_requirements(equation: Expression, problem: Problem) -> bool:
    return not any(each.breaches(equation) for each in problem.constraints)


@np.errstate(all="ignore")
def constrained(system: System, problem: Problem) -> System:
    """It may still break a requirement, where no numbers nearby meet them all."""
    if not system.parameters:
        return system
    probes = [each.probes for each in problem.constraints]
    for _ in range(ROUNDS):
        system = _penalised(system, problem, probes)
        found = [each.breaches(system.equation) for each in problem.constraints]
        at_probes = (
            each.is_broken(
                each.margins(own, _curve(system, each, own).values(system.point))[0]
            ).any()
            for each, own in zip(problem.constraints, probes, strict=True)
        )
        if not any(found) or any(at_probes):
            break
        probes = [
            own.joined(new.take(np.arange(new.count)[:NEW_PROBES])) if new else own
            for own, new in zip(probes, found, strict=True)
        ]
    return system


def _curve(system: System, constraint: Constraint, probes: Probes) -> Curve:
    lowered = constraint.domain.lowered(system.equation, constraint.domain.unit)
    return Curve.of(lowered, system.names, probes.columns, 2 * probes.count)


def _penalised(system: System, problem: Problem, probes: list[Probes]) -> System:
    adjustable, family, names = Adjustable.of(system, problem), problem.family, system.names
    parts = [(c, p, _curve(system, c, p)) for c, p in zip(problem.constraints, probes, strict=True)]

    def measure(penalty: float, points: Floats, _: object) -> NormalEquations:
        eta, slopes = adjustable.curve.slopes(points[0], names)
        loss, gradient = family.deviance(eta), slopes @ family.gradient(eta)
        curvature = (slopes * family.curvature(eta)) @ slopes.T
        for constraint, own, curve in parts:
            eta, slopes = curve.slopes(points[0], names)
            margins, weights = constraint.margins(own, eta)
            short = (0 if constraint.is_equality else SLACK) - margins
            counts = constraint.is_equality | ~(short <= 0)
            slopes = (slopes.reshape(len(names), 2, -1) * weights).sum(axis=1)[:, counts]
            weight = penalty * family.null_deviance / max(own.count, 1)
            loss += weight * float(short[counts] @ short[counts])
            gradient += weight * slopes @ short[counts]
            curvature += weight * slopes @ slopes.T
        return NormalEquations(np.array([loss]), gradient[None], curvature[None])

    points, (low, high) = system.point[None], system.limits
    for penalty in PENALTIES:
        limits = {"low": low, "high": high, "positive": system.positive}
        points = minimise(partial(measure, penalty), points, 25, **limits).points  # type: ignore[arg-type]
    return system.at(points[0])
