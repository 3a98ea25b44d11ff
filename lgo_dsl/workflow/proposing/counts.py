"""A target of whole numbers that counts something, perhaps over a time at risk."""

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.text import name_text
from lgo_dsl.spec import Column, is_time
from lgo_dsl.workflow.proposing.proposal import (
    FEWEST_ROWS,
    Offered,
    TargetProposal,
    has_word,
    target_line,
)

SMALL = 10  # Where every count is larger, least squares loses little.
RARE = 0.02  # of the rows: more at the top are a scale's ceiling, and no tail

_COUNT = (
    r"counts?|(n|no|nr|num|number)( of)? [a-z]+s|number of|visits|admissions|readmissions|falls"
    "|cases|deaths|events|claims|accidents|defects|failures|episodes|seizures|infections"
)
_EXPOSURE = r"exposure|(person|patient) ?(years|days|months|time)|pyears|pyrs|at risk|follow ?up"
_PERHAPS_EXPOSURE = "time|years|months|weeks|days|hours|duration|population|pop"


def of_counts(found: Offered) -> list[TargetProposal]:
    target = found.target
    values = (values := found.values[target.name])[~np.isnan(values)]
    is_plain = not target.unit.dimension and target.unit.scale == 1
    if not is_plain or values.min() < 0 or (values % 1).any():
        return []
    reason, is_named = "", has_word(target, _COUNT)
    is_skewed = len(values) >= FEWEST_ROWS and ((values - values.mean()) ** 3).mean() > 0
    if values.min() <= SMALL and is_named:
        reason = f"'{target.name}' holds whole numbers, and its header speaks of a count."
    elif is_skewed and _has_a_counts_shape(values) and not has_word(target, "score|grade|stage"):
        reason = f"'{target.name}' holds whole numbers from 0 up that thin out, as counts do."
    elif not (is_named or (is_skewed and values.min() <= SMALL and _has_tail(values))):
        return []
    doubt = f"If '{target.name}' counts something"
    proposals = [TargetProposal((target_line(target, "count"),), target, reason, doubt)]
    spans = _spans(found)
    sure = [each for each in spans if has_word(each, _EXPOSURE)]
    for span in (sure or [each for each in spans if has_word(each, _PERHAPS_EXPOSURE)])[:2]:
        line = target_line(target, "count", exposure=name_text(span.name))
        why = f"{reason} '{span.name}' looks like its exposure, so the equation gives a rate."
        case = f"{doubt} in proportion to '{span.name}'"
        proposal = TargetProposal(
            (line,), target, why * bool(reason and len(sure) == 1), case, (span,)
        )
        proposals.insert(0 if proposal.is_shown else len(proposals), proposal)
    return proposals


def _has_a_counts_shape(values: Floats) -> bool:
    return _has_tail(values) and bool(np.isin([0, 1, 2], values).all())


def _has_tail(values: Floats) -> bool:
    """A score out of a few points varies less than its mean, or piles up at its top."""
    at_top = (values == values.max()).sum()
    return bool(at_top <= max(2, RARE * len(values)) and values.var() >= 0.8 * values.mean())


def _spans(found: Offered) -> list[Column]:
    """An exposure is withheld from the search, which needs some other input."""
    return [
        column
        for column in found.inputs
        if column.kind == "number" and len(found.inputs) > 1 and not has_word(column, "age")
        if is_time(column.unit) or not column.unit.dimension
        if np.nanmin(found.values[column.name]) > 0
    ]
