"""A column that holds the target's own error bars."""

from lgo_dsl.expression.text import name_text
from lgo_dsl.language.writing import declaration
from lgo_dsl.spec import Column
from lgo_dsl.workflow.proposing.proposal import Offered, TargetProposal, has_word

_ERROR = "error|err|sigma|σ|uncertainty|unc|stderr|sem"
# A standard deviation may be that of the readings, and not of their mean.
_PERHAPS_ERROR = "sd|std|stdev|se"


def error_bars(found: Offered) -> list[Column]:
    target = found.target
    return [
        column
        for column in found.inputs
        if column.kind == "number" and len(found.inputs) > 1
        if has_word(column, f"{_ERROR}|{_PERHAPS_ERROR}") or column.name == f"d{target.name}"
        if column.unit.dimension == target.unit.dimension and not column.unit.offset
        if (found.values[column.name] > 0).all()
    ]


def of_error_bars(found: Offered) -> list[TargetProposal]:
    target, columns, proposals = found.target, error_bars(found), []
    for column in columns[:2]:
        line = f"{declaration('target', target)} {{ sigma = {name_text(column.name)} }}"
        meaning = f"the standard deviation of each row's '{target.name}'"
        is_sure = len(columns) == 1 and has_word(column, _ERROR)
        reason = f"'{column.name}' looks like {meaning}, and so is no input of a search." * is_sure
        doubt = f"If '{column.name}' is {meaning}"
        proposals.append(TargetProposal((line,), target, reason, doubt, (column,)))
    return proposals
