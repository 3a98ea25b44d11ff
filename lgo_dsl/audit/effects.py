"""What one gate does to each row: the equation with the row held under its cut, and over it."""

from typing import NamedTuple

import numpy as np

from lgo_dsl.audit.cohort import Cohort
from lgo_dsl.audit.finding import Site
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Expression

FAR = 1e3  # ranges of the argument, at which any gate has levelled off


class State(NamedTuple):
    values: Floats
    slopes: Floats  # by each fitted number, and by an intercept


class GateEffect(NamedTuple):
    cohort: Cohort
    argument: Floats
    fitted: Floats
    under: State
    over: State
    change: Floats  # across the cut, on each row: in the equation's value, or in a kink's slope
    is_kink: bool

    @property
    def middle(self) -> State:
        """The equation without the gate: halfway between its two states."""
        return State(*((a + b) / 2 for a, b in zip(self.under, self.over, strict=True)))

    @property
    def acting(self) -> np.typing.NDArray[np.bool_]:
        """The rows to which the gate matters."""
        return is_appreciable(self.change)


def is_appreciable(change: Floats) -> np.typing.NDArray[np.bool_]:
    return np.abs(change) > 1e-3 * np.abs(change).max()


def effect_of(site: Site, cohort: Cohort) -> GateEffect | None:
    """None if the equation has no value on some row, with the gate held."""
    gate = site.gate
    argument = cohort.values(gate.argument_tree, gate.unit)
    far = FAR * (np.ptp(np.r_[argument, gate.threshold]) + (gate.width or 0))

    def state(*equations: Expression) -> State | None:
        for adjustable in map(cohort.adjustable, equations):
            values = adjustable.values(adjustable.start)
            if np.isfinite(values @ values):  # The tests take squares.
                slopes = adjustable.slopes(adjustable.start)
                return State(values, np.vstack([slopes, np.ones(cohort.rows)]))
        return None

    if not np.isfinite(far):
        return None
    if is_kink := gate.kind == "kink":
        under, over = map(state, site.branches(gate.threshold))
    else:  # A Thr that divides, as in a Hill curve, goes toward zero and not past it.
        under = state(site.moved(gate.threshold + far))
        over = state(site.moved(gate.threshold - far), site.moved(1e-9 * gate.threshold))
    if not under or not over:
        return None
    fitted = cohort.values(site.moved(gate.threshold), cohort.unit)
    change = np.nan_to_num(change_of(site, cohort)) if is_kink else over.values - under.values
    return GateEffect(cohort, argument, fitted, under, over, change, is_kink)


def change_of(site: Site, cohort: Cohort) -> Floats:
    """`GateEffect.change` but for a factor, without the slopes that a large table cannot afford."""

    def gap(one: Expression, other: Expression) -> Floats:
        return cohort.values(one, cohort.unit) - cohort.values(other, cohort.unit)

    gate = site.gate
    values = np.r_[cohort.values(gate.argument_tree, gate.unit), gate.threshold]
    low, high = np.nanmin(values), np.nanmax(values)
    if gate.kind != "kink":
        return gap(site.moved(low - 1), site.moved(high + 1))
    nearby = gate.threshold + 1e-4 * (high - low)
    return gap(*site.branches(nearby)) - gap(*site.branches(gate.threshold))
