"""Trees deeper than the bank: guess one argument of the root, invert, and look the other up."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import UnitClash, unit_of
from lgo_dsl.expression.tree import Expression
from lgo_dsl.search.enumerate.bank import Bank, Indices
from lgo_dsl.search.enumerate.inversion import Interval, inverse

MATCHED_ON = 6  # probes
BATCH = 32_768  # goals at a time
MAX_PAIRS = 500_000  # of goals and trees compared in one batch
MAX_CHECKS = 200  # trees checked on all rows, for one batch
EXACT = 1e-10


def slack(target: Floats, tolerance: float) -> Floats:
    return tolerance * (abs(target) + np.median(abs(target)))


class Goals(NamedTuple):
    """Values that a missing subtree would need, and the whole tree that it would then complete."""

    wanted: Interval  # (goals, probes)
    complete: Callable[[int, Expression], Expression]


class Matcher:
    def __init__(self, bank: Bank, members: Indices, tolerance: float = EXACT) -> None:
        self._bank, self._members = bank, members
        self._values = bank.values[members, :MATCHED_ON]
        self._order = np.argsort(self._values.T, axis=1, kind="stable")
        self._sorted = np.take_along_axis(self._values.T, self._order, axis=1)
        self._slack = slack(bank.target, tolerance)
        self._inverses = [
            (operator, position, inverse(operator, position))
            for operator in bank.operators
            for position in range(len(operator.roles))
        ]
        self.uninverted = list(dict.fromkeys(o for o, _, found in self._inverses if not found))
        self.checked_all = True  # until a possible match has to be left out
        self.work = 0

    def solve(self, siblings: Sequence[Indices], stop: Callable[[], bool]) -> Expression | None:
        """A tree with one of each of these beside the path from its root down to a member."""
        rows = self._bank.probes[None, :MATCHED_ON]
        target, slack = self._bank.target[rows], self._slack[rows]
        whole = Goals(Interval(target - slack, target + slack), lambda _, tree: tree)
        for goals in self._descend(whole, siblings):
            if (found := self._match(goals)) is not None:
                return found
            if stop():
                self.checked_all = False
                break
        return None

    def fits(self, tree: Expression) -> bool:
        """Whether it has the target's unit, and its value on every row."""
        problem = self._bank.problem
        try:
            if unit_of(tree, problem.units).dimension != problem.target_unit.dimension:
                return False
            error = abs(problem.predict(tree) - problem.target) * problem.target_unit.scale
        except UnitClash:
            return False
        return bool((error <= self._slack).all())

    def _descend(self, goals: Goals, siblings: Sequence[Indices]) -> Iterator[Goals]:
        if not siblings:
            yield goals
            return
        for way, (operator, _, invert) in enumerate(self._inverses):
            # A unary operator has no sibling, so it goes with the first terminal.
            guesses = siblings[0] if len(operator.roles) == 2 else siblings[0][siblings[0] == 0]
            total = len(goals.wanted.low) * len(guesses) if invert else 0
            for start in range(0, total, BATCH):
                parent, guess = np.divmod(np.arange(start, min(start + BATCH, total)), len(guesses))
                yield from self._descend(
                    self._peel(goals, parent, guesses[guess], way), siblings[1:]
                )

    def _peel(self, goals: Goals, parents: Indices, siblings: Indices, way: int) -> Goals:
        operator, position, invert = self._inverses[way]
        assert invert is not None
        self.work += len(parents)
        with np.errstate(all="ignore"):
            wanted = invert(goals.wanted.take(parents), self._bank.values[siblings, :MATCHED_ON])
        kept = np.flatnonzero(wanted.possible)

        def complete(goal: int, tree: Expression) -> Expression:
            arguments = [self._bank.tree(siblings[kept[goal]])] * len(operator.roles)
            arguments[position] = tree
            return goals.complete(parents[kept[goal]], operator(*arguments))

        return Goals(wanted.take(kept), complete)

    def _match(self, goals: Goals) -> Expression | None:
        goal, member = self._pairs(goals.wanted)
        trees = self._members[member]
        order = np.argsort(self._bank.sizes[trees], kind="stable")
        self.checked_all &= len(order) <= MAX_CHECKS
        for index in order[:MAX_CHECKS]:
            self.work += 1000
            if self.fits(tree := goals.complete(goal[index], self._bank.tree(trees[index]))):
                return tree
        return None

    def _pairs(self, wanted: Interval) -> tuple[Indices, Indices]:
        """Each goal with each member that meets it, found through the goal's narrowest probe."""
        goals = np.arange(len(wanted.low))
        probe, first, count = 0 * goals, 0 * goals, 0 * goals + len(self._members) + 1
        for index, values in enumerate(self._sorted):
            crowded = goals[count > 1]
            start = np.searchsorted(values, wanted.low[crowded, index])
            within = np.searchsorted(values, wanted.high[crowded, index], "right") - start
            fewer = within < count[crowded]
            chosen = crowded[fewer]
            probe[chosen], first[chosen], count[chosen] = index, start[fewer], within[fewer]
        if count.sum() > MAX_PAIRS:
            self.checked_all = False
            order = np.argsort(count, kind="stable")
            count[order[np.cumsum(count[order]) > MAX_PAIRS]] = 0
        goal = np.repeat(goals, count)
        offset = np.arange(len(goal)) - np.repeat(np.cumsum(count) - count, count)
        member = self._order[probe[goal], first[goal] + offset]
        self.work += len(goal)
        values = self._values[member]
        met = ((wanted.low[goal] <= values) & (values <= wanted.high[goal])).all(axis=1)
        return goal[met], member[met]
