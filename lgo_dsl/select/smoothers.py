"""The members of a reference: ridge regressions on lines and curves, and a forest."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Problem
from lgo_dsl.select.logarithms import skewed_inputs, spans_a_wide_range, with_logarithms

MOST_INPUTS, MOST_LABELS = 200, 50
CURVED_INPUTS, PAIRED_INPUTS = 20, 4  # the most relevant
WAVES = 120  # cosines, shared among the curved inputs
ROUNDS = 15  # of estimating the variances; after many more, those of weak inputs collapse
POOLING = 0.5  # the degrees of freedom with which a block's variance is drawn to its kind's
TREES = 80


class Smoothed(NamedTuple):
    fitted: Floats  # on the real rows, and then on any that were drawn
    held_out: Floats  # each real row's prediction by a fit without it

    @staticmethod
    def of(family: Family, eta: Floats, leverages: Floats) -> "Smoothed":
        """By the usual formula for leaving one row out. No row is given all the say."""
        leverages, real = np.minimum(leverages, 0.8), eta[: len(leverages)]
        return Smoothed(eta, real - leverages / (1 - leverages) * family.working(real).residual)


def additive_models(family: Family, problem: Problem) -> Iterator[Smoothed]:
    """A linear model with one ridge; curves and products, each shrunk as the rows say; logarithms.

    The family has the real rows. The problem has those and then the drawn ones.
    """
    lines, real = _lines(problem), slice(len(family.target))
    linear, coefficients = _ridge(family, [[np.vstack(list(lines.values()))]])
    yield linear
    ends = np.cumsum([len(each) for each in lines.values()])[:-1]
    parts = dict(zip(lines, np.split(coefficients, ends), strict=True))
    waves = _waves(problem, lines)
    weights, errors = family.working(linear.fitted[real])
    residual, scale = weights * errors, weights.sum()
    relevance = {name: (parts[name] @ lines[name]).var() for name in lines}
    for name, each in waves.items():
        relevance[name] += 2 * ((each[:3, real] @ residual / scale) ** 2).sum()
    ranked = sorted(lines, key=lambda name: -float(f"{relevance[name]:.6g}"))
    curved = [name for name in ranked if name in waves][:CURVED_INPUTS]
    count = min(20, WAVES // max(len(curved), 1))
    decay = np.arange(1, count + 1)[:, None] ** -1.5
    curves = [waves[name][:count] * decay[: len(waves[name])] for name in curved]
    broad = [(waves[n][:2] * decay[:2] if n in waves else lines[n][:4]) for n in ranked]
    products = [
        (first[:, None] * second).reshape(-1, problem.rows)
        for first, second in combinations(broad[:PAIRED_INPUTS], 2)
    ]
    yield _ridge(family, [list(lines.values()), curves, products])[0]
    skewed = skewed_inputs(problem)
    logged = list(_lines(with_logarithms(problem, skewed)).values())
    if skewed:
        yield _ridge(family, [[np.vstack(logged)]])[0]
    if spans_a_wide_range(family):
        yield _product_of_factors(family, [logged, curves, products])
        yield _product_of_factors(family, [[np.vstack(logged)]])


def _product_of_factors(family: Family, kinds: list[list[Floats]]) -> Smoothed:
    """A ridge regression of the target's logarithm, brought back to the target's mean."""
    logs = _ridge(Gaussian(np.log(family.target), family.weights), kinds)[0]
    fitted = np.exp(logs.fitted[: len(family.target)])
    factor, top = family.average(family.target) / family.average(fitted), family.target.max()
    return Smoothed(*(factor * np.exp(np.minimum(each, np.log(top))) for each in logs))


def forest(family: Family, problem: Problem) -> Smoothed:
    """Extremely randomised trees. A row's own tree would return its noise, so all is out of bag."""
    from sklearn.ensemble import ExtraTreesRegressor  # It loads slowly.

    inputs, real = np.vstack(list(_lines(problem).values())).T, len(family.target)
    ranks = scipy.stats.rankdata(inputs.round(9), axis=0)
    baseline = problem.family.mean(np.full(problem.rows, family.baseline))
    trees = ExtraTreesRegressor(
        TREES,
        min_samples_leaf=2 + problem.rows // 2000,
        max_features=0.6,
        bootstrap=True,
        oob_score=True,
        random_state=0,
    )

    def predictions(values: Floats) -> Floats:
        held_out = trees.fit(ranks[:real], values[:real]).oob_prediction_
        return np.r_[held_out, trees.predict(ranks[real:])] if real < problem.rows else held_out

    target = problem.target
    if spans_a_wide_range(family):
        eta = baseline * np.exp(predictions(np.log(target / baseline).round(9)))
        return Smoothed(eta, eta[:real])
    if not family.link:
        scale = family.target.std()
        eta = scale * predictions((target / scale).round(9))
        return Smoothed(eta, eta[:real])
    # A leaf's ratio is its events over what was expected. The latter is scaled to steer no split.
    both = np.c_[target - baseline, 1e-4 * baseline] / baseline.mean()
    excess, expected = predictions(both.round(12)).T
    ratios = 1 + 1e-4 * excess / expected
    # An offset may put a ratio's mean beyond what can be seen.
    with np.errstate(invalid="ignore"):
        eta = problem.family.eta(baseline * (ratios + 0.02 * (1 - ratios)))
    eta = np.where(np.isfinite(eta), eta, family.baseline)
    return Smoothed(eta, eta[:real])


def _lines(problem: Problem) -> dict[str, Floats]:
    """For each input: its standardised values, or an indicator of each common label."""
    lines = {}
    for name, values in problem.columns.items():
        if name in problem.units:
            lines[name] = ((values - values.mean()) / (values.std() or 1))[None]
        else:
            labels, counts = np.unique(values, return_counts=True)
            common = labels[np.argsort(-counts, kind="stable")[:MOST_LABELS]]
            indicators = 1.4 * (values == common[:, None])
            lines[name] = indicators - indicators.mean(axis=1, keepdims=True)
    target = problem.target - problem.target.mean()
    ranked = sorted(lines, key=lambda name: -np.abs(lines[name] @ target).max())[:MOST_INPUTS]
    return {name: each for name, each in lines.items() if name in ranked}


def _waves(problem: Problem, lines: dict[str, Floats]) -> dict[str, Floats]:
    """Cosines of each numeric input, on a scale halfway between its values and their ranks."""
    waves = {}
    for name in (each for each in lines if each in problem.units):
        values = problem.columns[name]
        if (levels := len(np.unique(values))) > 2:
            shares = scipy.stats.rankdata(values) / len(values) + (values - values.min()) / np.ptp(
                values
            )
            waves[name] = np.cos(np.pi / 2 * np.outer(np.arange(1, min(levels, 21)), shares))
    return waves


def _ridge(family: Family, kinds: list[list[Floats]]) -> tuple[Smoothed, Floats]:
    """Each block of columns has a prior variance of its own, drawn toward that of its kind.

    The variances maximise the marginal likelihood, by MacKay's (1992) fixed-point rule.
    """
    blocks = [block for kind in kinds for block in kind]
    kind_of = np.repeat(np.arange(len(kinds)), list(map(len, kinds)))
    block_of = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
    everywhere = np.vstack([np.ones(blocks[0].shape[1]), *blocks])
    columns = everywhere[:, : len(family.target)]
    eta = np.full(len(family.target), family.baseline)
    dispersion = family.dispersion(family.null_deviance)
    variances = np.full(len(blocks), dispersion / family.working(eta).weights.mean())
    for step in range(ROUNDS):
        if not step or not family.is_least_squares:
            weights, residual = family.working(eta)
            weighted = columns * weights
            gram, pull = weighted @ columns.T, weighted @ (eta + residual)
        ridge = np.r_[0, dispersion / variances[block_of]].clip(0, 1e12 * gram[0, 0])
        inverse = np.linalg.inv(gram + np.diag(ridge + 1e-12 * gram[0, 0]))
        coefficients = inverse @ pull
        eta = coefficients @ columns
        freedom = np.bincount(block_of, (1 - ridge * inverse.diagonal())[1:]).clip(1e-9)
        squares = np.bincount(block_of, coefficients[1:] ** 2) + 1e-12 * variances
        shared = np.bincount(kind_of, squares)[kind_of] / np.bincount(kind_of, freedom)[kind_of]
        variances = (squares + POOLING * shared) / (freedom + POOLING)
        dispersion = family.dispersion(family.deviance(eta), round(freedom.sum()) + 1) + 1e-300
    leverages = np.einsum("ij,ij->j", inverse @ columns, weighted)
    leverages += np.minimum(freedom, 1).sum() / 4 / len(eta)  # for estimating the variances
    return Smoothed.of(family, coefficients @ everywhere, leverages), coefficients[1:]
