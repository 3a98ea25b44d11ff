"""Large tables: an equation's form is found on a sample, and its numbers and cuts on all rows."""

import math
from dataclasses import replace

from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import Expression, map_numbers
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.cuts import place_steps
from lgo_dsl.fit.formula import Bounds, limits_of, params_of
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.system import parameterised

SAMPLED_ROWS = 50_000


def on_all_rows(found: Found, problem: Problem, bounds: Bounds | None) -> Found:
    """`bounds` are a formula's, whose learned numbers are the only ones to fit."""
    if bounds is not None:
        best = _refitted(found.best, problem, bounds, penalised=bool(found.notes))
        return replace(found, best=best, params=params_of(best))
    # A row outside the sample may lie outside an equation's domain.
    ranked = found.best, *reversed(found.others)
    best = next((each for each in ranked if math.isfinite(problem.loss(each))), found.best)
    best = _refitted(parameterised(best, problem.units).equation, problem, {}, penalised=True)
    return replace(found, best=map_numbers(best, lambda n: replace(n, name=None) if n.role else n))


def _refitted(fitted: Expression, problem: Problem, bounds: Bounds, penalised: bool) -> Expression:
    family = problem.family if penalised else problem.family.unpenalised
    adjustable = Adjustable(fitted, problem.columns, problem.units, problem.target_unit, family)
    point, limits = adjustable.start.copy(), limits_of(fitted, bounds)
    placed = place_steps(lower(fitted, problem.units, problem.target_unit), problem, bounds)
    for name, cut in placed.items():
        point[adjustable.names.index(name)] = cut
    return adjustable.at(adjustable.fit(point, steps=8, tolerance=1e-3, bounds=limits)[0])
