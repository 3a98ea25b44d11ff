"""Weights and binary targets for the searches that know only ordinary least squares.

Such a search is given a stand-in: rows repeated in proportion to their weights, and for a binary
target the working response of logistic regression. Its finds are then fitted to the real rows.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Expression, Number, freeze
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.families.regression import regress
from lgo_dsl.fit.adjusting import Adjustable, thaw
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.search.linear import search_linear
from lgo_dsl.select.criterion import choose, front_of

SeededSearch = Callable[[Problem, Sequence[Expression]], list[Expression]]
LEAST_DRAWS, MOST_DRAWS = 200, 20_000
REFITTED = 12  # of a search's finds, evenly spaced along its front


def is_plain(problem: Problem) -> bool:
    return problem.family.is_least_squares and not np.ptp(problem.family.prior_weights)


def unweighted(problem: Problem) -> Problem:
    """Systematic resampling, which misses no row's due share by as much as one draw."""
    weights = problem.family.prior_weights
    if not np.ptp(weights):
        return problem
    total = weights.sum()
    # Many copies of a few rows would pass for evidence, so the draws follow Kish's effective size.
    effective = total**2 / (weights @ weights)
    least = min(LEAST_DRAWS, max(problem.rows, total))
    draws = round(max(min(2 * effective, problem.rows, MOST_DRAWS), least))
    shares = weights.cumsum() / total
    rows = np.searchsorted(shares, (np.arange(draws) + 0.5) / draws)
    return replace(problem.take(rows), family=Gaussian(problem.target[rows], np.ones(draws)))


def stand_in(problem: Problem, near: Expression | None = None) -> Problem:
    """`near` gives the log-odds about which a binary target is made linear."""
    if not problem.family.link:
        return unweighted(problem)
    log_odds = problem.predict(near or search_linear(problem).best)
    return unweighted(problem.linearised(log_odds))


def refitted(expression: Expression, problem: Problem, steps: int = 30) -> Expression:
    rows = problem.columns, problem.units, problem.target_unit, problem.family
    adjustable = Adjustable(thaw(freeze(expression), problem.units), *rows)
    return freeze(adjustable.at(adjustable.fit(adjustable.start, steps=steps)[0]))


def calibrated(score: Expression, problem: Problem) -> Expression:
    """The log-odds that are linear in a score."""
    columns = np.array([np.ones(problem.rows), np.nan_to_num(problem.predict(score))])
    intercept, slope = map(Number, regress(problem.family, columns).coefficients.tolist())
    return op.ADD(intercept, op.MULTIPLY(slope, score))


def on_stand_ins(search: SeededSearch, problem: Problem, seeds: Sequence[Expression] = ()) -> Found:
    """Without seeds a binary target takes two rounds, the second about the first one's best."""
    if problem.family.is_least_squares:
        candidates = [*seeds, *search(problem, seeds)]
        return Found(choose(candidates, problem), tuple(candidates))
    candidates, best = list(seeds), seeds[0] if seeds else None
    rounds = 2 if problem.family.link and not seeds else 1
    budget = problem.evaluations and max(problem.evaluations // rounds, 1)
    for left in range(rounds, 0, -1):
        now = time.monotonic()
        share = replace(problem, evaluations=budget, deadline=now + (problem.deadline - now) / left)
        plain = share.linearised(share.predict(best or search_linear(share).best))
        found = search(plain, seeds or ([best] if best else []))
        front = front_of(found, plain)
        finds = dict.fromkeys([choose(found, plain), *front[:: 1 + len(front) // REFITTED]])
        candidates += [refitted(each, problem) for each in finds if each not in seeds]
        best = choose(candidates, problem)
    return Found(choose(candidates, problem), tuple(candidates))
