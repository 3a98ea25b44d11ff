"""Any family, for the searches that know only weighted least squares.

Such a search is given the family's working response and weights about the best equation so far.
Its finds are then fitted in the family itself.
"""

from collections.abc import Callable, Sequence

from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.linear import search_linear
from lgo_dsl.select.criterion import choose
from lgo_dsl.select.front import front_of
from lgo_dsl.select.noise import refitted

Search = Callable[[Problem, Sequence[Expression]], list[Expression]]

REFITTED = 12  # of a search's finds: its first few, and others evenly spaced along its front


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


def working_problem(problem: Problem, earlier: Sequence[Expression]) -> Problem:
    """Relative errors are taken about the target itself, until an equation comes near it."""
    family = problem.family
    if family.is_least_squares:
        return problem
    best = choose(earlier or search_linear(problem) if family.link else earlier, problem)
    is_near = family.link or problem.loss(best) < 0.3
    return problem.linearised(problem.predict(best) if is_near else problem.target)
