"""Best-first search: fit the most promising proposals, then propose changes to the best laws."""

import heapq
import math
from collections.abc import Callable
from itertools import count

import numpy as np

from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.snapping import FITTED_NATS
from lgo_dsl.search.laws import prices
from lgo_dsl.search.laws.algebra import shape, tidy
from lgo_dsl.search.laws.fitting import Fit, Rows, length_on
from lgo_dsl.search.laws.forms import Term, slots
from lgo_dsl.search.laws.library import Library
from lgo_dsl.search.laws.polishing import polish
from lgo_dsl.search.laws.proposals import Proposer
from lgo_dsl.search.laws.screening import SAMPLE_SIZES
from lgo_dsl.search.laws.subproblems import Proposal

MAX_PRICE = 70
PROMISING = 0.005  # the share of the variance that is left where a law is likely
TRIES = 5
EXPECTED_SAVING = FITTED_NATS - 2  # by snapping a number that cannot carry a unit


class BestFirstSearch:
    """One queue for each of SAMPLE_SIZES, served in turn, so that simple laws keep their chance."""

    def __init__(self, problem: Problem, rows: Rows) -> None:
        self.rows, self._problem = rows, problem
        self.polished: list[Fit] = []
        self.best = Fit(rows.quantities.one, np.inf, 0.0)
        self._queues: dict[int, list[tuple[float, int]]] = {each: [] for each in SAMPLE_SIZES}
        self._waiting: dict[int, tuple[Fit, bool]] = {}
        self._tickets, self._errors = count(), dict[str, float]()
        is_pure = rows.quantities.strict and rows.quantities.are_known
        self._saving = EXPECTED_SAVING if is_pure else 2  # on a coefficient
        self._failures = 0  # laws changed in vain since the best one was found

    @property
    def settled(self) -> bool:
        """Whether the best law is exact, or has outlasted as many rivals as its price calls for."""
        return self.rows.is_exact(self.best) or self._failures > max(3, self.best.price**2 / 40)

    @property
    def promising(self) -> bool:
        """Whether something as short and as close as a law has been seen."""
        return any(each.error < PROMISING and each.price < 50 for each in self.polished)

    def leaders(self) -> list[Fit]:
        """The best law at each of several sample sizes, from the simplest to the closest."""
        sizes = (3, 6, 9, 14, 24, 60) if self.polished else ()
        best = (min(self.polished, key=lambda fit: fit.length_at(rows)) for rows in sizes)
        return list(dict.fromkeys(best))

    def run(self, size: int, go_on: Callable[[], bool]) -> None:
        """Search with a library of this size, which builds on the best laws so far."""
        leaders, work = self.leaders(), self.rows.work
        library = Library(self.rows, self._problem.operators, size, [fit.law for fit in leaders])
        proposer, self._failures = Proposer(library), 0
        for fit in leaders:
            self._push(fit, True)
        for index, proposals in enumerate(proposer.openings()):
            self._try(proposals, TRIES if index else 2 * TRIES)
            if self.rows.is_exact(self.best) or not go_on():
                return
        spent = dict.fromkeys(reversed(SAMPLE_SIZES), 0.0)
        while go_on() and not self.settled:
            sample_size, before = min(spent, key=spent.__getitem__), work.spent
            if (parent := self._next(sample_size)) is None:
                return
            self._failures += 1
            self._try(list(proposer.changes(parent.law)), TRIES)
            spent[sample_size] += work.spent - before

    def _try(self, proposals: list[Proposal], tries: int) -> None:
        """At each sample size, fit the best few proposals that are new."""
        errors, cost = np.array([each[:2] for each in proposals]).reshape(-1, 2).T
        untried = set(range(len(proposals)))
        for rows in SAMPLE_SIZES:
            order = np.argsort(length_on(rows, errors, cost), kind="stable")
            fitted = 0
            for index in (each for each in order[: 3 * tries].tolist() if each in untried):
                untried.remove(index)
                fitted += max(self._fit(tidy(law)) for law in proposals[index].build())
                if fitted == tries:
                    break
        self._polish_leaders()

    def _fit(self, law: Term) -> bool:
        self.rows.work.spent += 4
        savings = [EXPECTED_SAVING if slot.power else self._saving for slot in slots(law)]
        fitted, expected = len(savings), prices.price(law) - sum(savings)
        if wanted := expected < MAX_PRICE and fitted <= self.rows.count / 2 and self._is_new(law):
            self._push(self.rows.fit(law)._replace(price=expected), False)
        return wanted

    def _is_new(self, law: Term) -> bool:
        """A shape is fitted again only from a start that is better than its last fit."""
        residual = self.rows.residual(law, {})
        error, key = float(residual @ residual), shape(law)
        return error < 0.9 * self._errors.get(key, np.inf)

    def _push(self, fit: Fit, polished: bool) -> None:
        if math.isfinite(fit.error):
            key = shape(fit.law)
            self._errors[key] = min(fit.error, self._errors.get(key, np.inf))
            self._waiting[ticket := next(self._tickets)] = fit, polished
            for rows, queue in self._queues.items():
                heapq.heappush(
                    queue, (round(fit.length_at(min(rows, 3 * self.rows.observations)), 4), ticket)
                )

    def _leader(self, sample_size: int) -> int | None:
        queue = self._queues[sample_size]
        while queue and queue[0][1] not in self._waiting:
            heapq.heappop(queue)
        return queue[0][1] if queue else None

    def _next(self, sample_size: int) -> Fit | None:
        """The best law that has not been changed yet. Only those that lead are ever polished."""
        while (ticket := self._leader(sample_size)) is not None:
            fit, polished = self._waiting.pop(ticket)
            if polished:
                return fit
            self._polish(fit)
        return None

    def _polish_leaders(self) -> None:
        while (ticket := self._leader(SAMPLE_SIZES[-1])) is not None:
            fit, polished = self._waiting[ticket]
            if polished or fit.length(self.rows.observations) > self.best.length(
                self.rows.observations
            ):
                return
            self._polish(self._waiting.pop(ticket)[0])

    def _polish(self, rough: Fit) -> None:
        fit = polish(self.rows, rough.law)
        if any(
            abs(fit.error / each.error - 1) < 1e-4 and each.price <= fit.price + 1e-6
            for each in self.polished
        ):
            return  # The law has been found before, in another spelling.
        if fit.price < MAX_PRICE + 10:
            self._push(fit, True)
        self.polished.append(fit)
        gain = self.best.length(self.rows.observations) - fit.length(self.rows.observations)
        if gain > 0:
            self.best, self._failures = fit, 0 if gain > 2 else self._failures
