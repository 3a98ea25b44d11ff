"""Whether a gate is a real switch: what it adds to a smooth curve, allowing for the search."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from lgo_dsl.audit.effects import Effect
from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.regression import regress

DEGREES = (3, 5, 8, 12)
GENTLE = 10.0  # log-odds: a curve that swings by far more is itself a switch in probability
NOISIER = 1.3  # an inflation that even noise seldom reaches by chance
# The share of a step's sum of squares that polynomials leave, times their number of terms.
LEFT_BY_CURVE = 0.12


class Contest(NamedTuple):
    chi_squared: float
    inflation: float
    degree: int


def contest(effect: Effect) -> Contest:
    """The gate must add to each kind of curve, so the test is valid if any of them is the truth."""
    return min(_contest(effect, scale) for scale in _scales(effect))


def p_value(effect: Effect, found: Contest, choices: float | None) -> float:
    """`choices` is how many arguments were scanned for a cut; None if the cut was given.

    Along one argument, the chance that any cut gains so much is bounded by the expected number of
    times that the statistic crosses that level (Davies 1987, Biometrika 74: 33).
    """
    single = math.erfc(math.sqrt(found.chi_squared / 2))
    if choices is None:
        return single
    counts = np.unique(effect.argument[effect.acting], return_counts=True)[1]
    below, total = counts.cumsum()[:-2], counts.sum()
    left = np.minimum(np.minimum(below, total - below), LEFT_BY_CURVE * total / (found.degree + 1))
    turning = np.minimum(np.sqrt(counts[1:-1] / left), np.pi / 2).sum()
    return min(
        1.0, float(choices * (single + turning / math.pi * math.exp(-found.chi_squared / 2)))
    )


def _scales(effect: Effect) -> Iterator[Floats]:
    """The argument, its rank and its logarithm, each running from -1 to 1 where the gate acts."""
    acting = np.sort(effect.argument[effect.acting])
    values = effect.argument.clip(acting[0], acting[-1])
    ranks = np.searchsorted(acting, values, "left") + np.searchsorted(acting, values, "right")
    for scale in (values, ranks, *([np.log(values)] if acting[0] > 0 else [])):
        yield 2 * (scale - scale.min()) / (np.ptp(scale) or 1) - 1


def _contest(effect: Effect, scale: Floats) -> Contest:
    """The degree is chosen by BIC with the gate in, so that a true step does not raise it."""
    cohort, family = effect.cohort, effect.cohort.family
    middle, slopes = ((a + b) / 2 for a, b in zip(effect.under, effect.over, strict=True))
    gate, curves = effect.fitted - middle, legvander(scale, DEGREES[-1]).T * effect.lever
    curves /= np.abs(effect.lever).max()
    levels = len(np.unique(scale[effect.acting]))
    degrees = sorted({max(min(degree, levels - 2), 1) for degree in DEGREES})

    def fit(degree: int, *extra: Floats) -> tuple[Floats, Floats, float]:
        columns = np.vstack([slopes, curves[: degree + 1], *extra])
        ridge = np.zeros(len(columns))
        ridge[len(slopes) + 1 :][:degree] = bool(family.link) / GENTLE**2
        found = regress(family, columns, ridge, effect.fitted, middle, 1e-3)
        return columns, found.fitted, found.deviance + float(ridge @ found.coefficients**2)

    gated = {degree: fit(degree, gate) for degree in degrees}
    degree = min(
        degrees,
        key=lambda each: (
            family.chi_squared(gated[each][2], gated[degrees[-1]][2], 0)
            + each * math.log(family.count)
        ),
    )
    (columns, _, smooth), (_, fitted, loss) = fit(degree), gated[degree]
    if degree == DEGREES[-1] and loss > smooth / 2:  # What is left is a curve too, and not noise.
        return Contest(0.0, 1.0, degree)
    inflation = cohort.inflation(gate, columns, fitted)
    if cohort.is_simple and (inflation < NOISIER or family.events is not None):
        inflation = 1.0
    gain = max(float(family.chi_squared(smooth, loss, len(columns) + 1)), 0)
    return Contest(gain / inflation, inflation, degree)
