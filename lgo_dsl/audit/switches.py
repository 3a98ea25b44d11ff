"""Whether a gate is real: what it adds to every other shape, allowing for the search."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy
from numpy.polynomial.legendre import legvander

from lgo_dsl.audit.effects import GateEffect
from lgo_dsl.audit.sandwich import orthonormal, sandwich
from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.regression import regress

NOISIER = 1.3  # an inflation that even noise seldom reaches by chance
MANY = 30  # degrees of freedom, with which no few rows can account for a gain
DEGREES = (3, 5, 8, 12)
GENTLE = 10.0  # log-odds: a curve that swings by far more is itself a switch in probability
# The share of a step's sum of squares that polynomials leave, times their number of terms.
LEFT_BY_CURVE = 0.12


class Gain(NamedTuple):
    """What a gate adds to a curve."""

    chi_squared: float
    degree: int  # of the curve


class _Fit(NamedTuple):
    columns: Floats
    fitted: Floats
    loss: float


def inflation_at(effect: GateEffect) -> float:
    """By how much a chi-squared on the gate is too large, through groups or the noise near it."""
    cohort, (middle, slopes), about = effect.cohort, effect.middle, effect.fitted
    if cohort.family.events is not None:
        if cohort.is_simple:
            return 1.0
        about = np.full(cohort.rows, cohort.family.baseline)  # The fit may leave no residuals.
    _, ranks, *_ = _scales(effect)
    others = np.vstack([slopes, legvander(ranks, DEGREES[0]).T * effect.change])
    found = sandwich(cohort, effect.fitted - middle, others, about)
    if cohort.is_simple and found.ratio < NOISIER:
        return 1.0
    return (
        max(found.ratio, 1)
        * float(scipy.special.stdtrit(max(found.freedom, 3), 0.975) / scipy.special.ndtri(0.975))
        ** 2
    )


def least_gain(effect: GateEffect, inflation: float) -> Gain:
    """The gate must add to each kind of curve, so the test is valid if any of them is the truth.

    One kind holds the other sort of threshold: a kink, against a step, and a step against a kink.
    """
    scales, acting = list(_scales(effect)), effect.acting
    change = effect.change / np.abs(effect.change).max()
    factors = [change, acting.astype(float)][: 1 + (np.ptp(change[acting]) > 1e-3)]
    smooth = [_gain(effect, scale, change, inflation) for scale in scales]
    return min(
        *smooth, *(_gain(effect, scales[0], each, inflation, is_broken=True) for each in factors)
    )


def p_value(effect: GateEffect, found: Gain, choices: float | None) -> float:
    """`choices` is how many arguments were scanned for a cut; None if the cut was given.

    Along one argument, the chance that any cut gains so much is bounded by the expected number of
    times that the statistic crosses that level (Davies 1987, Biometrika 74: 33). That follows from
    the angle through which the gate's column turns as the cut passes each value.
    """
    single = math.erfc(math.sqrt(found.chi_squared / 2))
    if choices is None:
        return single
    counts = np.unique(effect.argument[effect.acting], return_counts=True)[1]
    below, total = counts.cumsum()[:-2], counts.sum()
    share = (0.5 if effect.is_kink else LEFT_BY_CURVE) / (found.degree + 1)
    passed = counts[1:-1] / np.minimum(np.minimum(below, total - below), share * total)
    turning = np.minimum(passed if effect.is_kink else np.sqrt(passed), np.pi / 2).sum()
    crossings = turning / math.pi * math.exp(-found.chi_squared / 2)
    return min(1.0, float(choices * (single + crossings)))


def _scales(effect: GateEffect) -> Iterator[Floats]:
    """The argument, its rank and its logarithm, each running from -1 to 1 where the gate acts."""
    acting = np.sort(effect.argument[effect.acting])
    values = effect.argument.clip(acting[0], acting[-1])
    ranks = np.searchsorted(acting, values, "left") + np.searchsorted(acting, values, "right")
    for scale in (values, ranks, *([np.log(values)] if acting[0] > 0 else [])):
        yield 2 * (scale - scale.min()) / (np.ptp(scale) or 1) - 1


def _gain(
    effect: GateEffect, scale: Floats, factor: Floats, inflation: float, is_broken: bool = False
) -> Gain:
    """The degree is chosen by BIC with the gate in, so that a true gate does not raise it."""
    family, (middle, slopes) = effect.cohort.family, effect.middle
    gate, curves = effect.fitted - middle, legvander(scale, DEGREES[-1]).T * factor
    levels = len(np.unique(scale[effect.acting]))
    degrees = sorted({max(min(each, levels - 2), 1) for each in (*[1][:is_broken], *DEGREES)})

    def curve(degree: int) -> Floats:
        columns = np.vstack([slopes, curves[: degree + 1]])
        if is_broken:
            return np.vstack([columns, _best_break(effect, columns, middle, scale, factor)])
        return columns

    def fit(columns: Floats, degree: int) -> _Fit:
        ridge = np.zeros(len(columns))
        ridge[len(slopes) + 1 :][:degree] = bool(family.link) / GENTLE**2
        found = regress(family, columns, ridge, effect.fitted, middle, 1e-3)
        return _Fit(columns, found.fitted, found.deviance + float(ridge @ found.coefficients**2))

    def bic(degree: int) -> float:
        misfit = family.chi_squared(gated[degree].loss, gated[degrees[-1]].loss, 0)
        return float(misfit) / inflation + degree * math.log(family.count)

    gated = {degree: fit(np.vstack([curve(degree), gate]), degree) for degree in degrees}
    best = gated[degree := min(degrees, key=bic)]
    plain = fit(best.columns[:-1], degree)
    if degree == DEGREES[-1] and best.loss > plain.loss / 2:  # What is left is a curve too.
        return Gain(0.0, degree)
    return Gain(_chi_squared(effect, plain, best), degree)


def _chi_squared(effect: GateEffect, plain: _Fit, gated: _Fit) -> float:
    """The likelihood ratio, or less where the t of a sandwich estimate says less."""
    cohort, family, numbers = effect.cohort, effect.cohort.family, len(gated.columns)
    if not plain.loss > gated.loss:
        return 0.0
    gain = float(family.chi_squared(plain.loss, gated.loss, numbers))
    if family.events is not None:
        if cohort.is_simple:  # The mean of a binary target settles its variance.
            return gain
        # A gate that separates the classes leaves no residuals to judge by.
        return gain / max(sandwich(cohort, gated.columns[-1], plain.columns, plain.fitted).ratio, 1)
    ratio, freedom = sandwich(cohort, gated.columns[-1], plain.columns, gated.fitted)
    if cohort.is_simple and ratio < NOISIER and freedom > MANY:
        return gain
    variance = ratio * family.dispersion(gated.loss, numbers) + family.rounding_error
    student = math.sqrt(plain.loss - gated.loss) / math.sqrt(variance)
    return min(gain, float(scipy.special.ndtri(scipy.special.stdtr(freedom, -student))) ** 2)


def _best_break(
    effect: GateEffect, columns: Floats, offset: Floats, scale: Floats, factor: Floats
) -> Floats:
    """The column of the kink, or against a kink of the step, that adds most to the others."""
    weights, residual = effect.cohort.family.working(effect.fitted)
    root, order = np.sqrt(weights), np.argsort(-scale)
    basis, left = orthonormal(columns * root), root * (effect.fitted + residual - offset)
    left -= (basis @ left) @ basis
    # Running sums from the top give every cut's products with the basis, the residual and itself.
    x, tops = scale[order], 1 - scale[order]
    rows = (np.vstack([basis, left, root * factor]) * root * factor)[:, order]
    sums, moments = rows.cumsum(axis=1), (rows * tops).cumsum(axis=1)
    squares = (rows[-1] * tops**2).cumsum()

    def best_of(cuts: Floats) -> int:
        at, depth = (np.searchsorted(-x, -cuts) - 1).clip(0), 1 - cuts
        products = sums[:, at] if effect.is_kink else depth * sums[:, at] - moments[:, at]
        size = products[-1]
        if not effect.is_kink:
            size = depth * (size - moments[-1, at]) + squares[at]
        new = size - (products[:-2] ** 2).sum(axis=0)
        return int(np.argmax(products[-2] ** 2 / np.where(new > 1e-9 * size, new + 1e-300, np.inf)))

    cuts = np.unique(scale)
    if effect.is_kink:
        return factor * (scale > cuts[best_of(cuts)])
    for _ in range(6):  # A kink may lie anywhere between two values.
        at = best_of(cuts)
        cuts = np.linspace(cuts[max(at - 1, 0)], cuts[min(at + 1, len(cuts) - 1)], 41)
    return factor * np.maximum(scale - cuts[20], 0)
