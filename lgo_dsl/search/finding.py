"""From a method's proposals to one equation, with the noise that goes with it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lgo_dsl.expression.terms import with_categories_gathered
from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.refit import slopes_of
from lgo_dsl.fit.system import parameterised
from lgo_dsl.search.auto import Method, with_slow_search
from lgo_dsl.search.linear import search_linear
from lgo_dsl.search.sums import projections
from lgo_dsl.select.complexity import complexity
from lgo_dsl.select.criterion import choose, expected_loss, is_exact
from lgo_dsl.select.front import front_of
from lgo_dsl.select.noise import (
    Errors,
    Noise,
    diagnosed,
    first_guesses,
    refitted,
    whole_length,
)
from lgo_dsl.select.reference import Leader, Reference, has_use_for_reference, reference_for

MOST_ROUNDS = 3
SEARCH_FREEDOM = 2.0  # the degrees of freedom of each nat that names a form in doubt
CLEAR = 20.0  # the chi-squared from which a number is beyond doubt
SHRINKAGE_PRICE = 1.0  # in chi-squared, for coefficients that are not the rows' own


def find(method: Method, problem: Problem, errors: Errors) -> tuple[Found, Noise]:
    def quickly(posed: Problem, earlier: Sequence[Expression]) -> Found:
        found = [*method.quick(posed, earlier), *earlier]
        return Found(choose(found, posed), tuple(found))

    if problem.family.link:
        problem = _with_own_parameters(problem, choose(search_linear(problem), problem))
    found, noise = with_noise(quickly, problem, errors)
    posed = _with_own_parameters(noise.of(problem), found.best)
    candidates = with_slow_search(method, posed, list(found.others))
    best, shrunken = choose(candidates, posed), False
    if best != found.best and (shown := diagnosed(best, noise, problem, errors)) != noise:
        noise, posed = shown, shown.of(problem)
        best = choose([refitted(best, posed), *candidates], posed)
    if method.projects and (reference := _reference(best, posed)):
        candidates += (projected := projections(posed, reference))
        best, shrunken = _nearest(reference, [best, *candidates], projected, posed)
    others = tuple(front_of(candidates, posed))
    return Found(with_categories_gathered(best), others, shrunken=shrunken), noise


def with_noise(
    fit: Callable[[Problem, Sequence[Expression]], Found], problem: Problem, errors: Errors
) -> tuple[Found, Noise]:
    """Fit under each noise that the residuals suggest, and keep the shortest description."""
    pending, rounds = first_guesses(problem, errors), dict[Noise, Found]()
    lengths: dict[Noise, tuple[bool, float]] = {}
    while pending and len(rounds) < MOST_ROUNDS and not (rounds and problem.out_of_time):
        posed = (noise := pending.pop(0)).of(problem)
        rounds[noise] = found = fit(posed, [refitted(each.best, posed) for each in rounds.values()])
        shown = diagnosed(found.best, noise, problem, errors)
        pending += [shown] * (shown not in (*rounds, *pending))
        is_borne_out = set(noise.outliers) <= set(shown.outliers)
        lengths[noise] = not is_borne_out, whole_length(found.best, noise, problem)
    noise = min(rounds, key=lengths.__getitem__)
    return rounds[noise], noise


def _with_own_parameters(problem: Problem, equation: Expression) -> Problem:
    return replace(problem, family=problem.family.refitted(problem.predict(equation)))


def _reference(best: Expression, problem: Problem) -> Reference | None:
    if not has_use_for_reference(problem) or problem.out_of_time or is_exact(best, problem):
        return None
    family, eta = problem.family, problem.predict(best)
    rows = np.nan_to_num(slopes_of(best, problem) * np.sqrt(family.working(eta).weights))
    lengths = np.linalg.norm(rows, axis=1) + 1e-300
    inverse = np.linalg.pinv(rows / lengths[:, None])
    leverages = np.einsum("ij,ji->i", inverse, rows / lengths[:, None])
    # Choosing a form fits noise too, but only as far as its numbers are in doubt.
    variances = family.dispersion(family.deviance(eta)) * (inverse**2).sum(axis=0)
    squares = (parameterised(best, problem.units).point * lengths) ** 2
    doubts = [min(CLEAR * v / s, 1) for v, s in zip(variances, squares, strict=True) if s > 1e-200]
    freedom = SEARCH_FREEDOM * complexity(best, problem).nats * np.mean(doubts or [0])
    return reference_for(problem, Leader(eta, leverages + freedom / problem.rows))


def _nearest(
    reference: Reference,
    candidates: list[Expression],
    projected: list[Expression],
    problem: Problem,
) -> tuple[Expression, bool]:
    """With whether it is shrunken, as it is only where the rows' own numbers would do worse."""
    best = choose(candidates, problem, reference)
    if best not in projected:
        return best, False
    plain = choose([candidates[0], refitted(best, problem)], problem, reference)
    gain = expected_loss(plain, problem, reference) - expected_loss(best, problem, reference)
    return (best, True) if gain > SHRINKAGE_PRICE else (plain, False)
