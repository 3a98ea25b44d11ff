"""Large tables: an equation's form is found on a sample, and its numbers and cuts on all rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.refit import refit, settled, with_steps_placed
from lgo_dsl.fit.system import Parameter, System

SAMPLED_ROWS = 50_000
STEPS = 8  # on all rows


def on_all_rows(found: Found, problem: Problem, declared: Sequence[Parameter] | None) -> Found:
    """`declared` are a formula's parameters."""
    if declared is not None:
        system = with_steps_placed(System.of(found.best, declared), problem, STEPS)
        return replace(found, best=settled(system, problem, STEPS).equation)
    # A row outside the sample may lie outside an equation's domain.
    ranked = found.best, *reversed(found.others)
    best = next((each for each in ranked if math.isfinite(problem.loss(each))), found.best)
    return replace(found, best=refit(best, problem, STEPS, move_steps=True))
