"""The table of searches, and how those of one method are run in turn."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lgo_dsl.expression.simplify import simplify
from lgo_dsl.expression.tree import Expression, has_levels
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.gates.search import gates_apply
from lgo_dsl.search.laws.search import search_laws
from lgo_dsl.search.levels import search_per_level
from lgo_dsl.search.linear import search_linear
from lgo_dsl.search.sums import search_sums
from lgo_dsl.search.working import Search, by_least_squares
from lgo_dsl.select.criterion import choose, is_exact, null_loss
from lgo_dsl.select.front import front_of
from lgo_dsl.select.noise import refitted

TIME_SHARE = 0.4  # of the time that is left, for each quick search of several
MAX_QUICK_EVALUATIONS = 10_000  # A larger budget is evolution's; the others then keep to their own.
# With more of the null deviance left than this, and fewer rows, evolution mostly finds noise.
CLEAR_SIGNAL, MANY_ROWS = 0.05, 3_000
FEW_ROWS, ALL_BUT_EXACT = 100, 1e-8


class Method(NamedTuple):
    quick: Search  # run again whenever the residuals show other noise than was assumed
    slow: Search | None = None  # run once, from what the quick one found
    projects: bool = False  # whether sums are also fitted to a reference


_laws = partial(by_least_squares, search_laws)


def _evolve(problem: Problem, earlier: Sequence[Expression]) -> list[Expression]:
    from lgo_dsl.search.evolve.search import search_evolve  # JAX loads slowly.

    rows = problem.columns, problem.units, problem.target_unit, problem.rows
    found = front_of(by_least_squares(search_evolve, problem, earlier), problem)
    return [simplify(each, *rows) for each in found]


def _sums_and_lines(problem: Problem, earlier: Sequence[Expression]) -> list[Expression]:
    """A line may be all that `max_size` has room for."""
    return [*search_sums(problem, earlier), *search_linear(problem)]


def _quick_searches(problem: Problem, earlier: Sequence[Expression]) -> list[Expression]:
    """Until one fits exactly."""
    sums: list[Search] = [search_sums] * gates_apply(problem)
    found = search_linear(problem)
    in_order: list[Search] = [_laws, *sums] if problem.dimensionless else [*sums, _laws]
    for search in in_order:
        if problem.out_of_time or is_exact(best := choose(found, problem), problem):
            break
        now, budget = time.monotonic(), problem.evaluations
        share = replace(
            problem,
            evaluations=budget if budget and budget < MAX_QUICK_EVALUATIONS else None,
            deadline=now + TIME_SHARE * (problem.deadline - now),
        )
        found = [*search(share, [best]), *found]
    return found


def _with_levels(
    search: Search, problem: Problem, earlier: Sequence[Expression]
) -> list[Expression]:
    found = search(problem, earlier)
    if is_exact(choose(found, problem), problem):
        return found
    return [*found, *search_per_level(search, problem)]


def _evolve_where_it_pays(problem: Problem, earlier: Sequence[Expression]) -> list[Expression]:
    null = null_loss(problem)
    if problem.evaluations is not None or problem.dimensionless or problem.rows > MANY_ROWS:
        return _evolve(problem, earlier)
    if problem.rows >= FEW_ROWS:
        return _evolve(problem, earlier) if problem.loss(earlier[0]) < CLEAR_SIGNAL * null else []
    # Some odd expression comes near any few rows, so only one that all but meets them counts.
    if problem.loss(earlier[0]) > CLEAR_SIGNAL / 5 * null:
        return []
    return [each for each in _evolve(problem, earlier) if problem.loss(each) < ALL_BUT_EXACT * null]


METHODS = {
    "auto": Method(partial(_with_levels, _quick_searches), _evolve_where_it_pays, projects=True),
    "gates": Method(_sums_and_lines, projects=True),
    "laws": Method(_laws),
    "evolve": Method(_evolve),
}


def after_migration(method: Method, migrants: Sequence[Expression]) -> Method:
    """An island's second epoch is evolution alone, from the best of every island."""

    def arrivals(problem: Problem, earlier: Sequence[Expression]) -> list[Expression]:
        return [refitted(each, problem) for each in dict.fromkeys(migrants)]

    def evolution(problem: Problem, earlier: Sequence[Expression]) -> list[Expression]:
        starts = [*earlier, *(each for each in arrivals(problem, ()) if not has_levels(each))]
        return (method.slow or method.quick)(problem, list(dict.fromkeys(starts)))

    return method._replace(quick=arrivals, slow=evolution) if migrants else method


def propose(
    method: Method, problem: Problem, earlier: Sequence[Expression] = ()
) -> list[Expression]:
    return with_slow_search(method, problem, method.quick(problem, earlier))


def with_slow_search(method: Method, problem: Problem, found: list[Expression]) -> list[Expression]:
    """It starts from the best equation, the first that was proposed, and the closest fit."""
    best = choose(found, problem)
    if not method.slow or problem.out_of_time or has_levels(best) or is_exact(best, problem):
        return found
    starts = [
        best,
        *found[:1],
        min((e for e in found if not has_levels(e)), key=problem.loss, default=best),
    ]
    return [*found, *method.slow(problem, list(dict.fromkeys(starts)))]
