"""Where new rows would put each cut-point, with the equation's other numbers refitted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lgo_dsl.audit.cohort import Cohort
from lgo_dsl.audit.effects import effect_of
from lgo_dsl.audit.examining import EXAMINED_ROWS
from lgo_dsl.audit.finding import GateFinder, Site
from lgo_dsl.audit.gates import Gate, argument_key
from lgo_dsl.audit.intervals import AT_A_STEP, REGULAR, step_interval
from lgo_dsl.audit.switches import inflation_at
from lgo_dsl.families.regression import regress
from lgo_dsl.result.records import Equation
from lgo_dsl.result.validation import Cut, Interval

PLACES, PASSES = 24, 3  # tried in each pass, which narrows the search


def cuts_of(equation: Equation, cohort: Cohort, target: str) -> Iterator[Cut]:
    if cohort.rows > EXAMINED_ROWS:
        cohort = cohort.take(np.random.default_rng(0).choice(cohort.rows, EXAMINED_ROWS, False))
    tree = equation.form or equation.tree  # Without the form, only a constant is refitted.
    if cohort.family.has_intercepts:
        cohort = replace(cohort, family=cohort.family.refitted(cohort.values(tree, cohort.unit)))
    units = {argument_key(gate.argument_tree): gate.unit for gate in equation.gates}
    finder = GateFinder(cohort.columns, cohort.units, cohort.unit, cohort.rows, units)
    sites = finder.sites(tree)  # The saved gates are these, but for rounding in their last digits.
    for gate in equation.gates:
        own = (each for each in sites if each.gate.argument == gate.argument)
        site = min(own, key=lambda x: abs(x.gate.threshold - gate.threshold), default=None)
        now, interval = _placed(site, cohort) if site else (None, None)
        yield cut_of(gate, target, now, interval)


def cut_of(gate: Gate, target: str, now: float | None, interval: Interval | None) -> Cut:
    fitted = target, gate.argument, gate.when, gate.unit, gate.threshold, gate.interval
    if interval is None:
        return Cut(*fitted, None, None, "unknown")
    low, high = gate.interval or (gate.threshold, gate.threshold)
    meets = low <= interval[1] and interval[0] <= high
    return Cut(*fitted, now, interval, "compatible" if meets else "moved")


def _placed(site: Site, cohort: Cohort) -> tuple[float | None, Interval | None]:
    gate, effect = site.gate, effect_of(site, cohort) if site.gate.side else None
    values = cohort.values(gate.argument_tree, gate.unit)
    levels = np.unique(values[np.isfinite(values) & (effect.acting if effect else True)])
    if len(levels) < 2:
        return None, None
    family, losses, numbers = cohort.family, dict[float, float](), 0

    def loss(cut: float) -> float:
        nonlocal numbers
        moved = cohort.adjustable(site.moved(cut))
        eta, slopes = moved.values(moved.start), moved.slopes(moved.start)
        if not np.isfinite(family.deviance(eta) + slopes.sum()):
            return np.inf
        numbers = 2 + len(slopes)
        return regress(family, np.vstack([slopes, np.ones(len(eta))]), 0, eta, eta, 1e-4).deviance

    def place(rank: float) -> float:
        return float(np.interp(rank, np.arange(len(levels)), levels))

    inflation = inflation_at(effect) if effect else 1.0
    critical = inflation * (AT_A_STEP if gate.kind == "step" else REGULAR)
    span = 0.0, len(levels) - 1.0
    for _ in range(PASSES):
        losses |= {x: loss(place(x)) for x in _grid(gate, span) if x not in losses}
        ranks = np.array(sorted(losses))
        found = np.array([losses[each] for each in ranks])
        if not np.isfinite(least := found.min()):
            return None, None
        allowed = np.flatnonzero(family.chi_squared(found, least, numbers) <= critical)
        span = ranks[max(allowed[0] - 1, 0)], ranks[min(allowed[-1] + 1, len(ranks) - 1)]
    best, interval = place(ranks[found.argmin()]), (place(span[0]), place(span[1]))
    if gate.kind == "step" and effect:
        interval = step_interval(effect, best, inflation) or interval
        # A step is the same anywhere between two neighbouring values.
        is_above = levels >= gate.threshold if gate.tie == "above" else levels > gate.threshold
        best = gate.threshold if (is_above == (levels > best)).all() else best
    is_anywhere = interval[0] <= levels[0] and levels[-1] <= interval[1]
    return (None, None) if is_anywhere else (best, interval)


def _grid(gate: Gate, span: tuple[float, float]) -> list[float]:
    ranks = np.linspace(*span, PLACES)
    if gate.kind == "step":  # It lies halfway between two values.
        ranks = np.unique(np.floor(np.minimum(ranks, max(span[1] - 0.5, 0)))) + 0.5
    return list(ranks.tolist())
