"""From the front to equations in the user's units: refitted in float64, and with plain numbers."""

from collections.abc import Iterator
from math import isfinite

import numpy as np

from lgo_dsl.expression.dimensions import Inference, UnitClash
from lgo_dsl.expression.simplify import simplify
from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.snapping import snapped
from lgo_dsl.search.evolve.fitting import FittedSum, Fitter
from lgo_dsl.search.evolve.front import Front, written
from lgo_dsl.search.evolve.grammar import Grammar
from lgo_dsl.search.evolve.pruning import pruned

POLISHED_ROWS = 16_384
FINALISTS = 3  # models fitted to the last digit; the rest of the front takes a few steps


def polished(front: Front, grammar: Grammar, problem: Problem) -> list[Expression]:
    alphabet = grammar.alphabet
    rows = np.random.default_rng(problem.seed).permutation(problem.rows)[:POLISHED_ROWS]
    some = problem.take(rows)
    fitter, found = Fitter(alphabet, rows, np.float64), []
    for rank, model in enumerate(front.models):
        finalist = rank < (1 if problem.out_of_time else FINALISTS)
        steps = 40 if finalist else 0 if problem.out_of_time else 2
        for fitted in _refitted(model, fitter, grammar, steps, finalist):
            # A refit can walk into a pole, and then the numbers of the search are kept.
            usable = isfinite(fitted.unexplained) and front.is_sound(fitted, fitter)
            expression = alphabet.scaling.to_user(written(fitted if usable else model, alphabet))
            if _is_valid(expression, problem):
                found.append(_with_plain_numbers(expression, some) if finalist else expression)
    return found


def _refitted(
    model: FittedSum, fitter: Fitter, grammar: Grammar, steps: int, finalist: bool
) -> Iterator[FittedSum]:
    if not model.terms:
        yield fitter.solve((), fitter.ones)
        return
    fitted = fitter.fit(model.terms, model.has_intercept, steps, 1e-6)
    if finalist and (shorter := pruned(fitted, fitter, grammar)) is not fitted:
        fitted = fitter.fit(shorter.terms, model.has_intercept, steps, 1e-6)
    yield fitted
    if finalist and model.has_intercept:
        bare = fitter.fit(fitted.terms, False, steps // 4, 1e-6)
        if bare.unexplained < 2 * fitted.unexplained + 1e-18:
            yield bare


def _is_valid(expression: Expression, problem: Problem) -> bool:
    """Folding can overflow, and a few conversions are refused, such as rpm to Hz."""
    inference = Inference()
    try:
        inference.equate(inference.infer(expression, problem.units).unit, problem.target_unit)
    except UnitClash:
        return False
    return isfinite(problem.loss(expression))


def _with_plain_numbers(expression: Expression, problem: Problem) -> Expression:
    rows = problem.columns, problem.units, problem.target_unit, problem.rows
    expression = simplify(expression, *rows)
    plain = snapped(expression, problem)
    return expression if plain == expression else simplify(plain, *rows)
