"""A reference: the best prediction that a stack of cheap, flexible fits can make of noisy rows.

No reader could use it, but the short equation nearest to it is steadier and more accurate than one
chosen on the noisy target (projection: Piironen, Paasiniemi and Vehtari 2020).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Expression
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Problem
from lgo_dsl.select.neighbours import with_drawn_rows
from lgo_dsl.select.smoothers import Smoothed, additive_models, forest

FEWEST_ROWS = 15
MOST_ROWS = 10_000  # More choose a form well enough by themselves.
# The precisions of the priors on each weight and on their sum; the ridge's shares in the first.
EACH_WEIGHT, ALL_WEIGHTS, RIDGE_SHARES = 20.0, 200.0, 3.0
DECADES = 100  # Over so wide a range, absolute errors are those of a few rows.
OVERSHOOT = 0.25  # of the target's range, by which the leader may pass it


@dataclass(frozen=True)
class Reference:
    problem: Problem  # on real and drawn rows, with the reference's mean as its target
    eta: Floats
    dispersion: float  # of the real rows about it, held out
    real: Problem  # the real rows, with their own target
    leaders_deviance: float  # on those, held out

    def is_rival(self, expression: Expression) -> bool:
        """Whether it fits the real rows as well as the leader should fit new ones."""
        return self.real.family.deviance(self.real.predict(expression)) <= self.leaders_deviance

    def chi_squared(self, expression: Expression) -> float:
        """How much worse it should predict as many new rows as there are real ones."""
        family, eta = self.problem.family, self.problem.predict(expression)
        return (family.deviance(eta) - family.deviance(self.eta)) / self.dispersion


class Leader(NamedTuple):
    """The best equation so far."""

    equation: Expression
    leverages: Floats  # with a share of the degrees of freedom that finding its form took
    lead: float  # the chi-squared by which it must beat the other members, to need no help


def has_use_for_reference(problem: Problem) -> bool:
    """Leaving out a row tells little where rows are worth less than one, as within groups."""
    enough = problem.rows >= FEWEST_ROWS and problem.family.count >= 0.8 * problem.rows
    is_of_the_mean = not problem.family.is_loss  # as the reference's members are
    return is_of_the_mean and enough and problem.family.count <= MOST_ROWS


def reference_for(problem: Problem, leader: Leader) -> Reference | None:
    """None where the leader is the best prediction."""
    family, drawn = problem.family, with_drawn_rows(problem)
    own = drawn.predict(leader.equation)
    if not family.link and not family.is_least_squares:  # The errors are relative.
        low, high = np.quantile(family.target, (0.05, 0.95))
        if 0 < DECADES * low < high:
            return _reference_in_logs(problem, drawn, own, leader)
        # A prediction is scored by its absolute errors, and the small rows are the precise ones.
        # A variance in proportion to the mean serves both, as in quasi-Poisson regression.
        precisions = 1 / np.abs(np.nan_to_num(own, nan=family.baseline).clip(low, high))
        problem, drawn = (
            replace(each, family=Gaussian(each.target, each.family.weights, part))
            for each, part in ((problem, precisions[: problem.rows]), (drawn, precisions))
        )
    if (stack := _stacked(problem.family, drawn, own, leader)) is None:
        return None
    aimed = replace(drawn, family=drawn.family.expecting(stack.eta))
    leaders_deviance = problem.family.deviance(stack.leaders)
    return Reference(aimed, stack.eta, stack.dispersion, problem, leaders_deviance)


def _reference_in_logs(
    problem: Problem, drawn: Problem, own: Floats, leader: Leader
) -> Reference | None:
    real, in_logs = (
        Gaussian(np.log(each.target), each.family.weights) for each in (problem, drawn)
    )
    if (stack := _stacked(real, replace(drawn, family=in_logs), np.log(own), leader)) is None:
        return None
    eta = np.exp(stack.eta + stack.dispersion / 2)
    aimed = replace(drawn, family=drawn.family.expecting(eta))
    leaders_deviance = problem.family.deviance(np.exp(stack.leaders))
    return Reference(aimed, eta, stack.dispersion, problem, leaders_deviance)


class _Stacked(NamedTuple):
    eta: Floats  # on real and drawn rows
    dispersion: float
    leaders: Floats  # the leader's held-out predictions


def _stacked(family: Family, drawn: Problem, own: Floats, leader: Leader) -> _Stacked | None:
    """The family has the real rows. `own` is the leader's prediction, on the drawn ones too."""
    own, real = np.nan_to_num(own, nan=family.baseline), len(family.target)
    own = _within(own, own[:real], 1) if family.link else _within(own, family.target, OVERSHOOT)
    members = [Smoothed.of(family, own, leader.leverages)]
    members += [*additive_models(family, drawn), forest(family, drawn)]
    fitted, held_out = map(np.array, zip(*members, strict=True))
    shares = np.r_[1, RIDGE_SHARES, np.ones(len(members) - 2)]
    shift, weights = _stack(family, held_out[1:], shares[1:])
    rivals = family.deviance(shift + weights @ held_out[1:])
    if family.chi_squared(rivals, family.deviance(held_out[0])) > leader.lead:
        return None
    shift, weights = _stack(family, held_out, shares)
    eta = shift + weights @ fitted
    dispersion = family.dispersion(family.deviance(shift + weights @ held_out))
    return _Stacked(eta if family.link else _within(eta, family.target, 0), dispersion, held_out[0])


def _within(values: Floats, seen: Floats, overshoot: float) -> Floats:
    reach = overshoot * np.ptp(seen)
    return values.clip(seen.min() - reach, seen.max() + reach)


def _stack(family: Family, held_out: Floats, usual: Floats) -> tuple[float, Floats]:
    """An intercept, and weights from 0 up. Priors draw them toward `usual`, and a sum of 1."""
    count, eta = len(held_out), held_out.mean(axis=0)
    prior = np.sqrt(EACH_WEIGHT) * np.c_[np.eye(count), usual / usual.sum()]
    prior = np.vstack([prior, np.full(count + 1, np.sqrt(ALL_WEIGHTS))])
    for _ in range(1 if family.is_least_squares else 4):
        weights, residual = family.working(eta)
        rows = np.vstack([held_out, eta + residual])
        centres = np.average(rows, axis=1, weights=weights)
        rows = (rows - centres[:, None]) * np.sqrt(
            weights / family.dispersion(family.deviance(eta))
        )
        system = np.vstack([rows.T, prior])
        shares = nnls(system[:, :-1], system[:, -1])[0]
        shift = float(centres[-1] - shares @ centres[:-1])
        eta = shift + shares @ held_out
    return shift, shares
