"""From the outcomes of a model of several equations to its record."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.audit.anchors import audit
from lgo_dsl.audit.params import cautions
from lgo_dsl.audit.ratios import ratios_of
from lgo_dsl.audit.wald import Estimate, as_record, derived_from, with_errors
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import Notice
from lgo_dsl.export.latex import equation_latex
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.tree import names_in
from lgo_dsl.families.kinds import Scores, headline, score
from lgo_dsl.fit.joint import Joint, Likelihood, clustered, covariance_of, likeliest_of
from lgo_dsl.fit.problem import Problem
from lgo_dsl.result.records import Equation, FittedModel, Run
from lgo_dsl.workflow.assessing.equations import describe
from lgo_dsl.workflow.assessing.evidence import deliver, profile_on
from lgo_dsl.workflow.assessing.fronts import term_frequencies
from lgo_dsl.workflow.assessing.imputing import Refit, pooled
from lgo_dsl.workflow.assessing.outliers import outlier_notices
from lgo_dsl.workflow.running.searching import problem_of
from lgo_dsl.workflow.running.systems import Part, joint_of, parts_of, shares_params, values_of
from lgo_dsl.workflow.running.tasks import Job, Outcome


class SystemAssembler:
    def __init__(self, job: Job, index: int, outcomes: Mapping[int | None, Outcome]) -> None:
        self._job, self._index, self._model = job, index, job.models[index]
        self._spec, self._outcomes, self.notices = job.spec, outcomes, list[Notice]()
        self._is_category = job.spec.target.type == "category"

    def model(self) -> FittedModel:
        spec, model = self._spec, self._model
        runs = {seed: self._run(seed) for seed in self._outcomes if seed is not None}
        source = (
            None
            if None in self._outcomes
            else max(runs, key=lambda seed: headline(runs[seed].train) or 0)
        )
        everything, rows = self._rows(None)[0], self._rows(source)[0]
        outcomes = self._outcomes[source].members
        equations = self._delivered(outcomes, rows, [*runs.values()])
        gates = [[gate for each in run.equations for gate in each.gates] for run in runs.values()]
        whole = replace(
            problem_of(spec, model, everything, 0), columns=everything.columns, units=spec.units
        )
        terms = [
            replace(term, target=equation.target)
            for at, equation in enumerate(equations)
            for term in term_frequencies(
                equation, [run.equations[at] for run in runs.values()], whole
            )
        ]
        return FittedModel(
            model.name,
            "formula" if model.formula else model.search,
            model.test,
            equations[0],
            equations[:1],
            tuple(runs.values()),
            audit(spec.anchors, gates, profile_on(gates, everything, {})),
            terms=() if model.formula and not model.formula.holes else tuple(terms),
            errors=equations[0].errors,
            outliers=sum(len(each.noise.outliers) for each in outcomes),
            equations=equations,
        )

    def _rows(self, seed: int | None) -> tuple[Dataset, Dataset]:
        return self._job.rows(self._index, seed)[1:]

    def _run(self, seed: int) -> Run:
        (train, test), outcome = self._rows(seed), self._outcomes[seed]
        described = [
            describe(o.best, problem, *part[:2])
            for o, part, problem in self._parts(outcome.members, train)
        ]
        equations = self._finished(described, outcome.members, train)
        tests = self._scores(equations, test) if test.rows else [None] * len(equations)
        return Run(
            seed,
            outcome.seconds,
            equations[0].fit,
            tests[0],
            equations[0],
            (),
            equations,
            tuple(tests),
        )

    def _parts(
        self, outcomes: Sequence[Outcome], rows: Dataset
    ) -> Iterator[tuple[Outcome, Part, Problem]]:
        parts = parts_of(self._spec, self._model, rows, [each.best for each in outcomes])
        for outcome, part in zip(outcomes, parts, strict=True):
            problem = problem_of(*part, self._model.seeds[0])
            if self._spec.target.rate:
                from lgo_dsl.workflow.running.rates import as_rates  # Diffrax loads slowly.

                yield outcome, part, as_rates(problem, part.spec, rows)
            else:
                yield outcome, part, outcome.noise.of(problem)

    def _finished(
        self, equations: Sequence[Equation], outcomes: Sequence[Outcome], rows: Dataset
    ) -> tuple[Equation, ...]:
        """Each was described as a model of its own."""
        done = []
        for equation, outcome, fit in zip(
            equations, outcomes, self._scores(equations, rows, True), strict=True
        ):
            equation = replace(equation, fit=fit, shrunken=outcome.shrunken)
            if self._is_category:
                latex = equation_latex(equation.target or "", equation.shown_tree, "category")
                equation = replace(equation, link="category", latex=latex, errors="multinomial")
            elif self._spec.target.rate:
                equation = replace(
                    equation, errors="relative" if outcome.noise.relative else "constant"
                )
            done.append(equation)
        return tuple(done)

    def _scores(
        self, equations: Sequence[Equation], rows: Dataset, fitted: bool = False
    ) -> list[Scores | None]:
        spec, trees = self._spec, [each.tree for each in equations]
        if self._is_category:
            return [score(rows.family, values_of(trees, spec, rows))] * len(trees)
        if spec.target.rate:
            from lgo_dsl.workflow.running.rates import fitted_trajectories

            values = fitted_trajectories(trees, spec, rows)
        else:
            values = values_of(trees, spec, rows)
        names = {each.name for equation in equations for each in equation.params}
        counts = [
            len(names) // len(trees) if shares_params(self._model) else len(e.params)
            for e in equations
        ]
        triples = zip(spec.targets, values, counts, strict=True)
        return [
            score(rows.of_target(t.name).family, eta, count * fitted) for t, eta, count in triples
        ]

    def _delivered(
        self, outcomes: Sequence[Outcome], rows: Dataset, runs: Sequence[Run]
    ) -> tuple[Equation, ...]:
        spec, model = self._spec, self._model
        imputed = self._imputed(outcomes, rows) if self._is_category else None
        if imputed and not outcomes[0].shrunken:
            systems = self._joint(outcomes, rows).systems(imputed.point)
            outcomes = [replace(o, best=s.equation) for o, s in zip(outcomes, systems, strict=True)]
        equations, is_joint = [], self._is_category or shares_params(model) or spec.target.rate
        for at, (outcome, part, problem) in enumerate(self._parts(outcomes, rows)):
            self.notices += outlier_notices(model, outcome.noise, rows)
            if spec.target.rate:
                equations.append(describe(outcome.best, problem, *part[:2]))
                continue
            gates, kept = (
                [run.equations[at].gates for run in runs],
                part.rows.take(outcome.noise.kept(rows.rows)),
            )
            own = replace(kept, gaps={}) if is_joint else kept
            equation, notices = deliver(outcome, gates, problem, own, *part[:2])
            self.notices += (
                []
                if is_joint
                else [replace(n, message=f"{model.name}: {n.message}") for n in notices]
            )
            equations.append(equation)
        if is_joint:
            equations = self._with_joint_errors(equations, outcomes, rows, imputed)
        return self._finished(equations, outcomes, rows)

    def _joint(self, outcomes: Sequence[Outcome], rows: Dataset) -> Joint:
        equations, noises = [each.best for each in outcomes], [each.noise for each in outcomes]
        parts = parts_of(self._spec, self._model, rows)
        return joint_of(parts, equations, noises, share=shares_params(self._model))

    def _imputed(self, outcomes: Sequence[Outcome], rows: Dataset) -> Estimate | None:
        def refit(current: Dataset) -> Refit:
            joint = self._joint(outcomes, current)

            def misfits(point: Floats) -> Callable[[Columns, NDArray[np.intp]], Floats]:
                trees = [each.equation for each in joint.systems(point)]

                def misfit(columns: Columns, at: NDArray[np.intp]) -> Floats:
                    eta = values_of(
                        trees, self._spec, some := replace(rows.take(at), columns=columns)
                    )
                    return some.family.deviances(eta) / some.family.weights

                return misfit

            return Refit(self._estimate(joint, outcomes, current), misfits)

        return pooled(rows, [name for each in outcomes for name in names_in(each.best)], refit)

    def _estimate(self, joint: Joint, outcomes: Sequence[Outcome], rows: Dataset) -> Estimate:
        if self._spec.target.rate:
            from lgo_dsl.workflow.running.rates import trajectory_estimate

            return trajectory_estimate(joint, self._spec, rows, outcomes[0].noise.relative)
        point, freedom = joint.start, math.inf
        likelihood: Likelihood
        if self._is_category:
            point, likelihood = likeliest_of(joint, rows.family, joint.fit(rows.family, point))
        else:
            likelihood = independent = joint.independent(point)
            if not all(each.has_known_dispersion for each in independent.families):
                freedom = sum(each.count for each in independent.families) - joint.size
        eta, slopes = joint.values(point), joint.slopes(point)
        covariance = covariance_of(likelihood.information(eta, slopes))
        if rows.groups is not None or rows.sampled:
            covariance, freedom = clustered(
                covariance, np.einsum("knr,kr->nr", slopes, likelihood.gradient(eta)), rows.groups
            )
        return Estimate(point, covariance, np.full(joint.size, freedom))

    def _with_joint_errors(
        self,
        equations: Sequence[Equation],
        outcomes: Sequence[Outcome],
        rows: Dataset,
        imputed: Estimate | None,
    ) -> list[Equation]:
        joint, formula = self._joint(outcomes, rows), self._model.formula
        point, covariance, freedom = imputed or self._estimate(joint, outcomes, rows)
        steps = {
            p.name
            for e in equations
            for p in e.params
            if any(g.kind == "step" and g.threshold == p.value for g in e.gates)
        }
        done = []
        for equation, at in zip(equations, joint.places, strict=True):
            own = Estimate(point[at], covariance[np.ix_(at, at)], freedom[at])
            plain = [replace(each, flag=None) for each in equation.params]
            pairs = zip(equation.params, with_errors(plain, own), strict=True)
            params = tuple(
                old if old.name in steps or old.flag == "bound" else new for old, new in pairs
            )
            least = float(freedom.min(initial=math.inf))
            done.append(
                replace(
                    equation,
                    params=params,
                    covariance=as_record(own.covariance),
                    derived=(),
                    freedom=least if least < math.inf else None,
                    ratios=ratios_of(
                        equation.form,
                        params,
                        as_record(own.covariance),
                        problem_of(self._spec, self._model, rows, 0),
                    )
                    if self._is_category and equation.form and params
                    else (),
                )
            )
        everything = {
            at: param
            for e, places in zip(done, joint.places, strict=True)
            for at, param in zip(places, e.params, strict=True)
        }
        groups = joint.places if self._is_category else [sorted(everything)]
        functions = formula.derived if formula else ()
        for index, at in enumerate(groups if functions else ()):
            found = (
                derived_from(
                    f, [everything[i] for i in at], covariance[np.ix_(at, at)], float(freedom.min())
                )
                for f in functions
            )
            done[index] = replace(done[index], derived=tuple(filter(None, found)))
        unique = list({each.name: each for each in everything.values() if each.flag}.values())
        self.notices += [
            replace(n, message=f"{self._model.name}: {n.message}")
            for n in cautions(unique, (), True)
            if formula
        ]
        return done
