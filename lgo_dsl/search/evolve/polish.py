"""From the front to equations in the user's units: refitted in float64, and with plain numbers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from math import copysign, isfinite

import numpy as np

from lgo_dsl.expression.dimensions import Inference, UnitClash
from lgo_dsl.expression.simplify import simplify
from lgo_dsl.expression.tree import Expression, Number, Role, map_numbers, walk
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.evolve.fitting import Fitter, Model
from lgo_dsl.search.evolve.front import Front, written
from lgo_dsl.search.evolve.genes import Alphabet
from lgo_dsl.select.criterion import PLAIN, description_length

POLISHED_ROWS = 16_384
FINALISTS = 3  # models fitted to the last digit; the rest of the front takes a few steps
PRECISE = 2e-4  # of the target's variance
NEARLY = 0.02  # how far, relatively, a number may be from the plain one that is tried in its place


def polished(front: Front, alphabet: Alphabet, problem: Problem) -> list[Expression]:
    rows = np.random.default_rng(problem.seed).permutation(problem.rows)[:POLISHED_ROWS]
    fitter, found = Fitter(alphabet, rows, np.float64), []
    for rank, model in enumerate(front.models):
        finalist = rank < (1 if problem.out_of_time else FINALISTS)
        steps = 40 if finalist else 0 if problem.out_of_time else 2
        for fitted in _refitted(model, fitter, steps, finalist):
            # A refit can walk into a pole, and then the numbers of the search are kept.
            usable = isfinite(fitted.unexplained) and front.is_sound(fitted, fitter)
            expression = alphabet.scaling.to_user(written(fitted if usable else model, alphabet))
            if _is_valid(expression, problem):
                found.append(_tidied(expression, problem) if finalist else expression)
    return found


def _refitted(model: Model, fitter: Fitter, steps: int, finalist: bool) -> Iterator[Model]:
    if not model.terms:
        yield fitter.solve((), fitter.ones)
        return
    yield (fitted := fitter.fit(model.terms, model.has_intercept, steps, 1e-6))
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


def _tidied(expression: Expression, problem: Problem) -> Expression:
    """Each number in turn becomes a plain one, where that shortens the description."""
    some = problem.sample(POLISHED_ROWS)
    expression = simplify(expression, some.columns, some.units, some.target_unit, some.rows)
    length, before = description_length(expression, some), expression
    # Among rough numbers, one that is near 5/3 or 1/(4 pi) is so by chance.
    precise = (
        some.dimensionless
        or some.loss(expression) < PRECISE * some.family.null_deviance / some.family.count
    )
    plains = [plain for plain, nats in PLAIN.items() if precise or nats < 2]
    numbers = [node for node in walk(expression) if isinstance(node, Number)]
    for place, number in enumerate(numbers):
        for plain in _plain_numbers(number, plains) if number.role is Role.REAL else ():
            trial = _with_number(expression, place, plain)
            if (shorter := description_length(trial, some)) < length:
                expression, length = trial, shorter
                break
    if expression is before:
        return expression
    return simplify(expression, some.columns, some.units, some.target_unit, some.rows)


def _plain_numbers(number: Number, plains: list[float]) -> Iterator[Number]:
    if number.unit.dimension:
        return
    value = number.value * number.unit.scale
    if abs(value) < 1e-6:
        yield replace(number, value=0.0, role=None)
    near = [plain for plain in plains if 0 < abs(plain - abs(value)) <= NEARLY * abs(value)]
    yield from (Number(copysign(plain, value)) for plain in sorted(near, key=PLAIN.__getitem__))


def _with_number(expression: Expression, place: int, new: Number) -> Expression:
    places = count()
    return map_numbers(expression, lambda number: new if next(places) == place else number)
