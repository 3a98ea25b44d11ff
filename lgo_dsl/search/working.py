"""Any family, for the searches that know only weighted least squares.

Such a search is given the family's working response and weights about the best equation so far.
Its finds are then fitted in the family itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.linear import search_linear
from lgo_dsl.select.criterion import choose, is_exact
from lgo_dsl.select.front import front_of
from lgo_dsl.select.noise import refitted

Search = Callable[[Problem, Sequence[Expression]], list[Expression]]

REFITTED = 12  # of a search's finds: its first few, and others evenly spaced along its front
SCORINGS = 3


def by_least_squares(
    search: Search, problem: Problem, earlier: Sequence[Expression]
) -> list[Expression]:
    if problem.family.is_least_squares:
        return search(problem, earlier)
    working = working_problem(problem, earlier)
    found = [each for each in search(working, earlier) if each not in earlier]
    front = front_of(found, working)
    chosen = dict.fromkeys([*found[:3], *front[:: 1 + len(front) // REFITTED]])
    return [refitted(each, problem) for each in chosen]


def by_scoring(search: Search, problem: Problem, earlier: Sequence[Expression]) -> list[Expression]:
    """For a bare loss, whose slope may say little of how far a row lies from a poor fit.

    So forms are first sought on the target itself, and then on what the best of them leaves.
    """
    found, about, best = list(earlier), problem.target, None
    for _ in range(SCORINGS):
        working = problem.linearised(about)
        proposed = search(working, [best] if best else earlier)
        front = front_of(proposed, working)
        chosen = [choose(proposed, working), *front[:: 1 + len(front) // REFITTED]]
        found += [refitted(each, problem) for each in dict.fromkeys(chosen)]
        leader = choose(found, problem)
        problem = replace(problem, family=problem.family.refitted(problem.predict(leader)))
        if (leader := choose(found, problem)) == best or is_exact(leader, problem):
            break
        best, about = leader, problem.predict(leader)
    return [leader, *found]


def working_problem(problem: Problem, earlier: Sequence[Expression]) -> Problem:
    """Relative errors are taken about the target itself, until an equation comes near it."""
    family = problem.family
    if family.is_least_squares:
        return problem
    best = choose(earlier or search_linear(problem) if family.link else earlier, problem)
    is_near = family.link or problem.loss(best) < 0.3
    return problem.linearised(problem.predict(best) if is_near else problem.target)
