"""An event with its time of follow-up. Only the headers can tell these from other columns."""

import re
from dataclasses import replace

import numpy as np

from lgo_dsl.expression.rounding import significant
from lgo_dsl.expression.text import label_text, name_text, number_text
from lgo_dsl.spec import Column, is_time
from lgo_dsl.workflow.loading.leaks import FOLLOW_UP
from lgo_dsl.workflow.proposing.proposal import Offered, TargetProposal, has_word, target_line

_EVENT = (
    "death|died|dead|deceased|mortality|event|recur(rence)?|relapsed?|progression|fail(ed|ure)"
    "|cens(or(ed)?)?|cnsr|fustat"
)
# A whole name, since "status" is also a word of marital_status.
_OUTCOME = re.compile(rf"(?i)((os|[dper]fs|vital|death|survival)_?)?({_EVENT}|status)|os|[dper]fs")
_NO_EVENT = re.compile(r"(?i)censored|living|survived|survivor")
_PLAINLY_FOLLOW_UP = r"follow ?up|fu ?time|surv(ival)? ?(time|days|months|years)?|(to|until) \w+"
_SPAN = "years?|weeks?|months?|days?|duration|tenure|tte"
_LATER = "which is not known when a prediction is wanted"


def known_later(found: Offered) -> dict[str, str]:
    """Beside an event, the times of follow-up and the other outcomes of a cohort."""
    times = [c.name for c in found.inputs if _is_follow_up(c)]
    outcomes = [c.name for c in found.inputs if c.kind == "binary" and _OUTCOME.fullmatch(c.name)]
    if not times or len(times) + len(outcomes) == len(found.inputs):
        return {}
    reasons = dict.fromkeys(times, f"it looks like a follow-up time, {_LATER}")
    return reasons | dict.fromkeys(outcomes, f"it looks like another outcome, {_LATER}")


def of_event(found: Offered) -> list[TargetProposal]:
    """For a binary target."""
    event, later = found.target, known_later(found)
    times = [c for c in found.inputs if _is_follow_up(c) and c.name in later]
    is_event = has_word(event, _EVENT) or bool(_OUTCOME.fullmatch(event.name))
    if not times and is_event and len(found.inputs) > 1:
        spans = (c for c in found.inputs if c.kind == "number")
        times = [c for c in spans if is_time(c.unit) or has_word(c, _SPAN)]
        times = [c for c in times if not has_word(c, "age")][:1]
        return [_proposal(found, event, time, False, {}) for time in _usable(found, event, times)]
    times = _usable(found, event, times)
    own = [each for each in times if _are_paired(event, each)]
    times = own if len(own) == 1 else times
    is_shown = len(times) == 1 and (is_event or has_word(times[0], _PLAINLY_FOLLOW_UP))
    return [_proposal(found, event, time, is_shown, later) for time in times]


def of_time(found: Offered) -> list[TargetProposal]:
    """For a numeric target, which may be the time, with some of its rows censored."""
    time = found.target
    if not _is_follow_up(time):
        return []
    later = known_later(replace(found, inputs=[time, *found.inputs]))
    events = [c for c in found.inputs if c.kind == "binary" and c.name in later]
    events = [each for each in events if _usable(found, each, [time])]
    own = [each for each in events if _are_paired(each, time)]
    events = own if len(own) == 1 else events
    return [_proposal(found, event, time, len(events) == 1, later) for event in events]


def _is_follow_up(column: Column) -> bool:
    is_span = is_time(column.unit) or not column.unit.factors
    is_named = FOLLOW_UP.fullmatch(column.name) or has_word(column, r"follow ?up|(os|fu) years")
    return column.kind == "number" and is_span and bool(is_named)


def _are_paired(event: Column, time: Column) -> bool:
    """As recur is with rtime, and os_event with os_months."""
    stem = re.sub(r"_?(time|days|months|years)_?(to_)?", "", time.name.lower())
    return bool(stem) and event.name.lower().startswith(stem)


def _usable(found: Offered, event: Column, times: list[Column]) -> list[Column]:
    def is_usable(time: Column) -> bool:
        spans, seen = _known(found, event, time)
        return len(set(seen)) == 2 and spans.min() >= 0 and len(set(spans)) > 2

    return list(filter(is_usable, times))


def _known(found: Offered, event: Column, time: Column) -> np.ndarray:
    pairs = np.array([found.values[time.name], found.values[event.name]])
    return pairs[:, ~np.isnan(pairs).any(axis=0)]


def _proposal(
    found: Offered, event: Column, time: Column, is_shown: bool, later: dict[str, str]
) -> TargetProposal:
    spans, seen = _known(found, event, time)
    positive, is_turned, is_clear = _event_label(found, event)
    first = spans[seen != is_turned].min()
    is_early = first <= significant(float(np.quantile(spans, 0.5, method="inverted_cdf")), 2)
    line = target_line(
        event,
        "survival",
        time=name_text(time.name),
        positive=positive and label_text(positive),
        horizon=None if is_early else number_text(spans.max()),  # By default it is the median.
    )
    coding = f"a row with {positive or '1 or yes'} had the event, and any other is censored"
    reason = (
        f"'{event.name}' looks like an event, and '{time.name}' its time of follow-up: {coding}."
    )
    doubt = f"If '{time.name}' is the time of follow-up, and {coding}"
    leaks = {name: why for name, why in later.items() if name not in (time.name, event.name)}
    return TargetProposal((line,), event, reason * (is_shown and is_clear), doubt, (time,), leaks)


def _event_label(found: Offered, event: Column) -> tuple[str | None, bool, bool]:
    """Its `positive`; whether that is the label now read as 0; and whether it is beyond doubt."""
    other = found.negatives.get(event.name, "")
    if {event.positive, other} == {"1", "2"}:  # So R's survival package has it.
        return "2", event.positive != "2", True
    if event.positive is not None:
        is_turned = bool(_NO_EVENT.match(event.positive))
        return other if is_turned else event.positive, is_turned, True
    if has_word(event, "censored|cnsr|alive|survived"):
        return other, True, False
    # In some tables such a column marks the censored rows, and in others the events.
    return None, False, not has_word(event, "cens|censor")
