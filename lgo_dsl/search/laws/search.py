"""`search = laws`."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.stats import rankdata

from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression, Number, Role
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.laws.fitting import Fit, Meter, Rows
from lgo_dsl.search.laws.growth import Growth
from lgo_dsl.search.laws.quantities import Quantities
from lgo_dsl.search.laws.snapping import polish, simplest_spelling
from lgo_dsl.search.laws.writing import write
from lgo_dsl.select.criterion import is_sound
from lgo_dsl.units.reach import unreachable

EVALUATIONS = 30_000
GLANCE = 2_500  # the work that each reading of the units gets with the small library
SECOND_LOOK = 5_000  # and with the large one, where few inputs have shown no law yet
FEW_INPUTS = 4
PLAIN = 15  # the price under which a law has no rival that the small library lacks
HIDDEN_UNITS = 5  # the price of letting fitted constants carry units
MAX_INPUTS = 12
SEARCH_ROWS, FINAL_ROWS = 300, 2_000
SMALL_LIBRARY = 800
STAGES = ((8_000, 0.4), (2_500, 0.7), (2_500, 1.0))


def search_laws(problem: Problem, earlier: Sequence[Expression] = ()) -> list[Expression]:
    """Laws for a least-squares problem, the most promising first. It starts from no equation."""
    with np.errstate(all="ignore"):
        growths = _grow(problem)
        laws = [each for growth in growths for each in _finalists(growth, problem)]
    return _shortlist(laws, problem)


def _grow(problem: Problem) -> list[Growth]:
    """A glance with a small library; then, if a law is promised or likely, a search in earnest."""
    meter, sample = Meter(), problem.sample(SEARCH_ROWS)
    budget = problem.evaluations or EVALUATIONS
    promised = problem.dimensionless or problem.evaluations is not None

    def within(limit: float) -> bool:
        return meter.spent < min(limit, budget) and not problem.out_of_time

    def earnest(growth: Growth, start: float, share: float) -> bool:
        baffled = len(problem.units) <= FEW_INPUTS and growth.best.error > 0.1
        return within(start + (share if promised or growth.promising else SECOND_LOOK * baffled))

    growths: list[Growth] = []
    for quantities in _readings(problem):
        growths.append(growth := Growth(problem, Rows(sample, quantities, meter, tempered=True)))
        growth.run(SMALL_LIBRARY, partial(within, meter.spent + GLANCE))
        plain = growth.settled and growth.promising and growth.best.price < PLAIN
        if plain or growth.rows.is_exact(growth.best):
            return growths
    ranked = sorted(growths, key=lambda each: each.best.length(sample.family.count))
    for index, growth in enumerate(ranked):
        share = (budget - meter.spent) * (0.7 if index + 1 < len(ranked) else 1)
        start = meter.spent
        for size_, part in STAGES:
            if (go_on := partial(earnest, growth, start, share * part))():
                growth.run(size_, go_on)
                if growth.rows.is_exact(growth.best) or (growth.settled and growth.promising):
                    return growths
    return growths


def _readings(problem: Problem) -> list[Quantities]:
    """With dimensionless constants, if those can reach the target; then with any, if allowed."""
    names = _inputs(problem)
    units = [problem.units[name] for name in names] + [each.unit for each in problem.constants]
    if not names:
        return []
    strict = [True] * (not unreachable(problem.target_unit, units))
    has_units = any(unit.dimension for unit in (*units, problem.target_unit))
    lax = [False] * (has_units and not problem.dimensionless)
    return [Quantities(problem, names, each) for each in strict + lax]


def _inputs(problem: Problem) -> list[str]:
    """The numeric inputs; of too many, those that forward selection on ranks takes first."""
    names = list(problem.units)
    if len(names) <= MAX_INPUTS:
        return names
    sample = problem.sample(FINAL_ROWS)
    ranks = rankdata([sample.target, *(sample.columns[name] for name in names)], axis=1)
    ranks -= ranks.mean(axis=1, keepdims=True)
    kept: list[int] = []
    for _ in range(MAX_INPUTS):
        lengths = np.linalg.norm(ranks[1:], axis=1) + 1e-6
        gains = np.abs(ranks[1:] @ ranks[0]) / lengths
        gains[kept] = -1
        kept.append(best := int(gains.argmax()))
        unit = ranks[1 + best] / lengths[best]
        ranks = ranks - np.outer(ranks @ unit, unit)
    return [names[index] for index in sorted(kept)]


def _finalists(growth: Growth, problem: Problem) -> Iterator[tuple[Fit, Expression]]:
    """The best laws and some simpler ones, fitted afresh to more rows by plain least squares."""
    quantities, count = growth.rows.quantities, growth.rows.observations
    ranked = sorted(growth.polished, key=lambda fit: fit.length(count))
    rivals = [
        fit
        for fit in ranked[: 1 if problem.out_of_time else 12]
        if fit.length(count) < ranked[0].length(count) + 25
    ]
    rows = Rows(problem.sample(FINAL_ROWS), quantities, Meter(), tempered=False)
    fits = [polish(rows, fit.law, 30) for fit in dict.fromkeys(rivals + growth.leaders())]
    fits.sort(key=lambda fit: fit.length(rows.observations))
    for rank, fit in enumerate(each for each in fits if np.isfinite(each.error)):
        if rank < 2:
            fit = simplest_spelling(rows, fit)
        law = rows.fit(fit.law, 10, 1e-12).law
        if rank == 0 and problem.rows > FINAL_ROWS and not problem.out_of_time:
            everything = Rows(problem, quantities, Meter(), tempered=False)
            law = simplest_spelling(everything, polish(everything, law)).law
        if expression := write(law, quantities, problem):
            yield fit._replace(price=fit.price + HIDDEN_UNITS * (not quantities.strict)), expression


def _shortlist(laws: list[tuple[Fit, Expression]], problem: Problem) -> list[Expression]:
    """The best sound law, then shorter ones that fit less well: its near twins have lost."""
    rows = problem.sample(FINAL_ROWS).family.count
    front, largest, least_error = list[Expression](), problem.max_size, 0.0
    for fit, expression in sorted(laws, key=lambda each: round(each[0].length(rows), 4)):
        if (
            size(expression) <= largest
            and fit.error > least_error
            and is_sound(expression, problem)
        ):
            front.append(expression)
            largest, least_error = size(expression) - 1, 1.2 * fit.error
    if not problem.dimensionless:
        front.append(Number(problem.family.baseline, problem.target_unit, Role.REAL))
    return front
