"""The standard errors and 95% intervals of an equation's numbers, or why there are none."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from lgo_dsl.audit.cohort import Cohort
from lgo_dsl.audit.intervals import REGULAR, Interval
from lgo_dsl.audit.params import Covariance, FittedParam, Flag, cautions
from lgo_dsl.audit.profiling import FOR_A_FORMULA, FOR_A_SEARCH, ProfileLikelihood
from lgo_dsl.audit.variance import variance_of
from lgo_dsl.audit.wald import Estimate, as_record, with_errors, within_bounds
from lgo_dsl.errors import Notice
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Call, Role, learned_in, walk
from lgo_dsl.fit.information import Information
from lgo_dsl.fit.intercepts import with_shift
from lgo_dsl.fit.refit import likeliest
from lgo_dsl.fit.system import System
from lgo_dsl.fit.waves import phases_of

QUADRATIC_ROWS = 100_000  # above which the profile of a smooth number is taken to be a parabola


class Estimates(NamedTuple):
    params: tuple[FittedParam, ...]
    covariance: Covariance
    notices: list[Notice]


class Uncertainty:
    """About the maximum of the likelihood, from which a search's shrunken values may differ."""

    @np.errstate(all="ignore")
    def __init__(self, system: System, cohort: Cohort, is_formula: bool) -> None:
        self._own = len(system.names)  # A shift that is lent to the equation comes after those.
        system = with_shift(system) if cohort.family.has_intercepts else system
        self._system, self._is_formula = system, is_formula
        best = likeliest(cohort.adjustable(system), 50 if cohort.rows <= QUADRATIC_ROWS else 8)
        self._point, self._divergent = best.point, best.divergent
        self.cohort = cohort = replace(cohort, family=best.family)
        self._adjustable = adjustable = cohort.adjustable(system)
        (low, high), names = system.limits, np.array(system.names)
        eta = adjustable.values(best.point)
        self._least, self._is_separated = best.family.deviance(eta), best.family.is_separated(eta)
        self._at_bound = names[(best.point <= low) | (best.point >= high)].tolist()
        self._information = Information(adjustable, best.point, self._at_bound)
        calls = (node for node in walk(adjustable.curve.expression) if isinstance(node, Call))
        compared = {n.name for c in calls if c.operator in op.COMPARISONS for n in learned_in(c)}
        self._steps = [name for name in names[~self._information.moves] if name in compared]
        self._phases = phases_of(adjustable.curve)
        numbers = self._information.rank + len(self._steps)
        self.dispersion = best.family.dispersion(self._least, numbers)
        self._variance = variance_of(self._information, cohort, eta, numbers)
        self._failure = self._failure_of(numbers)

    @cached_property
    @np.errstate(all="ignore")
    def estimate(self) -> Estimate:
        """Of the equation's numbers, and then of the family's intercepts."""
        family, root, freedom = (
            self.cohort.family,
            self._variance.root[: self._own],
            self._variance.freedom,
        )
        point, covariance = self._point[: self._own], root @ root.T
        if not family.has_intercepts:
            return Estimate(point, covariance, freedom)
        eta, slopes = self._adjustable.values(self._point), self._adjustable.slopes(self._point)
        own, follows = family.intercept_errors(eta, slopes[: self._own])
        whole = np.vstack([np.eye(self._own), follows])
        covariance = whole @ covariance @ whole.T
        covariance[self._own :, self._own :] += own
        intercepts = np.array(family.intercepts) + self._point[-1]
        freedom = np.r_[freedom[: self._own], np.full(len(own), freedom[-1])]
        return Estimate(np.r_[point, intercepts], covariance, freedom)

    @np.errstate(all="ignore")
    def departures(self) -> Floats:
        """For each of the equation's numbers, the p of the test of the family's assumption."""
        if not self.cohort.family.assumption:
            return np.ones(self._own)
        eta, slopes = self._adjustable.values(self._point), self._adjustable.slopes(self._point)
        return self.cohort.family.departures(eta, slopes[: self._own])

    @property
    def is_sandwich(self) -> bool:
        return self._variance.is_sandwich

    @np.errstate(all="ignore")
    def interval(self, name: str | None, critical: float = REGULAR) -> Interval | None:
        """By profile likelihood. An end is infinite where the rows set no limit."""
        index, information = self._system.names.index(name or ""), self._information
        own, value = information.errors[index], float(self._system.point[index])
        if self._failure or information.redundant[index] or not own > 0:
            return None
        # So a linear fit has Student's interval, and a sandwich's where that is used.
        width = scipy.special.stdtrit(self._variance.freedom[index], 0.975) * math.sqrt(
            critical / REGULAR
        )
        reach = float(width * self._variance.errors[index])
        along = information.root @ (information.root[index] / own) / own
        effort = FOR_A_FORMULA if self._is_formula else FOR_A_SEARCH
        profile = ProfileLikelihood(self._adjustable, self._point, index, along, effort)
        low, high = (
            self._end(profile, index, side * reach, (reach / own) ** 2) for side in (-1, 1)
        )
        if self._is_formula and self._is_a_gain(self._least - profile.lowest):
            self._failure = "a better fit lies near the one that was found"
        return min(low, value), max(high, value)

    def estimates(
        self, params: Sequence[FittedParam], cuts: Mapping[str, Interval], pooled: Estimate | None
    ) -> Estimates:
        """`cuts` has the thresholds' intervals. That of a step comes with no standard error.

        An estimate that is `pooled` over imputations takes the place of this one's.
        """
        params, intercepts = params[: self._own], params[self._own :]
        intervals = [cuts.get(each.name) or self.interval(each.name) for each in params]
        done = [self._estimate(*each) for each in enumerate(zip(params, intervals, strict=True))]
        _, matrix, _ = estimate = pooled or self.estimate
        plain = with_errors([*done, *intercepts], estimate)
        if pooled:
            pairs = zip(done, plain, strict=False)
            done = [old if old.error is None or old.name in cuts else new for old, new in pairs]
            done = [within_bounds(each, self._system.parameters) for each in done]
        done += plain[self._own :]
        known = np.array([each.error is not None for each in done])
        matrix = np.where(np.outer(known, known), matrix, np.nan)
        redundant = [p.name for p, x in zip(params, self._information.redundant, strict=False) if x]
        has_classes = self.cohort.family.events is not None
        notices = list(cautions(done, () if self._failure else redundant, has_classes))
        if self._failure:
            notices.append(Notice("fit", f"{self._failure}, so no interval is given"))
        notices = [each for each in notices if self._is_formula or each.code == "separation"]
        return Estimates(tuple(done), as_record(matrix), notices)

    def _estimate(self, index: int, found: tuple[FittedParam, Interval | None]) -> FittedParam:
        param, interval = found
        ends = (None, None) if self._failure or not interval else tuple(map(_finite, interval))
        flag: Flag | None = None
        if param.name in self._at_bound:
            flag = "bound"
        elif self._failure:
            flag = "fit"
        elif param.name in self._divergent:
            flag = "separation"
        elif None in ends and param.name not in self._steps:
            flag = "unidentified"
        has_error = not flag and param.name not in self._steps
        error = _finite(self._variance.errors[index]) if has_error else None
        shown = None if ends == (None, None) else (ends[0], ends[1])
        return replace(param, error=error, interval=shown, flag=flag)

    def _end(self, profile: ProfileLikelihood, index: int, reach: float, rise: float) -> float:
        name = self._system.names[index]
        centre = float(self._point[index])
        low, high = (float(each[index]) for each in self._system.limits)
        if name in self._divergent and self._divergent[name] * reach >= 0:
            return high if reach > 0 else low
        is_exact = rise <= self.cohort.family.rounding_error
        # A refit of a phase that is known to less than a turn would leap to another turn.
        phase = self._phases.get(name)
        is_wide = phase is not None and abs(reach) > phase.turn(self._point) / 2
        # A search has tens of numbers, whose profiles would cost more than finding them did.
        # A profile would hold a family's intercepts fixed, and so be too narrow.
        is_searched = not self._is_formula or self.cohort.family.has_intercepts
        is_searched &= self._system.parameters[index].role is not Role.THR
        is_parabola = is_searched or self.cohort.rows > QUADRATIC_ROWS
        if is_exact or is_wide or (is_parabola and name not in self._divergent):
            return min(max(centre + reach, low), high)
        end = profile.end(reach, rise)
        # Where no row is wrong, any multiple of a good fit is one too.
        is_open = name in self._divergent and self._is_separated and end * reach > 0
        return (high if reach > 0 else low) if is_open else end

    def _failure_of(self, numbers: int) -> str | None:
        family = self.cohort.family
        if not family.has_known_dispersion and family.count - numbers < 1:
            return "the fit has as many numbers as rows, which leaves none to measure the noise"
        if self._is_a_gain(self._information.gain):
            return "the fit did not converge (an input far from 0 may need a constant subtracted)"
        if self._is_formula and self._is_a_gain(self._least - family.null_deviance):
            return "the formula fits the rows worse than a constant does"
        return None

    def _is_a_gain(self, deviance: float) -> bool:
        family = self.cohort.family
        least = REGULAR * self.dispersion + 1e-12 * family.null_deviance + family.rounding_error
        return not deviance <= least


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
