"""The search for a formula's best minimum: many starts, and then one component at a time."""

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.starts import Starts
from lgo_dsl.fit.structure import components_of

DRAWS = 96  # in each round, for each non-linear number
MOST_VALUES = 400_000  # draws times rows, in each round
RACED = 0.2  # the share of the draws that take any step
FINALISTS = 8
STEPS = 60
SAME = 1e-6  # a chi-squared within which two fits are equally good


class Explorer:
    """`whole` has every row, from which starts are drawn, and `some` those that are fitted."""

    def __init__(self, whole: Adjustable, some: Adjustable, problem: Problem) -> None:
        self._whole, self._some, self._problem = whole, some, problem
        self._starts = Starts(whole, problem)
        self._components = components_of(whole.curve.expression, whole.nonlinear)
        self._count = min(DRAWS * len(whole.nonlinear), MOST_VALUES // some.curve.rows) or 1

    def finalists(self) -> Floats:
        """From the best down. The user's starts take no part, so that they can do no harm."""
        family, plain = self._some.family, self._residual(None)
        points, losses = self._race([self._starts.draw(self._count, plain)])
        patience = idle = min(len(self._whole.nonlinear) - 1, 1 + len(self._components), 4)
        for _ in range(4 + 3 * len(self._components)):
            if idle <= 0 or losses[0] <= family.rounding_error or self._problem.out_of_time:
                break
            new, new_losses = self._race(self._about(points[0]), points[0])
            gain = family.chi_squared(losses[0], new_losses[0])
            idle = idle - 1 if not gain > 0.01 else patience
            points, losses = self._best(np.r_[points, new], np.r_[losses, new_losses])
        return points

    def hinted(self) -> Floats:
        """The finalists from the user's starts, with draws for the numbers that have none."""
        hints = self._whole.start
        if np.isnan(hints).all():
            return np.empty((0, len(hints)))
        is_whole = not np.isnan(hints[np.isin(self._whole.names, self._whole.nonlinear)]).any()
        count = 1 if is_whole else self._count
        draws = self._starts.draw(count, self._residual(None), hints)
        return self._race([draws], draws[0] if is_whole else None, aliased=True)[0][:2]

    def _about(self, best: Floats) -> list[Floats]:
        """Draws of one component, on what the best fit leaves, beside draws of everything."""
        starts, residual = self._starts, self._residual(best)
        count = max(self._count // (len(self._components) + 1), 16)
        kept = (
            np.where(np.isin(self._whole.names, each), np.nan, best) for each in self._components
        )
        anew = starts.draw(max(count, self._count // 2), self._residual(None))
        return [anew, *(starts.draw(count, residual, each) for each in kept)]

    def _race(
        self, heats: list[Floats], best: Floats | None = None, aliased: bool = False
    ) -> tuple[Floats, Floats]:
        """The best of each heat take a few steps, and ever fewer of them take more."""
        entrants = []
        for draws in heats:
            points, losses = self._some.projected(draws if best is None else np.r_[[best], draws])
            points, losses = points[-len(draws) :], losses[-len(draws) :]
            entrants.append(
                points[np.argsort(losses, kind="stable")[: 1 + int(RACED * len(draws))]]
            )
        points = np.concatenate(entrants if best is None else [[best], *entrants])
        least = FINALISTS / len(points)
        shares = [max(0.5 ** (step // 4), least) for step in range(STEPS)]
        points, losses, _ = self._some.fit(points, STEPS, tolerance=1e-7, survivors=shares)
        for wave in () if aliased else self._starts.waves:  # A faster wave only mimics a slower.
            losses[wave.cycles(points) > 1.01 * wave.most_cycles + 1] = np.inf
        return self._best(points, losses)

    @staticmethod
    def _best(points: Floats, losses: Floats) -> tuple[Floats, Floats]:
        order = np.argsort(losses, kind="stable")[:FINALISTS]
        return points[order], losses[order]

    @np.errstate(all="ignore")
    def _residual(self, point: Floats | None) -> Floats:
        """Each row's, signed and weighted, from a point or else from a constant."""
        family = self._whole.family
        plain = np.full(len(family.target), family.baseline)
        weights, residual = family.working(plain if point is None else self._whole.values(point))
        scaled = np.nan_to_num(np.sqrt(weights) * residual, posinf=0, neginf=0)
        return np.asarray(scaled / (np.abs(scaled).max() or 1))
