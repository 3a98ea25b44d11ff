"""A reference: the best prediction that a stack of cheap, flexible fits can make of noisy rows.

No reader could use it, but the short equation nearest to it is steadier and more accurate than one
chosen on the noisy target (projection: Piironen, Paasiniemi and Vehtari 2020).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Problem
from lgo_dsl.select.smoothers import Smoothed, additive_models, forest

FEWEST_ROWS = 50  # Fewer cannot tell the members' weights.
MOST_ROWS = 10_000  # More choose a form well enough by themselves.
EQUAL_SHARES = 3.0  # the precision of the prior on each weight
DECADES = 100  # A target of so wide a range is ruled by one law, which smoothers only blur.
LEADS = 0.85  # the weight from which the best equation needs no help


@dataclass(frozen=True)
class Reference:
    family: Family  # whose target is the reference's mean on each row
    eta: Floats
    dispersion: float  # of the real rows about it, held out

    def chi_squared(self, eta: Floats) -> float:
        """How much worse these values should predict as many new rows."""
        return (self.family.deviance(eta) - self.family.deviance(self.eta)) / self.dispersion


class Leader(NamedTuple):
    """The best equation so far."""

    eta: Floats
    leverages: Floats  # with a share of the degrees of freedom that finding its form took


def has_use_for_reference(problem: Problem) -> bool:
    """Leaving out a row tells little where rows are worth less than one, as within groups."""
    enough = problem.rows >= FEWEST_ROWS and problem.family.count >= 0.8 * problem.rows
    low, high = np.quantile(np.abs(problem.target), (0.05, 0.95))
    spans_decades = not problem.family.is_least_squares and 0 < DECADES * low < high
    is_of_the_mean = not problem.family.is_loss  # as the reference's members are
    return is_of_the_mean and enough and not spans_decades and problem.family.count <= MOST_ROWS


def reference_for(problem: Problem, leader: Leader) -> Reference | None:
    """None where the leader is the best prediction."""
    family = problem.family
    is_relative = not family.link and not family.is_least_squares
    if is_relative:  # A prediction is scored by its absolute errors.
        family = Gaussian(family.target, family.weights)
    problem = replace(problem, family=family)
    own = Smoothed.of(family, leader.eta, leader.leverages)
    members = [own, *additive_models(problem), forest(problem)]
    shift, weights = _stack(family, np.array([each.held_out for each in members]))
    if weights[0] >= LEADS * weights.sum():
        return None
    eta, held_out = (shift + weights @ np.array(each) for each in zip(*members, strict=True))
    if not family.link:
        eta = eta.clip(family.target.min(), family.target.max())
    dispersion = family.dispersion(family.deviance(held_out))
    if is_relative:  # The largest rows have the most say in a fit, and the most noise.
        dispersion = float(
            np.average((family.target - held_out) ** 2, weights=family.weights * np.abs(eta))
        )
    return Reference(family.expecting(eta), eta, dispersion)


def _stack(family: Family, held_out: Floats) -> tuple[float, Floats]:
    """An intercept, and weights from 0 up. A faint prior draws them toward equal shares."""
    count, eta = len(held_out), held_out.mean(axis=0)
    for _ in range(1 if family.is_least_squares else 4):
        weights, residual = family.working(eta)
        rows = np.vstack([held_out, eta + residual])
        centres = np.average(rows, axis=1, weights=weights)
        rows = (rows - centres[:, None]) * np.sqrt(
            weights / family.dispersion(family.deviance(eta))
        )
        prior = np.sqrt(EQUAL_SHARES) * np.c_[np.eye(count), np.full(count, 1 / count)]
        system = np.vstack([rows.T, prior])
        shares = nnls(system[:, :-1], system[:, -1])[0]
        shift = float(centres[-1] - shares @ centres[:-1])
        eta = shift + shares @ held_out
    return shift, shares
