"""Several equations fitted as one: a category's, or those of targets that share params."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.minimise import NormalEquations, minimise
from lgo_dsl.fit.system import System

RUNS_AWAY = 8.0  # log-odds


class JointFamily(Protocol):
    """Of values (equations, rows), whose slopes are (equations, numbers, rows)."""

    def deviance(self, eta: Floats) -> float: ...
    def gradient(self, eta: Floats) -> Floats: ...
    def information(self, eta: Floats, slopes: Floats) -> Floats: ...


class Independent(NamedTuple):
    """Targets whose errors are independent, each with its own dispersion."""

    families: Sequence[Family]
    dispersions: Sequence[float]

    def deviance(self, eta: Floats) -> float:
        return sum(f.deviance(e) / d for f, d, e in zip(*self, eta, strict=True))

    def gradient(self, eta: Floats) -> Floats:
        return np.array([f.gradient(e) / d for f, d, e in zip(*self, eta, strict=True)])

    def information(self, eta: Floats, slopes: Floats) -> Floats:
        parts = zip(*self, eta, slopes, strict=True)
        return np.sum([f.information(e, s) / d for f, d, e, s in parts], axis=0)


class Joint:
    """A point holds every equation's numbers. If they `share`, those of one name are one."""

    def __init__(self, adjustables: Sequence[Adjustable], share: bool) -> None:
        self._parts, keys = adjustables, dict[object, int]()
        self.places = [
            [keys.setdefault(name if share else (index, name), len(keys)) for name in part.names]
            for index, part in enumerate(adjustables)
        ]
        self.size = len(keys)

    @property
    def start(self) -> Floats:
        return self.gathered([each.start for each in self._parts])

    def gathered(self, points: Sequence[Any]) -> Floats:
        """One point from each equation's. Of a shared number, the last one's value counts."""
        whole = np.zeros(self.size)
        for places, point in zip(self.places, points, strict=True):
            whole[places] = point
        return whole

    def systems(self, point: Floats) -> list[System]:
        return [p.system.at(point[at]) for p, at in zip(self._parts, self.places, strict=True)]

    def values(self, point: Floats) -> Floats:
        return np.array(
            [p.values(point[at]) for p, at in zip(self._parts, self.places, strict=True)]
        )

    def slopes(self, point: Floats) -> Floats:
        slopes = np.zeros((len(self._parts), self.size, self._parts[0].curve.rows))
        for own, part, places in zip(slopes, self._parts, self.places, strict=True):
            own[places] = part.slopes(point[places])
        return slopes

    @np.errstate(all="ignore")
    def fit(self, likelihood: JointFamily, start: Floats) -> Floats:
        def measure(points: Floats, _: object) -> NormalEquations:
            eta, slopes = self.values(points[0]), self.slopes(points[0])
            gradient = np.einsum("knr,kr->n", slopes, likelihood.gradient(eta))
            curvature = likelihood.information(eta, slopes)
            return NormalEquations(
                np.array([likelihood.deviance(eta)]), gradient[None], curvature[None]
            )

        low, high = (self.gathered([part.limits[side] for part in self._parts]) for side in (0, 1))
        positive = self.gathered([part.system.positive for part in self._parts]) > 0
        found = minimise(
            measure, start[None], 200, low=low, high=high, positive=positive, tolerance=1e-14
        )
        return np.asarray(found.points[0])

    def independent(self, point: Floats) -> Independent:
        """With each target's dispersion estimated about this point."""
        families, numbers = [part.family for part in self._parts], self.size / len(self._parts)
        pairs = zip(families, self.values(point), strict=True)
        return Independent(
            families, [f.dispersion(f.deviance(e) + f.rounding_error, numbers) for f, e in pairs]
        )

    @np.errstate(all="ignore")
    def fit_independent(self) -> Floats:
        """From each equation's own values of the shared numbers in turn."""
        fits = []
        for part, places in zip(self._parts, self.places, strict=True):
            point = self.start
            point[places] = part.start
            for _ in range(8):
                point = self.fit(self.independent(point), point)
            fits.append(point)

        def misfit(point: Floats) -> float:
            pairs = zip(self._parts, self.values(point), strict=True)
            return sum(
                p.family.chi_squared(p.family.deviance(e), p.family.null_deviance) for p, e in pairs
            )

        return min(fits, key=misfit)


def likeliest_of(joint: Joint, family: Family, penalised: Floats) -> tuple[Floats, Family]:
    """The plain maximum of the likelihood, unless only the family's faint prior keeps it finite."""
    point = joint.fit(family.unpenalised, penalised)
    if np.abs(joint.values(point) - joint.values(penalised)).max(initial=0) < RUNS_AWAY:
        return point, family.unpenalised
    return penalised, family


def clustered(
    covariance: Floats, scores: Floats, groups: NDArray[Any] | None
) -> tuple[Floats, float]:
    """The sandwich estimate from each row's `scores`, and its degrees of freedom."""
    if groups is not None:
        places = np.unique(groups, return_inverse=True)[1]
        scores = np.array([np.bincount(places, each) for each in scores])
    count, effects = scores.shape[1], np.nan_to_num(covariance) @ scores
    return 0 * covariance + effects @ effects.T * count / max(count - 1, 1), count - 1


def covariance_of(information: Floats) -> Floats:
    """NaN for a number that others can make up for, or that moves nothing."""
    information = np.nan_to_num(information, posinf=0, neginf=0)
    scale = np.where(information.diagonal() > 0, information.diagonal().clip(1e-300) ** -0.5, 0)
    sizes, axes = np.linalg.eigh(information * scale * scale[:, None])
    kept = sizes > 1e-12
    root = scale[:, None] * axes[:, kept] / np.sqrt(sizes[kept])
    root[np.linalg.norm(axes[:, ~kept], axis=1) > 1e-4] = np.nan
    return root @ root.T
