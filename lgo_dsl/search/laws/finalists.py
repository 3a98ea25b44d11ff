"""From the laws that a search has met to the few that it proposes."""

from collections.abc import Iterator

import numpy as np

from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression, Number, Role
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.snapping import MAX_EXPONENT
from lgo_dsl.search.laws.bestfirst import BestFirstSearch
from lgo_dsl.search.laws.fitting import Fit, Rows, WorkCounter
from lgo_dsl.search.laws.forms import slots
from lgo_dsl.search.laws.polishing import polish, simplest_spelling
from lgo_dsl.search.laws.writing import write
from lgo_dsl.select.criterion import is_sound
from lgo_dsl.select.turns import UNSEEN_TURN_NATS, has_unseen_turn

FINAL_ROWS = 2_000
HIDDEN_UNITS = 5  # nats, for letting fitted constants carry units
CLOSE = 5  # nats, within which the criterion may prefer a law that fits a little better
MIN_EXPONENT = 0.02  # A smaller power imitates a logarithm, and one over MAX_EXPONENT exp.


def finalists(search: BestFirstSearch, problem: Problem) -> Iterator[tuple[Fit, Expression]]:
    """The best laws and some simpler ones, fitted afresh to more rows by plain least squares."""
    quantities, count = search.rows.quantities, search.rows.observations
    ranked = sorted(filter(_is_readable, search.polished), key=lambda fit: fit.length(count))
    rivals = [
        fit
        for fit in ranked[: 1 if problem.out_of_time else 12]
        if fit.length(count) < ranked[0].length(count) + 25
    ]
    rows = Rows(problem.sample(FINAL_ROWS), quantities, WorkCounter(), tempered=False)
    fits = [polish(rows, fit.law, 30) for fit in dict.fromkeys(rivals + search.leaders())]
    fits.sort(key=lambda fit: fit.length(rows.observations))
    for rank, fit in enumerate(filter(_is_readable, fits)):
        if rank < 2:
            fit = simplest_spelling(rows, fit)
        law = rows.fit(fit.law, 10, 1e-12).law
        if rank == 0 and problem.rows > FINAL_ROWS and not problem.out_of_time:
            everything = Rows(problem, quantities, WorkCounter(), tempered=False)
            law = simplest_spelling(everything, polish(everything, law)).law
        if expression := write(law, quantities, problem):
            price = fit.price + HIDDEN_UNITS * (not quantities.strict)
            price += UNSEEN_TURN_NATS * has_unseen_turn(expression, problem)
            yield fit._replace(price=price), expression


def shortlist(laws: list[tuple[Fit, Expression]], problem: Problem) -> list[Expression]:
    """The best sound law, and those that are smaller or fit far better."""
    count, kept = problem.sample(FINAL_ROWS).family.count, list[tuple[Fit, Expression]]()
    for fit, law in sorted(laws, key=lambda each: round(each[0].length(count), 4)):
        is_close = not kept or fit.length(count) < kept[0][0].length(count) + CLOSE
        is_distinct = all(
            fit.error < other.error / (1.15 if is_close else 3)
            or (fit.error > 1.2 * other.error and size(law) < size(its_law))
            for other, its_law in kept
        )
        if is_distinct and size(law) <= problem.max_size and is_sound(law, problem):
            kept.append((fit, law))
    constant = Number(problem.family.baseline, problem.target_unit, Role.REAL)
    return [law for _, law in kept] + ([] if problem.dimensionless else [constant])


def _is_readable(fit: Fit) -> bool:
    exponents = (abs(slot.power.exponent) for slot in slots(fit.law) if slot.power)
    return fit.error < np.inf and all(MIN_EXPONENT < each < MAX_EXPONENT for each in exponents)
