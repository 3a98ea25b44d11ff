"""Of the points that give one curve, the one that people would write.

Widths, rates and frequencies are positive, and then amplitudes. Like terms go in rising order, and
a phase lies within one turn. A user's start decides in place of these, where there is one. A change
is known to be a symmetry by trying it.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.terms import signed_terms
from lgo_dsl.expression.tree import Role
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.structure import components_of, shifts_in
from lgo_dsl.fit.waves import phases_of

SAME = 1e-13  # of the curve's variance
ROUNDING = 8 * np.finfo(float).eps  # of a number, after the few operations of a move


@np.errstate(all="ignore")
def canonical(adjustable: Adjustable, point: Floats) -> Floats:
    """The user's starts are `adjustable.start`."""
    if not adjustable.nonlinear:
        return point
    curve, values = adjustable.curve, adjustable.values(point)
    own = Gaussian(values, np.ones(len(values)))
    copier = Adjustable(adjustable.system, curve.expression, curve.columns, own)
    slack = SAME * own.null_deviance + own.rounding_error + _rounding_of_numbers(adjustable, point)
    forms = _Forms(adjustable)
    while True:
        moved = np.array([forms.wrapped(each) for each in forms.moves(point)])
        low, high = adjustable.limits
        points, errors = copier.projected(moved)
        same = points[(errors <= slack) & ((low <= points) & (points <= high)).all(axis=1)]
        best = min([point, *same], key=forms.awkwardness)
        if best is point:
            return point
        point = best


def _rounding_of_numbers(adjustable: Adjustable, point: Floats) -> float:
    """What their last digits can change, which is much where they cancel, as in Unix time."""
    shifts = (ROUNDING * point[:, None] * adjustable.slopes(point, x) for x in adjustable.tiles())
    return sum(float(np.sum(each**2, where=np.isfinite(each))) for each in shifts)


class _Forms:
    def __init__(self, adjustable: Adjustable) -> None:
        lowered, names = adjustable.curve.expression, adjustable.names
        self._hints, self._limits = adjustable.start, adjustable.limits
        self._nonlinear = np.isin(names, adjustable.nonlinear)
        cuts = [each.name for each in adjustable.system.parameters if each.role is Role.THR]
        shifts = [each.name for each in shifts_in(lowered)]
        self._located = np.isin(names, cuts + shifts) & self._nonlinear
        self._phases = {names.index(name): x for name, x in phases_of(adjustable.curve).items()}
        components = components_of(lowered, adjustable.nonlinear)
        groups = [[*map(names.index, each)] for each in components]
        together = list(groups)
        if not groups or len(signed_terms(lowered)) == 1:  # A lone term is in no sum.
            together.append(np.flatnonzero(self._nonlinear).tolist())
        # All numbers of a wave's angle turn at once, with or without the rate of its decay.
        counts = [(each, n) for each in together for n in (1, 2, len(each) - 1, len(each)) if n > 0]
        self._flips = sorted({flipped for each, n in counts for flipped in combinations(each, n)})
        self._swaps = [(p, q) for p, q in combinations(groups, 2) if len(p) == len(q)]

    def moves(self, point: Floats) -> Iterator[Floats]:
        """Changes of the non-linear numbers. The linear ones are then solved for."""
        yield point
        for flipped in self._flips:
            yield np.where(np.isin(np.arange(len(point)), flipped), -point, point)
        for index, phase in self._phases.items():
            yield point + (np.arange(len(point)) == index) * phase.turn(point) / 2
        for one, other in self._swaps:
            swapped = point.copy()
            swapped[one], swapped[other] = point[other], point[one]
            yield swapped

    def wrapped(self, point: Floats) -> Floats:
        point = point.copy()
        for index, phase in self._phases.items():
            turn, (low, high) = phase.turn(point), (each[index] for each in self._limits)
            first = max(min(self._middle(point, index) - turn / 2, high - turn), low)
            point[index] -= np.nan_to_num(turn * np.floor((point[index] - first) / turn))
        return point

    def awkwardness(self, point: Floats) -> tuple[float, ...]:
        wrong = (point * np.where(self._hints < 0, -1, 1) < 0) & ~self._located
        signs = wrong[self._nonlinear].sum(), wrong[~self._nonlinear].sum()
        disorder = sum(self._is_out_of_order(point, *swap) for swap in self._swaps)
        turns = [
            (point[i] - self._middle(point, i)) / x.turn(point) for i, x in self._phases.items()
        ]
        return *signs, disorder, round(float(np.abs(turns).sum()), 4)

    def _is_out_of_order(self, point: Floats, one: list[int], other: list[int]) -> bool:
        """By their starts, or else by their locations, or else by their first numbers."""
        pairs = [[p, q] for p, q in zip(one, other, strict=True) if p != q]
        pairs.sort(key=lambda pair: (pair[0] in self._phases, not self._located[pair[0]]))
        for pair in pairs:
            kept, swapped = (
                np.nansum((point[x] - self._hints[pair]) ** 2) for x in (pair, pair[::-1])
            )
            if kept != swapped:
                return bool(swapped < kept)
        return bool(pairs and point[pairs[0][0]] > point[pairs[0][1]])

    def _middle(self, point: Floats, index: int) -> float:
        hint = float(self._hints[index])
        return self._phases[index].middle(point) if np.isnan(hint) else hint
