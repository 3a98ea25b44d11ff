"""A fitted system of rates. Its scores are those of its trajectories against the states' rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from lgo_dsl.audit.stability import incidences
from lgo_dsl.audit.wald import Estimate, propagated
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.data.trajectories import trajectories_of
from lgo_dsl.dynamics.fitting import HELD, SystemFit, SystemFitter
from lgo_dsl.dynamics.smoothing import Smooth
from lgo_dsl.dynamics.trajectories import Trajectories
from lgo_dsl.errors import Notice, fault
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import learned_in
from lgo_dsl.families.gaussian import Gaussian, KnownErrors
from lgo_dsl.families.kinds import Scores, score
from lgo_dsl.fit.joint import covariance_of
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import System
from lgo_dsl.result.records import Equation, Run
from lgo_dsl.select.noise import Errors
from lgo_dsl.workflow.assessing.evidence import profile_on
from lgo_dsl.workflow.assessing.joint_errors import joint_cautions, with_joint_errors
from lgo_dsl.workflow.assessing.members import Members
from lgo_dsl.workflow.running.systems import Member

PERSISTENT = 0.4  # the correlation of neighbouring residuals, from which errors are half too small


class Rates(Members):
    def scores(self, equations: Sequence[Equation], rows: Dataset) -> list[Scores | None]:
        """A held-out trajectory has its start fitted. Held-out rows of a fitted one add nothing."""
        given = trajectories_of(self.spec, rows)
        if rows is self.rows:
            states = self._fitter.unbroken(self._system, self._fit)
        elif rows.groups is None:
            both, order = self._fitter.rows.with_times_of(given)
            states = self._states_on(both)[order]
        else:
            states = self._states_on(given)
        return [
            score(Gaussian(observed[seen], given.weights[seen]), fitted[seen])
            for observed, fitted, seen in zip(
                given.observed.T, states.T, given.is_seen.T, strict=True
            )
        ]

    def delivered(self, runs: Sequence[Run]) -> tuple[Equation, ...]:
        system, equations = self._system, list(self.described())
        bound = {
            name for name, is_held in zip(system.names, self._is_bound, strict=True) if is_held
        }
        for at, each in enumerate(equations):
            params = (replace(p, flag="bound") if p.name in bound else p for p in each.params)
            equations[at] = replace(each, params=tuple(params), form=system.equations[at])
        places = [[system.names.index(param.name) for param in each.params] for each in equations]
        equations = with_joint_errors(equations, places, self._estimate, self.model.formula)
        self._warn([*joint_cautions(equations), *self._doubts()])
        found = ([run.equations[at] for run in runs] for at in range(len(equations)))
        return tuple(map(self._with_gates_placed, equations, found))

    def _posed(self) -> list[tuple[Member, Problem]]:
        """On the fitted states, with errors that leave each rate as uncertain as it is."""
        system, rows, posed = self._system, self._fitter.rows, []
        states = dict(zip(rows.variables.states, self._fit.solution.states.T, strict=True))
        columns, count = rows.variables.with_lets({**rows.columns, **states}), len(rows.times)
        sides = rows.variables.right_sides(system.equations)
        covariance, blank = np.nan_to_num(self._estimate.covariance), np.zeros(count)
        for at, (part, problem) in enumerate(super()._posed()):
            rates, variances = (
                x + blank for x in propagated(sides[at], columns, system.names, covariance)
            )
            variances = (variances + variances.mean()) / 2 + (1e-9 * (rates.std() or 1)) ** 2
            numbers = max(len(learned_in(system.equations[at])), 1)
            family = KnownErrors(rates, blank + 1, numbers / count / variances)
            own = {name: columns[name] for name in problem.columns}
            posed.append((part, replace(problem, columns=own, family=family)))
        return posed

    def _finished(self, equations: Sequence[Equation]) -> tuple[Equation, ...]:
        pairs = zip(super()._finished(equations), self._errors, strict=True)
        return tuple(replace(each, errors=errors) for each, errors in pairs)

    def _with_gates_placed(self, equation: Equation, runs: Sequence[Equation]) -> Equation:
        """A threshold's interval is that of its number."""
        profile = profile_on([equation.gates], self.rows, {})
        shares = incidences(equation.gates, [each.gates for each in runs], profile)
        intervals = {f"{param.value:.9g}": param.interval for param in equation.params}
        gates = (
            replace(gate, incidence=share, interval=intervals.get(f"{gate.threshold:.9g}"))  # type: ignore[arg-type]
            for gate, share in zip(equation.gates, shares, strict=True)
        )
        return replace(equation, gates=tuple(gates))

    def _doubts(self) -> list[Notice]:
        if self._fit.slack:
            message = "no unbroken trajectory follows the rows, so the numbers were fitted to short"
            return [Notice("fit", f"{message} stretches, and a long simulation will stray")]
        if not (names := self._fitter.straying(self._fit, PERSISTENT)):
            return []
        message = (
            f"the residuals of {', '.join(map(repr, names))} keep their sign from row to row: the "
            "system misses something, and its numbers are less certain than their errors say"
        )
        return [Notice("fit", message)]

    @cached_property
    def _system(self) -> System:
        declared = self.model.formula.system.parameters if self.model.formula else ()
        return System.of_several([each.best for each in self.outcomes], declared)

    @cached_property
    def _errors(self) -> list[Errors]:
        return ["relative" if each.noise.relative else "constant" for each in self.outcomes]

    @cached_property
    def _fitter(self) -> SystemFitter:
        errors = [each.errors for each in self.spec.targets]
        return SystemFitter(Smooth(trajectories_of(self.spec, self.rows), errors))

    @cached_property
    def _fit(self) -> SystemFit:
        """The states and the rows' variances, which an outcome does not keep."""
        if (fit := self._fitter.fit(self._system, HELD)) is None:
            raise fault(self.model.place, "the fitted system cannot be integrated from row to row")
        return self._fitter.settled(fit, [each.errors for each in self.spec.targets], 0)

    @cached_property
    def _is_bound(self) -> np.ndarray:
        low, high = (np.isclose(self._system.point, x, 1e-12, 0) for x in self._system.limits)
        return np.asarray(low | high)

    @cached_property
    def _estimate(self) -> Estimate:
        point, free = self._system.point, np.ix_(~self._is_bound, ~self._is_bound)
        covariance = np.zeros((len(point), len(point)))
        covariance[free] = covariance_of(self._fit.solution.curvature[free])
        return Estimate(point, covariance, np.full(len(point), self._fitter.freedom(self._fit)))

    def _states_on(self, rows: Trajectories) -> Floats:
        fitter = SystemFitter(Smooth(rows, self._errors))
        return fitter.unbroken(self._system, fitter.fit(self._system, HELD))
