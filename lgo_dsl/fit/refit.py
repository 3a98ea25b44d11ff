"""The last steps for an equation that is nearly fitted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import Expression, Number, Role, has_levels, map_numbers, walk
from lgo_dsl.families.family import Family
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.cuts import place_steps
from lgo_dsl.fit.information import Information
from lgo_dsl.fit.levels import Levelled
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import System, parameterised

NEWTON_STEPS = 6
ALTERNATIONS = 100
DIVERGENT = 30  # times the standard error that a number has with the family's faint prior


def refit(
    expression: Expression, problem: Problem, steps: int = 30, move_steps: bool = False
) -> Expression:
    """The same tree, with the same names and roles, and new values for its learned numbers."""
    if has_levels(expression):
        levelled, *start = Levelled.of(parameterised(expression, problem.units), problem)
        return levelled.equation(*levelled.fit(*start))
    fit = with_steps_placed if move_steps else descended
    return with_numbers_of(
        fit(parameterised(expression, problem.units), problem, steps), expression
    )


def with_numbers_of(fitted: System, expression: Expression) -> Expression:
    """The expression that was parameterised, with the system's values."""
    values = (node.value for node in walk(fitted.equation) if isinstance(node, Number))
    return map_numbers(expression, lambda number: replace(number, value=next(values)))


def slopes_of(expression: Expression, problem: Problem) -> Floats:
    """By each learned number: (numbers, rows)."""
    adjustable = Adjustable.of(parameterised(expression, problem.units), problem)
    return adjustable.slopes(adjustable.start)


def descended(system: System, problem: Problem, steps: int, tolerance: float = 1e-10) -> System:
    if not system.parameters:
        return system
    adjustable = Adjustable.of(system, problem)
    return system.at(_descent(adjustable, adjustable.start, steps, tolerance))


def with_steps_placed(system: System, problem: Problem, steps: int = 100) -> System:
    """The steps' thresholds and the other numbers in turn."""
    lowered = lower(system.equation, problem.units, problem.target_unit)
    for _ in range(4):
        system = descended(system, problem, steps)
        if (placed := place_steps(system, lowered, problem)) == system:
            break
        system = placed
    return system


def settled(system: System, problem: Problem, steps: int = 200) -> System:
    """A formula as it is delivered."""
    if not system.parameters:
        return system
    return system.at(likeliest(Adjustable.of(system, problem), steps).point)


class Likeliest(NamedTuple):
    point: Floats
    family: Family  # with its own parameters fitted too, and with its prior only if that is needed
    # The numbers that only the prior keeps finite: which way each would go, or 0 for either.
    divergent: dict[str, float]


@np.errstate(all="ignore")
def likeliest(adjustable: Adjustable, steps: int) -> Likeliest:
    """The plain maximum of the likelihood, as other programs give it, if there is one."""
    kept, penalised = _alternated(adjustable, adjustable.start, steps)
    if not penalised.family.link or not np.isfinite(penalised.deviances(kept[None])[0]):
        return Likeliest(kept, penalised.family, {})
    point, plain = _alternated(penalised.under(penalised.family.unpenalised), kept, steps)
    loose, firm = Information(plain, point), Information(penalised, kept)
    grown = (loose.errors > DIVERGENT * firm.errors) | (firm.moves & ~loose.moves)
    if not (grown := grown & ~firm.redundant).any():
        return Likeliest(point, plain.family, {})
    drifts = np.sign(point - kept) * (np.abs(point - kept) > firm.errors)
    numbers = zip(adjustable.system.parameters, drifts.tolist(), grown, strict=True)
    divergent = {n.name: drift for n, drift, has in numbers if has and n.role is not Role.THR}
    return Likeliest(kept, penalised.family, divergent)


def _alternated(adjustable: Adjustable, point: Floats, steps: int) -> tuple[Floats, Adjustable]:
    """The numbers and the family's own parameters in turn, until neither moves the other."""
    for _ in range(ALTERNATIONS):
        point = _descent(adjustable, point, steps, 1e-14)
        family, eta = adjustable.family, adjustable.values(point)
        if not np.isfinite(before := family.deviance(eta)):
            break
        adjustable = adjustable.under(family.refitted(eta))
        if abs(adjustable.family.deviance(eta) - before) <= 1e-9 * before:
            break
        if family.has_intercepts:
            point, adjustable = _profiled(adjustable, point)
    return point, adjustable


def _profiled(adjustable: Adjustable, point: Floats) -> tuple[Floats, Adjustable]:
    """Newton's steps in which the intercepts follow, for as long as each is shorter than the last.

    A baseline hazard goes so closely with the numbers that taking turns would need dozens.
    """
    best, least, family = (point, adjustable), np.inf, adjustable.family
    for _ in range(NEWTON_STEPS):
        eta, slopes = adjustable.values(point), adjustable.slopes(point)
        if not np.isfinite(eta).all() or not np.isfinite(slopes).all():
            break
        family = family.refitted(eta)
        pull, information = slopes @ family.gradient(eta), family.information(eta, slopes)
        scales = np.nan_to_num(information.diagonal() ** -0.5, posinf=0)
        if not np.isfinite(scaled := information * scales * scales[:, None]).all():
            break
        move = scales * np.linalg.lstsq(scaled, scales * pull, 1e-12)[0]
        if not 0 <= (gain := float(pull @ move)) < least / 2:
            break
        best, least = (point, adjustable.under(family)), gain
        point = (point + move).clip(*adjustable.limits)
    return best


def _descent(adjustable: Adjustable, start: Floats, steps: int, tolerance: float) -> Floats:
    """To the nearest minimum, or nowhere if that is no better."""
    points = np.r_[[start], adjustable.fit(start[None], steps, (), tolerance).points]
    return np.asarray(points[adjustable.deviances(points).argmin()])
