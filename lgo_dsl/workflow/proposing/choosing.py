"""The reading of a target that the table shows best, and the others that it leaves open."""

from lgo_dsl.language.writing import declaration
from lgo_dsl.workflow.proposing import counts, error_bars, levels, rates, survival
from lgo_dsl.workflow.proposing.proposal import Offered, TargetProposal


def propose(found: Offered) -> tuple[TargetProposal, list[TargetProposal]]:
    line = (declaration("target", target := found.target),)
    if target.kind == "category":
        proposals = levels.of_labels(found)
    elif target.kind == "binary":
        doubt = "If every row was followed for as long, or the time does not matter"
        plain = TargetProposal(line, target, doubt=doubt, leaks=survival.known_later(found))
        proposals = [*survival.of_event(found), plain]
    else:
        proposals = [
            *survival.of_time(found),
            *rates.of_series(found),
            *error_bars.of_error_bars(found),
            *counts.of_counts(found),
            *levels.of_codes(found),
            TargetProposal(
                line, target, doubt=f"To fit '{target.name}' itself, as a measured number"
            ),
        ]
    chosen = next((each for each in proposals if each.is_shown), proposals[-1])
    return chosen, [each for each in proposals if each is not chosen]
