"""From a method's proposals to one equation, with the noise that goes with it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lgo_dsl.expression.terms import with_categories_gathered
from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.refit import slopes_of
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
SEARCH_FREEDOM = 0.5  # for each nat that names a form: 2 if it is all noise, 0 if all signal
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
        projected = projections(posed, reference)
        best = choose([best, *candidates, *projected], posed, reference)
        if shrunken := best in projected:
            plain = refitted(best, posed)
            loss = expected_loss(best, posed, reference) + SHRINKAGE_PRICE
            shrunken = (
                loss < expected_loss(plain, posed, reference) or choose([plain], posed) != plain
            )
            best = best if shrunken else plain
        candidates += projected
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
    eta = problem.predict(best)
    rows = slopes_of(best, problem) * np.sqrt(problem.family.working(eta).weights)
    leverages = (np.linalg.qr(np.nan_to_num(rows).T)[0] ** 2).sum(axis=1)
    searched = SEARCH_FREEDOM * complexity(best, problem).nats / problem.rows
    return reference_for(problem, Leader(eta, leverages + searched))
