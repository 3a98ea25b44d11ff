"""Fillings come from searches on derived targets and from growth, and are judged in place."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lgo_dsl.errors import InputError
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.simplify import simplify
from lgo_dsl.expression.thresholds import count_gates, size
from lgo_dsl.expression.tree import ANONYMOUS, Expression, Hole, Number, Role, walk
from lgo_dsl.fit.formula import fit_formula, fit_numbers
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.refit import descended, settled, with_steps_placed
from lgo_dsl.fit.system import System
from lgo_dsl.search.holes import edits
from lgo_dsl.search.holes.drafts import Draft, as_filling
from lgo_dsl.search.holes.growth import Growth
from lgo_dsl.search.holes.targets import Frame, problem_of_hole
from lgo_dsl.search.scaling import leaves_of
from lgo_dsl.search.working import Search
from lgo_dsl.select.criterion import choose, description_length, is_exact, is_sound
from lgo_dsl.units.unit import Unit

SEARCHED_ROWS = 2_000
ROUNDS = 2
LINEAR_INPUTS = 8  # in the filling from which all starts
PROPOSALS = 6  # taken from each search
GROWTH_FITS = 3_000
HEATS = (150, 2), (8, 40)  # how many drafts, the best so far, take how many steps
POLE, TOO_LARGE, NEEDS_UNIT, UNDEFINED = 1, 2, 4, 8  # faults, from the least grave


@np.errstate(all="ignore")
def fill_holes(problem: Problem, formula: System, holes: Sequence[Hole], search: Search) -> System:
    """The whole formula, with `search` proposing what goes in each hole."""
    some = problem.sample(SEARCHED_ROWS)
    whole = _Filler(some, formula, holes, search).run().written
    fits = [settled(with_steps_placed(whole, problem), problem)]
    if count_gates(whole.equation):  # One may now be written as a step.
        fits.insert(0, fit_formula(problem, whole))
    return min(fits, key=lambda each: description_length(each.equation, problem))


class _Filler:
    def __init__(
        self, problem: Problem, formula: System, holes: Sequence[Hole], search: Search
    ) -> None:
        self._holes, self._search = holes, search
        self._room = max(1, (problem.max_size - size(formula.equation)) // len(holes) + 1)
        self._searches_left = ROUNDS * len(holes)
        self._searched: dict[str, Problem] = {}
        fillings = {hole.name: _linear(hole, problem) for hole in holes}
        linear = Draft(formula.equation, fillings, formula.parameters)
        self._best = linear.fitted_as(fit_numbers(problem, linear.system))
        if np.isfinite(fitted := problem.predict(self._best.whole)).all():
            problem = replace(problem, family=problem.family.refitted(fitted))
        self._problem = problem

    def run(self) -> Draft:
        frame = Frame(self._best, self._holes, self._problem)
        if len(self._holes) > 1 or frame.params:
            frame.loosen()
        self._propose(frame)
        for hole in self._holes:
            if not self._is_done:
                fits = min(GROWTH_FITS, self._problem.evaluations or GROWTH_FITS)
                growth = Growth(self._best, hole, self._problem)
                self._consider(growth.drafts(fits // len(self._holes)))
                self._shorten(self._pruned)
        for _ in range(1, ROUNDS):
            if not self._is_done:
                self._propose(Frame(self._best, self._holes, self._problem))
        self._shorten(self._pruned)
        self._shorten(self._refactored)
        if self._faults(self._best) & NEEDS_UNIT:
            raise InputError(
                "no filling was found whose numbers need no unit; allow more operators or a "
                "larger budget, or set constants = any"
            )
        return self._best

    @property
    def _is_done(self) -> bool:
        exact = self._faults(self._best) == 0 and is_exact(self._best.whole, self._problem)
        return exact or self._problem.out_of_time

    def _propose(self, frame: Frame) -> None:
        """Try the searches' first choices together, and each find beside the others' first."""
        finds = {hole.name: self._finds(hole, frame.target_of(hole)) for hole in self._holes}
        first = self._best.with_values(frame.params)
        for name, found in finds.items():
            first = first.filled(name, found[0]) if found else first
        around = (first, self._best)[: len(self._holes)]
        self._consider(d.filled(name, x) for d in around for name in finds for x in finds[name])
        self._shorten(self._pruned)

    def _finds(self, hole: Hole, derived: Problem | None) -> list[Expression]:
        now, left = time.monotonic(), self._searches_left
        self._searches_left -= 1
        if derived is None or _repeats(derived, self._searched.get(hole.name)):
            return []
        if not derived.columns:
            return [
                as_filling(
                    Number(derived.family.baseline, hole.unit, Role.REAL), hole.name, derived
                )
            ]
        self._searched[hole.name], budget = derived, self._problem.evaluations
        derived = replace(
            derived,
            max_size=self._room,
            evaluations=budget and max(1, budget // (ROUNDS * len(self._holes))),
            deadline=now + (derived.deadline - now) / (left + 0.5),
        )
        found = self._search(derived, ())
        others = sorted(found, key=lambda each: round(description_length(each, derived), 6))
        finds = dict.fromkeys([choose(found, derived), *others[: PROPOSALS - 1]])
        plain = (
            simplify(x, derived.columns, derived.units, hole.unit, derived.rows) for x in finds
        )
        return [as_filling(each, hole.name, derived) for each in plain]

    def _pruned(self, draft: Draft) -> Iterator[Draft]:
        for name, filling in draft.fillings.items():
            unit = unit_of(filling, self._problem.units)
            for each in edits.shorter(filling):
                if edits.has_unit(each, unit, self._problem):
                    yield draft.filled(name, each)

    def _refactored(self, draft: Draft) -> Iterator[Draft]:
        """These may change a hole's unit, so they come last."""
        yield from self._pruned(draft)
        for name in draft.fillings:
            yield from edits.with_factor_moved_out(draft, name, self._problem)

    def _shorten(self, changes: Callable[[Draft], Iterable[Draft]]) -> None:
        while not self._problem.out_of_time and self._consider(changes(self._best)):
            pass

    def _consider(self, drafts: Iterable[Draft]) -> bool:
        """Refit the drafts, and keep the best if it beats the one that there is."""
        problem = self._problem
        listed = [d for d in drafts if edits.has_unit(d.whole, problem.target_unit, problem)]
        if not listed:
            return False
        fitted = sorted(listed, key=lambda draft: size(draft.whole))
        for most, steps in HEATS:
            fitted = [d.fitted_as(descended(d.system, problem, steps, 1e-5)) for d in fitted[:most]]
            fitted.sort(key=self._length)
        winner, to_beat = None, (self._faults(self._best), self._length(self._best) - 1e-3)
        for draft, length in zip(fitted, map(self._length, fitted), strict=True):
            if (0, length) < to_beat and (rank := (self._faults(draft), length)) < to_beat:
                winner, to_beat = draft, rank
        if winner:
            polished = winner.fitted_as(with_steps_placed(winner.system, problem, 60))
            self._best = (
                polished if (self._faults(polished), self._length(polished)) <= to_beat else winner
            )
        return winner is not None

    def _length(self, draft: Draft) -> float:
        return round(description_length(draft.whole, self._problem), 4)

    def _faults(self, draft: Draft) -> int:
        """0 for a draft that may be delivered; more, the worse what stands against it."""
        problem, whole = self._problem, draft.whole
        if not math.isfinite(problem.loss(whole)):
            return UNDEFINED
        nodes = (node for filling in draft.fillings.values() for node in walk(filling))
        units = (n.unit for n in nodes if isinstance(n, Number) and (n.role or not n.name))
        forbidden = problem.dimensionless and any(unit.dimension for unit in units)
        too_large = size(whole) > max(problem.max_size, size(draft.frame))
        return (
            NEEDS_UNIT * forbidden + TOO_LARGE * too_large + POLE * (not is_sound(whole, problem))
        )


def _linear(hole: Hole, problem: Problem) -> Expression:
    own = replace(problem_of_hole(problem, hole, problem.target), constants=())

    def number(index: int, unit: Unit) -> Number:
        return Number(math.nan, unit, Role.REAL, f"{hole.name}{ANONYMOUS}{index}")

    terms = [
        op.MULTIPLY(number(index, hole.unit / unit_of(leaf, own.units)), leaf)
        for index, leaf in enumerate(leaves_of(own)[:LINEAR_INPUTS], start=1)
    ]
    return op.total(*terms, number(0, hole.unit))


def _repeats(derived: Problem, earlier: Problem | None) -> bool:
    """Whether a target is the last one again, but for a factor and a shift."""
    if earlier is None or earlier.rows != derived.rows:
        return False
    return bool(np.corrcoef(derived.target, earlier.target)[0, 1] ** 2 > 1 - 1e-10)
