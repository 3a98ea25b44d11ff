"""One proposal for each state, chosen together by the length of the trajectories' description."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from lgo_dsl.dynamics.fitting import CAREFUL, QUICK, SystemFit, SystemFitter
from lgo_dsl.dynamics.proposing import RateProposal
from lgo_dsl.fit.system import System

SWEEPS = 2
Choice = tuple[int, ...]  # a place among each state's proposals


def choose_system(
    proposals: Sequence[Sequence[RateProposal]], fitter: SystemFitter, is_late: Callable[[], bool]
) -> SystemFit | None:
    """From the first proposals, one equation is exchanged at a time."""
    fits: dict[Choice, SystemFit | None] = {}

    def chosen(choice: Choice) -> list[RateProposal]:
        return [own[at] for own, at in zip(proposals, choice, strict=True)]

    def length(choice: Choice) -> tuple[float, float]:
        """A system with unbroken trajectories comes before any without."""
        if choice not in fits:
            fits[choice] = fitter.fit(joined([each.system for each in chosen(choice)]), QUICK)
        if (fit := fits[choice]) is None:
            return math.inf, math.inf
        return fit.slack, fitter.misfit(fit) + _nats(chosen(choice))

    best = (0,) * len(proposals)
    if length(best)[0]:  # Several equations may be at fault, and no one exchange then helps.
        ranks = range(max(map(len, proposals)))
        best = min((tuple(min(at, len(own) - 1) for own in proposals) for at in ranks), key=length)
    for state in [*range(len(proposals))] * SWEEPS:
        for at in range(len(proposals[state])):
            other = (*best[:state], at, *best[state + 1 :])
            may_win = (0, fitter.least_misfit + _nats(chosen(other))) < length(best)
            if may_win and not is_late() and length(other) < length(best):
                best = other
    fit = fits[best]
    return fitter.fit(fit.system, CAREFUL) or fit if fit and fit.slack else fit


def best_of(starts: Sequence[System], fitter: SystemFitter) -> SystemFit | None:
    """One system, fitted from several sets of values."""
    fits = filter(None, (fitter.fit(each, CAREFUL) for each in dict.fromkeys(starts)))
    return min(fits, key=lambda fit: (fit.slack, fit.solution.loss), default=None)


def joined(systems: Sequence[System]) -> System:
    equations = [equation for each in systems for equation in each.equations]
    return System.of_several(equations, [p for each in systems for p in each.parameters])


def _nats(proposals: Sequence[RateProposal]) -> float:
    """What leaves one state often enters another, so a term is named once."""
    uses = Counter(pair for each in proposals for pair in each.forms.items())
    saved = sum((count - 1) * max(nats - 1, 0) for (_, nats), count in uses.items())
    return sum(each.nats for each in proposals) - saved
