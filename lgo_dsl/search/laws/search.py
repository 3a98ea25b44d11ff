"""`search = laws`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import scipy

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Call, Expression
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.refit import refit
from lgo_dsl.search.laws.bestfirst import PROMISING, BestFirstSearch
from lgo_dsl.search.laws.finalists import FINAL_ROWS, finalists, shortlist
from lgo_dsl.search.laws.fitting import Rows, WorkCounter
from lgo_dsl.search.laws.levels import LevelEffects, level_effects
from lgo_dsl.search.laws.quantities import Quantities
from lgo_dsl.select.criterion import description_length
from lgo_dsl.units.reach import unreachable

EVALUATIONS = 30_000
FIRST_WORK = 2_500  # evaluations for each reading of the units, with the small library
FURTHER_WORK = 5_000  # and with the large one, where few inputs may have a law but show none yet
FEW_INPUTS, MANY_INPUTS = 4, 12
PLAIN = 15  # the price under which a law has no rival that the small library lacks
FEW_ROWS, SEARCH_ROWS = 100, 300
SMALL_LIBRARY = 800
STAGES = ((8_000, 0.4), (2_500, 0.7), (2_500, 1.0))


def search_laws(problem: Problem, earlier: Sequence[Expression] = ()) -> list[Expression]:
    """Laws for a least-squares problem, the most promising first. It starts from no equation."""
    with np.errstate(all="ignore"):
        names = _inputs(problem)
        if names and (effects := level_effects(problem.sample(FINAL_ROWS), names)):
            return _with_levels(problem, names, effects)
        return _laws(problem, names)


def _with_levels(problem: Problem, names: list[str], ways: list[LevelEffects]) -> list[Expression]:
    """If the joint fit mends the first estimate of the effects, the law is searched for again."""
    found, some = list[Expression](), problem.sample(FINAL_ROWS)
    for _ in range(2):
        laws = _laws(ways[0].removed_from(problem), names)
        joined = [ways[0].operator(law, ways[0].expression) for law in laws]
        joined += [way.operator(law, way.expression) for way in ways[1:] for law in laws[:1]]
        found += [refit(each, some, 12) for each in joined]
        found.sort(key=lambda each: description_length(each, some))
        if not joined or problem.out_of_time:
            break
        family, best = some.family, found[0]
        before, after = (family.count * some.loss(each) for each in (joined[0], best))
        if after > 10 * PROMISING * family.null_deviance or family.chi_squared(before, after) < 10:
            break
        assert isinstance(best, Call)
        ways = [LevelEffects(best.operator, best.arguments[1])]
    if found and some is not problem:
        found[0] = refit(found[0], problem, 4)
    flat = (op.total(*op.operands(each, op.ADD)) for each in found)
    return [each for each in flat if size(each) <= problem.max_size]


def _laws(problem: Problem, names: list[str]) -> list[Expression]:
    searches = _search(problem, names)
    return shortlist([law for each in searches for law in finalists(each, problem)], problem)


def _search(problem: Problem, names: list[str]) -> list[BestFirstSearch]:
    """A short search with a small library; then a longer one, if a law is asked for or likely."""
    work, sample = WorkCounter(), problem.sample(SEARCH_ROWS)
    is_requested = problem.dimensionless or problem.evaluations is not None
    # Few rows cannot tell apart the long laws that a long search finds.
    budget = problem.evaluations or EVALUATIONS / (
        1 if is_requested or problem.rows > FEW_ROWS else 3
    )

    def within(limit: float) -> bool:
        return work.spent < min(limit, budget) and not problem.out_of_time

    def may_go_on(search: BestFirstSearch, start: float, share: float, least: float) -> bool:
        return within(start + (share if is_requested or search.promising else least))

    searches: list[BestFirstSearch] = []
    for quantities in _readings(problem, names):
        searches.append(
            search := BestFirstSearch(problem, Rows(sample, quantities, work, tempered=True))
        )
        search.run(SMALL_LIBRARY, partial(within, work.spent + FIRST_WORK))
        plain = search.settled and search.promising and search.best.price < PLAIN
        if plain or search.rows.is_exact(search.best):
            return searches
    ranked = sorted(searches, key=lambda each: each.best.length(sample.family.count))
    for index, search in enumerate(ranked):
        share = (budget - work.spent) * (0.7 if index + 1 < len(ranked) else 1)
        may_have_law = len(names) <= FEW_INPUTS and (
            search.best.error < 4 * PROMISING or _has_smooth_residuals(search)
        )
        start, least = work.spent, FURTHER_WORK * may_have_law
        for size_, part in STAGES:
            if (go_on := partial(may_go_on, search, start, share * part, least))():
                search.run(size_, go_on)
                if search.rows.is_exact(search.best) or (search.settled and search.promising):
                    return searches
    return searches


def _readings(problem: Problem, names: list[str]) -> list[Quantities]:
    """With dimensionless constants, if those can reach the target; then with any, if allowed."""
    units = [problem.units[name] for name in names] + [each.unit for each in problem.constants]
    if not names:
        return []
    strict = [True] * (not unreachable(problem.target_unit, units))
    has_units = any(unit.dimension for unit in (*units, problem.target_unit))
    lax = [False] * (has_units and not problem.dimensionless)
    return [Quantities(problem, names, each) for each in strict + lax]


def _inputs(problem: Problem) -> list[str]:
    """The numeric inputs; of many, those that forward selection on ranks finds to matter."""
    names = list(problem.units)
    least = MANY_INPUTS if problem.dimensionless else FEW_INPUTS
    if len(names) <= max(least, min(MANY_INPUTS, problem.rows / 2)):
        return names
    sample = problem.sample(FINAL_ROWS)
    ranks = scipy.stats.rankdata([sample.target, *(sample.columns[name] for name in names)], axis=1)
    ranks -= ranks.mean(axis=1, keepdims=True)
    # The square of a rank stands for an input whose effect rises and falls.
    ranks = np.vstack([ranks, ranks[1:] ** 2 - np.mean(ranks[1:] ** 2, axis=1, keepdims=True)])
    kept: set[int] = set()
    for step in range(min(len(ranks) - 1, sample.rows // 2)):
        lengths = np.linalg.norm(ranks[1:], axis=1) + 1e-6
        gains = (ranks[1:] @ ranks[0] / lengths) ** 2
        best = int(gains.argmax())
        chi_squared = (sample.rows - step) * gains[best] / (ranks[0] @ ranks[0] + 1e-6)
        if len(kept) >= least and chi_squared < 2 * np.log(len(ranks)) + 2:
            break
        kept.add(best % len(names))
        unit = ranks[1 + best] / lengths[best]
        ranks = ranks - np.outer(ranks @ unit, unit)
    return [names[index] for index in sorted(kept)]


def _has_smooth_residuals(search: BestFirstSearch) -> bool:
    """Whether neighbouring rows err alike, so that what the best law leaves is not noise."""
    points = scipy.stats.rankdata(search.rows.columns, axis=1).T
    neighbours = scipy.spatial.KDTree(points).query(points, 2)[1]
    own, nearest = search.rows.residual(search.best.law, {})[neighbours.T % len(points)]
    return bool(own @ nearest > 0.4 * (own @ own))
