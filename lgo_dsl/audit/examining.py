"""An equation's gates, with all that the rows say of them."""

from dataclasses import replace
from typing import Literal

import numpy as np

from lgo_dsl.audit.cohort import Cohort
from lgo_dsl.audit.effects import GateEffect, change_of, effect_of, is_appreciable
from lgo_dsl.audit.finding import Site
from lgo_dsl.audit.gates import Gate, Tally
from lgo_dsl.audit.intervals import AT_A_STEP, REGULAR, Interval, step_interval
from lgo_dsl.audit.switches import inflation_at, least_gain, p_value
from lgo_dsl.audit.uncertainty import Uncertainty
from lgo_dsl.expression.elementary import NEGATE
from lgo_dsl.expression.tree import Call, Number, Variable, learned_in
from lgo_dsl.units.unit import convert

LEVEL = 0.05
EXAMINED_ROWS = 20_000  # the nearest to a cut, and as many again from anywhere
SETTLED_ROWS = 30  # within a gate's width, with fewer of which it behaves as a step does
TAIL_SHARE, TAIL_ROWS = 0.025, 10


class Examiner:
    """`inputs` is how many numeric inputs a search could have cut, or 0 for a given formula."""

    def __init__(self, uncertainty: Uncertainty | None, cohort: Cohort, inputs: int) -> None:
        self._uncertainty, self._cohort, self._inputs = uncertainty, cohort, inputs
        self.cuts: dict[str, Interval] = {}  # in their numbers' own units

    def gate(self, site: Site) -> Gate:
        gate, cut = site.gate, site.cut
        is_negated = isinstance(cut, Call) and cut.operator == NEGATE
        number = cut.arguments[0] if isinstance(cut, Call) and is_negated else cut
        fitted = number if isinstance(number, Number) and number.role else None
        effect = effect_of(site, self._near(gate)) if gate.side else None
        if effect is None:
            interval = self._smooth(gate, fitted, is_negated, REGULAR) if fitted else None
            return replace(gate, interval=interval)
        if not effect.change.any():
            return replace(gate, established=False, flag="inactive")
        inflation, interval = inflation_at(effect), None
        if gate.kind == "step" and learned_in(cut):
            interval = step_interval(effect, gate.threshold, inflation)
            if fitted and interval and not is_negated:
                self.cuts[fitted.name or ""] = _converted(interval, gate, fitted, back=True)
        elif fitted:
            inside = np.abs(effect.argument - gate.threshold)[effect.acting] < (gate.width or 0) / 2
            critical = REGULAR if effect.is_kink or inside.sum() > SETTLED_ROWS else AT_A_STEP
            if not (self._uncertainty and self._uncertainty.is_sandwich):
                critical *= inflation
            interval = self._smooth(gate, fitted, is_negated, critical)
        choices = self._choices(gate) if learned_in(cut) else None
        p = p_value(effect, least_gain(effect, inflation), choices)
        below, above = self._tallies(site, effect)
        flag = _flag(gate, below.rows, above.rows)
        return replace(
            gate, interval=interval, established=p < LEVEL, p=p, below=below, above=above, flag=flag
        )

    def _smooth(
        self, gate: Gate, cut: Number, is_negated: bool, critical: float
    ) -> Interval | None:
        """Where the rows set no limit, the interval runs to the end of them."""
        if not (interval := self._uncertainty and self._uncertainty.interval(cut.name, critical)):
            return None
        self.cuts[cut.name or ""] = interval
        if is_negated:
            interval = -interval[1], -interval[0]
        (low, high), values = _converted(interval, gate, cut), self._values(gate)
        ends = np.nanmin(np.r_[values, gate.threshold]), np.nanmax(np.r_[values, gate.threshold])
        return float(low if low > -np.inf else ends[0]), float(high if high < np.inf else ends[1])

    def _choices(self, gate: Gate) -> float:
        """How many arguments, and subgroups of the rows, the search had for this kind of gate."""
        inputs = self._inputs
        arguments = inputs if isinstance(gate.argument_tree, Variable) else 1.5 * inputs**2
        return max(arguments, 1) * (1 + 2 * inputs * (gate.when is not None))

    def _near(self, gate: Gate) -> Cohort:
        """Rows chosen by their inputs alone, which leaves the likelihood valid."""
        cohort = self._cohort
        if cohort.rows <= 2 * EXAMINED_ROWS:
            return cohort
        nearest = np.argpartition(np.abs(self._values(gate) - gate.threshold), EXAMINED_ROWS)
        drawn = np.random.default_rng(0).choice(cohort.rows, EXAMINED_ROWS, replace=False)
        return cohort.take(np.union1d(nearest[:EXAMINED_ROWS], drawn))

    def _tallies(self, site: Site, effect: GateEffect) -> tuple[Tally, Tally]:
        gate, cohort, acting = site.gate, self._cohort, effect.acting
        values = self._values(gate)
        if effect.cohort is not cohort:
            acting = is_appreciable(np.nan_to_num(change_of(site, cohort)))
        is_above = values >= gate.threshold if gate.tie == "above" else values > gate.threshold
        return _tally(cohort, acting & ~is_above), _tally(cohort, acting & is_above)

    def _values(self, gate: Gate) -> np.ndarray:
        return self._cohort.values(gate.argument_tree, gate.unit)


def _converted(interval: Interval, gate: Gate, cut: Number, back: bool = False) -> Interval:
    units = (gate.unit, cut.unit) if back else (cut.unit, gate.unit)
    low, high = (end if np.isinf(end) else convert(end, *units) for end in interval)
    return low, high


def _tally(cohort: Cohort, rows: np.ndarray) -> Tally:
    target, weights = cohort.family.target[rows], cohort.family.weights[rows]
    counts = np.ones(len(target)) if cohort.sampled else weights
    events = round(counts @ target) if cohort.family.events is not None else None
    mean = float(np.average(target, weights=weights)) if rows.any() else None
    return Tally(round(counts.sum()), events, mean)


def _flag(gate: Gate, below: int, above: int) -> Literal["always on", "inactive", "tail"] | None:
    on, off = (above, below) if gate.side == "above" else (below, above)
    if not on or not off:
        if gate.kind == "kink":
            return "inactive"
        return "always on" if on else "inactive"
    return "tail" if min(on, off) < max(TAIL_SHARE * (on + off), TAIL_ROWS) else None
