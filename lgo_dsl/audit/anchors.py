"""The audit of Deng et al.: each anchor against the gates that the seeds found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lgo_dsl.audit.conditions import allowed_by
from lgo_dsl.audit.gates import Gate, Side
from lgo_dsl.audit.profile import Profile
from lgo_dsl.audit.rescaling import Rescaling, rescaling
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import Variable
from lgo_dsl.spec import Anchor
from lgo_dsl.units.names import LOGARITHMIC
from lgo_dsl.units.unit import KELVIN, Unit

GREEN, YELLOW = 0.10, 0.20
Band = Literal["green", "yellow", "red", "absent"]


@dataclass(frozen=True)
class Discrimination:
    """How well one cut alone calls a binary target."""

    sensitivity: float
    specificity: float
    balanced_accuracy: float


@dataclass(frozen=True)
class AuditRow:
    argument: str
    side: Side
    relation: str
    when: str | None
    source: str | None
    anchor: float
    unit: Unit
    basis: Literal["anchor", "spread"]  # what the deviation is a fraction of
    incidence: float = 0.0
    band: Band = "absent"
    median: float | None = None
    q1: float | None = None
    q3: float | None = None
    deviation: float | None = None
    opposed: bool = False  # whether most matched gates raise the target on the other side
    same_split: bool = False  # whether the median parts whole-numbered values as the anchor does
    at_cut: Discrimination | None = None  # at the median, where there are rows of a binary target
    at_anchor: Discrimination | None = None


class _Match(NamedTuple):
    """A gate, seen on the scale of an anchor."""

    gate: Gate
    rescaling: Rescaling

    @property
    def cut(self) -> float:
        return self.rescaling.there(self.gate.threshold)

    @property
    def side(self) -> Side | None:
        if self.gate.side and self.rescaling.reverses:
            return "below" if self.gate.side == "above" else "above"
        return self.gate.side


def audit(
    anchors: Sequence[Anchor], runs: Sequence[Sequence[Gate]], profile: Profile
) -> tuple[AuditRow, ...]:
    matches = [_match(anchors, gates, profile) for gates in runs]
    return tuple(
        _row(anchor, [each[i] for each in matches if i in each], len(runs), profile)
        for i, anchor in enumerate(anchors)
    )


def anchored(
    anchors: Sequence[Anchor], gates: Sequence[Gate], profile: Profile
) -> dict[Gate, tuple[int, float]]:
    """For each gate that is matched: its anchor's index, and that anchor as a cut of the gate's."""
    return {
        match.gate: (index, match.rescaling.back(anchors[index].value))
        for index, match in _match(anchors, gates, profile).items()
    }


def _has_no_true_zero(anchor: Anchor) -> bool:
    unit = anchor.unit
    temperature = unit.dimension == KELVIN.dimension and not unit.is_difference
    logarithmic = any(base in LOGARITHMIC for base, _ in unit.dimension)
    is_input = isinstance(anchor.argument, Variable)
    return anchor.value == 0 or bool(unit.offset) or logarithmic or (temperature and is_input)


def _scale(anchor: Anchor, match: _Match, profile: Profile) -> float:
    """The anchor; or, where a share of it means nothing, the range of the middle 95% of rows."""
    if not _has_no_true_zero(anchor):
        return abs(anchor.value)
    step = 1e-6 * profile.extent(match.gate).spread
    return 1e6 * abs(match.rescaling.there(match.gate.threshold + step) - match.cut) or 1.0


def _row(anchor: Anchor, gates: Sequence[_Match], runs: int, profile: Profile) -> AuditRow:
    when = None if anchor.when is None else text(anchor.when)
    stated = text(anchor.argument), anchor.side, anchor.relation, when, anchor.source, anchor.value
    basis: Literal["anchor", "spread"] = "spread" if _has_no_true_zero(anchor) else "anchor"
    if not gates:
        return AuditRow(*stated, anchor.unit, basis)
    cuts = [each.cut for each in gates]
    q1, median, q3 = np.quantile(cuts, (0.25, 0.5, 0.75)).tolist()
    deviation = abs(median - anchor.value) / _scale(anchor, gates[0], profile)
    # A score of "2 or more" is found at 1.5, which is no disagreement.
    last_below = (
        math.ceil(anchor.value) - 1 if anchor.relation in (">=", "<") else anchor.value // 1
    )
    whole = profile.extent(gates[0].gate).whole and cuts[0] == gates[0].gate.threshold
    same_split = whole and last_below < median < last_below + 1
    band: Band = "yellow" if round(deviation, 9) <= YELLOW else "red"
    band = "green" if round(deviation, 9) <= GREEN or same_split else band
    opposed = 2 * sum(gate.side not in (None, anchor.side) for gate in gates) > len(gates)
    incidence = len(gates) / runs
    return AuditRow(
        *stated, anchor.unit, basis, incidence, band, median, q1, q3, deviation, opposed, same_split
    )


def _match(anchors: Sequence[Anchor], gates: Sequence[Gate], profile: Profile) -> dict[int, _Match]:
    """One to one: the same argument, however scaled, is required, then condition and nearness."""
    never = 1e9
    costs, matches = np.full((len(anchors), len(gates)), never), {}
    for row, anchor in enumerate(anchors):
        wanted = allowed_by(anchor.when, profile)
        for column, gate in enumerate(gates):
            scales = (gate.argument_tree, gate.unit), (anchor.argument, anchor.unit)
            change = rescaling(*scales, profile)
            if change is None or not math.isfinite((match := _Match(gate, change)).cut):
                continue
            matches[row, column] = match
            found = allowed_by(gate.when_tree, profile)
            if all(wanted[key] & found[key] for key in wanted.keys() & found.keys()):
                unmet = sum(found.get(key) != states for key, states in wanted.items())
                distance = abs(match.cut - anchor.value) / _scale(anchor, match, profile)
                # The root favours one close match over two middling ones.
                ties = 1e-3 * (len(found.keys() - wanted.keys()) + (match.side != anchor.side))
                costs[row, column] = 1e3 * unmet + min(math.sqrt(distance), 100) + ties
    from scipy.optimize import linear_sum_assignment  # Slow to load, and `predict` has no need.

    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {int(row): matches[row, column] for row, column in pairs if costs[row, column] < never}
