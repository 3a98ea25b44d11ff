"""95% intervals by profile likelihood: the values at which a refit is not clearly worse."""

import math
from typing import Any

import numpy as np

from lgo_dsl.audit.effects import GateEffect, State
from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family
from lgo_dsl.families.regression import regress, solve

Interval = tuple[float, float]
REGULAR = 3.8415  # chi-squared with one degree of freedom
# At a step the likelihood ratio is the peak of a random walk (Hansen 2000, Econometrica 68: 575).
AT_A_STEP = -2 * math.log(1 - math.sqrt(0.95))
GUIDE_ERROR = 3.0  # in deviance
NEAR_GAPS, FAR_GAPS = 60, 60  # tried on each side: every one nearby, then ever more sparsely


def step_interval(effect: GateEffect, threshold: float, inflation: float) -> Interval | None:
    """From the lowest cut that the rows allow to the highest, each to the far end of its gap."""
    family, order = effect.cohort.family, np.argsort(effect.argument, kind="stable")
    values, levels = effect.argument[order], np.unique(effect.argument[effect.acting])
    if len(levels) < 2:
        return None
    own = int(np.clip(np.searchsorted(levels, threshold) - 1, 0, len(levels) - 2))
    steps = np.r_[0:NEAR_GAPS, np.geomspace(NEAR_GAPS, NEAR_GAPS + len(levels), FAR_GAPS)]
    gaps = np.unique(np.r_[own - steps, own + steps].clip(0, len(levels) - 2).astype(int))
    parts = np.split(order, np.searchsorted(values, levels[gaps], "right"))
    (under_losses, under), (over_losses, over) = (
        _sums(family, state, parts) for state in (effect.under, effect.over)
    )

    def total(below: Floats, above: Floats) -> Floats:
        return below.cumsum(axis=0)[:-1] + above[::-1].cumsum(axis=0)[::-1][1:]

    refits = [pull @ solve(g[:-1, :-1], pull) for g in total(under, over) for pull in [g[-1, :-1]]]
    losses = np.maximum(total(under_losses, over_losses) - refits, 0)
    centre = int(np.searchsorted(gaps, own))

    def refitted(at: int) -> float:
        """The running sums are exact for least squares, and only a guide for a logistic fit."""
        if family.is_least_squares:
            return float(losses[at])
        is_over = effect.argument > levels[gaps[at]]
        offset, slopes = (
            np.where(is_over, *pair) for pair in zip(effect.over, effect.under, strict=True)
        )
        return regress(family, slopes, 0, offset, offset, 1e-3).deviance

    least = min(refitted(centre), refitted(int(losses.argmin())))

    def allowed(loss: Any) -> Any:
        return family.chi_squared(loss, least, len(effect.under.slopes)) <= AT_A_STEP * inflation

    hopeful = np.flatnonzero(
        allowed(losses - GUIDE_ERROR * family.dispersion(least) * (not family.is_least_squares))
    )
    first, last = (
        next((at for at in inward if allowed(refitted(at))), centre)
        for inward in (hopeful[hopeful < centre], hopeful[hopeful > centre][::-1])
    )
    low = gaps[first - 1] + 1 if first else 0
    high = gaps[last + 1] if last + 1 < len(gaps) else len(levels) - 1
    return min(float(levels[low]), threshold), max(float(levels[high]), threshold)


def _sums(family: Family, state: State, parts: list[np.ndarray]) -> tuple[Floats, Floats]:
    """For each part of the rows: its loss, and the normal equations of a refit."""
    weights, residual = family.working(state.values)
    rows = np.vstack([state.slopes, residual]) * np.sqrt(weights)
    losses = family.deviances(state.values)
    grams = [each @ each.T for each in (rows[:, part] for part in parts)]
    return np.array([losses[part].sum() for part in parts]), np.array(grams)
