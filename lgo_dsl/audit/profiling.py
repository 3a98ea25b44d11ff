"""The values of one number at which a refit of all the others is worse by a given deviance."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.adjusting import Adjustable

FAR = 1e3  # times the parabola's reach, beyond which the rows are taken to set no limit
REFITS = 25


class Effort(NamedTuple):
    slack: float  # of an end's distance: by so much may a profile differ from its parabola
    steps: int  # of each refit

    @property
    def precision(self) -> float:
        return self.slack / 5


FOR_A_FORMULA, FOR_A_SEARCH = Effort(0.01, 50), Effort(0.1, 12)  # which may have many numbers


class ProfileLikelihood:
    """`along` holds how all numbers follow a unit change in this one, to first order."""

    def __init__(
        self, adjustable: Adjustable, point: Floats, index: int, along: Floats, effort: Effort
    ) -> None:
        self._adjustable, self._point, self._index = adjustable, point, index
        self._along, self._effort, self._value = along, effort, float(point[index])
        self._least = float(adjustable.deviances(point[None])[0])
        self.lowest = self._least  # the least deviance that any refit has had

    def _parabolic_end(self, reach: float, rise: float) -> float | None:
        """With no refit, if the deviance rises as its parabola does."""
        guess, (low, high) = self._point + reach * self._along, self._adjustable.limits
        share = self._share(float(self._adjustable.deviances(guess[None])[0]), rise)
        is_near = abs(share - 1) < self._effort.slack and ((low < guess) & (guess < high)).all()
        return self._value + reach / share if is_near else None

    def end(self, reach: float, rise: float) -> float:
        """On the side of `reach`, which is where a parabola would put it. It may be infinite."""
        if (parabolic := self._parabolic_end(reach, rise)) is not None:
            return parabolic
        value, side = self._value, math.copysign(1, reach)
        bound = float(self._adjustable.limits[side > 0][self._index])
        if abs(reach) <= 0.2 * abs(value) or not value or not self._keeps_its_sign(rise):
            limit = min(abs(bound - value), FAR * abs(reach))
            found = self._crossing(lambda d: (value + side * d, side * d), abs(reach), limit, rise)
            return bound if found is None else found
        # Such an interval may span decades, as that of a does in a * exp(b * year).
        outward, first = side * math.copysign(1, value), abs(reach / value)
        last = bound if bound / value > 0 else 0.0
        limit = min(abs(math.log(last / value)) if last else math.inf, 6 * first + 12, 200)

        def at(distance: float) -> tuple[float, float]:
            return value * math.exp(outward * distance), value * outward * distance

        found = self._crossing(at, min(first, 2), limit, rise)
        return last if found is None else found

    def _keeps_its_sign(self, rise: float) -> bool:
        low, high = (each[self._index] for each in self._adjustable.limits)
        return not low <= 0 <= high or self._refit(self._point, 0, -self._value, rise)[1] > 1

    def _crossing(
        self, at: Callable[[float], tuple[float, float]], distance: float, limit: float, rise: float
    ) -> float | None:
        """`at` gives a distance's value, and its change to first order. None if there is none."""
        start, (inner, below), (outer, above) = self._point, (0.0, 0.0), (math.inf, math.inf)
        precision = self._effort.precision
        for done in range(REFITS):
            value, change = at(distance := min(distance, limit))
            point, share = self._refit(start, value, change - at(inner)[1], rise)
            if abs(share - 1) < precision or outer - inner < precision * inner:
                return value
            if share > 1:
                outer, above = distance, share
            elif distance == limit:
                return None
            else:
                start, inner, below = point, distance, share
            if math.isinf(outer):  # The root of the rise is nearly linear in the distance.
                distance *= max(1 / max(share, 0.25), 1 + done**2 / 2)
            else:
                part = (
                    (1 - below) / (above - below)
                    if (done < 3 or done % 2) and above < math.inf
                    else 0.5
                )
                distance = inner + (outer - inner) * max(part, 0.02)
        return at(outer)[0] if outer < math.inf else None

    def _refit(
        self, start: Floats, value: float, change: float, rise: float
    ) -> tuple[Floats, float]:
        adjustable = self._adjustable
        guesses = np.array([start + change * self._along, start]).clip(*adjustable.limits)
        guesses[:, self._index] = value
        best, held = (
            guesses[[adjustable.deviances(guesses).argmin()]],
            [adjustable.names[self._index]],
        )
        (point,), (loss,), _ = adjustable.fit(
            best, self._effort.steps, held, negligible=self._effort.precision * rise / 4
        )
        self.lowest = min(self.lowest, loss)
        return point, self._share(loss, rise)

    def _share(self, deviance: float, rise: float) -> float:
        return math.sqrt(max(deviance - self._least, 0) / rise)
