"""Every search that applies, the quick ones first, feeding one front."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lgo_dsl.expression.thresholds import count_gates
from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.search.evolve.search import search_evolve
from lgo_dsl.search.gates.search import gates_apply, search_gates
from lgo_dsl.search.laws.search import search_laws
from lgo_dsl.search.linear import search_linear
from lgo_dsl.search.standins import on_stand_ins
from lgo_dsl.select.criterion import (
    choose,
    complexity,
    description_length,
    front_of,
    is_exact,
    is_sound,
)

Search = Callable[[Problem], Found]
MARGIN = 5.0  # nats to be saved by a worse fit, or by evolution, which tries so many equations
REGATING = 40.0  # the chi-squared that an evolved equation with gates must gain
DECISIVE = 60.0  # nats saved that settle it alone, which no packing of plain rules does
CUT_SHORT = "a search reached its share of `time`, so another run may give another result"
TIME_SHARE = 0.4  # of the time that is left, for each search before evolution
MAX_QUICK_EVALUATIONS = 10_000  # A larger budget is evolution's; the others then keep to their own.


def search_auto(problem: Problem) -> Found:
    finds: dict[Search, Found] = {}
    notes: list[str] = []
    for search in _quick_searches(problem):
        finds[search] = found = search(share := _share(problem))
        notes += [*found.notes, *[CUT_SHORT] * (share.out_of_time and not problem.out_of_time)]
        if problem.out_of_time or is_exact(found.best, problem):
            break
    bests = [each.best for each in finds.values()]
    candidates = [*bests, *(other for each in finds.values() for other in each.others)]
    best = choose(candidates, problem)
    # The gate search has weighed its sum against shorter ones and the linear model already.
    own = finds[search_gates].best if search_gates in finds else best
    margin = MARGIN if problem.loss(best) > problem.loss(own) else 0
    if own != best and is_sound(own, problem) and not _beats(best, own, problem, margin):
        best = own
    if not (problem.out_of_time or is_exact(best, problem)):
        seeds = dict.fromkeys([choose(candidates, problem), best, *bests])
        evolved = on_stand_ins(search_evolve, problem, list(seeds))
        best = evolved.best if _beats(evolved.best, best, problem, MARGIN) else best
        candidates += evolved.others
    return Found(best, tuple(front_of(candidates, problem)), notes=tuple(notes))


def _quick_searches(problem: Problem) -> list[Search]:
    gates: list[Search] = [search_gates] if gates_apply(problem) else []
    laws: list[Search] = [partial(on_stand_ins, search_laws)]
    in_order = [*laws, *gates] if problem.dimensionless else [*gates, *laws]
    return [search_linear, *in_order]


def _share(problem: Problem) -> Problem:
    now, budget = time.monotonic(), problem.evaluations
    return replace(
        problem,
        evaluations=budget if budget and budget < MAX_QUICK_EVALUATIONS else None,
        deadline=now + TIME_SHARE * (problem.deadline - now),
    )


def _beats(new: Expression, old: Expression, problem: Problem, margin: float) -> bool:
    """It must be far shorter to describe, or shorter and by Akaike's measure no worse.

    Rules can be read and audited, so they yield to other gates only for a clearly better fit:
    evolution can pack two plain rules into one gate on an odd expression, which is shorter.
    """
    saved = description_length(old, problem) - description_length(new, problem)
    if not margin <= saved < DECISIVE:
        return saved >= DECISIVE
    family = problem.family
    before, after = (problem.loss(each) * family.count for each in (old, new))
    gain = family.chi_squared(before, after, 0)
    if count_gates(new) and gain < REGATING:
        return False
    return bool(gain >= 2 * (_freedom(new, problem) - _freedom(old, problem)))


def _freedom(expression: Expression, problem: Problem) -> int:
    """A cut that is chosen among all the rows fits as much noise as several numbers do."""
    return complexity(expression, problem).numbers + 3 * count_gates(expression)
