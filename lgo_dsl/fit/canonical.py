"""Of the points that give one curve, the one that people would write.

Widths, rates and frequencies are positive, and then amplitudes. Like terms go in rising order, and
a phase lies within one turn. A user's start decides in place of these, where there is one. A change
is known to be a symmetry by trying it.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.structure import angles_in, components_of, learned_names, shifts_in

SAME = 1e-13  # of the curve's variance


@np.errstate(all="ignore")
def canonical(adjustable: Adjustable, point: Floats) -> Floats:
    """The user's starts are `adjustable.start`."""
    if not adjustable.nonlinear:
        return point
    curve, values = adjustable.curve, adjustable.values(point)
    own = Gaussian(values, np.ones(len(values)))
    copier = Adjustable(adjustable.system, curve.expression, curve.columns, own)
    slack, forms = SAME * own.null_deviance + own.rounding_error, _Forms(adjustable)
    while True:
        moved = np.array([forms.wrapped(each) for each in forms.moves(point)])
        low, high = adjustable.limits
        points, errors = copier.projected(moved)
        same = points[(errors <= slack) & ((low <= points) & (points <= high)).all(axis=1)]
        best = min([point, *same], key=forms.awkwardness)
        if best is point:
            return point
        point = best


class _Forms:
    def __init__(self, adjustable: Adjustable) -> None:
        self._curve, self._hints, self._limits = (
            adjustable.curve,
            adjustable.start,
            adjustable.limits,
        )
        lowered, index = self._curve.expression, adjustable.names.index
        self._nonlinear = np.isin(adjustable.names, adjustable.nonlinear)
        shifts = [s.name for s in shifts_in(lowered) if s.name in adjustable.nonlinear]
        self._located = np.isin(adjustable.names, shifts)
        self._phases = {
            index(name): self._curve.part(angle)
            for angle in angles_in(lowered)
            for name in learned_names(angle)
            if name in shifts
        }
        groups = [[*map(index, each)] for each in components_of(lowered, adjustable.nonlinear)]
        self._pairs = {
            p for each in groups or [np.flatnonzero(self._nonlinear)] for p in _pairs(each)
        }
        self._swaps = [
            (one, other)
            for one, other in combinations(groups, 2)
            if len(one) == len(other) and not {*one} >= {*other}
        ]

    def moves(self, point: Floats) -> Iterator[Floats]:
        """Changes of the non-linear numbers. The linear ones are then solved for."""
        yield point
        for flipped in sorted(self._pairs):
            yield np.where(np.isin(np.arange(len(point)), flipped), -point, point)
        for index in self._phases:
            yield point + (np.arange(len(point)) == index) * self._turn(point, index) / 2
        for one, other in self._swaps:
            swapped = point.copy()
            swapped[one], swapped[other] = point[other], point[one]
            yield swapped

    def wrapped(self, point: Floats) -> Floats:
        point = point.copy()
        for index in self._phases:
            turn, (low, high) = self._turn(point, index), (x[index] for x in self._limits)
            first = max(min(self._middle(point, index) - turn / 2, high - turn), low)
            if np.isfinite(turn):
                point[index] -= turn * np.floor((point[index] - first) / turn)
        return point

    def awkwardness(self, point: Floats) -> tuple[float, ...]:
        wrong = (point * np.where(self._hints < 0, -1, 1) < 0) & ~self._located
        disorder = sum(self._is_out_of_order(point, *swap) for swap in self._swaps)
        turns = sum(
            abs(point[at] - self._middle(point, at)) / self._turn(point, at) for at in self._phases
        )
        signs = wrong[self._nonlinear].sum(), wrong[~self._nonlinear].sum()
        return (*signs, disorder, round(turns, 4))

    def _is_out_of_order(self, point: Floats, one: list[int], other: list[int]) -> bool:
        """By their starts, or else by their locations, or else by their first numbers."""
        pairs = [[p, q] for p, q in zip(one, other, strict=True) if p != q]
        pairs.sort(key=lambda pair: pair[0] in self._phases or not self._located[pair[0]])
        for pair in (pair for pair in pairs if not np.isnan(self._hints[pair]).all()):
            kept, swapped = (
                np.nansum((point[at] - self._hints[pair]) ** 2) for at in (pair, pair[::-1])
            )
            if self._hints[pair[0]] != self._hints[pair[1]]:
                return bool(swapped < kept)
        return bool(pairs and point[pairs[0][0]] > point[pairs[0][1]])

    def _turn(self, point: Floats, index: int) -> float:
        slope = self._phases[index].slopes(point, [self._curve.names[index]], slice(1))[1]
        return float(2 * np.pi / np.abs(slope.item() or np.nan))

    def _middle(self, point: Floats, index: int) -> float:
        """Of the turn in which a phase is to lie. The t0 of w * (t - t0) lies in the first one."""
        if not np.isnan(self._hints[index]):
            return float(self._hints[index])
        angle = self._phases[index]
        shift = next(s for s in shifts_in(angle.expression) if s.name == angle.names[index])
        if len(learned_names(shift.total)) > 1:
            return 0.0
        zeros = point[index] - angle.part(shift.total).values(point) / shift.slope
        is_angle = shift.total == angle.expression
        return 0.0 if is_angle else float(zeros.min() + self._turn(point, index) / 2)


def _pairs(indices: list[int]) -> list[tuple[int, ...]]:
    return [*combinations(indices, 1), *combinations(indices, 2)]
