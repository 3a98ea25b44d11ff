"""A proposal as lines of a spec: with its reason, and the others as comments."""

import textwrap

from lgo_dsl.language.writing import declaration, one_line, quoted
from lgo_dsl.spec import Column
from lgo_dsl.workflow.proposing.proposal import TargetProposal

COMMENT_WIDTH = 98


def target_lines(
    chosen: TargetProposal, others: list[TargetProposal], inputs: list[Column], group: str | None
) -> list[str]:
    offers = (line for each in others for line in _offer(each, inputs, group))
    return [*_comment(chosen.reason), *chosen.targets, *offers]


def _offer(proposal: TargetProposal, inputs: list[Column], group: str | None) -> list[str]:
    barred = (each for each in inputs if each == proposal.observed or each.name in proposal.leaks)
    steps = [f"remove the input '{each.name}'" for each in barred]
    if proposal.group is not None and proposal.group != group:
        steps.append(f"add group = {quoted(proposal.group)} to the data block")
    lead = _comment(f"{proposal.doubt}, {' and '.join([*steps, 'write instead:'])}")
    needed = [declaration("input", each) for each in proposal.reads if each not in inputs]
    return [*lead, *(f"#   {line}" for line in (*needed, *proposal.targets))]


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(one_line(text), COMMENT_WIDTH)]
