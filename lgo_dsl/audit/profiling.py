"""The values of one number at which a refit of all the others is worse by a given deviance."""

import math
from collections.abc import Callable

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.adjusting import Adjustable

FAR = 1e3  # times the parabola's reach, beyond which the rows are taken to set no limit
PRECISION = 2e-3  # of an end's distance from the estimate
REFITS, STEPS = 25, 50


class ProfileLikelihood:
    """`along` holds how all numbers follow a unit change in this one, to first order."""

    def __init__(
        self, adjustable: Adjustable, point: Floats, index: int, along: Floats, least: float
    ) -> None:
        self._adjustable, self._point, self._index = adjustable, point, index
        self._along, self._least, self._value = along, least, float(point[index])
        self.lowest = least  # the least deviance that any refit has had

    def parabolic_end(self, reach: float, rise: float, slack: float) -> float | None:
        """With no refit, if the deviance rises as its parabola does, to within `slack`."""
        guess, (low, high) = self._point + reach * self._along, self._adjustable.limits
        share = self._share(float(self._adjustable.deviances(guess[None])[0]), rise)
        is_near = abs(share - 1) < slack and ((low < guess) & (guess < high)).all()
        return self._value + reach / share if is_near else None

    def end(self, reach: float, rise: float) -> float:
        """On the side of `reach`, which is where a parabola would put it. It may be infinite."""
        value, side = self._value, math.copysign(1, reach)
        bound = float(self._adjustable.limits[side > 0][self._index])
        if abs(reach) > 0.2 * abs(value) > 0 and self._keeps_its_sign(rise):
            # Such an interval may span decades, as a does in a * exp(b * year).
            outward, first = side * math.copysign(1, value), abs(reach / value)
            limit = abs(math.log(bound / value)) if bound / value > 0 else math.inf
            far, beyond = min(6 * first + 12, 200), side * math.inf if outward > 0 else 0.0
            found = self._crossing(
                lambda d: (value * math.exp(outward * d), value * outward * d),
                min(first, 2),
                min(limit, far),
                rise,
            )
        else:
            limit, far, beyond = abs(bound - value), FAR * abs(reach), side * math.inf
            found = self._crossing(
                lambda d: (value + side * d, side * d), abs(reach), min(limit, far), rise
            )
        return (
            found
            if found is not None
            else bound
            if math.isfinite(bound) and (limit <= far or math.isinf(beyond))
            else beyond
        )

    def _keeps_its_sign(self, rise: float) -> bool:
        low, high = (each[self._index] for each in self._adjustable.limits)
        return not low <= 0 <= high or self._refit(self._point, 0, -self._value, rise)[1] > 1

    def _crossing(
        self, at: Callable[[float], tuple[float, float]], distance: float, limit: float, rise: float
    ) -> float | None:
        """`at` gives a distance's value, and its change to first order. None if there is none."""
        start, (inner, below), (outer, above) = self._point, (0.0, 0.0), (math.inf, math.inf)
        for done in range(REFITS):
            value, change = at(distance := min(distance, limit))
            point, share = self._refit(start, value, change - at(inner)[1], rise)
            if abs(share - 1) < PRECISION or outer - inner < PRECISION * inner:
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
                part = (1 - below) / (above - below) if done % 4 < 3 and above < math.inf else 0.5
                distance = inner + (outer - inner) * max(part, 0.02)
        return at(outer)[0] if outer < math.inf else None

    def _refit(
        self, start: Floats, value: float, change: float, rise: float
    ) -> tuple[Floats, float]:
        adjustable = self._adjustable
        guesses = np.array([start + change * self._along, start]).clip(*adjustable.limits)
        guesses[:, self._index] = value
        guesses = guesses[np.argsort(adjustable.deviances(guesses), kind="stable")]
        held = [adjustable.names[self._index]]
        points, losses, _ = adjustable.fit(guesses, STEPS, held, negligible=1e-4 * rise)
        self.lowest = min(self.lowest, losses.min())
        return points[losses.argmin()], self._share(float(losses.min()), rise)

    def _share(self, deviance: float, rise: float) -> float:
        return math.sqrt(max(deviance - self._least, 0) / rise)
