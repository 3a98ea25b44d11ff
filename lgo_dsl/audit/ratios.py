"""Each input's effect as an odds, hazard or rate ratio, over a change that a reader can picture."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.audit.params import Covariance, FittedParam
from lgo_dsl.audit.wald import propagated
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.rounding import roundest, significant
from lgo_dsl.expression.terms import signed_terms
from lgo_dsl.expression.text import number_text
from lgo_dsl.expression.tree import (
    Expression,
    Leaf,
    Number,
    Role,
    map_leaves,
    map_numbers,
    names_in,
)
from lgo_dsl.fit.problem import Problem
from lgo_dsl.units.unit import ONE

MOST_LABELS = 12
LARGEST = 300  # of a ratio's logarithm


@dataclass(frozen=True)
class EffectRatio:
    input: str
    contrast: str  # such as "for each 10 year", or "5 against 0"
    value: float
    interval: tuple[float, float] | None
    is_conditional: bool = False  # whether it depends on other inputs, which are at typical values


def typical(values: NDArray[Any]) -> Any:
    if values.dtype.kind != "U":
        return np.quantile(values, 0.5, method="lower")
    labels, counts = np.unique(values, return_counts=True)
    return labels[counts.argmax()]


def ratios_of(
    form: Expression, params: Sequence[FittedParam], covariance: Covariance, problem: Problem
) -> tuple[EffectRatio, ...]:
    """`form` has its fitted numbers by name. A threshold is taken as known."""
    lowered, ratios = lower(form, problem.units, ONE), []
    centred = unshrunken(lowered, params)
    names, matrix = [each.name for each in params], np.array(covariance, float)
    usual = {name: typical(problem.columns[name]) for name in names_in(form)}
    for name in usual:
        terms = (names_in(term) for _, term in signed_terms(lowered))
        interacts = any(name in read and len(read) > 1 for read in terms)
        for contrast, pair in _contrasts(name, lowered, usual, problem):
            rows = [partial(_fixed, usual | {name: each}) for each in pair]
            differences = (
                op.SUBTRACT(*(map_leaves(f, r) for r in rows)) for f in (lowered, centred)
            )
            (effect, _), (centre, variance) = (
                map(float, propagated(each, {}, names, matrix)) for each in differences
            )
            reach = float(scipy.special.ndtri(0.975)) * math.sqrt(variance)
            if 1e-12 < abs(effect) < LARGEST:
                low, high = min(centre - reach, effect), max(centre + reach, effect)
                ends = (math.exp(low), math.exp(high)) if abs(centre) + reach < LARGEST else None
                ratios.append(EffectRatio(name, contrast, math.exp(effect), ends, interacts))
    return tuple(ratios)


def unshrunken(form: Expression, params: Sequence[FittedParam]) -> Expression:
    """With a search's coefficients at the centres of their intervals: the likeliest values.

    An interval about a shrunken value would cover the truth too seldom.
    """
    centres = {
        each.name: (low + high) / 2
        for each in params
        if each.term and each.error is not None and each.interval
        for low, high in [each.interval]
        if low is not None and high is not None
    }

    def centred(number: Number) -> Number:
        is_moved = number.role is Role.REAL and number.name in centres
        return replace(number, value=centres[number.name or ""]) if is_moved else number

    return map_numbers(form, centred)


def _fixed(row: Mapping[str, Any], leaf: Leaf) -> Leaf:
    return leaf if isinstance(leaf, Number) else Number(float(compute(leaf, row)))


def _contrasts(
    name: str, lowered: Expression, usual: Mapping[str, Any], problem: Problem
) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """Each in words, with the value that is compared and the one that it is compared with."""
    values = problem.columns[name]
    levels, counts = np.unique(values, return_counts=True)
    if name not in problem.units:
        for label in levels[np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])]:
            yield f"{label} against {usual[name]}", (label, usual[name])
        return
    unit = problem.units[name]
    suffix = f" {unit}" if unit.factors else ""
    curve = compute(lowered, {**usual, name: levels}) + 0 * levels
    slopes, moves = np.diff(curve) / np.diff(levels), np.flatnonzero(np.abs(np.diff(curve)) > 1e-12)
    low, high = (np.quantile(values, share, method="nearest") for share in (0.25, 0.75))
    if len(levels) > 2 and np.ptp(slopes) <= 1e-6 * np.abs(slopes).max():
        step = 10.0 ** round(math.log10(values.std()) - 0.1)
        step = step if (levels % 1).any() else max(step, 1)
        yield f"for each {number_text(step)}{suffix}", (usual[name] + step, usual[name])
    elif len(levels) > 2 and 0 < len(moves) <= 3 < len(levels) - 2:  # Steps alone.
        for at in moves:
            cut = roundest(float(levels[at]), lambda x, at=at: levels[at] <= x < levels[at + 1])  # type: ignore[misc]
            yield (
                f"above {number_text(cut)}{suffix} against just below",
                (levels[at + 1], levels[at]),
            )
    else:
        outer = np.quantile(values, (0.1, 0.9), method="nearest")
        inner = slopes[(outer[0] <= levels[:-1]) & (levels[1:] <= outer[1])]
        # Across a turn, the quartiles' ratio would be near 1 however strong the effect.
        turns = inner.min(initial=0) < -1e-12 and inner.max(initial=0) > 1e-12
        if not low < high:
            low, high = np.quantile(levels, (0.05, 0.95), method="nearest")
        pairs = [(end, usual[name]) for end in outer] if turns else [(high, low)]
        for pair in pairs:
            short = [significant(float(each), 2) for each in pair]
            is_inside = levels[0] <= min(short) < max(short) <= levels[-1]
            one, other = short if is_inside else pair
            yield f"{number_text(one)} against {number_text(other)}{suffix}", (one, other)
