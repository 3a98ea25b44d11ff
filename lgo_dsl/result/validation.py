"""How a frozen equation does on new rows. These records are what `validate --json` prints."""

import json
from dataclasses import dataclass
from typing import Literal

from lgo_dsl.errors import Notice
from lgo_dsl.result.codec import Encoder
from lgo_dsl.units.unit import Unit

Interval = tuple[float, float]


@dataclass(frozen=True)
class Resampled:
    value: float | None  # None where these rows leave it undefined
    interval: Interval | None


@dataclass(frozen=True)
class Bin:
    """Rows with like predictions."""

    rows: int
    predicted: float
    observed: float | None
    interval: Interval | None


@dataclass(frozen=True)
class Calibration:
    of: str  # a target or a label
    is_share: bool  # whether it is of a risk or a probability
    bins: tuple[Bin, ...]


@dataclass(frozen=True)
class TargetScores:
    target: str
    scores: dict[str, Resampled]


@dataclass(frozen=True)
class Subgroup:
    level: str | None  # None for the rows that have none
    rows: int
    events: int | None
    scores: dict[str, Resampled]
    targets: tuple[TargetScores, ...]  # if there are several


@dataclass(frozen=True)
class InputShift:
    """An input then and now. A run of an earlier release did not record `fitted`."""

    input: str
    unit: Unit
    fitted: float | dict[str, float] | None  # its mean, or each label's share
    now: float | dict[str, float] | None
    fitted_deviation: float | None
    deviation: float | None
    shift: float | None  # in the fitted deviations; of labels, the share that would have to change
    outside: float | None  # the share of its values beyond the fitted range, or never seen
    missing: float


@dataclass(frozen=True)
class Cut:
    target: str  # or the label
    argument: str
    when: str | None
    unit: Unit
    threshold: float
    interval: Interval | None
    now: float | None  # None where these rows cannot place it
    now_interval: Interval | None
    verdict: Literal["compatible", "moved", "unknown"]


@dataclass(frozen=True)
class Validation:
    model: str
    data: str
    kind: str  # of the target
    read: int
    rows: int
    events: int | None
    left_out: dict[str, int]  # by the reason
    resampled: str  # rows, or the header that names their groups
    scores: dict[str, Resampled]  # of the first target
    targets: tuple[TargetScores, ...]  # if there are several
    calibration: tuple[Calibration, ...]
    shifts: tuple[InputShift, ...]
    cuts: tuple[Cut, ...]
    by: str | None
    groups: tuple[Subgroup, ...]
    warnings: tuple[Notice, ...]

    def as_json(self) -> str:
        document = Encoder().encode(self)
        return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
