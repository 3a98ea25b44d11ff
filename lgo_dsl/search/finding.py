"""From a method's proposals to one equation, with the noise that goes with it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.simplify import simplify
from lgo_dsl.expression.terms import with_categories_gathered
from lgo_dsl.expression.tree import Call, Expression, Number, expand, has_levels, learned_in, walk
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.canonical import canonical
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.refit import refit, with_numbers_of
from lgo_dsl.fit.snapping import snapped
from lgo_dsl.fit.structure import angles_in
from lgo_dsl.fit.system import parameterised
from lgo_dsl.search.auto import Method, propose, with_slow_search
from lgo_dsl.search.linear import search_linear
from lgo_dsl.search.projection import projected
from lgo_dsl.search.working import by_scoring
from lgo_dsl.select.conforming import conformed
from lgo_dsl.select.criterion import choose, null_loss
from lgo_dsl.select.front import front_of
from lgo_dsl.select.noise import (
    Errors,
    Noise,
    diagnosed,
    first_guesses,
    hinges_on,
    refitted,
    whole_length,
)

MOST_ROUNDS = 3
LAST_STEPS = 300  # A loss with a kink is descended slowly.
SETTLED = 1e-3  # of the null deviance


def find(method: Method, problem: Problem, errors: Errors) -> tuple[Found, Noise]:
    def quickly(posed: Problem, earlier: Found | None) -> Found:
        known = [refitted(earlier.best, posed)] if earlier else []
        if earlier and has_levels(earlier.best):  # No search can start from a table of values.
            found = conformed([*method.quick(posed, []), *known], posed)
            return Found(choose(found, posed), tuple(found))
        if earlier and is_settled(known[0], posed):
            return Found(known[0], (*known, *earlier.others))
        found = conformed([*method.quick(posed, known), *known], posed)
        return Found(choose(found, posed), tuple(found))

    if problem.family.is_loss:
        return _under_a_loss(method, problem), Noise()
    if problem.family.link:
        problem = _with_own_parameters(problem, choose(search_linear(problem), problem))
    found, noise = with_noise(quickly, problem, errors)
    posed = _with_own_parameters(noise.of(problem), found.best)
    candidates = conformed(with_slow_search(method, posed, list(found.others)), posed)
    best = choose(candidates, posed)
    if best != found.best and (shown := diagnosed(best, noise, problem, errors)) != noise:
        noise, posed = shown, shown.of(problem)
        best = choose([refitted(best, posed), *candidates], posed)
    best = _with_plain_exponents(best, posed)
    found = (
        projected(best, candidates, posed)
        if method.projects
        else Found(best, tuple(front_of(candidates, posed)))
    )
    best = _with_plain_phases(found.best, posed)
    return replace(found, best=with_categories_gathered(best)), noise


def _under_a_loss(method: Method, problem: Problem) -> Found:
    """No row is an outlier to it, and no reference of the mean has a say."""
    candidates = by_scoring(partial(propose, method), problem, ())
    problem = _with_own_parameters(problem, candidates[0])
    candidates = conformed(candidates, problem)
    best = _with_plain_exponents(choose(candidates, problem), problem)
    best = choose([refit(best, problem, LAST_STEPS), best], problem)
    return Found(with_categories_gathered(best), tuple(front_of(candidates, problem)))


def with_noise(
    fit: Callable[[Problem, Found | None], Found], problem: Problem, errors: Errors
) -> tuple[Found, Noise]:
    """Fit under each noise that the residuals suggest, and keep the shortest description."""
    guesses, rounds = first_guesses(problem, errors), dict[Noise, Found]()
    pending, found = list(guesses), Found(Number(0.0))
    lengths: dict[Noise, tuple[bool, float]] = {}
    while pending and len(rounds) < MOST_ROUNDS and not (rounds and problem.out_of_time):
        posed = (noise := pending.pop(0)).of(problem)
        if (
            noise.outliers
            and noise in guesses
            and not hinges_on(found.best, noise.outliers, problem)
        ):
            continue  # The last fit has not bent to these rows, and its residuals clear them.
        # A form that was found with the outliers may have bent to them.
        earlier = None if noise.outliers or not rounds else found
        rounds[noise] = found = fit(posed, earlier)
        shown = diagnosed(found.best, noise, problem, errors)
        if shown not in rounds:
            pending = [shown, *(each for each in pending if each != shown)]
            guesses = [each for each in guesses if each != shown]
        is_borne_out = {*noise.outliers} <= {*shown.outliers} and noise.relative <= shown.relative
        lengths[noise] = not is_borne_out, whole_length(found.best, noise, problem)
    noise = min(rounds, key=lengths.__getitem__)
    return rounds[noise], noise


def is_settled(equation: Expression, problem: Problem) -> bool:
    """Whether it fits so closely that other weights call for no new search."""
    return problem.loss(equation) < SETTLED * null_loss(problem)


def _with_own_parameters(problem: Problem, equation: Expression) -> Problem:
    return replace(problem, family=problem.family.refitted(problem.predict(equation)))


def _with_plain_phases(equation: Expression, problem: Problem) -> Expression:
    """A periodic gate's threshold repeats. The audit needs the same one from every seed."""
    gates = (node for node in walk(equation) if isinstance(node, Call) and node.operator.body)
    if not any(angles_in(expand(each)) for each in gates):
        return equation
    adjustable = Adjustable.of(system := parameterised(equation, problem.units), problem)
    adjustable.start = np.nan * system.point  # No value is the user's.
    return with_numbers_of(system.at(canonical(adjustable, system.point)), equation)


def _with_plain_exponents(equation: Expression, problem: Problem) -> Expression:
    """x^0.99 as x, where the rows bear that out."""
    calls = (node for node in walk(equation) if isinstance(node, Call))
    if not any(each.operator == op.POWER and learned_in(each.arguments[1]) for each in calls):
        return equation
    if (plain := snapped(equation, problem)) == equation:
        return equation
    shorter = simplify(plain, problem.columns, problem.units, problem.target_unit, problem.rows)
    is_shorter = choose([shorter, plain, equation], problem) in (shorter, plain)
    return shorter if is_shorter else equation
