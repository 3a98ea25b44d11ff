"""Requirements as a penalty on a system's numbers, beside the trajectories' chi-squared."""

from collections.abc import Sequence

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.constrained import NEW_PROBES, SLACK
from lgo_dsl.fit.curve import Curve
from lgo_dsl.fit.minimise import NormalEquations
from lgo_dsl.fit.requirements import Constraint
from lgo_dsl.fit.system import System


class Requirements:
    """`constraints` has those of each equation. Their probes grow by each breach that is found."""

    def __init__(self, system: System, constraints: Sequence[Sequence[Constraint]]) -> None:
        self._system = system
        self._probes = {(at, c): c.probes for at, own in enumerate(constraints) for c in own}

    def are_met(self, point: Floats) -> bool:
        equations, are_met = self._system.at(point).equations, True
        for (at, constraint), known in self._probes.items():
            if new := constraint.breaches(equations[at]):
                worst = new.take(np.arange(new.count)[:NEW_PROBES])
                self._probes[at, constraint], are_met = known.joined(worst), False
        return are_met

    @np.errstate(all="ignore")
    def penalty(self, weight: float, point: Floats) -> NormalEquations:
        """The mean square of each requirement's shortfalls."""
        names, count = self._system.names, len(point)
        loss, gradient, curvature = np.zeros(()), np.zeros(count), np.zeros((count, count))
        for (at, constraint), probes in self._probes.items():
            lowered = constraint.domain.lowered(self._system.equations[at], constraint.domain.unit)
            curve = Curve.of(lowered, names, probes.columns, 2 * probes.count)
            values, slopes = curve.slopes(point, names)
            margins, by_value = constraint.margins(probes, values)
            short = (0 if constraint.is_equality else SLACK) - margins
            counts, each = constraint.is_equality | ~(short <= 0), weight / max(probes.count, 1)
            slopes = (slopes.reshape(count, 2, probes.count) * by_value).sum(axis=1)[:, counts]
            loss += each * short[counts] @ short[counts]
            gradient += each * slopes @ short[counts]
            curvature += each * slopes @ slopes.T
        return NormalEquations(loss, gradient, curvature)
