"""The equations of one fitted system, described, scored and given their errors."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.audit.ratios import ratios_of
from lgo_dsl.audit.wald import Estimate
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import Notice
from lgo_dsl.export.latex import equation_latex
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.tree import names_in
from lgo_dsl.families.kinds import Scores, score
from lgo_dsl.fit.joint import Joint, JointFamily, clustered, covariance_of, likeliest_of
from lgo_dsl.fit.problem import Problem
from lgo_dsl.result.records import Equation, Run
from lgo_dsl.spec import Model, Spec
from lgo_dsl.workflow.assessing.equations import describe
from lgo_dsl.workflow.assessing.evidence import deliver
from lgo_dsl.workflow.assessing.imputing import Refit, pooled
from lgo_dsl.workflow.assessing.joint_errors import joint_cautions, with_joint_errors
from lgo_dsl.workflow.assessing.outliers import outlier_notices
from lgo_dsl.workflow.running.posing import problem_of
from lgo_dsl.workflow.running.systems import Member, joint_of, parts_of, values_of
from lgo_dsl.workflow.running.tasks import Outcome


class Members(ABC):
    """`outcomes` has one for each equation, and `rows` are those that they were fitted to."""

    def __init__(self, spec: Spec, model: Model, outcomes: Sequence[Outcome], rows: Dataset):
        self.spec, self.model, self.outcomes, self.rows = spec, model, outcomes, rows
        self.notices: list[Notice] = []

    @abstractmethod
    def scores(self, equations: Sequence[Equation], rows: Dataset) -> list[Scores | None]: ...

    @abstractmethod
    def delivered(self, runs: Sequence[Run]) -> tuple[Equation, ...]:
        """With all that the rows say of them."""

    def described(self) -> tuple[Equation, ...]:
        posed = zip(self.outcomes, self._posed(), strict=True)
        return self._finished([describe(o.best, problem, *p[:2]) for o, (p, problem) in posed])

    def _posed(self) -> list[tuple[Member, Problem]]:
        """Each equation as a model of its own."""
        parts = parts_of(self.spec, self.model, self.rows, [each.best for each in self.outcomes])
        problems = (problem_of(*part, self.model.seeds[0]) for part in parts)
        triples = zip(parts, self.outcomes, problems, strict=True)
        return [(part, outcome.noise.of(problem)) for part, outcome, problem in triples]

    def _finished(self, equations: Sequence[Equation]) -> tuple[Equation, ...]:
        triples = zip(equations, self.outcomes, self.scores(equations, self.rows), strict=True)
        return tuple(replace(e, fit=fit, shrunken=o.shrunken) for e, o, fit in triples)

    def _each_delivered(self, runs: Sequence[Run], is_joint: bool) -> list[Equation]:
        """If `is_joint`, the errors that each has alone are yet to be replaced."""
        equations = []
        for at, (outcome, (part, problem)) in enumerate(
            zip(self.outcomes, self._posed(), strict=True)
        ):
            self.notices += outlier_notices(self.model, outcome.noise, self.rows)
            kept = part.rows.take(outcome.noise.kept(self.rows.rows))
            gates = [run.equations[at].gates for run in runs]
            own = replace(kept, gaps={}) if is_joint else kept
            equation, notices = deliver(outcome, gates, problem, own, *part[:2])
            self._warn([] if is_joint else notices)
            equations.append(equation)
        return equations

    def _joint(self, rows: Dataset) -> Joint:
        equations, noises = [o.best for o in self.outcomes], [o.noise for o in self.outcomes]
        parts = parts_of(self.spec, self.model, rows)
        return joint_of(parts, equations, noises, share=self.model.shares_params)

    def _warn(self, notices: Sequence[Notice]) -> None:
        self.notices += [replace(n, message=f"{self.model.name}: {n.message}") for n in notices]


class Targets(Members):
    """Several measured numbers. Only params that they share tie them together."""

    def scores(self, equations: Sequence[Equation], rows: Dataset) -> list[Scores | None]:
        values = values_of([each.tree for each in equations], self.spec, rows)
        counts = [len(each.params) for each in equations]
        if self.model.shares_params:
            counts = [len({p.name for e in equations for p in e.params}) // len(counts)] * len(
                counts
            )
        return [
            score(rows.of_target(target.name).family, eta, count * (rows is self.rows))
            for target, eta, count in zip(self.spec.targets, values, counts, strict=True)
        ]

    def delivered(self, runs: Sequence[Run]) -> tuple[Equation, ...]:
        equations = self._each_delivered(runs, is_joint := self.model.shares_params)
        if is_joint:
            joint = self._joint(self.rows)
            likelihood, freedom = joint.independent(joint.start), math.inf
            if not all(each.has_known_dispersion for each in likelihood.families):
                freedom = sum(each.count for each in likelihood.families) - joint.size
            estimate = _estimate(joint, joint.start, likelihood, freedom, self.rows)
            equations = with_joint_errors(equations, joint.places, estimate, self.model.formula)
            self._warn(joint_cautions(equations))
        return self._finished(equations)


class Labels(Members):
    """A category's, each against the commonest label."""

    def scores(self, equations: Sequence[Equation], rows: Dataset) -> list[Scores | None]:
        values = values_of([each.tree for each in equations], self.spec, rows)
        return [score(rows.family, values)] * len(equations)

    def delivered(self, runs: Sequence[Run]) -> tuple[Equation, ...]:
        read = [name for each in self.outcomes for name in names_in(each.best)]
        imputed = pooled(self.rows, read, self._refit)
        if imputed and not self.outcomes[0].shrunken:
            pairs = zip(self.outcomes, self._joint(self.rows).systems(imputed.point), strict=True)
            self.outcomes = [replace(outcome, best=system.equation) for outcome, system in pairs]
        joint, formula = self._joint(self.rows), self.model.formula
        estimate = imputed or self._likeliest(joint, self.rows)
        equations = [  # A `let` has a value for each label.
            with_joint_errors([equation], [places], estimate, formula)[0]
            for equation, places in zip(self._each_delivered(runs, True), joint.places, strict=True)
        ]
        self._warn(joint_cautions(equations) if formula else [])
        return self._finished([*map(self._with_ratios, equations)])

    def _finished(self, equations: Sequence[Equation]) -> tuple[Equation, ...]:
        texts = (
            equation_latex(each.target or "", each.shown_tree, "category") for each in equations
        )
        return tuple(
            replace(each, link="category", latex=latex, errors="multinomial")
            for each, latex in zip(super()._finished(equations), texts, strict=True)
        )

    def _with_ratios(self, equation: Equation) -> Equation:
        if not equation.form or not equation.params:
            return equation
        problem = problem_of(self.spec, self.model, self.rows, 0)
        ratios = ratios_of(equation.form, equation.params, equation.covariance, problem)
        return replace(equation, ratios=ratios)

    def _likeliest(self, joint: Joint, rows: Dataset) -> Estimate:
        point, family = likeliest_of(joint, rows.family, joint.fit(rows.family, joint.start))
        return _estimate(joint, point, family, math.inf, rows)

    def _refit(self, current: Dataset) -> Refit:
        joint = self._joint(current)

        def misfits(point: Floats) -> Callable[[Columns, NDArray[np.intp]], Floats]:
            trees = [each.equation for each in joint.systems(point)]

            def misfit(columns: Columns, at: NDArray[np.intp]) -> Floats:
                some = replace(self.rows.take(at), columns=columns)
                eta = values_of(trees, self.spec, some)
                return some.family.deviances(eta) / some.family.weights

            return misfit

        return Refit(self._likeliest(joint, current), misfits)


def _estimate(
    joint: Joint, point: Floats, likelihood: JointFamily, freedom: float, rows: Dataset
) -> Estimate:
    eta, slopes = joint.values(point), joint.slopes(point)
    covariance = covariance_of(likelihood.information(eta, slopes))
    if rows.groups is not None or rows.sampled:
        scores = np.einsum("knr,kr->nr", slopes, likelihood.gradient(eta))
        covariance, freedom = clustered(covariance, scores, rows.groups)
    return Estimate(point, covariance, np.full(joint.size, freedom))
