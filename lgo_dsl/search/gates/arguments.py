"""Products, ratios and differences of two inputs, screened for those that deserve a gate."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import UnitClash, unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression
from lgo_dsl.search.gates.fit import SumFit, SumFitter
from lgo_dsl.search.gates.scan import Bins, probe_of
from lgo_dsl.search.gates.terms import STEP, Factor, Term, Vocabulary

PAIRED_INPUTS = 16  # those whose own steps gain most
PARENTS = 8
ALIKE = 0.99  # a correlation above which a ratio is only the difference, less plainly put
ADMITTED = 2  # by each of the two screens


def promising_arguments(fitter: SumFitter, fit: SumFit) -> dict[Expression, tuple[int, int]]:
    """With the two inputs that each reads.

    One screen asks what a step would add to the fit. Plain steps and steep curves can hide that, so
    the other starts from nothing, and asks which steps beat those on their own two inputs.
    """
    vocabulary = fitter.vocabulary
    inputs = vocabulary.cuttable
    if not vocabulary.has_steps or len(inputs) < 2:
        return {}
    bare = fitter.fit(())
    plain = Bins([vocabulary.inputs[index] for index in inputs], vocabulary.least_rows)
    own = dict(zip(inputs, _gains(fitter, bare, plain, [()]), strict=True))
    leading = sorted(sorted(inputs, key=lambda index: -round(own[index], 3))[:PAIRED_INPUTS])
    found = {
        argument: (pair, values)
        for pair in combinations(leading, 2)
        for argument, values in _joined(vocabulary, *pair)
    }
    if not found:
        return {}
    pairs, columns = zip(*found.values(), strict=True)
    bins, step = Bins(columns, vocabulary.least_rows), Factor(inputs[0], STEP)
    rivals = np.array([max(own[index] for index in pair) for pair in pairs])
    margins = (
        _gains(fitter, fit, bins, _parents(vocabulary, fit)) - fitter.prices.total([(step,)]),
        _gains(fitter, bare, bins, [()]) - np.maximum(rivals, fitter.prices.total([(step,)])),
    )
    best = (
        int(at)
        for margin in margins
        for at in np.argsort(-margin.round(3), kind="stable")[:ADMITTED]
        if margin[at] > fitter.prices.pairing
    )
    return {list(found)[at]: pairs[at] for at in best}


def _gains(fitter: SumFitter, fit: SumFit, bins: Bins, parents: list[Term]) -> Floats:
    """In chi-squared, of each column's best step under any of the parents."""
    probe, column = probe_of(fit), fitter.vocabulary.column
    gains = np.max([bins.screen(column(parent), probe) for parent in parents], axis=(0, 1))
    return fitter.prices.misfit(fit.loss) - fitter.prices.misfit(fit.loss - gains)


def _parents(vocabulary: Vocabulary, fit: SumFit) -> list[Term]:
    strongest = (fit.terms[at] for at in np.argsort(-fit.strengths.round(9), kind="stable"))
    conditions = (f for term in strongest for f in term if vocabulary.is_condition(f))
    return [(), *((each,) for each in dict.fromkeys(conditions))][:PARENTS]


def _joined(vocabulary: Vocabulary, *pair: int) -> Iterator[tuple[Expression, Floats]]:
    problem = vocabulary.problem
    first, second = (vocabulary.arguments[index] for index in pair)
    options = [op.MULTIPLY(first, second), op.SUBTRACT(first, second)]
    if (vocabulary.inputs[pair[1]] > 0).all():
        options.append(op.DIVIDE(first, second))
    elif (vocabulary.inputs[pair[0]] > 0).all():
        options.append(op.DIVIDE(second, first))
    difference = None
    for argument in (each for each in options if each.operator in problem.operators):
        try:
            unit = unit_of(argument, problem.units)
        except UnitClash:
            continue
        values = evaluate(argument, problem.columns, problem.units, unit, problem.rows)
        if argument.operator == op.SUBTRACT:
            difference = values
            yield (
                (op.SUBTRACT(second, first), -values)
                if np.median(values) < 0
                else (argument, values)
            )
        elif difference is None or abs(np.corrcoef(values, difference)[0, 1]) < ALIKE:
            yield argument, values
